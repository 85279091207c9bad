// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s
// This file also has the cases of blocks.py and padding.py.

// CHECK-LABEL: @transpose_keeps_its_order
// CHECK-NEXT:  torch.permute %x order [1, 2, 0] :
// CHECK-NEXT:  return
func.func @transpose_keeps_its_order(%x: tensor<2x3x4xf32>) -> tensor<3x4x2xf32> {
  %y = "onnx.Transpose"(%x) {perm = [1, 2, 0]} : (tensor<2x3x4xf32>) -> tensor<3x4x2xf32>
  onnx.Return %y : tensor<3x4x2xf32>
}

// CHECK-LABEL: @transpose_reverses_the_axes_by_default
// CHECK-NEXT:  torch.permute %x order [2, 1, 0] :
// CHECK-NEXT:  return
func.func @transpose_reverses_the_axes_by_default(%x: tensor<2x3x4xf32>) -> tensor<4x3x2xf32> {
  %y = "onnx.Transpose"(%x) : (tensor<2x3x4xf32>) -> tensor<4x3x2xf32>
  onnx.Return %y : tensor<4x3x2xf32>
}

// CHECK-LABEL: @concat_counts_its_axis_from_the_end
// CHECK-NEXT:  torch.cat %a, %b axis 1 :
// CHECK-NEXT:  return
func.func @concat_counts_its_axis_from_the_end(%a: tensor<2x3xf32>, %b: tensor<2x4xf32>) -> tensor<2x7xf32> {
  %y = "onnx.Concat"(%a, %b) {axis = -1 : si64} : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<2x7xf32>
  onnx.Return %y : tensor<2x7xf32>
}

// CHECK-LABEL: @concat_skips_an_empty_operand
// CHECK-NEXT:  torch.cat %a, %b axis 1 :
// CHECK-NEXT:  return
func.func @concat_skips_an_empty_operand(%a: tensor<2x3xf32>, %empty: tensor<0x0xf32>, %b: tensor<2x4xf32>) -> tensor<2x7xf32> {
  %y = "onnx.Concat"(%a, %empty, %b) {axis = 1 : si64} : (tensor<2x3xf32>, tensor<0x0xf32>, tensor<2x4xf32>) -> tensor<2x7xf32>
  onnx.Return %y : tensor<2x7xf32>
}

// CHECK-LABEL: @split_follows_its_sizes
// CHECK:       %[[FIRST:.*]] = torch.slice %x starts [0] sizes [1] steps [1] :
// CHECK:       %[[SECOND:.*]] = torch.slice %x starts [1] sizes [4] steps [1] :
// CHECK:       return %[[FIRST]], %[[SECOND]]
func.func @split_follows_its_sizes(%x: tensor<5xf32>) -> (tensor<1xf32>, tensor<4xf32>) {
  %sizes = onnx.Constant dense<[1, 4]> : tensor<2xi64>
  %y0, %y1 = "onnx.Split"(%x, %sizes) : (tensor<5xf32>, tensor<2xi64>) -> (tensor<1xf32>, tensor<4xf32>)
  onnx.Return %y0, %y1 : tensor<1xf32>, tensor<4xf32>
}

// CHECK-LABEL: @the_last_part_of_an_even_split_is_shorter
// CHECK:       %[[FIRST:.*]] = torch.slice %x starts [0] sizes [3] steps [1] :
// CHECK:       %[[SECOND:.*]] = torch.slice %x starts [3] sizes [2] steps [1] :
// CHECK:       return %[[FIRST]], %[[SECOND]]
func.func @the_last_part_of_an_even_split_is_shorter(%x: tensor<5xf32>) -> (tensor<3xf32>, tensor<2xf32>) {
  %y0, %y1 = "onnx.Split"(%x) {num_outputs = 2 : si64} : (tensor<5xf32>) -> (tensor<3xf32>, tensor<2xf32>)
  onnx.Return %y0, %y1 : tensor<3xf32>, tensor<2xf32>
}

