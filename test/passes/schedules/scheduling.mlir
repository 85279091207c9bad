// RUN: unspool-opt %s -p 'set-target{cpu=avx2},schedule-kernels' -o %t
// RUN: filecheck %s --input-file %t
// A kernel that has a schedule keeps it, even for another target.
// RUN: unspool-opt %t -p 'set-target{cpu=avx512},schedule-kernels' | filecheck %s

#i = affine_map<(i) -> (i)>
#i_to_point = affine_map<(i) -> ()>
#ij = affine_map<(i, j) -> (i, j)>
#ij_to_j = affine_map<(i, j) -> (j)>
#ijk_to_ij = affine_map<(i, j, k) -> (i, j)>
#ijk_to_ikj = affine_map<(i, j, k) -> (i, k, j)>

// CHECK-LABEL: @a_product_gets_register_tiles
// CHECK: schedule = #kernel.tiles<height = 6, rows = [0], row_block = 96>
func.func @a_product_gets_register_tiles(%x: tensor<96x128xf32>) -> tensor<96x128xf32> {
  %w = arith.constant dense<1.0> : tensor<128x128xf32>
  %y = kernel.fused (%x_in = %x : tensor<96x128xf32>, %w_in = %w : tensor<128x128xf32>) -> (tensor<96x128xf32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [2], width = 16, storage = bf16>} {
    %empty = tensor.empty() : tensor<96x128xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<96x128xf32>) -> tensor<96x128xf32>
    %sums = linalg.matmul ins(%x_in, %w_in : tensor<96x128xf32>, tensor<128x128xf32>) outs(%start : tensor<96x128xf32>) -> tensor<96x128xf32>
    kernel.yield %sums : tensor<96x128xf32>
  }
  return %y : tensor<96x128xf32>
}

// CHECK-LABEL: @weights_that_are_not_constant_get_loops_that_pack_them
// CHECK: schedule = #kernel.tiles<{{.*}} pack = <loops =
func.func @weights_that_are_not_constant_get_loops_that_pack_them(%x: tensor<96x20xf32>, %w: tensor<20x128xf32>) -> tensor<96x128xf32> {
  %y = kernel.fused (%x_in = %x : tensor<96x20xf32>, %w_in = %w : tensor<20x128xf32>) -> (tensor<96x128xf32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [2], width = 16, by_panel = true>} {
    %empty = tensor.empty() : tensor<96x128xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<96x128xf32>) -> tensor<96x128xf32>
    %sums = linalg.matmul ins(%x_in, %w_in : tensor<96x20xf32>, tensor<20x128xf32>) outs(%start : tensor<96x128xf32>) -> tensor<96x128xf32>
    kernel.yield %sums : tensor<96x128xf32>
  }
  return %y : tensor<96x128xf32>
}

// CHECK-LABEL: @contiguous_loops_run_as_one
// CHECK: schedule = #kernel.vectors<loops = {{.}}[0, 1]], along = 0
func.func @contiguous_loops_run_as_one(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x3xf32>
  %y = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x3xf32>) -> (tensor<?x3xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x3xf32>
    %mapped = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%x_in : tensor<?x3xf32>) outs(%empty : tensor<?x3xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.negf %0 : f32
      linalg.yield %2 : f32
    } -> tensor<?x3xf32>
    kernel.yield %mapped : tensor<?x3xf32>
  }
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: @a_large_transposition_goes_by_squares
// CHECK: along = 0, across = 1, block = 16>
func.func @a_large_transposition_goes_by_squares(%x: tensor<800x480xf32>) -> tensor<480x800xf32> {
  %y = kernel.fused (%x_in = %x : tensor<800x480xf32>) -> (tensor<480x800xf32>) {
    %empty = tensor.empty() : tensor<480x800xf32>
    %turned = linalg.transpose ins(%x_in : tensor<800x480xf32>) outs(%empty : tensor<480x800xf32>) permutation = [1, 0]
    kernel.yield %turned : tensor<480x800xf32>
  }
  return %y : tensor<480x800xf32>
}

// CHECK-LABEL: @one_that_keeps_its_rows_whole_goes_by_rows
// CHECK: along = 2>
func.func @one_that_keeps_its_rows_whole_goes_by_rows(%x: tensor<80x48x32xf32>) -> tensor<48x80x32xf32> {
  %y = kernel.fused (%x_in = %x : tensor<80x48x32xf32>) -> (tensor<48x80x32xf32>) {
    %empty = tensor.empty() : tensor<48x80x32xf32>
    %turned = linalg.transpose ins(%x_in : tensor<80x48x32xf32>) outs(%empty : tensor<48x80x32xf32>) permutation = [1, 0, 2]
    kernel.yield %turned : tensor<48x80x32xf32>
  }
  return %y : tensor<48x80x32xf32>
}

// CHECK-LABEL: @a_window_slides_over_seven_results_at_a_time
// CHECK: along = 3, unroll = 7, slide = 2>
func.func @a_window_slides_over_seven_results_at_a_time(%x: tensor<1x32x21x64xf32>) -> tensor<1x32x21x64xf32> {
  %w = arith.constant dense<0.3> : tensor<32x5x5xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x32x21x64xf32>, %w_in = %w : tensor<32x5x5xf32>) -> (tensor<1x32x21x64xf32>) {
    %zero = arith.constant 0.0 : f32
    %padded = tensor.pad %x_in low[0, 0, 2, 2] high[0, 0, 2, 2] {
    ^bb0(%0: index, %1: index, %2: index, %3: index):
      tensor.yield %zero : f32
    } : tensor<1x32x21x64xf32> to tensor<1x32x25x68xf32>
    %empty = tensor.empty() : tensor<1x32x21x64xf32>
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x32x21x64xf32>) -> tensor<1x32x21x64xf32>
    %sums = linalg.depthwise_conv_2d_nchw_chw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%padded, %w_in : tensor<1x32x25x68xf32>, tensor<32x5x5xf32>) outs(%start : tensor<1x32x21x64xf32>) -> tensor<1x32x21x64xf32>
    kernel.yield %sums : tensor<1x32x21x64xf32>
  }
  return %y : tensor<1x32x21x64xf32>
}

