"""A group's rows cut into blocks, and what each of its kernels has to do for one of them."""

from __future__ import annotations

from dataclasses import dataclass

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.passes.kernels.loop_nests import LoopNest, Port, Result
from unspool.passes.kernels.row_groups import Member, Reach, RowGroup
from unspool.passes.kernels.stored import outer_value
from unspool.passes.schedules.cpu.frames import Frame, Placement
from unspool.passes.schedules.cpu.items import Span, block_of
from unspool.passes.targets.processors import Target


@dataclass(frozen=True)
class RowBlocks:
    """A block has one index along each axis that numbers the rows but the last, and up to `size` along that."""

    group: RowGroup
    size: Dim
    target: Target

    @property
    def is_band(self) -> bool:
        return bool(self.group.reaches)

    @property
    def _counts(self) -> Shape:
        *leading, last = self.group.shape
        return (*leading, dims.ceildiv(last, self.size))

    @property
    def count(self) -> Dim:
        return dims.product(self._counts)

    def scratch_shape(self, position: int) -> Shape:
        """Of one block of the temporary that the kernel at `position` makes."""
        row = list(self.group.row_shapes[position])
        if row and row[-1] != 1:
            # Rows start on a vector, so that no load straddles two cache lines.
            row[-1] = dims.ceildiv(row[-1], self.target.lanes) * self.target.lanes
        leading = [1] * (len(self.group.shape) - 1)
        rows = self.size
        for maker, reach in self._reaches_back_to(position):
            rows = dims.minimum((rows - 1) * reach.stride + reach.high - reach.low + 1, self._height(maker))
        return (*leading, rows, *row)

    def _reaches_back_to(self, position: int) -> list[tuple[int, Reach]]:
        """From the last temporary of a band to that of the kernel at `position`."""
        return list(enumerate(self.group.reaches))[position:][::-1]

    def _height(self, position: int) -> Dim:
        return self.group.loops[position][-1].size

    def _rows(self, position: int, number: Dim) -> Span:
        """Those that the kernel at `position` makes for a block."""
        rows = block_of(self.group.shape[-1], self.size, number)
        for maker, reach in self._reaches_back_to(position):
            # What lies in the padding is read at the nearest row, and then not used. So that row is always made.
            last_row = self._height(maker) - 1
            first = dims.maximum(dims.minimum(rows.start * reach.stride + reach.low, last_row), 0)
            last = dims.minimum(dims.maximum((rows.start + rows.length - 1) * reach.stride + reach.high, 0), last_row)
            rows = Span(first, last - first + 1)
        return rows

    def temporaries_of(self, member: Member) -> dict[Port, int]:
        """The member's ports that are temporaries, each with the position of the kernel that makes it."""
        temporaries = self.group.temporaries
        ports: list[Port] = [*member.kernel.body.block.args, Result(0)]
        values = {port: outer_value(member.op, port) for port in ports}
        return {port: temporaries.index(value) for port, value in values.items() if value in temporaries}

    def work(self, position: int, block: Dim) -> tuple[Frame, LoopNest]:
        """The part of a kernel that belongs to the block with this number."""
        member = self.group.members[position]
        *leading, last = dims.delinearize(block, self._counts)

        frame = Frame(self.target, member.kernel)
        for port, maker in self.temporaries_of(member).items():
            origin = (*leading, self._rows(maker, last).start, *[0] * len(self.group.row_shapes[maker]))
            frame = frame.with_block(port, Placement(self.scratch_shape(maker), origin))

        *outer_loops, row_loop = self.group.loops[position]
        moving = [index for index, size in zip(leading, self.group.shape) if size != 1]
        nest = member.nest.bound({loop.symbol: index for loop, index in zip(outer_loops, moving)})
        nest, _ = nest.restricted(row_loop, *self._rows(position, last))
        return frame, nest
