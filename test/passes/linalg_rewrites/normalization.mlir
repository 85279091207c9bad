// RUN: unspool-opt %s --normalize-linalg --mlir-print-local-scope | filecheck %s
// RUN: %if mlir-opt %{ unspool-opt %s --normalize-linalg | %mlir-opt %}

#same = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

// CHECK-LABEL: @a_flattened_batch_gets_its_loops_back
// CHECK-NOT: tensor.collapse_shape
// CHECK:     "parallel", "parallel", "parallel", "reduction"]} ins(%x, %w :
// CHECK-NOT: tensor.expand_shape
func.func @a_flattened_batch_gets_its_loops_back(%x: tensor<2x3x4xf32>, %w: tensor<4x5xf32>) -> tensor<2x3x5xf32> {
  %zero = arith.constant 0.0 : f32
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<2x3x4xf32> into tensor<6x4xf32>
  %empty = tensor.empty() : tensor<6x5xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<6x5xf32>) -> tensor<6x5xf32>
  %flat = linalg.matmul ins(%rows, %w : tensor<6x4xf32>, tensor<4x5xf32>) outs(%zeros : tensor<6x5xf32>) -> tensor<6x5xf32>
  %y = tensor.expand_shape %flat [[0, 1], [2]] output_shape [2, 3, 5] : tensor<6x5xf32> into tensor<2x3x5xf32>
  return %y : tensor<2x3x5xf32>
}

// CHECK-LABEL: @rows_that_were_never_split_stay_flat
// CHECK: linalg.exp ins(%x : tensor<6x5xf32>)
// CHECK: tensor.expand_shape
func.func @rows_that_were_never_split_stay_flat(%x: tensor<6x5xf32>) -> tensor<2x3x5xf32> {
  %empty = tensor.empty() : tensor<6x5xf32>
  %flat = linalg.exp ins(%x : tensor<6x5xf32>) outs(%empty : tensor<6x5xf32>) -> tensor<6x5xf32>
  %y = tensor.expand_shape %flat [[0, 1], [2]] output_shape [2, 3, 5] : tensor<6x5xf32> into tensor<2x3x5xf32>
  return %y : tensor<2x3x5xf32>
}

// CHECK-LABEL: @a_bias_is_added_afterwards_and_weights_are_transposed_now
// CHECK: %[[W:.*]] = arith.constant dense<{{.*}}[1.000000e+00, 3.000000e+00], [2.000000e+00, 4.000000e+00]]>
// CHECK: %[[ZEROS:.*]] = linalg.fill
// CHECK: %[[SUMS:.*]] = linalg.generic {{.*}} ins(%x, %[[W]] : {{.*}} outs(%[[ZEROS]] :
// CHECK: linalg.generic {{.*}} ins(%[[SUMS]], %b :
func.func @a_bias_is_added_afterwards_and_weights_are_transposed_now(%x: tensor<2x2xf32>, %b: tensor<2xf32>) -> tensor<2x2xf32> {
  %stored = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %empty = tensor.empty() : tensor<2x2xf32>
  %w = linalg.transpose ins(%stored : tensor<2x2xf32>) outs(%empty : tensor<2x2xf32>) permutation = [1, 0]
  %start = linalg.broadcast ins(%b : tensor<2xf32>) outs(%empty : tensor<2x2xf32>) dimensions = [0]
  %y = linalg.matmul ins(%x, %w : tensor<2x2xf32>, tensor<2x2xf32>) outs(%start : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @narrow_sums_keep_their_order
// CHECK: linalg.matmul {{.*}} outs(%start :
func.func @narrow_sums_keep_their_order(%x: tensor<2x2xf16>, %start: tensor<2x2xf16>) -> tensor<2x2xf16> {
  %y = linalg.matmul ins(%x, %x : tensor<2x2xf16>, tensor<2x2xf16>) outs(%start : tensor<2x2xf16>) -> tensor<2x2xf16>
  return %y : tensor<2x2xf16>
}

// CHECK-LABEL: @an_unused_index_is_not_computed
// CHECK-NOT: arith.select
// CHECK:     arith.maximumf
// CHECK-NOT: arith.select
func.func @an_unused_index_is_not_computed(%x: tensor<2x3xf32>, %least: tensor<2xf32>, %first: tensor<2xi64>) -> tensor<2xf32> {
  %y:2 = linalg.generic {indexing_maps = [#same, #row, #row], iterator_types = ["parallel", "reduction"]} ins(%x : tensor<2x3xf32>) outs(%least, %first : tensor<2xf32>, tensor<2xi64>) {
  ^bb0(%e: f32, %best: f32, %place: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %larger = arith.maximumf %e, %best : f32
    %wins = arith.cmpf ogt, %e, %best : f32
    %chosen = arith.select %wins, %here, %place : i64
    linalg.yield %larger, %chosen : f32, i64
  } -> (tensor<2xf32>, tensor<2xi64>)
  return %y#0 : tensor<2xf32>
}

// CHECK-LABEL: @sizes_in_i64_are_followed
// CHECK-NOT: cf.assert
// CHECK:     tensor.expand_shape %x
func.func @sizes_in_i64_are_followed(%x: tensor<?x6xf32>) -> tensor<?x2x3xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %two = arith.constant 2 : i64
  %three = arith.constant 3 : i64
  %rows = tensor.dim %x, %c0 : tensor<?x6xf32>
  %n = arith.index_cast %rows : index to i64
  %natural = arith.cmpi sge, %n, %zero : i64
  cf.assert %natural, "negative"
  %size = arith.select %natural, %n, %two : i64
  %shape = tensor.from_elements %size, %two, %three : tensor<3xi64>
  %y = tensor.reshape %x(%shape) : (tensor<?x6xf32>, tensor<3xi64>) -> tensor<?x2x3xf32>
  return %y : tensor<?x2x3xf32>
}

// CHECK-LABEL: @zero_points_leave_the_product
// CHECK:     "reduction"]} ins(%a, %b : tensor<2x3xi8>, tensor<3x4xi8>)
// CHECK-NOT: arith.subi
// CHECK:     linalg.yield
func.func @zero_points_leave_the_product(%a: tensor<2x3xi8>, %b: tensor<3x4xi8>, %p: i32, %start: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %y = linalg.quantized_matmul ins(%a, %b, %p, %p : tensor<2x3xi8>, tensor<3x4xi8>, i32, i32) outs(%start : tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}
