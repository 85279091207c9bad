// RUN: unspool-opt %s --canonicalize | filecheck %s --check-prefixes=CHECK,TYPES
// RUN: unspool-opt %s --torch-canonicalize | filecheck %s --check-prefixes=CHECK,ANALYSED

// CHECK-LABEL: @neutral_numbers_vanish
// CHECK-NEXT:  return %x
func.func @neutral_numbers_vanish(%x: tensor<4xf32>) -> tensor<4xf32> {
  %one = torch.constant dense<1.0> : tensor<f32>
  %zero = torch.constant dense<0.0> : tensor<f32>
  %minus_zero = torch.constant dense<-0.0> : tensor<f32>
  %product = torch.mul %one, %x : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
  %quotient = torch.div %product, %one : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %difference = torch.sub %quotient, %zero : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %sum = torch.add %difference, %minus_zero : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %sum : tensor<4xf32>
}

// It makes +0 of -0.
// CHECK-LABEL: @adding_zero_to_floats_stays
// CHECK:       torch.add %x, %zero
func.func @adding_zero_to_floats_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = torch.constant dense<0.0> : tensor<f32>
  %y = torch.add %x, %zero : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @adding_zero_to_integers_vanishes
// CHECK-NEXT:  return %x
func.func @adding_zero_to_integers_vanishes(%x: tensor<4xi32>) -> tensor<4xi32> {
  %zero = torch.constant dense<0> : tensor<i32>
  %y = torch.add %x, %zero : (tensor<4xi32>, tensor<i32>) -> tensor<4xi32>
  return %y : tensor<4xi32>
}

