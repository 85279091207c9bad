"""The text of a stage, with the nodes that each line came from."""

from __future__ import annotations

from collections import defaultdict
from io import StringIO

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from unspool.frontends.mlir import printing
from unspool.inspection.explanation.account import Account

_LONGEST_LINE = 4000
"""Only a function's signature, with a model's notes in it, comes near this."""


class _Lines(StringIO):
    breaks = 0

    def write(self, printed: str) -> int:
        self.breaks += printed.count("\n")
        return super().write(printed)


class _SpanPrinter(printing.ModulePrinter):
    """Notes the first and the last line of each op, outer ops first."""

    def __init__(self) -> None:
        self.lines = _Lines()
        super().__init__(self.lines)
        self.spans: dict[Operation, tuple[int, int]] = {}

    def print_op(self, op: Operation) -> None:
        first = self.lines.breaks
        self.spans[op] = first, first
        super().print_op(op)
        self.spans[op] = first, self.lines.breaks


def listing(name: str, module: ModuleOp, account: Account) -> dict[str, object]:
    """The lines of a stage, and for each the position in `sets` of the nodes that it came from."""
    module = printing.elided(module)
    printer = _SpanPrinter()
    printer.print_op(module)
    lines = printer.lines.getvalue().split("\n")
    # Equal kernels are compiled once, so a function belongs to all its callers.
    callers: dict[str, set[int]] = defaultdict(set)
    for op in printer.spans:
        if isinstance(op, func.CallOp):
            callers[op.callee.string_value()].update(account.sources(op))
    sets: dict[tuple[int, ...], int] = {(): 0}
    owners = [0] * len(lines)
    claimed = -1
    for op, (first, last) in printer.spans.items():
        if last > claimed and not isinstance(op, ModuleOp):
            nodes = callers.get(op.sym_name.data, ()) if isinstance(op, func.FuncOp) else account.sources(op)
            if nodes:
                owners[first : last + 1] = [sets.setdefault(tuple(sorted(nodes)), len(sets))] * (last + 1 - first)
                claimed = last if isinstance(op, func.FuncOp) else claimed
    maps = printer.definitions()
    shown = [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} ..." for line in (*maps, *lines)]
    return {"name": name, "lines": shown, "owners": [0] * len(maps) + owners, "sets": list(sets)}
