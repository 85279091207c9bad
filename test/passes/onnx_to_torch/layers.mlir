// RUN: unspool-opt %s --split-input-file -p convert-onnx-to-torch | filecheck %s

// CHECK-LABEL: @inputs_are_projected_in_front_of_the_loop
// CHECK:       %[[W:.*]] = torch.constant {{.*}} : tensor<5x8xf32>
// CHECK:       torch.matmul %x, %[[W]] : {{.*}} -> tensor<?x3x8xf32>
// CHECK:       %[[R:.*]] = torch.constant {{.*}} : tensor<2x8xf32>
// CHECK:       scf.for
// CHECK:       torch.matmul %{{.*}}, %[[R]] : {{.*}} -> tensor<3x8xf32>
// CHECK-NOT:   torch.matmul
func.func @inputs_are_projected_in_front_of_the_loop(%x: tensor<?x3x5xf32>) -> tensor<?x1x3x2xf32> {
  %w = onnx.Constant dense<0.5> : tensor<1x8x5xf32>
  %r = onnx.Constant dense<0.25> : tensor<1x8x2xf32>
  %y = "onnx.LSTM"(%x, %w, %r) {hidden_size = 2 : si64} : (tensor<?x3x5xf32>, tensor<1x8x5xf32>, tensor<1x8x2xf32>) -> tensor<?x1x3x2xf32>
  onnx.Return %y : tensor<?x1x3x2xf32>
}

// -----

// CHECK-LABEL: @shared_key_heads_broadcast
// CHECK-NOT:   torch.expand
// CHECK:       torch.matmul {{.*}} (tensor<1x2x3x5x8xf32>, tensor<1x2x1x8x7xf32>)
// CHECK:       torch.mul
// CHECK-NEXT:  torch.softmax
// CHECK-NOT:   torch.expand
// CHECK:       torch.matmul
func.func @shared_key_heads_broadcast(%q: tensor<1x6x5x8xf32>, %k: tensor<1x2x7x8xf32>) -> tensor<1x6x5x8xf32> {
  %y = "onnx.Attention"(%q, %k, %k) : (tensor<1x6x5x8xf32>, tensor<1x2x7x8xf32>, tensor<1x2x7x8xf32>) -> tensor<1x6x5x8xf32>
  onnx.Return %y : tensor<1x6x5x8xf32>
}

// -----

// CHECK-LABEL: @einsum_is_a_matrix_product
// CHECK-NEXT:  torch.permute %b order [0, 2, 1]
// CHECK-NEXT:  torch.matmul %a
// CHECK-NEXT:  return
func.func @einsum_is_a_matrix_product(%a: tensor<2x?x4xf32>, %b: tensor<2x5x4xf32>) -> tensor<2x?x5xf32> {
  %y = "onnx.Einsum"(%a, %b) {equation = "bik,bjk->bij"} : (tensor<2x?x4xf32>, tensor<2x5x4xf32>) -> tensor<2x?x5xf32>
  onnx.Return %y : tensor<2x?x5xf32>
}

// -----

// CHECK-LABEL: @instance_norm_is_a_layer_norm
// CHECK:       torch.layer_norm %x, {{.*}} axis 2
func.func @instance_norm_is_a_layer_norm(%x: tensor<?x3x?x?xf32>, %v: tensor<3xf32>) -> tensor<?x3x?x?xf32> {
  %y = "onnx.InstanceNormalization"(%x, %v, %v) : (tensor<?x3x?x?xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<?x3x?x?xf32>
  onnx.Return %y : tensor<?x3x?x?xf32>
}

// -----

// CHECK-LABEL: @an_activation_of_half_floats_rounds_once
// CHECK-NEXT:  torch.to %x dtype f32
// CHECK-NOT:   torch.to
// CHECK:       torch.mul
// CHECK-NEXT:  torch.to {{.*}} dtype f16
// CHECK-NEXT:  return
func.func @an_activation_of_half_floats_rounds_once(%x: tensor<4xf16>) -> tensor<4xf16> {
  %y = "onnx.Mish"(%x) : (tensor<4xf16>) -> tensor<4xf16>
  onnx.Return %y : tensor<4xf16>
}

// -----

// CHECK-LABEL: @dropout_outside_training_is_nothing
// CHECK-NEXT:  return %x
func.func @dropout_outside_training_is_nothing(%x: tensor<4xf32>, %ratio: tensor<f32>) -> tensor<4xf32> {
  %y = "onnx.Dropout"(%x, %ratio) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  onnx.Return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @same_padding_becomes_explicit
// CHECK-NEXT:  torch.convolution %x, %w strides [1] pads [2, 1] dilations [1]
func.func @same_padding_becomes_explicit(%x: tensor<1x2x?xf32>, %w: tensor<3x2x4xf32>) -> tensor<1x3x?xf32> {
  %y = "onnx.Conv"(%x, %w) {auto_pad = "SAME_LOWER"} : (tensor<1x2x?xf32>, tensor<3x2x4xf32>) -> tensor<1x3x?xf32>
  onnx.Return %y : tensor<1x3x?xf32>
}
