// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @no_indices_unless_asked
// CHECK-NEXT: torch.max_pool %x kernel [3] strides [2] pads [0, 1] dilations [1] :
func.func @no_indices_unless_asked(%x: tensor<1x1x6xf32>) -> tensor<*xf32> {
  %p, %i = "onnx.MaxPool"(%x) {kernel_shape = [3], strides = [2], auto_pad = "SAME_UPPER"} : (tensor<1x1x6xf32>) -> (tensor<*xf32>, none)
  onnx.Return %p : tensor<*xf32>
}

// CHECK-LABEL: @storage_order_is_column_major
// CHECK: torch.max_pool_with_indices {{.*}} dilations [2, 1] indices_over "tensor" column_major
func.func @storage_order_is_column_major(%x: tensor<1x1x6x4xf32>) -> tensor<*xi64> {
  %p, %i = "onnx.MaxPool"(%x) {kernel_shape = [2, 2], dilations = [2, 1], storage_order = 1 : si64} : (tensor<1x1x6x4xf32>) -> (tensor<*xf32>, tensor<*xi64>)
  onnx.Return %i : tensor<*xi64>
}

// CHECK-LABEL: @keeps_kernel_strides_and_pads
// CHECK-NEXT: torch.max_unpool %x, %i kernel [3, 3] strides [2, 1] pads [1, 0, 0, 1] indices_over "tensor" : {{.*}} -> tensor<2x3x8x5xf32>
func.func @keeps_kernel_strides_and_pads(%x: tensor<2x3x4x4xf32>, %i: tensor<2x3x4x4xi64>) -> tensor<*xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %y = "onnx.MaxUnpool"(%x, %i, %none) {kernel_shape = [3, 3], strides = [2, 1], pads = [1, 0, 0, 1]} : (tensor<2x3x4x4xf32>, tensor<2x3x4x4xi64>, none) -> tensor<*xf32>
  onnx.Return %y : tensor<*xf32>
}

// CHECK-LABEL: @output_shape_follows_the_pools_input
// CHECK: %[[POOLED:.*]], %[[WHERE:.*]] = torch.max_pool_with_indices %x {{.*}} ceil_mode indices_over "tensor" :
// CHECK: %[[LENGTH:.*]] = tensor.dim %x
// CHECK: torch.max_unpool %[[POOLED]], %[[WHERE]] {{.*}} output_size [%[[LENGTH]]]
// CHECK-NOT: onnx.
func.func @output_shape_follows_the_pools_input(%x: tensor<2x3x?xf32>) -> tensor<*xf32> {
  %p, %i = "onnx.MaxPool"(%x) {kernel_shape = [2], strides = [2], ceil_mode = 1 : si64} : (tensor<2x3x?xf32>) -> (tensor<*xf32>, tensor<*xi64>)
  %s = "onnx.Shape"(%x) : (tensor<2x3x?xf32>) -> tensor<3xi64>
  %y = "onnx.MaxUnpool"(%p, %i, %s) {kernel_shape = [2], strides = [2]} : (tensor<*xf32>, tensor<*xi64>, tensor<3xi64>) -> tensor<*xf32>
  onnx.Return %y : tensor<*xf32>
}

// CHECK-LABEL: @average_pool_leaves_the_padding_out
// CHECK-NEXT:  torch.avg_pool %x kernel [3] strides [2] pads [1, 1] dilations [1] :
// CHECK-NEXT:  return
func.func @average_pool_leaves_the_padding_out(%x: tensor<1x2x7xf32>) -> tensor<1x2x4xf32> {
  %y = "onnx.AveragePool"(%x) {kernel_shape = [3], strides = [2], pads = [1, 1]} : (tensor<1x2x7xf32>) -> tensor<1x2x4xf32>
  onnx.Return %y : tensor<1x2x4xf32>
}

// CHECK-LABEL: @average_pool_may_count_padding_and_round_up
// CHECK-NEXT:  torch.avg_pool %x {{.*}} ceil_mode count_include_pad : {{.*}} -> tensor<1x2x4xf32>
// CHECK-NEXT:  return
func.func @average_pool_may_count_padding_and_round_up(%x: tensor<1x2x6xf32>) -> tensor<1x2x4xf32> {
  %y = "onnx.AveragePool"(%x) {kernel_shape = [3], strides = [2], pads = [1, 1], ceil_mode = 1 : si64, count_include_pad = 1 : si64} : (tensor<1x2x6xf32>) -> tensor<1x2x4xf32>
  onnx.Return %y : tensor<1x2x4xf32>
}

// CHECK-LABEL: @lp_pool_is_the_root_of_pooled_powers
// CHECK:       %[[POWERS:.*]] = torch.pow
// CHECK:       %[[SUMS:.*]] = torch.sum_pool %[[POWERS]] kernel [3] strides [1] pads [0, 0] dilations [1] :
// CHECK:       %[[INVERSE:.*]] = torch.constant dense<2.500000e-01>
// CHECK:       torch.pow %[[SUMS]], %[[INVERSE]] :
func.func @lp_pool_is_the_root_of_pooled_powers(%x: tensor<1x2x6xf32>) -> tensor<1x2x4xf32> {
  %y = "onnx.LpPool"(%x) {kernel_shape = [3], p = 4 : si64} : (tensor<1x2x6xf32>) -> tensor<1x2x4xf32>
  onnx.Return %y : tensor<1x2x4xf32>
}

// CHECK-LABEL: @global_average_pool_is_a_mean
// CHECK-NEXT:  torch.mean %x axes [2, 3] keepdim :
// CHECK-NEXT:  return
func.func @global_average_pool_is_a_mean(%x: tensor<1x2x?x?xf32>) -> tensor<1x2x1x1xf32> {
  %y = "onnx.GlobalAveragePool"(%x) : (tensor<1x2x?x?xf32>) -> tensor<1x2x1x1xf32>
  onnx.Return %y : tensor<1x2x1x1xf32>
}

// CHECK-LABEL: @global_max_pool_is_a_maximum
// CHECK-NEXT:  torch.amax %x axes [2, 3] keepdim :
// CHECK-NEXT:  return
func.func @global_max_pool_is_a_maximum(%x: tensor<1x2x?x?xf32>) -> tensor<1x2x1x1xf32> {
  %y = "onnx.GlobalMaxPool"(%x) : (tensor<1x2x?x?xf32>) -> tensor<1x2x1x1xf32>
  onnx.Return %y : tensor<1x2x1x1xf32>
}

// CHECK-LABEL: @global_lp_pool_is_the_root_of_summed_powers
// CHECK:       %[[POWERS:.*]] = torch.pow
// CHECK:       %[[SUMS:.*]] = torch.sum %[[POWERS]] axes [2] keepdim :
// CHECK:       %[[INVERSE:.*]] = torch.constant dense<2.500000e-01>
// CHECK:       torch.pow %[[SUMS]], %[[INVERSE]] :
func.func @global_lp_pool_is_the_root_of_summed_powers(%x: tensor<1x2x6xf32>) -> tensor<1x2x1xf32> {
  %y = "onnx.GlobalLpPool"(%x) {p = 4 : si64} : (tensor<1x2x6xf32>) -> tensor<1x2x1xf32>
  onnx.Return %y : tensor<1x2x1xf32>
}
