// RUN: unspool-opt %s --torch-find-composites | filecheck %s

// CHECK-LABEL: @repeated_heads_are_read_once
// CHECK-NOT:   torch.expand
// CHECK:       torch.attention %q, %k, %v scale 1.0{{.*}} : (tensor<1x4x1x8xf32>, tensor<1x2x5x8xf32>, tensor<1x2x5x8xf32>)
func.func @repeated_heads_are_read_once(%q: tensor<1x4x1x8xf32>, %k: tensor<1x2x5x8xf32>, %v: tensor<1x2x5x8xf32>) -> tensor<1x4x1x8xf32> {
  %k1 = torch.reshape %k shape [1, 2, 1, 5, 8] : (tensor<1x2x5x8xf32>) -> tensor<1x2x1x5x8xf32>
  %k2 = torch.expand %k1 shape [1, 2, 2, 5, 8] : (tensor<1x2x1x5x8xf32>) -> tensor<1x2x2x5x8xf32>
  %k3 = torch.reshape %k2 shape [4, 5, 8] : (tensor<1x2x2x5x8xf32>) -> tensor<4x5x8xf32>
  %k4 = torch.permute %k3 order [0, 2, 1] : (tensor<4x5x8xf32>) -> tensor<4x8x5xf32>
  %k5 = torch.reshape %k4 shape [1, 4, 8, 5] : (tensor<4x8x5xf32>) -> tensor<1x4x8x5xf32>
  %v1 = torch.reshape %v shape [1, 2, 1, 5, 8] : (tensor<1x2x5x8xf32>) -> tensor<1x2x1x5x8xf32>
  %v2 = torch.expand %v1 shape [1, 2, 2, 5, 8] : (tensor<1x2x1x5x8xf32>) -> tensor<1x2x2x5x8xf32>
  %v3 = torch.reshape %v2 shape [1, 4, 5, 8] : (tensor<1x2x2x5x8xf32>) -> tensor<1x4x5x8xf32>
  %s = torch.matmul %q, %k5 : (tensor<1x4x1x8xf32>, tensor<1x4x8x5xf32>) -> tensor<1x4x1x5xf32>
  %p = torch.softmax %s axis 3 : (tensor<1x4x1x5xf32>) -> tensor<1x4x1x5xf32>
  %y = torch.matmul %p, %v3 : (tensor<1x4x1x5xf32>, tensor<1x4x5x8xf32>) -> tensor<1x4x1x8xf32>
  return %y : tensor<1x4x1x8xf32>
}

// CHECK-LABEL: @the_scale_of_the_keys_goes_to_the_scores
// CHECK-NOT:   torch.mul
// CHECK:       torch.attention {{.*}} scale 0.5
func.func @the_scale_of_the_keys_goes_to_the_scores(%q: tensor<1x2x3x8xf32>, %k: tensor<1x2x8x5xf32>, %v: tensor<1x2x5x8xf32>) -> tensor<1x2x3x8xf32> {
  %half = torch.constant dense<0.5> : tensor<f32>
  %scaled = torch.mul %k, %half : (tensor<1x2x8x5xf32>, tensor<f32>) -> tensor<1x2x8x5xf32>
  %s = torch.matmul %q, %scaled : (tensor<1x2x3x8xf32>, tensor<1x2x8x5xf32>) -> tensor<1x2x3x5xf32>
  %p = torch.softmax %s axis 3 : (tensor<1x2x3x5xf32>) -> tensor<1x2x3x5xf32>
  %y = torch.matmul %p, %v : (tensor<1x2x3x5xf32>, tensor<1x2x5x8xf32>) -> tensor<1x2x3x8xf32>
  return %y : tensor<1x2x3x8xf32>
}

