"""Activation functions that were spelled out."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from unspool.dialects.core.elements import FLOAT16, FLOAT32
from unspool.dialects.core.errors import Mismatch, require
from unspool.passes.matching.gelu import match_gelu
from unspool.passes.onnx_rewrites.building import op
from unspool.passes.onnx_rewrites.nodes import Node, Value, match, require_no_other_use
from unspool.passes.onnx_rewrites.products import is_rounded, multiple_of, number, plus_number, product
from unspool.passes.onnx_rewrites.registry import rewrites
from unspool.passes.onnx_rewrites.rewriter import rewriter

_Gate = TypeVar("_Gate")
_LAST_OPSET_OF_SWISH = 24


def _gated(root: Node, gate: Callable[[Value], _Gate | None]) -> tuple[float, Value, _Gate]:
    """`c`, `x` and what `gate` makes of `g`, where the node computes `c * x * g`."""
    coefficient, factors = product(root.output, is_root=True)
    for x, g in (factors, factors[::-1]) if len(factors) == 2 else ():
        if (found := gate(g)) is not None:
            require(g.has_one_user, "the gate is also used elsewhere, or is an output")
            require(x.dtype in (FLOAT16, FLOAT32), f"runtimes do not have this activation for {x.dtype}")
            return coefficient, x, found
    raise Mismatch("it is not a value times its gate")


@rewrites("Mul", "Div")
def recognize_gelu(root: Node) -> Value:
    """`x / 2 * (1 + erf(x / sqrt(2)))`, or its approximation by tanh, is Gelu."""
    found = match_gelu(rewriter().analysis.tensor(root.output.ssa))
    x = Value(found.x.value)
    require(x.dtype in (FLOAT16, FLOAT32), f"runtimes do not have this activation for {x.dtype}")
    require(x.shape == root.output.shape, "its constants broadcast it")
    require_no_other_use(Value(found.curve.value).producer("Erf", "Tanh"))
    return op.Gelu(x, approximate=None if found.approximate == "none" else found.approximate)


@rewrites("Mul")
def recognize_silu(root: Node) -> Value:
    """`x * sigmoid(alpha * x)` is Swish, which is SiLU where alpha is 1."""
    coefficient, x, sigmoid = _gated(root, lambda g: g.made_by("Sigmoid"))
    alpha = multiple_of(sigmoid.inputs[0], x)
    match(coefficient == 1 and alpha is not None and math.isfinite(alpha), "the Sigmoid is of another value")
    loads = rewriter().opsets[""] <= _LAST_OPSET_OF_SWISH or rewriter().for_comparison
    require(loads, f"ONNX Runtime cannot load Swish after opset {_LAST_OPSET_OF_SWISH}")
    return op.Swish(x, alpha=None if alpha == 1 else alpha)


def _limit(clip: Node, name: str) -> float | None:
    found = clip.get(name)
    return number(found) if isinstance(found, Value) else found


@rewrites("Mul", "Div")
def recognize_hard_swish(root: Node) -> Value:
    """`x * clip(x + 3, 0, 6) / 6`, or `x` times that HardSigmoid, is HardSwish."""
    coefficient, x, gate = _gated(root, lambda g: g.made_by("HardSigmoid", "Clip"))
    if gate.op_type == "HardSigmoid":
        match(coefficient == 1 and gate.inputs[0] == x, "the HardSigmoid is of another value")
        require(is_rounded(gate.alpha, 1 / 6, np.dtype(FLOAT32)) and gate.beta == 0.5, "its slope is not 1/6 at 1/2")
    else:
        match(is_rounded(coefficient, 1 / 6, x.dtype), "the factor is not one sixth")
        limits = _limit(gate, "min"), _limit(gate, "max")
        require(plus_number(gate.inputs[0]) == (x, 3) and limits == (0, 6), "the gate is not clip(x + 3, 0, 6)")
    return op.HardSwish(x)
