// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s
// This file also has the cases of encoders.py.

// CHECK-LABEL: @scaler_subtracts_before_it_multiplies
// CHECK:       %[[OFFSET:.*]] = torch.constant dense<[1.000000e+00, 2.000000e+00]>
// CHECK:       %[[CENTRED:.*]] = torch.sub %x, %[[OFFSET]] :
// CHECK:       %[[SCALE:.*]] = torch.constant dense<[3.000000e+00, 4.000000e+00]>
// CHECK:       torch.mul %[[CENTRED]], %[[SCALE]] :
func.func @scaler_subtracts_before_it_multiplies(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %y = "onnx.Scaler"(%x) {offset = [1.0 : f32, 2.0 : f32], scale = [3.0 : f32, 4.0 : f32]} : (tensor<?x2xf32>) -> tensor<?x2xf32>
  onnx.Return %y : tensor<?x2xf32>
}

// CHECK-LABEL: @normalizer_divides_by_the_greatest_of_a_row
// CHECK:       %[[PEAK:.*]] = torch.amax %x axes [1] keepdim :
// CHECK:       %[[DIVISOR:.*]] = torch.where %{{.*}}, %{{.*}}, %[[PEAK]] :
// CHECK:       torch.div %x, %[[DIVISOR]] :
func.func @normalizer_divides_by_the_greatest_of_a_row(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %y = "onnx.Normalizer"(%x) {norm = "MAX"} : (tensor<?x2xf32>) -> tensor<?x2xf32>
  onnx.Return %y : tensor<?x2xf32>
}

// CHECK-LABEL: @normalizer_divides_by_the_length_of_a_row
// CHECK:       torch.mul %x, %x :
// CHECK:       %[[LENGTH:.*]] = torch.sqrt %{{.*}} : {{.*}} -> tensor<?x1xf32>
// CHECK:       %[[DIVISOR:.*]] = torch.where %{{.*}}, %{{.*}}, %[[LENGTH]] :
// CHECK:       torch.div %x, %[[DIVISOR]] :
func.func @normalizer_divides_by_the_length_of_a_row(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %y = "onnx.Normalizer"(%x) {norm = "L2"} : (tensor<?x2xf32>) -> tensor<?x2xf32>
  onnx.Return %y : tensor<?x2xf32>
}

