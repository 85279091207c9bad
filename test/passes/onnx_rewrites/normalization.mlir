// RUN: unspool-opt %s --split-input-file -p onnx-simplify | filecheck %s

// Fires: recognize-layer-norm, affine-into-norm
// CHECK-LABEL: @layer_norm_with_scale_and_shift
// CHECK-NOT:   "onnx.{{(ReduceMean|Sub|Pow|Add|Sqrt|Div|Mul)["V]}}
// CHECK:       "onnx.LayerNormalization{{.*}}(%x, %g, %h)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 17 : i64}} {
  func.func @layer_norm_with_scale_and_shift(%x: tensor<?x?x4xf32> {onnx.dim_params = "0:b,1:t"}) -> tensor<?x?x4xf32> {
    %two = onnx.Constant dense<2.0> : tensor<f32>
    %eps = onnx.Constant dense<1.000000e-05> : tensor<f32>
    %g = onnx.Constant dense<[-0.5, -0.25, 0.25, 1.25]> : tensor<4xf32>
    %h = onnx.Constant dense<[2.0, -1.0, -1.25, 2.0]> : tensor<4xf32>
    %m = "onnx.ReduceMeanV13"(%x) {axes = [-1]} : (tensor<?x?x4xf32>) -> tensor<?x?x1xf32>
    %d = "onnx.Sub"(%x, %m) : (tensor<?x?x4xf32>, tensor<?x?x1xf32>) -> tensor<?x?x4xf32>
    %p = "onnx.Pow"(%d, %two) : (tensor<?x?x4xf32>, tensor<f32>) -> tensor<?x?x4xf32>
    %v = "onnx.ReduceMeanV13"(%p) {axes = [-1]} : (tensor<?x?x4xf32>) -> tensor<?x?x1xf32>
    %e = "onnx.Add"(%v, %eps) : (tensor<?x?x1xf32>, tensor<f32>) -> tensor<?x?x1xf32>
    %r = "onnx.Sqrt"(%e) : (tensor<?x?x1xf32>) -> tensor<?x?x1xf32>
    %n = "onnx.Div"(%d, %r) : (tensor<?x?x4xf32>, tensor<?x?x1xf32>) -> tensor<?x?x4xf32>
    %s = "onnx.Mul"(%n, %g) : (tensor<?x?x4xf32>, tensor<4xf32>) -> tensor<?x?x4xf32>
    %y = "onnx.Add"(%h, %s) : (tensor<4xf32>, tensor<?x?x4xf32>) -> tensor<?x?x4xf32>
    onnx.Return %y : tensor<?x?x4xf32>
  }
}

// -----

// Fires: recognize-layer-norm
// CHECK-LABEL: @layer_norm_over_two_axes
// CHECK-NOT:   "onnx.{{(ReduceMean|Sub|Pow|Add|Sqrt|Div)["V]}}
// CHECK:       "onnx.LayerNormalization{{.*}}axis = -2
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 17 : i64}} {
  func.func @layer_norm_over_two_axes(%x: tensor<?x2x2x3xf32> {onnx.dim_params = "0:n"}) -> tensor<?x2x2x3xf32> {
    %two = onnx.Constant dense<2.0> : tensor<f32>
    %eps = onnx.Constant dense<1.000000e-05> : tensor<f32>
    %m = "onnx.ReduceMeanV13"(%x) {axes = [2, 3]} : (tensor<?x2x2x3xf32>) -> tensor<?x2x1x1xf32>
    %d = "onnx.Sub"(%x, %m) : (tensor<?x2x2x3xf32>, tensor<?x2x1x1xf32>) -> tensor<?x2x2x3xf32>
    %p = "onnx.Pow"(%d, %two) : (tensor<?x2x2x3xf32>, tensor<f32>) -> tensor<?x2x2x3xf32>
    %v = "onnx.ReduceMeanV13"(%p) {axes = [2, 3]} : (tensor<?x2x2x3xf32>) -> tensor<?x2x1x1xf32>
    %e = "onnx.Add"(%v, %eps) : (tensor<?x2x1x1xf32>, tensor<f32>) -> tensor<?x2x1x1xf32>
    %r = "onnx.Sqrt"(%e) : (tensor<?x2x1x1xf32>) -> tensor<?x2x1x1xf32>
    %n = "onnx.Div"(%d, %r) : (tensor<?x2x2x3xf32>, tensor<?x2x1x1xf32>) -> tensor<?x2x2x3xf32>
    onnx.Return %n : tensor<?x2x2x3xf32>
  }
}

