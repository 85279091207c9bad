"""Products of widened bytes, as products of the bytes themselves, which processors have instructions for.

The sum of `(a - p)(b - q)` is that of `ab`, less `p` times that of `b`, less `q` times that of `a`, plus `pq` for each
term. Upstream's quantised ops subtract inside the product, and torch-mlir in ops of their own before it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType, TensorType, i8, i32
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineMap

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.elements import INT32, MOST_BYTE_PRODUCTS, UINT8, DType
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import yielded
from unspool.passes.builders.nests import Nest, evaluate_affine
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_builder.structured import accumulate, read, tabulate
from unspool.passes.linalg_rewrites.editing import Editor, is_constant
from unspool.passes.linalg_rewrites.generics import Access, accesses, is_product, reduced_loops

_MOST_STEPS = 12
"""From a factor back to its bytes: casts, a subtraction, a broadcast, and the arguments between them."""


class _Integers(NamedTuple):
    """A tensor or a scalar, indexed by the product's loops, less a zero point."""

    access: Access
    dtype: DType
    zero_point: _Integers | None = None


def _traced(value: SSAValue, op: LinalgStructuredOperation, loops: AffineMap, steps: int = 0) -> _Integers:
    """What a value in the body of `op` is. `loops` gives the loops of `op` from those of the product."""
    require(steps < _MOST_STEPS, "it is computed in many steps")
    owner = value.owner
    if isinstance(owner, arith.ExtSIOp | arith.ExtUIOp) and owner.parent_op() is op:
        inner = _traced(owner.input, op, loops, steps + 1)
        if isinstance(owner, arith.ExtSIOp):
            return inner
        require(owner.input.type == i8 and inner.zero_point is None, "a wide value is read without its sign")
        return inner._replace(dtype=UINT8)
    if isinstance(owner, arith.SubiOp) and owner.parent_op() is op:
        x, zero_point = (_traced(term, op, loops, steps + 1) for term in owner.operands)
        is_plain = x.zero_point is None and zero_point.zero_point is None
        require(is_plain and elements.dtype_of(value.type).itemsize >= 4, "the difference may wrap")
        return x._replace(zero_point=zero_point)
    if not isinstance(value, BlockArgument) or value.block is not op.body.block:
        require(not op.is_ancestor(owner), "it is computed otherwise")
        return _Integers(Access(value, AffineMap(loops.num_dims, 0, ())), elements.dtype_of(value.type))

    own = accesses(op)[value.index]
    access = Access(own.value, own.indexing.compose(loops))
    if value.type != i8 and _is_elementwise(producer := own.value.owner):
        assert isinstance(producer, LinalgStructuredOperation)
        return _traced(yielded(producer.body.block)[0], producer, access.indexing, steps + 1)
    return _Integers(access, elements.dtype_of(value.type))


def _is_elementwise(op: object) -> bool:
    if not isinstance(op, LinalgStructuredOperation) or len(op.results) != 1:
        return False
    return accesses(op)[-1].loops == list(range(len(reduced_loops(op))))


def _factors(op: LinalgStructuredOperation) -> list[_Integers]:
    total = yielded(op.body.block)[0].owner
    assert isinstance(total, Operation)
    (product,) = (term.owner for term in total.operands if isinstance(term.owner, arith.MuliOp))
    return [_traced(factor, op, AffineMap.identity(len(reduced_loops(op)))) for factor in product.operands]


def _without_zeros(editor: Editor, x: _Integers) -> _Integers:
    if x.zero_point and is_constant(value := x.zero_point.access.value):
        return x if editor.analysis.tensor(value).constant("a zero point").any() else x._replace(zero_point=None)
    return x


