// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s
// This file also has the cases of sampling.py.

// CHECK-LABEL: @resize_lists_only_the_axes_that_change
// CHECK:       torch.resize %x axes [1] sizes [8] mode "nearest" rounding "round_prefer_floor" : {{.*}} -> tensor<?x8xf32>
func.func @resize_lists_only_the_axes_that_change(%x: tensor<?x4xf32>) -> tensor<?x8xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %scales = onnx.Constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = "onnx.Resize"(%x, %none, %scales) : (tensor<?x4xf32>, none, tensor<2xf32>) -> tensor<?x8xf32>
  onnx.Return %y : tensor<?x8xf32>
}

// CHECK-LABEL: @resize_keeps_its_rounding
// CHECK-NEXT:  torch.resize %x axes [0] sizes [6] mode "nearest" rounding "ceil" :
// CHECK-NEXT:  return
func.func @resize_keeps_its_rounding(%x: tensor<3xf32>) -> tensor<6xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %scales = onnx.Constant dense<2.0> : tensor<1xf32>
  %y = "onnx.Resize"(%x, %none, %scales) {nearest_mode = "ceil"} : (tensor<3xf32>, none, tensor<1xf32>) -> tensor<6xf32>
  onnx.Return %y : tensor<6xf32>
}

// CHECK-LABEL: @resize_keeps_its_mode_and_coordinates
// CHECK-NEXT:  torch.resize %x axes [0, 1] sizes [6, 7] mode "linear" coordinates "align_corners" :
// CHECK-NEXT:  return
func.func @resize_keeps_its_mode_and_coordinates(%x: tensor<3x5xf32>) -> tensor<6x7xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %sizes = onnx.Constant dense<[6, 7]> : tensor<2xi64>
  %y = "onnx.Resize"(%x, %none, %none, %sizes) {mode = "linear", coordinate_transformation_mode = "align_corners"} : (tensor<3x5xf32>, none, none, tensor<2xi64>) -> tensor<6x7xf32>
  onnx.Return %y : tensor<6x7xf32>
}

// CHECK-LABEL: @a_scale_that_the_sizes_do_not_show_is_a_gather
// CHECK:       %[[SOURCES:.*]] = torch.constant dense<[0, 0, 1, 2]>
// CHECK:       torch.index %x, %[[SOURCES]] :
func.func @a_scale_that_the_sizes_do_not_show_is_a_gather(%x: tensor<3xf32>) -> tensor<4xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %scales = onnx.Constant dense<1.5> : tensor<1xf32>
  %y = "onnx.Resize"(%x, %none, %scales) : (tensor<3xf32>, none, tensor<1xf32>) -> tensor<4xf32>
  onnx.Return %y : tensor<4xf32>
}

// CHECK-LABEL: @antialiasing_widens_the_filter
// CHECK:       %[[TAPS:.*]] = torch.index %x, %{{.*}} : {{.*}} -> tensor<4x4xf32>
// CHECK:       %[[WEIGHTS:.*]] = torch.constant dense<{{.*}}1.250000e-01{{.*}}3.750000e-01
// CHECK:       %[[TERMS:.*]] = torch.mul %[[TAPS]], %[[WEIGHTS]] :
// CHECK:       torch.sum %[[TERMS]] axes [0] :
func.func @antialiasing_widens_the_filter(%x: tensor<8xf32>) -> tensor<4xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %scales = onnx.Constant dense<0.5> : tensor<1xf32>
  %y = "onnx.Resize"(%x, %none, %scales) {mode = "linear", antialias = 1 : si64} : (tensor<8xf32>, none, tensor<1xf32>) -> tensor<4xf32>
  onnx.Return %y : tensor<4xf32>
}

// CHECK-LABEL: @the_first_resize_is_asymmetric
// CHECK-NEXT:  torch.resize %x axes [0] sizes [6] mode "linear" coordinates "asymmetric" :
// CHECK-NEXT:  return
func.func @the_first_resize_is_asymmetric(%x: tensor<3xf32>) -> tensor<6xf32> {
  %scales = onnx.Constant dense<2.0> : tensor<1xf32>
  %y = "onnx.ResizeV10"(%x, %scales) {mode = "linear"} : (tensor<3xf32>, tensor<1xf32>) -> tensor<6xf32>
  onnx.Return %y : tensor<6xf32>
}

