"""Which sizes of the values that a loop carries stay as they were, by induction over its iterations."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from xdsl.dialects import scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, ShapedType
from xdsl.ir import Block, SSAValue

from unspool.dialects.torch import Tensor
from unspool.dialects.torch.forms import PartialShape, agreed

if TYPE_CHECKING:
    from unspool.passes.analysis import Analysis


class _Hypothetical(dict[SSAValue, Any]):
    """Facts about a loop's inside, which are thrown away. What lies outside is asked of the real analysis."""

    def __init__(self, outer: Analysis, inside: set[SSAValue]) -> None:
        self.outer, self.inside = outer, inside

    def __contains__(self, value: object) -> bool:
        return value not in self.inside or super().__contains__(value)

    def __missing__(self, value: SSAValue) -> Any:
        return self.outer.fact(value)


def _operands_of_end(block: Block) -> Sequence[SSAValue]:
    return block.last_op.operands if block.last_op else ()


def _chains(loop: scf.ForOp | scf.WhileOp) -> list[tuple[SSAValue, SSAValue, list[SSAValue]]]:
    """For each carried value: its initial value, its next value, and the arguments and results that stand for it."""
    if isinstance(loop, scf.ForOp):
        block = loop.body.block
        names = map(list, zip(block.args[1:], loop.results))
        return list(zip(loop.iter_args, _operands_of_end(block), names))
    before, after = loop.before_region.block, loop.after_region.block
    forwarded = list(zip(_operands_of_end(before)[1:], after.args, loop.results))
    return [
        (initial, following, [own, *(name for value, *names in forwarded if value is own for name in names)])
        for initial, following, own in zip(loop.operands, _operands_of_end(after), before.args)
    ]


def _has_unknown_size(value: SSAValue) -> bool:
    return isinstance(value.type, ShapedType) and DYNAMIC_INDEX in value.type.get_shape()


def invariant_sizes(analysis: Analysis, loop: scf.ForOp | scf.WhileOp) -> dict[SSAValue, PartialShape]:
    """The sizes of the loop's arguments and results, with None for those that an iteration may change."""
    chains = [c for c in _chains(loop) if _has_unknown_size(c[2][0]) and isinstance(analysis.fact(c[0]), Tensor)]
    shapes: list[PartialShape] = [analysis.shape(initial) for initial, _, _ in chains]
    if not chains:
        return {}
    inside: set[SSAValue] = {result for op in loop.walk() for result in op.results}
    inside.update(argument for op in loop.walk() for r in op.regions for b in r.blocks for argument in b.args)
    while True:
        trial = copy.copy(analysis)
        trial._facts, trial._loops = _Hypothetical(analysis, inside), {}
        assumed = {name: shape for (_, _, names), shape in zip(chains, shapes) for name in names}
        trial._loops[loop] = assumed
        found = [trial.fact(following) for _, following, _ in chains]
        kept = [
            agreed(shape, fact.shape) if isinstance(fact, Tensor) else (None,) * len(shape)
            for shape, fact in zip(shapes, found)
        ]
        if kept == shapes:
            return assumed
        shapes = kept
