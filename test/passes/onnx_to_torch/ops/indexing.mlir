// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @gather_elements_indexes_the_other_axes_by_position
// CHECK:       %[[ROWS:.*]] = torch.arange
// CHECK:       torch.index %x, %[[ROWS]], %i :
func.func @gather_elements_indexes_the_other_axes_by_position(%x: tensor<?x5xf32>, %i: tensor<?x2xi64>) -> tensor<?x2xf32> {
  %y = "onnx.GatherElements"(%x, %i) {axis = 1 : si64} : (tensor<?x5xf32>, tensor<?x2xi64>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// CHECK-LABEL: @gather_nd_has_an_index_for_each_coordinate
// CHECK:       torch.slice %i starts [0, 0]
// CHECK-NEXT:  %[[ROWS:.*]] = torch.reshape
// CHECK:       torch.slice %i starts [0, 1]
// CHECK:       torch.index %x, %[[ROWS]], %{{.*}} : {{.*}} -> tensor<3x6xf32>
func.func @gather_nd_has_an_index_for_each_coordinate(%x: tensor<4x5x6xf32>, %i: tensor<3x2xi64>) -> tensor<3x6xf32> {
  %y = "onnx.GatherND"(%x, %i) : (tensor<4x5x6xf32>, tensor<3x2xi64>) -> tensor<3x6xf32>
  onnx.Return %y : tensor<3x6xf32>
}

// CHECK-LABEL: @gather_nd_indexes_its_batch_by_position
// CHECK:       %[[COLUMNS:.*]] = torch.reshape %i shape [2] :
// CHECK:       %[[BATCH:.*]] = torch.constant dense<[0, 1]>
// CHECK:       torch.index %x, %[[BATCH]], %[[COLUMNS]] :
func.func @gather_nd_indexes_its_batch_by_position(%x: tensor<2x5xf32>, %i: tensor<2x1xi64>) -> tensor<2xf32> {
  %y = "onnx.GatherND"(%x, %i) {batch_dims = 1 : si64} : (tensor<2x5xf32>, tensor<2x1xi64>) -> tensor<2xf32>
  onnx.Return %y : tensor<2xf32>
}

// CHECK-LABEL: @scatter_indexes_the_other_axes_by_position
// CHECK:       %[[ROWS:.*]] = torch.constant dense<{{\[\[}}0], [1]]>
// CHECK:       torch.index_put %x, %u, %[[ROWS]], %i :
func.func @scatter_indexes_the_other_axes_by_position(%x: tensor<2x5xf32>, %i: tensor<2x3xi64>, %u: tensor<2x3xf32>) -> tensor<2x5xf32> {
  %y = "onnx.Scatter"(%x, %i, %u) {axis = 1 : si64} : (tensor<2x5xf32>, tensor<2x3xi64>, tensor<2x3xf32>) -> tensor<2x5xf32>
  onnx.Return %y : tensor<2x5xf32>
}

// CHECK-LABEL: @scatter_elements_keeps_its_reduction
// CHECK-NEXT:  torch.index_put %x, %u, %i reduce "add" :
// CHECK-NEXT:  return
func.func @scatter_elements_keeps_its_reduction(%x: tensor<5xf32>, %i: tensor<3xi64>, %u: tensor<3xf32>) -> tensor<5xf32> {
  %y = "onnx.ScatterElements"(%x, %i, %u) {reduction = "add"} : (tensor<5xf32>, tensor<3xi64>, tensor<3xf32>) -> tensor<5xf32>
  onnx.Return %y : tensor<5xf32>
}

// CHECK-LABEL: @a_mean_scatter_divides_totals_by_counts
// CHECK:       %[[COUNTS:.*]] = torch.index_put %{{.*}}, %{{.*}}, %i reduce "add" :
// CHECK:       %[[UPDATES:.*]] = torch.to %u dtype f64 :
// CHECK:       %[[TOTALS:.*]] = torch.index_put %{{.*}}, %[[UPDATES]], %i reduce "add" :
// CHECK:       torch.div %[[TOTALS]], %[[COUNTS]] :
func.func @a_mean_scatter_divides_totals_by_counts(%x: tensor<5xf32>, %i: tensor<3xi64>, %u: tensor<3xf32>) -> tensor<5xf32> {
  %y = "onnx.ScatterElements"(%x, %i, %u) {reduction = "mean"} : (tensor<5xf32>, tensor<3xi64>, tensor<3xf32>) -> tensor<5xf32>
  onnx.Return %y : tensor<5xf32>
}

// CHECK-LABEL: @scatter_keeps_its_reduction
// CHECK:       torch.index_put %x, %u, %{{.*}} reduce "max"
func.func @scatter_keeps_its_reduction(%x: tensor<4x5xf32>, %i: tensor<3x1xi64>, %u: tensor<3x5xf32>) -> tensor<4x5xf32> {
  %y = "onnx.ScatterND"(%x, %i, %u) {reduction = "max"} : (tensor<4x5xf32>, tensor<3x1xi64>, tensor<3x5xf32>) -> tensor<4x5xf32>
  return %y : tensor<4x5xf32>
}

// CHECK-LABEL: @tensor_scatter_writes_from_each_start
// CHECK:       cf.assert {{.*}}a write index is negative
// CHECK:       %[[STARTS:.*]] = torch.reshape %starts shape [2, 1] :
// CHECK:       %[[PLACES:.*]] = torch.add %{{.*}}, %[[STARTS]] :
// CHECK:       torch.index_put %cache, %update, %{{.*}}, %[[PLACES]] :
func.func @tensor_scatter_writes_from_each_start(%cache: tensor<2x8x4xf32>, %update: tensor<2x3x4xf32>, %starts: tensor<2xi64>) -> tensor<2x8x4xf32> {
  %y = "onnx.TensorScatter"(%cache, %update, %starts) : (tensor<2x8x4xf32>, tensor<2x3x4xf32>, tensor<2xi64>) -> tensor<2x8x4xf32>
  onnx.Return %y : tensor<2x8x4xf32>
}

// CHECK-LABEL: @a_circular_tensor_scatter_wraps
// CHECK:       %[[CAPACITY:.*]] = torch.constant dense<8>
// CHECK:       %[[PLACES:.*]] = torch.fmod %{{.*}}, %[[CAPACITY]] :
// CHECK:       torch.index_put %cache, %update, %{{.*}}, %[[PLACES]] :
func.func @a_circular_tensor_scatter_wraps(%cache: tensor<2x8x4xf32>, %update: tensor<2x3x4xf32>, %starts: tensor<2xi64>) -> tensor<2x8x4xf32> {
  %y = "onnx.TensorScatter"(%cache, %update, %starts) {mode = "circular"} : (tensor<2x8x4xf32>, tensor<2x3x4xf32>, tensor<2xi64>) -> tensor<2x8x4xf32>
  onnx.Return %y : tensor<2x8x4xf32>
}

// CHECK-LABEL: @reverse_sequence_mirrors_the_times_within_a_length
// CHECK:       %[[LAST:.*]] = torch.sub %lengths, %{{.*}} :
// CHECK:       %[[MIRRORED:.*]] = torch.sub %[[LAST]], %{{.*}} :
// CHECK:       %[[TIMES:.*]] = torch.where %{{.*}}, %[[MIRRORED]], %{{.*}} :
// CHECK:       torch.index %x, %[[TIMES]], %{{.*}} :
func.func @reverse_sequence_mirrors_the_times_within_a_length(%x: tensor<5x2xf32>, %lengths: tensor<2xi64>) -> tensor<5x2xf32> {
  %y = "onnx.ReverseSequence"(%x, %lengths) : (tensor<5x2xf32>, tensor<2xi64>) -> tensor<5x2xf32>
  onnx.Return %y : tensor<5x2xf32>
}
