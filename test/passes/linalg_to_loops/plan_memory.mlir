// RUN: unspool-opt %s --split-input-file --plan-memory -o %t && filecheck %s --input-file %t
// RUN: unspool-opt %t --split-input-file --plan-memory | diff %t -
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o %t.upstream %}

// CHECK-LABEL: @freed_memory_is_used_again
// CHECK-DAG:   %[[ZERO:.*]] = arith.constant 0 : index
// CHECK-DAG:   %[[NEXT:.*]] = arith.constant 128 : index
// CHECK:       %[[ARENA:.*]] = memref.alloc() {{.*}}unspool.arena{{.*}} : memref<192xi8>
// CHECK-NEXT:  %a = memref.view %[[ARENA]][%[[ZERO]]][]
// CHECK-NEXT:  %b = memref.view %[[ARENA]][%[[NEXT]]][]
// CHECK-NEXT:  %c = memref.view %[[ARENA]][%[[ZERO]]][]
// CHECK-NEXT:  %result = memref.alloc()
// CHECK-NEXT:  memref.dealloc %[[ARENA]]
// CHECK-NEXT:  return %result
func.func @freed_memory_is_used_again() -> memref<4xf32> {
  %a = memref.alloc() : memref<17xf32>
  %b = memref.alloc() : memref<3xi1>
  memref.dealloc %a : memref<17xf32>
  %c = memref.alloc() : memref<2x8xi64>
  %result = memref.alloc() : memref<4xf32>
  memref.dealloc %b : memref<3xi1>
  memref.dealloc %c : memref<2x8xi64>
  return %result : memref<4xf32>
}

// -----

// CHECK-LABEL: @unknown_sizes_share_a_slot
// CHECK:       arith.maxsi
// CHECK:       %[[ARENA:.*]] = memref.alloc(%{{.*}}) {{.*}}unspool.arena{{.*}} : memref<?xi8>
// CHECK:       %a = memref.view %[[ARENA]][%[[SLOT:.*]]][%n]
// CHECK:       %b = memref.view %[[ARENA]][%[[SLOT]]][%n, %n]
func.func @unknown_sizes_share_a_slot(%x: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %a = memref.alloc(%n) : memref<?x100xf32>
  memref.dealloc %a : memref<?x100xf32>
  %b = memref.alloc(%n, %n) : memref<?x?xf32>
  memref.dealloc %b : memref<?x?xf32>
  return
}

// -----

// CHECK-LABEL: @what_cannot_be_planned_stays
// CHECK-NOT:   unspool.arena
// CHECK-NOT:   memref.view
func.func @what_cannot_be_planned_stays(%x: memref<index>, %c: i1) {
  %n = memref.load %x[] : memref<index>
  %by_value = memref.alloc(%n) : memref<?xf32>
  memref.dealloc %by_value : memref<?xf32>
  %page_aligned = memref.alloc() {alignment = 4096 : i64} : memref<4xf32>
  memref.dealloc %page_aligned : memref<4xf32>
  scf.if %c {
    %nested = memref.alloc() : memref<4xf32>
    memref.dealloc %nested : memref<4xf32>
  }
  return
}
