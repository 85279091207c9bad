// RUN: unspool-opt %s --convert-torch-to-linalg | filecheck %s
// RUN: %if mlir-opt %{ unspool-opt %s --convert-torch-to-linalg | %mlir-opt %}

// CHECK-LABEL: @unknown_inner_size_is_checked
// CHECK: cf.assert {{.*}}the inner sizes differ
// CHECK: linalg.generic {{.*}}(d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>
func.func @unknown_inner_size_is_checked(%a: tensor<?x?xf32>, %b: tensor<4x5xf32>) -> tensor<?x5xf32> {
  %y = torch.matmul %a, %b : (tensor<?x?xf32>, tensor<4x5xf32>) -> tensor<?x5xf32>
  return %y : tensor<?x5xf32>
}

// CHECK-LABEL: @integers_become_signless
// CHECK-SAME: %a: tensor<2x4xi8> {onnx.type = ui8}
// CHECK: arith.extui
// CHECK: arith.extsi
// CHECK: arith.muli
func.func @integers_become_signless(%a: tensor<2x4xui8>, %b: tensor<4x5xi8>) -> tensor<2x5xi32> {
  %y = torch.matmul %a, %b dtype i32 : (tensor<2x4xui8>, tensor<4x5xi8>) -> tensor<2x5xi32>
  return %y : tensor<2x5xi32>
}

// CHECK-LABEL: @strides_and_dilations_are_in_the_map
// CHECK-NOT: cf.assert
// CHECK: tensor.pad %x low[0, 0, 1] high[0, 0, 0]
// CHECK: (d0, d3, ((d2 * 2) + (d4 * 3)))
func.func @strides_and_dilations_are_in_the_map(%x: tensor<1x4x9xf32>, %w: tensor<5x4x2xf32>) -> tensor<1x5x4xf32> {
  %y = torch.convolution %x, %w strides [2] pads [1, 0] dilations [3] : (tensor<1x4x9xf32>, tensor<5x4x2xf32>) -> tensor<1x5x4xf32>
  return %y : tensor<1x5x4xf32>
}

// Both phases of the stride are filters of one convolution, which multiplies no inserted zeros.
// CHECK-LABEL: @transposed_convolution_is_split_into_phases
// CHECK-NOT: tensor.insert_slice
// CHECK: ins(%{{.*}} : tensor<1x4x11xf32>, tensor<10x4x2xf32>) outs(%{{.*}} : tensor<1x10x10xf32>)
func.func @transposed_convolution_is_split_into_phases(%x: tensor<1x4x9xf32>, %w: tensor<4x5x4xf32>) -> tensor<1x5x18xf32> {
  %y = torch.conv_transpose %x, %w strides [2] pads [1, 1] dilations [1] : (tensor<1x4x9xf32>, tensor<4x5x4xf32>) -> tensor<1x5x18xf32>
  return %y : tensor<1x5x18xf32>
}
