// RUN: unspool-opt %s --torch-fuse | filecheck %s
// RUN: %if mlir-opt %{ unspool-opt %s --torch-fuse --convert-torch-to-linalg | %mlir-opt %}

// CHECK-LABEL: @dense_layer_of_any_rank
// CHECK-NEXT:  torch.linear %x, %w, %b transposed :
// CHECK-NEXT:  return
func.func @dense_layer_of_any_rank(%x: tensor<?x?x3xf32>, %w: tensor<3x4xf32>, %b: tensor<4xf32>) -> tensor<?x?x4xf32> {
  %m = torch.matmul %x, %w : (tensor<?x?x3xf32>, tensor<3x4xf32>) -> tensor<?x?x4xf32>
  %y = torch.add %b, %m : (tensor<4xf32>, tensor<?x?x4xf32>) -> tensor<?x?x4xf32>
  return %y : tensor<?x?x4xf32>
}

// CHECK-LABEL: @weight_in_pytorch_layout
// CHECK-NEXT:  torch.linear %x, %w, %b :
// CHECK-NEXT:  return
func.func @weight_in_pytorch_layout(%x: tensor<3xf32>, %w: tensor<4x3xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %t = torch.permute %w order [1, 0] : (tensor<4x3xf32>) -> tensor<3x4xf32>
  %m = torch.matmul %x, %t : (tensor<3xf32>, tensor<3x4xf32>) -> tensor<4xf32>
  %y = torch.add %m, %b : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @keeps_a_column_and_a_product_that_is_returned
// CHECK-NOT:   torch.linear
// CHECK:       return
func.func @keeps_a_column_and_a_product_that_is_returned(%x: tensor<4x4xf32>, %c: tensor<4x1xf32>, %b: tensor<4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>) {
  %m = torch.matmul %x, %x : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %y = torch.add %m, %c : (tensor<4x4xf32>, tensor<4x1xf32>) -> tensor<4x4xf32>
  %n = torch.matmul %y, %x : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %z = torch.add %n, %b : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
  return %n, %z : tensor<4x4xf32>, tensor<4x4xf32>
}

// CHECK-LABEL: @squeeze_and_excite_ends_in_axpy
// CHECK-NEXT:  torch.axpy %s, %x, %y :
// CHECK-NEXT:  return
func.func @squeeze_and_excite_ends_in_axpy(%s: tensor<1x2x1xf32>, %x: tensor<1x2x?xf32>, %y: tensor<1x2x?xf32>) -> tensor<1x2x?xf32> {
  %m = torch.mul %x, %s : (tensor<1x2x?xf32>, tensor<1x2x1xf32>) -> tensor<1x2x?xf32>
  %z = torch.add %y, %m : (tensor<1x2x?xf32>, tensor<1x2x?xf32>) -> tensor<1x2x?xf32>
  return %z : tensor<1x2x?xf32>
}

// CHECK-LABEL: @keeps_a_scale_and_a_bias
// CHECK-NEXT:  torch.mul
// CHECK-NEXT:  torch.add
func.func @keeps_a_scale_and_a_bias(%s: tensor<2x1xf32>, %x: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %m = torch.mul %x, %s : (tensor<2x5xf32>, tensor<2x1xf32>) -> tensor<2x5xf32>
  %z = torch.add %m, %s : (tensor<2x5xf32>, tensor<2x1xf32>) -> tensor<2x5xf32>
  return %z : tensor<2x5xf32>
}
