// RUN: unspool-opt %s -p torch-multiply-int16 | filecheck %s

// CHECK-LABEL: @a_clamp_keeps_the_sums_within_32_bits
// CHECK:       torch.matmul {{.*}} (tensor<?x64xi16>, tensor<64x8xi16>) -> tensor<?x8xi32>
// CHECK-NOT:   torch.dequantize
func.func @a_clamp_keeps_the_sums_within_32_bits(%x: tensor<?x64xf32>) -> tensor<?x8xf32> {
  %scale = torch.constant dense<0.5> : tensor<f32>
  %zero = torch.constant dense<0> : tensor<i16>
  %low = torch.constant dense<-1000.0> : tensor<f32>
  %high = torch.constant dense<1000.0> : tensor<f32>
  %codes = torch.constant dense<2000> : tensor<64x8xi16>
  %clamped = torch.clamp %x, %low, %high : (tensor<?x64xf32>, tensor<f32>, tensor<f32>) -> tensor<?x64xf32>
  %q = torch.quantize %clamped, %scale, %zero : (tensor<?x64xf32>, tensor<f32>, tensor<i16>) -> tensor<?x64xi16>
  %a = torch.dequantize %q, %scale : (tensor<?x64xi16>, tensor<f32>) -> tensor<?x64xf32>
  %w = torch.dequantize %codes, %scale : (tensor<64x8xi16>, tensor<f32>) -> tensor<64x8xf32>
  %y = torch.matmul %a, %w : (tensor<?x64xf32>, tensor<64x8xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// CHECK-LABEL: @sums_that_might_overflow_stay_in_floats
// CHECK:       torch.matmul {{.*}} -> tensor<?x8xf32>
func.func @sums_that_might_overflow_stay_in_floats(%q: tensor<?x64xi16>) -> tensor<?x8xf32> {
  %scale = torch.constant dense<0.5> : tensor<f32>
  %codes = torch.constant dense<2000> : tensor<64x8xi16>
  %a = torch.dequantize %q, %scale : (tensor<?x64xi16>, tensor<f32>) -> tensor<?x64xf32>
  %w = torch.dequantize %codes, %scale : (tensor<64x8xi16>, tensor<f32>) -> tensor<64x8xf32>
  %y = torch.matmul %a, %w : (tensor<?x64xf32>, tensor<64x8xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}
