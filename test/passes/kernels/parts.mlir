// RUN: unspool-opt %s -p convert-torch-to-linalg,fuse-kernels,assign-layouts,place-parts --elide | filecheck %s

// CHECK-LABEL: @a_convolution_writes_into_its_place
// CHECK:       part = #kernel.part<axis = 3, start = 32, total = 64>
func.func @a_convolution_writes_into_its_place(%x: tensor<?x32x8x8xf32>) -> tensor<?x32x8x8xf32> {
  %w = torch.constant dense<0.1> : tensor<32x32x1x1xf32>
  %last = torch.constant dense<0.1> : tensor<32x64x1x1xf32>
  %a = torch.convolution %x, %w strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<?x32x8x8xf32>, tensor<32x32x1x1xf32>) -> tensor<?x32x8x8xf32>
  %j = torch.cat %x, %a axis 1 : (tensor<?x32x8x8xf32>, tensor<?x32x8x8xf32>) -> tensor<?x64x8x8xf32>
  %y = torch.convolution %j, %last strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<?x64x8x8xf32>, tensor<32x64x1x1xf32>) -> tensor<?x32x8x8xf32>
  return %y : tensor<?x32x8x8xf32>
}

// CHECK-LABEL: @but_not_if_it_is_read_afterwards
// CHECK-NOT:   #kernel.part
func.func @but_not_if_it_is_read_afterwards(%x: tensor<?x32x8x8xf32>) -> tensor<?x32x8x8xf32> {
  %w = torch.constant dense<0.1> : tensor<32x32x1x1xf32>
  %last = torch.constant dense<0.1> : tensor<32x64x1x1xf32>
  %a = torch.convolution %x, %w strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<?x32x8x8xf32>, tensor<32x32x1x1xf32>) -> tensor<?x32x8x8xf32>
  %j = torch.cat %x, %a axis 1 : (tensor<?x32x8x8xf32>, tensor<?x32x8x8xf32>) -> tensor<?x64x8x8xf32>
  %y = torch.convolution %j, %last strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<?x64x8x8xf32>, tensor<32x64x1x1xf32>) -> tensor<?x32x8x8xf32>
  %z = torch.add %y, %a : (tensor<?x32x8x8xf32>, tensor<?x32x8x8xf32>) -> tensor<?x32x8x8xf32>
  return %z : tensor<?x32x8x8xf32>
}
