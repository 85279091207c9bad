"""The data of a product of bytes gets the sign that the target's dot product wants beside that of the weights.

x86 multiplies unsigned bytes with signed ones, and Arm two of a kind. Flipping the top bit of a byte, and reading it
with the other sign, moves it by 128:

%y = linalg.generic ins(%x, %w) ... extsi, extsi ...   =>   %u = linalg.generic ins(%x) ... arith.xori ...
                                                            %s = linalg.generic ins(%u, %w) ... extui, extsi ...
                                                            %y = ... %s - 128 * (the sums of %w)
"""

from __future__ import annotations

from xdsl.dialects import tensor
from xdsl.dialects.builtin import i8
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Operation, SSAValue

from unspool.dialects.core import elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.elements import INT8, INT32, UINT8, DType
from unspool.dialects.core.errors import require
from unspool.passes.analysis.shapes import yielded
from unspool.passes.builders.nests import Nest
from unspool.passes.builders.scalars import Scalar
from unspool.passes.kernels.products import factors
from unspool.passes.linalg_builder.structured import read, tabulate
from unspool.passes.linalg_rewrites.editing import Editor, is_constant
from unspool.passes.linalg_rewrites.generics import accesses, rebuilt
from unspool.passes.linalg_rewrites.narrowing import multiply_bytes
from unspool.passes.rewriting.dead_code import erase
from unspool.passes.targets.processors import Target

_TOP_BIT = 0x80


def match_byte_signs(target: Target, editor: Editor, op: Operation) -> None:
    if not isinstance(op, LinalgStructuredOperation) or len(op.inputs) != 2 or not is_constant(op.inputs[1]):
        return
    if any(elements.element_of(value.type) != i8 for value in op.inputs):
        return
    nest = Nest(op, editor.analysis)
    pair = factors(nest)
    if pair is None:
        return
    data, weights = sorted(pair)
    wanted = _wanted_type(target, weights.dtype)
    require(wanted is not None and wanted != data.dtype, "the target multiplies these signs as fast as any")
    of_data, of_weights, of_sums = accesses(op)
    columns = of_weights.indexing.used_dims() - of_data.indexing.used_dims()
    require(any(nest.sizes[loop] != 1 for loop in columns), "it has no columns, and so no register tiles")
    is_plain = None not in of_weights.loops and of_sums.loops == list(range(nest.reduces.count(False)))
    require(is_plain, "the sums of its weights would not fold")

    editor.builder.before(op)
    product = rebuilt(op, [of_data._replace(value=_flipped(editor, of_data.value)), of_weights, of_sums])
    editor.replace_op(op, product.results)
    flipped = product.body.block.args[0]
    widening = flipped.get_user_of_unique_use()
    assert widening is not None
    editor.builder.before(product)
    shift = Scalar.of(_TOP_BIT if wanted == UINT8 else -_TOP_BIT, INT32)
    editor.builder.before(widening)
    widening.results[0].replace_all_uses_with((Scalar(flipped, wanted).to(INT32) - shift).value)
    erase(widening)
    multiply_bytes(editor, product)
    if isinstance(pad := of_data.value.owner, tensor.PadOp) and pad.result.first_use is None:
        erase(pad)  # It would count as a second reader of the bytes.


def _wanted_type(target: Target, weights: DType) -> DType | None:
    if target.has("dotprod"):
        return weights
    if weights == INT8:
        return UINT8 if target.has("avx2") else None
    return INT8 if target.has_vnni else None


def _flipped(editor: Editor, value: SSAValue) -> SSAValue:
    """The bits are flipped ahead of any padding, where the kernel that makes the bytes can do it."""
    pad = value.owner
    if isinstance(pad, tensor.PadOp) and not pad.is_ancestor((fill := yielded(pad.region.block)[0]).owner):
        flipped = {pad.source: _flipped(editor, pad.source), fill: (Scalar(fill) ^ _TOP_BIT).value}
        return current().insert(pad.clone(flipped)).results[0]
    x = editor.analysis.tensor(value)
    return tabulate(x.shape, lambda at: read(x, at) ^ _TOP_BIT).value
