// RUN: unspool-opt %s -p version-broadcasts,version-broadcasts | filecheck %s

#i = affine_map<(i) -> (i)>
#i_to_point = affine_map<(i) -> ()>
#ij = affine_map<(i, j) -> (i, j)>
#ij_to_j = affine_map<(i, j) -> (j)>

// CHECK-LABEL: @the_twin_is_flat_and_keeps_what_was_fused
// CHECK:       scf.if
// CHECK:       kernel.fused {{.*}} -> (tensor<?xf32>)
// CHECK-NOT:   tensor.extract
// CHECK:       arith.addf
// CHECK-NEXT:  math.exp
// CHECK:       else
// CHECK-NOT:   scf.if
// CHECK:       tensor.extract
// CHECK:       return
func.func @the_twin_is_flat_and_keeps_what_was_fused(%a: tensor<?x3xf32>, %b: tensor<?x?xf32>) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %a, %c0 : tensor<?x3xf32>
  %size_1 = tensor.dim %b, %c0 : tensor<?x?xf32>
  %c1 = arith.constant 1 : index
  %0 = arith.cmpi eq, %size_1, %c1 : index
  %1 = arith.select %0, %size, %size_1 : index
  %2 = arith.cmpi eq, %size, %1 : index
  %3 = arith.cmpi eq, %size, %c1 : index
  %4 = arith.ori %2, %3 : i1
  cf.assert %4, "a.mlir:2: shapes [input_0.0, 3] and [input_1.0, input_1.1] do not broadcast"
  %5 = arith.cmpi eq, %size_1, %1 : index
  %6 = arith.ori %5, %0 : i1
  cf.assert %6, "a.mlir:2: shapes [input_0.0, 3] and [input_1.0, input_1.1] do not broadcast"
  %size_2 = tensor.dim %b, %c1 : tensor<?x?xf32>
  %c3 = arith.constant 3 : index
  %7 = arith.cmpi eq, %size_2, %c3 : index
  %8 = arith.cmpi eq, %size_2, %c1 : index
  %9 = arith.ori %7, %8 : i1
  cf.assert %9, "a.mlir:2: shapes [input_0.0, 3] and [input_1.0, input_1.1] do not broadcast"
  %y = kernel.fused (%10 = %1 : index, %11 = %3 : i1, %a_in = %a : tensor<?x3xf32>, %12 = %0 : i1, %13 = %8 : i1, %b_in = %b : tensor<?x?xf32>) -> (tensor<?x3xf32>) {
    %empty = tensor.empty(%10) : tensor<?x3xf32>
    %c0_1 = arith.constant 0 : index
    %mapped = linalg.generic {indexing_maps = [#ij], iterator_types = ["parallel", "parallel"]} outs(%empty : tensor<?x3xf32>) {
    ^bb0(%14: f32):
      %15 = linalg.index 0 : index
      %16 = linalg.index 1 : index
      %17 = arith.select %11, %c0_1, %15 : index
      %18 = tensor.extract %a_in[%17, %16] : tensor<?x3xf32>
      %19 = arith.select %12, %c0_1, %15 : index
      %20 = arith.select %13, %c0_1, %16 : index
      %21 = tensor.extract %b_in[%19, %20] : tensor<?x?xf32>
      %22 = arith.addf %18, %21 : f32
      linalg.yield %22 : f32
    } -> tensor<?x3xf32>
    %mapped_1 = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]} ins(%mapped : tensor<?x3xf32>) outs(%empty : tensor<?x3xf32>) {
    ^bb0(%23: f32, %24: f32):
      %25 = math.exp %23 : f32
      linalg.yield %25 : f32
    } -> tensor<?x3xf32>
    kernel.yield %mapped_1 : tensor<?x3xf32>
  }
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: @long_rows_need_no_twin
// CHECK-NOT:   scf.if
// CHECK:       return
func.func @long_rows_need_no_twin(%a: tensor<?x768xf32>, %b: tensor<?x768xf32>) -> tensor<?x768xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %a, %c0 : tensor<?x768xf32>
  %size_1 = tensor.dim %b, %c0 : tensor<?x768xf32>
  %c1 = arith.constant 1 : index
  %0 = arith.cmpi eq, %size_1, %c1 : index
  %1 = arith.select %0, %size, %size_1 : index
  %2 = arith.cmpi eq, %size, %1 : index
  %3 = arith.cmpi eq, %size, %c1 : index
  %4 = arith.ori %2, %3 : i1
  cf.assert %4, "a.mlir:2: shapes [input_0.0, 768] and [input_1.0, 768] do not broadcast"
  %5 = arith.cmpi eq, %size_1, %1 : index
  %6 = arith.ori %5, %0 : i1
  cf.assert %6, "a.mlir:2: shapes [input_0.0, 768] and [input_1.0, 768] do not broadcast"
  %y = kernel.fused (%7 = %1 : index, %8 = %3 : i1, %a_in = %a : tensor<?x768xf32>, %9 = %0 : i1, %b_in = %b : tensor<?x768xf32>) -> (tensor<?x768xf32>) {
    %empty = tensor.empty(%7) : tensor<?x768xf32>
    %c0_1 = arith.constant 0 : index
    %mapped = linalg.generic {indexing_maps = [#ij], iterator_types = ["parallel", "parallel"]} outs(%empty : tensor<?x768xf32>) {
    ^bb0(%10: f32):
      %11 = linalg.index 0 : index
      %12 = linalg.index 1 : index
      %13 = arith.select %8, %c0_1, %11 : index
      %14 = tensor.extract %a_in[%13, %12] : tensor<?x768xf32>
      %15 = arith.select %9, %c0_1, %11 : index
      %16 = tensor.extract %b_in[%15, %12] : tensor<?x768xf32>
      %17 = arith.addf %14, %16 : f32
      linalg.yield %17 : f32
    } -> tensor<?x768xf32>
    kernel.yield %mapped : tensor<?x768xf32>
  }
  return %y : tensor<?x768xf32>
}

