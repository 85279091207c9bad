// An example of each op, for docs/reference.md. The ops on single elements get theirs from test_reference.py.
// RUN: %roundtrip | filecheck %s

// CHECK: torch.constant
// CHECK: kernel.rows
func.func @examples(
    %x: tensor<2x4xf32>, %row: tensor<4xf32>, %scalar: tensor<f32>, %chosen: tensor<2x4xi1>, %n: index,
    %at: tensor<2xi64>, %weight: tensor<4x3xf32>, %bias: tensor<3xf32>, %boxes: tensor<2x9x4xf32>,
    %box_scores: tensor<2x3x9xf32>, %box_counts: tensor<2x3xi64>,
    %image: tensor<1x4x8x8xf32>, %filters: tensor<3x4x3x3xf32>, %spread: tensor<4x3x2x2xf32>,
    %line: tensor<1x1x4xf32>, %in_line: tensor<1x1x4xi64>, %in_image: tensor<1x4x8x8xi64>,
    %cube: tensor<1x1x2x2x2xf32>, %in_cube: tensor<1x1x2x2x2xi64>,
    %query: tensor<1x4x5x8xf32>, %key: tensor<1x2x7x8xf32>, %value: tensor<1x2x7x8xf32>, %mask: tensor<1x1x5x7xf32>,
    %bytes: tensor<1x2x5xui8>, %zero: tensor<ui8>, %taps: tensor<3x2x2xi8>, %columns: tensor<5x3xi8>,
    %codes: tensor<3x1x2xui8>, %by_block: tensor<3x1xf32>, %scales: tensor<3xf32>, %zeros: tensor<3xi8>) {
  %0 = torch.constant dense<[1, 2]> : tensor<2xi64>
  %1 = torch.external %x {unspool.kept = "com.example.SoftCap", limit = 3.0 : f64} : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %2 = torch.from_sizes [%n, %n] : tensor<2xi64>
  %3 = torch.item %at[1] : tensor<2xi64>
  %4 = torch.leaky_relu %x slope 0.1 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %5 = torch.where %chosen, %x, %scalar : (tensor<2x4xi1>, tensor<2x4xf32>, tensor<f32>) -> tensor<2x4xf32>
  %6 = torch.to %x dtype ui8 : (tensor<2x4xf32>) -> tensor<2x4xui8>
  %7 = torch.bitcast %x dtype i32 : (tensor<2x4xf32>) -> tensor<2x4xi32>
  %8 = torch.reshape %x shape [%n, 2] : (tensor<2x4xf32>) -> tensor<?x2xf32>
  %9 = torch.permute %x order [1, 0] : (tensor<2x4xf32>) -> tensor<4x2xf32>
  %10 = torch.expand %row shape [%n, 4] : (tensor<4xf32>) -> tensor<?x4xf32>
  %11 = torch.slice %x starts [0, 1] sizes [2, 2] steps [1, 2] : (tensor<2x4xf32>) -> tensor<2x2xf32>
  %12 = torch.slice_scatter %row, %bias starts [1] steps [1] : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xf32>
  %13 = torch.flip %x axes [1] : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %14 = torch.cat %x, %x axis 0 : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<4x4xf32>
  %15 = torch.constant_pad %x, %scalar pads [0, 1, 0, 2] : (tensor<2x4xf32>, tensor<f32>) -> tensor<2x7xf32>
  %16 = torch.arange shape [2, %n] axis 1 : () -> tensor<2x?xi64>
  %17 = torch.entropy : () -> tensor<ui64>
  %calls = torch.call_number : () -> tensor<ui64>
  %18 = torch.index %x, %at axis 1 : (tensor<2x4xf32>, tensor<2xi64>) -> tensor<2x2xf32>
  %19 = torch.max_pool %image kernel [2, 2] strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x4x8x8xf32>) -> tensor<1x4x4x4xf32>
  %20 = torch.sum_pool %line kernel [3] strides [2] pads [0, 0] dilations [1] ceil_mode : (tensor<1x1x4xf32>) -> tensor<1x1x2xf32>
  %21:2 = torch.max_pool_with_indices %line kernel [2] strides [2] pads [0, 0] dilations [1] : (tensor<1x1x4xf32>) -> (tensor<1x1x2xf32>, tensor<1x1x2xi64>)
  %22 = torch.max_unpool %line, %in_line kernel [2] strides [2] pads [0, 0] output_size [9] indices_over "tensor" : (tensor<1x1x4xf32>, tensor<1x1x4xi64>) -> tensor<1x1x9xf32>
  %23 = torch.max_unpool1d %line, %in_line kernel_size [2] : (tensor<1x1x4xf32>, tensor<1x1x4xi64>) -> tensor<1x1x8xf32>
  %24 = torch.max_unpool2d %image, %in_image kernel_size [3, 3] stride [2, 2] padding [1, 1] : (tensor<1x4x8x8xf32>, tensor<1x4x8x8xi64>) -> tensor<1x4x15x15xf32>
  %25 = torch.max_unpool3d %cube, %in_cube kernel_size [2, 2, 2] : (tensor<1x1x2x2x2xf32>, tensor<1x1x2x2x2xi64>) -> tensor<1x1x4x4x4xf32>
  %26 = torch.matmul %x, %weight : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  %27 = torch.convolution %image, %filters, %bias strides [1, 1] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x4x8x8xf32>, tensor<3x4x3x3xf32>, tensor<3xf32>) -> tensor<1x3x8x8xf32>
  %28 = torch.conv_transpose %image, %spread strides [2, 2] pads [0, 0, 0, 0] dilations [1, 1] : (tensor<1x4x8x8xf32>, tensor<4x3x2x2xf32>) -> tensor<1x3x16x16xf32>
  %29 = torch.attention %query, %key, %value, %mask scale 0.35 : (tensor<1x4x5x8xf32>, tensor<1x2x7x8xf32>, tensor<1x2x7x8xf32>, tensor<1x1x5x7xf32>) -> tensor<1x4x5x8xf32>
  %30 = torch.gelu %x approximate "tanh" : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %31 = torch.rms_norm %x, %row axis 1 eps 1.0e-06 : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %32 = torch.rotary_embedding %x, %row, %row interleaved : (tensor<2x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %clamped = torch.clamp %x, %scalar, %row : (tensor<2x4xf32>, tensor<f32>, tensor<4xf32>) -> tensor<2x4xf32>
  %averages = torch.avg_pool %image kernel [3, 3] strides [2, 2] pads [1, 1, 1, 1] dilations [1, 1] : (tensor<1x4x8x8xf32>) -> tensor<1x4x4x4xf32>
  %resized = torch.resize %image axes [2, 3] sizes [12, 12] mode "linear" : (tensor<1x4x8x8xf32>) -> tensor<1x4x12x12xf32>
  %quantized = torch.quantize %x, %scalar, %zero : (tensor<2x4xf32>, tensor<f32>, tensor<ui8>) -> tensor<2x4xui8>
  %floats = torch.dequantize %columns, %scales, %zeros axis 1 : (tensor<5x3xi8>, tensor<3xf32>, tensor<3xi8>) -> tensor<5x3xf32>
  %33 = torch.quantized_conv %bytes, %scalar, %zero, %taps, %scales, %zeros, %bias strides [1] pads [0, 0] dilations [1] : (tensor<1x2x5xui8>, tensor<f32>, tensor<ui8>, tensor<3x2x2xi8>, tensor<3xf32>, tensor<3xi8>, tensor<3xf32>) -> tensor<1x3x4xf32>
  %34 = torch.quantized_matmul %bytes, %scalar, %zero, %columns, %scales, %zeros, %bias, %scalar, %zero : (tensor<1x2x5xui8>, tensor<f32>, tensor<ui8>, tensor<5x3xi8>, tensor<3xf32>, tensor<3xi8>, tensor<3xf32>, tensor<f32>, tensor<ui8>) -> tensor<1x2x3xui8>
  %35 = torch.linear %x, %weight, %bias transposed : (tensor<2x4xf32>, tensor<4x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %36 = torch.axpy %scalar, %x, %row : (tensor<f32>, tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %scaled = torch.scaled_linear %x, %codes, %by_block, %scalar bits 4 : (tensor<2x4xf32>, tensor<3x1x2xui8>, tensor<3x1xf32>, tensor<f32>) -> tensor<2x3xf32>
  %37 = torch.cumulative %x axis 1 reduce "add" : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %38 = torch.index_put %x, %x, %at reduce "add" : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2xi64>) -> tensor<2x4xf32>
  %39:2 = torch.topk %x k [3] axis 1 largest : (tensor<2x4xf32>) -> (tensor<2x3xf32>, tensor<2x3xi64>)
  %40 = torch.lexsort %x : (tensor<2x4xf32>) -> tensor<2xi64>
  %best = torch.nms_by_score %boxes, %box_scores, %box_counts, %scalar limit [5] : (tensor<2x9x4xf32>, tensor<2x3x9xf32>, tensor<2x3xi64>, tensor<f32>) -> tensor<2x3x5xi64>
  %42 = torch.sum %x axes [1] : (tensor<2x4xf32>) -> tensor<2xf32>
  %43 = torch.prod %x axes [0, 1] : (tensor<2x4xf32>) -> tensor<f32>
  %low, %high = torch.aminmax %x : (tensor<2x4xf32>) -> (tensor<f32>, tensor<f32>)
  %44 = torch.amax %x axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %45 = torch.amin %x axes [0] : (tensor<2x4xf32>) -> tensor<4xf32>
  %46 = torch.mean %x axes [1] keepdim : (tensor<2x4xf32>) -> tensor<2x1xf32>
  %logarithms = torch.log_softmax %x axis 1 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %47 = torch.softmax %x axis 1 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %48 = torch.layer_norm %x, %row, %row axis 1 eps 1.0e-05 : (tensor<2x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %49 = torch.batch_norm %image, %row, %row, %row, %row eps 1.0e-05 : (tensor<1x4x8x8xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<1x4x8x8xf32>
  %y = kernel.rows -> (tensor<2x4xf32>) attributes {axes = 1, block = 2} {
    %first = kernel.fused (%a = %x : tensor<2x4xf32>) -> (tensor<4x2xf32> order [1, 0]) attributes {schedule = #kernel.vectors<loops = [[0], [1]], along = 1>} {
      %b = linalg.exp ins(%a : tensor<2x4xf32>) outs(%a : tensor<2x4xf32>) -> tensor<2x4xf32>
      kernel.yield %b : tensor<2x4xf32>
    }
    %second = kernel.fused (%c = %first : tensor<4x2xf32> order [1, 0]) -> (tensor<2x4xf32>) {
      kernel.yield %c : tensor<2x4xf32>
    }
    kernel.yield %second : tensor<2x4xf32>
  }
  return
}

func.func @trees(%keys: tensor<?x2xi32>, %nodes: tensor<3x4xi32>, %roots: tensor<1x2xi32>, %values: tensor<2x1xf32>) {
  %y = torch.forest %keys, %nodes, %roots, %values : (tensor<?x2xi32>, tensor<3x4xi32>, tensor<1x2xi32>, tensor<2x1xf32>) -> tensor<?x1x1xf32>
  return
}

func.func @channels_last(
    %x: tensor<1x8x4xf32>, %filters: tensor<3x2x4xf32>, %spread: tensor<4x2x3xf32>, %bytes: tensor<1x5x4xui8>,
    %taps: tensor<3x2x4xi8>, %scale: tensor<f32>, %zero: tensor<ui8>, %zeros: tensor<3xi8>, %bias: tensor<3xi32>) {
  %0 = torch.convolution_channels_last %x, %filters strides [1] pads [0, 0] dilations [1] : (tensor<1x8x4xf32>, tensor<3x2x4xf32>) -> tensor<1x7x3xf32>
  %1 = torch.conv_transpose_channels_last %x, %spread strides [1] pads [0, 0] dilations [1] : (tensor<1x8x4xf32>, tensor<4x2x3xf32>) -> tensor<1x9x3xf32>
  %2 = torch.max_pool_channels_last %x kernel [2] strides [2] pads [0, 0] dilations [1] : (tensor<1x8x4xf32>) -> tensor<1x4x4xf32>
  %3 = torch.avg_pool_channels_last %x kernel [2] strides [2] pads [0, 0] dilations [1] : (tensor<1x8x4xf32>) -> tensor<1x4x4xf32>
  %4 = torch.quantized_conv_channels_last %bytes, %scale, %zero, %taps, %scale, %zeros, %bias strides [1] pads [0, 0] dilations [1] : (tensor<1x5x4xui8>, tensor<f32>, tensor<ui8>, tensor<3x2x4xi8>, tensor<f32>, tensor<3xi8>, tensor<3xi32>) -> tensor<1x4x3xf32>
  return
}
