"""Which sizes of the values that a loop carries stay as they were, by induction over its iterations."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects import scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, ShapedType
from xdsl.ir import Block, SSAValue

from unspool.dialects.torch import Tensor
from unspool.dialects.torch.forms import PartialShape, agreed

Loop = scf.ForOp | scf.WhileOp
Facts = Callable[[SSAValue], object]
Shapes = Mapping[SSAValue, PartialShape]


def _operands_of_end(block: Block) -> Sequence[SSAValue]:
    return block.last_op.operands if block.last_op else ()


class _Chain(NamedTuple):
    """One carried value."""

    initial: SSAValue
    following: SSAValue
    names: list[SSAValue]
    """The arguments and results that stand for it."""


def _chains(loop: Loop) -> list[_Chain]:
    if isinstance(loop, scf.ForOp):
        block = loop.body.block
        names = map(list, zip(block.args[1:], loop.results))
        return list(map(_Chain, loop.iter_args, _operands_of_end(block), names))
    before = loop.before_region.block
    after = loop.after_region.block
    forwarded = list(zip(_operands_of_end(before)[1:], after.args, loop.results))
    return [
        _Chain(initial, following, [own, *(name for value, *names in forwarded if value is own for name in names)])
        for initial, following, own in zip(loop.operands, _operands_of_end(after), before.args)
    ]


def _has_unknown_size(value: SSAValue) -> bool:
    return isinstance(value.type, ShapedType) and DYNAMIC_INDEX in value.type.get_shape()


def invariant_sizes(
    loop: Loop, fact: Facts, supposing: Callable[[Loop, Shapes], Facts], changing: set[tuple[SSAValue, int]]
) -> Shapes:
    """The sizes of the loop's arguments and results, with None for those that an iteration may change.

    `supposing` gives the facts inside the loop as they would be if it carried values of these shapes. `changing`
    collects the axes that an iteration changes. An inner loop is asked about in each trial of the outer one, and
    finding them anew would double the time at each level.
    """
    open_chains = ((chain, fact(chain.initial)) for chain in _chains(loop) if _has_unknown_size(chain.names[0]))
    starts = [(chain, first) for chain, first in open_chains if isinstance(first, Tensor)]
    chains = [chain for chain, _ in starts]
    if not chains:
        return {}
    shapes: list[PartialShape] = [
        tuple(None if (chain.names[0], axis) in changing else n for axis, n in enumerate(first.shape))
        for chain, first in starts
    ]
    while True:
        assumed = {name: shape for chain, shape in zip(chains, shapes) for name in chain.names}
        inner_fact = supposing(loop, assumed)
        kept = [_agreed(shape, inner_fact(chain.following)) for chain, shape in zip(chains, shapes)]
        if kept == shapes:
            return assumed
        shapes = kept
        for chain, shape in zip(chains, shapes):
            changing.update((chain.names[0], axis) for axis, size in enumerate(shape) if size is None)


def _agreed(shape: PartialShape, fact: object) -> PartialShape:
    return agreed(shape, fact.shape) if isinstance(fact, Tensor) else (None,) * len(shape)
