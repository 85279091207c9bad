// RUN: unspool-opt %s -p 'convert-torch-to-linalg,set-target{cpu=avx2},fuse-kernels,pack-weights,fuse-rows' | filecheck %s
// RUN: unspool-opt %s -p 'convert-torch-to-linalg,set-target{cpu=avx2},fuse-kernels,pack-weights,fuse-rows,schedule-kernels,emit-kernels' | filecheck %s --check-prefix=CALLS

// CHECK-LABEL: @softmax_is_one_kernel
// CHECK:      %[[Y:.*]] = kernel.rows -> (tensor<?x?xf32>) attributes {axes = 1 : i64}
// CHECK-COUNT-4: kernel.fused
// CHECK-NOT:  kernel.fused
// CHECK:      return %[[Y]]
// CALLS-LABEL: @softmax_is_one_kernel
// CALLS:      func.call @rows_0
// CALLS-NOT:  func.call
func.func @softmax_is_one_kernel(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = torch.softmax %x axis 1 : (tensor<?x?xf32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @attention_never_stores_its_scores
// CHECK-NEXT: kernel.rows -> (tensor<4x100x32xf32>) attributes {axes = 2 : i64}
// CALLS-LABEL: @attention_never_stores_its_scores
// CALLS-NOT:  memref<4x100x100xf32>
// CALLS:      func.call @attention_0
// CALLS-NOT:  func.call
func.func @attention_never_stores_its_scores(%q: tensor<4x100x32xf32>, %k: tensor<4x32x100xf32>, %v: tensor<4x100x32xf32>) -> tensor<4x100x32xf32> {
  %0 = torch.matmul %q, %k : (tensor<4x100x32xf32>, tensor<4x32x100xf32>) -> tensor<4x100x100xf32>
  %1 = torch.softmax %0 axis 2 : (tensor<4x100x100xf32>) -> tensor<4x100x100xf32>
  %2 = torch.matmul %1, %v : (tensor<4x100x100xf32>, tensor<4x100x32xf32>) -> tensor<4x100x32xf32>
  return %2 : tensor<4x100x32xf32>
}

// CHECK-LABEL: @columns_are_not_rows
// CHECK-NOT:  kernel.rows
// CHECK:      return
// CALLS-LABEL: @columns_are_not_rows
// CALLS:      func.call @reduction_0
func.func @columns_are_not_rows(%x: tensor<100x100xf32>) -> tensor<100x100xf32> {
  %y = torch.softmax %x axis 0 : (tensor<100x100xf32>) -> tensor<100x100xf32>
  return %y : tensor<100x100xf32>
}
