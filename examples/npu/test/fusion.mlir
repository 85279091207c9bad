// RUN: unspool-opt %s --npu-fuse-clamps | filecheck %s
// RUN: unspool compile %s --emit linalg | filecheck %s --check-prefix=LINALG

// CHECK-LABEL: @a_sum_that_is_read_twice_keeps_its_clamp_apart
// CHECK-NEXT:  "npu.add"(%a, %b) :
// CHECK-NEXT:  "npu.copy"
// LINALG:      arith.addf
func.func @a_sum_that_is_read_twice_keeps_its_clamp_apart(%a: tensor<4xf32>, %b: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %sum = "npu.add"(%a, %b) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %y = "npu.copy"(%sum) <{low = 0.0 : f32, high = 6.0 : f32}> : (tensor<4xf32>) -> tensor<4xf32>
  return %sum, %y : tensor<4xf32>, tensor<4xf32>
}
