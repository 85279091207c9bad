// RUN: unspool-opt %s --split-input-file --verify-diagnostics --convert-onnx-to-torch
// RUN: unspool-opt %s --split-input-file --verify-diagnostics --onnx-infer-shapes
// RUN: unspool-opt %s --split-input-file --verify-diagnostics --onnx-simplify

func.func @a_wrong_size(%x: tensor<1x1x2x2xf32>, %i: tensor<1x1x2x2xi64>) -> tensor<1x1x2x2xf32> {
  // expected-error @below {{result #0 should be tensor<1x1x4x4xf32>, not tensor<1x1x2x2xf32>}}
  %y = "onnx.MaxUnpool"(%x, %i) {kernel_shape = [2, 2], strides = [2, 2]} : (tensor<1x1x2x2xf32>, tensor<1x1x2x2xi64>) -> tensor<1x1x2x2xf32>
  return %y : tensor<1x1x2x2xf32>
}

// -----

func.func @a_wrong_rank_is_reported_once(%x: tensor<4xf32>) -> tensor<?x?xf32> {
  // expected-error @below {{should be tensor<4xf32>, not tensor<?x?xf32>}}
  %y = "onnx.Neg"(%x) : (tensor<4xf32>) -> tensor<?x?xf32>
  %z = "onnx.Exp"(%y) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  return %z : tensor<?x?xf32>
}

// -----

func.func @a_wrong_element(%x: tensor<4xf32>) -> tensor<*xi32> {
  // expected-error @below {{should be tensor<4xf16>, not tensor<*xi32>}}
  %y = "onnx.Cast"(%x) {to = f16} : (tensor<4xf32>) -> tensor<*xi32>
  return %y : tensor<*xi32>
}

// -----

func.func @a_wrong_signature(%x: tensor<4xf32>) -> tensor<5xf32> {
  // expected-error @below {{is tensor<4xf32>, and cannot be returned as tensor<5xf32>}}
  %y = "onnx.Neg"(%x) : (tensor<4xf32>) -> tensor<*xf32>
  onnx.Return %y : tensor<*xf32>
}

// -----

func.func @a_tool_has_written_it(%x: tensor<4xf32>) -> tensor<5xf32> {
  // expected-warning @below {{should be tensor<4xf32>, not tensor<5xf32>}}
  %y = "onnx.Neg"(%x) {onnx_node_name = "negated"} : (tensor<4xf32>) -> tensor<5xf32>
  return %y : tensor<5xf32>
}

// -----

func.func @a_type_may_say_more_or_less(%x: tensor<?x4xf32>) -> tensor<3x?xf32> {
  %y = "onnx.Neg"(%x) : (tensor<?x4xf32>) -> tensor<3x?xf32>
  return %y : tensor<3x?xf32>
}
