// RUN: not unspool-opt %s -p convert-onnx-to-torch 2>&1 | filecheck %s

// Every node that blocks the model is listed, also inside a subgraph. One that only follows such a node is not.
// CHECK:     node 'first' (com.example.Mystery, opset 1): this op is not supported
// CHECK-NOT: follower
// CHECK:     node 'product' (MatMul, opset 21): the inner sizes differ (3 and 2)
// CHECK:     node 'sum' (ReduceSum, opset 21): the axes must be known at compile time; give --value for 'axes'
// CHECK:     node 'choice' (If, opset 21): in node 'left' (com.example.Left, opset 1): this op is not supported
// CHECK:     node 'right' (com.example.Right, opset 1): this op is not supported
module attributes {onnx.opsets = {"ai.onnx" = 21 : i64, "com.example" = 1 : i64}} {
  func.func @main(%x: tensor<2x3xf32>, %c: tensor<i1>, %axes: tensor<1xi64> {onnx.name = "axes"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
    %a = "onnx.Custom"(%x) {function_name = "Mystery", domain_name = "com.example"} : (tensor<2x3xf32>) -> tensor<*xf32> loc("first"("Mystery"))
    %b = "onnx.Neg"(%a) : (tensor<*xf32>) -> tensor<*xf32> loc("follower"("Neg"))
    %p = "onnx.MatMul"(%x, %x) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<*xf32> loc("product"("MatMul"))
    %s = "onnx.ReduceSum"(%x, %axes) : (tensor<2x3xf32>, tensor<1xi64>) -> tensor<*xf32> loc("sum"("ReduceSum"))
    %y = "onnx.If"(%c) ({
      %l = "onnx.Custom"(%x) {function_name = "Left", domain_name = "com.example"} : (tensor<2x3xf32>) -> tensor<*xf32> loc("left"("Left"))
      onnx.Yield %l : tensor<*xf32>
    }, {
      %r = "onnx.Custom"(%x) {function_name = "Right", domain_name = "com.example"} : (tensor<2x3xf32>) -> tensor<*xf32> loc("right"("Right"))
      onnx.Yield %r : tensor<*xf32>
    }) : (tensor<i1>) -> tensor<*xf32> loc("choice"("If"))
    onnx.Return %b, %p, %s, %y : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
  }
}
