"""An account as one self-contained page, with the stages side by side."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from io import StringIO
from typing import TYPE_CHECKING

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from unspool import pipeline
from unspool.dialects.core import kept
from unspool.dialects.core.errors import UnspoolError, printable
from unspool.frontends.mlir import printing
from unspool.inspection.explanation.account import Account
from unspool.inspection.explanation.report import headline

if TYPE_CHECKING:
    from unspool.runtime.values import ValueInfo

MakeInputs = Callable[[Sequence["ValueInfo"]], Mapping[str, object]]
_LONGEST_LINE = 4000
"""Only a function's signature, with a model's notes in it, comes near this."""
_PRODUCTS = re.compile(r"conv|matmul|gemm|einsum|attention|lstm|gru|rnn|\.linear$|mm$", re.IGNORECASE)
_PROFILING_SECONDS = 0.5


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


def _listing(name: str, module: ModuleOp, account: Account) -> dict[str, object]:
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


def _charged(account: Account, nodes: list[int]) -> list[int]:
    """The nodes that share a kernel's time equally: its products, which do nearly all its work, or else all."""
    products = [node for node in nodes if _PRODUCTS.search(account.nodes[node].op_type)]
    return products or nodes


def _kernels(module: ModuleOp, account: Account, make_inputs: MakeInputs) -> list[dict[str, object]]:
    """Each step of the compiled model, with its share of the run time."""
    from unspool.api.compiling import compile
    from unspool.inspection.profiling import profile

    model = compile(module, cache=False)
    steps = profile(model, make_inputs(model.inputs), _PROFILING_SECONDS)
    total = sum(step.seconds for step in steps) or 1.0
    kernels = []
    for site, seconds, *_ in steps:
        nodes = account.positions(site.nodes)
        timing = {"seconds": seconds, "share": seconds / total}
        kernels.append({"kind": site.kind, "nodes": nodes, "charged": _charged(account, nodes), **timing})
    return kernels


def _page_data(title: str, account: Account, module: ModuleOp, make_inputs: MakeInputs | None) -> dict[str, object]:
    stages = []
    kernels = []
    notes = [account.blocked] if account.blocked else []
    try:
        for stage in () if account.blocked else ("torch", "linalg", "loops"):
            if stage != "torch":
                pipeline.run_pipeline(module, stage)
            stages.append(_listing(stage, module, account))
        if stages and make_inputs and kept.declarations(module):
            notes.append("The model is not timed, since its kept ops have no functions here.")
        elif stages and make_inputs:
            kernels = _kernels(module, account, make_inputs)
    except UnspoolError as error:
        notes.append(f"{'The model could not be timed' if len(stages) == 3 else 'A stage is missing'}: {error}")
    groups = [
        {"kind": g.kind.name, "label": g.kind.value, "nodes": g.nodes, "by": g.rewrites, "text": headline(account, g)}
        for g in account.groups
    ]
    return {
        "title": printable(title),
        "source": "PyTorch" if account.is_of_program else "onnx",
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
