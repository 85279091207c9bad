// RUN: unspool-opt %s --split-input-file -p onnx-simplify | filecheck %s

// Fires: inline-constant-if
// CHECK-LABEL: @if_on_a_static_size
// CHECK-NOT:   "onnx.{{(Shape|Equal|If|Relu)["V]}}
// CHECK:       "onnx.Tanh
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @if_on_a_static_size(%x: tensor<?x3xf32> {onnx.dim_params = "0:n"}) -> tensor<?x3xf32> {
    %three = onnx.Constant dense<4> : tensor<1xi64>
    %s = "onnx.Shape"(%x) {start = 1 : si64} : (tensor<?x3xf32>) -> tensor<1xi64>
    %c = "onnx.Equal"(%s, %three) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi1>
    %y = "onnx.If"(%c) ({
      %p = "onnx.Relu"(%x) : (tensor<?x3xf32>) -> tensor<?x3xf32>
      onnx.Yield %p : tensor<?x3xf32>
    }, {
      %q = "onnx.Tanh"(%x) : (tensor<?x3xf32>) -> tensor<?x3xf32>
      onnx.Yield %q : tensor<?x3xf32>
    }) : (tensor<1xi1>) -> tensor<?x3xf32>
    onnx.Return %y : tensor<?x3xf32>
  }
}

// -----

// Declines: inline-constant-if
// CHECK-LABEL: @keeps_an_if_on_an_input
// CHECK:       "onnx.If
// CHECK:       "onnx.Relu
// CHECK:       "onnx.Tanh
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_an_if_on_an_input(%x: tensor<2x3xf32>, %c: tensor<i1>) -> tensor<2x3xf32> {
    %y = "onnx.If"(%c) ({
      %p = "onnx.Relu"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
      onnx.Yield %p : tensor<2x3xf32>
    }, {
      %q = "onnx.Tanh"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
      onnx.Yield %q : tensor<2x3xf32>
    }) : (tensor<i1>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: merge-duplicate-weights
// CHECK-LABEL: @equal_weights
// CHECK:       "onnx.Add{{.*}}(%x, %a)
// CHECK:       "onnx.Mul{{.*}}(%p, %a)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @equal_weights(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %a = onnx.Constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
    %b = onnx.Constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
    %p = "onnx.Add"(%x, %a) : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%p, %b) : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: merge-duplicate-weights
// CHECK-LABEL: @keeps_zero_and_minus_zero_apart
// CHECK:       "onnx.Div{{.*}}(%x, %a)
// CHECK:       "onnx.Div{{.*}}(%p, %b)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_zero_and_minus_zero_apart(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %a = onnx.Constant dense<[0.0, 2.0, 3.0]> : tensor<3xf32>
    %b = onnx.Constant dense<[-0.0, 2.0, 3.0]> : tensor<3xf32>
    %p = "onnx.Div"(%x, %a) : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Div"(%p, %b) : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: merge-common-subexpressions
// CHECK-LABEL: @commuted_operands
// CHECK:       "onnx.Add
// CHECK:       "onnx.Mul{{.*}}(%p, %p)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @commuted_operands(%x: tensor<2x3xf32>, %z: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %p = "onnx.Add"(%x, %z) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %q = "onnx.Add"(%z, %x) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%p, %q) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: merge-common-subexpressions
// CHECK-LABEL: @a_default_that_is_spelled_out
// CHECK:       "onnx.Softmax
// CHECK:       "onnx.Mul{{.*}}(%p, %p)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @a_default_that_is_spelled_out(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %p = "onnx.Softmax"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %q = "onnx.Softmax"(%x) {axis = -1 : si64} : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%p, %q) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: merge-common-subexpressions
// CHECK-LABEL: @equal_sizes_of_different_values
// CHECK-NOT:   "onnx.{{(Relu)["V]}}
// CHECK:       "onnx.Shape{{.*}}(%x)
// CHECK-NOT:   "onnx.{{(Relu)["V]}}
// CHECK:       "onnx.Gather
// CHECK-NOT:   "onnx.{{(Relu)["V]}}
// CHECK:       "onnx.Mul{{.*}}(%p, %p)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @equal_sizes_of_different_values(%x: tensor<?x3xf32> {onnx.dim_params = "0:n"}) -> tensor<i64> {
    %z = onnx.Constant dense<0> : tensor<i64>
    %r = "onnx.Relu"(%x) : (tensor<?x3xf32>) -> tensor<?x3xf32>
    %s = "onnx.Shape"(%x) : (tensor<?x3xf32>) -> tensor<2xi64>
    %t = "onnx.Shape"(%r) : (tensor<?x3xf32>) -> tensor<2xi64>
    %p = "onnx.Gather"(%s, %z) : (tensor<2xi64>, tensor<i64>) -> tensor<i64>
    %q = "onnx.Gather"(%t, %z) : (tensor<2xi64>, tensor<i64>) -> tensor<i64>
    %y = "onnx.Mul"(%p, %q) : (tensor<i64>, tensor<i64>) -> tensor<i64>
    onnx.Return %y : tensor<i64>
  }
}

