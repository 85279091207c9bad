// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @matmul_keeps_its_batch
// CHECK-NEXT:  torch.matmul %a, %b : {{.*}} -> tensor<?x2x4xf32>
// CHECK-NEXT:  return
func.func @matmul_keeps_its_batch(%a: tensor<?x2x3xf32>, %b: tensor<3x4xf32>) -> tensor<?x2x4xf32> {
  %y = "onnx.MatMul"(%a, %b) : (tensor<?x2x3xf32>, tensor<3x4xf32>) -> tensor<?x2x4xf32>
  onnx.Return %y : tensor<?x2x4xf32>
}

// CHECK-LABEL: @gemm_scales_the_product_and_the_addend
// CHECK:       %[[ALPHA:.*]] = torch.constant dense<2.000000e+00>
// CHECK-NEXT:  torch.mul %{{.*}}, %[[ALPHA]] : {{.*}} -> tensor<2x4xf32>
// CHECK:       %[[BETA:.*]] = torch.constant dense<3.000000e+00>
// CHECK:       torch.mul %c, %[[BETA]] :
func.func @gemm_scales_the_product_and_the_addend(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = "onnx.Gemm"(%a, %b, %c) {alpha = 2.0 : f32, beta = 3.0 : f32} : (tensor<2x3xf32>, tensor<3x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  onnx.Return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @gemm_transposes_its_factors
// CHECK:       %[[LEFT:.*]] = torch.permute %a order [1, 0] :
// CHECK:       %[[RIGHT:.*]] = torch.permute %b order [1, 0] :
// CHECK:       torch.matmul %[[LEFT]], %[[RIGHT]] :
func.func @gemm_transposes_its_factors(%a: tensor<3x2xf32>, %b: tensor<4x3xf32>) -> tensor<2x4xf32> {
  %y = "onnx.Gemm"(%a, %b) {transA = 1 : si64, transB = 1 : si64} : (tensor<3x2xf32>, tensor<4x3xf32>) -> tensor<2x4xf32>
  onnx.Return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @gemm_does_not_read_an_addend_that_beta_cancels
// CHECK-NEXT:  torch.matmul %a, %b :
// CHECK-NEXT:  return
func.func @gemm_does_not_read_an_addend_that_beta_cancels(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = "onnx.Gemm"(%a, %b, %c) {beta = 0.0 : f32} : (tensor<2x3xf32>, tensor<3x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  onnx.Return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @einsum_is_a_matrix_product
// CHECK-NEXT:  torch.permute %b order [0, 2, 1]
// CHECK-NEXT:  torch.matmul %a
// CHECK-NEXT:  return
func.func @einsum_is_a_matrix_product(%a: tensor<2x?x4xf32>, %b: tensor<2x5x4xf32>) -> tensor<2x?x5xf32> {
  %y = "onnx.Einsum"(%a, %b) {equation = "bik,bjk->bij"} : (tensor<2x?x4xf32>, tensor<2x5x4xf32>) -> tensor<2x?x5xf32>
  onnx.Return %y : tensor<2x?x5xf32>
}

// CHECK-LABEL: @einsum_sums_an_axis_that_the_result_lacks
// CHECK-NEXT:  torch.sum %x axes [1] :
// CHECK-NEXT:  return
func.func @einsum_sums_an_axis_that_the_result_lacks(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %y = "onnx.Einsum"(%x) {equation = "ij->i"} : (tensor<2x3xf32>) -> tensor<2xf32>
  onnx.Return %y : tensor<2xf32>
}

// CHECK-LABEL: @det_eliminates_column_by_column
// CHECK:       torch.to %x dtype f64 :
// CHECK:       scf.for {{.*}} -> (tensor<1x5x5xf64>, tensor<1xf64>)
// CHECK:       torch.amax %{{.*}} axes [1] keepdim :
// CHECK:       torch.sub %{{.*}}, %{{.*}} : {{.*}} -> tensor<1x5x5xf64>
func.func @det_eliminates_column_by_column(%x: tensor<5x5xf32>) -> tensor<f32> {
  %y = "onnx.Det"(%x) : (tensor<5x5xf32>) -> tensor<f32>
  onnx.Return %y : tensor<f32>
}
