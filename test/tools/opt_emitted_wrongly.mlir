// No expectation here is met, and a crash ends only its own part.
// RUN: not env PYTHONPATH=%S/Inputs/plugin unspool-opt %s --cse --judge --split-input-file --verify-diagnostics --mlir-pass-pipeline-crash-reproducer=%t.crash 2> %t.errors | filecheck %s --check-prefix OUTPUT
// RUN: filecheck %s --input-file %t.errors
// RUN: filecheck %s --input-file %t.crash --check-prefix REPRODUCER

// CHECK: opt_emitted_wrongly.mlir:9: error: unexpected error: the NPU lacks this
// CHECK: opt_emitted_wrongly.mlir:10: error: expected error "the NPU lacks this" was not produced
func.func @on_another_line(%x: f32) -> f32 {
  %y = arith.negf %x {do = "emit_error"} : f32
  return %y : f32  // expected-error {{the NPU lacks this}}
}

// -----

// CHECK: error: unexpected warning: here is the warning
// CHECK: error: unexpected note: around the warning
// CHECK: error: expected remark "here is" was not produced
func.func @of_another_severity(%x: f32) -> f32 {
  %y = arith.negf %x {do = "warning"} : f32  // expected-remark {{here is}}
  return %y : f32
}

// -----

// CHECK:      error: KeyError: 'lost'
// CHECK-NEXT: the pass 'judge' crashed

// The reproducer has the module as `cse` left it.
// REPRODUCER:     @a_crash
// REPRODUCER-NOT: arith.addf
// REPRODUCER:     builtin.module(judge)
func.func @a_crash(%x: f32) -> f32 {
  %unused = arith.addf %x, %x : f32
  %y = arith.negf %x {do = "crash"} : f32  // expected-error {{lost}}
  return %y : f32
}

// -----

// OUTPUT-NOT: @a_crash
// OUTPUT:     @after_the_crash
func.func @after_the_crash() {
  return
}
