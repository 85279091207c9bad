"""The lines of `ops.py`: single ops, each at a few sizes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

_random = np.random.default_rng(0)


@dataclass
class Given:
    """An input of the model. The sizes of its `open` axes are left out of its type, in the open form of a line."""

    array: np.ndarray
    open: tuple[int, ...] | None = None
    """By default all of them."""
    shares_names: bool = True
    """Whether its open sizes have the names of those of other inputs that are as long."""


@dataclass
class Case:
    op: str
    inputs: list[Given | np.ndarray | None]
    """A plain array is a constant."""
    attributes: dict = field(default_factory=dict)
    note: str = ""
    outputs: int = 1
    opset: int = 23


def weights(*shape: int, dtype: type = np.float32) -> np.ndarray:
    if np.issubdtype(dtype, np.integer):
        return _random.integers(-60 if np.issubdtype(dtype, np.signedinteger) else 1, 60, shape).astype(dtype)
    return _random.standard_normal(shape, np.float32).astype(dtype)


def data(*shape: int, dtype: type = np.float32, open: tuple[int, ...] | None = None) -> Given:
    return Given(weights(*shape, dtype=dtype), open)


def between(low: float, high: float, *shape: int, open: tuple[int, ...] | None = None) -> Given:
    return Given(_random.uniform(low, high, shape).astype(np.float32), open)


def below(limit: int, *shape: int, dtype: type = np.int64) -> Given:
    return Given(_random.integers(0, limit, shape).astype(dtype))


def image(*shape: int, dtype: type = np.float32) -> Given:
    """Its channels are never open."""
    return data(*shape, dtype=dtype, open=(0, *range(2, len(shape))))


def ints(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


def number(value: float, dtype: type = np.float32) -> np.ndarray:
    return np.array(value, dtype)


_UNARY = "Abs Neg Relu Sign Ceil Floor Round Exp Erf Tanh Sigmoid Sin Cos Tan Atan Sinh Cosh Asinh Softplus Softsign"
_UNARY += " Elu Selu Celu LeakyRelu ThresholdedRelu HardSigmoid HardSwish Mish Gelu Shrink IsNaN IsInf Identity"
_REDUCTIONS = "Sum Mean Max Min Prod L1 L2 SumSquare LogSum LogSumExp"


def elementwise(*shape: int) -> Iterator[Case]:
    x = data(*shape)
    positive = between(0.1, 4, *shape)
    flags = below(2, *shape, dtype=bool)
    whole = data(*shape, dtype=np.int32)
    yield from (Case(op, [x]) for op in _UNARY.split())
    yield from (Case(op, [positive]) for op in ("Log", "Sqrt", "Reciprocal"))
    yield from (Case(op, [between(-0.99, 0.99, *shape)]) for op in ("Asin", "Acos", "Atanh"))
    yield Case("Acosh", [between(1, 9, *shape)])
    yield Case("Clip", [x, number(-1), number(1)])
    for op in ("Add", "Sub", "Mul", "Div", "Max", "Min", "Less", "GreaterOrEqual", "Equal", "PRelu"):
        yield Case(op, [x, positive])
    yield from (Case(op, [x, positive, x]) for op in ("Sum", "Mean"))
    yield Case("Add", [x, Given(positive.array, shares_names=False)], note="may broadcast")
    yield Case("Where", [Given(y.array, shares_names=False) for y in (flags, x, positive)], note="may broadcast")
    yield Case("Mul", [x, data(*shape[:-1], 1, open=(0, 1, 2))], note="does broadcast")
    yield Case("Add", [x, data(shape[-1])], note="a row")
    yield Case("Mul", [x, data(*shape[:-1], 1)], note="a column")
    yield Case("Pow", [positive, x])
    yield Case("Pow", [positive, number(1.5)], note="constant")
    yield Case("Mod", [x, positive], {"fmod": 1})
    yield from (Case(op, [whole, Given(abs(whole.array) + 1)], note="int32") for op in ("Div", "Mod", "BitwiseAnd"))
    yield from (Case(op, [whole, number(7, np.int32)], note="int32, constant") for op in ("Div", "Mod"))
    yield Case("Div", [data(*shape, dtype=np.int64), Given(abs(whole.array).astype(np.int64) + 1)], note="int64")
    yield Case("BitShift", [below(99, *shape, dtype=np.uint32), number(3, np.uint32)], {"direction": "LEFT"})
    yield from (Case(op, [flags, flags]) for op in ("And", "Or", "Xor"))
    yield Case("Not", [flags])
    yield Case("Where", [flags, x, positive])
    yield from (Case("Cast", [x], {"to": code}, name) for name, code in (("float16", 10), ("int64", 7), ("bool", 9)))
    yield Case("Cast", [data(*shape, dtype=np.float16)], {"to": 1}, "from float16")
    yield Case("QuantizeLinear", [x, number(0.05), number(128, np.uint8)])
    yield Case("DequantizeLinear", [data(*shape, dtype=np.uint8), number(0.05), number(9, np.uint8)])
    yield Case("DynamicQuantizeLinear", [x], outputs=3)


def along_axes(*shape: int) -> Iterator[Case]:
    x = data(*shape)
    for axis in (-1, -2):
        note = f"axis {axis}"
        for name in _REDUCTIONS.split():
            yield Case(f"Reduce{name}", [between(0.9, 1.1, *shape), ints(axis)], note=note)
        for op in ("ArgMax", "ArgMin", "Softmax", "LogSoftmax", "Hardmax", "LpNormalization"):
            yield Case(op, [x], {"axis": axis}, note)
        yield Case("CumSum", [x, number(axis, np.int64)], note=note)
        for k in sorted({min(k, shape[axis]) for k in (1, 10, 30, 100)}):
            yield Case("TopK", [x, ints(k)], {"axis": axis}, f"{k}, {note}", outputs=2)
    yield Case("ReduceSum", [between(0, 1, *shape)], note="all")
    yield Case("TopK", [data(1, x.array.size), ints(50)], note="50, one row", outputs=2)
    yield Case("TopK", [x, ints(shape[-1])], note="whole rows", outputs=2)
    yield Case("CumSum", [x, number(-1, np.int64)], {"exclusive": 1, "reverse": 1}, "backwards")
    yield Case("CumSum", [between(0, 1, x.array.size), number(0, np.int64)], note="one row")
    rows = data(*shape, open=(0, 1))
    yield Case("LayerNormalization", [rows, weights(shape[-1]), weights(shape[-1])])
    yield Case("RMSNormalization", [rows, weights(shape[-1])])


def movement(*shape: int) -> Iterator[Case]:
    x = data(*shape)
    batch, rows, columns = shape
    yield from (Case("Transpose", [x], {"perm": order}, str(order)) for order in ([0, 2, 1], [1, 0, 2], [2, 1, 0]))
    yield from (Case("Concat", [x, data(*shape)], {"axis": axis}, f"axis {axis}") for axis in (1, 2))
    yield Case("Concat", [data(rows * columns, 1) for _ in range(4)], {"axis": 1}, "columns")
    yield Case("Split", [x], {"axis": 2, "num_outputs": 3}, outputs=3)
    for step, end in ((1, 9999), (2, 9999), (-1, -9999)):
        yield Case("Slice", [x, ints(step), ints(end), ints(2), ints(step)], note=f"step {step}")
    yield from (
        Case("Pad", [x, ints(0, 2, 2, 0, 2, 2)], {"mode": mode}, mode)
        for mode in ("constant", "reflect", "edge", "wrap")
    )
    yield Case("Reshape", [x, ints(-1)])
    yield Case("Tile", [x, ints(1, 2, 2)])
    yield Case("Expand", [data(batch, 1, columns), ints(batch, rows, columns)])
    yield Case("Trilu", [x])
    table = min(8000, 2**22 // columns)
    yield Case("Gather", [weights(table, columns), below(table, batch, rows)], note="rows")
    yield Case("Gather", [x, below(columns, 100)], {"axis": 2}, "columns")
    yield Case("GatherElements", [x, below(columns, *shape)], {"axis": 2})
    yield Case("GatherND", [x, Given(below(min(batch, rows), 999, 2).array, (0,))])
    places = np.argsort(weights(*shape))[..., :32]
    yield Case("ScatterElements", [x, Given(places), data(*places.shape)], {"axis": 2})
    places = _random.permutation(batch * rows)[: batch * rows // 2, None]
    yield Case("ScatterND", [data(batch * rows, columns), Given(places, (0,)), data(len(places), columns)])
    yield Case("ScatterElements", [x, below(rows, *shape), x], {"axis": 1, "reduction": "add"}, "add")
    yield Case("OneHot", [below(100, batch, rows), number(100, np.int64), np.float32([0, 1])])
    yield Case("NonZero", [below(2, *shape, dtype=bool)])
    yield Case("Compress", [x, below(2, rows, dtype=bool)], {"axis": 1})
    yield Case("Unique", [below(999, rows * 40)], outputs=4)
    yield Case("Unique", [data(rows * 40)], note="floats", outputs=4)
    yield Case("ReverseSequence", [x, Given(np.full(batch, rows - 2))], {"batch_axis": 0, "time_axis": 1})
    yield Case("Range", [Given(number(value)) for value in (0, x.array.size, 1)])
    yield Case("ConstantOfShape", [Given(ints(*shape), ())])


def images(channels: int, height: int, width: int) -> Iterator[Case]:
    x = image(1, channels, height, width)
    for side, stride, groups in ((1, 1, 1), (3, 1, 1), (3, 2, 1), (3, 1, 4), (3, 1, channels), (7, 1, channels)):
        filters = weights(channels, channels // groups, side, side)
        sliding = {"pads": [side // 2] * 4, "strides": [stride] * 2, "group": groups}
        yield Case("Conv", [x, filters, weights(channels)], sliding, f"{side}x{side}, stride {stride}, {groups} groups")
    same = {"pads": [1] * 4}
    filters = weights(channels, channels, 3, 3)
    yield Case("Conv", [x, filters], {"pads": [2] * 4, "dilations": [2, 2]}, "dilated")
    yield Case("Conv", [image(1, 3, 4 * height, 4 * width), weights(channels, 3, 3, 3)], same, "of colours")
    yield Case("Conv", [x, weights(3, channels, 3, 3)], same, "to colours")
    yield Case("Conv", [image(1, channels, height * width), weights(channels, channels, 5)], note="1-D")
    yield Case("Conv", [image(1, channels, 6, 14, 15), weights(channels, channels, 3, 3, 3)], note="3-D")
    yield Case("ConvTranspose", [x, weights(channels, 32, 4, 4)], same | {"strides": [2, 2]})
    small = image(1, channels, height, width, dtype=np.uint8)
    whole = weights(*filters.shape, dtype=np.int8)
    yield Case("ConvInteger", [small, whole, number(3, np.uint8)], same)
    scales = [
        number(0.02),
        number(3, np.uint8),
        whole,
        number(0.01),
        number(0, np.int8),
        number(1),
        number(99, np.uint8),
    ]
    yield Case("QLinearConv", [small, *scales], same)
    for op in ("MaxPool", "AveragePool", "LpPool"):
        yield Case(op, [x], {"kernel_shape": [2, 2], "strides": [2, 2]}, "2x2")
        yield Case(op, [x], {"kernel_shape": [3, 3], **same}, "3x3")
    yield from (Case(op, [x]) for op in ("GlobalAveragePool", "GlobalMaxPool", "MeanVarianceNormalization"))
    each = abs(weights(channels)) + 0.5
    yield Case("BatchNormalization", [x, each, each, each, each])
    yield Case("InstanceNormalization", [x, each, each])
    yield Case("GroupNormalization", [x, each, each], {"num_groups": 4})
    yield Case("LRN", [x], {"size": 5})
    for mode in ("nearest", "linear", "cubic"):
        yield Case("Resize", [x, None, np.float32([1, 1, 2, 2])], {"mode": mode}, mode)
        yield Case("GridSample", [x, between(-1, 1, 1, height, width, 2, open=(0, 1, 2))], {"mode": mode}, mode)
    yield Case("Resize", [x, None, None, ints(1, channels, 40, 33)], {"mode": "linear"}, "linear, smaller")
    turned = [between(-1, 1, 1, 2, 3, open=(0,)), ints(1, channels, 4 * height, 4 * width)]
    yield Case("AffineGrid", turned)
    yield Case("Col2Im", [data(1, 9 * channels, height * width, open=(0,)), ints(height, width), ints(3, 3)], same)
    yield Case("MaxPool", [x], {"kernel_shape": [3, 3], "strides": [2, 2], **same}, "3x3, stride 2")
    yield Case("DepthToSpace", [x], {"blocksize": 2})
    yield Case("SpaceToDepth", [image(1, channels, height // 2 * 2, width // 2 * 2)], {"blocksize": 2})
    corners = _random.uniform(0, height / 2, (width * 20, 2)).astype(np.float32)
    boxes = np.concatenate([corners, corners + _random.uniform(1, 9, corners.shape).astype(np.float32)], 1)
    pooled = {"output_height": 7, "output_width": 7, "sampling_ratio": 2}
    yield Case("RoiAlign", [x, Given(boxes[:50], (0,)), below(1, 50)], pooled, opset=21)
    for classes, least in ((1, 0.0), (20, 0.8)):
        found = [Given(boxes[None], (1,)), between(0, 1, 1, classes, len(boxes), open=(2,))]
        yield Case("NonMaxSuppression", [*found, ints(100), np.float32([0.5]), np.float32([least])], note=f"{classes}")


def products(rows: int, depth: int, columns: int) -> Iterator[Case]:
    x = data(rows, depth, open=(0,))
    yield Case("MatMul", [x, weights(depth, columns)])
    yield Case("MatMul", [data(1, depth, open=(0,)), weights(depth, 4 * columns)], note="one row")
    yield Case("MatMul", [x, data(depth, columns)], note="two inputs")
    yield Case("MatMul", [data(8 * rows, depth), data(depth)], note="by a vector")
    yield Case("MatMul", [data(12, rows, 64), data(12, 64, rows)], note="batched")
    yield Case("Gemm", [x, weights(columns, depth), weights(columns)], {"transB": 1})
    yield Case("Einsum", [data(4, rows, depth), data(4, rows, depth)], {"equation": "bik,bjk->bij"})
    small = data(rows, depth, dtype=np.uint8, open=(0,))
    yield Case("MatMulInteger", [small, weights(depth, columns, dtype=np.int8), number(3, np.uint8)])
    heads = [data(1, 6, rows, 64, open=(0, 2)) for _ in range(3)]
    yield Case("Attention", heads)
    yield Case("Attention", [data(1, 6, 1, 64, open=(0, 2)), *heads[1:]], note="one token")
    turns = [weights(rows, 32), weights(rows, 32), below(rows, 1, rows)]
    yield Case("RotaryEmbedding", [heads[0], *turns])
    for op, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        cells = [weights(1, gates * 128, size) / 16 for size in (depth, 128)]
        yield Case(op, [data(rows, 1, depth, open=(0, 1)), *cells], {"hidden_size": 128})
    yield Case("DFT", [data(rows, depth, 1, open=(0,))])
    yield Case("STFT", [data(1, 100 * rows, 1, open=(0, 1)), number(160, np.int64), weights(depth)])


_TENSORS = {
    "usual": (4, 128, 384),
    "awkward": (3, 197, 251),
    "narrow": (8, 4001, 6),
    "long": (1, 3, 70001),
    "large": (6, 700, 1000),
}
FAMILIES: dict[Callable[..., Iterator[Case]], dict[str, tuple[int, ...]]] = {
    elementwise: _TENSORS,
    along_axes: _TENSORS,
    movement: _TENSORS,
    images: {"usual": (64, 56, 56), "awkward": (60, 37, 51), "narrow": (4, 224, 224)},
    products: {"usual": (128, 512, 512), "awkward": (197, 300, 250)},
}
"""The sizes of each, by their names."""
SIZES = tuple(_TENSORS)
