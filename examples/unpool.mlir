// RUN: unspool-opt %s --canonicalize | filecheck %s
// CHECK: torch.max_unpool %x, %at kernel [2, 2] strides [2, 2] pads [0, 0, 0, 0]
func.func @up(%x: tensor<1x8x4x4xf32>, %at: tensor<1x8x4x4xi64>) -> tensor<1x8x8x8xf32> {
  %y = torch.max_unpool2d %x, %at kernel_size [2] : (tensor<1x8x4x4xf32>, tensor<1x8x4x4xi64>) -> tensor<1x8x8x8xf32>
  return %y : tensor<1x8x8x8xf32>
}
