// RUN: unspool-opt %s -p 'set-target{cpu=avx512},schedule-winograd' | filecheck %s

#ijklmn_to_ijkl = affine_map<(i, j, k, l, m, n) -> (i, j, k, l)>
#ijklmn_to_mn = affine_map<(i, j, k, l, m, n) -> (m, n)>
#ijklmno_to_ijkl = affine_map<(i, j, k, l, m, n, o) -> (i, j, k, l)>
#ijklmno_to_jmno = affine_map<(i, j, k, l, m, n, o) -> (j, m, n, o)>
#ijklmnop_to_ijklm = affine_map<(i, j, k, l, m, n, o, p) -> (i, j, k, l, m)>
#ijklmnop_to_jknop = affine_map<(i, j, k, l, m, n, o, p) -> (j, k, n, o, p)>

// CHECK-LABEL: @a_large_image_gets_large_tiles
// CHECK: schedule = #kernel.winograd<outputs = 4, height = 6, block = 12,
func.func @a_large_image_gets_large_tiles(%x: tensor<1x56x56x64xf32>) -> tensor<1x64x56x56xf32> {
  %w = arith.constant dense<0.3> : tensor<64x64x3x3xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x56x56x64xf32> order [0, 2, 3, 1], %w_in = %w : tensor<64x64x3x3xf32>) -> (tensor<1x64x56x56xf32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [5, 6, 4], width = 64>} {
    %zero = arith.constant 0.0 : f32
    %padded = tensor.pad %x_in low[0, 0, 1, 1] high[0, 0, 1, 1] {
    ^bb0(%0: index, %1: index, %2: index, %3: index):
      tensor.yield %zero : f32
    } : tensor<1x64x56x56xf32> to tensor<1x64x58x58xf32>
    %empty = tensor.empty() : tensor<1x64x56x56xf32>
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%padded, %w_in : tensor<1x64x58x58xf32>, tensor<64x64x3x3xf32>) outs(%start : tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32>
    kernel.yield %sums : tensor<1x64x56x56xf32>
  }
  return %y : tensor<1x64x56x56xf32>
}

// Its 25 tiles are one block, so threads share out the filters.
// CHECK-LABEL: @heavy_weights_get_small_tiles
// CHECK: schedule = #kernel.winograd<outputs = 2, {{.*}} shares = 4>
func.func @heavy_weights_get_small_tiles(%x: tensor<1x12x12x256xf32>) -> tensor<1x256x10x10xf32> {
  %w = arith.constant dense<0.3> : tensor<256x256x3x3xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x12x12x256xf32> order [0, 2, 3, 1], %w_in = %w : tensor<256x256x3x3xf32>) -> (tensor<1x256x10x10xf32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [5, 6, 4], width = 64>} {
    %empty = tensor.empty() : tensor<1x256x10x10xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x256x10x10xf32>) -> tensor<1x256x10x10xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%x_in, %w_in : tensor<1x256x12x12xf32>, tensor<256x256x3x3xf32>) outs(%start : tensor<1x256x10x10xf32>) -> tensor<1x256x10x10xf32>
    kernel.yield %sums : tensor<1x256x10x10xf32>
  }
  return %y : tensor<1x256x10x10xf32>
}

// CHECK-LABEL: @a_tiny_image_does_not_pay_for_larger_weights
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @a_tiny_image_does_not_pay_for_larger_weights(%x: tensor<1x4x4x256xf32>) -> tensor<1x256x2x2xf32> {
  %w = arith.constant dense<0.3> : tensor<256x256x3x3xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x4x4x256xf32> order [0, 2, 3, 1], %w_in = %w : tensor<256x256x3x3xf32>) -> (tensor<1x256x2x2xf32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [5, 6, 4], width = 64>} {
    %empty = tensor.empty() : tensor<1x256x2x2xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x256x2x2xf32>) -> tensor<1x256x2x2xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%x_in, %w_in : tensor<1x256x4x4xf32>, tensor<256x256x3x3xf32>) outs(%start : tensor<1x256x2x2xf32>) -> tensor<1x256x2x2xf32>
    kernel.yield %sums : tensor<1x256x2x2xf32>
  }
  return %y : tensor<1x256x2x2xf32>
}

