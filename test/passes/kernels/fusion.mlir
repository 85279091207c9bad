// RUN: unspool-opt %s -p fuse-kernels | filecheck %s

#i = affine_map<(i) -> (i)>
#ij = affine_map<(i, j) -> (i, j)>
#ij_to_j = affine_map<(i, j) -> (j)>
#ijklmno_to_ijkl = affine_map<(i, j, k, l, m, n, o) -> (i, j, k, l)>
#ijklmno_to_jmno = affine_map<(i, j, k, l, m, n, o) -> (j, m, n, o)>

// CHECK-LABEL: @bias_and_activation_join_the_product
// CHECK:      kernel.fused
// CHECK-NOT:  kernel.yield
// CHECK:        linalg.matmul
// CHECK-NOT:  kernel.yield
// CHECK:        arith.select
// CHECK:        kernel.yield
// CHECK-NOT:  kernel.fused
func.func @bias_and_activation_join_the_product(%x: tensor<8x4xf32>, %w: tensor<4x5xf32>, %b: tensor<5xf32>) -> tensor<8x5xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<8x5xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<8x5xf32>) -> tensor<8x5xf32>
  %sums = linalg.matmul ins(%x, %w : tensor<8x4xf32>, tensor<4x5xf32>) outs(%start : tensor<8x5xf32>) -> tensor<8x5xf32>
  %mapped = linalg.generic {indexing_maps = [#ij, #ij_to_j, #ij], iterator_types = ["parallel", "parallel"]} ins(%sums, %b : tensor<8x5xf32>, tensor<5xf32>) outs(%empty : tensor<8x5xf32>) {
  ^bb0(%0: f32, %1: f32, %2: f32):
    %3 = arith.addf %0, %1 : f32
    linalg.yield %3 : f32
  } -> tensor<8x5xf32>
  %mapped_1 = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%mapped : tensor<8x5xf32>) outs(%empty : tensor<8x5xf32>) {
  ^bb0(%4: f32, %5: f32):
    %6 = arith.cmpf olt, %4, %zero : f32
    %7 = arith.select %6, %zero, %4 : f32
    linalg.yield %7 : f32
  } -> tensor<8x5xf32>
  return %mapped_1 : tensor<8x5xf32>
}

