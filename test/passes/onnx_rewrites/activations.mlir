// RUN: unspool-opt %s --split-input-file -p onnx-simplify | filecheck %s

// Fires: recognize-gelu
// CHECK-LABEL: @gelu_by_erf
// CHECK-NOT:   "onnx.{{(Div|Erf|Add|Mul)["V]}}
// CHECK:       "onnx.Gelu
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 20 : i64}} {
  func.func @gelu_by_erf(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %one = onnx.Constant dense<1.0> : tensor<f32>
    %half = onnx.Constant dense<0.5> : tensor<f32>
    %root = onnx.Constant dense<1.41421354> : tensor<f32>
    %a = "onnx.Div"(%x, %root) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %e = "onnx.Erf"(%a) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %p = "onnx.Add"(%e, %one) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %q = "onnx.Mul"(%x, %p) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%q, %half) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: recognize-gelu
// CHECK-LABEL: @gelu_by_tanh
// CHECK-NOT:   "onnx.{{(Mul|Pow|Add|Tanh)["V]}}
// CHECK:       "onnx.Gelu{{.*}}approximate = "tanh"
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 20 : i64}} {
  func.func @gelu_by_tanh(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %one = onnx.Constant dense<1.0> : tensor<f32>
    %half = onnx.Constant dense<0.5> : tensor<f32>
    %three = onnx.Constant dense<3.0> : tensor<f32>
    %c = onnx.Constant dense<0.044715> : tensor<f32>
    %s = onnx.Constant dense<0.797884583> : tensor<f32>
    %h = "onnx.Mul"(%x, %half) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %u = "onnx.Pow"(%x, %three) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %v = "onnx.Mul"(%u, %c) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %w = "onnx.Add"(%x, %v) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %a = "onnx.Mul"(%w, %s) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %t = "onnx.Tanh"(%a) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %p = "onnx.Add"(%t, %one) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%h, %p) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: recognize-gelu
// CHECK-LABEL: @gelu_by_tanh_factored
// CHECK-NOT:   "onnx.{{(Mul|Add|Tanh)["V]}}
// CHECK:       "onnx.Gelu{{.*}}approximate = "tanh"
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 20 : i64}} {
  func.func @gelu_by_tanh_factored(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %one = onnx.Constant dense<1.0> : tensor<f32>
    %half = onnx.Constant dense<0.5> : tensor<f32>
    %c = onnx.Constant dense<0.044715> : tensor<f32>
    %s = onnx.Constant dense<0.797884583> : tensor<f32>
    %h = "onnx.Mul"(%half, %x) : (tensor<f32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %u = "onnx.Mul"(%c, %x) : (tensor<f32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %v = "onnx.Mul"(%u, %x) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %w = "onnx.Add"(%one, %v) : (tensor<f32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %k = "onnx.Mul"(%x, %s) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %a = "onnx.Mul"(%k, %w) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %t = "onnx.Tanh"(%a) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %p = "onnx.Add"(%one, %t) : (tensor<f32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%h, %p) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: recognize-gelu
// CHECK-LABEL: @keeps_a_constant_that_is_only_near
// CHECK:       "onnx.Div
// CHECK:       "onnx.Erf
// CHECK:       "onnx.Add
// CHECK:       "onnx.Mul
// CHECK:       "onnx.Mul
builtin.module attributes {onnx.opsets = {ai.onnx = 20 : i64}} {
  func.func @keeps_a_constant_that_is_only_near(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %one = onnx.Constant dense<1.0> : tensor<f32>
    %half = onnx.Constant dense<0.5> : tensor<f32>
    %root = onnx.Constant dense<1.414> : tensor<f32>
    %a = "onnx.Div"(%x, %root) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %e = "onnx.Erf"(%a) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %p = "onnx.Add"(%e, %one) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %q = "onnx.Mul"(%x, %p) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%q, %half) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: recognize-gelu
// CHECK-LABEL: @keeps_gelu_before_opset_20
// CHECK:       "onnx.Div
// CHECK:       "onnx.Erf
// CHECK:       "onnx.Add
// CHECK:       "onnx.Mul
// CHECK:       "onnx.Mul
builtin.module attributes {onnx.opsets = {ai.onnx = 19 : i64}} {
  func.func @keeps_gelu_before_opset_20(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %one = onnx.Constant dense<1.0> : tensor<f32>
    %half = onnx.Constant dense<0.5> : tensor<f32>
    %root = onnx.Constant dense<1.41421354> : tensor<f32>
    %a = "onnx.Div"(%x, %root) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %e = "onnx.Erf"(%a) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %p = "onnx.Add"(%e, %one) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %q = "onnx.Mul"(%x, %p) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%q, %half) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: recognize-silu
// CHECK-LABEL: @silu
// CHECK-NOT:   "onnx.{{(Sigmoid|Mul)["V]}}
// CHECK:       "onnx.Swish
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 24 : i64}} {
  func.func @silu(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %s = "onnx.Sigmoid"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%s, %x) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: recognize-silu
// CHECK-LABEL: @swish_with_a_slope
// CHECK-NOT:   "onnx.{{(Mul|Sigmoid)["V]}}
// CHECK:       "onnx.Swish{{.*}}alpha = 1.702
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 24 : i64}} {
  func.func @swish_with_a_slope(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %k = onnx.Constant dense<1.702> : tensor<f32>
    %a = "onnx.Mul"(%k, %x) : (tensor<f32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %s = "onnx.Sigmoid"(%a) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%x, %s) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: recognize-silu
// CHECK-LABEL: @keeps_a_gate_of_another_value
// CHECK:       "onnx.Sigmoid
// CHECK:       "onnx.Mul
builtin.module attributes {onnx.opsets = {ai.onnx = 24 : i64}} {
  func.func @keeps_a_gate_of_another_value(%x: tensor<2x3xf32>, %z: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %s = "onnx.Sigmoid"(%z) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%x, %s) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: recognize-silu
// CHECK-LABEL: @keeps_a_gate_that_is_an_output
// CHECK:       "onnx.Sigmoid
// CHECK:       "onnx.Mul
builtin.module attributes {onnx.opsets = {ai.onnx = 24 : i64}} {
  func.func @keeps_a_gate_that_is_an_output(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
    %s = "onnx.Sigmoid"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%x, %s) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y, %s : tensor<2x3xf32>, tensor<2x3xf32>
  }
}

// -----

// Declines: recognize-silu
// CHECK-LABEL: @keeps_silu_where_onnx_runtime_lacks_swish
// CHECK:       "onnx.Sigmoid
// CHECK:       "onnx.Mul
builtin.module attributes {onnx.opsets = {ai.onnx = 25 : i64}} {
  func.func @keeps_silu_where_onnx_runtime_lacks_swish(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %s = "onnx.Sigmoid"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%s, %x) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: recognize-hard-swish
// CHECK-LABEL: @hard_swish_by_clip
// CHECK-NOT:   "onnx.{{(Add|Clip|Mul|Div)["V]}}
// CHECK:       "onnx.HardSwish
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @hard_swish_by_clip(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %three = onnx.Constant dense<3.0> : tensor<f32>
    %zero = onnx.Constant dense<0.0> : tensor<f32>
    %six = onnx.Constant dense<6.0> : tensor<f32>
    %a = "onnx.Add"(%x, %three) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %c = "onnx.Clip"(%a, %zero, %six) : (tensor<2x3xf32>, tensor<f32>, tensor<f32>) -> tensor<2x3xf32>
    %m = "onnx.Mul"(%x, %c) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Div"(%m, %six) : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: recognize-hard-swish
// CHECK-LABEL: @hard_swish_by_hard_sigmoid
// CHECK-NOT:   "onnx.{{(HardSigmoid|Mul)["V]}}
// CHECK:       "onnx.HardSwish
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @hard_swish_by_hard_sigmoid(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %s = "onnx.HardSigmoid"(%x) {alpha = 0.166666672 : f32} : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%x, %s) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: recognize-hard-swish
// CHECK-LABEL: @keeps_the_default_hard_sigmoid
// CHECK:       "onnx.HardSigmoid
// CHECK:       "onnx.Mul
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_the_default_hard_sigmoid(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %s = "onnx.HardSigmoid"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %y = "onnx.Mul"(%x, %s) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}
