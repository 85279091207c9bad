// RUN: unspool-opt %s --convert-torch-to-linalg -o %t && filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt %t %}

// Reductions, and the composites, which are built from their decompositions.

// CHECK-LABEL: @a_sum_of_halves_is_kept_in_floats
// CHECK:       linalg.generic {{.*}}["parallel", "reduction"]
// CHECK:       arith.addf {{.*}} : f32
// CHECK:       arith.truncf
func.func @a_sum_of_halves_is_kept_in_floats(%x: tensor<2x4xf16>) -> tensor<2xf16> {
  %y = torch.sum %x axes [1] : (tensor<2x4xf16>) -> tensor<2xf16>
  return %y : tensor<2xf16>
}

// CHECK-LABEL: @a_product_starts_from_one
// CHECK:       %[[ONE:.*]] = arith.constant 1 : i32
// CHECK:       linalg.fill ins(%[[ONE]]
// CHECK:       arith.muli
func.func @a_product_starts_from_one(%x: tensor<4xi32>) -> tensor<i32> {
  %y = torch.prod %x axes [0] : (tensor<4xi32>) -> tensor<i32>
  return %y : tensor<i32>
}

// CHECK-LABEL: @an_extreme_starts_from_the_other_end_of_the_type
// CHECK:       arith.constant -128 : i8
// CHECK:       arith.maxsi
// CHECK:       arith.constant 127 : i8
// CHECK:       arith.minsi
func.func @an_extreme_starts_from_the_other_end_of_the_type(%x: tensor<4xi8>) -> (tensor<i8>, tensor<i8>) {
  %high = torch.amax %x axes [0] : (tensor<4xi8>) -> tensor<i8>
  %low = torch.amin %x axes [0] : (tensor<4xi8>) -> tensor<i8>
  return %high, %low : tensor<i8>, tensor<i8>
}

