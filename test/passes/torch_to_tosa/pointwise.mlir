// RUN: unspool-opt %s --split-input-file --convert-torch-to-tosa -o %t && filecheck %s < %t
// RUN: %if mlir-opt %{ %mlir-opt %t --split-input-file --tosa-attach-target="profiles=pro_int,pro_fp" --tosa-validate -o %t.valid %}

// abs has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.abs"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.abs %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// neg has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.negate"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.neg %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// floor has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.floor"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.floor %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// ceil has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.ceil"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.ceil %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// exp has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.exp"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.exp %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// log has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.log"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.log %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// sin has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.sin"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.sin %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// cos has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.cos"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.cos %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// tanh has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.tanh"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.tanh %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// erf has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.erf"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.erf %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// sigmoid has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.sigmoid"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.sigmoid %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// bitwise_not has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.logical_not"
func.func @main(%x: tensor<2x4xi1>) -> tensor<2x4xi1> {
  %y = torch.bitwise_not %x : (tensor<2x4xi1>) -> tensor<2x4xi1>
  return %y : tensor<2x4xi1>
}

// -----

// sub has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.sub"
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.sub %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// mul has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.mul"
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.mul %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// maximum has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.maximum"
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.maximum %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// minimum has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.minimum"
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.minimum %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// bitwise_and has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.bitwise_and"
func.func @main(%a: tensor<2x4xi32>, %b: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %y = torch.bitwise_and %a, %b : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// bitwise_or has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.bitwise_or"
func.func @main(%a: tensor<2x4xi32>, %b: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %y = torch.bitwise_or %a, %b : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// bitwise_xor has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.bitwise_xor"
func.func @main(%a: tensor<2x4xi32>, %b: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %y = torch.bitwise_xor %a, %b : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// where has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.select"
func.func @main(%chosen: tensor<2x4xi1>, %x: tensor<2x4xf32>, %scalar: tensor<f32>) -> tensor<2x4xf32> {
  %y = torch.where %chosen, %x, %scalar : (tensor<2x4xi1>, tensor<2x4xf32>, tensor<f32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// eq has an op of its own.
// CHECK-LABEL: @main
// CHECK: tosa.equal"
func.func @main(%a: tensor<2x4xf32>, %b: tensor<2x4xf32>) -> tensor<2x4xi1> {
  %y = torch.eq %a, %b : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xi1>
  return %y : tensor<2x4xi1>
}

// -----

// An operand gets the rank of the other first.
// CHECK-LABEL: @main
// CHECK: tosa.reshape"(%row, {{.*}} -> tensor<1x4xf32>
// CHECK: tosa.add"(%x,
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.add %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// There is only "greater".
// CHECK-LABEL: @main
// CHECK: tosa.greater"(%b, %a)
func.func @main(%a: tensor<2x4xf32>, %b: tensor<2x4xf32>) -> tensor<2x4xi1> {
  %y = torch.lt %a, %b : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xi1>
  return %y : tensor<2x4xi1>
}

// -----

// Likewise.
// CHECK-LABEL: @main
// CHECK: tosa.greater_equal"(%b, %a)
func.func @main(%a: tensor<2x4xf32>, %b: tensor<2x4xf32>) -> tensor<2x4xi1> {
  %y = torch.le %a, %b : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xi1>
  return %y : tensor<2x4xi1>
}

// -----

// A ReLU is a clamp.
// CHECK-LABEL: @main
// CHECK: tosa.clamp"(%x) <{min_val = 0.0
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.relu %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// Limits that are no constants are compared.
// CHECK-LABEL: @main
// CHECK-NOT: tosa.clamp"
// CHECK: tosa.select"
// CHECK: tosa.select"
func.func @main(%x: tensor<2x4xf32>, %scalar: tensor<f32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.clamp %x, %scalar, %row : (tensor<2x4xf32>, tensor<f32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// Floats are multiplied by the reciprocal.
// CHECK-LABEL: @main
// CHECK: tosa.reciprocal"(%row)
// CHECK: tosa.mul"(%x,
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.div %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// The remainder of integers comes from their quotient.
// CHECK-LABEL: @main
// CHECK: tosa.intdiv"(%a, %b)
// CHECK: tosa.mul"
// CHECK: tosa.sub"(%a,
func.func @main(%a: tensor<2x4xi32>, %b: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %y = torch.fmod %a, %b : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// The root is the reciprocal of rsqrt.
// CHECK-LABEL: @main
// CHECK: tosa.rsqrt"(%x)
// CHECK: tosa.reciprocal"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.sqrt %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// Ties go to the even neighbour.
// CHECK-LABEL: @main
// CHECK: tosa.floor"(%x)
// CHECK: tosa.ceil"(%x)
// CHECK: tosa.select"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.round %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// TOSA's pow sees only the operands that it is defined for.
// CHECK-LABEL: @main
// CHECK: tosa.abs"(%x)
// CHECK: tosa.select"
// CHECK: tosa.pow"
func.func @main(%x: tensor<2x4xf32>, %row: tensor<4xf32>) -> tensor<2x4xf32> {
  %y = torch.pow %x, %row : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// An amount out of range is never given to the op.
// CHECK-LABEL: @main
// CHECK: tosa.select"
// CHECK: tosa.logical_left_shift"(%a,
// CHECK: tosa.select"
func.func @main(%a: tensor<2x4xi32>, %b: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %y = torch.bitwise_left_shift %a, %b : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// Likewise.
// CHECK-LABEL: @main
// CHECK: tosa.select"
// CHECK: tosa.arithmetic_right_shift"(%a, {{.*}}round = false
func.func @main(%a: tensor<2x4xi32>, %b: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %y = torch.bitwise_right_shift %a, %b : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
  return %y : tensor<2x4xi32>
}

// -----

// TOSA's cast rounds, so the fraction is cut off first. The port has the unsigned bits.
// CHECK-LABEL: @main
// CHECK: tosa.ceil"(%x)
// CHECK: tosa.cast"{{.*}} -> tensor<2x4xi32>
// CHECK: tosa.rescale"{{.*}}output_unsigned = true
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xui8> {
  %y = torch.to %x dtype ui8 : (tensor<2x4xf32>) -> tensor<2x4xui8>
  return %y : tensor<2x4xui8>
}

// -----

// The bits of integers are their wrapped values.
// CHECK-LABEL: @main
// CHECK: tosa.bitwise_xor"
func.func @main(%x: tensor<4xi8>) -> tensor<4xui8> {
  %y = torch.bitcast %x dtype ui8 : (tensor<4xi8>) -> tensor<4xui8>
  return %y : tensor<4xui8>
}

// -----

// 64 bits become 32.
// CHECK-LABEL: @main
// CHECK: tosa.add"(%a, %b) : (tensor<4xi32>, tensor<4xi32>)
func.func @main(%a: tensor<4xi64>, %b: tensor<4xi64>) -> tensor<4xi64> {
  %y = torch.add %a, %b : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi64>
  return %y : tensor<4xi64>
}

// -----

// Bytes are added in 32 bits.
// CHECK-LABEL: @main
// CHECK: tosa.cast"(%a)
// CHECK: tosa.add"{{.*}} -> tensor<4xi32>
// CHECK: tosa.cast"
func.func @main(%a: tensor<4xi8>, %b: tensor<4xi8>) -> tensor<4xi8> {
  %y = torch.add %a, %b : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return %y : tensor<4xi8>
}

// -----

// The tangent is a quotient.
// CHECK-LABEL: @main
// CHECK: tosa.sin"(%x)
// CHECK: tosa.cos"(%x)
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.tan %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// The inverse tangent is a polynomial up to 1.
// CHECK-LABEL: @main
// CHECK: tosa.abs"(%x)
// CHECK: tosa.reciprocal"
// CHECK: tosa.select"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.atan %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// Near zero it is a series.
// CHECK-LABEL: @main
// CHECK: tosa.exp"(%x)
// CHECK: tosa.select"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.expm1 %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// Likewise.
// CHECK-LABEL: @main
// CHECK: tosa.log"
// CHECK: tosa.select"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.log1p %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// The inverse sine comes from the inverse tangent of a half angle.
// CHECK-LABEL: @main
// CHECK: tosa.rsqrt"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.asin %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// So does the inverse cosine.
// CHECK-LABEL: @main
// CHECK: tosa.rsqrt"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.acos %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// Near zero, sinh takes a form that does not cancel.
// CHECK-LABEL: @main
// CHECK: tosa.exp"
// CHECK: tosa.select"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.sinh %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// cosh is made of two exponentials.
// CHECK-LABEL: @main
// CHECK: tosa.exp"
// CHECK: tosa.exp"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.cosh %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// asinh takes the logarithm alone for a large operand.
// CHECK-LABEL: @main
// CHECK: tosa.rsqrt"
// CHECK: tosa.log"
// CHECK: tosa.select"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.asinh %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// So does acosh.
// CHECK-LABEL: @main
// CHECK: tosa.rsqrt"
// CHECK: tosa.log"
// CHECK: tosa.select"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.acosh %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// atanh is a difference of two logarithms.
// CHECK-LABEL: @main
// CHECK: tosa.log"
// CHECK: tosa.log"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.atanh %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// -----

// A leaky ReLU chooses between the product and the operand.
// CHECK-LABEL: @main
// CHECK: tosa.mul"
// CHECK: tosa.select"
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = torch.leaky_relu %x slope 0.1 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}
