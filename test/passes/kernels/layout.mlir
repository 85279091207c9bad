// RUN: unspool-opt %s -p assign-layouts | filecheck %s
// RUN: unspool-opt %s -p assign-layouts,schedule-kernels,emit-kernels | filecheck %s --check-prefix=CALLS

#ijkl = affine_map<(i, j, k, l) -> (i, j, k, l)>
#ijkl_to_ij = affine_map<(i, j, k, l) -> (i, j)>

// CHECK-LABEL: @channels_stay_last_until_the_result
// CHECK: kernel.fused {{.*}} -> (tensor<?x10x12x32xf32> order [0, 2, 3, 1])
// CHECK: kernel.fused {{.*}} -> (tensor<?x5x6x32xf32> order [0, 2, 3, 1])
// CHECK: %[[Y:.*]] = kernel.fused {{.*}} -> (tensor<?x32x5x6xf32>)
// CHECK: return %[[Y]]
func.func @channels_stay_last_until_the_result(%x: tensor<?x3x10x12xf32>) -> tensor<?x32x5x6xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x3x10x12xf32>
  %w = arith.constant dense<1.0> : tensor<32x3x1x1xf32>
  %stored = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x3x10x12xf32>, %w_in = %w : tensor<32x3x1x1xf32>) -> (tensor<?x32x10x12xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x32x10x12xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x32x10x12xf32>) -> tensor<?x32x10x12xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%x_in, %w_in : tensor<?x3x10x12xf32>, tensor<32x3x1x1xf32>) outs(%start : tensor<?x32x10x12xf32>) -> tensor<?x32x10x12xf32>
    kernel.yield %sums : tensor<?x32x10x12xf32>
  }
  %stored_1 = kernel.fused (%size_in = %size : index, %stored_in = %stored : tensor<?x32x10x12xf32>) -> (tensor<?x32x5x6xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x32x5x6xf32>
    %lowest = arith.constant 0xff800000 : f32
    %start = linalg.fill ins(%lowest : f32) outs(%empty : tensor<?x32x5x6xf32>) -> tensor<?x32x5x6xf32>
    %empty_1 = tensor.empty() : tensor<2x2xf32>
    %pooled = linalg.pooling_nchw_max {dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>, unspool.any_zero} ins(%stored_in, %empty_1 : tensor<?x32x10x12xf32>, tensor<2x2xf32>) outs(%start : tensor<?x32x5x6xf32>) -> tensor<?x32x5x6xf32>
    kernel.yield %pooled : tensor<?x32x5x6xf32>
  }
  %w_1 = arith.constant dense<1.0> : tensor<32x32x1x1xf32>
  %y = kernel.fused (%size_in = %size : index, %stored_in = %stored_1 : tensor<?x32x5x6xf32>, %w_in = %w_1 : tensor<32x32x1x1xf32>) -> (tensor<?x32x5x6xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x32x5x6xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x32x5x6xf32>) -> tensor<?x32x5x6xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%stored_in, %w_in : tensor<?x32x5x6xf32>, tensor<32x32x1x1xf32>) outs(%start : tensor<?x32x5x6xf32>) -> tensor<?x32x5x6xf32>
    kernel.yield %sums : tensor<?x32x5x6xf32>
  }
  return %y : tensor<?x32x5x6xf32>
}

// CHECK-LABEL: @an_input_with_many_channels_is_transposed_once
// CHECK: kernel.fused {{.*}} -> (tensor<1x10x12x32xf32> order [0, 2, 3, 1])
// CHECK: kernel.fused {{.*}} -> (tensor<1x16x8x10xf32>)
func.func @an_input_with_many_channels_is_transposed_once(%x: tensor<1x32x10x12xf32>) -> tensor<1x16x8x10xf32> {
  %w = arith.constant dense<1.0> : tensor<16x32x3x3xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x32x10x12xf32>, %w_in = %w : tensor<16x32x3x3xf32>) -> (tensor<1x16x8x10xf32>) {
    %empty = tensor.empty() : tensor<1x16x8x10xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x16x8x10xf32>) -> tensor<1x16x8x10xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%x_in, %w_in : tensor<1x32x10x12xf32>, tensor<16x32x3x3xf32>) outs(%start : tensor<1x16x8x10xf32>) -> tensor<1x16x8x10xf32>
    kernel.yield %sums : tensor<1x16x8x10xf32>
  }
  return %y : tensor<1x16x8x10xf32>
}

