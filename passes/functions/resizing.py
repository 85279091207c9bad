"""Resizing, one axis at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce
from itertools import chain
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32, FLOAT64, DType
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.functions.interpolation import as_floats, as_type_of, cubic_weight, linear_weight, to_index

ROUNDINGS: dict[str, Callable[[Tensor, float], Tensor]] = {
    "round_prefer_floor": lambda at, slack: torch.ceil(at - (0.5 + slack)),
    "round_prefer_ceil": lambda at, slack: torch.floor(at + (0.5 + slack)),
    "floor": lambda at, _: torch.floor(at),
    "ceil": lambda at, _: torch.ceil(at),
}
"""A coordinate within `slack` of the middle between two pixels is a tie."""
_SLACK_OF_FLOAT32 = 1e-6
"""Runtimes that compute coordinates in float32 allow this much."""
SHIFT_INVARIANT = ("asymmetric", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn")


def as_real(size: Dim, dtype: DType = FLOAT64) -> Tensor:
    return torch.sizes(size).to(dtype)


@dataclass(frozen=True)
class Axis:
    """How one axis is resized: by `scale`, or else by the ratio of two sizes."""

    position: int
    size: Dim
    resized: Dim
    scale: Tensor | None = None
    crop: tuple[Tensor, Tensor] | None = None
    leader: tuple[Dim, Dim] | None = None
    """The size and the new size of another axis, whose ratio this one follows."""

    @property
    def _sizes_of_ratio(self) -> tuple[Dim, Dim]:
        return self.leader or (self.size, self.resized)

    def ratio(self, dtype: DType) -> Tensor:
        old, new = self._sizes_of_ratio
        return as_real(new, dtype) / as_real(old, dtype) if self.scale is None else self.scale.to(dtype)

    def _in_input(self, length: Tensor) -> Tensor:
        """A length in resized pixels, in those of the input. Only the last step rounds, so a tie stays one."""
        if self.scale is not None:
            return length / self.scale.to(length.dtype)
        old, new = self._sizes_of_ratio
        return length * as_real(old, length.dtype) / as_real(new, length.dtype)

    @property
    def precision(self) -> DType:
        """What decides between pixels. Sizes do so exactly. A float32 0.6 means 3/5 only in float32's arithmetic."""
        return FLOAT64 if self.scale is None and self.crop is None else FLOAT32

    @property
    def whole_factor(self) -> int | None:
        """The scale, if it is known to be a positive integer."""
        if self.scale is None:
            old, new = self._sizes_of_ratio
            factor: Any = new // old if old != 0 else 1
            if new != factor * old:
                return None
        else:
            factor = None if self.scale.array is None else self.scale.array.item()
        is_whole = isinstance(factor, int | float) and factor >= 1 and factor == int(factor)
        return int(factor) if is_whole and self.resized == int(factor) * self.size else None

    @property
    def shrinks(self) -> Dim:
        """Whether it gets shorter. Only a fixed new size leaves that to the call: an open one most often enlarges."""
        if self.scale is not None and self.scale.array is not None:
            return int(self.scale.array.item() < 1)
        is_shorter = dims.less(self.resized, self.size)
        return is_shorter if isinstance(self.resized, int) else int(is_shorter == 1)

    @property
    def follows_sizes(self) -> bool:
        """Whether its two sizes say all about it, so that `torch.resize` can stand for it."""
        if self.crop is not None or self.leader is not None:
            return False
        if self.scale is None:
            return True
        if self.scale.array is None:
            return False
        exact = Fraction(float(self.scale.array))
        return self.size * exact.numerator == self.resized * exact.denominator

    def sources(self, transform: str, dtype: DType) -> Tensor:
        """For each resized position, its coordinate in the input."""
        at = torch.arange([self.resized]).to(dtype)
        size = as_real(self.size, dtype)
        resized = as_real(self.resized, dtype)
        match transform:
            case "asymmetric":
                return self._in_input(at)
            case "tf_half_pixel_for_nn":
                return self._in_input(at + 0.5)
            case "align_corners":
                return at * (size - 1) / (resized - 1).clamp(low=1)
            case "pytorch_half_pixel":
                return (resized > 1).where(self._in_input(at + 0.5) - 0.5, 0)
            case "half_pixel_symmetric":
                return (size - 1) / 2 + self._in_input(at - (resized - 1) / 2)
            case "tf_crop_and_resize" if self.crop is not None:
                start, end = (limit.to(dtype) for limit in self.crop)
                spread = start * (size - 1) + at * (end - start) * (size - 1) / (resized - 1)
                return (resized > 1).where(spread, 0.5 * (start + end) * (size - 1))
        return self._in_input(at + 0.5) - 0.5


