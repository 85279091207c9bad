// RUN: unspool-opt %s -p torch-skip-hidden-keys | filecheck %s

// CHECK-LABEL: @a_run_of_queries_reads_only_the_first_keys
// CHECK:       torch.amax {{.*}} -> tensor<1x1x200xi32>
// CHECK:       scf.for
// CHECK:       torch.attention {{.*}} : (tensor<1x4x?x8xf32>, tensor<1x2x?x8xf32>, tensor<1x2x?x8xf32>, tensor<1x1x?x?xf32>)
// CHECK:       torch.slice_scatter
func.func @a_run_of_queries_reads_only_the_first_keys(%q: tensor<1x4x200x8xf32>, %k: tensor<1x2x300x8xf32>, %v: tensor<1x2x300x8xf32>, %mask: tensor<1x1x200x300xf32>) -> (tensor<1x4x200x8xf32>, tensor<1x2x300x8xf32>) {
  %y = torch.attention %q, %k, %v, %mask scale 0.5 : (tensor<1x4x200x8xf32>, tensor<1x2x300x8xf32>, tensor<1x2x300x8xf32>, tensor<1x1x200x300xf32>) -> tensor<1x4x200x8xf32>
  return %y, %k : tensor<1x4x200x8xf32>, tensor<1x2x300x8xf32>
}

// CHECK-LABEL: @not_in_an_encoder
// CHECK-NEXT:  torch.attention %q, %k, %v, %mask
func.func @not_in_an_encoder(%q: tensor<1x4x200x8xf32>, %k: tensor<1x2x300x8xf32>, %v: tensor<1x2x300x8xf32>, %mask: tensor<1x1x200x300xf32>) -> tensor<1x4x200x8xf32> {
  %y = torch.attention %q, %k, %v, %mask scale 0.5 : (tensor<1x4x200x8xf32>, tensor<1x2x300x8xf32>, tensor<1x2x300x8xf32>, tensor<1x1x200x300xf32>) -> tensor<1x4x200x8xf32>
  return %y : tensor<1x4x200x8xf32>
}

// CHECK-LABEL: @not_few_queries
// CHECK-NEXT:  torch.attention %q, %k, %v, %mask
func.func @not_few_queries(%q: tensor<1x4x48x8xf32>, %k: tensor<1x2x300x8xf32>, %v: tensor<1x2x300x8xf32>, %mask: tensor<1x1x48x300xf32>) -> (tensor<1x4x48x8xf32>, tensor<1x2x300x8xf32>) {
  %y = torch.attention %q, %k, %v, %mask scale 0.5 : (tensor<1x4x48x8xf32>, tensor<1x2x300x8xf32>, tensor<1x2x300x8xf32>, tensor<1x1x48x300xf32>) -> tensor<1x4x48x8xf32>
  return %y, %k : tensor<1x4x48x8xf32>, tensor<1x2x300x8xf32>
}

// CHECK-LABEL: @not_one_row_of_mask_for_all_queries
// CHECK-NEXT:  torch.attention %q, %k, %v, %mask
func.func @not_one_row_of_mask_for_all_queries(%q: tensor<1x4x200x8xf32>, %k: tensor<1x2x300x8xf32>, %v: tensor<1x2x300x8xf32>, %mask: tensor<1x1x1x300xf32>) -> (tensor<1x4x200x8xf32>, tensor<1x2x300x8xf32>) {
  %y = torch.attention %q, %k, %v, %mask scale 0.5 : (tensor<1x4x200x8xf32>, tensor<1x2x300x8xf32>, tensor<1x2x300x8xf32>, tensor<1x1x1x300xf32>) -> tensor<1x4x200x8xf32>
  return %y, %k : tensor<1x4x200x8xf32>, tensor<1x2x300x8xf32>
}

// CHECK-LABEL: @not_a_bias_for_each_head
// CHECK-NEXT:  torch.attention %q, %k, %v, %mask
func.func @not_a_bias_for_each_head(%q: tensor<1x4x200x8xf32>, %k: tensor<1x2x300x8xf32>, %v: tensor<1x2x300x8xf32>, %mask: tensor<1x4x200x300xf32>) -> (tensor<1x4x200x8xf32>, tensor<1x2x300x8xf32>) {
  %y = torch.attention %q, %k, %v, %mask scale 0.5 : (tensor<1x4x200x8xf32>, tensor<1x2x300x8xf32>, tensor<1x2x300x8xf32>, tensor<1x4x200x300xf32>) -> tensor<1x4x200x8xf32>
  return %y, %k : tensor<1x4x200x8xf32>, tensor<1x2x300x8xf32>
}

// CHECK-LABEL: @a_slice_of_the_cache_moves_into_the_loop
// CHECK-NOT:   torch.slice %cache
// CHECK:       scf.for
// CHECK:       torch.slice %cache
func.func @a_slice_of_the_cache_moves_into_the_loop(%q: tensor<1x2x200x8xf32>, %cache: tensor<1x2x512x8xf32>, %mask: tensor<1x1x200x300xf32>) -> (tensor<1x2x200x8xf32>, tensor<1x2x512x8xf32>) {
  %k = torch.slice %cache starts [0, 0, 0, 0] sizes [1, 2, 300, 8] steps [1, 1, 1, 1] : (tensor<1x2x512x8xf32>) -> tensor<1x2x300x8xf32>
  %y = torch.attention %q, %k, %k, %mask scale 0.5 : (tensor<1x2x200x8xf32>, tensor<1x2x300x8xf32>, tensor<1x2x300x8xf32>, tensor<1x1x200x300xf32>) -> tensor<1x2x200x8xf32>
  return %y, %cache : tensor<1x2x200x8xf32>, tensor<1x2x512x8xf32>
}
