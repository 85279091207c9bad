"""What becomes one function: a kernel, or a group of rows."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.ir import SSAValue

from unspool.dialects.core.errors import Refusal
from unspool.dialects.kernel import FusedOp, RowsOp
from unspool.passes.kernels.bands import band_group
from unspool.passes.kernels.catalogue import Catalogue
from unspool.passes.kernels.row_groups import Member, row_group
from unspool.passes.schedules.cpu.rows.blocks import RowBlocks
from unspool.passes.schedules.cpu.rows.choice import choose_rows_per_block, rows_in_a_call, rows_per_band
from unspool.passes.targets.processors import Target


@dataclass(frozen=True)
class WorkUnit:
    op: FusedOp | RowsOp
    members: list[Member]

    @staticmethod
    def of(op: FusedOp | RowsOp, catalogue: Catalogue) -> WorkUnit | None:
        """None if a kernel's body cannot be scheduled."""
        members = [Member.of(kernel, catalogue) for kernel in kernels_of(op)]
        return WorkUnit(op, [member for member in members if member]) if all(members) else None

    @property
    def axes(self) -> int:
        return self.op.axes if isinstance(self.op, RowsOp) else 0

    @property
    def rows_per_block(self) -> int | None:
        return self.op.block if isinstance(self.op, RowsOp) else None

    @property
    def band(self) -> int | None:
        return self.op.band if isinstance(self.op, RowsOp) else None

    @property
    def is_scheduled(self) -> bool:
        has_block = not isinstance(self.op, RowsOp) or bool(self.op.block or self.op.band)
        return has_block and all(member.op.schedules for member in self.members)

    def blocks(self, target: Target) -> RowBlocks:
        """For a group of rows."""
        group = band_group(self.members) if self.band else row_group(self.members, self.axes)
        if group is None:
            raise Refusal("its kernels do not hand each other only rows")
        if self.band:
            return RowBlocks(group, rows_per_band(group, self.band), target)
        most = self.rows_per_block or choose_rows_per_block(group, target)
        return RowBlocks(group, rows_in_a_call(group, most), target)

    def wiring(self) -> tuple[int, ...]:
        """Which operands and results of the kernels are one value."""
        numbers: dict[SSAValue, int] = {}
        values = (value for member in self.members for value in (*member.op.operands, *member.op.results))
        return tuple(numbers.setdefault(value, len(numbers)) for value in values)

    def likeness(self) -> Hashable:
        """Steps that agree in this get the same schedules."""
        kernels = tuple((member.kernel, member.op.packing) for member in self.members)
        return kernels, self.wiring(), self.axes, self.rows_per_block, self.band


def kernels_of(op: FusedOp | RowsOp) -> list[FusedOp]:
    return op.members if isinstance(op, RowsOp) else [op]
