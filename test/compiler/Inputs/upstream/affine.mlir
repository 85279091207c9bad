// A triangular nest, conditions, reductions, and arithmetic on indices that goes below zero.
func.func @main(%x: memref<?x8xf32>, %k: memref<8xi32>) -> (memref<8x8xf32>, memref<12x8xi64>, memref<8xf32>, memref<8xi32>) {
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %zero = arith.constant 0.0 : f32
  %n = memref.dim %x, %c0 : memref<?x8xf32>
  %y = memref.alloc() : memref<8x8xf32>
  affine.parallel (%i, %j) = (0, 0) to (8, 8) {
    affine.store %zero, %y[%i, %j] : memref<8x8xf32>
  }
  affine.for %i = 0 to 8 {
    affine.for %j = max affine_map<(i) -> (i - 3, 0)>(%i) to min affine_map<(i)[n] -> (i + n, 8)>(%i)[%n] step 2 {
      %sum = affine.for %r = 0 to %n iter_args(%so_far = %zero) -> f32 {
        %a = affine.load %x[%r, %i] : memref<?x8xf32>
        %b = affine.load %x[symbol(%n) - 1 - %r, (%j - 11) mod 8] : memref<?x8xf32>
        %product = arith.mulf %a, %b : f32
        %next = arith.addf %so_far, %product : f32
        affine.yield %next : f32
      }
      %signed = affine.if affine_set<(i, j)[n] : (i - j >= 0, j <= n)>(%i, %j)[%n] -> f32 {
        affine.yield %sum : f32
      } else {
        %negated = arith.negf %sum : f32
        affine.yield %negated : f32
      }
      affine.store %signed, %y[%i, %j] : memref<8x8xf32>
      affine.if affine_set<(i, j) : (i + j == 7)>(%i, %j) {
        affine.store %sum, %y[0, 7] : memref<8x8xf32>
      }
    }
  }
  %row = affine.vector_load %x[1, 2] : memref<?x8xf32>, vector<4xf32>
  affine.vector_store %row, %y[7, 0] : memref<8x8xf32>, vector<4xf32>

  %table = memref.alloc() : memref<12x8xi64>
  affine.for %i = -6 to 6 {
    %0 = affine.apply affine_map<(i) -> (i floordiv 4)>(%i)
    %1 = affine.apply affine_map<(i) -> (i ceildiv 4 + 10 * (i mod 4))>(%i)
    %2 = affine.max affine_map<(i)[n] -> (-i floordiv 2, i - n)>(%i)[%n]
    %3 = affine.apply affine_map<(i) -> (7 * i)>(%i)
    %at:3 = affine.delinearize_index %3 into (4, %n, 2) : index, index, index
    %4 = affine.linearize_index [%at#2, %i, %at#1] by (%c5, 7) : index
    %5 = affine.linearize_index disjoint [%at#1, %at#2] by (%n, 2) : index
    %entries = tensor.from_elements %0, %1, %2, %at#0, %at#1, %at#2, %4, %5 : tensor<8xindex>
    affine.for %j = 0 to 8 {
      %entry = tensor.extract %entries[%j] : tensor<8xindex>
      %number = arith.index_cast %entry : index to i64
      affine.store %number, %table[%i + 6, %j] : memref<12x8xi64>
    }
  }

  %f:4 = affine.parallel (%i, %j) = (0, max(1, symbol(%n) - 1)) to (symbol(%n), min(8, symbol(%n) + 4)) step (1, 2)
      reduce ("addf", "mulf", "maximumf", "minimumf") -> (f32, f32, f32, f32) {
    %a = affine.load %x[%i, %j] : memref<?x8xf32>
    affine.yield %a, %a, %a, %a : f32, f32, f32, f32
  }
  %g:4 = affine.parallel (%i) = (0) to (3) reduce ("addi", "muli", "andi", "ori") -> (i32, i32, i32, i32) {
    %a = affine.load %k[%i] : memref<8xi32>
    affine.yield %a, %a, %a, %a : i32, i32, i32, i32
  }
  %floats = tensor.from_elements %f#0, %f#1, %f#2, %f#3 : tensor<4xf32>
  %integers = tensor.from_elements %g#0, %g#1, %g#2, %g#3 : tensor<4xi32>
  %z = memref.alloc() : memref<8xf32>
  %m = memref.alloc() : memref<8xi32>
  affine.for %i = 0 to 8 {
    %j = affine.apply affine_map<(i) -> (i mod 4)>(%i)
    %a = tensor.extract %floats[%j] : tensor<4xf32>
    %b = tensor.extract %integers[%j] : tensor<4xi32>
    affine.store %a, %z[%i] : memref<8xf32>
    affine.store %b, %m[%i] : memref<8xi32>
  }
  return %y, %table, %z, %m : memref<8x8xf32>, memref<12x8xi64>, memref<8xf32>, memref<8xi32>
}
