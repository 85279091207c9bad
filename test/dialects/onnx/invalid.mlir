// RUN: unspool-opt %s --split-input-file --verify-diagnostics

func.func @too_few_inputs(%x: tensor<2xf32>) {
  // expected-error @+1 {{has 2 inputs, not 1}}
  %0 = "onnx.Add"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  onnx.Return
}

// -----

func.func @too_many_results(%x: tensor<2xf32>) {
  // expected-error @+1 {{has 1 output, not 2}}
  %0:2 = "onnx.Relu"(%x) : (tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>)
  onnx.Return
}

// -----

func.func @omitted_required_input(%x: tensor<2xf32>, %none: none) {
  // expected-error @+1 {{input 'B' is required}}
  %0 = "onnx.Add"(%x, %none) : (tensor<2xf32>, none) -> tensor<2xf32>
  onnx.Return
}

// -----

func.func @mixed_element_types(%x: tensor<2xf32>, %n: tensor<2xi32>) {
  // expected-error @+1 {{input 'B' is a tensor(int32), but 'A' is a tensor(float)}}
  %0 = "onnx.Add"(%x, %n) : (tensor<2xf32>, tensor<2xi32>) -> tensor<2xf32>
  onnx.Return
}

// -----

func.func @wrong_element_type(%n: tensor<2xi32>) {
  // expected-error @+1 {{cannot be a tensor(int32)}}
  %0 = "onnx.Sigmoid"(%n) : (tensor<2xi32>) -> tensor<2xi32>
  onnx.Return
}

// -----

func.func @attribute_of_an_older_form(%x: tensor<2xf32>) {
  // expected-error @+1 {{has no attribute 'axes'}}
  %0 = "onnx.ReduceMean"(%x) {axes = [0]} : (tensor<2xf32>) -> tensor<1xf32>
  onnx.Return
}

// -----

func.func @wrong_attribute_type(%x: tensor<2xf32>) {
  // expected-error @+1 {{attribute 'alpha' must have type float, not string}}
  %0 = "onnx.Elu"(%x) {alpha = "one"} : (tensor<2xf32>) -> tensor<2xf32>
  onnx.Return
}

// -----

func.func @missing_attribute(%x: tensor<2xf32>) {
  // expected-error @+1 {{attribute 'axis' is required}}
  %0 = "onnx.Concat"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  onnx.Return
}

// -----

func.func @constant_of_another_type() {
  // expected-error @+1 {{cannot be a tensor<3xf32>}}
  %0 = onnx.Constant {value = dense<1.0> : tensor<2xf32>} : tensor<3xf32>
  onnx.Return
}

// -----

func.func @constant_with_two_values() {
  // expected-error @+1 {{exactly one value}}
  %0 = onnx.Constant {value_int = 1 : si64, value_ints = [1]} : tensor<i64>
  onnx.Return
}

// -----

func.func @custom_without_a_name(%x: tensor<2xf32>) {
  // expected-error @+1 {{'function_name' is required}}
  %0 = "onnx.Custom"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  onnx.Return
}

// -----

func.func @branch_that_yields_too_little(%c: tensor<i1>, %x: tensor<2xf32>) {
  // expected-error @+1 {{its subgraph needs 1 output}}
  %0 = "onnx.If"(%c) ({
    onnx.Yield %x : tensor<2xf32>
  }, {
    onnx.Yield
  }) : (tensor<i1>) -> tensor<2xf32>
  onnx.Return
}

// -----

func.func @return_of_another_element_type(%x: tensor<2xf32>) -> tensor<*xi32> {
  // expected-error @+1 {{cannot return tensor<2xf32> as tensor<*xi32>}}
  onnx.Return %x : tensor<2xf32>
}

// -----

module attributes {onnx.opsets = {ai.onnx = 13}} {
  func.func @the_opset_chooses_the_schema(%n: tensor<2xi32>) {
    // expected-error @+1 {{input 'X' of Relu-13 cannot be a tensor(int32)}}
    %0 = "onnx.Relu"(%n) : (tensor<2xi32>) -> tensor<2xi32>
    onnx.Return
  }
}
