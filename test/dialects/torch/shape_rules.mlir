// RUN: unspool-opt %s --split-input-file --verify-diagnostics

func.func @no_type_promotion(%a: tensor<4xf32>, %b: tensor<4xf64>) {
  // expected-error @+1 {{the operands' element types differ}}
  %0 = torch.add %a, %b : (tensor<4xf32>, tensor<4xf64>) -> tensor<4xf64>
  return
}

// -----

func.func @shapes_do_not_broadcast(%a: tensor<4xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{shapes [4] and [3] do not broadcast}}
  %0 = torch.mul %a, %b : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @inner_sizes_differ(%a: tensor<?x4xf32>, %b: tensor<3x2xf32>) {
  // expected-error @+1 {{the inner sizes differ (4 and 3)}}
  %0 = torch.matmul %a, %b : (tensor<?x4xf32>, tensor<3x2xf32>) -> tensor<?x2xf32>
  return
}

// -----

func.func @channels_differ(%x: tensor<1x4x8xf32>, %w: tensor<2x3x1xf32>) {
  // expected-error @+1 {{the input and the weight differ in channels}}
  %0 = torch.convolution %x, %w strides [1] pads [0, 0] dilations [1] : (tensor<1x4x8xf32>, tensor<2x3x1xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

func.func @slice_out_of_range(%x: tensor<4xf32>) {
  // expected-error @+1 {{the slice is out of range}}
  %0 = torch.slice %x starts [1] sizes [2] steps [3] : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @missing_operand(%x: tensor<4xf32>) {
  // expected-error @+1 {{operand 'b' is missing}}
  %0 = "torch.add"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return
}
