// RUN: unspool-opt %s --split-input-file --widen-booleans | filecheck %s

// CHECK-LABEL: @vectors_of_booleans
// CHECK-SAME:  memref<8xi8> {onnx.type = i1}
// CHECK:       %[[BYTES:.*]] = vector.load {{.*}} : memref<8xi8>, vector<8xi8>
// CHECK:       %[[FLAGS:.*]] = arith.cmpi ne, %[[BYTES]]
// CHECK:       %[[WIDE:.*]] = arith.extui %[[FLAGS]] : vector<8xi1> to vector<8xi8>
// CHECK:       vector.store %[[WIDE]]
func.func @vectors_of_booleans(%x: memref<8xi1>) -> memref<8xi1> {
  %c0 = arith.constant 0 : index
  %y = memref.alloc() : memref<8xi1>
  %flags = vector.load %x[%c0] : memref<8xi1>, vector<8xi1>
  vector.store %flags, %y[%c0] : memref<8xi1>, vector<8xi1>
  return %y : memref<8xi1>
}

// -----

// CHECK-LABEL: @scalars_mean_the_same_upstream
// CHECK-NOT:   i8
// CHECK:       return
func.func @scalars_mean_the_same_upstream(%x: memref<i1>) -> memref<i1> {
  %y = memref.alloc() : memref<i1>
  %flag = memref.load %x[] : memref<i1>
  memref.store %flag, %y[] : memref<i1>
  return %y : memref<i1>
}
