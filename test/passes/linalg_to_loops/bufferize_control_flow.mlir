// RUN: unspool-opt %s --bufferize -o %t && filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt %t -o %t.upstream %}

// CHECK-LABEL: @conditional_scatter_copies_once
// CHECK:       %[[Y:.*]] = memref.alloc
// CHECK-NEXT:  "memref.copy"(%x, %[[Y]])
// CHECK-NEXT:  scf.for %i = %c0 to %n step %c1 {
// CHECK-NEXT:    %wanted = memref.load %mask[%i]
// CHECK-NEXT:    scf.if %wanted {
// CHECK-NEXT:      memref.store %v, %[[Y]][%i]
// CHECK-NOT:   memref.
// CHECK:       return %[[Y]]
func.func @conditional_scatter_copies_once(%x: tensor<?xf32>, %mask: tensor<?xi1>, %v: f32, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> (tensor<?xf32>) {
    %wanted = tensor.extract %mask[%i] : tensor<?xi1>
    %next = scf.if %wanted -> (tensor<?xf32>) {
      %u = tensor.insert %v into %t[%i] : tensor<?xf32>
      scf.yield %u : tensor<?xf32>
    } else {
      scf.yield %t : tensor<?xf32>
    }
    scf.yield %next : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @growing_tensor_frees_the_previous_one
// CHECK:       scf.for {{.*}} iter_args(%t = %{{.*}}) -> (memref<?xf32>)
// CHECK:         %[[NEXT:.*]] = memref.alloc(%
// CHECK-NOT:     memref.copy
// CHECK:         memref.dealloc %t
// CHECK-NEXT:    scf.yield %[[NEXT]]
func.func @growing_tensor_frees_the_previous_one(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> (tensor<?xf32>) {
    %longer = tensor.concat dim(0) %t, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %longer : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @loop_does_not_update_what_it_captures
// CHECK:       %[[A:.*]] = memref.alloc
// CHECK:       "memref.copy"(%[[A]], %[[B:.*]]) :
// CHECK:         memref.load %[[A]]
// CHECK-NEXT:    memref.store %{{.*}}, %[[B]]
// CHECK-NEXT:  }
// CHECK-NEXT:  memref.dealloc %[[A]]
func.func @loop_does_not_update_what_it_captures(%v: f32, %n: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = tensor.splat %v : tensor<4xf32>
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%t = %a) -> (tensor<4xf32>) {
    %old = tensor.extract %a[%c0] : tensor<4xf32>
    %u = tensor.insert %old into %t[%i] : tensor<4xf32>
    scf.yield %u : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @buffer_read_in_a_branch_is_freed_after_it
// CHECK:       %[[A:.*]] = memref.alloc
// CHECK-NOT:   memref.dealloc
// CHECK:       scf.yield %v
// CHECK-NEXT:  }
// CHECK-NEXT:  memref.dealloc %[[A]]
func.func @buffer_read_in_a_branch_is_freed_after_it(%v: f32, %c: i1, %i: index) -> f32 {
  %a = tensor.splat %v : tensor<4xf32>
  %r = scf.if %c -> (f32) {
    %e = tensor.extract %a[%i] : tensor<4xf32>
    scf.yield %e : f32
  } else {
    scf.yield %v : f32
  }
  return %r : f32
}

// CHECK-LABEL: @execute_region_is_inlined
// CHECK-NOT:   scf.execute_region
// CHECK:       cf.assert %c, "checked"
// CHECK-NOT:   memref.copy
// CHECK:       return
func.func @execute_region_is_inlined(%v: f32, %c: i1) -> tensor<1xf32> {
  %r = scf.execute_region -> (tensor<1xf32>) {
    cf.assert %c, "checked"
    %a = tensor.from_elements %v : tensor<1xf32>
    scf.yield %a : tensor<1xf32>
  }
  return %r : tensor<1xf32>
}
