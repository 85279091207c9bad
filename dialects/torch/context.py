"""The builder at work, as tensors and shape rules see it."""

from __future__ import annotations

from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import BlockArgument, Operation, SSAValue

from unspool.dialects.core import dims, provenance
from unspool.dialects.core.builder import Builder, current
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import FOR_THIS_DATA

ADVICE = "; compile for these sizes"
COMPUTED_ZERO = "a computed size is 0"
PAST_INT32 = "a size does not fit in int32"
"""The two assumptions that only an empty tensor or a huge one can fail."""
REFUTED = "unspool.refuted"
"""On a module: the messages of the assumptions about data that calls have failed."""
DEFINITIONS: dict[str, Any] = {}
"""Every op's `Definition`, by its name. A tensor's operators find their ops here."""


class TensorBuilder(Builder):
    """What a `Tensor` and a shape rule ask of a builder. `TorchBuilder` does it."""

    def materialize(self, tensor: Any) -> SSAValue:
        """An op for a tensor that so far has only content."""
        raise NotImplementedError

    def item(self, vector: Any, position: int) -> Dim:
        """An element of a vector of i64, read at run time."""
        raise NotImplementedError

    def expect(self, condition: Dim, reason: str) -> None:
        """A precondition of the op that is being built."""
        raise NotImplementedError


def tensor_builder() -> TensorBuilder:
    found = current()
    assert isinstance(found, TensorBuilder)
    return found


def expect(condition: Dim, reason: str) -> None:
    """In a shape rule: the op is only valid where `condition` holds."""
    tensor_builder().expect(condition, reason)


def check(condition: Dim, reason: str) -> None:
    """In a lowering: fail with `reason` unless `condition` holds, at run time if it cannot be decided now."""
    current().check(condition, reason)


def check_assumption(condition: Dim, reason: str) -> None:
    """As `check`, for what ONNX does not require. Where it fails, a `Model` compiles code for the sizes at hand."""
    current().check(condition, reason + ADVICE, is_assumption=True)


def assume(condition: Dim, reason: str, owner: Operation) -> bool:
    """Choose between two programs, one for where `condition` holds and one for where it does not, and check that.

    It is the first, unless a call of the model has refuted the assumption of `owner` that has this `reason`.
    """
    if follows_from_inputs(condition):
        check_assumption(condition, reason)
        return True
    builder = current()
    refuted: Any = owner.get_toplevel_object().attributes.get(REFUTED, ())  # type: ignore[union-attr]
    if StringAttr(f"{provenance.describe(owner.location)}: {reason}{FOR_THIS_DATA}") in refuted:
        check_assumption(dims.negate(condition), f"{reason} only at times")
        return False
    location = builder.location
    builder.location = owner.location
    builder.check(condition, reason + FOR_THIS_DATA, is_assumption=True)
    builder.location = location
    return True


def follows_from_inputs(size: Dim) -> bool:
    """Whether the sizes of the function's inputs decide it. Only then can a variant make up for an assumption."""

    def is_an_input_size(symbol: dims.Symbol) -> bool:
        value = symbol.source[0] if isinstance(symbol.source, tuple) else None
        return isinstance(value, BlockArgument) and isinstance(value.block.parent_op(), func.FuncOp)

    return all(map(is_an_input_size, dims.symbols(size)))
