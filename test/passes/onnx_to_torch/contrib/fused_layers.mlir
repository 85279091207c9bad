// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s
// This file also has the cases of normalization.py.

// CHECK-LABEL: @the_contrib_gelu_is_exact
// CHECK-NEXT:  torch.gelu %x :
// CHECK-NEXT:  return
func.func @the_contrib_gelu_is_exact(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Custom"(%x) {function_name = "Gelu", domain_name = "com.microsoft"} : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @bias_gelu_adds_first
// CHECK:       %[[SUM:.*]] = torch.add %x, %b :
// CHECK:       torch.gelu %[[SUM]] :
func.func @bias_gelu_adds_first(%x: tensor<2x3xf32>, %b: tensor<3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.Custom"(%x, %b) {function_name = "BiasGelu", domain_name = "com.microsoft"} : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @fast_gelu_is_the_tanh_form
// CHECK:       %[[SUM:.*]] = torch.add %x, %b :
// CHECK:       torch.gelu %[[SUM]] approximate "tanh" :
func.func @fast_gelu_is_the_tanh_form(%x: tensor<2x3xf32>, %b: tensor<3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.Custom"(%x, %b) {function_name = "FastGelu", domain_name = "com.microsoft"} : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @quick_gelu_gates_by_a_sigmoid
// CHECK:       %[[ALPHA:.*]] = torch.constant dense<1.702000e+00>
// CHECK:       %[[SCALED:.*]] = torch.mul %x, %[[ALPHA]] :
// CHECK:       %[[GATE:.*]] = torch.sigmoid %[[SCALED]] :
// CHECK:       torch.mul %x, %[[GATE]] :
func.func @quick_gelu_gates_by_a_sigmoid(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Custom"(%x) {function_name = "QuickGelu", domain_name = "com.microsoft"} : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @fused_conv_adds_before_it_activates
// CHECK:       %[[Y:.*]] = torch.convolution %x, %w, %b strides
// CHECK:       %[[SUM:.*]] = torch.add %[[Y]], %z :
// CHECK:       torch.leaky_relu %[[SUM]] slope 0.25 :
func.func @fused_conv_adds_before_it_activates(%x: tensor<1x2x5xf32>, %w: tensor<3x2x3xf32>, %b: tensor<3xf32>, %z: tensor<1x3x3xf32>) -> tensor<1x3x3xf32> {
  %y = "onnx.Custom"(%x, %w, %b, %z) {function_name = "FusedConv", domain_name = "com.microsoft", activation = "LeakyRelu", activation_params = [0.25 : f32]} : (tensor<1x2x5xf32>, tensor<3x2x3xf32>, tensor<3xf32>, tensor<1x3x3xf32>) -> tensor<1x3x3xf32>
  onnx.Return %y : tensor<1x3x3xf32>
}

// CHECK-LABEL: @fused_gemm_activates_last
// CHECK:       %[[PRODUCT:.*]] = torch.matmul %a, %b :
// CHECK:       %[[SUM:.*]] = torch.add %[[PRODUCT]], %c :
// CHECK:       torch.relu %[[SUM]] :
func.func @fused_gemm_activates_last(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = "onnx.Custom"(%a, %b, %c) {function_name = "FusedGemm", domain_name = "com.microsoft", activation = "Relu"} : (tensor<2x3xf32>, tensor<3x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  onnx.Return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @fused_matmul_transposes_and_scales
// CHECK:       %[[RIGHT:.*]] = torch.permute %b order [1, 0] :
// CHECK:       %[[PRODUCT:.*]] = torch.matmul %a, %[[RIGHT]] :
// CHECK:       %[[ALPHA:.*]] = torch.constant dense<5.000000e-01>
// CHECK:       torch.mul %[[PRODUCT]], %[[ALPHA]] :
func.func @fused_matmul_transposes_and_scales(%a: tensor<2x3xf32>, %b: tensor<4x3xf32>) -> tensor<2x4xf32> {
  %y = "onnx.Custom"(%a, %b) {function_name = "FusedMatMul", domain_name = "com.microsoft", transB = 1 : si64, alpha = 0.5 : f32} : (tensor<2x3xf32>, tensor<4x3xf32>) -> tensor<2x4xf32>
  onnx.Return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @transpose_matmul_may_move_the_batch
// CHECK:       %[[LEFT:.*]] = torch.permute %a order [1, 0, 2] :
// CHECK:       torch.matmul %[[LEFT]], %b : {{.*}} -> tensor<5x2x4xf32>
func.func @transpose_matmul_may_move_the_batch(%a: tensor<2x5x3xf32>, %b: tensor<5x3x4xf32>) -> tensor<5x2x4xf32> {
  %y = "onnx.Custom"(%a, %b) {function_name = "TransposeMatMul", domain_name = "com.microsoft", transBatchA = 1 : si64} : (tensor<2x5x3xf32>, tensor<5x3x4xf32>) -> tensor<5x2x4xf32>
  onnx.Return %y : tensor<5x2x4xf32>
}

// CHECK-LABEL: @a_euclidean_distance_is_a_root
// CHECK:       torch.matmul {{.*}} -> tensor<2x4xf64>
// CHECK:       %[[SQUARES:.*]] = torch.maximum
// CHECK:       %[[ROOT:.*]] = torch.sqrt %[[SQUARES]] :
// CHECK:       torch.to %[[ROOT]] dtype f32 :
func.func @a_euclidean_distance_is_a_root(%a: tensor<2x3xf32>, %b: tensor<4x3xf32>) -> tensor<2x4xf32> {
  %y = "onnx.Custom"(%a, %b) {function_name = "CDist", domain_name = "com.microsoft", metric = "euclidean"} : (tensor<2x3xf32>, tensor<4x3xf32>) -> tensor<2x4xf32>
  onnx.Return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @simplified_layer_norm_is_an_rms_norm
// CHECK-NEXT:  torch.rms_norm %x, %scale axis 1 eps 0.5 :
// CHECK-NEXT:  return
func.func @simplified_layer_norm_is_an_rms_norm(%x: tensor<2x3xf32>, %scale: tensor<3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.Custom"(%x, %scale) {function_name = "SimplifiedLayerNormalization", domain_name = "", epsilon = 0.5 : f32} : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @skip_layer_norm_adds_the_bias_before_the_skip
// CHECK:       %[[BIASED:.*]] = torch.add %x, %bias :
// CHECK:       %[[SUM:.*]] = torch.add %[[BIASED]], %skip :
// CHECK:       torch.layer_norm %[[SUM]], %scale, %shift axis 1 eps 1.0e-12 :
func.func @skip_layer_norm_adds_the_bias_before_the_skip(%x: tensor<2x3xf32>, %skip: tensor<2x3xf32>, %scale: tensor<3xf32>, %shift: tensor<3xf32>, %bias: tensor<3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.Custom"(%x, %skip, %scale, %shift, %bias) {function_name = "SkipLayerNormalization", domain_name = "com.microsoft"} : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @skip_rms_norm_also_gives_the_sum
// CHECK:       %[[SUM:.*]] = torch.add %x, %skip :
// CHECK:       %[[Y:.*]] = torch.rms_norm %[[SUM]], %scale axis 1 eps 1.0e-12 :
// CHECK:       return %[[Y]], %[[SUM]]
func.func @skip_rms_norm_also_gives_the_sum(%x: tensor<2x3xf32>, %skip: tensor<2x3xf32>, %scale: tensor<3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
  %y0, %y1, %y2, %y3 = "onnx.Custom"(%x, %skip, %scale) {function_name = "SkipSimplifiedLayerNormalization", domain_name = "com.microsoft"} : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<3xf32>) -> (tensor<2x3xf32>, none, none, tensor<2x3xf32>)
  onnx.Return %y0, %y3 : tensor<2x3xf32>, tensor<2x3xf32>
}

// CHECK-LABEL: @embeddings_are_summed_and_normalised
// CHECK:       %[[WORDS:.*]] = torch.index %words, %ids :
// CHECK:       %[[PLACES:.*]] = torch.slice %places starts [0, 0] sizes [3, 4]
// CHECK:       %[[SUM:.*]] = torch.add %[[WORDS]], %[[PLACES]] :
// CHECK:       torch.layer_norm %[[SUM]], %scale, %shift axis 2
func.func @embeddings_are_summed_and_normalised(%ids: tensor<1x3xi32>, %words: tensor<9x4xf32>, %places: tensor<8x4xf32>, %scale: tensor<4xf32>, %shift: tensor<4xf32>) -> tensor<1x3x4xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %y = "onnx.Custom"(%ids, %none, %words, %places, %none, %scale, %shift) {function_name = "EmbedLayerNormalization", domain_name = "com.microsoft"} : (tensor<1x3xi32>, none, tensor<9x4xf32>, tensor<8x4xf32>, none, tensor<4xf32>, tensor<4xf32>) -> tensor<1x3x4xf32>
  onnx.Return %y : tensor<1x3x4xf32>
}

// CHECK-LABEL: @only_the_gathered_embeddings_are_dequantised
// CHECK:       %[[ROWS:.*]] = torch.index %words, %ids :
// CHECK:       %[[WORDS:.*]] = torch.dequantize %[[ROWS]], %ws, %wz :
// CHECK:       %[[SUM:.*]] = torch.add %[[WORDS]], %{{.*}} :
// CHECK:       torch.layer_norm %[[SUM]],
func.func @only_the_gathered_embeddings_are_dequantised(%ids: tensor<1x3xi32>, %words: tensor<9x4xui8>, %places: tensor<8x4xui8>, %scale: tensor<4xui8>, %shift: tensor<4xui8>, %ws: tensor<f32>, %s: tensor<f32>, %wz: tensor<ui8>, %z: tensor<ui8>) -> tensor<1x3x4xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %y = "onnx.Custom"(%ids, %none, %words, %places, %none, %scale, %shift, %none, %ws, %s, %none, %s, %s, %wz, %z, %none, %z, %z) {function_name = "QEmbedLayerNormalization", domain_name = "com.microsoft"} : (tensor<1x3xi32>, none, tensor<9x4xui8>, tensor<8x4xui8>, none, tensor<4xui8>, tensor<4xui8>, none, tensor<f32>, tensor<f32>, none, tensor<f32>, tensor<f32>, tensor<ui8>, tensor<ui8>, none, tensor<ui8>, tensor<ui8>) -> tensor<1x3x4xf32>
  onnx.Return %y : tensor<1x3x4xf32>
}
