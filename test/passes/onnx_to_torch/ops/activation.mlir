// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @relu_is_one_op
// CHECK-NEXT:  torch.relu %x :
// CHECK-NEXT:  return
func.func @relu_is_one_op(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %y = "onnx.Relu"(%x) : (tensor<?x3xf32>) -> tensor<?x3xf32>
  onnx.Return %y : tensor<?x3xf32>
}

// CHECK-LABEL: @leaky_relu_keeps_its_slope
// CHECK-NEXT:  torch.leaky_relu %x slope 0.25 :
// CHECK-NEXT:  return
func.func @leaky_relu_keeps_its_slope(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.LeakyRelu"(%x) {alpha = 0.25 : f32} : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @sigmoid_is_one_op
// CHECK-NEXT:  torch.sigmoid %x :
// CHECK-NEXT:  return
func.func @sigmoid_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Sigmoid"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @gelu_is_exact_by_default
// CHECK-NEXT:  torch.gelu %x :
// CHECK-NEXT:  return
func.func @gelu_is_exact_by_default(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Gelu"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @gelu_keeps_its_approximation
// CHECK-NEXT:  torch.gelu %x approximate "tanh" :
// CHECK-NEXT:  return
func.func @gelu_keeps_its_approximation(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Gelu"(%x) {approximate = "tanh"} : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @elu_scales_expm1_below_zero
// CHECK:       %[[CURVE:.*]] = torch.expm1 %x :
// CHECK:       %[[ALPHA:.*]] = torch.constant dense<2.000000e+00>
// CHECK:       %[[BELOW:.*]] = torch.mul %[[CURVE]], %[[ALPHA]] :
// CHECK:       torch.where %{{.*}}, %[[BELOW]], %x :
func.func @elu_scales_expm1_below_zero(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Elu"(%x) {alpha = 2.0 : f32} : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @celu_divides_by_alpha_first
// CHECK:       %[[ALPHA:.*]] = torch.constant dense<2.000000e+00>
// CHECK:       %[[RATIO:.*]] = torch.div %x, %[[ALPHA]] :
// CHECK:       %[[CURVE:.*]] = torch.expm1 %[[RATIO]] :
// CHECK:       torch.mul %[[CURVE]], %[[ALPHA]] :
func.func @celu_divides_by_alpha_first(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Celu"(%x) {alpha = 2.0 : f32} : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @selu_scales_both_sides_by_gamma
// CHECK:       torch.expm1 %x :
// CHECK:       %[[ELU:.*]] = torch.where %{{.*}}, %{{.*}}, %x :
// CHECK:       %[[GAMMA:.*]] = torch.constant dense<3.000000e+00>
// CHECK:       torch.mul %[[ELU]], %[[GAMMA]] :
func.func @selu_scales_both_sides_by_gamma(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Selu"(%x) {alpha = 2.0 : f32, gamma = 3.0 : f32} : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @hard_sigmoid_clamps_a_line
// CHECK:       %[[ALPHA:.*]] = torch.constant dense<2.500000e-01>
// CHECK:       %[[SCALED:.*]] = torch.mul %x, %[[ALPHA]] :
// CHECK:       %[[LINE:.*]] = torch.add %[[SCALED]], %{{.*}} :
// CHECK:       torch.clamp %[[LINE]],
func.func @hard_sigmoid_clamps_a_line(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.HardSigmoid"(%x) {alpha = 0.25 : f32, beta = 0.75 : f32} : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @hard_swish_gates_its_input
// CHECK:       torch.constant dense<0.166666672>
// CHECK:       %[[GATE:.*]] = torch.clamp
// CHECK:       torch.mul %x, %[[GATE]] :
func.func @hard_swish_gates_its_input(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.HardSwish"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @mish_gates_by_the_tanh_of_softplus
// CHECK:       torch.log1p
// CHECK-NEXT:  %[[SOFTPLUS:.*]] = torch.add
// CHECK:       %[[GATE:.*]] = torch.tanh %[[SOFTPLUS]] :
// CHECK:       torch.mul %x, %[[GATE]] :
func.func @mish_gates_by_the_tanh_of_softplus(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Mish"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @an_activation_of_half_floats_rounds_once
// CHECK-NEXT:  torch.to %x dtype f32
// CHECK-NOT:   torch.to
// CHECK:       torch.mul
// CHECK-NEXT:  torch.to {{.*}} dtype f16
// CHECK-NEXT:  return
func.func @an_activation_of_half_floats_rounds_once(%x: tensor<4xf16>) -> tensor<4xf16> {
  %y = "onnx.Mish"(%x) : (tensor<4xf16>) -> tensor<4xf16>
  onnx.Return %y : tensor<4xf16>
}

// CHECK-LABEL: @softplus_takes_no_positive_exponent
// CHECK:       %[[SIZE:.*]] = torch.abs %x :
// CHECK:       %[[NEGATED:.*]] = torch.neg %[[SIZE]] :
// CHECK:       %[[POWER:.*]] = torch.exp %[[NEGATED]] :
// CHECK:       torch.log1p %[[POWER]] :
func.func @softplus_takes_no_positive_exponent(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Softplus"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @softsign_divides_by_one_more_than_the_magnitude
// CHECK:       %[[SIZE:.*]] = torch.abs %x :
// CHECK:       %[[ONE:.*]] = torch.constant dense<1.000000e+00>
// CHECK:       %[[SUM:.*]] = torch.add %[[SIZE]], %[[ONE]] :
// CHECK:       torch.div %x, %[[SUM]] :
func.func @softsign_divides_by_one_more_than_the_magnitude(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Softsign"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @thresholded_relu_keeps_what_is_above_alpha
// CHECK:       %[[ALPHA:.*]] = torch.constant dense<2.000000e+00>
// CHECK:       %[[ABOVE:.*]] = torch.lt %[[ALPHA]], %x :
// CHECK:       torch.where %[[ABOVE]], %x, %{{.*}} :
func.func @thresholded_relu_keeps_what_is_above_alpha(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.ThresholdedRelu"(%x) {alpha = 2.0 : f32} : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @prelu_broadcasts_from_the_last_axis
// CHECK:       %[[NEGATIVE:.*]] = torch.lt %x, %{{.*}} :
// CHECK:       %[[SCALED:.*]] = torch.mul %x, %slope :
// CHECK:       torch.where %[[NEGATIVE]], %[[SCALED]], %x :
func.func @prelu_broadcasts_from_the_last_axis(%x: tensor<2x3x3xf32>, %slope: tensor<3xf32>) -> tensor<2x3x3xf32> {
  %y = "onnx.PRelu"(%x, %slope) : (tensor<2x3x3xf32>, tensor<3xf32>) -> tensor<2x3x3xf32>
  onnx.Return %y : tensor<2x3x3xf32>
}

// CHECK-LABEL: @an_early_prelu_has_a_slope_for_each_channel
// CHECK:       %[[COLUMN:.*]] = torch.reshape %slope shape [3, 1] :
// CHECK:       torch.mul %x, %[[COLUMN]] :
func.func @an_early_prelu_has_a_slope_for_each_channel(%x: tensor<2x3x3xf32>, %slope: tensor<3xf32>) -> tensor<2x3x3xf32> {
  %y = "onnx.PReluV6"(%x, %slope) : (tensor<2x3x3xf32>, tensor<3xf32>) -> tensor<2x3x3xf32>
  onnx.Return %y : tensor<2x3x3xf32>
}

// CHECK-LABEL: @shrink_moves_both_tails_towards_zero
// CHECK:       %[[RAISED:.*]] = torch.add %x, %{{.*}} :
// CHECK:       %[[LOWERED:.*]] = torch.sub %x, %{{.*}} :
// CHECK:       %[[REST:.*]] = torch.where %{{.*}}, %[[LOWERED]], %{{.*}} :
// CHECK:       torch.where %{{.*}}, %[[RAISED]], %[[REST]] :
func.func @shrink_moves_both_tails_towards_zero(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Shrink"(%x) {bias = 1.0 : f32, lambd = 2.0 : f32} : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @softmax_works_on_one_axis
// CHECK-NEXT:  torch.softmax %x axis 1 :
// CHECK-NEXT:  return
func.func @softmax_works_on_one_axis(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %y = "onnx.Softmax"(%x) {axis = -2 : si64} : (tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  onnx.Return %y : tensor<2x3x4xf32>
}

// CHECK-LABEL: @an_early_softmax_joins_the_later_axes
// CHECK:       %[[ROWS:.*]] = torch.reshape %x shape [2, 12] :
// CHECK:       %[[Y:.*]] = torch.softmax %[[ROWS]] axis 1 :
// CHECK:       torch.reshape %[[Y]] shape [2, 3, 4] :
func.func @an_early_softmax_joins_the_later_axes(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %y = "onnx.SoftmaxV11"(%x) {axis = 1 : si64} : (tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  onnx.Return %y : tensor<2x3x4xf32>
}
