// RUN: unspool-opt %s --bufferize -o %t && filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt %t -o %t.upstream %}
// RUN: %if mlir-opt %{ unspool-opt %t -p linalg-to-plain-loops,plan-threads,plan-memory | %mlir-opt -o %t.upstream %}

#id = affine_map<(i) -> (i)>
#rows = affine_map<(i, j) -> (i, j)>
#columns = affine_map<(i, j) -> (j, i)>

// CHECK:       memref.global "private" constant @constant_0 : memref<2xf32> = dense<[1.{{.*}}]> {alignment = 64 : i64}
// CHECK-NOT:   memref.global
// CHECK-LABEL: @equal_constants_share_a_global
// CHECK:       memref.get_global @constant_0
// CHECK:       memref.get_global @constant_0
// CHECK-NOT:   memref.dealloc
func.func @equal_constants_share_a_global(%i: index) -> (f32, f32) {
  %a = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %b = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %x = tensor.extract %a[%i] : tensor<2xf32>
  %y = tensor.extract %b[%i] : tensor<2xf32>
  return %x, %y : f32, f32
}

// CHECK-LABEL: @results_are_distinct_allocations
// CHECK-SAME:  (%x: memref<?xf32> {onnx.name = "x"}, %v: f32) -> (memref<?xf32> {onnx.name = "y"},
// CHECK:       %[[S:.*]] = memref.alloc() {{.*}} : memref<1xf32>
// CHECK:       %[[X:.*]] = memref.alloc(%
// CHECK-NEXT:  "memref.copy"(%x, %[[X]])
// CHECK-NEXT:  %[[T:.*]] = memref.alloc()
// CHECK-NEXT:  "memref.copy"(%[[S]], %[[T]])
// CHECK-NEXT:  return %[[X]], %[[S]], %[[T]]
func.func @results_are_distinct_allocations(%x: tensor<?xf32> {onnx.name = "x"}, %v: f32)
    -> (tensor<?xf32> {onnx.name = "y"}, tensor<1xf32>, tensor<1xf32>) {
  %s = tensor.from_elements %v : tensor<1xf32>
  return %x, %s, %s : tensor<?xf32>, tensor<1xf32>, tensor<1xf32>
}

// CHECK-LABEL: @elementwise_op_reuses_its_dying_input
// CHECK:       %[[A:.*]] = memref.alloc
// CHECK-NEXT:  linalg.generic {{.*}} ins(%x : memref<8xf32>) outs(%[[A]] :
// CHECK-NOT:   memref.alloc
// CHECK:       linalg.generic {{.*}} ins(%[[A]] : memref<8xf32>) outs(%[[A]] :
// CHECK-NOT:   memref.dealloc
// CHECK:       return %[[A]]
func.func @elementwise_op_reuses_its_dying_input(%x: tensor<8xf32>) -> tensor<8xf32> {
  %e = tensor.empty() : tensor<8xf32>
  %a = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]} ins(%x : tensor<8xf32>) outs(%e : tensor<8xf32>) {
  ^bb0(%v: f32, %o: f32):
    %r = arith.negf %v : f32
    linalg.yield %r : f32
  } -> tensor<8xf32>
  %b = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]} ins(%a : tensor<8xf32>) outs(%e : tensor<8xf32>) {
  ^bb0(%v: f32, %o: f32):
    %r = math.exp %v : f32
    linalg.yield %r : f32
  } -> tensor<8xf32>
  return %b : tensor<8xf32>
}