// CHECK-LABEL: @a_certain_broadcast_and_a_gather_have_none
// CHECK-NOT:   scf.if
// CHECK:       return
func.func @a_certain_broadcast_and_a_gather_have_none(%a: tensor<4x?xf32>, %b: tensor<1x?xf32>, %i: tensor<?xi64>) -> (tensor<4x?xf32>, tensor<4x?xf32>) {
  %c1 = arith.constant 1 : index
  %size = tensor.dim %a, %c1 : tensor<4x?xf32>
  %size_1 = tensor.dim %b, %c1 : tensor<1x?xf32>
  %0 = arith.cmpi eq, %size_1, %c1 : index
  %1 = arith.select %0, %size, %size_1 : index
  %2 = arith.cmpi eq, %size, %1 : index
  %3 = arith.cmpi eq, %size, %c1 : index
  %4 = arith.ori %2, %3 : i1
  cf.assert %4, "a.mlir:2: shapes [4, input_0.1] and [1, input_1.1] do not broadcast"
  %5 = arith.cmpi eq, %size_1, %1 : index
  %6 = arith.ori %5, %0 : i1
  cf.assert %6, "a.mlir:2: shapes [4, input_0.1] and [1, input_1.1] do not broadcast"
  %c0 = arith.constant 0 : index
  %y = kernel.fused (%7 = %1 : index, %8 = %3 : i1, %a_in = %a : tensor<4x?xf32>, %9 = %0 : i1, %b_in = %b : tensor<1x?xf32>) -> (tensor<4x?xf32>) {
    %empty = tensor.empty(%7) : tensor<4x?xf32>
    %c0_1 = arith.constant 0 : index
    %mapped = linalg.generic {indexing_maps = [#ij], iterator_types = ["parallel", "parallel"]} outs(%empty : tensor<4x?xf32>) {
    ^bb0(%10: f32):
      %11 = linalg.index 0 : index
      %12 = linalg.index 1 : index
      %13 = arith.select %8, %c0_1, %12 : index
      %14 = tensor.extract %a_in[%11, %13] : tensor<4x?xf32>
      %15 = arith.select %9, %c0_1, %12 : index
      %16 = tensor.extract %b_in[%c0_1, %15] : tensor<1x?xf32>
      %17 = arith.addf %14, %16 : f32
      linalg.yield %17 : f32
    } -> tensor<4x?xf32>
    kernel.yield %mapped : tensor<4x?xf32>
  }
  %7 = arith.constant -1 : index
  %8 = arith.muli %size, %7 : index
  %stored = kernel.fused (%i_in = %i : tensor<?xi64>, %9 = %8 : index, %size_in = %size : index) -> (tensor<i1>) {
    %empty = tensor.empty() : tensor<i1>
    %10 = arith.constant true
    %start = linalg.fill ins(%10 : i1) outs(%empty : tensor<i1>) -> tensor<i1>
    %reduced = linalg.generic {indexing_maps = [#i, #i_to_point], iterator_types = ["reduction"]} ins(%i_in : tensor<?xi64>) outs(%start : tensor<i1>) {
    ^bb0(%11: i64, %12: i1):
      %13 = arith.index_cast %9 : index to i64
      %14 = arith.cmpi sge, %11, %13 : i64
      %15 = arith.index_cast %size_in : index to i64
      %16 = arith.cmpi slt, %11, %15 : i64
      %17 = arith.andi %14, %16 : i1
      %18 = arith.andi %12, %17 : i1
      linalg.yield %18 : i1
    } -> tensor<i1>
    kernel.yield %reduced : tensor<i1>
  }
  %9 = tensor.extract %stored[] : tensor<i1>
  cf.assert %9, "a.mlir:3: an index is out of range for an axis of size input_0.1"
  %size_2 = tensor.dim %i, %c0 : tensor<?xi64>
  %y_1 = kernel.fused (%size_in = %size_2 : index, %i_in = %i : tensor<?xi64>, %size_in_1 = %size : index, %a_in = %a : tensor<4x?xf32>) -> (tensor<4x?xf32>) {
    %empty = tensor.empty(%size_in) : tensor<4x?xf32>
    %10 = arith.constant 0 : i64
    %mapped = linalg.generic {indexing_maps = [#ij_to_j, #ij], iterator_types = ["parallel", "parallel"]} ins(%i_in : tensor<?xi64>) outs(%empty : tensor<4x?xf32>) {
    ^bb0(%11: i64, %12: f32):
      %13 = linalg.index 0 : index
      %14 = arith.cmpi slt, %11, %10 : i64
      %15 = arith.index_cast %size_in_1 : index to i64
      %16 = arith.addi %11, %15 : i64
      %17 = arith.select %14, %16, %11 : i64
      %18 = arith.index_cast %17 : i64 to index
      %19 = tensor.extract %a_in[%13, %18] : tensor<4x?xf32>
      linalg.yield %19 : f32
    } -> tensor<4x?xf32>
    kernel.yield %mapped : tensor<4x?xf32>
  }
  return %y, %y_1 : tensor<4x?xf32>, tensor<4x?xf32>
}
