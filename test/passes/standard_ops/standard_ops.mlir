// RUN: unspool-opt %s --split-input-file --verify-diagnostics --onnx-to-standard-ops | filecheck %s

// CHECK-LABEL: @a_fused_norm_comes_apart
// CHECK-NOT:   onnx.Custom
// CHECK:       "onnx.Add"(%x, %skip)
// CHECK:       "onnx.LayerNormalization"
// CHECK-NOT:   onnx.Custom
func.func @a_fused_norm_comes_apart(%x: tensor<2x3x4xf32>, %skip: tensor<2x3x4xf32>, %scale: tensor<4xf32>) -> tensor<2x3x4xf32> {
  %y = "onnx.Custom"(%x, %skip, %scale) {function_name = "SkipLayerNormalization", domain_name = "com.microsoft"} : (tensor<2x3x4xf32>, tensor<2x3x4xf32>, tensor<4xf32>) -> tensor<2x3x4xf32>
  return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @another_domain_stays
// CHECK:       function_name = "QuickGelu"
func.func @another_domain_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = "onnx.Custom"(%x) {function_name = "QuickGelu", domain_name = "com.example"} : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @no_lowering(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{this op is not supported}}
  %y = "onnx.Custom"(%x) {function_name = "BeamSearch", domain_name = "com.microsoft"} : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
