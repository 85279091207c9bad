// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @if_keeps_the_order_of_its_branches
// CHECK:       scf.if
// CHECK-NEXT:  scf.yield %x
// CHECK-NEXT:  } else {
// CHECK-NEXT:  scf.yield %other
func.func @if_keeps_the_order_of_its_branches(%c: tensor<i1>, %x: tensor<3xf32>, %other: tensor<3xf32>) -> tensor<3xf32> {
  %y = "onnx.If"(%c) ({
    onnx.Yield %x : tensor<3xf32>
  }, {
    onnx.Yield %other : tensor<3xf32>
  }) : (tensor<i1>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @an_invalid_branch_becomes_a_check
// CHECK-NOT:   scf.if
// CHECK:       cf.assert {{.*}}the inner sizes differ
// CHECK-NEXT:  torch.neg
func.func @an_invalid_branch_becomes_a_check(%c: tensor<i1>, %x: tensor<2x3xf32>) -> tensor<?x?xf32> {
  %y = "onnx.If"(%c) ({
    %a = "onnx.MatMul"(%x, %x) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<?x?xf32>
    onnx.Yield %a : tensor<?x?xf32>
  }, {
    %b = "onnx.Neg"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    onnx.Yield %b : tensor<2x3xf32>
  }) : (tensor<i1>) -> tensor<?x?xf32>
  onnx.Return %y : tensor<?x?xf32>
}

// A loop that only counts is an scf.for, and its scan output is allocated once.
// CHECK-LABEL: @counted_loop
// CHECK:       %[[STACK:.*]] = torch.expand {{.*}} -> tensor<?x3xf32>
// CHECK:       scf.for {{.*}} = %[[STACK]]) -> (tensor<3xf32>, tensor<?x3xf32>)
// CHECK-NOT:   scf.if
// CHECK:       torch.slice_scatter
// CHECK-NOT:   onnx.
func.func @counted_loop(%n: tensor<i64>, %x: tensor<3xf32>) -> tensor<?x3xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %last, %all = "onnx.Loop"(%n, %none, %x) ({
  ^bb0(%i: tensor<i64>, %go: tensor<i1>, %sum: tensor<3xf32>):
    %next = "onnx.Add"(%sum, %x) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    onnx.Yield %go, %next, %sum : tensor<i1>, tensor<3xf32>, tensor<3xf32>
  }) : (tensor<i64>, none, tensor<3xf32>) -> (tensor<3xf32>, tensor<?x3xf32>)
  onnx.Return %all : tensor<?x3xf32>
}

// A loop that its body can end is an scf.while, and its scan output grows only when it is full.
// CHECK-LABEL: @conditional_loop
// CHECK:       scf.while
// CHECK:       scf.if
// CHECK:       torch.constant_pad
// CHECK:       } else {
// CHECK:       torch.slice_scatter
func.func @conditional_loop(%start: tensor<i1>, %x: tensor<f32>) -> tensor<?xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %last, %all = "onnx.Loop"(%none, %start, %x) ({
  ^bb0(%i: tensor<i64>, %go: tensor<i1>, %y: tensor<f32>):
    %next = "onnx.Mul"(%y, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %more = "onnx.Less"(%next, %y) : (tensor<f32>, tensor<f32>) -> tensor<i1>
    onnx.Yield %more, %next, %y : tensor<i1>, tensor<f32>, tensor<f32>
  }) : (none, tensor<i1>, tensor<f32>) -> (tensor<f32>, tensor<?xf32>)
  onnx.Return %all : tensor<?xf32>
}

// CHECK-LABEL: @scan_carries_its_state_over_the_rows
// CHECK:       scf.for %[[STEP:.*]] = {{.*}} iter_args(%[[STATE:.*]] = %start)
// CHECK:       torch.slice %x starts [%[[STEP]], 0]
// CHECK:       %[[NEXT:.*]] = torch.sub %[[STATE]], %{{.*}} :
// CHECK:       scf.yield %[[NEXT]]
func.func @scan_carries_its_state_over_the_rows(%start: tensor<3xf32>, %x: tensor<?x3xf32>) -> tensor<3xf32> {
  %y = "onnx.Scan"(%start, %x) ({
  ^bb0(%state: tensor<3xf32>, %row: tensor<3xf32>):
    %next = "onnx.Sub"(%state, %row) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    onnx.Yield %next : tensor<3xf32>
  }) {num_scan_inputs = 1 : si64} : (tensor<3xf32>, tensor<?x3xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @the_first_scan_has_a_loop_over_the_batch_around_it
// CHECK:       scf.for {{.*}} -> (tensor<2x3xf32>)
// CHECK:       torch.slice %start
// CHECK:       scf.for {{.*}} -> (tensor<3xf32>)
// CHECK:       torch.slice_scatter {{.*}} -> tensor<2x3xf32>
func.func @the_first_scan_has_a_loop_over_the_batch_around_it(%start: tensor<2x3xf32>, %x: tensor<2x?x3xf32>) -> tensor<2x3xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %y = "onnx.ScanV8"(%none, %start, %x) ({
  ^bb0(%state: tensor<3xf32>, %row: tensor<3xf32>):
    %next = "onnx.Sub"(%state, %row) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    onnx.Yield %next : tensor<3xf32>
  }) {num_scan_inputs = 1 : si64} : (none, tensor<2x3xf32>, tensor<2x?x3xf32>) -> tensor<2x3xf32>
  onnx.Return %y : tensor<2x3xf32>
}
