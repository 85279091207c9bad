// RUN: unspool-opt %s --split-input-file --verify-diagnostics

func.func @unknown_reduction(%x: tensor<4xf32>) {
  // expected-error @+1 {{'max' is not one of add, mul, logaddexp}}
  %y = torch.cumulative %x axis 0 reduce "max" : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @logarithm_of_integers(%x: tensor<4xi32>) {
  // expected-error @+1 {{expected floats, not int32}}
  %y = torch.cumulative %x axis 0 reduce "logaddexp" : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @too_many_updates(%x: tensor<4xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{the updates and the indexed elements differ in shape (2 and 4)}}
  %y = torch.index_put %x, %x, %i : (tensor<4xf32>, tensor<4xf32>, tensor<2xi64>) -> tensor<4xf32>
  return
}

// -----

func.func @k_beyond_the_axis(%x: tensor<4xf32>) {
  // expected-error @+1 {{k is out of range for an axis of size 4}}
  %y, %i = torch.topk %x k [5] axis 0 : (tensor<4xf32>) -> (tensor<5xf32>, tensor<5xi64>)
  return
}

// -----

func.func @no_rows(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected a matrix}}
  %y = torch.lexsort %x : (tensor<4xf32>) -> tensor<4xi64>
  return
}

// -----

func.func @rounding_to_a_power_of_two(%x: tensor<4xf32>) {
  // expected-error @+1 {{has no default rounding}}
  %y = torch.to %x dtype f8E8M0FNU : (tensor<4xf32>) -> tensor<4xf8E8M0FNU>
  return
}
