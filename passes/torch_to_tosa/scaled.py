"""What lies between `dequantize` and `quantize`, computed on the integers.

Those floats have been lowered by the time that their `quantize` is met. It asks here for the same values as integers
with a scale, and the floats are left dead.
"""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import elements
from unspool.dialects.core.elements import FLOAT32, FLOAT64, INT8, INT32, UINT8, DType, extremes
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.exits.building import exit_builder
from unspool.passes.functions.decompositions import DECOMPOSITIONS
from unspool.passes.functions.windows import Window
from unspool.passes.rewriting.driver import Made
from unspool.passes.torch_to_tosa.building import op, rescale
from unspool.passes.torch_to_tosa.products import are_bytes, convolve
from unspool.passes.torch_to_tosa.reductions import average
from unspool.passes.torch_to_tosa.resizing import resized
from unspool.passes.torch_to_tosa.storage import MOST_AXES, offset_of

_MOVES = (torch.expand, torch.flip, torch.index, torch.permute, torch.reshape, torch.slice)
_SELECTS = (torch.amax, torch.amin, torch.max_pool, torch.CHANNELS_LAST[torch.max_pool])
_FINER_STEPS = 2**19
"""The terms of a sum get so many steps for each of the coarser one's. Two differences of bytes then fit in 31 bits."""
_LONGEST_ACTIVATION = 32
"""In ops. It bounds the search for one."""


class Grid(NamedTuple):
    """An integer `q` of this type stands for `(q - zero) * scale`."""

    dtype: DType
    scale: float
    zero: int = 0

    @staticmethod
    def of(dtype: DType, scale: Tensor, zero_point: Tensor | None) -> Grid:
        zero = 0 if zero_point is None else int(only_number(zero_point))
        step = only_number(scale)
        require(dtype in (INT8, UINT8) and 0 < step < math.inf, "it is not of bytes with a positive scale")
        return Grid(dtype, step, zero)

    def code_of(self, x: Tensor) -> Tensor:
        """For a constant."""
        require(x.array is not None and not np.isnan(x.array).any(), "it is no constant number")
        return torch.quantize(x.to(FLOAT32), torch.constant(self.scale, FLOAT32), torch.constant(self.zero, self.dtype))


class Scaled(NamedTuple):
    codes: Tensor
    grid: Grid

    def on(self, grid: Grid) -> Tensor:
        """The nearest integers of another grid."""
        own = self.grid
        if (
            own.dtype.itemsize == grid.dtype.itemsize
            and own.scale == grid.scale
            and own.zero + offset_of(own.dtype) == grid.zero + offset_of(grid.dtype)
        ):
            return Tensor(grid.dtype, self.codes.shape, self.codes.value)  # The two are held alike.
        codes = self.codes
        if codes.array is not None:
            values = (codes.array.astype(FLOAT64) - own.zero) * (own.scale / grid.scale)
            return torch.constant(np.clip(np.rint(values) + grid.zero, *extremes(grid.dtype)), grid.dtype)
        view = codes if 0 < codes.rank <= MOST_AXES else codes.reshape(codes.size)
        return rescale(view, own.scale / grid.scale, grid.dtype, own.zero, grid.zero).reshape(*codes.shape)


def only_number(x: Tensor) -> float:
    """The number in every element of a constant."""
    numbers = np.unique(x.constant("a scale or a zero point").astype(FLOAT64))
    require(len(numbers) == 1, "it varies along an axis")
    return float(numbers[0])


def _made(x: Tensor) -> Made:
    made = exit_builder().made.get(x)
    if made is None:
        raise Refusal("it is not dequantised")
    return made


def _again(made: Made, **changed: object) -> Tensor:
    return torch.builder().apply(made.definition, made.arguments | changed)[0]


