// RUN: unspool-opt %s --split-input-file -p convert-onnx-to-torch | filecheck %s

// CHECK-LABEL: @a_known_list_leaves_no_op
// CHECK-NEXT:  return %b
func.func @a_known_list_leaves_no_op(%a: tensor<2xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %at = onnx.Constant dense<-1> : tensor<i64>
  %s = "onnx.SequenceConstruct"(%a, %b) : (tensor<2xf32>, tensor<?xf32>) -> !onnx.Seq<tensor<?xf32>>
  %y = "onnx.SequenceAt"(%s, %at) : (!onnx.Seq<tensor<?xf32>>, tensor<i64>) -> tensor<?xf32>
  onnx.Return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @containers_are_consecutive_ports
// CHECK-SAME:  tensor<?xf32> {onnx.name = "s", onnx.part = "data"}
// CHECK-SAME:  tensor<?x2xi64> {onnx.name = "s", onnx.part = "shapes"}
// CHECK-SAME:  tensor<i1> {onnx.name = "s", onnx.part = "present"}
// CHECK-SAME:  -> (tensor<i1> {onnx.name = "has"})
func.func @containers_are_consecutive_ports(%s: !onnx.Opt<!onnx.Seq<tensor<?x3xf32>>> {onnx.name = "s"}) -> (tensor<i1> {onnx.name = "has"}) {
  %has = "onnx.OptionalHasElement"(%s) : (!onnx.Opt<!onnx.Seq<tensor<?x3xf32>>>) -> tensor<i1>
  onnx.Return %has : tensor<i1>
}