// CHECK-LABEL: @a_view_is_repeated_in_each_reader
// CHECK:      kernel.fused ({{.*}} = %x : tensor<8xf32>)
// CHECK-NEXT:   tensor.extract_slice
// CHECK:      kernel.fused ({{.*}} = %x : tensor<8xf32>)
// CHECK-NEXT:   tensor.extract_slice
func.func @a_view_is_repeated_in_each_reader(%x: tensor<8xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %part = tensor.extract_slice %x[1] [4] [2] : tensor<8xf32> to tensor<4xf32>
  %empty = tensor.empty() : tensor<4xf32>
  %mapped = linalg.generic {indexing_maps = [#i, #i], iterator_types = ["parallel"]} ins(%part : tensor<4xf32>) outs(%empty : tensor<4xf32>) {
  ^bb0(%0: f32, %1: f32):
    %2 = math.exp %0 : f32
    linalg.yield %2 : f32
  } -> tensor<4xf32>
  %mapped_1 = linalg.generic {indexing_maps = [#i, #i], iterator_types = ["parallel"]} ins(%part : tensor<4xf32>) outs(%empty : tensor<4xf32>) {
  ^bb0(%3: f32, %4: f32):
    %5 = math.log %3 : f32
    linalg.yield %5 : f32
  } -> tensor<4xf32>
  return %mapped, %mapped_1 : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @a_broadcast_value_is_not_computed_again
// CHECK:      math.exp
// CHECK:      kernel.yield
// CHECK:      kernel.fused
// CHECK:      arith.mulf
func.func @a_broadcast_value_is_not_computed_again(%x: tensor<8x4xf32>, %s: tensor<4xf32>) -> tensor<8x4xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %mapped = linalg.generic {indexing_maps = [#i, #i], iterator_types = ["parallel"]} ins(%s : tensor<4xf32>) outs(%empty : tensor<4xf32>) {
  ^bb0(%0: f32, %1: f32):
    %2 = math.exp %0 : f32
    linalg.yield %2 : f32
  } -> tensor<4xf32>
  %empty_1 = tensor.empty() : tensor<8x4xf32>
  %mapped_1 = linalg.generic {indexing_maps = [#ij, #ij_to_j, #ij], iterator_types = ["parallel", "parallel"]} ins(%x, %mapped : tensor<8x4xf32>, tensor<4xf32>) outs(%empty_1 : tensor<8x4xf32>) {
  ^bb0(%3: f32, %4: f32, %5: f32):
    %6 = arith.mulf %3, %4 : f32
    linalg.yield %6 : f32
  } -> tensor<8x4xf32>
  return %mapped_1 : tensor<8x4xf32>
}

// CHECK-LABEL: @a_result_that_is_also_used_is_stored
// CHECK:      %[[FIRST:.*]] = kernel.fused
// CHECK:      math.exp
// CHECK:      %[[SECOND:.*]] = kernel.fused
// CHECK-NOT:  math.exp
// CHECK:      return %[[FIRST]], %[[SECOND]]
func.func @a_result_that_is_also_used_is_stored(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %empty = tensor.empty() : tensor<4xf32>
  %mapped = linalg.generic {indexing_maps = [#i, #i], iterator_types = ["parallel"]} ins(%x : tensor<4xf32>) outs(%empty : tensor<4xf32>) {
  ^bb0(%0: f32, %1: f32):
    %2 = math.exp %0 : f32
    linalg.yield %2 : f32
  } -> tensor<4xf32>
  %mapped_1 = linalg.generic {indexing_maps = [#i, #i], iterator_types = ["parallel"]} ins(%mapped : tensor<4xf32>) outs(%empty : tensor<4xf32>) {
  ^bb0(%3: f32, %4: f32):
    %5 = arith.negf %3 : f32
    linalg.yield %5 : f32
  } -> tensor<4xf32>
  return %mapped, %mapped_1 : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @a_reshape_alone_needs_no_kernel
// CHECK-NOT:  kernel.fused
// CHECK:      return
func.func @a_reshape_alone_needs_no_kernel(%x: tensor<8x4xf32>) -> tensor<32xf32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<8x4xf32> into tensor<32xf32>
  return %flat : tensor<32xf32>
}

// CHECK-LABEL: @a_map_is_computed_in_its_place_in_a_concatenation
// CHECK: kernel.fused
// CHECK-NOT: kernel.yield
// CHECK: tensor.concat
func.func @a_map_is_computed_in_its_place_in_a_concatenation(%x: tensor<4x8xf32>) -> tensor<4x16xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<4x8xf32>
  %mapped = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%x : tensor<4x8xf32>) outs(%empty : tensor<4x8xf32>) {
  ^bb0(%0: f32, %1: f32):
    %2 = arith.cmpf olt, %0, %zero : f32
    %3 = arith.select %2, %zero, %0 : f32
    linalg.yield %3 : f32
  } -> tensor<4x8xf32>
  %joined = tensor.concat dim(1) %mapped, %x : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x16xf32>
  return %joined : tensor<4x16xf32>
}

// CHECK-LABEL: @but_an_epilogue_stays_with_its_reduction
// CHECK: linalg.matmul
// CHECK-NOT: kernel.yield
// CHECK: linalg.generic
// CHECK: kernel.yield
// CHECK: tensor.concat
func.func @but_an_epilogue_stays_with_its_reduction(%x: tensor<8x8xf32>) -> tensor<8x16xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<8x8xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<8x8xf32>) -> tensor<8x8xf32>
  %sums = linalg.matmul ins(%x, %x : tensor<8x8xf32>, tensor<8x8xf32>) outs(%start : tensor<8x8xf32>) -> tensor<8x8xf32>
  %mapped = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%sums : tensor<8x8xf32>) outs(%empty : tensor<8x8xf32>) {
  ^bb0(%0: f32, %1: f32):
    %2 = arith.cmpf olt, %0, %zero : f32
    %3 = arith.select %2, %zero, %0 : f32
    linalg.yield %3 : f32
  } -> tensor<8x8xf32>
  %joined = tensor.concat dim(1) %mapped, %x : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x16xf32>
  return %joined : tensor<8x16xf32>
}

// CHECK-LABEL: @a_line_of_three_byte_taps_becomes_four
// CHECK: tensor<64x3x3x4xi8>
func.func @a_line_of_three_byte_taps_becomes_four(%x: tensor<1x3x30x30xi8> {onnx.type = ui8}) -> tensor<1x64x28x28xi32> {
  %0 = arith.constant 0 : i32
  %empty = tensor.empty() : tensor<1x64x28x28xi32>
  %start = linalg.fill ins(%0 : i32) outs(%empty : tensor<1x64x28x28xi32>) -> tensor<1x64x28x28xi32>
  %w = arith.constant dense<100> : tensor<64x3x3x3xi8>
  %reduced = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d4, (d2 + d5), (d3 + d6))>, #ijklmno_to_jmno, #ijklmno_to_ijkl], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]} ins(%x, %w : tensor<1x3x30x30xi8>, tensor<64x3x3x3xi8>) outs(%start : tensor<1x64x28x28xi32>) {
  ^bb0(%1: i8, %2: i8, %3: i32):
    %4 = arith.extui %1 : i8 to i32
    %5 = arith.extsi %2 : i8 to i32
    %6 = arith.muli %4, %5 : i32
    %7 = arith.addi %3, %6 : i32
    linalg.yield %7 : i32
  } -> tensor<1x64x28x28xi32>
  return %reduced : tensor<1x64x28x28xi32>
}

