"""`unspool-opt`: the counts of ops, in the layouts that `mlir-opt` gives them."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnregisteredOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from unspool.dialects.core.errors import printable
from unspool.dialects.core.walking import all_ops

_RULE = f"==={'-' * 73}==="


def _counts(ops: Iterable[Operation]) -> Counter[str]:
    return Counter(printable(op.op_name.data) if isinstance(op, UnregisteredOp) else op.name for op in ops)


def _table(counts: dict[str, int]) -> list[str]:
    """The dots of the names stand in one column."""
    names = [name.rpartition(".") if "." not in name else name.partition(".") for name in counts]
    left = max(len(dialect) for dialect, _, _ in names) + 2
    right = max(len(own) for _, _, own in names)
    rows = zip(names, counts.values())
    return [f"{dialect:>{left}}{dot:1}{own:<{right}} , {count}" for (dialect, dot, own), count in rows]


@dataclass(frozen=True)
class PrintOpStats(ModulePass):
    """Print how many ops of each name there are to standard error, as a table or as `json`."""

    name = "print-op-stats"

    json: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        counts = dict(sorted(_counts(all_ops(op)).items()))
        if self.json:
            print(json.dumps(counts, indent=2, separators=(",", " : ")), file=sys.stderr)
        else:
            print("Operations encountered:", "-" * 23, *_table(counts), sep="\n", file=sys.stderr)


class PassStatistics:
    """The ops that each pass of a pipeline has made and erased, over all the modules that it ran on."""

    def __init__(self) -> None:
        self._passes: dict[tuple[int, str], Counter[tuple[str, str]]] = {}

    @contextmanager
    def counting(self, position: int, current: ModulePass, module: ModuleOp) -> Iterator[None]:
        before = set(all_ops(module))
        yield
        after = set(all_ops(module))
        own = self._passes.setdefault((position, f"{type(current).__name__} ({current.name})"), Counter())
        for change, ops in (("erased", before - after), ("made", after - before)):
            own.update({(change, name): count for name, count in _counts(ops).items()})

    def __str__(self) -> str:
        lines = [_RULE, "... Pass statistics report ...".center(len(_RULE) + 1).rstrip(), _RULE]
        for (_, name), counts in self._passes.items():
            lines.append(name)
            lines += [f"  (S) {count} {change} {kind}" for (change, kind), count in sorted(counts.items())]
        return "\n".join(lines)
