// RUN: unspool-opt %s -p 'convert-torch-to-linalg,set-target{cpu=avx2},fuse-kernels,assign-layouts,pack-weights,schedule-winograd,fuse-rows,schedule-kernels,emit-kernels' --remarks --split-input-file --verify-diagnostics
// RUN: unspool-opt %s -p convert-torch-to-linalg --remarks --split-input-file -o %t 2>&1 | filecheck %s

func.func @a_broadcast_that_may_not_happen(%a: tensor<?xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  // CHECK: opt_remarks.mlir:7: remark: {{.*}}run-time broadcast
  // expected-remark @+1 {{run-time broadcast: whether axis 0}}
  %y = torch.add %a, %b : (tensor<?xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

func.func @a_value_with_two_readers(%x: tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>) {
  // expected-remark @+1 {{not fused: several kernels read its result}}
  %0 = torch.exp %x : (tensor<64xf32>) -> tensor<64xf32>
  %1 = torch.neg %0 : (tensor<64xf32>) -> tensor<64xf32>
  %2 = torch.log %0 : (tensor<64xf32>) -> tensor<64xf32>
  return %1, %2 : tensor<64xf32>, tensor<64xf32>
}

// -----

// Its exponentials have two readers too, but they stay in the cache.
func.func @a_softmax_by_rows_needs_no_remark(%x: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %y = torch.softmax %x axis 1 : (tensor<64x64xf32>) -> tensor<64x64xf32>
  return %y : tensor<64x64xf32>
}

// -----

func.func @a_strided_read(%x: tensor<5120xf32>) -> tensor<1024xf32> {
  // expected-remark @+1 {{gather: neighbouring lanes are not neighbours in memory}}
  %y = torch.slice %x starts [0] sizes [1024] steps [5] : (tensor<5120xf32>) -> tensor<1024xf32>
  return %y : tensor<1024xf32>
}

// -----

func.func @a_diagonal(%x: tensor<4xf32>, %y: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // expected-remark @+1 {{scalar loops: its body or its indexing fits no kernel}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]} ins(%x : tensor<4xf32>) outs(%y : tensor<4x4xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  } -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// -----

func.func @few_channels(%x: tensor<1x3x56x56xf32>) -> tensor<1x16x54x54xf32> {
  %w = torch.constant dense<0.3> : tensor<16x3x3x3xf32>
  // expected-remark @+1 {{no Winograd: it has too few channels to fill vectors}}
  %y = torch.convolution %x, %w strides [1, 1] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x3x56x56xf32>, tensor<16x3x3x3xf32>) -> tensor<1x16x54x54xf32>
  return %y : tensor<1x16x54x54xf32>
}
