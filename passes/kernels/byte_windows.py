"""A convolution of bytes with few channels gets lines of whole groups of taps, for dot-product instructions.

%y = linalg.conv_2d_nchw_fchw ins(%x, %w : 1x3x230x230, 64x3x7x7)   =>   ... ins(%p, %v : 1x3x230x231, 64x3x7x8)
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
from unspool.passes.kernels.loop_nests import anywhere_in
from unspool.passes.kernels.products import factors, pads_in_place
from unspool.passes.linalg_rewrites.editing import Editor, is_constant

_GROUP = 4
"""The most bytes that an instruction sums into one lane."""


def lengthen_byte_windows(editor: Editor, op: Operation) -> None:
    """Such data keeps its channels first, so its runs are the window's lines. The added taps have zero weights."""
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
