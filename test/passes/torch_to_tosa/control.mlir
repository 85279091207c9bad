// RUN: unspool-opt %s --split-input-file --convert-torch-to-tosa="extensions=controlflow" -o %t && filecheck %s < %t
// RUN: %if mlir-opt %{ %mlir-opt %t --split-input-file --tosa-attach-target="profiles=pro_int,pro_fp extensions=controlflow" --tosa-validate -o %t.valid %}

// A region sees only its arguments, so the input becomes one.
// CHECK-LABEL: @main
// CHECK: tosa.cond_if"({{.*}}, %x)
// CHECK: tosa.tanh"
func.func @main(%x: tensor<2xf32>, %flag: tensor<1xi64>) -> tensor<2xf32> {
  %n = torch.item %flag[0] : tensor<1xi64>
  %zero = arith.constant 0 : index
  %is_set = arith.cmpi ne, %n, %zero : index
  %y = scf.if %is_set -> (tensor<2xf32>) {
    %a = torch.tanh %x : (tensor<2xf32>) -> tensor<2xf32>
    scf.yield %a : tensor<2xf32>
  } else {
    scf.yield %x : tensor<2xf32>
  }
  return %y : tensor<2xf32>
}

// -----

// A loop carries what its body reads.
// CHECK-LABEL: @main
// CHECK: tosa.while_loop"({{.*}}, %x, %x)
// CHECK: tosa.maximum"
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %y = scf.for %i = %zero to %two step %one iter_args(%sum = %x) -> (tensor<2xf32>) {
    %next = torch.maximum %sum, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    scf.yield %next : tensor<2xf32>
  }
  return %y : tensor<2xf32>
}
