// RUN: unspool-opt %s -p convert-torch-to-linalg -o %t
// RUN: unspool-opt %t -p 'set-target{cpu=avx2},fuse-kernels,assign-layouts' | filecheck %s --check-prefixes=CHECK,AVX2
// RUN: unspool-opt %t -p 'set-target{cpu="avx2-vnni"},fuse-kernels' | filecheck %s --check-prefix=VNNI
// RUN: unspool-opt %t -p 'set-target{cpu="neon-dotprod"},fuse-kernels' | filecheck %s --check-prefix=ARM
// RUN: unspool-opt %t -p 'set-target{cpu=avx2},fuse-kernels,assign-layouts,pack-weights,schedule-winograd,schedule-kernels' -o %t.scheduled
// RUN: filecheck %s --check-prefix=SCHEDULED --input-file %t.scheduled
// RUN: unspool-opt %t.scheduled -p emit-kernels | filecheck %s --check-prefix=EMITTED

// CHECK-LABEL: @a_costly_function_of_bytes_is_looked_up
// CHECK:       kernel.fused {{.*}} -> (tensor<256xi8>)
// CHECK:         math.exp
// CHECK:       kernel.fused {{.*}} -> (tensor<64x128xi8>)
// CHECK-NOT:     math.exp
// CHECK:         tensor.extract {{.*}} : tensor<256xi8>
// CHECK-NOT:     math.exp
// CHECK:       return
// EMITTED:     vector.bitcast {{.*}} : vector<32xi8> to vector<4xi64>
func.func @a_costly_function_of_bytes_is_looked_up(%x: tensor<64x128xi8>) -> tensor<64x128xi8> {
  %scale = torch.constant dense<0.1> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %a = torch.dequantize %x, %scale : (tensor<64x128xi8>, tensor<f32>) -> tensor<64x128xf32>
  %b = torch.exp %a : (tensor<64x128xf32>) -> tensor<64x128xf32>
  %y = torch.quantize %b, %scale, %zero : (tensor<64x128xf32>, tensor<f32>, tensor<i8>) -> tensor<64x128xi8>
  return %y : tensor<64x128xi8>
}

// CHECK-LABEL: @but_not_for_few_bytes
// CHECK-NOT:   tensor<256x
// CHECK:       return
func.func @but_not_for_few_bytes(%x: tensor<128xi8>) -> tensor<128xi8> {
  %scale = torch.constant dense<0.1> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %a = torch.dequantize %x, %scale : (tensor<128xi8>, tensor<f32>) -> tensor<128xf32>
  %b = torch.exp %a : (tensor<128xf32>) -> tensor<128xf32>
  %y = torch.quantize %b, %scale, %zero : (tensor<128xf32>, tensor<f32>, tensor<i8>) -> tensor<128xi8>
  return %y : tensor<128xi8>
}

// CHECK-LABEL: @nor_with_a_scale_for_each_row
// CHECK-NOT:   tensor<256x
// CHECK:       return
func.func @nor_with_a_scale_for_each_row(%x: tensor<64x128xi8>, %scales: tensor<64xf32>) -> tensor<64x128xi8> {
  %scale = torch.constant dense<0.1> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %a = torch.dequantize %x, %scales axis 0 : (tensor<64x128xi8>, tensor<64xf32>) -> tensor<64x128xf32>
  %b = torch.exp %a : (tensor<64x128xf32>) -> tensor<64x128xf32>
  %y = torch.quantize %b, %scale, %zero : (tensor<64x128xf32>, tensor<f32>, tensor<i8>) -> tensor<64x128xi8>
  return %y : tensor<64x128xi8>
}

// CHECK-LABEL:     @a_cheap_function_is_computed_a_register_of_bytes_at_a_time
// CHECK-NOT:       tensor<256x
// CHECK:           return
// SCHEDULED-LABEL: @a_cheap_function_is_computed_a_register_of_bytes_at_a_time
// SCHEDULED-NOT:   return
// SCHEDULED:       #kernel.vectors<{{.*}}unroll = 4
// EMITTED:         arith.divf {{.*}} : vector<32xf32>
func.func @a_cheap_function_is_computed_a_register_of_bytes_at_a_time(%x: tensor<64x128xi8>, %scale: tensor<f32>) -> tensor<64x128xi8> {
  %half = torch.constant dense<0.5> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %a = torch.dequantize %x, %half : (tensor<64x128xi8>, tensor<f32>) -> tensor<64x128xf32>
  %y = torch.quantize %a, %scale, %zero : (tensor<64x128xf32>, tensor<f32>, tensor<i8>) -> tensor<64x128xi8>
  return %y : tensor<64x128xi8>
}

