// RUN: unspool-opt %s --torch-decompose --print-debuginfo | filecheck %s
// RUN: unspool-opt %s -p 'torch-decompose{legal=softmax,mean}' | filecheck %s --check-prefix LEGAL
// RUN: not unspool-opt %s -p 'torch-decompose{legal=softmin}' 2>&1 | filecheck %s --check-prefix UNKNOWN

// UNKNOWN: there is no torch op 'softmin'; the composites are attention,

// CHECK-LABEL: @unpool1d_strides_default_to_the_kernel
// CHECK-NEXT:  torch.max_unpool %x, %i kernel [3] strides [3] pads [0, 0] : {{.*}} loc("decoder")
func.func @unpool1d_strides_default_to_the_kernel(%x: tensor<1x2x4xf32>, %i: tensor<1x2x4xi64>) -> tensor<1x2x12xf32> {
  %y = torch.max_unpool1d %x, %i kernel_size [3] : (tensor<1x2x4xf32>, tensor<1x2x4xi64>) -> tensor<1x2x12xf32> loc("decoder")
  return %y : tensor<1x2x12xf32>
}

// CHECK-LABEL: @unpool2d_pads_both_ends
// CHECK-NOT:   torch.max_unpool2d
// CHECK:       torch.max_unpool {{.*}} kernel [3, 3] strides [2, 1] pads [1, 0, 1, 0]
// CHECK-NOT:   torch.max_unpool2d
func.func @unpool2d_pads_both_ends(%x: tensor<1x2x4x4xf32>, %i: tensor<1x2x4x4xi64>) -> tensor<1x2x7x6xf32> {
  %y = torch.max_unpool2d %x, %i kernel_size [3] stride [2, 1] padding [1, 0] : (tensor<1x2x4x4xf32>, tensor<1x2x4x4xi64>) -> tensor<1x2x7x6xf32>
  return %y : tensor<1x2x7x6xf32>
}

// CHECK-LABEL: @unpool3d_without_a_batch_and_with_a_full_output_size
// CHECK:       torch.reshape %x shape [1, 2, 2, 2, 2]
// CHECK:       torch.max_unpool {{.*}} kernel [2, 2, 2] strides [2, 2, 2] pads [0, 0, 0, 0, 0, 0] output_size [5, 4, 5]
// CHECK:       torch.reshape {{.*}} shape [2, 5, 4, 5]
func.func @unpool3d_without_a_batch_and_with_a_full_output_size(%x: tensor<2x2x2x2xf32>, %i: tensor<2x2x2x2xi64>) -> tensor<2x5x4x5xf32> {
  %y = torch.max_unpool3d %x, %i kernel_size [2] output_size [2, 5, 4, 5] : (tensor<2x2x2x2xf32>, tensor<2x2x2x2xi64>) -> tensor<2x5x4x5xf32>
  return %y : tensor<2x5x4x5xf32>
}

// CHECK-LABEL: @the_unified_op_stays
// CHECK-NEXT:  %y = torch.max_unpool %x, %i kernel [2] strides [1] pads [1, 0] indices_over "tensor"
func.func @the_unified_op_stays(%x: tensor<1x2x4xf32>, %i: tensor<1x2x4xi64>) -> tensor<1x2x4xf32> {
  %y = torch.max_unpool %x, %i kernel [2] strides [1] pads [1, 0] indices_over "tensor" : (tensor<1x2x4xf32>, tensor<1x2x4xi64>) -> tensor<1x2x4xf32>
  return %y : tensor<1x2x4xf32>
}

// CHECK-LABEL: @the_heads_of_a_group_are_the_rows_of_a_step
// CHECK:       torch.matmul {{.*}} (tensor<1x2x3x8xf32>, tensor<1x2x8x5xf32>)
// CHECK:       torch.matmul {{.*}} (tensor<1x2x3x5xf32>, tensor<1x2x5x8xf32>)
func.func @the_heads_of_a_group_are_the_rows_of_a_step(%q: tensor<1x6x1x8xf32>, %k: tensor<1x2x5x8xf32>) -> tensor<1x6x1x8xf32> {
  %y = torch.attention %q, %k, %k scale 1.0 : (tensor<1x6x1x8xf32>, tensor<1x2x5x8xf32>, tensor<1x2x5x8xf32>) -> tensor<1x6x1x8xf32>
  return %y : tensor<1x6x1x8xf32>
}

