// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @reduce_sum_counts_axes_from_the_end
// CHECK-NEXT:  torch.sum %x axes [1] keepdim :
// CHECK-NEXT:  return
func.func @reduce_sum_counts_axes_from_the_end(%x: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %axes = onnx.Constant dense<[-1]> : tensor<1xi64>
  %y = "onnx.ReduceSum"(%x, %axes) : (tensor<2x3xf32>, tensor<1xi64>) -> tensor<2x1xf32>
  onnx.Return %y : tensor<2x1xf32>
}

// CHECK-LABEL: @no_axes_means_every_axis
// CHECK-NEXT:  torch.sum %x axes [0, 1] :
// CHECK-NEXT:  return
func.func @no_axes_means_every_axis(%x: tensor<2x3xf32>) -> tensor<f32> {
  %y = "onnx.ReduceSum"(%x) {keepdims = 0 : si64} : (tensor<2x3xf32>) -> tensor<f32>
  onnx.Return %y : tensor<f32>
}

// CHECK-LABEL: @no_axes_may_mean_no_reduction
// CHECK-NEXT:  return %x
func.func @no_axes_may_mean_no_reduction(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.ReduceSum"(%x) {noop_with_empty_axes = 1 : si64} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @reduce_prod_is_one_op
// CHECK-NEXT:  torch.prod %x axes [0] keepdim :
// CHECK-NEXT:  return
func.func @reduce_prod_is_one_op(%x: tensor<2x3xf32>) -> tensor<1x3xf32> {
  %axes = onnx.Constant dense<[0]> : tensor<1xi64>
  %y = "onnx.ReduceProd"(%x, %axes) : (tensor<2x3xf32>, tensor<1xi64>) -> tensor<1x3xf32>
  onnx.Return %y : tensor<1x3xf32>
}

// CHECK-LABEL: @reduce_max_drops_its_axis
// CHECK-NEXT:  torch.amax %x axes [1] : {{.*}} -> tensor<2xf32>
// CHECK-NEXT:  return
func.func @reduce_max_drops_its_axis(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %axes = onnx.Constant dense<[1]> : tensor<1xi64>
  %y = "onnx.ReduceMax"(%x, %axes) {keepdims = 0 : si64} : (tensor<2x3xf32>, tensor<1xi64>) -> tensor<2xf32>
  onnx.Return %y : tensor<2xf32>
}

// CHECK-LABEL: @an_early_reduce_min_has_its_axes_as_an_attribute
// CHECK-NEXT:  torch.amin %x axes [1] keepdim :
// CHECK-NEXT:  return
func.func @an_early_reduce_min_has_its_axes_as_an_attribute(%x: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %y = "onnx.ReduceMinV13"(%x) {axes = [1]} : (tensor<2x3xf32>) -> tensor<2x1xf32>
  onnx.Return %y : tensor<2x1xf32>
}

// CHECK-LABEL: @reduce_mean_of_floats_is_one_op
// CHECK-NEXT:  torch.mean %x axes [1] keepdim :
// CHECK-NEXT:  return
func.func @reduce_mean_of_floats_is_one_op(%x: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %axes = onnx.Constant dense<[1]> : tensor<1xi64>
  %y = "onnx.ReduceMean"(%x, %axes) : (tensor<2x3xf32>, tensor<1xi64>) -> tensor<2x1xf32>
  onnx.Return %y : tensor<2x1xf32>
}

// CHECK-LABEL: @reduce_mean_of_integers_sums_in_64_bits
// CHECK:       %[[WIDE:.*]] = torch.to %x dtype i64 :
// CHECK:       %[[SUM:.*]] = torch.sum %[[WIDE]] axes [0] keepdim :
// CHECK:       %[[COUNT:.*]] = torch.constant dense<3>
// CHECK:       torch.div %[[SUM]], %[[COUNT]] :
func.func @reduce_mean_of_integers_sums_in_64_bits(%x: tensor<3xi32>) -> tensor<1xi32> {
  %y = "onnx.ReduceMean"(%x) : (tensor<3xi32>) -> tensor<1xi32>
  onnx.Return %y : tensor<1xi32>
}

// CHECK-LABEL: @reduce_sum_square_squares_first
// CHECK:       %[[SQUARES:.*]] = torch.mul %x, %x :
// CHECK-NEXT:  torch.sum %[[SQUARES]] axes [0] keepdim :
// CHECK-NEXT:  return
func.func @reduce_sum_square_squares_first(%x: tensor<3xf32>) -> tensor<1xf32> {
  %y = "onnx.ReduceSumSquare"(%x) : (tensor<3xf32>) -> tensor<1xf32>
  onnx.Return %y : tensor<1xf32>
}

// CHECK-LABEL: @reduce_l1_sums_magnitudes
// CHECK:       %[[SIZES:.*]] = torch.abs %x :
// CHECK:       torch.sum %[[SIZES]] axes [0] keepdim :
func.func @reduce_l1_sums_magnitudes(%x: tensor<3xf32>) -> tensor<1xf32> {
  %y = "onnx.ReduceL1"(%x) : (tensor<3xf32>) -> tensor<1xf32>
  onnx.Return %y : tensor<1xf32>
}

// CHECK-LABEL: @reduce_l2_is_the_root_of_the_squares
// CHECK:       %[[SQUARES:.*]] = torch.mul %x, %x :
// CHECK:       %[[SUM:.*]] = torch.sum %[[SQUARES]] axes [0] keepdim :
// CHECK:       torch.sqrt %[[SUM]] :
func.func @reduce_l2_is_the_root_of_the_squares(%x: tensor<3xf32>) -> tensor<1xf32> {
  %y = "onnx.ReduceL2"(%x) : (tensor<3xf32>) -> tensor<1xf32>
  onnx.Return %y : tensor<1xf32>
}

// CHECK-LABEL: @reduce_log_sum_sums_first
// CHECK:       %[[SUM:.*]] = torch.sum %x axes [0] keepdim :
// CHECK:       torch.log %[[SUM]] :
func.func @reduce_log_sum_sums_first(%x: tensor<3xf32>) -> tensor<1xf32> {
  %y = "onnx.ReduceLogSum"(%x) : (tensor<3xf32>) -> tensor<1xf32>
  onnx.Return %y : tensor<1xf32>
}

// CHECK-LABEL: @reduce_log_sum_exp_subtracts_the_peak
// CHECK:       torch.amax %x axes [0] keepdim :
// CHECK:       %[[SHIFTED:.*]] = torch.sub %x, %[[PEAK:.*]] :
// CHECK:       torch.exp %[[SHIFTED]] :
// CHECK:       torch.add %{{.*}}, %[[PEAK]] :
func.func @reduce_log_sum_exp_subtracts_the_peak(%x: tensor<3xf32>) -> tensor<1xf32> {
  %y = "onnx.ReduceLogSumExp"(%x) : (tensor<3xf32>) -> tensor<1xf32>
  onnx.Return %y : tensor<1xf32>
}

// CHECK-LABEL: @the_log_of_a_sum_of_exponentials_keeps_small_terms
// CHECK:       torch.log1p
func.func @the_log_of_a_sum_of_exponentials_keeps_small_terms(%x: tensor<9xf32>) -> tensor<1xf32> {
  %e = "onnx.Exp"(%x) : (tensor<9xf32>) -> tensor<9xf32>
  %s = "onnx.ReduceSum"(%e) : (tensor<9xf32>) -> tensor<1xf32>
  %y = "onnx.Log"(%s) : (tensor<1xf32>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}

// CHECK-LABEL: @the_log_of_any_other_sum_is_plain
// CHECK:       torch.sum
// CHECK-NEXT:  torch.log %
// CHECK-NEXT:  return
func.func @the_log_of_any_other_sum_is_plain(%x: tensor<9xf32>) -> tensor<1xf32> {
  %s = "onnx.ReduceSum"(%x) : (tensor<9xf32>) -> tensor<1xf32>
  %y = "onnx.Log"(%s) : (tensor<1xf32>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}

// CHECK-LABEL: @log_softmax_is_one_op
// CHECK-NEXT:  torch.log_softmax %x axis 1 :
// CHECK-NEXT:  return
func.func @log_softmax_is_one_op(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.LogSoftmax"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @cum_sum_is_a_running_total
// CHECK-NEXT:  torch.cumulative %x axis 1 reduce "add" :
// CHECK-NEXT:  return
func.func @cum_sum_is_a_running_total(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %axis = onnx.Constant dense<-1> : tensor<i64>
  %y = "onnx.CumSum"(%x, %axis) : (tensor<2x3xf32>, tensor<i64>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @a_reverse_cum_sum_flips_twice
// CHECK:       %[[FLIPPED:.*]] = torch.flip %x axes [0] :
// CHECK:       %[[SUMS:.*]] = torch.cumulative %[[FLIPPED]] axis 0 reduce "add" :
// CHECK:       torch.flip %[[SUMS]] axes [0] :
func.func @a_reverse_cum_sum_flips_twice(%x: tensor<3xf32>) -> tensor<3xf32> {
  %axis = onnx.Constant dense<0> : tensor<i64>
  %y = "onnx.CumSum"(%x, %axis) {reverse = 1 : si64} : (tensor<3xf32>, tensor<i64>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @an_exclusive_cum_prod_starts_from_one
// CHECK:       %[[ONE:.*]] = torch.constant dense<1.000000e+00>
// CHECK:       %[[PADDED:.*]] = torch.constant_pad %x, %[[ONE]] pads [1, 0] :
// CHECK:       %[[SHIFTED:.*]] = torch.slice %[[PADDED]] starts [0] sizes [3] steps [1] :
// CHECK:       torch.cumulative %[[SHIFTED]] axis 0 reduce "mul" :
func.func @an_exclusive_cum_prod_starts_from_one(%x: tensor<3xf32>) -> tensor<3xf32> {
  %axis = onnx.Constant dense<0> : tensor<i64>
  %y = "onnx.CumProd"(%x, %axis) {exclusive = 1 : si64} : (tensor<3xf32>, tensor<i64>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @log_cum_sum_exp_is_a_running_logaddexp
// CHECK-NEXT:  torch.cumulative %x axis 1 reduce "logaddexp" :
// CHECK-NEXT:  return
func.func @log_cum_sum_exp_is_a_running_logaddexp(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.LogCumSumExp"(%x) {axis = 1 : si64} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}
