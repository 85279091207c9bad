// RUN: unspool-opt %s --expand-foreign-ops --split-input-file --verify-diagnostics

func.func @branches(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{cf.br: branches between blocks are not supported}}
  cf.br ^end
^end:
  return %x : tensor<4xf32>
}

// -----

// expected-error @below {{func.func: regions of several blocks are not supported}}
func.func @a_block_that_nothing_reaches() {
  return
^never:
  return
}

// -----

func.func private @rounding(%x: f32) -> f16 {
  // expected-error @below {{arith.truncf: the only rounding mode is to_nearest_even}}
  %y = arith.truncf %x downward : f32 to f16
  return %y : f16
}

// -----

// expected-error @below {{'input_0' has elements of type i3, which NumPy lacks}}
func.func @a_port_of_three_bits(%x: tensor<4xi3>) {
  return
}

// -----

// expected-error @below {{'input_0' is complex, but no ranked tensor}}
func.func @a_complex_buffer(%x: memref<4xcomplex<f32>>) {
  return
}

// -----

// expected-error @below {{the model cannot be called from within}}
func.func @recursion(%x: f32) -> f32 {
  %y = func.call @recursion(%x) : (f32) -> f32
  return %y : f32
}

// -----

func.func private @too_wide(%x: i64, %f: f64) {
  // expected-error @below {{arith.extsi: i128 is not supported}}
  %y = arith.extsi %x : i64 to i128
  // expected-error @below {{arith.extf: f80 is not supported}}
  %g = arith.extf %f : f64 to f80
  return
}

// -----

func.func private @what_depends_on_the_width(%x: i4, %bytes: vector<2xi8>) {
  // expected-error @below {{math.ctlz: it is not supported on i4}}
  %y = math.ctlz %x : i4
  // expected-error @below {{vector.bitcast: it is not supported on i4}}
  %nibbles = vector.bitcast %bytes : vector<2xi8> to vector<4xi4>
  // expected-error @below {{scf.for: it is not supported on i4}}
  scf.for %i = %x to %x step %x : i4 {
  }
  return
}

// -----

func.func private @complex_numbers_in_bytes(%bytes: memref<64xi8>, %i: index) {
  // expected-error @below {{memref.view: it is not supported on complex numbers}}
  %z = memref.view %bytes[%i][] : memref<64xi8> to memref<2xcomplex<f32>>
  return
}

// -----

func.func private @no_rank(%x: tensor<*xf32>) -> index {
  // expected-error @below {{tensor.rank: the rank is not known}}
  %n = tensor.rank %x : tensor<*xf32>
  return %n : index
}

// -----

func.func private @an_assignment(%x: f32) -> f32 {
  // expected-error @below {{affine.parallel: it cannot reduce f32 by assign}}
  %y = affine.parallel (%i) = (0) to (4) reduce ("assign") -> f32 { affine.yield %x : f32 }
  return %y : f32
}

// -----

func.func private @a_loop_without_signs(%n: index) {
  // expected-error @below {{an scf.for that compares without signs is not supported}}
  scf.for unsigned %i = %n to %n step %n {
  }
  return
}
