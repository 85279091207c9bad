// RUN: %roundtrip | filecheck %s

// CHECK-LABEL: @syntax
// CHECK-NEXT:  torch.cumulative %x axis 1 reduce "logaddexp" :
// CHECK-NEXT:  torch.index_put %x, %x, %i reduce "min" :
// CHECK-NEXT:  torch.topk %x k [%k] axis 0 largest :
// CHECK-NEXT:  torch.lexsort %x :
// CHECK-NEXT:  torch.nms_by_score %boxes, %scores, %counts, %most limit [%k] :
func.func @syntax(%x: tensor<2x4xf32>, %i: tensor<2xi64>, %k: index, %boxes: tensor<2x?x4xf32>, %scores: tensor<2x3x?xf32>, %counts: tensor<2x3xi64>, %most: tensor<f32>) {
  %0 = torch.cumulative %x axis 1 reduce "logaddexp" : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %1 = torch.index_put %x, %x, %i reduce "min" : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2xi64>) -> tensor<2x4xf32>
  %2, %3 = torch.topk %x k [%k] axis 0 largest : (tensor<2x4xf32>) -> (tensor<?x4xf32>, tensor<?x4xi64>)
  %4 = torch.lexsort %x : (tensor<2x4xf32>) -> tensor<2xi64>
  %5 = torch.nms_by_score %boxes, %scores, %counts, %most limit [%k] : (tensor<2x?x4xf32>, tensor<2x3x?xf32>, tensor<2x3xi64>, tensor<f32>) -> tensor<2x3x?xi64>
  return
}
