"""A node that is kept whole, as `torch.external`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from xdsl.dialects.builtin import NoneType, TensorType

from unspool.dialects import onnx, torch
from unspool.dialects.core import kept
from unspool.dialects.core.errors import Invalid, Refusal, require
from unspool.dialects.onnx.forms import facts
from unspool.dialects.torch import Tensor
from unspool.passes.functions.external import external_call


def _results(op: onnx.OnnxOp, lower: Callable[[], Sequence[Any]]) -> list[Tensor]:
    """Their types, from the node's lowering, or else from the file."""
    present = [not isinstance(found, NoneType) for found in op.result_types]
    try:
        with torch.builder().tracer():
            traced = [x for x, is_present in zip(lower(), present) if is_present]
    except Invalid:
        raise
    except Refusal:
        declared = [result for result, is_present in zip(op.results, present) if is_present]
        reason = "it has no lowering, so the file must declare the element type and the rank of each of its outputs"
        require(all(isinstance(result.type, TensorType) for result in declared), reason)
        return list(map(torch.from_type, declared))
    require(all(isinstance(x, Tensor) for x in traced), "it cannot be kept, since an output is not a tensor")
    return traced


def lower_kept(op: onnx.OnnxOp, inputs: Sequence[Any], lower: Callable[[], Sequence[Any]]) -> list[Tensor | None]:
    """`lower` builds what the node computes, and is only asked for the shapes."""
    require(not op.regions, "it cannot be kept, since it has a subgraph")
    defaults = facts(op.schema).defaults if op.schema else {}
    describe = partial(kept.description, kept.kept_name(op) or "", op.python_attributes(), defaults)
    built = iter(external_call(describe, inputs, lambda: _results(op, lower)))
    return [None if isinstance(found, NoneType) else next(built) for found in op.result_types]
