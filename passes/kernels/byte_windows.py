"""Products of bytes get sums of whole groups, which dot-product instructions take. The added weights are zeros.

%y = linalg.conv_2d_nchw_fchw ins(%x, %w : 1x3x230x230, 64x3x7x7)   =>   ... ins(%p, %v : 1x3x230x231, 64x3x7x8)
%y = linalg.matmul ins(%a, %b : 50x197, 197x64)                     =>   ... ins(%p, %q : 50x200, 200x64)
"""

from __future__ import annotations

import numpy as np
from xdsl.dialects.builtin import i8
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Operation

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.errors import require
from unspool.passes.builders.nests import Nest
from unspool.passes.functions.windows import pad_spatial
from unspool.passes.kernels.loop_nests import anywhere_in, estimate
from unspool.passes.kernels.products import factors, pads_in_place
from unspool.passes.linalg_rewrites.editing import Editor, is_constant
from unspool.passes.linalg_rewrites.generics import accesses

_GROUP = 4
"""The most bytes that an instruction sums into one lane."""
_SHORTEST_SUM = 16
"""A shorter one does not win back the copy of its data."""


def lengthen_byte_sums(editor: Editor, op: Operation) -> None:
    """For a product of two activations, such as attention's over an odd or open number of tokens."""
    if not isinstance(op, LinalgStructuredOperation) or len(op.inputs) != 2 or any(map(is_constant, op.inputs)):
        return
    if any(elements.element_of(value.type) != i8 for value in op.inputs):
        return
    nest = Nest(op, editor.analysis)
    require(factors(nest) and nest.reduces.count(True) == 1, "it is no matrix product")
    loop = nest.reduces.index(True)
    depth = nest.sizes[loop]
    require(depth % 2 != 0 and estimate(depth) >= _SHORTEST_SUM, "its sums are whole pairs, or short")
    *operands, _ = accesses(op)
    require(all(None not in x.loops and x.loops.count(loop) == 1 for x in operands), "it slides or broadcasts")

    editor.builder.before(op)
    added = dims.ceildiv(depth, _GROUP) * _GROUP - depth
    for position, (value, _) in enumerate(operands):
        x = editor.analysis.tensor(value)
        ends = [added if own == loop else 0 for own in operands[position].loops]
        op.operands[position] = torch.constant_pad(x, x.like(0), [*[0] * x.rank, *ends]).value


def lengthen_byte_windows(editor: Editor, op: Operation) -> None:
    """For a convolution of few channels. Such data keeps its channels first, so its runs are the window's lines."""
    if not isinstance(op, LinalgStructuredOperation) or len(op.inputs) != 2 or not is_constant(op.inputs[1]):
        return
    if any(elements.element_of(value.type) != i8 for value in op.inputs):
        return
    nest = Nest(op, editor.analysis)
    require(factors(nest) and not pads_in_place(nest), "it is no product of few channels")
    data, weights = map(editor.analysis.tensor, op.inputs)
    point = anywhere_in(nest.sizes)
    *others, along_line = nest.indices(0, point)
    *other_taps, tap = nest.indices(1, point)
    require(data.rank > 2 and tap != 0 and nest.reduces[point.index(tap)], "it has no line of taps")
    (symbol,) = dims.symbols(tap)
    slides = along_line != tap and dims.stride(along_line, symbol) == 1
    require(slides and symbol not in dims.symbols(*others, *other_taps), "its taps do not slide along the last axis")
    assert weights.array is not None
    require(weights.array.shape[-1] % 2, "its lines are whole pairs, which are summed half as fast at worst")
    added = -weights.array.shape[-1] % _GROUP

    editor.builder.before(op)
    longer = np.pad(weights.array, [*[(0, 0)] * (weights.rank - 1), (0, added)])
    op.operands[0] = pad_spatial(data, [*[0] * (2 * (data.rank - 2) - 1), added], 0).value
    op.operands[1] = torch.constant(longer).value
