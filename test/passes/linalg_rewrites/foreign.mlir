// RUN: unspool-opt %s --expand-foreign-ops --split-input-file | filecheck %s
// RUN: %if mlir-opt %{ unspool-opt %s --expand-foreign-ops --split-input-file | %mlir-opt --split-input-file > %t %}

// CHECK-LABEL: @scalar_ports(
// CHECK-SAME:  tensor<f32>) -> tensor<f32>
// CHECK:       tensor.extract %{{.*}}[] : tensor<f32>
// CHECK:       tensor.from_elements %{{.*}} : tensor<f32>
// CHECK:       @only_the_model_has_ports(%x: f32) -> f32
func.func @scalar_ports(%x: f32) -> f32 {
  %y = func.call @only_the_model_has_ports(%x) : (f32) -> f32
  return %y : f32
}
func.func private @only_the_model_has_ports(%x: f32) -> f32 {
  return %x : f32
}

// -----

// CHECK-LABEL: @scalars_among_buffers(
// CHECK-SAME:  memref<4xf32>, %{{.*}}: memref<index>) -> memref<f32>
// CHECK-NOT:   tensor
func.func @scalars_among_buffers(%x: memref<4xf32>, %i: index) -> f32 {
  %y = memref.load %x[%i] : memref<4xf32>
  return %y : f32
}

// -----

// CHECK-LABEL: @complex_ports(
// CHECK-SAME:  tensor<?x2xf64> {onnx.part = "pairs"}) -> (tensor<?x2xf64> {onnx.part = "pairs"})
// CHECK-NOT:   complex<
func.func @complex_ports(%z: tensor<?xcomplex<f64>>) -> tensor<?xcomplex<f64>> {
  return %z : tensor<?xcomplex<f64>>
}

// -----

