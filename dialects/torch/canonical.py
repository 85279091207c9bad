"""The simplest form of an op: without identities, and with one op for a chain of reshapes or of permutes.

xDSL's `canonicalize` finds it through the ops' trait, from types alone. `torch-canonicalize` has the shape analysis.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import TypeAlias

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr
from xdsl.dialects.tensor import DimOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.traits import HasCanonicalizationPatternsTrait

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import cast_to_shape
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import computed_in, is_float
from unspool.dialects.core.errors import Refusal
from unspool.dialects.core.kept import KEPT
from unspool.dialects.torch.building import TorchBuilder, builder
from unspool.dialects.torch.definition import TorchOp
from unspool.dialects.torch.literals import ConstantOp
from unspool.dialects.torch.movement import expand, permute, reshape
from unspool.dialects.torch.pointwise import add, bitwise_not, div, mul, neg, sub, to
from unspool.dialects.torch.pooling import max_unpool, max_unpool1d, max_unpool2d, max_unpool3d, unify_unpool
from unspool.dialects.torch.rules import Arguments, Rule
from unspool.dialects.torch.tensor import Tensor, constant, from_type

ProducedBy: TypeAlias = Callable[[Tensor, Rule], Arguments | None]

_SPATIAL_AXES: dict[Rule, int] = {max_unpool1d: 1, max_unpool2d: 2, max_unpool3d: 3}
_NEUTRAL: dict[Rule, float] = {add: -0.0, sub: 0.0, mul: 1.0, div: 1.0}
"""The second operand that changes nothing. Adding +0 would make +0 of -0."""


def _without_neutral(definition: Rule, a: Tensor, b: Tensor) -> Tensor | None:
    orders = [(a, b), (b, a)] if definition in (add, mul) else [(a, b)]
    for x, other in orders:
        neutral = np.array(_NEUTRAL[definition]).astype(x.dtype)
        is_number = other.size == 1 and other.rank <= x.rank
        if is_number and other.array is not None and other.array.tobytes() == neutral.tobytes():
            return x
    return None


def _without_chain(definition: Rule, outer: Arguments, inner: Arguments) -> Tensor | None:
    """For an op that reads one of its own kind."""
    x = inner["x"]
    if definition is permute:
        return x.permute(*(inner["order"][axis] for axis in outer["order"]))
    if definition is reshape:
        return x.reshape(*outer["shape"])
    if definition is expand:
        return x.expand(*outer["shape"])
    if definition is to:
        is_exact = is_float(x.dtype) and inner["dtype"] == computed_in(x.dtype)
        return x.to(outer["dtype"]) if is_exact else None
    return x


def simplified(definition: Rule, arguments: Arguments, produced_by: ProducedBy) -> Sequence[Tensor] | None:
    """Simpler results than those of this op, built with the current builder."""
    if definition in _SPATIAL_AXES:
        return [unify_unpool(_SPATIAL_AXES[definition], max_unpool, **arguments)]
    if definition in _NEUTRAL and (same := _without_neutral(definition, **arguments)) is not None:
        return [same]
    is_chain = definition in (permute, reshape, expand, to, neg, bitwise_not)
    inner = produced_by(arguments["x"], definition) if is_chain else None
    if inner is not None and (shorter := _without_chain(definition, arguments, inner)) is not None:
        return [shorter]
    return builder().known(definition, arguments)[1]


class _ByTypes:
    """What the types, the constants and the `tensor.dim` ops around one op say."""

    def __init__(self) -> None:
        self.tensor = cache(self._tensor)

    def _tensor(self, value: SSAValue) -> Tensor:
        op = value.owner
        if isinstance(op, ConstantOp) and isinstance(op.value, DenseIntOrFPElementsAttr):
            known = constant(elements.array_of(op.value))
            return Tensor(known.dtype, known.shape, value, known.content)
        return from_type(value)

    def size(self, value: SSAValue) -> Dim:
        op = value.owner
        if isinstance(op, arith.ConstantOp) and isinstance(op.value, IntegerAttr):
            return op.value.value.data
        if isinstance(op, DimOp) and isinstance(axis := self.size(op.index), int):
            shape = self.tensor(op.source).shape
            if 0 <= axis < len(shape):
                return shape[axis]
        return builder().symbol(value, "n", dims.INT64_MIN)

    def produced_by(self, x: Tensor, definition: Rule) -> Arguments | None:
        op = x.value.owner
        is_of_kind = isinstance(op, TorchOp) and op.definition is definition and KEPT not in op.attributes
        return op.arguments(self.tensor, self.size) if is_of_kind and isinstance(op, TorchOp) else None


class Canonicalize(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if not isinstance(op, TorchOp) or KEPT in op.attributes:
            return
        facts = _ByTypes()
        with TorchBuilder() as build, suppress(Refusal):
            build.before(op)
            results = simplified(op.definition, op.arguments(facts.tensor, facts.size), facts.produced_by)
            if results is not None:
                values = [cast_to_shape(y.value, old.type) for y, old in zip(results, op.results)]
                rewriter.replace_op(op, [], values)


class HasCanonicalForm(HasCanonicalizationPatternsTrait):
    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        return (Canonicalize(),)
