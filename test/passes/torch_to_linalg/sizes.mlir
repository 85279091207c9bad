// RUN: unspool-opt %s --convert-torch-to-linalg | filecheck %s

// CHECK-LABEL: @sizes_of_one_name_are_checked_once_and_never_broadcast
// CHECK:     cf.assert {{.*}}size 'n' differs
// CHECK-NOT: cf.assert
// CHECK-NOT: tensor.extract
// CHECK:     return
func.func @sizes_of_one_name_are_checked_once_and_never_broadcast(%a: tensor<?xf32> {onnx.dim_params = "0:n"}, %b: tensor<?xf32> {onnx.dim_params = "0:n"}) -> tensor<?xf32> {
  %s = torch.add %a, %b : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %y = torch.mul %s, %b : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @an_unnamed_size_may_be_one
// CHECK: cf.assert {{.*}}do not broadcast
// CHECK: linalg.generic
// CHECK:   arith.select
// CHECK:   tensor.extract %b
func.func @an_unnamed_size_may_be_one(%a: tensor<4xf32>, %b: tensor<?xf32>) -> tensor<4xf32> {
  %y = torch.add %a, %b : (tensor<4xf32>, tensor<?xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
