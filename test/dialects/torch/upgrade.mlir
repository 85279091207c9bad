// RUN: unspool-opt %s --split-input-file --verify-diagnostics | filecheck %s

// Only old text has `torch.nms`. It is replaced straight after parsing.

// CHECK-LABEL: @nms_marks_the_boxes_that_equal_scores_choose
// CHECK:       torch.nms_by_score %boxes, {{.*}}, %most limit [5]
// CHECK:       torch.index_put
// CHECK:       torch.slice {{.*}} -> tensor<2x9xi1>
func.func @nms_marks_the_boxes_that_equal_scores_choose(%boxes: tensor<2x9x4xf32>, %counts: tensor<2xi64>, %most: tensor<f32>) -> tensor<2x9xi1> {
  %y = torch.nms %boxes, %counts, %most limit [5] : (tensor<2x9x4xf32>, tensor<2xi64>, tensor<f32>) -> tensor<2x9xi1>
  return %y : tensor<2x9xi1>
}

// CHECK-LABEL: @the_limit_is_cut_to_the_number_of_boxes
// CHECK:       arith.minsi
// CHECK:       torch.nms_by_score {{.*}} limit [%
func.func @the_limit_is_cut_to_the_number_of_boxes(%boxes: tensor<2x?x4xf32>, %counts: tensor<2xi64>, %most: tensor<f32>, %k: index) -> tensor<2x?xi1> {
  %y = torch.nms %boxes, %counts, %most limit [%k] : (tensor<2x?x4xf32>, tensor<2xi64>, tensor<f32>) -> tensor<2x?xi1>
  return %y : tensor<2x?xi1>
}

// -----

func.func @five_coordinates(%boxes: tensor<1x9x5xf32>, %n: tensor<1xi64>, %most: tensor<f32>) {
  // expected-error @+1 {{a box must have four coordinates}}
  %y = torch.nms %boxes, %n, %most limit [3] : (tensor<1x9x5xf32>, tensor<1xi64>, tensor<f32>) -> tensor<1x9xi1>
  return
}
