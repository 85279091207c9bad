"""Indices and conditions that differ from one lane of a vector to the next."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import VectorType, i1, i8
from xdsl.ir import Attribute, SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import INDEX, current
from unspool.dialects.core.dims import Dim, Symbol
from unspool.passes.builders.scalars import Scalar, in_lanes


class Lanes:
    """The lanes of a vector, as a symbol. An index that does not contain it is the same in every lane."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.symbol = Symbol("lane", limit=count)
        self.index: Dim = self.symbol.dim if count > 1 else 0

    def of_vector(self, number: Dim) -> Dim:
        """The indices that one of a row of vectors holds."""
        return number * self.count + self.index

    def vector_of(self, element: Attribute) -> Attribute:
        return elements.vector_type(element, self.count) if self.count > 1 else element


class LaneArithmetic:
    """Builds a `Dim` as a scalar where all lanes agree, and as a vector where they do not. It serves one block."""

    def __init__(self, lanes: Lanes) -> None:
        self.lanes = lanes
        self._vectors: dict[Symbol, SSAValue] = {}
        """The symbols that stand for a vector of computed indices."""
        self._tables: set[Dim] = set()
        self._built: dict[Dim, Scalar] = {}

    def as_dim(self, value: SSAValue, *, from_table: bool = False) -> Dim:
        """Indices are `from_table` if the same ones serve row after row."""
        symbol = Symbol("index", dims.INT64_MIN, dims.INT64_MAX, source=value)
        if isinstance(value.type, VectorType):
            self._vectors[symbol] = value
            if from_table:
                self._tables.add(symbol.dim)
        return symbol.dim

    def varies(self, dim: Dim) -> bool:
        symbols = dims.symbols(dim)
        return self.lanes.symbol in symbols or not symbols.isdisjoint(self._vectors)

    def is_from_table(self, dim: Dim) -> bool:
        return dim in self._tables

    def bytes_of(self, dim: Dim) -> SSAValue | None:
        """The vector of unsigned bytes that computed indices are widened from, if they are."""
        atom = dims.as_atom(dim)
        cast = self._vectors[atom].owner if isinstance(atom, Symbol) and atom in self._vectors else None
        widening = cast.input.owner if isinstance(cast, arith.IndexCastOp) else None
        is_of_bytes = isinstance(widening, arith.ExtUIOp) and elements.element_of(widening.input.type) == i8
        return widening.input if isinstance(widening, arith.ExtUIOp) and is_of_bytes else None

    def split(self, dim: Dim) -> tuple[Dim, Dim]:
        """The part of an index that is the same in every lane, and the rest."""
        terms = dims.terms(dim).items()
        varying = dims.from_terms({monomial: factor for monomial, factor in terms if self._any_varies(monomial)})
        return dim - varying, varying

    def _any_varies(self, monomial: dims.Monomial) -> bool:
        return any(self.varies(atom.dim) for atom in monomial)

    def by_lane(self, dim: Dim) -> list[int] | None:
        """The value in each lane, if it depends on nothing else."""
        if dims.symbols(dim) != {self.lanes.symbol}:
            return None
        values = (dims.substitute(dim, {self.lanes.symbol: lane}) for lane in range(self.lanes.count))
        return [value for value in values if isinstance(value, int)]

    def constants(self, values: Sequence[int], element: Attribute) -> SSAValue:
        array = np.array(values, elements.dtype_of(element))
        return current().constant(elements.dense(array, self.lanes.vector_of(element)))

    def index(self, dim: Dim) -> Scalar:
        if not self.varies(dim):
            return Scalar(current().index(dim))
        if (values := self.by_lane(dim)) is not None:
            return Scalar(self.constants(values, INDEX))
        if dim not in self._built:
            self._built[dim] = self._varying_index(dim)
        return self._built[dim]

    def _varying_index(self, dim: Dim) -> Scalar:
        same, varying = self.split(dim)
        if same != 0:
            return self.index(varying) + self.index(same)
        atom = dims.as_atom(dim)
        if atom is None:
            return self._polynomial(dim)
        if isinstance(atom, Symbol):
            return Scalar(self._vectors[atom])
        assert isinstance(atom, dims.Call)
        return self._call(atom)

    def _polynomial(self, dim: Dim) -> Scalar:
        terms = dims.ordered_terms(dim)
        if len(terms) > 1:
            return reduce(operator.add, (self.index(dims.from_terms(dict([term]))) for term in terms))
        ((monomial, coefficient),) = terms
        varying = next(atom for atom in monomial if self.varies(atom.dim))
        others = list(monomial)
        others.remove(varying)
        return self.index(varying.dim) * self.index(dims.from_terms({tuple(others): coefficient}))

    def _call(self, call: dims.Call) -> Scalar:
        match call.kind, call.args:
            case "floordiv", (a, b):
                operands = in_lanes(self.index(a).value, self.index(dims.maximum(b, 1)).value)
                division = arith.DivUIOp if dims.bounds(a)[0] >= 0 else arith.FloorDivSIOp
                return Scalar(current().value(division, operands, operands[0].type))
            case "min", (a, b):
                return self.index(a).minimum(self.index(b))
            case "max", (a, b):
                return self.index(a).maximum(self.index(b))
            case "where", (condition, a, b):
                return self.condition(condition).where(self.index(a), self.index(b))
            case "broadcast", (first, *rest):
                return self.index(first).eq(1).where(self.index(dims.broadcast(*rest)), self.index(first))
        return self.condition(call.dim).where(self.index(1), 0)

    def condition(self, dim: Dim) -> Scalar:
        if not self.varies(dim):
            return Scalar(current().condition(dim))
        if (values := self.by_lane(dim)) is not None:
            return Scalar(self.constants(values, i1))
        for kind, compare in (("non_negative", operator.ge), ("is_zero", Scalar.eq)):
            for difference in dims.arguments(dim, kind):
                same, varying = self.split(difference)
                return compare(self.index(varying), self.index(-same))
        match dims.arguments(dim, "where"):
            case (first, second, 0):
                return self.condition(first) & self.condition(second)
        return self.index(dim).ne(0)

    def all_of(self, conditions: Sequence[Dim]) -> SSAValue:
        # Conditions are joined from the outermost loop inwards, so that each step can be hoisted.
        uniform = [condition for condition in conditions if not self.varies(condition)]
        uniform.sort(key=current().depth_of_dim)
        joined = (dims.all_of(*uniform), *filter(self.varies, conditions))
        parts = [self.condition(condition) for condition in joined if condition != 1]
        return reduce(operator.and_, parts).value if parts else current().condition(1)
