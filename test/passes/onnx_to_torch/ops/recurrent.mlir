// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s

// CHECK-LABEL: @rnn_adds_both_products_under_tanh
// CHECK:       scf.for
// CHECK:       %[[PRODUCT:.*]] = torch.matmul
// CHECK:       %[[SUM:.*]] = torch.add %[[PRODUCT]], %{{.*}} :
// CHECK:       torch.tanh %[[SUM]] :
func.func @rnn_adds_both_products_under_tanh(%x: tensor<?x3x5xf32>) -> tensor<?x1x3x2xf32> {
  %w = onnx.Constant dense<0.5> : tensor<1x2x5xf32>
  %r = onnx.Constant dense<0.25> : tensor<1x2x2xf32>
  %y = "onnx.RNN"(%x, %w, %r) {hidden_size = 2 : si64} : (tensor<?x3x5xf32>, tensor<1x2x5xf32>, tensor<1x2x2xf32>) -> tensor<?x1x3x2xf32>
  onnx.Return %y : tensor<?x1x3x2xf32>
}

// CHECK-LABEL:   @a_bidirectional_layer_has_a_loop_each_way
// CHECK-COUNT-2: scf.for
// CHECK:         torch.flip %{{.*}} axes [0] :
// CHECK:         torch.cat {{.*}} axis 1 : {{.*}} -> tensor<?x2x3x2xf32>
func.func @a_bidirectional_layer_has_a_loop_each_way(%x: tensor<?x3x5xf32>) -> tensor<?x2x3x2xf32> {
  %w = onnx.Constant dense<0.5> : tensor<2x2x5xf32>
  %r = onnx.Constant dense<0.25> : tensor<2x2x2xf32>
  %y = "onnx.RNN"(%x, %w, %r) {hidden_size = 2 : si64, direction = "bidirectional"} : (tensor<?x3x5xf32>, tensor<2x2x5xf32>, tensor<2x2x2xf32>) -> tensor<?x2x3x2xf32>
  onnx.Return %y : tensor<?x2x3x2xf32>
}

// CHECK-LABEL: @gru_resets_the_state_before_its_product
// CHECK:       torch.sigmoid
// CHECK:       %[[RESET:.*]] = torch.sigmoid
// CHECK:       %[[STATE:.*]] = torch.mul %[[RESET]], %{{.*}} :
// CHECK-NEXT:  torch.matmul %[[STATE]], %{{.*}} : {{.*}} -> tensor<3x2xf32>
func.func @gru_resets_the_state_before_its_product(%x: tensor<?x3x5xf32>) -> tensor<?x1x3x2xf32> {
  %w = onnx.Constant dense<0.5> : tensor<1x6x5xf32>
  %r = onnx.Constant dense<0.25> : tensor<1x6x2xf32>
  %y = "onnx.GRU"(%x, %w, %r) {hidden_size = 2 : si64} : (tensor<?x3x5xf32>, tensor<1x6x5xf32>, tensor<1x6x2xf32>) -> tensor<?x1x3x2xf32>
  onnx.Return %y : tensor<?x1x3x2xf32>
}

// CHECK-LABEL: @gru_may_reset_the_product_instead
// CHECK:       torch.sigmoid
// CHECK:       %[[RESET:.*]] = torch.sigmoid
// CHECK-NEXT:  %[[PRODUCT:.*]] = torch.slice %{{.*}} starts [0, 4] sizes [3, 2]
// CHECK-NEXT:  torch.mul %[[RESET]], %[[PRODUCT]] :
func.func @gru_may_reset_the_product_instead(%x: tensor<?x3x5xf32>) -> tensor<?x1x3x2xf32> {
  %w = onnx.Constant dense<0.5> : tensor<1x6x5xf32>
  %r = onnx.Constant dense<0.25> : tensor<1x6x2xf32>
  %y = "onnx.GRU"(%x, %w, %r) {hidden_size = 2 : si64, linear_before_reset = 1 : si64} : (tensor<?x3x5xf32>, tensor<1x6x5xf32>, tensor<1x6x2xf32>) -> tensor<?x1x3x2xf32>
  onnx.Return %y : tensor<?x1x3x2xf32>
}

// CHECK-LABEL: @lstm_has_its_forget_gate_third
// CHECK:       scf.for {{.*}} iter_args(%{{.*}} = %{{.*}}, %[[CELL:.*]] = %{{.*}}, %{{.*}} = %{{.*}})
// CHECK:       %[[THIRD:.*]] = torch.slice %{{.*}} starts [0, 4] sizes [3, 2]
// CHECK:       %[[FORGET:.*]] = torch.sigmoid %[[THIRD]] :
// CHECK:       torch.mul %[[FORGET]], %[[CELL]] :
func.func @lstm_has_its_forget_gate_third(%x: tensor<?x3x5xf32>) -> tensor<?x1x3x2xf32> {
  %w = onnx.Constant dense<0.5> : tensor<1x8x5xf32>
  %r = onnx.Constant dense<0.25> : tensor<1x8x2xf32>
  %y = "onnx.LSTM"(%x, %w, %r) {hidden_size = 2 : si64} : (tensor<?x3x5xf32>, tensor<1x8x5xf32>, tensor<1x8x2xf32>) -> tensor<?x1x3x2xf32>
  onnx.Return %y : tensor<?x1x3x2xf32>
}

// CHECK-LABEL: @inputs_are_projected_in_front_of_the_loop
// CHECK:       %[[W:.*]] = torch.constant {{.*}} : tensor<5x8xf32>
// CHECK:       torch.matmul %x, %[[W]] : {{.*}} -> tensor<?x3x8xf32>
// CHECK:       %[[R:.*]] = torch.constant {{.*}} : tensor<2x8xf32>
// CHECK:       scf.for
// CHECK:       torch.matmul %{{.*}}, %[[R]] : {{.*}} -> tensor<3x8xf32>
// CHECK-NOT:   torch.matmul
func.func @inputs_are_projected_in_front_of_the_loop(%x: tensor<?x3x5xf32>) -> tensor<?x1x3x2xf32> {
  %w = onnx.Constant dense<0.5> : tensor<1x8x5xf32>
  %r = onnx.Constant dense<0.25> : tensor<1x8x2xf32>
  %y = "onnx.LSTM"(%x, %w, %r) {hidden_size = 2 : si64} : (tensor<?x3x5xf32>, tensor<1x8x5xf32>, tensor<1x8x2xf32>) -> tensor<?x1x3x2xf32>
  onnx.Return %y : tensor<?x1x3x2xf32>
}
