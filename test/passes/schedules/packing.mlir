// RUN: unspool-opt %s -p 'set-target{cpu=avx2},pack-weights' | filecheck %s --check-prefixes=CHECK,AVX2
// RUN: unspool-opt %s -p 'set-target{cpu="avx512-vnni"},pack-weights' | filecheck %s --check-prefixes=CHECK,AVX512
// RUN: unspool-opt %s -p 'set-target{cpu=avx2},pack-weights,schedule-kernels,emit-kernels' | filecheck %s --check-prefix=EMITTED

#ij = affine_map<(i, j) -> (i, j)>
#ijk_to_ij = affine_map<(i, j, k) -> (i, j)>
#ijk_to_ik = affine_map<(i, j, k) -> (i, k)>
#ijk_to_kj = affine_map<(i, j, k) -> (k, j)>

// CHECK-LABEL: @constants_are_packed_now
// AVX2:   packing = #kernel.packing<operand = 1, column = 1, depth = [2], width = 16>
// AVX512: packing = #kernel.packing<operand = 1, column = 1, depth = [2], width = 64>
// EMITTED-LABEL: @constants_are_packed_now
// EMITTED-NOT: func.call
// EMITTED:     arith.constant {{.*}} : tensor<8x20x16xf32>
// EMITTED:     func.call @matmul_
func.func @constants_are_packed_now(%x: tensor<?x20xf32>) -> tensor<?x128xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x20xf32>
  %w = arith.constant dense<1.0> : tensor<20x128xf32>
  %y = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x20xf32>, %w_in = %w : tensor<20x128xf32>) -> (tensor<?x128xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x128xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x128xf32>) -> tensor<?x128xf32>
    %sums = linalg.matmul ins(%x_in, %w_in : tensor<?x20xf32>, tensor<20x128xf32>) outs(%start : tensor<?x128xf32>) -> tensor<?x128xf32>
    kernel.yield %sums : tensor<?x128xf32>
  }
  return %y : tensor<?x128xf32>
}

// CHECK-LABEL: @an_argument_is_packed_a_panel_at_a_time
// AVX2:   width = 16, by_panel = true>
// AVX512: width = 64, by_panel = true>
// EMITTED-LABEL: @an_argument_is_packed_a_panel_at_a_time
// EMITTED-NOT: func.call @packing_
// EMITTED:     func.call @matmul_{{.*}}memref<127x20xf32>
func.func @an_argument_is_packed_a_panel_at_a_time(%x: tensor<?x20xf32>, %w: tensor<127x20xf32>) -> tensor<?x127xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x20xf32>
  %y = kernel.fused (%w_in = %w : tensor<127x20xf32>, %size_in = %size : index, %x_in = %x : tensor<?x20xf32>) -> (tensor<?x127xf32>) {
    %empty = tensor.empty() : tensor<20x127xf32>
    %turned = linalg.transpose ins(%w_in : tensor<127x20xf32>) outs(%empty : tensor<20x127xf32>) permutation = [1, 0]
    %empty_1 = tensor.empty(%size_in) : tensor<?x127xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty_1 : tensor<?x127xf32>) -> tensor<?x127xf32>
    %sums = linalg.matmul ins(%x_in, %turned : tensor<?x20xf32>, tensor<20x127xf32>) outs(%start : tensor<?x127xf32>) -> tensor<?x127xf32>
    kernel.yield %sums : tensor<?x127xf32>
  }
  return %y : tensor<?x127xf32>
}

// CHECK-LABEL: @other_weights_are_packed_by_a_kernel
// AVX2:   width = 16>
// AVX512: width = 64>
// EMITTED-LABEL: @other_weights_are_packed_by_a_kernel
// EMITTED:     func.call @packing_{{.*}}memref<8x20x16xf32>
// EMITTED:     func.call @matmul_
func.func @other_weights_are_packed_by_a_kernel(%x: tensor<?x20xf32>, %v: tensor<20x127xf32>) -> tensor<?x127xf32> {
  %stored = kernel.fused (%v_in = %v : tensor<20x127xf32>) -> (tensor<20x127xf32>) {
    %empty = tensor.empty() : tensor<20x127xf32>
    %zero = arith.constant 0.0 : f32
    %mapped = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%v_in : tensor<20x127xf32>) outs(%empty : tensor<20x127xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.cmpf olt, %0, %zero : f32
      %3 = arith.select %2, %zero, %0 : f32
      linalg.yield %3 : f32
    } -> tensor<20x127xf32>
    kernel.yield %mapped : tensor<20x127xf32>
  }
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x20xf32>
  %y = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x20xf32>, %stored_in = %stored : tensor<20x127xf32>) -> (tensor<?x127xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x127xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x127xf32>) -> tensor<?x127xf32>
    %sums = linalg.matmul ins(%x_in, %stored_in : tensor<?x20xf32>, tensor<20x127xf32>) outs(%start : tensor<?x127xf32>) -> tensor<?x127xf32>
    kernel.yield %sums : tensor<?x127xf32>
  }
  return %y : tensor<?x127xf32>
}

