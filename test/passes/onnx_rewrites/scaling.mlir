// RUN: unspool-opt %s --split-input-file -p onnx-simplify | filecheck %s

// Fires: fold-batch-norm
// CHECK-LABEL: @batch_norm_after_conv
// CHECK-NOT:   "onnx.{{(BatchNormalization)["V]}}
// CHECK:       "onnx.Conv
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @batch_norm_after_conv(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x3x4xf32> {
    %w = onnx.Constant dense<[[[[-1.75], [-1.0]], [[-0.75], [2.0]]], [[[-0.75], [0.5]], [[-1.5], [-1.25]]]]> : tensor<2x2x2x1xf32>
    %s = onnx.Constant dense<[-1.75, -2.0]> : tensor<2xf32>
    %b = onnx.Constant dense<[1.5, -0.75]> : tensor<2xf32>
    %m = onnx.Constant dense<[1.75, 1.0]> : tensor<2xf32>
    %v = onnx.Constant dense<[1.5, 0.5]> : tensor<2xf32>
    %c = "onnx.Conv"(%x, %w) : (tensor<1x2x4x4xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x3x4xf32>
    %y = "onnx.BatchNormalization"(%c, %s, %b, %m, %v) : (tensor<1x2x3x4xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x3x4xf32>
    onnx.Return %y : tensor<1x2x3x4xf32>
  }
}

// -----

// Fires: fold-batch-norm
// CHECK-LABEL: @batch_norm_after_grouped_conv_transpose
// CHECK-NOT:   "onnx.{{(BatchNormalization)["V]}}
// CHECK:       "onnx.ConvTranspose
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @batch_norm_after_grouped_conv_transpose(%x: tensor<1x4x2x2xf32>) -> tensor<1x6x2x2xf32> {
    %w = onnx.Constant dense<[[[[1.75]], [[0.25]], [[1.25]]], [[[-1.0]], [[2.0]], [[0.5]]], [[[-2.0]], [[-0.25]], [[1.25]]], [[[-1.25]], [[2.0]], [[0.75]]]]> : tensor<4x3x1x1xf32>
    %k = onnx.Constant dense<[-1.75, -2.0, -1.0, -1.0, 1.0, 2.0]> : tensor<6xf32>
    %s = onnx.Constant dense<[0.75, 2.0, -1.25, -2.0, -0.25, 1.0]> : tensor<6xf32>
    %b = onnx.Constant dense<[0.5, 1.75, 0.25, 1.0, -0.75, -1.5]> : tensor<6xf32>
    %m = onnx.Constant dense<[0.5, -1.5, -2.0, 2.0, -1.5, 2.0]> : tensor<6xf32>
    %v = onnx.Constant dense<[1.75, 2.0, 0.75, 0.5, 1.25, 2.0]> : tensor<6xf32>
    %c = "onnx.ConvTranspose"(%x, %w, %k) {group = 2 : si64} : (tensor<1x4x2x2xf32>, tensor<4x3x1x1xf32>, tensor<6xf32>) -> tensor<1x6x2x2xf32>
    %y = "onnx.BatchNormalization"(%c, %s, %b, %m, %v) : (tensor<1x6x2x2xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>) -> tensor<1x6x2x2xf32>
    onnx.Return %y : tensor<1x6x2x2xf32>
  }
}

// -----

// Fires: fold-batch-norm
// CHECK-LABEL: @batch_norm_after_gemm
// CHECK-NOT:   "onnx.{{(BatchNormalization)["V]}}
// CHECK:       "onnx.Gemm
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @batch_norm_after_gemm(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
    %w = onnx.Constant dense<[[-0.75, -2.0, 1.0], [1.75, -0.5, 1.0]]> : tensor<2x3xf32>
    %k = onnx.Constant dense<[[-2.0], [0.75]]> : tensor<2x1xf32>
    %s = onnx.Constant dense<[-1.5, 1.0]> : tensor<2xf32>
    %b = onnx.Constant dense<[1.5, 0.25]> : tensor<2xf32>
    %m = onnx.Constant dense<[0.5, -1.25]> : tensor<2xf32>
    %v = onnx.Constant dense<[2.0, 1.5]> : tensor<2xf32>
    %c = "onnx.Gemm"(%x, %w, %k) {transB = 1 : si64, alpha = 2.0 : f32, beta = 0.5 : f32} : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x2xf32>
    %y = "onnx.BatchNormalization"(%c, %s, %b, %m, %v) : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
    onnx.Return %y : tensor<2x2xf32>
  }
}

