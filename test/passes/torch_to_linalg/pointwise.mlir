// RUN: unspool-opt %s --convert-torch-to-linalg -o %t && filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt %t %}

// CHECK-LABEL: @rounding_has_ties_to_even
// CHECK:       math.floor %
// CHECK:       math.ceil %
// CHECK:       math.roundeven
func.func @rounding_has_ties_to_even(%x: tensor<4xf32>) -> tensor<4xf32> {
  %floor = torch.floor %x : (tensor<4xf32>) -> tensor<4xf32>
  %ceil = torch.ceil %floor : (tensor<4xf32>) -> tensor<4xf32>
  %round = torch.round %ceil : (tensor<4xf32>) -> tensor<4xf32>
  return %round : tensor<4xf32>
}

// CHECK-LABEL: @roots_powers_and_logarithms_are_math_ops
// CHECK:       math.sqrt %
// CHECK:       math.exp %
// CHECK:       math.expm1 %
// CHECK:       math.log %
// CHECK:       math.log1p %
// CHECK:       math.erf %
func.func @roots_powers_and_logarithms_are_math_ops(%x: tensor<4xf32>) -> tensor<4xf32> {
  %sqrt = torch.sqrt %x : (tensor<4xf32>) -> tensor<4xf32>
  %exp = torch.exp %sqrt : (tensor<4xf32>) -> tensor<4xf32>
  %expm1 = torch.expm1 %exp : (tensor<4xf32>) -> tensor<4xf32>
  %log = torch.log %expm1 : (tensor<4xf32>) -> tensor<4xf32>
  %log1p = torch.log1p %log : (tensor<4xf32>) -> tensor<4xf32>
  %erf = torch.erf %log1p : (tensor<4xf32>) -> tensor<4xf32>
  return %erf : tensor<4xf32>
}

// CHECK-LABEL: @trigonometric_functions_are_math_ops
// CHECK:       math.sin %
// CHECK:       math.cos %
// CHECK:       math.tan %
// CHECK:       math.asin %
// CHECK:       math.acos %
// CHECK:       math.atan %
func.func @trigonometric_functions_are_math_ops(%x: tensor<4xf32>) -> tensor<4xf32> {
  %sin = torch.sin %x : (tensor<4xf32>) -> tensor<4xf32>
  %cos = torch.cos %sin : (tensor<4xf32>) -> tensor<4xf32>
  %tan = torch.tan %cos : (tensor<4xf32>) -> tensor<4xf32>
  %asin = torch.asin %tan : (tensor<4xf32>) -> tensor<4xf32>
  %acos = torch.acos %asin : (tensor<4xf32>) -> tensor<4xf32>
  %atan = torch.atan %acos : (tensor<4xf32>) -> tensor<4xf32>
  return %atan : tensor<4xf32>
}

// CHECK-LABEL: @hyperbolic_functions_are_math_ops
// CHECK:       math.sinh %
// CHECK:       math.cosh %
// CHECK:       math.tanh %
// CHECK:       math.asinh %
// CHECK:       math.acosh %
// CHECK:       math.atanh %
func.func @hyperbolic_functions_are_math_ops(%x: tensor<4xf32>) -> tensor<4xf32> {
  %sinh = torch.sinh %x : (tensor<4xf32>) -> tensor<4xf32>
  %cosh = torch.cosh %sinh : (tensor<4xf32>) -> tensor<4xf32>
  %tanh = torch.tanh %cosh : (tensor<4xf32>) -> tensor<4xf32>
  %asinh = torch.asinh %tanh : (tensor<4xf32>) -> tensor<4xf32>
  %acosh = torch.acosh %asinh : (tensor<4xf32>) -> tensor<4xf32>
  %atanh = torch.atanh %acosh : (tensor<4xf32>) -> tensor<4xf32>
  return %atanh : tensor<4xf32>
}

// CHECK-LABEL: @signs_of_floats
// CHECK:       math.absf
// CHECK:       arith.negf
func.func @signs_of_floats(%x: tensor<4xf32>) -> tensor<4xf32> {
  %abs = torch.abs %x : (tensor<4xf32>) -> tensor<4xf32>
  %neg = torch.neg %abs : (tensor<4xf32>) -> tensor<4xf32>
  return %neg : tensor<4xf32>
}

// CHECK-LABEL: @halves_are_computed_as_floats
// CHECK:       arith.extf
// CHECK:       arith.subf {{.*}} : f32
// CHECK-NEXT:  arith.truncf
func.func @halves_are_computed_as_floats(%a: tensor<4xf16>, %b: tensor<4xf16>) -> tensor<4xf16> {
  %y = torch.sub %a, %b : (tensor<4xf16>, tensor<4xf16>) -> tensor<4xf16>
  return %y : tensor<4xf16>
}

