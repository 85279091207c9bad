// RUN: %roundtrip | filecheck %s
// RUN: %if mlir-opt %{ unspool-opt %s --print-debuginfo | %mlir-opt %}

// CHECK-LABEL: @add
// CHECK:       arith.addf %a, %a : f32{{$}}
func.func @add(%a: f32 {onnx.name = "a"}) -> f32 {
  %0 = arith.addf %a, %a : f32 loc("sum"("Add"))
  return %0 : f32
}
