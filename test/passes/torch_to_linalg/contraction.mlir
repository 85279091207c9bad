// RUN: unspool-opt %s --convert-torch-to-linalg | filecheck %s
// RUN: %if mlir-opt %{ unspool-opt %s --convert-torch-to-linalg | %mlir-opt %}

// CHECK-LABEL: @unknown_inner_size_is_checked
// CHECK: cf.assert {{.*}}the inner sizes differ
// CHECK: linalg.matmul ins({{.*}} : tensor<?x4xf32>, tensor<4x5xf32>)
func.func @unknown_inner_size_is_checked(%a: tensor<?x?xf32>, %b: tensor<4x5xf32>) -> tensor<?x5xf32> {
  %y = torch.matmul %a, %b : (tensor<?x?xf32>, tensor<4x5xf32>) -> tensor<?x5xf32>
  return %y : tensor<?x5xf32>
}

// Upstream has no op for factors that differ in sign.
// CHECK-LABEL: @integers_become_signless
// CHECK-SAME: %a: tensor<2x4xi8> {onnx.type = ui8}
// CHECK: arith.extui
// CHECK: arith.extsi
// CHECK: arith.muli
func.func @integers_become_signless(%a: tensor<2x4xui8>, %b: tensor<4x5xi8>) -> tensor<2x5xi32> {
  %y = torch.matmul %a, %b dtype i32 : (tensor<2x4xui8>, tensor<4x5xi8>) -> tensor<2x5xi32>
  return %y : tensor<2x5xi32>
}

// CHECK-LABEL: @strides_and_dilations_are_attributes
// CHECK-NOT: cf.assert
// CHECK: tensor.pad %x low[0, 0, 1] high[0, 0, 0]
// CHECK: linalg.conv_1d_ncw_fcw {dilations = dense<3> : tensor<1xi64>, strides = dense<2> : tensor<1xi64>}
func.func @strides_and_dilations_are_attributes(%x: tensor<1x4x9xf32>, %w: tensor<5x4x2xf32>) -> tensor<1x5x4xf32> {
  %y = torch.convolution %x, %w strides [2] pads [1, 0] dilations [3] : (tensor<1x4x9xf32>, tensor<5x4x2xf32>) -> tensor<1x5x4xf32>
  return %y : tensor<1x5x4xf32>
}

// Both phases of the stride are filters of one convolution, which multiplies no inserted zeros.
// CHECK-LABEL: @transposed_convolution_is_split_into_phases
// CHECK-NOT: tensor.insert_slice
// CHECK: ins(%{{.*}} : tensor<1x4x11xf32>, tensor<10x4x2xf32>) outs(%{{.*}} : tensor<1x10x10xf32>)
func.func @transposed_convolution_is_split_into_phases(%x: tensor<1x4x9xf32>, %w: tensor<4x5x4xf32>) -> tensor<1x5x18xf32> {
  %y = torch.conv_transpose %x, %w strides [2] pads [1, 1] dilations [1] : (tensor<1x4x9xf32>, tensor<4x5x4xf32>) -> tensor<1x5x18xf32>
  return %y : tensor<1x5x18xf32>
}

// The loops are the batch, the steps, the phases and the filters.
// CHECK-LABEL: @many_filters_are_written_where_they_belong
// CHECK:       linalg.generic {{.*}} outs({{.*}} : tensor<1x9x2x16xf32>)
// CHECK:       tensor.collapse_shape {{.*}} into tensor<1x18x16xf32>
func.func @many_filters_are_written_where_they_belong(%x: tensor<1x4x9xf32>, %w: tensor<4x16x2xf32>) -> tensor<1x16x18xf32> {
  %y = torch.conv_transpose %x, %w strides [2] pads [0, 0] dilations [1] : (tensor<1x4x9xf32>, tensor<4x16x2xf32>) -> tensor<1x16x18xf32>
  return %y : tensor<1x16x18xf32>
}

// CHECK-LABEL: @a_batch_that_shares_weights_is_one_matrix
// CHECK: tensor.collapse_shape %a
// CHECK: linalg.matmul ins({{.*}} : tensor<6x4xf32>, tensor<4x5xf32>)
// CHECK: tensor.expand_shape
func.func @a_batch_that_shares_weights_is_one_matrix(%a: tensor<2x3x4xf32>, %b: tensor<4x5xf32>) -> tensor<2x3x5xf32> {
  %y = torch.matmul %a, %b : (tensor<2x3x4xf32>, tensor<4x5xf32>) -> tensor<2x3x5xf32>
  return %y : tensor<2x3x5xf32>
}

