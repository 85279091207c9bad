"""Every simplification of a `Dim` agrees with plain integer arithmetic, on seeded random expressions."""

import math
import operator
import random

import numpy as np
import pytest

from support.strict_interpreter import StrictInterpreter
from unspool import parse_mlir
from unspool.dialects.core import dims, signature
from unspool.dialects.core.builder import Builder
from unspool.dialects.core.dims import Call, Symbol
from unspool.passes.analysis.shapes import Analysis

SEEDS = range(8)


class Undefined(Exception):
    """The point breaks a function's precondition."""


def plain_division(a, b):
    if b <= 0:
        raise Undefined
    return a // b


def plain_broadcast(*sizes):
    if len(set(sizes) - {1}) > 1 or min(sizes) < 0:
        raise Undefined
    return next((size for size in sizes if size != 1), 1)


# A name: the kinds of its result and arguments (number, condition, divisor or size), and both implementations.
FUNCTIONS = {
    "add": ("nnn", operator.add, operator.add),
    "sub": ("nnn", operator.sub, operator.sub),
    "mul": ("nnn", operator.mul, operator.mul),
    "scale": ("nnd", operator.mul, operator.mul),
    "neg": ("nn", operator.neg, operator.neg),
    "floordiv": ("nnd", dims.floordiv, plain_division),
    "by_minus_3": ("nn", lambda a: dims.floordiv(a, -3), lambda a: a // -3),
    "ceildiv": ("nnd", dims.ceildiv, lambda a, b: -plain_division(-a, b)),
    "mod": ("nnd", operator.mod, lambda a, b: a - plain_division(a, b) * b),
    "min": ("nnn", dims.minimum, min),
    "max": ("nnn", dims.maximum, max),
    "clamp": ("nnnn", dims.clamp, lambda a, low, high: min(max(a, low), high)),
    "where": ("ncnn", dims.where, lambda c, a, b: a if c else b),
    "count": ("nc", lambda c: c, int),
    "unless_one": ("nnn", lambda a, b: dims.where(dims.equal(b, 1), a, b), lambda a, b: a if b == 1 else b),
    "broadcast": ("nss", dims.broadcast, plain_broadcast),
    "equal": ("cnn", dims.equal, operator.eq),
    "at_least": ("cnn", dims.at_least, operator.ge),
    "less": ("cnn", dims.less, operator.lt),
    "negate": ("cc", dims.negate, operator.not_),
    "all_of": ("ccc", dims.all_of, lambda a, b: a and b),
    "any_of": ("ccc", dims.any_of, lambda a, b: a or b),
}
CALLS = {
    "floordiv": lambda a, b: a // max(b, 1),
    "min": min,
    "max": max,
    "where": lambda c, a, b: a if c else b,
    "broadcast": lambda *sizes: next((size for size in sizes if size != 1), 1),
    "is_zero": lambda a: a == 0,
    "non_negative": lambda a: a >= 0,
}


def draw_tree(draw, kind="n", depth=4):
    """A constant, the name of a variable, or a function's name and its arguments."""
    if kind == "d":
        return draw.choice([1, 2, 2, 3, 4, 6, 8, "n", "m", ("mul", "n", "m"), ("max", "n", 1), ("add", "n", 2)])
    if kind == "s":
        return draw.choice([1, 3, "n", "m", ("min", "n", 4), ("broadcast", "n", "m")])
    if kind == "n" and (depth <= 0 or draw.random() < 0.2):
        return draw.choice([-2, 0, 1, 2, 5, "n", "n", "m", "x", "i", "j"])
    names = [
        name for name, (kinds, *_) in FUNCTIONS.items() if kinds[0] == kind and (depth > 0 or "c" not in kinds[1:])
    ]
    name = draw.choice(names)
    return (name, *(draw_tree(draw, argument, depth - 1) for argument in FUNCTIONS[name][0][1:]))


def fold(tree, variables, symbolic):
    if isinstance(tree, tuple):
        result = FUNCTIONS[tree[0]][1 if symbolic else 2](*(fold(part, variables, symbolic) for part in tree[1:]))
        return result if symbolic else int(result)
    return variables.get(tree, tree)


def make_symbols():
    n, m = Symbol("n"), Symbol("m", 1, 6)
    return {"n": n, "m": m, "x": Symbol("x", -9, 9), "i": Symbol("i", limit=4), "j": Symbol("j", limit=m.dim)}


def draw_point(draw):
    m = draw.randint(1, 6)
    n = draw.choice([0, 1, 1, 2, 3, m, m, draw.randrange(40)])
    return {"n": n, "m": m, "x": draw.randint(-9, 9), "i": draw.randrange(4), "j": draw.randrange(m)}


def value(dim, point):
    """Evaluates the normal form without any of the code under test."""

    def of_atom(atom):
        if isinstance(atom, Call):
            return int(CALLS[atom.kind](*(value(argument, point) for argument in atom.args)))
        return point[atom.name]

    return sum(factor * math.prod(map(of_atom, monomial)) for monomial, factor in dims.terms(dim).items())


def cases(seed, count, symbols=None, kinds="nnc"):
    """An expression's tree and `Dim`, with some points where it is defined and its value at each."""
    draw = random.Random(seed)
    for _ in range(count):
        own = symbols() if symbols else make_symbols()
        tree, samples = draw_tree(draw, draw.choice(kinds), draw.randint(1, 4)), []
        for point in (draw_point(draw) for _ in range(12)):
            try:
                samples.append((point, fold(tree, point, symbolic=False)))
            except Undefined:
                continue
        yield tree, own, fold(tree, {name: symbol.dim for name, symbol in own.items()}, symbolic=True), samples


@pytest.mark.parametrize("seed", SEEDS)
def test_values_bounds_and_substitution(seed):
    for tree, symbols, dim, samples in cases(seed, 250):
        low, high = dims.bounds(dim)
        for point, expected in samples:
            assert value(dim, point) == expected, (tree, dim, point)
            assert low <= expected <= high, (tree, dim, point)
        for point, expected in samples[:2]:
            assert dims.substitute(dim, {symbols[name]: v for name, v in point.items()}) == expected, (tree, point)
            partial = {symbols["n"]: symbols["i"].dim - point["i"] + point["n"], symbols["x"]: point["x"]}
            if point["n"]:  # A divisor that stays symbolic is taken to be positive.
                assert value(dims.substitute(dim, partial), point) == expected, (tree, point)


@pytest.mark.parametrize("seed", SEEDS)
def test_stride(seed):
    for tree, symbols, dim, samples in cases(seed, 80):
        if (step := dims.stride(dim, symbols["x"])) is not None:
            for point, expected in samples:
                assert value(dim, point | {"x": point["x"] + 1}) - expected == value(step, point), tree


@pytest.mark.parametrize("seed", SEEDS)
def test_built_arithmetic_computes_the_expression_and_reads_back(seed):
    template = parse_mlir("func.func @f(%n: index, %m: index, %x: index, %i: index, %j: index) { return }", "f")
    for tree, symbols, dim, samples in cases(seed, 60):
        module = template.clone()
        function = signature.main_function(module)
        analysis = Analysis(function)
        for symbol, argument in zip(symbols.values(), function.args):
            symbol.source = argument
            analysis.record(argument, symbol.dim)
        with Builder() as builder:
            builder.before(function.body.block.last_op)
            built = builder.index(dim)
        interpreter, read = StrictInterpreter(module), analysis.size(built)
        for point, expected in samples:
            interpreter.run(*point.values())
            assert interpreter.values[built] == expected, (tree, point)
            assert value(read, point) == expected, (tree, read, point)


@pytest.mark.parametrize("shape", [(2, 3, 4), (1, "m", 1, 3), ("m", "n"), (3, "n", "m"), (1, 1), ()])
def test_linearize_and_delinearize_are_row_major(shape):
    symbols, point = make_symbols(), {"n": 2, "m": 5}
    sizes = [symbols[size].dim if size in symbols else size for size in shape]
    position = Symbol("p", limit=dims.product(sizes)).dim
    indices = dims.delinearize(position, sizes)
    for flat, expected in enumerate(np.ndindex(*(point.get(size, size) for size in shape))):
        assert tuple(value(index, point | {"p": flat}) for index in indices) == expected
        assert value(dims.linearize(expected, sizes), point) == flat


def test_tempting_simplifications_are_not_made():
    n = Symbol("n").dim
    assert value(n // dims.maximum(n, 1), {"n": 0}) == 0
    assert value(dims.equal(dims.clamp(n, 1, 2), 1), {"n": 2}) == 0


def test_what_shapes_rely_on_is_proved():
    symbols = make_symbols()
    n, m, i, j = (symbols[name].dim for name in "nmij")
    assert (n * 384) // 12 == n * 32
    assert (n * m * 8) // (n * 2) == m * 4
    assert (n // 2) // 3 == n // 6
    assert dims.delinearize(dims.linearize((n, j, i), (n + 1, m, 4)), (n + 1, m, 4)) == (n, j, i)
    assert dims.broadcast(n, 1, n) == n
    assert dims.minimum(n, n + 1) == n
    assert dims.bounds(n % 8) == (0, 7)
    with pytest.raises(TypeError, match="not known until run time"):
        bool(n)
