// RUN: unspool-opt %s --split-input-file --convert-torch-to-tosa -o %t && filecheck %s < %t
// RUN: %if mlir-opt %{ %mlir-opt %t --split-input-file --tosa-attach-target="profiles=pro_int,pro_fp" --tosa-validate -o %t.valid %}

// A product has one batch axis.
// CHECK-LABEL: @main
// CHECK: tosa.matmul"{{.*}} -> tensor<1x2x3xf32>
func.func @main(%x: tensor<2x4xf32>, %weight: tensor<4x3xf32>) -> tensor<2x3xf32> {
  %y = torch.matmul %x, %weight : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// -----

// Wide integers have no product of their own.
// CHECK-LABEL: @main
// CHECK: tosa.mul"
// CHECK: tosa.reduce_sum"
func.func @main(%a: tensor<2x3xi32>, %b: tensor<3x4xi32>) -> tensor<2x4xi32> {
  %y = torch.matmul %a, %b : (tensor<2x3xi32>, tensor<3x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// With its channels first, a convolution stands between transposes.
// CHECK-LABEL: @main
// CHECK: tosa.transpose"(%image)
// CHECK: tosa.conv2d"{{.*}}pad = array<i64: 1, 1, 1, 1>
// CHECK: tosa.transpose"
func.func @main(%image: tensor<1x4x8x8xf32>, %filters: tensor<3x4x3x3xf32>, %bias: tensor<3xf32>) -> tensor<1x3x8x8xf32> {
  %y = torch.convolution %image, %filters, %bias strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x4x8x8xf32>, tensor<3x4x3x3xf32>, tensor<3xf32>) -> tensor<1x3x8x8xf32>
  return %y : tensor<1x3x8x8xf32>
}

// -----

// Its twin needs none.
// CHECK-LABEL: @main
// CHECK-NOT: tosa.transpose"
// CHECK: tosa.conv2d"
// CHECK-NOT: tosa.transpose"
func.func @main(%x: tensor<1x8x4xf32>, %filters: tensor<3x2x4xf32>) -> tensor<1x7x3xf32> {
  %y = torch.convolution_channels_last %x, %filters strides [1] pads [0, 0] dilations [1] : (tensor<1x8x4xf32>, tensor<3x2x4xf32>) -> tensor<1x7x3xf32>
  return %y : tensor<1x7x3xf32>
}

// -----

// One channel for each group is a depthwise convolution.
// CHECK-LABEL: @main
// CHECK: tosa.depthwise_conv2d"{{.*}}tensor<3x3x4x2xf32>
func.func @main(%x: tensor<1x4x8x8xf32>, %filters: tensor<8x1x3x3xf32>) -> tensor<1x8x6x6xf32> {
  %y = torch.convolution %x, %filters strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] groups 4 : (tensor<1x4x8x8xf32>, tensor<8x1x3x3xf32>) -> tensor<1x8x6x6xf32>
  return %y : tensor<1x8x6x6xf32>
}

// -----

// Other groups are convolved one by one.
// CHECK-LABEL: @main
// CHECK: tosa.conv2d"
// CHECK: tosa.conv2d"
// CHECK: tosa.concat"
func.func @main(%x: tensor<1x4x8x8xf32>, %filters: tensor<6x2x3x3xf32>) -> tensor<1x6x6x6xf32> {
  %y = torch.convolution %x, %filters strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] groups 2 : (tensor<1x4x8x8xf32>, tensor<6x2x3x3xf32>) -> tensor<1x6x6x6xf32>
  return %y : tensor<1x6x6x6xf32>
}

// -----

// A signal is an image of one row, without what no window reaches.
// CHECK-LABEL: @main
// CHECK: tosa.slice"{{.*}} -> tensor<1x7x4xf32>
// CHECK: tosa.conv2d"{{.*}} -> tensor<1x1x3x6xf32>
func.func @main(%x: tensor<1x4x8xf32>, %filters: tensor<6x4x3xf32>) -> tensor<1x6x3xf32> {
  %y = torch.convolution %x, %filters strides [2] pads [0, 0] dilations [1] groups 1 : (tensor<1x4x8xf32>, tensor<6x4x3xf32>) -> tensor<1x6x3xf32>
  return %y : tensor<1x6x3xf32>
}

// -----

// Three axes have an op.
// CHECK-LABEL: @main
// CHECK: tosa.conv3d"
func.func @main(%x: tensor<1x2x4x4x4xf32>, %filters: tensor<3x2x2x2x2xf32>) -> tensor<1x3x3x3x3xf32> {
  %y = torch.convolution %x, %filters strides [1, 1, 1] pads [0, 0, 0, 0, 0, 0] dilations [1, 1, 1] groups 1 : (tensor<1x2x4x4x4xf32>, tensor<3x2x2x2x2xf32>) -> tensor<1x3x3x3x3xf32>
  return %y : tensor<1x3x3x3x3xf32>
}

// -----

// A transposed convolution has an op.
// CHECK-LABEL: @main
// CHECK: tosa.transpose_conv2d"{{.*}}stride = array<i64: 2, 2>
func.func @main(%image: tensor<1x4x8x8xf32>, %spread: tensor<4x3x2x2xf32>) -> tensor<1x3x16x16xf32> {
  %y = torch.conv_transpose %image, %spread strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x4x8x8xf32>, tensor<4x3x2x2xf32>) -> tensor<1x3x16x16xf32>
  return %y : tensor<1x3x16x16xf32>
}

