// RUN: unspool-opt %s -p 'convert-torch-to-linalg,set-target{cpu=avx2},fuse-kernels,assign-layouts,pack-weights,schedule-winograd,schedule-kernels,emit-kernels' --split-input-file | filecheck %s

// Data and results are fetched into the first-level cache, and the weights between them into the second.
// CHECK-LABEL: @transforms_prefetch_for_the_next_tile
// CHECK: memref.prefetch {{.*}} locality<3>
// CHECK: memref.prefetch {{.*}} locality<2>
// CHECK: memref.prefetch {{.*}} locality<3>
func.func @transforms_prefetch_for_the_next_tile(%x: tensor<1x32x56x56xf32>) -> tensor<1x32x56x56xf32> {
  %w = torch.constant dense<0.3> : tensor<32x32x3x3xf32>
  %y = torch.convolution %x, %w strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x32x56x56xf32>, tensor<32x32x3x3xf32>) -> tensor<1x32x56x56xf32>
  return %y : tensor<1x32x56x56xf32>
}

// -----

// CHECK-LABEL: @a_direct_sum_has_no_transforms
// CHECK-NOT: locality<3>
func.func @a_direct_sum_has_no_transforms(%x: tensor<1x32x56x56xf32>) -> tensor<1x32x28x28xf32> {
  %w = torch.constant dense<0.3> : tensor<32x32x3x3xf32>
  %y = torch.convolution %x, %w strides [2, 2] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x32x56x56xf32>, tensor<32x32x3x3xf32>) -> tensor<1x32x28x28xf32>
  return %y : tensor<1x32x28x28xf32>
}
