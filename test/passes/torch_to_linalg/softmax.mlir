// RUN: unspool-opt %s --convert-torch-to-linalg --split-input-file | filecheck %s

// CHECK-LABEL: @attention_may_flush
// CHECK:       math.exp %{{.*}} fastmath<afn>
func.func @attention_may_flush(%scores: tensor<4x4xf32>, %v: tensor<4x4xf32>, %w: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %p = torch.softmax %scores axis 1 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %mixed = torch.matmul %p, %v : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %y = torch.linear %mixed, %w : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// -----

// CHECK-LABEL: @a_logarithm_could_tell
// CHECK:       math.exp %{{[0-9a-z_]*}} : f32
func.func @a_logarithm_could_tell(%scores: tensor<4x4xf32>, %v: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %p = torch.softmax %scores axis 1 : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %mixed = torch.matmul %p, %v : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %y = torch.log %mixed : (tensor<4x4xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// -----

// CHECK-LABEL: @runs_of_queries_may_flush_too
// CHECK:       math.exp %{{.*}} fastmath<afn>
func.func @runs_of_queries_may_flush_too(%q: tensor<1x1x4x4xf32>, %start: tensor<1x1x8x4xf32>, %w: tensor<4x4xf32>) -> tensor<1x1x8x4xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %mixed = scf.for %row = %c0 to %c8 step %c4 iter_args(%so_far = %start) -> (tensor<1x1x8x4xf32>) {
    %run = torch.attention %q, %q, %q scale 0.5 : (tensor<1x1x4x4xf32>, tensor<1x1x4x4xf32>, tensor<1x1x4x4xf32>) -> tensor<1x1x4x4xf32>
    %next = torch.slice_scatter %so_far, %run starts [0, 0, %row, 0] steps [1, 1, 1, 1] : (tensor<1x1x8x4xf32>, tensor<1x1x4x4xf32>) -> tensor<1x1x8x4xf32>
    scf.yield %next : tensor<1x1x8x4xf32>
  }
  %y = torch.linear %mixed, %w : (tensor<1x1x8x4xf32>, tensor<4x4xf32>) -> tensor<1x1x8x4xf32>
  return %y : tensor<1x1x8x4xf32>
}
