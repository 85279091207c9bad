"""Ops that work on each element alone. Those with a jump take only exact values."""

from __future__ import annotations

import numpy as np
from onnx import helper

from unspool.inspection.fuzzing.builder import Builder, need
from unspool.inspection.fuzzing.cases import Value
from unspool.inspection.fuzzing.recipes import Recipe
from unspool.inspection.fuzzing.traits import (
    BOOL,
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    has_no_nan,
    is_exact,
    is_finite,
    is_float,
    is_number,
    on_quarters,
)

_ACTIVATIONS = "Relu Relu LeakyRelu Sigmoid Tanh Erf Exp Neg Abs"
_FINITE_ACTIVATIONS = "Gelu HardSigmoid HardSwish Elu Selu Celu Softplus Softsign Mish Sin Cos Atan"
"""What these make of NaN and infinity depends on the formula."""


def arithmetic(g: Builder) -> Value:
    x = g.pick(is_number)
    return g.commuted(g.kind("Add", "Add", "Sub", "Mul", "Mul"), x, g.partner(x))


def division(g: Builder) -> Value:
    x = g.pick(is_number)
    y = g.partner(x)
    if not y.exact or not y.always(lambda array: (array != 0) & (array != -1)):
        y = g.op("Add", g.op("Abs", y), 1) if is_float(y) else g.op("Max", y, 3)
    if x.exact and y.exact and is_finite(x) and is_finite(y) and g.chance(0.4):
        return g.op("Mod", x, y, fmod=1 if is_float(x) else g.randint(0, 1))
    return g.op("Div", x, y)


def variadic(g: Builder) -> Value:
    x = g.pick(is_number, has_no_nan)
    others = [g.partner(x) for _ in range(g.randint(1, 2))]
    need(all(map(has_no_nan, others)))
    return g.commuted(g.kind("Max", "Min", "Sum"), x, *others)


def activation(g: Builder) -> Value:
    x = g.pick(is_float)
    kinds = _ACTIVATIONS.split()
    if is_finite(x):
        kinds += _FINITE_ACTIVATIONS.split()
    return g.op(g.kind(*kinds), x)


def clip(g: Builder) -> Value:
    x = g.pick(is_number, has_no_nan, is_finite)
    if is_float(x) and g.chance(0.3):
        return g.op("PRelu", x, g.weights([g.choice([dim, g.fixed(1)]) for dim in x.shape[1:]], x.dtype))
    return g.op("Clip", x, g.choice([None, 0, 1]), g.choice([None, 1, 6]))


def power(g: Builder) -> Value:
    x = g.pick(is_float)
    if g.chance(0.4):
        return g.op("Pow", x, g.choice([1, 2, 2, 3]))
    if not x.exact or g.chance(0.7):
        x = g.op("Add", g.op("Abs", x), 0.5)
    if is_finite(x) and x.always(lambda array: array > 0) and g.chance(0.3):
        return g.op("Pow", x, g.choice([0.5, -0.5, -1, 1.7, 0]))
    need(x.always(lambda array: array != 0))
    return g.op(g.kind("Sqrt", "Log", "Reciprocal"), x)


def rounding(g: Builder) -> Value:
    x = g.pick(is_number, is_exact)
    if is_float(x):
        return g.op(g.kind("Floor", "Ceil", "Round", "IsNaN", "IsInf"), x)
    return g.op(g.kind("Sign", "Abs", "Neg"), x)


def comparison(g: Builder) -> Value:
    x = g.pick(is_number, is_exact)
    y = g.partner(x)
    need(y.exact)
    return g.commuted(g.kind("Less", "Greater", "Equal", "LessOrEqual", "GreaterOrEqual"), x, y)


def logic(g: Builder) -> Value:
    x = g.pick(lambda value: value.dtype.kind in "biu")
    prefix = "" if x.dtype == BOOL else "Bitwise"
    kind = g.kind(*(prefix + name for name in ("And", "Or", "Xor", "Not")))
    return g.op(kind, x) if kind.endswith("Not") else g.op(kind, x, g.partner(x))


def where(g: Builder) -> Value:
    x = g.pick()
    return g.op("Where", g.partner(x, BOOL), *g.sample([x, g.partner(x)], 2))


def _fits(x: Value, integers: np.dtype) -> bool:
    limits = np.iinfo(integers)
    return x.always(lambda array: (array >= limits.min) & (array <= min(limits.max, 1e4)))


def cast(g: Builder) -> Value:
    x = g.pick()
    to: np.dtype = g.choice([F32, F32, F32, F64, F16, I8, U8, I16, I32, I64, BOOL])
    if x.dtype.kind == "f" and to.kind != "f":
        need(x.exact)
        need(to == BOOL or _fits(x, to))
    need(to != F16 or on_quarters(x))
    return g.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(to))


def identity(g: Builder) -> Value:
    x = g.pick(is_number)
    kind, neutral = g.choice([("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1), ("Mul", 0), ("Neg", None)])
    if kind == "Neg":
        return g.op(g.kind("Identity", "Dropout"), x) if g.chance(0.5) else g.op("Neg", g.op("Neg", x))
    shape = [g.choice([1, dim[0]]) for dim in g.partner(x).shape]
    return g.op(kind, x, np.full(shape, neutral, x.dtype))


RECIPES = [
    Recipe(arithmetic, 14, "Add Sub Mul"),
    Recipe(division, 3, "Div Mod"),
    Recipe(variadic, 2, "Max Min Sum"),
    Recipe(activation, 9, f"{_ACTIVATIONS} {_FINITE_ACTIVATIONS}"),
    Recipe(clip, 2, "Clip PRelu"),
    Recipe(power, 2, "Pow Sqrt Log Reciprocal"),
    Recipe(rounding, 2, "Floor Ceil Round IsNaN IsInf Sign Abs Neg"),
    Recipe(comparison, 3, "Less Greater Equal LessOrEqual GreaterOrEqual"),
    Recipe(logic, 2, "And Or Xor Not BitwiseAnd BitwiseOr BitwiseXor BitwiseNot"),
    Recipe(where, 3, "Where"),
    Recipe(cast, 5, "Cast"),
    Recipe(identity, 2, "Add Sub Mul Div Neg Identity Dropout"),
]