// CHECK-LABEL: @bytes_are_grouped_for_the_dot_product
// AVX2:   width = 16, group = 2>
// AVX512: width = 64, group = 4>
func.func @bytes_are_grouped_for_the_dot_product(%x: tensor<?x20xi8> {onnx.type = ui8}) -> tensor<?x128xi32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x20xi8>
  %w = arith.constant dense<65> : tensor<20x128xi8>
  %y = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x20xi8>, %w_in = %w : tensor<20x128xi8>) -> (tensor<?x128xi32>) {
    %empty = tensor.empty(%size_in) : tensor<?x128xi32>
    %0 = arith.constant 0 : i32
    %start = linalg.fill ins(%0 : i32) outs(%empty : tensor<?x128xi32>) -> tensor<?x128xi32>
    %reduced = linalg.generic {indexing_maps = [#ijk_to_ik, #ijk_to_kj, #ijk_to_ij], iterator_types = ["parallel", "parallel", "reduction"]} ins(%x_in, %w_in : tensor<?x20xi8>, tensor<20x128xi8>) outs(%start : tensor<?x128xi32>) {
    ^bb0(%1: i8, %2: i8, %3: i32):
      %4 = arith.extui %1 : i8 to i32
      %5 = arith.extsi %2 : i8 to i32
      %6 = arith.muli %4, %5 : i32
      %7 = arith.addi %3, %6 : i32
      linalg.yield %7 : i32
    } -> tensor<?x128xi32>
    kernel.yield %reduced : tensor<?x128xi32>
  }
  return %y : tensor<?x128xi32>
}

// CHECK-LABEL: @seven_bit_weights_are_grouped_by_four_without_vnni_too
// AVX2:   width = 16, group = 4, pairs_fit = true>
// AVX512: width = 64, group = 4>
func.func @seven_bit_weights_are_grouped_by_four_without_vnni_too(%x: tensor<?x20xi8> {onnx.type = ui8}) -> tensor<?x128xi32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x20xi8>
  %w = arith.constant dense<-64> : tensor<20x128xi8>
  %y = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x20xi8>, %w_in = %w : tensor<20x128xi8>) -> (tensor<?x128xi32>) {
    %empty = tensor.empty(%size_in) : tensor<?x128xi32>
    %0 = arith.constant 0 : i32
    %start = linalg.fill ins(%0 : i32) outs(%empty : tensor<?x128xi32>) -> tensor<?x128xi32>
    %reduced = linalg.generic {indexing_maps = [#ijk_to_ik, #ijk_to_kj, #ijk_to_ij], iterator_types = ["parallel", "parallel", "reduction"]} ins(%x_in, %w_in : tensor<?x20xi8>, tensor<20x128xi8>) outs(%start : tensor<?x128xi32>) {
    ^bb0(%1: i8, %2: i8, %3: i32):
      %4 = arith.extui %1 : i8 to i32
      %5 = arith.extsi %2 : i8 to i32
      %6 = arith.muli %4, %5 : i32
      %7 = arith.addi %3, %6 : i32
      linalg.yield %7 : i32
    } -> tensor<?x128xi32>
    kernel.yield %reduced : tensor<?x128xi32>
  }
  return %y : tensor<?x128xi32>
}

// CHECK-LABEL: @one_row_does_not_pay_for_packing
// CHECK-NOT: #kernel.packing
// CHECK:     return
func.func @one_row_does_not_pay_for_packing(%x: tensor<1x20xf32>, %w: tensor<20x128xf32>) -> tensor<1x128xf32> {
  %y = kernel.fused (%x_in = %x : tensor<1x20xf32>, %w_in = %w : tensor<20x128xf32>) -> (tensor<1x128xf32>) {
    %empty = tensor.empty() : tensor<1x128xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x128xf32>) -> tensor<1x128xf32>
    %sums = linalg.matmul ins(%x_in, %w_in : tensor<1x20xf32>, tensor<20x128xf32>) outs(%start : tensor<1x128xf32>) -> tensor<1x128xf32>
    kernel.yield %sums : tensor<1x128xf32>
  }
  return %y : tensor<1x128xf32>
}

// CHECK-LABEL: @one_vector_of_few_columns_beats_joining_lanes_for_short_sums
// CHECK: #kernel.packing
func.func @one_vector_of_few_columns_beats_joining_lanes_for_short_sums(%x: tensor<500x16xf32>, %w: tensor<16x2xf32>) -> tensor<500x2xf32> {
  %y = kernel.fused (%x_in = %x : tensor<500x16xf32>, %w_in = %w : tensor<16x2xf32>) -> (tensor<500x2xf32>) {
    %empty = tensor.empty() : tensor<500x2xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<500x2xf32>) -> tensor<500x2xf32>
    %sums = linalg.matmul ins(%x_in, %w_in : tensor<500x16xf32>, tensor<16x2xf32>) outs(%start : tensor<500x2xf32>) -> tensor<500x2xf32>
    kernel.yield %sums : tensor<500x2xf32>
  }
  return %y : tensor<500x2xf32>
}

// CHECK-LABEL: @but_not_for_long_ones
// AVX512-NOT: #kernel.packing
// CHECK: return
func.func @but_not_for_long_ones(%x: tensor<500x256xf32>, %w: tensor<256x2xf32>) -> tensor<500x2xf32> {
  %y = kernel.fused (%x_in = %x : tensor<500x256xf32>, %w_in = %w : tensor<256x2xf32>) -> (tensor<500x2xf32>) {
    %empty = tensor.empty() : tensor<500x2xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<500x2xf32>) -> tensor<500x2xf32>
    %sums = linalg.matmul ins(%x_in, %w_in : tensor<500x256xf32>, tensor<256x2xf32>) outs(%start : tensor<500x2xf32>) -> tensor<500x2xf32>
    kernel.yield %sums : tensor<500x2xf32>
  }
  return %y : tensor<500x2xf32>
}