// CHECK-LABEL: @upsample_rounds_down
// CHECK-NEXT:  torch.resize %x axes [0] sizes [6] mode "nearest" coordinates "asymmetric" :
// CHECK-NEXT:  return
func.func @upsample_rounds_down(%x: tensor<3xf32>) -> tensor<6xf32> {
  %scales = onnx.Constant dense<2.0> : tensor<1xf32>
  %y = "onnx.Upsample"(%x, %scales) : (tensor<3xf32>, tensor<1xf32>) -> tensor<6xf32>
  onnx.Return %y : tensor<6xf32>
}

// CHECK-LABEL: @upsample_by_a_fraction_is_a_gather
// CHECK:       %[[SOURCES:.*]] = torch.constant dense<[0, 0, 1, 2, 2, 3]>
// CHECK:       torch.index %x, %[[SOURCES]] :
func.func @upsample_by_a_fraction_is_a_gather(%x: tensor<4xf32>) -> tensor<6xf32> {
  %scales = onnx.Constant dense<1.5> : tensor<1xf32>
  %y = "onnx.Upsample"(%x, %scales) : (tensor<4xf32>, tensor<1xf32>) -> tensor<6xf32>
  onnx.Return %y : tensor<6xf32>
}

// CHECK-LABEL: @the_first_upsample_scales_height_and_width
// CHECK-NEXT:  torch.resize %x axes [2, 3] sizes [4, 6] mode "nearest" coordinates "asymmetric" :
// CHECK-NEXT:  return
func.func @the_first_upsample_scales_height_and_width(%x: tensor<1x1x2x2xf32>) -> tensor<1x1x4x6xf32> {
  %y = "onnx.UpsampleV1"(%x) {height_scale = 2.0 : f32, width_scale = 3.0 : f32} : (tensor<1x1x2x2xf32>) -> tensor<1x1x4x6xf32>
  onnx.Return %y : tensor<1x1x4x6xf32>
}

// CHECK-LABEL: @grid_sample_weighs_four_neighbours
// CHECK:       %[[CORNERS:.*]] = torch.index {{.*}} -> tensor<2x2x1x56x3xf32>
// CHECK:       %[[WEIGHTED:.*]] = torch.mul %[[CORNERS]], %{{.*}} :
// CHECK:       %[[INSIDE:.*]] = torch.where %{{.*}}, %[[WEIGHTED]], %{{.*}} :
// CHECK:       torch.sum %[[INSIDE]] axes [0, 1] :
func.func @grid_sample_weighs_four_neighbours(%x: tensor<1x3x5x6xf32>, %grid: tensor<1x7x8x2xf32>) -> tensor<1x3x7x8xf32> {
  %y = "onnx.GridSample"(%x, %grid) : (tensor<1x3x5x6xf32>, tensor<1x7x8x2xf32>) -> tensor<1x3x7x8xf32>
  onnx.Return %y : tensor<1x3x7x8xf32>
}

// CHECK-LABEL: @the_nearest_sample_rounds_its_coordinates
// CHECK:       %[[INSIDE:.*]] = torch.clamp
// CHECK:       torch.round %[[INSIDE]] :
// CHECK:       torch.index {{.*}} -> tensor<1x1x1x56x3xf32>
// CHECK-NOT:   torch.sum
func.func @the_nearest_sample_rounds_its_coordinates(%x: tensor<1x3x5x6xf32>, %grid: tensor<1x7x8x2xf32>) -> tensor<1x3x7x8xf32> {
  %y = "onnx.GridSample"(%x, %grid) {mode = "nearest", padding_mode = "border"} : (tensor<1x3x5x6xf32>, tensor<1x7x8x2xf32>) -> tensor<1x3x7x8xf32>
  onnx.Return %y : tensor<1x3x7x8xf32>
}

// CHECK-LABEL: @affine_grid_weighs_the_columns_of_theta
// CHECK:       %[[HEIGHTS:.*]] = torch.constant dense<{{\[\[\[}}-5.000000e-01]], {{\[\[}}5.000000e-01]]]>
// CHECK:       torch.mul %[[HEIGHTS]], %{{.*}} :
// CHECK:       %[[WIDTHS:.*]] = torch.constant dense<{{\[\[}}-7.500000e-01], [-2.500000e-01], [2.500000e-01], [7.500000e-01]]>
// CHECK:       torch.mul %[[WIDTHS]], %{{.*}} :
func.func @affine_grid_weighs_the_columns_of_theta(%theta: tensor<1x2x3xf32>) -> tensor<1x2x4x2xf32> {
  %size = onnx.Constant dense<[1, 1, 2, 4]> : tensor<4xi64>
  %y = "onnx.AffineGrid"(%theta, %size) : (tensor<1x2x3xf32>, tensor<4xi64>) -> tensor<1x2x4x2xf32>
  onnx.Return %y : tensor<1x2x4x2xf32>
}

