"""What the models share: their input as rows, the transforms of their scores, and their labels."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT32, INT64, Array
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Tensor
from unspool.passes.functions.indexing import position_of
from unspool.passes.onnx_to_torch import strings

TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
"""In the order of their codes."""
_WINITZKI = 0.147
_NEGLIGIBLE = 1e-7


def as_matrix(x: Tensor) -> Tensor:
    """A vector is one row."""
    validate(x.rank in (1, 2), "expected a vector or a matrix")
    return x.unsqueeze(0) if x.rank == 1 else x


def float_matrix(numbers: Sequence[float] | None, rows: int, name: str) -> Array:
    validate(numbers and rows > 0 and len(numbers) % rows == 0, f"{name} must hold {rows} rows of equal length")
    return np.array(numbers, FLOAT32).reshape(rows, -1)


def _probit(p: Tensor) -> Tensor:
    """By Winitzki's approximation of the inverse of erf, as in ONNX's reference and in ONNX Runtime."""
    x = 2 * p - 1
    logarithm = torch.log((1 - x) * (1 + x))
    middle = 2 / (math.pi * _WINITZKI) + logarithm / 2
    size = math.sqrt(2) * torch.sqrt(torch.sqrt(middle * middle - logarithm / _WINITZKI) - middle)
    return (x < 0).where(-size, size)


def _softmax_of_nonzero(scores: Tensor) -> Tensor:
    is_zero = torch.abs(scores) <= _NEGLIGIBLE
    return torch.softmax(is_zero.where(-math.inf, scores), 1, safe=True)


def transformed(scores: Tensor, transform: str) -> Tensor:
    validate(transform in TRANSFORMS, f"{quoted(transform)} is no post_transform")
    if transform == "LOGISTIC":
        return torch.sigmoid(scores)
    if transform == "PROBIT":
        return _probit(scores)
    # The softmax of one score would always be 1.
    if transform == "NONE" or scores.shape[1] == 1:
        return scores
    return torch.softmax(scores, 1) if transform == "SOFTMAX" else _softmax_of_nonzero(scores)


def for_both_classes(score: Tensor, transform: str, *, is_margin: bool) -> Tensor:
    """From a column with the second class's score: a margin, or else a probability."""
    both = torch.cat([-score if is_margin or transform == "LOGISTIC" else 1 - score, score], 1)
    return both if transform.startswith("SOFTMAX") else transformed(both, transform)


def class_labels(texts: Sequence[str] | None, integers: Sequence[int] | None) -> Array:
    validate(texts or integers, "it has no class labels")
    return strings.numbered(texts) if texts else np.array(integers, INT64)


def label_at(labels: Array, positions: Tensor) -> Tensor:
    """For a column of positions, or of conditions that choose the second label."""
    return torch.index(torch.constant(labels), [positions.squeeze(1).to(INT64)])


def best_label(labels: Array, scores: Tensor) -> Tensor:
    validate(scores.shape[1] == len(labels), f"there are {len(labels)} labels for {scores.shape[1]} scores")
    return label_at(labels, position_of(torch.amax, scores, 1))
