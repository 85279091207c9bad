// RUN: %roundtrip | filecheck %s

// CHECK-LABEL: @nodes_are_generic_and_quoted
// CHECK:       "onnx.NoValue"() {value} : () -> none
// CHECK:       "onnx.Conv"({{.*}}) {group = 1 : si64, onnx_node_name = "conv", strides = [2, 2]} : ({{.*}}, none) -> tensor<*xf32>
// CHECK:       "onnx.Cast"({{.*}}) {to = ui8}
// CHECK:       onnx.Return %{{.*}} : tensor<1x4x3x3xui8>
func.func @nodes_are_generic_and_quoted(%x: tensor<1x2x8x8xf32>, %w: tensor<4x2x3x3xf32>) -> tensor<*xui8> {
  %none = "onnx.NoValue"() <{value}> : () -> none
  %0 = "onnx.Conv"(%x, %w, %none) <{group = 1 : si64}> {onnx_node_name = "conv", strides = [2, 2]} : (tensor<1x2x8x8xf32>, tensor<4x2x3x3xf32>, none) -> tensor<*xf32>
  %1 = "onnx.Cast"(%0) {to = ui8} : (tensor<*xf32>) -> tensor<1x4x3x3xui8>
  "onnx.Return"(%1) : (tensor<1x4x3x3xui8>) -> ()
}

// -----

// CHECK-LABEL: @every_spelling_of_a_constant
// CHECK-NEXT:  onnx.Constant dense<[1, 2]> : tensor<2xi64>
// CHECK-NEXT:  onnx.Constant dense<[1, 2]> : tensor<2xi64>
// CHECK-NEXT:  onnx.Constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT:  onnx.Constant {value = dense<3> : tensor<2xi8>} : tensor<*xi8>
// CHECK-NEXT:  onnx.Constant dense<3> : tensor<2xi8> {note = 0 : i32}
// CHECK-NEXT:  onnx.Constant {value = #onnx.strings<["a", "b"], tensor<2x!onnx.String>>}
// CHECK-NEXT:  onnx.Constant dense<[0, 7, 0]> : tensor<3xi32> {onnx.sparse}
// CHECK-NEXT:  onnx.Constant dense_resource<__elided__> : tensor<64xf32>
// CHECK-NEXT:  "onnx.ConstantOfShape"(%{{.*}}) {value = dense<1> : tensor<1xi32>}
func.func @every_spelling_of_a_constant() {
  %0 = "onnx.Constant"() {value = dense<[1, 2]> : tensor<2xi64>} : () -> tensor<2xi64>
  %1 = onnx.Constant {value_ints = [1, 2]} : tensor<2xi64>
  %2 = onnx.Constant {value_float = 0.5 : f32} : tensor<f32>
  %3 = onnx.Constant {value = dense<3> : tensor<2xi8>} : tensor<*xi8>
  %4 = onnx.Constant {note = 0 : i32} dense<3> : tensor<2xi8>
  %5 = onnx.Constant dense<["a", "b"]> : tensor<2x!onnx.String>
  %6 = onnx.Constant {sparse_value = sparse<[[1]], [7]> : tensor<3xi32>} : tensor<3xi32>
  %7 = onnx.Constant dense_resource<__elided__> : tensor<64xf32>
  %8 = onnx.ConstantOfShape(%0) {value = dense<1> : tensor<1xi32>} : (tensor<2xi64>) -> tensor<1x2xi32>
  onnx.Return
}

// -----

// CHECK-LABEL: @versions_keep_their_names
// CHECK:       "onnx.ReduceMeanV13"({{.*}}) {axes = [1]}
// CHECK:       "onnx.ReduceMeanV1"
// CHECK:       "onnx.ReduceMaxV18"
func.func @versions_keep_their_names(%x: tensor<*xf32>, %axes: tensor<1xi64>) -> tensor<*xf32> {
  %0 = "onnx.ReduceMeanV13"(%x) {axes = [1]} : (tensor<*xf32>) -> tensor<*xf32>
  %1 = "onnx.ReduceMeanV1"(%0) {axes = [1]} : (tensor<*xf32>) -> tensor<*xf32>
  %2 = "onnx.ReduceMaxV18"(%1, %axes) : (tensor<*xf32>, tensor<1xi64>) -> tensor<*xf32>
  func.return %2 : tensor<*xf32>
}

// -----

// CHECK-LABEL: @regions_and_containers
// CHECK:       "onnx.If"(%{{.*}}) ({
// CHECK:         "onnx.Optional"(%{{.*}}) : (!onnx.Seq<tensor<?xf32>>) -> !onnx.Opt<!onnx.Seq<tensor<?xf32>>>
// CHECK:       }, {
// CHECK:         "onnx.Optional"() {type = !onnx.Seq<tensor<?xf32>>}
// CHECK:         onnx.Yield %{{.*}} : !onnx.Opt<!onnx.Seq<tensor<?xf32>>>
func.func @regions_and_containers(%c: tensor<i1>, %s: !onnx.Seq<tensor<?xf32>>) -> !onnx.Opt<!onnx.Seq<tensor<*xf32>>> {
  %0 = "onnx.If"(%c) ({
    %some = "onnx.Optional"(%s) : (!onnx.Seq<tensor<?xf32>>) -> !onnx.Opt<!onnx.Seq<tensor<?xf32>>>
    onnx.Yield %some : !onnx.Opt<!onnx.Seq<tensor<?xf32>>>
  }, {
    %empty = "onnx.Optional"() {type = !onnx.Seq<tensor<?xf32>>} : () -> !onnx.Opt<!onnx.Seq<tensor<?xf32>>>
    onnx.Yield %empty : !onnx.Opt<!onnx.Seq<tensor<?xf32>>>
  }) : (tensor<i1>) -> !onnx.Opt<!onnx.Seq<tensor<?xf32>>>
  onnx.Return %0 : !onnx.Opt<!onnx.Seq<tensor<?xf32>>>
}

// -----

// CHECK-LABEL: @ops_of_onnx_mlir
// CHECK:       "onnx.MaxPoolSingleOut"
// CHECK:       "onnx.BatchNormalizationInferenceMode"
// CHECK:       "onnx.Dim"(%{{.*}}) {axis = 0 : si64}
// CHECK:       "onnx.Custom"({{.*}}) {function_name = "Swirl", domain_name = "com.example", turns = 2 : si64}
// CHECK:       "onnx.Scaler"
// CHECK:       "onnx.EntryPoint"() {func = @ops_of_onnx_mlir}
func.func @ops_of_onnx_mlir(%x: tensor<?x2x4xf32>, %c: tensor<2xf32>) -> tensor<*xf32> {
  %0 = "onnx.MaxPoolSingleOut"(%x) {kernel_shape = [2]} : (tensor<?x2x4xf32>) -> tensor<*xf32>
  %1 = "onnx.BatchNormalizationInferenceMode"(%0, %c, %c, %c, %c) : (tensor<*xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<*xf32>
  %2 = "onnx.Dim"(%x) {axis = 0 : si64} : (tensor<?x2x4xf32>) -> tensor<1xi64>
  %3 = "onnx.Custom"(%1, %2) {function_name = "Swirl", domain_name = "com.example", turns = 2 : si64} : (tensor<*xf32>, tensor<1xi64>) -> tensor<*xf32>
  %4 = "onnx.Scaler"(%3) {scale = [2.0 : f32]} : (tensor<*xf32>) -> tensor<*xf32>
  onnx.Return %4 : tensor<*xf32>
}
"onnx.EntryPoint"() <{func = @ops_of_onnx_mlir}> : () -> ()
