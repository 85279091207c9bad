// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s
// This file also has the cases of integer_products.py and gguf.py.

// CHECK-LABEL: @quantize_is_one_op
// CHECK-NEXT:  torch.quantize %x, %scale, %zero : {{.*}} -> tensor<4xi8>
// CHECK-NEXT:  return
func.func @quantize_is_one_op(%x: tensor<4xf32>, %scale: tensor<f32>, %zero: tensor<i8>) -> tensor<4xi8> {
  %y = "onnx.QuantizeLinear"(%x, %scale, %zero) : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  onnx.Return %y : tensor<4xi8>
}

// CHECK-LABEL: @quantize_gives_unsigned_bytes_by_default
// CHECK:       %[[ZERO:.*]] = torch.constant dense<0>
// CHECK:       torch.quantize %x, %scale, %[[ZERO]] axis 1 : {{.*}} -> tensor<2x3xui8>
func.func @quantize_gives_unsigned_bytes_by_default(%x: tensor<2x3xf32>, %scale: tensor<3xf32>) -> tensor<2x3xui8> {
  %y = "onnx.QuantizeLinear"(%x, %scale) : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xui8>
  onnx.Return %y : tensor<2x3xui8>
}

// CHECK-LABEL: @the_contrib_quantize_is_the_same_op
// CHECK-NEXT:  torch.quantize %x, %scale, %zero : {{.*}} -> tensor<4xi16>
// CHECK-NEXT:  return
func.func @the_contrib_quantize_is_the_same_op(%x: tensor<4xf32>, %scale: tensor<f32>, %zero: tensor<i16>) -> tensor<4xi16> {
  %y = "onnx.Custom"(%x, %scale, %zero) {function_name = "QuantizeLinear", domain_name = "com.microsoft"} : (tensor<4xf32>, tensor<f32>, tensor<i16>) -> tensor<4xi16>
  onnx.Return %y : tensor<4xi16>
}

// CHECK-LABEL: @dequantize_keeps_its_axis
// CHECK-NEXT:  torch.dequantize %x, %scale, %zero axis 0 : {{.*}} -> tensor<3x2xf32>
// CHECK-NEXT:  return
func.func @dequantize_keeps_its_axis(%x: tensor<3x2xi8>, %scale: tensor<3xf32>, %zero: tensor<3xi8>) -> tensor<3x2xf32> {
  %y = "onnx.DequantizeLinear"(%x, %scale, %zero) {axis = 0 : si64} : (tensor<3x2xi8>, tensor<3xf32>, tensor<3xi8>) -> tensor<3x2xf32>
  onnx.Return %y : tensor<3x2xf32>
}

// CHECK-LABEL: @dequantize_keeps_its_blocks
// CHECK-NEXT:  torch.dequantize %x, %scale axis 1 block_size 16 :
// CHECK-NEXT:  return
func.func @dequantize_keeps_its_blocks(%x: tensor<3x32xi4>, %scale: tensor<3x2xf32>) -> tensor<3x32xf32> {
  %y = "onnx.DequantizeLinear"(%x, %scale) {block_size = 16 : si64} : (tensor<3x32xi4>, tensor<3x2xf32>) -> tensor<3x32xf32>
  onnx.Return %y : tensor<3x32xf32>
}

// CHECK-LABEL: @the_contrib_dequantize_is_the_same_op
// CHECK-NEXT:  torch.dequantize %x, %scale, %zero : {{.*}} -> tensor<4xf32>
// CHECK-NEXT:  return
func.func @the_contrib_dequantize_is_the_same_op(%x: tensor<4xi16>, %scale: tensor<f32>, %zero: tensor<i16>) -> tensor<4xf32> {
  %y = "onnx.Custom"(%x, %scale, %zero) {function_name = "DequantizeLinear", domain_name = "com.microsoft"} : (tensor<4xi16>, tensor<f32>, tensor<i16>) -> tensor<4xf32>
  onnx.Return %y : tensor<4xf32>
}

// CHECK-LABEL: @dynamic_quantization_measures_the_range
// CHECK:       torch.aminmax %x :
// CHECK:       torch.constant dense<2.550000e+02>
// CHECK:       %[[Y:.*]] = torch.quantize %x, %[[SCALE:.*]], %[[ZERO:.*]] :
// CHECK:       return %[[Y]], %[[SCALE]], %[[ZERO]]
func.func @dynamic_quantization_measures_the_range(%x: tensor<4xf32>) -> (tensor<4xui8>, tensor<f32>, tensor<ui8>) {
  %y0, %y1, %y2 = "onnx.DynamicQuantizeLinear"(%x) : (tensor<4xf32>) -> (tensor<4xui8>, tensor<f32>, tensor<ui8>)
  onnx.Return %y0, %y1, %y2 : tensor<4xui8>, tensor<f32>, tensor<ui8>
}

// CHECK-LABEL: @a_rectified_input_needs_no_least_element
// CHECK-NOT:   torch.aminmax
// CHECK:       torch.amax %{{.*}} axes [0] :
// CHECK:       %[[ZERO:.*]] = torch.constant dense<0> : tensor<ui8>
// CHECK:       torch.quantize %{{.*}}, %{{.*}}, %[[ZERO]] :
func.func @a_rectified_input_needs_no_least_element(%x: tensor<4xf32>) -> tensor<4xui8> {
  %r = "onnx.Relu"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %y, %scale, %zero = "onnx.DynamicQuantizeLinear"(%r) : (tensor<4xf32>) -> (tensor<4xui8>, tensor<f32>, tensor<ui8>)
  onnx.Return %y : tensor<4xui8>
}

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

