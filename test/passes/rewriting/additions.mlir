// RUN: unspool-opt %s --split-input-file --onnx-to-torch-pipeline | filecheck %s
// RUN: unspool-opt %s --split-input-file --onnx-to-linalg-pipeline -o %t
// RUN: filecheck %s --check-prefix LINALG --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t %}
// RUN: unspool-opt %s --split-input-file --onnx-to-stablehlo-pipeline --verify-diagnostics | filecheck %s --check-prefix EXIT

// CHECK-LABEL: @attributes_go_to_each_new_op
// CHECK:       torch.linear {{.*}} {npu.device = "npu0"}
// CHECK:       torch.exp %{{[0-9]+}} :
// LINALG-LABEL: @attributes_go_to_each_new_op
// LINALG-NOT:   tensor.empty() {npu
// LINALG:       linalg.{{.*}} {npu.device = "npu0"}
// LINALG:       linalg.{{.*}} {npu.device = "npu0"}
// EXIT: attributes {npu.entry}
// EXIT: "stablehlo.dot_general"{{.*}} {npu.device = "npu0"}
func.func @attributes_go_to_each_new_op(%a: tensor<4x4xf32>, %c: tensor<4xf32>) -> tensor<4x4xf32> attributes {npu.entry} {
  %y = "onnx.Gemm"(%a, %a, %c) {npu.device = "npu0"} : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
  %z = "onnx.Exp"(%y) : (tensor<4x4xf32>) -> tensor<4x4xf32>
  return %z : tensor<4x4xf32>
}

// -----

// CHECK-LABEL: @an_op_for_two_gets_what_they_agree_on
// CHECK-NEXT:  torch.permute %x order [2, 0, 1] {npu.both} :
func.func @an_op_for_two_gets_what_they_agree_on(%x: tensor<2x3x4xf32>) -> tensor<4x2x3xf32> {
  %y = "onnx.Transpose"(%x) {perm = [1, 2, 0], npu.both, npu.core = 0} : (tensor<2x3x4xf32>) -> tensor<3x4x2xf32>
  %z = "onnx.Transpose"(%y) {perm = [1, 2, 0], npu.both, npu.core = 1} : (tensor<3x4x2xf32>) -> tensor<4x2x3xf32>
  return %z : tensor<4x2x3xf32>
}

// -----

// CHECK-LABEL: @encodings_stay(%x: tensor<4xf32, "a">) -> tensor<4xf32, "b">
// CHECK-NEXT:  torch.neg %x : (tensor<4xf32, "a">) -> tensor<4xf32, "a">
// CHECK-NEXT:  torch.exp %{{.*}} : (tensor<4xf32, "a">) -> tensor<4xf32, "b">
// CHECK-NEXT:  func.return
// LINALG-LABEL: @encodings_stay(%x: tensor<4xf32, "a">) -> tensor<4xf32, "b">
// LINALG:       tensor.cast %{{.*}} : tensor<4xf32> to tensor<4xf32, "a">
// LINALG:       tensor.cast %{{.*}} : tensor<4xf32> to tensor<4xf32, "b">
func.func @encodings_stay(%x: tensor<4xf32, "a">) -> tensor<4xf32, "b"> {
  // expected-warning @below {{tensors lose their encodings in stablehlo}}
  %y = "onnx.Neg"(%x) : (tensor<4xf32, "a">) -> tensor<4xf32, "a">
  %z = "onnx.Exp"(%y) : (tensor<4xf32, "a">) -> tensor<4xf32, "b">
  return %z : tensor<4xf32, "b">
}

// -----

// CHECK-LABEL: @no_rewrite_removes_an_encoded_tensor
// CHECK-NEXT:  torch.neg %x : (tensor<4xf32>) -> tensor<4xf32, "a">
// CHECK-NEXT:  torch.neg
func.func @no_rewrite_removes_an_encoded_tensor(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-warning @below {{tensors lose their encodings in stablehlo}}
  %y = torch.neg %x : (tensor<4xf32>) -> tensor<4xf32, "a">
  %z = torch.neg %y : (tensor<4xf32, "a">) -> tensor<4xf32>
  return %z : tensor<4xf32>
}

// -----

func.func @an_exit_takes_one_function(%x: tensor<4xf32>) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}
// expected-warning @below {{this function is dropped}}
func.func @another(%x: tensor<4xf32>) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}