// CHECK-LABEL: @without_a_convolution_nothing_moves
// CHECK: kernel.fused {{.*}} -> (tensor<1x32x5x6xf32>)
// CHECK: kernel.fused {{.*}} -> (tensor<1x32xf32>)
func.func @without_a_convolution_nothing_moves(%x: tensor<1x32x10x12xf32>) -> tensor<1x32xf32> {
  %stored = kernel.fused (%x_in = %x : tensor<1x32x10x12xf32>) -> (tensor<1x32x5x6xf32>) {
    %empty = tensor.empty() : tensor<1x32x5x6xf32>
    %lowest = arith.constant 0xff800000 : f32
    %start = linalg.fill ins(%lowest : f32) outs(%empty : tensor<1x32x5x6xf32>) -> tensor<1x32x5x6xf32>
    %empty_1 = tensor.empty() : tensor<2x2xf32>
    %pooled = linalg.pooling_nchw_max {dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>, unspool.any_zero} ins(%x_in, %empty_1 : tensor<1x32x10x12xf32>, tensor<2x2xf32>) outs(%start : tensor<1x32x5x6xf32>) -> tensor<1x32x5x6xf32>
    kernel.yield %pooled : tensor<1x32x5x6xf32>
  }
  %y = kernel.fused (%stored_in = %stored : tensor<1x32x5x6xf32>) -> (tensor<1x32xf32>) {
    %empty = tensor.empty() : tensor<1x32xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x32xf32>) -> tensor<1x32xf32>
    %reduced = linalg.generic {indexing_maps = [#ijkl, #ijkl_to_ij], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%stored_in : tensor<1x32x5x6xf32>) outs(%start : tensor<1x32xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.addf %1, %0 : f32
      linalg.yield %2 : f32
    } -> tensor<1x32xf32>
    kernel.yield %reduced : tensor<1x32xf32>
  }
  return %y : tensor<1x32xf32>
}

// CHECK-LABEL: @a_concatenation_keeps_the_order_of_its_parts
// CHECK: kernel.fused {{.*}} -> (tensor<1x10x12x32xf32> order [0, 2, 3, 1])
// CHECK: kernel.fused {{.*}} -> (tensor<1x10x12x64xf32> order [0, 2, 3, 1])
// CALLS-LABEL: @a_concatenation_keeps_the_order_of_its_parts
// CALLS-NOT: tensor.concat
func.func @a_concatenation_keeps_the_order_of_its_parts(%x: tensor<1x3x10x12xf32>) -> tensor<1x64xf32> {
  %w = arith.constant dense<1.0> : tensor<32x3x1x1xf32>
  %stored = kernel.fused (%x_in = %x : tensor<1x3x10x12xf32>, %w_in = %w : tensor<32x3x1x1xf32>) -> (tensor<1x32x10x12xf32>) {
    %empty = tensor.empty() : tensor<1x32x10x12xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x32x10x12xf32>) -> tensor<1x32x10x12xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%x_in, %w_in : tensor<1x3x10x12xf32>, tensor<32x3x1x1xf32>) outs(%start : tensor<1x32x10x12xf32>) -> tensor<1x32x10x12xf32>
    kernel.yield %sums : tensor<1x32x10x12xf32>
  }
  %stored_1 = kernel.fused (%stored_in = %stored : tensor<1x32x10x12xf32>) -> (tensor<1x64x10x12xf32>) {
    %joined = tensor.concat dim(1) %stored_in, %stored_in : (tensor<1x32x10x12xf32>, tensor<1x32x10x12xf32>) -> tensor<1x64x10x12xf32>
    kernel.yield %joined : tensor<1x64x10x12xf32>
  }
  %y = kernel.fused (%stored_in = %stored_1 : tensor<1x64x10x12xf32>) -> (tensor<1x64xf32>) {
    %empty = tensor.empty() : tensor<1x64xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x64xf32>) -> tensor<1x64xf32>
    %reduced = linalg.generic {indexing_maps = [#ijkl, #ijkl_to_ij], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%stored_in : tensor<1x64x10x12xf32>) outs(%start : tensor<1x64xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.addf %1, %0 : f32
      linalg.yield %2 : f32
    } -> tensor<1x64xf32>
    kernel.yield %reduced : tensor<1x64xf32>
  }
  return %y : tensor<1x64xf32>
}

