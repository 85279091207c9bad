// RUN: unspool-opt %s --split-input-file -p onnx-simplify | filecheck %s

// Fires: clamp-backward-slice
// CHECK-LABEL: @backwards_to_the_greatest_integer
// CHECK:       dense<9223372036854775806>
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @backwards_to_the_greatest_integer(%x: tensor<?xf32>) -> tensor<?xf32> {
    %start = onnx.Constant dense<1> : tensor<1xi64>
    %end = onnx.Constant dense<9223372036854775807> : tensor<1xi64>
    %axis = onnx.Constant dense<0> : tensor<1xi64>
    %step = onnx.Constant dense<-2> : tensor<1xi64>
    %y = "onnx.Slice"(%x, %start, %end, %axis, %step) : (tensor<?xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xf32>
    onnx.Return %y : tensor<?xf32>
  }
}

// -----

// Declines: clamp-backward-slice
// CHECK-LABEL: @keeps_a_slice_forwards
// CHECK:       dense<9223372036854775807>
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_a_slice_forwards(%x: tensor<?xf32>) -> tensor<?xf32> {
    %start = onnx.Constant dense<1> : tensor<1xi64>
    %end = onnx.Constant dense<9223372036854775807> : tensor<1xi64>
    %axis = onnx.Constant dense<0> : tensor<1xi64>
    %step = onnx.Constant dense<2> : tensor<1xi64>
    %y = "onnx.Slice"(%x, %start, %end, %axis, %step) : (tensor<?xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xf32>
    onnx.Return %y : tensor<?xf32>
  }
}

// -----

// Fires: shrink-unpool-window
// CHECK-LABEL: @unpool_into_less_than_the_window_implies
// CHECK:       "onnx.MaxUnpool{{.*}}kernel_shape = [1
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @unpool_into_less_than_the_window_implies(%x: tensor<1x1x2xf32>) -> tensor<1x1x3xf32> {
    %at = onnx.Constant dense<[[[1, 2]]]> : tensor<1x1x2xi64>
    %shape = onnx.Constant dense<[1, 1, 3]> : tensor<3xi64>
    %y = "onnx.MaxUnpool"(%x, %at, %shape) {kernel_shape = [2], strides = [2]} : (tensor<1x1x2xf32>, tensor<1x1x2xi64>, tensor<3xi64>) -> tensor<1x1x3xf32>
    onnx.Return %y : tensor<1x1x3xf32>
  }
}

// -----

// Declines: shrink-unpool-window
// CHECK-LABEL: @keeps_an_unpool_into_more
// CHECK:       "onnx.MaxUnpool{{.*}}kernel_shape = [2
builtin.module attributes {onnx.opsets = {ai.onnx = 18 : i64}} {
  func.func @keeps_an_unpool_into_more(%x: tensor<1x1x2xf32>) -> tensor<1x1x5xf32> {
    %at = onnx.Constant dense<[[[1, 2]]]> : tensor<1x1x2xi64>
    %shape = onnx.Constant dense<[1, 1, 5]> : tensor<3xi64>
    %y = "onnx.MaxUnpool"(%x, %at, %shape) {kernel_shape = [2], strides = [2]} : (tensor<1x1x2xf32>, tensor<1x1x2xi64>, tensor<3xi64>) -> tensor<1x1x5xf32>
    onnx.Return %y : tensor<1x1x5xf32>
  }
}
