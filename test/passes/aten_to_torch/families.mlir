// RUN: %python %S/Inputs/families.py | filecheck %s

// Each label is a function of Inputs/families.py.

// CHECK-LABEL: activation__composites_stay_whole
// CHECK:       torch.gelu %0 approximate "tanh"
// CHECK-NEXT:  torch.softmax {{.*}} axis 1

// CHECK-LABEL: adaptive_pooling__even_windows_are_a_plain_pool
// CHECK:       torch.{{sum|avg}}_pool %0 kernel [2, 3] strides [2, 3]

// CHECK-LABEL: arithmetic__operands_are_promoted
// CHECK:       %[[FLOATS:[0-9]+]] = torch.to %1 dtype f32
// CHECK:       torch.mul %[[FLOATS]],
// CHECK-NEXT:  torch.add %0,

// CHECK-LABEL: attention__grouped_heads_are_not_repeated
// CHECK:       torch.attention %0, %1, %1 scale 0.25

// CHECK-LABEL: complex_numbers__a_product_is_four_real_ones
// CHECK:       torch.mul
// CHECK-NEXT:  torch.mul
// CHECK-NEXT:  torch.sub
// CHECK-NEXT:  torch.mul
// CHECK-NEXT:  torch.mul
// CHECK-NEXT:  torch.add

// CHECK-LABEL: convolution__padding_is_on_both_ends
// CHECK:       torch.convolution %0, %1 strides [1, 1] pads [1, 0, 1, 0]
// CHECK-NEXT:  torch.conv_transpose %0, %1 strides [2, 2]

// CHECK-LABEL: creation__a_fixed_range_is_a_constant
// CHECK:       torch.constant dense<[2, 4, 6]>

// CHECK-LABEL: indexing__gathers_and_scatters
// CHECK:       torch.index %0,
// CHECK:       torch.index_put %0, %2, {{.*}} reduce "add"

// CHECK-LABEL: linear_systems__elimination_is_in_float64
// CHECK:       torch.to %0 dtype f64
// CHECK:       scf.for {{.*}} -> (tensor<1x3x3xf64>,

// Two labels and the blanks round them make five states.
// CHECK-LABEL: losses__ctc_is_one_loop_over_time
// CHECK:       scf.for {{.*}} -> (tensor<1x5xf32>)
// CHECK-NOT:   scf.for
// CHECK:       return

// CHECK-LABEL: movement__sizes_and_axes_are_resolved
// CHECK:       torch.reshape %0 shape [3, 4]
// CHECK-NEXT:  torch.permute {{.*}} order [1, 0]
// CHECK-NEXT:  torch.slice {{.*}} starts [1, 0] sizes [2, 3] steps [2, 1]

// CHECK-LABEL: normalization__layer_norm_stays_whole
// CHECK:       torch.layer_norm %0, %1, %2 axis 1 eps 0.25

// Each takes the window of the pool that made its indices.
// CHECK-LABEL: pooling__unpools
// CHECK:       torch.max_unpool {{.*}} kernel [3] strides [2] pads [1, 1] output_size [9]
// CHECK-NEXT:  torch.max_unpool {{.*}} kernel [3, 2] strides [3, 2] pads [0, 0, 0, 0] output_size [7, 5]
// An input without a batch axis gets one, and loses it again.
// CHECK-NEXT:  torch.max_unpool {{.*}} kernel [2, 2, 2] strides [3, 3, 3] pads [0, 0, 0, 0, 0, 0] output_size [5, 5, 8]
// CHECK-NEXT:  torch.reshape {{.*}} shape [2, 5, 5, 8]
// Without a pool, the output's size alone decides.
// CHECK-NEXT:  torch.max_unpool {{.*}} kernel [1, 1] strides [1, 1] pads [0, 0, 0, 0] output_size [14, 10]

// Windows that overlap, and indices from elsewhere, must stay a scatter.
// CHECK-LABEL: after torch-unpool-to-gather
// CHECK:       torch.max_unpool {{.*}} output_size [9]
// CHECK:       torch.max_unpool {{.*}} output_size [14, 10]

// CHECK-LABEL: products__a_dense_layer_stays_whole
// CHECK:       torch.linear %0, %1, %2 :

// CHECK-LABEL: quantization__a_narrower_range_is_a_clamp
// CHECK:       torch.quantize %0, {{.*}} by_reciprocal
// CHECK:       torch.constant dense<-127>
// CHECK:       torch.clamp
// CHECK-NEXT:  torch.dequantize

// CHECK-LABEL: random__each_call_draws_anew
// CHECK:       torch.entropy

// CHECK-LABEL: recurrent__the_sequence_is_not_unrolled
// CHECK:       torch.matmul %0,
// CHECK:       scf.for
// CHECK:       torch.tanh
// CHECK-NOT:   torch.tanh
// CHECK:       return

// CHECK-LABEL: reduction__integers_are_summed_as_int64
// CHECK:       torch.to %0 dtype i64
// CHECK-NEXT:  torch.sum {{.*}} axes [1]

// CHECK-LABEL: resizing__interpolation_stays_whole
// CHECK:       torch.resize %0 axes [2, 3] sizes [6, 7] mode "linear" coordinates "align_corners"

// CHECK-LABEL: sorting__a_sort_is_a_topk_of_all
// CHECK:       torch.topk %0 k [5] axis 1 largest

// CHECK-LABEL: special_functions__are_computed_in_float64
// CHECK:       torch.to %0 dtype f64
// CHECK:       torch.to {{.*}} dtype f32
// CHECK-NEXT:  return

// CHECK-LABEL: spectra__a_short_transform_is_a_product
// CHECK:       torch.matmul {{.*}} (tensor<1x4xf32>, tensor<4x4xf32>)

// CHECK-LABEL: strides__overlapping_rows_are_a_lookup
// CHECK:       %[[AT:[0-9]+]] = torch.constant dense<{{.}}[1, 2, 3], [3, 4, 5]]>
// CHECK-NEXT:  torch.index %0, %[[AT]]

// Each new value may be written over its input.
// CHECK-LABEL: updates__touch_only_their_part
// CHECK:      @main_graph(%[[NESTED:[0-9]+]]: {{[^%]*}}%[[INDEXED:[0-9]+]]: {{[^%]*}}%[[OTHER:[0-9]+]]:
// CHECK-SAME: unspool.over = "nested"

// A write through three views is one write into the whole.
// CHECK-NOT:  torch.slice %[[NESTED]]{{[ ,]}}
// CHECK:      torch.slice_scatter %[[NESTED]], {{.*}} starts [1, 3, 0] steps [1, 1, 2]

// So is one by a tensor of indices, and no axis is moved for it.
// CHECK-NOT:  torch.slice %[[INDEXED]]{{[ ,]}}
// CHECK-NOT:  torch.permute %[[INDEXED]]{{[ ,]}}
// CHECK:      torch.index_put %[[INDEXED]]{{[ ,]}}

// A changed part that goes to another place is made by itself.
// CHECK:      torch.slice %[[OTHER]]{{[ ,]}}
// CHECK:      torch.index_put
// CHECK:      torch.slice_scatter %[[OTHER]]{{[ ,]}}
