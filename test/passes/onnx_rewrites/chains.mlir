// RUN: unspool-opt %s --split-input-file -p onnx-simplify | filecheck %s

// Fires: merge-reshapes
// CHECK-LABEL: @two_reshapes
// CHECK:       onnx.Constant dense<[6, 2, 2]>
// CHECK:       "onnx.Reshape{{.*}}(%x, 
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @two_reshapes(%x: tensor<2x3x4xf32>) -> tensor<6x2x2xf32> {
    %a = onnx.Constant dense<[6, 4]> : tensor<2xi64>
    %b = onnx.Constant dense<[0, 2, 2]> : tensor<3xi64>
    %p = "onnx.Reshape"(%x, %a) : (tensor<2x3x4xf32>, tensor<2xi64>) -> tensor<6x4xf32>
    %y = "onnx.Reshape"(%p, %b) : (tensor<6x4xf32>, tensor<3xi64>) -> tensor<6x2x2xf32>
    onnx.Return %y : tensor<6x2x2xf32>
  }
}

// -----

// Fires: merge-reshapes
// CHECK-LABEL: @two_unsqueezes_at_opset_11
// CHECK:       "onnx.Unsqueeze{{.*}}axes = [1{{.*}}, 2
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 11 : i64}} {
  func.func @two_unsqueezes_at_opset_11(%x: tensor<?x?xf32> {onnx.dim_params = "0:b,1:t"}) -> tensor<?x1x1x?xf32> {
    %p = "onnx.UnsqueezeV11"(%x) {axes = [1]} : (tensor<?x?xf32>) -> tensor<?x1x?xf32>
    %y = "onnx.UnsqueezeV11"(%p) {axes = [2]} : (tensor<?x1x?xf32>) -> tensor<?x1x1x?xf32>
    onnx.Return %y : tensor<?x1x1x?xf32>
  }
}

// -----

// Fires: merge-reshapes
// CHECK-LABEL: @squeeze_undoes_unsqueeze
// CHECK-NOT:   "onnx.{{(Unsqueeze|Squeeze)["V]}}
// CHECK:       "onnx.Relu{{.*}}(%x)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @squeeze_undoes_unsqueeze(%x: tensor<?x3xf32> {onnx.dim_params = "0:n"}) -> tensor<?x3xf32> {
    %a = onnx.Constant dense<1> : tensor<1xi64>
    %p = "onnx.Unsqueeze"(%x, %a) : (tensor<?x3xf32>, tensor<1xi64>) -> tensor<?x1x3xf32>
    %q = "onnx.Squeeze"(%p, %a) : (tensor<?x1x3xf32>, tensor<1xi64>) -> tensor<?x3xf32>
    %y = "onnx.Relu"(%q) : (tensor<?x3xf32>) -> tensor<?x3xf32>
    onnx.Return %y : tensor<?x3xf32>
  }
}

// -----

// Fires: merge-reshapes
// CHECK-LABEL: @transpose_that_moves_only_ones
// CHECK-NOT:   "onnx.{{(Transpose|Flatten)["V]}}
// CHECK:       "onnx.Squeeze
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @transpose_that_moves_only_ones(%x: tensor<2x3x1x1xf32>) -> tensor<2x3xf32> {
    %p = "onnx.Transpose"(%x) {perm = [0, 2, 3, 1]} : (tensor<2x3x1x1xf32>) -> tensor<2x1x1x3xf32>
    %y = "onnx.Flatten"(%p) : (tensor<2x1x1x3xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: merge-reshapes
// CHECK-LABEL: @keeps_a_transpose_that_reorders
// CHECK:       "onnx.Transpose
// CHECK:       "onnx.Flatten
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_transpose_that_reorders(%x: tensor<2x3x4xf32>) -> tensor<2x12xf32> {
    %p = "onnx.Transpose"(%x) {perm = [0, 2, 1]} : (tensor<2x3x4xf32>) -> tensor<2x4x3xf32>
    %y = "onnx.Flatten"(%p) : (tensor<2x4x3xf32>) -> tensor<2x12xf32>
    onnx.Return %y : tensor<2x12xf32>
  }
}

// -----

// Fires: merge-transposes
// CHECK-LABEL: @two_transposes
// CHECK:       "onnx.Transpose{{.*}}-> tensor<3x4x2xf32>
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @two_transposes(%x: tensor<2x3x4xf32>) -> tensor<3x4x2xf32> {
    %p = "onnx.Transpose"(%x) {perm = [1, 0, 2]} : (tensor<2x3x4xf32>) -> tensor<3x2x4xf32>
    %y = "onnx.Transpose"(%p) {perm = [0, 2, 1]} : (tensor<3x2x4xf32>) -> tensor<3x4x2xf32>
    onnx.Return %y : tensor<3x4x2xf32>
  }
}