// CHECK-LABEL: @stride_two
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @stride_two(%x: tensor<1x58x58x64xf32>) -> tensor<1x64x28x28xf32> {
  %w = arith.constant dense<0.3> : tensor<64x64x3x3xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x58x58x64xf32> order [0, 2, 3, 1], %w_in = %w : tensor<64x64x3x3xf32>) -> (tensor<1x64x28x28xf32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [5, 6, 4], width = 64>} {
    %empty = tensor.empty() : tensor<1x64x28x28xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x64x28x28xf32>) -> tensor<1x64x28x28xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>} ins(%x_in, %w_in : tensor<1x64x58x58xf32>, tensor<64x64x3x3xf32>) outs(%start : tensor<1x64x28x28xf32>) -> tensor<1x64x28x28xf32>
    kernel.yield %sums : tensor<1x64x28x28xf32>
  }
  return %y : tensor<1x64x28x28xf32>
}

// CHECK-LABEL: @rounding_could_move_an_index
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @rounding_could_move_an_index(%x: tensor<1x58x58x64xf32>) -> tensor<1x64x28x28xi64> {
  %w = arith.constant dense<0.3> : tensor<64x64x3x3xf32>
  %stored_1 = kernel.fused (%x_in = %x : tensor<1x58x58x64xf32> order [0, 2, 3, 1], %w_in = %w : tensor<64x64x3x3xf32>) -> (tensor<1x56x56x64xf32> order [0, 2, 3, 1]) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [5, 6, 4], width = 64>} {
    %empty = tensor.empty() : tensor<1x64x56x56xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%x_in, %w_in : tensor<1x64x58x58xf32>, tensor<64x64x3x3xf32>) outs(%start : tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32>
    kernel.yield %sums : tensor<1x64x56x56xf32>
  }
  %y, %y_1 = kernel.fused (%stored_in = %stored_1 : tensor<1x56x56x64xf32> order [0, 2, 3, 1]) -> (tensor<1x64x28x28xf32>, tensor<1x64x28x28xi64>) {
    %empty = tensor.empty() : tensor<1x64x28x28xf32>
    %lowest = arith.constant 0xff800000 : f32
    %start = linalg.fill ins(%lowest : f32) outs(%empty : tensor<1x64x28x28xf32>) -> tensor<1x64x28x28xf32>
    %empty_1 = tensor.empty() : tensor<1x64x28x28xi64>
    %0 = arith.constant -1 : i64
    %start_1 = linalg.fill ins(%0 : i64) outs(%empty_1 : tensor<1x64x28x28xi64>) -> tensor<1x64x28x28xi64>
    %empty_2 = tensor.empty() : tensor<2x2xf32>
    %1 = arith.constant 0 : i64
    %c112 = arith.constant 112 : index
    %c2 = arith.constant 2 : index
    %c56 = arith.constant 56 : index
    %reduced, %reduced_1 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, ((d2 * 2) + d4), ((d3 * 2) + d5))>, #ijklmn_to_mn, #ijklmn_to_ijkl, #ijklmn_to_ijkl], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction"]} ins(%stored_in, %empty_2 : tensor<1x64x56x56xf32>, tensor<2x2xf32>) outs(%start, %start_1 : tensor<1x64x28x28xf32>, tensor<1x64x28x28xi64>) {
    ^bb0(%2: f32, %3: f32, %4: f32, %5: i64):
      %6 = linalg.index 2 : index
      %7 = linalg.index 3 : index
      %8 = linalg.index 4 : index
      %9 = linalg.index 5 : index
      %10 = arith.cmpf ogt, %2, %4 : f32
      %11 = arith.cmpi slt, %5, %1 : i64
      %12 = arith.ori %10, %11 : i1
      %13 = arith.cmpf une, %2, %2 : f32
      %14 = arith.cmpf oeq, %4, %4 : f32
      %15 = arith.andi %13, %14 : i1
      %16 = arith.ori %12, %15 : i1
      %17 = arith.select %16, %2, %4 : f32
      %18 = arith.muli %6, %c112 : index
      %19 = arith.muli %7, %c2 : index
      %20 = arith.addi %18, %19 : index
      %21 = arith.muli %8, %c56 : index
      %22 = arith.addi %20, %21 : index
      %23 = arith.addi %22, %9 : index
      %24 = arith.index_cast %23 : index to i64
      %25 = arith.select %16, %24, %5 : i64
      linalg.yield %17, %25 : f32, i64
    } -> (tensor<1x64x28x28xf32>, tensor<1x64x28x28xi64>)
    kernel.yield %reduced, %reduced_1 : tensor<1x64x28x28xf32>, tensor<1x64x28x28xi64>
  }
  return %y_1 : tensor<1x64x28x28xi64>
}