// CHECK-LABEL: @plain_attention
// CHECK-NEXT:  %[[K:.*]] = torch.permute %k order [0, 1, 3, 2]
// CHECK-NEXT:  torch.attention %q, %[[K]], %v scale 1.0 :
func.func @plain_attention(%q: tensor<1x2x3x8xf32>, %k: tensor<1x2x8x5xf32>, %v: tensor<1x2x5x8xf32>) -> tensor<1x2x3x8xf32> {
  %s = torch.matmul %q, %k : (tensor<1x2x3x8xf32>, tensor<1x2x8x5xf32>) -> tensor<1x2x3x5xf32>
  %p = torch.softmax %s axis 3 : (tensor<1x2x3x5xf32>) -> tensor<1x2x3x5xf32>
  %y = torch.matmul %p, %v : (tensor<1x2x3x5xf32>, tensor<1x2x5x8xf32>) -> tensor<1x2x3x8xf32>
  return %y : tensor<1x2x3x8xf32>
}

// CHECK-LABEL: @a_mask_that_replaces_scores_is_not_made_a_sum
// CHECK-NOT:   torch.attention
func.func @a_mask_that_replaces_scores_is_not_made_a_sum(%q: tensor<1x2x3x8xf32>, %k: tensor<1x2x8x5xf32>, %v: tensor<1x2x5x8xf32>, %seen: tensor<3x5xi1>) -> tensor<1x2x3x8xf32> {
  %half = torch.constant dense<0.5> : tensor<f32>
  %low = torch.constant dense<-1.0e9> : tensor<f32>
  %scaled = torch.mul %k, %half : (tensor<1x2x8x5xf32>, tensor<f32>) -> tensor<1x2x8x5xf32>
  %s = torch.matmul %q, %scaled : (tensor<1x2x3x8xf32>, tensor<1x2x8x5xf32>) -> tensor<1x2x3x5xf32>
  %m = torch.where %seen, %s, %low : (tensor<3x5xi1>, tensor<1x2x3x5xf32>, tensor<f32>) -> tensor<1x2x3x5xf32>
  %p = torch.softmax %m axis 3 : (tensor<1x2x3x5xf32>) -> tensor<1x2x3x5xf32>
  %y = torch.matmul %p, %v : (tensor<1x2x3x5xf32>, tensor<1x2x5x8xf32>) -> tensor<1x2x3x8xf32>
  return %y : tensor<1x2x3x8xf32>
}

// CHECK-LABEL: @an_attention_reads_repeated_heads_once
// CHECK-NOT:   torch.expand
// CHECK:       torch.attention %q, %k, %k
func.func @an_attention_reads_repeated_heads_once(%q: tensor<1x4x1x8xf32>, %k: tensor<1x2x5x8xf32>) -> tensor<1x4x1x8xf32> {
  %k1 = torch.reshape %k shape [1, 2, 1, 5, 8] : (tensor<1x2x5x8xf32>) -> tensor<1x2x1x5x8xf32>
  %k2 = torch.expand %k1 shape [1, 2, 2, 5, 8] : (tensor<1x2x1x5x8xf32>) -> tensor<1x2x2x5x8xf32>
  %k3 = torch.reshape %k2 shape [1, 4, 5, 8] : (tensor<1x2x2x5x8xf32>) -> tensor<1x4x5x8xf32>
  %y = torch.attention %q, %k3, %k3 scale 1.0 : (tensor<1x4x1x8xf32>, tensor<1x4x5x8xf32>, tensor<1x4x5x8xf32>) -> tensor<1x4x1x8xf32>
  return %y : tensor<1x4x1x8xf32>
}

// CHECK-LABEL: @not_if_only_the_keys_are_repeated
// CHECK:       torch.attention %q, %k3, %v
func.func @not_if_only_the_keys_are_repeated(%q: tensor<1x4x1x8xf32>, %k: tensor<1x2x5x8xf32>, %v: tensor<1x4x5x8xf32>) -> tensor<1x4x1x8xf32> {
  %k1 = torch.reshape %k shape [1, 2, 1, 5, 8] : (tensor<1x2x5x8xf32>) -> tensor<1x2x1x5x8xf32>
  %k2 = torch.expand %k1 shape [1, 2, 2, 5, 8] : (tensor<1x2x1x5x8xf32>) -> tensor<1x2x2x5x8xf32>
  %k3 = torch.reshape %k2 shape [1, 4, 5, 8] : (tensor<1x2x2x5x8xf32>) -> tensor<1x4x5x8xf32>
  %y = torch.attention %q, %k3, %v scale 1.0 : (tensor<1x4x1x8xf32>, tensor<1x4x5x8xf32>, tensor<1x4x5x8xf32>) -> tensor<1x4x1x8xf32>
  return %y : tensor<1x4x1x8xf32>
}

