"""Python's arithmetic on sizes. An integer or a truth value is a `Dim`, a float a float64 tensor without axes."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, FLOAT64, INT64, is_float
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Operand, Tensor
from unspool.passes.aten_to_torch.operands import cast
from unspool.passes.aten_to_torch.ops.arithmetic import truncated
from unspool.passes.functions.arithmetic import power, remainder
from unspool.passes.functions.conditions import truth


def number_in(x: Tensor) -> Operand:
    """The one element of a tensor."""
    if is_float(x.dtype):
        real = x.reshape().to(FLOAT64)
        return real if real.array is None else real.array.item()
    return truth(x) if x.dtype == BOOL else x.item()


def _function(of_sizes: Callable[..., Dim | None] | None, of_floats: Callable[..., Tensor]) -> Callable[..., Operand]:
    """`of_sizes` may decline. Then `of_floats` computes the integer."""

    def call(*operands: Operand) -> Operand:
        is_integer = of_sizes is not None and all(isinstance(x, int | dims.Expr) for x in operands)
        if is_integer and of_sizes and (found := of_sizes(*operands)) is not None:
            return found
        return number_in(of_floats(*(cast(x, INT64 if is_integer else FLOAT64) for x in operands)))

    return call


def _floor_divide(a: Tensor, b: Tensor) -> Tensor:
    return (a - remainder(a, b)) / b


def _by_positive(function: Callable[[Dim, Dim], Dim]) -> Callable[[Dim, Dim], Dim | None]:
    return lambda a, b: function(a, b) if dims.bounds(b)[0] >= 0 and b != 0 else None


def _rounded(how: Callable[[Tensor], Tensor]) -> Callable[..., Operand]:
    return _function(lambda a: a, lambda x: how(x).to(INT64))


def _small_power(a: Dim, b: Dim) -> Dim | None:
    return dims.product([a] * b) if isinstance(b, int) and 0 <= b <= 4 else None


def _of_many(function: Callable[..., Operand]) -> Callable[..., Operand]:
    return lambda *operands: reduce(function, operands)


def _on_bits(
    of_truths: Callable[[Dim, Dim], Dim], of_words: Callable[[Tensor, Tensor], Tensor]
) -> Callable[..., Operand]:
    """Truth values are 0 and 1, so for them logic and bits agree, and the logic can be reasoned about."""

    def of_sizes(a: Dim, b: Dim) -> Dim | None:
        are_truths = all(least >= 0 and greatest <= 1 for least, greatest in map(dims.bounds, (a, b)))
        return of_truths(a, b) if are_truths else None

    return _of_many(_function(of_sizes, of_words))


def _round(x: Operand, digits: Dim | None = None) -> Operand:
    if digits is None:
        return _rounded(torch.round)(x)
    # Python rounds the exact decimal expansion, and scaling first would round twice.
    require(digits == 0, "rounding a size to decimal places is not supported")
    return _function(lambda a: a, torch.round)(x)


def _binary_logarithm(x: Tensor) -> Tensor:
    """It is exact for a power of two, where a floor or a comparison would show the last bit."""
    estimate = torch.log(x) / math.log(2)
    nearest = torch.round(estimate)
    return torch.pow(x.like(2), nearest).eq(x).where(nearest, estimate)


_ELEMENTARY = ("sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh")
_add = _of_many(_function(operator.add, operator.add))
_times = _of_many(_function(operator.mul, operator.mul))
_FUNCTIONS: dict[str, Callable[..., Operand]] = {
    "add": _add,
    "sub": _function(operator.sub, operator.sub),
    "mul": _times,
    "neg": _function(operator.neg, operator.neg),
    "pos": lambda a: a,
    "abs": _function(lambda a: dims.maximum(a, -a), torch.abs),
    "truediv": _function(None, operator.truediv),
    "floordiv": _function(_by_positive(operator.floordiv), _floor_divide),
    "mod": _function(_by_positive(operator.mod), remainder),
    "pow": _function(_small_power, power),
    "lshift": lambda a, b: _times(a, FUNCTIONS["pow"](2, b)),
    "rshift": lambda a, b: FUNCTIONS["floordiv"](a, FUNCTIONS["pow"](2, b)),
    "max": _of_many(_function(dims.maximum, torch.maximum)),
    "min": _of_many(_function(dims.minimum, torch.minimum)),
    "sum": lambda *terms: _add(*(terms[0] if isinstance(terms[0], list) else terms)),
    "eq": _function(dims.equal, Tensor.eq),
    "ne": _function(lambda a, b: dims.negate(dims.equal(a, b)), lambda a, b: ~a.eq(b)),
    "lt": _function(dims.less, operator.lt),
    "le": _function(lambda a, b: dims.at_least(b, a), operator.le),
    "gt": _function(lambda a, b: dims.less(b, a), operator.gt),
    "ge": _function(dims.at_least, operator.ge),
    "and": _on_bits(dims.all_of, operator.and_),
    "or": _on_bits(dims.any_of, operator.or_),
    "xor": _on_bits(lambda a, b: dims.negate(dims.equal(a, b)), operator.xor),
    "invert": lambda a: -a - 1,
    "not": _function(lambda a: dims.equal(a, 0), lambda a: a.eq(0)),
    "ceildiv": lambda a, b: -FUNCTIONS["floordiv"](-a, b),
    "modularindexing": lambda a, b, modulus: FUNCTIONS["mod"](FUNCTIONS["floordiv"](a, b), modulus),
    "is_integer": _function(lambda a: 1, lambda x: torch.floor(x).eq(x)),
    "trunctofloat": _function(None, truncated),
    "log2": _function(None, _binary_logarithm),
    "ite": _function(dims.where, lambda chosen, a, b: chosen.to(BOOL).where(a, b)),
    "float": _function(None, lambda x: x),
    "floor": _rounded(torch.floor),
    "ceil": _rounded(torch.ceil),
    "round": _round,
    "trunc": _rounded(lambda x: x),
    **{name: _function(None, getattr(torch, name)) for name in _ELEMENTARY},
}
_SYNONYMS = {
    **{"int": "trunc", "equality": "eq", "unequality": "ne", "lessthan": "le", "greaterthan": "ge"},
    **{"strictlessthan": "lt", "strictgreaterthan": "gt"},
    **{"floattruediv": "truediv", "inttruediv": "truediv", "div": "truediv", "mult": "mul", "usub": "neg"},
    **{"tofloat": "float", "floortoint": "floor", "ceiltoint": "ceil", "ceiling": "ceil", "trunctoint": "trunc"},
    **{"roundtoint": "round", "pythonmod": "mod", "floatpow": "pow", "powbynatural": "pow", "cleandiv": "floordiv"},
    **{"noteq": "ne", "lte": "le", "gte": "ge", "bitand": "and", "bitor": "or", "bitxor": "xor"},
    **{"where": "ite", "identity": "pos", "uadd": "pos", "rounddecimal": "round", "fabs": "abs"},
}
FUNCTIONS: dict[str, Callable[..., Operand]] = _FUNCTIONS | {
    synonym: _FUNCTIONS[name] for synonym, name in _SYNONYMS.items()
}


def function_named(name: str) -> Callable[..., Any] | None:
    """By its name in Python's `operator`, `math` or `ast`, or among PyTorch's symbolic functions."""
    return FUNCTIONS.get(re.sub(r"^(sym_|opaqueunaryfn_|bitwisefn_bitwise_|bitwise_)", "", name.strip("_").lower()))
