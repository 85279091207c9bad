// Named ops that round each step to float16, or wrap in four bits, and vectors of several axes.
func.func @main(%a: tensor<5x9xf16>, %b: tensor<9x20xf16>, %c: tensor<5x20xf16>, %k: tensor<6x6xi8>)
    -> (tensor<5x20xf16>, tensor<5xf16>, tensor<6x6xi32>, tensor<6x6xi8>, tensor<2xf32>) {
  %product = linalg.matmul ins(%a, %b : tensor<5x9xf16>, tensor<9x20xf16>) outs(%c : tensor<5x20xf16>) -> tensor<5x20xf16>
  %start = arith.constant dense<0.1> : tensor<5xf16>
  %sums = linalg.reduce { arith.addf } ins(%product : tensor<5x20xf16>) outs(%start : tensor<5xf16>) dimensions = [1]

  %nibbles = arith.trunci %k : tensor<6x6xi8> to tensor<6x6xi4>
  %blank = tensor.empty() : tensor<6x6xi4>
  %turned = linalg.transpose ins(%nibbles : tensor<6x6xi4>) outs(%blank : tensor<6x6xi4>) permutation = [1, 0]
  %zeros = arith.constant dense<0> : tensor<6x6xi32>
  %wide = linalg.matmul ins(%nibbles, %turned : tensor<6x6xi4>, tensor<6x6xi4>) outs(%zeros : tensor<6x6xi32>) -> tensor<6x6xi32>
  %least = arith.constant -8 : i4
  %full = linalg.fill ins(%least : i4) outs(%blank : tensor<6x6xi4>) -> tensor<6x6xi4>
  %wrapped = linalg.matmul ins(%nibbles, %turned : tensor<6x6xi4>, tensor<6x6xi4>) outs(%full : tensor<6x6xi4>) -> tensor<6x6xi4>
  %bytes = arith.extsi %wrapped : tensor<6x6xi4> to tensor<6x6xi8>

  %c1 = arith.constant 1 : index
  %first = tensor.extract %a[%c1, %c1] : tensor<5x9xf16>
  %lanes = vector.broadcast %first : f16 to vector<2x2xf16>
  %steps = arith.constant dense<[[0.1, 0.2], [0.3, 0.7]]> : vector<2x2xf16>
  %moved = arith.addf %lanes, %steps : vector<2x2xf16>
  %row = vector.shape_cast %moved : vector<2x2xf16> to vector<4xf16>
  %most = vector.reduction <maximumf>, %row : vector<4xf16> into f16
  %codes = arith.constant dense<[[7, -8], [3, -2]]> : vector<2x2xi4>
  %doubled = arith.addi %codes, %codes : vector<2x2xi4>
  %numbers = arith.sitofp %doubled : vector<2x2xi4> to vector<2x2xf32>
  %flat = vector.shape_cast %numbers : vector<2x2xf32> to vector<4xf32>
  %total = vector.reduction <add>, %flat : vector<4xf32> into f32
  %single = arith.extf %most : f16 to f32
  %pair = tensor.from_elements %single, %total : tensor<2xf32>
  return %product, %sums, %wide, %bytes, %pair : tensor<5x20xf16>, tensor<5xf16>, tensor<6x6xi32>, tensor<6x6xi8>, tensor<2xf32>
}
