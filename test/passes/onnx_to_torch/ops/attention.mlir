// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @shared_key_heads_broadcast
// CHECK-NOT:   torch.expand
// CHECK:       torch.matmul {{.*}} (tensor<1x2x3x5x8xf32>, tensor<1x2x1x8x7xf32>)
// CHECK:       torch.mul
// CHECK-NEXT:  torch.softmax
// CHECK-NOT:   torch.expand
// CHECK:       torch.matmul
func.func @shared_key_heads_broadcast(%q: tensor<1x6x5x8xf32>, %k: tensor<1x2x7x8xf32>) -> tensor<1x6x5x8xf32> {
  %y = "onnx.Attention"(%q, %k, %k) : (tensor<1x6x5x8xf32>, tensor<1x2x7x8xf32>, tensor<1x2x7x8xf32>) -> tensor<1x6x5x8xf32>
  onnx.Return %y : tensor<1x6x5x8xf32>
}

// CHECK-LABEL: @a_causal_mask_is_added_before_the_softmax
// CHECK:       %[[MASK:.*]] = torch.constant dense<{{\[\[}}0.000000e+00, 0xff800000], [0.000000e+00, 0.000000e+00]]>
// CHECK:       %[[SCORES:.*]] = torch.add %{{.*}}, %[[MASK]] :
// CHECK:       %[[WEIGHTS:.*]] = torch.softmax %[[SCORES]] axis 3 :
// CHECK:       torch.matmul %[[WEIGHTS]], %v :
func.func @a_causal_mask_is_added_before_the_softmax(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x2x4xf32>, %v: tensor<1x1x2x4xf32>) -> tensor<1x1x2x4xf32> {
  %y = "onnx.Attention"(%q, %k, %v) {is_causal = 1 : si64} : (tensor<1x1x2x4xf32>, tensor<1x1x2x4xf32>, tensor<1x1x2x4xf32>) -> tensor<1x1x2x4xf32>
  onnx.Return %y : tensor<1x1x2x4xf32>
}

// CHECK-LABEL: @a_mask_may_hide_a_whole_row
// CHECK:       %[[HIDDEN:.*]] = torch.constant dense<0xff800000>
// CHECK:       %[[BIAS:.*]] = torch.where %mask, %{{.*}}, %[[HIDDEN]] :
// CHECK:       %[[SCORES:.*]] = torch.add %{{.*}}, %[[BIAS]] :
// CHECK:       torch.softmax %[[SCORES]] axis 3 safe :
func.func @a_mask_may_hide_a_whole_row(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x3x4xf32>, %v: tensor<1x1x3x4xf32>, %mask: tensor<2x3xi1>) -> tensor<1x1x2x4xf32> {
  %y = "onnx.Attention"(%q, %k, %v, %mask) : (tensor<1x1x2x4xf32>, tensor<1x1x3x4xf32>, tensor<1x1x3x4xf32>, tensor<2x3xi1>) -> tensor<1x1x2x4xf32>
  onnx.Return %y : tensor<1x1x2x4xf32>
}

// CHECK-LABEL: @the_past_comes_before_the_new_keys
// CHECK:       %[[KEYS:.*]] = torch.cat %pk, %k axis 2 :
// CHECK:       %[[VALUES:.*]] = torch.cat %pv, %v axis 2 :
// CHECK:       torch.matmul %{{.*}}, %[[VALUES]] :
// CHECK:       return %{{.*}}, %[[KEYS]], %[[VALUES]]
func.func @the_past_comes_before_the_new_keys(%q: tensor<1x1x1x4xf32>, %k: tensor<1x1x1x4xf32>, %v: tensor<1x1x1x4xf32>, %pk: tensor<1x1x2x4xf32>, %pv: tensor<1x1x2x4xf32>) -> (tensor<1x1x1x4xf32>, tensor<1x1x3x4xf32>, tensor<1x1x3x4xf32>) {
  %none = "onnx.NoValue"() {value} : () -> none
  %y0, %y1, %y2 = "onnx.Attention"(%q, %k, %v, %none, %pk, %pv) : (tensor<1x1x1x4xf32>, tensor<1x1x1x4xf32>, tensor<1x1x1x4xf32>, none, tensor<1x1x2x4xf32>, tensor<1x1x2x4xf32>) -> (tensor<1x1x1x4xf32>, tensor<1x1x3x4xf32>, tensor<1x1x3x4xf32>)
  onnx.Return %y0, %y1, %y2 : tensor<1x1x1x4xf32>, tensor<1x1x3x4xf32>, tensor<1x1x3x4xf32>
}

