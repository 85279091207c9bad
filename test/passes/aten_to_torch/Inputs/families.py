"""Exports small programs, and prints each at the `torch` stage under the name of its function.

They share one script because PyTorch takes seconds to import. A name is `FAMILY__BEHAVIOUR`, where the family is a
file of `passes/aten_to_torch/ops`.
"""

import torch
import torch.ao.quantization.fx._decomposed
from torch import ones
from torch.nn import functional
from xdsl.context import Context

from unspool import print_mlir
from unspool.frontends.torch.importer import import_program
from unspool.passes import load_pass


def shown(*inputs, then=None):
    """Print the function as it is imported, and with `then` once more after that pass."""

    def show(function):
        program = torch.nn.Module()
        program.forward = function
        module = import_program(torch.export.export(program, inputs))
        print(function.__name__, print_mlir(module), sep="\n")
        if then:
            load_pass(then)().apply(Context(), module)
            print(f"{function.__name__} after {then}", print_mlir(module), sep="\n")

    return show


def indices(*shape):
    return torch.zeros(shape, dtype=torch.int64)


@shown(ones(2, 4))
def activation__composites_stay_whole(x):
    return functional.gelu(x, approximate="tanh").softmax(-1)


@shown(ones(1, 2, 6, 6))
def adaptive_pooling__even_windows_are_a_plain_pool(x):
    return functional.adaptive_avg_pool2d(x, (3, 2))


@shown(ones(4), indices(4))
def arithmetic__operands_are_promoted(x, whole):
    return torch.add(x, whole, alpha=2)


@shown(ones(1, 4, 3, 16), ones(1, 2, 5, 16))
def attention__grouped_heads_are_not_repeated(query, key):
    return functional.scaled_dot_product_attention(query, key, key, enable_gqa=True)


@shown(ones(4), ones(4))
def complex_numbers__a_product_is_four_real_ones(a, b):
    return (torch.complex(a, b) * torch.complex(b, a + b)).real


@shown(ones(1, 2, 5, 5), ones(2, 2, 3, 3))
def convolution__padding_is_on_both_ends(x, weight):
    return functional.conv2d(x, weight, padding=(1, 0)), functional.conv_transpose2d(x, weight, stride=2)


@shown(indices(3))
def creation__a_fixed_range_is_a_constant(x):
    return x + torch.arange(2, 8, 2)


@shown(ones(5, 4), indices(3), ones(3, 4))
def indexing__gathers_and_scatters(table, at, rows):
    return functional.embedding(at, table), table.index_add(0, at, rows)


@shown(ones(3, 3))
def linear_systems__elimination_is_in_float64(matrix):
    return torch.linalg.det(matrix)


@torch.library.register_fake("aten::_ctc_loss", allow_override=True)
def ctc_shapes(scores, targets, *_):
    """PyTorch has no shape rule with which it could export this operator."""
    steps, batch, _ = scores.shape
    return scores.new_empty(batch), scores.new_empty(batch, steps, 2 * targets.shape[1] + 1)


@shown(ones(6, 1, 3), indices(1, 2))
def losses__ctc_is_one_loop_over_time(scores, targets):
    return functional.ctc_loss(scores, targets, [6], [2], reduction="none")


@shown(ones(2, 6))
def movement__sizes_and_axes_are_resolved(x):
    return x.view(-1, 4).transpose(0, -1)[-3::2]


@shown(ones(2, 4), ones(4), ones(4))
def normalization__layer_norm_stays_whole(x, scale, shift):
    return functional.layer_norm(x, [4], scale, shift, eps=0.25)


@shown(ones(1, 2, 9), ones(1, 2, 7, 5), ones(2, 5, 5, 8), indices(1, 2, 7, 5), then="torch-unpool-to-gather")
def pooling__unpools(line, picture, volume, at):
    overlapping = functional.max_pool1d(line, 3, 2, 1, return_indices=True)
    ceiled = functional.max_pool2d(picture, (3, 2), (3, 2), ceil_mode=True, return_indices=True)
    unbatched = functional.max_pool3d(volume, 2, 3, return_indices=True)
    return (
        functional.max_unpool1d(*overlapping, 3, 2, 1),
        functional.max_unpool2d(*ceiled, (3, 2), output_size=picture.shape),
        functional.max_unpool3d(*unbatched, 2, 3),
        functional.max_unpool2d(picture, at, 2),
    )


@shown(ones(2, 3), ones(4, 3), ones(4))
def products__a_dense_layer_stays_whole(x, weight, bias):
    return functional.linear(x, weight, bias)


@shown(ones(4))
def quantization__a_narrower_range_is_a_clamp(x):
    parameters = 0.5, 3, -127, 127, torch.int8
    codes = torch.ops.quantized_decomposed.quantize_per_tensor(x, *parameters)
    return torch.ops.quantized_decomposed.dequantize_per_tensor(codes, *parameters)


@shown(ones(4))
def random__each_call_draws_anew(x):
    return x + torch.rand(4)


@shown(ones(7, 1, 3), ones(1, 1, 2), ones(2, 3), ones(2, 2))
def recurrent__the_sequence_is_not_unrolled(x, state, of_input, of_state):
    return torch.rnn_tanh(x, state, [of_input, of_state], False, 1, 0.0, False, False, False)


@shown(ones(2, 4, dtype=torch.int8))
def reduction__integers_are_summed_as_int64(x):
    return x.sum(-1)


@shown(ones(1, 1, 4, 4))
def resizing__interpolation_stays_whole(x):
    return functional.interpolate(x, size=(6, 7), mode="bilinear", align_corners=True)


@shown(ones(2, 5))
def sorting__a_sort_is_a_topk_of_all(x):
    return x.sort(descending=True)


@shown(ones(4))
def special_functions__are_computed_in_float64(x):
    return torch.special.erfinv(x)


@shown(ones(4))
def spectra__a_short_transform_is_a_product(x):
    return torch.fft.rfft(x).real


@shown(ones(6))
def strides__overlapping_rows_are_a_lookup(x):
    return x.as_strided((2, 3), (2, 1), 1) + 1


@shown(ones(3, 5, 8), ones(3, 5, 6, 4), ones(2, 7, 4), ones(4), torch.tensor([1]))
def updates__touch_only_their_part(nested, indexed, other, row, at):
    nested[1][2:, ::2][1] = row
    indexed[1][:, at] = row
    other[0] = other[1].index_copy(0, at, row[None])
    return row + 1
