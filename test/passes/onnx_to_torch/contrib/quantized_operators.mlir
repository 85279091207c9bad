// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s
// This file also has the cases of recurrent.py and block_weights.py.

// CHECK-LABEL: @qlinear_add_adds_real_values
// CHECK:       %[[A:.*]] = torch.dequantize %a, %as, %az :
// CHECK:       %[[B:.*]] = torch.dequantize %b, %bs, %bz :
// CHECK:       %[[Y:.*]] = torch.add %[[A]], %[[B]] :
// CHECK:       torch.quantize %[[Y]], %ys, %yz :
func.func @qlinear_add_adds_real_values(%a: tensor<3xui8>, %as: tensor<f32>, %az: tensor<ui8>, %b: tensor<3xui8>, %bs: tensor<f32>, %bz: tensor<ui8>, %ys: tensor<f32>, %yz: tensor<ui8>) -> tensor<3xui8> {
  %y = "onnx.Custom"(%a, %as, %az, %b, %bs, %bz, %ys, %yz) {function_name = "QLinearAdd", domain_name = "com.microsoft"} : (tensor<3xui8>, tensor<f32>, tensor<ui8>, tensor<3xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<3xui8>
  onnx.Return %y : tensor<3xui8>
}

// CHECK-LABEL: @qlinear_mul_multiplies_real_values
// CHECK:       %[[A:.*]] = torch.dequantize %a, %as, %az :
// CHECK:       %[[B:.*]] = torch.dequantize %b, %bs, %bz :
// CHECK:       %[[Y:.*]] = torch.mul %[[A]], %[[B]] :
// CHECK:       torch.quantize %[[Y]], %ys, %yz :
func.func @qlinear_mul_multiplies_real_values(%a: tensor<3xui8>, %as: tensor<f32>, %az: tensor<ui8>, %b: tensor<3xui8>, %bs: tensor<f32>, %bz: tensor<ui8>, %ys: tensor<f32>, %yz: tensor<ui8>) -> tensor<3xui8> {
  %y = "onnx.Custom"(%a, %as, %az, %b, %bs, %bz, %ys, %yz) {function_name = "QLinearMul", domain_name = "com.microsoft"} : (tensor<3xui8>, tensor<f32>, tensor<ui8>, tensor<3xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<3xui8>
  onnx.Return %y : tensor<3xui8>
}

// CHECK-LABEL: @qlinear_sigmoid_works_on_real_values
// CHECK:       %[[X:.*]] = torch.dequantize %x, %xs, %xz :
// CHECK:       %[[Y:.*]] = torch.sigmoid %[[X]] :
// CHECK:       torch.quantize %[[Y]], %ys, %yz :
func.func @qlinear_sigmoid_works_on_real_values(%x: tensor<3xui8>, %xs: tensor<f32>, %xz: tensor<ui8>, %ys: tensor<f32>, %yz: tensor<ui8>) -> tensor<3xui8> {
  %y = "onnx.Custom"(%x, %xs, %xz, %ys, %yz) {function_name = "QLinearSigmoid", domain_name = "com.microsoft"} : (tensor<3xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<3xui8>
  onnx.Return %y : tensor<3xui8>
}

// CHECK-LABEL: @qlinear_leaky_relu_keeps_its_slope
// CHECK:       %[[X:.*]] = torch.dequantize %x, %xs, %xz :
// CHECK:       %[[Y:.*]] = torch.leaky_relu %[[X]] slope 0.25 :
// CHECK:       torch.quantize %[[Y]], %ys, %yz :
func.func @qlinear_leaky_relu_keeps_its_slope(%x: tensor<3xui8>, %xs: tensor<f32>, %xz: tensor<ui8>, %ys: tensor<f32>, %yz: tensor<ui8>) -> tensor<3xui8> {
  %y = "onnx.Custom"(%x, %xs, %xz, %ys, %yz) {function_name = "QLinearLeakyRelu", domain_name = "com.microsoft", alpha = 0.25 : f32} : (tensor<3xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<3xui8>
  onnx.Return %y : tensor<3xui8>
}

// CHECK-LABEL: @qlinear_softmax_follows_its_opset
// CHECK:       %[[X:.*]] = torch.dequantize %x, %xs, %xz :
// CHECK:       %[[ROWS:.*]] = torch.reshape %[[X]] shape [2, 12] :
// CHECK:       torch.softmax %[[ROWS]] axis 1 :
// CHECK:       torch.quantize %{{.*}}, %ys, %yz :
func.func @qlinear_softmax_follows_its_opset(%x: tensor<2x3x4xui8>, %xs: tensor<f32>, %xz: tensor<ui8>, %ys: tensor<f32>, %yz: tensor<ui8>) -> tensor<2x3x4xui8> {
  %y = "onnx.Custom"(%x, %xs, %xz, %ys, %yz) {function_name = "QLinearSoftmax", domain_name = "com.microsoft", axis = 1 : si64, opset = 11 : si64} : (tensor<2x3x4xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<2x3x4xui8>
  onnx.Return %y : tensor<2x3x4xui8>
}

// CHECK-LABEL: @qlinear_global_average_pool_is_a_mean
// CHECK:       %[[X:.*]] = torch.dequantize %x, %xs, %xz :
// CHECK:       %[[Y:.*]] = torch.mean %[[X]] axes [2, 3] keepdim :
// CHECK:       torch.quantize %[[Y]], %ys, %yz :
func.func @qlinear_global_average_pool_is_a_mean(%x: tensor<1x2x4x4xui8>, %xs: tensor<f32>, %xz: tensor<ui8>, %ys: tensor<f32>, %yz: tensor<ui8>) -> tensor<1x2x1x1xui8> {
  %y = "onnx.Custom"(%x, %xs, %xz, %ys, %yz) {function_name = "QLinearGlobalAveragePool", domain_name = "com.microsoft"} : (tensor<1x2x4x4xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<1x2x1x1xui8>
  onnx.Return %y : tensor<1x2x1x1xui8>
}

// CHECK-LABEL: @qlinear_average_pool_keeps_its_window
// CHECK:       %[[X:.*]] = torch.dequantize %x, %xs, %xz :
// CHECK:       %[[Y:.*]] = torch.avg_pool %[[X]] kernel [2] strides [2] pads [0, 0] dilations [1] :
// CHECK:       torch.quantize %[[Y]], %ys, %yz :
func.func @qlinear_average_pool_keeps_its_window(%x: tensor<1x2x6xui8>, %xs: tensor<f32>, %xz: tensor<ui8>, %ys: tensor<f32>, %yz: tensor<ui8>) -> tensor<1x2x3xui8> {
  %y = "onnx.Custom"(%x, %xs, %xz, %ys, %yz) {function_name = "QLinearAveragePool", domain_name = "com.microsoft", kernel_shape = [2], strides = [2]} : (tensor<1x2x6xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<1x2x3xui8>
  onnx.Return %y : tensor<1x2x3xui8>
}

// CHECK-LABEL: @a_channels_last_pool_moves_them_and_back
// CHECK:       %[[X:.*]] = torch.permute %x order [0, 3, 1, 2] :
// CHECK:       %[[Y:.*]] = torch.max_pool %[[X]] kernel [2, 2]
// CHECK:       torch.permute %[[Y]] order [0, 2, 3, 1] : {{.*}} -> tensor<1x3x3x2xui8>
func.func @a_channels_last_pool_moves_them_and_back(%x: tensor<1x4x4x2xui8>) -> tensor<1x3x3x2xui8> {
  %y = "onnx.Custom"(%x) {function_name = "NhwcMaxPool", domain_name = "com.microsoft", kernel_shape = [2, 2]} : (tensor<1x4x4x2xui8>) -> tensor<1x3x3x2xui8>
  onnx.Return %y : tensor<1x3x3x2xui8>
}

// CHECK-LABEL: @a_channels_last_convolution_moves_them_and_back
// CHECK:       %[[X:.*]] = torch.permute %x order [0, 3, 1, 2] :
// CHECK:       %[[Y:.*]] = torch.quantized_conv %[[X]], %xs, %xz, %w, %ws, %wz, %{{.*}}, %ys, %yz
// CHECK:       torch.permute %[[Y]] order [0, 2, 3, 1] :
func.func @a_channels_last_convolution_moves_them_and_back(%x: tensor<1x8x8x2xui8>, %xs: tensor<f32>, %xz: tensor<ui8>, %w: tensor<4x2x3x3xi8>, %ws: tensor<f32>, %wz: tensor<i8>, %ys: tensor<f32>, %yz: tensor<ui8>) -> tensor<1x6x6x4xui8> {
  %y = "onnx.Custom"(%x, %xs, %xz, %w, %ws, %wz, %ys, %yz) {function_name = "QLinearConv", domain_name = "com.microsoft", channels_last = 1 : si64} : (tensor<1x8x8x2xui8>, tensor<f32>, tensor<ui8>, tensor<4x2x3x3xi8>, tensor<f32>, tensor<i8>, tensor<f32>, tensor<ui8>) -> tensor<1x6x6x4xui8>
  onnx.Return %y : tensor<1x6x6x4xui8>
}

// CHECK-LABEL: @qlinear_concat_rescales_each_part
// CHECK:       %[[A:.*]] = torch.quantize %{{.*}}, %ys, %yz : {{.*}} -> tensor<2xui8>
// CHECK:       %[[REAL:.*]] = torch.dequantize %b, %bs, %bz :
// CHECK:       %[[B:.*]] = torch.quantize %[[REAL]], %ys, %yz :
// CHECK:       torch.cat %[[A]], %[[B]] axis 0 :
func.func @qlinear_concat_rescales_each_part(%ys: tensor<f32>, %yz: tensor<ui8>, %a: tensor<2xui8>, %as: tensor<f32>, %az: tensor<ui8>, %b: tensor<3xui8>, %bs: tensor<f32>, %bz: tensor<ui8>) -> tensor<5xui8> {
  %y = "onnx.Custom"(%ys, %yz, %a, %as, %az, %b, %bs, %bz) {function_name = "QLinearConcat", domain_name = "com.microsoft", axis = 0 : si64} : (tensor<f32>, tensor<ui8>, tensor<2xui8>, tensor<f32>, tensor<ui8>, tensor<3xui8>, tensor<f32>, tensor<ui8>) -> tensor<5xui8>
  onnx.Return %y : tensor<5xui8>
}

// CHECK-LABEL: @qlinear_where_rescales_both_sides
// CHECK:       %[[A:.*]] = torch.quantize %{{.*}}, %ys, %yz :
// CHECK:       %[[REAL:.*]] = torch.dequantize %b, %bs, %bz :
// CHECK:       %[[B:.*]] = torch.quantize %[[REAL]], %ys, %yz :
// CHECK:       torch.where %c, %[[A]], %[[B]] :
func.func @qlinear_where_rescales_both_sides(%c: tensor<3xi1>, %a: tensor<3xui8>, %as: tensor<f32>, %az: tensor<ui8>, %b: tensor<3xui8>, %bs: tensor<f32>, %bz: tensor<ui8>, %ys: tensor<f32>, %yz: tensor<ui8>) -> tensor<3xui8> {
  %y = "onnx.Custom"(%c, %a, %as, %az, %b, %bs, %bz, %ys, %yz) {function_name = "QLinearWhere", domain_name = "com.microsoft"} : (tensor<3xi1>, tensor<3xui8>, tensor<f32>, tensor<ui8>, tensor<3xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<3xui8>
  onnx.Return %y : tensor<3xui8>
}

// CHECK-LABEL: @qgemm_keeps_a_bias_by_column
// CHECK-NEXT:  torch.quantized_matmul %a, %as, %az, %b, %bs, %bz, %c, %ys, %yz : {{.*}} -> tensor<2x4xui8>
// CHECK-NEXT:  return
func.func @qgemm_keeps_a_bias_by_column(%a: tensor<2x3xui8>, %as: tensor<f32>, %az: tensor<ui8>, %b: tensor<3x4xi8>, %bs: tensor<f32>, %bz: tensor<i8>, %c: tensor<4xi32>, %ys: tensor<f32>, %yz: tensor<ui8>) -> tensor<2x4xui8> {
  %y = "onnx.Custom"(%a, %as, %az, %b, %bs, %bz, %c, %ys, %yz) {function_name = "QGemm", domain_name = "com.microsoft"} : (tensor<2x3xui8>, tensor<f32>, tensor<ui8>, tensor<3x4xi8>, tensor<f32>, tensor<i8>, tensor<4xi32>, tensor<f32>, tensor<ui8>) -> tensor<2x4xui8>
  onnx.Return %y : tensor<2x4xui8>
}

// CHECK-LABEL: @qgemm_adds_a_matrix_to_the_integer_sums
// CHECK:       %[[SUMS:.*]] = torch.matmul %a, %b dtype i32 :
// CHECK:       torch.add %[[SUMS]], %c :
// CHECK:       %[[SCALE:.*]] = torch.mul %as, %bs :
// CHECK:       torch.mul %{{.*}}, %[[SCALE]] : {{.*}} -> tensor<2x4xf32>
func.func @qgemm_adds_a_matrix_to_the_integer_sums(%a: tensor<2x3xui8>, %as: tensor<f32>, %b: tensor<3x4xi8>, %bs: tensor<f32>, %c: tensor<2x4xi32>) -> tensor<2x4xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %y = "onnx.Custom"(%a, %as, %none, %b, %bs, %none, %c) {function_name = "QGemm", domain_name = "com.microsoft"} : (tensor<2x3xui8>, tensor<f32>, none, tensor<3x4xi8>, tensor<f32>, none, tensor<2x4xi32>) -> tensor<2x4xf32>
  onnx.Return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @an_integer_product_is_scaled_by_both_scales
// CHECK:       %[[SUMS:.*]] = torch.matmul %a, %b dtype i32 :
// CHECK:       %[[REAL:.*]] = torch.to %[[SUMS]] dtype f32 :
// CHECK:       %[[SCALE:.*]] = torch.mul %as, %bs :
// CHECK:       torch.mul %[[REAL]], %[[SCALE]] :
func.func @an_integer_product_is_scaled_by_both_scales(%a: tensor<2x3xui8>, %b: tensor<3x4xi8>, %as: tensor<f32>, %bs: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = "onnx.Custom"(%a, %b, %as, %bs) {function_name = "MatMulIntegerToFloat", domain_name = "com.microsoft"} : (tensor<2x3xui8>, tensor<3x4xi8>, tensor<f32>, tensor<4xf32>) -> tensor<2x4xf32>
  onnx.Return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @a_dynamic_product_quantises_its_input
// CHECK:       torch.aminmax %a :
// CHECK:       %[[BYTES:.*]] = torch.quantize %a, %[[SCALE:.*]], %{{.*}} :
// CHECK:       torch.matmul %[[BYTES]], %b dtype i32 :
// CHECK:       torch.mul %[[SCALE]], %bs :
func.func @a_dynamic_product_quantises_its_input(%a: tensor<2x3xf32>, %b: tensor<3x4xi8>, %bs: tensor<f32>) -> tensor<2x4xf32> {
  %y = "onnx.Custom"(%a, %b, %bs) {function_name = "DynamicQuantizeMatMul", domain_name = "com.microsoft"} : (tensor<2x3xf32>, tensor<3x4xi8>, tensor<f32>) -> tensor<2x4xf32>
  onnx.Return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @a_dynamic_lstm_quantises_its_state_in_every_step
// CHECK:       torch.quantize %x,
// CHECK:       scf.for
// CHECK:       %[[STATE:.*]] = torch.quantize {{.*}} -> tensor<3x2xui8>
// CHECK:       torch.matmul %[[STATE]], %{{.*}} dtype i32 : {{.*}} -> tensor<3x8xi32>
func.func @a_dynamic_lstm_quantises_its_state_in_every_step(%x: tensor<?x3x5xf32>, %scale: tensor<1xf32>) -> tensor<?x1x3x2xf32> {
  %w = onnx.Constant dense<1> : tensor<1x5x8xi8>
  %r = onnx.Constant dense<2> : tensor<1x2x8xi8>
  %none = "onnx.NoValue"() {value} : () -> none
  %zero = onnx.Constant dense<0> : tensor<1xi8>
  %y = "onnx.Custom"(%x, %w, %r, %none, %none, %none, %none, %none, %scale, %zero, %scale, %zero) {function_name = "DynamicQuantizeLSTM", domain_name = "com.microsoft", hidden_size = 2 : si64} : (tensor<?x3x5xf32>, tensor<1x5x8xi8>, tensor<1x2x8xi8>, none, none, none, none, none, tensor<1xf32>, tensor<1xi8>, tensor<1xf32>, tensor<1xi8>) -> tensor<?x1x3x2xf32>
  onnx.Return %y : tensor<?x1x3x2xf32>
}

// CHECK-LABEL: @packed_weights_stay_packed
// CHECK:       %[[ZERO:.*]] = torch.constant dense<8.000000e+00>
// CHECK:       torch.scaled_linear %a, %b, %scales, %[[ZERO]] bits 4 : {{.*}} -> tensor<2x3xf32>
func.func @packed_weights_stay_packed(%a: tensor<2x32xf32>, %b: tensor<3x2x8xui8>, %scales: tensor<3x2xf32>) -> tensor<2x3xf32> {
  %y = "onnx.Custom"(%a, %b, %scales) {function_name = "MatMulNBits", domain_name = "com.microsoft", K = 32 : si64, N = 3 : si64, block_size = 16 : si64} : (tensor<2x32xf32>, tensor<3x2x8xui8>, tensor<3x2xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @an_accuracy_level_of_four_allows_rounding
// CHECK:       torch.scaled_linear %a, %b, %scales, %{{.*}} bits 4 may_round :
func.func @an_accuracy_level_of_four_allows_rounding(%a: tensor<2x32xf32>, %b: tensor<3x2x8xui8>, %scales: tensor<3x2xf32>) -> tensor<2x3xf32> {
  %y = "onnx.Custom"(%a, %b, %scales) {function_name = "MatMulNBits", domain_name = "com.microsoft", K = 32 : si64, N = 3 : si64, block_size = 16 : si64, accuracy_level = 4 : si64} : (tensor<2x32xf32>, tensor<3x2x8xui8>, tensor<3x2xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @listed_groups_gather_their_scales
// CHECK:       %[[SCALES:.*]] = torch.index %scales, %groups axis 1 :
// CHECK:       %[[ROWS:.*]] = torch.mul %{{.*}}, %[[SCALES]] :
// CHECK:       %[[WEIGHT:.*]] = torch.permute %[[ROWS]] order [1, 0] :
// CHECK:       torch.matmul %a, %[[WEIGHT]] :
func.func @listed_groups_gather_their_scales(%a: tensor<2x32xf32>, %b: tensor<3x2x8xui8>, %scales: tensor<3x2xf32>, %groups: tensor<32xi32>) -> tensor<2x3xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %y = "onnx.Custom"(%a, %b, %scales, %none, %groups) {function_name = "MatMulNBits", domain_name = "com.microsoft", K = 32 : si64, N = 3 : si64, block_size = 16 : si64} : (tensor<2x32xf32>, tensor<3x2x8xui8>, tensor<3x2xf32>, none, tensor<32xi32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @only_the_gathered_blocks_are_dequantised
// CHECK:       %[[ROWS:.*]] = torch.index %x, %[[AT:.*]] :
// CHECK:       %[[SCALES:.*]] = torch.index %scales, %[[AT]] :
// CHECK:       %[[Y:.*]] = torch.dequantize %[[ROWS]], %[[SCALES]] axis 1 block_size 16 :
// CHECK:       torch.where %{{.*}}, %[[Y]], %{{.*}} :
func.func @only_the_gathered_blocks_are_dequantised(%x: tensor<9x32xi4>, %i: tensor<3xi64>, %scales: tensor<9x2xf32>) -> tensor<3x32xf32> {
  %y = "onnx.Custom"(%x, %i, %scales) {function_name = "GatherBlockQuantized", domain_name = "com.microsoft", block_size = 16 : si64} : (tensor<9x32xi4>, tensor<3xi64>, tensor<9x2xf32>) -> tensor<3x32xf32>
  onnx.Return %y : tensor<3x32xf32>
}

// CHECK-LABEL: @bnb4_looks_its_codes_up_in_a_table
// CHECK:       %[[LEVELS:.*]] = torch.constant dense<[-1.000000e+00, -0.696192801,
// CHECK:       torch.index %[[LEVELS]], %{{.*}} : {{.*}} -> tensor<48xf32>
// CHECK:       %[[WEIGHT:.*]] = torch.permute %{{.*}} order [1, 0] :
// CHECK:       torch.matmul %a, %[[WEIGHT]] :
func.func @bnb4_looks_its_codes_up_in_a_table(%a: tensor<2x16xf32>, %b: tensor<24xui8>, %scales: tensor<3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.Custom"(%a, %b, %scales) {function_name = "MatMulBnb4", domain_name = "com.microsoft", K = 16 : si64, N = 3 : si64, block_size = 16 : si64, quant_type = 1 : si64} : (tensor<2x16xf32>, tensor<24xui8>, tensor<3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}
