// RUN: unspool-opt %s --split-input-file --verify-diagnostics -p bufferize,linalg-to-plain-loops

func.func @every_unsupported_op_is_listed(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{node 'sum' (Add): arith.addf: this op is not supported on tensors}}
  %y = arith.addf %x, %x : tensor<4xf32> loc("sum"("Add"))
  // expected-error @below {{math.exp: this op is not supported on tensors}}
  %z = math.exp %y : tensor<4xf32>
  return %z : tensor<4xf32>
}

// -----

func.func @elided_constant() -> tensor<4xf32> {
  // expected-error @below {{were they elided?}}
  %c = arith.constant dense_resource<__elided__> : tensor<4xf32>
  return %c : tensor<4xf32>
}

// -----

func.func @other_dialect(%i: index) -> index {
  // expected-error @below {{affine.apply: its dialect is not part of the loops stage}}
  %j = affine.apply affine_map<(d) -> (d + 1)>(%i)
  return %j : index
}
