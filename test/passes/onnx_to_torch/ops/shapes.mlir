// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s
// This file also has the cases of ranges.py.

// CHECK-LABEL: @identity_is_nothing
// CHECK-NEXT:  return %x
func.func @identity_is_nothing(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Identity"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @shape_gives_the_chosen_sizes
// CHECK-NEXT:  torch.constant dense<[3, 4]>
// CHECK-NEXT:  return
func.func @shape_gives_the_chosen_sizes(%x: tensor<2x3x4x5xf32>) -> tensor<2xi64> {
  %y = "onnx.Shape"(%x) {start = 1 : si64, end = -1 : si64} : (tensor<2x3x4x5xf32>) -> tensor<2xi64>
  onnx.Return %y : tensor<2xi64>
}

// CHECK-LABEL: @size_multiplies_the_sizes
// CHECK:       %[[ROWS:.*]] = tensor.dim %x
// CHECK:       %[[THREE:.*]] = arith.constant 3
// CHECK:       %[[SIZE:.*]] = arith.muli %[[ROWS]], %[[THREE]]
// CHECK:       torch.from_sizes [%[[SIZE]]] :
func.func @size_multiplies_the_sizes(%x: tensor<?x3xf32>) -> tensor<i64> {
  %y = "onnx.Size"(%x) : (tensor<?x3xf32>) -> tensor<i64>
  onnx.Return %y : tensor<i64>
}

// CHECK-LABEL: @reshape_copies_a_zero_and_infers_a_minus_one
// CHECK-NEXT:  torch.reshape %x shape [2, 12] :
// CHECK-NEXT:  return
func.func @reshape_copies_a_zero_and_infers_a_minus_one(%x: tensor<2x3x4xf32>) -> tensor<2x12xf32> {
  %shape = onnx.Constant dense<[0, -1]> : tensor<2xi64>
  %y = "onnx.Reshape"(%x, %shape) : (tensor<2x3x4xf32>, tensor<2xi64>) -> tensor<2x12xf32>
  onnx.Return %y : tensor<2x12xf32>
}

// CHECK-LABEL: @reshape_may_take_a_zero_as_a_size
// CHECK-NEXT:  torch.reshape %x shape [3, 0] :
// CHECK-NEXT:  return
func.func @reshape_may_take_a_zero_as_a_size(%x: tensor<0x3xf32>) -> tensor<3x0xf32> {
  %shape = onnx.Constant dense<[3, 0]> : tensor<2xi64>
  %y = "onnx.Reshape"(%x, %shape) {allowzero = 1 : si64} : (tensor<0x3xf32>, tensor<2xi64>) -> tensor<3x0xf32>
  onnx.Return %y : tensor<3x0xf32>
}

// CHECK-LABEL: @flatten_splits_at_its_axis
// CHECK-NEXT:  torch.reshape %x shape [6, 4] :
// CHECK-NEXT:  return
func.func @flatten_splits_at_its_axis(%x: tensor<2x3x4xf32>) -> tensor<6x4xf32> {
  %y = "onnx.Flatten"(%x) {axis = 2 : si64} : (tensor<2x3x4xf32>) -> tensor<6x4xf32>
  onnx.Return %y : tensor<6x4xf32>
}

// CHECK-LABEL: @squeeze_drops_only_the_listed_axes
// CHECK-NEXT:  torch.reshape %x shape [1, 3] :
// CHECK-NEXT:  return
func.func @squeeze_drops_only_the_listed_axes(%x: tensor<1x3x1xf32>) -> tensor<1x3xf32> {
  %axes = onnx.Constant dense<[-1]> : tensor<1xi64>
  %y = "onnx.Squeeze"(%x, %axes) : (tensor<1x3x1xf32>, tensor<1xi64>) -> tensor<1x3xf32>
  onnx.Return %y : tensor<1x3xf32>
}

// CHECK-LABEL: @squeeze_without_axes_drops_every_one
// CHECK-NEXT:  torch.reshape %x shape [3] :
// CHECK-NEXT:  return
func.func @squeeze_without_axes_drops_every_one(%x: tensor<1x3x1xf32>) -> tensor<3xf32> {
  %y = "onnx.Squeeze"(%x) : (tensor<1x3x1xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @unsqueeze_counts_axes_in_the_result
// CHECK-NEXT:  torch.reshape %x shape [1, 2, 3, 1] :
// CHECK-NEXT:  return
func.func @unsqueeze_counts_axes_in_the_result(%x: tensor<2x3xf32>) -> tensor<1x2x3x1xf32> {
  %axes = onnx.Constant dense<[0, -1]> : tensor<2xi64>
  %y = "onnx.Unsqueeze"(%x, %axes) : (tensor<2x3xf32>, tensor<2xi64>) -> tensor<1x2x3x1xf32>
  onnx.Return %y : tensor<1x2x3x1xf32>
}

// CHECK-LABEL: @expand_broadcasts_both_ways
// CHECK-NEXT:  torch.expand %x shape [2, 3, 4] :
// CHECK-NEXT:  return
func.func @expand_broadcasts_both_ways(%x: tensor<3x1xf32>) -> tensor<2x3x4xf32> {
  %shape = onnx.Constant dense<[2, 1, 4]> : tensor<3xi64>
  %y = "onnx.Expand"(%x, %shape) : (tensor<3x1xf32>, tensor<3xi64>) -> tensor<2x3x4xf32>
  onnx.Return %y : tensor<2x3x4xf32>
}

// CHECK-LABEL: @constant_of_shape_expands_its_value
// CHECK:       %[[SIZE:.*]] = torch.item %shape[0] :
// CHECK:       %[[VALUE:.*]] = torch.constant dense<7>
// CHECK:       torch.expand %[[VALUE]] shape [%[[SIZE]]] : {{.*}} -> tensor<?xi32>
func.func @constant_of_shape_expands_its_value(%shape: tensor<1xi64>) -> tensor<?xi32> {
  %y = "onnx.ConstantOfShape"(%shape) {value = dense<7> : tensor<1xi32>} : (tensor<1xi64>) -> tensor<?xi32>
  onnx.Return %y : tensor<?xi32>
}

// CHECK-LABEL: @a_range_up_to_a_size_is_its_indices
// CHECK:       %[[N:.*]] = tensor.dim %x
// CHECK-NEXT:  %[[Y:.*]] = torch.arange shape [%[[N]]]
// CHECK-NEXT:  return %[[Y]]
func.func @a_range_up_to_a_size_is_its_indices(%x: tensor<?xf32>) -> tensor<?xi64> {
  %zero = onnx.Constant dense<0> : tensor<i64>
  %one = onnx.Constant dense<1> : tensor<i64>
  %n = "onnx.Size"(%x) : (tensor<?xf32>) -> tensor<i64>
  %y = "onnx.Range"(%zero, %n, %one) : (tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<?xi64>
  return %y : tensor<?xi64>
}

// CHECK-LABEL: @a_range_of_floats_scales_and_shifts_its_indices
// CHECK:       cf.assert {{.*}}delta is 0
// CHECK:       torch.arange
// CHECK:       %[[SCALED:.*]] = torch.mul %{{.*}}, %delta :
// CHECK:       torch.add %[[SCALED]], %start :
func.func @a_range_of_floats_scales_and_shifts_its_indices(%start: tensor<f32>, %limit: tensor<f32>, %delta: tensor<f32>) -> tensor<?xf32> {
  %y = "onnx.Range"(%start, %limit, %delta) : (tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<?xf32>
  onnx.Return %y : tensor<?xf32>
}

// CHECK-LABEL: @trilu_keeps_the_upper_diagonals
// CHECK:       %[[DIAGONALS:.*]] = torch.constant dense<{{\[\[}}0, 1, 2], [-1, 0, 1]]>
// CHECK:       %[[KEPT:.*]] = torch.le %k, %[[DIAGONALS]] :
// CHECK:       torch.where %[[KEPT]], %x, %{{.*}} :
func.func @trilu_keeps_the_upper_diagonals(%x: tensor<2x3xf32>, %k: tensor<i64>) -> tensor<2x3xf32> {
  %y = "onnx.Trilu"(%x, %k) : (tensor<2x3xf32>, tensor<i64>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @trilu_keeps_the_lower_diagonals
// CHECK:       %[[DIAGONALS:.*]] = torch.constant dense<{{\[\[}}0, 1, 2], [-1, 0, 1]]>
// CHECK:       %[[KEPT:.*]] = torch.le %[[DIAGONALS]], %k :
// CHECK:       torch.where %[[KEPT]], %x, %{{.*}} :
func.func @trilu_keeps_the_lower_diagonals(%x: tensor<2x3xf32>, %k: tensor<i64>) -> tensor<2x3xf32> {
  %y = "onnx.Trilu"(%x, %k) {upper = 0 : si64} : (tensor<2x3xf32>, tensor<i64>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @eye_like_marks_one_diagonal
// CHECK-NEXT:  torch.constant dense<{{\[\[}}0, 1, 0], [0, 0, 1]]> : tensor<2x3xi32>
// CHECK-NEXT:  return
func.func @eye_like_marks_one_diagonal(%x: tensor<2x3xf32>) -> tensor<2x3xi32> {
  %y = "onnx.EyeLike"(%x) {k = 1 : si64, dtype = 6 : si64} : (tensor<2x3xf32>) -> tensor<2x3xi32>
  onnx.Return %y : tensor<2x3xi32>
}

// CHECK-LABEL: @one_hot_chooses_between_its_two_values
// CHECK:       %[[HOT:.*]] = torch.eq %{{.*}}, %{{.*}} : {{.*}} -> tensor<2x3xi1>
// CHECK:       %[[ON:.*]] = torch.constant dense<7.000000e+00>
// CHECK:       %[[OFF:.*]] = torch.constant dense<5.000000e+00>
// CHECK:       torch.where %[[HOT]], %[[ON]], %[[OFF]] :
func.func @one_hot_chooses_between_its_two_values(%i: tensor<2xi64>) -> tensor<2x3xf32> {
  %depth = onnx.Constant dense<3> : tensor<i64>
  %values = onnx.Constant dense<[5.0, 7.0]> : tensor<2xf32>
  %y = "onnx.OneHot"(%i, %depth, %values) : (tensor<2xi64>, tensor<i64>, tensor<2xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}
