"""Upstream's three Winograd transforms. They depend on its very matrices, which are not those of a schedule."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import validate
from unspool.dialects.repairs.linalg.compound import WinogradOp
from unspool.dialects.torch import Tensor
from unspool.passes.linalg_rewrites.editing import Editor


class _Matrices(NamedTuple):
    filters: Array
    inputs: Array
    outputs: Array


def _matrix(rows: str, divisor: int = 1) -> Array:
    return np.array([row.split() for row in rows.split(";")], float) / divisor


_VARIANTS = {
    "F_2_3": _Matrices(
        _matrix("-2 0 0; 1 -1 1; 1 1 1; 0 0 2", 2),
        _matrix("-1 0 1 0; 0 -1 1 0; 0 1 1 0; 0 -1 0 1"),
        _matrix("1 1 1 0; 0 -1 1 1"),
    ),
    "F_4_3": _Matrices(
        _matrix("12 0 0; -4 4 -4; -4 -4 -4; 1 -2 4; 1 2 4; 0 0 12", 12),
        _matrix("4 0 -5 0 1 0; 0 4 -4 -1 1 0; 0 -4 -4 1 1 0; 0 4 -2 -4 2 0; 0 -4 -2 4 2 0; 0 4 0 -5 0 1", 16),
        _matrix("4 8 8 4 4 0; 0 -8 8 -8 8 0; 0 8 8 16 16 0; 0 -8 8 -32 32 16"),
    ),
    "F_2_5": _Matrices(
        _matrix("60 0 0 0 0; 10 -10 10 -10 10; -10 -10 -10 -10 -10; -16 8 -4 2 -1; 1 2 4 8 16; 0 0 0 0 60", 60),
        _matrix("2 3 -4 -3 2 0; 0 2 1 -5 2 0; 0 -2 -5 -1 2 0; 0 4 -2 -4 2 0; 0 -2 -4 2 4 0; 0 2 3 -4 -3 2", 16),
        _matrix("8 16 16 32 16 0; 0 -16 16 -16 32 8"),
    ),
}


def _along(matrix: Array, x: Tensor, axis: int) -> Tensor:
    """`matrix` times each line of `x` along `axis`. An axis of size 1 is not transformed: the convolution is 1-D."""
    if x.shape[axis] == 1:
        return x
    return (x.movedim(axis, -1) @ torch.constant(matrix.T, x.dtype)).movedim(-1, axis)


def _operands(editor: Editor, op: WinogradOp, ranks: tuple[int, int]) -> tuple[Tensor, Tensor, _Matrices]:
    x, y = map(editor.analysis.tensor, op.operands)
    validate((x.rank, y.rank) == ranks, f"expected operands of rank {ranks[0]} and {ranks[1]}")
    return x, y, _VARIANTS[op.setting()]


def filter_transform(editor: Editor, op: WinogradOp) -> list[Tensor]:
    """[filters, height, width, channels] to [points, points, channels, filters]."""
    x, _, matrices = _operands(editor, op, (4, 4))
    return [_along(matrices.filters, _along(matrices.filters, x.permute(1, 2, 3, 0), 0), 1)]


def input_transform(editor: Editor, op: WinogradOp) -> list[Tensor]:
    """[batch, height, width, channels] to [points, points, tiles, tiles, batch, channels]."""
    x, y, matrices = _operands(editor, op, (4, 6))
    step = len(matrices.outputs)
    places = []
    for axis in range(2):
        point, tile = (torch.positions(y.shape[:4], at) for at in (axis, axis + 2))
        places.append(point + tile * (1 if y.shape[axis] == 1 else step))
    tiles = torch.index(x.permute(1, 2, 0, 3), places)
    return [_along(matrices.inputs, _along(matrices.inputs, tiles, 0), 1)]


def output_transform(editor: Editor, op: WinogradOp) -> list[Tensor]:
    """[points, points, tiles, tiles, batch, filters], added to [batch, height, width, filters]."""
    x, y, matrices = _operands(editor, op, (6, 4))
    tiles = _along(matrices.outputs, _along(matrices.outputs, x, 0), 1)
    return [y + tiles.permute(4, 2, 0, 3, 1, 5).reshape(*y.shape)]
