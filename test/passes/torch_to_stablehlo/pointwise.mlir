// RUN: unspool-opt %s --split-input-file --convert-torch-to-stablehlo -o %t && filecheck %s < %t

// abs has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.abs"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.abs %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// neg has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.negate"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.neg %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// floor has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.floor"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.floor %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// ceil has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.ceil"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.ceil %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// round has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.round_nearest_even"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.round %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// sqrt has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.sqrt"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.sqrt %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// exp has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.exponential"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.exp %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// expm1 has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.exponential_minus_one"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.expm1 %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// log has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.log"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.log %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// log1p has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.log_plus_one"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.log1p %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// sin has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.sine"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.sin %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// cos has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.cosine"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.cos %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// tan has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.tan"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.tan %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// tanh has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.tanh"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.tanh %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// sigmoid has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.logistic"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.sigmoid %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// bitwise_not has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.not"
func.func @main(%x: tensor<2x4xi1>) -> tensor<2x4xi1> {
  %y = torch.bitwise_not %x : (tensor<2x4xi1>) -> tensor<2x4xi1>
  return %y : tensor<2x4xi1>
}

// -----

// sub has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.subtract"
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.sub %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// mul has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.multiply"
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.mul %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// div has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.divide"
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.div %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// pow has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.power"
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.pow %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// maximum has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.maximum"
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.maximum %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// minimum has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.minimum"
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.minimum %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// fmod has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.remainder"
func.func @main(%a: tensor<2x4xi32>, %b: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %y = torch.fmod %a, %b : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// bitwise_and has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.and"
func.func @main(%a: tensor<2x4xi32>, %b: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %y = torch.bitwise_and %a, %b : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// bitwise_or has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.or"
func.func @main(%a: tensor<2x4xi32>, %b: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %y = torch.bitwise_or %a, %b : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// bitwise_xor has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.xor"
func.func @main(%a: tensor<2x4xi32>, %b: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %y = torch.bitwise_xor %a, %b : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// bitwise_left_shift has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.shift_left"
func.func @main(%a: tensor<2x4xi32>, %b: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %y = torch.bitwise_left_shift %a, %b : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// bitwise_right_shift has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.shift_right_arithmetic"
func.func @main(%a: tensor<2x4xi32>, %b: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %y = torch.bitwise_right_shift %a, %b : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// where has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.select"
func.func @main(%chosen: tensor<2x4xi1>, %x: tensor<2x4xf32>, %scalar: tensor<f32>) -> tensor<2x4xf32> {
  %y = torch.where %chosen, %x, %scalar : (tensor<2x4xi1>, tensor<2x4xf32>, tensor<f32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// bitcast has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.bitcast_convert"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xi32> {
  %y = torch.bitcast %x dtype i32 : (tensor<2x4xf32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// to has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.convert"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xui8> {
  %y = torch.to %x dtype ui8 : (tensor<2x4xf32>) -> tensor<2x4xui8>
  return %y : tensor<2x4xui8>
}

// -----

// entropy has an op of its own.
// CHECK-LABEL: @main
// CHECK: stablehlo.rng"
func.func @main() -> tensor<ui64> {
  %y = torch.entropy : () -> tensor<ui64>
  return %y : tensor<ui64>
}

// -----

// An operand is broadcast first, along the last axes.
// CHECK-LABEL: @main
// CHECK: stablehlo.broadcast_in_dim"(%row) <{broadcast_dimensions = array<i64: 1>}>
// CHECK: stablehlo.add"(%x,
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.add %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// eq is a comparison.
// CHECK-LABEL: @main
// CHECK: stablehlo.compare"(%a, %b) <{comparison_direction = #stablehlo<comparison_direction EQ>
func.func @main(%a: tensor<2x4xf32>, %b: tensor<2x4xf32>) -> tensor<2x4xi1> {
  %y = torch.eq %a, %b : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xi1>
  return %y : tensor<2x4xi1>
}

// -----

// lt is a comparison.
// CHECK-LABEL: @main
// CHECK: stablehlo.compare"(%a, %b) <{comparison_direction = #stablehlo<comparison_direction LT>
func.func @main(%a: tensor<2x4xf32>, %b: tensor<2x4xf32>) -> tensor<2x4xi1> {
  %y = torch.lt %a, %b : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xi1>
  return %y : tensor<2x4xi1>
}

// -----

// le is a comparison.
// CHECK-LABEL: @main
// CHECK: stablehlo.compare"(%a, %b) <{comparison_direction = #stablehlo<comparison_direction LE>
func.func @main(%a: tensor<2x4xf32>, %b: tensor<2x4xf32>) -> tensor<2x4xi1> {
  %y = torch.le %a, %b : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xi1>
  return %y : tensor<2x4xi1>
}

// -----

// A ReLU is a maximum.
// CHECK-LABEL: @main
// CHECK: stablehlo.maximum"(%x,
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.relu %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// The inverse tangent is that of x over 1.
// CHECK-LABEL: @main
// CHECK: stablehlo.atan2"(%x,
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.atan %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// StableHLO has no erf. It is the tanh of a polynomial.
// CHECK-LABEL: @main
// CHECK: stablehlo.clamp"
// CHECK: stablehlo.tanh"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.erf %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// The approximate GELU does not cancel for a negative operand.
// CHECK-LABEL: @main
// CHECK-NOT: stablehlo.tanh"
// CHECK: stablehlo.logistic"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.gelu %x approximate "tanh" : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// A limit that may be NaN is no limit, so it is compared.
// CHECK-LABEL: @main
// CHECK-NOT: stablehlo.clamp"
// CHECK: stablehlo.select"
// CHECK: stablehlo.select"
func.func @main(%x: tensor<2x4xf32>, %scalar: tensor<f32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.clamp %x, %scalar, %row : (tensor<2x4xf32>, tensor<f32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// Between two numbers, it has an op.
// CHECK-LABEL: @main
// CHECK: stablehlo.clamp"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %low = torch.constant dense<0.0> : tensor<f32>
  %high = torch.constant dense<6.0> : tensor<f32>
  %y = torch.clamp %x, %low, %high : (tensor<2x4xf32>, tensor<f32>, tensor<f32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// There is no state, so each call is the first.
// CHECK-LABEL: @main
// CHECK: dense<0> : tensor<ui64>
func.func @main() -> tensor<ui64> {
  %y = torch.call_number : () -> tensor<ui64>
  return %y : tensor<ui64>
}

// -----

// The inverse sine comes from the inverse tangent of a half angle.
// CHECK-LABEL: @main
// CHECK: stablehlo.sqrt"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.asin %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// So does the inverse cosine.
// CHECK-LABEL: @main
// CHECK: stablehlo.sqrt"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.acos %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// Near zero, sinh takes a form that does not cancel.
// CHECK-LABEL: @main
// CHECK: stablehlo.exponential"
// CHECK: stablehlo.select"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.sinh %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// cosh is made of two exponentials.
// CHECK-LABEL: @main
// CHECK: stablehlo.exponential"
// CHECK: stablehlo.exponential"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.cosh %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// asinh takes the logarithm alone for a large operand.
// CHECK-LABEL: @main
// CHECK: stablehlo.sqrt"
// CHECK: stablehlo.log_plus_one"
// CHECK: stablehlo.select"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.asinh %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// So does acosh.
// CHECK-LABEL: @main
// CHECK: stablehlo.sqrt"
// CHECK: stablehlo.log_plus_one"
// CHECK: stablehlo.select"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.acosh %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// atanh is a difference of two logarithms.
// CHECK-LABEL: @main
// CHECK: stablehlo.log_plus_one"
// CHECK: stablehlo.log_plus_one"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.atanh %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// A leaky ReLU chooses between the product and the operand.
// CHECK-LABEL: @main
// CHECK: stablehlo.multiply"
// CHECK: stablehlo.select"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.leaky_relu %x slope 0.1 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// A quotient that is rounded gets a divisor that XLA cannot invert beforehand. Its other readers keep the plain one.
// CHECK-LABEL: @main
// CHECK: %[[ROW:.*]] = "stablehlo.broadcast_in_dim"(%row)
// CHECK: %[[PLAIN:.*]] = "stablehlo.divide"(%x, %[[ROW]])
// CHECK: %[[DIVISOR:.*]] = "stablehlo.select"
// CHECK: %[[PRECISE:.*]] = "stablehlo.divide"(%x, %[[DIVISOR]])
// CHECK: %[[NEGATED:.*]] = "stablehlo.negate"(%[[PRECISE]])
// CHECK: "stablehlo.floor"(%[[NEGATED]])
// CHECK: "stablehlo.tanh"(%[[PLAIN]])
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  %q = torch.div %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %n = torch.neg %q : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %y = torch.floor %n : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %z = torch.tanh %q : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y, %z : tensor<2x4xf32>, tensor<2x4xf32>
}
