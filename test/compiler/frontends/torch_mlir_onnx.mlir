// RUN: unspool-opt %s --split-input-file --verify-diagnostics | filecheck %s
// RUN: unspool-opt %s --split-input-file --verify-diagnostics --convert-onnx-to-torch | filecheck %s --check-prefix=TORCH

// CHECK-LABEL: @an_unpool(
// CHECK-SAME:  tensor<?x1x2x2xi64>
// CHECK:       "onnx.MaxUnpool"{{.*}}kernel_shape = [2, 2]
// TORCH-LABEL: @an_unpool(
// TORCH:       torch.max_unpool
func.func @an_unpool(%x: !torch.vtensor<[?,1,2,2],f32>, %i: !torch.vtensor<[?,1,2,2],si64>) -> !torch.vtensor<[?,1,4,4],f32> attributes {torch.onnx_meta.opset_version = 11 : si64} {
  %y = torch.operator "onnx.MaxUnpool"(%x, %i) {torch.onnx.kernel_shape = [2 : si64, 2 : si64], torch.onnx.strides = [2 : si64, 2 : si64]} : (!torch.vtensor<[?,1,2,2],f32>, !torch.vtensor<[?,1,2,2],si64>) -> !torch.vtensor<[?,1,4,4],f32>
  return %y : !torch.vtensor<[?,1,4,4],f32>
}

// -----

// CHECK-LABEL: @the_first_region_of_an_if_is_its_else
// CHECK:       "onnx.If"
// CHECK-NEXT:  "onnx.Abs"
// CHECK:       "onnx.Neg"
!T = !torch.vtensor<[2],f32>
func.func @the_first_region_of_an_if_is_its_else(%c: !torch.vtensor<[],i1>, %x: !T) -> !T attributes {torch.onnx_meta.opset_version = 17 : si64} {
  %y = torch.operator "onnx.If"(%c) : (!torch.vtensor<[],i1>) -> !T {
    %n = torch.operator "onnx.Neg"(%x) : (!T) -> !T
    torch.operator_terminator %n : !T
  }, {
    %a = torch.operator "onnx.Abs"(%x) : (!T) -> !T
    torch.operator_terminator %a : !T
  }
  return %y : !T
}

// -----

// CHECK-LABEL: @a_resource_and_an_omitted_input
// CHECK:       onnx.Constant {{.*}}dense<{{.*}}1.5{{.*}}> : tensor<f32>
// CHECK:       "onnx.Clip"(%{{.*}}, %none, %
!T = !torch.vtensor<[2],f32>
func.func @a_resource_and_an_omitted_input(%x: !T) -> !T attributes {torch.onnx_meta.opset_version = 13 : si64} {
  %high = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<high> : tensor<f32>} : () -> !torch.vtensor<[],f32>
  %none = torch.constant.none
  %y = torch.operator "onnx.Clip"(%x, %none, %high) : (!T, !torch.none, !torch.vtensor<[],f32>) -> !T
  return %y : !T
}
{-#
  dialect_resources: {builtin: {high: "0x080000000000C03F"}}
#-}

// -----

// CHECK-LABEL: @each_function_has_its_opset
// CHECK:       "onnx.SoftmaxV11"
// CHECK-LABEL: @the_domain_is_found_again
// CHECK:       "onnx.Softmax"
// CHECK:       "onnx.Custom"{{.*}}com.microsoft
!T = !torch.vtensor<[2,2,2],f32>
func.func @each_function_has_its_opset(%x: !T) -> !T attributes {torch.onnx_meta.opset_version = 11 : si64} {
  %y = torch.operator "onnx.Softmax"(%x) : (!T) -> !T
  return %y : !T
}
func.func @the_domain_is_found_again(%x: !T) -> !T attributes {torch.onnx_meta.opset_version = 17 : si64, torch.onnx_meta.opset_versions = {ai.onnx.ml = 3 : si64, com.microsoft = 1 : si64}} {
  %s = torch.operator "onnx.Softmax"(%x) : (!T) -> !T
  %y = torch.operator "onnx.QuickGelu"(%s) : (!T) -> !T
  return %y : !T
}

// -----

// CHECK-LABEL: @an_empty_list_of_floats
// CHECK:       onnx.Constant {{.*}}tensor<0xf32>
func.func @an_empty_list_of_floats() -> !torch.vtensor<[0],f32> attributes {torch.onnx_meta.opset_version = 17 : si64} {
  %y = torch.operator "onnx.Constant"() {torch.onnx.value_floats = []} : () -> !torch.vtensor<[0],f32>
  return %y : !torch.vtensor<[0],f32>
}

// -----

!T = !torch.vtensor<[2],f32>
// expected-error @below {{it needs the attribute torch.onnx_meta.opset_version}}
func.func @no_opset(%x: !T) -> !T {
  %y = torch.operator "onnx.Neg"(%x) : (!T) -> !T
  return %y : !T
}

// -----

!T = !torch.vtensor<[2],f32>
func.func @an_invalid_node_in_a_region(%c: !torch.vtensor<[],i1>, %x: !T) -> !T attributes {torch.onnx_meta.opset_version = 17 : si64} {
  %y = torch.operator "onnx.If"(%c) : (!torch.vtensor<[],i1>) -> !T {
    torch.operator_terminator %x : !T
  }, {
    // expected-error @below {{cannot read onnx.Not: }}
    %a = torch.operator "onnx.Not"(%x) : (!T) -> !T
    torch.operator_terminator %a : !T
  }
  return %y : !T
}

// -----

func.func @a_wrong_result_type(%x: !torch.vtensor<[2],f32>) -> !torch.vtensor<[3],f32> attributes {torch.onnx_meta.opset_version = 17 : si64} {
  // expected-error @below {{its result is a tensor<2xf32>, and the text says tensor<3xf32>}}
  %y = torch.operator "onnx.Neg"(%x) : (!torch.vtensor<[2],f32>) -> !torch.vtensor<[3],f32>
  return %y : !torch.vtensor<[3],f32>
}

// -----

!T = !torch.vtensor<[2],f32>
func.func @both_forms(%x: !T) -> !T attributes {torch.onnx_meta.opset_version = 17 : si64} {
  %n = torch.operator "onnx.Neg"(%x) : (!T) -> !T
  // expected-error @below {{cannot read aten.relu: it cannot stand among ONNX's ops}}
  %y = torch.aten.relu %n : !T -> !T
  return %y : !T
}

// -----

!T = !torch.vtensor<[2],f32>
func.func @elided_weights() -> !T attributes {torch.onnx_meta.opset_version = 17 : si64} {
  // expected-error @below {{the resource '__elided__' is not in the text}}
  %y = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<__elided__> : tensor<2xf32>} : () -> !T
  return %y : !T
}