// CHECK-LABEL: @roi_align_averages_the_samples_of_each_region
// CHECK:       scf.for {{.*}} -> (tensor<?x3x4x5xf32>)
// CHECK:       %[[SAMPLES:.*]] = torch.sum %{{.*}} axes [0, 1] : {{.*}} -> tensor<4x2x5x2x3xf32>
// CHECK:       %[[BINS:.*]] = torch.sum %[[SAMPLES]] axes [1, 3] :
// CHECK:       torch.div %[[BINS]], %{{.*}} :
func.func @roi_align_averages_the_samples_of_each_region(%x: tensor<1x3x8x8xf32>, %rois: tensor<?x4xf32>, %images: tensor<?xi64>) -> tensor<?x3x4x5xf32> {
  %y = "onnx.RoiAlign"(%x, %rois, %images) {sampling_ratio = 2 : si64, output_height = 4 : si64, output_width = 5 : si64} : (tensor<1x3x8x8xf32>, tensor<?x4xf32>, tensor<?xi64>) -> tensor<?x3x4x5xf32>
  onnx.Return %y : tensor<?x3x4x5xf32>
}

// CHECK-LABEL: @roi_align_may_take_their_maximum
// CHECK:       scf.for {{.*}} -> (tensor<?x3x4x5xf32>)
// CHECK:       %[[SAMPLES:.*]] = torch.amax %{{.*}} axes [0, 1] : {{.*}} -> tensor<4x2x5x2x3xf32>
// CHECK:       torch.amax %[[SAMPLES]] axes [1, 3] :
func.func @roi_align_may_take_their_maximum(%x: tensor<1x3x8x8xf32>, %rois: tensor<?x4xf32>, %images: tensor<?xi64>) -> tensor<?x3x4x5xf32> {
  %y = "onnx.RoiAlign"(%x, %rois, %images) {sampling_ratio = 2 : si64, output_height = 4 : si64, output_width = 5 : si64, mode = "max"} : (tensor<1x3x8x8xf32>, tensor<?x4xf32>, tensor<?xi64>) -> tensor<?x3x4x5xf32>
  onnx.Return %y : tensor<?x3x4x5xf32>
}

// CHECK-LABEL: @max_roi_pool_reduces_rows_and_then_columns
// CHECK:       scf.for {{.*}} -> (tensor<?x3x2x4xf32>)
// CHECK:       torch.slice %x {{.*}} -> tensor<1x3x?x?xf32>
// CHECK:       torch.amax %{{.*}} axes [2] : {{.*}} -> tensor<3x2x?xf32>
// CHECK:       torch.amax %{{.*}} axes [3] : {{.*}} -> tensor<3x2x4xf32>
func.func @max_roi_pool_reduces_rows_and_then_columns(%x: tensor<1x3x8x8xf32>, %rois: tensor<?x5xf32>) -> tensor<?x3x2x4xf32> {
  %y = "onnx.MaxRoiPool"(%x, %rois) {pooled_shape = [2, 4]} : (tensor<1x3x8x8xf32>, tensor<?x5xf32>) -> tensor<?x3x2x4xf32>
  onnx.Return %y : tensor<?x3x2x4xf32>
}

// CHECK-LABEL: @deform_conv_multiplies_sampled_windows
// CHECK:       torch.index {{.*}} -> tensor<2x2x1x4x9x3xf32>
// CHECK:       %[[WINDOWS:.*]] = torch.reshape %{{.*}} shape [1, 1, 12, 9] :
// CHECK:       %[[FILTERS:.*]] = torch.reshape %w shape [1, 5, 12] :
// CHECK:       torch.matmul %[[FILTERS]], %[[WINDOWS]] :
func.func @deform_conv_multiplies_sampled_windows(%x: tensor<1x3x4x4xf32>, %w: tensor<5x3x2x2xf32>, %offsets: tensor<1x8x3x3xf32>) -> tensor<1x5x3x3xf32> {
  %y = "onnx.DeformConv"(%x, %w, %offsets) : (tensor<1x3x4x4xf32>, tensor<5x3x2x2xf32>, tensor<1x8x3x3xf32>) -> tensor<1x5x3x3xf32>
  onnx.Return %y : tensor<1x5x3x3xf32>
}
