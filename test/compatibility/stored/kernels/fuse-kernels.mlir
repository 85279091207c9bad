builtin.module attributes {unspool.target = {triple = "x86_64-unknown-linux-gnu", cpu = "x86-64", features = "", vector_bytes = 16 : i64, registers = 16 : i64, l1_bytes = 32768 : i64, l2_bytes = 262144 : i64}} {
  func.func @main_graph(%image: tensor<?x3x6x6xf32> {onnx.name = "image", onnx.dim_params = "0:N"}) -> (tensor<?x9x16xf32> {onnx.name = "y", onnx.dim_params = "0:N"}) {
    %0 = arith.constant 0.000000e+00 : f32
    %1 = arith.constant 0 : index
    %2 = tensor.dim %image, %1 : tensor<?x3x6x6xf32>
    %3 = arith.constant dense<[[[[5.000000e-01]], [[-1.000000e+00]], [[2.000000e+00]]], [[[2.500000e-01]], [[1.500000e+00]], [[-7.500000e-01]]]]> : tensor<2x3x1x1xf32>
    %4 = scf.execute_region -> (tensor<?x2x6x6xf32>) {
      %5 = tensor.empty(%2) : tensor<?x2x6x6xf32>
      %6 = linalg.fill ins(%0 : f32) outs(%5 : tensor<?x2x6x6xf32>) -> tensor<?x2x6x6xf32>
      %7 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d4, (d2 + d5), (d3 + d6))>, affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d1, d4, d5, d6)>, affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]} ins(%image, %3 : tensor<?x3x6x6xf32>, tensor<2x3x1x1xf32>) outs(%6 : tensor<?x2x6x6xf32>) {
      ^bb0(%8: f32, %9: f32, %10: f32):
        %11 = arith.mulf %8, %9 : f32
        %12 = arith.addf %10, %11 : f32
        linalg.yield %12 : f32
      } -> tensor<?x2x6x6xf32>
      %13 = tensor.empty(%2) : tensor<?x2x6x6xf32>
      %14 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%7 : tensor<?x2x6x6xf32>) outs(%13 : tensor<?x2x6x6xf32>) {
      ^bb0(%15: f32, %16: f32):
        %17 = arith.cmpf olt, %15, %0 : f32
        %18 = arith.select %17, %0, %15 : f32
        linalg.yield %18 : f32
      } -> tensor<?x2x6x6xf32>
      scf.yield %14 : tensor<?x2x6x6xf32>
    }
    %19 = arith.constant 0xff800000 : f32
    %20 = scf.execute_region -> (tensor<?x2x3x3xf32>) {
      %21 = tensor.empty(%2) : tensor<?x2x3x3xf32>
      %22 = linalg.fill ins(%19 : f32) outs(%21 : tensor<?x2x3x3xf32>) -> tensor<?x2x3x3xf32>
      %23 = tensor.empty() : tensor<2x2xf32>
      %24 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, ((d2 * 2) + d4), ((d3 * 2) + d5))>, affine_map<(d0, d1, d2, d3, d4, d5) -> (d4, d5)>, affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction"]} ins(%4, %23 : tensor<?x2x6x6xf32>, tensor<2x2xf32>) outs(%22 : tensor<?x2x3x3xf32>) {
      ^bb0(%25: f32, %26: f32, %27: f32):
        %28 = arith.maximumf %27, %25 : f32
        linalg.yield %28 : f32
      } -> tensor<?x2x3x3xf32>
      scf.yield %24 : tensor<?x2x3x3xf32>
    }
    %29 = arith.constant dense<[[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00, 5.000000e+00, 6.000000e+00, 7.000000e+00, 8.000000e+00, 9.000000e+00, 1.000000e+01, 1.100000e+01, 1.200000e+01, 1.300000e+01, 1.400000e+01, 1.500000e+01, 1.600000e+01], [-1.000000e+00, 3.000000e+00, -2.000000e+00, 4.000000e+00, 5.000000e-01, 1.000000e+00, -6.000000e+00, 2.000000e+00, 8.000000e+00, 1.000000e+00, -3.000000e+00, 2.000000e+00, 0.000000e+00, 1.000000e+00, 7.000000e+00, -4.000000e+00]]> : tensor<2x16xf32>
    %30 = scf.execute_region -> (tensor<?x9x16xf32>) {
      %31 = tensor.collapse_shape %20 [[0], [1], [2, 3]] : tensor<?x2x3x3xf32> into tensor<?x2x9xf32>
      %32 = tensor.empty(%2) : tensor<?x9x2xf32>
      %33 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%31 : tensor<?x2x9xf32>) outs(%32 : tensor<?x9x2xf32>) {
      ^bb0(%34: f32, %35: f32):
        linalg.yield %34 : f32
      } -> tensor<?x9x2xf32>
      %36 = tensor.empty(%2) : tensor<?x9x16xf32>
      %37 = linalg.fill ins(%0 : f32) outs(%36 : tensor<?x9x16xf32>) -> tensor<?x9x16xf32>
      %38 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>, affine_map<(d0, d1, d2, d3) -> (d3, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%33, %29 : tensor<?x9x2xf32>, tensor<2x16xf32>) outs(%37 : tensor<?x9x16xf32>) {
      ^bb0(%39: f32, %40: f32, %41: f32):
        %42 = arith.mulf %39, %40 : f32
        %43 = arith.addf %41, %42 : f32
        linalg.yield %43 : f32
      } -> tensor<?x9x16xf32>
      scf.yield %38 : tensor<?x9x16xf32>
    }
    %44 = scf.execute_region -> (tensor<?x9xf32>) {
      %45 = tensor.empty(%2) : tensor<?x9xf32>
      %46 = linalg.fill ins(%19 : f32) outs(%45 : tensor<?x9xf32>) -> tensor<?x9xf32>
      %47 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%30 : tensor<?x9x16xf32>) outs(%46 : tensor<?x9xf32>) {
      ^bb0(%48: f32, %49: f32):
        %50 = arith.maximumf %49, %48 : f32
        linalg.yield %50 : f32
      } -> tensor<?x9xf32>
      scf.yield %47 : tensor<?x9xf32>
    }
    %51 = scf.execute_region -> (tensor<?x9x16xf32>) {
      %52 = tensor.expand_shape %44 [[0], [1, 2]] output_shape [%2, 9, 1] : tensor<?x9xf32> into tensor<?x9x1xf32>
      %53 = tensor.empty(%2) : tensor<?x9x16xf32>
      %54 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%30, %52 : tensor<?x9x16xf32>, tensor<?x9x1xf32>) outs(%53 : tensor<?x9x16xf32>) {
      ^bb0(%55: f32, %56: f32, %57: f32):
        %58 = arith.subf %55, %56 : f32
        linalg.yield %58 : f32
      } -> tensor<?x9x16xf32>
      %59 = tensor.empty(%2) : tensor<?x9x16xf32>
      %60 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%54 : tensor<?x9x16xf32>) outs(%59 : tensor<?x9x16xf32>) {
      ^bb0(%61: f32, %62: f32):
        %63 = math.exp %61 : f32
        linalg.yield %63 : f32
      } -> tensor<?x9x16xf32>
      scf.yield %60 : tensor<?x9x16xf32>
    }
    %64 = arith.constant 1.000000e+00 : f32
    %65 = scf.execute_region -> (tensor<?x9x1xf32>) {
      %66 = tensor.empty(%2) : tensor<?x9xf32>
      %67 = linalg.fill ins(%0 : f32) outs(%66 : tensor<?x9xf32>) -> tensor<?x9xf32>
      %68 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%51 : tensor<?x9x16xf32>) outs(%67 : tensor<?x9xf32>) {
      ^bb0(%69: f32, %70: f32):
        %71 = arith.addf %70, %69 : f32
        linalg.yield %71 : f32
      } -> tensor<?x9xf32>
      %72 = tensor.expand_shape %68 [[0], [1, 2]] output_shape [%2, 9, 1] : tensor<?x9xf32> into tensor<?x9x1xf32>
      %73 = tensor.empty(%2) : tensor<?x9x1xf32>
      %74 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%72 : tensor<?x9x1xf32>) outs(%73 : tensor<?x9x1xf32>) {
      ^bb0(%75: f32, %76: f32):
        %77 = arith.divf %64, %75 : f32
        linalg.yield %77 : f32
      } -> tensor<?x9x1xf32>
      scf.yield %74 : tensor<?x9x1xf32>
    }
    %78 = scf.execute_region -> (tensor<?x9x16xf32>) {
      %79 = tensor.empty(%2) : tensor<?x9x16xf32>
      %80 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%51, %65 : tensor<?x9x16xf32>, tensor<?x9x1xf32>) outs(%79 : tensor<?x9x16xf32>) {
      ^bb0(%81: f32, %82: f32, %83: f32):
        %84 = arith.mulf %81, %82 : f32
        linalg.yield %84 : f32
      } -> tensor<?x9x16xf32>
      scf.yield %80 : tensor<?x9x16xf32>
    }
    func.return %78 : tensor<?x9x16xf32>
  }
}
