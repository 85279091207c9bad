"""What may be left at the `loops` stage."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from xdsl.dialects.builtin import ModuleOp, TensorType, UnrankedTensorType
from xdsl.ir import Operation

from unspool.dialects.core import provenance
from unspool.dialects.core.errors import Diagnostic, Rejected

_DIALECTS = ("scf.", "memref.", "vector.", "arith.", "math.", "cf.", "func.")


def rejection(summary: str, refused: Iterable[tuple[Operation, str]]) -> Rejected:
    diagnostics = [Diagnostic(op, f"{provenance.describe(op)}: {op.name}: {reason}") for op, reason in refused]
    return Rejected(summary, diagnostics)


def has_tensors(op: Operation) -> bool:
    return any(isinstance(value.type, TensorType | UnrankedTensorType) for value in (*op.operands, *op.results))


def _illegal(parent: Operation, reasons: Mapping[Operation, str]) -> Iterator[tuple[Operation, str]]:
    for op in (op for region in parent.regions for block in region.blocks for op in block.ops):
        if op in reasons:
            yield op, reasons[op]
        elif has_tensors(op):
            yield op, "it works on tensors; run bufferize first"
        elif not op.name.startswith(_DIALECTS):
            yield op, "its dialect is not part of the loops stage"
        elif op.regions:
            yield from _illegal(op, reasons)


def check_loops_stage(module: ModuleOp, reasons: Mapping[Operation, str]) -> None:
    """Raise `Rejected` for every op that does not belong, with its reason from `reasons` if it has one."""
    if refused := list(_illegal(module, reasons)):
        raise rejection("cannot lower to loops", refused)
