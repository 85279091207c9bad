// RUN: unspool-opt %s --convert-torch-to-linalg | filecheck %s
// RUN: %if mlir-opt %{ unspool-opt %s --convert-torch-to-linalg | %mlir-opt %}

// CHECK-LABEL: @a_running_total_of_halves_is_kept_in_floats
// CHECK:       scf.for
// CHECK:       arith.addf {{.*}} : f32
// CHECK:       tensor.insert
func.func @a_running_total_of_halves_is_kept_in_floats(%x: tensor<?xf16>) -> tensor<?xf16> {
  %y = torch.cumulative %x axis 0 reduce "add" : (tensor<?xf16>) -> tensor<?xf16>
  return %y : tensor<?xf16>
}

// CHECK-LABEL: @indices_are_checked_before_anything_is_written
// CHECK-NOT:   tensor.insert
// CHECK:       cf.assert {{.*}}an index is out of range
// CHECK:       scf.for
// CHECK:       tensor.insert
func.func @indices_are_checked_before_anything_is_written(%x: tensor<?x4xf32>, %u: tensor<3x4xf32>, %i: tensor<3xi32>) -> tensor<?x4xf32> {
  %y = torch.index_put %x, %u, %i : (tensor<?x4xf32>, tensor<3x4xf32>, tensor<3xi32>) -> tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}

// CHECK-LABEL: @rows_are_independent_and_a_few_need_no_radix_sort
// CHECK:       cf.assert {{.*}}k is out of range
// CHECK:       scf.for {{.*}} -> (tensor<6xi64>)
// CHECK-NOT:   tensor<256xi64>
// CHECK:       } {unspool.independent}
func.func @rows_are_independent_and_a_few_need_no_radix_sort(%x: tensor<2x?xf32>) -> tensor<2x3xi64> {
  %y, %i = torch.topk %x k [3] axis 1 largest : (tensor<2x?xf32>) -> (tensor<2x3xf32>, tensor<2x3xi64>)
  return %i : tensor<2x3xi64>
}

// CHECK-LABEL: @rows_are_sorted_once_for_each_column
// CHECK:       scf.for {{.*}} -> (tensor<7xi64>)
func.func @rows_are_sorted_once_for_each_column(%x: tensor<7x?xui8>) -> tensor<7xi64> {
  %y = torch.lexsort %x : (tensor<7x?xui8>) -> tensor<7xi64>
  return %y : tensor<7xi64>
}

// CHECK-LABEL: @the_number_of_candidates_is_clamped
// CHECK:       %[[COUNT:.*]] = tensor.extract {{.*}} : tensor<2x1xi64>
// CHECK:       arith.maxsi %[[COUNT]]
// CHECK:       arith.minsi
func.func @the_number_of_candidates_is_clamped(%boxes: tensor<2x?x4xf32>, %scores: tensor<2x1x?xf32>, %n: tensor<2x1xi64>, %most: tensor<f32>) -> tensor<2x1x5xi64> {
  %y = torch.nms_by_score %boxes, %scores, %n, %most limit [5] : (tensor<2x?x4xf32>, tensor<2x1x?xf32>, tensor<2x1xi64>, tensor<f32>) -> tensor<2x1x5xi64>
  return %y : tensor<2x1x5xi64>
}

// CHECK-LABEL: @much_of_a_long_row_is_sorted_by_digits
// CHECK:       tensor.empty() : tensor<256xi64>
func.func @much_of_a_long_row_is_sorted_by_digits(%x: tensor<900xf32>) -> tensor<600xi64> {
  %y, %i = torch.topk %x k [600] axis 0 : (tensor<900xf32>) -> (tensor<600xf32>, tensor<600xi64>)
  return %i : tensor<600xi64>
}
