"""Recognises a sum of products by its body and its indexing maps, whatever op it came from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import bf16, f32, i8, i16
from xdsl.ir import Attribute, BlockArgument, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap

from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import BFLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, UINT8, DType
from unspool.dialects.core.errors import Refusal
from unspool.dialects.kernel import Packing
from unspool.passes.analysis.shapes import yielded
from unspool.passes.builders.nests import Nest
from unspool.passes.kernels.indexing import is_tensor
from unspool.passes.kernels.loop_nests import Loop, LoopNest, Read, estimate, trip_count
from unspool.passes.kernels.stored import Kernel
from unspool.passes.linalg_rewrites.operands import is_zeros

_FEWEST_CHANNELS_PER_TAP = 16
"""With fewer, testing whether a tap is in the padding costs more than a padded copy of the input."""
_MOST_TESTED_TAPS = 9
"""A window of this many taps is unrolled, so its tests for padding leave the innermost loop."""
FEWEST_ROWS_TO_PACK = 4
"""Packing weights at run time costs about as much as multiplying this many rows by them."""
PAIRED = (BFLOAT16, INT16)
"""The types of which an instruction multiplies two pairs, and adds both products to 32 bits."""
_NARROW_FACTORS: dict[tuple[type, Attribute], DType] = {
    (arith.ExtUIOp, i8): UINT8,
    (arith.ExtSIOp, i8): INT8,
    (arith.ExtSIOp, i16): INT16,
    (arith.ExtFOp, bf16): BFLOAT16,
}


class Factor(NamedTuple):
    operand: int
    dtype: DType
    scale: int | None = None
    zero: int | None = None
    """The operands with which bytes stand for `(byte - zero) * scale`."""


def factors(reduction: Nest) -> tuple[Factor, Factor] | None:
    """The two operands, if the op computes `sum += a * b`: in float32 or float64, or in int32 from 8-bit integers.

    In float32, each may be bytes with a scale. Both may be bfloat16, or both int16.
    """
    block = reduction.op.body.block
    total = yielded(block)[0].owner
    if len(reduction.outputs) != 1 or not any(reduction.reduces) or not isinstance(total, arith.AddfOp | arith.AddiOp):
        return None
    terms = [term.owner for term in total.operands if term is not block.args[-1]]
    if len(terms) != 1 or not isinstance(terms[0], arith.MulfOp | arith.MuliOp):
        return None
    a, b = (_scaled_or_plain(reduction, value) for value in terms[0].operands)
    if not a or not b or a.operand == b.operand:
        return None
    return (a, b) if a.dtype == b.dtype or {a.dtype, b.dtype}.isdisjoint(PAIRED) else None


def _operand(reduction: Nest, value: SSAValue) -> int | None:
    """The input tensor that a value of the body is an element of."""
    if not isinstance(value, BlockArgument) or value.block is not reduction.op.body.block:
        return None
    return value.index if value.index < len(reduction.inputs) and is_tensor(reduction.inputs[value.index]) else None


def _factor(reduction: Nest, value: SSAValue) -> Factor | None:
    dtype = elements.dtype_of(value.type)
    if dtype in (INT32, FLOAT32) and isinstance(widening := value.owner, arith.ExtSIOp | arith.ExtUIOp | arith.ExtFOp):
        value = widening.input
        narrow = _NARROW_FACTORS.get((type(widening), value.type))
        if narrow is None:
            return None
        dtype = narrow
    elif dtype not in (FLOAT32, FLOAT64):
        return None
    operand = _operand(reduction, value)
    return None if operand is None else Factor(operand, dtype)


def _scaled_or_plain(reduction: Nest, value: SSAValue) -> Factor | None:
    """As `_factor`, or `(byte - zero) * scale` in float32, with or without the zero."""
    if not isinstance(scaling := value.owner, arith.MulfOp) or value.type != f32:
        return _factor(reduction, value)
    number = scaling.lhs.owner
    zero = None
    if isinstance(number, arith.SubfOp) and (zero := _operand(reduction, number.rhs)) is not None:
        number = number.lhs.owner
    if not isinstance(number, arith.SIToFPOp | arith.UIToFPOp) or number.input.type != i8:
        return None
    operand = _operand(reduction, number.input)
    scale = _operand(reduction, scaling.rhs)
    if operand is None or scale is None:
        return None
    return Factor(operand, UINT8 if isinstance(number, arith.UIToFPOp) else INT8, scale, zero)


def pads_in_place(reduction: Nest) -> bool:
    """Whether a convolution should read its padding through guards, rather than from a copy."""
    if any(factor.scale is not None for factor in factors(reduction) or ()):
        return False
    shared = _plain_loops(reduction.maps[0]) & _plain_loops(reduction.maps[1])
    channels = [reduction.sizes[loop] for loop in shared if reduction.reduces[loop]]
    return all(isinstance(size, int) and size >= _FEWEST_CHANNELS_PER_TAP for size in channels)


def is_wide_window_of_bytes(reduction: Nest) -> bool:
    """Whether it is a depthwise convolution of bytes for which a padded copy costs less than a test at each tap."""
    pair = factors(reduction)
    if pair is None or pair[0].dtype.itemsize > 1 or pair[0].scale is not None:
        return False
    summed = {loop: size for loop, size in enumerate(reduction.sizes) if reduction.reduces[loop] and size != 1}
    shared = _plain_loops(reduction.maps[0]) & _plain_loops(reduction.maps[1])
    return shared.isdisjoint(summed) and estimate(dims.product(summed.values())) > _MOST_TESTED_TAPS


def _plain_loops(indexing: AffineMap) -> set[int]:
    return {index.position for index in indexing.results if isinstance(index, AffineDimExpr)}


@dataclass(frozen=True, eq=False)
class Product:
    """A sum of products, seen as a matrix product.

    The weights vary along `column` and the data does not; the data varies along `rows` and the weights do not. The
    remaining parallel loops are a batch.
    """

    kernel: Kernel
    reduction: Nest
    data: Factor
    weights: Factor
    column: Loop
    rows: list[Loop]
    batch: list[Loop]

    @property
    def nest(self) -> LoopNest:
        return self.kernel.nests[0]

    @property
    def sums(self) -> SSAValue:
        return self.reduction.op.results[0]

    @property
    def weights_tensor(self) -> SSAValue:
        return self.tensor(self.weights)

    @property
    def accumulates_in(self) -> DType:
        return elements.dtype_of(self.reduction.outputs[0].type)

    @property
    def has_constant_weights(self) -> bool:
        return self.kernel.is_constant(self.weights_tensor)

    @property
    def has_live_weights(self) -> bool:
        """Whether they come from the function's arguments and serve every row, as a layer's do in `torch.compile`."""
        return not self.batch and any(self.kernel.is_given(read.tensor) for read in self.weights_reads())

    def weights_reads(self, nest: LoopNest | None = None) -> list[Read]:
        return self.kernel.reads(self.weights_tensor, self.indices(self.weights, nest))

    @property
    def pays_to_pack(self) -> bool:
        return self.has_constant_weights or estimate(trip_count(self.rows)) >= FEWEST_ROWS_TO_PACK

    @property
    def parameters(self) -> list[int]:
        """The operands that hold the weights' scales and zero points, as far as they have any."""
        return [operand for operand in (self.weights.scale, self.weights.zero) if operand is not None]

    def data_scale(self, nest: LoopNest) -> Read | None:
        """Where the data's scale is in memory, if it has one that is read as it lies there."""
        if (operand := self.data.scale) is None:
            return None
        return self.kernel.source(self.reduction.inputs[operand], self.reduction.indices(operand, nest.point))

    def tensor(self, factor: Factor) -> SSAValue:
        return self.reduction.inputs[factor.operand]

    def indices(self, factor: Factor, nest: LoopNest | None = None) -> Shape:
        """The element of a factor that an iteration takes: of the kernel's nest, or of one that is made from it."""
        return self.reduction.indices(factor.operand, (nest or self.nest).point)

    def data_read(self, nest: LoopNest | None = None) -> Read | None:
        """Where the data is in memory, if it is read as it lies there."""
        return self.kernel.source(self.tensor(self.data), self.indices(self.data, nest))


