// Two axes with partial tiles and two results, of which one gets two slices, and one a slice of lower rank.
func.func @main(%x: tensor<?x7xf32>, %y: tensor<4x6xf32>, %s: tensor<70xi32>)
    -> (tensor<?x7xf32>, tensor<4x6xf32>, tensor<70xi32>, tensor<70xi32>, tensor<4x6xf32>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x7xf32>
  %squares = scf.forall (%i, %j) = (0, 1) to (%n, 7) step (2, 4) shared_outs(%out = %x) -> (tensor<?x7xf32>) {
    %height = affine.min affine_map<(i)[n] -> (2, n - i)>(%i)[%n]
    %width = affine.min affine_map<(j) -> (4, 7 - j)>(%j)
    %tile = tensor.extract_slice %x[%i, %j] [%height, %width] [1, 1] : tensor<?x7xf32> to tensor<?x?xf32>
    %old = tensor.extract_slice %out[%i, %j] [%height, %width] [1, 1] : tensor<?x7xf32> to tensor<?x?xf32>
    %new = linalg.mul ins(%tile, %tile : tensor<?x?xf32>, tensor<?x?xf32>) outs(%old : tensor<?x?xf32>) -> tensor<?x?xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i, %j] [%height, %width] [1, 1] : tensor<?x?xf32> into tensor<?x7xf32>
    }
  }
  %swapped, %same = scf.forall (%i) in (2) shared_outs(%rows = %y, %kept = %s) -> (tensor<4x6xf32>, tensor<70xi32>) {
    %j = affine.apply affine_map<(i) -> (3 - i)>(%i)
    %upper = tensor.extract_slice %y[%i, 0] [1, 6] [1, 1] : tensor<4x6xf32> to tensor<6xf32>
    %lower = tensor.extract_slice %y[%j, 0] [1, 3] [1, 2] : tensor<4x6xf32> to tensor<3xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %upper into %rows[%j, 0] [1, 6] [1, 1] : tensor<6xf32> into tensor<4x6xf32>
      tensor.parallel_insert_slice %lower into %rows[%i, 1] [1, 3] [1, 2] : tensor<3xf32> into tensor<4x6xf32>
    }
  }
  %reversed = scf.forall (%i) in (70) shared_outs(%out = %s) -> tensor<70xi32> {
    %j = affine.apply affine_map<(i) -> (69 - i)>(%i)
    %one = tensor.extract_slice %s[%j] [1] [1] : tensor<70xi32> to tensor<1xi32>
    scf.forall.in_parallel { tensor.parallel_insert_slice %one into %out[%i] [1] [1] : tensor<1xi32> into tensor<70xi32> }
  }
  %no_trips = scf.forall (%i) in (%c0) shared_outs(%out = %y) -> tensor<4x6xf32> {
    scf.forall.in_parallel { tensor.parallel_insert_slice %swapped into %out[0, 0] [4, 6] [1, 1] : tensor<4x6xf32> into tensor<4x6xf32> }
  }
  return %squares, %swapped, %same, %reversed, %no_trips
    : tensor<?x7xf32>, tensor<4x6xf32>, tensor<70xi32>, tensor<70xi32>, tensor<4x6xf32>
}