// CHECK-LABEL: @a_one_that_adds_an_axis_or_is_divided_stays
// CHECK:       torch.mul %x, %matrix
// CHECK:       torch.div %one, %x
func.func @a_one_that_adds_an_axis_or_is_divided_stays(%x: tensor<4xf32>) -> (tensor<1x4xf32>, tensor<4xf32>) {
  %matrix = torch.constant dense<1.0> : tensor<1x1xf32>
  %one = torch.constant dense<1.0> : tensor<f32>
  %row = torch.mul %x, %matrix : (tensor<4xf32>, tensor<1x1xf32>) -> tensor<1x4xf32>
  %inverse = torch.div %one, %x : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
  return %row, %inverse : tensor<1x4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @ops_that_move_nothing_vanish
// CHECK-NEXT:  return %x
func.func @ops_that_move_nothing_vanish(%x: tensor<1x4xf32>) -> tensor<1x4xf32> {
  %reshaped = torch.reshape %x shape [1, 4] : (tensor<1x4xf32>) -> tensor<1x4xf32>
  %permuted = torch.permute %reshaped order [0, 1] : (tensor<1x4xf32>) -> tensor<1x4xf32>
  %sliced = torch.slice %permuted starts [0, 0] sizes [1, 4] steps [1, 1] : (tensor<1x4xf32>) -> tensor<1x4xf32>
  %flipped = torch.flip %sliced axes [0] : (tensor<1x4xf32>) -> tensor<1x4xf32>
  %converted = torch.to %flipped dtype f32 : (tensor<1x4xf32>) -> tensor<1x4xf32>
  return %converted : tensor<1x4xf32>
}

// CHECK-LABEL: @constants_are_folded
// CHECK-NEXT:  %[[Y:.*]] = torch.constant dense<[3, 6]> : tensor<2xi32>
// CHECK-NEXT:  return %[[Y]]
func.func @constants_are_folded() -> tensor<2xi32> {
  %a = torch.constant dense<[1, 2]> : tensor<2xi32>
  %b = torch.constant dense<3> : tensor<i32>
  %y = torch.mul %a, %b : (tensor<2xi32>, tensor<i32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}

// CHECK-LABEL: @a_division_by_zero_is_left_to_fail_at_run_time
// CHECK:       torch.div
func.func @a_division_by_zero_is_left_to_fail_at_run_time() -> tensor<i32> {
  %a = torch.constant dense<1> : tensor<i32>
  %b = torch.constant dense<0> : tensor<i32>
  %y = torch.div %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %y : tensor<i32>
}

// CHECK-LABEL:   @only_the_torch_pass_folds_a_composite
// TYPES:         torch.clamp
// ANALYSED-NEXT: torch.constant dense<[0, 2]>
// ANALYSED-NEXT: return
func.func @only_the_torch_pass_folds_a_composite() -> tensor<2xi32> {
  %x = torch.constant dense<[-1, 5]> : tensor<2xi32>
  %low = torch.constant dense<0> : tensor<i32>
  %high = torch.constant dense<2> : tensor<i32>
  %y = torch.clamp %x, %low, %high : (tensor<2xi32>, tensor<i32>, tensor<i32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}

// CHECK-LABEL: @quantized_weights_stay_quantized
// CHECK:       torch.dequantize
func.func @quantized_weights_stay_quantized() -> tensor<2xf32> {
  %codes = torch.constant dense<[1, 2]> : tensor<2xi8>
  %scale = torch.constant dense<0.5> : tensor<f32>
  %y = torch.dequantize %codes, %scale : (tensor<2xi8>, tensor<f32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @a_chain_of_reshapes_is_one
// CHECK-NEXT:  torch.reshape %x shape [3, 4]
// CHECK-NEXT:  return
func.func @a_chain_of_reshapes_is_one(%x: tensor<2x6xf32>) -> tensor<3x4xf32> {
  %flat = torch.reshape %x shape [12] : (tensor<2x6xf32>) -> tensor<12xf32>
  %y = torch.reshape %flat shape [3, 4] : (tensor<12xf32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @a_reshape_back_to_an_open_size_vanishes
// CHECK-NOT:   torch.reshape
// CHECK:       return %x
func.func @a_reshape_back_to_an_open_size_vanishes(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %axis = arith.constant 0 : index
  %n = tensor.dim %x, %axis : tensor<?x4xf32>
  %split = torch.reshape %x shape [%n, 2, 2] : (tensor<?x4xf32>) -> tensor<?x2x2xf32>
  %y = torch.reshape %split shape [%n, 4] : (tensor<?x2x2xf32>) -> tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}

// CHECK-LABEL:  @only_the_analysis_follows_an_open_size_through_ops
// TYPES:        torch.expand
// ANALYSED-NOT: torch.expand
func.func @only_the_analysis_follows_an_open_size_through_ops(%x: tensor<?xf32>) -> tensor<?xf32> {
  %axis = arith.constant 0 : index
  %n = tensor.dim %x, %axis : tensor<?xf32>
  %powers = torch.exp %x : (tensor<?xf32>) -> tensor<?xf32>
  %y = torch.expand %powers shape [%n] : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @a_chain_of_permutes_is_one
// CHECK-NEXT:  torch.permute %x order [1, 2, 0]
// CHECK-NEXT:  return
func.func @a_chain_of_permutes_is_one(%x: tensor<2x3x4xf32>) -> tensor<3x4x2xf32> {
  %swapped = torch.permute %x order [1, 0, 2] : (tensor<2x3x4xf32>) -> tensor<3x2x4xf32>
  %y = torch.permute %swapped order [0, 2, 1] : (tensor<3x2x4xf32>) -> tensor<3x4x2xf32>
  return %y : tensor<3x4x2xf32>
}

// CHECK-LABEL: @ops_that_undo_each_other_vanish
// CHECK-NEXT:  return %x
func.func @ops_that_undo_each_other_vanish(%x: tensor<2x3xf16>) -> tensor<2x3xf16> {
  %wide = torch.to %x dtype f32 : (tensor<2x3xf16>) -> tensor<2x3xf32>
  %turned = torch.permute %wide order [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %minus = torch.neg %turned : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %plus = torch.neg %minus : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %back = torch.permute %plus order [1, 0] : (tensor<3x2xf32>) -> tensor<2x3xf32>
  %y = torch.to %back dtype f16 : (tensor<2x3xf32>) -> tensor<2x3xf16>
  return %y : tensor<2x3xf16>
}

// CHECK-LABEL: @a_conversion_that_rounds_stays
// CHECK-NEXT:  torch.to %x dtype f16
func.func @a_conversion_that_rounds_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %narrow = torch.to %x dtype f16 : (tensor<4xf32>) -> tensor<4xf16>
  %y = torch.to %narrow dtype f32 : (tensor<4xf16>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @an_unpool_of_a_fixed_rank_becomes_the_unified_op
// CHECK-NEXT:  torch.max_unpool %x, %i kernel [2] strides [2]
func.func @an_unpool_of_a_fixed_rank_becomes_the_unified_op(%x: tensor<1x1x2xf32>, %i: tensor<1x1x2xi64>) -> tensor<1x1x4xf32> {
  %y = torch.max_unpool1d %x, %i kernel_size [2] : (tensor<1x1x2xf32>, tensor<1x1x2xi64>) -> tensor<1x1x4xf32>
  return %y : tensor<1x1x4xf32>
}
