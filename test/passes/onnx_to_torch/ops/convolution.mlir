// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @conv_keeps_its_window_and_groups
// CHECK-NEXT:  torch.convolution %x, %w, %b strides [2] pads [1, 0] dilations [3] groups 2 : {{.*}} -> tensor<1x6x2xf32>
// CHECK-NEXT:  return
func.func @conv_keeps_its_window_and_groups(%x: tensor<1x4x9xf32>, %w: tensor<6x2x3xf32>, %b: tensor<6xf32>) -> tensor<1x6x2xf32> {
  %y = "onnx.Conv"(%x, %w, %b) {group = 2 : si64, strides = [2], pads = [1, 0], dilations = [3]} : (tensor<1x4x9xf32>, tensor<6x2x3xf32>, tensor<6xf32>) -> tensor<1x6x2xf32>
  onnx.Return %y : tensor<1x6x2xf32>
}

// CHECK-LABEL: @same_padding_becomes_explicit
// CHECK-NEXT:  torch.convolution %x, %w strides [1] pads [2, 1] dilations [1]
func.func @same_padding_becomes_explicit(%x: tensor<1x2x?xf32>, %w: tensor<3x2x4xf32>) -> tensor<1x3x?xf32> {
  %y = "onnx.Conv"(%x, %w) {auto_pad = "SAME_LOWER"} : (tensor<1x2x?xf32>, tensor<3x2x4xf32>) -> tensor<1x3x?xf32>
  onnx.Return %y : tensor<1x3x?xf32>
}

// CHECK-LABEL: @output_padding_comes_off_the_last_pad
// CHECK-NEXT:  torch.conv_transpose %x, %w strides [2] pads [1, 0] dilations [1] : {{.*}} -> tensor<1x3x8xf32>
// CHECK-NEXT:  return
func.func @output_padding_comes_off_the_last_pad(%x: tensor<1x2x4xf32>, %w: tensor<2x3x3xf32>) -> tensor<1x3x8xf32> {
  %y = "onnx.ConvTranspose"(%x, %w) {strides = [2], pads = [1, 1], output_padding = [1]} : (tensor<1x2x4xf32>, tensor<2x3x3xf32>) -> tensor<1x3x8xf32>
  onnx.Return %y : tensor<1x3x8xf32>
}

// CHECK-LABEL: @an_output_shape_decides_the_pads
// CHECK-NEXT:  torch.conv_transpose %x, %w strides [2] pads [2, 1] dilations [1] : {{.*}} -> tensor<1x3x6xf32>
// CHECK-NEXT:  return
func.func @an_output_shape_decides_the_pads(%x: tensor<1x2x4xf32>, %w: tensor<2x3x3xf32>) -> tensor<1x3x6xf32> {
  %y = "onnx.ConvTranspose"(%x, %w) {strides = [2], output_shape = [6]} : (tensor<1x2x4xf32>, tensor<2x3x3xf32>) -> tensor<1x3x6xf32>
  onnx.Return %y : tensor<1x3x6xf32>
}
