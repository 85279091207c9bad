// The flags that people know from mlir-opt, as it spells them.
// RUN: unspool-opt %s --pass-pipeline='builtin.module(func.func(cse),inline,symbol-dce)' | filecheck %s
// RUN: unspool-opt %s -cse -inline -symbol-dce -verify-each=false | filecheck %s
// RUN: unspool-opt %s -cse -dce -mlir-print-ir-before-all 2>&1 > %t | filecheck %s --check-prefix BEFORE
// RUN: unspool-opt %s -cse -dce -inline --mlir-print-ir-before=dce --mlir-print-ir-after=inline 2>&1 > %t | filecheck %s --check-prefix NAMED
// RUN: unspool-opt %s -cse -cse -inline --mlir-print-ir-after-all --mlir-print-ir-after-change 2>&1 > %t | filecheck %s --check-prefix CHANGED
// RUN: unspool-opt %s --mlir-elide-elementsattrs-if-larger=2 --verify-each | filecheck %s --check-prefix ELIDED
// RUN: unspool-opt --show-dialects | filecheck %s --check-prefix DIALECTS

// CHECK-NOT:  @doubled
// CHECK:      %[[SUM:.*]] = arith.addf %x, %x
// CHECK-NEXT: arith.mulf %[[SUM]], %[[SUM]]

// BEFORE: IR Dump Before {{.*}} (cse)
// BEFORE: IR Dump Before {{.*}} (dce)

// NAMED-NOT: (cse)
// NAMED:     IR Dump Before {{.*}} (dce)
// NAMED-NOT: (dce)
// NAMED:     IR Dump After {{.*}} (inline)

// CHANGED:     IR Dump After {{.*}} (cse)
// CHANGED-NOT: (cse)
// CHANGED:     IR Dump After {{.*}} (inline)

// ELIDED: dense<[1, 2]>
// ELIDED: dense_resource<__elided__> : tensor<3xi8>

// DIALECTS: Available Dialects: {{.*}}kernel,{{.*}}linalg,{{.*}}onnx,{{.*}}torch
func.func private @doubled(%x: f32) -> f32 {
  %a = arith.addf %x, %x : f32
  %b = arith.addf %x, %x : f32
  %y = arith.mulf %a, %b : f32
  return %y : f32
}
func.func @main(%x: f32) -> (f32, tensor<2xi8>, tensor<3xi8>) {
  %two = arith.constant dense<[1, 2]> : tensor<2xi8>
  %three = arith.constant dense<[1, 2, 3]> : tensor<3xi8>
  %y = func.call @doubled(%x) : (f32) -> f32
  return %y, %two, %three : f32, tensor<2xi8>, tensor<3xi8>
}
