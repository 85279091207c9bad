// RUN: unspool-opt %s -p convert-torch-to-linalg -o %t
// RUN: unspool-opt %t -p 'set-target{cpu="avx512-bf16"},store-bfloat16,fuse-kernels,pack-weights' --elide | filecheck %s
// RUN: unspool-opt %t -p 'set-target{cpu=avx512},store-bfloat16' --elide | filecheck %s --check-prefix=WITHOUT

// WITHOUT-NOT: bf16

// CHECK-LABEL: @what_only_a_product_reads_is_stored_narrow
// CHECK:       kernel.fused {{.*}} -> (tensor<?x64xbf16>)
// CHECK:         arith.truncf {{.*}}fastmath<afn>
// CHECK:       kernel.fused {{.*}}tensor<64x32xbf16>{{.*}} group = 2>
func.func @what_only_a_product_reads_is_stored_narrow(%x: tensor<?x64xf32>) -> tensor<?x32xf32> {
  %w = torch.constant dense<0.1> : tensor<64x32xf32>
  %a = torch.relu %x : (tensor<?x64xf32>) -> tensor<?x64xf32>
  %y = torch.matmul %a, %w : (tensor<?x64xf32>, tensor<64x32xf32>) -> tensor<?x32xf32>
  return %y : tensor<?x32xf32>
}

// CHECK-LABEL: @what_another_op_reads_too_is_rounded_by_the_tiles
// CHECK-NOT:   xbf16
// CHECK:       group = 2, storage = bf16>
func.func @what_another_op_reads_too_is_rounded_by_the_tiles(%x: tensor<?x64xf32>) -> tensor<?x64xf32> {
  %w = torch.constant dense<0.1> : tensor<64x64xf32>
  %a = torch.relu %x : (tensor<?x64xf32>) -> tensor<?x64xf32>
  %b = torch.matmul %a, %w : (tensor<?x64xf32>, tensor<64x64xf32>) -> tensor<?x64xf32>
  %y = torch.add %a, %b : (tensor<?x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
  return %y : tensor<?x64xf32>
}
