// RUN: unspool-opt %s --split-input-file -p onnx-simplify | filecheck %s

// Fires: pad-into-conv
// CHECK-LABEL: @zero_padding
// CHECK-NOT:   "onnx.{{(Pad)["V]}}
// CHECK:       "onnx.Conv{{.*}}pads = [2{{.*}}, 0{{.*}}, 2{{.*}}, 2
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @zero_padding(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x7x6xf32> {
    %w = onnx.Constant dense<[[[[0.5], [1.75]], [[1.5], [2.0]]], [[[-1.25], [1.25]], [[2.0], [-1.5]]]]> : tensor<2x2x2x1xf32>
    %p = onnx.Constant dense<[0, 0, 1, 0, 0, 0, 2, 1]> : tensor<8xi64>
    %q = "onnx.Pad"(%x, %p) : (tensor<1x2x4x4xf32>, tensor<8xi64>) -> tensor<1x2x7x5xf32>
    %y = "onnx.Conv"(%q, %w) {pads = [1, 0, 0, 1]} : (tensor<1x2x7x5xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x7x6xf32>
    onnx.Return %y : tensor<1x2x7x6xf32>
  }
}

// -----

// Fires: pad-into-conv
// CHECK-LABEL: @padding_of_listed_axes
// CHECK-NOT:   "onnx.{{(Pad)["V]}}
// CHECK:       "onnx.Conv{{.*}}pads = [0{{.*}}, 1{{.*}}, 0{{.*}}, 2
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @padding_of_listed_axes(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x3x7xf32> {
    %w = onnx.Constant dense<[[[[-1.0], [1.75]], [[-1.25], [0.25]]], [[[-1.75], [-1.5]], [[-1.75], [-0.5]]]]> : tensor<2x2x2x1xf32>
    %p = onnx.Constant dense<[1, 2]> : tensor<2xi64>
    %a = onnx.Constant dense<-1> : tensor<1xi64>
    %none = "onnx.NoValue"() {value} : () -> none
    %q = "onnx.Pad"(%x, %p, %none, %a) : (tensor<1x2x4x4xf32>, tensor<2xi64>, none, tensor<1xi64>) -> tensor<1x2x4x7xf32>
    %y = "onnx.Conv"(%q, %w) {auto_pad = "VALID"} : (tensor<1x2x4x7xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x3x7xf32>
    onnx.Return %y : tensor<1x2x3x7xf32>
  }
}

// -----

// Declines: pad-into-conv
// CHECK-LABEL: @keeps_reflection
// CHECK:       "onnx.Pad
// CHECK:       "onnx.Conv
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_reflection(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x5x6xf32> {
    %w = onnx.Constant dense<[[[[-1.0], [0.25]], [[0.25], [-0.25]]], [[[-0.25], [1.5]], [[1.25], [1.5]]]]> : tensor<2x2x2x1xf32>
    %p = onnx.Constant dense<[0, 0, 1, 1, 0, 0, 1, 1]> : tensor<8xi64>
    %q = "onnx.Pad"(%x, %p) {mode = "reflect"} : (tensor<1x2x4x4xf32>, tensor<8xi64>) -> tensor<1x2x6x6xf32>
    %y = "onnx.Conv"(%q, %w) : (tensor<1x2x6x6xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x5x6xf32>
    onnx.Return %y : tensor<1x2x5x6xf32>
  }
}

// -----

// Declines: pad-into-conv
// CHECK-LABEL: @keeps_another_fill
// CHECK:       "onnx.Pad
// CHECK:       "onnx.Conv
builtin.module attributes {onnx.opsets = {ai.onnx = 9 : i64}} {
  func.func @keeps_another_fill(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x5x6xf32> {
    %w = onnx.Constant dense<[[[[1.0], [-1.5]], [[2.0], [1.5]]], [[[1.75], [1.5]], [[-1.5], [-1.0]]]]> : tensor<2x2x2x1xf32>
    %q = "onnx.PadV2"(%x) {pads = [0, 0, 1, 1, 0, 0, 1, 1], value = 1.0 : f32} : (tensor<1x2x4x4xf32>) -> tensor<1x2x6x6xf32>
    %y = "onnx.Conv"(%q, %w) : (tensor<1x2x6x6xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x5x6xf32>
    onnx.Return %y : tensor<1x2x5x6xf32>
  }
}

// -----

// Declines: pad-into-conv
// CHECK-LABEL: @keeps_same_padding
// CHECK:       "onnx.Pad
// CHECK:       "onnx.Conv
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_same_padding(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x3x3xf32> {
    %w = onnx.Constant dense<[[[[1.0], [1.0]], [[-1.5], [-2.0]]], [[[0.25], [2.0]], [[1.25], [-0.75]]]]> : tensor<2x2x2x1xf32>
    %p = onnx.Constant dense<[0, 0, 1, 1, 0, 0, 1, 1]> : tensor<8xi64>
    %q = "onnx.Pad"(%x, %p) : (tensor<1x2x4x4xf32>, tensor<8xi64>) -> tensor<1x2x6x6xf32>
    %y = "onnx.Conv"(%q, %w) {auto_pad = "SAME_UPPER", strides = [2, 2]} : (tensor<1x2x6x6xf32>, tensor<2x2x2x1xf32>) -> tensor<1x2x3x3xf32>
    onnx.Return %y : tensor<1x2x3x3xf32>
  }
}
