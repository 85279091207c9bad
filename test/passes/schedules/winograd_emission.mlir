// RUN: unspool-opt %s -p 'set-target{cpu=avx2},emit-kernels' --split-input-file | filecheck %s

// Data and results are fetched into the first-level cache, and the weights between them into the second.
// CHECK-LABEL: @transforms_prefetch_for_the_next_tile
// CHECK: memref.prefetch {{.*}} locality<3>
// CHECK: memref.prefetch {{.*}} locality<2>
// CHECK: memref.prefetch {{.*}} locality<3>
func.func @transforms_prefetch_for_the_next_tile(%x: tensor<1x56x56x32xf32>) -> tensor<1x32x56x56xf32> {
  %w = arith.constant dense<0.3> : tensor<32x32x3x3xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x56x56x32xf32> order [0, 2, 3, 1], %w_in = %w : tensor<32x32x3x3xf32>) -> (tensor<1x32x56x56xf32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [5, 6, 4], width = 16>, schedule = #kernel.winograd<outputs = 4, height = 6, block = 36, epilogue = <loops = [[1], [2], [3]], along = 1, across = 3, block = 16>>} {
    %zero = arith.constant 0.0 : f32
    %padded = tensor.pad %x_in low[0, 0, 1, 1] high[0, 0, 1, 1] {
    ^bb0(%0: index, %1: index, %2: index, %3: index):
      tensor.yield %zero : f32
    } : tensor<1x32x56x56xf32> to tensor<1x32x58x58xf32>
    %empty = tensor.empty() : tensor<1x32x56x56xf32>
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x32x56x56xf32>) -> tensor<1x32x56x56xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>} ins(%padded, %w_in : tensor<1x32x58x58xf32>, tensor<32x32x3x3xf32>) outs(%start : tensor<1x32x56x56xf32>) -> tensor<1x32x56x56xf32>
    kernel.yield %sums : tensor<1x32x56x56xf32>
  }
  return %y : tensor<1x32x56x56xf32>
}

// -----

// CHECK-LABEL: @a_direct_sum_has_no_transforms
// CHECK-NOT: locality<3>
func.func @a_direct_sum_has_no_transforms(%x: tensor<1x56x56x32xf32>) -> tensor<1x32x28x28xf32> {
  %w = arith.constant dense<0.3> : tensor<32x32x3x3xf32>
  %y = kernel.fused (%x_in = %x : tensor<1x56x56x32xf32> order [0, 2, 3, 1], %w_in = %w : tensor<32x32x3x3xf32>) -> (tensor<1x32x28x28xf32>) attributes {packing = #kernel.packing<operand = 1, column = 1, depth = [5, 6, 4], width = 16>, schedule = #kernel.tiles<height = 6, rows = [2, 3], row_block = 96, epilogue = <loops = [[1], [2, 3]], along = 1, across = 2, block = 16>>} {
    %zero = arith.constant 0.0 : f32
    %padded = tensor.pad %x_in low[0, 0, 1, 1] high[0, 0, 1, 1] {
    ^bb0(%0: index, %1: index, %2: index, %3: index):
      tensor.yield %zero : f32
    } : tensor<1x32x56x56xf32> to tensor<1x32x58x58xf32>
    %empty = tensor.empty() : tensor<1x32x28x28xf32>
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x32x28x28xf32>) -> tensor<1x32x28x28xf32>
    %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>} ins(%padded, %w_in : tensor<1x32x58x58xf32>, tensor<32x32x3x3xf32>) outs(%start : tensor<1x32x28x28xf32>) -> tensor<1x32x28x28xf32>
    kernel.yield %sums : tensor<1x32x28x28xf32>
  }
  return %y : tensor<1x32x28x28xf32>
}
