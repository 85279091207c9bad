// RUN: unspool-opt %s --split-input-file --verify-diagnostics --convert-torch-to-stablehlo

func.func @main(%count: tensor<1xi64>) -> tensor<?xi64> {
  %n = torch.item %count[0] : tensor<1xi64>
  // expected-error @below {{the size of its result depends on data}}
  %y = torch.arange shape [%n] : () -> tensor<?xi64>
  return %y : tensor<?xi64>
}
