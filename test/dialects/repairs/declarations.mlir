// RUN: %roundtrip | filecheck %s
// RUN: %if mlir-opt %{ unspool-opt %s | %mlir-opt | filecheck %s %}

// CHECK: func.func private @both(tensor<4xi8> {onnx.type = ui8}, f32) -> (tensor<4xi8> {npu.port = 1 : i32}) attributes {npu.entry}
func.func private @both(tensor<4xi8> {onnx.type = ui8}, f32) -> (tensor<4xi8> {npu.port = 1 : i32}) attributes {npu.entry}

// CHECK: func.func private @only_a_result(f32) -> (f32 {npu.port})
func.func private @only_a_result(f32) -> (f32 {npu.port})

// CHECK: func.func private @only_an_argument(f32 {npu.port}){{$}}
func.func private @only_an_argument(%x: f32 {npu.port})
