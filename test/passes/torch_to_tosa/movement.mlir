// RUN: unspool-opt %s --split-input-file --convert-torch-to-tosa -o %t && filecheck %s < %t
// RUN: %if mlir-opt %{ %mlir-opt %t --split-input-file --tosa-attach-target="profiles=pro_int,pro_fp" --tosa-validate -o %t.valid %}

// reshape has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.reshape"
func.func @main(%x: tensor<2x4xf32>) -> tensor<4x2xf32> {
  %y = torch.reshape %x shape [4, 2] : (tensor<2x4xf32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}

// -----

// expand has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.tile"
func.func @main(%row: tensor<4xf32>) -> tensor<3x4xf32> {
  %y = torch.expand %row shape [3, 4] : (tensor<4xf32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// -----

// flip has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.reverse"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.flip %x axes [1] : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// cat has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.concat"
func.func @main(%x: tensor<2x4xf32>) -> tensor<4x4xf32> {
  %y = torch.cat %x, %x axis 0 : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// -----

// The order is kept.
// CHECK-LABEL: @main
// CHECK: tosa.transpose"(%x) <{perms = array<i32: 1, 0>}>
func.func @main(%x: tensor<2x4xf32>) -> tensor<4x2xf32> {
  %y = torch.permute %x order [1, 0] : (tensor<2x4xf32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}

// -----

// Moving an axis of size 1 moves nothing.
// CHECK-LABEL: @main
// CHECK-NOT: tosa.transpose"
// CHECK: tosa.reshape"
func.func @main(%x: tensor<1x4xf32>) -> tensor<4x1xf32> {
  %y = torch.permute %x order [1, 0] : (tensor<1x4xf32>) -> tensor<4x1xf32>
  return %y : tensor<4x1xf32>
}

// -----

// Seven axes are moved in views of four.
// CHECK-LABEL: @main
// CHECK: tosa.transpose"{{.*}} -> tensor<1x2x64x1xf32>
func.func @main(%x: tensor<128xf32>) -> tensor<128xf32> {
  %wide = torch.reshape %x shape [2, 2, 2, 2, 2, 2, 2] : (tensor<128xf32>) -> tensor<2x2x2x2x2x2x2xf32>
  %moved = torch.permute %wide order [6, 0, 1, 2, 3, 4, 5] : (tensor<2x2x2x2x2x2x2xf32>) -> tensor<2x2x2x2x2x2x2xf32>
  %y = torch.reshape %moved shape [128] : (tensor<2x2x2x2x2x2x2xf32>) -> tensor<128xf32>
  return %y : tensor<128xf32>
}

// -----

// A step is the first of each run.
// CHECK-LABEL: @main
// CHECK: tosa.reshape"{{.*}} -> tensor<2x2x2x1xf32>
// CHECK: tosa.slice"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x2xf32> {
  %y = torch.slice %x starts [0, 1] sizes [2, 2] steps [1, 2] : (tensor<2x4xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// -----

// A block is joined with what lies around it.
// CHECK-LABEL: @main
// CHECK: tosa.slice"(%row,
// CHECK: tosa.concat"({{.*}}, %bias)
func.func @main(%row: tensor<4xf32>, %bias: tensor<3xf32>) -> tensor<4xf32> {
  %y = torch.slice_scatter %row, %bias starts [1] steps [1] : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// A fill that is no constant is joined on.
// CHECK-LABEL: @main
// CHECK-NOT: tosa.pad"
// CHECK: tosa.tile"
// CHECK: tosa.concat"
func.func @main(%x: tensor<2x4xf32>, %scalar: tensor<f32>) -> tensor<2x7xf32> {
  %y = torch.constant_pad %x, %scalar pads [0, 1, 0, 2] : (tensor<2x4xf32>, tensor<f32>) -> tensor<2x7xf32>
  return %y : tensor<2x7xf32>
}

// -----

// An image is padded as rows, in three axes.
// CHECK-LABEL: @main
// CHECK: dense<[0, 0, 1, 1, 3, 3]>
// CHECK: tosa.pad"{{.*}} -> tensor<1x6x18xf32>
func.func @main(%x: tensor<1x4x4x3xf32>) -> tensor<1x6x6x3xf32> {
  %fill = torch.constant dense<0.0> : tensor<f32>
  %y = torch.constant_pad %x, %fill pads [0, 1, 1, 0, 0, 1, 1, 0] : (tensor<1x4x4x3xf32>, tensor<f32>) -> tensor<1x6x6x3xf32>
  return %y : tensor<1x6x6x3xf32>
}

// -----

// One row is stored, and repeated.
// CHECK-LABEL: @main
// CHECK: tosa.const"{{.*}} -> tensor<1x2000xi32>
// CHECK: tosa.tile"
func.func @main() -> tensor<2x2000xi64> {
  %y = torch.arange shape [2, 2000] axis 1 : () -> tensor<2x2000xi64>
  return %y : tensor<2x2000xi64>
}

// -----

// Indices are clamped, since TOSA defines nothing for one out of range.
// CHECK-LABEL: @main
// CHECK: tosa.maximum"
// CHECK: tosa.minimum"
// CHECK: tosa.gather"{{.*}} -> tensor<2x2x1xf32>
func.func @main(%x: tensor<2x4xf32>, %at: tensor<2xi64>) -> tensor<2x2xf32> {
  %y = torch.index %x, %at axis 1 : (tensor<2x4xf32>, tensor<2xi64>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// -----

// No row may be named twice, so those that lose go to spare rows.
// CHECK-LABEL: @main
// CHECK: tosa.pad"{{.*}} -> tensor<1x1x16xf32>
// CHECK: tosa.scatter"
// CHECK: tosa.slice"
func.func @main(%x: tensor<2x4xf32>, %at: tensor<2xi64>) -> tensor<2x4xf32> {
  %y = torch.index_put %x, %x, %at reduce "add" : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2xi64>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// A network of comparisons sorts.
// CHECK-LABEL: @main
// CHECK: tosa.reverse"
// CHECK: tosa.greater"
// CHECK: tosa.select"
// CHECK: tosa.concat"
func.func @main(%x: tensor<2x4xf32>) -> (tensor<2x3xf32>, tensor<2x3xi64>) {
  %y, %indices = torch.topk %x k [3] axis 1 largest : (tensor<2x4xf32>) -> (tensor<2x3xf32>, tensor<2x3xi64>)
  return %y, %indices : tensor<2x3xf32>, tensor<2x3xi64>
}

// -----

// A running sum of four takes two rounds, and no loop.
// CHECK-LABEL: @main
// CHECK: tosa.pad"
// CHECK: tosa.add"
// CHECK: tosa.pad"
// CHECK: tosa.add"
// CHECK-NOT: tosa.add"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.cumulative %x axis 1 reduce "add" : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// Rows are sorted by each column in turn.
// CHECK-LABEL: @main
// CHECK: tosa.gather"
// CHECK: tosa.select"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2xi64> {
  %y = torch.lexsort %x : (tensor<2x4xf32>) -> tensor<2xi64>
  return %y : tensor<2xi64>
}

// -----

// Suppression takes the best box that is left, once for each place of the result.
// CHECK-LABEL: @main
// CHECK: tosa.reduce_max"
// CHECK: tosa.reduce_product"
func.func @main(%boxes: tensor<2x9x4xf32>, %box_scores: tensor<2x3x9xf32>, %box_counts: tensor<2x3xi64>, %scalar: tensor<f32>) -> tensor<2x3x5xi64> {
  %y = torch.nms_by_score %boxes, %box_scores, %box_counts, %scalar limit [5] : (tensor<2x9x4xf32>, tensor<2x3x9xf32>, tensor<2x3xi64>, tensor<f32>) -> tensor<2x3x5xi64>
  return %y : tensor<2x3x5xi64>
}

// -----

// A tree of one level takes one step, and then reads its leaves.
// CHECK-LABEL: @main
// CHECK: tosa.gather"
// CHECK: tosa.select"
// CHECK: tosa.gather"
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
// CHECK: tosa.reduce_min"
// CHECK: tosa.reduce_max"
func.func @main(%x: tensor<2x4xf32>) -> (tensor<f32>, tensor<f32>) {
  %low, %high = torch.aminmax %x : (tensor<2x4xf32>) -> (tensor<f32>, tensor<f32>)
  return %low, %high : tensor<f32>, tensor<f32>
}

// -----

// Packed weights are unpacked in front of a plain product.
// CHECK-LABEL: @main
// CHECK: tosa.bitwise_and"
// CHECK: tosa.matmul"
func.func @main(%x: tensor<2x4xf32>, %codes: tensor<3x1x2xui8>, %by_block: tensor<3x1xf32>, %scalar: tensor<f32>) -> tensor<2x3xf32> {
  %y = torch.scaled_linear %x, %codes, %by_block, %scalar bits 4 : (tensor<2x4xf32>, tensor<3x1x2xui8>, tensor<3x1xf32>, tensor<f32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
