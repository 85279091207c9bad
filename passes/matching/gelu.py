"""Finds GELU, by erf or by tanh."""

from __future__ import annotations

import math
from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core.errors import Mismatch, Refusal
from unspool.dialects.torch import Tensor
from unspool.passes.functions.activations import GELU_CUBIC, GELU_SLOPE
from unspool.passes.matching.formulas import NearMiss, expanded, is_close, monomial, nearby
from unspool.passes.rewriting.driver import produced_by

_CURVES = {
    "none": (torch.erf, {1: math.sqrt(0.5)}),
    "tanh": (torch.tanh, {1: GELU_SLOPE, 3: GELU_SLOPE * GELU_CUBIC}),
}
"""By the value of `approximate`: the function, and the coefficient of each power of `x` in its argument."""


class Gelu(NamedTuple):
    x: Tensor
    approximate: str
    curve: Tensor
    """The result of its erf or its tanh."""


def match_gelu(root: Tensor) -> Gelu:
    """`x / 2 + x / 2 * curve(...)`. Both curves are odd, so `1 - erf(-x)`, which is erfc, is found too."""
    values = nearby(root)
    miss: Refusal = Mismatch("it is not a value times one plus a curve")
    for approximate, (function, coefficients) in _CURVES.items():
        curves = ((curve, found["x"]) for curve in values if (found := produced_by(curve, function)))
        for curve, argument, x in ((*pair, x) for pair in curves for x in values):
            formula = expanded(root, x, curve)
            if formula.keys() != {monomial(x), monomial(x, curve)}:
                continue
            sign = math.copysign(1, formula[monomial(x, curve)])
            inner = {monomial((x, power)): sign * coefficient for power, coefficient in coefficients.items()}
            if not is_close(expanded(argument, x), inner, x.dtype):
                if not isinstance(miss, NearMiss):
                    miss = NearMiss(curve, "gelu", f"the argument of {function.name} is not the one that GELU has")
            elif not is_close(formula, {monomial(x): 0.5, monomial(x, curve): sign * 0.5}, x.dtype):
                miss = NearMiss(curve, "gelu", "its factor is not one half")
            else:
                return Gelu(x, approximate, curve)
    raise miss