def multiply_bytes(editor: Editor, op: Operation) -> None:
    if not is_product(op) or not isinstance(element := elements.element_of(op.results[0].type), IntegerType):
        return
    assert isinstance(op, LinalgStructuredOperation)
    a, b = (_without_zeros(editor, factor) for factor in _factors(op))
    zero_points = [x.zero_point for x in (a, b) if x.zero_point]
    is_direct = {a.access.value, b.access.value} <= set(op.inputs) and element == i32 and not zero_points
    are_bytes = all(x.dtype.itemsize == 1 and isinstance(x.access.value.type, TensorType) for x in (a, b))
    require(are_bytes and element.bitwidth >= 32 and not is_direct, "it is no product of widened bytes")

    nest = Nest(op, editor.analysis)
    kept = nest.reduces.count(False)
    require(accesses(op)[-1].loops == list(range(kept)), "its result is transposed")
    require(all(max(x.access.indexing.used_dims(), default=-1) < kept for x in zero_points), "a zero point varies")
    terms = dims.product(nest.sizes[kept:])
    # A zero point of the other sign would make a difference of nine bits.
    has_byte_differences = all(x.zero_point is None or x.zero_point.dtype == x.dtype for x in (a, b))
    fits = has_byte_differences and dims.bounds(terms)[1] <= MOST_BYTE_PRODUCTS
    require(element == i32 or fits, "its sums may not fit in 32 bits")
    require(0 not in nest.sizes, "it is empty")

    editor.builder.before(op)
    start = editor.analysis.tensor(op.operands[-1])
    sums = _Sums(editor, nest.sizes, kept)
    products = sums.of(a, b)
    corrections = [(x.zero_point, sums.of(other)) for x, other in ((a, b), (b, a)) if x.zero_point]

    def total(at: Shape) -> Scalar:
        y = products(at)
        for zero_point, other_sums in corrections:
            y = y - sums.element(zero_point, at) * other_sums(at)
        if len(zero_points) == 2:
            y = y + sums.element(zero_points[0], at) * sums.element(zero_points[1], at) * Scalar.of(terms, INT32)
        return read(start, at) + y.to(start.dtype)

    editor.replace_op(op, [tabulate(start.shape, total)])


class _Sums:
    """Builds sums over the reduced loops of a product, which follow its `kept` others."""

    def __init__(self, editor: Editor, sizes: Shape, kept: int) -> None:
        self._editor = editor
        self._sizes = sizes
        self._kept = kept

    def element(self, x: _Integers, point: Sequence[dims.Dim]) -> Scalar:
        value, indexing = x.access
        if not isinstance(value.type, TensorType):
            return Scalar(value, x.dtype).to(INT32)
        tensor = Tensor(x.dtype, self._editor.shape(value), value)
        return read(tensor, [evaluate_affine(index, point) for index in indexing.results]).to(INT32)

    def of(self, *factors: _Integers) -> Callable[[Shape], Scalar]:
        """The way to read the sums of one factor, or of the product of two. They vary along only the factors' loops."""
        if len(factors) == 1 and is_constant(factors[0].access.value) and None not in factors[0].access.loops:
            return self._of_constant(*factors)
        used = {loop for x in factors for loop in x.access.indexing.used_dims()}
        loops = [loop for loop in range(self._kept) if loop in used]

        def step(at: Shape, tap: Shape, so_far: Scalar) -> Scalar:
            given = dict(zip(loops, at))
            point = [*(given.get(loop, 0) for loop in range(self._kept)), *tap]
            first, *second = (self.element(x, point) for x in factors)
            return so_far + (first * second[0] if second else first)

        shape = [self._sizes[loop] for loop in loops]
        (sums,) = accumulate(shape, self._sizes[self._kept :], [Scalar.of(0, INT32)], step)
        return lambda at: read(sums, [at[loop] for loop in loops])

    def _of_constant(self, x: _Integers) -> Callable[[Shape], Scalar]:
        loops = [loop for loop in x.access.loops if loop is not None]
        reduced = sorted(loop for loop in loops if loop >= self._kept)
        require(reduced == list(range(self._kept, len(self._sizes))), "its weights repeat within a sum")
        values = self._editor.analysis.tensor(x.access.value).constant("the weights").view(x.dtype)
        sums = torch.constant(values.sum(tuple(map(loops.index, reduced)), INT32))
        return lambda at: read(sums, [at[loop] for loop in loops if loop < self._kept])
