// RUN: unspool-opt %s --split-input-file -p onnx-simplify | filecheck %s

// Fires: absorb-broadcast
// CHECK-LABEL: @tiled_bias_that_is_an_input
// CHECK-NOT:   "onnx.{{(Reshape|Tile)["V]}}
// CHECK:       "onnx.Add{{.*}}(%x, %b)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @tiled_bias_that_is_an_input(%x: tensor<2x3xf32>, %b: tensor<3xf32>) -> tensor<2x3xf32> {
    %s = onnx.Constant dense<[1, 3]> : tensor<2xi64>
    %n = onnx.Constant dense<[2, 1]> : tensor<2xi64>
    %p = "onnx.Reshape"(%b, %s) : (tensor<3xf32>, tensor<2xi64>) -> tensor<1x3xf32>
    %q = "onnx.Tile"(%p, %n) : (tensor<1x3xf32>, tensor<2xi64>) -> tensor<2x3xf32>
    %y = "onnx.Add"(%x, %q) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: absorb-broadcast
// CHECK-LABEL: @expand_to_a_symbolic_shape
// CHECK-NOT:   "onnx.{{(Shape|Expand)["V]}}
// CHECK:       "onnx.Unsqueeze
// CHECK-NOT:   "onnx.{{(Shape|Expand)["V]}}
// CHECK:       "onnx.Mul{{.*}}(%u, %x)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @expand_to_a_symbolic_shape(%x: tensor<?x3x?xf32> {onnx.dim_params = "0:n,2:h"}, %g: tensor<?x3xf32> {onnx.dim_params = "0:n"}) -> tensor<?x3x?xf32> {
    %a = onnx.Constant dense<2> : tensor<1xi64>
    %u = "onnx.Unsqueeze"(%g, %a) : (tensor<?x3xf32>, tensor<1xi64>) -> tensor<?x3x1xf32>
    %s = "onnx.Shape"(%x) : (tensor<?x3x?xf32>) -> tensor<3xi64>
    %e = "onnx.Expand"(%u, %s) : (tensor<?x3x1xf32>, tensor<3xi64>) -> tensor<?x3x?xf32>
    %y = "onnx.Mul"(%e, %x) : (tensor<?x3x?xf32>, tensor<?x3x?xf32>) -> tensor<?x3x?xf32>
    onnx.Return %y : tensor<?x3x?xf32>
  }
}

// -----

// Declines: absorb-broadcast
// CHECK-LABEL: @keeps_an_expand_that_supplies_a_size
// CHECK:       "onnx.Expand
// CHECK:       "onnx.Add
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_an_expand_that_supplies_a_size(%x: tensor<1x3xf32>, %b: tensor<3xf32>) -> tensor<4x3xf32> {
    %s = onnx.Constant dense<[4, 3]> : tensor<2xi64>
    %e = "onnx.Expand"(%b, %s) : (tensor<3xf32>, tensor<2xi64>) -> tensor<4x3xf32>
    %y = "onnx.Add"(%x, %e) : (tensor<1x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    onnx.Return %y : tensor<4x3xf32>
  }
}

// -----

// Declines: absorb-broadcast
// CHECK-LABEL: @keeps_an_expand_beside_a_size_that_may_be_one
// CHECK:       "onnx.Expand
// CHECK:       "onnx.Add
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_an_expand_beside_a_size_that_may_be_one(%x: tensor<?x3xf32> {onnx.dim_params = "0:n"}, %b: tensor<3xf32>) -> tensor<4x3xf32> {
    %s = onnx.Constant dense<[4, 3]> : tensor<2xi64>
    %e = "onnx.Expand"(%b, %s) : (tensor<3xf32>, tensor<2xi64>) -> tensor<4x3xf32>
    %y = "onnx.Add"(%x, %e) : (tensor<?x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
    onnx.Return %y : tensor<4x3xf32>
  }
}

// -----

// Declines: absorb-broadcast
// CHECK-LABEL: @keeps_a_tile_that_repeats_a_pattern
// CHECK:       "onnx.Tile
// CHECK:       "onnx.Add
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_tile_that_repeats_a_pattern(%x: tensor<4xf32>, %b: tensor<2xf32>) -> tensor<4xf32> {
    %n = onnx.Constant dense<2> : tensor<1xi64>
    %t = "onnx.Tile"(%b, %n) : (tensor<2xf32>, tensor<1xi64>) -> tensor<4xf32>
    %y = "onnx.Add"(%x, %t) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    onnx.Return %y : tensor<4xf32>
  }
}

// -----

// Fires: shrink-repeated-constant
// CHECK-LABEL: @constant_with_equal_rows
// CHECK:       onnx.Constant {{.*}} : tensor<3xf32>
// CHECK:       "onnx.Add
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @constant_with_equal_rows(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %c = onnx.Constant dense<[[1.0, 2.0, 3.0], [1.0, 2.0, 3.0]]> : tensor<2x3xf32>
    %y = "onnx.Add"(%x, %c) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: shrink-repeated-constant
// CHECK-LABEL: @keeps_equal_rows_that_supply_a_size
// CHECK:       onnx.Constant {{.*}} : tensor<2x3xf32>
// CHECK:       "onnx.Add
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_equal_rows_that_supply_a_size(%x: tensor<3xf32>) -> tensor<2x3xf32> {
    %c = onnx.Constant dense<[[1.0, 2.0, 3.0], [1.0, 2.0, 3.0]]> : tensor<2x3xf32>
    %y = "onnx.Add"(%x, %c) : (tensor<3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}
