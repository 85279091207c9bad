// RUN: unspool-opt %s --split-input-file --torch-channels-last | filecheck %s
// RUN: unspool-opt %s --split-input-file --torch-channels-last="ports=true" | filecheck %s --check-prefix=PORTS

// CHECK-LABEL: @permutes_stand_only_at_the_edges
// CHECK:      torch.permute %x order [0, 2, 3, 1]
// CHECK:      torch.convolution_channels_last
// CHECK-NEXT: torch.relu
// CHECK-NEXT: torch.cat {{.*}} axis 3
// CHECK-NEXT: torch.max_pool_channels_last
// CHECK-NEXT: torch.permute {{.*}} order [0, 3, 1, 2]
// PORTS-LABEL: @permutes_stand_only_at_the_edges(%x: tensor<1x8x8x3xf32>
// PORTS-NOT:   torch.permute
// PORTS:       return {{.*}} : tensor<1x4x4x8xf32>
func.func @permutes_stand_only_at_the_edges(%x: tensor<1x3x8x8xf32>) -> tensor<1x8x4x4xf32> {
  %w = torch.constant dense<1.0> : tensor<4x3x1x1xf32>
  %a = torch.convolution %x, %w strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x3x8x8xf32>, tensor<4x3x1x1xf32>) -> tensor<1x4x8x8xf32>
  %b = torch.relu %a : (tensor<1x4x8x8xf32>) -> tensor<1x4x8x8xf32>
  %c = torch.cat %a, %b axis 1 : (tensor<1x4x8x8xf32>, tensor<1x4x8x8xf32>) -> tensor<1x8x8x8xf32>
  %y = torch.max_pool %c kernel [2, 2] strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x8x8x8xf32>) -> tensor<1x8x4x4xf32>
  return %y : tensor<1x8x4x4xf32>
}

// -----

// With three axes the permutes to and from channels last are the same, and one that no pool made must stay.
// CHECK-LABEL: @a_model_without_windows_stays
// CHECK-NEXT: torch.permute %a order [0, 2, 1]
// CHECK-NEXT: torch.add
// CHECK-NEXT: return
func.func @a_model_without_windows_stays(%a: tensor<2x3x4xf32>, %b: tensor<2x4x3xf32>) -> tensor<2x4x3xf32> {
  %turned = torch.permute %a order [0, 2, 1] : (tensor<2x3x4xf32>) -> tensor<2x4x3xf32>
  %y = torch.add %turned, %b : (tensor<2x4x3xf32>, tensor<2x4x3xf32>) -> tensor<2x4x3xf32>
  return %y : tensor<2x4x3xf32>
}