// -----

// Declines: recognize-layer-norm
// CHECK-LABEL: @keeps_it_where_the_opset_has_no_op
// CHECK:       "onnx.ReduceMean
// CHECK:       "onnx.Sub
// CHECK:       "onnx.Pow
// CHECK:       "onnx.ReduceMean
// CHECK:       "onnx.Add
// CHECK:       "onnx.Sqrt
// CHECK:       "onnx.Div
builtin.module attributes {onnx.opsets = {ai.onnx = 16 : i64}} {
  func.func @keeps_it_where_the_opset_has_no_op(%x: tensor<?x?x4xf32> {onnx.dim_params = "0:b,1:t"}) -> tensor<?x?x4xf32> {
    %two = onnx.Constant dense<2.0> : tensor<f32>
    %eps = onnx.Constant dense<1.000000e-05> : tensor<f32>
    %m = "onnx.ReduceMeanV13"(%x) {axes = [-1]} : (tensor<?x?x4xf32>) -> tensor<?x?x1xf32>
    %d = "onnx.Sub"(%x, %m) : (tensor<?x?x4xf32>, tensor<?x?x1xf32>) -> tensor<?x?x4xf32>
    %p = "onnx.Pow"(%d, %two) : (tensor<?x?x4xf32>, tensor<f32>) -> tensor<?x?x4xf32>
    %v = "onnx.ReduceMeanV13"(%p) {axes = [-1]} : (tensor<?x?x4xf32>) -> tensor<?x?x1xf32>
    %e = "onnx.Add"(%v, %eps) : (tensor<?x?x1xf32>, tensor<f32>) -> tensor<?x?x1xf32>
    %r = "onnx.Sqrt"(%e) : (tensor<?x?x1xf32>) -> tensor<?x?x1xf32>
    %n = "onnx.Div"(%d, %r) : (tensor<?x?x4xf32>, tensor<?x?x1xf32>) -> tensor<?x?x4xf32>
    onnx.Return %n : tensor<?x?x4xf32>
  }
}

// -----

// Declines: recognize-layer-norm
// CHECK-LABEL: @keeps_statistics_of_different_axes
// CHECK:       "onnx.ReduceMean
// CHECK:       "onnx.Sub
// CHECK:       "onnx.Pow
// CHECK:       "onnx.ReduceMean
// CHECK:       "onnx.Add
// CHECK:       "onnx.Sqrt
// CHECK:       "onnx.Div
builtin.module attributes {onnx.opsets = {ai.onnx = 17 : i64}} {
  func.func @keeps_statistics_of_different_axes(%x: tensor<?x?x4xf32> {onnx.dim_params = "0:b,1:t"}) -> tensor<?x?x4xf32> {
    %two = onnx.Constant dense<2.0> : tensor<f32>
    %eps = onnx.Constant dense<1.000000e-05> : tensor<f32>
    %m = "onnx.ReduceMeanV13"(%x) {axes = [1]} : (tensor<?x?x4xf32>) -> tensor<?x1x4xf32>
    %d = "onnx.Sub"(%x, %m) : (tensor<?x?x4xf32>, tensor<?x1x4xf32>) -> tensor<?x?x4xf32>
    %p = "onnx.Pow"(%d, %two) : (tensor<?x?x4xf32>, tensor<f32>) -> tensor<?x?x4xf32>
    %v = "onnx.ReduceMeanV13"(%p) {axes = [-1]} : (tensor<?x?x4xf32>) -> tensor<?x?x1xf32>
    %e = "onnx.Add"(%v, %eps) : (tensor<?x?x1xf32>, tensor<f32>) -> tensor<?x?x1xf32>
    %r = "onnx.Sqrt"(%e) : (tensor<?x?x1xf32>) -> tensor<?x?x1xf32>
    %n = "onnx.Div"(%d, %r) : (tensor<?x?x4xf32>, tensor<?x?x1xf32>) -> tensor<?x?x4xf32>
    onnx.Return %n : tensor<?x?x4xf32>
  }
}

// -----

