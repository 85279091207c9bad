// RUN: unspool-opt %s -p 'set-target{cpu=avx2},pack-weights,schedule-kernels' --elide | filecheck %s
// RUN: unspool-opt %s -p 'set-target{cpu="avx512-bf16"},pack-weights' --elide | filecheck %s --check-prefix=ROUNDED
// RUN: unspool-opt %s -p 'set-target{cpu=avx2},pack-weights,schedule-kernels,emit-kernels' --elide | filecheck %s --check-prefix=EMITTED

#i = affine_map<(i) -> (i)>
#i_to_point = affine_map<(i) -> ()>
#ij = affine_map<(i, j) -> (i, j)>
#ij_to_i = affine_map<(i, j) -> (i)>
#ijk = affine_map<(i, j, k) -> (i, j, k)>
#ijk_to_ij = affine_map<(i, j, k) -> (i, j)>
#ijk_to_ij0 = affine_map<(i, j, k) -> (i, j, 0)>
#ijkl_to_ij = affine_map<(i, j, k, l) -> (i, j)>
#ijkl_to_ik = affine_map<(i, j, k, l) -> (i, k)>
#ijkl_to_jk = affine_map<(i, j, k, l) -> (j, k)>
#ijkl_to_jkl = affine_map<(i, j, k, l) -> (j, k, l)>

// CHECK-LABEL: @small_codes_lie_eight_to_a_word
// CHECK: depth = [2, 3], width = 16, group = 8, storage = i4, scales = bf16>
// A whole tile has 12 sums. It reads a widened copy, and finds the next words to prefetch without a division.
// EMITTED-LABEL: func.func private @matmul_0
// EMITTED:       scf.for {{.*}} -> ({{(vector<8xf32>(, )?){12}\)}}
// EMITTED-NOT:   div
// EMITTED:       memref.prefetch {{.*}} : memref<?xi32>
func.func @small_codes_lie_eight_to_a_word(%x: tensor<?x64xf32>) -> tensor<?x32xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x64xf32>
  %w = arith.constant dense<-7> : tensor<32x2x32xi8>
  %w_1 = arith.constant dense<0.5> : tensor<32x2xf32>
  %y = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x64xf32>, %w_in = %w : tensor<32x2x32xi8>, %w_in_1 = %w_1 : tensor<32x2xf32>) -> (tensor<?x32xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x32xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x32xf32>) -> tensor<?x32xf32>
    %reduced = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, ((d2 * 32) + d3))>, #ijkl_to_jkl, #ijkl_to_jk, #ijkl_to_ij], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%x_in, %w_in, %w_in_1 : tensor<?x64xf32>, tensor<32x2x32xi8>, tensor<32x2xf32>) outs(%start : tensor<?x32xf32>) {
    ^bb0(%0: f32, %1: i8, %2: f32, %3: f32):
      %4 = arith.sitofp %1 : i8 to f32
      %5 = arith.mulf %4, %2 : f32
      %6 = arith.mulf %0, %5 : f32
      %7 = arith.addf %3, %6 : f32
      linalg.yield %7 : f32
    } -> tensor<?x32xf32>
    kernel.yield %reduced : tensor<?x32xf32>
  }
  return %y : tensor<?x32xf32>
}

// CHECK-LABEL: @codes_of_seven_bits_lie_in_bytes
// CHECK: group = 4, storage = i7, scales = bf16>
func.func @codes_of_seven_bits_lie_in_bytes(%x: tensor<?x64xf32>) -> tensor<?x32xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x64xf32>
  %w = arith.constant dense<-64> : tensor<32x2x32xi8>
  %w_1 = arith.constant dense<0.5> : tensor<32x2xf32>
  %y = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x64xf32>, %w_in = %w : tensor<32x2x32xi8>, %w_in_1 = %w_1 : tensor<32x2xf32>) -> (tensor<?x32xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x32xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x32xf32>) -> tensor<?x32xf32>
    %reduced = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, ((d2 * 32) + d3))>, #ijkl_to_jkl, #ijkl_to_jk, #ijkl_to_ij], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%x_in, %w_in, %w_in_1 : tensor<?x64xf32>, tensor<32x2x32xi8>, tensor<32x2xf32>) outs(%start : tensor<?x32xf32>) {
    ^bb0(%0: f32, %1: i8, %2: f32, %3: f32):
      %4 = arith.sitofp %1 : i8 to f32
      %5 = arith.mulf %4, %2 : f32
      %6 = arith.mulf %0, %5 : f32
      %7 = arith.addf %3, %6 : f32
      linalg.yield %7 : f32
    } -> tensor<?x32xf32>
    kernel.yield %reduced : tensor<?x32xf32>
  }
  return %y : tensor<?x32xf32>
}