def _bytes_behind(x: Tensor) -> Scaled:
    """The bytes that `x` is dequantised from, moved and picked from as it has been since."""
    made = _made(x)
    given = made.arguments
    if made.definition is torch.dequantize:
        return Scaled(given["x"], Grid.of(given["x"].dtype, given["scale"], given["zero_point"]))
    is_nearest = made.definition is torch.resize and given["mode"] == "nearest"
    require(is_nearest or made.definition in (*_MOVES, *_SELECTS), "it is not dequantised")
    codes, grid = _bytes_behind(given["x"])
    return Scaled(_again(made, x=codes), grid)


def _term(x: Tensor) -> Scaled:
    """An operand of a sum or of a product. A constant that the quantiser left as floats is taken in 16 bits."""
    with suppress(Refusal):
        return _bytes_behind(x)
    values = x.constant("an operand that is not dequantised").astype(FLOAT64)
    require(bool(np.isfinite(values).all()), "it is not finite")
    scale = float(np.abs(values).max() or 1) / np.iinfo(np.int16).max
    return Scaled(torch.constant(np.rint(values / scale), INT32), Grid(INT32, scale))


def _extent(term: Scaled) -> float:
    """The greatest magnitude that it can stand for."""
    return term.grid.scale * (255 if are_bytes(term.codes) else np.iinfo(np.int16).max)


def _sum(made: Made) -> Scaled:
    a, b = map(_term, made.arguments.values())
    common = Grid(INT32, max(_extent(a), _extent(b)) / 255 / _FINER_STEPS)
    return Scaled(_again(made, a=a.on(common), b=b.on(common)), common)


def _centred(term: Scaled) -> Tensor:
    return term.on(Grid(INT32, term.grid.scale))


def _product(made: Made) -> Scaled:
    a, b = map(_term, made.arguments.values())
    return Scaled(_centred(a) * _centred(b), Grid(INT32, a.grid.scale * b.grid.scale))


def _window_means(x: Scaled, kernel: Sizes, window: Window, counts: Sizes) -> Scaled:
    """As exact sums, by a depthwise convolution with ones, so that only the last step rounds."""
    channels = elements.static_shape(x.codes.shape)[-1]
    taps = elements.static_shape(kernel)
    ones = torch.constant(np.ones((channels, *taps, 1), INT8))
    sums = convolve(x.codes, ones, None, window, channels, counts, (x.grid.zero, 0))
    return Scaled(sums, Grid(INT32, x.grid.scale / math.prod(taps)))


def _mean(made: Made, shape: Sizes) -> Scaled:
    x = _bytes_behind(made.arguments["x"])
    axes = sorted(made.arguments["axes"])
    count = math.prod(elements.static_shape(x.codes.shape)[axis] for axis in axes)
    require(count * 255 <= extremes(INT32)[1], "its sum might overflow")
    if x.codes.rank == 4 and axes == [1, 2]:
        sums, grid = _window_means(x, x.codes.shape[1:3], Window([1, 1], [0] * 4, [1, 1]), [1, 1])
        return Scaled(sums.reshape(*shape), grid)
    return Scaled(torch.sum(_centred(x), axes).reshape(*shape), Grid(INT32, x.grid.scale / count))


def _average(made: Made, shape: Sizes, wanted: Grid) -> Scaled:
    given = made.arguments
    x = _bytes_behind(given["x"])
    window = Window(given["strides"], given["pads"], given["dilations"])
    counts_every_tap = not given["ceil_mode"] and (given["count_include_pad"] or not any(window.pads))
    if x.grid.scale == wanted.scale or not counts_every_tap:
        means = average(x.codes, given["kernel"], window, given["count_include_pad"], shape[1:-1], x.grid.zero)
        if means is not None:
            return Scaled(means, x.grid)
    require(counts_every_tap, "TOSA has no such pool")
    return _window_means(x, given["kernel"], window, shape[1:-1])


def _interpolated(made: Made) -> Scaled:
    codes, grid = _bytes_behind(made.arguments["x"])
    arguments: torch.Arguments = {**made.arguments, "x": codes}
    found = resized(**arguments)
    if found is None:
        raise Refusal("TOSA has no such resizing")
    sums, excess = found
    return Scaled(sums - (grid.zero + offset_of(grid.dtype)) * excess, Grid(INT32, grid.scale / excess))


