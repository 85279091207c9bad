// RUN: unspool-opt %s --split-input-file -p convert-onnx-to-torch | filecheck %s

// CHECK-LABEL: @nearest_doubling_is_a_broadcast
// CHECK-NOT:   torch.index
// CHECK:       torch.expand {{.*}} -> tensor<?x2x4x2xf32>
// CHECK-NOT:   torch.index
func.func @nearest_doubling_is_a_broadcast(%x: tensor<?x4xf32>) -> tensor<?x8xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %scales = onnx.Constant dense<2.0> : tensor<2xf32>
  %y = "onnx.Resize"(%x, %none, %scales) : (tensor<?x4xf32>, none, tensor<2xf32>) -> tensor<?x8xf32>
  onnx.Return %y : tensor<?x8xf32>
}

// -----

// Rounding up picks the next input for every second output, so this is no broadcast.
// CHECK-LABEL: @nearest_doubling_that_rounds_up
// CHECK:       torch.constant dense<[0, 1, 1, 2, 2, 2]>
// CHECK-NEXT:  torch.index
func.func @nearest_doubling_that_rounds_up(%x: tensor<3xf32>) -> tensor<6xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %scales = onnx.Constant dense<2.0> : tensor<1xf32>
  %y = "onnx.Resize"(%x, %none, %scales) {nearest_mode = "ceil"} : (tensor<3xf32>, none, tensor<1xf32>) -> tensor<6xf32>
  onnx.Return %y : tensor<6xf32>
}

// -----

// CHECK-LABEL:   @linear_resizing_is_separable
// CHECK-COUNT-2: torch.index {{.*}} -> tensor<3x10xf32>
// CHECK-COUNT-2: torch.index {{.*}} -> tensor<6x10xf32>
// CHECK-NOT:     torch.index
func.func @linear_resizing_is_separable(%x: tensor<3x5xf32>) -> tensor<6x10xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %scales = onnx.Constant dense<2.0> : tensor<2xf32>
  %y = "onnx.Resize"(%x, %none, %scales) {mode = "linear"} : (tensor<3x5xf32>, none, tensor<2xf32>) -> tensor<6x10xf32>
  onnx.Return %y : tensor<6x10xf32>
}

// -----

// CHECK-LABEL:   @a_long_transform_is_split
// CHECK-COUNT-8: torch.matmul {{.*}} (tensor<10x10xf64>, tensor<10x10xf64>)
// CHECK-NOT:     torch.matmul
func.func @a_long_transform_is_split(%x: tensor<1x100x2xf32>) -> tensor<1x100x2xf32> {
  %y = "onnx.DFT"(%x) : (tensor<1x100x2xf32>) -> tensor<1x100x2xf32>
  onnx.Return %y : tensor<1x100x2xf32>
}
