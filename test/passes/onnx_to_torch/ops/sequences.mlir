// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @a_known_list_leaves_no_op
// CHECK-NEXT:  return %b
func.func @a_known_list_leaves_no_op(%a: tensor<2xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %at = onnx.Constant dense<-1> : tensor<i64>
  %s = "onnx.SequenceConstruct"(%a, %b) : (tensor<2xf32>, tensor<?xf32>) -> !onnx.Seq<tensor<?xf32>>
  %y = "onnx.SequenceAt"(%s, %at) : (!onnx.Seq<tensor<?xf32>>, tensor<i64>) -> tensor<?xf32>
  onnx.Return %y : tensor<?xf32>
}

// CHECK-LABEL: @containers_are_consecutive_ports
// CHECK-SAME:  tensor<?xf32> {onnx.name = "s", onnx.part = "data"}
// CHECK-SAME:  tensor<?x2xi64> {onnx.name = "s", onnx.part = "shapes"}
// CHECK-SAME:  tensor<i1> {onnx.name = "s", onnx.part = "present"}
// CHECK-SAME:  -> (tensor<i1> {onnx.name = "has"})
func.func @containers_are_consecutive_ports(%s: !onnx.Opt<!onnx.Seq<tensor<?x3xf32>>> {onnx.name = "s"}) -> (tensor<i1> {onnx.name = "has"}) {
  %has = "onnx.OptionalHasElement"(%s) : (!onnx.Opt<!onnx.Seq<tensor<?x3xf32>>>) -> tensor<i1>
  onnx.Return %has : tensor<i1>
}

// CHECK-LABEL: @an_empty_sequence_has_no_length
// CHECK-NEXT:  torch.constant dense<0> : tensor<i64>
// CHECK-NEXT:  return
func.func @an_empty_sequence_has_no_length() -> tensor<i64> {
  %s = "onnx.SequenceEmpty"() : () -> !onnx.Seq<tensor<3xf32>>
  %y = "onnx.SequenceLength"(%s) : (!onnx.Seq<tensor<3xf32>>) -> tensor<i64>
  onnx.Return %y : tensor<i64>
}

// CHECK-LABEL: @insertion_goes_before_its_position
// CHECK-NEXT:  torch.cat %a, %c, %b axis 0 :
// CHECK-NEXT:  return
func.func @insertion_goes_before_its_position(%a: tensor<3xf32>, %b: tensor<3xf32>, %c: tensor<3xf32>) -> tensor<9xf32> {
  %s = "onnx.SequenceConstruct"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> !onnx.Seq<tensor<3xf32>>
  %at = onnx.Constant dense<1> : tensor<i64>
  %t = "onnx.SequenceInsert"(%s, %c, %at) : (!onnx.Seq<tensor<3xf32>>, tensor<3xf32>, tensor<i64>) -> !onnx.Seq<tensor<3xf32>>
  %y = "onnx.ConcatFromSequence"(%t) {axis = 0 : si64} : (!onnx.Seq<tensor<3xf32>>) -> tensor<9xf32>
  onnx.Return %y : tensor<9xf32>
}

