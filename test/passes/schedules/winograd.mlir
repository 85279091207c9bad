// RUN: unspool-opt %s -p 'convert-torch-to-linalg,set-target{cpu=avx512},fuse-kernels,assign-layouts,pack-weights,schedule-winograd' | filecheck %s

// CHECK-LABEL: @a_large_image_gets_large_tiles
// CHECK: schedule = #kernel.winograd<outputs = 4, height = 6, block = 12,
func.func @a_large_image_gets_large_tiles(%x: tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32> {
  %w = torch.constant dense<0.3> : tensor<64x64x3x3xf32>
  %y = torch.convolution %x, %w strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x64x56x56xf32>, tensor<64x64x3x3xf32>) -> tensor<1x64x56x56xf32>
  return %y : tensor<1x64x56x56xf32>
}

// Its 25 tiles are one block, so threads share out the filters.
// CHECK-LABEL: @heavy_weights_get_small_tiles
// CHECK: schedule = #kernel.winograd<outputs = 2, {{.*}} shares = 4>
func.func @heavy_weights_get_small_tiles(%x: tensor<1x256x10x10xf32>) -> tensor<1x256x10x10xf32> {
  %w = torch.constant dense<0.3> : tensor<256x256x3x3xf32>
  %y = torch.convolution %x, %w strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x256x10x10xf32>, tensor<256x256x3x3xf32>) -> tensor<1x256x10x10xf32>
  return %y : tensor<1x256x10x10xf32>
}

// CHECK-LABEL: @a_tiny_image_does_not_pay_for_larger_weights
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @a_tiny_image_does_not_pay_for_larger_weights(%x: tensor<1x256x2x2xf32>) -> tensor<1x256x2x2xf32> {
  %w = torch.constant dense<0.3> : tensor<256x256x3x3xf32>
  %y = torch.convolution %x, %w strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x256x2x2xf32>, tensor<256x256x3x3xf32>) -> tensor<1x256x2x2xf32>
  return %y : tensor<1x256x2x2xf32>
}

// CHECK-LABEL: @stride_two
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @stride_two(%x: tensor<1x64x56x56xf32>) -> tensor<1x64x28x28xf32> {
  %w = torch.constant dense<0.3> : tensor<64x64x3x3xf32>
  %y = torch.convolution %x, %w strides [2, 2] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x64x56x56xf32>, tensor<64x64x3x3xf32>) -> tensor<1x64x28x28xf32>
  return %y : tensor<1x64x28x28xf32>
}

// CHECK-LABEL: @rounding_could_move_an_index
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @rounding_could_move_an_index(%x: tensor<1x64x56x56xf32>) -> tensor<1x64x28x28xi64> {
  %w = torch.constant dense<0.3> : tensor<64x64x3x3xf32>
  %y = torch.convolution %x, %w strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x64x56x56xf32>, tensor<64x64x3x3xf32>) -> tensor<1x64x56x56xf32>
  %p, %i = torch.max_pool_with_indices %y kernel [2, 2] strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x64x56x56xf32>) -> (tensor<1x64x28x28xf32>, tensor<1x64x28x28xi64>)
  return %i : tensor<1x64x28x28xi64>
}

// CHECK-LABEL: @whole_numbers_are_summed_directly
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @whole_numbers_are_summed_directly(%x: tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32> {
  %w = torch.constant dense<0.75> : tensor<64x64x3x3xf32>
  %y = torch.convolution %x, %w strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x64x56x56xf32>, tensor<64x64x3x3xf32>) -> tensor<1x64x56x56xf32>
  return %y : tensor<1x64x56x56xf32>
}

// CHECK-LABEL: @a_volume_is_transformed_plane_by_plane
// CHECK: schedule = #kernel.winograd<outputs = 4,
func.func @a_volume_is_transformed_plane_by_plane(%x: tensor<1x64x8x32x32xf32>) -> tensor<1x64x8x32x32xf32> {
  %w = torch.constant dense<0.3> : tensor<64x64x3x3x3xf32>
  %y = torch.convolution %x, %w strides [1, 1, 1] pads [1, 1, 1, 1, 1, 1] dilations [1, 1, 1] : (tensor<1x64x8x32x32xf32>, tensor<64x64x3x3x3xf32>) -> tensor<1x64x8x32x32xf32>
  return %y : tensor<1x64x8x32x32xf32>
}

// CHECK-LABEL: @three_channels_do_not_fill_a_vector
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @three_channels_do_not_fill_a_vector(%x: tensor<1x3x56x56xf32>) -> tensor<1x64x56x56xf32> {
  %w = torch.constant dense<0.3> : tensor<64x3x3x3xf32>
  %y = torch.convolution %x, %w strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x3x56x56xf32>, tensor<64x3x3x3xf32>) -> tensor<1x64x56x56xf32>
  return %y : tensor<1x64x56x56xf32>
}

// CHECK-LABEL: @bytes_get_the_variant_with_whole_numbers
// CHECK: schedule = #kernel.winograd<outputs = 2,
func.func @bytes_get_the_variant_with_whole_numbers(%x: tensor<1x64x30x30xui8>) -> tensor<1x64x28x28xi32> {
  %w = torch.constant dense<100> : tensor<64x64x3x3xi8>
  %y = torch.convolution %x, %w strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] dtype i32 : (tensor<1x64x30x30xui8>, tensor<64x64x3x3xi8>) -> tensor<1x64x28x28xi32>
  return %y : tensor<1x64x28x28xi32>
}

// CHECK-LABEL: @bytes_whose_scaled_sums_could_overflow
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @bytes_whose_scaled_sums_could_overflow(%x: tensor<1x2048x30x30xui8>) -> tensor<1x64x28x28xi32> {
  %w = torch.constant dense<100> : tensor<64x2048x3x3xi8>
  %y = torch.convolution %x, %w strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] dtype i32 : (tensor<1x2048x30x30xui8>, tensor<64x2048x3x3xi8>) -> tensor<1x64x28x28xi32>
  return %y : tensor<1x64x28x28xi32>
}

// CHECK-LABEL: @forty_nine_tiles_make_two_even_blocks
// CHECK: schedule = #kernel.winograd<outputs = 4, height = 5, block = 25,
func.func @forty_nine_tiles_make_two_even_blocks(%x: tensor<1x128x28x28xf32>) -> tensor<1x128x28x28xf32> {
  %w = torch.constant dense<0.3> : tensor<128x128x3x3xf32>
  %y = torch.convolution %x, %w strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x128x28x28xf32>, tensor<128x128x3x3xf32>) -> tensor<1x128x28x28xf32>
  return %y : tensor<1x128x28x28xf32>
}

// CHECK-LABEL: @each_group_is_a_convolution_of_its_own
// CHECK: schedule = #kernel.winograd<outputs = 4,
func.func @each_group_is_a_convolution_of_its_own(%x: tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32> {
  %w = torch.constant dense<0.3> : tensor<64x16x3x3xf32>
  %y = torch.convolution %x, %w strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] groups 4 : (tensor<1x64x56x56xf32>, tensor<64x16x3x3xf32>) -> tensor<1x64x56x56xf32>
  return %y : tensor<1x64x56x56xf32>
}

// CHECK-LABEL: @narrow_groups_do_not_fill_a_vector
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @narrow_groups_do_not_fill_a_vector(%x: tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32> {
  %w = torch.constant dense<0.3> : tensor<64x2x3x3xf32>
  %y = torch.convolution %x, %w strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] groups 32 : (tensor<1x64x56x56xf32>, tensor<64x2x3x3xf32>) -> tensor<1x64x56x56xf32>
  return %y : tensor<1x64x56x56xf32>
}
