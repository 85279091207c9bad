"""Structured linalg ops as loop nests, whose indexing maps are functions on `Dim`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from operator import add

from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

from unspool.dialects.core import dims
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Shape, Symbol
from unspool.dialects.core.errors import Refusal
from unspool.passes.analysis.shapes import Analysis


def evaluate_affine(expression: AffineExpr, point: Sequence[Dim], symbols: Sequence[Dim] = ()) -> Dim:
    match expression:
        case AffineDimExpr():
            return point[expression.position]
        case AffineSymExpr() if symbols:
            return symbols[expression.position]
        case AffineConstantExpr():
            return expression.value
        case AffineBinaryOpExpr():
            a = evaluate_affine(expression.lhs, point, symbols)
            b = evaluate_affine(expression.rhs, point, symbols)
            match expression.kind:
                case AffineBinaryOpKind.Add:
                    return a + b
                case AffineBinaryOpKind.Mul:
                    return a * b
                case AffineBinaryOpKind.Mod:
                    return a % b
                case AffineBinaryOpKind.FloorDiv:
                    return a // b
            return dims.ceildiv(a, b)
    raise Refusal("indexing maps with symbols are not supported")


def affine_map(loops: Sequence[Symbol], indices: Sequence[Dim]) -> AffineMap:
    """The map from `loops` to `indices`, which may use sums, constant factors and constant divisors."""

    def factor(atom: dims.Atom) -> AffineExpr:
        if isinstance(atom, dims.Call):
            return convert(atom.args[0]) // convert(atom.args[1])
        return AffineDimExpr(loops.index(atom))

    def convert(index: Dim) -> AffineExpr:
        for monomial in dims.terms(index):
            if (division := monomial and dims.arguments(monomial[0].dim, "floordiv")) and index == (
                division[0] % division[1]
            ):
                return convert(division[0]) % convert(division[1])
        parts = [factor(m[0]) * c if m else AffineConstantExpr(c) for m, c in dims.ordered_terms(index)]
        return reduce(add, parts) if parts else AffineConstantExpr(0)

    return AffineMap(len(loops), 0, tuple(map(convert, indices)))


class Nest:
    """A view of `linalg.generic`, or of a named op such as `linalg.fill`, on tensors or on buffers."""

    def __init__(self, op: LinalgStructuredOperation, analysis: Analysis) -> None:
        self.op = op
        self.inputs = list(op.inputs)
        self.outputs = list(op.outputs)
        self.maps = [attribute.data for attribute in op.get_indexing_maps()]
        """One for each input, then one for each output."""
        self.reduces = [kind.data == "reduction" for kind in op.get_iterator_types()]
        found: dict[int, Dim] = {}
        for operand, indexing in reversed(list(zip(op.operands, self.maps))):
            for size, index in zip(analysis.shape(operand) if indexing.results else (), indexing.results):
                if isinstance(index, AffineDimExpr) and (index.position not in found or isinstance(size, int)):
                    found[index.position] = size
        if len(found) < len(self.reduces):
            raise Refusal("no operand gives the size of one of the loops")
        self.sizes: Shape = tuple(found[loop] for loop in range(len(self.reduces)))

    def indices(self, operand: int, point: Sequence[Dim]) -> Shape:
        """The element of an operand, counted over inputs and then outputs, that an iteration uses."""
        return tuple(evaluate_affine(index, point) for index in self.maps[operand].results)

    def reads(self, operand: int) -> bool:
        """Whether the body uses the operand's elements, rather than only its shape."""
        return self.op.body.block.args[operand].first_use is not None

    def inline(self, elements: Sequence[SSAValue | None], point: Sequence[Dim]) -> list[SSAValue]:
        """Build one iteration on the given elements (None for those it does not read), and return what it yields."""
        builder = current()
        block = self.op.body.block
        mapping: dict[SSAValue, SSAValue] = {arg: given for arg, given in zip(block.args, elements) if given}
        *body, terminator = block.ops
        for op in body:
            if isinstance(op, IndexOp):
                mapping[op.result] = builder.index(point[op.dim.value.data])
            else:
                builder.insert(op.clone(mapping))
        return [mapping.get(value, value) for value in terminator.operands]


def reshape_groups(source: Sequence[Dim], target: Sequence[Dim]) -> list[tuple[range, range]] | None:
    """The finest runs of axes of two shapes that hold equally many elements, or None if that cannot be proved."""
    if not source or not target:
        return [] if dims.product(source) == dims.product(target) else None
    if dims.product(source) != dims.product(target) or 0 in source:
        return None
    ends = {dims.product(target[:end]): end for end in range(len(target), 0, -1)}
    cuts = [(0, 0)]
    for end in range(1, len(source)):
        other = ends.get(dims.product(source[:end]))
        if other is not None and cuts[-1][1] < other < len(target):
            cuts.append((end, other))
    cuts.append((len(source), len(target)))
    return [(range(a, c), range(b, d)) for (a, b), (c, d) in pairwise(cuts)]