// CHECK-LABEL: @a_wide_pointwise_convolution_gets_its_channels_last
// CHECK: kernel.fused {{.*}} -> (tensor<1x10x12x64xf32> order [0, 2, 3, 1])
// CHECK: kernel.fused {{.*}} -> (tensor<1x64x10x12xf32>)
func.func @a_wide_pointwise_convolution_gets_its_channels_last(%x: tensor<1x64x10x12xf32>) -> tensor<1x64x10x12xf32> {
  %w = arith.constant dense<1.0> : tensor<64x64x1x1xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x64x10x12xf32>, %w_in = %w : tensor<64x64x1x1xf32>) -> (tensor<1x64x10x12xf32>) {
    %empty = tensor.empty() : tensor<1x64x10x12xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x64x10x12xf32>) -> tensor<1x64x10x12xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%x_in, %w_in : tensor<1x64x10x12xf32>, tensor<64x64x1x1xf32>) outs(%start : tensor<1x64x10x12xf32>) -> tensor<1x64x10x12xf32>
    kernel.yield %sums : tensor<1x64x10x12xf32>
  }
  return %y : tensor<1x64x10x12xf32>
}

// CHECK-LABEL: @a_narrow_one_reads_its_input_as_it_is
// CHECK:     kernel.fused {{.*}} -> (tensor<1x8x10x12xf32>)
// CHECK-NOT: kernel.fused
// CHECK:     return
func.func @a_narrow_one_reads_its_input_as_it_is(%x: tensor<1x64x10x12xf32>) -> tensor<1x8x10x12xf32> {
  %w = arith.constant dense<1.0> : tensor<8x64x1x1xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x64x10x12xf32>, %w_in = %w : tensor<8x64x1x1xf32>) -> (tensor<1x8x10x12xf32>) {
    %empty = tensor.empty() : tensor<1x8x10x12xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x8x10x12xf32>) -> tensor<1x8x10x12xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%x_in, %w_in : tensor<1x64x10x12xf32>, tensor<8x64x1x1xf32>) outs(%start : tensor<1x8x10x12xf32>) -> tensor<1x8x10x12xf32>
    kernel.yield %sums : tensor<1x8x10x12xf32>
  }
  return %y : tensor<1x8x10x12xf32>
}

// CHECK-LABEL: @a_window_follows_the_order_of_a_transposed_input
// CHECK: kernel.fused {{.*}} -> (tensor<1x5x6x32xf32> order [0, 2, 3, 1])
// CHECK: kernel.fused {{.*}} -> (tensor<1x32xf32>)
func.func @a_window_follows_the_order_of_a_transposed_input(%x: tensor<1x10x12x32xf32>) -> tensor<1x32xf32> {
  %stored = kernel.fused (%x_in = %x : tensor<1x10x12x32xf32>) -> (tensor<1x32x5x6xf32>) {
    %empty = tensor.empty() : tensor<1x32x10x12xf32>
    %turned = linalg.transpose ins(%x_in : tensor<1x10x12x32xf32>) outs(%empty : tensor<1x32x10x12xf32>) permutation = [0, 3, 1, 2]
    %empty_1 = tensor.empty() : tensor<1x32x5x6xf32>
    %lowest = arith.constant 0xff800000 : f32
    %start = linalg.fill ins(%lowest : f32) outs(%empty_1 : tensor<1x32x5x6xf32>) -> tensor<1x32x5x6xf32>
    %empty_2 = tensor.empty() : tensor<2x2xf32>
    %pooled = linalg.pooling_nchw_max {dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>, unspool.any_zero} ins(%turned, %empty_2 : tensor<1x32x10x12xf32>, tensor<2x2xf32>) outs(%start : tensor<1x32x5x6xf32>) -> tensor<1x32x5x6xf32>
    kernel.yield %pooled : tensor<1x32x5x6xf32>
  }
  %y = kernel.fused (%stored_in = %stored : tensor<1x32x5x6xf32>) -> (tensor<1x32xf32>) {
    %empty = tensor.empty() : tensor<1x32xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x32xf32>) -> tensor<1x32xf32>
    %reduced = linalg.generic {indexing_maps = [#ijkl, #ijkl_to_ij], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%stored_in : tensor<1x32x5x6xf32>) outs(%start : tensor<1x32xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.addf %1, %0 : f32
      linalg.yield %2 : f32
    } -> tensor<1x32xf32>
    kernel.yield %reduced : tensor<1x32xf32>
  }
  return %y : tensor<1x32xf32>
}

