// With --check-each, unspool runs the module before and after each pass.
// RUN: unspool-opt %s --convert-torch-to-npu --npu-fuse-clamps --check-each | filecheck %s

// CHECK-LABEL: @a_convolution_takes_its_relu
// CHECK:       "npu.conv"(%x, {{.*}}low = 0.0
// CHECK-NEXT:  return
func.func @a_convolution_takes_its_relu(%x: tensor<1x2x4x4xf32>) -> tensor<1x1x4x4xf32> {
  %weight = torch.constant dense<[[[[0.5]], [[-1.0]]]]> : tensor<1x2x1x1xf32>
  %sums = torch.convolution %x, %weight strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x2x4x4xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x4x4xf32>
  %y = torch.relu %sums : (tensor<1x1x4x4xf32>) -> tensor<1x1x4x4xf32>
  return %y : tensor<1x1x4x4xf32>
}