// CHECK-LABEL: @flex_attention_modifies_the_scores_before_the_softmax
// CHECK:       torch.matmul %q, %{{.*}} :
// CHECK:       %[[SCORES:.*]] = torch.tanh
// CHECK:       %[[WEIGHTS:.*]] = torch.softmax %[[SCORES]] axis 3 :
// CHECK:       torch.matmul %[[WEIGHTS]], %v :
func.func @flex_attention_modifies_the_scores_before_the_softmax(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x3x4xf32>, %v: tensor<1x1x3x4xf32>) -> tensor<1x1x2x4xf32> {
  %y = "onnx.Custom"(%q, %k, %v) ({
  ^bb0(%scores: tensor<1x1x2x3xf32>):
    %capped = "onnx.Tanh"(%scores) : (tensor<1x1x2x3xf32>) -> tensor<1x1x2x3xf32>
    onnx.Yield %capped : tensor<1x1x2x3xf32>
  }) {function_name = "FlexAttention", domain_name = "ai.onnx.preview", onnx.graphs = ["score_mod"]} : (tensor<1x1x2x4xf32>, tensor<1x1x3x4xf32>, tensor<1x1x3x4xf32>) -> tensor<1x1x2x4xf32>
  onnx.Return %y : tensor<1x1x2x4xf32>
}

// CHECK-LABEL: @rotary_embedding_looks_up_its_positions
// CHECK:       torch.index %cos, %at :
// CHECK:       %[[COS:.*]] = torch.reshape %{{.*}} shape [1, 1, 3, 4] :
// CHECK:       %[[SIN:.*]] = torch.reshape %{{.*}} shape [1, 1, 3, 4] :
// CHECK:       torch.rotary_embedding %x, %[[COS]], %[[SIN]] interleaved :
func.func @rotary_embedding_looks_up_its_positions(%x: tensor<1x2x3x4xf32>, %cos: tensor<9x2xf32>, %sin: tensor<9x2xf32>, %at: tensor<1x3xi64>) -> tensor<1x2x3x4xf32> {
  %y = "onnx.RotaryEmbedding"(%x, %cos, %sin, %at) {interleaved = 1 : si64} : (tensor<1x2x3x4xf32>, tensor<9x2xf32>, tensor<9x2xf32>, tensor<1x3xi64>) -> tensor<1x2x3x4xf32>
  onnx.Return %y : tensor<1x2x3x4xf32>
}

// CHECK-LABEL: @a_partial_rotation_passes_the_other_channels
// CHECK:       %[[FRONT:.*]] = torch.slice %x starts [0, 0, 0, 0] sizes [1, 2, 3, 4]
// CHECK:       %[[TURNED:.*]] = torch.rotary_embedding %[[FRONT]],
// CHECK:       %[[REST:.*]] = torch.slice %x starts [0, 0, 0, 4]
// CHECK:       torch.cat %[[TURNED]], %[[REST]] axis 3 :
func.func @a_partial_rotation_passes_the_other_channels(%x: tensor<1x2x3x6xf32>, %cos: tensor<1x3x2xf32>, %sin: tensor<1x3x2xf32>) -> tensor<1x2x3x6xf32> {
  %y = "onnx.RotaryEmbedding"(%x, %cos, %sin) {rotary_embedding_dim = 4 : si64} : (tensor<1x2x3x6xf32>, tensor<1x3x2xf32>, tensor<1x3x2xf32>) -> tensor<1x2x3x6xf32>
  onnx.Return %y : tensor<1x2x3x6xf32>
}
