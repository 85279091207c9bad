// RUN: unspool compile %s --emit llvm --cpu avx2 | filecheck %s

// Each function is a case for one file of compiler/codegen/llvm. The IR has been through LLVM's clean-up.

// CHECK-LABEL: define {{.*}}accesses_assume_only_the_alignment_of_an_element
// CHECK:       load <8 x float>, ptr {{.*}}, align 4
// CHECK:       @llvm.masked.store.v8f32
func.func private @accesses_assume_only_the_alignment_of_an_element(%x: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %lanes = vector.load %x[%n] : memref<?xf32>, vector<8xf32>
  %mask = vector.create_mask %n : vector<8xi1>
  vector.maskedstore %x[%c0], %mask, %lanes : memref<?xf32>, vector<8xi1>, vector<8xf32>
  return
}

// CHECK-LABEL: define {{.*}}arithmetic_divides_vectors_of_integers_as_floats
// CHECK-NOT:   sdiv
// CHECK:       fdiv <8 x double>
func.func private @arithmetic_divides_vectors_of_integers_as_floats(%x: memref<16xi32>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %a = vector.load %x[%c0] : memref<16xi32>, vector<8xi32>
  %b = vector.load %x[%c8] : memref<16xi32>, vector<8xi32>
  %quotient = arith.divsi %a, %b : vector<8xi32>
  vector.store %quotient, %x[%c0] : memref<16xi32>, vector<8xi32>
  return
}

// CHECK-LABEL: define {{.*}}buffers_are_copied_as_bytes
// CHECK:       @llvm.mem{{move|cpy}}{{.*}}, i64 400,
func.func private @buffers_are_copied_as_bytes(%x: memref<4x25xf32>, %y: memref<100xf32>) {
  %flat = memref.collapse_shape %x [[0, 1]] : memref<4x25xf32> into memref<100xf32>
  "memref.copy"(%flat, %y) : (memref<100xf32>, memref<100xf32>) -> ()
  return
}

// CHECK-LABEL: define {{.*}}control_returns_the_message_of_a_failed_check
// CHECK:       select i1 {{.*}}.message{{[0-9]*}}, ptr null
func.func private @control_returns_the_message_of_a_failed_check(%n: index) {
  %c8 = arith.constant 8 : index
  %is_long = arith.cmpi sge, %n, %c8 : index
  cf.assert %is_long, "the input is short"
  return
}

// CHECK-LABEL: define {{.*}}dot_products_of_words_are_one_instruction
// CHECK:       @llvm.x86.avx2.pmadd.wd
func.func private @dot_products_of_words_are_one_instruction(%x: memref<16xi16>, %sums: memref<8xi32>) {
  %c0 = arith.constant 0 : index
  %words = vector.load %x[%c0] : memref<16xi16>, vector<16xi16>
  %pairs = vector.shape_cast %words : vector<16xi16> to vector<8x2xi16>
  %wide = arith.extsi %pairs : vector<8x2xi16> to vector<8x2xi32>
  %old = vector.load %sums[%c0] : memref<8xi32>, vector<8xi32>
  %new = vector.contract {
      indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i)>],
      iterator_types = ["parallel", "reduction"]} %wide, %wide, %old : vector<8x2xi32>, vector<8x2xi32> into vector<8xi32>
  vector.store %new, %sums[%c0] : memref<8xi32>, vector<8xi32>
  return
}

// The target has an instruction for f16, and none for bf16.
// CHECK-LABEL: define {{.*}}float_widths_change_by_instruction_or_by_bits
// CHECK:       fpext half {{.*}} to float
// CHECK-NOT:   bfloat
// CHECK:       lshr i32 {{.*}}, 16
func.func private @float_widths_change_by_instruction_or_by_bits(%x: memref<f16>, %y: memref<bf16>) {
  %half = memref.load %x[] : memref<f16>
  %single = arith.extf %half : f16 to f32
  %rounded = arith.truncf %single : f32 to bf16
  memref.store %rounded, %y[] : memref<bf16>
  return
}

// CHECK-LABEL: define {{.*}}mathematics_calls_libm_only_without_an_instruction
// CHECK:       @llvm.sqrt.f64
// CHECK:       call double @erf(
func.func private @mathematics_calls_libm_only_without_an_instruction(%x: memref<f64>) {
  %value = memref.load %x[] : memref<f64>
  %root = math.sqrt %value : f64
  %curve = math.erf %root : f64
  memref.store %curve, %x[] : memref<f64>
  return
}

// CHECK-LABEL: define {{.*}}vectors_are_summed_in_any_order
// CHECK:       @llvm.fmuladd.v8f32
// CHECK:       call reassoc float @llvm.vector.reduce.fadd.v8f32
func.func private @vectors_are_summed_in_any_order(%x: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %lanes = vector.load %x[%c0] : memref<?xf32>, vector<8xf32>
  %terms = vector.fma %lanes, %lanes, %lanes : vector<8xf32>
  %total = vector.reduction <add>, %terms : vector<8xf32> into f32
  memref.store %total, %x[%c0] : memref<?xf32>
  return
}

// CHECK-LABEL: define {{.*}}tasks_go_to_the_thread_pool(
// CHECK:       call ptr @unspool_parallel({{.*}}.task, ptr {{.*}}, i64 6)
func.func private @tasks_go_to_the_thread_pool(%x: memref<2x3xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1.0 : f32
  scf.parallel (%i, %j) = (%c0, %c0) to (%c2, %c3) step (%c1, %c1) {
    memref.store %one, %x[%i, %j] : memref<2x3xf32>
  }
  return
}

func.func @main(%x: memref<f32>) -> memref<f32> {
  return %x : memref<f32>
}
