// RUN: unspool-opt %s --approximate-math -o %t && filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt %t -o %t.upstream %}

// CHECK-LABEL:   @exp_is_eight_multiply_adds
// CHECK-COUNT-8: vector.fma
// CHECK-NOT:     vector.fma
// CHECK-NOT:     math.exp
// CHECK:         return
func.func @exp_is_eight_multiply_adds(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.exp %x fastmath<afn> : vector<8xf32>
  return %y : vector<8xf32>
}

// CHECK-LABEL: @only_extreme_exponents_are_scaled
// CHECK:       scf.if
// CHECK:       arith.select
// CHECK:       } else {
// CHECK-NOT:   arith.select
// CHECK:       return
func.func @only_extreme_exponents_are_scaled(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.exp %x : vector<8xf32>
  return %y : vector<8xf32>
}

// CHECK-LABEL:   @exact_exp_is_eight_multiply_adds_in_either_branch
// CHECK-COUNT-8: vector.fma
// CHECK-NOT:     vector.fma
// CHECK:         } else {
// CHECK-COUNT-8: vector.fma
// CHECK-NOT:     vector.fma
// CHECK-NOT:     math.exp
// CHECK:         return
func.func @exact_exp_is_eight_multiply_adds_in_either_branch(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.exp %x : vector<8xf32>
  return %y : vector<8xf32>
}

// The one choice that is left is where the argument saturates.
// CHECK-LABEL: @erf_beside_one_has_no_series_for_small_arguments
// CHECK:       arith.select
// CHECK-NOT:   arith.select
// CHECK:       return
func.func @erf_beside_one_has_no_series_for_small_arguments(%x: vector<8xf32>) -> vector<8xf32> {
  %c = arith.constant 1.0 : f32
  %one = vector.broadcast %c : f32 to vector<8xf32>
  %e = math.erf %x : vector<8xf32>
  %y = arith.addf %one, %e : vector<8xf32>
  return %y : vector<8xf32>
}

// CHECK-LABEL:   @erf_that_is_also_used_alone_keeps_it
// CHECK-COUNT-2: arith.select
// CHECK:         return
func.func @erf_that_is_also_used_alone_keeps_it(%x: vector<8xf32>) -> (vector<8xf32>, vector<8xf32>) {
  %c = arith.constant 1.0 : f32
  %one = vector.broadcast %c : f32 to vector<8xf32>
  %e = math.erf %x : vector<8xf32>
  %y = arith.addf %one, %e : vector<8xf32>
  return %y, %e : vector<8xf32>, vector<8xf32>
}

// CHECK-LABEL: @tile_is_flattened
// CHECK:       vector.shape_cast %x : vector<2x8xf32> to vector<16xf32>
// CHECK-NOT:   math.{{erf|tanh|log|exp}}
// CHECK:       return
func.func @tile_is_flattened(%x: vector<2x8xf32>) -> vector<2x8xf32> {
  %a = math.erf %x : vector<2x8xf32>
  %b = math.tanh %a : vector<2x8xf32>
  %c = math.log1p %b : vector<2x8xf32>
  %d = math.expm1 %c : vector<2x8xf32>
  return %d : vector<2x8xf32>
}

// CHECK-LABEL: @only_huge_angles_call_the_library
// CHECK-NOT:   math.sin
// CHECK:       %[[ANY:.*]] = vector.reduction <or>
// CHECK-NEXT:  scf.if %[[ANY]]
// CHECK-NEXT:  math.sin
func.func @only_huge_angles_call_the_library(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.sin %x : vector<8xf32>
  return %y : vector<8xf32>
}

// CHECK-LABEL: @scalars_and_doubles_stay_exact
// CHECK-NEXT:  math.exp %x : f32
// CHECK-NEXT:  math.exp %d : vector<4xf64>
func.func @scalars_and_doubles_stay_exact(%x: f32, %d: vector<4xf64>) -> (f32, vector<4xf64>) {
  %a = math.exp %x : f32
  %b = math.exp %d : vector<4xf64>
  return %a, %b : f32, vector<4xf64>
}
