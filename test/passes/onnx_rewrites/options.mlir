// RUN: unspool-opt %s -p onnx-simplify | filecheck %s --check-prefix=ALL
// RUN: unspool-opt %s -p 'onnx-simplify{disable=remove-identity,matmul-add-to-gemm}' | filecheck %s --check-prefix=OFF
// RUN: not unspool-opt %s -p 'onnx-simplify{disable=nonsense}' 2>&1 | filecheck %s --check-prefix=BAD

// Text that records no opset, with `func.return`, and with a type that becomes more exact.
// ALL-LABEL: @dense
// ALL-NEXT:  "onnx.Gemm"(%x, %w, %b) {{.*}} -> tensor<2x4xf32>
// ALL-NEXT:  onnx.Return
// OFF:       "onnx.MatMul"
// OFF-NEXT:  "onnx.Add"
// OFF-NEXT:  "onnx.Identity"
// BAD:       there is no rewrite 'nonsense'; there are absorb-broadcast,
func.func @dense(%x: tensor<2x3xf32>, %w: tensor<3x4xf32>, %b: tensor<4xf32>) -> tensor<*xf32> {
  %m = "onnx.MatMul"(%x, %w) : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<*xf32>
  %dead = "onnx.Relu"(%m) : (tensor<*xf32>) -> tensor<*xf32>
  %a = "onnx.Add"(%m, %b) : (tensor<*xf32>, tensor<4xf32>) -> tensor<*xf32>
  %y = "onnx.Identity"(%a) : (tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
