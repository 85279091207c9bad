"""Ops that work on each element alone. Those with a jump take only exact values."""

import numpy as np
from onnx import helper

from fuzz.builder import BOOL, F16, F32, F64, I8, I16, I32, I64, U8, is_finite, is_float, need, on_quarters


def is_number(value):
    return value.dtype not in (BOOL, F16)


def is_exact(value):
    return value.exact


def has_no_nan(value):
    return value.always(lambda array: array == array)


def arithmetic(g):
    x = g.pick(is_number)
    return g.commuted(g.choice(["Add", "Add", "Sub", "Mul", "Mul"]), x, g.partner(x))


def division(g):
    x = g.pick(is_number)
    y = g.partner(x)
    if not y.exact or not y.always(lambda array: (array != 0) & (array != -1)):
        y = g.op("Add", g.op("Abs", y), 1) if is_float(y) else g.op("Max", y, 3)
    if x.exact and y.exact and is_finite(x) and is_finite(y) and g.chance(0.4):
        return g.op("Mod", x, y, fmod=1 if is_float(x) else g.randint(0, 1))
    return g.op("Div", x, y)


def variadic(g):
    x = g.pick(is_number, has_no_nan)
    others = [g.partner(x) for _ in range(g.randint(1, 2))]
    need(all(map(has_no_nan, others)))
    return g.commuted(g.choice(["Max", "Min", "Sum"]), x, *others)


def activation(g):
    x = g.pick(is_float)
    kinds = ["Relu", "Relu", "LeakyRelu", "Sigmoid", "Tanh", "Erf", "Exp", "Neg", "Abs"]
    if is_finite(x):
        kinds += [
            "Gelu",
            "HardSigmoid",
            "HardSwish",
            "Elu",
            "Selu",
            "Celu",
            "Softplus",
            "Softsign",
            "Mish",
            "Sin",
            "Cos",
            "Atan",
        ]
    return g.op(g.choice(kinds), x)


def clip(g):
    x = g.pick(is_number, has_no_nan, is_finite)
    if is_float(x) and g.chance(0.3):
        return g.op("PRelu", x, g.weights([g.choice([dim, 1]) for dim in x.shape[1:]], x.dtype))
    return g.op("Clip", x, g.choice([None, 0, 1]), g.choice([None, 1, 6]))


def power(g):
    x = g.pick(is_float)
    if g.chance(0.4):
        return g.op("Pow", x, g.choice([1, 2, 2, 3]))
    if not x.exact or g.chance(0.7):
        x = g.op("Add", g.op("Abs", x), 0.5)
    if is_finite(x) and x.always(lambda array: array > 0) and g.chance(0.3):
        return g.op("Pow", x, g.choice([0.5, -0.5, -1, 1.7, 0]))
    need(x.always(lambda array: array != 0))
    return g.op(g.choice(["Sqrt", "Log", "Reciprocal"]), x)


def rounding(g):
    x = g.pick(is_number, is_exact)
    return g.op(g.choice(["Floor", "Ceil", "Round", "IsNaN", "IsInf"] if is_float(x) else ["Sign", "Abs", "Neg"]), x)


def comparison(g):
    x = g.pick(is_number, is_exact)
    y = g.partner(x)
    need(y.exact)
    return g.commuted(g.choice(["Less", "Greater", "Equal", "LessOrEqual", "GreaterOrEqual"]), x, y)


def logic(g):
    x = g.pick(lambda value: value.dtype.kind in "biu")
    kind = g.choice(["And", "Or", "Xor", "Not"])
    operands = [x] if kind == "Not" else [x, g.partner(x)]
    return g.op(kind if x.dtype == BOOL else f"Bitwise{kind}", *operands)


def where(g):
    x = g.pick()
    return g.op("Where", g.partner(x, BOOL), *g.sample([x, g.partner(x)], 2))


def cast(g):
    x = g.pick()
    to = g.choice([F32, F32, F32, F64, F16, I8, U8, I16, I32, I64, BOOL])
    if x.dtype.kind == "f" and to.kind != "f":
        need(x.exact)
        need(to == BOOL or x.always(lambda array: (array >= np.iinfo(to).min) & (array <= min(np.iinfo(to).max, 1e4))))
    need(to != F16 or on_quarters(x))
    return g.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(to))


def identity(g):
    x = g.pick(is_number)
    kind, neutral = g.choice([("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1), ("Mul", 0), ("Neg", None)])
    if kind == "Neg":
        return g.op(g.choice(["Identity", "Dropout"]), x) if g.chance(0.5) else g.op("Neg", g.op("Neg", x))
    return g.op(kind, x, np.full([g.choice([1, dim[0]]) for dim in g.partner(x).shape], neutral, x.dtype))


RECIPES = {arithmetic: 14, division: 3, variadic: 2, activation: 9, clip: 2, power: 2, rounding: 2, comparison: 3}
RECIPES |= {logic: 2, where: 3, cast: 5, identity: 2}
