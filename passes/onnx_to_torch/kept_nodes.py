"""A node that is kept whole, as `torch.external`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from xdsl.dialects.builtin import NoneType, TensorType
from xdsl.ir import Attribute

from unspool.dialects import onnx, torch
from unspool.dialects.core import dims, kept
from unspool.dialects.core.errors import Invalid, Refusal, require
from unspool.dialects.onnx.forms import facts
from unspool.dialects.torch import Tensor
from unspool.dialects.torch.forms import known_so_far


def _results(op: onnx.OnnxOp, lower: Callable[[], Sequence[Any]]) -> list[Tensor]:
    """Their types, from the node's lowering, or else from the file."""
    present = [not isinstance(found, NoneType) for found in op.result_types]
    try:
        with torch.Tracer():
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


def external_call(
    describe: Callable[[list[int]], dict[str, Attribute]],
    inputs: Sequence[Any],
    find_results: Callable[[], list[Tensor]],
) -> list[Tensor]:
    """`describe` is told which inputs are omitted. A size that `find_results` makes up is the function's to decide."""
    require(all(isinstance(x, Tensor | None) for x in inputs), "it cannot be kept, since an input is not a tensor")
    given = {position: x for position, x in enumerate(inputs) if x is not None}
    description = describe([position for position in range(max(given, default=0)) if position not in given])

    is_known = known_so_far()
    results = find_results()
    sizes = [size for x in results for size in x.shape if not dims.is_static(size)]
    has_sizes = all(map(is_known, sizes))
    builder = torch.builder()
    operands = [*(x.value for x in given.values()), *builder.indices(sizes if has_sizes else [])]
    external = builder.emit(torch.ExternalOp, operands, *map(torch.type_of, results))
    external.attributes |= description
    values = zip(results, external.results)
    return [Tensor(x.dtype, x.shape, value) if has_sizes else torch.from_type(value) for x, value in values]


def lower_kept(op: onnx.OnnxOp, inputs: Sequence[Any], lower: Callable[[], Sequence[Any]]) -> list[Tensor | None]:
    """`lower` builds what the node computes, and is only asked for the shapes."""
    require(not op.regions, "it cannot be kept, since it has a subgraph")
    defaults = facts(op.schema).defaults if op.schema else {}
    describe = partial(kept.description, kept.kept_name(op) or "", op.python_attributes(), defaults)
    built = iter(external_call(describe, inputs, lambda: _results(op, lower)))
    return [None if isinstance(found, NoneType) else next(built) for found in op.result_types]
