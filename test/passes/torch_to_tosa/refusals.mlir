// RUN: unspool-opt %s --split-input-file --verify-diagnostics --convert-torch-to-tosa

// Every op that is refused is named.
func.func @main(%x: tensor<4xf32>) -> tensor<4xi32> {
  // expected-error @below {{TOSA cannot give the exact remainder of floats}}
  %rest = torch.fmod %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  // expected-error @below {{TOSA cannot read the bits of a float}}
  %y = torch.bitcast %rest dtype i32 : (tensor<4xf32>) -> tensor<4xi32>
  return %y : tensor<4xi32>
}

// -----

func.func @main(%x: tensor<4xi64>) -> tensor<4xi64> {
  %large = torch.constant dense<5000000000> : tensor<i64>
  // expected-error @below {{a constant that does not fit in TOSA's 32 bits}}
  %y = torch.add %x, %large : (tensor<4xi64>, tensor<i64>) -> tensor<4xi64>
  return %y : tensor<4xi64>
}
