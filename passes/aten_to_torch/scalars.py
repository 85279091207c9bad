"""Python's arithmetic on sizes. An integer or a truth value is a `Dim`, a float a float64 tensor without axes."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, FLOAT64, INT64, is_float
from unspool.dialects.torch import Operand, Tensor
from unspool.passes.aten_to_torch.operands import cast
from unspool.passes.onnx_to_torch.containers import truth
from unspool.passes.onnx_to_torch.ops.arithmetic import mod, power


def number_in(x: Tensor) -> Operand:
    """The one element of a tensor."""
    if is_float(x.dtype):
        real = x.reshape().to(FLOAT64)
        return real if real.array is None else real.array.item()
    return truth(x) if x.dtype == BOOL else x.item()


def _function(of_sizes: Callable[..., Dim | None] | None, of_floats: Callable[..., Tensor]) -> Callable[..., Operand]:
    """`of_sizes` may decline. Then `of_floats` computes the integer."""

    def call(*operands: Any) -> Operand:
        is_integer = of_sizes is not None and all(isinstance(x, int | dims.Expr) for x in operands)
        if is_integer and of_sizes and (found := of_sizes(*operands)) is not None:
            return found
        return number_in(of_floats(*(cast(x, INT64 if is_integer else FLOAT64) for x in operands)))

    return call


def _floor_divide(a: Tensor, b: Tensor) -> Tensor:
    return (a - mod(a, b, fmod=0)) / b


def _by_positive(function: Callable[[Dim, Dim], Dim]) -> Callable[[Dim, Dim], Dim | None]:
    return lambda a, b: function(a, b) if dims.bounds(b)[0] >= 0 and b != 0 else None


def _rounded(how: Callable[[Tensor], Tensor]) -> Callable[..., Operand]:
    return _function(lambda a: a, lambda x: how(x).to(INT64))


def _small_power(a: Dim, b: Dim) -> Dim | None:
    return dims.product([a] * b) if isinstance(b, int) and 0 <= b <= 4 else None


def _of_many(function: Callable[..., Any]) -> Callable[..., Operand]:
    return lambda *operands: reduce(function, operands)


_add = _of_many(_function(operator.add, operator.add))
_times = _of_many(_function(operator.mul, operator.mul))
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": _add,
    "sub": _function(operator.sub, operator.sub),
    "mul": _times,
    "neg": _function(operator.neg, operator.neg),
    "pos": lambda a: a,
    "abs": _function(lambda a: dims.maximum(a, -a), torch.abs),
    "truediv": _function(None, operator.truediv),
    "floordiv": _function(_by_positive(operator.floordiv), _floor_divide),
    "mod": _function(_by_positive(operator.mod), partial(mod, fmod=0)),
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
    "and": dims.all_of,
    "or": dims.any_of,
    "not": dims.negate,
    "ite": _function(dims.where, lambda chosen, a, b: chosen.to(BOOL).where(a, b)),
    "float": _function(None, lambda x: x),
    "floor": _rounded(torch.floor),
    "ceil": _rounded(torch.ceil),
    "round": _rounded(torch.round),
    "trunc": _rounded(lambda x: x),
    **{name: _function(None, getattr(torch, name)) for name in ("sqrt", "sin", "cos", "tan", "tanh", "exp", "log")},
}
_SYNONYMS = {
    **{"int": "trunc", "equality": "eq", "unequality": "ne", "lessthan": "le", "greaterthan": "ge"},
    **{"strictlessthan": "lt", "strictgreaterthan": "gt"},
    **{"floattruediv": "truediv", "inttruediv": "truediv", "div": "truediv", "mult": "mul", "usub": "neg"},
    **{"tofloat": "float", "floortoint": "floor", "ceiltoint": "ceil", "ceiling": "ceil", "trunctoint": "trunc"},
    **{"roundtoint": "round", "pythonmod": "mod", "floatpow": "pow", "powbynatural": "pow", "cleandiv": "floordiv"},
    **{"noteq": "ne", "lte": "le", "gte": "ge", "bitand": "and", "bitor": "or", "invert": "not"},
}
FUNCTIONS: dict[str, Callable[..., Any]] = _FUNCTIONS | {
    synonym: _FUNCTIONS[name] for synonym, name in _SYNONYMS.items()
}


def function_named(name: str) -> Callable[..., Any] | None:
    """By its name in Python's `operator`, `math` or `ast`, or among PyTorch's symbolic functions."""
    return FUNCTIONS.get(name.strip("_").removeprefix("sym_").lower())
