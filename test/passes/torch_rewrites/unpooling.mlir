// RUN: unspool-opt %s --torch-unpool-to-gather | filecheck %s

// CHECK-LABEL: @windows_tile_the_output
// CHECK-NOT: scf.if
// CHECK: torch.eq
// CHECK: torch.where
// CHECK-NOT: torch.max_unpool
func.func @windows_tile_the_output(%x: tensor<2x3x8xf32>) -> tensor<2x3x8xf32> {
  %p, %i = torch.max_pool_with_indices %x kernel [2] strides [2] pads [0, 0] dilations [1] : (tensor<2x3x8xf32>) -> (tensor<2x3x4xf32>, tensor<2x3x4xi64>)
  %y = torch.max_unpool %p, %i kernel [2] strides [2] pads [0, 0] : (tensor<2x3x4xf32>, tensor<2x3x4xi64>) -> tensor<2x3x8xf32>
  return %y : tensor<2x3x8xf32>
}

// CHECK-LABEL: @unknown_sizes_are_tested_at_run_time
// CHECK: scf.if
// CHECK: torch.where
// CHECK: } else {
// CHECK-NEXT: torch.max_unpool
func.func @unknown_sizes_are_tested_at_run_time(%x: tensor<2x3x?xf32>) -> tensor<2x3x?xf32> {
  %p, %i = torch.max_pool_with_indices %x kernel [2] strides [2] pads [0, 0] dilations [1] : (tensor<2x3x?xf32>) -> (tensor<2x3x?xf32>, tensor<2x3x?xi64>)
  %y = torch.max_unpool %p, %i kernel [2] strides [2] pads [0, 0] : (tensor<2x3x?xf32>, tensor<2x3x?xi64>) -> tensor<2x3x?xf32>
  return %y : tensor<2x3x?xf32>
}

// CHECK-LABEL: @output_of_another_shape
// CHECK-NOT: torch.where
// CHECK: torch.max_unpool
func.func @output_of_another_shape(%x: tensor<2x3x9xf32>) -> tensor<2x3x8xf32> {
  %p, %i = torch.max_pool_with_indices %x kernel [2] strides [2] pads [0, 0] dilations [1] : (tensor<2x3x9xf32>) -> (tensor<2x3x4xf32>, tensor<2x3x4xi64>)
  %y = torch.max_unpool %p, %i kernel [2] strides [2] pads [0, 0] : (tensor<2x3x4xf32>, tensor<2x3x4xi64>) -> tensor<2x3x8xf32>
  return %y : tensor<2x3x8xf32>
}

// CHECK-LABEL: @overlapping_windows
// CHECK-NOT: torch.where
// CHECK: torch.max_unpool
func.func @overlapping_windows(%x: tensor<2x3x7xf32>) -> tensor<2x3x7xf32> {
  %p, %i = torch.max_pool_with_indices %x kernel [3] strides [2] pads [0, 0] dilations [1] : (tensor<2x3x7xf32>) -> (tensor<2x3x3xf32>, tensor<2x3x3xi64>)
  %y = torch.max_unpool %p, %i kernel [3] strides [2] pads [0, 0] : (tensor<2x3x3xf32>, tensor<2x3x3xi64>) -> tensor<2x3x7xf32>
  return %y : tensor<2x3x7xf32>
}

// CHECK-LABEL: @indices_counted_otherwise
// CHECK-NOT: torch.where
// CHECK: torch.max_unpool
func.func @indices_counted_otherwise(%x: tensor<2x3x8xf32>) -> tensor<2x3x8xf32> {
  %p, %i = torch.max_pool_with_indices %x kernel [2] strides [2] pads [0, 0] dilations [1] indices_over "tensor" : (tensor<2x3x8xf32>) -> (tensor<2x3x4xf32>, tensor<2x3x4xi64>)
  %y = torch.max_unpool %p, %i kernel [2] strides [2] pads [0, 0] : (tensor<2x3x4xf32>, tensor<2x3x4xi64>) -> tensor<2x3x8xf32>
  return %y : tensor<2x3x8xf32>
}
