// Conversions of calls, of nested modules, and of what they cannot reach.
// RUN: unspool-opt %s --split-input-file --verify-diagnostics --convert-onnx-to-torch | filecheck %s
// RUN: unspool-opt %s --split-input-file --verify-diagnostics --convert-onnx-to-torch --convert-torch-to-linalg -o %t
// RUN: filecheck %s --check-prefix LINALG --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t %}

// CHECK-LABEL: @a_call_follows_its_function
// CHECK-NEXT:  %y = func.call @negated(%x) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:  tensor.cast %y : tensor<4xf32> to tensor<?xf32>
func.func @a_call_follows_its_function(%x: tensor<4xf32>) -> tensor<?xf32> {
  %y = call @negated(%x) : (tensor<4xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
func.func private @negated(%x: tensor<4xf32>) -> tensor<?xf32> {
  %y = "onnx.Neg"(%x) : (tensor<4xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @a_call_without_a_rank
// CHECK-NEXT:  %y = func.call @outer(%x) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:  torch.exp %y
func.func @a_call_without_a_rank(%x: tensor<4xf32>) -> tensor<*xf32> {
  %y = call @outer(%x) : (tensor<4xf32>) -> tensor<*xf32>
  %z = "onnx.Exp"(%y) : (tensor<*xf32>) -> tensor<*xf32>
  return %z : tensor<*xf32>
}
func.func private @outer(%x: tensor<4xf32>) -> tensor<*xf32> {
  %y = call @inner(%x) : (tensor<4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
func.func private @inner(%x: tensor<4xf32>) -> tensor<*xf32> {
  %y = "onnx.Neg"(%x) : (tensor<4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: @recursive(%x: tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:  func.call @recursive(%x) : (tensor<4xf32>) -> tensor<4xf32>
func.func @recursive(%x: tensor<4xf32>) -> tensor<?xf32> {
  %r = call @recursive(%x) : (tensor<4xf32>) -> tensor<?xf32>
  %y = "onnx.Add"(%x, %r) : (tensor<4xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// LINALG-LABEL: @a_function_that_is_refined_late
// LINALG-NEXT:  func.call @widened(%x) : (tensor<4xi8>) -> tensor<4xi8>
// LINALG:       @declared(tensor<?xi8> {onnx.type = ui8})
func.func @a_function_that_is_refined_late(%x: tensor<4xui8>) -> tensor<?xui8> {
  %y = call @widened(%x) : (tensor<4xui8>) -> tensor<?xui8>
  %z = call @declared(%y) : (tensor<?xui8>) -> tensor<?xui8>
  return %z : tensor<?xui8>
}
func.func private @widened(%x: tensor<4xui8>) -> tensor<?xui8> {
  %y = torch.bitwise_not %x : (tensor<4xui8>) -> tensor<?xui8>
  return %y : tensor<?xui8>
}
func.func private @declared(tensor<?xui8>) -> tensor<?xui8>

// -----

func.func @a_sequence_is_several_arguments(%s: !onnx.Seq<tensor<4xf32>>) -> tensor<i64> {
  // expected-error @below {{only onnx ops can pass strings or containers}}
  %n = call @length(%s) : (!onnx.Seq<tensor<4xf32>>) -> tensor<i64>
  return %n : tensor<i64>
}
func.func private @length(%s: !onnx.Seq<tensor<4xf32>>) -> tensor<i64> {
  %n = "onnx.SequenceLength"(%s) : (!onnx.Seq<tensor<4xf32>>) -> tensor<i64>
  return %n : tensor<i64>
}

// -----

// CHECK-LABEL: module @inner
// CHECK:       torch.neg
// CHECK:       @beside
// CHECK-NEXT:  torch.exp
// LINALG-LABEL: module @inner
// LINALG:       arith.negf
module @outer {
  module @middle {
    module @inner {
      func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
        %y = "onnx.Neg"(%x) : (tensor<4xf32>) -> tensor<4xf32>
        return %y : tensor<4xf32>
      }
    }
  }
  func.func @beside(%x: tensor<4xf32>) -> tensor<4xf32> {
    %y = "onnx.Exp"(%x) : (tensor<4xf32>) -> tensor<4xf32>
    return %y : tensor<4xf32>
  }
}

// -----

// expected-error @below {{it stands in no function of this module}}
%outside = onnx.Constant dense<1.0> : tensor<2xf32>

// -----

// expected-error @below {{it has several blocks}}
func.func @several_blocks(%x: tensor<4xf32>) -> tensor<4xf32> {
  cf.br ^next
^next:
  %y = "onnx.Neg"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @a_region_of_several_blocks(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{it has several blocks}}
  %z = scf.execute_region -> (tensor<4xf32>) {
    cf.br ^next
  ^next:
    %y = "onnx.Neg"(%x) : (tensor<4xf32>) -> tensor<4xf32>
    scf.yield %y : tensor<4xf32>
  }
  return %z : tensor<4xf32>
}