// CHECK-LABEL: @slice_clamps_its_end
// CHECK-NEXT:  torch.slice %x starts [1] sizes [3] steps [3] :
// CHECK-NEXT:  return
func.func @slice_clamps_its_end(%x: tensor<9xf32>) -> tensor<3xf32> {
  %start = onnx.Constant dense<[1]> : tensor<1xi64>
  %end = onnx.Constant dense<[99]> : tensor<1xi64>
  %none = "onnx.NoValue"() {value} : () -> none
  %step = onnx.Constant dense<[3]> : tensor<1xi64>
  %y = "onnx.Slice"(%x, %start, %end, %none, %step) : (tensor<9xf32>, tensor<1xi64>, tensor<1xi64>, none, tensor<1xi64>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @a_backward_slice_flips_first
// CHECK:       %[[FLIPPED:.*]] = torch.flip %x axes [0] :
// CHECK:       torch.slice %[[FLIPPED]] starts [1] sizes [3] steps [2] :
func.func @a_backward_slice_flips_first(%x: tensor<9xf32>) -> tensor<3xf32> {
  %start = onnx.Constant dense<[7]> : tensor<1xi64>
  %end = onnx.Constant dense<[2]> : tensor<1xi64>
  %none = "onnx.NoValue"() {value} : () -> none
  %step = onnx.Constant dense<[-2]> : tensor<1xi64>
  %y = "onnx.Slice"(%x, %start, %end, %none, %step) : (tensor<9xf32>, tensor<1xi64>, tensor<1xi64>, none, tensor<1xi64>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @a_slice_with_an_unknown_step_is_a_gather
// CHECK:       %[[COUNTING:.*]] = torch.arange
// CHECK:       %[[OFFSETS:.*]] = torch.mul %[[COUNTING]], %{{.*}} :
// CHECK:       %[[PLACES:.*]] = torch.add %[[OFFSETS]], %{{.*}} :
// CHECK:       torch.index %x, %[[PLACES]] :
func.func @a_slice_with_an_unknown_step_is_a_gather(%x: tensor<9xf32>, %start: tensor<1xi64>, %end: tensor<1xi64>, %step: tensor<1xi64>) -> tensor<?xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %y = "onnx.Slice"(%x, %start, %end, %none, %step) : (tensor<9xf32>, tensor<1xi64>, tensor<1xi64>, none, tensor<1xi64>) -> tensor<?xf32>
  onnx.Return %y : tensor<?xf32>
}

// CHECK-LABEL: @a_slice_along_an_unknown_axis_is_still_a_slice
// CHECK:       cf.assert {{.*}}out of range for rank 2
// CHECK-NOT:   torch.index
// CHECK:       torch.slice %x {{.*}} steps [1, 1]
func.func @a_slice_along_an_unknown_axis_is_still_a_slice(%x: tensor<4x5xf32>, %a: tensor<1xi64>, %b: tensor<1xi64>, %axis: tensor<1xi64>) -> tensor<?x?xf32> {
  %y = "onnx.Slice"(%x, %a, %b, %axis) : (tensor<4x5xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @tile_repeats_whole_axes
// CHECK:       %[[SPREAD:.*]] = torch.reshape %x shape [1, 2, 1, 3] :
// CHECK:       %[[COPIES:.*]] = torch.expand %[[SPREAD]] shape [4, 2, 5, 3] :
// CHECK:       torch.reshape %[[COPIES]] shape [8, 15] :
func.func @tile_repeats_whole_axes(%x: tensor<2x3xf32>) -> tensor<8x15xf32> {
  %repeats = onnx.Constant dense<[4, 5]> : tensor<2xi64>
  %y = "onnx.Tile"(%x, %repeats) : (tensor<2x3xf32>, tensor<2xi64>) -> tensor<8x15xf32>
  onnx.Return %y : tensor<8x15xf32>
}

// CHECK-LABEL: @tile_of_single_elements_is_a_broadcast
// CHECK-NEXT:  torch.expand %x shape [4, 3] :
// CHECK-NEXT:  return
func.func @tile_of_single_elements_is_a_broadcast(%x: tensor<1x3xf32>) -> tensor<4x3xf32> {
  %repeats = onnx.Constant dense<[4, 1]> : tensor<2xi64>
  %y = "onnx.Tile"(%x, %repeats) : (tensor<1x3xf32>, tensor<2xi64>) -> tensor<4x3xf32>
  onnx.Return %y : tensor<4x3xf32>
}

// CHECK-LABEL: @the_first_tile_repeats_one_axis
// CHECK-NEXT:  torch.expand %x shape [2, 4] :
// CHECK-NEXT:  return
func.func @the_first_tile_repeats_one_axis(%x: tensor<2x1xf32>) -> tensor<2x4xf32> {
  %tiles = onnx.Constant dense<4.0> : tensor<f32>
  %axis = onnx.Constant dense<1.0> : tensor<f32>
  %y = "onnx.TileV1"(%x, %tiles, %axis) : (tensor<2x1xf32>, tensor<f32>, tensor<f32>) -> tensor<2x4xf32>
  onnx.Return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @gather_indexes_its_axis
// CHECK-NEXT:  torch.index %x, %i axis 1 :
// CHECK-NEXT:  return
func.func @gather_indexes_its_axis(%x: tensor<2x5xf32>, %i: tensor<3xi64>) -> tensor<2x3xf32> {
  %y = "onnx.Gather"(%x, %i) {axis = 1 : si64} : (tensor<2x5xf32>, tensor<3xi64>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @gather_of_one_known_index_is_a_slice
// CHECK:       %[[ROW:.*]] = torch.slice %x starts [4, 0] sizes [1, 2] steps [1, 1] :
// CHECK:       torch.reshape %[[ROW]] shape [2] :
func.func @gather_of_one_known_index_is_a_slice(%x: tensor<5x2xf32>) -> tensor<2xf32> {
  %i = onnx.Constant dense<-1> : tensor<i64>
  %y = "onnx.Gather"(%x, %i) : (tensor<5x2xf32>, tensor<i64>) -> tensor<2xf32>
  onnx.Return %y : tensor<2xf32>
}

// CHECK-LABEL: @depth_to_space_is_one_permutation
// CHECK:       torch.permute %{{.*}} order [0, 1, 4, 2, 5, 3]
func.func @depth_to_space_is_one_permutation(%x: tensor<1x8x3x3xf32>) -> tensor<1x2x6x6xf32> {
  %y = "onnx.DepthToSpace"(%x) {blocksize = 2 : si64, mode = "CRD"} : (tensor<1x8x3x3xf32>) -> tensor<1x2x6x6xf32>
  return %y : tensor<1x2x6x6xf32>
}

// CHECK-LABEL: @depth_to_space_reads_the_blocks_first_by_default
// CHECK:       %[[BLOCKS:.*]] = torch.reshape %x shape [1, 2, 2, 3, 4, 5] :
// CHECK:       torch.permute %[[BLOCKS]] order [0, 3, 4, 1, 5, 2] :
func.func @depth_to_space_reads_the_blocks_first_by_default(%x: tensor<1x12x4x5xf32>) -> tensor<1x3x8x10xf32> {
  %y = "onnx.DepthToSpace"(%x) {blocksize = 2 : si64} : (tensor<1x12x4x5xf32>) -> tensor<1x3x8x10xf32>
  onnx.Return %y : tensor<1x3x8x10xf32>
}

// CHECK-LABEL: @space_to_depth_puts_the_blocks_first
// CHECK:       %[[BLOCKS:.*]] = torch.reshape %x shape [1, 3, 4, 2, 5, 2] :
// CHECK:       torch.permute %[[BLOCKS]] order [0, 3, 5, 1, 2, 4] :
func.func @space_to_depth_puts_the_blocks_first(%x: tensor<1x3x8x10xf32>) -> tensor<1x12x4x5xf32> {
  %y = "onnx.SpaceToDepth"(%x) {blocksize = 2 : si64} : (tensor<1x3x8x10xf32>) -> tensor<1x12x4x5xf32>
  onnx.Return %y : tensor<1x12x4x5xf32>
}

// CHECK-LABEL: @col2im_sums_the_taps_that_fall_on_a_place
// CHECK:       %[[WINDOWS:.*]] = torch.constant dense<{{\[\[\[}}0, 1, 2, 3, 3]], {{\[\[}}0, 0, 1, 2, 3]]]>
// CHECK:       %[[TERMS:.*]] = torch.index {{.*}}, %[[WINDOWS]] axis 1 :
// CHECK:       %[[INSIDE:.*]] = torch.where %{{.*}}, %[[TERMS]], %{{.*}} :
// CHECK:       torch.sum %[[INSIDE]] axes [1] :
func.func @col2im_sums_the_taps_that_fall_on_a_place(%x: tensor<1x2x4xf32>) -> tensor<1x1x5xf32> {
  %image = onnx.Constant dense<[5]> : tensor<1xi64>
  %block = onnx.Constant dense<[2]> : tensor<1xi64>
  %y = "onnx.Col2Im"(%x, %image, %block) : (tensor<1x2x4xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<1x1x5xf32>
  onnx.Return %y : tensor<1x1x5xf32>
}

// CHECK-LABEL: @a_constant_pad_is_one_op
// CHECK-NOT:   torch.index
// CHECK:       %[[Y:.*]] = torch.constant_pad %x, %{{.*}} pads [1, 2]
// CHECK-NEXT:  return %[[Y]]
func.func @a_constant_pad_is_one_op(%x: tensor<4xf32>) -> tensor<7xf32> {
  %y = "onnx.PadV2"(%x) {pads = [1, 2]} : (tensor<4xf32>) -> tensor<7xf32>
  return %y : tensor<7xf32>
}

// CHECK-LABEL: @pad_takes_its_value_and_its_axes
// CHECK-NEXT:  torch.constant_pad %x, %value pads [0, 1, 0, 2] :
// CHECK-NEXT:  return
func.func @pad_takes_its_value_and_its_axes(%x: tensor<2x3xf32>, %value: tensor<f32>) -> tensor<2x6xf32> {
  %pads = onnx.Constant dense<[1, 2]> : tensor<2xi64>
  %axes = onnx.Constant dense<[-1]> : tensor<1xi64>
  %y = "onnx.Pad"(%x, %pads, %value, %axes) : (tensor<2x3xf32>, tensor<2xi64>, tensor<f32>, tensor<1xi64>) -> tensor<2x6xf32>
  onnx.Return %y : tensor<2x6xf32>
}

// CHECK-LABEL: @the_first_pad_calls_them_paddings
// CHECK:       %[[VALUE:.*]] = torch.constant dense<5.000000e+00>
// CHECK:       torch.constant_pad %x, %[[VALUE]] pads [1, 2] :
func.func @the_first_pad_calls_them_paddings(%x: tensor<4xf32>) -> tensor<7xf32> {
  %y = "onnx.PadV1"(%x) {paddings = [1, 2], value = 5.0 : f32} : (tensor<4xf32>) -> tensor<7xf32>
  onnx.Return %y : tensor<7xf32>
}

// CHECK-LABEL: @a_reflection_is_a_gather
// CHECK:       %[[SOURCES:.*]] = torch.constant dense<[1, 0, 1, 2, 3, 2, 1]>
// CHECK:       torch.index %x, %[[SOURCES]]
func.func @a_reflection_is_a_gather(%x: tensor<4xf32>) -> tensor<7xf32> {
  %y = "onnx.PadV2"(%x) {pads = [1, 2], mode = "reflect"} : (tensor<4xf32>) -> tensor<7xf32>
  return %y : tensor<7xf32>
}

// CHECK-LABEL: @a_signal_is_gathered_only_at_its_borders
// CHECK:       %[[BEFORE:.*]] = torch.index %x{{.*}} -> tensor<1xf32>
// CHECK:       %[[AFTER:.*]] = torch.index %x{{.*}} -> tensor<2xf32>
// CHECK:       torch.cat %[[BEFORE]], %x, %[[AFTER]]
func.func @a_signal_is_gathered_only_at_its_borders(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = "onnx.PadV2"(%x) {pads = [1, 2], mode = "reflect"} : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @long_rows_are_picked_whole
// CHECK:       torch.index %x{{.*}} -> tensor<5x1xf32>
// CHECK:       torch.index %x{{.*}} -> tensor<5x2xf32>
// CHECK:       torch.index %x{{.*}} -> tensor<5x100xf32>
// CHECK:       torch.cat
func.func @long_rows_are_picked_whole(%x: tensor<3x100xf32>) -> tensor<5x103xf32> {
  %y = "onnx.PadV2"(%x) {pads = [1, 1, 1, 2], mode = "edge"} : (tensor<3x100xf32>) -> tensor<5x103xf32>
  return %y : tensor<5x103xf32>
}

// CHECK-LABEL: @center_crop_pad_changes_the_end_by_the_larger_part
// CHECK:       %[[PADDED:.*]] = torch.constant_pad %x, %{{.*}} pads [0, 1, 0, 2] :
// CHECK:       torch.slice %[[PADDED]] starts [1, 0] sizes [2, 5] steps [1, 1] :
func.func @center_crop_pad_changes_the_end_by_the_larger_part(%x: tensor<5x2xf32>) -> tensor<2x5xf32> {
  %shape = onnx.Constant dense<[2, 5]> : tensor<2xi64>
  %y = "onnx.CenterCropPad"(%x, %shape) : (tensor<5x2xf32>, tensor<2xi64>) -> tensor<2x5xf32>
  onnx.Return %y : tensor<2x5xf32>
}
