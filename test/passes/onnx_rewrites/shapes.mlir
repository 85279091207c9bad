// RUN: unspool-opt %s --split-input-file --onnx-infer-shapes | filecheck %s

// A size that is read from another tensor is followed through Shape and Concat, and no node is touched.
// CHECK-LABEL: @sizes_follow_values
// CHECK:       "onnx.Shape"{{.*}} -> tensor<1xi64>
// CHECK:       "onnx.Concat"{{.*}} -> tensor<2xi64>
// CHECK:       "onnx.Reshape"{{.*}} -> tensor<4x6xf32>
// CHECK:       "onnx.Identity"{{.*}} -> tensor<4x6xf32>
func.func @sizes_follow_values(%x: tensor<24xf32>, %like: tensor<4xf32>) -> tensor<*xf32> {
  %rest = onnx.Constant dense<-1> : tensor<1xi64>
  %rows = "onnx.Shape"(%like) : (tensor<4xf32>) -> tensor<*xi64>
  %target = "onnx.Concat"(%rows, %rest) {axis = 0 : si64} : (tensor<*xi64>, tensor<1xi64>) -> tensor<*xi64>
  %y = "onnx.Reshape"(%x, %target) : (tensor<24xf32>, tensor<*xi64>) -> tensor<*xf32>
  %z = "onnx.Identity"(%y) : (tensor<*xf32>) -> tensor<*xf32>
  onnx.Return %z : tensor<*xf32>
}

// -----

// CHECK-LABEL: @what_depends_on_the_call_stays_unknown
// CHECK:       "onnx.NonZero"{{.*}} -> tensor<2x?xi64>
// CHECK:       "onnx.Squeeze"{{.*}} -> tensor<*xf32>
func.func @what_depends_on_the_call_stays_unknown(%x: tensor<?x3xf32>) -> (tensor<*xi64>, tensor<*xf32>) {
  %at = "onnx.NonZero"(%x) : (tensor<?x3xf32>) -> tensor<*xi64>
  %none = "onnx.NoValue"() {value} : () -> none
  %y = "onnx.Squeeze"(%x, %none) : (tensor<?x3xf32>, none) -> tensor<*xf32>
  onnx.Return %at, %y : tensor<*xi64>, tensor<*xf32>
}