// CHECK-LABEL: @both_extremes_take_one_pass
// CHECK:       arith.minimumf
// CHECK-NEXT:  arith.maximumf
func.func @both_extremes_take_one_pass(%x: tensor<4xf32>) -> (tensor<f32>, tensor<f32>) {
  %low, %high = torch.aminmax %x : (tensor<4xf32>) -> (tensor<f32>, tensor<f32>)
  return %low, %high : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: @a_mean_divides_a_sum
// CHECK:       arith.addf
// CHECK:       arith.divf
func.func @a_mean_divides_a_sum(%x: tensor<2x4xf32>) -> tensor<2xf32> {
  %y = torch.mean %x axes [1] : (tensor<2x4xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @softmax_subtracts_the_maximum
// CHECK: arith.maximumf
// CHECK: arith.subf
// CHECK: math.exp
// CHECK: arith.addf
// CHECK: arith.divf
func.func @softmax_subtracts_the_maximum(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = torch.softmax %x axis 1 : (tensor<?x?xf32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @log_softmax_takes_the_logarithm_of_the_sums_alone
// CHECK:       math.exp
// CHECK:       math.log
// CHECK-NEXT:  linalg.yield
// CHECK-NEXT:  } -> tensor<2x1xf32>
func.func @log_softmax_takes_the_logarithm_of_the_sums_alone(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.log_softmax %x axis 1 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @layer_norm_scales_and_shifts_in_one_op
// CHECK:       arith.subf
// CHECK:       math.sqrt
// CHECK:       arith.mulf
// CHECK-NEXT:  arith.mulf
// CHECK-NEXT:  arith.addf
func.func @layer_norm_scales_and_shifts_in_one_op(%x: tensor<2x4xf32>, %g: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.layer_norm %x, %g, %b axis 1 eps 0.25 : (tensor<2x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @rms_norm_does_not_centre
// CHECK-NOT:   arith.subf
// CHECK:       math.sqrt
func.func @rms_norm_does_not_centre(%x: tensor<2x4xf32>, %g: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.rms_norm %x, %g axis 1 eps 0.25 : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @batch_norm_reduces_nothing
// CHECK-NOT:   "reduction"
// CHECK:       math.sqrt
// CHECK-NOT:   "reduction"
func.func @batch_norm_reduces_nothing(%x: tensor<2x3x4xf32>, %g: tensor<3xf32>, %b: tensor<3xf32>, %mean: tensor<3xf32>, %variance: tensor<3xf32>) -> tensor<2x3x4xf32> {
  %y = torch.batch_norm %x, %g, %b, %mean, %variance eps 0.25 : (tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3x4xf32>
  return %y : tensor<2x3x4xf32>
}

// CHECK-LABEL: @gelu_is_one_op
// CHECK:       linalg.generic
// CHECK-NOT:   linalg.generic
// CHECK:       math.erf
// CHECK-NOT:   linalg.generic
func.func @gelu_is_one_op(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = torch.gelu %x : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @clamp_is_two_choices_in_one_op
// CHECK:       arith.select
// CHECK-NOT:   linalg.generic
// CHECK:       arith.select
func.func @clamp_is_two_choices_in_one_op(%x: tensor<4xf32>, %low: tensor<f32>, %high: tensor<f32>) -> tensor<4xf32> {
  %y = torch.clamp %x, %low, %high : (tensor<4xf32>, tensor<f32>, tensor<f32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @axpy_multiplies_and_adds
// CHECK:       arith.mulf
// CHECK:       arith.addf
func.func @axpy_multiplies_and_adds(%s: tensor<2x1xf32>, %x: tensor<2x4xf32>, %y: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %z = torch.axpy %s, %x, %y : (tensor<2x1xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  return %z : tensor<2x4xf32>
}

// CHECK-LABEL: @linear_is_a_product_with_the_transposed_weight
// CHECK:       %[[T:.*]] = linalg.transpose ins(%w
// CHECK:       linalg.matmul ins(%x, %[[T]]
func.func @linear_is_a_product_with_the_transposed_weight(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.linear %x, %w, %b : (tensor<2x3xf32>, tensor<4x3xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @attention_is_a_softmax_between_two_products
// CHECK:       linalg.batch_matmul {{.*}} -> tensor<2x3x5xf32>
// CHECK:       math.exp
// CHECK:       linalg.batch_matmul {{.*}} -> tensor<2x3x4xf32>
func.func @attention_is_a_softmax_between_two_products(%q: tensor<1x2x3x8xf32>, %k: tensor<1x2x5x8xf32>, %v: tensor<1x2x5x4xf32>) -> tensor<1x2x3x4xf32> {
  %y = torch.attention %q, %k, %v scale 0.5 : (tensor<1x2x3x8xf32>, tensor<1x2x5x8xf32>, tensor<1x2x5x4xf32>) -> tensor<1x2x3x4xf32>
  return %y : tensor<1x2x3x4xf32>
}

// CHECK-LABEL: @a_rotary_embedding_joins_no_parts
// CHECK-NOT:   tensor.concat
// CHECK:       tensor.collapse_shape {{.*}} tensor<3x2x2xf32> into tensor<3x4xf32>
func.func @a_rotary_embedding_joins_no_parts(%x: tensor<3x4xf32>, %cos: tensor<3x4xf32>, %sin: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = torch.rotary_embedding %x, %cos, %sin : (tensor<3x4xf32>, tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @an_average_divides_a_pool_of_sums
// CHECK:       linalg.pooling_nchw_sum
// CHECK:       arith.divf
func.func @an_average_divides_a_pool_of_sums(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x2x2xf32> {
  %y = torch.avg_pool %x kernel [2, 2] strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x2x4x4xf32>) -> tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @a_resize_of_fixed_sizes_needs_no_check
// CHECK-NOT:   cf.assert
// CHECK:       tensor.extract %x
func.func @a_resize_of_fixed_sizes_needs_no_check(%x: tensor<1x1x3xf32>) -> tensor<1x1x5xf32> {
  %y = torch.resize %x axes [2] sizes [5] mode "nearest" : (tensor<1x1x3xf32>) -> tensor<1x1x5xf32>
  return %y : tensor<1x1x5xf32>
}

// CHECK-LABEL: @unpools_of_a_fixed_rank_scatter
// CHECK:       tensor.insert {{.*}} : tensor<4xf32>
// CHECK:       tensor.insert {{.*}} : tensor<16xf32>
// CHECK:       tensor.insert {{.*}} : tensor<64xf32>
func.func @unpools_of_a_fixed_rank_scatter(%a: tensor<1x1x2xf32>, %i: tensor<1x1x2xi64>, %b: tensor<1x1x2x2xf32>, %j: tensor<1x1x2x2xi64>, %c: tensor<1x1x2x2x2xf32>, %k: tensor<1x1x2x2x2xi64>) -> (tensor<1x1x4xf32>, tensor<1x1x4x4xf32>, tensor<1x1x4x4x4xf32>) {
  %line = torch.max_unpool1d %a, %i kernel_size [2] : (tensor<1x1x2xf32>, tensor<1x1x2xi64>) -> tensor<1x1x4xf32>
  %plane = torch.max_unpool2d %b, %j kernel_size [2] : (tensor<1x1x2x2xf32>, tensor<1x1x2x2xi64>) -> tensor<1x1x4x4xf32>
  %volume = torch.max_unpool3d %c, %k kernel_size [2] : (tensor<1x1x2x2x2xf32>, tensor<1x1x2x2x2xi64>) -> tensor<1x1x4x4x4xf32>
  return %line, %plane, %volume : tensor<1x1x4xf32>, tensor<1x1x4x4xf32>, tensor<1x1x4x4x4xf32>
}

// CHECK-LABEL: @quantize_divides_and_rounds
// CHECK:       arith.divf
// CHECK:       math.roundeven
func.func @quantize_divides_and_rounds(%x: tensor<4xf32>, %scale: tensor<f32>, %zero: tensor<i8>) -> tensor<4xi8> {
  %y = torch.quantize %x, %scale, %zero : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  return %y : tensor<4xi8>
}

// CHECK-LABEL: @dequantize_widens_and_scales
// CHECK:       arith.sitofp
// CHECK:       arith.mulf
func.func @dequantize_widens_and_scales(%x: tensor<4xi8>, %scale: tensor<f32>) -> tensor<4xf32> {
  %y = torch.dequantize %x, %scale : (tensor<4xi8>, tensor<f32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @a_quantized_conv_sums_integers
// CHECK:       linalg.conv_1d_ncw_fcw {{.*}} -> tensor<1x3x4xi32>
// CHECK:       arith.addi
// CHECK:       arith.sitofp
func.func @a_quantized_conv_sums_integers(%x: tensor<1x2x5xi8>, %w: tensor<3x2x2xi8>, %bias: tensor<3xi32>, %scale: tensor<f32>) -> tensor<1x3x4xf32> {
  %zero = torch.constant dense<0> : tensor<i8>
  %y = torch.quantized_conv %x, %scale, %zero, %w, %scale, %zero, %bias strides [1] pads [0, 0] dilations [1] : (tensor<1x2x5xi8>, tensor<f32>, tensor<i8>, tensor<3x2x2xi8>, tensor<f32>, tensor<i8>, tensor<3xi32>) -> tensor<1x3x4xf32>
  return %y : tensor<1x3x4xf32>
}

// CHECK-LABEL: @a_quantized_matmul_sums_integers
// CHECK:       linalg.matmul {{.*}} -> tensor<2x3xi32>
// CHECK:       arith.addi
// CHECK:       arith.sitofp
func.func @a_quantized_matmul_sums_integers(%x: tensor<2x5xi8>, %w: tensor<5x3xi8>, %bias: tensor<3xi32>, %scale: tensor<f32>) -> tensor<2x3xf32> {
  %zero = torch.constant dense<0> : tensor<i8>
  %y = torch.quantized_matmul %x, %scale, %zero, %w, %scale, %zero, %bias : (tensor<2x5xi8>, tensor<f32>, tensor<i8>, tensor<5x3xi8>, tensor<f32>, tensor<i8>, tensor<3xi32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @scaled_weights_are_made_inside_the_product
// CHECK:       linalg.generic {{.*}}"reduction", "reduction"]{{.*}} ins(%x, %codes, %scales :
// CHECK:       arith.sitofp
func.func @scaled_weights_are_made_inside_the_product(%x: tensor<2x8xf32>, %codes: tensor<3x2x4xi8>, %scales: tensor<3x2xf32>) -> tensor<2x3xf32> {
  %zero = torch.constant dense<0.0> : tensor<f32>
  %y = torch.scaled_linear %x, %codes, %scales, %zero : (tensor<2x8xf32>, tensor<3x2x4xi8>, tensor<3x2xf32>, tensor<f32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @convolutions_get_their_channels_first
// CHECK:       linalg.conv_1d_ncw_fcw {{.*}} -> tensor<1x3x9xf32>
// CHECK:       linalg.conv_1d_ncw_fcw {{.*}} -> tensor<1x5x8xf32>
// CHECK:       linalg.transpose
func.func @convolutions_get_their_channels_first(%x: tensor<1x8x4xf32>, %w: tensor<4x2x3xf32>, %v: tensor<5x2x3xf32>) -> tensor<1x8x5xf32> {
  %longer = torch.conv_transpose_channels_last %x, %w strides [1] pads [0, 0] dilations [1] : (tensor<1x8x4xf32>, tensor<4x2x3xf32>) -> tensor<1x9x3xf32>
  %y = torch.convolution_channels_last %longer, %v strides [1] pads [0, 0] dilations [1] : (tensor<1x9x3xf32>, tensor<5x2x3xf32>) -> tensor<1x8x5xf32>
  return %y : tensor<1x8x5xf32>
}

// CHECK-LABEL: @pools_get_their_channels_first
// CHECK:       linalg.transpose ins(%x
// CHECK:       linalg.pooling_ncw_max
// CHECK:       linalg.pooling_ncw_sum
func.func @pools_get_their_channels_first(%x: tensor<1x8x3xf32>) -> tensor<1x2x3xf32> {
  %peaks = torch.max_pool_channels_last %x kernel [2] strides [2] pads [0, 0] dilations [1] : (tensor<1x8x3xf32>) -> tensor<1x4x3xf32>
  %y = torch.avg_pool_channels_last %peaks kernel [2] strides [2] pads [0, 0] dilations [1] : (tensor<1x4x3xf32>) -> tensor<1x2x3xf32>
  return %y : tensor<1x2x3xf32>
}

// CHECK-LABEL: @a_quantized_conv_gets_its_channels_first
// CHECK:       linalg.transpose ins(%x
// CHECK:       linalg.conv_1d_ncw_fcw {{.*}} -> tensor<1x3x4xi32>
func.func @a_quantized_conv_gets_its_channels_first(%x: tensor<1x5x2xi8>, %w: tensor<3x2x2xi8>, %bias: tensor<3xi32>, %scale: tensor<f32>) -> tensor<1x4x3xf32> {
  %zero = torch.constant dense<0> : tensor<i8>
  %y = torch.quantized_conv_channels_last %x, %scale, %zero, %w, %scale, %zero, %bias strides [1] pads [0, 0] dilations [1] : (tensor<1x5x2xi8>, tensor<f32>, tensor<i8>, tensor<3x2x2xi8>, tensor<f32>, tensor<i8>, tensor<3xi32>) -> tensor<1x4x3xf32>
  return %y : tensor<1x4x3xf32>
}
