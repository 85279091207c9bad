// RUN: unspool-opt %s --torch-find-composites | filecheck %s
// RUN: unspool-opt %s -p 'keep-ops{names=gelu,softmax},torch-find-composites' --remarks 2> %t | filecheck %s --check-prefix KEPT
// RUN: filecheck %s --check-prefix REMARK --input-file %t

// The cases of attention are in regrouping.mlir.

// CHECK-LABEL: @gelu_spelled_out
// CHECK-NEXT:    %[[Y:.*]] = torch.gelu %x :
// CHECK-NEXT:    return %[[Y]]
// KEPT-LABEL:  @gelu_spelled_out
// KEPT-NEXT:     torch.gelu %x {unspool.kept = "gelu"}
func.func @gelu_spelled_out(%x: tensor<4xf32>) -> tensor<4xf32> {
  %root = torch.constant dense<1.41421354> : tensor<f32>
  %one = torch.constant dense<1.0> : tensor<f32>
  %half = torch.constant dense<0.5> : tensor<f32>
  %t = torch.div %x, %root : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %e = torch.erf %t : (tensor<4xf32>) -> tensor<4xf32>
  %a = torch.add %e, %one : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %m = torch.mul %x, %a : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %y = torch.mul %m, %half : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @another_curve
// CHECK-NOT:     torch.gelu
// CHECK:         torch.erf
// REMARK:      it is no gelu: the argument of erf is not the one that GELU has
func.func @another_curve(%x: tensor<4xf32>) -> tensor<4xf32> {
  %one = torch.constant dense<1.0> : tensor<f32>
  %half = torch.constant dense<0.5> : tensor<f32>
  %e = torch.erf %x : (tensor<4xf32>) -> tensor<4xf32>
  %a = torch.add %e, %one : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %m = torch.mul %x, %a : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %y = torch.mul %m, %half : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @softmax_spelled_out
// CHECK-NEXT:  torch.softmax %x axis 1 :
// CHECK-NEXT:  return
func.func @softmax_spelled_out(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %peak = torch.amax %x axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %shifted = torch.sub %x, %peak : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  %powers = torch.exp %shifted : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %sums = torch.sum %powers axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %y = torch.div %powers, %sums : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// Without the maximum, the powers overflow where those of a softmax do not.
// CHECK-LABEL: @an_unshifted_softmax_is_formed_only_if_it_is_kept
// CHECK-NOT:   torch.softmax
// KEPT-LABEL:  @an_unshifted_softmax_is_formed_only_if_it_is_kept
// KEPT-NEXT:   torch.softmax %x axis 1 {unspool.kept = "softmax"}
func.func @an_unshifted_softmax_is_formed_only_if_it_is_kept(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %powers = torch.exp %x : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %sums = torch.sum %powers axes [1] : (tensor<4x4xf32>) -> tensor<4xf32>
  %column = torch.reshape %sums shape [4, 1] : (tensor<4xf32>) -> tensor<4x1xf32>
  %y = torch.div %powers, %column : (tensor<4x4xf32>, tensor<4x1xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// CHECK-LABEL: @the_sums_of_rows_under_the_columns_are_no_softmax
// CHECK-NOT:   torch.softmax
// KEPT-LABEL:  @the_sums_of_rows_under_the_columns_are_no_softmax
// KEPT-NOT:    torch.softmax
// KEPT:        return
func.func @the_sums_of_rows_under_the_columns_are_no_softmax(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %powers = torch.exp %x : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %sums = torch.sum %powers axes [1] : (tensor<4x4xf32>) -> tensor<4xf32>
  %y = torch.div %powers, %sums : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// CHECK-LABEL: @softmax_with_zero_for_nan
// CHECK-NEXT:  torch.softmax %x axis 1 safe :
// CHECK-NEXT:  return
func.func @softmax_with_zero_for_nan(%x: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %zero = torch.constant dense<0.0> : tensor<f32>
  %s = torch.softmax %x axis 1 : (tensor<2x5xf32>) -> tensor<2x5xf32>
  %e = torch.eq %s, %s : (tensor<2x5xf32>, tensor<2x5xf32>) -> tensor<2x5xi1>
  %n = torch.bitwise_not %e : (tensor<2x5xi1>) -> tensor<2x5xi1>
  %y = torch.where %n, %zero, %s : (tensor<2x5xi1>, tensor<f32>, tensor<2x5xf32>) -> tensor<2x5xf32>
  return %y : tensor<2x5xf32>
}

// CHECK-LABEL: @keeps_another_value_for_nan
// CHECK:       torch.softmax %x axis 1 :
// CHECK:       torch.where
func.func @keeps_another_value_for_nan(%x: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %fifth = torch.constant dense<0.2> : tensor<f32>
  %s = torch.softmax %x axis 1 : (tensor<2x5xf32>) -> tensor<2x5xf32>
  %e = torch.eq %s, %s : (tensor<2x5xf32>, tensor<2x5xf32>) -> tensor<2x5xi1>
  %y = torch.where %e, %s, %fifth : (tensor<2x5xi1>, tensor<2x5xf32>, tensor<f32>) -> tensor<2x5xf32>
  return %y : tensor<2x5xf32>
}

// CHECK-LABEL: @spelled_out_layer_norm
// CHECK-NEXT:  torch.layer_norm %x, %g, %b axis 1 eps 0.25 :
// CHECK-NEXT:  return
func.func @spelled_out_layer_norm(%x: tensor<2x4xf32>, %g: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %eps = torch.constant dense<0.25> : tensor<f32>
  %m = torch.mean %x axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %d = torch.sub %x, %m : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  %p = torch.mul %d, %d : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %v = torch.mean %p axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %e = torch.add %eps, %v : (tensor<f32>, tensor<2x1xf32>) -> tensor<2x1xf32>
  %r = torch.sqrt %e : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %n = torch.div %d, %r : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  %s = torch.mul %g, %n : (tensor<4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %y = torch.add %s, %b : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @keeps_a_variance_of_the_uncentred_input
// CHECK-NOT:   torch.layer_norm
// CHECK:       return
func.func @keeps_a_variance_of_the_uncentred_input(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %eps = torch.constant dense<0.25> : tensor<f32>
  %m = torch.mean %x axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %d = torch.sub %x, %m : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  %p = torch.mul %x, %x : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %v = torch.mean %p axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %e = torch.add %v, %eps : (tensor<2x1xf32>, tensor<f32>) -> tensor<2x1xf32>
  %r = torch.sqrt %e : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %n = torch.div %d, %r : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  return %n : tensor<2x4xf32>
}

// CHECK-LABEL: @a_layer_norm_takes_the_shift_that_follows
// CHECK-NEXT:  torch.layer_norm %x, %g, %b axis 1
// CHECK-NEXT:  return
func.func @a_layer_norm_takes_the_shift_that_follows(%x: tensor<2x4xf32>, %g: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %normal = torch.layer_norm %x, %g axis 1 eps 0.25 : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %y = torch.add %normal, %b : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @but_not_a_residual
// CHECK-NEXT:  torch.layer_norm %x, %g axis 1
// CHECK-NEXT:  torch.add
func.func @but_not_a_residual(%x: tensor<2x4xf32>, %g: tensor<4xf32>) -> tensor<2x4xf32> {
  %normal = torch.layer_norm %x, %g axis 1 eps 0.25 : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %y = torch.add %normal, %x : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @rms_norm_spelled_out
// CHECK-NEXT:  torch.rms_norm %x, %g axis 1 eps 0.25 :
// CHECK-NEXT:  return
func.func @rms_norm_spelled_out(%x: tensor<2x4xf32>, %g: tensor<4xf32>) -> tensor<2x4xf32> {
  %eps = torch.constant dense<0.25> : tensor<f32>
  %squares = torch.mul %x, %x : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %power = torch.mean %squares axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %raised = torch.add %power, %eps : (tensor<2x1xf32>, tensor<f32>) -> tensor<2x1xf32>
  %root = torch.sqrt %raised : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %unit = torch.div %x, %root : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  %y = torch.mul %unit, %g : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @a_mean_over_the_first_axis_is_no_norm
// CHECK-NOT:   torch.rms_norm
func.func @a_mean_over_the_first_axis_is_no_norm(%x: tensor<2x4xf32>, %g: tensor<4xf32>) -> tensor<2x4xf32> {
  %eps = torch.constant dense<0.25> : tensor<f32>
  %squares = torch.mul %x, %x : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %power = torch.mean %squares axes [0] keepdim : (tensor<2x4xf32>) -> tensor<1x4xf32>
  %raised = torch.add %power, %eps : (tensor<1x4xf32>, tensor<f32>) -> tensor<1x4xf32>
  %root = torch.sqrt %raised : (tensor<1x4xf32>) -> tensor<1x4xf32>
  %unit = torch.div %x, %root : (tensor<2x4xf32>, tensor<1x4xf32>) -> tensor<2x4xf32>
  %y = torch.mul %unit, %g : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @a_rotary_embedding_of_halves
// CHECK-NEXT:  torch.rotary_embedding %x, %cos, %sin :
// CHECK-NEXT:  return
func.func @a_rotary_embedding_of_halves(%x: tensor<3x4xf32>, %cos: tensor<3x4xf32>, %sin: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %a = torch.slice %x starts [0, 0] sizes [3, 2] steps [1, 1] : (tensor<3x4xf32>) -> tensor<3x2xf32>
  %b = torch.slice %x starts [0, 2] sizes [3, 2] steps [1, 1] : (tensor<3x4xf32>) -> tensor<3x2xf32>
  %minus = torch.neg %b : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %turned = torch.cat %minus, %a axis 1 : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x4xf32>
  %own = torch.mul %x, %cos : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  %other = torch.mul %turned, %sin : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  %y = torch.add %own, %other : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @halves_that_do_not_change_places_are_not_turned
// CHECK-NOT:   torch.rotary_embedding
func.func @halves_that_do_not_change_places_are_not_turned(%x: tensor<3x4xf32>, %cos: tensor<3x4xf32>, %sin: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %a = torch.slice %x starts [0, 0] sizes [3, 2] steps [1, 1] : (tensor<3x4xf32>) -> tensor<3x2xf32>
  %b = torch.slice %x starts [0, 2] sizes [3, 2] steps [1, 1] : (tensor<3x4xf32>) -> tensor<3x2xf32>
  %minus = torch.neg %b : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %turned = torch.cat %a, %minus axis 1 : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x4xf32>
  %own = torch.mul %x, %cos : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  %other = torch.mul %turned, %sin : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  %y = torch.add %own, %other : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @a_rotary_embedding_whose_halves_are_joined_last
// CHECK:       torch.rotary_embedding %x,
// CHECK-NEXT:  return
func.func @a_rotary_embedding_whose_halves_are_joined_last(%x: tensor<3x4xf32>, %cos: tensor<3x2xf32>, %sin: tensor<3x2xf32>) -> tensor<3x4xf32> {
  %a = torch.slice %x starts [0, 0] sizes [3, 2] steps [1, 1] : (tensor<3x4xf32>) -> tensor<3x2xf32>
  %b = torch.slice %x starts [0, 2] sizes [3, 2] steps [1, 1] : (tensor<3x4xf32>) -> tensor<3x2xf32>
  %a_cos = torch.mul %a, %cos : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  %b_sin = torch.mul %b, %sin : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  %a_sin = torch.mul %a, %sin : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  %b_cos = torch.mul %b, %cos : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  %first = torch.sub %a_cos, %b_sin : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  %second = torch.add %a_sin, %b_cos : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  %y = torch.cat %first, %second axis 1 : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}
