// RUN: unspool-opt %s --split-input-file --convert-onnx-to-torch | filecheck %s

// CHECK-LABEL: @arg_max_is_two_reductions
// CHECK:       torch.amax %x axes [1]
// CHECK:       torch.amin
func.func @arg_max_is_two_reductions(%x: tensor<2x9xf32>) -> tensor<2x1xi64> {
  %y = "onnx.ArgMax"(%x) {axis = 1 : si64} : (tensor<2x9xf32>) -> tensor<2x1xi64>
  return %y : tensor<2x1xi64>
}

// -----

// CHECK-LABEL: @k_may_come_at_run_time
// CHECK:       %[[K:.*]] = torch.item
// CHECK:       torch.topk %x k [%[[K]]] axis 1 largest
func.func @k_may_come_at_run_time(%x: tensor<2x9xf32>, %k: tensor<1xi64>) -> tensor<2x?xi64> {
  %y, %i = "onnx.TopK"(%x, %k) : (tensor<2x9xf32>, tensor<1xi64>) -> (tensor<2x?xf32>, tensor<2x?xi64>)
  return %i : tensor<2x?xi64>
}

// -----

// CHECK-LABEL: @non_zero_counts_then_scatters
// CHECK:       torch.sum
// CHECK:       torch.item
// CHECK:       torch.cumulative
// CHECK:       torch.index_put
func.func @non_zero_counts_then_scatters(%x: tensor<9xi1>) -> tensor<1x?xi64> {
  %y = "onnx.NonZero"(%x) : (tensor<9xi1>) -> tensor<1x?xi64>
  return %y : tensor<1x?xi64>
}

// -----

// CHECK-LABEL: @a_constant_condition_gives_a_static_size
// CHECK-NOT:   torch.item
// CHECK:       torch.index {{.*}} -> tensor<2xf32>
func.func @a_constant_condition_gives_a_static_size(%x: tensor<3xf32>) -> tensor<?xf32> {
  %c = onnx.Constant dense<[true, false, true]> : tensor<3xi1>
  %y = "onnx.Compress"(%x, %c) : (tensor<3xf32>, tensor<3xi1>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @a_range_up_to_a_size_is_its_indices
// CHECK:       %[[N:.*]] = tensor.dim %x
// CHECK-NEXT:  %[[Y:.*]] = torch.arange shape [%[[N]]]
// CHECK-NEXT:  return %[[Y]]
func.func @a_range_up_to_a_size_is_its_indices(%x: tensor<?xf32>) -> tensor<?xi64> {
  %zero = onnx.Constant dense<0> : tensor<i64>
  %one = onnx.Constant dense<1> : tensor<i64>
  %n = "onnx.Size"(%x) : (tensor<?xf32>) -> tensor<i64>
  %y = "onnx.Range"(%zero, %n, %one) : (tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<?xi64>
  return %y : tensor<?xi64>
}

// -----

// CHECK-LABEL: @the_log_of_a_sum_of_exponentials_keeps_small_terms
// CHECK:       torch.log1p
func.func @the_log_of_a_sum_of_exponentials_keeps_small_terms(%x: tensor<9xf32>) -> tensor<1xf32> {
  %e = "onnx.Exp"(%x) : (tensor<9xf32>) -> tensor<9xf32>
  %s = "onnx.ReduceSum"(%e) : (tensor<9xf32>) -> tensor<1xf32>
  %y = "onnx.Log"(%s) : (tensor<1xf32>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}

// -----

// CHECK-LABEL: @the_log_of_any_other_sum_is_plain
// CHECK:       torch.sum
// CHECK-NEXT:  torch.log %
// CHECK-NEXT:  return
func.func @the_log_of_any_other_sum_is_plain(%x: tensor<9xf32>) -> tensor<1xf32> {
  %s = "onnx.ReduceSum"(%x) : (tensor<9xf32>) -> tensor<1xf32>
  %y = "onnx.Log"(%s) : (tensor<1xf32>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}
