// Control flow on buffers. The first loop is long enough for threads, and the second for vectors.
func.func @main(%x: memref<300x400xi32>) -> (memref<300x400xi32>, memref<100xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c9 = arith.constant 9 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %y = memref.alloc() : memref<300x400xi32>
  %z = memref.alloc() : memref<100xi32>
  %aligned = memref.assume_alignment %x, 4 : memref<300x400xi32>
  scf.forall (%i, %j) in (300, 400) {
    %a = memref.load %aligned[%i, %j] : memref<300x400xi32>
    %b = arith.muli %a, %a : i32
    memref.store %b, %y[%i, %j] : memref<300x400xi32>
  }
  scf.forall (%i) in (100) {
    %a = memref.load %x[%c1, %i] : memref<300x400xi32>
    memref.store %a, %z[%i] : memref<100xi32>
  }
  %sum, %most = scf.parallel (%i, %j) = (%c0, %c1) to (%c9, %c9) step (%c1, %c3) init (%one, %zero) -> (i32, i32) {
    %a = memref.load %x[%i, %j] : memref<300x400xi32>
    scf.reduce(%a, %a : i32, i32) {
    ^add(%p: i32, %q: i32):
      %r = arith.addi %p, %q : i32
      scf.reduce.return %r : i32
    }, {
    ^max(%p: i32, %q: i32):
      %r = arith.maxsi %p, %q : i32
      scf.reduce.return %r : i32
    }
  }
  scf.for %i = %c0 to %c9 step %c1 {
    %picked = scf.index_switch %i -> i32
    case 7 { scf.yield %sum : i32 }
    case 2 { scf.yield %most : i32 }
    case 3 {
      %rank = memref.rank %x : memref<300x400xi32>
      %axes = arith.index_cast %rank : index to i32
      scf.yield %axes : i32
    }
    default {
      %both = scf.execute_region -> i32 {
        %a = arith.subi %sum, %most : i32
        scf.yield %a : i32
      }
      scf.yield %both : i32
    }
    memref.store %picked, %z[%i] : memref<100xi32>
  }
  %copied = memref.alloca_scope -> i32 {
    %scratch = memref.alloca() : memref<100xi32>
    memref.copy %z, %scratch : memref<100xi32> to memref<100xi32>
    %open = memref.cast %scratch : memref<100xi32> to memref<?xi32>
    %a = memref.load %open[%c3] : memref<?xi32>
    memref.alloca_scope.return %a : i32
  }
  %unused = ub.poison : i32
  %true = arith.constant true
  %chosen = arith.select %true, %copied, %unused : i32
  memref.store %chosen, %z[%c9] : memref<100xi32>
  return %y, %z : memref<300x400xi32>, memref<100xi32>
}
