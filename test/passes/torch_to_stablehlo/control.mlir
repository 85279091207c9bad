// RUN: unspool-opt %s --split-input-file --convert-torch-to-stablehlo -o %t && filecheck %s < %t

// A branch on data is an `if`.
// CHECK-LABEL: @main
// CHECK: stablehlo.if"
// CHECK: stablehlo.tanh"
func.func @main(%x: tensor<2xf32>, %flag: tensor<1xi64>) -> tensor<2xf32> {
  %n = torch.item %flag[0] : tensor<1xi64>
  %zero = arith.constant 0 : index
  %is_set = arith.cmpi ne, %n, %zero : index
  %y = scf.if %is_set -> (tensor<2xf32>) {
    %a = torch.tanh %x : (tensor<2xf32>) -> tensor<2xf32>
    scf.yield %a : tensor<2xf32>
  } else {
    scf.yield %x : tensor<2xf32>
  }
  return %y : tensor<2xf32>
}

// -----

// A counted loop is a `while` that carries its index.
// CHECK-LABEL: @main
// CHECK: stablehlo.while"
// CHECK: comparison_direction LT
// CHECK: stablehlo.maximum"
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %y = scf.for %i = %zero to %two step %one iter_args(%sum = %x) -> (tensor<2xf32>) {
    %next = torch.maximum %sum, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    scf.yield %next : tensor<2xf32>
  }
  return %y : tensor<2xf32>
}

// -----

// A kept op without a decomposition is a custom call.
// CHECK-LABEL: @main
// CHECK: stablehlo.custom_call"(%x) <{call_target_name = "com.example.SoftCap"{{.*}}limit = 3.0
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.external %x {unspool.kept = "com.example.SoftCap", limit = 3.0 : f64} : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// A kept composite brings its decomposition.
// CHECK-LABEL: @main
// CHECK: stablehlo.composite"(%x) <{name = "unspool.softmax"{{.*}}decomposition = @softmax_0
// CHECK: func.func private @softmax_0
// CHECK: stablehlo.exponential"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.softmax %x axis 1 {unspool.kept = "softmax"} : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}
