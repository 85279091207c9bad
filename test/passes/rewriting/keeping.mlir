// RUN: unspool-opt %s --keep-ops=names=Softmax | filecheck %s --check-prefix MARKED
// RUN: unspool-opt %s -p 'keep-ops{names=Softmax},convert-onnx-to-torch,torch-decompose,convert-torch-to-linalg' --print-debuginfo | filecheck %s

// MARKED:      "onnx.Softmax"(%x) {axis = 0 : si64, unspool.kept = "Softmax"}
// MARKED-NEXT: "onnx.Neg"(%a) :

// Calls with the same attributes and types share a declaration. An open size of the result is an operand.
// CHECK: func.call @Softmax(%x, %{{.*}}) : (tensor<?x4xf32>, index) -> tensor<?x4xf32> loc("first"
// CHECK: arith.negf
// CHECK: func.call @Softmax(
// CHECK: func.call @Softmax_1(
// CHECK: func.func private @Softmax({{.*}} attributes {unspool.kept = "Softmax", axis = 0 : i64}
// CHECK: func.func private @Softmax_1({{.*}} attributes {unspool.kept = "Softmax", axis = 1 : i64}
func.func @main_graph(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %a = "onnx.Softmax"(%x) {axis = 0 : si64} : (tensor<?x4xf32>) -> tensor<?x4xf32> loc("first"("Softmax"))
  %b = "onnx.Neg"(%a) : (tensor<?x4xf32>) -> tensor<?x4xf32>
  %c = "onnx.Softmax"(%b) {axis = 0 : si64} : (tensor<?x4xf32>) -> tensor<?x4xf32>
  %d = "onnx.Softmax"(%c) {axis = 1 : si64} : (tensor<?x4xf32>) -> tensor<?x4xf32>
  onnx.Return %d : tensor<?x4xf32>
}
