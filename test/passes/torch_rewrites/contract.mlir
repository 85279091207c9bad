// RUN: unspool-opt %s --verify-torch --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @sizes_checks_and_branches_are_accepted
func.func @sizes_checks_and_branches_are_accepted(%x: tensor<?xf32>) -> tensor<?xf32> {
  %zero = arith.constant 0 : index
  %n = tensor.dim %x, %zero : tensor<?xf32>
  %has_elements = arith.cmpi sgt, %n, %zero : index
  cf.assert %has_elements, "the input is empty"
  %y = scf.if %has_elements -> (tensor<?xf32>) {
    %weights = torch.softmax %x axis 0 : (tensor<?xf32>) -> tensor<?xf32>
    scf.yield %weights : tensor<?xf32>
  } else {
    scf.yield %x : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}

// -----

func.func @every_breach_is_listed(%x: tensor<1x1x2xf32>, %i: tensor<1x1x2xi64>) {
  // expected-error @below {{math.exp: it is no op of the torch stage}}
  %powers = math.exp %x : tensor<1x1x2xf32>
  // expected-error @below {{arith.addi: it may only compute on index and i1 values}}
  %twice = arith.addi %i, %i : tensor<1x1x2xi64>
  // expected-error @below {{torch.max_unpool1d: it must be torch.max_unpool}}
  %y = torch.max_unpool1d %x, %i kernel_size [2] : (tensor<1x1x2xf32>, tensor<1x1x2xi64>) -> tensor<1x1x4xf32>
  return
}

// -----

// expected-error @below {{tensor<*xf32> is no tensor of known rank}}
func.func @a_rank_must_be_known(%x: tensor<*xf32>) {
  return
}
