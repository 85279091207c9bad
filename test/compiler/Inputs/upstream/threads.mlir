// Iterations that are long enough for threads, each with a tensor of its own.
func.func @main(%x: tensor<256x200xi32>, %y: tensor<256x200xi32>) -> tensor<256x200xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c200 = arith.constant 200 : index
  %zero = arith.constant 0 : i32
  %sums = scf.forall (%i) in (256) shared_outs(%out = %y) -> tensor<256x200xi32> {
    %blank = tensor.empty() : tensor<200xi32>
    %row, %total = scf.for %j = %c0 to %c200 step %c1 iter_args(%so_far = %blank, %sum = %zero) -> (tensor<200xi32>, i32) {
      %a = tensor.extract %x[%i, %j] : tensor<256x200xi32>
      %next = arith.addi %sum, %a : i32
      %longer = tensor.insert %next into %so_far[%j] : tensor<200xi32>
      scf.yield %longer, %next : tensor<200xi32>, i32
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %out[%i, 0] [1, 200] [1, 1] : tensor<200xi32> into tensor<256x200xi32>
    }
  }
  return %sums : tensor<256x200xi32>
}
