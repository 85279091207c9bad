// RUN: unspool-opt %s --split-input-file --verify-diagnostics --convert-torch-to-linalg | filecheck %s

// CHECK-LABEL: @a_walk_has_no_branch_for_a_node
// CHECK:       linalg.generic
// CHECK:       scf.while
// CHECK-NOT:   scf.if
// CHECK:       scf.condition
func.func @a_walk_has_no_branch_for_a_node(%keys: tensor<?x2xi32>) -> tensor<?x1x1xf32> {
  %nodes = torch.constant dense<[[0, 0, 0, 0], [0, 0, 1, 1], [1, 5, 0, 1]]> : tensor<3x4xi32>
  %roots = torch.constant dense<[[2, 2]]> : tensor<1x2xi32>
  %values = torch.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  %y = torch.forest %keys, %nodes, %roots, %values : (tensor<?x2xi32>, tensor<3x4xi32>, tensor<1x2xi32>, tensor<2x1xf32>) -> tensor<?x1x1xf32>
  return %y : tensor<?x1x1xf32>
}

// -----

func.func @a_circle_would_never_end(%keys: tensor<?x2xi32>) -> tensor<?x1x1xf32> {
  %nodes = torch.constant dense<[[0, 0, 0, 0], [1, 5, 0, 1]]> : tensor<2x4xi32>
  %roots = torch.constant dense<1> : tensor<1x1xi32>
  %values = torch.constant dense<1.0> : tensor<1x1xf32>
  // expected-error @below {{lead round in a circle}}
  %y = torch.forest %keys, %nodes, %roots, %values : (tensor<?x2xi32>, tensor<2x4xi32>, tensor<1x1xi32>, tensor<1x1xf32>) -> tensor<?x1x1xf32>
  return %y : tensor<?x1x1xf32>
}
