// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s
// This file has the cases of linear_models.py and tree_ensembles.py.

// CHECK-LABEL: @linear_regressor_has_a_row_of_coefficients_for_each_target
// CHECK:       %[[WEIGHT:.*]] = torch.constant dense<{{\[\[}}1.000000e+00, 3.000000e+00], [2.000000e+00, 4.000000e+00]]>
// CHECK:       %[[PRODUCT:.*]] = torch.matmul %x, %[[WEIGHT]] :
// CHECK:       %[[INTERCEPTS:.*]] = torch.constant dense<[5.000000e+00, 6.000000e+00]>
// CHECK:       torch.add %[[PRODUCT]], %[[INTERCEPTS]] :
func.func @linear_regressor_has_a_row_of_coefficients_for_each_target(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %y = "onnx.LinearRegressor"(%x) {coefficients = [1.0 : f32, 2.0 : f32, 3.0 : f32, 4.0 : f32], intercepts = [5.0 : f32, 6.0 : f32], targets = 2 : si64} : (tensor<?x2xf32>) -> tensor<?x2xf32>
  onnx.Return %y : tensor<?x2xf32>
}

// CHECK-LABEL: @linear_classifier_labels_the_best_score
// CHECK:       torch.amax %[[SCORES:.*]] axes [1] keepdim :
// CHECK:       %[[LABELS:.*]] = torch.constant dense<[4, 5, 6]>
// CHECK:       torch.index %[[LABELS]], %{{.*}} :
// CHECK:       torch.softmax %[[SCORES]] axis 1 :
func.func @linear_classifier_labels_the_best_score(%x: tensor<?x1xf32>) -> (tensor<?xi64>, tensor<?x3xf32>) {
  %y0, %y1 = "onnx.LinearClassifier"(%x) {coefficients = [1.0 : f32, 2.0 : f32, 3.0 : f32], classlabels_ints = [4, 5, 6], post_transform = "SOFTMAX"} : (tensor<?x1xf32>) -> (tensor<?xi64>, tensor<?x3xf32>)
  onnx.Return %y0, %y1 : tensor<?xi64>, tensor<?x3xf32>
}

// CHECK-LABEL: @one_score_speaks_for_two_classes
// CHECK:       %[[SCORE:.*]] = torch.add
// CHECK:       %[[AGAINST:.*]] = torch.neg %[[SCORE]] :
// CHECK:       %[[BOTH:.*]] = torch.cat %[[AGAINST]], %[[SCORE]] axis 1 :
// CHECK:       torch.sigmoid %[[BOTH]] :
func.func @one_score_speaks_for_two_classes(%x: tensor<?x1xf32>) -> (tensor<?xi64>, tensor<?x2xf32>) {
  %y0, %y1 = "onnx.LinearClassifier"(%x) {coefficients = [2.0 : f32], intercepts = [3.0 : f32], classlabels_ints = [4, 5], post_transform = "LOGISTIC"} : (tensor<?x1xf32>) -> (tensor<?xi64>, tensor<?x2xf32>)
  onnx.Return %y0, %y1 : tensor<?xi64>, tensor<?x2xf32>
}

// CHECK-LABEL: @svm_regressor_weighs_its_kernel_in_doubles
// CHECK:       torch.constant dense<-5.000000e-01>
// CHECK:       %[[KERNEL:.*]] = torch.exp %
// CHECK:       %[[WEIGHTS:.*]] = torch.constant dense<{{\[\[}}3.000000e+00], [4.000000e+00]]>
// CHECK:       torch.matmul %[[KERNEL]], %[[WEIGHTS]] : {{.*}} -> tensor<?x1xf64>
func.func @svm_regressor_weighs_its_kernel_in_doubles(%x: tensor<?x1xf32>) -> tensor<?x1xf32> {
  %y = "onnx.SVMRegressor"(%x) {
    n_supports = 2 : si64, support_vectors = [1.0 : f32, 2.0 : f32], coefficients = [3.0 : f32, 4.0 : f32],
    rho = [5.0 : f32], kernel_type = "RBF", kernel_params = [0.5 : f32, 0.0 : f32, 0.0 : f32]
  } : (tensor<?x1xf32>) -> tensor<?x1xf32>
  onnx.Return %y : tensor<?x1xf32>
}

// CHECK-LABEL: @an_svm_without_vectors_is_linear
// CHECK:       %[[WEIGHT:.*]] = torch.constant dense<{{\[\[}}3.000000e+00], [4.000000e+00]]>
// CHECK:       %[[PRODUCT:.*]] = torch.matmul %x, %[[WEIGHT]] :
// CHECK:       %[[RHO:.*]] = torch.constant dense<5.000000e+00>
// CHECK:       torch.add %[[PRODUCT]], %[[RHO]] :
func.func @an_svm_without_vectors_is_linear(%x: tensor<?x2xf32>) -> tensor<?x1xf32> {
  %y = "onnx.SVMRegressor"(%x) {coefficients = [3.0 : f32, 4.0 : f32], rho = [5.0 : f32]} : (tensor<?x2xf32>) -> tensor<?x1xf32>
  onnx.Return %y : tensor<?x1xf32>
}

