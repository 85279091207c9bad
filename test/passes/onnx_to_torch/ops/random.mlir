// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @a_seeded_draw_changes_with_the_call
// CHECK:       torch.call_number
// CHECK:       %[[WIDTH:.*]] = torch.constant dense<5.000000e+00>
// CHECK:       %[[SCALED:.*]] = torch.mul %{{.*}}, %[[WIDTH]] : {{.*}} -> tensor<2x3xf32>
// CHECK:       torch.add %[[SCALED]], %{{.*}} :
func.func @a_seeded_draw_changes_with_the_call() -> tensor<2x3xf32> {
  %y = "onnx.RandomUniform"() {shape = [2, 3], seed = 1.0 : f32, low = 2.0 : f32, high = 7.0 : f32} : () -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @a_draw_without_a_seed_takes_entropy
// CHECK:       torch.entropy
// CHECK:       tensor.dim %x
// CHECK:       return {{.*}} : tensor<?xf64>
func.func @a_draw_without_a_seed_takes_entropy(%x: tensor<?xf32>) -> tensor<?xf64> {
  %y = "onnx.RandomUniformLike"(%x) {dtype = 11 : si64} : (tensor<?xf32>) -> tensor<?xf64>
  onnx.Return %y : tensor<?xf64>
}

// CHECK-LABEL: @a_normal_draw_is_scaled_and_shifted
// CHECK:       %[[SCALE:.*]] = torch.constant dense<3.000000e+00>
// CHECK:       torch.mul %{{.*}}, %[[SCALE]] :
// CHECK:       %[[MEAN:.*]] = torch.constant dense<5.000000e+00>
// CHECK:       torch.add %{{.*}}, %[[MEAN]] :
func.func @a_normal_draw_is_scaled_and_shifted() -> tensor<3xf32> {
  %y = "onnx.RandomNormal"() {shape = [3], mean = 5.0 : f32, scale = 3.0 : f32} : () -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @a_normal_draw_takes_the_shape_and_type_of_its_input
// CHECK:       torch.log %
// CHECK:       torch.cos %
// CHECK:       torch.to %{{.*}} dtype f16 : {{.*}} -> tensor<2x3xf16>
func.func @a_normal_draw_takes_the_shape_and_type_of_its_input(%x: tensor<2x3xf16>) -> tensor<2x3xf16> {
  %y = "onnx.RandomNormalLike"(%x) : (tensor<2x3xf16>) -> tensor<2x3xf16>
  onnx.Return %y : tensor<2x3xf16>
}

// CHECK-LABEL: @bernoulli_is_a_draw_below_the_probability
// CHECK:       torch.entropy
// CHECK:       %[[HIT:.*]] = torch.lt %{{.*}}, %p :
// CHECK:       torch.to %[[HIT]] dtype i32 :
func.func @bernoulli_is_a_draw_below_the_probability(%p: tensor<3xf32>) -> tensor<3xi32> {
  %y = "onnx.Bernoulli"(%p) {dtype = 6 : si64} : (tensor<3xf32>) -> tensor<3xi32>
  onnx.Return %y : tensor<3xi32>
}

// CHECK-LABEL: @multinomial_counts_the_running_totals_below_a_draw
// CHECK:       %[[ODDS:.*]] = torch.exp %
// CHECK:       torch.cumulative %[[ODDS]] axis 1 reduce "add" :
// CHECK:       torch.le %{{.*}}, %{{.*}} : {{.*}} -> tensor<2x3x5xi1>
// CHECK:       torch.sum %{{.*}} axes [2] :
func.func @multinomial_counts_the_running_totals_below_a_draw(%x: tensor<2x5xf32>) -> tensor<2x3xi32> {
  %y = "onnx.Multinomial"(%x) {sample_size = 3 : si64} : (tensor<2x5xf32>) -> tensor<2x3xi32>
  onnx.Return %y : tensor<2x3xi32>
}

// CHECK-LABEL: @dropout_outside_training_is_nothing
// CHECK-NEXT:  return %x
func.func @dropout_outside_training_is_nothing(%x: tensor<4xf32>, %ratio: tensor<f32>) -> tensor<4xf32> {
  %y = "onnx.Dropout"(%x, %ratio) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  onnx.Return %y : tensor<4xf32>
}

// CHECK-LABEL: @dropout_in_training_scales_what_it_keeps
// CHECK:       %[[KEPT:.*]] = torch.le
// CHECK:       %[[SHARE:.*]] = torch.constant dense<7.500000e-01>
// CHECK:       %[[SCALED:.*]] = torch.div %x, %[[SHARE]] :
// CHECK:       torch.where %[[KEPT]], %[[SCALED]], %{{.*}} :
func.func @dropout_in_training_scales_what_it_keeps(%x: tensor<3xf32>) -> tensor<3xf32> {
  %ratio = onnx.Constant dense<0.25> : tensor<f32>
  %training = onnx.Constant dense<true> : tensor<i1>
  %y = "onnx.Dropout"(%x, %ratio, %training) : (tensor<3xf32>, tensor<f32>, tensor<i1>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}