def _looked_up(x: Tensor, grid: Grid) -> Tensor:
    """Pointwise ops on one tensor of bytes are a table of their result for each byte."""
    steps: dict[Tensor, Made] = {}
    sources: dict[Tensor, Scaled] = {}

    def follow(y: Tensor, depth: int) -> None:
        if y in steps or y in sources or (y.array is not None and y.size == 1):
            return
        made = _made(y)
        if made.definition not in torch.POINTWISE:
            sources[y] = _bytes_behind(y)
            return
        require(depth < _LONGEST_ACTIVATION, "it is no short activation")
        for operand in made.definition.tensors(made.arguments):
            follow(operand, depth + 1)
        steps[y] = made

    follow(x, 0)
    require(
        len({(source.codes.value, source.codes.shape, source.grid) for source in sources.values()}) == 1,
        "it reads several tensors",
    )
    codes, own = next(iter(sources.values()))
    low, high = extremes(own.dtype)
    values = (np.arange(low, high + 1) - own.zero).astype(FLOAT32) * np.float32(own.scale)
    with torch.Evaluator(DECOMPOSITIONS) as evaluator:
        known = {y: torch.constant(values).to(y.dtype) for y in sources}
        for y, made in steps.items():
            operands = {
                name: known[given] if given in known else given.reshape()
                for name, given in made.arguments.items()
                if isinstance(given, Tensor)
            }
            (known[y],) = evaluator.apply(made.definition, made.arguments | operands)
        table = torch.quantize(
            known[x].to(FLOAT32), torch.constant(grid.scale, FLOAT32), torch.constant(grid.zero, grid.dtype)
        )
    return op("table", [codes, table], Tensor(grid.dtype, codes.shape)).reshape(*x.shape)


def _limits(made: Made) -> tuple[Tensor, Tensor]:
    given = made.arguments
    if made.definition is torch.relu:
        return given["x"].like(0), given["x"].like(math.inf)
    return given["low"], given["high"]


def codes_of(x: Tensor, grid: Grid) -> Tensor:
    """`x` quantised, from integers alone. It refuses where that would take floats."""
    if x.array is not None:
        return grid.code_of(x)
    with suppress(Refusal):
        return _bytes_behind(x).on(grid)
    made = _made(x)
    given = made.arguments
    kind = made.definition
    if kind in torch.POINTWISE and kind not in (torch.relu, torch.clamp):
        with suppress(Refusal):
            return _looked_up(x, grid)
    # Quantising keeps the order of numbers, so it may come before whatever only moves, picks or limits them.
    if kind in (torch.relu, torch.clamp):
        return torch.clamp(codes_of(given["x"], grid), *map(grid.code_of, _limits(made)))
    if kind in (*_MOVES, *_SELECTS):
        return _again(made, x=codes_of(given["x"], grid))
    if kind is torch.cat:
        return _again(made, parts=[codes_of(part, grid) for part in given["parts"]])
    if kind is torch.constant_pad:
        return _again(made, x=codes_of(given["x"], grid), fill=grid.code_of(given["fill"]))
    if kind in (torch.add, torch.sub):
        return _sum(made).on(grid)
    if kind is torch.mul and given["b"].rank == 0 and given["b"].array is not None and given["b"].array > 0:
        return codes_of(given["a"], grid._replace(scale=grid.scale / float(given["b"].array)))
    if kind is torch.mul:
        return _product(made).on(grid)
    if kind is torch.mean:
        return _mean(made, x.shape).on(grid)
    if kind is torch.CHANNELS_LAST[torch.avg_pool]:
        return _average(made, x.shape, grid).on(grid)
    require(kind is torch.resize, "TOSA has no such op on integers")
    return _interpolated(made).on(grid)
