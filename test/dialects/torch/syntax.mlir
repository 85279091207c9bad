// RUN: %roundtrip | filecheck %s

// CHECK-LABEL: @attributes_of_every_kind
// CHECK-NEXT: torch.leaky_relu %x slope 1.0e-05 :
// CHECK-NEXT: torch.leaky_relu %x slope -inf :
// CHECK-NEXT: torch.sum %x axes [1] keepdim :
// CHECK-NEXT: torch.sum %x axes [0] :
// CHECK-NEXT: torch.to %x dtype ui8 :
// CHECK-NEXT: torch.cat %x, %x, %x axis 1 :
// CHECK-NEXT: torch.slice %x starts [%n, 0] sizes [%m, 2] steps [1, 2] :
// CHECK-NEXT: torch.arange shape [%n] : () -> tensor<?xi64>
func.func @attributes_of_every_kind(%x: tensor<?x4xf32>, %n: index, %m: index) {
  %0 = torch.leaky_relu %x slope 1.0e-05 : (tensor<?x4xf32>) -> tensor<?x4xf32>
  %1 = torch.leaky_relu %x slope -inf : (tensor<?x4xf32>) -> tensor<?x4xf32>
  %2 = torch.sum %x axes [1] keepdim : (tensor<?x4xf32>) -> tensor<?x1xf32>
  %3 = torch.sum %x axes [0] : (tensor<?x4xf32>) -> tensor<4xf32>
  %4 = torch.to %x dtype ui8 : (tensor<?x4xf32>) -> tensor<?x4xui8>
  %5 = torch.cat %x, %x, %x axis 1 : (tensor<?x4xf32>, tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x12xf32>
  %6 = torch.slice %x starts [%n, 0] sizes [%m, 2] steps [1, 2] : (tensor<?x4xf32>) -> tensor<?x2xf32>
  %7 = torch.arange shape [%n] : () -> tensor<?xi64>
  return
}

// CHECK-LABEL: @between_sizes_and_tensors
// CHECK-NEXT: torch.constant dense<[1, 2]> : tensor<2xi64>
// CHECK-NEXT: torch.item %{{.*}}[1] : tensor<2xi64>
// CHECK-NEXT: torch.from_sizes [%{{.*}}, %n] : tensor<2xi32>
func.func @between_sizes_and_tensors(%n: index) {
  %0 = torch.constant dense<[1, 2]> : tensor<2xi64>
  %1 = torch.item %0[1] : tensor<2xi64>
  %2 = torch.from_sizes [%1, %n] : tensor<2xi32>
  return
}
