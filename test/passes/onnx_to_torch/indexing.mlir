// RUN: unspool-opt %s --split-input-file --convert-onnx-to-torch | filecheck %s

// CHECK-LABEL: @gather_elements_indexes_the_other_axes_by_position
// CHECK:       %[[ROWS:.*]] = torch.arange
// CHECK:       torch.index %x, %[[ROWS]], %i :
func.func @gather_elements_indexes_the_other_axes_by_position(%x: tensor<?x5xf32>, %i: tensor<?x2xi64>) -> tensor<?x2xf32> {
  %y = "onnx.GatherElements"(%x, %i) {axis = 1 : si64} : (tensor<?x5xf32>, tensor<?x2xi64>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// -----

// CHECK-LABEL: @scatter_keeps_its_reduction
// CHECK:       torch.index_put %x, %u, %{{.*}} reduce "max"
func.func @scatter_keeps_its_reduction(%x: tensor<4x5xf32>, %i: tensor<3x1xi64>, %u: tensor<3x5xf32>) -> tensor<4x5xf32> {
  %y = "onnx.ScatterND"(%x, %i, %u) {reduction = "max"} : (tensor<4x5xf32>, tensor<3x1xi64>, tensor<3x5xf32>) -> tensor<4x5xf32>
  return %y : tensor<4x5xf32>
}

// -----

// CHECK-LABEL: @a_constant_pad_is_one_op
// CHECK-NOT:   torch.index
// CHECK:       %[[Y:.*]] = torch.constant_pad %x, %{{.*}} pads [1, 2]
// CHECK-NEXT:  return %[[Y]]
func.func @a_constant_pad_is_one_op(%x: tensor<4xf32>) -> tensor<7xf32> {
  %y = "onnx.PadV2"(%x) {pads = [1, 2]} : (tensor<4xf32>) -> tensor<7xf32>
  return %y : tensor<7xf32>
}

// -----

// CHECK-LABEL: @a_reflection_is_a_gather
// CHECK:       %[[SOURCES:.*]] = torch.constant dense<[1, 0, 1, 2, 3, 2, 1]>
// CHECK:       torch.index %x, %[[SOURCES]]
func.func @a_reflection_is_a_gather(%x: tensor<4xf32>) -> tensor<7xf32> {
  %y = "onnx.PadV2"(%x) {pads = [1, 2], mode = "reflect"} : (tensor<4xf32>) -> tensor<7xf32>
  return %y : tensor<7xf32>
}

// -----

// CHECK-LABEL: @a_signal_is_gathered_only_at_its_borders
// CHECK:       %[[BEFORE:.*]] = torch.index %x{{.*}} -> tensor<1xf32>
// CHECK:       %[[AFTER:.*]] = torch.index %x{{.*}} -> tensor<2xf32>
// CHECK:       torch.cat %[[BEFORE]], %x, %[[AFTER]]
func.func @a_signal_is_gathered_only_at_its_borders(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = "onnx.PadV2"(%x) {pads = [1, 2], mode = "reflect"} : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @a_slice_along_an_unknown_axis_is_still_a_slice
// CHECK:       cf.assert {{.*}}out of range for rank 2
// CHECK-NOT:   torch.index
// CHECK:       torch.slice %x {{.*}} steps [1, 1]
func.func @a_slice_along_an_unknown_axis_is_still_a_slice(%x: tensor<4x5xf32>, %a: tensor<1xi64>, %b: tensor<1xi64>, %axis: tensor<1xi64>) -> tensor<?x?xf32> {
  %y = "onnx.Slice"(%x, %a, %b, %axis) : (tensor<4x5xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: @depth_to_space_is_one_permutation
// CHECK:       torch.permute %{{.*}} order [0, 1, 4, 2, 5, 3]
func.func @depth_to_space_is_one_permutation(%x: tensor<1x8x3x3xf32>) -> tensor<1x2x6x6xf32> {
  %y = "onnx.DepthToSpace"(%x) {blocksize = 2 : si64, mode = "CRD"} : (tensor<1x8x3x3xf32>) -> tensor<1x2x6x6xf32>
  return %y : tensor<1x2x6x6xf32>
}
