// RUN: unspool-opt %s --split-input-file -p onnx-simplify | filecheck %s

// Fires: reduce-to-global-pool
// CHECK-LABEL: @mean_with_keepdims
// CHECK-NOT:   "onnx.{{(ReduceMean)["V]}}
// CHECK:       "onnx.GlobalAveragePool
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @mean_with_keepdims(%x: tensor<?x2x3x4xf32> {onnx.dim_params = "0:n"}) -> tensor<?x2x1x1xf32> {
    %a = onnx.Constant dense<[-1, 2]> : tensor<2xi64>
    %y = "onnx.ReduceMean"(%x, %a) : (tensor<?x2x3x4xf32>, tensor<2xi64>) -> tensor<?x2x1x1xf32>
    onnx.Return %y : tensor<?x2x1x1xf32>
  }
}

// -----

// Declines: reduce-to-global-pool
// CHECK-LABEL: @keeps_a_maximum
// CHECK:       "onnx.ReduceMax
builtin.module attributes {onnx.opsets = {ai.onnx = 11 : i64}} {
  func.func @keeps_a_maximum(%x: tensor<?x2x3x4xf32> {onnx.dim_params = "0:n"}) -> tensor<?x2xf32> {
    %y = "onnx.ReduceMaxV13"(%x) {axes = [2, 3], keepdims = 0 : si64} : (tensor<?x2x3x4xf32>) -> tensor<?x2xf32>
    onnx.Return %y : tensor<?x2xf32>
  }
}

// -----

// Fires: reduce-to-global-pool
// CHECK-LABEL: @one_spatial_axis
// CHECK-NOT:   "onnx.{{(ReduceMean)["V]}}
// CHECK:       "onnx.GlobalAveragePool
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @one_spatial_axis(%x: tensor<1x2x5xf32>) -> tensor<1x2x1xf32> {
    %a = onnx.Constant dense<2> : tensor<1xi64>
    %y = "onnx.ReduceMean"(%x, %a) : (tensor<1x2x5xf32>, tensor<1xi64>) -> tensor<1x2x1xf32>
    onnx.Return %y : tensor<1x2x1xf32>
  }
}

// -----

// Declines: reduce-to-global-pool
// CHECK-LABEL: @keeps_other_axes
// CHECK:       "onnx.ReduceMean
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_other_axes(%x: tensor<?x2x3x4xf32> {onnx.dim_params = "0:n"}) -> tensor<?x1x1x4xf32> {
    %a = onnx.Constant dense<[1, 2]> : tensor<2xi64>
    %y = "onnx.ReduceMean"(%x, %a) : (tensor<?x2x3x4xf32>, tensor<2xi64>) -> tensor<?x1x1x4xf32>
    onnx.Return %y : tensor<?x1x1x4xf32>
  }
}

// -----

// Declines: reduce-to-global-pool
// CHECK-LABEL: @keeps_two_of_three_spatial_axes
// CHECK:       "onnx.ReduceMean
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_two_of_three_spatial_axes(%x: tensor<1x2x2x3x4xf32>) -> tensor<1x2x1x1x4xf32> {
    %a = onnx.Constant dense<[2, 3]> : tensor<2xi64>
    %y = "onnx.ReduceMean"(%x, %a) : (tensor<1x2x2x3x4xf32>, tensor<2xi64>) -> tensor<1x2x1x1x4xf32>
    onnx.Return %y : tensor<1x2x1x1x4xf32>
  }
}

// -----

// Declines: reduce-to-global-pool
// CHECK-LABEL: @keeps_a_mean_that_may_be_of_nothing
// CHECK:       "onnx.ReduceMean
builtin.module attributes {onnx.opsets = {ai.onnx = 13 : i64}} {
  func.func @keeps_a_mean_that_may_be_of_nothing(%x: tensor<1x2x?x4xf32>) -> tensor<1x2x1x1xf32> {
    %y = "onnx.ReduceMeanV13"(%x) {axes = [2, 3]} : (tensor<1x2x?x4xf32>) -> tensor<1x2x1x1xf32>
    onnx.Return %y : tensor<1x2x1x1xf32>
  }
}
