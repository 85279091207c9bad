// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @cast_is_one_conversion
// CHECK-NEXT:  torch.to %x dtype i32 :
// CHECK-NEXT:  return
func.func @cast_is_one_conversion(%x: tensor<3xf32>) -> tensor<3xi32> {
  %y = "onnx.Cast"(%x) {to = i32} : (tensor<3xf32>) -> tensor<3xi32>
  onnx.Return %y : tensor<3xi32>
}

// CHECK-LABEL: @saturation_is_a_clamp_before_the_conversion
// CHECK:       %[[HIGH:.*]] = torch.constant dense<4.480000e+02>
// CHECK:       %[[LOW:.*]] = torch.constant dense<-4.480000e+02>
// CHECK:       %[[CLAMPED:.*]] = torch.where %{{.*}}, %[[HIGH]], %{{.*}} :
// CHECK:       torch.to %[[CLAMPED]] dtype f8E4M3FN :
func.func @saturation_is_a_clamp_before_the_conversion(%x: tensor<3xf32>) -> tensor<3xf8E4M3FN> {
  %y = "onnx.Cast"(%x) {to = f8E4M3FN} : (tensor<3xf32>) -> tensor<3xf8E4M3FN>
  onnx.Return %y : tensor<3xf8E4M3FN>
}

// CHECK-LABEL: @without_saturation_there_is_only_the_conversion
// CHECK-NEXT:  torch.to %x dtype f8E4M3FN
// CHECK-NEXT:  return
func.func @without_saturation_there_is_only_the_conversion(%x: tensor<3xf32>) -> tensor<3xf8E4M3FN> {
  %y = "onnx.Cast"(%x) {to = f8E4M3FN, saturate = 0 : si64} : (tensor<3xf32>) -> tensor<3xf8E4M3FN>
  return %y : tensor<3xf8E4M3FN>
}

// CHECK-LABEL: @cast_parses_strings
// CHECK:       %[[PARSED:.*]] = torch.external %{{.*}} {unspool.kept = "unspool.string.parse", dtype = "float64"} :
// CHECK:       torch.to %[[PARSED]] dtype f32 :
func.func @cast_parses_strings(%x: tensor<3x!onnx.String>) -> tensor<3xf32> {
  %y = "onnx.Cast"(%x) {to = f32} : (tensor<3x!onnx.String>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @cast_like_takes_the_type_of_its_second_input
// CHECK-NEXT:  torch.to %x dtype f16 :
// CHECK-NEXT:  return
func.func @cast_like_takes_the_type_of_its_second_input(%x: tensor<3xf32>, %like: tensor<1xf16>) -> tensor<3xf16> {
  %y = "onnx.CastLike"(%x, %like) : (tensor<3xf32>, tensor<1xf16>) -> tensor<3xf16>
  onnx.Return %y : tensor<3xf16>
}

// CHECK-LABEL: @bit_cast_keeps_the_bits
// CHECK-NEXT:  torch.bitcast %x dtype i32 :
// CHECK-NEXT:  return
func.func @bit_cast_keeps_the_bits(%x: tensor<3xf32>) -> tensor<3xi32> {
  %y = "onnx.BitCast"(%x) {to = 6 : si64} : (tensor<3xf32>) -> tensor<3xi32>
  onnx.Return %y : tensor<3xi32>
}
