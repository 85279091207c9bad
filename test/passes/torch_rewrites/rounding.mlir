// RUN: unspool-opt %s -p torch-round-activations | filecheck %s

// CHECK-LABEL: @two_products_share_the_bytes_of_their_input
// CHECK:       torch.amax {{.*}} -> tensor<?x2xf32>
// CHECK:       torch.scaled_linear %[[BYTES:.*]], %codes, %scales, %zero, %[[SCALES:.*]] bits 4 : (tensor<?x64xi8>
// CHECK-NEXT:  torch.scaled_linear %[[BYTES]], %other, %scales, %zero, %[[SCALES]] bits 4 :
func.func @two_products_share_the_bytes_of_their_input(%x: tensor<?x64xf32>, %codes: tensor<8x2x16xui8>, %other: tensor<8x2x16xui8>, %scales: tensor<8x2xf32>, %zero: tensor<f32>) -> (tensor<?x8xf32>, tensor<?x8xf32>) {
  %a = torch.scaled_linear %x, %codes, %scales, %zero bits 4 may_round : (tensor<?x64xf32>, tensor<8x2x16xui8>, tensor<8x2xf32>, tensor<f32>) -> tensor<?x8xf32>
  %b = torch.scaled_linear %x, %other, %scales, %zero bits 4 may_round : (tensor<?x64xf32>, tensor<8x2x16xui8>, tensor<8x2xf32>, tensor<f32>) -> tensor<?x8xf32>
  return %a, %b : tensor<?x8xf32>, tensor<?x8xf32>
}

// CHECK-LABEL: @without_leave_nothing_is_rounded
// CHECK-NEXT:  torch.scaled_linear %x, %codes, %scales, %zero bits 4 :
func.func @without_leave_nothing_is_rounded(%x: tensor<?x64xf32>, %codes: tensor<8x2x16xui8>, %scales: tensor<8x2xf32>, %zero: tensor<f32>) -> tensor<?x8xf32> {
  %y = torch.scaled_linear %x, %codes, %scales, %zero bits 4 : (tensor<?x64xf32>, tensor<8x2x16xui8>, tensor<8x2xf32>, tensor<f32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}
