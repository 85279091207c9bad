// RUN: unspool-opt %s -p 'convert-torch-to-linalg,set-target{cpu=avx2},fuse-kernels,pack-weights,fuse-rows,schedule-kernels' -o %t
// RUN: filecheck %s --input-file %t
// A kernel that has a schedule keeps it, even for another target.
// RUN: unspool-opt %t -p 'set-target{cpu=avx512},schedule-kernels' | filecheck %s

// CHECK-LABEL: @a_product_gets_register_tiles
// CHECK: schedule = #kernel.tiles<height = 6, rows = [0], row_block = 96>
func.func @a_product_gets_register_tiles(%x: tensor<96x128xf32>) -> tensor<96x128xf32> {
  %w = torch.constant dense<1.0> : tensor<128x128xf32>
  %y = torch.matmul %x, %w : (tensor<96x128xf32>, tensor<128x128xf32>) -> tensor<96x128xf32>
  return %y : tensor<96x128xf32>
}

// CHECK-LABEL: @weights_that_are_not_constant_get_loops_that_pack_them
// CHECK: schedule = #kernel.tiles<{{.*}} pack = <loops =
func.func @weights_that_are_not_constant_get_loops_that_pack_them(%x: tensor<96x20xf32>, %w: tensor<20x128xf32>) -> tensor<96x128xf32> {
  %y = torch.matmul %x, %w : (tensor<96x20xf32>, tensor<20x128xf32>) -> tensor<96x128xf32>
  return %y : tensor<96x128xf32>
}

// CHECK-LABEL: @contiguous_loops_run_as_one
// CHECK: schedule = #kernel.vectors<loops = {{.}}[0, 1]], along = 0
func.func @contiguous_loops_run_as_one(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %y = torch.neg %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: @a_large_transposition_goes_by_squares
// CHECK: along = 1, across = 0, block = 16>
func.func @a_large_transposition_goes_by_squares(%x: tensor<800x480xf32>) -> tensor<480x800xf32> {
  %y = torch.permute %x order [1, 0] : (tensor<800x480xf32>) -> tensor<480x800xf32>
  return %y : tensor<480x800xf32>
}

// CHECK-LABEL: @a_small_one_goes_by_rows
// CHECK: along = 1>
func.func @a_small_one_goes_by_rows(%x: tensor<80x48xf32>) -> tensor<48x80xf32> {
  %y = torch.permute %x order [1, 0] : (tensor<80x48xf32>) -> tensor<48x80xf32>
  return %y : tensor<48x80xf32>
}

// CHECK-LABEL: @rows_get_a_block_and_their_reductions_several_sums
// CHECK:      kernel.rows {{.*}} block = 16 : i64}
// CHECK-NEXT:   along = 1, unroll = 4>
func.func @rows_get_a_block_and_their_reductions_several_sums(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = torch.softmax %x axis 1 : (tensor<?x?xf32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