// CHECK-LABEL: @but_many_channels_make_the_runs_themselves
// CHECK-NOT: x3x4xi8>
// CHECK: return
func.func @but_many_channels_make_the_runs_themselves(%x: tensor<1x16x30x30xi8> {onnx.type = ui8}) -> tensor<1x64x28x28xi32> {
  %0 = arith.constant 0 : i32
  %empty = tensor.empty() : tensor<1x64x28x28xi32>
  %start = linalg.fill ins(%0 : i32) outs(%empty : tensor<1x64x28x28xi32>) -> tensor<1x64x28x28xi32>
  %w = arith.constant dense<100> : tensor<64x16x3x3xi8>
  %reduced = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d4, (d2 + d5), (d3 + d6))>, #ijklmno_to_jmno, #ijklmno_to_ijkl], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]} ins(%x, %w : tensor<1x16x30x30xi8>, tensor<64x16x3x3xi8>) outs(%start : tensor<1x64x28x28xi32>) {
  ^bb0(%1: i8, %2: i8, %3: i32):
    %4 = arith.extui %1 : i8 to i32
    %5 = arith.extsi %2 : i8 to i32
    %6 = arith.muli %4, %5 : i32
    %7 = arith.addi %3, %6 : i32
    linalg.yield %7 : i32
  } -> tensor<1x64x28x28xi32>
  return %reduced : tensor<1x64x28x28xi32>
}

// CHECK-LABEL: @a_shuffle_selects_among_the_parts
// CHECK-NOT: tensor.concat
// CHECK: arith.select
// CHECK-NOT: kernel.fused
// CHECK: return
func.func @a_shuffle_selects_among_the_parts(%a: tensor<5x8xf32>, %b: tensor<5x8xf32>) -> tensor<5x8x2xf32> {
  %joined = tensor.concat dim(1) %a, %b : (tensor<5x8xf32>, tensor<5x8xf32>) -> tensor<5x16xf32>
  %split = tensor.expand_shape %joined [[0], [1, 2]] output_shape [5, 2, 8] : tensor<5x16xf32> into tensor<5x2x8xf32>
  %empty = tensor.empty() : tensor<5x8x2xf32>
  %turned = linalg.transpose ins(%split : tensor<5x2x8xf32>) outs(%empty : tensor<5x8x2xf32>) permutation = [0, 2, 1]
  return %turned : tensor<5x8x2xf32>
}

// CHECK-LABEL: @unless_they_differ_in_size
// CHECK: tensor.concat
func.func @unless_they_differ_in_size(%a: tensor<5x7xf32>, %b: tensor<5x9xf32>) -> tensor<5x8x2xf32> {
  %joined = tensor.concat dim(1) %a, %b : (tensor<5x7xf32>, tensor<5x9xf32>) -> tensor<5x16xf32>
  %split = tensor.expand_shape %joined [[0], [1, 2]] output_shape [5, 2, 8] : tensor<5x16xf32> into tensor<5x2x8xf32>
  %empty = tensor.empty() : tensor<5x8x2xf32>
  %turned = linalg.transpose ins(%split : tensor<5x2x8xf32>) outs(%empty : tensor<5x8x2xf32>) permutation = [0, 2, 1]
  return %turned : tensor<5x8x2xf32>
}

