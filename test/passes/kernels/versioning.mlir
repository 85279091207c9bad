// RUN: unspool-opt %s -p convert-torch-to-linalg,fuse-kernels,version-broadcasts,version-broadcasts | filecheck %s

// CHECK-LABEL: @the_twin_is_flat_and_keeps_what_was_fused
// CHECK:       scf.if
// CHECK:       kernel.fused {{.*}} -> (tensor<?xf32>)
// CHECK-NOT:   tensor.extract
// CHECK:       arith.addf
// CHECK-NEXT:  math.exp
// CHECK:       else
// CHECK-NOT:   scf.if
// CHECK:       tensor.extract
// CHECK:       return
func.func @the_twin_is_flat_and_keeps_what_was_fused(%a: tensor<?x3xf32>, %b: tensor<?x?xf32>) -> tensor<?x3xf32> {
  %sum = torch.add %a, %b : (tensor<?x3xf32>, tensor<?x?xf32>) -> tensor<?x3xf32>
  %y = torch.exp %sum : (tensor<?x3xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: @long_rows_need_no_twin
// CHECK-NOT:   scf.if
// CHECK:       return
func.func @long_rows_need_no_twin(%a: tensor<?x768xf32>, %b: tensor<?x768xf32>) -> tensor<?x768xf32> {
  %y = torch.add %a, %b : (tensor<?x768xf32>, tensor<?x768xf32>) -> tensor<?x768xf32>
  return %y : tensor<?x768xf32>
}

// CHECK-LABEL: @a_certain_broadcast_and_a_gather_have_none
// CHECK-NOT:   scf.if
// CHECK:       return
func.func @a_certain_broadcast_and_a_gather_have_none(%a: tensor<4x?xf32>, %b: tensor<1x?xf32>, %i: tensor<?xi64>) -> (tensor<4x?xf32>, tensor<4x?xf32>) {
  %y = torch.add %a, %b : (tensor<4x?xf32>, tensor<1x?xf32>) -> tensor<4x?xf32>
  %z = torch.index %a, %i axis 1 : (tensor<4x?xf32>, tensor<?xi64>) -> tensor<4x?xf32>
  return %y, %z : tensor<4x?xf32>, tensor<4x?xf32>
}
