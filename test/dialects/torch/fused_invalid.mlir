// RUN: unspool-opt %s --split-input-file --verify-diagnostics

func.func @weight_in_the_other_layout(%x: tensor<2x3xf32>, %w: tensor<3x4xf32>) -> tensor<2x4xf32> {
  // expected-error @+1 {{the inner sizes differ}}
  %y = torch.linear %x, %w : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

func.func @short_bias(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>, %b: tensor<3xf32>) -> tensor<2x4xf32> {
  // expected-error @+1 {{the bias and the outputs differ in number}}
  %y = torch.linear %x, %w, %b : (tensor<2x3xf32>, tensor<4x3xf32>, tensor<3xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

func.func @scale_that_does_not_broadcast(%s: tensor<2xf32>, %x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  // expected-error @+1 {{do not broadcast}}
  %y = torch.axpy %s, %x, %x : (tensor<2xf32>, tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