// -----

// So has its twin.
// CHECK-LABEL: @main
// CHECK: tosa.transpose_conv2d"
func.func @main(%x: tensor<1x8x4xf32>, %spread: tensor<4x2x3xf32>) -> tensor<1x9x3xf32> {
  %y = torch.conv_transpose_channels_last %x, %spread strides [1] pads [0, 0] dilations [1] : (tensor<1x8x4xf32>, tensor<4x2x3xf32>) -> tensor<1x9x3xf32>
  return %y : tensor<1x9x3xf32>
}

// -----

// sum is reduced an axis at a time.
// CHECK-LABEL: @main
// CHECK: tosa.reduce_sum"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2xf32> {
  %y = torch.sum %x axes [1] : (tensor<2x4xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

// prod is reduced an axis at a time.
// CHECK-LABEL: @main
// CHECK: tosa.reduce_product"
// CHECK: tosa.reduce_product"
func.func @main(%x: tensor<2x4xf32>) -> tensor<f32> {
  %y = torch.prod %x axes [0, 1] : (tensor<2x4xf32>) -> tensor<f32>
  return %y : tensor<f32>
}

// -----

// amax is reduced an axis at a time.
// CHECK-LABEL: @main
// CHECK: tosa.reduce_max"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x1xf32> {
  %y = torch.amax %x axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  return %y : tensor<2x1xf32>
}

// -----

// amin is reduced an axis at a time.
// CHECK-LABEL: @main
// CHECK: tosa.reduce_min"
func.func @main(%x: tensor<2x4xf32>) -> tensor<4xf32> {
  %y = torch.amin %x axes [0] : (tensor<2x4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// A dense pool along two axes has an op.
// CHECK-LABEL: @main
// CHECK: tosa.max_pool2d"
func.func @main(%image: tensor<1x4x8x8xf32>) -> tensor<1x4x4x4xf32> {
  %y = torch.max_pool %image kernel [2, 2] strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x4x8x8xf32>) -> tensor<1x4x4x4xf32>
  return %y : tensor<1x4x4x4xf32>
}

// -----

// A dense pool along two axes has an op.
// CHECK-LABEL: @main
// CHECK: tosa.max_pool2d"
func.func @main(%x: tensor<1x8x4xf32>) -> tensor<1x4x4xf32> {
  %y = torch.max_pool_channels_last %x kernel [2] strides [2] pads [0, 0] dilations [1] : (tensor<1x8x4xf32>) -> tensor<1x4x4xf32>
  return %y : tensor<1x4x4xf32>
}

// -----

// A dense pool along two axes has an op.
// CHECK-LABEL: @main
// CHECK: tosa.avg_pool2d"
func.func @main(%image: tensor<1x4x8x8xf32>) -> tensor<1x4x4x4xf32> {
  %y = torch.avg_pool %image kernel [3, 3] strides [2, 2] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x4x8x8xf32>) -> tensor<1x4x4x4xf32>
  return %y : tensor<1x4x4x4xf32>
}

// -----

// A dense pool along two axes has an op.
// CHECK-LABEL: @main
// CHECK: tosa.avg_pool2d"
func.func @main(%x: tensor<1x8x4xf32>) -> tensor<1x4x4xf32> {
  %y = torch.avg_pool_channels_last %x kernel [2] strides [2] pads [0, 0] dilations [1] : (tensor<1x8x4xf32>) -> tensor<1x4x4xf32>
  return %y : tensor<1x4x4xf32>
}

// -----

// A dilated one has none.
// CHECK-LABEL: @main
// CHECK-NOT: tosa.max_pool2d"
// CHECK: tosa.reduce_max"
func.func @main(%x: tensor<1x1x6xf32>) -> tensor<1x1x4xf32> {
  %y = torch.max_pool %x kernel [2] strides [1] pads [0, 0] dilations [2] : (tensor<1x1x6xf32>) -> tensor<1x1x4xf32>
  return %y : tensor<1x1x4xf32>
}

// -----

// A sum over windows is one of their taps.
// CHECK-LABEL: @main
// CHECK: tosa.concat"
// CHECK: tosa.reduce_sum"
func.func @main(%line: tensor<1x1x4xf32>) -> tensor<1x1x2xf32> {
  %y = torch.sum_pool %line kernel [3] strides [2] pads [0, 0] dilations [1] ceil_mode : (tensor<1x1x4xf32>) -> tensor<1x1x2xf32>
  return %y : tensor<1x1x2xf32>
}

// -----

// 8 to 12 at half pixels reads position i at (4 * i - 1) / 6.
// CHECK-LABEL: @main
// CHECK: dense<[6, 4, 6, 4]>
// CHECK: dense<-1>
// CHECK: tosa.resize"{{.*}}BILINEAR
func.func @main(%image: tensor<1x4x8x8xf32>) -> tensor<1x4x12x12xf32> {
  %y = torch.resize %image axes [2, 3] sizes [12, 12] mode "linear" : (tensor<1x4x8x8xf32>) -> tensor<1x4x12x12xf32>
  return %y : tensor<1x4x12x12xf32>
}

// -----

// A cubic one is gathered.
// CHECK-LABEL: @main
// CHECK-NOT: tosa.resize"
// CHECK: tosa.gather"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x6xf32> {
  %y = torch.resize %x axes [1] sizes [6] mode "cubic" : (tensor<2x4xf32>) -> tensor<2x6xf32>
  return %y : tensor<2x6xf32>
}
