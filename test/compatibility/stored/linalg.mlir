builtin.module {
  func.func @main_graph(%image: tensor<?x2x6xf32> {onnx.name = "image", onnx.dim_params = "0:batch"}, %picks: tensor<2xi64> {onnx.name = "picks"}) -> (tensor<?x2xf32> {onnx.name = "scores", onnx.dim_params = "0:batch"}, tensor<?x2xi8> {onnx.name = "bytes", onnx.dim_params = "0:batch", onnx.type = ui8}) {
    %0 = arith.constant 0.000000e+00 : f32 loc("conv"("Conv"))
    %1 = tensor.pad %image low[0, 0, 1] high[0, 0, 1] {
    ^bb0(%2: index, %3: index, %4: index):
      tensor.yield %0 : f32 loc("conv"("Conv"))
    } : tensor<?x2x6xf32> to tensor<?x2x8xf32> loc("conv"("Conv"))
    %5 = arith.constant 0 : index loc("conv"("Conv"))
    %6 = tensor.dim %image, %5 : tensor<?x2x6xf32> loc("conv"("Conv"))
    %7 = tensor.empty(%6) : tensor<?x3x6xf32> loc("conv"("Conv"))
    %8 = linalg.fill ins(%0 : f32) outs(%7 : tensor<?x3x6xf32>) -> tensor<?x3x6xf32> loc("conv"("Conv"))
    %9 = arith.constant dense<[[[1.000000e+00, -2.000000e+00, 3.000000e+00], [5.000000e-01, 2.500000e-01, -1.000000e+00]], [[2.000000e+00, 2.000000e+00, -3.000000e+00], [1.000000e+00, 0.000000e+00, 1.500000e+00]], [[-1.000000e+00, 1.000000e+00, 7.500000e-01], [2.000000e+00, -5.000000e-01, 1.000000e+00]]]> : tensor<3x2x3xf32> loc("conv"("Conv"))
    %10 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3, d4) -> (d0, d3, (d2 + d4))>, affine_map<(d0, d1, d2, d3, d4) -> (d1, d3, d4)>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel", "reduction", "reduction"]} ins(%1, %9 : tensor<?x2x8xf32>, tensor<3x2x3xf32>) outs(%8 : tensor<?x3x6xf32>) {
    ^bb0(%11: f32, %12: f32, %13: f32):
      %14 = arith.mulf %11, %12 : f32 loc("conv"("Conv"))
      %15 = arith.addf %13, %14 : f32 loc("conv"("Conv"))
      linalg.yield %15 : f32 loc("conv"("Conv"))
    } -> tensor<?x3x6xf32> loc("conv"("Conv"))
    %16 = arith.constant 0xff800000 : f32 loc("pool"("MaxPool"))
    %17 = arith.constant -1 : i64 loc("pool"("MaxPool"))
    %18 = tensor.empty(%6) : tensor<?x3x3xf32> loc("pool"("MaxPool"))
    %19 = linalg.fill ins(%16 : f32) outs(%18 : tensor<?x3x3xf32>) -> tensor<?x3x3xf32> loc("pool"("MaxPool"))
    %20 = tensor.empty(%6) : tensor<?x3x3xi64> loc("pool"("MaxPool"))
    %21 = linalg.fill ins(%17 : i64) outs(%20 : tensor<?x3x3xi64>) -> tensor<?x3x3xi64> loc("pool"("MaxPool"))
    %22 = arith.constant 0 : i64 loc("pool"("MaxPool"))
    %23 = arith.constant 18 : index loc("pool"("MaxPool"))
    %24 = arith.constant 6 : index loc("pool"("MaxPool"))
    %25 = arith.constant 2 : index loc("pool"("MaxPool"))
    %26 = tensor.empty() : tensor<2xf32> loc("pool"("MaxPool"))
    %27, %28 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, ((d2 * 2) + d3))>, affine_map<(d0, d1, d2, d3) -> (d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%10, %26 : tensor<?x3x6xf32>, tensor<2xf32>) outs(%19, %21 : tensor<?x3x3xf32>, tensor<?x3x3xi64>) {
    ^bb0(%29: f32, %30: f32, %31: f32, %32: i64):
      %33 = linalg.index 0 : index loc("pool"("MaxPool"))
      %34 = linalg.index 1 : index loc("pool"("MaxPool"))
      %35 = linalg.index 2 : index loc("pool"("MaxPool"))
      %36 = linalg.index 3 : index loc("pool"("MaxPool"))
      %37 = arith.cmpf ogt, %29, %31 : f32 loc("pool"("MaxPool"))
      %38 = arith.cmpi slt, %32, %22 : i64 loc("pool"("MaxPool"))
      %39 = arith.ori %37, %38 : i1 loc("pool"("MaxPool"))
      %40 = arith.cmpf une, %29, %29 : f32 loc("pool"("MaxPool"))
      %41 = arith.cmpf oeq, %31, %31 : f32 loc("pool"("MaxPool"))
      %42 = arith.andi %40, %41 : i1 loc("pool"("MaxPool"))
      %43 = arith.ori %39, %42 : i1 loc("pool"("MaxPool"))
      %44 = arith.select %43, %29, %31 : f32 loc("pool"("MaxPool"))
      %45 = arith.muli %33, %23 : index loc("pool"("MaxPool"))
      %46 = arith.muli %34, %24 : index loc("pool"("MaxPool"))
      %47 = arith.addi %45, %46 : index loc("pool"("MaxPool"))
      %48 = arith.muli %35, %25 : index loc("pool"("MaxPool"))
      %49 = arith.addi %47, %48 : index loc("pool"("MaxPool"))
      %50 = arith.addi %49, %36 : index loc("pool"("MaxPool"))
      %51 = arith.index_cast %50 : index to i64 loc("pool"("MaxPool"))
      %52 = arith.select %43, %51, %32 : i64 loc("pool"("MaxPool"))
      linalg.yield %44, %52 : f32, i64 loc("pool"("MaxPool"))
    } -> (tensor<?x3x3xf32>, tensor<?x3x3xi64>) loc("pool"("MaxPool"))
    %53 = arith.muli %6, %23 : index loc("unpool"("MaxUnpool"))
    %54 = tensor.empty(%53) : tensor<?xi64> loc("unpool"("MaxUnpool"))
    %55 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%54 : tensor<?xi64>) {
    ^bb0(%56: i64):
      %57 = linalg.index 0 : index loc("unpool"("MaxUnpool"))
      %58 = arith.index_cast %57 : index to i64 loc("unpool"("MaxUnpool"))
      linalg.yield %58 : i64 loc("unpool"("MaxUnpool"))
    } -> tensor<?xi64> loc("unpool"("MaxUnpool"))
    %59 = tensor.expand_shape %55 [[0, 1, 2, 3]] output_shape [%6, 3, 3, 2] : tensor<?xi64> into tensor<?x3x3x2xi64> loc("unpool"("MaxUnpool"))
    %60 = tensor.expand_shape %28 [[0], [1], [2, 3]] output_shape [%6, 3, 3, 1] : tensor<?x3x3xi64> into tensor<?x3x3x1xi64> loc("unpool"("MaxUnpool"))
    %61 = tensor.empty(%6) : tensor<?x3x3x2xi1> loc("unpool"("MaxUnpool"))
    %62 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%60, %59 : tensor<?x3x3x1xi64>, tensor<?x3x3x2xi64>) outs(%61 : tensor<?x3x3x2xi1>) {
    ^bb0(%63: i64, %64: i64, %65: i1):
      %66 = arith.cmpi eq, %63, %64 : i64 loc("unpool"("MaxUnpool"))
      linalg.yield %66 : i1 loc("unpool"("MaxUnpool"))
    } -> tensor<?x3x3x2xi1> loc("unpool"("MaxUnpool"))
    %67 = tensor.expand_shape %27 [[0], [1], [2, 3]] output_shape [%6, 3, 3, 1] : tensor<?x3x3xf32> into tensor<?x3x3x1xf32> loc("unpool"("MaxUnpool"))
    %68 = tensor.empty(%6) : tensor<?x3x3x2xf32> loc("unpool"("MaxUnpool"))
    %69 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%62, %67 : tensor<?x3x3x2xi1>, tensor<?x3x3x1xf32>) outs(%68 : tensor<?x3x3x2xf32>) {
    ^bb0(%70: i1, %71: f32, %72: f32):
      %73 = arith.select %70, %71, %0 : f32 loc("unpool"("MaxUnpool"))
      linalg.yield %73 : f32 loc("unpool"("MaxUnpool"))
    } -> tensor<?x3x3x2xf32> loc("unpool"("MaxUnpool"))
    %74 = tensor.collapse_shape %69 [[0], [1], [2, 3]] : tensor<?x3x3x2xf32> into tensor<?x3x6xf32> loc("unpool"("MaxUnpool"))
    %75 = tensor.empty(%6) : tensor<?x3xf32> loc("mean"("GlobalAveragePool"))
    %76 = linalg.fill ins(%0 : f32) outs(%75 : tensor<?x3xf32>) -> tensor<?x3xf32> loc("mean"("GlobalAveragePool"))
    %77 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%74 : tensor<?x3x6xf32>) outs(%76 : tensor<?x3xf32>) {
    ^bb0(%78: f32, %79: f32):
      %80 = arith.addf %79, %78 : f32 loc("mean"("GlobalAveragePool"))
      linalg.yield %80 : f32 loc("mean"("GlobalAveragePool"))
    } -> tensor<?x3xf32> loc("mean"("GlobalAveragePool"))
    %81 = tensor.expand_shape %77 [[0], [1, 2]] output_shape [%6, 3, 1] : tensor<?x3xf32> into tensor<?x3x1xf32> loc("mean"("GlobalAveragePool"))
    %82 = arith.constant 6.000000e+00 : f32 loc("mean"("GlobalAveragePool"))
    %83 = tensor.empty(%6) : tensor<?x3x1xf32> loc("mean"("GlobalAveragePool"))
    %84 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%81 : tensor<?x3x1xf32>) outs(%83 : tensor<?x3x1xf32>) {
    ^bb0(%85: f32, %86: f32):
      %87 = arith.divf %85, %82 : f32 loc("mean"("GlobalAveragePool"))
      linalg.yield %87 : f32 loc("mean"("GlobalAveragePool"))
    } -> tensor<?x3x1xf32> loc("mean"("GlobalAveragePool"))
    %88 = tensor.collapse_shape %84 [[0], [1, 2]] : tensor<?x3x1xf32> into tensor<?x3xf32> loc("flatten"("Flatten"))
    %89 = arith.constant true loc("pick"("Gather"))
    %90 = tensor.empty() : tensor<i1> loc("pick"("Gather"))
    %91 = linalg.fill ins(%89 : i1) outs(%90 : tensor<i1>) -> tensor<i1> loc("pick"("Gather"))
    %92 = arith.constant -3 : i64 loc("pick"("Gather"))
    %93 = arith.constant 3 : i64 loc("pick"("Gather"))
    %94 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>], iterator_types = ["reduction"]} ins(%picks : tensor<2xi64>) outs(%91 : tensor<i1>) {
    ^bb0(%95: i64, %96: i1):
      %97 = arith.cmpi sge, %95, %92 : i64 loc("pick"("Gather"))
      %98 = arith.cmpi slt, %95, %93 : i64 loc("pick"("Gather"))
      %99 = arith.andi %97, %98 : i1 loc("pick"("Gather"))
      %100 = arith.andi %96, %99 : i1 loc("pick"("Gather"))
      linalg.yield %100 : i1 loc("pick"("Gather"))
    } -> tensor<i1> loc("pick"("Gather"))
    %101 = tensor.extract %94[] : tensor<i1> loc("pick"("Gather"))
    cf.assert %101, "node 'pick' (Gather): an index is out of range for an axis of size 3" loc("pick"("Gather"))
    %102 = tensor.empty(%6) : tensor<?x2xf32> loc("pick"("Gather"))
    %103 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%picks : tensor<2xi64>) outs(%102 : tensor<?x2xf32>) {
    ^bb0(%104: i64, %105: f32):
      %106 = linalg.index 0 : index loc("pick"("Gather"))
      %107 = arith.cmpi slt, %104, %22 : i64 loc("pick"("Gather"))
      %108 = arith.addi %104, %93 : i64 loc("pick"("Gather"))
      %109 = arith.select %107, %108, %104 : i64 loc("pick"("Gather"))
      %110 = arith.index_cast %109 : i64 to index loc("pick"("Gather"))
      %111 = tensor.extract %88[%106, %110] : tensor<?x3xf32> loc("pick"("Gather"))
      linalg.yield %111 : f32 loc("pick"("Gather"))
    } -> tensor<?x2xf32> loc("pick"("Gather"))
    %112 = tensor.empty(%6) : tensor<?xf32> loc("softmax"("Softmax"))
    %113 = linalg.fill ins(%16 : f32) outs(%112 : tensor<?xf32>) -> tensor<?xf32> loc("softmax"("Softmax"))
    %114 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%103 : tensor<?x2xf32>) outs(%113 : tensor<?xf32>) {
    ^bb0(%115: f32, %116: f32):
      %117 = arith.maximumf %116, %115 : f32 loc("softmax"("Softmax"))
      linalg.yield %117 : f32 loc("softmax"("Softmax"))
    } -> tensor<?xf32> loc("softmax"("Softmax"))
    %118 = tensor.expand_shape %114 [[0, 1]] output_shape [%6, 1] : tensor<?xf32> into tensor<?x1xf32> loc("softmax"("Softmax"))
    %119 = tensor.empty(%6) : tensor<?x2xf32> loc("softmax"("Softmax"))
    %120 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%103, %118 : tensor<?x2xf32>, tensor<?x1xf32>) outs(%119 : tensor<?x2xf32>) {
    ^bb0(%121: f32, %122: f32, %123: f32):
      %124 = arith.subf %121, %122 : f32 loc("softmax"("Softmax"))
      linalg.yield %124 : f32 loc("softmax"("Softmax"))
    } -> tensor<?x2xf32> loc("softmax"("Softmax"))
    %125 = tensor.empty(%6) : tensor<?x2xf32> loc("softmax"("Softmax"))
    %126 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%120 : tensor<?x2xf32>) outs(%125 : tensor<?x2xf32>) {
    ^bb0(%127: f32, %128: f32):
      %129 = math.exp %127 : f32 loc("softmax"("Softmax"))
      linalg.yield %129 : f32 loc("softmax"("Softmax"))
    } -> tensor<?x2xf32> loc("softmax"("Softmax"))
    %130 = tensor.empty(%6) : tensor<?xf32> loc("softmax"("Softmax"))
    %131 = linalg.fill ins(%0 : f32) outs(%130 : tensor<?xf32>) -> tensor<?xf32> loc("softmax"("Softmax"))
    %132 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = ["parallel", "reduction"]} ins(%126 : tensor<?x2xf32>) outs(%131 : tensor<?xf32>) {
    ^bb0(%133: f32, %134: f32):
      %135 = arith.addf %134, %133 : f32 loc("softmax"("Softmax"))
      linalg.yield %135 : f32 loc("softmax"("Softmax"))
    } -> tensor<?xf32> loc("softmax"("Softmax"))
    %136 = tensor.expand_shape %132 [[0, 1]] output_shape [%6, 1] : tensor<?xf32> into tensor<?x1xf32> loc("softmax"("Softmax"))
    %137 = arith.constant 1.000000e+00 : f32 loc("softmax"("Softmax"))
    %138 = tensor.empty(%6) : tensor<?x1xf32> loc("softmax"("Softmax"))
    %139 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%136 : tensor<?x1xf32>) outs(%138 : tensor<?x1xf32>) {
    ^bb0(%140: f32, %141: f32):
      %142 = arith.divf %137, %140 : f32 loc("softmax"("Softmax"))
      linalg.yield %142 : f32 loc("softmax"("Softmax"))
    } -> tensor<?x1xf32> loc("softmax"("Softmax"))
    %143 = tensor.empty(%6) : tensor<?x2xf32> loc("softmax"("Softmax"))
    %144 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%126, %139 : tensor<?x2xf32>, tensor<?x1xf32>) outs(%143 : tensor<?x2xf32>) {
    ^bb0(%145: f32, %146: f32, %147: f32):
      %148 = arith.mulf %145, %146 : f32 loc("softmax"("Softmax"))
      linalg.yield %148 : f32 loc("softmax"("Softmax"))
    } -> tensor<?x2xf32> loc("softmax"("Softmax"))
    %149 = arith.constant 1.000000e-02 : f32 loc("quantize"("QuantizeLinear"))
    %150 = tensor.empty(%6) : tensor<?x2xf32> loc("quantize"("QuantizeLinear"))
    %151 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%144 : tensor<?x2xf32>) outs(%150 : tensor<?x2xf32>) {
    ^bb0(%152: f32, %153: f32):
      %154 = arith.divf %152, %149 : f32 loc("quantize"("QuantizeLinear"))
      linalg.yield %154 : f32 loc("quantize"("QuantizeLinear"))
    } -> tensor<?x2xf32> loc("quantize"("QuantizeLinear"))
    %155 = tensor.empty(%6) : tensor<?x2xf32> loc("quantize"("QuantizeLinear"))
    %156 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%151 : tensor<?x2xf32>) outs(%155 : tensor<?x2xf32>) {
    ^bb0(%157: f32, %158: f32):
      %159 = math.roundeven %157 : f32 loc("quantize"("QuantizeLinear"))
      linalg.yield %159 : f32 loc("quantize"("QuantizeLinear"))
    } -> tensor<?x2xf32> loc("quantize"("QuantizeLinear"))
    %160 = tensor.empty(%6) : tensor<?x2xi1> loc("quantize"("QuantizeLinear"))
    %161 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%156 : tensor<?x2xf32>) outs(%160 : tensor<?x2xi1>) {
    ^bb0(%162: f32, %163: i1):
      %164 = arith.cmpf olt, %0, %162 : f32 loc("quantize"("QuantizeLinear"))
      linalg.yield %164 : i1 loc("quantize"("QuantizeLinear"))
    } -> tensor<?x2xi1> loc("quantize"("QuantizeLinear"))
    %165 = tensor.empty(%6) : tensor<?x2xf32> loc("quantize"("QuantizeLinear"))
    %166 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%161, %156 : tensor<?x2xi1>, tensor<?x2xf32>) outs(%165 : tensor<?x2xf32>) {
    ^bb0(%167: i1, %168: f32, %169: f32):
      %170 = arith.select %167, %168, %0 : f32 loc("quantize"("QuantizeLinear"))
      linalg.yield %170 : f32 loc("quantize"("QuantizeLinear"))
    } -> tensor<?x2xf32> loc("quantize"("QuantizeLinear"))
    %171 = arith.constant 2.550000e+02 : f32 loc("quantize"("QuantizeLinear"))
    %172 = tensor.empty(%6) : tensor<?x2xi1> loc("quantize"("QuantizeLinear"))
    %173 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%166 : tensor<?x2xf32>) outs(%172 : tensor<?x2xi1>) {
    ^bb0(%174: f32, %175: i1):
      %176 = arith.cmpf olt, %174, %171 : f32 loc("quantize"("QuantizeLinear"))
      linalg.yield %176 : i1 loc("quantize"("QuantizeLinear"))
    } -> tensor<?x2xi1> loc("quantize"("QuantizeLinear"))
    %177 = tensor.empty(%6) : tensor<?x2xf32> loc("quantize"("QuantizeLinear"))
    %178 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%173, %166 : tensor<?x2xi1>, tensor<?x2xf32>) outs(%177 : tensor<?x2xf32>) {
    ^bb0(%179: i1, %180: f32, %181: f32):
      %182 = arith.select %179, %180, %171 : f32 loc("quantize"("QuantizeLinear"))
      linalg.yield %182 : f32 loc("quantize"("QuantizeLinear"))
    } -> tensor<?x2xf32> loc("quantize"("QuantizeLinear"))
    %183 = tensor.empty(%6) : tensor<?x2xi8> loc("quantize"("QuantizeLinear"))
    %184 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%178 : tensor<?x2xf32>) outs(%183 : tensor<?x2xi8>) {
    ^bb0(%185: f32, %186: i8):
      %187 = arith.fptosi %185 : f32 to i32 loc("quantize"("QuantizeLinear"))
      %188 = arith.trunci %187 : i32 to i8 loc("quantize"("QuantizeLinear"))
      linalg.yield %188 : i8 loc("quantize"("QuantizeLinear"))
    } -> tensor<?x2xi8> loc("quantize"("QuantizeLinear"))
    func.return %144, %184 : tensor<?x2xf32>, tensor<?x2xi8> loc(unknown)
  } loc(unknown)
} loc(unknown)