// CHECK-LABEL: @whole_numbers_are_summed_directly
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @whole_numbers_are_summed_directly(%x: tensor<1x58x58x64xf32>) -> tensor<1x64x56x56xf32> {
  %w = arith.constant dense<0.75> : tensor<64x64x3x3xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x58x58x64xf32> order [0, 2, 3, 1], %w_in = %w : tensor<64x64x3x3xf32>) -> (tensor<1x64x56x56xf32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [5, 6, 4], width = 64>} {
    %empty = tensor.empty() : tensor<1x64x56x56xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%x_in, %w_in : tensor<1x64x58x58xf32>, tensor<64x64x3x3xf32>) outs(%start : tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32>
    kernel.yield %sums : tensor<1x64x56x56xf32>
  }
  return %y : tensor<1x64x56x56xf32>
}

// CHECK-LABEL: @a_volume_is_transformed_plane_by_plane
// CHECK: schedule = #kernel.winograd<outputs = 4,
func.func @a_volume_is_transformed_plane_by_plane(%x: tensor<1x10x34x34x64xf32>) -> tensor<1x64x8x32x32xf32> {
  %w = arith.constant dense<0.3> : tensor<64x64x3x3x3xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x10x34x34x64xf32> order [0, 2, 3, 4, 1], %w_in = %w : tensor<64x64x3x3x3xf32>) -> (tensor<1x64x8x32x32xf32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [6, 7, 8, 5], width = 64>} {
    %empty = tensor.empty() : tensor<1x64x8x32x32xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x64x8x32x32xf32>) -> tensor<1x64x8x32x32xf32>
    %sums = linalg.conv_3d_ncdhw_fcdhw {dilations = dense<1> : tensor<3xi64>, strides = dense<1> : tensor<3xi64>} ins(%x_in, %w_in : tensor<1x64x10x34x34xf32>, tensor<64x64x3x3x3xf32>) outs(%start : tensor<1x64x8x32x32xf32>) -> tensor<1x64x8x32x32xf32>
    kernel.yield %sums : tensor<1x64x8x32x32xf32>
  }
  return %y : tensor<1x64x8x32x32xf32>
}

// CHECK-LABEL: @three_channels_do_not_fill_a_vector
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @three_channels_do_not_fill_a_vector(%x: tensor<1x3x58x58xf32>) -> tensor<1x64x56x56xf32> {
  %w = arith.constant dense<0.3> : tensor<64x3x3x3xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x3x58x58xf32>, %w_in = %w : tensor<64x3x3x3xf32>) -> (tensor<1x64x56x56xf32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [4, 5, 6], width = 64>} {
    %empty = tensor.empty() : tensor<1x64x56x56xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%x_in, %w_in : tensor<1x3x58x58xf32>, tensor<64x3x3x3xf32>) outs(%start : tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32>
    kernel.yield %sums : tensor<1x64x56x56xf32>
  }
  return %y : tensor<1x64x56x56xf32>
}

