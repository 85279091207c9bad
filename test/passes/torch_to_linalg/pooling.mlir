// RUN: unspool-opt %s --convert-torch-to-linalg | filecheck %s
// RUN: %if mlir-opt %{ unspool-opt %s --convert-torch-to-linalg | %mlir-opt %}

// CHECK-LABEL: @unpool_checks_then_fills_then_scatters
// CHECK:     cf.assert %{{.*}}, "node 'up' (MaxUnpool): an index is outside the output"
// CHECK:     arith.addi {{.*}} : i64
// CHECK:     linalg.fill {{.*}} -> tensor<48xf32>
// CHECK:     scf.for
// CHECK-NOT: scf.for
// CHECK:         tensor.insert
// CHECK-NOT: torch.
func.func @unpool_checks_then_fills_then_scatters(%x: tensor<2x3x4xf32>, %i: tensor<2x3x4xi64>) -> tensor<2x3x8xf32> {
  %y = torch.max_unpool %x, %i kernel [2] strides [2] pads [0, 0] : (tensor<2x3x4xf32>, tensor<2x3x4xi64>) -> tensor<2x3x8xf32> loc("up"("MaxUnpool"))
  return %y : tensor<2x3x8xf32>
}

// CHECK-LABEL: @indices_over_the_tensor_need_no_offset
// CHECK-NOT: arith.addi {{.*}} : i64
// CHECK:     scf.for
// CHECK:       tensor.insert
func.func @indices_over_the_tensor_need_no_offset(%x: tensor<2x3x4xf32>, %i: tensor<2x3x4xi64>) -> tensor<2x3x8xf32> {
  %y = torch.max_unpool %x, %i kernel [2] strides [2] pads [0, 0] indices_over "tensor" : (tensor<2x3x4xf32>, tensor<2x3x4xi64>) -> tensor<2x3x8xf32>
  return %y : tensor<2x3x8xf32>
}

// CHECK-LABEL: @ceil_mode_pads_the_overhang
// CHECK: tensor.pad %x low[0, 0, 0] high[0, 0, 1]
// CHECK: linalg.generic {{.*}}iterator_types = ["parallel", "parallel", "parallel", "reduction"]
// CHECK: -> (tensor<1x2x3xf32>, tensor<1x2x3xi64>)
func.func @ceil_mode_pads_the_overhang(%x: tensor<1x2x5xf32>) -> (tensor<1x2x3xf32>, tensor<1x2x3xi64>) {
  %p, %i = torch.max_pool_with_indices %x kernel [2] strides [2] pads [0, 0] dilations [1] ceil_mode : (tensor<1x2x5xf32>) -> (tensor<1x2x3xf32>, tensor<1x2x3xi64>)
  return %p, %i : tensor<1x2x3xf32>, tensor<1x2x3xi64>
}

// CHECK-LABEL: @taps_that_never_reach_the_input_are_dropped
// CHECK-NOT: tensor.pad
// CHECK:     tensor.empty() : tensor<7xf32>
// CHECK:     return
func.func @taps_that_never_reach_the_input_are_dropped(%x: tensor<1x2x7xf32>) -> tensor<1x2x1xf32> {
  %y = torch.sum_pool %x kernel [1280] strides [1280] pads [0, 0] dilations [1] ceil_mode : (tensor<1x2x7xf32>) -> tensor<1x2x1xf32>
  return %y : tensor<1x2x1xf32>
}
