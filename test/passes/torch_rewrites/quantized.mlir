// RUN: unspool-opt %s --torch-fuse-quantized | filecheck %s
// RUN: unspool-opt %s -p 'keep-ops{names=quantized_conv},torch-fuse-quantized' | filecheck %s --check-prefix KEPT

// CHECK-LABEL: @a_bias_in_the_scale_of_the_sums_stays_i32
// CHECK-NOT:   torch.dequantize
// CHECK:       %[[Y:.*]] = torch.quantized_conv %x, {{.*}}, %w, {{.*}}, %bias, %scale, %zero strides [1]
// CHECK-NEXT:  return %[[Y]]
// KEPT-LABEL:  @a_bias_in_the_scale_of_the_sums_stays_i32
// KEPT:        torch.quantized_conv {{.*}}tensor<3x2x2xi8>, tensor<3xf32>, tensor<3xi8>, tensor<3xf32>, tensor<f32>, tensor<ui8>)
func.func @a_bias_in_the_scale_of_the_sums_stays_i32(%x: tensor<1x2x5xui8>, %w: tensor<3x2x2xi8>, %bias: tensor<3xi32>, %scale: tensor<f32>, %zero: tensor<ui8>) -> tensor<1x3x4xui8> {
  %half = torch.constant dense<0.5> : tensor<f32>
  %of_bias = torch.constant dense<0.25> : tensor<f32>
  %a = torch.dequantize %x, %half : (tensor<1x2x5xui8>, tensor<f32>) -> tensor<1x2x5xf32>
  %b = torch.dequantize %w, %half : (tensor<3x2x2xi8>, tensor<f32>) -> tensor<3x2x2xf32>
  %c = torch.dequantize %bias, %of_bias : (tensor<3xi32>, tensor<f32>) -> tensor<3xf32>
  %y = torch.convolution %a, %b, %c strides [1] pads [0, 0] dilations [1] : (tensor<1x2x5xf32>, tensor<3x2x2xf32>, tensor<3xf32>) -> tensor<1x3x4xf32>
  %bytes = torch.quantize %y, %scale, %zero : (tensor<1x3x4xf32>, tensor<f32>, tensor<ui8>) -> tensor<1x3x4xui8>
  return %bytes : tensor<1x3x4xui8>
}

// CHECK-LABEL: @a_bias_in_another_scale_stays_floats
// CHECK:       %[[BIAS:.*]] = torch.dequantize %bias
// CHECK:       torch.quantized_conv %x, {{.*}}, %[[BIAS]] strides [1]
func.func @a_bias_in_another_scale_stays_floats(%x: tensor<1x2x5xui8>, %w: tensor<3x2x2xi8>, %bias: tensor<3xi32>) -> tensor<1x3x4xf32> {
  %half = torch.constant dense<0.5> : tensor<f32>
  %of_bias = torch.constant dense<0.125> : tensor<f32>
  %a = torch.dequantize %x, %half : (tensor<1x2x5xui8>, tensor<f32>) -> tensor<1x2x5xf32>
  %b = torch.dequantize %w, %half : (tensor<3x2x2xi8>, tensor<f32>) -> tensor<3x2x2xf32>
  %c = torch.dequantize %bias, %of_bias : (tensor<3xi32>, tensor<f32>) -> tensor<3xf32>
  %y = torch.convolution %a, %b, %c strides [1] pads [0, 0] dilations [1] : (tensor<1x2x5xf32>, tensor<3x2x2xf32>, tensor<3xf32>) -> tensor<1x3x4xf32>
  return %y : tensor<1x3x4xf32>
}

