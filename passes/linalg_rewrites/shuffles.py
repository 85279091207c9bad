"""A channel shuffle reads the parts that were concatenated for it, so that they are copied once and not twice.

%c = tensor.concat dim(1) %a, %b                     %e = linalg.generic ins(%a, %b)
%e = tensor.expand_shape %c ... into 1x2x58    =>           ... select(index(1) == 0, a, b)
%t = linalg.transpose ins(%e) ...                    %t = linalg.transpose ins(%e) ...
"""

from __future__ import annotations

from xdsl.dialects import tensor
from xdsl.dialects.linalg.ops import TransposeOp
from xdsl.ir import Operation

from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.errors import require
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_builder.structured import read, tabulate
from unspool.passes.linalg_rewrites.editing import RESHAPES, Editor

_MOST_PARTS = 4
"""Every part is read for each element, and all but one are dropped."""


def select_shuffled_parts(editor: Editor, op: Operation) -> None:
    """A reshape that splits a concatenation into its equal parts again, for a transposition, selects among them."""
    if not isinstance(op, RESHAPES) or not isinstance(concat := op.operands[0].owner, tensor.ConcatOp):
        return
    require(concat.result.get_user_of_unique_use() is op, "the concatenation is needed anyway")
    require(isinstance(op.results[0].get_user_of_unique_use(), TransposeOp), "no transposition follows")
    require(len(concat.inputs) <= _MOST_PARTS, "it has many parts")
    axis = concat.dim.value.data
    parts = [editor.analysis.tensor(part) for part in concat.inputs]
    each = parts[0].shape
    shape = (*each[:axis], len(parts), *each[axis:])
    require(all(part.shape == each for part in parts) and editor.shape(op.results[0]) == shape, "it cuts across parts")

    def element(at: Shape) -> Scalar:
        chosen, *others = (read(part, [*at[:axis], *at[axis + 1 :]]) for part in parts)
        for number, other in enumerate(others, start=1):
            chosen = Scalar(current().index(at[axis])).eq(number).where(other, chosen)
        return chosen

    editor.builder.before(op)
    editor.replace_op(op, [tabulate(shape, element)])
