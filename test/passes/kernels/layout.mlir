// RUN: unspool-opt %s -p convert-torch-to-linalg,fuse-kernels,assign-layouts | filecheck %s
// RUN: unspool-opt %s -p convert-torch-to-linalg,fuse-kernels,assign-layouts,schedule-kernels,emit-kernels | filecheck %s --check-prefix=CALLS

// CHECK-LABEL: @channels_stay_last_until_the_result
// CHECK: kernel.fused {{.*}} -> (tensor<?x10x12x32xf32> order [0, 2, 3, 1])
// CHECK: kernel.fused {{.*}} -> (tensor<?x5x6x32xf32> order [0, 2, 3, 1])
// CHECK: %[[Y:.*]] = kernel.fused {{.*}} -> (tensor<?x32x5x6xf32>)
// CHECK: return %[[Y]]
func.func @channels_stay_last_until_the_result(%x: tensor<?x3x10x12xf32>) -> tensor<?x32x5x6xf32> {
  %v = torch.constant dense<1.0> : tensor<32x3x1x1xf32>
  %w = torch.constant dense<1.0> : tensor<32x32x1x1xf32>
  %0 = torch.convolution %x, %v strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<?x3x10x12xf32>, tensor<32x3x1x1xf32>) -> tensor<?x32x10x12xf32>
  %1 = torch.max_pool %0 kernel [2, 2] strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<?x32x10x12xf32>) -> tensor<?x32x5x6xf32>
  %2 = torch.convolution %1, %w strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<?x32x5x6xf32>, tensor<32x32x1x1xf32>) -> tensor<?x32x5x6xf32>
  return %2 : tensor<?x32x5x6xf32>
}

// CHECK-LABEL: @an_input_with_many_channels_is_transposed_once
// CHECK: kernel.fused {{.*}} -> (tensor<1x10x12x32xf32> order [0, 2, 3, 1])
// CHECK: kernel.fused {{.*}} -> (tensor<1x16x8x10xf32>)
func.func @an_input_with_many_channels_is_transposed_once(%x: tensor<1x32x10x12xf32>) -> tensor<1x16x8x10xf32> {
  %w = torch.constant dense<1.0> : tensor<16x32x3x3xf32>
  %0 = torch.convolution %x, %w strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x32x10x12xf32>, tensor<16x32x3x3xf32>) -> tensor<1x16x8x10xf32>
  return %0 : tensor<1x16x8x10xf32>
}

// CHECK-LABEL: @without_a_convolution_nothing_moves
// CHECK: kernel.fused {{.*}} -> (tensor<1x32x5x6xf32>)
// CHECK: kernel.fused {{.*}} -> (tensor<1x32xf32>)
func.func @without_a_convolution_nothing_moves(%x: tensor<1x32x10x12xf32>) -> tensor<1x32xf32> {
  %0 = torch.max_pool %x kernel [2, 2] strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x32x10x12xf32>) -> tensor<1x32x5x6xf32>
  %1 = torch.sum %0 axes [2, 3] : (tensor<1x32x5x6xf32>) -> tensor<1x32xf32>
  return %1 : tensor<1x32xf32>
}

// CHECK-LABEL: @a_concatenation_keeps_the_order_of_its_parts
// CHECK: kernel.fused {{.*}} -> (tensor<1x10x12x32xf32> order [0, 2, 3, 1])
// CHECK: kernel.fused {{.*}} -> (tensor<1x10x12x64xf32> order [0, 2, 3, 1])
// CALLS-LABEL: @a_concatenation_keeps_the_order_of_its_parts
// CALLS-NOT: tensor.concat
func.func @a_concatenation_keeps_the_order_of_its_parts(%x: tensor<1x3x10x12xf32>) -> tensor<1x64xf32> {
  %v = torch.constant dense<1.0> : tensor<32x3x1x1xf32>
  %0 = torch.convolution %x, %v strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x3x10x12xf32>, tensor<32x3x1x1xf32>) -> tensor<1x32x10x12xf32>
  %1 = torch.cat %0, %0 axis 1 : (tensor<1x32x10x12xf32>, tensor<1x32x10x12xf32>) -> tensor<1x64x10x12xf32>
  %2 = torch.sum %1 axes [2, 3] : (tensor<1x64x10x12xf32>) -> tensor<1x64xf32>
  return %2 : tensor<1x64xf32>
}