// -----

// Fires: fold-batch-norm
// CHECK-LABEL: @shared_weight_stays_as_it_is
// CHECK-NOT:   "onnx.{{(BatchNormalization)["V]}}
// CHECK:       "onnx.Conv
// CHECK-NOT:   "onnx.{{(BatchNormalization)["V]}}
// CHECK:       "onnx.Conv{{.*}}(%x, %w)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @shared_weight_stays_as_it_is(%x: tensor<1x2x4x4xf32>) -> (tensor<1x2x3x4xf32>, tensor<1x2x2x2xf32>) {
    %w = onnx.Constant dense<[[[[-0.75], [-0.25]], [[-0.25], [1.75]]], [[[0.5], [-1.25]], [[2.0], [-2.0]]]]> : tensor<2x2x2x1xf32>
    %s = onnx.Constant dense<[0.5, 1.0]> : tensor<2xf32>
    %b = onnx.Constant dense<[0.5, -1.25]> : tensor<2xf32>
    %m = onnx.Constant dense<[-0.75, 0.5]> : tensor<2xf32>
    %v = onnx.Constant dense<0.5> : tensor<2xf32>
    %c = "onnx.Conv"(%x, %w) : (tensor<1x2x4x4xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x3x4xf32>
    %y = "onnx.BatchNormalization"(%c, %s, %b, %m, %v) : (tensor<1x2x3x4xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x3x4xf32>
    %z = "onnx.Conv"(%x, %w) {strides = [2, 2]} : (tensor<1x2x4x4xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x2x2xf32>
    onnx.Return %y, %z : tensor<1x2x3x4xf32>, tensor<1x2x2x2xf32>
  }
}

// -----

// Declines: fold-batch-norm
// CHECK-LABEL: @keeps_a_conv_that_is_an_output
// CHECK:       "onnx.Conv
// CHECK:       "onnx.BatchNormalization
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_conv_that_is_an_output(%x: tensor<1x2x4x4xf32>) -> (tensor<1x2x3x4xf32>, tensor<1x2x3x4xf32>) {
    %w = onnx.Constant dense<[[[[0.5], [0.25]], [[-1.75], [0.75]]], [[[-1.75], [-1.25]], [[-1.75], [-1.25]]]]> : tensor<2x2x2x1xf32>
    %s = onnx.Constant dense<[1.0, 1.75]> : tensor<2xf32>
    %b = onnx.Constant dense<[1.5, -2.0]> : tensor<2xf32>
    %m = onnx.Constant dense<[-0.25, 1.25]> : tensor<2xf32>
    %v = onnx.Constant dense<[0.25, 1.75]> : tensor<2xf32>
    %c = "onnx.Conv"(%x, %w) : (tensor<1x2x4x4xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x3x4xf32>
    %y = "onnx.BatchNormalization"(%c, %s, %b, %m, %v) : (tensor<1x2x3x4xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x3x4xf32>
    onnx.Return %y, %c : tensor<1x2x3x4xf32>, tensor<1x2x3x4xf32>
  }
}

// -----

// Declines: fold-batch-norm
// CHECK-LABEL: @keeps_training_mode
// CHECK:       "onnx.Conv
// CHECK:       "onnx.BatchNormalization
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_training_mode(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x3x4xf32> {
    %w = onnx.Constant dense<[[[[2.0], [0.5]], [[1.75], [-1.0]]], [[[0.25], [2.0]], [[-2.0], [-0.25]]]]> : tensor<2x2x2x1xf32>
    %s = onnx.Constant dense<[-0.25, -0.75]> : tensor<2xf32>
    %b = onnx.Constant dense<[0.75, -1.5]> : tensor<2xf32>
    %m = onnx.Constant dense<[2.0, 1.5]> : tensor<2xf32>
    %v = onnx.Constant dense<[1.75, 0.5]> : tensor<2xf32>
    %c = "onnx.Conv"(%x, %w) : (tensor<1x2x4x4xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x3x4xf32>
    %y, %p, %q = "onnx.BatchNormalization"(%c, %s, %b, %m, %v) {training_mode = 1 : si64} : (tensor<1x2x3x4xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<1x2x3x4xf32>, tensor<2xf32>, tensor<2xf32>)
    onnx.Return %y : tensor<1x2x3x4xf32>
  }
}

// -----

// Declines: fold-batch-norm
// CHECK-LABEL: @keeps_weights_that_are_inputs
// CHECK:       "onnx.Conv
// CHECK:       "onnx.BatchNormalization
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_weights_that_are_inputs(%x: tensor<1x2x4x4xf32>, %w: tensor<2x2x1x1xf32>) -> tensor<1x2x4x4xf32> {
    %s = onnx.Constant dense<[-0.25, -1.75]> : tensor<2xf32>
    %b = onnx.Constant dense<-1.0> : tensor<2xf32>
    %m = onnx.Constant dense<[-0.75, 1.0]> : tensor<2xf32>
    %v = onnx.Constant dense<[1.5, 1.75]> : tensor<2xf32>
    %c = "onnx.Conv"(%x, %w) : (tensor<1x2x4x4xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x4x4xf32>
    %y = "onnx.BatchNormalization"(%c, %s, %b, %m, %v) : (tensor<1x2x4x4xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x4x4xf32>
    onnx.Return %y : tensor<1x2x4x4xf32>
  }
}

// -----

// Fires: fold-scale-and-shift
// CHECK-LABEL: @scale_and_shift_after_conv
// CHECK-NOT:   "onnx.{{(Mul|Sub|Div)["V]}}
// CHECK:       "onnx.Conv
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @scale_and_shift_after_conv(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x3x4xf32> {
    %w = onnx.Constant dense<[[[[-0.25], [0.75]], [[2.0], [-0.75]]], [[[1.25], [1.75]], [[1.5], [-2.0]]]]> : tensor<2x2x2x1xf32>
    %s = onnx.Constant dense<[[[-0.25]], [[0.5]]]> : tensor<2x1x1xf32>
    %t = onnx.Constant dense<[[[[-0.75]], [[1.75]]]]> : tensor<1x2x1x1xf32>
    %d = onnx.Constant dense<3.0> : tensor<f32>
    %c = "onnx.Conv"(%x, %w) : (tensor<1x2x4x4xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x3x4xf32>
    %p = "onnx.Mul"(%s, %c) : (tensor<2x1x1xf32>, tensor<1x2x3x4xf32>) -> tensor<1x2x3x4xf32>
    %q = "onnx.Sub"(%t, %p) : (tensor<1x2x1x1xf32>, tensor<1x2x3x4xf32>) -> tensor<1x2x3x4xf32>
    %y = "onnx.Div"(%q, %d) : (tensor<1x2x3x4xf32>, tensor<f32>) -> tensor<1x2x3x4xf32>
    onnx.Return %y : tensor<1x2x3x4xf32>
  }
}

// -----

// Fires: fold-scale-and-shift
// CHECK-LABEL: @caffe_scale_layer_after_batch_norm
// CHECK-NOT:   "onnx.{{(Mul|Add)["V]}}
// CHECK:       "onnx.BatchNormalization
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @caffe_scale_layer_after_batch_norm(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32> {
    %s = onnx.Constant dense<[1.25, 2.0]> : tensor<2xf32>
    %b = onnx.Constant dense<[2.0, 1.5]> : tensor<2xf32>
    %m = onnx.Constant dense<[2.0, -0.5]> : tensor<2xf32>
    %v = onnx.Constant dense<[0.25, 1.5]> : tensor<2xf32>
    %g = onnx.Constant dense<[[[0.25]], [[-1.5]]]> : tensor<2x1x1xf32>
    %t = onnx.Constant dense<[[[1.5]], [[1.0]]]> : tensor<2x1x1xf32>
    %c = "onnx.BatchNormalization"(%x, %s, %b, %m, %v) : (tensor<1x2x4x4xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x4x4xf32>
    %p = "onnx.Mul"(%c, %g) : (tensor<1x2x4x4xf32>, tensor<2x1x1xf32>) -> tensor<1x2x4x4xf32>
    %y = "onnx.Add"(%p, %t) : (tensor<1x2x4x4xf32>, tensor<2x1x1xf32>) -> tensor<1x2x4x4xf32>
    onnx.Return %y : tensor<1x2x4x4xf32>
  }
}

// -----

// Declines: fold-scale-and-shift
// CHECK-LABEL: @keeps_a_scale_along_the_width
// CHECK:       "onnx.Conv
// CHECK:       "onnx.Mul
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_scale_along_the_width(%x: tensor<1x2x3x2xf32>) -> tensor<1x2x2x2xf32> {
    %w = onnx.Constant dense<[[[[1.25], [1.25]], [[-1.5], [-1.25]]], [[[1.5], [0.5]], [[-1.75], [1.25]]]]> : tensor<2x2x2x1xf32>
    %s = onnx.Constant dense<[2.0, 3.0]> : tensor<2xf32>
    %c = "onnx.Conv"(%x, %w) : (tensor<1x2x3x2xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x2x2xf32>
    %y = "onnx.Mul"(%c, %s) : (tensor<1x2x2x2xf32>, tensor<2xf32>) -> tensor<1x2x2x2xf32>
    onnx.Return %y : tensor<1x2x2x2xf32>
  }
}

// -----

// Declines: fold-scale-and-shift
// CHECK-LABEL: @keeps_a_division_by_zero
// CHECK:       "onnx.Conv
// CHECK:       "onnx.Div
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_division_by_zero(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x3x4xf32> {
    %w = onnx.Constant dense<[[[[1.0], [-0.25]], [[1.25], [-1.75]]], [[[-1.5], [2.0]], [[1.25], [-1.25]]]]> : tensor<2x2x2x1xf32>
    %z = onnx.Constant dense<0.0> : tensor<f32>
    %c = "onnx.Conv"(%x, %w) : (tensor<1x2x4x4xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x3x4xf32>
    %y = "onnx.Div"(%c, %z) : (tensor<1x2x3x4xf32>, tensor<f32>) -> tensor<1x2x3x4xf32>
    onnx.Return %y : tensor<1x2x3x4xf32>
  }
}

// -----

// Declines: fold-scale-and-shift
// CHECK-LABEL: @keeps_a_constant_over_the_layer
// CHECK:       "onnx.Conv
// CHECK:       "onnx.Div
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_constant_over_the_layer(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x3x4xf32> {
    %w = onnx.Constant dense<[[[[1.5], [-1.25]], [[2.0], [1.25]]], [[[-2.0], [-2.0]], [[0.25], [-0.25]]]]> : tensor<2x2x2x1xf32>
    %k = onnx.Constant dense<2.0> : tensor<f32>
    %c = "onnx.Conv"(%x, %w) : (tensor<1x2x4x4xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x3x4xf32>
    %y = "onnx.Div"(%k, %c) : (tensor<f32>, tensor<1x2x3x4xf32>) -> tensor<1x2x3x4xf32>
    onnx.Return %y : tensor<1x2x3x4xf32>
  }
}

// -----

// Fires: fold-input-scale
// CHECK-LABEL: @scale_before_a_grouped_conv
// CHECK-NOT:   "onnx.{{(Div)["V]}}
// CHECK:       "onnx.Conv{{.*}}(%x, 
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @scale_before_a_grouped_conv(%x: tensor<1x4x3x3xf32>) -> tensor<1x2x4x5xf32> {
    %w = onnx.Constant dense<[[[[2.0], [0.25]], [[-1.5], [-1.5]]], [[[0.75], [0.25]], [[-0.75], [1.0]]]]> : tensor<2x2x2x1xf32>
    %s = onnx.Constant dense<[[[2.0]], [[-2.0]], [[-0.75]], [[-0.5]]]> : tensor<4x1x1xf32>
    %p = "onnx.Div"(%x, %s) : (tensor<1x4x3x3xf32>, tensor<4x1x1xf32>) -> tensor<1x4x3x3xf32>
    %y = "onnx.Conv"(%p, %w) {group = 2 : si64, pads = [1, 1, 1, 1]} : (tensor<1x4x3x3xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x4x5xf32>
    onnx.Return %y : tensor<1x2x4x5xf32>
  }
}

// -----

// Declines: fold-input-scale
// CHECK-LABEL: @keeps_a_shift_before_padding
// CHECK:       "onnx.Add
// CHECK:       "onnx.Conv
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_shift_before_padding(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x5x6xf32> {
    %w = onnx.Constant dense<[[[[-0.5], [1.75]], [[-1.5], [-1.5]]], [[[-2.0], [1.0]], [[-0.25], [-0.5]]]]> : tensor<2x2x2x1xf32>
    %s = onnx.Constant dense<[[[1.5]], [[1.25]]]> : tensor<2x1x1xf32>
    %p = "onnx.Add"(%x, %s) : (tensor<1x2x4x4xf32>, tensor<2x1x1xf32>) -> tensor<1x2x4x4xf32>
    %y = "onnx.Conv"(%p, %w) {pads = [1, 1, 1, 1]} : (tensor<1x2x4x4xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x5x6xf32>
    onnx.Return %y : tensor<1x2x5x6xf32>
  }
}
