// RUN: unspool-opt %s -p 'set-target{cpu=avx2},pack-weights,schedule-kernels,emit-kernels' --split-input-file | filecheck %s --check-prefixes=CHECK,AVX2
// RUN: unspool-opt %s -p 'set-target{cpu=avx512},pack-weights,schedule-kernels,emit-kernels' --split-input-file | filecheck %s --check-prefixes=CHECK,AVX512
// RUN: unspool-opt %s -p 'set-target{cpu=neon},pack-weights,schedule-kernels,emit-kernels' --split-input-file | filecheck %s --check-prefixes=CHECK,NEON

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
  %w = arith.constant dense<1.0> : tensor<128x128xf32>
  %stored = kernel.fused (%x_in = %x : tensor<96x128xf32>, %w_in = %w : tensor<128x128xf32>) -> (tensor<96x128xf32>) {
    %empty = tensor.empty() : tensor<96x128xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<96x128xf32>) -> tensor<96x128xf32>
    %sums = linalg.matmul ins(%x_in, %w_in : tensor<96x128xf32>, tensor<128x128xf32>) outs(%start : tensor<96x128xf32>) -> tensor<96x128xf32>
    %mapped = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%sums : tensor<96x128xf32>) outs(%empty : tensor<96x128xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.cmpf olt, %0, %zero : f32
      %3 = arith.select %2, %zero, %0 : f32
      linalg.yield %3 : f32
    } -> tensor<96x128xf32>
    kernel.yield %mapped : tensor<96x128xf32>
  }
  %w_1 = arith.constant dense<2.0> : tensor<128x128xf32>
  %y = kernel.fused (%stored_in = %stored : tensor<96x128xf32>, %w_in = %w_1 : tensor<128x128xf32>) -> (tensor<96x128xf32>) {
    %empty = tensor.empty() : tensor<96x128xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<96x128xf32>) -> tensor<96x128xf32>
    %sums = linalg.matmul ins(%stored_in, %w_in : tensor<96x128xf32>, tensor<128x128xf32>) outs(%start : tensor<96x128xf32>) -> tensor<96x128xf32>
    %mapped = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%sums : tensor<96x128xf32>) outs(%empty : tensor<96x128xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.cmpf olt, %0, %zero : f32
      %3 = arith.select %2, %zero, %0 : f32
      linalg.yield %3 : f32
    } -> tensor<96x128xf32>
    kernel.yield %mapped : tensor<96x128xf32>
  }
  return %y : tensor<96x128xf32>
}

// -----

// CHECK-LABEL: @an_unknown_length_ends_in_a_masked_vector
// CHECK: vector.load
// CHECK: vector.store
// CHECK: vector.create_mask
// CHECK: vector.maskedload
// AVX512: vector.maskedstore
// Without AVX-512, it is stored in pieces.
// AVX2: vector.store {{.*}} vector<4xf32>
// AVX2: vector.store {{.*}} vector<2xf32>
// AVX2: vector.store {{.*}} vector<1xf32>
func.func @an_unknown_length_ends_in_a_masked_vector(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?x3xf32>
  %y = kernel.fused (%size_in = %size : index, %x_in = %x : tensor<?x3xf32>) -> (tensor<?x3xf32>) {
    %empty = tensor.empty(%size_in) : tensor<?x3xf32>
    %mapped = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%x_in : tensor<?x3xf32>) outs(%empty : tensor<?x3xf32>) {
    ^bb0(%0: f32, %1: f32):
      %2 = arith.negf %0 : f32
      linalg.yield %2 : f32
    } -> tensor<?x3xf32>
    kernel.yield %mapped : tensor<?x3xf32>
  }
  return %y : tensor<?x3xf32>
}

// -----

// CHECK-LABEL: @what_no_schedule_claims_is_left_for_plain_loops
// CHECK-NOT: func.call
// CHECK:     linalg.generic
func.func @what_no_schedule_claims_is_left_for_plain_loops(%x: tensor<4xf32>, %y: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %mapped = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0, d0)>], iterator_types = ["parallel"]} ins(%x : tensor<4xf32>) outs(%y : tensor<4x4xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  } -> tensor<4x4xf32>
  return %mapped : tensor<4x4xf32>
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
  %y = kernel.fused (%x_in = %x : tensor<800x480xf32>) -> (tensor<480x800xf32>) {
    %empty = tensor.empty() : tensor<480x800xf32>
    %turned = linalg.transpose ins(%x_in : tensor<800x480xf32>) outs(%empty : tensor<480x800xf32>) permutation = [1, 0]
    kernel.yield %turned : tensor<480x800xf32>
  }
  return %y : tensor<480x800xf32>
}

// -----

// CHECK-LABEL: @one_row_sums_in_the_same_order_as_many
// AVX2:        scf.for {{.*}} -> ({{(vector<8xf32>, ){1}vector<8xf32>}})
func.func @one_row_sums_in_the_same_order_as_many(%x: tensor<1x64xf32>) -> tensor<1x16xf32> {
  %w = arith.constant dense<0.1> : tensor<64x16xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x64xf32>, %w_in = %w : tensor<64x16xf32>) -> (tensor<1x16xf32>) {
    %empty = tensor.empty() : tensor<1x16xf32>
    %zero = arith.constant 0.0 : f32
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x16xf32>) -> tensor<1x16xf32>
    %sums = linalg.matmul ins(%x_in, %w_in : tensor<1x64xf32>, tensor<64x16xf32>) outs(%start : tensor<1x16xf32>) -> tensor<1x16xf32>
    kernel.yield %sums : tensor<1x16xf32>
  }
  return %y : tensor<1x16xf32>
}

// -----

// CHECK-LABEL: @a_pad_needs_a_mask_only_at_its_borders
// CHECK:       scf.if
// CHECK-NOT:   vector.maskedload
// CHECK:       vector.load
// CHECK:       } else {
// CHECK:       vector.maskedload
func.func @a_pad_needs_a_mask_only_at_its_borders(%x: tensor<252xf32>) -> tensor<256xf32> {
  %y = kernel.fused (%x_in = %x : tensor<252xf32>) -> (tensor<256xf32>) {
    %one = arith.constant 1.0 : f32
    %padded = tensor.pad %x_in low[2] high[2] {
    ^bb0(%at: index):
      tensor.yield %one : f32
    } : tensor<252xf32> to tensor<256xf32>
    kernel.yield %padded : tensor<256xf32>
  }
  return %y : tensor<256xf32>
}
