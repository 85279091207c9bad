"""An account as one self-contained page, with the stages side by side."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from io import StringIO
from typing import TYPE_CHECKING, Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.printer import Printer

from unspool import pipeline
from unspool.dialects.core.errors import UnspoolError, printable
from unspool.frontends.mlir import printing
from unspool.inspection.explanation.account import Account
from unspool.inspection.explanation.report import headline

if TYPE_CHECKING:
    from unspool.runtime.values import ValueInfo

MakeInputs = Callable[[Sequence["ValueInfo"]], Mapping[str, Any]]
_LONGEST_LINE = 400
_PROFILING_SECONDS = 0.5


class _Lines(StringIO):
    breaks = 0

    def write(self, printed: str) -> int:
        self.breaks += printed.count("\n")
        return super().write(printed)


class _SpanPrinter(Printer):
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


def _listing(name: str, module: ModuleOp, account: Account) -> dict[str, Any]:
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
    return {"name": name, "lines": [line[:_LONGEST_LINE] for line in lines], "owners": owners, "sets": list(sets)}


def _kernels(module: ModuleOp, account: Account, make_inputs: MakeInputs) -> list[dict[str, Any]]:
    """Each step of the compiled model, with its share of the run time."""
    from unspool.api.model import compile
    from unspool.inspection.profiling import profile

    model = compile(module, cache=False)
    steps = profile(model, make_inputs(model.inputs), _PROFILING_SECONDS)
    total = sum(step.seconds for step in steps) or 1.0
    return [
        {"kind": site.kind, "nodes": account.positions(site.nodes), "seconds": seconds, "share": seconds / total}
        for site, seconds, *_ in steps
    ]


def _page_data(title: str, account: Account, module: ModuleOp, make_inputs: MakeInputs | None) -> dict[str, Any]:
    stages = []
    kernels = []
    notes = [account.blocked] if account.blocked else []
    try:
        for stage in () if account.blocked else ("torch", "linalg", "loops"):
            if stage != "torch":
                pipeline.run_pipeline(module, stage)
            stages.append(_listing(stage, module, account))
        if stages and make_inputs:
            kernels = _kernels(module, account, make_inputs)
    except UnspoolError as error:
        notes.append(f"{'The model could not be timed' if len(stages) == 3 else 'A stage is missing'}: {error}")
    groups = [
        {"kind": g.kind.name, "label": g.kind.value, "nodes": g.nodes, "by": g.rewrites, "text": headline(account, g)}
        for g in account.groups
    ]
    return {
        "title": printable(title),
        "nodes": [[printable(name), printable(op_type)] for name, op_type in account.nodes],
        "groups": groups,
        "misses": [miss[:3] for miss in account.misses if miss.came_close],
        "remarks": [[printable(str(note)), nodes] for note, nodes in account.remarks],
        "stages": stages,
        "kernels": kernels,
        "notes": notes,
    }


def render(title: str, account: Account, module: ModuleOp, make_inputs: MakeInputs | None) -> str:
    """The page for an account and the module that `follow` left, which is lowered further and timed on these inputs."""
    data = json.dumps(_page_data(title, account, module, make_inputs), separators=(",", ":"))
    parts = {name: (files(__package__) / f"page.{name}").read_text("utf-8") for name in ("html", "css", "js")}
    # With no "<" in it, no name can end the element that holds the data. It goes in last, so nothing is replaced in it.
    page = parts["html"].replace("/*STYLE*/", parts["css"]).replace("/*SCRIPT*/", parts["js"])
    return page.replace("/*DATA*/", data.replace("<", "\\u003c"))
