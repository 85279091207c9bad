// RUN: unspool-opt %s --onnx-to-torch-pipeline | filecheck %s --check-prefix TORCH
// RUN: unspool-opt %s --shape x=3x4 -onnx-to-tosa-pipeline | filecheck %s --check-prefix TOSA
// RUN: unspool-opt %s -p 'onnx-to-linalg-pipeline,linalg-to-loops-pipeline{cpu=neon tuned=false}' --print-ir-after-all 2>&1 > %t | filecheck %s --check-prefix LOOPS

// TORCH:      @main(%x: tensor<?x4xf32>)
// TORCH-NEXT: torch.exp %x
// TORCH-NEXT: func.return

// TOSA: "tosa.exp"(%x) : (tensor<3x4xf32>) -> tensor<3x4xf32>

// LOOPS:     (onnx-simplify)
// LOOPS:     (convert-torch-to-linalg)
// LOOPS:     (set-target)
// LOOPS:     aarch64
// LOOPS-NOT: (fuse-kernels)
// LOOPS:     (bufferize)
func.func @main(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %same = "onnx.Identity"(%x) : (tensor<?x4xf32>) -> tensor<?x4xf32>
  %y = "onnx.Exp"(%same) : (tensor<?x4xf32>) -> tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}
