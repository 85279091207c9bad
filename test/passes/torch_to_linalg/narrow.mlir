// RUN: unspool-opt %s --convert-torch-to-linalg | filecheck %s
// RUN: %if mlir-opt %{ unspool-opt %s --convert-torch-to-linalg | %mlir-opt %}

// CHECK-LABEL: @a_small_float_is_a_byte(%x: tensor<?xf32>
// CHECK-NOT:   arith.truncf
// CHECK:       arith.bitcast {{.*}} : f32 to i32
// CHECK:       arith.trunci {{.*}} : i32 to i8
// CHECK:       return {{.*}} : tensor<?xi8>
func.func @a_small_float_is_a_byte(%x: tensor<?xf32>) -> tensor<?xf8E5M2> {
  %y = torch.to %x dtype f8E5M2 : (tensor<?xf32>) -> tensor<?xf8E5M2>
  return %y : tensor<?xf8E5M2>
}

// CHECK-LABEL: @a_small_integer_is_sign_extended(%x: tensor<3xi8>
// CHECK:       arith.shli
// CHECK-NEXT:  arith.shrsi
// CHECK-NEXT:  arith.extsi
func.func @a_small_integer_is_sign_extended(%x: tensor<3xi4>) -> tensor<3xi32> {
  %y = torch.to %x dtype i32 : (tensor<3xi4>) -> tensor<3xi32>
  return %y : tensor<3xi32>
}
