// RUN: unspool-opt %s --print-op-stats --cse -print-op-stats=json --mlir-pass-statistics --mlir-disable-threading -o %t 2>&1 | filecheck %s
// RUN: unspool-opt %s --strip-debuginfo --mlir-print-debuginfo | filecheck %s --check-prefix STRIPPED
// RUN: %if mlir-opt %{ %mlir-opt %s --print-op-stats --print-op-stats=json -o %t 2> %t.theirs %}
// RUN: %if mlir-opt %{ unspool-opt %s --print-op-stats --print-op-stats=json -o %t 2> %t.ours && diff %t.theirs %t.ours %}

// CHECK:      Operations encountered:
// CHECK:      arith.addf , 2
// CHECK:      "arith.addf" : 1,
// CHECK:      Pass statistics report
// CHECK:      CommonSubexpressionElimination (cse)
// CHECK-NEXT: (S) 1 erased arith.addf
// CHECK-NEXT: PrintOpStats

// STRIPPED:      arith.addf %x, %x : f32 loc(unknown)
// STRIPPED-NEXT: arith.addf %x, %x : f32 loc(unknown)
func.func @twice(%x: f32) -> (f32, f32) {
  %a = arith.addf %x, %x : f32 loc("sum")
  %b = arith.addf %x, %x : f32
  return %a, %b : f32, f32
}