// CHECK-LABEL: @transpose_does_not_run_in_place
// CHECK:       %[[A:.*]] = memref.alloc
// CHECK:       %[[B:.*]] = memref.alloc
// CHECK-NEXT:  linalg.generic {{.*}} ins(%[[A]] : {{.*}}) outs(%[[B]] :
// CHECK:       memref.dealloc %[[A]]
// CHECK-NEXT:  return %[[B]]
func.func @transpose_does_not_run_in_place(%v: f32) -> tensor<4x4xf32> {
  %a = tensor.splat %v : tensor<4x4xf32>
  %b = linalg.generic {indexing_maps = [#columns, #rows], iterator_types = ["parallel", "parallel"]} ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) {
  ^bb0(%x: f32, %o: f32):
    linalg.yield %x : f32
  } -> tensor<4x4xf32>
  return %b : tensor<4x4xf32>
}

// CHECK-LABEL: @live_alias_forces_a_copy
// CHECK:       %[[A:.*]] = memref.alloc
// CHECK:       %[[VIEW:.*]] = memref.reinterpret_cast %[[A]] to offset: [0], sizes: [4], strides: [1]
// CHECK-NEXT:  %[[B:.*]] = memref.alloc
// CHECK-NEXT:  "memref.copy"(%[[A]], %[[B]])
// CHECK-NEXT:  memref.store %w, %[[B]]
// CHECK-NEXT:  return %[[VIEW]], %[[B]]
func.func @live_alias_forces_a_copy(%v: f32, %w: f32, %i: index) -> (tensor<4xf32>, tensor<2x2xf32>) {
  %a = tensor.splat %v : tensor<2x2xf32>
  %flat = tensor.collapse_shape %a [[0, 1]] : tensor<2x2xf32> into tensor<4xf32>
  %b = tensor.insert %w into %a[%i, %i] : tensor<2x2xf32>
  return %flat, %b : tensor<4xf32>, tensor<2x2xf32>
}

// CHECK-LABEL: @reshapes_are_views
// CHECK-NOT:   memref.alloc
// CHECK:       memref.reinterpret_cast %x to offset: [0], sizes: [%{{.*}}, 3, %{{.*}}], strides: [%{{.*}}, %{{.*}}, 1]
// CHECK-NOT:   memref.alloc
// CHECK:       return
func.func @reshapes_are_views(%x: tensor<?x6xf32>, %n: index, %m: index) -> f32 {
  %c3 = arith.constant 3 : index
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x6xf32> into tensor<?xf32>
  %shape = tensor.from_elements %n, %c3, %m : tensor<3xindex>
  %cube = tensor.reshape %flat(%shape) : (tensor<?xf32>, tensor<3xindex>) -> tensor<?x3x?xf32>
  %v = tensor.extract %cube[%n, %n, %n] : tensor<?x3x?xf32>
  return %v : f32
}

func.func private @kernel(%in: memref<6xf32>, %out: memref<6xf32>) {
  "memref.copy"(%in, %out) : (memref<6xf32>, memref<6xf32>) -> ()
  return
}

// CHECK-LABEL: @buffers_of_kernels_are_adopted
// CHECK:       %[[IN:.*]] = memref.reinterpret_cast %x
// CHECK-NEXT:  %a = memref.alloc
// CHECK-NEXT:  func.call @kernel(%[[IN]], %a)
// CHECK-NEXT:  %b = memref.alloc
// CHECK-NEXT:  func.call @kernel(%a, %b)
// CHECK-NEXT:  memref.dealloc %a
// CHECK-NEXT:  memref.store %v, %b
// CHECK-NEXT:  return %b
func.func @buffers_of_kernels_are_adopted(%x: tensor<2x3xf32>, %v: f32, %i: index) -> tensor<6xf32> {
  %xb = bufferization.to_buffer %x read_only : tensor<2x3xf32> to memref<2x3xf32>
  %in = memref.reinterpret_cast %xb to offset: [0], sizes: [6], strides: [1] : memref<2x3xf32> to memref<6xf32>
  %a = memref.alloc() : memref<6xf32>
  func.call @kernel(%in, %a) : (memref<6xf32>, memref<6xf32>) -> ()
  %at = bufferization.to_tensor %a restrict writable : memref<6xf32> to tensor<6xf32>
  %ab = bufferization.to_buffer %at read_only : tensor<6xf32> to memref<6xf32>
  %b = memref.alloc() : memref<6xf32>
  func.call @kernel(%ab, %b) : (memref<6xf32>, memref<6xf32>) -> ()
  %bt = bufferization.to_tensor %b restrict writable : memref<6xf32> to tensor<6xf32>
  %y = tensor.insert %v into %bt[%i] : tensor<6xf32>
  return %y : tensor<6xf32>
}

// CHECK-LABEL: @function_on_memrefs_is_left_alone
// CHECK-NEXT:  %unfreed = memref.alloc
// CHECK-NEXT:  return
func.func @function_on_memrefs_is_left_alone() {
  %unfreed = memref.alloc() : memref<6xf32>
  return
}
