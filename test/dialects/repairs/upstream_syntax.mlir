// RUN: %roundtrip | filecheck %s
// RUN: %if mlir-opt %{ unspool-opt %s | %mlir-opt | unspool-opt | filecheck %s %}

// CHECK: memref.global "private" constant @weights : memref<2xf32> = dense<[1.000000e+00, 0x{{FF|ff}}800000]> {alignment = 64 : i64}
// CHECK: memref.global "private" @scratch : memref<8xi32> = uninitialized
memref.global "private" constant @weights : memref<2xf32> = dense<[1.0, 0xFF800000]> {alignment = 64 : i64}
memref.global "private" @scratch : memref<8xi32> = uninitialized

// CHECK-LABEL: @casts_of_vectors
// CHECK:       arith.extsi {{.*}} : vector<4xi8> to vector<4xi32>
// CHECK:       arith.index_cast {{.*}} : vector<4xi32> to vector<4xindex>
// CHECK:       arith.extf {{.*}} : vector<4xf32> to vector<4xf64>
// CHECK:       arith.bitcast {{.*}} : vector<4xf32> to vector<4xi32>
func.func @casts_of_vectors(%x: vector<4xi8>) -> vector<4xi8> {
  %0 = arith.extsi %x : vector<4xi8> to vector<4xi32>
  %1 = arith.extui %x : vector<4xi8> to vector<4xi32>
  %2 = arith.index_cast %0 : vector<4xi32> to vector<4xindex>
  %3 = arith.sitofp %0 : vector<4xi32> to vector<4xf32>
  %4 = arith.uitofp %1 : vector<4xi32> to vector<4xf32>
  %5 = arith.extf %3 : vector<4xf32> to vector<4xf64>
  %6 = arith.truncf %5 : vector<4xf64> to vector<4xf16>
  %7 = arith.fptosi %3 : vector<4xf32> to vector<4xi32>
  %8 = arith.fptoui %4 : vector<4xf32> to vector<4xi32>
  %9 = arith.bitcast %4 : vector<4xf32> to vector<4xi32>
  %10 = arith.trunci %7 : vector<4xi32> to vector<4xi8>
  func.return %10 : vector<4xi8>
}

// CHECK-LABEL: @comparisons_and_selects_of_vectors
// CHECK:       arith.cmpf olt, {{.*}} : vector<4xf32>
// CHECK:       arith.select {{.*}} : vector<4xi1>, vector<4xf32>
// CHECK:       arith.select {{%[^:]*}} : vector<4xf32>
func.func @comparisons_and_selects_of_vectors(%a: vector<4xf32>, %b: vector<4xf32>, %i: vector<4xi32>, %c: i1) -> (vector<4xf32>, vector<4xi1>) {
  %less = arith.cmpf olt, %a, %b : vector<4xf32>
  %same = arith.cmpi eq, %i, %i : vector<4xi32>
  %0 = arith.select %less, %a, %b : vector<4xi1>, vector<4xf32>
  %1 = arith.select %c, %0, %b : vector<4xf32>
  func.return %1, %same : vector<4xf32>, vector<4xi1>
}

// CHECK-LABEL: @gather_scatter_and_prefetch
// CHECK:       vector.gather {{.*}} : memref<?x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
// CHECK:       vector.scatter {{.*}} : memref<?x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
// CHECK:       memref.prefetch {{.*}}], read, locality<3>, data : memref<?x8xf32>
// CHECK:       memref.prefetch {{.*}}], write, locality<0>, data : memref<?x8xf32>
func.func @gather_scatter_and_prefetch(%m: memref<?x8xf32>, %i: index, %at: vector<4xi32>, %mask: vector<4xi1>, %else: vector<4xf32>) {
  %0 = vector.gather %m[%i, %i] [%at], %mask, %else : memref<?x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %m[%i, %i] [%at], %mask, %0 : memref<?x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  memref.prefetch %m[%i, %i], read, locality<3>, data : memref<?x8xf32>
  memref.prefetch %m[%i, %i], write, locality<0>, data : memref<?x8xf32>
  func.return
}

// CHECK-LABEL: @contract_and_shape_cast
// CHECK:       vector.contract {{.*}}iterator_types = ["parallel", "parallel", "reduction"]{{.*}} : vector<2x3xf32>, vector<3x4xf32> into vector<2x4xf32>
// CHECK:       vector.shape_cast {{.*}} : vector<2x4xf32> to vector<8xf32>
func.func @contract_and_shape_cast(%a: vector<2x3xf32>, %b: vector<3x4xf32>, %c: vector<2x4xf32>) -> vector<8xf32> {
  %0 = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]} %a, %b, %c : vector<2x3xf32>, vector<3x4xf32> into vector<2x4xf32>
  %1 = vector.shape_cast %0 : vector<2x4xf32> to vector<8xf32>
  func.return %1 : vector<8xf32>
}

// CHECK-LABEL: @parallel_loop
// CHECK:       scf.parallel (%{{.*}}, %{{.*}}) = ({{.*}}) to ({{.*}}) step ({{.*}}) {
// CHECK-NEXT:    memref.store
// CHECK-NEXT:    scf.reduce
func.func @parallel_loop(%m: memref<?x?xf32>, %from: index, %to: index, %by: index, %x: f32) {
  scf.parallel (%i, %j) = (%from, %from) to (%to, %to) step (%by, %by) {
    memref.store %x, %m[%i, %j] : memref<?x?xf32>
  }
  func.return
}

// CHECK-LABEL: @generic_with_two_results
// CHECK:       } -> (tensor<4xf32>, tensor<4xi64>)
func.func @generic_with_two_results(%x: tensor<4xf32>, %n: tensor<4xi64>) -> (tensor<4xf32>, tensor<4xi64>) {
  %0:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x, %n : tensor<4xf32>, tensor<4xi64>) {
  ^bb0(%a: f32, %b: i64):
    linalg.yield %a, %b : f32, i64
  }      -> (tensor<4xf32>, tensor<4xi64>)
  func.return %0#0, %0#1 : tensor<4xf32>, tensor<4xi64>
}

// CHECK-LABEL: @reshape_to_unknown_sizes
// CHECK:       tensor.reshape {{.*}} -> tensor<?x?xf32>
func.func @reshape_to_unknown_sizes(%x: tensor<6xf32>, %shape: tensor<2xindex>) -> tensor<?x?xf32> {
  %0 = tensor.reshape %x(%shape) : (tensor<6xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  func.return %0 : tensor<?x?xf32>
}