// CHECK-LABEL: @a_wide_pointwise_convolution_gets_its_channels_last
// CHECK: kernel.fused {{.*}} -> (tensor<1x10x12x64xf32> order [0, 2, 3, 1])
// CHECK: kernel.fused {{.*}} -> (tensor<1x64x10x12xf32>)
func.func @a_wide_pointwise_convolution_gets_its_channels_last(%x: tensor<1x64x10x12xf32>) -> tensor<1x64x10x12xf32> {
  %w = torch.constant dense<1.0> : tensor<64x64x1x1xf32>
  %0 = torch.convolution %x, %w strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x64x10x12xf32>, tensor<64x64x1x1xf32>) -> tensor<1x64x10x12xf32>
  return %0 : tensor<1x64x10x12xf32>
}

// CHECK-LABEL: @a_narrow_one_reads_its_input_as_it_is
// CHECK:     kernel.fused {{.*}} -> (tensor<1x8x10x12xf32>)
// CHECK-NOT: kernel.fused
// CHECK:     return
func.func @a_narrow_one_reads_its_input_as_it_is(%x: tensor<1x64x10x12xf32>) -> tensor<1x8x10x12xf32> {
  %w = torch.constant dense<1.0> : tensor<8x64x1x1xf32>
  %0 = torch.convolution %x, %w strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x64x10x12xf32>, tensor<8x64x1x1xf32>) -> tensor<1x8x10x12xf32>
  return %0 : tensor<1x8x10x12xf32>
}

// CHECK-LABEL: @a_window_follows_the_order_of_a_transposed_input
// CHECK: kernel.fused {{.*}} -> (tensor<1x5x6x32xf32> order [0, 2, 3, 1])
// CHECK: kernel.fused {{.*}} -> (tensor<1x32xf32>)
func.func @a_window_follows_the_order_of_a_transposed_input(%x: tensor<1x10x12x32xf32>) -> tensor<1x32xf32> {
  %0 = torch.permute %x order [0, 3, 1, 2] : (tensor<1x10x12x32xf32>) -> tensor<1x32x10x12xf32>
  %1 = torch.max_pool %0 kernel [2, 2] strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x32x10x12xf32>) -> tensor<1x32x5x6xf32>
  %2 = torch.sum %1 axes [2, 3] : (tensor<1x32x5x6xf32>) -> tensor<1x32xf32>
  return %2 : tensor<1x32xf32>
}

// CHECK-LABEL: @a_kernel_with_no_wish_stores_what_its_reader_wants
// CHECK: kernel.fused {{.*}} -> (tensor<1x8x8x32xf32> order [0, 2, 3, 1])
// CHECK-NOT: kernel.yield
// CHECK: linalg.generic
// CHECK: kernel.fused
// CHECK-NOT: kernel.fused
// CHECK: return
func.func @a_kernel_with_no_wish_stores_what_its_reader_wants(%x: tensor<1x32x8x8xf32>, %w: tensor<16x32x3x3xf32>) -> tensor<1x16x6x6xf32> {
  %a = torch.relu %x : (tensor<1x32x8x8xf32>) -> tensor<1x32x8x8xf32>
  %y = torch.convolution %a, %w strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x32x8x8xf32>, tensor<16x32x3x3xf32>) -> tensor<1x16x6x6xf32>
  return %y : tensor<1x16x6x6xf32>
}

// CHECK-LABEL: @taps_over_a_single_plane_are_no_channels
// CHECK: -> (tensor<1x1x4x4x32xf32> order [0, 2, 3, 4, 1])
func.func @taps_over_a_single_plane_are_no_channels(%x: tensor<1x32x1x4x4xf32>, %w: tensor<16x32x3x3x3xf32>) -> tensor<1x16x1x4x4xf32> {
  %y = torch.convolution %x, %w strides [1, 1, 1] pads [1, 1, 1, 1, 1, 1] dilations [1, 1, 1] : (tensor<1x32x1x4x4xf32>, tensor<16x32x3x3x3xf32>) -> tensor<1x16x1x4x4xf32>
  return %y : tensor<1x16x1x4x4xf32>
}
