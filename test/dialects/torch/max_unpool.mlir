// RUN: unspool-opt %s --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @size_follows_from_the_window
// CHECK: torch.max_unpool %x, %i kernel [3, 2] strides [2, 3] pads [1, 0, 0, 1] : ({{.*}}) -> tensor<2x3x8x13xf32>
func.func @size_follows_from_the_window(%x: tensor<2x3x4x5xf32>, %i: tensor<2x3x4x5xi64>) {
  %y = torch.max_unpool %x, %i kernel [3, 2] strides [2, 3] pads [1, 0, 0, 1] : (tensor<2x3x4x5xf32>, tensor<2x3x4x5xi64>) -> tensor<2x3x8x13xf32>
  return
}

// CHECK-LABEL: @size_given_at_run_time
// CHECK: torch.max_unpool %x, %i kernel [2] strides [2] pads [0, 0] output_size [%n] indices_over "tensor"
func.func @size_given_at_run_time(%x: tensor<?x3x?xf32>, %i: tensor<?x3x?xi64>, %n: index) {
  %y = torch.max_unpool %x, %i kernel [2] strides [2] pads [0, 0] output_size [%n] indices_over "tensor" : (tensor<?x3x?xf32>, tensor<?x3x?xi64>) -> tensor<?x3x?xf32>
  return
}

// -----

func.func @wrong_result(%x: tensor<1x1x4xf32>, %i: tensor<1x1x4xi64>) {
  // expected-error @+1 {{the result should be tensor<1x1x8xf32>, not tensor<1x1x9xf32>}}
  %y = torch.max_unpool %x, %i kernel [2] strides [2] pads [0, 0] : (tensor<1x1x4xf32>, tensor<1x1x4xi64>) -> tensor<1x1x9xf32>
  return
}

// -----

func.func @kernel_of_another_rank(%x: tensor<1x1x4xf32>, %i: tensor<1x1x4xi64>) {
  // expected-error @+1 {{kernel must have 1 entries}}
  %y = torch.max_unpool %x, %i kernel [2, 2] strides [2] pads [0, 0] : (tensor<1x1x4xf32>, tensor<1x1x4xi64>) -> tensor<1x1x8xf32>
  return
}

// -----

func.func @one_pad_for_each_axis(%x: tensor<1x1x4xf32>, %i: tensor<1x1x4xi64>) {
  // expected-error @+1 {{pads must have 2 entries}}
  %y = torch.max_unpool %x, %i kernel [2] strides [2] pads [0] : (tensor<1x1x4xf32>, tensor<1x1x4xi64>) -> tensor<1x1x8xf32>
  return
}

// -----

func.func @zero_stride(%x: tensor<1x1x4xf32>, %i: tensor<1x1x4xi64>) {
  // expected-error @+1 {{strides must be positive}}
  %y = torch.max_unpool %x, %i kernel [2] strides [0] pads [0, 0] : (tensor<1x1x4xf32>, tensor<1x1x4xi64>) -> tensor<1x1x2xf32>
  return
}

// -----

func.func @indices_of_another_shape(%x: tensor<1x1x4xf32>, %i: tensor<1x1x5xi64>) {
  // expected-error @+1 {{the input and the indices differ in shape}}
  %y = torch.max_unpool %x, %i kernel [2] strides [2] pads [0, 0] : (tensor<1x1x4xf32>, tensor<1x1x5xi64>) -> tensor<1x1x8xf32>
  return
}

// -----

func.func @narrow_indices(%x: tensor<1x1x4xf32>, %i: tensor<1x1x4xi32>) {
  // expected-error @+1 {{the indices must be i64}}
  %y = torch.max_unpool %x, %i kernel [2] strides [2] pads [0, 0] : (tensor<1x1x4xf32>, tensor<1x1x4xi32>) -> tensor<1x1x8xf32>
  return
}

// -----

func.func @output_size_of_another_rank(%x: tensor<1x1x4xf32>, %i: tensor<1x1x4xi64>) {
  // expected-error @+1 {{output_size must have 1 entries}}
  %y = torch.max_unpool %x, %i kernel [2] strides [2] pads [0, 0] output_size [8, 8] : (tensor<1x1x4xf32>, tensor<1x1x4xi64>) -> tensor<1x1x8xf32>
  return
}

// -----

func.func @unknown_span(%x: tensor<1x1x4xf32>, %i: tensor<1x1x4xi64>) {
  // expected-error @+1 {{indices count over a "plane" or the whole "tensor"}}
  %y = torch.max_unpool %x, %i kernel [2] strides [2] pads [0, 0] indices_over "row" : (tensor<1x1x4xf32>, tensor<1x1x4xi64>) -> tensor<1x1x8xf32>
  return
}

// -----

func.func @two_dimensional_op_on_a_volume(%x: tensor<1x1x4x4x4xf32>, %i: tensor<1x1x4x4x4xi64>) {
  // expected-error @+1 {{expected an input of rank 3 or 4}}
  %y = torch.max_unpool2d %x, %i kernel_size [2] : (tensor<1x1x4x4x4xf32>, tensor<1x1x4x4x4xi64>) -> tensor<1x1x8x8x8xf32>
  return
}