// CHECK-LABEL: @binarizer_is_strict
// CHECK:       %[[THRESHOLD:.*]] = torch.constant dense<2.000000e+00>
// CHECK:       %[[ABOVE:.*]] = torch.lt %[[THRESHOLD]], %x :
// CHECK:       torch.to %[[ABOVE]] dtype f32 :
func.func @binarizer_is_strict(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Binarizer"(%x) {threshold = 2.0 : f32} : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @imputer_replaces_the_marked_value
// CHECK:       %[[MARK:.*]] = torch.constant dense<-1>
// CHECK:       %[[MISSING:.*]] = torch.eq %x, %[[MARK]] :
// CHECK:       %[[FILL:.*]] = torch.constant dense<[5, 6]>
// CHECK:       torch.where %[[MISSING]], %[[FILL]], %x :
func.func @imputer_replaces_the_marked_value(%x: tensor<?x2xi64>) -> tensor<?x2xi64> {
  %y = "onnx.Imputer"(%x) {imputed_value_int64s = [5, 6], replaced_value_int64 = -1 : si64} : (tensor<?x2xi64>) -> tensor<?x2xi64>
  onnx.Return %y : tensor<?x2xi64>
}

// CHECK-LABEL: @imputer_finds_nan_by_inequality
// CHECK:       %[[SAME:.*]] = torch.eq %x, %x :
// CHECK:       %[[MISSING:.*]] = torch.bitwise_not %[[SAME]] :
// CHECK:       torch.where %[[MISSING]], %{{.*}}, %x :
func.func @imputer_finds_nan_by_inequality(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %y = "onnx.Imputer"(%x) {imputed_value_floats = [5.0 : f32, 6.0 : f32], replaced_value_float = 0x7FC00000 : f32} : (tensor<?x2xf32>) -> tensor<?x2xf32>
  onnx.Return %y : tensor<?x2xf32>
}

// CHECK-LABEL: @features_are_extracted_from_the_last_axis
// CHECK:       cf.assert {{.*}}an index is negative
// CHECK:       torch.index %x, %i axis 1 :
func.func @features_are_extracted_from_the_last_axis(%x: tensor<?x5xf32>, %i: tensor<2xi64>) -> tensor<?x2xf32> {
  %y = "onnx.ArrayFeatureExtractor"(%x, %i) : (tensor<?x5xf32>, tensor<2xi64>) -> tensor<?x2xf32>
  onnx.Return %y : tensor<?x2xf32>
}

// CHECK-LABEL: @feature_vectorizer_cuts_and_pads
// CHECK:       %[[CUT:.*]] = torch.slice %a starts [0, 0] sizes [2, 2]
// CHECK:       %[[PADDED:.*]] = torch.constant_pad %b, %{{.*}} pads [0, 0, 0, 2] :
// CHECK:       torch.cat %[[CUT]], %[[PADDED]] axis 1 :
func.func @feature_vectorizer_cuts_and_pads(%a: tensor<2x3xf32>, %b: tensor<2x1xf32>) -> tensor<2x5xf32> {
  %y = "onnx.FeatureVectorizer"(%a, %b) {inputdimensions = [2, 3]} : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x5xf32>
  onnx.Return %y : tensor<2x5xf32>
}

// CHECK-LABEL: @category_mapper_puts_the_default_last
// CHECK:       %[[POSITIONS:.*]] = torch.index %
// CHECK:       %[[TABLE:.*]] = torch.constant dense<[5, 6, 9]>
// CHECK:       torch.index %[[TABLE]], %[[POSITIONS]] :
func.func @category_mapper_puts_the_default_last(%x: tensor<3x!onnx.String>) -> tensor<3xi64> {
  %y = "onnx.CategoryMapper"(%x) {cats_strings = ["a", "b"], cats_int64s = [5, 6], default_int64 = 9 : si64} : (tensor<3x!onnx.String>) -> tensor<3xi64>
  onnx.Return %y : tensor<3xi64>
}

// CHECK-LABEL: @label_encoder_looks_up_its_values
// CHECK:       %[[POSITIONS:.*]] = torch.index %
// CHECK:       %[[TABLE:.*]] = torch.constant dense<[5.000000e+00, 6.000000e+00, 9.000000e+00]>
// CHECK:       torch.index %[[TABLE]], %[[POSITIONS]] : {{.*}} -> tensor<3xf32>
func.func @label_encoder_looks_up_its_values(%x: tensor<3xi64>) -> tensor<3xf32> {
  %y = "onnx.LabelEncoder"(%x) {keys_int64s = [1, 2], values_floats = [5.0 : f32, 6.0 : f32], default_float = 9.0 : f32} : (tensor<3xi64>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @the_first_label_encoder_numbers_its_classes
// CHECK:       %[[POSITIONS:.*]] = torch.index %
// CHECK:       %[[TABLE:.*]] = torch.constant dense<[0, 1, -1]>
// CHECK:       torch.index %[[TABLE]], %[[POSITIONS]] :
func.func @the_first_label_encoder_numbers_its_classes(%x: tensor<3x!onnx.String>) -> tensor<3xi64> {
  %y = "onnx.LabelEncoderV1"(%x) {classes_strings = ["a", "b"]} : (tensor<3x!onnx.String>) -> tensor<3xi64>
  onnx.Return %y : tensor<3xi64>
}

// CHECK-LABEL: @one_hot_encoder_compares_positions
// CHECK-NOT:   cf.assert
// CHECK:       %[[CATEGORIES:.*]] = torch.constant dense<[0, 1]>
// CHECK:       %[[HOT:.*]] = torch.eq %{{.*}}, %[[CATEGORIES]] :
// CHECK:       torch.to %[[HOT]] dtype f32 : {{.*}} -> tensor<3x2xf32>
func.func @one_hot_encoder_compares_positions(%x: tensor<3xi64>) -> tensor<3x2xf32> {
  %y = "onnx.OneHotEncoder"(%x) {cats_int64s = [4, 7]} : (tensor<3xi64>) -> tensor<3x2xf32>
  onnx.Return %y : tensor<3x2xf32>
}

// CHECK-LABEL: @an_unknown_category_may_be_an_error
// CHECK:       cf.assert {{.*}}an element is in none of the categories
func.func @an_unknown_category_may_be_an_error(%x: tensor<3xi64>) -> tensor<3x2xf32> {
  %y = "onnx.OneHotEncoder"(%x) {cats_int64s = [4, 7], zeros = 0 : si64} : (tensor<3xi64>) -> tensor<3x2xf32>
  onnx.Return %y : tensor<3x2xf32>
}

// CHECK-LABEL: @zip_map_gives_labels_beside_the_scores
// CHECK:       %[[LABELS:.*]] = torch.constant dense<[4, 7]>
// CHECK-NEXT:  return %[[LABELS]], %x
func.func @zip_map_gives_labels_beside_the_scores(%x: tensor<?x2xf32>) -> !onnx.Seq<!onnx.Map<i64, tensor<f32>>> {
  %y = "onnx.ZipMap"(%x) {classlabels_int64s = [4, 7]} : (tensor<?x2xf32>) -> !onnx.Seq<!onnx.Map<i64, tensor<f32>>>
  onnx.Return %y : !onnx.Seq<!onnx.Map<i64, tensor<f32>>>
}

// CHECK-LABEL: @dict_vectorizer_drops_unknown_keys_in_a_spare_place
// CHECK:       %[[POSITIONS:.*]] = torch.constant dense<[0, 2, 2, 1, 2]>
// CHECK:       %[[PLACES:.*]] = torch.index %[[POSITIONS]], %{{.*}} :
// CHECK:       %[[ROW:.*]] = torch.index_put %{{.*}}, %{{.*}}, %[[PLACES]] : {{.*}} -> tensor<3xf32>
// CHECK:       torch.slice %[[ROW]] starts [0] sizes [2]
func.func @dict_vectorizer_drops_unknown_keys_in_a_spare_place(%x: !onnx.Map<i64, tensor<f32>>) -> tensor<1x2xf32> {
  %y = "onnx.DictVectorizer"(%x) {int64_vocabulary = [4, 7]} : (!onnx.Map<i64, tensor<f32>>) -> tensor<1x2xf32>
  onnx.Return %y : tensor<1x2xf32>
}

// CHECK-LABEL: @a_dense_map_is_ordered_by_key
// CHECK:       %{{.*}}, %[[ORDER:.*]] = torch.topk {{.*}} axis 0 :
// CHECK:       torch.index %{{.*}}, %[[ORDER]] :
func.func @a_dense_map_is_ordered_by_key(%x: !onnx.Map<i64, tensor<f32>>) -> tensor<1x?xf32> {
  %y = "onnx.CastMap"(%x) : (!onnx.Map<i64, tensor<f32>>) -> tensor<1x?xf32>
  onnx.Return %y : tensor<1x?xf32>
}

// CHECK-LABEL: @a_sparse_map_is_spread_by_key
// CHECK:       cf.assert {{.*}}a key is negative
// CHECK:       %[[PLACES:.*]] = torch.minimum
// CHECK:       %[[ROW:.*]] = torch.index_put %{{.*}}, %{{.*}}, %[[PLACES]] : {{.*}} -> tensor<5xf32>
// CHECK:       torch.slice %[[ROW]] starts [0] sizes [4]
func.func @a_sparse_map_is_spread_by_key(%x: !onnx.Map<i64, tensor<f32>>) -> tensor<1x4xf32> {
  %y = "onnx.CastMap"(%x) {map_form = "SPARSE", max_map = 4 : si64} : (!onnx.Map<i64, tensor<f32>>) -> tensor<1x4xf32>
  onnx.Return %y : tensor<1x4xf32>
}