def _is_read_whole(nest: LoopNest, shape: Shape, indices: Shape) -> bool:
    """Whether each axis is run through by a loop of its own. A lone window may leave part of an image unread."""
    sizes: dict[Dim, Dim] = {0: 1, **{loop.index: loop.size for loop in nest.loops}}
    moving = [index for index in indices if index != 0]
    return tuple(map(sizes.get, indices)) == shape and len(set(moving)) == len(moving)


def products_in(kernel: Kernel) -> Iterator[Product]:
    """Each way to see the kernel as a matrix product: either factor may be able to serve as the weights."""
    nest = kernel.nests[0]
    reduction = nest.reduction
    if reduction is None or (pair := factors(reduction)) is None:
        return
    if not nest.window or not is_zeros(reduction.outputs[0]):
        return
    for data, weights in (pair, pair[::-1]):
        indices = reduction.indices(weights.operand, nest.point)
        moves_weights = dims.symbols(*indices)
        moves_data = dims.symbols(*reduction.indices(data.operand, nest.point))
        columns = [loop for loop in nest.parallel if loop.symbol in moves_weights - moves_data]
        if not columns or any(loop.symbol not in moves_weights for loop in nest.window):
            continue
        if _is_read_whole(nest, kernel.body.indexing.shape(reduction.inputs[weights.operand]), indices):
            rows = [loop for loop in nest.parallel if loop.symbol not in moves_weights]
            batch = [loop for loop in nest.parallel if loop.symbol in moves_weights and loop is not columns[-1]]
            product = Product(kernel, reduction, data, weights, columns[-1], rows, batch)
            if _scales_fit(product):
                yield product


