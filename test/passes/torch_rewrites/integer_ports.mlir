// RUN: unspool-opt %s --split-input-file --torch-integer-ports | filecheck %s

// CHECK-LABEL: @the_caller_quantises(%x: tensor<4xi8> {{.*}}unspool.scale = 5.0{{.*}}unspool.zero_point = 3
// CHECK-NEXT:  torch.flip %x
// CHECK-NEXT:  return {{.*}} : tensor<4xi8>
func.func @the_caller_quantises(%x: tensor<4xf32>) -> tensor<4xf32> {
  %scale = torch.constant dense<0.5> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %codes = torch.quantize %x, %scale, %zero : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  %moved = torch.flip %codes axes [0] : (tensor<4xi8>) -> tensor<4xi8>
  %y = torch.dequantize %moved, %scale, %zero : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @an_input_that_is_read_as_floats_too_stays(%x: tensor<4xf32>
// CHECK:       torch.quantize %x
func.func @an_input_that_is_read_as_floats_too_stays(%x: tensor<4xf32>) -> (tensor<4xi8>, tensor<4xf32>) {
  %scale = torch.constant dense<0.5> : tensor<f32>
  %zero = torch.constant dense<3> : tensor<i8>
  %codes = torch.quantize %x, %scale, %zero : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  return %codes, %x : tensor<4xi8>, tensor<4xf32>
}
