// What mlir-opt refuses is refused here too.
// RUN: unspool-opt %s --split-input-file --verify-diagnostics

func.func @unsigned_arithmetic(%x: ui8) {
  // expected-error @+1 {{expected signless integers, not ui8}}
  %0 = arith.addi %x, %x : ui8
  func.return
}

// -----

func.func @extension_that_narrows(%x: vector<4xi32>) {
  // expected-error @+1 {{cannot cast vector<4xi32> to vector<4xi8>}}
  %0 = arith.extsi %x : vector<4xi32> to vector<4xi8>
  func.return
}

// -----

func.func @cast_that_changes_the_shape(%x: vector<4xi32>) {
  // expected-error @+1 {{cannot cast}}
  %0 = arith.sitofp %x : vector<4xi32> to vector<8xf32>
  func.return
}

// -----

func.func @condition_of_another_shape(%c: vector<2xi1>, %x: vector<4xf32>) {
  // expected-error @+1 {{the condition must be an i1, or have the values' shape}}
  %0 = arith.select %c, %x, %x : vector<2xi1>, vector<4xf32>
  func.return
}

// -----

func.func @shape_cast_that_loses_elements(%x: vector<2x4xf32>) {
  // expected-error @+1 {{same elements}}
  %0 = vector.shape_cast %x : vector<2x4xf32> to vector<4xf32>
  func.return
}

// -----

func.func @gather_with_too_few_offsets(%m: memref<?x8xf32>, %i: index, %at: vector<4xi32>, %mask: vector<4xi1>, %else: vector<4xf32>) {
  // expected-error @+1 {{one offset for each dimension}}
  %0 = vector.gather %m[%i] [%at], %mask, %else : memref<?x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  func.return
}

// -----

// expected-error @+1 {{cannot be the element of a tensor}}
func.func private @tensor_of_tensors(tensor<2xtensor<2xf32>>)

// -----

func.func @location_that_names_itself() {
  func.return loc(#loop)
}
// expected-error @+1 {{#loop}}
#loop = loc("a"(#loop))
