// RUN: unspool-opt %s --split-input-file -p onnx-fold-constants | filecheck %s

// Fires: fold-constants
// CHECK-LABEL: @arithmetic_on_constants
// CHECK:       onnx.Constant dense<[3.0{{.*}}, 6.0{{.*}}, 9.0
// CHECK-NOT:   "onnx.{{(Mul|Cast)["V]}}
// CHECK:       "onnx.Add
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @arithmetic_on_constants(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %a = onnx.Constant dense<[1, 2, 3]> : tensor<3xi64>
    %b = onnx.Constant dense<3> : tensor<1xi64>
    %c = "onnx.Mul"(%a, %b) : (tensor<3xi64>, tensor<1xi64>) -> tensor<3xi64>
    %d = "onnx.Cast"(%c) {to = f32} : (tensor<3xi64>) -> tensor<3xf32>
    %y = "onnx.Add"(%x, %d) : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: fold-constants
// CHECK-LABEL: @static_size_of_a_symbolic_shape
// CHECK:       onnx.Constant dense<3> : tensor<i64>
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @static_size_of_a_symbolic_shape(%x: tensor<?x3xf32> {onnx.dim_params = "0:n"}) -> tensor<i64> {
    %one = onnx.Constant dense<1> : tensor<i64>
    %s = "onnx.Shape"(%x) : (tensor<?x3xf32>) -> tensor<2xi64>
    %y = "onnx.Gather"(%s, %one) : (tensor<2xi64>, tensor<i64>) -> tensor<i64>
    onnx.Return %y : tensor<i64>
  }
}

// -----

// Declines: fold-constants
// CHECK-LABEL: @keeps_an_op_with_no_lowering
// CHECK:       "onnx.StringConcat"
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 20 : i64}} {
  func.func @keeps_an_op_with_no_lowering(%x: tensor<2x3xf32>) -> tensor<2x!onnx.String> {
    %a = onnx.Constant {value = #onnx.strings<["p", "q"], tensor<2x!onnx.String>>} : tensor<2x!onnx.String>
    %y = "onnx.StringConcat"(%a, %a) : (tensor<2x!onnx.String>, tensor<2x!onnx.String>) -> tensor<2x!onnx.String>
    onnx.Return %y : tensor<2x!onnx.String>
  }
}

// -----

// Fires: fold-constants
// CHECK-LABEL: @several_outputs
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @several_outputs(%x: tensor<2x3xf32>) -> (tensor<2xf32>, tensor<2xi64>) {
    %a = onnx.Constant dense<[-1.75, -1.5, -1.25, -0.75]> : tensor<4xf32>
    %k = onnx.Constant dense<2> : tensor<1xi64>
    %y, %z = "onnx.TopK"(%a, %k) : (tensor<4xf32>, tensor<1xi64>) -> (tensor<2xf32>, tensor<2xi64>)
    onnx.Return %y, %z : tensor<2xf32>, tensor<2xi64>
  }
}

// -----

// Fires: fold-constants
// CHECK-LABEL: @inside_a_subgraph
// CHECK-NOT:   "onnx.{{(Neg)["V]}}
// CHECK:       "onnx.If
// CHECK:       onnx.Constant dense<-2.0
// CHECK-NOT:   "onnx.{{(Neg)["V]}}
// CHECK:       "onnx.Mul
// CHECK-NOT:   "onnx.{{(Neg)["V]}}
// CHECK:       "onnx.Relu
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @inside_a_subgraph(%x: tensor<2x3xf32>, %c: tensor<i1>) -> tensor<2x3xf32> {
    %a = onnx.Constant dense<2.0> : tensor<f32>
    %y = "onnx.If"(%c) ({
      %q = "onnx.Neg"(%a) : (tensor<f32>) -> tensor<f32>
      %p = "onnx.Mul"(%x, %q) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
      onnx.Yield %p : tensor<2x3xf32>
    }, {
      %r = "onnx.Relu"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
      onnx.Yield %r : tensor<2x3xf32>
    }) : (tensor<i1>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: fold-constants
// CHECK-LABEL: @keeps_a_small_constant_small
// CHECK:       "onnx.ConstantOfShape
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_small_constant_small(%x: tensor<2x3xf32>) -> tensor<100x100xf32> {
    %s = onnx.Constant dense<100> : tensor<2xi64>
    %y = "onnx.ConstantOfShape"(%s) : (tensor<2xi64>) -> tensor<100x100xf32>
    onnx.Return %y : tensor<100x100xf32>
  }
}

// -----

// Declines: fold-constants
// CHECK-LABEL: @keeps_random_draws
// CHECK:       "onnx.RandomUniform
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_random_draws(%x: tensor<2x3xf32>) -> tensor<2xf32> {
    %y = "onnx.RandomUniform"() {shape = [2], seed = 1.0 : f32} : () -> tensor<2xf32>
    onnx.Return %y : tensor<2xf32>
  }
}

// -----

// Declines: fold-constants
// CHECK-LABEL: @keeps_a_division_by_zero_for_run_time
// CHECK:       "onnx.Div
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_division_by_zero_for_run_time(%x: tensor<2x3xf32>) -> tensor<1xi64> {
    %a = onnx.Constant dense<1> : tensor<1xi64>
    %z = onnx.Constant dense<0> : tensor<1xi64>
    %y = "onnx.Div"(%a, %z) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi64>
    onnx.Return %y : tensor<1xi64>
  }
}

// -----

// Declines: fold-constants
// CHECK-LABEL: @keeps_quantised_weights
// CHECK:       "onnx.DequantizeLinear
// CHECK:       "onnx.Add
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_quantised_weights(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %q = onnx.Constant dense<[1, 2, 3]> : tensor<3xi8>
    %s = onnx.Constant dense<0.5> : tensor<f32>
    %w = "onnx.DequantizeLinear"(%q, %s) : (tensor<3xi8>, tensor<f32>) -> tensor<3xf32>
    %y = "onnx.Add"(%x, %w) : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: fold-constants
// CHECK-LABEL: @keeps_the_shape_of_a_squeeze_of_unknown_rank
// CHECK:       "onnx.Squeeze
// CHECK:       "onnx.Shape
// CHECK:       "onnx.Shape
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_the_shape_of_a_squeeze_of_unknown_rank(%x: tensor<?x1x3xf32> {onnx.dim_params = "0:n"}) -> tensor<1xi64> {
    %s = "onnx.Squeeze"(%x) : (tensor<?x1x3xf32>) -> tensor<*xf32>
    %t = "onnx.Shape"(%s) : (tensor<*xf32>) -> tensor<?xi64>
    %y = "onnx.Shape"(%t) : (tensor<?xi64>) -> tensor<1xi64>
    onnx.Return %y : tensor<1xi64>
  }
}
