"""Scaling, filling in, selecting and joining features."""

from __future__ import annotations

import math
from collections.abc import Sequence

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT32, FLOAT64, is_float
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.functions.conditions import check_every
from unspool.passes.onnx_to_torch.ml import lowers
from unspool.passes.onnx_to_torch.ml.scores import as_matrix


def _by_feature(numbers: Sequence[float] | None, x: Tensor, name: str) -> Tensor:
    """One number for all features, or one for each."""
    validate(numbers and x.rank > 0, f"expected {name}, and an input with a last axis")
    assert numbers
    if len(numbers) > 1:
        torch.check(dims.equal(x.shape[-1], len(numbers)), f"{name} is for {len(numbers)} features")
    return torch.constant(numbers, x.dtype)


@lowers("Scaler")
def scaler(x: Tensor, *, offset: Sequence[float] = (0.0,), scale: Sequence[float] = (1.0,)) -> Tensor:
    x = x if x.dtype == FLOAT64 else x.to(FLOAT32)
    return ((x - _by_feature(offset, x, "offset")) * _by_feature(scale, x, "scale")).to(FLOAT32)


@lowers("Normalizer")
def normalizer(x: Tensor, *, norm: str) -> Tensor:
    validate(norm in ("MAX", "L1", "L2"), f"{quoted(norm)} is no norm")
    rows = as_matrix(x).to(FLOAT32)
    if norm == "MAX":
        divisor = torch.amax(rows, [1], keepdim=True)
    elif norm == "L1":
        divisor = torch.sum(torch.abs(rows), [1], keepdim=True)
    else:
        divisor = torch.sqrt(torch.sum(rows * rows, [1], keepdim=True))
    return (rows / divisor.eq(0).where(1, divisor)).reshape(*x.shape)


@lowers("Binarizer")
def binarizer(x: Tensor, *, threshold: float) -> Tensor:
    return ((x if is_float(x.dtype) else x.to(FLOAT64)) > threshold).to(x.dtype)


@lowers("Imputer")
def imputer(
    x: Tensor,
    *,
    imputed_value_floats: Sequence[float] | None,
    imputed_value_int64s: Ints | None,
    replaced_value_float: float,
    replaced_value_int64: int,
) -> Tensor:
    if not is_float(x.dtype):
        return x.eq(replaced_value_int64).where(_by_feature(imputed_value_int64s, x, "imputed_value_int64s"), x)
    is_missing = ~x.eq(x) if math.isnan(replaced_value_float) else x.eq(replaced_value_float)
    return is_missing.where(_by_feature(imputed_value_floats, x, "imputed_value_floats"), x)


@lowers("ArrayFeatureExtractor")
def array_feature_extractor(x: Tensor, indices: Tensor) -> Tensor:
    validate(x.rank > 0, "expected an input with a last axis")
    check_every(indices >= 0, "an index is negative")
    rows = x.unsqueeze(0) if x.rank == 1 else x
    return torch.index(rows, [indices.reshape(indices.size)], rows.rank - 1)


@lowers("FeatureVectorizer")
def feature_vectorizer(*inputs: Tensor, inputdimensions: Ints = ()) -> Tensor:
    """Each input is cut, or padded with zeros, to its width."""
    validate(len(inputdimensions) == len(inputs), "inputdimensions must have an entry for each input")
    parts = []
    for x, width in zip(inputs, inputdimensions):
        rows = x.reshape(1, x.size) if x.rank < 2 else x.reshape(x.shape[0], dims.product(x.shape[1:]))
        kept = rows.to(FLOAT32).narrow(1, 0, dims.minimum(rows.shape[1], width))
        padded = torch.constant_pad(kept, kept.like(0), [0, 0, 0, width - kept.shape[1]])
        parts.append(padded.reshape(rows.shape[0], width))
    return torch.cat(parts, 1)