// CHECK-LABEL: @batches_are_broadcast_and_flattened
// CHECK: linalg.broadcast
// CHECK: linalg.batch_matmul ins({{.*}} : tensor<14x3x4xf32>, tensor<14x4x5xf32>)
func.func @batches_are_broadcast_and_flattened(%a: tensor<2x7x3x4xf32>, %b: tensor<2x1x4x5xf32>) -> tensor<2x7x3x5xf32> {
  %y = torch.matmul %a, %b : (tensor<2x7x3x4xf32>, tensor<2x1x4x5xf32>) -> tensor<2x7x3x5xf32>
  return %y : tensor<2x7x3x5xf32>
}

// CHECK-LABEL: @a_batch_that_may_broadcast_stays_generic
// CHECK-NOT: linalg.batch_matmul
// CHECK: linalg.generic
func.func @a_batch_that_may_broadcast_stays_generic(%a: tensor<?x3x4xf32>, %b: tensor<?x4x5xf32>) -> tensor<?x3x5xf32> {
  %y = torch.matmul %a, %b : (tensor<?x3x4xf32>, tensor<?x4x5xf32>) -> tensor<?x3x5xf32>
  return %y : tensor<?x3x5xf32>
}

// CHECK-LABEL: @a_vector
// CHECK: linalg.matvec
func.func @a_vector(%a: tensor<3x4xf32>, %b: tensor<4xf32>) -> tensor<3xf32> {
  %y = torch.matmul %a, %b : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: @unsigned_factors
// CHECK: linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
func.func @unsigned_factors(%a: tensor<3x4xui8>, %b: tensor<4x5xui8>) -> tensor<3x5xi32> {
  %y = torch.matmul %a, %b dtype i32 : (tensor<3x4xui8>, tensor<4x5xui8>) -> tensor<3x5xi32>
  return %y : tensor<3x5xi32>
}

// CHECK-LABEL: @the_sums_start_from_the_bias
// CHECK: %[[BIAS:.*]] = linalg.broadcast ins(%c {{.*}} dimensions = [0, 2, 3]
// CHECK: linalg.conv_2d_nchw_fchw {{.*}} outs(%[[BIAS]] :
func.func @the_sums_start_from_the_bias(%a: tensor<1x4x9x9xf32>, %b: tensor<6x4x3x3xf32>, %c: tensor<6xf32>) -> tensor<1x6x7x7xf32> {
  %y = torch.convolution %a, %b, %c strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x4x9x9xf32>, tensor<6x4x3x3xf32>, tensor<6xf32>) -> tensor<1x6x7x7xf32>
  return %y : tensor<1x6x7x7xf32>
}

// CHECK-LABEL: @depthwise
// CHECK: linalg.depthwise_conv_2d_nchw_chw {{.*}}tensor<4x3x3xf32>)
func.func @depthwise(%a: tensor<1x4x9x9xf32>, %b: tensor<4x1x3x3xf32>) -> tensor<1x4x7x7xf32> {
  %y = torch.convolution %a, %b strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] groups 4 : (tensor<1x4x9x9xf32>, tensor<4x1x3x3xf32>) -> tensor<1x4x7x7xf32>
  return %y : tensor<1x4x7x7xf32>
}

// CHECK-LABEL: @groups
// CHECK: linalg.conv_2d_ngchw_gfchw {{.*}}tensor<1x2x2x9x9xf32>, tensor<2x3x2x3x3xf32>)
func.func @groups(%a: tensor<1x4x9x9xf32>, %b: tensor<6x2x3x3xf32>) -> tensor<1x6x7x7xf32> {
  %y = torch.convolution %a, %b strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] groups 2 : (tensor<1x4x9x9xf32>, tensor<6x2x3x3xf32>) -> tensor<1x6x7x7xf32>
  return %y : tensor<1x6x7x7xf32>
}

// CHECK-LABEL: @a_pool
// CHECK: linalg.pooling_nchw_max {{.*}}tensor<2x2xf32>)
func.func @a_pool(%a: tensor<1x4x9x9xf32>) -> tensor<1x4x8x8xf32> {
  %y = torch.max_pool %a kernel [2, 2] strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x4x9x9xf32>) -> tensor<1x4x8x8xf32>
  return %y : tensor<1x4x8x8xf32>
}

// CHECK-LABEL: @an_unsigned_pool_stays_generic
// CHECK-NOT: linalg.pooling
// CHECK: arith.maxui
func.func @an_unsigned_pool_stays_generic(%a: tensor<1x4x9x9xui8>) -> tensor<1x4x8x8xui8> {
  %y = torch.max_pool %a kernel [2, 2] strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x4x9x9xui8>) -> tensor<1x4x8x8xui8>
  return %y : tensor<1x4x8x8xui8>
}

// CHECK-LABEL: @a_transposition
// CHECK: linalg.transpose {{.*}} permutation = [2, 0, 1]
func.func @a_transposition(%a: tensor<2x3x4xf32>) -> tensor<4x2x3xf32> {
  %y = torch.permute %a order [2, 0, 1] : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  return %y : tensor<4x2x3xf32>
}
