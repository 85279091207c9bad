"""Recognises a sum of products by its body and its indexing maps, whatever op it came from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.linalg.ops import FillOp
from xdsl.ir import BlockArgument, SSAValue
from xdsl.ir.affine import AffineDimExpr

from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import FLOAT32, FLOAT64, INT32, DType
from unspool.passes.analysis.shapes import yielded
from unspool.passes.builders.nests import Nest
from unspool.passes.tuning.indexing import is_tensor
from unspool.passes.tuning.kernels import Loop, Stage, constant_array, estimate, has_seven_bits

_FEWEST_CHANNELS_PER_TAP = 16
"""With fewer, testing whether a tap is in the padding costs more than a padded copy of the input."""
_FEWEST_ROWS_TO_PACK = 4
"""Packing weights at run time costs about as much as multiplying this many rows by them."""


class Factor(NamedTuple):
    operand: int
    dtype: DType


def factors(nest: Nest) -> tuple[Factor, Factor] | None:
    """The two operands, if the op computes `sum += a * b` in float32 or float64, or in int32 from 8-bit integers."""
    block = nest.op.body.block
    total = yielded(block)[0].owner
    if len(nest.outputs) != 1 or not any(nest.reduces) or not isinstance(total, arith.AddfOp | arith.AddiOp):
        return None
    terms = [term.owner for term in total.operands if term is not block.args[-1]]
    if len(terms) != 1 or not isinstance(terms[0], arith.MulfOp | arith.MuliOp):
        return None
    a, b = (_factor(nest, value) for value in terms[0].operands)
    return (a, b) if a and b and a.operand != b.operand else None


def _factor(nest: Nest, value: SSAValue) -> Factor | None:
    dtype = elements.dtype_of(value.type)
    if dtype == INT32 and isinstance(cast := value.owner, arith.ExtSIOp | arith.ExtUIOp):
        value = cast.input
        dtype = elements.UINT8 if isinstance(cast, arith.ExtUIOp) else elements.INT8
        if elements.dtype_of(value.type) != np.int8:
            return None
    elif dtype not in (FLOAT32, FLOAT64):
        return None
    is_input = isinstance(value, BlockArgument) and value.block is nest.op.body.block and value.index < len(nest.inputs)
    return Factor(value.index, dtype) if is_input and is_tensor(nest.inputs[value.index]) else None  # type: ignore[attr-defined]


def pads_in_place(nest: Nest) -> bool:
    """Whether a convolution should read its padding through guards, rather than from a copy."""
    plain = [
        {index.position for index in indexing.results if isinstance(index, AffineDimExpr)} for indexing in nest.maps
    ]
    channels = [nest.sizes[loop] for loop in plain[0] & plain[1] if nest.reduces[loop]]
    return not channels or all(isinstance(size, int) and size >= _FEWEST_CHANNELS_PER_TAP for size in channels)


@dataclass(frozen=True)
class Product:
    """A sum of products, seen as a matrix product.

    The weights vary along `column` and the other factor does not; the other factor varies along `rows` and the weights
    do not. The remaining parallel loops are a batch.
    """

    stage: Stage
    nest: Nest
    data: Factor
    weights: Factor
    column: Loop
    rows: list[Loop]
    batch: list[Loop]

    @property
    def accumulates_in(self) -> DType:
        return elements.dtype_of(self.nest.outputs[0].type)

    @property
    def pairs_fit(self) -> bool:
        """Whether it multiplies bytes, and any two of its products sum to a 16-bit integer."""
        return self.weights.dtype == elements.INT8 and has_seven_bits(self.tensor(self.weights))

    def tensor(self, factor: Factor) -> SSAValue:
        return self.nest.inputs[factor.operand]

    def indices(self, factor: Factor) -> Shape:
        return self.nest.indices(factor.operand, self.stage.point)


def _starts_at_zero(nest: Nest) -> bool:
    fill = nest.outputs[0].owner
    start = fill.inputs[0].owner if isinstance(fill, FillOp) else None
    return isinstance(start, arith.ConstantOp) and start.value.value.data == 0  # type: ignore[union-attr]


def _is_read_whole(stage: Stage, weights: SSAValue, indices: Shape) -> bool:
    """Whether each axis is run through by a loop of its own. A lone window may leave part of an image unread."""
    sizes: dict[Dim, Dim] = {0: 1, **{loop.index: loop.size for loop in stage.loops}}
    moving = [index for index in indices if index != 0]
    covered = tuple(map(sizes.get, indices)) == stage.kernel.indexing.shape(weights)
    return covered and len(set(moving)) == len(moving)


def product_of(stage: Stage, packed: bool = False) -> Product | None:
    """The stage as a matrix product, if register tiles would pay; with `packed`, only once its weights are packed."""
    nest = stage.reduction
    if nest is None or (pair := factors(nest)) is None or not stage.window or not _starts_at_zero(nest):
        return None
    choices: list[tuple[bool, int, Product]] = []
    for data, weights in (pair, pair[::-1]):
        own, other = (nest.indices(factor.operand, stage.point) for factor in (weights, data))
        varying = dims.symbols(*own)
        columns = [loop for loop in stage.parallel if loop.symbol in varying - dims.symbols(*other)]
        rows = [loop for loop in stage.parallel if loop.symbol not in varying]
        if not columns or any(loop.symbol not in varying for loop in stage.window):
            continue
        batch = [loop for loop in stage.parallel if loop.symbol in varying and loop != columns[-1]]
        product = Product(stage, nest, data, weights, columns[-1], rows, batch)
        constant = constant_array(product.tensor(weights)) is not None
        if packed:
            usable = panel_width(product) is not None
        else:
            usable = _is_read_whole(stage, product.tensor(weights), own)
            usable &= constant or estimate(dims.product(loop.size for loop in rows)) >= _FEWEST_ROWS_TO_PACK
        if usable:
            choices.append((not constant, len(choices), product))
    return min(choices)[2] if choices else None


def panel_width(product: Product) -> int | None:
    """How many columns lie side by side in the weights, if they are packed as `pack-weights` packs them."""
    grouped = product.weights.dtype.itemsize == 1
    shape = product.stage.kernel.indexing.shape(product.tensor(product.weights))
    results = product.nest.maps[product.weights.operand].results
    if len(shape) < 3 + grouped or not isinstance(width := shape[-1 - grouped], int):
        return None
    is_packed = "mod" in str(results[-1 - grouped]) and product.indices(product.weights)[-1 - grouped] == (
        product.column.index % width
    )
    return width if is_packed else None