// CHECK-LABEL: @larger_codes_and_finer_scales_keep_their_types
// CHECK: depth = [2, 3], width = 16, group = 4>
func.func @larger_codes_and_finer_scales_keep_their_types(%x: tensor<?x64xf32>) -> tensor<?x32xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x64xf32>
  %stored = kernel.fused (%x_in = %x : tensor<?x64xf32>, %size_in = %size : index) -> (tensor<?x2xf32>) {
    %split = tensor.expand_shape %x_in [[0], [1, 2]] output_shape [%size_in, 2, 32] : tensor<?x64xf32> into tensor<?x2x32xf32>
    %empty = tensor.empty(%size_in) : tensor<?x2x32xf32>
    %mapped = linalg.generic {indexing_maps = [#ijk, #ijk], iterator_types = ["parallel", "parallel", "parallel"]} ins(%split : tensor<?x2x32xf32>) outs(%empty : tensor<?x2x32xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = math.absf %0 : f32
      linalg.yield %2 : f32
    } -> tensor<?x2x32xf32>
    %empty_1 = tensor.empty(%size_in) : tensor<?x2xf32>
    %lowest = arith.constant 0xff800000 : f32
    %start = linalg.fill ins(%lowest : f32) outs(%empty_1 : tensor<?x2xf32>) -> tensor<?x2xf32>
    %reduced = linalg.generic {indexing_maps = [#ijk, #ijk_to_ij], iterator_types = ["parallel", "parallel", "reduction"]} ins(%mapped : tensor<?x2x32xf32>) outs(%start : tensor<?x2xf32>) {
    ^bb0(%3: f32, %4: f32):
      %5 = arith.maximumf %4, %3 fastmath<nsz> : f32
      linalg.yield %5 : f32
    } -> tensor<?x2xf32>
    kernel.yield %reduced : tensor<?x2xf32>
  }
  %stored_1 = kernel.fused (%size_in = %size : index, %stored_in = %stored : tensor<?x2xf32>) -> (tensor<?x2xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x2xf32>
    %0 = arith.constant 127.0 : f32
    %mapped = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%stored_in : tensor<?x2xf32>) outs(%empty : tensor<?x2xf32>) {
    ^bb0(%1: f32, %2: f32):
      %3 = arith.divf %0, %1 : f32
      linalg.yield %3 : f32
    } -> tensor<?x2xf32>
    kernel.yield %mapped : tensor<?x2xf32>
  }
  %stored_2 = kernel.fused (%x_in = %x : tensor<?x64xf32>, %size_in = %size : index, %stored_in = %stored_1 : tensor<?x2xf32>) -> (tensor<?x64xi8>) {
    %split = tensor.expand_shape %x_in [[0], [1, 2]] output_shape [%size_in, 2, 32] : tensor<?x64xf32> into tensor<?x2x32xf32>
    %split_1 = tensor.expand_shape %stored_in [[0], [1, 2]] output_shape [%size_in, 2, 1] : tensor<?x2xf32> into tensor<?x2x1xf32>
    %empty = tensor.empty(%size_in) : tensor<?x2x32xf32>
    %mapped = linalg.generic {indexing_maps = [#ijk, #ijk_to_ij0, #ijk], iterator_types = ["parallel", "parallel", "parallel"]} ins(%split, %split_1 : tensor<?x2x32xf32>, tensor<?x2x1xf32>) outs(%empty : tensor<?x2x32xf32>) {
    ^bb0(%0: f32, %1: f32, %2: f32):
      %3 = arith.mulf %0, %1 : f32
      linalg.yield %3 : f32
    } -> tensor<?x2x32xf32>
    %mapped_1 = linalg.generic {indexing_maps = [#ijk, #ijk], iterator_types = ["parallel", "parallel", "parallel"]} ins(%mapped : tensor<?x2x32xf32>) outs(%empty : tensor<?x2x32xf32>) {
    ^bb0(%4: f32, %5: f32):
      %6 = math.roundeven %4 : f32
      linalg.yield %6 : f32
    } -> tensor<?x2x32xf32>
    %mapped_2 = linalg.generic {indexing_maps = [#ijk, #ijk], iterator_types = ["parallel", "parallel", "parallel"]} ins(%mapped_1 : tensor<?x2x32xf32>) outs(%empty : tensor<?x2x32xf32>) {
    ^bb0(%7: f32, %8: f32):
      %9 = math.absf %7 : f32
      linalg.yield %9 : f32
    } -> tensor<?x2x32xf32>
    %empty_1 = tensor.empty(%size_in) : tensor<?x2x32xi1>
    %10 = arith.constant 127.0 : f32
    %mapped_3 = linalg.generic {indexing_maps = [#ijk, #ijk], iterator_types = ["parallel", "parallel", "parallel"]} ins(%mapped_2 : tensor<?x2x32xf32>) outs(%empty_1 : tensor<?x2x32xi1>) {
    ^bb0(%11: f32, %12: i1):
      %13 = arith.cmpf ole, %11, %10 : f32
      linalg.yield %13 : i1
    } -> tensor<?x2x32xi1>
    %zero = arith.constant 0.0 : f32
    %mapped_4 = linalg.generic {indexing_maps = [#ijk, #ijk, #ijk], iterator_types = ["parallel", "parallel", "parallel"]} ins(%mapped_3, %mapped_1 : tensor<?x2x32xi1>, tensor<?x2x32xf32>) outs(%empty : tensor<?x2x32xf32>) {
    ^bb0(%14: i1, %15: f32, %16: f32):
      %17 = arith.select %14, %15, %zero : f32
      linalg.yield %17 : f32
    } -> tensor<?x2x32xf32>
    %empty_2 = tensor.empty(%size_in) : tensor<?x2x32xi8>
    %mapped_5 = linalg.generic {indexing_maps = [#ijk, #ijk], iterator_types = ["parallel", "parallel", "parallel"]} ins(%mapped_4 : tensor<?x2x32xf32>) outs(%empty_2 : tensor<?x2x32xi8>) {
    ^bb0(%18: f32, %19: i8):
      %20 = arith.fptosi %18 : f32 to i32
      %21 = arith.trunci %20 : i32 to i8
      linalg.yield %21 : i8
    } -> tensor<?x2x32xi8>
    %flat = tensor.collapse_shape %mapped_5 [[0], [1, 2]] : tensor<?x2x32xi8> into tensor<?x64xi8>
    kernel.yield %flat : tensor<?x64xi8>
  }
  %stored_3 = kernel.fused (%size_in = %size : index, %stored_in = %stored : tensor<?x2xf32>) -> (tensor<?x2xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x2xf32>
    %0 = arith.constant 127.0 : f32
    %mapped = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%stored_in : tensor<?x2xf32>) outs(%empty : tensor<?x2xf32>) {
    ^bb0(%1: f32, %2: f32):
      %3 = arith.divf %1, %0 : f32
      linalg.yield %3 : f32
    } -> tensor<?x2xf32>
    kernel.yield %mapped : tensor<?x2xf32>
  }
  %w = arith.constant dense<16> : tensor<32x2x32xi8>
  %w_1 = arith.constant dense<0.1> : tensor<32x2xf32>
  %y = kernel.fused (%size_in = %size : index, %stored_in = %stored_2 : tensor<?x64xi8>, %stored_in_1 = %stored_3 : tensor<?x2xf32>, %w_in = %w : tensor<32x2x32xi8>, %w_in_1 = %w_1 : tensor<32x2xf32>) -> (tensor<?x32xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x32xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x32xf32>) -> tensor<?x32xf32>
    %reduced = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, ((d2 * 32) + d3))>, #ijkl_to_ik, #ijkl_to_jkl, #ijkl_to_jk, #ijkl_to_ij], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%stored_in, %stored_in_1, %w_in, %w_in_1 : tensor<?x64xi8>, tensor<?x2xf32>, tensor<32x2x32xi8>, tensor<32x2xf32>) outs(%start : tensor<?x32xf32>) {
    ^bb0(%0: i8, %1: f32, %2: i8, %3: f32, %4: f32):
      %5 = arith.sitofp %0 : i8 to f32
      %6 = arith.mulf %5, %1 : f32
      %7 = arith.uitofp %2 : i8 to f32
      %8 = arith.mulf %7, %3 : f32
      %9 = arith.mulf %6, %8 : f32
      %10 = arith.addf %4, %9 : f32
      linalg.yield %10 : f32
    } -> tensor<?x32xf32>
    kernel.yield %reduced : tensor<?x32xf32>
  }
  return %y : tensor<?x32xf32>
}

// CHECK-LABEL: @floats_that_sixteen_bits_hold_lie_in_those
// CHECK: width = 16, storage = f16>
// CHECK-NOT: few_rows
// ROUNDED-LABEL: @floats_that_sixteen_bits_hold_lie_in_those
// ROUNDED: group = 2, storage = bf16>
func.func @floats_that_sixteen_bits_hold_lie_in_those(%x: tensor<?x128xf32>) -> tensor<?x128xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x128xf32>
  %w = arith.constant dense<1025.0> : tensor<128x128xf32>
  %y = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x128xf32>, %w_in = %w : tensor<128x128xf32>) -> (tensor<?x128xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x128xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x128xf32>) -> tensor<?x128xf32>
    %sums = linalg.matmul ins(%x_in, %w_in : tensor<?x128xf32>, tensor<128x128xf32>) outs(%start : tensor<?x128xf32>) -> tensor<?x128xf32>
    kernel.yield %sums : tensor<?x128xf32>
  }
  return %y : tensor<?x128xf32>
}

