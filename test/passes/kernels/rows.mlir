// RUN: unspool-opt %s -p 'set-target{cpu=avx2},fuse-rows' | filecheck %s
// RUN: unspool-opt %s -p 'set-target{cpu=avx2},fuse-rows,schedule-kernels,emit-kernels' | filecheck %s --check-prefix=CALLS

#ij = affine_map<(i, j) -> (i, j)>
#ij_to_0j = affine_map<(i, j) -> (0, j)>
#ij_to_i = affine_map<(i, j) -> (i)>
#ij_to_i0 = affine_map<(i, j) -> (i, 0)>
#ij_to_ji = affine_map<(i, j) -> (j, i)>
#ijk = affine_map<(i, j, k) -> (i, j, k)>
#ijk_to_ij = affine_map<(i, j, k) -> (i, j)>
#ijk_to_ij0 = affine_map<(i, j, k) -> (i, j, 0)>

// CHECK-LABEL: @softmax_is_one_kernel
// CHECK:      %[[Y:.*]] = kernel.rows -> (tensor<?x?xf32>) attributes {axes = 1 : i64}
// CHECK-COUNT-4: kernel.fused
// CHECK-NOT:  kernel.fused
// CHECK:      return %[[Y]]
// CALLS-LABEL: @softmax_is_one_kernel
// CALLS:      func.call @rows_0
// CALLS-NOT:  func.call
func.func @softmax_is_one_kernel(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x?xf32>
  %stored = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x?xf32>) -> (tensor<?xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?xf32>
    %lowest = arith.constant 0xff800000 : f32
    %start = linalg.fill ins(%lowest : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
    %reduced = linalg.generic {indexing_maps = [#ij, #ij_to_i], iterator_types = ["parallel", "reduction"]} ins(%x_in : tensor<?x?xf32>) outs(%start : tensor<?xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.maximumf %1, %0 fastmath<nsz> : f32
      linalg.yield %2 : f32
    } -> tensor<?xf32>
    kernel.yield %reduced : tensor<?xf32>
  }
  %c1 = arith.constant 1 : index
  %size_1 = tensor.dim %x, %c1 : tensor<?x?xf32>
  %stored_1 = kernel.fused (%stored_in = %stored : tensor<?xf32>, %size_in = %size : index, %size_in_1 = %size_1 : index, %x_in = %x : tensor<?x?xf32>) -> (tensor<?x?xf32>) {
    %split = tensor.expand_shape %stored_in [[0, 1]] output_shape [%size_in, 1] : tensor<?xf32> into tensor<?x1xf32>
    %empty = tensor.empty(%size_in, %size_in_1) : tensor<?x?xf32>
    %mapped = linalg.generic {indexing_maps = [#ij, #ij_to_i0, #ij], iterator_types = ["parallel", "parallel"]} ins(%x_in, %split : tensor<?x?xf32>, tensor<?x1xf32>) outs(%empty : tensor<?x?xf32>) {
    ^bb0(%0: f32, %1: f32, %2: f32):
      %3 = arith.subf %0, %1 : f32
      %4 = math.exp %3 : f32
      linalg.yield %4 : f32
    } -> tensor<?x?xf32>
    kernel.yield %mapped : tensor<?x?xf32>
  }
  %stored_2 = kernel.fused (%size_in = %size : index, %stored_in = %stored_1 : tensor<?x?xf32>) -> (tensor<?x1xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
    %reduced = linalg.generic {indexing_maps = [#ij, #ij_to_i], iterator_types = ["parallel", "reduction"]} ins(%stored_in : tensor<?x?xf32>) outs(%start : tensor<?xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.addf %1, %0 : f32
      linalg.yield %2 : f32
    } -> tensor<?xf32>
    %split = tensor.expand_shape %reduced [[0, 1]] output_shape [%size_in, 1] : tensor<?xf32> into tensor<?x1xf32>
    %empty_1 = tensor.empty(%size_in) : tensor<?x1xf32>
    %3 = arith.constant 1.0 : f32
    %mapped = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%split : tensor<?x1xf32>) outs(%empty_1 : tensor<?x1xf32>) {
    ^bb0(%4: f32, %5: f32):
      %6 = arith.divf %3, %4 : f32
      linalg.yield %6 : f32
    } -> tensor<?x1xf32>
    kernel.yield %mapped : tensor<?x1xf32>
  }
  %y = kernel.fused (%size_in = %size : index, %size_in_1 = %size_1 : index, %stored_in = %stored_1 : tensor<?x?xf32>, %stored_in_1 = %stored_2 : tensor<?x1xf32>) -> (tensor<?x?xf32>) {
    %empty = tensor.empty(%size_in, %size_in_1) : tensor<?x?xf32>
    %mapped = linalg.generic {indexing_maps = [#ij, #ij_to_i0, #ij], iterator_types = ["parallel", "parallel"]} ins(%stored_in, %stored_in_1 : tensor<?x?xf32>, tensor<?x1xf32>) outs(%empty : tensor<?x?xf32>) {
    ^bb0(%0: f32, %1: f32, %2: f32):
      %3 = arith.mulf %0, %1 : f32
      linalg.yield %3 : f32
    } -> tensor<?x?xf32>
    kernel.yield %mapped : tensor<?x?xf32>
  }
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @attention_never_stores_its_scores
// CHECK-NEXT: kernel.rows -> (tensor<4x100x32xf32>) attributes {axes = 2 : i64}
// CALLS-LABEL: @attention_never_stores_its_scores
// CALLS-NOT:  memref<4x100x100xf32>
// CALLS:      func.call @attention_0
// CALLS-NOT:  func.call
func.func @attention_never_stores_its_scores(%q: tensor<4x100x32xf32>, %k: tensor<4x32x100xf32>, %v: tensor<4x100x32xf32>) -> tensor<4x100x32xf32> {
  %stored = kernel.fused (%q_in = %q : tensor<4x100x32xf32>, %k_in = %k : tensor<4x32x100xf32>) -> (tensor<4x100x100xf32>) attributes {packing = #kernel.packing<operand = 1, column = 2, depth = [3], width = 16>} {
    %empty = tensor.empty() : tensor<4x100x100xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<4x100x100xf32>) -> tensor<4x100x100xf32>
    %sums = linalg.batch_matmul ins(%q_in, %k_in : tensor<4x100x32xf32>, tensor<4x32x100xf32>) outs(%start : tensor<4x100x100xf32>) -> tensor<4x100x100xf32>
    kernel.yield %sums : tensor<4x100x100xf32>
  }
  %stored_1 = kernel.fused (%stored_in = %stored : tensor<4x100x100xf32>) -> (tensor<4x100xf32>) {
    %empty = tensor.empty() : tensor<4x100xf32>
    %lowest = arith.constant 0xff800000 : f32
    %start = linalg.fill ins(%lowest : f32) outs(%empty : tensor<4x100xf32>) -> tensor<4x100xf32>
    %reduced = linalg.generic {indexing_maps = [#ijk, #ijk_to_ij], iterator_types = ["parallel", "parallel", "reduction"]} ins(%stored_in : tensor<4x100x100xf32>) outs(%start : tensor<4x100xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.maximumf %1, %0 fastmath<nsz> : f32
      linalg.yield %2 : f32
    } -> tensor<4x100xf32>
    kernel.yield %reduced : tensor<4x100xf32>
  }
  %stored_2 = kernel.fused (%stored_in = %stored_1 : tensor<4x100xf32>, %stored_in_1 = %stored : tensor<4x100x100xf32>) -> (tensor<4x100x100xf32>) {
    %split = tensor.expand_shape %stored_in [[0], [1, 2]] output_shape [4, 100, 1] : tensor<4x100xf32> into tensor<4x100x1xf32>
    %empty = tensor.empty() : tensor<4x100x100xf32>
    %mapped = linalg.generic {indexing_maps = [#ijk, #ijk_to_ij0, #ijk], iterator_types = ["parallel", "parallel", "parallel"]} ins(%stored_in_1, %split : tensor<4x100x100xf32>, tensor<4x100x1xf32>) outs(%empty : tensor<4x100x100xf32>) {
    ^bb0(%0: f32, %1: f32, %2: f32):
      %3 = arith.subf %0, %1 : f32
      %4 = math.exp %3 : f32
      linalg.yield %4 : f32
    } -> tensor<4x100x100xf32>
    kernel.yield %mapped : tensor<4x100x100xf32>
  }
  %stored_3 = kernel.fused (%stored_in = %stored_2 : tensor<4x100x100xf32>) -> (tensor<4x100x1xf32>) {
    %empty = tensor.empty() : tensor<4x100xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<4x100xf32>) -> tensor<4x100xf32>
    %reduced = linalg.generic {indexing_maps = [#ijk, #ijk_to_ij], iterator_types = ["parallel", "parallel", "reduction"]} ins(%stored_in : tensor<4x100x100xf32>) outs(%start : tensor<4x100xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.addf %1, %0 : f32
      linalg.yield %2 : f32
    } -> tensor<4x100xf32>
    %split = tensor.expand_shape %reduced [[0], [1, 2]] output_shape [4, 100, 1] : tensor<4x100xf32> into tensor<4x100x1xf32>
    %empty_1 = tensor.empty() : tensor<4x100x1xf32>
    %3 = arith.constant 1.0 : f32
    %mapped = linalg.generic {indexing_maps = [#ijk, #ijk], iterator_types = ["parallel", "parallel", "parallel"]} ins(%split : tensor<4x100x1xf32>) outs(%empty_1 : tensor<4x100x1xf32>) {
    ^bb0(%4: f32, %5: f32):
      %6 = arith.divf %3, %4 : f32
      linalg.yield %6 : f32
    } -> tensor<4x100x1xf32>
    kernel.yield %mapped : tensor<4x100x1xf32>
  }
  %stored_4 = kernel.fused (%stored_in = %stored_2 : tensor<4x100x100xf32>, %stored_in_1 = %stored_3 : tensor<4x100x1xf32>) -> (tensor<4x100x100xf32>) {
    %empty = tensor.empty() : tensor<4x100x100xf32>
    %mapped = linalg.generic {indexing_maps = [#ijk, #ijk_to_ij0, #ijk], iterator_types = ["parallel", "parallel", "parallel"]} ins(%stored_in, %stored_in_1 : tensor<4x100x100xf32>, tensor<4x100x1xf32>) outs(%empty : tensor<4x100x100xf32>) {
    ^bb0(%0: f32, %1: f32, %2: f32):
      %3 = arith.mulf %0, %1 : f32
      linalg.yield %3 : f32
    } -> tensor<4x100x100xf32>
    kernel.yield %mapped : tensor<4x100x100xf32>
  }
  %y = kernel.fused (%stored_in = %stored_4 : tensor<4x100x100xf32>, %v_in = %v : tensor<4x100x32xf32>) -> (tensor<4x100x32xf32>) attributes {packing = #kernel.packing<operand = 1, column = 2, depth = [3], width = 16>} {
    %empty = tensor.empty() : tensor<4x100x32xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<4x100x32xf32>) -> tensor<4x100x32xf32>
    %sums = linalg.batch_matmul ins(%stored_in, %v_in : tensor<4x100x100xf32>, tensor<4x100x32xf32>) outs(%start : tensor<4x100x32xf32>) -> tensor<4x100x32xf32>
    kernel.yield %sums : tensor<4x100x32xf32>
  }
  return %y : tensor<4x100x32xf32>
}

// CHECK-LABEL: @columns_are_not_rows
// CHECK-NOT:  kernel.rows
// CHECK:      return
// CALLS-LABEL: @columns_are_not_rows
// CALLS:      func.call @reduction_0
func.func @columns_are_not_rows(%x: tensor<100x100xf32>) -> tensor<100x100xf32> {
  %stored = kernel.fused (%x_in = %x : tensor<100x100xf32>) -> (tensor<100xf32>) {
    %empty = tensor.empty() : tensor<100xf32>
    %lowest = arith.constant 0xff800000 : f32
    %start = linalg.fill ins(%lowest : f32) outs(%empty : tensor<100xf32>) -> tensor<100xf32>
    %reduced = linalg.generic {indexing_maps = [#ij_to_ji, #ij_to_i], iterator_types = ["parallel", "reduction"]} ins(%x_in : tensor<100x100xf32>) outs(%start : tensor<100xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.maximumf %1, %0 fastmath<nsz> : f32
      linalg.yield %2 : f32
    } -> tensor<100xf32>
    kernel.yield %reduced : tensor<100xf32>
  }
  %stored_1 = kernel.fused (%stored_in = %stored : tensor<100xf32>, %x_in = %x : tensor<100x100xf32>) -> (tensor<100x100xf32>) {
    %split = tensor.expand_shape %stored_in [[0, 1]] output_shape [1, 100] : tensor<100xf32> into tensor<1x100xf32>
    %empty = tensor.empty() : tensor<100x100xf32>
    %mapped = linalg.generic {indexing_maps = [#ij, #ij_to_0j, #ij], iterator_types = ["parallel", "parallel"]} ins(%x_in, %split : tensor<100x100xf32>, tensor<1x100xf32>) outs(%empty : tensor<100x100xf32>) {
    ^bb0(%0: f32, %1: f32, %2: f32):
      %3 = arith.subf %0, %1 : f32
      %4 = math.exp %3 : f32
      linalg.yield %4 : f32
    } -> tensor<100x100xf32>
    kernel.yield %mapped : tensor<100x100xf32>
  }
  %stored_2 = kernel.fused (%stored_in = %stored_1 : tensor<100x100xf32>) -> (tensor<1x100xf32>) {
    %empty = tensor.empty() : tensor<100xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<100xf32>) -> tensor<100xf32>
    %reduced = linalg.generic {indexing_maps = [#ij_to_ji, #ij_to_i], iterator_types = ["parallel", "reduction"]} ins(%stored_in : tensor<100x100xf32>) outs(%start : tensor<100xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.addf %1, %0 : f32
      linalg.yield %2 : f32
    } -> tensor<100xf32>
    %split = tensor.expand_shape %reduced [[0, 1]] output_shape [1, 100] : tensor<100xf32> into tensor<1x100xf32>
    %empty_1 = tensor.empty() : tensor<1x100xf32>
    %3 = arith.constant 1.0 : f32
    %mapped = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%split : tensor<1x100xf32>) outs(%empty_1 : tensor<1x100xf32>) {
    ^bb0(%4: f32, %5: f32):
      %6 = arith.divf %3, %4 : f32
      linalg.yield %6 : f32
    } -> tensor<1x100xf32>
    kernel.yield %mapped : tensor<1x100xf32>
  }
  %y = kernel.fused (%stored_in = %stored_1 : tensor<100x100xf32>, %stored_in_1 = %stored_2 : tensor<1x100xf32>) -> (tensor<100x100xf32>) {
    %empty = tensor.empty() : tensor<100x100xf32>
    %mapped = linalg.generic {indexing_maps = [#ij, #ij_to_0j, #ij], iterator_types = ["parallel", "parallel"]} ins(%stored_in, %stored_in_1 : tensor<100x100xf32>, tensor<1x100xf32>) outs(%empty : tensor<100x100xf32>) {
    ^bb0(%0: f32, %1: f32, %2: f32):
      %3 = arith.mulf %0, %1 : f32
      linalg.yield %3 : f32
    } -> tensor<100x100xf32>
    kernel.yield %mapped : tensor<100x100xf32>
  }
  return %y : tensor<100x100xf32>
}
