// RUN: %roundtrip | filecheck %s

// CHECK-LABEL: @orders_and_decisions
// CHECK-NEXT: kernel.fused (%a = %x : tensor<3x2xf32> order [1, 0]) -> (tensor<2x3xf32>)
// CHECK-SAME:   packing = #kernel.packing<operand = 1, column = 1, depth = [2], width = 16, pairs_fit = true>
// CHECK-SAME:   schedule = #kernel.tiles<height = 6, rows = [0], row_block = 96, epilogue = <loops = {{.}}[0], [1]], along = 1>>
// CHECK-NEXT:   kernel.yield %a : tensor<2x3xf32>
func.func @orders_and_decisions(%x: tensor<3x2xf32>) -> tensor<2x3xf32> {
  %y = kernel.fused (%a = %x : tensor<3x2xf32> order [1, 0]) -> (tensor<2x3xf32>) attributes {
      packing = #kernel.packing<operand = 1, column = 1, depth = [2], width = 16, group = 1, pairs_fit = true>,
      schedule = #kernel.tiles<rows = [0], height = 6, row_block = 96, epilogue = <loops = [[0], [1]], along = 1>>} {
    kernel.yield %a : tensor<2x3xf32>
  }
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @rows
// CHECK-NEXT: kernel.rows -> (tensor<8x4xf32>) attributes {axes = 1 : i64, block = 2 : i64} {
func.func @rows(%x: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %y = kernel.rows -> (tensor<8x4xf32>) attributes {axes = 1, block = 2} {
    %0 = kernel.fused (%a = %x : tensor<8x4xf32>) -> (tensor<8x4xf32>) {
      kernel.yield %a : tensor<8x4xf32>
    }
    %1 = kernel.fused (%b = %0 : tensor<8x4xf32>) -> (tensor<8x4xf32>) {
      kernel.yield %b : tensor<8x4xf32>
    }
    kernel.yield %1 : tensor<8x4xf32>
  }
  return %y : tensor<8x4xf32>
}