// CHECK-LABEL: @erasure_takes_the_last_by_default
// CHECK-NEXT:  torch.cat %a, %b axis 0 :
// CHECK-NEXT:  return
func.func @erasure_takes_the_last_by_default(%a: tensor<3xf32>, %b: tensor<3xf32>, %c: tensor<3xf32>) -> tensor<6xf32> {
  %s = "onnx.SequenceConstruct"(%a, %b, %c) : (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> !onnx.Seq<tensor<3xf32>>
  %t = "onnx.SequenceErase"(%s) : (!onnx.Seq<tensor<3xf32>>) -> !onnx.Seq<tensor<3xf32>>
  %y = "onnx.ConcatFromSequence"(%t) {axis = 0 : si64} : (!onnx.Seq<tensor<3xf32>>) -> tensor<6xf32>
  onnx.Return %y : tensor<6xf32>
}

// CHECK-LABEL: @a_new_axis_stacks_the_elements
// CHECK:       %[[FIRST:.*]] = torch.reshape %a shape [3, 1] :
// CHECK:       %[[SECOND:.*]] = torch.reshape %b shape [3, 1] :
// CHECK:       torch.cat %[[FIRST]], %[[SECOND]] axis 1 :
func.func @a_new_axis_stacks_the_elements(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3x2xf32> {
  %s = "onnx.SequenceConstruct"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> !onnx.Seq<tensor<3xf32>>
  %y = "onnx.ConcatFromSequence"(%s) {axis = 1 : si64, new_axis = 1 : si64} : (!onnx.Seq<tensor<3xf32>>) -> tensor<3x2xf32>
  onnx.Return %y : tensor<3x2xf32>
}

// CHECK-LABEL: @an_unknown_sequence_is_joined_by_a_loop
// CHECK:       cf.assert {{.*}}the sequence is empty
// CHECK:       scf.for
// CHECK:       torch.slice_scatter {{.*}} -> tensor<?xf32>
func.func @an_unknown_sequence_is_joined_by_a_loop(%s: !onnx.Seq<tensor<3xf32>>) -> tensor<?xf32> {
  %y = "onnx.ConcatFromSequence"(%s) {axis = 0 : si64} : (!onnx.Seq<tensor<3xf32>>) -> tensor<?xf32>
  onnx.Return %y : tensor<?xf32>
}

// CHECK-LABEL: @a_known_split_is_a_list_of_slices
// CHECK-NEXT:  torch.slice %x starts [4] sizes [1] steps [1] :
// CHECK-NEXT:  return
func.func @a_known_split_is_a_list_of_slices(%x: tensor<5xf32>) -> tensor<1xf32> {
  %each = onnx.Constant dense<2> : tensor<i64>
  %s = "onnx.SplitToSequence"(%x, %each) : (tensor<5xf32>, tensor<i64>) -> !onnx.Seq<tensor<?xf32>>
  %at = onnx.Constant dense<2> : tensor<i64>
  %y = "onnx.SequenceAt"(%s, %at) : (!onnx.Seq<tensor<?xf32>>, tensor<i64>) -> tensor<1xf32>
  onnx.Return %y : tensor<1xf32>
}

// CHECK-LABEL: @an_unknown_split_is_a_loop
// CHECK:       scf.for
// CHECK:       torch.slice %x {{.*}} sizes [1, 3]
// CHECK:       return {{.*}} : tensor<?xf32>, tensor<?x2xi64>
func.func @an_unknown_split_is_a_loop(%x: tensor<?x3xf32>) -> !onnx.Seq<tensor<1x3xf32>> {
  %y = "onnx.SplitToSequence"(%x) : (tensor<?x3xf32>) -> !onnx.Seq<tensor<1x3xf32>>
  onnx.Return %y : !onnx.Seq<tensor<1x3xf32>>
}

// CHECK-LABEL: @sequence_map_unrolls_over_a_known_list
// CHECK:       %[[FIRST:.*]] = torch.neg %a :
// CHECK:       %[[SECOND:.*]] = torch.neg %b :
// CHECK:       torch.cat %[[FIRST]], %[[SECOND]] axis 0 :
func.func @sequence_map_unrolls_over_a_known_list(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<6xf32> {
  %s = "onnx.SequenceConstruct"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> !onnx.Seq<tensor<3xf32>>
  %t = "onnx.SequenceMap"(%s) ({
  ^bb0(%x: tensor<3xf32>):
    %negated = "onnx.Neg"(%x) : (tensor<3xf32>) -> tensor<3xf32>
    onnx.Yield %negated : tensor<3xf32>
  }) : (!onnx.Seq<tensor<3xf32>>) -> !onnx.Seq<tensor<3xf32>>
  %y = "onnx.ConcatFromSequence"(%t) {axis = 0 : si64} : (!onnx.Seq<tensor<3xf32>>) -> tensor<6xf32>
  onnx.Return %y : tensor<6xf32>
}

// CHECK-LABEL: @a_known_optional_leaves_no_op
// CHECK-NEXT:  return %x
func.func @a_known_optional_leaves_no_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %o = "onnx.Optional"(%x) : (tensor<3xf32>) -> !onnx.Opt<tensor<3xf32>>
  %y = "onnx.OptionalGetElement"(%o) : (!onnx.Opt<tensor<3xf32>>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @an_unknown_optional_is_checked
// CHECK:       cf.assert {{.*}}the optional is empty
// CHECK-NEXT:  return {{.*}} : tensor<3xf32>
func.func @an_unknown_optional_is_checked(%o: !onnx.Opt<tensor<3xf32>>) -> tensor<3xf32> {
  %y = "onnx.OptionalGetElement"(%o) : (!onnx.Opt<tensor<3xf32>>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}