// CHECK-LABEL: @narrow_weights_are_widened_inside_the_product
// CHECK:       kernel.fused
// CHECK:       arith.extf
// CHECK:       kernel.fused ({{.*}}tensor<64x32xbf16>
// CHECK:       arith.extf
// CHECK:       linalg.matmul
// CHECK-NOT:   kernel.fused
// CHECK:       return
func.func @narrow_weights_are_widened_inside_the_product(%x: tensor<8x64xbf16>, %w: tensor<64x32xbf16>) -> tensor<8x32xbf16> {
  %empty = tensor.empty() : tensor<8x64xf32>
  %mapped = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%x : tensor<8x64xbf16>) outs(%empty : tensor<8x64xf32>) {
  ^bb0(%0: bf16, %1: f32):
    %2 = arith.extf %0 : bf16 to f32
    linalg.yield %2 : f32
  } -> tensor<8x64xf32>
  %empty_1 = tensor.empty() : tensor<64x32xf32>
  %mapped_1 = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%w : tensor<64x32xbf16>) outs(%empty_1 : tensor<64x32xf32>) {
  ^bb0(%3: bf16, %4: f32):
    %5 = arith.extf %3 : bf16 to f32
    linalg.yield %5 : f32
  } -> tensor<64x32xf32>
  %zero = arith.constant 0.0 : f32
  %empty_2 = tensor.empty() : tensor<8x32xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty_2 : tensor<8x32xf32>) -> tensor<8x32xf32>
  %sums = linalg.matmul ins(%mapped, %mapped_1 : tensor<8x64xf32>, tensor<64x32xf32>) outs(%start : tensor<8x32xf32>) -> tensor<8x32xf32>
  %empty_3 = tensor.empty() : tensor<8x32xbf16>
  %mapped_2 = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%sums : tensor<8x32xf32>) outs(%empty_3 : tensor<8x32xbf16>) {
  ^bb0(%6: f32, %7: bf16):
    %8 = arith.truncf %6 : f32 to bf16
    linalg.yield %8 : bf16
  } -> tensor<8x32xbf16>
  return %mapped_2 : tensor<8x32xbf16>
}

// CHECK-LABEL: @bytes_are_widened_inside_the_product
// CHECK:       arith.sitofp
// CHECK-NOT:   kernel.fused
// CHECK:       linalg.matmul
func.func @bytes_are_widened_inside_the_product(%x: tensor<8x64xf32>, %w: tensor<64x32xi8>) -> tensor<8x32xf32> {
  %empty = tensor.empty() : tensor<64x32xf32>
  %floats = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%w : tensor<64x32xi8>) outs(%empty : tensor<64x32xf32>) {
  ^bb0(%code: i8, %unused: f32):
    %float = arith.sitofp %code : i8 to f32
    linalg.yield %float : f32
  } -> tensor<64x32xf32>
  %zero = arith.constant 0.0 : f32
  %blank = tensor.empty() : tensor<8x32xf32>
  %start = linalg.fill ins(%zero : f32) outs(%blank : tensor<8x32xf32>) -> tensor<8x32xf32>
  %sums = linalg.matmul ins(%x, %floats : tensor<8x64xf32>, tensor<64x32xf32>) outs(%start : tensor<8x32xf32>) -> tensor<8x32xf32>
  return %sums : tensor<8x32xf32>
}

// CHECK-LABEL: @wider_integers_are_converted_once
// CHECK:       arith.sitofp
// CHECK:       kernel.fused
// CHECK:       linalg.matmul
func.func @wider_integers_are_converted_once(%x: tensor<8x64xf32>, %w: tensor<64x32xi64>) -> tensor<8x32xf32> {
  %empty = tensor.empty() : tensor<64x32xf32>
  %floats = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%w : tensor<64x32xi64>) outs(%empty : tensor<64x32xf32>) {
  ^bb0(%code: i64, %unused: f32):
    %float = arith.sitofp %code : i64 to f32
    linalg.yield %float : f32
  } -> tensor<64x32xf32>
  %zero = arith.constant 0.0 : f32
  %blank = tensor.empty() : tensor<8x32xf32>
  %start = linalg.fill ins(%zero : f32) outs(%blank : tensor<8x32xf32>) -> tensor<8x32xf32>
  %sums = linalg.matmul ins(%x, %floats : tensor<8x64xf32>, tensor<64x32xf32>) outs(%start : tensor<8x32xf32>) -> tensor<8x32xf32>
  return %sums : tensor<8x32xf32>
}
