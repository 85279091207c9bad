"""The polynomials stay within their stated errors, as native code with and without fused multiply-adds."""

import math

import numpy as np
import pytest

from support import loops
from support.loops import build_program
from unspool.frontends.mlir.text import make_context
from unspool.passes import load_pass
from unspool.runtime.executable import Executable

EXACT = {
    "exp": (np.exp, 3),
    "expm1": (np.expm1, 5),
    "log": (np.log, 2),
    "log1p": (np.log1p, 4),
    "tanh": (np.tanh, 3),
    "erf": (np.vectorize(math.erf), 3),
    "sinh": (np.sinh, 4),
    "cosh": (np.cosh, 3),
    "asinh": (np.arcsinh, 4),
    "acosh": (np.arccosh, 4),
    "atanh": (np.arctanh, 4),
    "sin": (np.sin, 2),
    "cos": (np.cos, 2),
    "tan": (np.tan, 4),
    "asin": (np.arcsin, 3),
    "acos": (np.arccos, 2),
    "atan": (np.arctan, 2),
}
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 1e-45, -1e-45, 3.4e38, -3.4e38, 88.72, 88.73, -86.9, -87.4, -104]


def approximation(name, cpu, operands=1, flags="", *, plus_one=False):
    if not loops.runs_here(cpu):
        pytest.skip(f"this processor cannot run code for {cpu}")
    body = f"%y = math.{name} {', '.join(f'%x{at}' for at in range(operands))} {flags} : T(f32)"
    if plus_one:
        body = f"""{body.replace("%y", "%f")}
            %c = arith.constant 1.0 : f32
            %one = vector.broadcast %c : f32 to T(f32)
            %y = arith.addf %f, %one : T(f32)"""
    module = loops.parse(loops.elementwise(body, ["f32"] * operands, "f32", lanes=8), cpu)
    load_pass("approximate-math")().apply(make_context(), module)
    assert all(op.parent_op().name == "scf.if" for op in module.walk() if op.name == f"math.{name}")
    return Executable.load(build_program(module), 1)


def errors_in_ulp(function, found, *arguments):
    """The error of each finite result. The others must be exact."""
    with np.errstate(all="ignore"):
        exact = function(*(x.astype(np.float64) for x in arguments))
        rounded = exact.astype(np.float32)
    special = ~np.isfinite(rounded) | (exact == 0)
    np.testing.assert_array_equal(found[special], rounded[special])
    np.testing.assert_array_equal(np.signbit(found[exact == 0]), np.signbit(exact[exact == 0]))
    return np.abs(found[~special] - exact[~special]) / 2.0 ** np.maximum(np.frexp(exact[~special])[1] - 24, -149)


@pytest.mark.parametrize("cpu", ["host", "sse2"])
@pytest.mark.parametrize("name", EXACT)
def test_stated_error(name, cpu):
    function, most = EXACT[name]
    any_bits = np.random.default_rng(0).integers(0, 2**32, 2**16, np.uint32).view(np.float32)
    moderate = [np.linspace(-limit, limit, 2**17, dtype=np.float32) for limit in (2, 10, 100)]
    x = np.concatenate([np.array(SPECIAL, np.float32), any_bits, *moderate])
    (found,) = approximation(name, cpu)([x])
    assert errors_in_ulp(function, found, x).max() <= most
    if name in ("tanh", "erf"):
        assert np.nanmax(np.abs(found)) == 1
        assert (np.abs(found[np.abs(x) > 10]) == 1).all()
        tail = (np.abs(x) > 3) & (np.abs(x) < 10)
        assert errors_in_ulp(function, found[tail], x[tail]).max() < 0.55
    if name in ("exp", "cos", "cosh"):
        assert found[0] == 1


@pytest.mark.parametrize("cpu", ["host", "sse2"])
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_next_to_a_quarter_turn(name, cpu):
    """There, nearly all of the angle cancels."""
    turns = np.arange(2**24) * (np.pi / 2)
    x = turns[np.abs(turns.astype(np.float32) - turns) < 1e-4].astype(np.float32)
    x = x[: len(x) // 8 * 8]
    function, most = EXACT[name]
    assert errors_in_ulp(function, *approximation(name, cpu)([x]), x).max() <= most


@pytest.mark.parametrize("cpu", ["host", "sse2"])
def test_powers(cpu):
    random = np.random.default_rng(0)
    power = approximation("powf", cpu, operands=2)
    special = np.float32([*SPECIAL, 2, -2, 3, -3, 0.5, -0.5, 2**24 - 1, -(2**24)])
    bases = np.abs(random.integers(0, 2**32, 2**16, np.uint32).view(np.float32))
    near_one = random.uniform(0.5, 2, 2**16).astype(np.float32)
    pairs = [[side.ravel() for side in np.meshgrid(special, special)]]
    with np.errstate(all="ignore"):
        # The results cover the whole range, and a little more.
        pairs += [[x, np.float32(random.uniform(-155, 130, len(x)) / np.log2(x))] for x in (bases, near_one)]
    for x, y in pairs:
        assert errors_in_ulp(np.power, *power([x, y]), x, y).max() <= 0.51

    x, y = (side.ravel() for side in np.meshgrid(np.arange(-8, 8), np.arange(8)))
    np.testing.assert_array_equal(*power([np.float32(x), np.float32(y)]), x**y)


@pytest.mark.parametrize("cpu", ["host", "sse2"])
def test_the_flagged_exponential_may_flush_only_tiny_results(cpu):
    x = np.concatenate([np.float32(SPECIAL), np.linspace(-110, 100, 2**17, dtype=np.float32)])
    (found,) = approximation("exp", cpu, flags="fastmath<afn>")([x])
    is_flushed = (found == 0) & (x < -125 * np.log(2))
    assert is_flushed[x < -88].all()
    assert errors_in_ulp(np.exp, found[~is_flushed], x[~is_flushed]).max() <= 3


@pytest.mark.parametrize("cpu", ["host", "sse2"])
@pytest.mark.parametrize("name", ["erf", "tanh"])
def test_a_sum_with_one_keeps_its_tails(name, cpu):
    function, _ = EXACT[name]
    x = np.concatenate([np.float32(SPECIAL), np.linspace(-12, 12, 2**18, dtype=np.float32)])
    (found,) = approximation(name, cpu, plus_one=True)([x])
    exact = 1 + function(x.astype(np.float64))
    np.testing.assert_allclose(found, exact, rtol=0, atol=2.0**-22)
    np.testing.assert_allclose(found[x < -3], exact[x < -3], rtol=0, atol=0.55 * 2.0**-24)
    np.testing.assert_array_equal(found[:5], [1, 1, 2, 0, np.nan])
