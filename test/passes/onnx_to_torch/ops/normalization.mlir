// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @batch_norm_uses_the_given_statistics
// CHECK-NEXT:  torch.batch_norm %x, %scale, %shift, %mean, %variance eps 0.5 :
// CHECK-NEXT:  return
func.func @batch_norm_uses_the_given_statistics(%x: tensor<2x3x4xf32>, %scale: tensor<3xf32>, %shift: tensor<3xf32>, %mean: tensor<3xf32>, %variance: tensor<3xf32>) -> tensor<2x3x4xf32> {
  %y = "onnx.BatchNormalization"(%x, %scale, %shift, %mean, %variance) {epsilon = 0.5 : f32} : (tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3x4xf32>
  onnx.Return %y : tensor<2x3x4xf32>
}

// CHECK-LABEL: @batch_norm_in_training_uses_those_of_the_batch
// CHECK:       torch.mean %x axes [0, 2] keepdim :
// CHECK:       %[[MEAN:.*]] = torch.reshape %{{.*}} shape [3] :
// CHECK:       %[[VARIANCE:.*]] = torch.reshape %{{.*}} shape [3] :
// CHECK:       torch.batch_norm %x, %scale, %shift, %[[MEAN]], %[[VARIANCE]] eps
func.func @batch_norm_in_training_uses_those_of_the_batch(%x: tensor<2x3x4xf32>, %scale: tensor<3xf32>, %shift: tensor<3xf32>, %mean: tensor<3xf32>, %variance: tensor<3xf32>) -> (tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>) {
  %y0, %y1, %y2 = "onnx.BatchNormalization"(%x, %scale, %shift, %mean, %variance) {training_mode = 1 : si64} : (tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>)
  onnx.Return %y0, %y1, %y2 : tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @layer_norm_is_one_op
// CHECK-NEXT:  torch.layer_norm %x, %scale, %shift axis 1 eps 0.5 :
// CHECK-NEXT:  return
func.func @layer_norm_is_one_op(%x: tensor<2x3xf32>, %scale: tensor<3xf32>, %shift: tensor<3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.LayerNormalization"(%x, %scale, %shift) {epsilon = 0.5 : f32} : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @layer_norm_gives_its_statistics_if_asked
// CHECK:       %[[Y:.*]] = torch.layer_norm %x, %scale axis 1
// CHECK:       %[[DEVIATION:.*]] = torch.sqrt
// CHECK:       %[[INVERSE:.*]] = torch.div %{{.*}}, %[[DEVIATION]] :
// CHECK:       return %[[Y]], %{{.*}}, %[[INVERSE]]
func.func @layer_norm_gives_its_statistics_if_asked(%x: tensor<2x3xf32>, %scale: tensor<3xf32>) -> (tensor<2x3xf32>, tensor<2x1xf32>, tensor<2x1xf32>) {
  %y0, %y1, %y2 = "onnx.LayerNormalization"(%x, %scale) : (tensor<2x3xf32>, tensor<3xf32>) -> (tensor<2x3xf32>, tensor<2x1xf32>, tensor<2x1xf32>)
  onnx.Return %y0, %y1, %y2 : tensor<2x3xf32>, tensor<2x1xf32>, tensor<2x1xf32>
}

// CHECK-LABEL: @rms_norm_is_one_op
// CHECK-NEXT:  torch.rms_norm %x, %scale axis 1 eps 0.5 :
// CHECK-NEXT:  return
func.func @rms_norm_is_one_op(%x: tensor<2x3xf32>, %scale: tensor<3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.RMSNormalization"(%x, %scale) {epsilon = 0.5 : f32} : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @instance_norm_is_a_layer_norm
// CHECK:       torch.layer_norm %x, {{.*}} axis 2
func.func @instance_norm_is_a_layer_norm(%x: tensor<?x3x?x?xf32>, %v: tensor<3xf32>) -> tensor<?x3x?x?xf32> {
  %y = "onnx.InstanceNormalization"(%x, %v, %v) : (tensor<?x3x?x?xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<?x3x?x?xf32>
  onnx.Return %y : tensor<?x3x?x?xf32>
}

// CHECK-LABEL: @group_norm_is_a_layer_norm_of_each_group
// CHECK:       %[[GROUPS:.*]] = torch.reshape %x shape [2, 2, 3, 5] :
// CHECK:       %[[SCALE:.*]] = torch.reshape %scale shape [2, 3, 1] :
// CHECK:       torch.layer_norm %[[GROUPS]], %[[SCALE]], %{{.*}} axis 2
func.func @group_norm_is_a_layer_norm_of_each_group(%x: tensor<2x6x5xf32>, %scale: tensor<6xf32>, %shift: tensor<6xf32>) -> tensor<2x6x5xf32> {
  %y = "onnx.GroupNormalization"(%x, %scale, %shift) {num_groups = 2 : si64} : (tensor<2x6x5xf32>, tensor<6xf32>, tensor<6xf32>) -> tensor<2x6x5xf32>
  onnx.Return %y : tensor<2x6x5xf32>
}

// CHECK-LABEL: @an_early_group_norm_has_a_scale_for_each_group
// CHECK:       %[[SCALE:.*]] = torch.reshape %scale shape [2, 1, 1] :
// CHECK:       %[[SHIFT:.*]] = torch.reshape %shift shape [2, 1, 1] :
// CHECK:       torch.layer_norm %{{.*}}, %[[SCALE]], %[[SHIFT]] axis 2
func.func @an_early_group_norm_has_a_scale_for_each_group(%x: tensor<2x6x5xf32>, %scale: tensor<2xf32>, %shift: tensor<2xf32>) -> tensor<2x6x5xf32> {
  %y = "onnx.GroupNormalizationV18"(%x, %scale, %shift) {num_groups = 2 : si64} : (tensor<2x6x5xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2x6x5xf32>
  onnx.Return %y : tensor<2x6x5xf32>
}

// CHECK-LABEL: @mean_variance_norm_spares_the_channels
// CHECK:       torch.mean %x axes [0, 2, 3] keepdim :
// CHECK:       %[[DEVIATION:.*]] = torch.sqrt %{{.*}} : {{.*}} -> tensor<1x3x1x1xf32>
// CHECK:       %[[DIVISOR:.*]] = torch.add %[[DEVIATION]], %{{.*}} :
// CHECK:       torch.div %{{.*}}, %[[DIVISOR]] :
func.func @mean_variance_norm_spares_the_channels(%x: tensor<2x3x4x5xf32>) -> tensor<2x3x4x5xf32> {
  %y = "onnx.MeanVarianceNormalization"(%x) : (tensor<2x3x4x5xf32>) -> tensor<2x3x4x5xf32>
  onnx.Return %y : tensor<2x3x4x5xf32>
}

// CHECK-LABEL: @the_l1_norm_sums_magnitudes
// CHECK:       %[[UNIT:.*]] = torch.div %x, %{{.*}} :
// CHECK:       %[[SIZES:.*]] = torch.abs %[[UNIT]] :
// CHECK:       torch.sum %[[SIZES]] axes [1] keepdim :
// CHECK-NOT:   torch.sqrt
func.func @the_l1_norm_sums_magnitudes(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.LpNormalization"(%x) {p = 1 : si64} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @the_l2_norm_scales_by_the_peak_before_it_squares
// CHECK:       %[[UNIT:.*]] = torch.div %x, %{{.*}} :
// CHECK:       %[[SQUARES:.*]] = torch.mul %[[UNIT]], %[[UNIT]] :
// CHECK:       %[[SUM:.*]] = torch.sum %[[SQUARES]] axes [1] keepdim :
// CHECK:       torch.sqrt %[[SUM]] :
func.func @the_l2_norm_scales_by_the_peak_before_it_squares(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.LpNormalization"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @lrn_pools_squares_across_channels
// CHECK:       torch.mul %x, %x :
// CHECK:       torch.sum_pool %{{.*}} kernel [4, 1] strides [1, 1] pads [1, 0, 2, 0]
// CHECK:       %[[DIVISOR:.*]] = torch.pow
// CHECK:       torch.div %x, %[[DIVISOR]] :
func.func @lrn_pools_squares_across_channels(%x: tensor<1x6x5x5xf32>) -> tensor<1x6x5x5xf32> {
  %y = "onnx.LRN"(%x) {size = 4 : si64, beta = 0.5 : f32} : (tensor<1x6x5x5xf32>) -> tensor<1x6x5x5xf32>
  onnx.Return %y : tensor<1x6x5x5xf32>
}

// CHECK-LABEL: @the_usual_exponent_of_lrn_is_two_roots
// CHECK:       %[[ROOT:.*]] = torch.sqrt %[[BASE:.*]] :
// CHECK:       %[[PRODUCT:.*]] = torch.mul %[[BASE]], %[[ROOT]] :
// CHECK:       %[[DIVISOR:.*]] = torch.sqrt %[[PRODUCT]] :
// CHECK:       torch.div %x, %[[DIVISOR]] :
func.func @the_usual_exponent_of_lrn_is_two_roots(%x: tensor<1x6x5x5xf32>) -> tensor<1x6x5x5xf32> {
  %y = "onnx.LRN"(%x) {size = 3 : si64} : (tensor<1x6x5x5xf32>) -> tensor<1x6x5x5xf32>
  onnx.Return %y : tensor<1x6x5x5xf32>
}