def _scales_fit(product: Product) -> bool:
    """Whether each scale serves one whole run of the last reduction loop, and the weights' scales are constant."""
    data = product.data
    weights = product.weights
    if weights.scale is None:
        return data.scale is None
    nest = product.nest
    *blocks, run = nest.window
    each_block = {product.column.index, *(loop.index for loop in blocks)}
    for operand in product.parameters:
        indices = product.reduction.indices(operand, nest.point)
        tensor = product.reduction.inputs[operand]
        is_whole = _is_read_whole(nest, product.kernel.body.indexing.shape(tensor), indices)
        if not (product.kernel.is_constant(tensor) and is_whole and set(indices) - {0} == each_block):
            return False
    if data.scale is not None:
        scales = product.data_scale(nest)
        if scales is None or scales.guards or {run.symbol, product.column.symbol} & dims.symbols(*scales.indices):
            return False
    is_data_plain = data.zero is None and data.dtype == (FLOAT32 if data.scale is None else INT8)
    return is_data_plain and product.has_constant_weights and not product.batch and len(blocks) < 2


def best_product(kernel: Kernel) -> Product | None:
    """The kernel as a matrix product, if register tiles would pay. A constant factor makes the better weights."""
    worthwhile = [product for product in products_in(kernel) if product.pays_to_pack]
    return max(worthwhile, key=lambda product: product.has_constant_weights, default=None)


def packed_product(kernel: Kernel, packing: Packing) -> Product:
    for product in products_in(kernel):
        if (product.weights.operand, product.column.number) == (packing.operand, packing.column):
            return product
    raise Refusal(f"it is no product with weights in operand {packing.operand} and columns along loop {packing.column}")
