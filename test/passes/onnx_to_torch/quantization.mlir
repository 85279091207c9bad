// RUN: unspool-opt %s --split-input-file --convert-onnx-to-torch | filecheck %s

// CHECK-LABEL: @raw_bytes_are_multiplied_and_column_sums_fold
// CHECK-DAG:   torch.constant dense<{{\[\[}}4, 6]]> : tensor<1x2xi32>
// CHECK-DAG:   torch.matmul %a, %{{.*}} dtype i32 : (tensor<?x2xui8>, tensor<2x2xi8>)
// CHECK-NOT:   torch.sum
// CHECK:       return
func.func @raw_bytes_are_multiplied_and_column_sums_fold(%a: tensor<?x2xui8>, %zero: tensor<ui8>) -> tensor<?x2xi32> {
  %b = onnx.Constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %nothing = onnx.Constant dense<0> : tensor<i8>
  %y = "onnx.MatMulInteger"(%a, %b, %zero, %nothing) : (tensor<?x2xui8>, tensor<2x2xi8>, tensor<ui8>, tensor<i8>) -> tensor<?x2xi32>
  return %y : tensor<?x2xi32>
}

// -----

// CHECK-LABEL: @the_image_is_padded_with_its_zero_point
// CHECK:       %[[PADDED:.*]] = torch.constant_pad %x, %zero pads [0, 0, 1, 0, 0, 1]
// CHECK:       torch.convolution %[[PADDED]], %w {{.*}} pads [0, 0] {{.*}} dtype i32
// CHECK-NOT:   torch.convolution
func.func @the_image_is_padded_with_its_zero_point(%x: tensor<1x2x8xui8>, %w: tensor<4x2x3xi8>, %zero: tensor<ui8>) -> tensor<1x4x8xi32> {
  %y = "onnx.ConvInteger"(%x, %w, %zero) {pads = [1, 1]} : (tensor<1x2x8xui8>, tensor<4x2x3xi8>, tensor<ui8>) -> tensor<1x4x8xi32>
  return %y : tensor<1x4x8xi32>
}

// -----

// CHECK-LABEL: @blocks_become_an_axis
// CHECK:       torch.mul {{.*}} : (tensor<3x2x16xf32>, tensor<3x2x1xf32>)
func.func @blocks_become_an_axis(%x: tensor<3x32xi4>, %scale: tensor<3x2xf32>) -> tensor<3x32xf32> {
  %y = "onnx.DequantizeLinear"(%x, %scale) {block_size = 16 : si64} : (tensor<3x32xi4>, tensor<3x2xf32>) -> tensor<3x32xf32>
  return %y : tensor<3x32xf32>
}

// -----

// CHECK-LABEL: @saturation_is_a_clamp_before_the_conversion
// CHECK:       torch.constant dense<4.480000e+02>
// CHECK:       torch.where
// CHECK:       torch.to {{.*}} dtype f8E4M3FN
func.func @saturation_is_a_clamp_before_the_conversion(%x: tensor<3xf32>) -> tensor<3xf8E4M3FN> {
  %y = "onnx.Cast"(%x) {to = f8E4M3FN} : (tensor<3xf32>) -> tensor<3xf8E4M3FN>
  return %y : tensor<3xf8E4M3FN>
}

// -----

// CHECK-LABEL: @without_saturation_there_is_only_the_conversion
// CHECK-NEXT:  torch.to %x dtype f8E4M3FN
// CHECK-NEXT:  return
func.func @without_saturation_there_is_only_the_conversion(%x: tensor<3xf32>) -> tensor<3xf8E4M3FN> {
  %y = "onnx.Cast"(%x) {to = f8E4M3FN, saturate = 0 : si64} : (tensor<3xf32>) -> tensor<3xf8E4M3FN>
  return %y : tensor<3xf8E4M3FN>
}
