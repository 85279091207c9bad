"""Takes the entries of a row in order, for as long as they are wanted. No branch depends on a key.

The row is dealt out to a power of two of leaves, and each keeps its earliest entry. A level of `size` nodes lies from
`size` to `2 size`, and the level above it holds the winners of its first half against its second, so all of that is
done with vectors. Taking the root plays one leaf, and the matches above it, again.
"""

from __future__ import annotations

from typing import Any

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import INT64
from unspool.dialects.torch import Tensor
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_builder.structured import as_size, fold_independently, fold_over
from unspool.passes.torch_to_linalg.entries import (
    Entries,
    Entry,
    Keys,
    earlier,
    either,
    entry_at,
    index_of,
    precedes,
    with_entry,
)

_ROOT = 1


def _power_of_two(least: Dim) -> tuple[Dim, Dim]:
    """The first that is at least `least`, and its exponent."""
    if isinstance(least, int):
        exponent = max(least - 1, 0).bit_length()
        return 1 << exponent, exponent

    def step(bit: Shape, count: Scalar) -> list[Scalar]:
        return [count + (Scalar.of(least - 1, INT64) >> bit[0] > 0).to(INT64)]

    (count,) = fold_over([dims.bounds(least)[1].bit_length()], [Scalar.of(0, INT64)], step)
    return as_size(count.like(1) << count), as_size(count)


class Tournament:
    def __init__(self, keys: Keys, fewest_leaves: Dim) -> None:
        """With more leaves, a tree takes longer to build, and a leaf less long to play again."""
        self._keys = keys
        self._leaves, self._levels = _power_of_two(fewest_leaves)
        self._hands = dims.ceildiv(keys.length, self._leaves)

    def build(self, row: Dim) -> Entries:
        keys = self._keys
        leaves = self._leaves

        def clear(leaf: Dim, *tree: Tensor) -> list[Tensor]:
            return with_entry(tree, leaves + leaf, keys.after_all())

        def deal(hand: Shape, *tree: Tensor) -> list[Tensor]:
            first = hand[0] * leaves

            def challenge(leaf: Dim, *tree: Tensor) -> list[Tensor]:
                winner = earlier(entry_at(tree, leaves + leaf), keys.entry(row, first + leaf))
                return with_entry(tree, leaves + leaf, winner)

            return fold_independently(dims.minimum(keys.length - first, leaves), tree, challenge)

        def play_level(level: Shape, *tree: Tensor) -> list[Tensor]:
            size = as_size(Scalar.of(leaves, INT64) >> level[0] + 1)

            def play(node: Dim, *tree: Tensor) -> list[Tensor]:
                winner = earlier(entry_at(tree, 2 * size + node), entry_at(tree, 3 * size + node))
                return with_entry(tree, size + node, winner)

            return fold_independently(size, tree, play)

        tree = fold_independently(leaves, keys.room_for(2 * leaves), clear)
        return fold_over([self._levels], fold_over([self._hands], tree, deal), play_level)

    def take(self, row: Dim, tree: Entries) -> tuple[Scalar, Entries]:
        """The index of the earliest entry, of which there must be one, and the tree without it."""
        words = len(tree)
        root = entry_at(tree, _ROOT)
        index = index_of(root)

        def climb(_: Shape, size: Scalar, *state: Any) -> list[Any]:
            tree, winner = state[:words], state[words:]
            node = size + (index & size - 1)
            half = size >> 1
            rival = entry_at(tree, node ^ half)
            return [half, *with_entry(tree, node, winner), *earlier(winner, rival)]

        following = self._following(row, as_size(index & self._leaves - 1), root)
        _, *state = fold_over([self._levels], [Scalar.of(self._leaves, INT64), *tree, *following], climb)
        return index, with_entry(state[:words], _ROOT, state[words:])

    def _following(self, row: Dim, leaf: Dim, taken: Entry) -> Entry:
        """The earliest entry of a leaf that comes after `taken`."""
        keys = self._keys

        def consider(hand: Shape, *best: Scalar) -> Entry:
            at = hand[0] * self._leaves + leaf
            # A leaf that the last hand did not reach looks at its first entry twice.
            entry = keys.entry(row, dims.where(dims.less(at, keys.length), at, leaf))
            return earlier(best, either(precedes(taken, entry), entry, keys.after_all()))

        return fold_over([self._hands], keys.after_all(), consider)
