"""A lowering for an op of one's own domain, and a rewrite. Importing this module registers both."""

import unspool
from unspool import Tensor, require
from unspool.dialects import torch
from unspool.passes.onnx_rewrites import Node, Value, op


@unspool.lowers("Snake", domain="com.example")
def snake(x: Tensor, frequency: Tensor, *, eps: float = 1e-9) -> Tensor:
    """x + sin²(ax) / a, with a frequency a for each channel."""
    require(x.rank >= 2 and frequency.rank == 1, "it takes a batch of channels, and a frequency for each channel")
    a = frequency.along(1, x.rank)
    wave = torch.sin(a * x)
    return x + wave * wave / (a + eps)


@unspool.rewrites("Max")
def max_with_negation_to_abs(maximum: Node) -> Value:
    """max(x, -x) is |x|."""
    require(len(maximum.inputs) == 2, "it does not have two inputs")
    negation, x = maximum.operand_from("Neg")
    require(negation.inputs[0] == x, "another value is negated")
    return op.Abs(x)