// CHECK-LABEL: @bytes_get_the_variant_with_whole_numbers
// CHECK: schedule = #kernel.winograd<outputs = 2,
func.func @bytes_get_the_variant_with_whole_numbers(%x: tensor<1x30x30x64xi8> {onnx.type = ui8}) -> tensor<1x64x28x28xi32> {
  %w = arith.constant dense<100> : tensor<64x64x3x3xi8>
  %y = kernel.fused (%x_in = %x : tensor<1x30x30x64xi8> order [0, 2, 3, 1], %w_in = %w : tensor<64x64x3x3xi8>) -> (tensor<1x64x28x28xi32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [5, 6, 4], width = 64, group = 2>} {
    %empty = tensor.empty() : tensor<1x64x28x28xi32>
    %0 = arith.constant 0 : i32
    %start = linalg.fill ins(%0 : i32) outs(%empty : tensor<1x64x28x28xi32>) -> tensor<1x64x28x28xi32>
    %reduced = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d4, (d2 + d5), (d3 + d6))>, #ijklmno_to_jmno, #ijklmno_to_ijkl], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]} ins(%x_in, %w_in : tensor<1x64x30x30xi8>, tensor<64x64x3x3xi8>) outs(%start : tensor<1x64x28x28xi32>) {
    ^bb0(%1: i8, %2: i8, %3: i32):
      %4 = arith.extui %1 : i8 to i32
      %5 = arith.extsi %2 : i8 to i32
      %6 = arith.muli %4, %5 : i32
      %7 = arith.addi %3, %6 : i32
      linalg.yield %7 : i32
    } -> tensor<1x64x28x28xi32>
    kernel.yield %reduced : tensor<1x64x28x28xi32>
  }
  return %y : tensor<1x64x28x28xi32>
}

// CHECK-LABEL: @bytes_whose_scaled_sums_could_overflow
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @bytes_whose_scaled_sums_could_overflow(%x: tensor<1x30x30x2048xi8> {onnx.type = ui8}) -> tensor<1x64x28x28xi32> {
  %w = arith.constant dense<100> : tensor<64x2048x3x3xi8>
  %y = kernel.fused (%x_in = %x : tensor<1x30x30x2048xi8> order [0, 2, 3, 1], %w_in = %w : tensor<64x2048x3x3xi8>) -> (tensor<1x64x28x28xi32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [5, 6, 4], width = 64, group = 2>} {
    %empty = tensor.empty() : tensor<1x64x28x28xi32>
    %0 = arith.constant 0 : i32
    %start = linalg.fill ins(%0 : i32) outs(%empty : tensor<1x64x28x28xi32>) -> tensor<1x64x28x28xi32>
    %reduced = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d4, (d2 + d5), (d3 + d6))>, #ijklmno_to_jmno, #ijklmno_to_ijkl], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]} ins(%x_in, %w_in : tensor<1x2048x30x30xi8>, tensor<64x2048x3x3xi8>) outs(%start : tensor<1x64x28x28xi32>) {
    ^bb0(%1: i8, %2: i8, %3: i32):
      %4 = arith.extui %1 : i8 to i32
      %5 = arith.extsi %2 : i8 to i32
      %6 = arith.muli %4, %5 : i32
      %7 = arith.addi %3, %6 : i32
      linalg.yield %7 : i32
    } -> tensor<1x64x28x28xi32>
    kernel.yield %reduced : tensor<1x64x28x28xi32>
  }
  return %y : tensor<1x64x28x28xi32>
}

// CHECK-LABEL: @forty_nine_tiles_make_two_even_blocks
// CHECK: schedule = #kernel.winograd<outputs = 4, height = 5, block = 25,
func.func @forty_nine_tiles_make_two_even_blocks(%x: tensor<1x30x30x128xf32>) -> tensor<1x128x28x28xf32> {
  %w = arith.constant dense<0.3> : tensor<128x128x3x3xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x30x30x128xf32> order [0, 2, 3, 1], %w_in = %w : tensor<128x128x3x3xf32>) -> (tensor<1x128x28x28xf32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [5, 6, 4], width = 64>} {
    %empty = tensor.empty() : tensor<1x128x28x28xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x128x28x28xf32>) -> tensor<1x128x28x28xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%x_in, %w_in : tensor<1x128x30x30xf32>, tensor<128x128x3x3xf32>) outs(%start : tensor<1x128x28x28xf32>) -> tensor<1x128x28x28xf32>
    kernel.yield %sums : tensor<1x128x28x28xf32>
  }
  return %y : tensor<1x128x28x28xf32>
}