// CHECK-LABEL: @forall_inserts_in_order(
// CHECK:       scf.for %[[I:.*]] = {{.*}} iter_args(%[[OUT:.*]] = %x)
// CHECK-NEXT:    %[[NEXT:.*]] = tensor.insert_slice %tile into %[[OUT]][%[[I]]] [2] [1]
// CHECK-NEXT:    scf.yield %[[NEXT]]
// CHECK-NEXT:  } {unspool.independent}
func.func private @forall_inserts_in_order(%x: tensor<8xf32>, %tile: tensor<2xf32>) -> tensor<8xf32> {
  %y = scf.forall (%i) = (0) to (8) step (2) shared_outs(%out = %x) -> tensor<8xf32> {
    scf.forall.in_parallel { tensor.parallel_insert_slice %tile into %out[%i] [2] [1] : tensor<2xf32> into tensor<8xf32> }
  }
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @only_a_parallel_loop_that_reduces_is_sequential(
// CHECK:       scf.parallel
// CHECK:       scf.for {{.*}} iter_args(%[[SUM:.*]] = %f)
// CHECK-NEXT:    arith.addf %[[SUM]], %f
// CHECK-NOT:   unspool.independent
func.func private @only_a_parallel_loop_that_reduces_is_sequential(%m: memref<8xf32>, %n: index, %f: f32) -> f32 {
  scf.parallel (%i) = (%n) to (%n) step (%n) { memref.store %f, %m[%i] : memref<8xf32> }
  %sum = scf.parallel (%i) = (%n) to (%n) step (%n) init (%f) -> f32 {
    scf.reduce(%f : f32) { ^add(%a: f32, %b: f32): %c = arith.addf %a, %b : f32  scf.reduce.return %c : f32 }
  }
  return %sum : f32
}

// CHECK-LABEL: @a_switch(
// CHECK:       scf.if
// CHECK-NEXT:    scf.yield %b
// CHECK-NEXT:  } else {
// CHECK-NEXT:    scf.yield %a
func.func private @a_switch(%i: index, %a: f32, %b: f32) -> f32 {
  %y = scf.index_switch %i -> f32 case 5 { scf.yield %a : f32 } default { scf.yield %b : f32 }
  return %y : f32
}

// CHECK-LABEL: @an_affine_nest(
// CHECK:       %[[END:.*]] = affine.min
// CHECK:       scf.for %{{.*}} to %[[END]]
// CHECK:         arith.cmpi sge
// CHECK:         scf.if
// CHECK-NEXT:      %[[AT:.*]] = affine.apply
// CHECK-NEXT:      memref.store %f, %m[%[[AT]]]
func.func private @an_affine_nest(%m: memref<8xf32>, %n: index, %f: f32) {
  affine.for %i = 0 to min affine_map<()[n] -> (n, 8)>()[%n] {
    affine.if affine_set<(i) : (i - 1 >= 0)>(%i) { affine.store %f, %m[%i - 1] : memref<8xf32> }
  }
  return
}

// CHECK-LABEL: @indices(
// CHECK:       %[[WIDE:.*]] = arith.extui %k : i32 to i64
// CHECK-NEXT:  %[[I:.*]] = arith.index_cast %[[WIDE]]
// CHECK-NEXT:  %[[ROW:.*]] = arith.divui %[[I]], %n
// CHECK-NEXT:  arith.floordivsi %[[ROW]], %n
func.func private @indices(%k: i32, %n: index) -> index {
  %i = index.castu %k : i32 to index
  %j = index.divu %i, %n
  %row, %column = affine.delinearize_index %j into (%n) : index, index
  return %row : index
}

// -----

// CHECK-LABEL: @a_whole_tensor(
// CHECK:       linalg.generic {{.*}} ins(%x : tensor<?xf32>)
// CHECK:         arith.mulf %[[A:.*]], %[[A]] fastmath<contract> : f32
// CHECK:       linalg.generic
// CHECK:         arith.cmpf une
func.func private @a_whole_tensor(%x: tensor<?xf32>) -> tensor<?xi1> {
  %y = arith.mulf %x, %x fastmath<contract> : tensor<?xf32>
  %z = math.isnan %y : tensor<?xf32>
  return %z : tensor<?xi1>
}

// CHECK-LABEL: @generated_and_gathered(
// CHECK:       linalg.generic
// CHECK:         linalg.index 0
// CHECK:       linalg.generic
// CHECK:         %[[AT:.*]] = tensor.extract %{{.*}} : tensor<3x1xindex>
// CHECK-NEXT:    tensor.extract %x[%[[AT]]]
// CHECK:       scf.for
// CHECK:         tensor.insert
func.func private @generated_and_gathered(%x: tensor<8xf32>) -> tensor<8xf32> {
  %at = tensor.generate { ^at(%i: index, %j: index): tensor.yield %i : index } : tensor<3x1xindex>
  %some = tensor.gather %x[%at] gather_dims([0]) : (tensor<8xf32>, tensor<3x1xindex>) -> tensor<3xf32>
  %y = tensor.scatter %some into %x[%at] scatter_dims([0]) unique : (tensor<3xf32>, tensor<8xf32>, tensor<3x1xindex>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @a_clamp(
// CHECK-NEXT:  %[[CAPPED:.*]] = arith.minimumf %x, %high
// CHECK-NEXT:  arith.maximumf %[[CAPPED]], %low
func.func private @a_clamp(%x: f32, %low: f32, %high: f32) -> f32 {
  %y = math.clampf %x to [%low, %high] : f32
  return %y : f32
}

// -----

// CHECK-LABEL: @each_half_is_rounded(
// CHECK-NEXT:  %[[X:.*]] = arith.extf %x : bf16 to f32
// CHECK-NEXT:  %[[SUM:.*]] = arith.addf %[[X]], %[[X]] : f32
// CHECK-NEXT:  %[[ROUNDED:.*]] = arith.truncf %[[SUM]] : f32 to bf16
// CHECK-NEXT:  arith.select %b, %[[ROUNDED]], %x : bf16
func.func private @each_half_is_rounded(%x: bf16, %b: i1) -> bf16 {
  %sum = arith.addf %x, %x : bf16
  %y = arith.select %b, %sum, %x : bf16
  return %y : bf16
}

// CHECK-LABEL: @only_a_named_op_that_sums_halves_is_spelled_out(
// CHECK-NEXT:  linalg.dot
// CHECK-NEXT:  linalg.generic
func.func private @only_a_named_op_that_sums_halves_is_spelled_out(%x: tensor<4xf16>, %s: tensor<f32>, %h: tensor<f16>) -> (tensor<f32>, tensor<f16>) {
  %wide = linalg.dot ins(%x, %x : tensor<4xf16>, tensor<4xf16>) outs(%s : tensor<f32>) -> tensor<f32>
  %half = linalg.dot ins(%x, %x : tensor<4xf16>, tensor<4xf16>) outs(%h : tensor<f16>) -> tensor<f16>
  return %wide, %half : tensor<f32>, tensor<f16>
}

// -----

// CHECK-LABEL: @four_bits(
// CHECK-SAME:  %x: i8 {onnx.type = i4}
// CHECK:       %[[HIGH:.*]] = arith.shli %x
// CHECK-NEXT:  %[[SIGNED:.*]] = arith.shrsi %[[HIGH]]
// CHECK-NEXT:  arith.extsi %[[SIGNED]] : i8 to i32
// CHECK:       arith.constant dense<[15, 7]> : tensor<2xi8>
func.func private @four_bits(%x: i4) -> (i32, tensor<2xi4>) {
  %y = arith.extsi %x : i4 to i32
  %c = arith.constant dense<[-1, 7]> : tensor<2xi4>
  return %y, %c : i32, tensor<2xi4>
}

// CHECK-LABEL: @a_sign_is_only_in_the_port(
// CHECK-SAME:  %x: tensor<4xi8> {onnx.type = ui8}
// CHECK-NEXT:  return %x
func.func private @a_sign_is_only_in_the_port(%x: tensor<4xui8>) -> tensor<4xi8> {
  %y = builtin.unrealized_conversion_cast %x : tensor<4xui8> to tensor<4xi8>
  return %y : tensor<4xi8>
}

// -----

!v = tensor<4xcomplex<f32>>
!s = tensor<complex<f32>>

// CHECK-LABEL: @two_parts(
// CHECK-SAME:  %[[RE:.*]]: tensor<4xf32>, %[[IM:.*]]: tensor<4xf32>, %i: index) -> (f32, f32)
// CHECK-NEXT:  %[[X:.*]] = tensor.extract %[[RE]][%i]
// CHECK-NEXT:  %[[Y:.*]] = tensor.extract %[[IM]][%i]
// CHECK-NEXT:  %[[MINUS:.*]] = arith.negf %[[Y]]
// CHECK-NEXT:  return %[[X]], %[[MINUS]]
func.func private @two_parts(%z: tensor<4xcomplex<f32>>, %i: index) -> complex<f32> {
  %a = tensor.extract %z[%i] : tensor<4xcomplex<f32>>
  %b = complex.conj %a : complex<f32>
  return %b : complex<f32>
}

// CHECK-LABEL: @only_a_reduction_keeps_its_parts_together(
// CHECK:       linalg.generic {{.*}} outs(%{{[^,]*}} : tensor<4xf32>)
// CHECK:       linalg.generic {{.*}} outs(%{{[^,]*}} : tensor<4xf32>)
// CHECK:       linalg.generic {{.*}} : tensor<f32>, tensor<f32>)
func.func private @only_a_reduction_keeps_its_parts_together(%z: !v, %start: !s) -> !s {
  %squares = linalg.mul ins(%z, %z : !v, !v) outs(%z : !v) -> !v
  %sum = linalg.dot ins(%squares, %z : !v, !v) outs(%start : !s) -> !s
  return %sum : !s
}

// -----

// Nothing here is foreign, so even what is dead stays.
// CHECK-LABEL: @native(
// CHECK-NEXT:  arith.constant dense<1.000000e+00> : tensor<4xf16>
// CHECK-NEXT:  linalg.copy
// CHECK-NEXT:  return
func.func @native(%x: tensor<4xf16>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %dead = arith.constant dense<1.0> : tensor<4xf16>
  %z = linalg.copy ins(%x : tensor<4xf16>) outs(%y : tensor<4xf32>) -> tensor<4xf32>
  return %z : tensor<4xf32>
}
