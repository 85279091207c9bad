// RUN: %python %S/Inputs/unpools.py %t.pt2
// RUN: unspool-opt %t.pt2 -o %t.mlir
// RUN: filecheck %s --input-file %t.mlir
// RUN: unspool-opt %t.mlir --torch-unpool-to-gather | filecheck %s --check-prefix GATHER

// Each takes the window of the pool that made its indices.
// CHECK:      torch.max_unpool {{.*}} kernel [3] strides [2] pads [1, 1] output_size [9]
// CHECK-NEXT: torch.max_unpool {{.*}} kernel [3, 2] strides [3, 2] pads [0, 0, 0, 0] output_size [7, 5]

// An input without a batch axis gets one, and loses it again.
// CHECK-NEXT: torch.max_unpool {{.*}} kernel [2, 2, 2] strides [3, 3, 3] pads [0, 0, 0, 0, 0, 0] output_size [5, 5, 8]
// CHECK-NEXT: torch.reshape {{.*}} shape [2, 5, 5, 8]

// Without a pool, the output's size alone decides.
// CHECK-NEXT: torch.max_unpool {{.*}} kernel [1, 1] strides [1, 1] pads [0, 0, 0, 0] output_size [14, 10]

// Windows that overlap, and indices from elsewhere, must stay a scatter.
// GATHER: torch.max_unpool {{.*}} output_size [9]
// GATHER: torch.max_unpool {{.*}} output_size [14, 10]