// -----

// Declines: merge-transposes
// CHECK-LABEL: @keeps_transposes_around_a_softmax
// CHECK:       "onnx.Transpose
// CHECK:       "onnx.Softmax
// CHECK:       "onnx.Transpose
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_transposes_around_a_softmax(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %p = "onnx.Transpose"(%x) : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %q = "onnx.Softmax"(%p) : (tensor<3x2xf32>) -> tensor<3x2xf32>
    %y = "onnx.Transpose"(%q) : (tensor<3x2xf32>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Fires: transpose-between-reshapes
// CHECK-LABEL: @keys_of_an_attention
// CHECK-NOT:   "onnx.{{(Reshape)["V]}}
// CHECK:       "onnx.Transpose{{.*}}(%x)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keys_of_an_attention(%x: tensor<2x3x4x5xf32>) -> tensor<2x3x5x4xf32> {
    %a = onnx.Constant dense<[6, 4, 5]> : tensor<3xi64>
    %b = onnx.Constant dense<[2, 3, 5, 4]> : tensor<4xi64>
    %p = "onnx.Reshape"(%x, %a) : (tensor<2x3x4x5xf32>, tensor<3xi64>) -> tensor<6x4x5xf32>
    %q = "onnx.Transpose"(%p) {perm = [0, 2, 1]} : (tensor<6x4x5xf32>) -> tensor<6x5x4xf32>
    %y = "onnx.Reshape"(%q, %b) : (tensor<6x5x4xf32>, tensor<4xi64>) -> tensor<2x3x5x4xf32>
    onnx.Return %y : tensor<2x3x5x4xf32>
  }
}

// -----

// Declines: transpose-between-reshapes
// CHECK-LABEL: @keeps_axes_that_are_split_otherwise
// CHECK:       "onnx.Reshape
// CHECK:       "onnx.Transpose
// CHECK:       "onnx.Reshape
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_axes_that_are_split_otherwise(%x: tensor<2x3x4x5xf32>) -> tensor<3x2x5x4xf32> {
    %a = onnx.Constant dense<[6, 4, 5]> : tensor<3xi64>
    %b = onnx.Constant dense<[3, 2, 5, 4]> : tensor<4xi64>
    %p = "onnx.Reshape"(%x, %a) : (tensor<2x3x4x5xf32>, tensor<3xi64>) -> tensor<6x4x5xf32>
    %q = "onnx.Transpose"(%p) {perm = [0, 2, 1]} : (tensor<6x4x5xf32>) -> tensor<6x5x4xf32>
    %y = "onnx.Reshape"(%q, %b) : (tensor<6x5x4xf32>, tensor<4xi64>) -> tensor<3x2x5x4xf32>
    onnx.Return %y : tensor<3x2x5x4xf32>
  }
}

// -----

