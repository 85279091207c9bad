// RUN: unspool-opt %s --split-input-file --convert-torch-to-tosa -o %t && filecheck %s < %t
// RUN: %if mlir-opt %{ %mlir-opt %t --split-input-file --tosa-attach-target="profiles=pro_int,pro_fp" --tosa-validate -o %t.valid %}

// The sums are rescaled by a multiplier and a shift for each filter.
// CHECK-LABEL: @main
// CHECK-NOT: f32
// CHECK: tosa.conv2d"{{.*}} -> tensor<1x4x4x2xi32>
// CHECK: dense<[32, 33]> : tensor<2xi8>
// CHECK: tosa.rescale"{{.*}}per_channel = true
// CHECK-NOT: f32
func.func @main(%x: tensor<1x4x4x3xi8>) -> tensor<1x4x4x2xi8> {
  %scale = torch.constant dense<0.125> : tensor<f32>
  %wider = torch.constant dense<0.25> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %none = torch.constant dense<0> : tensor<i8>
  %weight = torch.constant dense<1> : tensor<2x1x1x3xi8>
  %scales = torch.constant dense<[0.5, 0.25]> : tensor<2xf32>
  %bias = torch.constant dense<[7, 9]> : tensor<2xi32>
  %y = torch.quantized_conv_channels_last %x, %scale, %zero, %weight, %scales, %none, %bias, %wider, %zero strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x4x4x3xi8>, tensor<f32>, tensor<i8>, tensor<2x1x1x3xi8>, tensor<2xf32>, tensor<i8>, tensor<2xi32>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xi8>
  return %y : tensor<1x4x4x2xi8>
}

// -----

// With its channels first, it is the same.
// CHECK-LABEL: @main
// CHECK-NOT: f32
// CHECK: tosa.conv2d"
// CHECK: tosa.rescale"
// CHECK-NOT: f32
func.func @main(%x: tensor<1x3x4x4xi8>) -> tensor<1x2x4x4xi8> {
  %scale = torch.constant dense<0.125> : tensor<f32>
  %wider = torch.constant dense<0.25> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %none = torch.constant dense<0> : tensor<i8>
  %weight = torch.constant dense<1> : tensor<2x3x1x1xi8>
  %scales = torch.constant dense<[0.5, 0.25]> : tensor<2xf32>
  %bias = torch.constant dense<[7, 9]> : tensor<2xi32>
  %y = torch.quantized_conv %x, %scale, %zero, %weight, %scales, %none, %bias, %wider, %zero strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x3x4x4xi8>, tensor<f32>, tensor<i8>, tensor<2x3x1x1xi8>, tensor<2xf32>, tensor<i8>, tensor<2xi32>, tensor<f32>, tensor<i8>) -> tensor<1x2x4x4xi8>
  return %y : tensor<1x2x4x4xi8>
}

// -----

// A product with constant weights is a convolution.
// CHECK-LABEL: @main
// CHECK-NOT: f32
// CHECK: tosa.conv2d"
// CHECK: tosa.rescale"
// CHECK-NOT: f32
func.func @main(%x: tensor<4x3xi8>) -> tensor<4x2xi8> {
  %scale = torch.constant dense<0.125> : tensor<f32>
  %wider = torch.constant dense<0.25> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %none = torch.constant dense<0> : tensor<i8>
  %weight = torch.constant dense<1> : tensor<3x2xi8>
  %scales = torch.constant dense<[0.5, 0.25]> : tensor<2xf32>
  %bias = torch.constant dense<[7, 9]> : tensor<2xi32>
  %y = torch.quantized_matmul %x, %scale, %zero, %weight, %scales, %none, %bias, %wider, %zero : (tensor<4x3xi8>, tensor<f32>, tensor<i8>, tensor<3x2xi8>, tensor<2xf32>, tensor<i8>, tensor<2xi32>, tensor<f32>, tensor<i8>) -> tensor<4x2xi8>
  return %y : tensor<4x2xi8>
}

