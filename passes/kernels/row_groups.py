"""Kernels that hand each other only rows, as those of a softmax, a layer norm or an attention do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import SSAValue

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.kernel import FusedOp
from unspool.passes.kernels.catalogue import Catalogue
from unspool.passes.kernels.loop_nests import Loop, LoopNest, Result
from unspool.passes.kernels.products import Product, packed_product
from unspool.passes.kernels.stored import Kernel, outer_value


@dataclass(frozen=True, eq=False)
class Member:
    """One op, with what it shares with those that equal it."""

    op: FusedOp
    kernel: Kernel
    product: Product | None
    """If its weights are packed."""

    @staticmethod
    def of(op: FusedOp, catalogue: Catalogue) -> Member | None:
        kernel = catalogue.find(op)
        if kernel is None:
            return None
        packing = op.packing
        if packing is None:
            return Member(op, kernel, None)
        return Member(op, kernel, catalogue.once((Product, kernel, packing), lambda: packed_product(kernel, packing)))

    @property
    def nest(self) -> LoopNest:
        return self.kernel.nests[0]

    def needs_whole(self, values: Sequence[SSAValue]) -> bool:
        """Whether it gathers from one of `values`, or has one as weights, which serve every row."""
        arguments = self.kernel.body.gathered_inputs.copy()
        if product := self.product:
            arguments += (read.tensor for read in product.weights_reads())
        return any(outer_value(self.op, argument) in values for argument in arguments)

    def indices_in(self, values: Sequence[SSAValue]) -> list[Shape]:
        return [access.indices for access in self.nest.accesses if outer_value(self.op, access.tensor) in values]


class Reach(NamedTuple):
    """For its row `r`, a kernel reads the rows from `stride * r + low` to `stride * r + high` of the one before it."""

    stride: int
    low: int
    high: int


@dataclass(frozen=True)
class RowGroup:
    """Kernels in order, of which each but the last makes a temporary. Row by row, they need nothing else of those."""

    members: Sequence[Member]
    shape: Shape
    """The sizes of the leading axes of every temporary, which number the rows."""
    loops: Sequence[Sequence[Loop]]
    """For each member, its loops over the rows: one for each of those axes whose size is not 1."""
    reaches: Sequence[Reach] = ()
    """In a band, for each temporary: how it is read. `shape` then has the rows of the last member."""

    @property
    def temporaries(self) -> list[SSAValue]:
        return [member.op.results[0] for member in self.members[:-1]]

    @property
    def row_shapes(self) -> list[Shape]:
        """Of one row of each temporary."""
        return [member.kernel.shape(Result(0))[len(self.shape) :] for member in self.members[:-1]]

    @property
    def has_product(self) -> bool:
        return any(member.product for member in self.members)


def row_group(members: Sequence[Member], most_axes: int | None = None) -> RowGroup | None:
    """The members as a group, with as many leading axes for its rows as they agree on."""
    producers = members[:-1]
    temporaries = [member.op.results[0] for member in producers]
    if any(len(member.op.results) > 1 for member in producers):
        return None
    if any(len(member.kernel.nests) > 1 or member.needs_whole(temporaries) for member in members):
        return None
    accesses = [member.indices_in(temporaries) for member in members]
    if not all(accesses):
        return None

    sizes: list[Dim] = []
    loops: list[list[Loop]] = [[] for _ in members]
    shapes = [member.kernel.shape(Result(0))[:most_axes] for member in producers]
    for axis, (size, *others) in enumerate(zip(*shapes)):
        if any(other != size for other in others):
            break
        if size != 1:
            found = [row_loop(member, {at[axis] for at in own}, size) for member, own in zip(members, accesses)]
            if any(loop is None or loop in earlier for loop, earlier in zip(found, loops)):
                break
            loops = [[*earlier, loop] for earlier, loop in zip(loops, found) if loop]
        sizes.append(size)
    while sizes and sizes[-1] == 1:
        sizes.pop()
    return RowGroup(members, tuple(sizes), loops) if sizes else None


def row_loop(member: Member, indices: set[Dim], size: Dim) -> Loop | None:
    """The loop that is the index along one axis in every access. A product's columns cannot number rows."""
    column = member.product and member.product.column
    candidates = (loop for loop in member.nest.parallel if loop is not column)
    return next((loop for loop in candidates if indices == {loop.index} and loop.size == size), None)


def runs_across_rows(member: Member, loops: Sequence[Loop]) -> bool:
    """Whether neighbours in memory belong to different rows, so that a block of rows would cut vectors short."""
    rows = {loop.symbol for loop in loops}
    for access in member.nest.accesses:
        moved_by = ({symbol for symbol in dims.symbols(index) if symbol.limit is not None} for index in access.indices)
        axes = [symbols for symbols in moved_by if symbols]
        if axes and axes[-1] <= rows and not all(symbols <= rows for symbols in axes):
            return True
    return False


def feeds_only(producer: Member, members: Sequence[Member]) -> bool:
    readers = {use.operation for use in producer.op.results[0].uses}
    return producer.op.parent is members[-1].op.parent and readers <= {member.op for member in members}
