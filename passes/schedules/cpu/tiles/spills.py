"""Exact products of bytes by the instruction that saturates, which is the fastest that x86 has without VNNI.

It sums two products in 16 bits, which is exact if the two weights sum to 128 or less. Few pairs of a trained layer are
larger. The second weight of such a pair is *spilled*: it is 0 in the panel, and a tile first adds it from a list.

for each of the panel's spills:
    add the four bytes of each row at its place, times its group of weights, to the tile
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT8, INT16, INT32, Array
from unspool.dialects.core.errors import require
from unspool.dialects.kernel import Packing
from unspool.passes.builders.scalars import Scalar
from unspool.passes.builders.summation import Sums
from unspool.passes.kernels.loop_nests import estimate, trip_count
from unspool.passes.schedules.cpu.buffers import Place, load, load_vector
from unspool.passes.schedules.cpu.tiles.panels import Panels, aligned_zeros, pack
from unspool.passes.schedules.cpu.tiles.registers import Multiplier

GROUP = 4
_LARGEST_PAIR = 128
"""Times 255, it is a 16-bit integer."""
_SHARES = (1 / 64, 1 / 5)
"""Of a product's groups: those that it gets room to spill. With few choices, equal layers still share their code.

With more spills than the last, widening all the bytes to 16 bits is faster.
"""


def _too_large(weights: Array) -> Array:
    """For each pair of [depth..., columns]."""
    return np.abs(np.add(weights[..., ::2, :], weights[..., 1::2, :], dtype=INT16)) > _LARGEST_PAIR


def _spilled_groups(weights: Array, width: int) -> Array:
    """[panels, groups of the depth]: whether a pair in it is too large."""
    by_pair = _too_large(weights)
    by_group = (by_pair[..., ::2, :] | by_pair[..., 1::2, :]).reshape(-1, weights.shape[-1])
    return np.logical_or.reduceat(by_group, range(0, weights.shape[-1], width), axis=1).T


def with_room(panels: Panels, weights: Array) -> Packing:
    """The packing, which has `pairs_fit`, with room for the spills of these weights, or else in pairs of 16 bits."""
    spilled = _spilled_groups(panels.unpacked(weights), panels.packing.width)
    rooms = [0] if panels.product.batch else [0, *(int(share * spilled.size) for share in _SHARES)]
    room = next((room for room in rooms if room >= spilled.sum()), None)
    return replace(panels.packing, group=2, pairs_fit=False) if room is None else replace(panels.packing, spills=room)


def require_room(panels: Panels, weights: Array | None) -> None:
    """A false claim would make sums saturate."""
    require(weights is not None and weights.dtype == INT8, "'pairs_fit' needs constant weights of int8")
    assert weights is not None
    if panels.packing.group == GROUP:
        spilled = _spilled_groups(panels.unpacked(weights), panels.packing.width)
        require(panels.packing.spills <= spilled.size, f"'spills' must be at most {spilled.size}")
        needed = spilled.sum()
        require(needed <= panels.packing.spills, f"'pairs_fit' needs 'spills' of at least {needed}")


def _spilled_weights(weights: Array) -> Array:
    spilled = np.zeros_like(weights)
    np.multiply(weights[..., 1::2, :], _too_large(weights), out=spilled[..., 1::2, :])
    return spilled


def pack_fitting(weights: Array, width: int, _room: int) -> Array:
    """The panels, without what is spilled."""
    return pack(weights - _spilled_weights(weights), 0, width, GROUP, INT8)


def pack_spills(weights: Array, width: int, room: int) -> Array:
    """[room, width, group]: the spills of one panel after another."""
    spilled = _spilled_groups(weights, width)
    groups = pack(_spilled_weights(weights), 0, width, GROUP, INT8).reshape(*spilled.shape, width, GROUP)
    packed = aligned_zeros((room, width, GROUP), INT8)
    packed[: spilled.sum()] = groups[spilled]
    return packed


def pack_places(weights: Array, width: int, room: int) -> Array:
    """The number of each panel's first spill, then the number of all, and then which group of the depth each is."""
    spilled = _spilled_groups(weights, width)
    _, groups = spilled.nonzero()
    return np.concatenate([[0], spilled.sum(1).cumsum(), groups, [0] * (room - len(groups))]).astype(INT32)


class Spills(NamedTuple):
    """The buffers of a product's spills."""

    weights: SSAValue
    places: SSAValue

    def sums(
        self, panels: Panels, multiplier: Multiplier, panel: Dim, zeros: Sums, rows: Callable[[Dim], Sequence[Place]]
    ) -> Sums:
        """A tile of the sums of one panel's spills. `rows` gives the data of each row at a place in the depth."""
        room = panels.packing.spills
        lanes = multiplier.tile.lanes * GROUP

        def entry(offset: Dim, limit: int) -> Dim:
            return current().symbol(Scalar(load(self.places, offset)).index().value, limit=limit)

        def add(number: Dim, *sums: SSAValue) -> Sums:
            group = entry(panels.count + 1 + number, estimate(trip_count(panels.depth)) // GROUP)
            starts = (number * multiplier.step_size + at * lanes for at in range(multiplier.tile.vectors))
            return multiplier.add(sums, rows(group * GROUP), [load_vector(self.weights, at, lanes) for at in starts])

        return current().loop(entry(panel, room + 1), entry(panel + 1, room + 1), add, zeros)