def rounded_by(mode: str, at: Tensor, axis: Axis) -> Tensor:
    return ROUNDINGS[mode](at.to(FLOAT64), _SLACK_OF_FLOAT32 if at.dtype == FLOAT32 else 0)


def nearest(x: Tensor, axes: Sequence[Axis], transform: str, rounding: Callable[[Tensor, Axis], Tensor]) -> Tensor:
    repeats = [1] * x.rank
    for axis in reversed(axes):
        factor = axis.whole_factor
        if factor is not None and transform in SHIFT_INVARIANT:
            period = Axis(0, 1, factor)
            picked = rounding(period.sources(transform, FLOAT32), period).array
            if picked is not None and not picked.any():
                repeats[axis.position] = factor
                continue
        picks = to_index(rounding(axis.sources(transform, axis.precision), axis), 0, axis.size - 1)
        x = torch.index(x, [picks], axis.position)
    if set(repeats) <= {1}:
        return x
    pairs = [(size,) if count == 1 else (size, count) for size, count in zip(x.shape, repeats)]
    spread = x.reshape(*chain.from_iterable((size, *[1] * len(count)) for size, *count in pairs))
    return spread.expand(*chain.from_iterable(pairs)).reshape(*map(dims.product, pairs))


@dataclass(frozen=True)
class Filter:
    weight: Callable[[Tensor], Tensor]
    radius: int
    antialias: bool = False
    exclude_outside: bool = False

    def apply(self, x: Tensor, axis: Axis, sources: Tensor) -> Tensor:
        # Antialiasing stretches the filter over as many inputs as one output stands for.
        shrink = axis.ratio(FLOAT64).clamp(high=1) if self.antialias else torch.constant(1.0)
        reach = dims.maximum(to_index(torch.ceil(self.radius / shrink), 1, self.radius * (axis.size + 1)).item(), 1)
        taps = torch.floor(sources) + (torch.arange([2 * reach, 1]) + (1 - reach)).to(FLOAT64)
        weights = self.weight((taps - sources) * shrink)
        if self.exclude_outside:
            weights = ((taps >= 0) & (taps < axis.size)).where(weights, 0)
        if self.exclude_outside or self.antialias:
            weights = weights / torch.sum(weights, [0])
        picks = to_index(taps, 0, axis.size - 1)
        weights = weights.to(x.dtype)
        at = axis.position
        if reach != self.radius:
            spread = weights.reshape(*weights.shape, *[1] * (x.rank - 1 - at))
            return torch.sum(torch.index(x, [picks], at) * spread, [at])
        terms = (
            torch.index(x, [picks.select(0, tap)], at) * weights.select(0, tap).along(at, x.rank)
            for tap in range(2 * self.radius)
        )
        return reduce(torch.add, terms)


def filtered(x: Tensor, axes: Sequence[Axis], transform: str, how: Filter) -> Tensor:
    """The last axis needs gathers, so its turn comes while there are the fewest rows."""

    def in_turn(order: Sequence[Axis]) -> list[Tensor]:
        y = as_floats(x)
        for axis in order:
            y = how.apply(y, axis, axis.sources(transform, FLOAT64))
        return [y]

    backwards = axes[::-1]
    shrinks = backwards[1].shrinks if len(axes) > 1 else 0
    (y,) = torch.cond(
        shrinks, lambda: in_turn([backwards[1], backwards[0], *backwards[2:]]), lambda: in_turn(backwards)
    )
    return as_type_of(y, x)


FILTERS = {"linear": Filter(linear_weight, 1), "cubic": Filter(cubic_weight, 2)}


def resized(x: Tensor, axes: Sequence[Axis], mode: str, coordinates: str, rounding: str = "floor") -> Tensor:
    """As `torch.resize`, which it builds if it can. The axes may have scales of their own."""
    if coordinates in torch.COORDINATES and all(axis.follows_sizes for axis in axes):
        positions = [axis.position for axis in axes]
        sizes = [axis.resized for axis in axes]
        return torch.resize(x, positions, sizes, mode, coordinates, rounding if mode == "nearest" else "floor")
    return _interpolated(x, axes, mode, coordinates, rounding)


def resize(x: Tensor, axes: Ints, sizes: Sizes, mode: str, coordinates: str, rounding: str) -> Tensor:
    plan = [Axis(axis, x.shape[axis], size) for axis, size in zip(axes, sizes)]
    return _interpolated(x, plan, mode, coordinates, rounding)


def _interpolated(x: Tensor, axes: Sequence[Axis], mode: str, coordinates: str, rounding: str) -> Tensor:
    if mode == "nearest":
        return nearest(x, axes, coordinates, partial(rounded_by, rounding))
    return filtered(x, axes, coordinates, FILTERS[mode])
