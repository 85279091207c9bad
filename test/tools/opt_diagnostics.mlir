// RUN: unspool-opt %s --split-input-file --verify-diagnostics

func.func @parse_error() {
  %0 = no.such_op // expected-error {{no.such_op}}
  return
}

// -----

func.func @verifier_error(%x: f32) -> i32 {
  // expected-error @+1 {{'func.return' op does not verify}}
  return %x : f32
}

// -----

func.func @use_before_definition() -> f32 {
  %a = "arith.negf"(%b) : (f32) -> f32
  // expected-error-re @above {{uses operand #{{[0-9]}} where it is not defined}}
  %b = "arith.negf"(%a) : (f32) -> f32
  return %b : f32
}

// -----

// expected-error @below {{does not end in a terminator}}
func.func @no_return() {
  %c = arith.constant 0 : index
}
