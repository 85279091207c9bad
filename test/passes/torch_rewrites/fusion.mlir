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

// CHECK-LABEL: @softmax_with_zero_for_nan
// CHECK-NEXT:  torch.softmax %x axis 1 safe :
// CHECK-NEXT:  return
func.func @softmax_with_zero_for_nan(%x: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %zero = torch.constant dense<0.0> : tensor<f32>
  %s = torch.softmax %x axis 1 : (tensor<2x5xf32>) -> tensor<2x5xf32>
  %e = torch.eq %s, %s : (tensor<2x5xf32>, tensor<2x5xf32>) -> tensor<2x5xi1>
  %n = torch.bitwise_not %e : (tensor<2x5xi1>) -> tensor<2x5xi1>
  %y = torch.where %n, %zero, %s : (tensor<2x5xi1>, tensor<f32>, tensor<2x5xf32>) -> tensor<2x5xf32>
  return %y : tensor<2x5xf32>
}

// CHECK-LABEL: @keeps_another_value_for_nan
// CHECK:       torch.softmax %x axis 1 :
// CHECK:       torch.where
func.func @keeps_another_value_for_nan(%x: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %fifth = torch.constant dense<0.2> : tensor<f32>
  %s = torch.softmax %x axis 1 : (tensor<2x5xf32>) -> tensor<2x5xf32>
  %e = torch.eq %s, %s : (tensor<2x5xf32>, tensor<2x5xf32>) -> tensor<2x5xi1>
  %y = torch.where %e, %s, %fifth : (tensor<2x5xi1>, tensor<2x5xf32>, tensor<f32>) -> tensor<2x5xf32>
  return %y : tensor<2x5xf32>
}

// CHECK-LABEL: @spelled_out_layer_norm
// CHECK-NEXT:  torch.layer_norm %x, %g, %b axis 1 eps 0.25 :
// CHECK-NEXT:  return
func.func @spelled_out_layer_norm(%x: tensor<2x4xf32>, %g: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %eps = torch.constant dense<0.25> : tensor<f32>
  %m = torch.mean %x axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %d = torch.sub %x, %m : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  %p = torch.mul %d, %d : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %v = torch.mean %p axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %e = torch.add %eps, %v : (tensor<f32>, tensor<2x1xf32>) -> tensor<2x1xf32>
  %r = torch.sqrt %e : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %n = torch.div %d, %r : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  %s = torch.mul %g, %n : (tensor<4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %y = torch.add %s, %b : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @keeps_a_variance_of_the_uncentred_input
// CHECK-NOT:   torch.layer_norm
// CHECK:       return
func.func @keeps_a_variance_of_the_uncentred_input(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %eps = torch.constant dense<0.25> : tensor<f32>
  %m = torch.mean %x axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %d = torch.sub %x, %m : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  %p = torch.mul %x, %x : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %v = torch.mean %p axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %e = torch.add %v, %eps : (tensor<2x1xf32>, tensor<f32>) -> tensor<2x1xf32>
  %r = torch.sqrt %e : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %n = torch.div %d, %r : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  return %n : tensor<2x4xf32>
}