// -----

// Declines: merge-common-subexpressions
// CHECK-LABEL: @keeps_swapped_subtractions
// CHECK:       "onnx.Sub
// CHECK:       "onnx.Sub
// CHECK:       "onnx.Mul
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_swapped_subtractions(%x: tensor<2x3xf32>, %z: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %p = "onnx.Sub"(%x, %z) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %q = "onnx.Sub"(%z, %x) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%p, %q) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: merge-common-subexpressions
// CHECK-LABEL: @keeps_two_random_draws
// CHECK:       "onnx.RandomNormalLike
// CHECK:       "onnx.RandomNormalLike
// CHECK:       "onnx.Add
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_two_random_draws(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %p = "onnx.RandomNormalLike"(%x) {seed = 1.0 : f32} : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %q = "onnx.RandomNormalLike"(%x) {seed = 1.0 : f32} : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Add"(%p, %q) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: merge-common-subexpressions
// CHECK-LABEL: @keeps_each_branch_to_itself
// CHECK:       "onnx.If
// CHECK:       "onnx.Relu
// CHECK:       "onnx.Relu
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_each_branch_to_itself(%x: tensor<2x3xf32>, %c: tensor<i1>) -> tensor<2x3xf32> {
    %y = "onnx.If"(%c) ({
      %p = "onnx.Relu"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
      onnx.Yield %p : tensor<2x3xf32>
    }, {
      %q = "onnx.Relu"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
      onnx.Yield %q : tensor<2x3xf32>
    }) : (tensor<i1>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: remove-identity
// CHECK-LABEL: @identities
// CHECK-NOT:   "onnx.{{(Identity|Reshape|Cast|Slice|Dropout|Pad)["V]}}
// CHECK:       "onnx.Relu{{.*}}(%x)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @identities(%x: tensor<?x3xf32> {onnx.dim_params = "0:n"}) -> tensor<?x3xf32> {
    %s = onnx.Constant dense<[-1, 3]> : tensor<2xi64>
    %z = onnx.Constant dense<0> : tensor<1xi64>
    %e = onnx.Constant dense<9223372036854775807> : tensor<1xi64>
    %p = onnx.Constant dense<0> : tensor<4xi64>
    %a = "onnx.Identity"(%x) : (tensor<?x3xf32>) -> tensor<?x3xf32>
    %b = "onnx.Reshape"(%a, %s) : (tensor<?x3xf32>, tensor<2xi64>) -> tensor<?x3xf32>
    %c = "onnx.Cast"(%b) {to = f32} : (tensor<?x3xf32>) -> tensor<?x3xf32>
    %d = "onnx.Slice"(%c, %z, %e) : (tensor<?x3xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x3xf32>
    %f = "onnx.Dropout"(%d) : (tensor<?x3xf32>) -> tensor<?x3xf32>
    %g = "onnx.Pad"(%f, %p) : (tensor<?x3xf32>, tensor<4xi64>) -> tensor<?x3xf32>
    %y = "onnx.Relu"(%g) : (tensor<?x3xf32>) -> tensor<?x3xf32>
    onnx.Return %y : tensor<?x3xf32>
  }
}

// -----

// Declines: remove-identity
// CHECK-LABEL: @keeps_a_reversing_slice
// CHECK:       "onnx.Slice
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_reversing_slice(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %a = onnx.Constant dense<-1> : tensor<1xi64>
    %e = onnx.Constant dense<-9> : tensor<1xi64>
    %z = onnx.Constant dense<0> : tensor<1xi64>
    %y = "onnx.Slice"(%x, %a, %e, %z, %a) : (tensor<2x3xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: remove-identity
// CHECK-LABEL: @keeps_an_expand_that_adds_an_axis
// CHECK:       "onnx.Expand
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_an_expand_that_adds_an_axis(%x: tensor<2x3xf32>) -> tensor<1x2x3xf32> {
    %s = onnx.Constant dense<[1, 2, 3]> : tensor<3xi64>
    %y = "onnx.Expand"(%x, %s) : (tensor<2x3xf32>, tensor<3xi64>) -> tensor<1x2x3xf32>
    onnx.Return %y : tensor<1x2x3xf32>
  }
}

// -----

// Declines: remove-identity
// CHECK-LABEL: @keeps_a_dropout_whose_mask_is_used
// CHECK:       "onnx.Dropout
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_dropout_whose_mask_is_used(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xi1>) {
    %y, %z = "onnx.Dropout"(%x) : (tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xi1>)
    onnx.Return %y, %z : tensor<2x3xf32>, tensor<2x3xi1>
  }
}

// -----

// Fires: remove-double-negation
// CHECK-LABEL: @negated_twice
// CHECK-NOT:   "onnx.{{(Neg)["V]}}
// CHECK:       "onnx.Relu{{.*}}(%x)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @negated_twice(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %a = "onnx.Neg"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %b = "onnx.Neg"(%a) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Relu"(%b) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: remove-double-negation
// CHECK-LABEL: @keeps_one_negation
// CHECK:       "onnx.Abs
// CHECK:       "onnx.Neg
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_one_negation(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %a = "onnx.Abs"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Neg"(%a) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: remove-neutral-operand
// CHECK-LABEL: @times_one_plus_zero
// CHECK-NOT:   "onnx.{{(Mul|Add)["V]}}
// CHECK:       "onnx.Relu{{.*}}(%x)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @times_one_plus_zero(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %one = onnx.Constant dense<1.0> : tensor<f32>
    %zero = onnx.Constant dense<0.0> : tensor<3xf32>
    %a = "onnx.Mul"(%one, %x) : (tensor<f32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %b = "onnx.Add"(%a, %zero) : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Relu"(%b) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: remove-neutral-operand
// CHECK-LABEL: @keeps_a_one_that_widens
// CHECK:       "onnx.Mul
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_one_that_widens(%x: tensor<2x3xf32>) -> tensor<1x2x3xf32> {
    %one = onnx.Constant dense<1.0> : tensor<1x1x1xf32>
    %y = "onnx.Mul"(%x, %one) : (tensor<2x3xf32>, tensor<1x1x1xf32>) -> tensor<1x2x3xf32>
    onnx.Return %y : tensor<1x2x3xf32>
  }
}

// -----

// Declines: remove-neutral-operand
// CHECK-LABEL: @keeps_a_zero_that_decides_an_infinity
// CHECK:       "onnx.Add
// CHECK:       "onnx.Reciprocal
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_zero_that_decides_an_infinity(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %zero = onnx.Constant dense<0.0> : tensor<f32>
    %a = "onnx.Add"(%x, %zero) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %y = "onnx.Reciprocal"(%a) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: remove-neutral-operand
// CHECK-LABEL: @keeps_times_zero_and_x_minus_x
// CHECK:       "onnx.Mul
// CHECK:       "onnx.Sub
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_times_zero_and_x_minus_x(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
    %zero = onnx.Constant dense<0.0> : tensor<f32>
    %y = "onnx.Mul"(%x, %zero) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %z = "onnx.Sub"(%x, %x) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y, %z : tensor<2x3xf32>, tensor<2x3xf32>
  }
}

// -----

// Fires: select-constant-branch
// CHECK-LABEL: @mask_that_is_all_true
// CHECK-NOT:   "onnx.{{(Where)["V]}}
// CHECK:       "onnx.Relu{{.*}}(%x)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @mask_that_is_all_true(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %c = onnx.Constant dense<true> : tensor<3xi1>
    %low = onnx.Constant dense<-9.0> : tensor<f32>
    %a = "onnx.Where"(%c, %x, %low) : (tensor<3xi1>, tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %y = "onnx.Relu"(%a) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: select-constant-branch
// CHECK-LABEL: @keeps_a_mask_that_varies
// CHECK:       "onnx.Where
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_mask_that_varies(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %c = onnx.Constant dense<[true, false, true]> : tensor<3xi1>
    %low = onnx.Constant dense<-9.0> : tensor<f32>
    %y = "onnx.Where"(%c, %x, %low) : (tensor<3xi1>, tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: cast-like-to-cast
// CHECK-LABEL: @cast_like
// CHECK-NOT:   "onnx.{{(CastLike)["V]}}
// CHECK:       "onnx.Cast{{.*}}to = f64
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @cast_like(%x: tensor<2x3xf32>, %z: tensor<2xf64>) -> tensor<2x3xf64> {
    %y = "onnx.CastLike"(%x, %z) : (tensor<2x3xf32>, tensor<2xf64>) -> tensor<2x3xf64>
    onnx.Return %y : tensor<2x3xf64>
  }
}

// -----

// Declines: cast-like-to-cast
// CHECK-LABEL: @keeps_cast_like_of_an_unknown_type
// CHECK:       "onnx.Custom
// CHECK:       "onnx.CastLike
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64, my = 1 : i64}} {
  func.func @keeps_cast_like_of_an_unknown_type(%x: tensor<2x3xf32>) -> (!onnx.Unknown) {
    %z = "onnx.Custom"(%x) {function_name = "Thing", domain_name = "my"} : (tensor<2x3xf32>) -> !onnx.Unknown
    %y = "onnx.CastLike"(%x, %z) : (tensor<2x3xf32>, !onnx.Unknown) -> !onnx.Unknown
    onnx.Return %y : !onnx.Unknown
  }
}
