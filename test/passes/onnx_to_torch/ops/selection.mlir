// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s
// This file also has the cases of sorting.py.

// CHECK-LABEL: @non_zero_counts_then_scatters
// CHECK:       torch.sum
// CHECK:       torch.item
// CHECK:       torch.cumulative
// CHECK:       torch.index_put
func.func @non_zero_counts_then_scatters(%x: tensor<9xi1>) -> tensor<1x?xi64> {
  %y = "onnx.NonZero"(%x) : (tensor<9xi1>) -> tensor<1x?xi64>
  return %y : tensor<1x?xi64>
}

// CHECK-LABEL: @a_constant_condition_gives_a_static_size
// CHECK-NOT:   torch.item
// CHECK:       torch.index {{.*}} -> tensor<2xf32>
func.func @a_constant_condition_gives_a_static_size(%x: tensor<3xf32>) -> tensor<?xf32> {
  %c = onnx.Constant dense<[true, false, true]> : tensor<3xi1>
  %y = "onnx.Compress"(%x, %c) : (tensor<3xf32>, tensor<3xi1>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @unique_gathers_the_first_of_each_sorted_run
// CHECK:       %[[ORDER:.*]] = torch.lexsort
// CHECK:       torch.index_put
// CHECK:       %[[FIRSTS:.*]] = torch.index %[[ORDER]], %{{.*}} :
// CHECK-NEXT:  torch.index %x, %[[FIRSTS]] :
func.func @unique_gathers_the_first_of_each_sorted_run(%x: tensor<5xf32>) -> tensor<?xf32> {
  %y = "onnx.Unique"(%x) : (tensor<5xf32>) -> tensor<?xf32>
  onnx.Return %y : tensor<?xf32>
}

// CHECK-LABEL: @an_unsorted_unique_orders_by_appearance
// CHECK:       torch.lexsort
// CHECK:       %[[FIRSTS:.*]], %{{.*}} = torch.topk {{.*}} axis 0 :
// CHECK:       torch.index %x, %[[FIRSTS]] :
func.func @an_unsorted_unique_orders_by_appearance(%x: tensor<5xf32>) -> tensor<?xf32> {
  %y = "onnx.Unique"(%x) {sorted = 0 : si64} : (tensor<5xf32>) -> tensor<?xf32>
  onnx.Return %y : tensor<?xf32>
}

// CHECK-LABEL: @suppression_takes_corners_as_they_are
// CHECK:       torch.nms_by_score %boxes, %scores, %{{.*}}, %iou limit [3] :
// CHECK:       torch.cat {{.*}} axis 1 : {{.*}} -> tensor<?x3xi64>
func.func @suppression_takes_corners_as_they_are(%boxes: tensor<1x6x4xf32>, %scores: tensor<1x2x6xf32>, %iou: tensor<f32>) -> tensor<?x3xi64> {
  %limit = onnx.Constant dense<[3]> : tensor<1xi64>
  %y = "onnx.NonMaxSuppression"(%boxes, %scores, %limit, %iou) : (tensor<1x6x4xf32>, tensor<1x2x6xf32>, tensor<1xi64>, tensor<f32>) -> tensor<?x3xi64>
  onnx.Return %y : tensor<?x3xi64>
}

// CHECK-LABEL: @suppression_turns_centres_into_corners
// CHECK:       %[[LOW:.*]] = torch.sub %[[CENTRE:.*]], %[[REACH:.*]] :
// CHECK:       %[[HIGH:.*]] = torch.add %[[CENTRE]], %[[REACH]] :
// CHECK:       %[[CORNERS:.*]] = torch.cat %[[LOW]], %[[HIGH]] axis 2 :
// CHECK:       torch.nms_by_score %[[CORNERS]], %scores,
func.func @suppression_turns_centres_into_corners(%boxes: tensor<1x6x4xf32>, %scores: tensor<1x2x6xf32>, %iou: tensor<f32>) -> tensor<?x3xi64> {
  %limit = onnx.Constant dense<[3]> : tensor<1xi64>
  %y = "onnx.NonMaxSuppression"(%boxes, %scores, %limit, %iou) {center_point_box = 1 : si64} : (tensor<1x6x4xf32>, tensor<1x2x6xf32>, tensor<1xi64>, tensor<f32>) -> tensor<?x3xi64>
  onnx.Return %y : tensor<?x3xi64>
}

// CHECK-LABEL: @arg_max_is_two_reductions
// CHECK:       torch.amax %x axes [1]
// CHECK:       torch.amin
func.func @arg_max_is_two_reductions(%x: tensor<2x9xf32>) -> tensor<2x1xi64> {
  %y = "onnx.ArgMax"(%x) {axis = 1 : si64} : (tensor<2x9xf32>) -> tensor<2x1xi64>
  return %y : tensor<2x1xi64>
}

// CHECK-LABEL: @arg_min_may_take_the_last_of_equals
// CHECK:       %[[LEAST:.*]] = torch.amin %x axes [1] keepdim :
// CHECK:       torch.eq %x, %[[LEAST]] :
// CHECK:       %[[POSITIONS:.*]] = torch.where
// CHECK:       torch.amax %[[POSITIONS]] axes [1] keepdim :
func.func @arg_min_may_take_the_last_of_equals(%x: tensor<2x9xf32>) -> tensor<2x1xi64> {
  %y = "onnx.ArgMin"(%x) {axis = 1 : si64, select_last_index = 1 : si64} : (tensor<2x9xf32>) -> tensor<2x1xi64>
  onnx.Return %y : tensor<2x1xi64>
}

// CHECK-LABEL: @hardmax_marks_the_first_peak
// CHECK:       torch.amax %x axes [1] keepdim :
// CHECK:       torch.amin %{{.*}} axes [1] keepdim :
// CHECK:       %[[MARKED:.*]] = torch.eq %{{.*}}, %{{.*}} :
// CHECK:       torch.to %[[MARKED]] dtype f32 :
func.func @hardmax_marks_the_first_peak(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.Hardmax"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @k_may_come_at_run_time
// CHECK:       %[[K:.*]] = torch.item
// CHECK:       torch.topk %x k [%[[K]]] axis 1 largest
func.func @k_may_come_at_run_time(%x: tensor<2x9xf32>, %k: tensor<1xi64>) -> tensor<2x?xi64> {
  %y, %i = "onnx.TopK"(%x, %k) : (tensor<2x9xf32>, tensor<1xi64>) -> (tensor<2x?xf32>, tensor<2x?xi64>)
  return %i : tensor<2x?xi64>
}

// CHECK-LABEL: @top_k_may_take_the_smallest
// CHECK-NEXT:  torch.topk %x k [3] axis 1 :
// CHECK-NEXT:  return
func.func @top_k_may_take_the_smallest(%x: tensor<2x9xf32>) -> (tensor<2x3xf32>, tensor<2x3xi64>) {
  %k = onnx.Constant dense<[3]> : tensor<1xi64>
  %y0, %y1 = "onnx.TopK"(%x, %k) {largest = 0 : si64} : (tensor<2x9xf32>, tensor<1xi64>) -> (tensor<2x3xf32>, tensor<2x3xi64>)
  onnx.Return %y0, %y1 : tensor<2x3xf32>, tensor<2x3xi64>
}
