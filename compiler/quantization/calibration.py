"""What the tensors of a model hold, over a set of samples."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from onnx import ModelProto

from unspool.api.compiling import compile
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.runtime.values import Feed

_EXAMPLES = 128
"""They only show how large a rounding error is on average."""


def _a_few(rows: Array) -> Array:
    return rows[np.random.default_rng(0).choice(len(rows), min(len(rows), _EXAMPLES), replace=False)]


class Grid(NamedTuple):
    """An integer `q` stands for `(q - zero) * scale`."""

    scale: np.float32
    zero: np.uint8 | np.int16

    @staticmethod
    def covering(low: float, high: float) -> Grid:
        """0 is always on it, since pads are zeros."""
        low = min(low, 0)
        scale = np.float32((max(high, 0) - low) / 255)
        return (
            Grid(scale, np.uint8(round(-low / scale)))
            if scale > np.finfo(np.float32).tiny
            else Grid(np.float32(1), np.uint8(0))
        )

    def rounding_error(self, x: Array) -> Array:
        """What rounding to the nearest step loses. Clipping at the ends of the grid is not counted."""
        error: Array = x - np.rint(x / self.scale) * self.scale
        return error


class Statistics(NamedTuple):
    """For each channel."""

    low: Array
    high: Array
    total: Array
    squares: Array
    positions: int
    """How many numbers each channel has had."""
    examples: Array
    """[positions, channels], for a few positions that are spread over the samples."""

    @staticmethod
    @np.errstate(invalid="ignore")
    def of(x: Array, axis: int | None) -> Statistics:
        by_channel = x.reshape(1, -1) if axis is None else np.moveaxis(x, axis, 0).reshape(x.shape[axis], -1)
        ends = by_channel.min(1, initial=0), by_channel.max(1, initial=0)
        squares = np.einsum("ck,ck->c", by_channel, by_channel, dtype=np.float64)
        examples = _a_few(by_channel.T)
        return Statistics(*ends, by_channel.sum(1, dtype=np.float64), squares, by_channel.shape[1], examples)

    def joined(self, other: Statistics) -> Statistics:
        return Statistics(
            low=np.minimum(self.low, other.low),
            high=np.maximum(self.high, other.high),
            total=self.total + other.total,
            squares=self.squares + other.squares,
            positions=self.positions + other.positions,
            examples=_a_few(np.concatenate([self.examples, other.examples])),
        )

    @property
    def mean(self) -> Array:
        return self.total / max(self.positions, 1)

    @property
    def mean_square(self) -> Array:
        return self.squares / max(self.positions, 1)

    @property
    def largest(self) -> Array:
        return np.maximum(-self.low, self.high)

    def grid(self, factors: Array | float = 1.0) -> Grid:
        """For the tensor once its channels are multiplied by `factors`."""
        return Grid.covering(float((self.low * factors).min()), float((self.high * factors).max()))


Measured: TypeAlias = dict[tuple[str, int | None], Statistics]
"""By a tensor's name and the axis of its channels. With no axis, the whole tensor is one channel."""


def measure(model: ModelProto, wanted: Iterable[tuple[str, int | None]], samples: Sequence[Feed]) -> Measured:
    """A tensor that is not of float32 is left out."""
    keys = list(dict.fromkeys(wanted))
    names = list(dict.fromkeys(name for name, _ in keys))
    probe = ModelProto()
    probe.CopyFrom(model)
    del probe.graph.output[:]
    for name in names:
        probe.graph.output.add(name=name)
    compiled = compile(probe, cache=False)
    measured: Measured = {}
    for number, sample in enumerate(samples, 1):
        values = dict(zip(names, compiled.run(sample)))
        for key in (key for key in keys if values[key[0]].dtype == np.float32):
            found = Statistics.of(values[key[0]], key[1])
            if key[1] is not None and not np.isfinite(found.largest).all():
                raise UnspoolError(f"with sample {number}, the tensor {quoted(key[0])} has a NaN or an infinity")
            measured[key] = measured[key].joined(found) if key in measured else found
    return measured
