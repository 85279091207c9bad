// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s
// This file also has the cases of decoding.py.

// CHECK-LABEL: @attention_projects_with_thirds_of_its_weight
// CHECK:       torch.slice %w starts [0, 0] sizes [8, 8]
// CHECK:       torch.slice %w starts [0, 8] sizes [8, 8]
// CHECK:       torch.slice %w starts [0, 16] sizes [8, 8]
// CHECK:       torch.attention {{.*}} scale 0.5 : {{.*}} -> tensor<1x2x3x4xf32>
func.func @attention_projects_with_thirds_of_its_weight(%x: tensor<1x3x8xf32>, %w: tensor<8x24xf32>) -> tensor<1x3x8xf32> {
  %y = "onnx.Custom"(%x, %w) {function_name = "Attention", domain_name = "com.microsoft", num_heads = 2 : si64} : (tensor<1x3x8xf32>, tensor<8x24xf32>) -> tensor<1x3x8xf32>
  onnx.Return %y : tensor<1x3x8xf32>
}

// CHECK-LABEL:   @quantized_attention_projects_in_integers
// CHECK-COUNT-3: torch.matmul %x, %{{.*}} dtype i32 :
// CHECK:         torch.mul %xs, %ws :
// CHECK:         torch.attention {{.*}} scale 0.5 : {{.*}} -> tensor<1x2x3x4xf32>
func.func @quantized_attention_projects_in_integers(%x: tensor<1x3x8xui8>, %w: tensor<8x24xi8>, %b: tensor<24xf32>, %xs: tensor<f32>, %ws: tensor<f32>) -> tensor<1x3x8xf32> {
  %y = "onnx.Custom"(%x, %w, %b, %xs, %ws) {function_name = "QAttention", domain_name = "com.microsoft", num_heads = 2 : si64} : (tensor<1x3x8xui8>, tensor<8x24xi8>, tensor<24xf32>, tensor<f32>, tensor<f32>) -> tensor<1x3x8xf32>
  onnx.Return %y : tensor<1x3x8xf32>
}

// CHECK-LABEL: @multi_head_attention_splits_its_heads
// CHECK:       %[[Q:.*]] = torch.permute %{{.*}} order [0, 2, 1, 3] : {{.*}} -> tensor<1x2x3x4xf32>
// CHECK:       %[[K:.*]] = torch.permute
// CHECK:       %[[V:.*]] = torch.permute
// CHECK:       torch.attention %[[Q]], %[[K]], %[[V]] scale 0.25 :
func.func @multi_head_attention_splits_its_heads(%q: tensor<1x3x8xf32>, %k: tensor<1x5x8xf32>, %v: tensor<1x5x8xf32>) -> tensor<1x3x8xf32> {
  %y = "onnx.Custom"(%q, %k, %v) {function_name = "MultiHeadAttention", domain_name = "com.microsoft", num_heads = 2 : si64, scale = 0.25 : f32} : (tensor<1x3x8xf32>, tensor<1x5x8xf32>, tensor<1x5x8xf32>) -> tensor<1x3x8xf32>
  onnx.Return %y : tensor<1x3x8xf32>
}

// CHECK-LABEL: @a_padding_mask_adds_the_filter_value
// CHECK:       %[[HIDDEN:.*]] = torch.constant dense<-1.000000e+04>
// CHECK:       %[[BIAS:.*]] = torch.where %{{.*}}, %{{.*}}, %[[HIDDEN]] : {{.*}} -> tensor<1x1x1x5xf32>
// CHECK:       torch.attention {{.*}}, %[[BIAS]] scale 0.5 :
func.func @a_padding_mask_adds_the_filter_value(%q: tensor<1x3x8xf32>, %k: tensor<1x5x8xf32>, %v: tensor<1x5x8xf32>, %mask: tensor<1x5xi32>) -> tensor<1x3x8xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %y = "onnx.Custom"(%q, %k, %v, %none, %mask) {function_name = "MultiHeadAttention", domain_name = "com.microsoft", num_heads = 2 : si64} : (tensor<1x3x8xf32>, tensor<1x5x8xf32>, tensor<1x5x8xf32>, none, tensor<1x5xi32>) -> tensor<1x3x8xf32>
  onnx.Return %y : tensor<1x3x8xf32>
}

// CHECK-LABEL: @rotation_checks_and_looks_up_its_positions
// CHECK:       cf.assert {{.*}}a position is negative
// CHECK:       torch.index %cos, %at :
// CHECK:       torch.index %sin, %at :
// CHECK:       torch.rotary_embedding %x, %{{.*}}, %{{.*}} : {{.*}} -> tensor<1x2x3x4xf32>
func.func @rotation_checks_and_looks_up_its_positions(%x: tensor<1x2x3x4xf32>, %at: tensor<1x3xi64>, %cos: tensor<9x2xf32>, %sin: tensor<9x2xf32>) -> tensor<1x2x3x4xf32> {
  %y = "onnx.Custom"(%x, %at, %cos, %sin) {function_name = "RotaryEmbedding", domain_name = "com.microsoft"} : (tensor<1x2x3x4xf32>, tensor<1x3xi64>, tensor<9x2xf32>, tensor<9x2xf32>) -> tensor<1x2x3x4xf32>
  onnx.Return %y : tensor<1x2x3x4xf32>
}

// CHECK-LABEL: @group_query_attention_reads_the_cache_that_it_wrote
// CHECK:       %[[KEYS:.*]] = torch.slice_scatter %pk,
// CHECK:       %[[VALUES:.*]] = torch.slice_scatter %pv,
// CHECK:       torch.attention %{{.*}}, %[[KEYS]], %[[VALUES]], %{{.*}} scale 0.5 : {{.*}} -> tensor<1x4x1x4xf32>
// CHECK:       return %{{.*}}, %[[KEYS]], %[[VALUES]]
func.func @group_query_attention_reads_the_cache_that_it_wrote(%q: tensor<1x1x16xf32>, %k: tensor<1x1x8xf32>, %v: tensor<1x1x8xf32>, %pk: tensor<1x2x6x4xf32>, %pv: tensor<1x2x6x4xf32>, %last: tensor<1xi32>) -> (tensor<1x1x16xf32>, tensor<1x2x6x4xf32>, tensor<1x2x6x4xf32>) {
  %total = onnx.Constant dense<6> : tensor<i32>
  %y0, %y1, %y2 = "onnx.Custom"(%q, %k, %v, %pk, %pv, %last, %total) {function_name = "GroupQueryAttention", domain_name = "com.microsoft", num_heads = 4 : si64, kv_num_heads = 2 : si64} : (tensor<1x1x16xf32>, tensor<1x1x8xf32>, tensor<1x1x8xf32>, tensor<1x2x6x4xf32>, tensor<1x2x6x4xf32>, tensor<1xi32>, tensor<i32>) -> (tensor<1x1x16xf32>, tensor<1x2x6x4xf32>, tensor<1x2x6x4xf32>)
  onnx.Return %y0, %y1, %y2 : tensor<1x1x16xf32>, tensor<1x2x6x4xf32>, tensor<1x2x6x4xf32>
}
