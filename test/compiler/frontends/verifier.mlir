// RUN: unspool-opt %s --split-input-file --verify-diagnostics

func.func @a_valid_op_does_not_vouch_for_one_of_other_types(%x: tensor<4xf32>) {
  %a = torch.neg %x : (tensor<4xf32>) -> tensor<4xf32>
  // expected-error @below {{the result should be tensor<4xf32>}}
  %b = torch.neg %x : (tensor<4xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @nor_for_one_of_other_properties(%x: tensor<4xf32>) {
  %a = torch.softmax %x axis 0 : (tensor<4xf32>) -> tensor<4xf32>
  // expected-error @below {{does not verify}}
  %b = torch.softmax %x axis 1 : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @nor_for_one_of_other_attributes(%x: tensor<4xf32>) {
  %a = "onnx.Elu"(%x) {alpha = 1.0 : f32} : (tensor<4xf32>) -> tensor<4xf32>
  // expected-error @below {{attribute 'alpha' must have type}}
  %b = "onnx.Elu"(%x) {alpha = "one"} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

#same = affine_map<(i) -> (i)>
func.func @nor_for_one_of_another_body(%x: tensor<4xf32>, %n: i32) {
  %a = linalg.generic {indexing_maps = [#same], iterator_types = ["parallel"]} outs(%x : tensor<4xf32>) {
  ^bb0(%out: f32):
    linalg.yield %out : f32
  } -> tensor<4xf32>
  // expected-error @below {{expected to yield an element of each output}}
  %b = linalg.generic {indexing_maps = [#same], iterator_types = ["parallel"]} outs(%x : tensor<4xf32>) {
  ^bb0(%out: f32):
    linalg.yield %n : i32
  } -> tensor<4xf32>
  return
}

// -----

%outside = arith.constant 1.0 : f32
// expected-error @below {{defined out of its IsolatedFromAbove parent}}
func.func @a_function_is_isolated() -> f32 {
  return %outside : f32
}

// -----

func.func @a_block_may_stand_before_the_one_that_dominates_it(%x: f32) -> f32 {
  cf.br ^first
^second:
  return %y : f32
^first:
  %y = arith.negf %x : f32
  cf.br ^second
}

// -----

func.func @a_value_of_a_branch_that_may_not_be_taken(%x: f32, %c: i1) -> f32 {
  cf.cond_br %c, ^taken, ^end
^taken:
  %y = arith.negf %x : f32
  cf.br ^end
^end:
  // expected-error @below {{uses operand #0 where it is not defined}}
  return %y : f32
}

// -----

func.func @a_branch_with_the_wrong_values(%x: f32) -> i32 {
  // expected-error @below {{passes values whose types are not those of the block's arguments}}
  cf.br ^end(%x : f32)
^end(%n: i32):
  return %n : i32
}
