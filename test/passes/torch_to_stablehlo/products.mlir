// RUN: unspool-opt %s --split-input-file --convert-torch-to-stablehlo -o %t && filecheck %s < %t

// No back end may round the factors.
// CHECK-LABEL: @main
// CHECK: stablehlo.dot_general"(%x, %weight){{.*}}HIGHEST
func.func @main(%x: tensor<2x4xf32>, %weight: tensor<4x3xf32>) -> tensor<2x3xf32> {
  %y = torch.matmul %x, %weight : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// -----

// The bias is added afterwards.
// CHECK-LABEL: @main
// CHECK: stablehlo.convolution"(%image, %filters){{.*}}[b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1]
// CHECK: stablehlo.add"
func.func @main(%image: tensor<1x4x8x8xf32>, %filters: tensor<3x4x3x3xf32>, %bias: tensor<3xf32>) -> tensor<1x3x8x8xf32> {
  %y = torch.convolution %image, %filters, %bias strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x4x8x8xf32>, tensor<3x4x3x3xf32>, tensor<3xf32>) -> tensor<1x3x8x8xf32>
  return %y : tensor<1x3x8x8xf32>
}

// -----

// The strides spread the input out, and the filters are turned.
// CHECK-LABEL: @main
// CHECK: stablehlo.reverse"
// CHECK: stablehlo.convolution"{{.*}}lhs_dilation = array<i64: 2, 2>
func.func @main(%image: tensor<1x4x8x8xf32>, %spread: tensor<4x3x2x2xf32>) -> tensor<1x3x16x16xf32> {
  %y = torch.conv_transpose %image, %spread strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x4x8x8xf32>, tensor<4x3x2x2xf32>) -> tensor<1x3x16x16xf32>
  return %y : tensor<1x3x16x16xf32>
}

// -----

// Bytes are summed in 32 bits.
// CHECK-LABEL: @main
// CHECK: stablehlo.dot_general"{{.*}} -> tensor<1x2x3xi32>
func.func @main(%bytes: tensor<1x2x5xui8>, %scalar: tensor<f32>, %zero: tensor<ui8>, %columns: tensor<5x3xi8>, %scales: tensor<3xf32>, %zeros: tensor<3xi8>, %bias: tensor<3xf32>) -> tensor<1x2x3xui8> {
  %y = torch.quantized_matmul %bytes, %scalar, %zero, %columns, %scales, %zeros, %bias, %scalar, %zero : (tensor<1x2x5xui8>, tensor<f32>, tensor<ui8>, tensor<5x3xi8>, tensor<3xf32>, tensor<3xi8>, tensor<3xf32>, tensor<f32>, tensor<ui8>) -> tensor<1x2x3xui8>
  return %y : tensor<1x2x3xui8>
}

// -----

// sum is a reduction.
// CHECK-LABEL: @main
// CHECK: stablehlo.reduce"
// CHECK: stablehlo.add"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2xf32> {
  %y = torch.sum %x axes [1] : (tensor<2x4xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

// prod is a reduction.
// CHECK-LABEL: @main
// CHECK: stablehlo.reduce"
// CHECK: stablehlo.multiply"
func.func @main(%x: tensor<2x4xf32>) -> tensor<f32> {
  %y = torch.prod %x axes [0, 1] : (tensor<2x4xf32>) -> tensor<f32>
  return %y : tensor<f32>
}

// -----

// amax is a reduction.
// CHECK-LABEL: @main
// CHECK: stablehlo.reduce"
// CHECK: stablehlo.maximum"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x1xf32> {
  %y = torch.amax %x axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  return %y : tensor<2x1xf32>
}

// -----

// amin is a reduction.
// CHECK-LABEL: @main
// CHECK: stablehlo.reduce"
// CHECK: stablehlo.minimum"
func.func @main(%x: tensor<2x4xf32>) -> tensor<4xf32> {
  %y = torch.amin %x axes [0] : (tensor<2x4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// A pool is a reduction over windows.
// CHECK-LABEL: @main
// CHECK: stablehlo.reduce_window"{{.*}}window_dimensions = array<i64: 1, 1, 2, 2>
// CHECK: stablehlo.maximum"
func.func @main(%image: tensor<1x4x8x8xf32>) -> tensor<1x4x4x4xf32> {
  %y = torch.max_pool %image kernel [2, 2] strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x4x8x8xf32>) -> tensor<1x4x4x4xf32>
  return %y : tensor<1x4x4x4xf32>
}

// -----

// What ceil_mode overhangs is padding.
// CHECK-LABEL: @main
// CHECK: stablehlo.reduce_window"{{.*}}[0, 0], [0, 1]]
// CHECK: stablehlo.add"
func.func @main(%line: tensor<1x1x4xf32>) -> tensor<1x1x2xf32> {
  %y = torch.sum_pool %line kernel [3] strides [2] pads [0, 0] dilations [1] ceil_mode : (tensor<1x1x4xf32>) -> tensor<1x1x2xf32>
  return %y : tensor<1x1x2xf32>
}