// CHECK-LABEL: @svm_classifier_counts_the_duels_that_a_class_wins
// CHECK:       %[[WINS:.*]] = torch.sum %{{.*}} axes [2] : {{.*}} -> tensor<?x2xi32>
// CHECK:       torch.amax %[[WINS]] axes [1] keepdim :
// CHECK:       %[[LABELS:.*]] = torch.constant dense<[6, 7]>
// CHECK:       torch.index %[[LABELS]], %{{.*}} :
func.func @svm_classifier_counts_the_duels_that_a_class_wins(%x: tensor<?x1xf32>) -> (tensor<?xi64>, tensor<?x2xf32>) {
  %y0, %y1 = "onnx.SVMClassifier"(%x) {vectors_per_class = [1, 1], support_vectors = [1.0 : f32, 2.0 : f32], coefficients = [3.0 : f32, 4.0 : f32], rho = [5.0 : f32], classlabels_ints = [6, 7]} : (tensor<?x1xf32>) -> (tensor<?xi64>, tensor<?x2xf32>)
  onnx.Return %y0, %y1 : tensor<?xi64>, tensor<?x2xf32>
}

// CHECK-LABEL: @tree_regressor_adds_its_base_to_a_forest
// CHECK:       %[[LEAVES:.*]] = torch.constant dense<{{\[\[}}3.000000e+00], [4.000000e+00], [0.000000e+00]]>
// CHECK:       torch.forest {{.*}}, %[[LEAVES]] :
// CHECK:       %[[BASE:.*]] = torch.constant dense<5.000000e+00>
// CHECK:       torch.add %{{.*}}, %[[BASE]] :
func.func @tree_regressor_adds_its_base_to_a_forest(%x: tensor<?x1xf32>) -> tensor<?x1xf32> {
  %y = "onnx.TreeEnsembleRegressor"(%x) {
    n_targets = 1 : si64, nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2],
    nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_featureids = [0, 0, 0], nodes_values = [0.0 : f32, 0.0 : f32, 0.0 : f32],
    nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0], target_treeids = [0, 0],
    target_nodeids = [1, 2], target_ids = [0, 0], target_weights = [3.0 : f32, 4.0 : f32],
    base_values = [5.0 : f32]
  } : (tensor<?x1xf32>) -> tensor<?x1xf32>
  onnx.Return %y : tensor<?x1xf32>
}

// CHECK-LABEL: @tree_classifier_labels_the_best_vote
// CHECK:       %[[VOTES:.*]] = torch.constant dense<{{\[\[}}3.000000e+00, 0.000000e+00], [0.000000e+00, 4.000000e+00], [0.000000e+00, 0.000000e+00]]>
// CHECK:       torch.forest {{.*}}, %[[VOTES]] :
// CHECK:       %[[LABELS:.*]] = torch.constant dense<[6, 7]>
// CHECK:       torch.index %[[LABELS]], %{{.*}} :
func.func @tree_classifier_labels_the_best_vote(%x: tensor<?x1xf32>) -> (tensor<?xi64>, tensor<?x2xf32>) {
  %y0, %y1 = "onnx.TreeEnsembleClassifier"(%x) {
    classlabels_int64s = [6, 7], nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2],
    nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_featureids = [0, 0, 0], nodes_values = [0.0 : f32, 0.0 : f32, 0.0 : f32],
    nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0], class_treeids = [0, 0],
    class_nodeids = [1, 2], class_ids = [0, 1], class_weights = [3.0 : f32, 4.0 : f32]
  } : (tensor<?x1xf32>) -> (tensor<?xi64>, tensor<?x2xf32>)
  onnx.Return %y0, %y1 : tensor<?xi64>, tensor<?x2xf32>
}

// CHECK-LABEL: @tree_ensemble_keeps_its_aggregate
// CHECK:       %[[LEAVES:.*]] = torch.constant dense<{{\[\[}}3.000000e+00], [4.000000e+00], [0xff800000]]>
// CHECK:       torch.forest {{.*}}, %[[LEAVES]] reduce "max" :
func.func @tree_ensemble_keeps_its_aggregate(%x: tensor<?x1xf32>) -> tensor<?x1xf32> {
  %y = "onnx.TreeEnsemble"(%x) {
    n_targets = 1 : si64, aggregate_function = 3 : si64, tree_roots = [0],
    nodes_featureids = [0], nodes_modes = dense<0> : tensor<1xui8>, nodes_splits = dense<0.0> : tensor<1xf32>,
    nodes_truenodeids = [0], nodes_trueleafs = [1], nodes_falsenodeids = [1],
    nodes_falseleafs = [1], leaf_targetids = [0, 0], leaf_weights = dense<[3.0, 4.0]> : tensor<2xf32>
  } : (tensor<?x1xf32>) -> tensor<?x1xf32>
  onnx.Return %y : tensor<?x1xf32>
}
