// RUN: unspool-opt %s --convert-torch-to-npu --verify-diagnostics

func.func @a_product_of_two_inputs(%a: tensor<2x2xf32>, %b: tensor<2x2xf32>) -> tensor<2x2xf32> {
  // expected-remark @below {{its weight is no constant}}
  %y = torch.matmul %a, %b : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
