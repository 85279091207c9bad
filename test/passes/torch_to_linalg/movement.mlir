// RUN: unspool-opt %s --convert-torch-to-linalg -o %t && filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt %t %}

// CHECK-LABEL: @a_reshape_joins_and_splits_axes
// CHECK-NEXT:  tensor.collapse_shape %x
// CHECK-NEXT:  tensor.expand_shape {{.*}} into tensor<6x2x2xf32>
func.func @a_reshape_joins_and_splits_axes(%x: tensor<2x3x4xf32>) -> tensor<6x2x2xf32> {
  %y = torch.reshape %x shape [6, 2, 2] : (tensor<2x3x4xf32>) -> tensor<6x2x2xf32>
  return %y : tensor<6x2x2xf32>
}

// CHECK-LABEL: @a_reshape_to_unproved_sizes_is_checked
// CHECK:       tensor.extract %sizes
// CHECK:       cf.assert {{.*}}cannot be reshaped
// CHECK:       tensor.reshape %x
func.func @a_reshape_to_unproved_sizes_is_checked(%x: tensor<?xf32>, %sizes: tensor<2xi64>) -> tensor<?x?xf32> {
  %rows = torch.item %sizes[0] : tensor<2xi64>
  %columns = torch.item %sizes[1] : tensor<2xi64>
  %y = torch.reshape %x shape [%rows, %columns] : (tensor<?xf32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @a_size_becomes_an_element
// CHECK:       arith.index_cast {{.*}} : index to i64
func.func @a_size_becomes_an_element(%x: tensor<?xf32>) -> tensor<1xi64> {
  %axis = arith.constant 0 : index
  %n = tensor.dim %x, %axis : tensor<?xf32>
  %y = torch.from_sizes [%n] : tensor<1xi64>
  return %y : tensor<1xi64>
}

// CHECK-LABEL: @a_constant_loses_its_sign
// CHECK-NEXT:  arith.constant dense<[1, -1]> : tensor<2xi8>
func.func @a_constant_loses_its_sign() -> tensor<2xui8> {
  %y = torch.constant dense<[1, 255]> : tensor<2xui8>
  return %y : tensor<2xui8>
}

// CHECK-LABEL: @a_row_is_broadcast_and_a_scalar_fills
// CHECK:       linalg.broadcast ins(%row {{.*}} dimensions = [0]
// CHECK:       linalg.fill
func.func @a_row_is_broadcast_and_a_scalar_fills(%row: tensor<4xf32>, %scalar: tensor<f32>) -> (tensor<3x4xf32>, tensor<3x4xf32>) {
  %rows = torch.expand %row shape [3, 4] : (tensor<4xf32>) -> tensor<3x4xf32>
  %filled = torch.expand %scalar shape [3, 4] : (tensor<f32>) -> tensor<3x4xf32>
  return %rows, %filled : tensor<3x4xf32>, tensor<3x4xf32>
}

// CHECK-LABEL: @slices_are_read_and_written
// CHECK-NEXT:  %[[PART:.*]] = tensor.extract_slice %x[1] [3] [2]
// CHECK-NEXT:  tensor.insert_slice %[[PART]] into %x[4] [3] [1]
func.func @slices_are_read_and_written(%x: tensor<8xf32>) -> tensor<8xf32> {
  %part = torch.slice %x starts [1] sizes [3] steps [2] : (tensor<8xf32>) -> tensor<3xf32>
  %y = torch.slice_scatter %x, %part starts [4] steps [1] : (tensor<8xf32>, tensor<3xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @a_flip_reads_from_the_end
// CHECK:       %[[LAST:.*]] = arith.constant 3 : index
// CHECK:       %[[AT:.*]] = arith.addi {{.*}}, %[[LAST]]
// CHECK-NEXT:  tensor.extract %x[%[[AT]]]
func.func @a_flip_reads_from_the_end(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = torch.flip %x axes [0] : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @an_empty_part_is_not_joined
// CHECK-NEXT:  tensor.concat dim(0) %a, %b :
func.func @an_empty_part_is_not_joined(%a: tensor<2xf32>, %empty: tensor<0xf32>, %b: tensor<3xf32>) -> tensor<5xf32> {
  %y = torch.cat %a, %empty, %b axis 0 : (tensor<2xf32>, tensor<0xf32>, tensor<3xf32>) -> tensor<5xf32>
  return %y : tensor<5xf32>
}

// CHECK-LABEL: @pads_list_beginnings_and_then_ends
// CHECK:       %[[FILL:.*]] = tensor.extract %fill
// CHECK:       tensor.pad %x low[0, 1] high[2, 3]
// CHECK:       tensor.yield %[[FILL]]
func.func @pads_list_beginnings_and_then_ends(%x: tensor<2x2xf32>, %fill: tensor<f32>) -> tensor<4x6xf32> {
  %y = torch.constant_pad %x, %fill pads [0, 1, 2, 3] : (tensor<2x2xf32>, tensor<f32>) -> tensor<4x6xf32>
  return %y : tensor<4x6xf32>
}

// CHECK-LABEL: @a_range_is_the_index_of_its_axis
// CHECK:       %[[I:.*]] = linalg.index 1
// CHECK-NEXT:  arith.index_cast %[[I]]
func.func @a_range_is_the_index_of_its_axis(%n: index) -> tensor<2x?xi64> {
  %y = torch.arange shape [2, %n] axis 1 : () -> tensor<2x?xi64>
  return %y : tensor<2x?xi64>
}

// CHECK-LABEL: @indices_are_checked_before_they_are_followed
// CHECK:       cf.assert {{.*}}an index is out of range for an axis of size 5
// CHECK:       tensor.extract %x
func.func @indices_are_checked_before_they_are_followed(%x: tensor<5x4xf32>, %i: tensor<3xi64>) -> tensor<3x4xf32> {
  %y = torch.index %x, %i : (tensor<5x4xf32>, tensor<3xi64>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @a_kept_node_is_a_call
// CHECK-NEXT:  func.call @[[NAME:[^(]*]](%x)
// CHECK:       func.func private @[[NAME]]({{.*}}unspool.kept = "com.example.SoftCap"
func.func @a_kept_node_is_a_call(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = torch.external %x {unspool.kept = "com.example.SoftCap"} : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
