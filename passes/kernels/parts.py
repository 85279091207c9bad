"""The `place-parts` pass: a convolution or a pool writes its result into the concatenation that would copy it.

%a = kernel.fused (...) -> (tensor<1x8x8x16xf32> order [0, 2, 3, 1])    =>    ... attributes {part = #kernel.part<
%y = kernel.fused (%b, %a) ... tensor.concat ...                                  axis = 3, start = 32, total = 48>}

Its other readers find it there too.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import tensor
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Use

from unspool.dialects.core import dims
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.kernel import FusedOp, Part, in_order
from unspool.passes.kernels.catalogue import Catalogue, KernelPass, catalogue_of
from unspool.passes.kernels.loop_nests import Result
from unspool.passes.kernels.wrapping import kernels_in
from unspool.passes.rewriting.conversion import functions

_SHORTEST_RUN = 16
"""Shorter runs would share their cache lines with other parts, which each writer would then have to fetch."""


@dataclass(frozen=True)
class PlaceParts(KernelPass):
    """Give a `#kernel.part` to each reduction whose result, with its channels last, a concatenation takes as it is."""

    name = "place-parts"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            catalogue = catalogue_of(ctx, function)
            for fused in kernels_in(function):
                kernel = catalogue.find(fused) if fused.orders.results[0] and not fused.schedules else None
                if (
                    kernel
                    and kernel.nests[0].reduction
                    and dims.bounds(kernel.shape(Result(0))[-1])[0] >= _SHORTEST_RUN
                ):
                    with suppress(Refusal):
                        fused.set_part(place_of(fused, catalogue)[1])


def place_of(op: FusedOp, catalogue: Catalogue) -> tuple[FusedOp, Part]:
    """The concatenation that the kernel's result can lie in, and where."""
    require(len(op.results) == 1, "it has several results")
    joining = []
    for use in op.results[0].uses:
        reader = catalogue.find(use.operation)
        require(reader and use.operation.parent is op.parent, "it has a reader that is no kernel of its own block")
        if reader and len(reader.nests) > 1:
            joining.append(use)
    require(len(joining) == 1, "it is not a part of just one concatenation")
    whole = joining[0].operation
    assert isinstance(whole, FusedOp) and op.parent is not None
    position = op.parent.get_operation_index
    is_last = all(position(use.operation) <= position(whole) for use in op.results[0].uses)
    require(is_last, "it is read after the concatenation, whose memory may be gone by then")
    return whole, _part(whole, joining[0], catalogue)


def _part(whole: FusedOp, use: Use, catalogue: Catalogue) -> Part:
    kernel = catalogue.find(whole)
    assert kernel is not None
    argument = kernel.body.block.args[use.index]
    concat = kernel.body.results[0].owner
    if not isinstance(concat, tensor.ConcatOp) or argument.get_user_of_unique_use() is not concat:
        raise Refusal("the concatenation computes with it, or moves it")
    order = kernel.order(Result(0))
    require(kernel.order(argument) == order, "the concatenation has its axes in another order")
    own_shape = kernel.shape(argument)
    axis = in_order(range(len(own_shape)), order).index(concat.dim.value.data)
    shape = kernel.shape(Result(0))
    sizes = [kernel.body.indexing.shape(part)[concat.dim.value.data] for part in concat.inputs]
    start = sum(sizes[: list(concat.inputs).index(argument)])
    total = shape[axis]
    is_alike = all(size == own for at, (size, own) in enumerate(zip(shape, own_shape)) if at != axis)
    if not (isinstance(start, int) and isinstance(total, int) and is_alike):
        raise Refusal("the concatenation's size is not known before its parts are made")
    return Part(axis, start, total)
