// RUN: unspool-opt %s --decompose-linalg --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @a_softmax_in_a_private_function
// CHECK-NOT: linalg.softmax
// CHECK:     math.exp
// CHECK-NOT: @helper
func.func @a_softmax_in_a_private_function(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = func.call @helper(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
func.func private @helper(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<2x3xf32>) outs(%x : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @a_product_of_sizes
// CHECK: arith.muli
// CHECK: linalg.matmul
func.func @a_product_of_sizes(%a: index, %b: index, %x: tensor<2x2xf32>) -> (index, tensor<2x2xf32>) {
  %n = affine.apply affine_map<()[s0, s1] -> (s0 * s1)>()[%a, %b]
  %y = linalg.matmul ins(%x, %x : tensor<2x2xf32>, tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %n, %y : index, tensor<2x2xf32>
}

// -----

func.func @an_axis_out_of_range(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  // expected-error @below {{[2] are not distinct axes of rank 2}}
  %y = linalg.softmax dimension(2) ins(%x : tensor<2x3xf32>) outs(%x : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @a_slice_of_one_element_is_a_store
// CHECK:      arith.minsi
// CHECK:      tensor.insert %a into %x[
// CHECK:      tensor.insert_slice
func.func @a_slice_of_one_element_is_a_store(%x: tensor<?xf32>, %a: f32, %n: index) -> tensor<?xf32> {
  %at = affine.min affine_map<(d0) -> (d0, 3)>(%n)
  %one = tensor.from_elements %a : tensor<1xf32>
  %y = tensor.insert_slice %one into %x[%at] [1] [1] : tensor<1xf32> into tensor<?xf32>
  %two = tensor.from_elements %a, %a : tensor<2xf32>
  %z = tensor.insert_slice %two into %y[%n] [2] [1] : tensor<2xf32> into tensor<?xf32>
  return %z : tensor<?xf32>
}
