// Tensors of complex numbers in named ops, in ops that move them, in loops and in calls.
!z = complex<f32>
#each = affine_map<(i, j) -> (i, j)>
func.func @main(%x: tensor<?x4xf32>, %y: tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<?x4xf32>, tensor<2xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?x4xf32>
  %blank = tensor.empty(%n) : tensor<?x4x!z>
  %a = linalg.map { complex.create } ins(%x, %y : tensor<?x4xf32>, tensor<?x4xf32>) outs(%blank : tensor<?x4x!z>)
  %unit = complex.constant [0.6 : f32, -0.8 : f32] : !z
  %corner = arith.constant dense<[[(1.0, 2.0), (0.5, -1.0)], [(0.0, 1.0), (-2.0, 0.25)]]> : tensor<2x2x!z>
  %square = tensor.pad %corner low[1, 0] high[1, 2] {
  ^at(%i: index, %j: index):
    %half = complex.conj %unit : !z
    tensor.yield %half : !z
  } : tensor<2x2x!z> to tensor<4x4x!z>
  %turned = linalg.transpose ins(%square : tensor<4x4x!z>) outs(%square : tensor<4x4x!z>) permutation = [1, 0]
  %start = linalg.fill ins(%unit : !z) outs(%blank : tensor<?x4x!z>) -> tensor<?x4x!z>
  %product = linalg.matmul ins(%a, %turned : tensor<?x4x!z>, tensor<4x4x!z>) outs(%start : tensor<?x4x!z>) -> tensor<?x4x!z>
  %rows = tensor.dim %product, %c0 : tensor<?x4x!z>
  %b, %last = scf.for %i = %c0 to %rows step %c1 iter_args(%so_far = %product, %w = %unit) -> (tensor<?x4x!z>, !z) {
    %old = tensor.extract %so_far[%i, %c1] : tensor<?x4x!z>
    %new = func.call @turn(%old, %i, %w) : (!z, index, !z) -> !z
    %next = tensor.insert %new into %so_far[%i, %c0] : tensor<?x4x!z>
    %sign = complex.sign %new : !z
    scf.yield %next, %sign : tensor<?x4x!z>, !z
  }
  %part = tensor.extract_slice %b[0, 0] [2, 2] [1, 2] : tensor<?x4x!z> to tensor<2x2x!z>
  %sum = linalg.add ins(%part, %corner : tensor<2x2x!z>, tensor<2x2x!z>) outs(%part : tensor<2x2x!z>) -> tensor<2x2x!z>
  %flat = tensor.collapse_shape %sum [[0, 1]] : tensor<2x2x!z> into tensor<4x!z>
  %c = tensor.insert_slice %flat into %b[2, 0] [1, 4] [1, 1] : tensor<4x!z> into tensor<?x4x!z>
  %re, %im = linalg.generic {indexing_maps = [#each, #each, #each], iterator_types = ["parallel", "parallel"]}
      ins(%c : tensor<?x4x!z>) outs(%x, %y : tensor<?x4xf32>, tensor<?x4xf32>) {
  ^body(%z: !z, %old_re: f32, %old_im: f32):
    %0 = complex.re %z : !z
    %1 = complex.im %z : !z
    linalg.yield %0, %1 : f32, f32
  } -> (tensor<?x4xf32>, tensor<?x4xf32>)
  %size = complex.abs %last : !z
  %angle = complex.angle %last : !z
  %polar = tensor.from_elements %size, %angle : tensor<2xf32>
  return %re, %im, %polar : tensor<?x4xf32>, tensor<?x4xf32>, tensor<2xf32>
}
func.func private @turn(%z: !z, %i: index, %w: !z) -> !z {
  %c1 = arith.constant 1 : index
  %is_second = arith.cmpi eq, %i, %c1 : index
  %y = scf.if %is_second -> !z {
    scf.yield %z : !z
  } else {
    %0 = complex.mul %z, %w : !z
    scf.yield %0 : !z
  }
  return %y : !z
}
