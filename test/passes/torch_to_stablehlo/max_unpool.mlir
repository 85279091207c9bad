// RUN: unspool-opt %s --split-input-file --convert-torch-to-stablehlo -o %t && filecheck %s < %t

// With the indices of a pool, each place asks the one window that holds it.
// CHECK-LABEL: @main
// CHECK-NOT: stablehlo.scatter
// CHECK: stablehlo.gather
// CHECK: stablehlo.select
// CHECK-NOT: stablehlo.scatter
func.func @main(%x: tensor<1x2x6x6xf32>) -> tensor<1x2x6x6xf32> {
  %pooled, %at = torch.max_pool_with_indices %x kernel [2, 2] strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x2x6x6xf32>) -> (tensor<1x2x3x3xf32>, tensor<1x2x3x3xi64>)
  %y = torch.max_unpool %pooled, %at kernel [2, 2] strides [2, 2] pads [0, 0, 0, 0] output_size [6, 6] : (tensor<1x2x3x3xf32>, tensor<1x2x3x3xi64>) -> tensor<1x2x6x6xf32>
  return %y : tensor<1x2x6x6xf32>
}

// -----

// Where windows overlap, it asks each of them.
// CHECK-LABEL: @main
// CHECK-NOT: stablehlo.scatter
// CHECK: stablehlo.gather
// CHECK: stablehlo.select
// CHECK-NOT: stablehlo.scatter
func.func @main(%x: tensor<1x2x6x6xf32>) -> tensor<1x2x6x6xf32> {
  %pooled, %at = torch.max_pool_with_indices %x kernel [3, 3] strides [2, 2] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x2x6x6xf32>) -> (tensor<1x2x3x3xf32>, tensor<1x2x3x3xi64>)
  %y = torch.max_unpool %pooled, %at kernel [3, 3] strides [2, 2] pads [1, 1, 1, 1] output_size [6, 6] : (tensor<1x2x3x3xf32>, tensor<1x2x3x3xi64>) -> tensor<1x2x6x6xf32>
  return %y : tensor<1x2x6x6xf32>
}

// -----

// Indices from elsewhere may repeat, so the last of each is found before the scatter.
// CHECK-LABEL: @main
// CHECK: stablehlo.scatter"
// CHECK: stablehlo.maximum"
// CHECK: stablehlo.scatter"
func.func @main(%line: tensor<1x1x4xf32>, %in_line: tensor<1x1x4xi64>) -> tensor<1x1x9xf32> {
  %y = torch.max_unpool %line, %in_line kernel [2] strides [2] pads [0, 0] output_size [9] indices_over "tensor" : (tensor<1x1x4xf32>, tensor<1x1x4xi64>) -> tensor<1x1x9xf32>
  return %y : tensor<1x1x9xf32>
}

// -----

// The form for three axes is the same op.
// CHECK-LABEL: @main
// CHECK: stablehlo.scatter"
func.func @main(%cube: tensor<1x1x2x2x2xf32>, %in_cube: tensor<1x1x2x2x2xi64>) -> tensor<1x1x4x4x4xf32> {
  %y = torch.max_unpool3d %cube, %in_cube kernel_size [2, 2, 2] : (tensor<1x1x2x2x2xf32>, tensor<1x1x2x2x2xi64>) -> tensor<1x1x4x4x4xf32>
  return %y : tensor<1x1x4x4x4xf32>
}

// -----

// The index is the least position among the greatest elements.
// CHECK-LABEL: @main
// CHECK: stablehlo.reduce"
// CHECK: stablehlo.select"
// CHECK: stablehlo.reduce"
func.func @main(%line: tensor<1x1x4xf32>) -> (tensor<1x1x2xf32>, tensor<1x1x2xi64>) {
  %y, %indices = torch.max_pool_with_indices %line kernel [2] strides [2] pads [0, 0] dilations [1] : (tensor<1x1x4xf32>) -> (tensor<1x1x2xf32>, tensor<1x1x2xi64>)
  return %y, %indices : tensor<1x1x2xf32>, tensor<1x1x2xi64>
}
