// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL:   @a_short_transform_is_a_product_in_doubles
// CHECK-COUNT-2: torch.matmul {{.*}} (tensor<1x4xf64>, tensor<4x4xf64>)
// CHECK-NOT:     torch.matmul
// CHECK:         torch.cat {{.*}} axis 2 : {{.*}} -> tensor<1x3x2xf32>
func.func @a_short_transform_is_a_product_in_doubles(%x: tensor<1x4x1xf32>) -> tensor<1x3x2xf32> {
  %y = "onnx.DFT"(%x) {onesided = 1 : si64} : (tensor<1x4x1xf32>) -> tensor<1x3x2xf32>
  onnx.Return %y : tensor<1x3x2xf32>
}

// CHECK-LABEL:   @an_inverse_transform_divides_by_the_length
// CHECK-COUNT-4: torch.matmul
// CHECK:         torch.neg
// CHECK:         %[[LENGTH:.*]] = torch.constant dense<4.000000e+00>
// CHECK-COUNT-2: torch.div %{{.*}}, %[[LENGTH]] :
func.func @an_inverse_transform_divides_by_the_length(%x: tensor<1x4x2xf32>) -> tensor<1x4x2xf32> {
  %y = "onnx.DFT"(%x) {inverse = 1 : si64} : (tensor<1x4x2xf32>) -> tensor<1x4x2xf32>
  onnx.Return %y : tensor<1x4x2xf32>
}

// CHECK-LABEL:   @a_long_transform_is_split
// CHECK-COUNT-8: torch.matmul {{.*}} (tensor<10x10xf64>, tensor<10x10xf64>)
// CHECK-NOT:     torch.matmul
func.func @a_long_transform_is_split(%x: tensor<1x100x2xf32>) -> tensor<1x100x2xf32> {
  %y = "onnx.DFT"(%x) : (tensor<1x100x2xf32>) -> tensor<1x100x2xf32>
  onnx.Return %y : tensor<1x100x2xf32>
}

// CHECK-LABEL: @stft_gathers_frames_and_applies_the_window
// CHECK:       %[[PICKS:.*]] = torch.constant dense<{{\[\[}}0, 1, 2, 3], [2, 3, 4, 5], [4, 5, 6, 7]]>
// CHECK:       torch.index %{{.*}}, %[[PICKS]] axis 1 :
// CHECK:       %[[WINDOW:.*]] = torch.to %window dtype f64 :
// CHECK:       torch.mul %{{.*}}, %[[WINDOW]] :
func.func @stft_gathers_frames_and_applies_the_window(%x: tensor<1x8x1xf32>, %window: tensor<4xf32>) -> tensor<1x3x3x2xf32> {
  %step = onnx.Constant dense<2> : tensor<i64>
  %y = "onnx.STFT"(%x, %step, %window) : (tensor<1x8x1xf32>, tensor<i64>, tensor<4xf32>) -> tensor<1x3x3x2xf32>
  onnx.Return %y : tensor<1x3x3x2xf32>
}

// CHECK-LABEL:   @mel_weights_are_triangles_on_a_log_scale
// CHECK-COUNT-2: torch.log1p
// CHECK:         torch.expm1 %{{.*}} : {{.*}} -> tensor<4xf64>
// CHECK:         torch.floor
// CHECK:         torch.to %{{.*}} dtype f32 : {{.*}} -> tensor<5x2xf32>
func.func @mel_weights_are_triangles_on_a_log_scale(%low: tensor<f32>, %high: tensor<f32>) -> tensor<5x2xf32> {
  %bands = onnx.Constant dense<2> : tensor<i64>
  %length = onnx.Constant dense<8> : tensor<i64>
  %rate = onnx.Constant dense<8000> : tensor<i64>
  %y = "onnx.MelWeightMatrix"(%bands, %length, %rate, %low, %high) : (tensor<i64>, tensor<i64>, tensor<i64>, tensor<f32>, tensor<f32>) -> tensor<5x2xf32>
  onnx.Return %y : tensor<5x2xf32>
}
