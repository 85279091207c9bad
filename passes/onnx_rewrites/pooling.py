"""Global pools."""

from __future__ import annotations

from unspool.dialects import onnx
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT16, FLOAT32
from unspool.dialects.core.errors import require
from unspool.passes.onnx_rewrites.arithmetic import reduced_axes
from unspool.passes.onnx_rewrites.building import op
from unspool.passes.onnx_rewrites.nodes import Node, Value
from unspool.passes.onnx_rewrites.registry import rewrites
from unspool.passes.onnx_rewrites.rewriter import rewriter

_MOST_SEARCHED = 64
"""Values before a mean. A Conv is seldom more than a few nodes away."""


@rewrites("ReduceMean", "ReduceMax")
def reduce_to_global_pool(reduce: Node) -> Value:
    """A mean over exactly the spatial axes is a global average pool."""
    x = reduce.inputs[0]
    require(3 <= x.rank <= 5, "the input does not have one to three spatial axes")
    require(reduced_axes(reduce) == list(range(2, x.rank)), "the axes are not exactly the spatial ones")
    require(x.dtype in (FLOAT16, FLOAT32), f"runtimes have no global pool for {x.dtype}")
    if not rewriter().for_comparison:
        require(reduce.op_type == "ReduceMean", "ONNX Runtime's GlobalMaxPool loses minus infinity and NaN")
        require(_is_never_empty(x), "a channel or spatial axis may be empty, which ONNX Runtime's pools refuse")
    # With three axes, the last is as likely to hold a token's features as positions.
    statistic = any(user and user.op_type in ("Add", "Sub", "Div", "Sqrt") for user in reduce.output.users)
    require(x.rank > 3 or not (statistic and reduce.keepdims), "it is a statistic of the last axis, not a pool")
    pooled = op.GlobalAveragePool(x) if reduce.op_type == "ReduceMean" else op.GlobalMaxPool(x)
    return pooled if reduce.keepdims else op.Flatten(pooled)


def _is_never_empty(x: Value) -> bool:
    """Whether each axis after the batch has an element, by its bounds or because a Conv gave its size.

    ONNX Runtime refuses a Conv whose result would have no pixels, so the original fails there too.
    """
    unsure = {size for size in x.shape[1:] if dims.bounds(size)[0] < 1}
    pending = [x]
    seen = {x}
    while pending and unsure:
        value = pending.pop()
        if value.made_by("Conv"):
            unsure -= set(value.shape[2:])
        elif isinstance(producer := value.ssa.owner, onnx.OnnxOp) and len(seen) < _MOST_SEARCHED:
            inputs = {Value(operand) for operand in producer.operands} - seen
            pending += inputs
            seen |= inputs
    return not unsure