// CHECK-LABEL: @the_image_is_padded_with_its_zero_point
// CHECK:       %[[PADDED:.*]] = torch.constant_pad %x, %zero pads [0, 0, 1, 0, 0, 1]
// CHECK:       torch.convolution %[[PADDED]], %w {{.*}} pads [0, 0] {{.*}} dtype i32
// CHECK-NOT:   torch.convolution
func.func @the_image_is_padded_with_its_zero_point(%x: tensor<1x2x8xui8>, %w: tensor<4x2x3xi8>, %zero: tensor<ui8>) -> tensor<1x4x8xi32> {
  %y = "onnx.ConvInteger"(%x, %w, %zero) {pads = [1, 1]} : (tensor<1x2x8xui8>, tensor<4x2x3xi8>, tensor<ui8>) -> tensor<1x4x8xi32>
  return %y : tensor<1x4x8xi32>
}

// CHECK-LABEL: @qlinear_matmul_is_one_op
// CHECK:       %[[BIAS:.*]] = torch.constant dense<0>
// CHECK:       torch.quantized_matmul %a, %as, %az, %b, %bs, %bz, %[[BIAS]], %ys, %yz : {{.*}} -> tensor<2x4xui8>
func.func @qlinear_matmul_is_one_op(%a: tensor<2x3xui8>, %as: tensor<f32>, %az: tensor<ui8>, %b: tensor<3x4xi8>, %bs: tensor<4xf32>, %bz: tensor<4xi8>, %ys: tensor<f32>, %yz: tensor<ui8>) -> tensor<2x4xui8> {
  %y = "onnx.QLinearMatMul"(%a, %as, %az, %b, %bs, %bz, %ys, %yz) : (tensor<2x3xui8>, tensor<f32>, tensor<ui8>, tensor<3x4xi8>, tensor<4xf32>, tensor<4xi8>, tensor<f32>, tensor<ui8>) -> tensor<2x4xui8>
  onnx.Return %y : tensor<2x4xui8>
}

// CHECK-LABEL: @scales_by_row_follow_an_integer_product
// CHECK:       %[[COLUMN:.*]] = torch.reshape %as shape [2, 1] :
// CHECK:       torch.matmul %a, %b dtype i32 :
// CHECK:       %[[SCALES:.*]] = torch.mul %[[COLUMN]], %bs :
// CHECK:       torch.div %[[SCALES]], %ys :
func.func @scales_by_row_follow_an_integer_product(%a: tensor<2x3xui8>, %as: tensor<2xf32>, %az: tensor<2xui8>, %b: tensor<3x4xi8>, %bs: tensor<f32>, %bz: tensor<i8>, %ys: tensor<f32>, %yz: tensor<ui8>) -> tensor<2x4xui8> {
  %y = "onnx.QLinearMatMul"(%a, %as, %az, %b, %bs, %bz, %ys, %yz) : (tensor<2x3xui8>, tensor<2xf32>, tensor<2xui8>, tensor<3x4xi8>, tensor<f32>, tensor<i8>, tensor<f32>, tensor<ui8>) -> tensor<2x4xui8>
  onnx.Return %y : tensor<2x4xui8>
}

// CHECK-LABEL: @qlinear_conv_keeps_its_integer_bias
// CHECK-NEXT:  torch.quantized_conv %x, %xs, %xz, %w, %ws, %wz, %b, %ys, %yz strides [1] pads [1, 1] dilations [1] :
// CHECK-NEXT:  return
func.func @qlinear_conv_keeps_its_integer_bias(%x: tensor<1x2x8xui8>, %xs: tensor<f32>, %xz: tensor<ui8>, %w: tensor<4x2x3xi8>, %ws: tensor<4xf32>, %wz: tensor<4xi8>, %ys: tensor<f32>, %yz: tensor<ui8>, %b: tensor<4xi32>) -> tensor<1x4x8xui8> {
  %y = "onnx.QLinearConv"(%x, %xs, %xz, %w, %ws, %wz, %ys, %yz, %b) {pads = [1, 1]} : (tensor<1x2x8xui8>, tensor<f32>, tensor<ui8>, tensor<4x2x3xi8>, tensor<4xf32>, tensor<4xi8>, tensor<f32>, tensor<ui8>, tensor<4xi32>) -> tensor<1x4x8xui8>
  onnx.Return %y : tensor<1x4x8xui8>
}

// CHECK-LABEL: @a_packed_block_is_a_half_float_and_32_signed_bytes
// CHECK:       %[[BLOCKS:.*]] = torch.reshape %x shape [2, 34] :
// CHECK:       torch.bitcast %{{.*}} dtype f16 : {{.*}} -> tensor<2x1xf16>
// CHECK:       %[[CODES:.*]] = torch.slice %[[BLOCKS]] starts [0, 2] sizes [2, 32]
// CHECK:       torch.bitcast %[[CODES]] dtype i8 :
func.func @a_packed_block_is_a_half_float_and_32_signed_bytes(%x: tensor<68xui8>) -> tensor<2x32xf32> {
  %y = "onnx.DequantizePacked"(%x) {format = "gguf:q8_0", shape = [2, 32], output_dtype = 1 : si64} : (tensor<68xui8>) -> tensor<2x32xf32>
  onnx.Return %y : tensor<2x32xf32>
}
