"""The fused ops. Their parts are fused again as linalg, with whatever else stands beside them."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.torch import Tensor
from unspool.passes.torch_to_linalg.structured import lowers


@lowers(torch.linear)
def linear(x: Tensor, weight: Tensor, bias: Tensor | None, transposed: bool) -> Tensor:
    y = x @ (weight if transposed else weight.T)
    return y if bias is None else y + bias.reshape(y.shape[-1])


@lowers(torch.axpy)
def axpy(scale: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return scale * x + y