// CHECK-LABEL: @a_kernel_with_no_wish_stores_what_its_reader_wants
// CHECK: kernel.fused {{.*}} -> (tensor<1x8x8x32xf32> order [0, 2, 3, 1])
// CHECK-NOT: kernel.yield
// CHECK: linalg.generic
// CHECK: kernel.fused
// CHECK-NOT: kernel.fused
// CHECK: return
func.func @a_kernel_with_no_wish_stores_what_its_reader_wants(%x: tensor<1x32x8x8xf32>, %w: tensor<16x32x3x3xf32>) -> tensor<1x16x6x6xf32> {
  %stored = kernel.fused (%x_in = %x : tensor<1x32x8x8xf32>) -> (tensor<1x32x8x8xf32>) {
    %empty = tensor.empty() : tensor<1x32x8x8xf32>
    %zero = arith.constant 0.0 : f32
    %mapped = linalg.generic {indexing_maps = [#ijkl, #ijkl], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%x_in : tensor<1x32x8x8xf32>) outs(%empty : tensor<1x32x8x8xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.cmpf olt, %0, %zero : f32
      %3 = arith.select %2, %zero, %0 : f32
      linalg.yield %3 : f32
    } -> tensor<1x32x8x8xf32>
    kernel.yield %mapped : tensor<1x32x8x8xf32>
  }
  %y = kernel.fused (%stored_in = %stored : tensor<1x32x8x8xf32>, %w_in = %w : tensor<16x32x3x3xf32>) -> (tensor<1x16x6x6xf32>) {
    %empty = tensor.empty() : tensor<1x16x6x6xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x16x6x6xf32>) -> tensor<1x16x6x6xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%stored_in, %w_in : tensor<1x32x8x8xf32>, tensor<16x32x3x3xf32>) outs(%start : tensor<1x16x6x6xf32>) -> tensor<1x16x6x6xf32>
    kernel.yield %sums : tensor<1x16x6x6xf32>
  }
  return %y : tensor<1x16x6x6xf32>
}

// CHECK-LABEL: @taps_over_a_single_plane_are_no_channels
// CHECK: -> (tensor<1x1x4x4x32xf32> order [0, 2, 3, 4, 1])
func.func @taps_over_a_single_plane_are_no_channels(%x: tensor<1x32x1x4x4xf32>, %w: tensor<16x32x3x3x3xf32>) -> tensor<1x16x1x4x4xf32> {
  %y = kernel.fused (%x_in = %x : tensor<1x32x1x4x4xf32>, %w_in = %w : tensor<16x32x3x3x3xf32>) -> (tensor<1x16x1x4x4xf32>) {
    %zero = arith.constant 0.0 : f32
    %padded = tensor.pad %x_in low[0, 0, 1, 1, 1] high[0, 0, 1, 1, 1] {
    ^bb0(%0: index, %1: index, %2: index, %3: index, %4: index):
      tensor.yield %zero : f32
    } : tensor<1x32x1x4x4xf32> to tensor<1x32x3x6x6xf32>
    %empty = tensor.empty() : tensor<1x16x1x4x4xf32>
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x16x1x4x4xf32>) -> tensor<1x16x1x4x4xf32>
    %sums = linalg.conv_3d_ncdhw_fcdhw {dilations = dense<1> : tensor<3xi64>, strides = dense<1> : tensor<3xi64>} ins(%padded, %w_in : tensor<1x32x3x6x6xf32>, tensor<16x32x3x3x3xf32>) outs(%start : tensor<1x16x1x4x4xf32>) -> tensor<1x16x1x4x4xf32>
    kernel.yield %sums : tensor<1x16x1x4x4xf32>
  }
  return %y : tensor<1x16x1x4x4xf32>
}