// CHECK-LABEL: @an_open_outer_size_leaves_items_long
// CHECK: along = 1, block = 512>
func.func @an_open_outer_size_leaves_items_long(%x: tensor<?x4096xf32>, %b: tensor<4096xf32>) -> tensor<?x4096xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x4096xf32>
  %y = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x4096xf32>, %b_in = %b : tensor<4096xf32>) -> (tensor<?x4096xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x4096xf32>
    %mapped = linalg.generic {indexing_maps = [#ij, #ij_to_j, #ij], iterator_types = ["parallel", "parallel"]} ins(%x_in, %b_in : tensor<?x4096xf32>, tensor<4096xf32>) outs(%empty : tensor<?x4096xf32>) {
    ^bb0(%0: f32, %1: f32, %2: f32):
      %3 = arith.addf %0, %1 : f32
      linalg.yield %3 : f32
    } -> tensor<?x4096xf32>
    kernel.yield %mapped : tensor<?x4096xf32>
  }
  return %y : tensor<?x4096xf32>
}

// CHECK-LABEL: @independent_extremes_share_one_pass
// CHECK:     schedule = #kernel.vectors<loops = {{.}}[0]], along = 0, unroll = 4>
// CHECK-NOT: kernel.fused
// CHECK:     return
func.func @independent_extremes_share_one_pass(%x: tensor<999xf32>) -> (tensor<f32>, tensor<f32>) {
  %y, %y_1 = kernel.fused (%x_in = %x : tensor<999xf32>) -> (tensor<f32>, tensor<f32>) {
    %empty = tensor.empty() : tensor<f32>
    %0 = arith.constant 0x7f800000 : f32
    %start = linalg.fill ins(%0 : f32) outs(%empty : tensor<f32>) -> tensor<f32>
    %lowest = arith.constant 0xff800000 : f32
    %start_1 = linalg.fill ins(%lowest : f32) outs(%empty : tensor<f32>) -> tensor<f32>
    %reduced, %reduced_1 = linalg.generic {indexing_maps = [#i, #i_to_point, #i_to_point], iterator_types = ["reduction"]} ins(%x_in : tensor<999xf32>) outs(%start, %start_1 : tensor<f32>, tensor<f32>) {
    ^bb0(%1: f32, %2: f32, %3: f32):
      %4 = arith.minimumf %2, %1 fastmath<nsz> : f32
      %5 = arith.maximumf %3, %1 fastmath<nsz> : f32
      linalg.yield %4, %5 : f32, f32
    } -> (tensor<f32>, tensor<f32>)
    kernel.yield %reduced, %reduced_1 : tensor<f32>, tensor<f32>
  }
  return %y, %y_1 : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: @an_open_batch_is_not_jammed
// CHECK: schedule = #kernel.vectors<
// CHECK-NOT: jam
// CHECK: return
func.func @an_open_batch_is_not_jammed(%x: tensor<?x128x384xf32>) -> tensor<?x384xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x128x384xf32>
  %y = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x128x384xf32>) -> (tensor<?x384xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x384xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x384xf32>) -> tensor<?x384xf32>
    %reduced = linalg.generic {indexing_maps = [#ijk_to_ikj, #ijk_to_ij], iterator_types = ["parallel", "parallel", "reduction"]} ins(%x_in : tensor<?x128x384xf32>) outs(%start : tensor<?x384xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.addf %1, %0 : f32
      linalg.yield %2 : f32
    } -> tensor<?x384xf32>
    kernel.yield %reduced : tensor<?x384xf32>
  }
  return %y : tensor<?x384xf32>
}

// The batch may be 1, so tiles run on from one time step into the next.
// CHECK-LABEL: @a_transposed_batch_is_no_line_of_its_own
// CHECK: schedule = #kernel.tiles<height = 6, rows = [0, 1]
func.func @a_transposed_batch_is_no_line_of_its_own(%x: tensor<?x50x32xf32>) -> tensor<50x?x16xf32> {
  %c0 = arith.constant 0 : index
  %batch = tensor.dim %x, %c0 : tensor<?x50x32xf32>
  %w = arith.constant dense<0.1> : tensor<32x16xf32>
  %y = kernel.fused (%batch_in = %batch : index, %x_in = %x : tensor<?x50x32xf32>, %w_in = %w : tensor<32x16xf32>) -> (tensor<50x?x16xf32>) attributes {packing = #kernel.packing<operand = 1, column = 2, depth = [3], width = 16>} {
    %empty = tensor.empty(%batch_in) : tensor<50x?x16xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<50x?x16xf32>) -> tensor<50x?x16xf32>
    %sums = linalg.generic {indexing_maps = [affine_map<(t, b, j, k) -> (b, t, k)>, affine_map<(t, b, j, k) -> (k, j)>, affine_map<(t, b, j, k) -> (t, b, j)>], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%x_in, %w_in : tensor<?x50x32xf32>, tensor<32x16xf32>) outs(%start : tensor<50x?x16xf32>) {
    ^bb0(%a: f32, %b: f32, %sum: f32):
      %term = arith.mulf %a, %b : f32
      %next = arith.addf %sum, %term : f32
      linalg.yield %next : f32
    } -> tensor<50x?x16xf32>
    kernel.yield %sums : tensor<50x?x16xf32>
  }
  return %y : tensor<50x?x16xf32>
}