// -----

// The terms of a sum get one fine scale.
// CHECK-LABEL: @main
// CHECK-NOT: f32
// CHECK: tosa.rescale"(%a,
// CHECK-NOT: f32
// CHECK: tosa.rescale"(%b,
// CHECK-NOT: f32
// CHECK: tosa.add"
// CHECK-NOT: f32
// CHECK: tosa.rescale"
// CHECK-NOT: f32
func.func @main(%a: tensor<1x4x4x2xi8>, %b: tensor<1x4x4x2xi8>) -> tensor<1x4x4x2xi8> {
  %scale = torch.constant dense<0.125> : tensor<f32>
  %wider = torch.constant dense<0.25> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %f = torch.dequantize %a, %scale, %zero : (tensor<1x4x4x2xi8>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xf32>
  %g = torch.dequantize %b, %wider, %zero : (tensor<1x4x4x2xi8>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xf32>
  %r = torch.add %f, %g : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  %y = torch.quantize %r, %wider, %zero : (tensor<1x4x4x2xf32>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xi8>
  return %y : tensor<1x4x4x2xi8>
}

// -----

// Factors only lose their zero points.
// CHECK-LABEL: @main
// CHECK-NOT: f32
// CHECK: tosa.rescale"(%a,
// CHECK-NOT: f32
// CHECK: tosa.rescale"(%b,
// CHECK-NOT: f32
// CHECK: tosa.mul"
// CHECK-NOT: f32
// CHECK: tosa.rescale"
// CHECK-NOT: f32
func.func @main(%a: tensor<1x4x4x2xi8>, %b: tensor<1x4x4x2xi8>) -> tensor<1x4x4x2xi8> {
  %scale = torch.constant dense<0.125> : tensor<f32>
  %wider = torch.constant dense<0.25> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %f = torch.dequantize %a, %scale, %zero : (tensor<1x4x4x2xi8>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xf32>
  %g = torch.dequantize %b, %wider, %zero : (tensor<1x4x4x2xi8>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xf32>
  %r = torch.mul %f, %g : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  %y = torch.quantize %r, %wider, %zero : (tensor<1x4x4x2xf32>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xi8>
  return %y : tensor<1x4x4x2xi8>
}

// -----

// A part that has the scale of the result is joined as it is.
// CHECK-LABEL: @main
// CHECK-NOT: f32
// CHECK: tosa.rescale"(%a,
// CHECK-NOT: f32
// CHECK: tosa.concat"({{.*}}, %b)
// CHECK-NOT: f32
func.func @main(%a: tensor<1x4x4x2xi8>, %b: tensor<1x4x4x2xi8>) -> tensor<1x4x4x4xi8> {
  %scale = torch.constant dense<0.125> : tensor<f32>
  %wider = torch.constant dense<0.25> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %f = torch.dequantize %a, %scale, %zero : (tensor<1x4x4x2xi8>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xf32>
  %g = torch.dequantize %b, %wider, %zero : (tensor<1x4x4x2xi8>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xf32>
  %r = torch.cat %f, %g axis 3 : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x4xf32>
  %y = torch.quantize %r, %wider, %zero : (tensor<1x4x4x4xf32>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x4xi8>
  return %y : tensor<1x4x4x4xi8>
}

// -----

// An activation of several ops is one table.
// CHECK-LABEL: @main
// CHECK-NOT: f32
// CHECK: tosa.table"(%a, {{.*}}tensor<256xi8>
// CHECK-NOT: f32
func.func @main(%a: tensor<1x4x4x2xi8>) -> tensor<1x4x4x2xi8> {
  %scale = torch.constant dense<0.125> : tensor<f32>
  %wider = torch.constant dense<0.25> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %f = torch.dequantize %a, %scale, %zero : (tensor<1x4x4x2xi8>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xf32>
  %s = torch.sigmoid %f : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  %r = torch.mul %f, %s : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  %y = torch.quantize %r, %wider, %zero : (tensor<1x4x4x2xf32>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xi8>
  return %y : tensor<1x4x4x2xi8>
}

// -----

// The greatest byte stands for the greatest number.
// CHECK-LABEL: @main
// CHECK-NOT: f32
// CHECK: tosa.max_pool2d"(%a)
// CHECK-NOT: f32
// CHECK: tosa.rescale"
// CHECK-NOT: f32
func.func @main(%a: tensor<1x4x4x2xi8>) -> tensor<1x2x2x2xi8> {
  %scale = torch.constant dense<0.125> : tensor<f32>
  %wider = torch.constant dense<0.25> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %f = torch.dequantize %a, %scale, %zero : (tensor<1x4x4x2xi8>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xf32>
  %r = torch.max_pool_channels_last %f kernel [2, 2] strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x4x4x2xf32>) -> tensor<1x2x2x2xf32>
  %y = torch.quantize %r, %wider, %zero : (tensor<1x2x2x2xf32>, tensor<f32>, tensor<i8>) -> tensor<1x2x2x2xi8>
  return %y : tensor<1x2x2x2xi8>
}

// -----

// A mean is an exact sum, and is rounded once.
// CHECK-LABEL: @main
// CHECK-NOT: f32
// CHECK: tosa.depthwise_conv2d"(%a,
// CHECK-NOT: f32
// CHECK: tosa.rescale"
// CHECK-NOT: f32
func.func @main(%a: tensor<1x4x4x2xi8>) -> tensor<1x1x1x2xi8> {
  %scale = torch.constant dense<0.125> : tensor<f32>
  %wider = torch.constant dense<0.25> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %f = torch.dequantize %a, %scale, %zero : (tensor<1x4x4x2xi8>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xf32>
  %r = torch.mean %f axes [1, 2] keepdim : (tensor<1x4x4x2xf32>) -> tensor<1x1x1x2xf32>
  %y = torch.quantize %r, %wider, %zero : (tensor<1x1x1x2xf32>, tensor<f32>, tensor<i8>) -> tensor<1x1x1x2xi8>
  return %y : tensor<1x1x1x2xi8>
}

// -----

// Bytes are interpolated into 32 bits.
// CHECK-LABEL: @main
// CHECK-NOT: f32
// CHECK: tosa.resize"(%a, {{.*}} -> tensor<1x8x8x2xi32>
// CHECK-NOT: f32
// CHECK: tosa.rescale"
// CHECK-NOT: f32
func.func @main(%a: tensor<1x4x4x2xi8>) -> tensor<1x8x8x2xi8> {
  %scale = torch.constant dense<0.125> : tensor<f32>
  %wider = torch.constant dense<0.25> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %f = torch.dequantize %a, %scale, %zero : (tensor<1x4x4x2xi8>, tensor<f32>, tensor<i8>) -> tensor<1x4x4x2xf32>
  %r = torch.resize %f axes [1, 2] sizes [8, 8] mode "linear" : (tensor<1x4x4x2xf32>) -> tensor<1x8x8x2xf32>
  %y = torch.quantize %r, %wider, %zero : (tensor<1x8x8x2xf32>, tensor<f32>, tensor<i8>) -> tensor<1x8x8x2xi8>
  return %y : tensor<1x8x8x2xi8>
}

// -----

// A scale that is no constant leaves the rounding to floats.
// CHECK-LABEL: @main
// CHECK-NOT: tosa.rescale"{{.*}}f32
// CHECK: tosa.reciprocal"(%scalar)
// CHECK: tosa.floor"
func.func @main(%x: tensor<2x4xf32>, %scalar: tensor<f32>, %zero: tensor<ui8>) -> tensor<2x4xui8> {
  %y = torch.quantize %x, %scalar, %zero : (tensor<2x4xf32>, tensor<f32>, tensor<ui8>) -> tensor<2x4xui8>
  return %y : tensor<2x4xui8>
}
