// A pass that needs one block says so at the function, and one that does not goes on.
// RUN: unspool-opt %s --assign-layouts --verify-diagnostics
// RUN: unspool-opt %s --convert-torch-to-linalg --verify-diagnostics
// RUN: unspool-opt %s --torch-canonicalize | filecheck %s

// CHECK-NOT: torch.neg
// CHECK:     func.return %x
// expected-error @below {{it has several blocks}}
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  cf.br ^next
^next:
  %y = torch.neg %x : (tensor<4xf32>) -> tensor<4xf32>
  %z = torch.neg %y : (tensor<4xf32>) -> tensor<4xf32>
  return %z : tensor<4xf32>
}
