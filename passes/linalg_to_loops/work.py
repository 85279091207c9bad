"""An estimate of how many instructions a block runs, as a size that is known before it starts."""

from __future__ import annotations

import math
from collections.abc import Mapping

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import VectorType
from xdsl.ir import Block, Operation, SSAValue

from unspool.dialects.core import dims
from unspool.dialects.core.builder import INDEX
from unspool.dialects.core.dims import Atom, Call, Dim, Symbol
from unspool.dialects.core.walking import all_ops
from unspool.dialects.repairs.missing_ops import ContractOp
from unspool.passes.analysis.shapes import Analysis, is_known_outside
from unspool.passes.targets.processors import CACHE_LINE

_GUESSED_TRIPS = 64
"""For a loop whose length depends on data."""
_MEANINGFUL_BOUND = 2**24
"""A larger bound of a size comes from the width of integers, not from the program."""
_LIBRARY_CALL = 20
"""About the instructions that the C library takes for one sine or power."""
_LINE_ACCESS = 6
"""About the instructions that could run while a cache line comes from the second cache, or goes there."""
_VECTOR_ACCESSES = ("vector.load", "vector.store", "vector.maskedload", "vector.maskedstore")
_FREE = ("arith.constant", "scf.yield", "scf.reduce")
_INDEX_ARITHMETIC = ("arith.addi", "arith.subi", "arith.muli")
_CHEAP_MATH = ("math.abs", "math.fma", "math.copysign", "math.floor", "math.ceil", "math.round", "math.trunc")


class Work:
    """Estimates for the blocks of one function. `callees` holds the work of one call of other functions."""

    def __init__(self, function: func.FuncOp, lanes: int, callees: Mapping[str, int]) -> None:
        self.analysis = Analysis(function)
        self._lanes = lanes
        self._callees = callees
        self._ranges: dict[Atom, tuple[Dim, Dim]] = {}
        for op in all_ops(function):
            for index, start, stop, _ in _loops(op):
                low = self.analysis.size(start)
                limit = self.analysis.size(stop)
                symbol = Symbol("i", dims.bounds(low)[0], dims.INT64_MAX, limit=limit, source=index)
                self.analysis.record(index, symbol.dim)
                self._ranges[symbol] = low, limit - 1

    def trips(self, start: SSAValue, stop: SSAValue, step: SSAValue) -> Dim:
        return dims.ceildiv(self.analysis.size(stop) - self.analysis.size(start), self.analysis.size(step))

    def of_block(self, block: Block, scope: Operation) -> Dim:
        """The work of one run of `block`, in terms of what is defined outside `scope`."""
        return dims.total(self._of_op(op, scope) for op in block.ops)

    def _of_op(self, op: Operation, scope: Operation) -> Dim:
        if op.regions:
            # Both branches of an `scf.if` count: a bound that is cheap to compute matters more than a tight one.
            inside = dims.total(self.of_block(block, scope) for region in op.regions for block in region.blocks)
            if loops := _loops(op):
                return inside * dims.product(self._at_most(self.trips(*limits), scope) for _, *limits in loops)
            return inside * (1 if isinstance(op, scf.IfOp) else _GUESSED_TRIPS)
        if op.name in _FREE:
            return 0
        if op.name in _INDEX_ARITHMETIC and op.results[0].type is INDEX:
            return 1  # Half of a kernel's ops are these, so they skip the tests below.
        if isinstance(op, func.CallOp):
            return self._callees.get(op.callee.root_reference.data, _MEANINGFUL_BOUND)
        if isinstance(op, memref.CopyOp):
            return self._at_most(dims.product(self.analysis.shape(op.source)), scope) // self._lanes + 1
        if op.name in _VECTOR_ACCESSES:
            return dims.ceildiv(_bytes_accessed(op) * _LINE_ACCESS, CACHE_LINE)
        sizes = [v.type.element_count() for v in (*op.operands, *op.results) if isinstance(v.type, VectorType)]
        # Each axis of a matrix product occurs in two of its three operands.
        count = math.isqrt(math.prod(sizes[:3])) if isinstance(op, ContractOp) else max(sizes, default=1)
        if op.name.startswith("math.") and not op.name.startswith((*_CHEAP_MATH, "math.sqrt")):
            return _LIBRARY_CALL * count
        return dims.ceildiv(count, self._lanes)

    def _at_most(self, count: Dim, scope: Operation) -> Dim:
        if is_known_outside(count, scope):
            return dims.maximum(count, 0)
        if (bound := dims.bounds(count)[1]) < _MEANINGFUL_BOUND:
            return max(bound, 0)
        found = self._extreme(count, scope, upper=True)
        return _GUESSED_TRIPS if found is None else dims.maximum(found, 0)

    def _extreme(self, dim: Dim, scope: Operation, *, upper: bool) -> Dim | None:
        """A bound of `dim` over all iterations, taking its factors as non-negative; None if it depends on data."""
        result: Dim = 0
        for monomial, coefficient in dims.terms(dim).items():
            term: Dim = coefficient
            for atom in monomial:
                factor = self._of_atom(atom, scope, upper=upper == (coefficient > 0))
                if factor is None:
                    return None
                term *= factor
            result += term
        return result

    def _of_atom(self, atom: Atom, scope: Operation, *, upper: bool) -> Dim | None:
        if is_known_outside(atom.dim, scope):
            return atom.dim
        if atom in self._ranges:
            first, last = self._ranges[atom]
            return self._extreme(last if upper else first, scope, upper=upper)
        if isinstance(atom, Call) and atom.kind in ("min", "max", "floordiv"):
            is_division = atom.kind == "floordiv"
            a = self._extreme(atom.args[0], scope, upper=upper)
            b = self._extreme(atom.args[1], scope, upper=upper != is_division)  # A quotient falls as its divisor grows.
            if a is not None and b is not None:
                if is_division:
                    return a // dims.maximum(b, 1)
                return dims.minimum(a, b) if atom.kind == "min" else dims.maximum(a, b)
            if atom.kind == ("min" if upper else "max"):
                return b if a is None else a  # Either operand bounds a minimum from above.
        bound = atom.high if upper else atom.low
        return bound if abs(bound) < _MEANINGFUL_BOUND else None


def _bytes_accessed(op: Operation) -> int:
    """The widest of its vectors is the data, since a mask has a byte for each lane at most."""
    vectors = [found for found in (*op.operand_types, *op.result_types) if isinstance(found, VectorType)]
    return max(found.element_count() * _element_bytes(found) for found in vectors)


def _element_bytes(vector: VectorType) -> int:
    return math.ceil(getattr(vector.element_type, "bitwidth", 64) / 8)  # An index has no width of its own.


def _loops(op: Operation) -> list[tuple[SSAValue, SSAValue, SSAValue, SSAValue]]:
    """The index, start, stop and step of each counted loop that `op` is."""
    if not op.regions:
        return []
    if isinstance(op, scf.ParallelOp):
        return list(zip(op.body.block.args, op.lowerBound, op.upperBound, op.step))
    if isinstance(op, scf.ForOp) and op.lb.type == INDEX:
        return [(op.body.block.args[0], op.lb, op.ub, op.step)]
    return []
