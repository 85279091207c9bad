// RUN: unspool-opt %s -p 'keep-ops{names=gelu,softmax},torch-find-composites' --remarks 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix REMARK --input-file %t
// RUN: unspool-opt %s --torch-find-composites | filecheck %s --check-prefix UNASKED

// UNASKED-NOT: unspool.kept
// UNASKED-NOT: torch.gelu

// CHECK-LABEL: @gelu_spelled_out
// CHECK-NEXT:    %[[Y:.*]] = torch.gelu %x {unspool.kept = "gelu"}
// CHECK-NEXT:    return %[[Y]]
func.func @gelu_spelled_out(%x: tensor<4xf32>) -> tensor<4xf32> {
  %root = torch.constant dense<1.41421354> : tensor<f32>
  %one = torch.constant dense<1.0> : tensor<f32>
  %half = torch.constant dense<0.5> : tensor<f32>
  %t = torch.div %x, %root : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %e = torch.erf %t : (tensor<4xf32>) -> tensor<4xf32>
  %a = torch.add %e, %one : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %m = torch.mul %x, %a : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %y = torch.mul %m, %half : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @another_curve
// CHECK-NOT:     torch.gelu
// CHECK:         torch.erf
// REMARK:      it is no gelu: the argument of erf is not the one that GELU has
func.func @another_curve(%x: tensor<4xf32>) -> tensor<4xf32> {
  %one = torch.constant dense<1.0> : tensor<f32>
  %half = torch.constant dense<0.5> : tensor<f32>
  %e = torch.erf %x : (tensor<4xf32>) -> tensor<4xf32>
  %a = torch.add %e, %one : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %m = torch.mul %x, %a : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %y = torch.mul %m, %half : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// The second quotient has the sums of columns under its rows.
// CHECK-LABEL: @quotients
// CHECK:         torch.softmax %x axis 1 {unspool.kept = "softmax"}
// CHECK-NOT:     torch.softmax
// CHECK:         torch.div
func.func @quotients(%x: tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>) {
  %e = torch.exp %x : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %sums = torch.sum %e axes [1] : (tensor<4x4xf32>) -> tensor<4xf32>
  %column = torch.reshape %sums shape [4, 1] : (tensor<4xf32>) -> tensor<4x1xf32>
  %y = torch.div %e, %column : (tensor<4x4xf32>, tensor<4x1xf32>) -> tensor<4x4xf32>
  %z = torch.div %e, %sums : (tensor<4x4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
  return %y, %z : tensor<4x4xf32>, tensor<4x4xf32>
}