// Fires: recognize-rms-norm
// CHECK-LABEL: @rms_norm
// CHECK-NOT:   "onnx.{{(Mul|ReduceMean|Add|Sqrt|Reciprocal)["V]}}
// CHECK:       "onnx.RMSNormalization{{.*}}(%x, %g)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 23 : i64}} {
  func.func @rms_norm(%x: tensor<?x?x4xf32> {onnx.dim_params = "0:b,1:t"}) -> tensor<?x?x4xf32> {
    %eps = onnx.Constant dense<1.000000e-05> : tensor<f32>
    %a = onnx.Constant dense<-1> : tensor<1xi64>
    %g = onnx.Constant dense<[0.25, 1.75, -1.5, 1.0]> : tensor<4xf32>
    %p = "onnx.Mul"(%x, %x) : (tensor<?x?x4xf32>, tensor<?x?x4xf32>) -> tensor<?x?x4xf32>
    %v = "onnx.ReduceMean"(%p, %a) : (tensor<?x?x4xf32>, tensor<1xi64>) -> tensor<?x?x1xf32>
    %e = "onnx.Add"(%v, %eps) : (tensor<?x?x1xf32>, tensor<f32>) -> tensor<?x?x1xf32>
    %r = "onnx.Sqrt"(%e) : (tensor<?x?x1xf32>) -> tensor<?x?x1xf32>
    %i = "onnx.Reciprocal"(%r) : (tensor<?x?x1xf32>) -> tensor<?x?x1xf32>
    %n = "onnx.Mul"(%x, %i) : (tensor<?x?x4xf32>, tensor<?x?x1xf32>) -> tensor<?x?x4xf32>
    %y = "onnx.Mul"(%g, %n) : (tensor<4xf32>, tensor<?x?x4xf32>) -> tensor<?x?x4xf32>
    onnx.Return %y : tensor<?x?x4xf32>
  }
}

// -----

// Declines: recognize-rms-norm
// CHECK-LABEL: @keeps_an_axis_that_is_not_the_last
// CHECK:       "onnx.Mul
// CHECK:       "onnx.ReduceMean
// CHECK:       "onnx.Add
// CHECK:       "onnx.Sqrt
// CHECK:       "onnx.Reciprocal
// CHECK:       "onnx.Mul
builtin.module attributes {onnx.opsets = {ai.onnx = 23 : i64}} {
  func.func @keeps_an_axis_that_is_not_the_last(%x: tensor<?x?x4xf32> {onnx.dim_params = "0:b,1:t"}) -> tensor<?x?x4xf32> {
    %eps = onnx.Constant dense<1.000000e-05> : tensor<f32>
    %a = onnx.Constant dense<1> : tensor<1xi64>
    %p = "onnx.Mul"(%x, %x) : (tensor<?x?x4xf32>, tensor<?x?x4xf32>) -> tensor<?x?x4xf32>
    %v = "onnx.ReduceMean"(%p, %a) : (tensor<?x?x4xf32>, tensor<1xi64>) -> tensor<?x1x4xf32>
    %e = "onnx.Add"(%v, %eps) : (tensor<?x1x4xf32>, tensor<f32>) -> tensor<?x1x4xf32>
    %r = "onnx.Sqrt"(%e) : (tensor<?x1x4xf32>) -> tensor<?x1x4xf32>
    %i = "onnx.Reciprocal"(%r) : (tensor<?x1x4xf32>) -> tensor<?x1x4xf32>
    %n = "onnx.Mul"(%x, %i) : (tensor<?x?x4xf32>, tensor<?x1x4xf32>) -> tensor<?x?x4xf32>
    onnx.Return %n : tensor<?x?x4xf32>
  }
}

// -----

// Declines: affine-into-norm
// CHECK-LABEL: @keeps_a_residual_out_of_the_shift
// CHECK:       "onnx.LayerNormalization
// CHECK:       "onnx.Add
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_residual_out_of_the_shift(%x: tensor<?x?x4xf32> {onnx.dim_params = "0:b,1:t"}) -> tensor<?x?x4xf32> {
    %g = onnx.Constant dense<[1.75, -1.5, 1.0, 2.0]> : tensor<4xf32>
    %n = "onnx.LayerNormalization"(%x, %g) : (tensor<?x?x4xf32>, tensor<4xf32>) -> tensor<?x?x4xf32>
    %y = "onnx.Add"(%n, %x) : (tensor<?x?x4xf32>, tensor<?x?x4xf32>) -> tensor<?x?x4xf32>
    onnx.Return %y : tensor<?x?x4xf32>
  }
}
