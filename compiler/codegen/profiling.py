"""The profiling build: a time, a count of arithmetic and a count of bytes for each step of the main function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, StringAttr
from xdsl.ir import Operation

from unspool.codegen.buffers import byte_count
from unspool.codegen.function import Function
from unspool.dialects import provenance
from unspool.runtime.program import Site

KIND = "unspool.kind"
_OPERATIONS_PER_LANE = {"vector.fma": 2, "math.fma": 2, "vector.contract": 2, "vector.reduction": 1}
_OPERATIONS_PER_LANE |= {f"arith.{name}f": 1 for name in ("add", "sub", "mul", "div", "maximum", "minimum")}


class Profiler:
    def __init__(self) -> None:
        self.sites = [Site("between kernels", "", ())]

    def count(self, f: Function, ops: Sequence[Operation]) -> None:
        """Each trip through a block adds to a counter in a register, which costs next to nothing."""
        counted = (op for op in ops if op.name in _OPERATIONS_PER_LANE)
        operations = sum(_OPERATIONS_PER_LANE[op.name] * (f.type(op.operands[0]).lanes or 1) for op in counted)
        if operations:
            counter = f.counter("operations")
            so_far = f.let(f"load i64, ptr {counter}")
            f.do(f"store i64 {f.let(f'add i64 {so_far}, {operations}')}, ptr {counter}")

    def flush(self, f: Function) -> None:
        counter = f.counter("operations")
        f.call("void", "unspool_count", "ptr %context", f"i64 {f.let(f'load i64, ptr {counter}')}")
        f.do(f"store i64 0, ptr {counter}")

    @contextmanager
    def timing(self, f: Function, op: Operation) -> Iterator[None]:
        """Round an op of the main function's own block."""
        if not (op.regions or op.name in ("func.call", "memref.copy")):
            yield
            return
        self._lap(f, 0, "0")
        yield
        used = (value for inner in op.walk() for value in inner.operands if isinstance(value.type, MemRefType))
        moved = "0"
        for value in dict.fromkeys(used):
            if not op.is_ancestor(value.owner):
                moved = f.let(f"add i64 {moved}, {byte_count(f, value)}")
        self._lap(f, len(self.sites), moved)
        self.sites.append(_site(f, op))

    def _lap(self, f: Function, site: int, moved: str) -> None:
        self.flush(f)
        f.call("void", "unspool_lap", "ptr %context", f"i64 {site}", f"i64 {moved}")


def _site(f: Function, op: Operation) -> Site:
    calls = [inner for inner in op.walk() if isinstance(inner, func.CallOp)]
    name = kind = op.name
    if len(calls) == 1:
        name = calls[0].callee.string_value()
        found = f.unit.symbols[name].attributes.get(KIND)
        kind = found.data if isinstance(found, StringAttr) else "kernel"
    location = provenance.fused(inner.location for inner in [op, *calls])
    return Site(kind, name, tuple((origin.name, origin.op_type) for origin in provenance.origins(location)))
