// RUN: unspool-opt %s -p 'set-target{cpu=avx2},plan-threads{grain=100 tasks=8}' -o %t && filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt %t -o %t.upstream %}

// CHECK-LABEL: @small_loop_becomes_sequential
// CHECK-NOT:   scf.parallel
// CHECK:       scf.for %{{.*}} = %c0 to %n step %c1
func.func @small_loop_becomes_sequential(%y: memref<?xf32>, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 150 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    memref.store %v, %y[%i] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @large_loop_is_chunked_around_its_scratch
// CHECK:       %[[TASKS:.*]] = arith.constant 8 : index
// CHECK:       scf.parallel (%{{.*}}) = (%{{.*}}) to (%[[TASKS]])
// CHECK:         %scratch = memref.alloc
// CHECK-NEXT:    scf.for %[[I:.*]] = %{{.*}} to
// CHECK-NEXT:      %varying = memref.alloc(%[[I]])
// CHECK-NEXT:      memref.store
// CHECK-NEXT:      memref.dealloc %varying
// CHECK-NEXT:    }
// CHECK-NEXT:    memref.dealloc %scratch
func.func @large_loop_is_chunked_around_its_scratch(%v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1001 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %scratch = memref.alloc(%n) : memref<?xf32>
    %varying = memref.alloc(%i) : memref<?xf32>
    memref.store %v, %scratch[%i] : memref<?xf32>
    memref.dealloc %varying : memref<?xf32>
    memref.dealloc %scratch : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @unknown_size_is_cut_at_run_time
// CHECK:       arith.minsi
// CHECK:       scf.parallel
// CHECK:       scf.for
// CHECK-NEXT:  memref.store
// CHECK-NOT:   memref.store
func.func @unknown_size_is_cut_at_run_time(%y: memref<?xf32>, %v: f32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    memref.store %v, %y[%i] : memref<?xf32>
  }
  return
}

// A triangular inner loop counts by its longest run, 600.
// CHECK-LABEL: @few_heavy_items_stay_tasks_and_the_nested_loop_does_not
// CHECK:       scf.parallel (%i) = (%c0) to (%n) step (%c1)
// CHECK-NEXT:    %stop =
// CHECK-NEXT:    scf.for %{{.*}} = %c0 to %stop
func.func @few_heavy_items_stay_tasks_and_the_nested_loop_does_not(%y: memref<?x?xf32>, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 7 : index
  %c100 = arith.constant 100 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %stop = arith.muli %i, %c100 : index
    scf.parallel (%j) = (%c0) to (%stop) step (%c1) {
      memref.store %v, %y[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// CHECK-LABEL: func.func private @called_from_a_task
// CHECK-NOT:   scf.parallel
// CHECK-LABEL: @work_of_a_call_counts
// CHECK:       scf.parallel (%i)
// CHECK-NEXT:    func.call
func.func private @called_from_a_task(%y: memref<?x?xf32>, %v: f32, %i: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  scf.parallel (%j) = (%c0) to (%n) step (%c1) {
    memref.store %v, %y[%i, %j] : memref<?x?xf32>
  }
  return
}

func.func @work_of_a_call_counts(%y: memref<?x?xf32>, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 3 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    func.call @called_from_a_task(%y, %v, %i) : (memref<?x?xf32>, f32, index) -> ()
  }
  return
}

// A copy has few instructions, but waits for each cache line.
// CHECK-LABEL: @a_short_copy_is_shared
// CHECK:       scf.parallel
// CHECK:       scf.for
// CHECK-NEXT:  vector.load
func.func @a_short_copy_is_shared(%x: memref<512xf32>, %y: memref<512xf32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %end = arith.constant 512 : index
  scf.parallel (%i) = (%c0) to (%end) step (%c16) {
    %line = vector.load %x[%i] : memref<512xf32>, vector<16xf32>
    vector.store %line, %y[%i] : memref<512xf32>, vector<16xf32>
  }
  return
}