// CHECK-LABEL: @the_parts_of_a_composite_are_decomposed_unless_they_are_legal
// CHECK:       torch.matmul
// CHECK:       torch.add {{.*}}%mask
// CHECK:       torch.exp
// CHECK:       torch.matmul
// LEGAL-LABEL: @the_parts_of_a_composite_are_decomposed_unless_they_are_legal
// LEGAL:       torch.matmul
// LEGAL:       torch.softmax
// LEGAL:       torch.matmul
func.func @the_parts_of_a_composite_are_decomposed_unless_they_are_legal(%q: tensor<1x2x3x8xf32>, %k: tensor<1x2x5x8xf32>, %mask: tensor<1x1x3x5xf32>) -> tensor<1x2x3x8xf32> {
  %y = torch.attention %q, %k, %k, %mask scale 0.5 : (tensor<1x2x3x8xf32>, tensor<1x2x5x8xf32>, tensor<1x2x5x8xf32>, tensor<1x1x3x5xf32>) -> tensor<1x2x3x8xf32>
  return %y : tensor<1x2x3x8xf32>
}

// CHECK-LABEL: @softmax_subtracts_the_maximum
// CHECK-NEXT:  %[[PEAK:.*]] = torch.amax %x axes [1] keepdim
// CHECK-NEXT:  torch.sub %x, %[[PEAK]]
// CHECK-NEXT:  torch.exp
// CHECK-NEXT:  torch.sum
// LEGAL-LABEL: @softmax_subtracts_the_maximum
// LEGAL-NEXT:  torch.softmax %x axis 1
func.func @softmax_subtracts_the_maximum(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.softmax %x axis 1 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @a_kept_composite_stays
// CHECK-NEXT:  torch.softmax %x axis 1 {unspool.kept = "softmax"}
func.func @a_kept_composite_stays(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.softmax %x axis 1 {unspool.kept = "softmax"} : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @log_softmax_is_no_logarithm_of_a_softmax
// CHECK:       torch.amax
// CHECK:       torch.log {{.*}} -> tensor<2x1xf32>
func.func @log_softmax_is_no_logarithm_of_a_softmax(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.log_softmax %x axis 1 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @a_mean_of_halves_is_summed_in_floats
// CHECK:       torch.to %x dtype f32
// CHECK-NEXT:  torch.sum
// CHECK:       torch.div
// CHECK-NEXT:  torch.to {{.*}} dtype f16
func.func @a_mean_of_halves_is_summed_in_floats(%x: tensor<2x4xf16>) -> tensor<2xf16> {
  %y = torch.mean %x axes [1] : (tensor<2x4xf16>) -> tensor<2xf16>
  return %y : tensor<2xf16>
}

// CHECK-LABEL: @layer_norm_centres_scales_and_shifts
// CHECK:       torch.sub %x
// CHECK:       torch.sqrt
// CHECK:       torch.mul {{.*}}, %g
// CHECK-NEXT:  torch.add {{.*}}, %b
func.func @layer_norm_centres_scales_and_shifts(%x: tensor<2x4xf32>, %g: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.layer_norm %x, %g, %b axis 1 eps 0.25 : (tensor<2x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @rms_norm_does_not_centre
// CHECK-NOT:   torch.sub
// CHECK:       torch.mul %x, %x
// CHECK:       torch.sqrt
// CHECK:       torch.mul {{.*}}, %g
func.func @rms_norm_does_not_centre(%x: tensor<2x4xf32>, %g: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.rms_norm %x, %g axis 1 eps 0.25 : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @batch_norm_divides_once_for_each_channel
// CHECK:       torch.sub %x
// CHECK:       torch.div {{.*}} -> tensor<{{(1x)?}}3x1xf32>
func.func @batch_norm_divides_once_for_each_channel(%x: tensor<2x3x4xf32>, %g: tensor<3xf32>, %b: tensor<3xf32>, %mean: tensor<3xf32>, %variance: tensor<3xf32>) -> tensor<2x3x4xf32> {
  %y = torch.batch_norm %x, %g, %b, %mean, %variance eps 0.25 : (tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3x4xf32>
  return %y : tensor<2x3x4xf32>
}

// CHECK-LABEL: @gelu_by_either_curve
// CHECK:       torch.erf
// CHECK:       torch.tanh
func.func @gelu_by_either_curve(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %exact = torch.gelu %x : (tensor<4xf32>) -> tensor<4xf32>
  %near = torch.gelu %x approximate "tanh" : (tensor<4xf32>) -> tensor<4xf32>
  return %exact, %near : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @a_rotary_embedding_flips_its_pairs
// CHECK:       torch.reshape %x shape [3, 4, 2]
// CHECK:       torch.flip {{.*}} axes [2]
func.func @a_rotary_embedding_flips_its_pairs(%x: tensor<3x8xf32>, %cos: tensor<3x8xf32>, %sin: tensor<3x8xf32>) -> tensor<3x8xf32> {
  %y = torch.rotary_embedding %x, %cos, %sin interleaved : (tensor<3x8xf32>, tensor<3x8xf32>, tensor<3x8xf32>) -> tensor<3x8xf32>
  return %y : tensor<3x8xf32>
}

// CHECK-LABEL: @a_limit_at_the_end_of_the_type_needs_no_comparison
// CHECK:       %[[BELOW:.*]] = torch.lt %x, %low
// CHECK-NEXT:  torch.where %[[BELOW]], %low, %x
// CHECK-NEXT:  return
func.func @a_limit_at_the_end_of_the_type_needs_no_comparison(%x: tensor<4xi8>, %low: tensor<i8>) -> tensor<4xi8> {
  %high = torch.constant dense<127> : tensor<i8>
  %y = torch.clamp %x, %low, %high : (tensor<4xi8>, tensor<i8>, tensor<i8>) -> tensor<4xi8>
  return %y : tensor<4xi8>
}

// CHECK-LABEL: @linear_transposes_its_weight
// CHECK-NEXT:  %[[T:.*]] = torch.permute %w order [1, 0]
// CHECK-NEXT:  torch.matmul %x, %[[T]]
// CHECK-NEXT:  torch.add {{.*}}, %b
func.func @linear_transposes_its_weight(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.linear %x, %w, %b : (tensor<2x3xf32>, tensor<4x3xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @axpy_multiplies_and_adds
// CHECK-NEXT:  torch.mul %s, %x
// CHECK-NEXT:  torch.add {{.*}}, %y
func.func @axpy_multiplies_and_adds(%s: tensor<2x1xf32>, %x: tensor<2x4xf32>, %y: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %z = torch.axpy %s, %x, %y : (tensor<2x1xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  return %z : tensor<2x4xf32>
}

// CHECK-LABEL: @an_average_does_not_count_the_pads
// CHECK-DAG:   torch.constant dense<{{.*}}2.0{{.*}}, 3.0{{.*}}, 2.0
// CHECK-DAG:   torch.sum_pool %x kernel [3]
// CHECK:       torch.div
func.func @an_average_does_not_count_the_pads(%x: tensor<1x1x3xf32>) -> tensor<1x1x3xf32> {
  %y = torch.avg_pool %x kernel [3] strides [1] pads [1, 1] dilations [1] : (tensor<1x1x3xf32>) -> tensor<1x1x3xf32>
  return %y : tensor<1x1x3xf32>
}

// CHECK-LABEL: @a_nearest_resize_looks_up_constant_positions
// CHECK:       %[[AT:.*]] = torch.constant dense<[0, 0, 1, 1, 2]>
// CHECK-NEXT:  torch.index %x, %[[AT]]
func.func @a_nearest_resize_looks_up_constant_positions(%x: tensor<3xf32>) -> tensor<5xf32> {
  %y = torch.resize %x axes [0] sizes [5] mode "nearest" coordinates "asymmetric" : (tensor<3xf32>) -> tensor<5xf32>
  return %y : tensor<5xf32>
}

// CHECK-LABEL: @quantize_divides_and_rounds
// CHECK:       torch.div %x, %scale
// CHECK:       torch.round
func.func @quantize_divides_and_rounds(%x: tensor<4xf32>, %scale: tensor<f32>, %zero: tensor<i8>) -> tensor<4xi8> {
  %y = torch.quantize %x, %scale, %zero : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  return %y : tensor<4xi8>
}

// CHECK-LABEL: @dequantize_spreads_its_scales_along_their_axis
// CHECK:       torch.to %x dtype f32
// CHECK:       torch.reshape %scales shape [3, 1]
// CHECK-NEXT:  torch.mul
func.func @dequantize_spreads_its_scales_along_their_axis(%x: tensor<3x4xi8>, %scales: tensor<3xf32>) -> tensor<3x4xf32> {
  %y = torch.dequantize %x, %scales axis 0 : (tensor<3x4xi8>, tensor<3xf32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @a_quantized_conv_pads_with_the_zero_point
// CHECK:       torch.constant_pad %x, %x_zero
// CHECK:       torch.convolution {{.*}} pads [0, 0] {{.*}} dtype i32
func.func @a_quantized_conv_pads_with_the_zero_point(%x: tensor<1x2x5xui8>, %x_zero: tensor<ui8>, %w: tensor<3x2x2xi8>, %bias: tensor<3xi32>, %scale: tensor<f32>) -> tensor<1x3x6xf32> {
  %zero = torch.constant dense<0> : tensor<i8>
  %y = torch.quantized_conv %x, %scale, %x_zero, %w, %scale, %zero, %bias strides [1] pads [1, 1] dilations [1] : (tensor<1x2x5xui8>, tensor<f32>, tensor<ui8>, tensor<3x2x2xi8>, tensor<f32>, tensor<i8>, tensor<3xi32>) -> tensor<1x3x6xf32>
  return %y : tensor<1x3x6xf32>
}

// CHECK-LABEL: @a_quantized_matmul_adds_its_bias_to_the_integers
// CHECK:       %[[SUMS:.*]] = torch.matmul %x, %w dtype i32
// CHECK:       torch.add %[[SUMS]], %bias
func.func @a_quantized_matmul_adds_its_bias_to_the_integers(%x: tensor<2x5xi8>, %w: tensor<5x3xi8>, %bias: tensor<3xi32>, %scale: tensor<f32>) -> tensor<2x3xf32> {
  %zero = torch.constant dense<0> : tensor<i8>
  %y = torch.quantized_matmul %x, %scale, %zero, %w, %scale, %zero, %bias : (tensor<2x5xi8>, tensor<f32>, tensor<i8>, tensor<5x3xi8>, tensor<f32>, tensor<i8>, tensor<3xi32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @convolutions_get_their_channels_first
// CHECK:       torch.permute %w order [0, 2, 1]
// CHECK-NEXT:  torch.conv_transpose %
// CHECK:       torch.convolution %
// CHECK-NEXT:  torch.permute {{.*}} -> tensor<1x8x5xf32>
func.func @convolutions_get_their_channels_first(%x: tensor<1x8x4xf32>, %w: tensor<4x2x3xf32>, %v: tensor<5x2x3xf32>) -> tensor<1x8x5xf32> {
  %longer = torch.conv_transpose_channels_last %x, %w strides [1] pads [0, 0] dilations [1] : (tensor<1x8x4xf32>, tensor<4x2x3xf32>) -> tensor<1x9x3xf32>
  %y = torch.convolution_channels_last %longer, %v strides [1] pads [0, 0] dilations [1] : (tensor<1x9x3xf32>, tensor<5x2x3xf32>) -> tensor<1x8x5xf32>
  return %y : tensor<1x8x5xf32>
}

// CHECK-LABEL: @pools_get_their_channels_first
// CHECK-NEXT:  torch.permute %x order [0, 2, 1]
// CHECK-NEXT:  torch.max_pool %
// CHECK:       torch.sum_pool %
func.func @pools_get_their_channels_first(%x: tensor<1x8x3xf32>) -> tensor<1x2x3xf32> {
  %peaks = torch.max_pool_channels_last %x kernel [2] strides [2] pads [0, 0] dilations [1] : (tensor<1x8x3xf32>) -> tensor<1x4x3xf32>
  %y = torch.avg_pool_channels_last %peaks kernel [2] strides [2] pads [0, 0] dilations [1] : (tensor<1x4x3xf32>) -> tensor<1x2x3xf32>
  return %y : tensor<1x2x3xf32>
}

// CHECK-LABEL: @a_quantized_conv_gets_its_channels_first
// CHECK:       torch.permute %x order [0, 2, 1]
// CHECK:       torch.convolution {{.*}} -> tensor<1x3x4xi32>
func.func @a_quantized_conv_gets_its_channels_first(%x: tensor<1x5x2xi8>, %w: tensor<3x2x2xi8>, %bias: tensor<3xi32>, %scale: tensor<f32>) -> tensor<1x4x3xf32> {
  %zero = torch.constant dense<0> : tensor<i8>
  %y = torch.quantized_conv_channels_last %x, %scale, %zero, %w, %scale, %zero, %bias strides [1] pads [0, 0] dilations [1] : (tensor<1x5x2xi8>, tensor<f32>, tensor<i8>, tensor<3x2x2xi8>, tensor<f32>, tensor<i8>, tensor<3xi32>) -> tensor<1x4x3xf32>
  return %y : tensor<1x4x3xf32>
}
