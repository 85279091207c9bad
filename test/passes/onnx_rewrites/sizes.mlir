// RUN: unspool-opt %s --split-input-file -p onnx-simplify | filecheck %s

// Fires: fold-reshape-target
// CHECK-LABEL: @heads_split_with_copied_sizes
// CHECK:       onnx.Constant dense<[0, 0, 2, 3]>
// CHECK-NOT:   "onnx.{{(Shape|Concat)["V]}}
// CHECK:       "onnx.Reshape{{.*}}-> tensor<?x?x2x3xf32>
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @heads_split_with_copied_sizes(%x: tensor<?x?x6xf32> {onnx.dim_params = "0:b,1:t"}) -> tensor<?x?x?x?xf32> {
    %h = onnx.Constant dense<[2, 3]> : tensor<2xi64>
    %s = "onnx.Shape"(%x) {end = 2 : si64} : (tensor<?x?x6xf32>) -> tensor<2xi64>
    %c = "onnx.Concat"(%s, %h) {axis = 0 : si64} : (tensor<2xi64>, tensor<2xi64>) -> tensor<4xi64>
    %y = "onnx.Reshape"(%x, %c) : (tensor<?x?x6xf32>, tensor<4xi64>) -> tensor<?x?x?x?xf32>
    onnx.Return %y : tensor<?x?x?x?xf32>
  }
}

// -----

// Fires: fold-reshape-target
// CHECK-LABEL: @rows_joined_with_minus_one
// CHECK:       onnx.Constant dense<[-1, 6]>
// CHECK-NOT:   "onnx.{{(Shape|Mul|Concat)["V]}}
// CHECK:       "onnx.Reshape
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @rows_joined_with_minus_one(%x: tensor<?x?x6xf32> {onnx.dim_params = "0:b,1:t"}) -> tensor<?x?xf32> {
    %h = onnx.Constant dense<6> : tensor<1xi64>
    %p = "onnx.Shape"(%x) {end = 1 : si64} : (tensor<?x?x6xf32>) -> tensor<1xi64>
    %q = "onnx.Shape"(%x) {start = 1 : si64, end = 2 : si64} : (tensor<?x?x6xf32>) -> tensor<1xi64>
    %n = "onnx.Mul"(%p, %q) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi64>
    %c = "onnx.Concat"(%n, %h) {axis = 0 : si64} : (tensor<1xi64>, tensor<1xi64>) -> tensor<2xi64>
    %y = "onnx.Reshape"(%x, %c) : (tensor<?x?x6xf32>, tensor<2xi64>) -> tensor<?x?xf32>
    onnx.Return %y : tensor<?x?xf32>
  }
}

// -----

// Declines: fold-reshape-target
// CHECK-LABEL: @keeps_two_unknown_sizes_that_move
// CHECK:       "onnx.Shape
// CHECK:       "onnx.Shape
// CHECK:       "onnx.Concat
// CHECK:       "onnx.Reshape
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_two_unknown_sizes_that_move(%x: tensor<?x?xf32> {onnx.dim_params = "0:b,1:t"}) -> tensor<?x?xf32> {
    %p = "onnx.Shape"(%x) {end = 1 : si64} : (tensor<?x?xf32>) -> tensor<1xi64>
    %q = "onnx.Shape"(%x) {start = 1 : si64} : (tensor<?x?xf32>) -> tensor<1xi64>
    %c = "onnx.Concat"(%q, %p) {axis = 0 : si64} : (tensor<1xi64>, tensor<1xi64>) -> tensor<2xi64>
    %y = "onnx.Reshape"(%x, %c) : (tensor<?x?xf32>, tensor<2xi64>) -> tensor<?x?xf32>
    onnx.Return %y : tensor<?x?xf32>
  }
}

// -----

// Fires: fold-expand-target
// CHECK-LABEL: @expand_along_a_static_axis
// CHECK:       onnx.Constant dense<[1, 4]>
// CHECK-NOT:   "onnx.{{(Shape|Concat)["V]}}
// CHECK:       "onnx.Expand
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @expand_along_a_static_axis(%x: tensor<?x1xf32> {onnx.dim_params = "0:n"}) -> tensor<?x?xf32> {
    %k = onnx.Constant dense<4> : tensor<1xi64>
    %p = "onnx.Shape"(%x) {end = 1 : si64} : (tensor<?x1xf32>) -> tensor<1xi64>
    %c = "onnx.Concat"(%p, %k) {axis = 0 : si64} : (tensor<1xi64>, tensor<1xi64>) -> tensor<2xi64>
    %y = "onnx.Expand"(%x, %c) : (tensor<?x1xf32>, tensor<2xi64>) -> tensor<?x?xf32>
    onnx.Return %y : tensor<?x?xf32>
  }
}

// -----

// Declines: fold-expand-target
// CHECK-LABEL: @keeps_an_expand_to_an_unknown_size
// CHECK:       "onnx.Shape
// CHECK:       "onnx.Expand
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_an_expand_to_an_unknown_size(%x: tensor<1x3xf32>, %z: tensor<?x3xf32> {onnx.dim_params = "0:n"}) -> tensor<?x3xf32> {
    %s = "onnx.Shape"(%z) : (tensor<?x3xf32>) -> tensor<2xi64>
    %y = "onnx.Expand"(%x, %s) : (tensor<1x3xf32>, tensor<2xi64>) -> tensor<?x3xf32>
    onnx.Return %y : tensor<?x3xf32>
  }
}

// -----

// Fires: read-sizes-from-input
// CHECK-LABEL: @size_of_an_input
// CHECK-NOT:   "onnx.{{(Relu|Gather|Unsqueeze)["V]}}
// CHECK:       "onnx.Shape{{.*}}(%x)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @size_of_an_input(%x: tensor<?x?x2xf32> {onnx.dim_params = "0:b,1:t"}) -> tensor<1xi64> {
    %one = onnx.Constant dense<1> : tensor<i64>
    %z = onnx.Constant dense<0> : tensor<1xi64>
    %r = "onnx.Relu"(%x) : (tensor<?x?x2xf32>) -> tensor<?x?x2xf32>
    %s = "onnx.Shape"(%r) : (tensor<?x?x2xf32>) -> tensor<3xi64>
    %g = "onnx.Gather"(%s, %one) : (tensor<3xi64>, tensor<i64>) -> tensor<i64>
    %y = "onnx.Unsqueeze"(%g, %z) : (tensor<i64>, tensor<1xi64>) -> tensor<1xi64>
    onnx.Return %y : tensor<1xi64>
  }
}

// -----

// Declines: read-sizes-from-input
// CHECK-LABEL: @keeps_a_size_that_depends_on_data
// CHECK:       "onnx.NonZero
// CHECK:       "onnx.Shape
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_size_that_depends_on_data(%x: tensor<2x3xf32>) -> tensor<2xi64> {
    %r = "onnx.NonZero"(%x) : (tensor<2x3xf32>) -> tensor<2x?xi64>
    %y = "onnx.Shape"(%r) : (tensor<2x?xi64>) -> tensor<2xi64>
    onnx.Return %y : tensor<2xi64>
  }
}
