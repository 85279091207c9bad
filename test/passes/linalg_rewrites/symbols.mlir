// RUN: unspool-opt %s --inline | filecheck %s --check-prefix=INLINE
// RUN: unspool-opt %s --symbol-dce | filecheck %s --check-prefix=DCE

// INLINE-LABEL: func.func @main
// INLINE-NEXT:    arith.addf %x, %x
// INLINE-NEXT:    func.call @endless
// INLINE-NEXT:    func.call @outside
// INLINE-NOT:   @twice
// INLINE-NOT:   @unused

// DCE:     func.call @twice
// DCE:     func.func private @twice
// DCE-NOT: @unused
// DCE:     func.func private @outside
// DCE-NOT: @unused
func.func @main(%x: f32) -> f32 {
  %0 = func.call @twice(%x) : (f32) -> f32
  %1 = func.call @endless(%0) : (f32) -> f32
  %2 = func.call @outside(%1) : (f32) -> f32
  return %2 : f32
}
func.func private @twice(%x: f32) -> f32 {
  %y = arith.addf %x, %x : f32
  return %y : f32
}
func.func private @endless(%x: f32) -> f32 {
  %y = func.call @endless(%x) : (f32) -> f32
  return %y : f32
}
func.func private @unused(%x: f32) -> f32 {
  %y = func.call @unused(%x) : (f32) -> f32
  return %y : f32
}
func.func private @outside(f32) -> f32
