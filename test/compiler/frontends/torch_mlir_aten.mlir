// RUN: unspool-opt %s --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @unpool2d_becomes_the_unified_op
// CHECK:       torch.max_unpool {{.*}} -> tensor<?x3x4x6xf32>
// CHECK-LABEL: @unpool3d_with_the_whole_shape
// CHECK:       torch.max_unpool {{.*}} -> tensor<1x1x4x4x4xf32>
func.func @unpool2d_becomes_the_unified_op(%x: !torch.vtensor<[?,3,2,3],f32>, %i: !torch.vtensor<[?,3,2,3],si64>) -> !torch.vtensor<[?,3,4,6],f32> {
  %int4 = torch.constant.int 4
  %int6 = torch.constant.int 6
  %size = torch.prim.ListConstruct %int4, %int6 : (!torch.int, !torch.int) -> !torch.list<int>
  %y = torch.aten.max_unpool2d %x, %i, %size : !torch.vtensor<[?,3,2,3],f32>, !torch.vtensor<[?,3,2,3],si64>, !torch.list<int> -> !torch.vtensor<[?,3,4,6],f32>
  return %y : !torch.vtensor<[?,3,4,6],f32>
}
func.func @unpool3d_with_the_whole_shape(%x: !torch.vtensor<[1,1,2,2,2],f32>, %i: !torch.vtensor<[1,1,2,2,2],si64>) -> !torch.vtensor<[1,1,4,4,4],f32> {
  %0 = torch.constant.int 0
  %1 = torch.constant.int 1
  %2 = torch.constant.int 2
  %4 = torch.constant.int 4
  %size = torch.prim.ListConstruct %1, %1, %4, %4, %4 : (!torch.int, !torch.int, !torch.int, !torch.int, !torch.int) -> !torch.list<int>
  %strides = torch.prim.ListConstruct %2, %2, %2 : (!torch.int, !torch.int, !torch.int) -> !torch.list<int>
  %pads = torch.prim.ListConstruct %0, %0, %0 : (!torch.int, !torch.int, !torch.int) -> !torch.list<int>
  %y = torch.aten.max_unpool3d %x, %i, %size, %strides, %pads : !torch.vtensor<[1,1,2,2,2],f32>, !torch.vtensor<[1,1,2,2,2],si64>, !torch.list<int>, !torch.list<int>, !torch.list<int> -> !torch.vtensor<[1,1,4,4,4],f32>
  return %y : !torch.vtensor<[1,1,4,4,4],f32>
}

// -----

// CHECK-LABEL: @pytorch_decomposes_it_and_finds_its_type
// CHECK-SAME:  -> (tensor<?x4xf32>
// CHECK:       torch.softmax
func.func @pytorch_decomposes_it_and_finds_its_type(%x: !torch.vtensor<[?,4],f32>) -> !torch.vtensor {
  %last = torch.constant.int -1
  %none = torch.constant.none
  %y = torch.aten.softmax.int %x, %last, %none : !torch.vtensor<[?,4],f32>, !torch.int, !torch.none -> !torch.vtensor
  return %y : !torch.vtensor
}

// -----

// CHECK-LABEL: @symbols_name_the_sizes_of_inputs
// CHECK-SAME:  onnx.dim_params = "0:s3"
// CHECK:       cf.assert {{.*}}above its max_val, 50
func.func @symbols_name_the_sizes_of_inputs(%x: !torch.vtensor<[?,4],f32>) -> !torch.vtensor<[?,4],f32> {
  %n = torch.symbolic_int "s3" {min_val = 2, max_val = 50} : !torch.int
  torch.bind_symbolic_shape %x, [%n], affine_map<()[s0] -> (s0, 4)> : !torch.vtensor<[?,4],f32>
  return %x : !torch.vtensor<[?,4],f32>
}

// -----

// CHECK-LABEL: @the_generic_form
// CHECK:       torch.relu
func.func @the_generic_form(%x: !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32> {
  %y = "torch.operator"(%x) <{name = "torch.aten.relu"}> : (!torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32>
  return %y : !torch.vtensor<[2],f32>
}

// -----

// A part that follows torch-mlir's is unspool's again, even if a comment says !torch.vtensor.
// CHECK-LABEL: @unspools_own_dialect
// CHECK:       torch.relu
func.func @unspools_own_dialect(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = "torch.relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

!T = !torch.vtensor<[2],f32>
func.func @an_unknown_operator(%x: !T) -> !T {
  // expected-error @below {{cannot read aten.rectify: it is not supported, and is no operator that PyTorch knows}}
  %y = torch.aten.rectify %x : !T -> !T
  return %y : !T
}

// -----

!T = !torch.vtensor<[2,2],f32>
func.func @an_operator_without_a_lowering(%x: !T) -> !T {
  // expected-error @below {{cannot read aten.geqrf: this operator is not supported}}
  %y:2 = torch.operator "torch.aten.geqrf"(%x) : (!T) -> (!T, !torch.vtensor<[2],f32>)
  return %y#0 : !T
}

// -----

!T = !torch.vtensor<[2],f32>
func.func @too_few_operands(%x: !T) -> !T {
  // expected-error @below {{it has 1 operands, but is aten::mul.Tensor(Tensor self, Tensor other)}}
  %y = torch.aten.mul.Tensor %x : !T -> !T
  return %y : !T
}

// -----

!T = !torch.vtensor<[2],f32>
func.func @an_operand_of_another_kind(%x: !T) -> !T {
  %text = torch.constant.str "axes"
  // expected-error @below {{cannot read aten.mm: its operands do not fit it}}
  %y = torch.aten.mm %text, %x : !torch.str, !T -> !T
  return %y : !T
}

// -----

func.func @a_wrong_result_type() -> !torch.vtensor<[4],si64> {
  %end = torch.constant.int 3
  // expected-error @below {{its lowering gives the shape [3], and the text says tensor<4xsi64>}}
  %y = torch.aten.arange %end : !torch.int -> !torch.vtensor<[4],si64>
  return %y : !torch.vtensor<[4],si64>
}

// -----

!T = !torch.vtensor<[2],f32>
func.func @a_change_in_place(%x: !T) -> !T {
  // expected-error @below {{it changes an operand in place}}
  %y = torch.aten.relu_ %x : !T -> !T
  return %y : !T
}

// -----

// expected-error @below {{only a !torch.vtensor can be read}}
func.func @a_tensor_that_can_change(%x: !torch.tensor<[2],f32>) {
  return
}

// -----

// expected-error @below {{input_0 must be an int, a float, a bool, or a tensor whose rank and element type are known}}
func.func @an_input_of_unknown_rank(%x: !torch.vtensor<*,f32>) {
  return
}

// -----

!T = !torch.vtensor<[2],f32>
func.func @recursion(%x: !T) -> !T {
  // expected-error @below {{@recursion calls itself}}
  %y = call @recursion(%x) : (!T) -> !T
  return %y : !T
}
