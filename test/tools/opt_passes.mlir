// Flags and pipelines run in the order given, and xDSL's passes are there too.
// RUN: unspool-opt %s --set-target=cpu=avx2 -p 'cse,set-target{cpu=neon}' --dce --print-ir-after-all --time-passes 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix LOG --input-file %t
// RUN: unspool-opt --elide --print-op-generic < %s | filecheck %s --check-prefix ELIDED

// CHECK:      aarch64
// CHECK:      %a = arith.addf %x, %x : f32{{$}}
// CHECK-NEXT: func.return %a, %a

// LOG: IR Dump After {{.*}} (set-target)
// LOG: x86-64-v3
// LOG: IR Dump After {{.*}} (cse)
// LOG: IR Dump After {{.*}} (set-target)
// LOG: IR Dump After {{.*}} (dce)
// LOG: {{[0-9.]+}} s cse
// LOG: {{[0-9.]+}} s total

// ELIDED: "arith.constant"() <{value = dense_resource<__elided__> : tensor<17xi8>}>
func.func @twice(%x: f32) -> (f32, f32, tensor<17xi8>) {
  %c = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]> : tensor<17xi8>
  %a = arith.addf %x, %x : f32
  %b = arith.addf %x, %x : f32
  return %a, %b, %c : f32, f32, tensor<17xi8>
}
