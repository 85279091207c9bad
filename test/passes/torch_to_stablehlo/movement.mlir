// RUN: unspool-opt %s --split-input-file --convert-torch-to-stablehlo -o %t && filecheck %s < %t

// reshape has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.reshape"
func.func @main(%x: tensor<2x4xf32>) -> tensor<4x2xf32> {
  %y = torch.reshape %x shape [4, 2] : (tensor<2x4xf32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}

// -----

// expand has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.broadcast_in_dim"
func.func @main(%row: tensor<4xf32>) -> tensor<3x4xf32> {
  %y = torch.expand %row shape [3, 4] : (tensor<4xf32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// -----

// arange has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.iota"
func.func @main() -> tensor<2x2000xi64> {
  %y = torch.arange shape [2, 2000] axis 1 : () -> tensor<2x2000xi64>
  return %y : tensor<2x2000xi64>
}

// -----

// flip has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.reverse"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.flip %x axes [1] : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// cat has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.concatenate"
func.func @main(%x: tensor<2x4xf32>) -> tensor<4x4xf32> {
  %y = torch.cat %x, %x axis 0 : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// -----

// slice_scatter has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.dynamic_update_slice"
func.func @main(%row: tensor<4xf32>, %bias: tensor<3xf32>) -> tensor<4xf32> {
  %y = torch.slice_scatter %row, %bias starts [1] steps [1] : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// The order is kept.
// CHECK-LABEL: @main
// CHECK: stablehlo.transpose"(%x) <{permutation = array<i64: 1, 0>}>
func.func @main(%x: tensor<2x4xf32>) -> tensor<4x2xf32> {
  %y = torch.permute %x order [1, 0] : (tensor<2x4xf32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}

// -----

// Sizes become limits.
// CHECK-LABEL: @main
// CHECK: limit_indices = array<i64: 2, 4>, strides = array<i64: 1, 2>
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x2xf32> {
  %y = torch.slice %x starts [0, 1] sizes [2, 2] steps [1, 2] : (tensor<2x4xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// -----

// The pads are split into the two ends.
// CHECK-LABEL: @main
// CHECK: edge_padding_low = array<i64: 0, 1>, edge_padding_high = array<i64: 0, 2>
func.func @main(%x: tensor<2x4xf32>, %scalar: tensor<f32>) -> tensor<2x7xf32> {
  %y = torch.constant_pad %x, %scalar pads [0, 1, 0, 2] : (tensor<2x4xf32>, tensor<f32>) -> tensor<2x7xf32>
  return %y : tensor<2x7xf32>
}

// -----

// A negative index counts from the end.
// CHECK-LABEL: @main
// CHECK: stablehlo.select"
// CHECK: stablehlo.gather"(%x, {{.*}}offset_dims = [0], collapsed_slice_dims = [1]
func.func @main(%x: tensor<2x4xf32>, %at: tensor<2xi64>) -> tensor<2x2xf32> {
  %y = torch.index %x, %at axis 1 : (tensor<2x4xf32>, tensor<2xi64>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// -----

// The reduction is the region of the scatter.
// CHECK-LABEL: @main
// CHECK: stablehlo.scatter"(%x,
// CHECK: stablehlo.add"
func.func @main(%x: tensor<2x4xf32>, %at: tensor<2xi64>) -> tensor<2x4xf32> {
  %y = torch.index_put %x, %x, %at reduce "add" : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2xi64>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// The sort is stable, and a slice takes the first k.
// CHECK-LABEL: @main
// CHECK: stablehlo.sort"{{.*}}is_stable = true
// CHECK: stablehlo.slice"
func.func @main(%x: tensor<2x4xf32>) -> (tensor<2x3xf32>, tensor<2x3xi64>) {
  %y, %indices = torch.topk %x k [3] axis 1 largest : (tensor<2x4xf32>) -> (tensor<2x3xf32>, tensor<2x3xi64>)
  return %y, %indices : tensor<2x3xf32>, tensor<2x3xi64>
}

// -----

// An open size is asked of the input.
// CHECK-LABEL: @main
// CHECK: stablehlo.get_dimension_size"(%x)
// CHECK: stablehlo.dynamic_broadcast_in_dim"(%row,
func.func @main(%x: tensor<?x4xf32>, %row: tensor<4xf32>) -> tensor<?x4xf32> {
  %y = torch.add %x, %row : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}

// -----

// A running sum of four takes two rounds, and no loop.
// CHECK-LABEL: @main
// CHECK: stablehlo.pad"
// CHECK: stablehlo.add"
// CHECK: stablehlo.pad"
// CHECK: stablehlo.add"
// CHECK-NOT: stablehlo.add"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.cumulative %x axis 1 reduce "add" : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// Rows are sorted by each column in turn.
// CHECK-LABEL: @main
// CHECK: stablehlo.while"
// CHECK: stablehlo.sort"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2xi64> {
  %y = torch.lexsort %x : (tensor<2x4xf32>) -> tensor<2xi64>
  return %y : tensor<2xi64>
}

// -----

// Suppression takes the best box that is left, once for each place of the result.
// CHECK-LABEL: @main
// CHECK: stablehlo.sort"
// CHECK: stablehlo.while"
func.func @main(%boxes: tensor<2x9x4xf32>, %box_scores: tensor<2x3x9xf32>, %box_counts: tensor<2x3xi64>, %scalar: tensor<f32>) -> tensor<2x3x5xi64> {
  %y = torch.nms_by_score %boxes, %box_scores, %box_counts, %scalar limit [5] : (tensor<2x9x4xf32>, tensor<2x3x9xf32>, tensor<2x3xi64>, tensor<f32>) -> tensor<2x3x5xi64>
  return %y : tensor<2x3x5xi64>
}

// -----

// A tree of one level takes one step, and then reads its leaves.
// CHECK-LABEL: @main
// CHECK: stablehlo.gather"
// CHECK: stablehlo.select"
// CHECK: stablehlo.gather"
func.func @main(%keys: tensor<2x1xi32>) -> tensor<2x1x1xf32> {
  %nodes = torch.constant dense<[[0, 0, 0, 0], [0, 0, 1, 1], [0, 5, 0, 1]]> : tensor<3x4xi32>
  %roots = torch.constant dense<2> : tensor<1x1xi32>
  %leaves = torch.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  %y = torch.forest %keys, %nodes, %roots, %leaves reduce "add" : (tensor<2x1xi32>, tensor<3x4xi32>, tensor<1x1xi32>, tensor<2x1xf32>) -> tensor<2x1x1xf32>
  return %y : tensor<2x1x1xf32>
}

// -----

// The two ends are two reductions.
// CHECK-LABEL: @main
// CHECK: stablehlo.minimum"
// CHECK: stablehlo.maximum"
func.func @main(%x: tensor<2x4xf32>) -> (tensor<f32>, tensor<f32>) {
  %low, %high = torch.aminmax %x : (tensor<2x4xf32>) -> (tensor<f32>, tensor<f32>)
  return %low, %high : tensor<f32>, tensor<f32>
}

// -----

// Packed weights are unpacked in front of a plain product.
// CHECK-LABEL: @main
// CHECK: stablehlo.and"
// CHECK: stablehlo.dot_general"
func.func @main(%x: tensor<2x4xf32>, %codes: tensor<3x1x2xui8>, %by_block: tensor<3x1xf32>, %scalar: tensor<f32>) -> tensor<2x3xf32> {
  %y = torch.scaled_linear %x, %codes, %by_block, %scalar bits 4 : (tensor<2x4xf32>, tensor<3x1x2xui8>, tensor<3x1xf32>, tensor<f32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