// CHECK-LABEL: @a_product_takes_the_row_that_is_added
// CHECK:       torch.quantized_matmul %x, {{.*}}, %w, {{.*}}, %bias :
// CHECK-NEXT:  return
func.func @a_product_takes_the_row_that_is_added(%x: tensor<2x4xui8>, %w: tensor<4x3xi8>, %bias: tensor<3xi32>) -> tensor<2x3xf32> {
  %half = torch.constant dense<0.5> : tensor<f32>
  %a = torch.dequantize %x, %half : (tensor<2x4xui8>, tensor<f32>) -> tensor<2x4xf32>
  %b = torch.dequantize %w, %half : (tensor<4x3xi8>, tensor<f32>) -> tensor<4x3xf32>
  %product = torch.matmul %a, %b : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  %quarter = torch.constant dense<0.25> : tensor<f32>
  %c = torch.dequantize %bias, %quarter : (tensor<3xi32>, tensor<f32>) -> tensor<3xf32>
  %y = torch.add %product, %c : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @but_not_a_column
// CHECK:       torch.quantized_matmul
// CHECK-NEXT:  torch.add
func.func @but_not_a_column(%x: tensor<2x4xui8>, %w: tensor<4x3xi8>, %column: tensor<2x1xf32>) -> tensor<2x3xf32> {
  %half = torch.constant dense<0.5> : tensor<f32>
  %a = torch.dequantize %x, %half : (tensor<2x4xui8>, tensor<f32>) -> tensor<2x4xf32>
  %b = torch.dequantize %w, %half : (tensor<4x3xi8>, tensor<f32>) -> tensor<4x3xf32>
  %product = torch.matmul %a, %b : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  %y = torch.add %product, %column : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @the_integers_of_a_dense_layer_are_transposed
// CHECK:       %[[T:.*]] = torch.permute %w order [1, 0]
// CHECK:       torch.quantized_matmul %x, %scale, {{.*}}, %[[T]], %scales,
func.func @the_integers_of_a_dense_layer_are_transposed(%x: tensor<2x4xui8>, %w: tensor<3x4xi8>, %scale: tensor<f32>, %scales: tensor<3xf32>) -> tensor<2x3xf32> {
  %a = torch.dequantize %x, %scale : (tensor<2x4xui8>, tensor<f32>) -> tensor<2x4xf32>
  %b = torch.dequantize %w, %scales axis 0 : (tensor<3x4xi8>, tensor<3xf32>) -> tensor<3x4xf32>
  %y = torch.linear %a, %b : (tensor<2x4xf32>, tensor<3x4xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @not_with_a_scale_for_each_term
// CHECK-NOT:   torch.quantized_matmul
func.func @not_with_a_scale_for_each_term(%x: tensor<2x4xui8>, %w: tensor<4x3xi8>, %scale: tensor<f32>, %scales: tensor<4xf32>) -> tensor<2x3xf32> {
  %a = torch.dequantize %x, %scale : (tensor<2x4xui8>, tensor<f32>) -> tensor<2x4xf32>
  %b = torch.dequantize %w, %scales axis 0 : (tensor<4x3xi8>, tensor<4xf32>) -> tensor<4x3xf32>
  %y = torch.matmul %a, %b : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @not_with_one_factor_of_floats
// CHECK-NOT:   torch.quantized_matmul
func.func @not_with_one_factor_of_floats(%a: tensor<2x4xf32>, %w: tensor<4x3xi8>, %scale: tensor<f32>) -> tensor<2x3xf32> {
  %b = torch.dequantize %w, %scale : (tensor<4x3xi8>, tensor<f32>) -> tensor<4x3xf32>
  %y = torch.matmul %a, %b : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @not_if_the_sums_might_overflow
// CHECK-NOT:   torch.quantized_matmul
func.func @not_if_the_sums_might_overflow(%x: tensor<2x70000xui8>, %w: tensor<70000x3xi8>, %scale: tensor<f32>) -> tensor<2x3xf32> {
  %a = torch.dequantize %x, %scale : (tensor<2x70000xui8>, tensor<f32>) -> tensor<2x70000xf32>
  %b = torch.dequantize %w, %scale : (tensor<70000x3xi8>, tensor<f32>) -> tensor<70000x3xf32>
  %y = torch.matmul %a, %b : (tensor<2x70000xf32>, tensor<70000x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @a_relu_becomes_a_clamp_of_integers
// CHECK:       %[[BYTES:.*]] = torch.quantized_matmul {{.*}} -> tensor<2x3xui8>
// CHECK-NEXT:  %[[LOW:.*]] = torch.constant dense<10> : tensor<ui8>
// CHECK-NEXT:  %[[HIGH:.*]] = torch.constant dense<255> : tensor<ui8>
// CHECK-NEXT:  torch.clamp %[[BYTES]], %[[LOW]], %[[HIGH]]
func.func @a_relu_becomes_a_clamp_of_integers(%x: tensor<2x4xui8>, %w: tensor<4x3xi8>) -> tensor<2x3xui8> {
  %half = torch.constant dense<0.5> : tensor<f32>
  %a = torch.dequantize %x, %half : (tensor<2x4xui8>, tensor<f32>) -> tensor<2x4xf32>
  %b = torch.dequantize %w, %half : (tensor<4x3xi8>, tensor<f32>) -> tensor<4x3xf32>
  %product = torch.matmul %a, %b : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  %zero = torch.constant dense<10> : tensor<ui8>
  %positive = torch.relu %product : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %y = torch.quantize %positive, %half, %zero : (tensor<2x3xf32>, tensor<f32>, tensor<ui8>) -> tensor<2x3xui8>
  return %y : tensor<2x3xui8>
}

// CHECK-LABEL: @limits_that_the_type_has_anyway_vanish
// CHECK:       torch.quantized_matmul {{.*}} -> tensor<2x3xui8>
// CHECK-NEXT:  return
func.func @limits_that_the_type_has_anyway_vanish(%x: tensor<2x4xui8>, %w: tensor<4x3xi8>) -> tensor<2x3xui8> {
  %half = torch.constant dense<0.5> : tensor<f32>
  %a = torch.dequantize %x, %half : (tensor<2x4xui8>, tensor<f32>) -> tensor<2x4xf32>
  %b = torch.dequantize %w, %half : (tensor<4x3xi8>, tensor<f32>) -> tensor<4x3xf32>
  %product = torch.matmul %a, %b : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  %zero = torch.constant dense<0> : tensor<ui8>
  %low = torch.constant dense<0.0> : tensor<f32>
  %high = torch.constant dense<200.0> : tensor<f32>
  %clamped = torch.clamp %product, %low, %high : (tensor<2x3xf32>, tensor<f32>, tensor<f32>) -> tensor<2x3xf32>
  %y = torch.quantize %clamped, %half, %zero : (tensor<2x3xf32>, tensor<f32>, tensor<ui8>) -> tensor<2x3xui8>
  return %y : tensor<2x3xui8>
}

// CHECK-LABEL: @a_relu_stays_before_a_scale_that_may_be_negative
// CHECK:       torch.quantized_matmul {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT:  torch.relu
// CHECK-NEXT:  torch.quantize
func.func @a_relu_stays_before_a_scale_that_may_be_negative(%x: tensor<2x4xui8>, %w: tensor<4x3xi8>, %scale: tensor<f32>, %zero: tensor<ui8>) -> tensor<2x3xui8> {
  %half = torch.constant dense<0.5> : tensor<f32>
  %a = torch.dequantize %x, %half : (tensor<2x4xui8>, tensor<f32>) -> tensor<2x4xf32>
  %b = torch.dequantize %w, %half : (tensor<4x3xi8>, tensor<f32>) -> tensor<4x3xf32>
  %product = torch.matmul %a, %b : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  %positive = torch.relu %product : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %y = torch.quantize %positive, %scale, %zero : (tensor<2x3xf32>, tensor<f32>, tensor<ui8>) -> tensor<2x3xui8>
  return %y : tensor<2x3xui8>
}

// CHECK-LABEL: @floats_that_are_a_result_too_are_quantized_afterwards
// CHECK:       torch.quantized_matmul {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT:  torch.quantize
func.func @floats_that_are_a_result_too_are_quantized_afterwards(%x: tensor<2x4xui8>, %w: tensor<4x3xi8>, %zero: tensor<ui8>) -> (tensor<2x3xui8>, tensor<2x3xf32>) {
  %half = torch.constant dense<0.5> : tensor<f32>
  %a = torch.dequantize %x, %half : (tensor<2x4xui8>, tensor<f32>) -> tensor<2x4xf32>
  %b = torch.dequantize %w, %half : (tensor<4x3xi8>, tensor<f32>) -> tensor<4x3xf32>
  %product = torch.matmul %a, %b : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  %y = torch.quantize %product, %half, %zero : (tensor<2x3xf32>, tensor<f32>, tensor<ui8>) -> tensor<2x3xui8>
  return %y, %product : tensor<2x3xui8>, tensor<2x3xf32>
}

// CHECK-LABEL: @a_product_reads_stored_weights_as_they_are
// CHECK-NOT:   torch.dequantize
// CHECK:       torch.scaled_linear %x, {{.*}} : (tensor<2x64xf32>, tensor<32x1x64xi8>, tensor<32x1xf32>, tensor<f32>)
func.func @a_product_reads_stored_weights_as_they_are(%x: tensor<2x64xf32>) -> tensor<2x32xf32> {
  %codes = torch.constant dense<3> : tensor<64x32xi8>
  %scales = torch.constant dense<0.5> : tensor<32xf32>
  %w = torch.dequantize %codes, %scales axis 1 : (tensor<64x32xi8>, tensor<32xf32>) -> tensor<64x32xf32>
  %y = torch.matmul %x, %w : (tensor<2x64xf32>, tensor<64x32xf32>) -> tensor<2x32xf32>
  return %y : tensor<2x32xf32>
}

// CHECK-LABEL: @not_weights_whose_scale_varies_along_the_sum
// CHECK-NOT:   torch.scaled_linear
func.func @not_weights_whose_scale_varies_along_the_sum(%x: tensor<2x64xf32>) -> tensor<2x32xf32> {
  %codes = torch.constant dense<3> : tensor<64x32xi8>
  %scales = torch.constant dense<0.5> : tensor<64xf32>
  %w = torch.dequantize %codes, %scales axis 0 : (tensor<64x32xi8>, tensor<64xf32>) -> tensor<64x32xf32>
  %y = torch.matmul %x, %w : (tensor<2x64xf32>, tensor<64x32xf32>) -> tensor<2x32xf32>
  return %y : tensor<2x32xf32>
}

// CHECK-LABEL: @not_small_weights
// CHECK-NOT:   torch.scaled_linear
func.func @not_small_weights(%x: tensor<2x8xf32>) -> tensor<2x4xf32> {
  %codes = torch.constant dense<3> : tensor<8x4xi8>
  %scales = torch.constant dense<0.5> : tensor<4xf32>
  %w = torch.dequantize %codes, %scales axis 1 : (tensor<8x4xi8>, tensor<4xf32>) -> tensor<8x4xf32>
  %y = torch.matmul %x, %w : (tensor<2x8xf32>, tensor<8x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @bytes_in_the_blocks_of_the_weights_are_read_as_they_are
// CHECK:       torch.scaled_linear %x, {{.*}} : (tensor<?x64xi8>, {{.*}}, tensor<?x2xf32>)
func.func @bytes_in_the_blocks_of_the_weights_are_read_as_they_are(%x: tensor<?x64xi8>, %x_scales: tensor<?x2xf32>) -> tensor<?x32xf32> {
  %codes = torch.constant dense<3> : tensor<64x32xi8>
  %scales = torch.constant dense<0.5> : tensor<2x32xf32>
  %a = torch.dequantize %x, %x_scales axis 1 block_size 32 : (tensor<?x64xi8>, tensor<?x2xf32>) -> tensor<?x64xf32>
  %w = torch.dequantize %codes, %scales axis 0 block_size 32 : (tensor<64x32xi8>, tensor<2x32xf32>) -> tensor<64x32xf32>
  %y = torch.matmul %a, %w : (tensor<?x64xf32>, tensor<64x32xf32>) -> tensor<?x32xf32>
  return %y : tensor<?x32xf32>
}

// CHECK-LABEL: @and_so_are_blocks_that_were_an_axis
// CHECK:       torch.scaled_linear {{.*}} : (tensor<5x64xi8>, {{.*}}, tensor<5x2xf32>)
func.func @and_so_are_blocks_that_were_an_axis(%x: tensor<5x2x32xi8>, %x_scales: tensor<5x2x1xf32>) -> tensor<5x32xf32> {
  %codes = torch.constant dense<3> : tensor<64x32xi8>
  %scales = torch.constant dense<0.5> : tensor<2x32xf32>
  %split = torch.dequantize %x, %x_scales axis 2 block_size 32 : (tensor<5x2x32xi8>, tensor<5x2x1xf32>) -> tensor<5x2x32xf32>
  %a = torch.reshape %split shape [5, 64] : (tensor<5x2x32xf32>) -> tensor<5x64xf32>
  %w = torch.dequantize %codes, %scales axis 0 block_size 32 : (tensor<64x32xi8>, tensor<2x32xf32>) -> tensor<64x32xf32>
  %y = torch.matmul %a, %w : (tensor<5x64xf32>, tensor<64x32xf32>) -> tensor<5x32xf32>
  return %y : tensor<5x32xf32>
}

// CHECK-LABEL: @not_bytes_in_other_blocks
// CHECK:       torch.scaled_linear %a, {{.*}} : (tensor<?x64xf32>
func.func @not_bytes_in_other_blocks(%x: tensor<?x64xi8>, %x_scales: tensor<?x4xf32>) -> tensor<?x32xf32> {
  %codes = torch.constant dense<3> : tensor<64x32xi8>
  %scales = torch.constant dense<0.5> : tensor<2x32xf32>
  %a = torch.dequantize %x, %x_scales axis 1 block_size 16 : (tensor<?x64xi8>, tensor<?x4xf32>) -> tensor<?x64xf32>
  %w = torch.dequantize %codes, %scales axis 0 block_size 32 : (tensor<64x32xi8>, tensor<2x32xf32>) -> tensor<64x32xf32>
  %y = torch.matmul %a, %w : (tensor<?x64xf32>, tensor<64x32xf32>) -> tensor<?x32xf32>
  return %y : tensor<?x32xf32>
}

// CHECK-LABEL: @not_bytes_with_zero_points
// CHECK:       torch.scaled_linear %a, {{.*}} : (tensor<?x64xf32>
func.func @not_bytes_with_zero_points(%x: tensor<?x64xi8>, %x_scales: tensor<?x2xf32>, %zeros: tensor<?x2xi8>) -> tensor<?x32xf32> {
  %codes = torch.constant dense<3> : tensor<64x32xi8>
  %scales = torch.constant dense<0.5> : tensor<2x32xf32>
  %a = torch.dequantize %x, %x_scales, %zeros axis 1 block_size 32 : (tensor<?x64xi8>, tensor<?x2xf32>, tensor<?x2xi8>) -> tensor<?x64xf32>
  %w = torch.dequantize %codes, %scales axis 0 block_size 32 : (tensor<64x32xi8>, tensor<2x32xf32>) -> tensor<64x32xf32>
  %y = torch.matmul %a, %w : (tensor<?x64xf32>, tensor<64x32xf32>) -> tensor<?x32xf32>
  return %y : tensor<?x32xf32>
}

// CHECK-LABEL: @only_the_rows_that_are_looked_up_are_dequantized
// CHECK-DAG:   %[[SCALES:.*]] = torch.index %scales, %i
// CHECK-DAG:   %[[CODES:.*]] = torch.index %codes, %i
// CHECK:       torch.dequantize %[[CODES]], %[[SCALES]] axis 0
func.func @only_the_rows_that_are_looked_up_are_dequantized(%i: tensor<5xi64>) -> tensor<5x32xf32> {
  %codes = torch.constant dense<3> : tensor<64x32xi8>
  %scales = torch.constant dense<0.5> : tensor<64xf32>
  %w = torch.dequantize %codes, %scales axis 0 : (tensor<64x32xi8>, tensor<64xf32>) -> tensor<64x32xf32>
  %y = torch.index %w, %i : (tensor<64x32xf32>, tensor<5xi64>) -> tensor<5x32xf32>
  return %y : tensor<5x32xf32>
}

// CHECK-LABEL: @not_single_elements
// CHECK:       %w = torch.dequantize
// CHECK-NEXT:  torch.index %w
func.func @not_single_elements(%i: tensor<5xi64>) -> tensor<5xf32> {
  %codes = torch.constant dense<3> : tensor<64x32xi8>
  %scales = torch.constant dense<0.5> : tensor<64xf32>
  %w = torch.dequantize %codes, %scales axis 0 : (tensor<64x32xi8>, tensor<64xf32>) -> tensor<64x32xf32>
  %y = torch.index %w, %i, %i : (tensor<64x32xf32>, tensor<5xi64>, tensor<5xi64>) -> tensor<5xf32>
  return %y : tensor<5xf32>
}

// CHECK-LABEL: @bytes_are_moved_as_they_are
// CHECK-NEXT:  %[[Y:.*]] = torch.permute %x
// CHECK-NEXT:  return %[[Y]]
func.func @bytes_are_moved_as_they_are(%x: tensor<2x4xui8>) -> tensor<4x2xui8> {
  %half = torch.constant dense<0.5> : tensor<f32>
  %zero = torch.constant dense<7> : tensor<ui8>
  %a = torch.dequantize %x, %half, %zero : (tensor<2x4xui8>, tensor<f32>, tensor<ui8>) -> tensor<2x4xf32>
  %b = torch.permute %a order [1, 0] : (tensor<2x4xf32>) -> tensor<4x2xf32>
  %y = torch.quantize %b, %half, %zero : (tensor<4x2xf32>, tensor<f32>, tensor<ui8>) -> tensor<4x2xui8>
  return %y : tensor<4x2xui8>
}

// CHECK-LABEL: @only_a_part_with_another_zero_point_is_quantised_again
// CHECK:       %[[B:.*]] = torch.dequantize %other
// CHECK-NEXT:  %[[Q:.*]] = torch.quantize %[[B]]
// CHECK-NEXT:  torch.cat %x, %[[Q]]
func.func @only_a_part_with_another_zero_point_is_quantised_again(%x: tensor<4xui8>, %other: tensor<4xui8>) -> tensor<8xui8> {
  %half = torch.constant dense<0.5> : tensor<f32>
  %zero = torch.constant dense<7> : tensor<ui8>
  %a = torch.dequantize %x, %half, %zero : (tensor<4xui8>, tensor<f32>, tensor<ui8>) -> tensor<4xf32>
  %b = torch.dequantize %other, %half : (tensor<4xui8>, tensor<f32>) -> tensor<4xf32>
  %c = torch.cat %a, %b axis 0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
  %y = torch.quantize %c, %half, %zero : (tensor<8xf32>, tensor<f32>, tensor<ui8>) -> tensor<8xui8>
  return %y : tensor<8xui8>
}
