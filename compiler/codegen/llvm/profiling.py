"""The profiling build: a time, a count of arithmetic and a count of bytes for each step of the main function."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, StringAttr
from xdsl.ir import Operation

from unspool.codegen.llvm.buffers import byte_count
from unspool.codegen.llvm.function import Function
from unspool.dialects.core import kept, provenance, signature
from unspool.runtime.program import Site

_BETWEEN_KERNELS = 0
"""The site that is charged with whatever no step is."""


@contextmanager
def timing(f: Function, op: Operation) -> Iterator[None]:
    """Round an op of the main function's own block. It does nothing unless this is a profiling build."""
    is_a_step = op.regions or op.name in ("func.call", "memref.copy")
    if not (f.unit.is_profiled and is_a_step):
        yield
        return
    _lap(f, _BETWEEN_KERNELS, "0")
    yield
    touched = _bytes_touched(f, op)
    if any(_has_hidden_accesses(f, inner) for inner in op.walk()):
        f.add_to_counter("accessed", touched)
    _lap(f, len(f.unit.sites), touched)
    f.unit.sites.append(_site(f, op))


def _has_hidden_accesses(f: Function, op: Operation) -> bool:
    return op.name == "memref.copy" or (isinstance(op, func.CallOp) and op.callee.string_value() in f.unit.kept)


def _bytes_touched(f: Function, op: Operation) -> str:
    used = (value for inner in op.walk() for value in inner.operands if isinstance(value.type, MemRefType))
    total = "0"
    for value in dict.fromkeys(used):
        if not op.is_ancestor(value.owner):
            total = f.let(f"add i64 {total}, {byte_count(f, value)}")
    return total


def _lap(f: Function, site: int, moved: str) -> None:
    f.report_operations()
    f.call("void", "unspool_lap", "ptr %context", f"i64 {site}", f"i64 {moved}")


def _site(f: Function, op: Operation) -> Site:
    calls = [inner for inner in op.walk() if isinstance(inner, func.CallOp)]
    name = kind = op.name
    if len(calls) == 1:
        name = calls[0].callee.string_value()
        attributes = f.unit.symbols[name].attributes
        found = attributes.get(signature.KIND, attributes.get(kept.KEPT))
        kind = found.data if isinstance(found, StringAttr) else "kernel"
    location = provenance.fused(inner.location for inner in [op, *calls])
    return Site(kind, name, tuple((origin.name, origin.op_type) for origin in provenance.origins(location)))