// CHECK-LABEL: @what_is_added_to_the_scores_is_the_mask
// CHECK:       torch.attention %q, {{.*}}, %v, %mask scale 1.0 :
func.func @what_is_added_to_the_scores_is_the_mask(%q: tensor<1x2x3x8xf32>, %k: tensor<1x2x8x5xf32>, %v: tensor<1x2x5x8xf32>, %mask: tensor<1x1x3x5xf32>) -> tensor<1x2x3x8xf32> {
  %scores = torch.matmul %q, %k : (tensor<1x2x3x8xf32>, tensor<1x2x8x5xf32>) -> tensor<1x2x3x5xf32>
  %masked = torch.add %scores, %mask : (tensor<1x2x3x5xf32>, tensor<1x1x3x5xf32>) -> tensor<1x2x3x5xf32>
  %weights = torch.softmax %masked axis 3 : (tensor<1x2x3x5xf32>) -> tensor<1x2x3x5xf32>
  %y = torch.matmul %weights, %v : (tensor<1x2x3x5xf32>, tensor<1x2x5x8xf32>) -> tensor<1x2x3x8xf32>
  return %y : tensor<1x2x3x8xf32>
}

// CHECK-LABEL: @not_with_a_softmax_over_the_queries
// CHECK-NOT:   torch.attention
func.func @not_with_a_softmax_over_the_queries(%q: tensor<1x2x3x8xf32>, %k: tensor<1x2x8x5xf32>, %v: tensor<1x2x5x8xf32>, %mask: tensor<1x1x3x5xf32>) -> tensor<1x2x3x8xf32> {
  %scores = torch.matmul %q, %k : (tensor<1x2x3x8xf32>, tensor<1x2x8x5xf32>) -> tensor<1x2x3x5xf32>
  %masked = torch.add %scores, %mask : (tensor<1x2x3x5xf32>, tensor<1x1x3x5xf32>) -> tensor<1x2x3x5xf32>
  %weights = torch.softmax %masked axis 2 : (tensor<1x2x3x5xf32>) -> tensor<1x2x3x5xf32>
  %y = torch.matmul %weights, %v : (tensor<1x2x3x5xf32>, tensor<1x2x5x8xf32>) -> tensor<1x2x3x8xf32>
  return %y : tensor<1x2x3x8xf32>
}

// CHECK-LABEL: @not_if_the_weights_are_a_result_too
// CHECK-NOT:   torch.attention
func.func @not_if_the_weights_are_a_result_too(%q: tensor<1x2x3x8xf32>, %k: tensor<1x2x8x5xf32>, %v: tensor<1x2x5x8xf32>, %mask: tensor<1x1x3x5xf32>) -> (tensor<1x2x3x8xf32>, tensor<1x2x3x5xf32>) {
  %scores = torch.matmul %q, %k : (tensor<1x2x3x8xf32>, tensor<1x2x8x5xf32>) -> tensor<1x2x3x5xf32>
  %masked = torch.add %scores, %mask : (tensor<1x2x3x5xf32>, tensor<1x1x3x5xf32>) -> tensor<1x2x3x5xf32>
  %weights = torch.softmax %masked axis 3 : (tensor<1x2x3x5xf32>) -> tensor<1x2x3x5xf32>
  %y = torch.matmul %weights, %v : (tensor<1x2x3x5xf32>, tensor<1x2x5x8xf32>) -> tensor<1x2x3x8xf32>
  return %y, %weights : tensor<1x2x3x8xf32>, tensor<1x2x3x5xf32>
}