// Fires: merge-slices
// CHECK-LABEL: @slices_of_two_axes
// CHECK:       "onnx.Slice{{.*}}(%x, 
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @slices_of_two_axes(%x: tensor<?x?xf32> {onnx.dim_params = "0:h,1:w"}) -> tensor<?x?xf32> {
    %one = onnx.Constant dense<1> : tensor<1xi64>
    %last = onnx.Constant dense<-1> : tensor<1xi64>
    %z = onnx.Constant dense<0> : tensor<1xi64>
    %p = "onnx.Slice"(%x, %one, %last, %z) : (tensor<?x?xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x?xf32>
    %y = "onnx.Slice"(%p, %one, %last, %last) : (tensor<?x?xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x?xf32>
    onnx.Return %y : tensor<?x?xf32>
  }
}

// -----

// Fires: merge-slices
// CHECK-LABEL: @one_axis_sliced_twice
// CHECK:       "onnx.Slice{{.*}}-> tensor<3xf32>
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @one_axis_sliced_twice(%x: tensor<20xf32>) -> tensor<3xf32> {
    %a = onnx.Constant dense<1> : tensor<1xi64>
    %e = onnx.Constant dense<9223372036854775807> : tensor<1xi64>
    %z = onnx.Constant dense<0> : tensor<1xi64>
    %s = onnx.Constant dense<2> : tensor<1xi64>
    %l = onnx.Constant dense<-2> : tensor<1xi64>
    %p = "onnx.Slice"(%x, %a, %e, %z, %s) : (tensor<20xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<10xf32>
    %y = "onnx.Slice"(%p, %s, %l, %z, %s) : (tensor<10xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3xf32>
    onnx.Return %y : tensor<3xf32>
  }
}

// -----

// Declines: merge-slices
// CHECK-LABEL: @keeps_an_unknown_size_sliced_twice
// CHECK:       "onnx.Slice
// CHECK:       "onnx.Slice
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_an_unknown_size_sliced_twice(%x: tensor<?xf32> {onnx.dim_params = "0:n"}) -> tensor<?xf32> {
    %a = onnx.Constant dense<1> : tensor<1xi64>
    %e = onnx.Constant dense<-1> : tensor<1xi64>
    %p = "onnx.Slice"(%x, %a, %e) : (tensor<?xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xf32>
    %y = "onnx.Slice"(%p, %a, %e) : (tensor<?xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xf32>
    onnx.Return %y : tensor<?xf32>
  }
}

// -----

// Fires: merge-casts
// CHECK-LABEL: @cast_through_a_wider_type
// CHECK:       "onnx.Cast{{.*}}(%x)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @cast_through_a_wider_type(%x: tensor<2x3xi32>) -> tensor<2x3xf32> {
    %p = "onnx.Cast"(%x) {to = i64} : (tensor<2x3xi32>) -> tensor<2x3xi64>
    %y = "onnx.Cast"(%p) {to = f32} : (tensor<2x3xi64>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: merge-casts
// CHECK-LABEL: @keeps_a_cast_that_rounds
// CHECK:       "onnx.Cast
// CHECK:       "onnx.Cast
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_cast_that_rounds(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %p = "onnx.Cast"(%x) {to = f16} : (tensor<2x3xf32>) -> tensor<2x3xf16>
    %y = "onnx.Cast"(%p) {to = f32} : (tensor<2x3xf16>) -> tensor<2x3xf32>
    onnx.Return %y : tensor<2x3xf32>
  }
}

// -----

// Declines: merge-casts
// CHECK-LABEL: @keeps_a_cast_through_too_short_a_float
// CHECK:       "onnx.Cast
// CHECK:       "onnx.Cast
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_cast_through_too_short_a_float(%x: tensor<2x3xi64>) -> tensor<2x3xi64> {
    %p = "onnx.Cast"(%x) {to = f64} : (tensor<2x3xi64>) -> tensor<2x3xf64>
    %y = "onnx.Cast"(%p) {to = i64} : (tensor<2x3xf64>) -> tensor<2x3xi64>
    onnx.Return %y : tensor<2x3xi64>
  }
}

// -----

// Fires: merge-concats
// CHECK-LABEL: @nested_concats
// CHECK:       "onnx.Concat{{.*}}(%z, %x, %z)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @nested_concats(%x: tensor<2x3xf32>, %z: tensor<2x3xf32>) -> tensor<2x9xf32> {
    %p = "onnx.Concat"(%x, %z) {axis = -1 : si64} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x6xf32>
    %y = "onnx.Concat"(%z, %p) {axis = 1 : si64} : (tensor<2x3xf32>, tensor<2x6xf32>) -> tensor<2x9xf32>
    onnx.Return %y : tensor<2x9xf32>
  }
}

// -----

// Declines: merge-concats
// CHECK-LABEL: @keeps_concats_of_different_axes
// CHECK:       "onnx.Concat
// CHECK:       "onnx.Concat
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_concats_of_different_axes(%x: tensor<2x3xf32>, %z: tensor<4x3xf32>) -> tensor<4x6xf32> {
    %p = "onnx.Concat"(%x, %x) {axis = 0 : si64} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<4x3xf32>
    %y = "onnx.Concat"(%z, %p) {axis = 1 : si64} : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x6xf32>
    onnx.Return %y : tensor<4x6xf32>
  }
}
