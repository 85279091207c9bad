builtin.module attributes {unspool.target = {triple = "x86_64-unknown-linux-gnu", cpu = "x86-64", features = "", vector_bytes = 16 : i64, registers = 16 : i64, l1_bytes = 32768 : i64, l2_bytes = 262144 : i64}} {
  func.func @main_graph(%image: tensor<?x3x6x6xf32> {onnx.name = "image", onnx.dim_params = "0:N"}) -> (tensor<?x9x16xf32> {onnx.name = "y", onnx.dim_params = "0:N"}) {
    %0 = arith.constant 0.000000e+00 : f32
    %1 = arith.constant 0 : index
    %2 = tensor.dim %image, %1 : tensor<?x3x6x6xf32>
    %3 = arith.constant 0 : index
    %4 = tensor.dim %image, %3 : tensor<?x3x6x6xf32>
    %5 = arith.constant dense<[[[5.000000e-01, 2.500000e-01, 0.000000e+00, 0.000000e+00], [-1.000000e+00, 1.500000e+00, 0.000000e+00, 0.000000e+00], [2.000000e+00, -7.500000e-01, 0.000000e+00, 0.000000e+00]]]> : tensor<1x3x4xf32>
    %6 = scf.execute_region -> (tensor<?x6x6x2xf32>) {
      %7 = tensor.empty(%2) : tensor<?x2x6x6xf32>
      %8 = linalg.fill ins(%0 : f32) outs(%7 : tensor<?x2x6x6xf32>) -> tensor<?x2x6x6xf32>
      %9 = tensor.empty() : tensor<1x1xf32>
      %10 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d4, (d2 + d5), (d3 + d6))>, affine_map<(d0, d1, d2, d3, d4, d5, d6) -> ((d1 floordiv 4), d4, (d1 mod 4))>, affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d5, d6)>, affine_map<(d0, d1, d2, d3, d4, d5, d6) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]} ins(%image, %5, %9 : tensor<?x3x6x6xf32>, tensor<1x3x4xf32>, tensor<1x1xf32>) outs(%8 : tensor<?x2x6x6xf32>) {
      ^bb0(%11: f32, %12: f32, %13: f32, %14: f32):
        %15 = arith.mulf %11, %12 : f32
        %16 = arith.addf %14, %15 : f32
        linalg.yield %16 : f32
      } -> tensor<?x2x6x6xf32>
      %17 = tensor.empty(%2) : tensor<?x2x6x6xf32>
      %18 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%10 : tensor<?x2x6x6xf32>) outs(%17 : tensor<?x2x6x6xf32>) {
      ^bb0(%19: f32, %20: f32):
        %21 = arith.cmpf olt, %19, %0 : f32
        %22 = arith.select %21, %0, %19 : f32
        linalg.yield %22 : f32
      } -> tensor<?x2x6x6xf32>
      %23 = tensor.empty(%4) : tensor<?x6x6x2xf32>
      %24 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d3, d1, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%18 : tensor<?x2x6x6xf32>) outs(%23 : tensor<?x6x6x2xf32>) {
      ^bb0(%25: f32, %26: f32):
        linalg.yield %25 : f32
      } -> tensor<?x6x6x2xf32>
      scf.yield %24 : tensor<?x6x6x2xf32>
    }
    %27 = arith.constant 0xff800000 : f32
    %28 = scf.execute_region -> (tensor<?x3x3x2xf32>) {
      %29 = tensor.empty(%4) : tensor<?x2x6x6xf32>
      %30 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d2, d3, d1)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%6 : tensor<?x6x6x2xf32>) outs(%29 : tensor<?x2x6x6xf32>) {
      ^bb0(%31: f32, %32: f32):
        linalg.yield %31 : f32
      } -> tensor<?x2x6x6xf32>
      %33 = tensor.empty(%2) : tensor<?x2x3x3xf32>
      %34 = linalg.fill ins(%27 : f32) outs(%33 : tensor<?x2x3x3xf32>) -> tensor<?x2x3x3xf32>
      %35 = tensor.empty() : tensor<2x2xf32>
      %36 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, ((d2 * 2) + d4), ((d3 * 2) + d5))>, affine_map<(d0, d1, d2, d3, d4, d5) -> (d4, d5)>, affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction"]} ins(%30, %35 : tensor<?x2x6x6xf32>, tensor<2x2xf32>) outs(%34 : tensor<?x2x3x3xf32>) {
      ^bb0(%37: f32, %38: f32, %39: f32):
        %40 = arith.maximumf %39, %37 : f32
        linalg.yield %40 : f32
      } -> tensor<?x2x3x3xf32>
      %41 = tensor.empty(%4) : tensor<?x3x3x2xf32>
      %42 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d3, d1, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%36 : tensor<?x2x3x3xf32>) outs(%41 : tensor<?x3x3x2xf32>) {
      ^bb0(%43: f32, %44: f32):
        linalg.yield %43 : f32
      } -> tensor<?x3x3x2xf32>
      scf.yield %42 : tensor<?x3x3x2xf32>
    }
    %45 = arith.constant dense<[[[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00, 5.000000e+00, 6.000000e+00, 7.000000e+00, 8.000000e+00], [-1.000000e+00, 3.000000e+00, -2.000000e+00, 4.000000e+00, 5.000000e-01, 1.000000e+00, -6.000000e+00, 2.000000e+00]], [[9.000000e+00, 1.000000e+01, 1.100000e+01, 1.200000e+01, 1.300000e+01, 1.400000e+01, 1.500000e+01, 1.600000e+01], [8.000000e+00, 1.000000e+00, -3.000000e+00, 2.000000e+00, 0.000000e+00, 1.000000e+00, 7.000000e+00, -4.000000e+00]]]> : tensor<2x2x8xf32>
    %46 = scf.execute_region -> (tensor<?x9x16xf32>) {
      %47 = tensor.empty(%4) : tensor<?x2x3x3xf32>
      %48 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d2, d3, d1)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%28 : tensor<?x3x3x2xf32>) outs(%47 : tensor<?x2x3x3xf32>) {
      ^bb0(%49: f32, %50: f32):
        linalg.yield %49 : f32
      } -> tensor<?x2x3x3xf32>
      %51 = tensor.collapse_shape %48 [[0], [1], [2, 3]] : tensor<?x2x3x3xf32> into tensor<?x2x9xf32>
      %52 = tensor.empty(%2) : tensor<?x9x2xf32>
      %53 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%51 : tensor<?x2x9xf32>) outs(%52 : tensor<?x9x2xf32>) {
      ^bb0(%54: f32, %55: f32):
        linalg.yield %54 : f32
      } -> tensor<?x9x2xf32>
      %56 = tensor.empty(%2) : tensor<?x9x16xf32>
      %57 = linalg.fill ins(%0 : f32) outs(%56 : tensor<?x9x16xf32>) -> tensor<?x9x16xf32>
      %58 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>, affine_map<(d0, d1, d2, d3) -> ((d2 floordiv 8), d3, (d2 mod 8))>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%53, %45 : tensor<?x9x2xf32>, tensor<2x2x8xf32>) outs(%57 : tensor<?x9x16xf32>) {
      ^bb0(%59: f32, %60: f32, %61: f32):
        %62 = arith.mulf %59, %60 : f32
        %63 = arith.addf %61, %62 : f32
        linalg.yield %63 : f32
      } -> tensor<?x9x16xf32>
      scf.yield %58 : tensor<?x9x16xf32>
    }
    %64 = arith.constant 1.000000e+00 : f32
    %65 = scf.execute_region -> (tensor<?x9x16xf32>) {
      %66 = scf.execute_region -> (tensor<?x9xf32>) {
        %67 = tensor.empty(%2) : tensor<?x9xf32>
        %68 = linalg.fill ins(%27 : f32) outs(%67 : tensor<?x9xf32>) -> tensor<?x9xf32>
        %69 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%46 : tensor<?x9x16xf32>) outs(%68 : tensor<?x9xf32>) {
        ^bb0(%70: f32, %71: f32):
          %72 = arith.maximumf %71, %70 : f32
          linalg.yield %72 : f32
        } -> tensor<?x9xf32>
        scf.yield %69 : tensor<?x9xf32>
      }
      %73 = scf.execute_region -> (tensor<?x9x16xf32>) {
        %74 = tensor.expand_shape %66 [[0], [1, 2]] output_shape [%2, 9, 1] : tensor<?x9xf32> into tensor<?x9x1xf32>
        %75 = tensor.empty(%2) : tensor<?x9x16xf32>
        %76 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%46, %74 : tensor<?x9x16xf32>, tensor<?x9x1xf32>) outs(%75 : tensor<?x9x16xf32>) {
        ^bb0(%77: f32, %78: f32, %79: f32):
          %80 = arith.subf %77, %78 : f32
          linalg.yield %80 : f32
        } -> tensor<?x9x16xf32>
        %81 = tensor.empty(%2) : tensor<?x9x16xf32>
        %82 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%76 : tensor<?x9x16xf32>) outs(%81 : tensor<?x9x16xf32>) {
        ^bb0(%83: f32, %84: f32):
          %85 = math.exp %83 : f32
          linalg.yield %85 : f32
        } -> tensor<?x9x16xf32>
        scf.yield %82 : tensor<?x9x16xf32>
      }
      %86 = scf.execute_region -> (tensor<?x9x1xf32>) {
        %87 = tensor.empty(%2) : tensor<?x9xf32>
        %88 = linalg.fill ins(%0 : f32) outs(%87 : tensor<?x9xf32>) -> tensor<?x9xf32>
        %89 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%73 : tensor<?x9x16xf32>) outs(%88 : tensor<?x9xf32>) {
        ^bb0(%90: f32, %91: f32):
          %92 = arith.addf %91, %90 : f32
          linalg.yield %92 : f32
        } -> tensor<?x9xf32>
        %93 = tensor.expand_shape %89 [[0], [1, 2]] output_shape [%2, 9, 1] : tensor<?x9xf32> into tensor<?x9x1xf32>
        %94 = tensor.empty(%2) : tensor<?x9x1xf32>
        %95 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%93 : tensor<?x9x1xf32>) outs(%94 : tensor<?x9x1xf32>) {
        ^bb0(%96: f32, %97: f32):
          %98 = arith.divf %64, %96 : f32
          linalg.yield %98 : f32
        } -> tensor<?x9x1xf32>
        scf.yield %95 : tensor<?x9x1xf32>
      }
      %99 = scf.execute_region -> (tensor<?x9x16xf32>) {
        %100 = tensor.empty(%2) : tensor<?x9x16xf32>
        %101 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, 0)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%73, %86 : tensor<?x9x16xf32>, tensor<?x9x1xf32>) outs(%100 : tensor<?x9x16xf32>) {
        ^bb0(%102: f32, %103: f32, %104: f32):
          %105 = arith.mulf %102, %103 : f32
          linalg.yield %105 : f32
        } -> tensor<?x9x16xf32>
        scf.yield %101 : tensor<?x9x16xf32>
      }
      scf.yield %99 : tensor<?x9x16xf32>
    }
    func.return %65 : tensor<?x9x16xf32>
  }
}