// CHECK-LABEL: @signed_data_and_weights
// AVX2:        arith.xori
// CHECK:       return
// VNNI-LABEL:  @signed_data_and_weights
// VNNI-NOT:    return
// VNNI:        arith.xori
// VNNI:        arith.extui
// VNNI:        return
// ARM-LABEL:   @signed_data_and_weights
// ARM-NOT:     arith.xori
// ARM:         return
func.func @signed_data_and_weights(%x: tensor<8x32xi8>) -> tensor<8x16xi32> {
  %w = torch.constant dense<100> : tensor<32x16xi8>
  %y = torch.matmul %x, %w dtype i32 : (tensor<8x32xi8>, tensor<32x16xi8>) -> tensor<8x16xi32>
  return %y : tensor<8x16xi32>
}

// VNNI-LABEL:  @unsigned_data_and_signed_weights
// VNNI-NOT:    arith.xori
// VNNI:        return
// ARM-LABEL:   @unsigned_data_and_signed_weights
// ARM-NOT:     return
// ARM:         arith.xori
// ARM-NOT:     arith.extui
// ARM:         return
func.func @unsigned_data_and_signed_weights(%x: tensor<8x32xui8>) -> tensor<8x16xi32> {
  %w = torch.constant dense<100> : tensor<32x16xi8>
  %y = torch.matmul %x, %w dtype i32 : (tensor<8x32xui8>, tensor<32x16xi8>) -> tensor<8x16xi32>
  return %y : tensor<8x16xi32>
}

// The bits are flipped ahead of the padding. Without a dot product, Winograd's method beats groups of four.
// CHECK-LABEL:     @seven_bit_weights_want_unsigned_data
// AVX2:            arith.xori
// AVX2:            tensor.pad
// AVX2:            arith.extui
// SCHEDULED-LABEL: @seven_bit_weights_want_unsigned_data
// SCHEDULED:       group = 4, pairs_fit = true>, schedule = #kernel.winograd<outputs = 2
func.func @seven_bit_weights_want_unsigned_data(%x: tensor<1x64x28x28xi8>) -> tensor<1x64x28x28xi32> {
  %w = torch.constant dense<64> : tensor<64x64x3x3xi8>
  %y = torch.convolution %x, %w strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] dtype i32 : (tensor<1x64x28x28xi8>, tensor<64x64x3x3xi8>) -> tensor<1x64x28x28xi32>
  return %y : tensor<1x64x28x28xi32>
}

// CHECK-LABEL: @few_channels_of_bytes_go_last_too
// CHECK:       kernel.fused {{.*}} -> (tensor<1x9x9x16xi8> order [0, 2, 3, 1])
// CHECK:       arith.muli
func.func @few_channels_of_bytes_go_last_too(%x: tensor<1x16x9x9xui8>) -> tensor<1x16x9x9xi32> {
  %w = torch.constant dense<100> : tensor<16x16x1x1xi8>
  %y = torch.convolution %x, %w strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] dtype i32 : (tensor<1x16x9x9xui8>, tensor<16x16x1x1xi8>) -> tensor<1x16x9x9xi32>
  return %y : tensor<1x16x9x9xi32>
}

// CHECK-LABEL: @a_wide_window_reads_a_padded_copy_in_the_order_of_its_source
// CHECK:       kernel.fused {{.*}} -> (tensor<1x13x13x32xi8> order [0, 2, 3, 1])
// CHECK:         tensor.pad
// CHECK:       kernel.fused
// CHECK:         linalg.depthwise_conv
func.func @a_wide_window_reads_a_padded_copy_in_the_order_of_its_source(%x: tensor<1x9x9x32xi8>, %w: tensor<32x1x5x5xi8>) -> tensor<1x32x9x9xi32> {
  %a = torch.permute %x order [0, 3, 1, 2] : (tensor<1x9x9x32xi8>) -> tensor<1x32x9x9xi8>
  %y = torch.convolution %a, %w strides [1, 1] pads [2, 2, 2, 2] dilations [1, 1] groups 32 dtype i32 : (tensor<1x32x9x9xi8>, tensor<32x1x5x5xi8>) -> tensor<1x32x9x9xi32>
  return %y : tensor<1x32x9x9xi32>
}

// CHECK-LABEL: @a_small_window_pads_in_place
// CHECK:       tensor.pad
// CHECK-NOT:   kernel.yield
// CHECK:       linalg.depthwise_conv
// Along a line of bytes, only vectors that meet the padding are masked.
// EMITTED:     vector.reduction <and>
func.func @a_small_window_pads_in_place(%x: tensor<1x2x40x40xi8>, %w: tensor<2x1x3x3xi8>) -> tensor<1x2x40x40xi32> {
  %y = torch.convolution %x, %w strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] groups 2 dtype i32 : (tensor<1x2x40x40xi8>, tensor<2x1x3x3xi8>) -> tensor<1x2x40x40xi32>
  return %y : tensor<1x2x40x40xi32>
}

