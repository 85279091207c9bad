"""Products and sums in the many orders and spellings that exporters give them."""

from __future__ import annotations

from typing import NamedTuple

import ml_dtypes

from unspool.dialects.core import elements
from unspool.dialects.core.elements import DType
from unspool.passes.onnx_rewrites.nodes import Node, Value

_MOST_FACTORS = 6


class Product(NamedTuple):
    coefficient: float
    factors: list[Value]


def number(x: Value) -> float | None:
    """The one number of a floating-point constant."""
    array = x.array
    return float(array.item()) if array is not None and array.size == 1 and elements.is_float(array.dtype) else None


def is_rounded(found: float | None, exact: float, dtype: DType) -> bool:
    """Whether `found` is `exact`, but for the rounding of the one or two constants that it is made of."""
    return found is not None and abs(found - exact) <= abs(exact) * float(ml_dtypes.finfo(dtype).eps)


def product(x: Value, leaf: Value | None = None, *, is_root: bool = False) -> Product:
    """`x` as a number times other values, looking through the Mul, Div and Pow nodes that nothing else reads."""
    coefficient = 1.0
    factors = list[Value]()
    pending = [x]
    while pending:
        value = pending.pop()
        node = value.made_by("Mul", "Div", "Pow") if value != leaf and len(factors + pending) < _MOST_FACTORS else None
        if (scale := number(value)) is not None:
            coefficient *= scale
        elif node is None or not (value.has_one_user or (is_root and value == x)):
            factors.append(value)
        elif node.op_type == "Mul":
            pending += node.inputs
        elif node.op_type == "Div" and (divisor := number(node.inputs[1])):
            coefficient /= divisor
            pending.append(node.inputs[0])
        elif node.op_type == "Pow" and node.inputs[1].scalar in (2, 3):
            pending += [node.inputs[0]] * int(node.inputs[1].scalar)
        else:
            factors.append(value)
    return Product(coefficient, factors)


def multiple_of(y: Value, x: Value, power: int = 1) -> float | None:
    """`c`, if `y` is `c * x ** power`."""
    found = product(y, leaf=x)
    return found.coefficient if found.factors == [x] * power else None


def plus_number(y: Value) -> tuple[Value, float] | None:
    """`x` and `c`, if `y` is `x + c`."""
    add: Node | None = y.made_by("Add")
    pairs = add.either_order() if add else ()
    return next(((x, c) for x, other in pairs if (c := number(other)) is not None), None)
