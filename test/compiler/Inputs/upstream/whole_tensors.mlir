// Elementwise ops on whole tensors, and tensors that a region generates.
func.func @main(%x: tensor<?x37xf32>, %y: tensor<?x37xf32>, %k: tensor<37xi32>, %b: tensor<i1>)
    -> (tensor<?x37xf32>, tensor<?x37xi1>, tensor<37xi32>, tensor<37xf16>, tensor<?x37xf32>, tensor<i1>) {
  %c0 = arith.constant 0 : index
  %product = arith.mulf %x, %y : tensor<?x37xf32>
  %curve = math.tanh %product : tensor<?x37xf32>
  %less = arith.cmpf olt, %x, %y : tensor<?x37xf32>
  %mixed = arith.select %less, %curve, %x : tensor<?x37xi1>, tensor<?x37xf32>
  %flag = tensor.extract %b[] : tensor<i1>
  %either = arith.select %flag, %mixed, %curve : tensor<?x37xf32>
  %large = arith.constant dense<2000000011> : tensor<37xi32>
  %low, %high = arith.mulsi_extended %k, %large : tensor<37xi32>
  %halves = arith.xori %low, %high : tensor<37xi32>
  %short = arith.sitofp %k : tensor<37xi32> to tensor<37xf16>
  %third = arith.constant dense<0.3333> : tensor<37xf16>
  %scaled = arith.mulf %short, %third : tensor<37xf16>
  %n = tensor.dim %x, %c0 : tensor<?x37xf32>
  %rank = tensor.rank %x : tensor<?x37xf32>
  %made = tensor.generate %n {
  ^at(%i: index, %j: index):
    %column = arith.divui %j, %rank : index
    %a = tensor.extract %either[%i, %column] : tensor<?x37xf32>
    tensor.yield %a : f32
  } : tensor<?x37xf32>
  %never = arith.xori %b, %b : tensor<i1>
  return %mixed, %less, %halves, %scaled, %made, %never
    : tensor<?x37xf32>, tensor<?x37xi1>, tensor<37xi32>, tensor<37xf16>, tensor<?x37xf32>, tensor<i1>
}
