// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @abs_is_one_op
// CHECK-NEXT:  torch.abs %x :
// CHECK-NEXT:  return
func.func @abs_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Abs"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @neg_is_one_op
// CHECK-NEXT:  torch.neg %x :
// CHECK-NEXT:  return
func.func @neg_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Neg"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @floor_is_one_op
// CHECK-NEXT:  torch.floor %x :
// CHECK-NEXT:  return
func.func @floor_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Floor"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @ceil_is_one_op
// CHECK-NEXT:  torch.ceil %x :
// CHECK-NEXT:  return
func.func @ceil_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Ceil"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @round_is_one_op
// CHECK-NEXT:  torch.round %x :
// CHECK-NEXT:  return
func.func @round_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Round"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @sqrt_is_one_op
// CHECK-NEXT:  torch.sqrt %x :
// CHECK-NEXT:  return
func.func @sqrt_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Sqrt"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @exp_is_one_op
// CHECK-NEXT:  torch.exp %x :
// CHECK-NEXT:  return
func.func @exp_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Exp"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @expm1_is_one_op
// CHECK-NEXT:  torch.expm1 %x :
// CHECK-NEXT:  return
func.func @expm1_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Expm1"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @log1p_is_one_op
// CHECK-NEXT:  torch.log1p %x :
// CHECK-NEXT:  return
func.func @log1p_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Log1p"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @sin_is_one_op
// CHECK-NEXT:  torch.sin %x :
// CHECK-NEXT:  return
func.func @sin_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Sin"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @cos_is_one_op
// CHECK-NEXT:  torch.cos %x :
// CHECK-NEXT:  return
func.func @cos_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Cos"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @tan_is_one_op
// CHECK-NEXT:  torch.tan %x :
// CHECK-NEXT:  return
func.func @tan_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Tan"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @asin_is_one_op
// CHECK-NEXT:  torch.asin %x :
// CHECK-NEXT:  return
func.func @asin_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Asin"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @acos_is_one_op
// CHECK-NEXT:  torch.acos %x :
// CHECK-NEXT:  return
func.func @acos_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Acos"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @atan_is_one_op
// CHECK-NEXT:  torch.atan %x :
// CHECK-NEXT:  return
func.func @atan_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Atan"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @sinh_is_one_op
// CHECK-NEXT:  torch.sinh %x :
// CHECK-NEXT:  return
func.func @sinh_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Sinh"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @cosh_is_one_op
// CHECK-NEXT:  torch.cosh %x :
// CHECK-NEXT:  return
func.func @cosh_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Cosh"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @tanh_is_one_op
// CHECK-NEXT:  torch.tanh %x :
// CHECK-NEXT:  return
func.func @tanh_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Tanh"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @asinh_is_one_op
// CHECK-NEXT:  torch.asinh %x :
// CHECK-NEXT:  return
func.func @asinh_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Asinh"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @acosh_is_one_op
// CHECK-NEXT:  torch.acosh %x :
// CHECK-NEXT:  return
func.func @acosh_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Acosh"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @atanh_is_one_op
// CHECK-NEXT:  torch.atanh %x :
// CHECK-NEXT:  return
func.func @atanh_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Atanh"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @erf_is_one_op
// CHECK-NEXT:  torch.erf %x :
// CHECK-NEXT:  return
func.func @erf_is_one_op(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Erf"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @erfc_is_one_minus_erf
// CHECK:       %[[ERF:.*]] = torch.erf %x :
// CHECK:       %[[ONE:.*]] = torch.constant dense<1.000000e+00>
// CHECK:       torch.sub %[[ONE]], %[[ERF]] :
func.func @erfc_is_one_minus_erf(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Custom"(%x) {function_name = "Erfc", domain_name = ""} : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @not_inverts_booleans
// CHECK-NEXT:  torch.bitwise_not %x :
// CHECK-NEXT:  return
func.func @not_inverts_booleans(%x: tensor<3xi1>) -> tensor<3xi1> {
  %y = "onnx.Not"(%x) : (tensor<3xi1>) -> tensor<3xi1>
  onnx.Return %y : tensor<3xi1>
}

// CHECK-LABEL: @bitwise_not_inverts_integers
// CHECK-NEXT:  torch.bitwise_not %x :
// CHECK-NEXT:  return
func.func @bitwise_not_inverts_integers(%x: tensor<3xui8>) -> tensor<3xui8> {
  %y = "onnx.BitwiseNot"(%x) : (tensor<3xui8>) -> tensor<3xui8>
  onnx.Return %y : tensor<3xui8>
}

// CHECK-LABEL: @reciprocal_divides_one
// CHECK:       %[[ONE:.*]] = torch.constant dense<1.000000e+00>
// CHECK:       torch.div %[[ONE]], %x :
func.func @reciprocal_divides_one(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Reciprocal"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @nan_differs_from_itself
// CHECK:       %[[SAME:.*]] = torch.eq %x, %x :
// CHECK:       torch.bitwise_not %[[SAME]] :
func.func @nan_differs_from_itself(%x: tensor<3xf32>) -> tensor<3xi1> {
  %y = "onnx.IsNaN"(%x) : (tensor<3xf32>) -> tensor<3xi1>
  onnx.Return %y : tensor<3xi1>
}

// CHECK-LABEL: @add_broadcasts
// CHECK-NEXT:  torch.add %a, %b : {{.*}} -> tensor<2x3xf32>
// CHECK-NEXT:  return
func.func @add_broadcasts(%a: tensor<2x1xf32>, %b: tensor<3xf32>) -> tensor<2x3xf32> {
  %y = "onnx.Add"(%a, %b) : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @an_early_add_aligns_at_its_axis
// CHECK:       %[[COLUMN:.*]] = torch.reshape %b shape [3, 1] :
// CHECK:       torch.add %a, %[[COLUMN]] :
func.func @an_early_add_aligns_at_its_axis(%a: tensor<2x3x4xf32>, %b: tensor<3xf32>) -> tensor<2x3x4xf32> {
  %y = "onnx.AddV6"(%a, %b) {broadcast = 1 : si64, axis = 1 : si64} : (tensor<2x3x4xf32>, tensor<3xf32>) -> tensor<2x3x4xf32>
  onnx.Return %y : tensor<2x3x4xf32>
}

// CHECK-LABEL: @sub_keeps_the_order
// CHECK-NEXT:  torch.sub %a, %b :
// CHECK-NEXT:  return
func.func @sub_keeps_the_order(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Sub"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @mul_is_one_op
// CHECK-NEXT:  torch.mul %a, %b :
// CHECK-NEXT:  return
func.func @mul_is_one_op(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Mul"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @div_keeps_the_order
// CHECK-NEXT:  torch.div %a, %b :
// CHECK-NEXT:  return
func.func @div_keeps_the_order(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Div"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @pow_of_floats_is_one_op
// CHECK-NEXT:  torch.pow %a, %b :
// CHECK-NEXT:  return
func.func @pow_of_floats_is_one_op(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Pow"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @pow_widens_half_floats_for_an_integer_exponent
// CHECK:       %[[BASE:.*]] = torch.to %a dtype f32 :
// CHECK:       %[[EXPONENT:.*]] = torch.to %b dtype f32 :
// CHECK:       %[[Y:.*]] = torch.pow %[[BASE]], %[[EXPONENT]] :
// CHECK:       torch.to %[[Y]] dtype f16 :
func.func @pow_widens_half_floats_for_an_integer_exponent(%a: tensor<3xf16>, %b: tensor<3xi32>) -> tensor<3xf16> {
  %y = "onnx.Pow"(%a, %b) : (tensor<3xf16>, tensor<3xi32>) -> tensor<3xf16>
  onnx.Return %y : tensor<3xf16>
}

// CHECK-LABEL: @pow_of_integers_multiplies
// CHECK-NOT:   torch.pow
// CHECK:       torch.mul %a, %a :
// CHECK-NOT:   torch.pow
func.func @pow_of_integers_multiplies(%a: tensor<3xi64>) -> tensor<3xi64> {
  %b = onnx.Constant dense<2> : tensor<i64>
  %y = "onnx.Pow"(%a, %b) : (tensor<3xi64>, tensor<i64>) -> tensor<3xi64>
  onnx.Return %y : tensor<3xi64>
}

// CHECK-LABEL: @equal_gives_booleans
// CHECK-NEXT:  torch.eq %a, %b : {{.*}} -> tensor<3xi1>
// CHECK-NEXT:  return
func.func @equal_gives_booleans(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xi1> {
  %y = "onnx.Equal"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  onnx.Return %y : tensor<3xi1>
}

// CHECK-LABEL: @less_keeps_the_order
// CHECK-NEXT:  torch.lt %a, %b :
// CHECK-NEXT:  return
func.func @less_keeps_the_order(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xi1> {
  %y = "onnx.Less"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  onnx.Return %y : tensor<3xi1>
}

// CHECK-LABEL: @less_or_equal_keeps_the_order
// CHECK-NEXT:  torch.le %a, %b :
// CHECK-NEXT:  return
func.func @less_or_equal_keeps_the_order(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xi1> {
  %y = "onnx.LessOrEqual"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  onnx.Return %y : tensor<3xi1>
}

// CHECK-LABEL: @greater_is_less_with_its_operands_swapped
// CHECK-NEXT:  torch.lt %b, %a :
// CHECK-NEXT:  return
func.func @greater_is_less_with_its_operands_swapped(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xi1> {
  %y = "onnx.Greater"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  onnx.Return %y : tensor<3xi1>
}

// CHECK-LABEL: @greater_or_equal_swaps_its_operands
// CHECK-NEXT:  torch.le %b, %a :
// CHECK-NEXT:  return
func.func @greater_or_equal_swaps_its_operands(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xi1> {
  %y = "onnx.GreaterOrEqual"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  onnx.Return %y : tensor<3xi1>
}

// CHECK-LABEL: @and_is_bitwise_on_booleans
// CHECK-NEXT:  torch.bitwise_and %a, %b :
// CHECK-NEXT:  return
func.func @and_is_bitwise_on_booleans(%a: tensor<3xi1>, %b: tensor<3xi1>) -> tensor<3xi1> {
  %y = "onnx.And"(%a, %b) : (tensor<3xi1>, tensor<3xi1>) -> tensor<3xi1>
  onnx.Return %y : tensor<3xi1>
}

// CHECK-LABEL: @or_is_bitwise_on_booleans
// CHECK-NEXT:  torch.bitwise_or %a, %b :
// CHECK-NEXT:  return
func.func @or_is_bitwise_on_booleans(%a: tensor<3xi1>, %b: tensor<3xi1>) -> tensor<3xi1> {
  %y = "onnx.Or"(%a, %b) : (tensor<3xi1>, tensor<3xi1>) -> tensor<3xi1>
  onnx.Return %y : tensor<3xi1>
}

// CHECK-LABEL: @xor_is_bitwise_on_booleans
// CHECK-NEXT:  torch.bitwise_xor %a, %b :
// CHECK-NEXT:  return
func.func @xor_is_bitwise_on_booleans(%a: tensor<3xi1>, %b: tensor<3xi1>) -> tensor<3xi1> {
  %y = "onnx.Xor"(%a, %b) : (tensor<3xi1>, tensor<3xi1>) -> tensor<3xi1>
  onnx.Return %y : tensor<3xi1>
}

// CHECK-LABEL: @bitwise_and_is_one_op
// CHECK-NEXT:  torch.bitwise_and %a, %b :
// CHECK-NEXT:  return
func.func @bitwise_and_is_one_op(%a: tensor<3xi32>, %b: tensor<3xi32>) -> tensor<3xi32> {
  %y = "onnx.BitwiseAnd"(%a, %b) : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
  onnx.Return %y : tensor<3xi32>
}

// CHECK-LABEL: @bitwise_or_is_one_op
// CHECK-NEXT:  torch.bitwise_or %a, %b :
// CHECK-NEXT:  return
func.func @bitwise_or_is_one_op(%a: tensor<3xi32>, %b: tensor<3xi32>) -> tensor<3xi32> {
  %y = "onnx.BitwiseOr"(%a, %b) : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
  onnx.Return %y : tensor<3xi32>
}

// CHECK-LABEL: @bitwise_xor_is_one_op
// CHECK-NEXT:  torch.bitwise_xor %a, %b :
// CHECK-NEXT:  return
func.func @bitwise_xor_is_one_op(%a: tensor<3xi32>, %b: tensor<3xi32>) -> tensor<3xi32> {
  %y = "onnx.BitwiseXor"(%a, %b) : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
  onnx.Return %y : tensor<3xi32>
}

// CHECK-LABEL: @max_takes_every_operand
// CHECK:       %[[FIRST:.*]] = torch.maximum %a, %b :
// CHECK:       torch.maximum %[[FIRST]], %c :
func.func @max_takes_every_operand(%a: tensor<3xf32>, %b: tensor<3xf32>, %c: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Max"(%a, %b, %c) : (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @min_takes_every_operand
// CHECK:       %[[FIRST:.*]] = torch.minimum %a, %b :
// CHECK:       torch.minimum %[[FIRST]], %c :
func.func @min_takes_every_operand(%a: tensor<3xf32>, %b: tensor<3xf32>, %c: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Min"(%a, %b, %c) : (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @sum_adds_from_the_left
// CHECK:       %[[FIRST:.*]] = torch.add %a, %b :
// CHECK:       torch.add %[[FIRST]], %c :
func.func @sum_adds_from_the_left(%a: tensor<3xf32>, %b: tensor<3xf32>, %c: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Sum"(%a, %b, %c) : (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @mean_divides_by_the_number_of_operands
// CHECK:       %[[FIRST:.*]] = torch.add %a, %b :
// CHECK:       %[[SUM:.*]] = torch.add %[[FIRST]], %c :
// CHECK:       %[[COUNT:.*]] = torch.constant dense<3.000000e+00>
// CHECK:       torch.div %[[SUM]], %[[COUNT]] :
func.func @mean_divides_by_the_number_of_operands(%a: tensor<3xf32>, %b: tensor<3xf32>, %c: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Mean"(%a, %b, %c) : (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @mod_with_fmod_is_one_op
// CHECK-NEXT:  torch.fmod %a, %b :
// CHECK-NEXT:  return
func.func @mod_with_fmod_is_one_op(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Mod"(%a, %b) {fmod = 1 : si64} : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @mod_takes_the_sign_of_the_divisor
// CHECK:       %[[REST:.*]] = torch.fmod %a, %b :
// CHECK:       %[[SIGNS_DIFFER:.*]] = torch.bitwise_xor
// CHECK:       %[[MOVED:.*]] = torch.add %[[REST]], %b :
// CHECK:       torch.where %[[SIGNS_DIFFER]], %[[MOVED]], %[[REST]] :
func.func @mod_takes_the_sign_of_the_divisor(%a: tensor<3xi32>, %b: tensor<3xi32>) -> tensor<3xi32> {
  %y = "onnx.Mod"(%a, %b) : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
  onnx.Return %y : tensor<3xi32>
}

// CHECK-LABEL: @a_left_shift_is_one_op
// CHECK-NEXT:  torch.bitwise_left_shift %x, %n :
// CHECK-NEXT:  return
func.func @a_left_shift_is_one_op(%x: tensor<3xui8>, %n: tensor<3xui8>) -> tensor<3xui8> {
  %y = "onnx.BitShift"(%x, %n) {direction = "LEFT"} : (tensor<3xui8>, tensor<3xui8>) -> tensor<3xui8>
  onnx.Return %y : tensor<3xui8>
}

// CHECK-LABEL: @a_right_shift_is_one_op
// CHECK-NEXT:  torch.bitwise_right_shift %x, %n :
// CHECK-NEXT:  return
func.func @a_right_shift_is_one_op(%x: tensor<3xui8>, %n: tensor<3xui8>) -> tensor<3xui8> {
  %y = "onnx.BitShift"(%x, %n) {direction = "RIGHT"} : (tensor<3xui8>, tensor<3xui8>) -> tensor<3xui8>
  onnx.Return %y : tensor<3xui8>
}

// CHECK-LABEL: @sign_passes_zero_and_nan_through
// CHECK:       %[[MINUS_ONE:.*]] = torch.constant dense<-1.000000e+00>
// CHECK:       %[[REST:.*]] = torch.where %{{.*}}, %[[MINUS_ONE]], %x :
// CHECK:       %[[ONE:.*]] = torch.constant dense<1.000000e+00>
// CHECK:       torch.where %{{.*}}, %[[ONE]], %[[REST]] :
func.func @sign_passes_zero_and_nan_through(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Sign"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @is_inf_compares_the_magnitude
// CHECK:       %[[SIZE:.*]] = torch.abs %x :
// CHECK:       %[[INFINITY:.*]] = torch.constant dense<0x7f800000>
// CHECK:       torch.eq %[[SIZE]], %[[INFINITY]] :
func.func @is_inf_compares_the_magnitude(%x: tensor<3xf32>) -> tensor<3xi1> {
  %y = "onnx.IsInf"(%x) : (tensor<3xf32>) -> tensor<3xi1>
  onnx.Return %y : tensor<3xi1>
}

// CHECK-LABEL: @is_inf_of_one_sign_compares_the_value
// CHECK:       %[[MINUS_INFINITY:.*]] = torch.constant dense<0xff800000>
// CHECK:       torch.eq %x, %[[MINUS_INFINITY]] :
func.func @is_inf_of_one_sign_compares_the_value(%x: tensor<3xf32>) -> tensor<3xi1> {
  %y = "onnx.IsInf"(%x) {detect_positive = 0 : si64} : (tensor<3xf32>) -> tensor<3xi1>
  onnx.Return %y : tensor<3xi1>
}

// CHECK-LABEL: @where_keeps_the_order
// CHECK-NEXT:  torch.where %c, %a, %b :
// CHECK-NEXT:  return
func.func @where_keeps_the_order(%c: tensor<3xi1>, %a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Where"(%c, %a, %b) : (tensor<3xi1>, tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @clip_is_a_clamp
// CHECK-NEXT:  torch.clamp %x, %low, %high :
// CHECK-NEXT:  return
func.func @clip_is_a_clamp(%x: tensor<3xf32>, %low: tensor<f32>, %high: tensor<f32>) -> tensor<3xf32> {
  %y = "onnx.Clip"(%x, %low, %high) : (tensor<3xf32>, tensor<f32>, tensor<f32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @a_missing_limit_is_the_extreme_of_the_type
// CHECK:       %[[LOW:.*]] = torch.constant dense<-128>
// CHECK:       torch.clamp %x, %[[LOW]], %high :
func.func @a_missing_limit_is_the_extreme_of_the_type(%x: tensor<3xi8>, %high: tensor<i8>) -> tensor<3xi8> {
  %none = "onnx.NoValue"() {value} : () -> none
  %y = "onnx.Clip"(%x, %none, %high) : (tensor<3xi8>, none, tensor<i8>) -> tensor<3xi8>
  onnx.Return %y : tensor<3xi8>
}

// CHECK-LABEL: @clip_without_limits_is_nothing
// CHECK-NEXT:  return %x
func.func @clip_without_limits_is_nothing(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.Clip"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}
