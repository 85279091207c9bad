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
// CHECK: along = 0, across = 1, block = 16>
func.func @a_large_transposition_goes_by_squares(%x: tensor<800x480xf32>) -> tensor<480x800xf32> {
  %y = torch.permute %x order [1, 0] : (tensor<800x480xf32>) -> tensor<480x800xf32>
  return %y : tensor<480x800xf32>
}

// CHECK-LABEL: @one_that_keeps_its_rows_whole_goes_by_rows
// CHECK: along = 2>
func.func @one_that_keeps_its_rows_whole_goes_by_rows(%x: tensor<80x48x32xf32>) -> tensor<48x80x32xf32> {
  %y = torch.permute %x order [1, 0, 2] : (tensor<80x48x32xf32>) -> tensor<48x80x32xf32>
  return %y : tensor<48x80x32xf32>
}

// CHECK-LABEL: @a_window_slides_over_seven_results_at_a_time
// CHECK: along = 3, unroll = 7, slide = 2>
func.func @a_window_slides_over_seven_results_at_a_time(%x: tensor<1x32x21x64xf32>) -> tensor<1x32x21x64xf32> {
  %w = torch.constant dense<0.3> : tensor<32x1x5x5xf32>
  %y = torch.convolution %x, %w strides [1, 1] pads [2, 2, 2, 2] dilations [1, 1] groups 32 : (tensor<1x32x21x64xf32>, tensor<32x1x5x5xf32>) -> tensor<1x32x21x64xf32>
  return %y : tensor<1x32x21x64xf32>
}

// CHECK-LABEL: @an_open_outer_size_leaves_items_long
// CHECK: along = 1, block = 512>
func.func @an_open_outer_size_leaves_items_long(%x: tensor<?x4096xf32>, %b: tensor<4096xf32>) -> tensor<?x4096xf32> {
  %y = torch.add %x, %b : (tensor<?x4096xf32>, tensor<4096xf32>) -> tensor<?x4096xf32>
  return %y : tensor<?x4096xf32>
}

// CHECK-LABEL: @independent_extremes_share_one_pass
// CHECK:     schedule = #kernel.vectors<loops = {{.}}[0]], along = 0, unroll = 4>
// CHECK-NOT: kernel.fused
// CHECK:     return
func.func @independent_extremes_share_one_pass(%x: tensor<999xf32>) -> (tensor<f32>, tensor<f32>) {
  %low, %high = torch.aminmax %x : (tensor<999xf32>) -> (tensor<f32>, tensor<f32>)
  return %low, %high : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: @an_open_batch_is_not_jammed
// CHECK: schedule = #kernel.vectors<
// CHECK-NOT: jam
// CHECK: return
func.func @an_open_batch_is_not_jammed(%x: tensor<?x128x384xf32>) -> tensor<?x384xf32> {
  %y = torch.sum %x axes [1] : (tensor<?x128x384xf32>) -> tensor<?x384xf32>
  return %y : tensor<?x384xf32>
}
