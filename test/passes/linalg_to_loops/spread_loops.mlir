// RUN: unspool-opt %s -p 'set-target{cpu=avx2},spread-loops' -o %t && filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt %t -o %t.upstream %}

// CHECK-LABEL: @rows_get_threads_and_columns_get_vectors
// CHECK:       scf.parallel
// CHECK:       scf.for {{.*}} to %[[END:.*]] step
// CHECK:       vector.load {{.*}} vector<8xf32>
// CHECK:       memref.load %scales
// CHECK:       arith.mulf {{.*}} : vector<8xf32>
// CHECK:       vector.store
// CHECK:       scf.for {{.*}} = %[[END]] to %n
// CHECK:       arith.mulf {{.*}} : f32
// CHECK-NOT:   unspool.independent
func.func @rows_get_threads_and_columns_get_vectors(%x: memref<?x?xf32>, %scales: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %row = %c0 to %n step %c1 {
    scf.for %i = %c0 to %n step %c1 {
      %at = arith.addi %i, %c1 : index
      %a = memref.load %x[%row, %at] : memref<?x?xf32>
      %b = memref.load %scales[%row] : memref<?xf32>
      %c = arith.mulf %a, %b : f32
      memref.store %c, %x[%row, %at] : memref<?x?xf32>
    } {unspool.independent}
  } {unspool.independent}
  return
}

// CHECK-LABEL: @a_flag_is_joined_across_lanes
// CHECK:       arith.ori {{.*}} : vector<8xi1>
// CHECK:       %[[ANY:.*]] = vector.reduction <or>
// CHECK:       iter_args(%seen = %[[ANY]])
func.func @a_flag_is_joined_across_lanes(%x: memref<?xf32>, %most: f32, %n: index, %start: i1) -> i1 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %found = scf.for %i = %c0 to %n step %c1 iter_args(%seen = %start) -> (i1) {
    %a = memref.load %x[%i] : memref<?xf32>
    %exceeds = arith.cmpf ogt, %a, %most : f32
    %either = arith.ori %seen, %exceeds : i1
    scf.yield %either : i1
  } {unspool.independent}
  return %found : i1
}

// CHECK-LABEL: @unmarked_strided_and_summing_loops_stay
// CHECK-NOT:   {{vector|scf.parallel}}
// CHECK:       return
func.func @unmarked_strided_and_summing_loops_stay(%x: memref<?x?xf32>, %n: index, %zero: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %row = %c0 to %n step %c1 {
    scf.for %i = %c0 to %n step %c1 {
      memref.store %zero, %x[%i, %row] : memref<?x?xf32>
    } {unspool.independent}
  }
  %total = scf.for %row = %c0 to %n step %c1 iter_args(%outer = %zero) -> (f32) {
    %sum = scf.for %i = %c0 to %n step %c1 iter_args(%inner = %outer) -> (f32) {
      %a = memref.load %x[%row, %i] : memref<?x?xf32>
      %more = arith.addf %inner, %a : f32
      scf.yield %more : f32
    } {unspool.independent}
    scf.yield %sum : f32
  } {unspool.independent}
  return %total : f32
}
