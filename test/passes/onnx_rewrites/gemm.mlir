// RUN: unspool-opt %s --split-input-file -p onnx-simplify | filecheck %s

// Fires: matmul-add-to-gemm, transpose-into-gemm
// CHECK-LABEL: @caffe2_layer_with_weights_as_inputs
// CHECK-NOT:   "onnx.{{(Transpose|MatMul|Reshape|Tile|Add)["V]}}
// CHECK:       "onnx.Gemm{{.*}}(%x, %w, %b){{.*}}transB = 1
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 9 : i64}} {
  func.func @caffe2_layer_with_weights_as_inputs(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
    %s = onnx.Constant dense<[1, 4]> : tensor<2xi64>
    %n = onnx.Constant dense<[2, 1]> : tensor<2xi64>
    %t = "onnx.Transpose"(%w) : (tensor<4x3xf32>) -> tensor<3x4xf32>
    %m = "onnx.MatMul"(%x, %t) : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
    %p = "onnx.Reshape"(%b, %s) : (tensor<4xf32>, tensor<2xi64>) -> tensor<1x4xf32>
    %q = "onnx.Tile"(%p, %n) : (tensor<1x4xf32>, tensor<2xi64>) -> tensor<2x4xf32>
    %y = "onnx.Add"(%m, %q) : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    onnx.Return %y : tensor<2x4xf32>
  }
}

// -----

// Fires: matmul-add-to-gemm
// CHECK-LABEL: @bias_first_and_a_column
// CHECK-NOT:   "onnx.{{(MatMul|Add)["V]}}
// CHECK:       "onnx.Gemm{{.*}}(%x, %w, %b)
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @bias_first_and_a_column(%x: tensor<2x3xf32>, %w: tensor<3x4xf32>, %b: tensor<2x1xf32>) -> tensor<2x4xf32> {
    %m = "onnx.MatMul"(%x, %w) : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
    %y = "onnx.Add"(%b, %m) : (tensor<2x1xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    onnx.Return %y : tensor<2x4xf32>
  }
}

// -----

// Declines: matmul-add-to-gemm
// CHECK-LABEL: @keeps_an_addend_that_widens
// CHECK:       "onnx.MatMul
// CHECK:       "onnx.Add
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_an_addend_that_widens(%x: tensor<1x3xf32>, %w: tensor<3x4xf32>, %b: tensor<2x4xf32>) -> tensor<2x4xf32> {
    %m = "onnx.MatMul"(%x, %w) : (tensor<1x3xf32>, tensor<3x4xf32>) -> tensor<1x4xf32>
    %y = "onnx.Add"(%m, %b) : (tensor<1x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    onnx.Return %y : tensor<2x4xf32>
  }
}

// -----

// Declines: matmul-add-to-gemm
// CHECK-LABEL: @keeps_a_batched_product
// CHECK:       "onnx.MatMul
// CHECK:       "onnx.Add
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_batched_product(%x: tensor<2x2x3xf32>, %w: tensor<3x4xf32>, %b: tensor<4xf32>) -> tensor<2x2x4xf32> {
    %m = "onnx.MatMul"(%x, %w) : (tensor<2x2x3xf32>, tensor<3x4xf32>) -> tensor<2x2x4xf32>
    %y = "onnx.Add"(%m, %b) : (tensor<2x2x4xf32>, tensor<4xf32>) -> tensor<2x2x4xf32>
    onnx.Return %y : tensor<2x2x4xf32>
  }
}

// -----

// Declines: matmul-add-to-gemm
// CHECK-LABEL: @keeps_a_product_that_is_an_output
// CHECK:       "onnx.MatMul
// CHECK:       "onnx.Add
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_product_that_is_an_output(%x: tensor<2x3xf32>, %w: tensor<3x4xf32>, %b: tensor<4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
    %m = "onnx.MatMul"(%x, %w) : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
    %y = "onnx.Add"(%m, %b) : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
    onnx.Return %y, %m : tensor<2x4xf32>, tensor<2x4xf32>
  }
}

// -----

// Declines: matmul-add-to-gemm
// CHECK-LABEL: @keeps_integers
// CHECK:       "onnx.MatMul
// CHECK:       "onnx.Add
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_integers(%x: tensor<2x3xi32>, %w: tensor<3x4xi32>, %b: tensor<4xi32>) -> tensor<2x4xi32> {
    %m = "onnx.MatMul"(%x, %w) : (tensor<2x3xi32>, tensor<3x4xi32>) -> tensor<2x4xi32>
    %y = "onnx.Add"(%m, %b) : (tensor<2x4xi32>, tensor<4xi32>) -> tensor<2x4xi32>
    onnx.Return %y : tensor<2x4xi32>
  }
}

// -----

// Fires: transpose-into-gemm
// CHECK-LABEL: @transposes_cancel_against_flags
// CHECK-NOT:   "onnx.{{(Transpose)["V]}}
// CHECK:       "onnx.Gemm{{.*}}(%x, %w) {alpha = 2.0{{[^,]*}}, transA = 1 : si64}
// CHECK-NOT:   "onnx.
// CHECK:       onnx.Return
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @transposes_cancel_against_flags(%x: tensor<3x2xf32>, %w: tensor<3x4xf32>) -> tensor<2x4xf32> {
    %a = "onnx.Transpose"(%x) : (tensor<3x2xf32>) -> tensor<2x3xf32>
    %t = "onnx.Transpose"(%w) : (tensor<3x4xf32>) -> tensor<4x3xf32>
    %y = "onnx.Gemm"(%a, %t) {transB = 1 : si64, alpha = 2.0 : f32} : (tensor<2x3xf32>, tensor<4x3xf32>) -> tensor<2x4xf32>
    onnx.Return %y : tensor<2x4xf32>
  }
}

// -----

// Declines: transpose-into-gemm
// CHECK-LABEL: @keeps_a_product_without_addend_at_opset_9
// CHECK:       "onnx.Transpose
// CHECK:       "onnx.MatMul
builtin.module attributes {onnx.opsets = {ai.onnx = 9 : i64}} {
  func.func @keeps_a_product_without_addend_at_opset_9(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>) -> tensor<2x4xf32> {
    %t = "onnx.Transpose"(%w) : (tensor<4x3xf32>) -> tensor<3x4xf32>
    %y = "onnx.MatMul"(%x, %t) : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
    onnx.Return %y : tensor<2x4xf32>
  }
}
