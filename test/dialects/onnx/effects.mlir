// RUN: unspool-opt %s -p cse | filecheck %s

// CHECK-LABEL: @only_random_ops_are_kept_apart
// CHECK-COUNT-1: onnx.Relu
// CHECK-NOT:   onnx.Relu
// CHECK-COUNT-2: onnx.RandomNormalLike
// CHECK-COUNT-1: "onnx.Dropout"(%x)
// CHECK-NOT:   "onnx.Dropout"(%x)
// CHECK-COUNT-2: "onnx.Dropout"(%x, %ratio, %training)
func.func @only_random_ops_are_kept_apart(%x: tensor<2xf32>, %ratio: tensor<f32>, %training: tensor<i1>) -> tensor<2xf32> {
  %0 = "onnx.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "onnx.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %2 = "onnx.RandomNormalLike"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %3 = "onnx.RandomNormalLike"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %4 = "onnx.Dropout"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %5 = "onnx.Dropout"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %6 = "onnx.Dropout"(%x, %ratio, %training) : (tensor<2xf32>, tensor<f32>, tensor<i1>) -> tensor<2xf32>
  %7 = "onnx.Dropout"(%x, %ratio, %training) : (tensor<2xf32>, tensor<f32>, tensor<i1>) -> tensor<2xf32>
  %8 = "onnx.Sum"(%0, %1, %2, %3, %4, %5, %6, %7) : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  onnx.Return %8 : tensor<2xf32>
}
