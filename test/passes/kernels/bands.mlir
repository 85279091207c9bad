// RUN: unspool-opt %s -p 'convert-torch-to-linalg,set-target{cpu=avx2},fuse-kernels,assign-layouts,pack-weights,fuse-rows' --elide | filecheck %s

// CHECK-LABEL: @a_batch_of_any_size_runs_in_bands
// CHECK:       kernel.rows {{.*}} band = 
// CHECK-COUNT-3: kernel.fused
func.func @a_batch_of_any_size_runs_in_bands(%x: tensor<?x16x64x64xf32>) -> tensor<?x16x64x64xf32> {
  %wide = torch.constant dense<0.1> : tensor<96x16x1x1xf32>
  %filters = torch.constant dense<0.1> : tensor<96x1x3x3xf32>
  %narrow = torch.constant dense<0.1> : tensor<16x96x1x1xf32>
  %a = torch.convolution %x, %wide strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<?x16x64x64xf32>, tensor<96x16x1x1xf32>) -> tensor<?x96x64x64xf32>
  %b = torch.convolution %a, %filters strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] groups 96 : (tensor<?x96x64x64xf32>, tensor<96x1x3x3xf32>) -> tensor<?x96x64x64xf32>
  %y = torch.convolution %b, %narrow strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<?x96x64x64xf32>, tensor<16x96x1x1xf32>) -> tensor<?x16x64x64xf32>
  return %y : tensor<?x16x64x64xf32>
}

// CHECK-LABEL: @one_small_image_stays_in_the_cache_as_it_is
// CHECK-NOT:   kernel.rows
func.func @one_small_image_stays_in_the_cache_as_it_is(%x: tensor<1x16x64x64xf32>) -> tensor<1x16x64x64xf32> {
  %wide = torch.constant dense<0.1> : tensor<96x16x1x1xf32>
  %filters = torch.constant dense<0.1> : tensor<96x1x3x3xf32>
  %narrow = torch.constant dense<0.1> : tensor<16x96x1x1xf32>
  %a = torch.convolution %x, %wide strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x16x64x64xf32>, tensor<96x16x1x1xf32>) -> tensor<1x96x64x64xf32>
  %b = torch.convolution %a, %filters strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] groups 96 : (tensor<1x96x64x64xf32>, tensor<96x1x3x3xf32>) -> tensor<1x96x64x64xf32>
  %y = torch.convolution %b, %narrow strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x96x64x64xf32>, tensor<16x96x1x1xf32>) -> tensor<1x16x64x64xf32>
  return %y : tensor<1x16x64x64xf32>
}