// CHECK-LABEL: @other_floats_do_not
// CHECK: width = 16>
func.func @other_floats_do_not(%x: tensor<?x128xf32>) -> tensor<?x128xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x128xf32>
  %w = arith.constant dense<2049.0> : tensor<128x128xf32>
  %y = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x128xf32>, %w_in = %w : tensor<128x128xf32>) -> (tensor<?x128xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x128xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x128xf32>) -> tensor<?x128xf32>
    %sums = linalg.matmul ins(%x_in, %w_in : tensor<?x128xf32>, tensor<128x128xf32>) outs(%start : tensor<?x128xf32>) -> tensor<?x128xf32>
    kernel.yield %sums : tensor<?x128xf32>
  }
  return %y : tensor<?x128xf32>
}

// CHECK-LABEL: @a_table_is_widened_as_it_is_looked_up
// CHECK: tensor.extract {{.*}} : tensor<512x32xbf16>
// CHECK: arith.extf
func.func @a_table_is_widened_as_it_is_looked_up(%i: tensor<?xi64>) -> tensor<?x32xf32> {
  %stored = kernel.fused (%i_in = %i : tensor<?xi64>) -> (tensor<i1>) {
    %empty = tensor.empty() : tensor<i1>
    %0 = arith.constant true
    %start = linalg.fill ins(%0 : i1) outs(%empty : tensor<i1>) -> tensor<i1>
    %1 = arith.constant -512 : i64
    %2 = arith.constant 512 : i64
    %reduced = linalg.generic {indexing_maps = [#i, #i_to_point], iterator_types = ["reduction"]} ins(%i_in : tensor<?xi64>) outs(%start : tensor<i1>) {
    ^bb0(%3: i64, %4: i1):
      %5 = arith.cmpi sge, %3, %1 : i64
      %6 = arith.cmpi slt, %3, %2 : i64
      %7 = arith.andi %5, %6 : i1
      %8 = arith.andi %4, %7 : i1
      linalg.yield %8 : i1
    } -> tensor<i1>
    kernel.yield %reduced : tensor<i1>
  }
  %0 = tensor.extract %stored[] : tensor<i1>
  cf.assert %0, "a.mlir:3: an index is out of range for an axis of size 512"
  %w = arith.constant dense<1.5> : tensor<512x32xbf16>
  %c0 = arith.constant 0 : index
  %size = tensor.dim %i, %c0 : tensor<?xi64>
  %y = kernel.fused (%size_in = %size : index, %i_in = %i : tensor<?xi64>, %w_in = %w : tensor<512x32xbf16>) -> (tensor<?x32xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x32xf32>
    %1 = arith.constant 0 : i64
    %2 = arith.constant 512 : i64
    %mapped = linalg.generic {indexing_maps = [#ij_to_i, #ij], iterator_types = ["parallel", "parallel"]} ins(%i_in : tensor<?xi64>) outs(%empty : tensor<?x32xf32>) {
    ^bb0(%3: i64, %4: f32):
      %5 = linalg.index 1 : index
      %6 = arith.cmpi slt, %3, %1 : i64
      %7 = arith.addi %3, %2 : i64
      %8 = arith.select %6, %7, %3 : i64
      %9 = arith.index_cast %8 : i64 to index
      %10 = tensor.extract %w_in[%9, %5] : tensor<512x32xbf16>
      %11 = arith.extf %10 : bf16 to f32
      linalg.yield %11 : f32
    } -> tensor<?x32xf32>
    kernel.yield %mapped : tensor<?x32xf32>
  }
  return %y : tensor<?x32xf32>
}

// CHECK-LABEL: @open_rows_may_be_too_few_to_pack_for
// CHECK: few_rows = <loops =
// ROUNDED-LABEL: @open_rows_may_be_too_few_to_pack_for
// ROUNDED: width = 64, by_panel = true>
func.func @open_rows_may_be_too_few_to_pack_for(%x: tensor<?x64xf32>, %w: tensor<64x128xf32>) -> tensor<?x128xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x64xf32>
  %y = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x64xf32>, %w_in = %w : tensor<64x128xf32>) -> (tensor<?x128xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x128xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x128xf32>) -> tensor<?x128xf32>
    %sums = linalg.matmul ins(%x_in, %w_in : tensor<?x64xf32>, tensor<64x128xf32>) outs(%start : tensor<?x128xf32>) -> tensor<?x128xf32>
    kernel.yield %sums : tensor<?x128xf32>
  }
  return %y : tensor<?x128xf32>
}
