// RUN: unspool-opt %s --print-debuginfo | unspool-opt --print-debuginfo | filecheck %s
// RUN: %if mlir-opt %{ unspool-opt %s --print-debuginfo | %mlir-opt --mlir-print-debuginfo | unspool-opt --print-debuginfo | filecheck %s %}

// CHECK-LABEL: @any_script
// CHECK:       cf.assert {{.*}}, "\E5\B1\A4 \22one\22\0A\\" loc("\C3\A9"("Conv"))
func.func @any_script(%ok: i1) {
  cf.assert %ok, "層 \"one\"\n\\" loc("é"("Conv"))
  func.return
}

// CHECK-LABEL: @aliases_defined_after_their_use
// CHECK:       cf.assert {{.*}} loc(fused["a", "b"])
// CHECK:       return loc("a")
func.func @aliases_defined_after_their_use(%ok: i1) {
  cf.assert %ok, "" loc(#both)
  func.return loc(#a)
}
#a = loc("a")
#b = loc("b")
#both = loc(fused<"why">[#a, #b])
