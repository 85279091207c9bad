// RUN: unspool-opt %s -p 'convert-torch-to-linalg,set-target{cpu=avx2},fuse-kernels,pack-weights,schedule-kernels,emit-kernels' --split-input-file | filecheck %s --check-prefixes=CHECK,AVX2
// RUN: unspool-opt %s -p 'convert-torch-to-linalg,set-target{cpu=avx512},fuse-kernels,pack-weights,schedule-kernels,emit-kernels' --split-input-file | filecheck %s --check-prefixes=CHECK,AVX512
// RUN: unspool-opt %s -p 'convert-torch-to-linalg,set-target{cpu=neon},fuse-kernels,pack-weights,schedule-kernels,emit-kernels' --split-input-file | filecheck %s --check-prefixes=CHECK,NEON

// The sums fill the target's registers, and the activation is applied to them there.
// CHECK-LABEL: @equal_layers_share_a_register_tile
// CHECK:     func.call @matmul_0
// CHECK:     func.call @matmul_0
// CHECK:     func.func private @matmul_0
// CHECK:       scf.parallel
// AVX2:          scf.for {{.*}} -> ({{(vector<8xf32>, ){11}vector<8xf32>}})
// AVX512:        scf.for {{.*}} -> ({{(vector<16xf32>, ){23}vector<16xf32>}})
// NEON:          scf.for {{.*}} -> ({{(vector<4xf32>, ){23}vector<4xf32>}})
// CHECK:           vector.fma
// CHECK-NOT:     vector.store
// CHECK:         arith.select
// CHECK:         vector.store
// CHECK-NOT: func.func private
// CHECK:     // -----
func.func @equal_layers_share_a_register_tile(%x: tensor<96x128xf32>) -> tensor<96x128xf32> {
  %v = torch.constant dense<1.0> : tensor<128x128xf32>
  %w = torch.constant dense<2.0> : tensor<128x128xf32>
  %0 = torch.matmul %x, %v : (tensor<96x128xf32>, tensor<128x128xf32>) -> tensor<96x128xf32>
  %1 = torch.relu %0 : (tensor<96x128xf32>) -> tensor<96x128xf32>
  %2 = torch.matmul %1, %w : (tensor<96x128xf32>, tensor<128x128xf32>) -> tensor<96x128xf32>
  %3 = torch.relu %2 : (tensor<96x128xf32>) -> tensor<96x128xf32>
  return %3 : tensor<96x128xf32>
}

// -----

// CHECK-LABEL: @an_unknown_length_ends_in_a_masked_vector
// CHECK: vector.load
// CHECK: vector.store
// CHECK: vector.create_mask
// CHECK: vector.maskedload
// CHECK: vector.maskedstore
func.func @an_unknown_length_ends_in_a_masked_vector(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %y = torch.neg %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// -----

// CHECK-LABEL: @what_no_schedule_claims_is_left_for_plain_loops
// CHECK-NOT: func.call
// CHECK:     linalg.generic
func.func @what_no_schedule_claims_is_left_for_plain_loops(%x: tensor<4xf32>, %y: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]} ins(%x : tensor<4xf32>) outs(%y : tensor<4x4xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  } -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// -----

// Threads share out the 50 bands of the longer side.
// CHECK-LABEL: @a_large_transposition_goes_by_squares
// CHECK: func.func private @elementwise_0
// CHECK:   %[[ITEMS:[^ ]*]] = arith.constant 50 : index
// CHECK:   scf.parallel {{.*}} to (%[[ITEMS]])
// CHECK-NOT: vector.gather
// CHECK:     vector.shuffle
// CHECK-NOT: vector.scatter
// CHECK:   return
func.func @a_large_transposition_goes_by_squares(%x: tensor<800x480xf32>) -> tensor<480x800xf32> {
  %y = torch.permute %x order [1, 0] : (tensor<800x480xf32>) -> tensor<480x800xf32>
  return %y : tensor<480x800xf32>
}
