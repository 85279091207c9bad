builtin.module attributes {unspool.target = {triple = "x86_64-unknown-linux-gnu", cpu = "x86-64", features = "", vector_bytes = 16 : i64, registers = 16 : i64, l1_bytes = 32768 : i64, l2_bytes = 262144 : i64}} {
  func.func @main_graph(%image: tensor<?x3x6x6xf32> {onnx.name = "image", onnx.dim_params = "0:N"}) -> (tensor<?x9x16xf32> {onnx.name = "y", onnx.dim_params = "0:N"}) {
    %0 = arith.constant dense<[[[5.000000e-01, 2.500000e-01, 0.000000e+00, 0.000000e+00], [-1.000000e+00, 1.500000e+00, 0.000000e+00, 0.000000e+00], [2.000000e+00, -7.500000e-01, 0.000000e+00, 0.000000e+00]]]> : tensor<1x3x4xf32>
    %1 = arith.constant 0 : index
    %2 = tensor.dim %image, %1 : tensor<?x3x6x6xf32>
    %3 = bufferization.to_buffer %image read_only : tensor<?x3x6x6xf32> to memref<?x3x6x6xf32>
    %4 = bufferization.to_buffer %0 read_only : tensor<1x3x4xf32> to memref<1x3x4xf32>
    %5 = memref.alloc(%2) {alignment = 64 : i64} : memref<?x6x6x2xf32>
    func.call @matmul_0(%3, %4, %5, %2) : (memref<?x3x6x6xf32>, memref<1x3x4xf32>, memref<?x6x6x2xf32>, index) -> ()
    %6 = bufferization.to_tensor %5 restrict writable : memref<?x6x6x2xf32> to tensor<?x6x6x2xf32>
    %7 = bufferization.to_buffer %6 read_only : tensor<?x6x6x2xf32> to memref<?x6x6x2xf32>
    %8 = memref.alloc(%2) {alignment = 64 : i64} : memref<?x3x3x2xf32>
    func.call @reduction_0(%7, %8, %2) : (memref<?x6x6x2xf32>, memref<?x3x3x2xf32>, index) -> ()
    %9 = bufferization.to_tensor %8 restrict writable : memref<?x3x3x2xf32> to tensor<?x3x3x2xf32>
    %10 = arith.constant dense<[[[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00, 5.000000e+00, 6.000000e+00, 7.000000e+00, 8.000000e+00], [-1.000000e+00, 3.000000e+00, -2.000000e+00, 4.000000e+00, 5.000000e-01, 1.000000e+00, -6.000000e+00, 2.000000e+00]], [[9.000000e+00, 1.000000e+01, 1.100000e+01, 1.200000e+01, 1.300000e+01, 1.400000e+01, 1.500000e+01, 1.600000e+01], [8.000000e+00, 1.000000e+00, -3.000000e+00, 2.000000e+00, 0.000000e+00, 1.000000e+00, 7.000000e+00, -4.000000e+00]]]> : tensor<2x2x8xf32>
    %11 = bufferization.to_buffer %9 read_only : tensor<?x3x3x2xf32> to memref<?x3x3x2xf32>
    %12 = bufferization.to_buffer %10 read_only : tensor<2x2x8xf32> to memref<2x2x8xf32>
    %13 = memref.alloc(%2) {alignment = 64 : i64} : memref<?x9x16xf32>
    func.call @matmul_1(%11, %12, %13, %2) : (memref<?x3x3x2xf32>, memref<2x2x8xf32>, memref<?x9x16xf32>, index) -> ()
    %14 = bufferization.to_tensor %13 restrict writable : memref<?x9x16xf32> to tensor<?x9x16xf32>
    %15 = bufferization.to_buffer %14 read_only : tensor<?x9x16xf32> to memref<?x9x16xf32>
    %16 = memref.alloc(%2) {alignment = 64 : i64} : memref<?x9x16xf32>
    func.call @rows_0(%15, %16, %2) : (memref<?x9x16xf32>, memref<?x9x16xf32>, index) -> ()
    %17 = bufferization.to_tensor %16 restrict writable : memref<?x9x16xf32> to tensor<?x9x16xf32>
    func.return %17 : tensor<?x9x16xf32>
  }
  func.func private @matmul_0(%0: memref<?x3x6x6xf32>, %1: memref<1x3x4xf32>, %2: memref<?x6x6x2xf32>, %N: index) attributes {unspool.kind = "matmul"} {
    %3 = arith.constant 108 : index
    %4 = arith.muli %N, %3 : index
    %5 = memref.reinterpret_cast %0 to offset: [0], sizes: [%4], strides: [1] : memref<?x3x6x6xf32> to memref<?xf32>
    %6 = arith.constant 12 : index
    %7 = memref.reinterpret_cast %1 to offset: [0], sizes: [%6], strides: [1] : memref<1x3x4xf32> to memref<?xf32>
    %8 = arith.constant 72 : index
    %9 = arith.muli %N, %8 : index
    %10 = memref.reinterpret_cast %2 to offset: [0], sizes: [%9], strides: [1] : memref<?x6x6x2xf32> to memref<?xf32>
    %11 = arith.constant 0.000000e+00 : f32
    %12 = arith.constant 0 : index
    %13 = arith.constant 36 : index
    %14 = arith.muli %N, %13 : index
    %15 = arith.constant 3 : index
    %16 = arith.muli %N, %15 : index
    %17 = arith.constant 15 : index
    %18 = arith.addi %16, %17 : index
    %19 = arith.constant 16 : index
    %20 = arith.floordivsi %18, %19 : index
    %21 = arith.constant 1 : index
    %22 = arith.maxsi %20, %21 : index
    %23 = arith.addi %16, %22 : index
    %24 = arith.subi %23, %21 : index
    %25 = arith.floordivsi %24, %22 : index
    %26 = arith.maxsi %25, %21 : index
    %27 = arith.minsi %26, %19 : index
    %28 = arith.muli %27, %6 : index
    %29 = arith.addi %14, %28 : index
    %30 = arith.subi %29, %21 : index
    %31 = arith.floordivsi %30, %28 : index
    %32 = arith.constant 24 : index
    %33 = arith.constant 2 : index
    %34 = arith.constant 4 : index
    %35 = arith.constant 6 : index
    %36 = arith.constant 8 : index
    %37 = arith.constant 10 : index
    %38 = arith.constant 14 : index
    %39 = arith.constant 18 : index
    %40 = arith.constant 20 : index
    %41 = arith.constant 22 : index
    %42 = vector.broadcast %11 : f32 to vector<4xf32>
    %43 = arith.constant 11 : index
    %44 = arith.constant 5 : index
    %45 = arith.constant 7 : index
    %46 = arith.constant 9 : index
    %47 = arith.constant 48 : index
    %48 = arith.constant 28 : index
    %49 = arith.constant 32 : index
    %50 = arith.constant 40 : index
    %51 = arith.constant 44 : index
    %52 = arith.constant dense<[0, 4, 8, 12]> : vector<4xi32>
    %53 = arith.constant true
    %54 = vector.broadcast %53 : i1 to vector<4xi1>
    %55 = arith.constant dense<[0, 2, 4, 6]> : vector<4xi32>
    scf.parallel (%56) = (%12) to (%31) step (%21) {
      %57 = memref.alloca() {alignment = 64 : i64} : memref<768xf32>
      %58 = arith.muli %27, %56 : index
      %59 = arith.muli %58, %6 : index
      %60 = arith.subi %14, %59 : index
      %61 = arith.minsi %28, %60 : index
      %62 = arith.floordivsi %61, %6 : index
      %63 = arith.muli %58, %32 : index
      %64 = arith.addi %61, %43 : index
      %65 = arith.floordivsi %64, %6 : index
      %66 = arith.addi %65, %15 : index
      %67 = arith.maxsi %65, %21 : index
      %68 = arith.floordivsi %66, %67 : index
      %69 = arith.minsi %68, %19 : index
      scf.for %70 = %12 to %62 step %21 {
        %71 = arith.muli %70, %32 : index
        %72 = arith.addi %63, %71 : index
        memref.prefetch %10[%72], read, locality<2>, data : memref<?xf32>
        %73 = arith.addi %72, %33 : index
        memref.prefetch %10[%73], read, locality<2>, data : memref<?xf32>
        %74 = arith.addi %72, %34 : index
        memref.prefetch %10[%74], read, locality<2>, data : memref<?xf32>
        %75 = arith.addi %72, %35 : index
        memref.prefetch %10[%75], read, locality<2>, data : memref<?xf32>
        %76 = arith.addi %72, %36 : index
        memref.prefetch %10[%76], read, locality<2>, data : memref<?xf32>
        %77 = arith.addi %72, %37 : index
        memref.prefetch %10[%77], read, locality<2>, data : memref<?xf32>
        %78 = arith.addi %72, %6 : index
        memref.prefetch %10[%78], read, locality<2>, data : memref<?xf32>
        %79 = arith.addi %72, %38 : index
        memref.prefetch %10[%79], read, locality<2>, data : memref<?xf32>
        %80 = arith.addi %72, %19 : index
        memref.prefetch %10[%80], read, locality<2>, data : memref<?xf32>
        %81 = arith.addi %72, %39 : index
        memref.prefetch %10[%81], read, locality<2>, data : memref<?xf32>
        %82 = arith.addi %72, %40 : index
        memref.prefetch %10[%82], read, locality<2>, data : memref<?xf32>
        %83 = arith.addi %72, %41 : index
        memref.prefetch %10[%83], read, locality<2>, data : memref<?xf32>
        %84 = arith.muli %70, %69 : index
        %85 = arith.muli %84, %15 : index
        %86 = arith.muli %70, %6 : index
        %87 = arith.addi %59, %86 : index
        %88 = arith.addi %58, %70 : index
        %89 = arith.divui %88, %15 : index
        %90 = arith.muli %89, %8 : index
        %91 = arith.addi %87, %90 : index
        %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, %103 = scf.for %104 = %12 to %15 step %21 iter_args(%105 = %42, %106 = %42, %107 = %42, %108 = %42, %109 = %42, %110 = %42, %111 = %42, %112 = %42, %113 = %42, %114 = %42, %115 = %42, %116 = %42) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %117 = arith.muli %69, %104 : index
          %118 = arith.addi %85, %117 : index
          %119 = arith.addi %118, %6 : index
          memref.prefetch %7[%119], read, locality<2>, data : memref<?xf32>
          %120 = arith.muli %104, %34 : index
          %121 = vector.load %7[%120] : memref<?xf32>, vector<4xf32>
          %122 = arith.muli %104, %13 : index
          %123 = arith.addi %91, %122 : index
          %124 = memref.load %5[%123] : memref<?xf32>
          %125 = vector.broadcast %124 : f32 to vector<4xf32>
          %126 = vector.fma %125, %121, %105 : vector<4xf32>
          %127 = arith.addi %123, %21 : index
          %128 = memref.load %5[%127] : memref<?xf32>
          %129 = vector.broadcast %128 : f32 to vector<4xf32>
          %130 = vector.fma %129, %121, %106 : vector<4xf32>
          %131 = arith.addi %123, %33 : index
          %132 = memref.load %5[%131] : memref<?xf32>
          %133 = vector.broadcast %132 : f32 to vector<4xf32>
          %134 = vector.fma %133, %121, %107 : vector<4xf32>
          %135 = arith.addi %123, %15 : index
          %136 = memref.load %5[%135] : memref<?xf32>
          %137 = vector.broadcast %136 : f32 to vector<4xf32>
          %138 = vector.fma %137, %121, %108 : vector<4xf32>
          %139 = arith.addi %123, %34 : index
          %140 = memref.load %5[%139] : memref<?xf32>
          %141 = vector.broadcast %140 : f32 to vector<4xf32>
          %142 = vector.fma %141, %121, %109 : vector<4xf32>
          %143 = arith.addi %123, %44 : index
          %144 = memref.load %5[%143] : memref<?xf32>
          %145 = vector.broadcast %144 : f32 to vector<4xf32>
          %146 = vector.fma %145, %121, %110 : vector<4xf32>
          %147 = arith.addi %123, %35 : index
          %148 = memref.load %5[%147] : memref<?xf32>
          %149 = vector.broadcast %148 : f32 to vector<4xf32>
          %150 = vector.fma %149, %121, %111 : vector<4xf32>
          %151 = arith.addi %123, %45 : index
          %152 = memref.load %5[%151] : memref<?xf32>
          %153 = vector.broadcast %152 : f32 to vector<4xf32>
          %154 = vector.fma %153, %121, %112 : vector<4xf32>
          %155 = arith.addi %123, %36 : index
          %156 = memref.load %5[%155] : memref<?xf32>
          %157 = vector.broadcast %156 : f32 to vector<4xf32>
          %158 = vector.fma %157, %121, %113 : vector<4xf32>
          %159 = arith.addi %123, %46 : index
          %160 = memref.load %5[%159] : memref<?xf32>
          %161 = vector.broadcast %160 : f32 to vector<4xf32>
          %162 = vector.fma %161, %121, %114 : vector<4xf32>
          %163 = arith.addi %123, %37 : index
          %164 = memref.load %5[%163] : memref<?xf32>
          %165 = vector.broadcast %164 : f32 to vector<4xf32>
          %166 = vector.fma %165, %121, %115 : vector<4xf32>
          %167 = arith.addi %123, %43 : index
          %168 = memref.load %5[%167] : memref<?xf32>
          %169 = vector.broadcast %168 : f32 to vector<4xf32>
          %170 = vector.fma %169, %121, %116 : vector<4xf32>
          scf.yield %126, %130, %134, %138, %142, %146, %150, %154, %158, %162, %166, %170 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        %171 = arith.muli %70, %47 : index
        vector.store %92, %57[%171] : memref<768xf32>, vector<4xf32>
        %172 = arith.addi %171, %34 : index
        vector.store %93, %57[%172] : memref<768xf32>, vector<4xf32>
        %173 = arith.addi %171, %36 : index
        vector.store %94, %57[%173] : memref<768xf32>, vector<4xf32>
        %174 = arith.addi %171, %6 : index
        vector.store %95, %57[%174] : memref<768xf32>, vector<4xf32>
        %175 = arith.addi %171, %19 : index
        vector.store %96, %57[%175] : memref<768xf32>, vector<4xf32>
        %176 = arith.addi %171, %40 : index
        vector.store %97, %57[%176] : memref<768xf32>, vector<4xf32>
        %177 = arith.addi %171, %32 : index
        vector.store %98, %57[%177] : memref<768xf32>, vector<4xf32>
        %178 = arith.addi %171, %48 : index
        vector.store %99, %57[%178] : memref<768xf32>, vector<4xf32>
        %179 = arith.addi %171, %49 : index
        vector.store %100, %57[%179] : memref<768xf32>, vector<4xf32>
        %180 = arith.addi %171, %13 : index
        vector.store %101, %57[%180] : memref<768xf32>, vector<4xf32>
        %181 = arith.addi %171, %50 : index
        vector.store %102, %57[%181] : memref<768xf32>, vector<4xf32>
        %182 = arith.addi %171, %51 : index
        vector.store %103, %57[%182] : memref<768xf32>, vector<4xf32>
      }
      %183 = arith.floordivsi %61, %34 : index
      %184 = arith.muli %183, %34 : index
      %185 = arith.addi %184, %21 : index
      %186 = arith.cmpi sge, %61, %185 : index
      %187 = arith.muli %183, %19 : index
      %188 = arith.subi %61, %184 : index
      %189 = arith.muli %183, %36 : index
      %190 = arith.addi %63, %189 : index
      scf.for %191 = %12 to %33 step %21 {
        %192 = arith.addi %63, %191 : index
        scf.for %193 = %12 to %183 step %21 {
          %194 = arith.muli %193, %19 : index
          %195 = arith.addi %191, %194 : index
          %196 = vector.gather %57[%195] [%52], %54, %42 : memref<768xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
          %197 = arith.cmpf olt, %196, %42 : vector<4xf32>
          %198 = arith.select %197, %42, %196 : vector<4xi1>, vector<4xf32>
          %199 = arith.muli %193, %36 : index
          %200 = arith.addi %192, %199 : index
          vector.scatter %10[%200] [%55], %54, %198 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
        }
        %201 = arith.addi %187, %191 : index
        %202 = arith.addi %190, %191 : index
        scf.if %186 {
          %203 = vector.create_mask %188 : vector<4xi1>
          %204 = vector.gather %57[%201] [%52], %203, %42 : memref<768xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
          %205 = arith.cmpf olt, %204, %42 : vector<4xf32>
          %206 = arith.select %205, %42, %204 : vector<4xi1>, vector<4xf32>
          vector.scatter %10[%202] [%55], %203, %206 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
        }
      }
      scf.reduce
    }
    func.return
  }
  func.func private @reduction_0(%0: memref<?x6x6x2xf32>, %1: memref<?x3x3x2xf32>, %N: index) attributes {unspool.kind = "reduction"} {
    %2 = arith.constant 72 : index
    %3 = arith.muli %N, %2 : index
    %4 = memref.reinterpret_cast %0 to offset: [0], sizes: [%3], strides: [1] : memref<?x6x6x2xf32> to memref<?xf32>
    %5 = arith.constant 18 : index
    %6 = arith.muli %N, %5 : index
    %7 = memref.reinterpret_cast %1 to offset: [0], sizes: [%6], strides: [1] : memref<?x3x3x2xf32> to memref<?xf32>
    %8 = arith.constant 0xff800000 : f32
    %9 = arith.constant 0 : index
    %10 = arith.constant 3 : index
    %11 = arith.muli %N, %10 : index
    %12 = arith.constant 63 : index
    %13 = arith.addi %11, %12 : index
    %14 = arith.constant 64 : index
    %15 = arith.floordivsi %13, %14 : index
    %16 = arith.constant 6 : index
    %17 = arith.muli %15, %16 : index
    %18 = arith.constant 1 : index
    %19 = arith.maxsi %15, %18 : index
    %20 = arith.constant 16 : index
    %21 = vector.broadcast %8 : f32 to vector<4xf32>
    %22 = arith.constant dense<[0, 24, 48, 72]> : vector<4xi32>
    %23 = arith.constant 1536 : index
    %24 = arith.constant 2 : index
    %25 = arith.constant 384 : index
    %26 = arith.constant true
    %27 = vector.broadcast %26 : i1 to vector<4xi1>
    %28 = arith.constant 0.000000e+00 : f32
    %29 = vector.broadcast %28 : f32 to vector<4xf32>
    %30 = arith.constant 96 : index
    %31 = arith.constant 192 : index
    %32 = arith.constant 288 : index
    %33 = arith.constant 98 : index
    %34 = arith.constant 194 : index
    %35 = arith.constant 290 : index
    %36 = arith.constant 12 : index
    %37 = arith.constant 108 : index
    %38 = arith.constant 204 : index
    %39 = arith.constant 300 : index
    %40 = arith.constant 14 : index
    %41 = arith.constant 110 : index
    %42 = arith.constant 206 : index
    %43 = arith.constant 302 : index
    %44 = arith.constant dense<[0, 6, 12, 18]> : vector<4xi32>
    %45 = arith.constant 24 : index
    %46 = arith.constant 48 : index
    %47 = arith.constant 4 : index
    scf.parallel (%48) = (%9) to (%17) step (%18) {
      %49 = arith.muli %48, %14 : index
      %50 = arith.subi %11, %49 : index
      %51 = arith.divui %48, %19 : index
      %52 = arith.muli %15, %51 : index
      %53 = arith.muli %52, %14 : index
      %54 = arith.addi %50, %53 : index
      %55 = arith.minsi %54, %14 : index
      %56 = arith.floordivsi %55, %20 : index
      %57 = arith.muli %48, %23 : index
      %58 = arith.addi %57, %51 : index
      %59 = arith.muli %52, %23 : index
      %60 = arith.subi %58, %59 : index
      %61 = arith.divui %51, %24 : index
      %62 = arith.muli %61, %24 : index
      %63 = arith.addi %60, %62 : index
      %64 = arith.muli %48, %25 : index
      %65 = arith.addi %64, %51 : index
      %66 = arith.muli %52, %25 : index
      %67 = arith.subi %65, %66 : index
      scf.for %68 = %9 to %56 step %18 {
        %69 = arith.muli %68, %25 : index
        %70 = arith.addi %63, %69 : index
        %71 = vector.gather %4[%70] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %72 = arith.maximumf %21, %71 : vector<4xf32>
        %73 = arith.addi %70, %30 : index
        %74 = vector.gather %4[%73] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %75 = arith.maximumf %21, %74 : vector<4xf32>
        %76 = arith.addi %70, %31 : index
        %77 = vector.gather %4[%76] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %78 = arith.maximumf %21, %77 : vector<4xf32>
        %79 = arith.addi %70, %32 : index
        %80 = vector.gather %4[%79] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %81 = arith.maximumf %21, %80 : vector<4xf32>
        %82 = arith.addi %70, %24 : index
        %83 = vector.gather %4[%82] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %84 = arith.maximumf %72, %83 : vector<4xf32>
        %85 = arith.addi %70, %33 : index
        %86 = vector.gather %4[%85] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %87 = arith.maximumf %75, %86 : vector<4xf32>
        %88 = arith.addi %70, %34 : index
        %89 = vector.gather %4[%88] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %90 = arith.maximumf %78, %89 : vector<4xf32>
        %91 = arith.addi %70, %35 : index
        %92 = vector.gather %4[%91] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %93 = arith.maximumf %81, %92 : vector<4xf32>
        %94 = arith.addi %70, %36 : index
        %95 = vector.gather %4[%94] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %96 = arith.maximumf %84, %95 : vector<4xf32>
        %97 = arith.addi %70, %37 : index
        %98 = vector.gather %4[%97] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %99 = arith.maximumf %87, %98 : vector<4xf32>
        %100 = arith.addi %70, %38 : index
        %101 = vector.gather %4[%100] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %102 = arith.maximumf %90, %101 : vector<4xf32>
        %103 = arith.addi %70, %39 : index
        %104 = vector.gather %4[%103] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %105 = arith.maximumf %93, %104 : vector<4xf32>
        %106 = arith.addi %70, %40 : index
        %107 = vector.gather %4[%106] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %108 = arith.maximumf %96, %107 : vector<4xf32>
        %109 = arith.addi %70, %41 : index
        %110 = vector.gather %4[%109] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %111 = arith.maximumf %99, %110 : vector<4xf32>
        %112 = arith.addi %70, %42 : index
        %113 = vector.gather %4[%112] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %114 = arith.maximumf %102, %113 : vector<4xf32>
        %115 = arith.addi %70, %43 : index
        %116 = vector.gather %4[%115] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %117 = arith.maximumf %105, %116 : vector<4xf32>
        %118 = arith.muli %68, %30 : index
        %119 = arith.addi %67, %118 : index
        vector.scatter %7[%119] [%44], %27, %108 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
        %120 = arith.addi %119, %45 : index
        vector.scatter %7[%120] [%44], %27, %111 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
        %121 = arith.addi %119, %46 : index
        vector.scatter %7[%121] [%44], %27, %114 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
        %122 = arith.addi %119, %2 : index
        vector.scatter %7[%122] [%44], %27, %117 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
      }
      %123 = arith.floordivsi %55, %47 : index
      %124 = arith.muli %56, %47 : index
      %125 = arith.subi %123, %124 : index
      %126 = arith.muli %56, %25 : index
      %127 = arith.addi %63, %126 : index
      %128 = arith.muli %56, %30 : index
      %129 = arith.addi %67, %128 : index
      scf.for %130 = %9 to %125 step %18 {
        %131 = arith.muli %130, %30 : index
        %132 = arith.addi %127, %131 : index
        %133 = vector.gather %4[%132] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %134 = arith.maximumf %21, %133 : vector<4xf32>
        %135 = arith.addi %132, %24 : index
        %136 = vector.gather %4[%135] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %137 = arith.maximumf %134, %136 : vector<4xf32>
        %138 = arith.addi %132, %36 : index
        %139 = vector.gather %4[%138] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %140 = arith.maximumf %137, %139 : vector<4xf32>
        %141 = arith.addi %132, %40 : index
        %142 = vector.gather %4[%141] [%22], %27, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %143 = arith.maximumf %140, %142 : vector<4xf32>
        %144 = arith.muli %130, %45 : index
        %145 = arith.addi %129, %144 : index
        vector.scatter %7[%145] [%44], %27, %143 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
      }
      %146 = arith.muli %123, %47 : index
      %147 = arith.addi %146, %18 : index
      %148 = arith.cmpi sge, %55, %147 : index
      %149 = arith.muli %123, %30 : index
      %150 = arith.addi %63, %149 : index
      %151 = arith.subi %55, %146 : index
      %152 = arith.addi %150, %24 : index
      %153 = arith.addi %150, %36 : index
      %154 = arith.addi %150, %40 : index
      %155 = arith.muli %123, %45 : index
      %156 = arith.addi %67, %155 : index
      scf.if %148 {
        %157 = vector.create_mask %151 : vector<4xi1>
        %158 = vector.gather %4[%150] [%22], %157, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %159 = arith.maximumf %21, %158 : vector<4xf32>
        %160 = vector.gather %4[%152] [%22], %157, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %161 = arith.maximumf %159, %160 : vector<4xf32>
        %162 = vector.gather %4[%153] [%22], %157, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %163 = arith.maximumf %161, %162 : vector<4xf32>
        %164 = vector.gather %4[%154] [%22], %157, %29 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %165 = arith.maximumf %163, %164 : vector<4xf32>
        %166 = vector.create_mask %151 : vector<4xi1>
        vector.scatter %7[%156] [%44], %166, %165 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
      }
      scf.reduce
    }
    func.return
  }
  func.func private @matmul_1(%0: memref<?x3x3x2xf32>, %1: memref<2x2x8xf32>, %2: memref<?x9x16xf32>, %N: index) attributes {unspool.kind = "matmul"} {
    %3 = arith.constant 18 : index
    %4 = arith.muli %N, %3 : index
    %5 = memref.reinterpret_cast %0 to offset: [0], sizes: [%4], strides: [1] : memref<?x3x3x2xf32> to memref<?xf32>
    %6 = arith.constant 32 : index
    %7 = memref.reinterpret_cast %1 to offset: [0], sizes: [%6], strides: [1] : memref<2x2x8xf32> to memref<?xf32>
    %8 = arith.constant 144 : index
    %9 = arith.muli %N, %8 : index
    %10 = memref.reinterpret_cast %2 to offset: [0], sizes: [%9], strides: [1] : memref<?x9x16xf32> to memref<?xf32>
    %11 = arith.constant 0.000000e+00 : f32
    %12 = arith.constant 0 : index
    %13 = arith.constant 9 : index
    %14 = arith.muli %N, %13 : index
    %15 = arith.constant 3 : index
    %16 = arith.muli %N, %15 : index
    %17 = arith.constant 1 : index
    %18 = arith.addi %16, %17 : index
    %19 = arith.constant 2 : index
    %20 = arith.floordivsi %18, %19 : index
    %21 = arith.constant 31 : index
    %22 = arith.addi %16, %21 : index
    %23 = arith.floordivsi %22, %6 : index
    %24 = arith.maxsi %23, %17 : index
    %25 = arith.addi %20, %24 : index
    %26 = arith.subi %25, %17 : index
    %27 = arith.floordivsi %26, %24 : index
    %28 = arith.maxsi %27, %17 : index
    %29 = arith.constant 16 : index
    %30 = arith.minsi %28, %29 : index
    %31 = arith.constant 6 : index
    %32 = arith.muli %30, %31 : index
    %33 = arith.addi %14, %32 : index
    %34 = arith.subi %33, %17 : index
    %35 = arith.floordivsi %34, %32 : index
    %36 = arith.muli %35, %19 : index
    %37 = arith.constant 17 : index
    %38 = arith.cmpi sge, %14, %37 : index
    %39 = arith.maxsi %35, %17 : index
    %40 = arith.constant 96 : index
    %41 = arith.constant 8 : index
    %42 = arith.constant 48 : index
    %43 = arith.constant 64 : index
    %44 = arith.constant 80 : index
    %45 = vector.broadcast %11 : f32 to vector<4xf32>
    %46 = arith.constant 5 : index
    %47 = arith.constant 7 : index
    %48 = arith.constant 4 : index
    %49 = arith.constant 12 : index
    %50 = arith.constant 10 : index
    %51 = arith.constant 20 : index
    %52 = arith.constant 36 : index
    %53 = arith.constant 52 : index
    %54 = arith.constant 68 : index
    %55 = arith.constant 84 : index
    scf.parallel (%56) = (%12) to (%36) step (%17) {
      %57 = arith.divui %56, %19 : index
      %58 = arith.divui %56, %39 : index
      %59 = arith.muli %35, %58 : index
      %60 = arith.subi %56, %59 : index
      %61 = arith.select %38, %57, %60 : index
      %62 = arith.muli %57, %19 : index
      %63 = arith.subi %56, %62 : index
      %64 = arith.select %38, %63, %58 : index
      %65 = arith.muli %30, %61 : index
      %66 = arith.muli %65, %31 : index
      %67 = arith.subi %14, %66 : index
      %68 = arith.minsi %32, %67 : index
      %69 = arith.floordivsi %68, %31 : index
      %70 = arith.muli %65, %40 : index
      %71 = arith.muli %64, %41 : index
      %72 = arith.addi %70, %71 : index
      %73 = arith.muli %64, %29 : index
      %74 = arith.addi %68, %46 : index
      %75 = arith.floordivsi %74, %31 : index
      %76 = arith.addi %75, %47 : index
      %77 = arith.maxsi %75, %17 : index
      %78 = arith.floordivsi %76, %77 : index
      %79 = arith.minsi %78, %29 : index
      %80 = arith.muli %65, %49 : index
      scf.for %81 = %12 to %69 step %17 {
        %82 = arith.muli %81, %40 : index
        %83 = arith.addi %72, %82 : index
        memref.prefetch %10[%83], read, locality<2>, data : memref<?xf32>
        %84 = arith.addi %83, %29 : index
        memref.prefetch %10[%84], read, locality<2>, data : memref<?xf32>
        %85 = arith.addi %83, %6 : index
        memref.prefetch %10[%85], read, locality<2>, data : memref<?xf32>
        %86 = arith.addi %83, %42 : index
        memref.prefetch %10[%86], read, locality<2>, data : memref<?xf32>
        %87 = arith.addi %83, %43 : index
        memref.prefetch %10[%87], read, locality<2>, data : memref<?xf32>
        %88 = arith.addi %83, %44 : index
        memref.prefetch %10[%88], read, locality<2>, data : memref<?xf32>
        %89 = arith.muli %81, %79 : index
        %90 = arith.muli %89, %19 : index
        %91 = arith.addi %73, %90 : index
        %92 = arith.muli %81, %49 : index
        %93 = arith.addi %80, %92 : index
        %94, %95, %96, %97, %98, %99, %100, %101, %102, %103, %104, %105 = scf.for %106 = %12 to %19 step %17 iter_args(%107 = %45, %108 = %45, %109 = %45, %110 = %45, %111 = %45, %112 = %45, %113 = %45, %114 = %45, %115 = %45, %116 = %45, %117 = %45, %118 = %45) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %119 = arith.muli %79, %106 : index
          %120 = arith.addi %91, %119 : index
          %121 = arith.addi %120, %29 : index
          memref.prefetch %7[%121], read, locality<2>, data : memref<?xf32>
          %122 = arith.muli %106, %41 : index
          %123 = arith.addi %73, %122 : index
          %124 = vector.load %7[%123] : memref<?xf32>, vector<4xf32>
          %125 = arith.addi %123, %48 : index
          %126 = vector.load %7[%125] : memref<?xf32>, vector<4xf32>
          %127 = arith.addi %93, %106 : index
          %128 = memref.load %5[%127] : memref<?xf32>
          %129 = vector.broadcast %128 : f32 to vector<4xf32>
          %130 = vector.fma %129, %124, %107 : vector<4xf32>
          %131 = vector.fma %129, %126, %108 : vector<4xf32>
          %132 = arith.addi %127, %19 : index
          %133 = memref.load %5[%132] : memref<?xf32>
          %134 = vector.broadcast %133 : f32 to vector<4xf32>
          %135 = vector.fma %134, %124, %109 : vector<4xf32>
          %136 = vector.fma %134, %126, %110 : vector<4xf32>
          %137 = arith.addi %127, %48 : index
          %138 = memref.load %5[%137] : memref<?xf32>
          %139 = vector.broadcast %138 : f32 to vector<4xf32>
          %140 = vector.fma %139, %124, %111 : vector<4xf32>
          %141 = vector.fma %139, %126, %112 : vector<4xf32>
          %142 = arith.addi %127, %31 : index
          %143 = memref.load %5[%142] : memref<?xf32>
          %144 = vector.broadcast %143 : f32 to vector<4xf32>
          %145 = vector.fma %144, %124, %113 : vector<4xf32>
          %146 = vector.fma %144, %126, %114 : vector<4xf32>
          %147 = arith.addi %127, %41 : index
          %148 = memref.load %5[%147] : memref<?xf32>
          %149 = vector.broadcast %148 : f32 to vector<4xf32>
          %150 = vector.fma %149, %124, %115 : vector<4xf32>
          %151 = vector.fma %149, %126, %116 : vector<4xf32>
          %152 = arith.addi %127, %50 : index
          %153 = memref.load %5[%152] : memref<?xf32>
          %154 = vector.broadcast %153 : f32 to vector<4xf32>
          %155 = vector.fma %154, %124, %117 : vector<4xf32>
          %156 = vector.fma %154, %126, %118 : vector<4xf32>
          scf.yield %130, %131, %135, %136, %140, %141, %145, %146, %150, %151, %155, %156 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        vector.store %94, %10[%83] : memref<?xf32>, vector<4xf32>
        %157 = arith.addi %83, %48 : index
        vector.store %95, %10[%157] : memref<?xf32>, vector<4xf32>
        vector.store %96, %10[%84] : memref<?xf32>, vector<4xf32>
        %158 = arith.addi %83, %51 : index
        vector.store %97, %10[%158] : memref<?xf32>, vector<4xf32>
        vector.store %98, %10[%85] : memref<?xf32>, vector<4xf32>
        %159 = arith.addi %83, %52 : index
        vector.store %99, %10[%159] : memref<?xf32>, vector<4xf32>
        vector.store %100, %10[%86] : memref<?xf32>, vector<4xf32>
        %160 = arith.addi %83, %53 : index
        vector.store %101, %10[%160] : memref<?xf32>, vector<4xf32>
        vector.store %102, %10[%87] : memref<?xf32>, vector<4xf32>
        %161 = arith.addi %83, %54 : index
        vector.store %103, %10[%161] : memref<?xf32>, vector<4xf32>
        vector.store %104, %10[%88] : memref<?xf32>, vector<4xf32>
        %162 = arith.addi %83, %55 : index
        vector.store %105, %10[%162] : memref<?xf32>, vector<4xf32>
      }
      %163 = arith.muli %69, %31 : index
      %164 = arith.addi %163, %48 : index
      %165 = arith.cmpi sge, %68, %164 : index
      %166 = arith.muli %69, %40 : index
      %167 = arith.addi %72, %166 : index
      %168 = arith.addi %167, %29 : index
      %169 = arith.addi %167, %6 : index
      %170 = arith.addi %167, %42 : index
      %171 = arith.muli %69, %79 : index
      %172 = arith.muli %171, %19 : index
      %173 = arith.addi %73, %172 : index
      %174 = arith.muli %69, %49 : index
      %175 = arith.addi %80, %174 : index
      %176 = arith.addi %167, %48 : index
      %177 = arith.addi %167, %51 : index
      %178 = arith.addi %167, %52 : index
      %179 = arith.addi %167, %53 : index
      scf.if %165 {
        memref.prefetch %10[%167], read, locality<2>, data : memref<?xf32>
        memref.prefetch %10[%168], read, locality<2>, data : memref<?xf32>
        memref.prefetch %10[%169], read, locality<2>, data : memref<?xf32>
        memref.prefetch %10[%170], read, locality<2>, data : memref<?xf32>
        %180, %181, %182, %183, %184, %185, %186, %187 = scf.for %188 = %12 to %19 step %17 iter_args(%189 = %45, %190 = %45, %191 = %45, %192 = %45, %193 = %45, %194 = %45, %195 = %45, %196 = %45) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %197 = arith.muli %79, %188 : index
          %198 = arith.addi %173, %197 : index
          %199 = arith.addi %198, %29 : index
          memref.prefetch %7[%199], read, locality<2>, data : memref<?xf32>
          %200 = arith.muli %188, %41 : index
          %201 = arith.addi %73, %200 : index
          %202 = vector.load %7[%201] : memref<?xf32>, vector<4xf32>
          %203 = arith.addi %201, %48 : index
          %204 = vector.load %7[%203] : memref<?xf32>, vector<4xf32>
          %205 = arith.addi %175, %188 : index
          %206 = memref.load %5[%205] : memref<?xf32>
          %207 = vector.broadcast %206 : f32 to vector<4xf32>
          %208 = vector.fma %207, %202, %189 : vector<4xf32>
          %209 = vector.fma %207, %204, %190 : vector<4xf32>
          %210 = arith.addi %205, %19 : index
          %211 = memref.load %5[%210] : memref<?xf32>
          %212 = vector.broadcast %211 : f32 to vector<4xf32>
          %213 = vector.fma %212, %202, %191 : vector<4xf32>
          %214 = vector.fma %212, %204, %192 : vector<4xf32>
          %215 = arith.addi %205, %48 : index
          %216 = memref.load %5[%215] : memref<?xf32>
          %217 = vector.broadcast %216 : f32 to vector<4xf32>
          %218 = vector.fma %217, %202, %193 : vector<4xf32>
          %219 = vector.fma %217, %204, %194 : vector<4xf32>
          %220 = arith.addi %205, %31 : index
          %221 = memref.load %5[%220] : memref<?xf32>
          %222 = vector.broadcast %221 : f32 to vector<4xf32>
          %223 = vector.fma %222, %202, %195 : vector<4xf32>
          %224 = vector.fma %222, %204, %196 : vector<4xf32>
          scf.yield %208, %209, %213, %214, %218, %219, %223, %224 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        vector.store %180, %10[%167] : memref<?xf32>, vector<4xf32>
        vector.store %181, %10[%176] : memref<?xf32>, vector<4xf32>
        vector.store %182, %10[%168] : memref<?xf32>, vector<4xf32>
        vector.store %183, %10[%177] : memref<?xf32>, vector<4xf32>
        vector.store %184, %10[%169] : memref<?xf32>, vector<4xf32>
        vector.store %185, %10[%178] : memref<?xf32>, vector<4xf32>
        vector.store %186, %10[%170] : memref<?xf32>, vector<4xf32>
        vector.store %187, %10[%179] : memref<?xf32>, vector<4xf32>
      }
      %225 = arith.subi %68, %163 : index
      %226 = arith.divui %225, %48 : index
      %227 = arith.muli %226, %48 : index
      %228 = arith.addi %163, %227 : index
      %229 = arith.addi %228, %19 : index
      %230 = arith.cmpi sge, %68, %229 : index
      %231 = arith.muli %226, %43 : index
      %232 = arith.addi %167, %231 : index
      %233 = arith.addi %232, %29 : index
      %234 = arith.muli %226, %41 : index
      %235 = arith.addi %175, %234 : index
      %236 = arith.addi %232, %48 : index
      %237 = arith.addi %232, %51 : index
      scf.if %230 {
        memref.prefetch %10[%232], read, locality<2>, data : memref<?xf32>
        memref.prefetch %10[%233], read, locality<2>, data : memref<?xf32>
        %238, %239, %240, %241 = scf.for %242 = %12 to %19 step %17 iter_args(%243 = %45, %244 = %45, %245 = %45, %246 = %45) -> (vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>) {
          %247 = arith.muli %79, %242 : index
          %248 = arith.addi %173, %247 : index
          %249 = arith.addi %248, %29 : index
          memref.prefetch %7[%249], read, locality<2>, data : memref<?xf32>
          %250 = arith.muli %242, %41 : index
          %251 = arith.addi %73, %250 : index
          %252 = vector.load %7[%251] : memref<?xf32>, vector<4xf32>
          %253 = arith.addi %251, %48 : index
          %254 = vector.load %7[%253] : memref<?xf32>, vector<4xf32>
          %255 = arith.addi %235, %242 : index
          %256 = memref.load %5[%255] : memref<?xf32>
          %257 = vector.broadcast %256 : f32 to vector<4xf32>
          %258 = vector.fma %257, %252, %243 : vector<4xf32>
          %259 = vector.fma %257, %254, %244 : vector<4xf32>
          %260 = arith.addi %255, %19 : index
          %261 = memref.load %5[%260] : memref<?xf32>
          %262 = vector.broadcast %261 : f32 to vector<4xf32>
          %263 = vector.fma %262, %252, %245 : vector<4xf32>
          %264 = vector.fma %262, %254, %246 : vector<4xf32>
          scf.yield %258, %259, %263, %264 : vector<4xf32>, vector<4xf32>, vector<4xf32>, vector<4xf32>
        }
        vector.store %238, %10[%232] : memref<?xf32>, vector<4xf32>
        vector.store %239, %10[%236] : memref<?xf32>, vector<4xf32>
        vector.store %240, %10[%233] : memref<?xf32>, vector<4xf32>
        vector.store %241, %10[%237] : memref<?xf32>, vector<4xf32>
      }
      %265 = arith.floordivsi %68, %19 : index
      %266 = arith.muli %265, %19 : index
      %267 = arith.addi %266, %17 : index
      %268 = arith.cmpi sge, %68, %267 : index
      %269 = arith.muli %265, %6 : index
      %270 = arith.addi %72, %269 : index
      %271 = arith.muli %265, %48 : index
      %272 = arith.addi %80, %271 : index
      %273 = arith.addi %270, %48 : index
      scf.if %268 {
        memref.prefetch %10[%270], read, locality<2>, data : memref<?xf32>
        %274, %275 = scf.for %276 = %12 to %19 step %17 iter_args(%277 = %45, %278 = %45) -> (vector<4xf32>, vector<4xf32>) {
          %279 = arith.muli %79, %276 : index
          %280 = arith.addi %173, %279 : index
          %281 = arith.addi %280, %29 : index
          memref.prefetch %7[%281], read, locality<2>, data : memref<?xf32>
          %282 = arith.muli %276, %41 : index
          %283 = arith.addi %73, %282 : index
          %284 = vector.load %7[%283] : memref<?xf32>, vector<4xf32>
          %285 = arith.addi %283, %48 : index
          %286 = vector.load %7[%285] : memref<?xf32>, vector<4xf32>
          %287 = arith.addi %272, %276 : index
          %288 = memref.load %5[%287] : memref<?xf32>
          %289 = vector.broadcast %288 : f32 to vector<4xf32>
          %290 = vector.fma %289, %284, %277 : vector<4xf32>
          %291 = vector.fma %289, %286, %278 : vector<4xf32>
          scf.yield %290, %291 : vector<4xf32>, vector<4xf32>
        }
        vector.store %274, %10[%270] : memref<?xf32>, vector<4xf32>
        vector.store %275, %10[%273] : memref<?xf32>, vector<4xf32>
      }
      scf.reduce
    }
    func.return
  }
  func.func private @rows_0(%0: memref<?x9x16xf32>, %1: memref<?x9x16xf32>, %N: index) attributes {unspool.kind = "rows"} {
    %2 = arith.constant 144 : index
    %3 = arith.muli %N, %2 : index
    %4 = memref.reinterpret_cast %0 to offset: [0], sizes: [%3], strides: [1] : memref<?x9x16xf32> to memref<?xf32>
    %5 = memref.reinterpret_cast %1 to offset: [0], sizes: [%3], strides: [1] : memref<?x9x16xf32> to memref<?xf32>
    %6 = arith.constant 0xff800000 : f32
    %7 = arith.constant 0.000000e+00 : f32
    %8 = arith.constant 1.000000e+00 : f32
    %9 = arith.constant 0 : index
    %10 = arith.constant 5 : index
    %11 = arith.muli %N, %10 : index
    %12 = arith.constant 1 : index
    %13 = vector.broadcast %6 : f32 to vector<4xf32>
    %14 = arith.constant 16 : index
    %15 = arith.constant dense<[0, 16, 32, 48]> : vector<4xi32>
    %16 = arith.constant 32 : index
    %17 = arith.constant -2 : index
    %18 = arith.constant 10 : index
    %19 = arith.constant 9 : index
    %20 = arith.constant 2 : index
    %21 = vector.broadcast %7 : f32 to vector<4xf32>
    %22 = arith.constant 4 : index
    %23 = vector.broadcast %8 : f32 to vector<4xf32>
    scf.parallel (%24) = (%9) to (%11) step (%12) {
      %25 = memref.alloca() {alignment = 64 : i64} : memref<2xf32>
      %26 = memref.alloca() {alignment = 64 : i64} : memref<32xf32>
      %27 = memref.alloca() {alignment = 64 : i64} : memref<2xf32>
      %28 = arith.muli %24, %16 : index
      %29 = arith.divui %24, %10 : index
      %30 = arith.muli %29, %14 : index
      %31 = arith.subi %28, %30 : index
      %32 = arith.muli %24, %17 : index
      %33 = arith.muli %29, %18 : index
      %34 = arith.addi %32, %33 : index
      %35 = arith.addi %34, %19 : index
      %36 = arith.minsi %35, %20 : index
      %37 = scf.for %38 = %9 to %14 step %12 iter_args(%39 = %13) -> (vector<4xf32>) {
        %40 = arith.addi %31, %38 : index
        %41 = vector.create_mask %36 : vector<4xi1>
        %42 = vector.gather %4[%40] [%15], %41, %21 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %43 = arith.maximumf %39, %42 : vector<4xf32>
        scf.yield %43 : vector<4xf32>
      }
      %44 = vector.create_mask %36 : vector<4xi1>
      vector.maskedstore %25[%9], %44, %37 : memref<2xf32>, vector<4xi1>, vector<4xf32>
      scf.for %45 = %9 to %36 step %12 {
        %46 = arith.muli %45, %14 : index
        %47 = arith.addi %31, %46 : index
        scf.for %48 = %9 to %22 step %12 {
          %49 = arith.muli %48, %22 : index
          %50 = arith.addi %47, %49 : index
          %51 = vector.load %4[%50] : memref<?xf32>, vector<4xf32>
          %52 = memref.load %25[%45] : memref<2xf32>
          %53 = vector.broadcast %52 : f32 to vector<4xf32>
          %54 = arith.subf %51, %53 : vector<4xf32>
          %55 = math.exp %54 : vector<4xf32>
          %56 = arith.addi %46, %49 : index
          vector.store %55, %26[%56] : memref<32xf32>, vector<4xf32>
        }
      }
      %57 = scf.for %58 = %9 to %14 step %12 iter_args(%59 = %21) -> (vector<4xf32>) {
        %60 = vector.create_mask %36 : vector<4xi1>
        %61 = vector.gather %26[%58] [%15], %60, %21 : memref<32xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
        %62 = arith.addf %59, %61 : vector<4xf32>
        scf.yield %62 : vector<4xf32>
      }
      %63 = arith.divf %23, %57 : vector<4xf32>
      %64 = vector.create_mask %36 : vector<4xi1>
      vector.maskedstore %27[%9], %64, %63 : memref<2xf32>, vector<4xi1>, vector<4xf32>
      scf.for %65 = %9 to %36 step %12 {
        %66 = arith.muli %65, %14 : index
        %67 = arith.addi %31, %66 : index
        scf.for %68 = %9 to %22 step %12 {
          %69 = arith.muli %68, %22 : index
          %70 = arith.addi %66, %69 : index
          %71 = vector.load %26[%70] : memref<32xf32>, vector<4xf32>
          %72 = memref.load %27[%65] : memref<2xf32>
          %73 = vector.broadcast %72 : f32 to vector<4xf32>
          %74 = arith.mulf %71, %73 : vector<4xf32>
          %75 = arith.addi %67, %69 : index
          vector.store %74, %5[%75] : memref<?xf32>, vector<4xf32>
        }
      }
      scf.reduce
    }
    func.return
  }
}
