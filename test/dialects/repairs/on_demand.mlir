// RUN: %roundtrip | filecheck %s
// RUN: %if mlir-opt %{ %mlir-opt %t.custom > %t.upstream %}

// CHECK-LABEL: @hints
// CHECK-NEXT: arith.truncf %f toward_zero fastmath<contract> : f32 to f16
// CHECK-NEXT: arith.trunci %k overflow<nsw> : i32 to i8
// CHECK-NEXT: arith.shrui %k, %k exact {mine} : i32
// CHECK-NEXT: arith.scaling_truncf %f, %e : f32, f8E8M0FNU to f4E2M1FN
// CHECK-NEXT: math.isnan %f {fastmath = #arith.fastmath<afn>} : f32
// CHECK-NEXT: math.clampf %f to [%f, %f] fastmath<afn> : f32
func.func @hints(%f: f32, %k: i32, %e: f8E8M0FNU) {
  %0 = arith.truncf %f toward_zero fastmath<contract> : f32 to f16
  %1 = arith.trunci %k overflow<nsw> : i32 to i8
  %2 = arith.shrui %k, %k exact {mine} : i32
  %3 = arith.scaling_truncf %f, %e : f32, f8E8M0FNU to f4E2M1FN
  %4 = math.isnan %f {fastmath = #arith.fastmath<afn>} : f32
  %5 = math.clampf %f to [%f, %f] fastmath<afn> : f32
  return
}

// CHECK-LABEL: @loops
// CHECK-NEXT: scf.forall (%i) = (0) to (%n) step (1) {
// CHECK-NEXT: } {mine}
// CHECK:      affine.load %m[(%j + symbol(%n))] : memref<8xf32>
// CHECK:      index.cmp ult(%n, %n)
func.func @loops(%n: index, %m: memref<8xf32>) {
  scf.forall (%i) in (%n) {} {mine}
  affine.for %j = 0 to 4 {
    %0 = affine.load %m[%j + symbol(%n)] : memref<8xf32>
  }
  %1 = index.cmp ult(%n, %n)
  return
}

// CHECK-LABEL: @tensors
// CHECK-NEXT: tensor.gather %x[%at] gather_dims([0]) : (tensor<8xf32>, tensor<3x1xi32>) -> tensor<3xf32>
// CHECK-NEXT: tensor.scatter %0 into %x[%at] scatter_dims([0]) unique
// CHECK-NEXT: tensor.bitcast %x : tensor<8xf32> to tensor<?xui32>
func.func @tensors(%x: tensor<8xf32>, %at: tensor<3x1xi32>) {
  %0 = tensor.gather %x[%at] gather_dims([0]) : (tensor<8xf32>, tensor<3x1xi32>) -> tensor<3xf32>
  %1 = tensor.scatter %0 into %x[%at] scatter_dims([0]) unique : (tensor<3xf32>, tensor<8xf32>, tensor<3x1xi32>) -> tensor<8xf32>
  %2 = tensor.bitcast %x : tensor<8xf32> to tensor<?xui32>
  return
}