// CHECK-LABEL: @each_group_is_a_convolution_of_its_own
// CHECK: schedule = #kernel.winograd<outputs = 4,
func.func @each_group_is_a_convolution_of_its_own(%x: tensor<1x58x58x64xf32>) -> tensor<1x64x56x56xf32> {
  %w = arith.constant dense<0.3> : tensor<4x16x16x3x3xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x58x58x64xf32> order [0, 2, 3, 1], %w_in = %w : tensor<4x16x16x3x3xf32>) -> (tensor<1x64x56x56xf32>) attributes {packing = #kernel.packing<operand = 1, column = 2, depth = [6, 7, 5], width = 16>} {
    %empty = tensor.empty() : tensor<1x4x16x56x56xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x4x16x56x56xf32>) -> tensor<1x4x16x56x56xf32>
    %reduced = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5, d6, d7) -> (d0, ((d1 * 16) + d5), (d3 + d6), (d4 + d7))>, #ijklmnop_to_jknop, #ijklmnop_to_ijklm], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]} ins(%x_in, %w_in : tensor<1x64x58x58xf32>, tensor<4x16x16x3x3xf32>) outs(%start : tensor<1x4x16x56x56xf32>) {
    ^bb0(%0: f32, %1: f32, %2: f32):
      %3 = arith.mulf %0, %1 : f32
      %4 = arith.addf %2, %3 : f32
      linalg.yield %4 : f32
    } -> tensor<1x4x16x56x56xf32>
    %flat = tensor.collapse_shape %reduced [[0], [1, 2], [3], [4]] : tensor<1x4x16x56x56xf32> into tensor<1x64x56x56xf32>
    kernel.yield %flat : tensor<1x64x56x56xf32>
  }
  return %y : tensor<1x64x56x56xf32>
}

// CHECK-LABEL: @narrow_groups_do_not_fill_a_vector
// CHECK-NOT: #kernel.winograd
// CHECK: return
func.func @narrow_groups_do_not_fill_a_vector(%x: tensor<1x58x58x64xf32>) -> tensor<1x64x56x56xf32> {
  %w = arith.constant dense<0.3> : tensor<32x2x2x3x3xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x58x58x64xf32> order [0, 2, 3, 1], %w_in = %w : tensor<32x2x2x3x3xf32>) -> (tensor<1x64x56x56xf32>) {
    %empty = tensor.empty() : tensor<1x32x2x56x56xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x32x2x56x56xf32>) -> tensor<1x32x2x56x56xf32>
    %reduced = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5, d6, d7) -> (d0, ((d1 * 2) + d5), (d3 + d6), (d4 + d7))>, #ijklmnop_to_jknop, #ijklmnop_to_ijklm], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]} ins(%x_in, %w_in : tensor<1x64x58x58xf32>, tensor<32x2x2x3x3xf32>) outs(%start : tensor<1x32x2x56x56xf32>) {
    ^bb0(%0: f32, %1: f32, %2: f32):
      %3 = arith.mulf %0, %1 : f32
      %4 = arith.addf %2, %3 : f32
      linalg.yield %4 : f32
    } -> tensor<1x32x2x56x56xf32>
    %flat = tensor.collapse_shape %reduced [[0], [1, 2], [3], [4]] : tensor<1x32x2x56x56xf32> into tensor<1x64x56x56xf32>
    kernel.yield %flat : tensor<1x64x56x56xf32>
  }
  return %y : tensor<1x64x56x56xf32>
}