// CHECK-LABEL: @a_row_is_broadcast_by_its_map
// CHECK-NOT:   linalg.broadcast
// CHECK:       linalg.generic {{.*}} ins(%a, %b : tensor<2x4xf32>, tensor<4xf32>)
// CHECK:       arith.addf
func.func @a_row_is_broadcast_by_its_map(%a: tensor<2x4xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.add %a, %b : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// A maximum would make +0 of -0.
// CHECK-LABEL: @relu_is_a_choice
// CHECK:       arith.cmpf olt
// CHECK-NEXT:  arith.select
func.func @relu_is_a_choice(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = torch.relu %x : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @leaky_relu_scales_what_is_negative
// CHECK:       arith.constant 2.5{{0*}}e-01
// CHECK:       arith.mulf
// CHECK-NEXT:  arith.select
func.func @leaky_relu_scales_what_is_negative(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = torch.leaky_relu %x slope 0.25 : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @the_power_in_a_sigmoid_cannot_overflow
// CHECK:       math.absf
// CHECK-NEXT:  arith.negf
// CHECK-NEXT:  math.exp
// CHECK:       arith.divf
func.func @the_power_in_a_sigmoid_cannot_overflow(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = torch.sigmoid %x : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @a_square_is_a_product_and_other_powers_are_not
// CHECK-NOT:   math.powf
// CHECK:       arith.mulf
// CHECK:       math.powf
func.func @a_square_is_a_product_and_other_powers_are_not(%x: tensor<4xf32>, %e: tensor<4xf32>) -> tensor<4xf32> {
  %two = torch.constant dense<2.0> : tensor<f32>
  %square = torch.pow %x, %two : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %y = torch.pow %square, %e : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @an_integer_divisor_is_checked
// CHECK:       cf.assert {{.*}}integer division by zero
// CHECK:       arith.divsi
func.func @an_integer_divisor_is_checked(%a: tensor<4xi32>, %b: tensor<4xi32>) -> tensor<4xi32> {
  %y = torch.div %a, %b : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %y : tensor<4xi32>
}

// CHECK-LABEL: @a_constant_divisor_is_not
// CHECK-NOT:   cf.assert
// CHECK:       arith.remui
func.func @a_constant_divisor_is_not(%a: tensor<4xui32>) -> tensor<4xui32> {
  %three = torch.constant dense<3> : tensor<ui32>
  %y = torch.fmod %a, %three : (tensor<4xui32>, tensor<ui32>) -> tensor<4xui32>
  return %y : tensor<4xui32>
}

// CHECK-LABEL: @extremes_pass_nan_on
// CHECK:       arith.maximumf
// CHECK:       arith.minimumf
func.func @extremes_pass_nan_on(%a: tensor<4xf32>, %b: tensor<4xf32>, %c: tensor<4xf32>) -> tensor<4xf32> {
  %high = torch.maximum %a, %b : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %y = torch.minimum %high, %c : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @comparisons_know_the_sign_of_the_type
// CHECK:       arith.cmpi eq
// CHECK:       arith.cmpi ult
// CHECK:       arith.cmpi ule
func.func @comparisons_know_the_sign_of_the_type(%a: tensor<4xui8>, %b: tensor<4xui8>) -> (tensor<4xi1>, tensor<4xi1>, tensor<4xi1>) {
  %eq = torch.eq %a, %b : (tensor<4xui8>, tensor<4xui8>) -> tensor<4xi1>
  %lt = torch.lt %a, %b : (tensor<4xui8>, tensor<4xui8>) -> tensor<4xi1>
  %le = torch.le %a, %b : (tensor<4xui8>, tensor<4xui8>) -> tensor<4xi1>
  return %eq, %lt, %le : tensor<4xi1>, tensor<4xi1>, tensor<4xi1>
}

// CHECK-LABEL: @logic_on_bits
// CHECK:       arith.andi
// CHECK:       arith.ori
// CHECK:       arith.xori
// CHECK:       arith.xori
func.func @logic_on_bits(%a: tensor<4xi32>, %b: tensor<4xi32>) -> tensor<4xi32> {
  %and = torch.bitwise_and %a, %b : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %or = torch.bitwise_or %and, %a : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %xor = torch.bitwise_xor %or, %b : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %not = torch.bitwise_not %xor : (tensor<4xi32>) -> tensor<4xi32>
  return %not : tensor<4xi32>
}

// CHECK-LABEL: @a_shift_beyond_the_width_is_defined
// CHECK:       arith.shli
// CHECK-NEXT:  arith.select
// CHECK:       arith.select
// CHECK-NEXT:  arith.shrsi
func.func @a_shift_beyond_the_width_is_defined(%a: tensor<4xi32>, %n: tensor<4xi32>) -> tensor<4xi32> {
  %left = torch.bitwise_left_shift %a, %n : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %right = torch.bitwise_right_shift %left, %n : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %right : tensor<4xi32>
}

// CHECK-LABEL: @where_selects
// CHECK:       arith.select {{.*}} : f32
func.func @where_selects(%c: tensor<4xi1>, %a: tensor<4xf32>, %b: tensor<f32>) -> tensor<4xf32> {
  %y = torch.where %c, %a, %b : (tensor<4xi1>, tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @a_conversion_knows_the_sign_and_a_bitcast_keeps_the_bits
// CHECK:       arith.uitofp
// CHECK:       arith.bitcast {{.*}} : f32 to i32
func.func @a_conversion_knows_the_sign_and_a_bitcast_keeps_the_bits(%x: tensor<4xui8>) -> tensor<4xi32> {
  %floats = torch.to %x dtype f32 : (tensor<4xui8>) -> tensor<4xf32>
  %y = torch.bitcast %floats dtype i32 : (tensor<4xf32>) -> tensor<4xi32>
  return %y : tensor<4xi32>
}
