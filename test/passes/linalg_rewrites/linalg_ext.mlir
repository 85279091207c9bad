// RUN: unspool-opt %s --decompose-linalg --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @a_scatter_checks_its_indices_and_keeps_its_body
// CHECK:     cf.assert {{.*}}an index is out of range
// CHECK:     scf.for
// CHECK:     arith.maximumf
// CHECK:     tensor.insert
// CHECK-NOT: tm_tensor
func.func @a_scatter_checks_its_indices_and_keeps_its_body(%u: tensor<3xf32>, %i: tensor<3x1xi32>, %x: tensor<8xf32>) -> tensor<8xf32> {
  %y = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false) ins(%u, %i : tensor<3xf32>, tensor<3x1xi32>) outs(%x : tensor<8xf32>) {
  ^bb0(%new: f32, %old: f32):
    %z = arith.maximumf %new, %old : f32
    tm_tensor.yield %z : f32
  } -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @a_sort_compares_both_ways
// CHECK:         scf.for
// CHECK-COUNT-2: arith.cmpf olt
// CHECK-NOT:     iree_linalg_ext
func.func @a_sort_compares_both_ways(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = iree_linalg_ext.sort dimension(0) outs(%x : tensor<?xf32>) {
  ^bb0(%a: f32, %b: f32):
    %z = arith.cmpf olt, %a, %b : f32
    iree_linalg_ext.yield %z : i1
  } -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @attention_is_two_products_and_a_softmax
// CHECK:     math.exp
// CHECK-NOT: tm_tensor
func.func @attention_is_two_products_and_a_softmax(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %y = tm_tensor.attention ins(%x, %x, %x : tensor<2x3x4xf32>, tensor<2x3x4xf32>, tensor<2x3x4xf32>) outs(%x : tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  return %y : tensor<2x3x4xf32>
}

// -----

#q = affine_map<(m, n, d, k) -> (m, d)>
#k = affine_map<(m, n, d, k) -> (k, d)>
#v = affine_map<(m, n, d, k) -> (k, n)>
#s = affine_map<(m, n, d, k) -> ()>
#y = affine_map<(m, n, d, k) -> (m, n)>
func.func @a_body_that_changes_the_scores(%x: tensor<3x4xf32>, %scale: f32) -> tensor<3x4xf32> {
  // expected-error @below {{its body changes the scores}}
  %y = iree_linalg_ext.attention {indexing_maps = [#q, #k, #v, #s, #y]} ins(%x, %x, %x, %scale : tensor<3x4xf32>, tensor<3x4xf32>, tensor<3x4xf32>, f32) outs(%x : tensor<3x4xf32>) {
  ^bb0(%score: f32):
    %z = math.tanh %score : f32
    iree_linalg_ext.yield %z : f32
  } -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// -----

func.func @too_few_indices(%u: tensor<3xf32>, %i: tensor<2x1xi32>, %x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @below {{each update must have one index for each entry of dimension_map}}
  %y = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true) ins(%u, %i : tensor<3xf32>, tensor<2x1xi32>) outs(%x : tensor<8xf32>) {
  ^bb0(%new: f32, %old: f32):
    iree_linalg_ext.yield %new : f32
  } -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

func.func @a_sort_that_yields_no_truth(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{expected a body from (f32, f32) to i1}}
  %y = tm_tensor.sort dimension(0) outs(%x : tensor<4xf32>) {
  ^bb0(%a: f32, %b: f32):
    tm_tensor.yield %a : f32
  } -> tensor<4xf32>
  return %y : tensor<4xf32>
}