// CHECK-LABEL: @depthwise_weights_with_a_zero_point_are_multiplied_as_floats
// CHECK:       linalg.depthwise_conv{{.*}} -> tensor<1x8x7xf32>
// CHECK-NOT:   linalg.depthwise_conv
// CHECK:       return
func.func @depthwise_weights_with_a_zero_point_are_multiplied_as_floats(%x: tensor<1x8x9xui8>, %scale: tensor<f32>, %zero: tensor<ui8>) -> tensor<1x8x7xf32> {
  %w = torch.constant dense<200> : tensor<8x1x3xui8>
  %w_zero = torch.constant dense<120> : tensor<ui8>
  %bias = torch.constant dense<0> : tensor<i32>
  %y = torch.quantized_conv %x, %scale, %zero, %w, %scale, %w_zero, %bias strides [1] pads [0, 0] dilations [1] groups 8 : (tensor<1x8x9xui8>, tensor<f32>, tensor<ui8>, tensor<8x1x3xui8>, tensor<f32>, tensor<ui8>, tensor<i32>) -> tensor<1x8x7xf32>
  return %y : tensor<1x8x7xf32>
}

// CHECK-LABEL: @live_depthwise_weights_follow_the_channels
// CHECK:       kernel.fused ({{.*}} = %w : tensor<16x1x3x3xi8>) -> (tensor<3x1x3x16xi8> order [2, 1, 3, 0])
func.func @live_depthwise_weights_follow_the_channels(%x: tensor<1x16x9x9xi8>, %w: tensor<16x1x3x3xi8>) -> tensor<1x16x7x7xi32> {
  %mix = torch.constant dense<100> : tensor<16x16x1x1xi8>
  %a = torch.convolution %x, %mix strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] dtype i32 : (tensor<1x16x9x9xi8>, tensor<16x16x1x1xi8>) -> tensor<1x16x9x9xi32>
  %b = torch.to %a dtype i8 : (tensor<1x16x9x9xi32>) -> tensor<1x16x9x9xi8>
  %c = torch.convolution %b, %w strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] groups 16 dtype i32 : (tensor<1x16x9x9xi8>, tensor<16x1x3x3xi8>) -> tensor<1x16x7x7xi32>
  %d = torch.to %c dtype i8 : (tensor<1x16x7x7xi32>) -> tensor<1x16x7x7xi8>
  %y = torch.convolution %d, %mix strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] dtype i32 : (tensor<1x16x7x7xi8>, tensor<16x16x1x1xi8>) -> tensor<1x16x7x7xi32>
  return %y : tensor<1x16x7x7xi32>
}

// CHECK-LABEL: @an_odd_sum_of_two_activations_is_filled_up
// CHECK:       kernel.fused {{.*}} -> (tensor<9x20xi8>)
// CHECK:         tensor.pad
func.func @an_odd_sum_of_two_activations_is_filled_up(%a: tensor<9x17xi8>, %b: tensor<17x32xi8>) -> tensor<9x32xi32> {
  %y = torch.matmul %a, %b dtype i32 : (tensor<9x17xi8>, tensor<17x32xi8>) -> tensor<9x32xi32>
  return %y : tensor<9x32xi32>
}

// CHECK-LABEL: @the_one_filter_of_a_result_lies_as_its_data_does
// CHECK:       kernel.fused {{.*}}tensor<1x7x32xi8> order [0, 2, 1]{{.*}} -> (tensor<1x1x58xi32>)
func.func @the_one_filter_of_a_result_lies_as_its_data_does(%t: tensor<1x32x64xi8>) -> tensor<1x1x58xi32> {
  %w = torch.constant dense<3> : tensor<1x32x7xi8>
  %mix = torch.constant dense<1> : tensor<32x32x1xi8>
  %a = torch.convolution %t, %mix strides [1] pads [0, 0] dilations [1] dtype i32 : (tensor<1x32x64xi8>, tensor<32x32x1xi8>) -> tensor<1x32x64xi32>
  %x = torch.to %a dtype i8 : (tensor<1x32x64xi32>) -> tensor<1x32x64xi8>
  %y = torch.convolution %x, %w strides [1] pads [0, 0] dilations [1] dtype i32 : (tensor<1x32x64xi8>, tensor<1x32x7xi8>) -> tensor<1x1x58xi32>
  return %y : tensor<1x1x58xi32>
}
