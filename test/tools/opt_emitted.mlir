// What an out-of-tree pass says about an op is at that op's line.
// DEFINE: %{judge} = env PYTHONPATH=%S/Inputs/plugin unspool-opt --judge --split-input-file
// RUN: %{judge} %s --verify-diagnostics
// RUN: not %{judge} %s --mlir-print-ir-after-failure 2>&1 > %t | filecheck %s

// CHECK:      IR Dump After Judge Failed (judge)
// CHECK:      "arith.negf"(%x)
// CHECK:      opt_emitted.mlir:13: error: the NPU lacks this: no such unit
// CHECK-NEXT: {{^}}  %y = arith.negf %x {do = "emit_error"} : f32
// CHECK-NEXT: {{^}}  ^
func.func @xdsls_emit_error(%x: f32) {
  // expected-error @below {{the NPU lacks this}}
  %y = arith.negf %x {do = "emit_error"} : f32
  return
}

// -----

func.func @an_exception_of_a_pattern(%x: f32) {
  // expected-error @below {{the pattern gives up}}
  %y = arith.negf %x {do = "raise in a pattern"} : f32
  return
}

// -----

func.func @a_pattern_names_another_op(%x: f32) {
  %y = arith.negf %x : f32  // expected-error {{its reader objects}}
  %z = arith.negf %y {do = "emit_error at the operand"} : f32
  return
}

// -----

// expected-note @below {{around the error}}
// expected-note @below {{around the error}}
func.func @a_pass_goes_on_after_an_error(%x: f32) {
  %y = arith.negf %x {do = "error"} : f32  // expected-error {{here is the error}}
  %z = arith.negf %x {do = "error"} : f32  // expected-error {{here is the error}}
  return
}

// -----

// CHECK:     opt_emitted.mlir:52: warning: here is the warning
// CHECK:     opt_emitted.mlir:51: note: around the warning
// CHECK:     opt_emitted.mlir:53: remark: here is the remark
// CHECK-NOT: Failed
// expected-note @below {{around the warning}}
// expected-note @below {{around the remark}}
func.func @only_an_error_fails(%x: f32) {
  %y = arith.negf %x {do = "warning"} : f32  // expected-warning {{here is the warning}}
  %z = arith.negf %x {do = "remark"} : f32  // expected-remark {{here is the remark}}
  return
}

// -----

// expected-warning @below {{it has no location}}
func.func @a_new_op_counts_as_the_op_around_it(%x: f32) {
  %y = arith.negf %x {do = "warn at a new op"} : f32
  return
}
