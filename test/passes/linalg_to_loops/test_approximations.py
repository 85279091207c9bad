"""The polynomials stay within their stated errors, as native code with and without fused multiply-adds."""

import math

import numpy as np
import pytest

from support import loops
from support.loops import build_program
from unspool.passes import load_pass
from unspool.runtime.executable import Executable
from unspool.text import make_context

EXACT = {
    "exp": (np.exp, 3),
    "expm1": (np.expm1, 5),
    "log": (np.log, 2),
    "log1p": (np.log1p, 4),
    "tanh": (np.tanh, 3),
    "erf": (np.vectorize(math.erf), 3),
}
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 1e-45, -1e-45, 3.4e38, -3.4e38, 88.72, 88.73, -86.9, -87.4, -104]


def approximation(name, cpu):
    if not loops.runs_here(cpu):
        pytest.skip(f"this processor cannot run code for {cpu}")
    module = loops.parse(loops.elementwise(f"%y = math.{name} %x0 : T(f32)", ["f32"], "f32", lanes=8), cpu)
    load_pass("approximate-math")().apply(make_context(), module)
    assert not any(op.name == f"math.{name}" for op in module.walk())
    return Executable.load(build_program(module), 1)


def errors_in_ulp(name, x, found):
    """The error of each finite result. The others must be exact."""
    with np.errstate(all="ignore"):
        exact = EXACT[name][0](x.astype(np.float64))
        rounded = exact.astype(np.float32)
    special = ~np.isfinite(rounded) | (exact == 0)
    np.testing.assert_array_equal(found[special], rounded[special])
    np.testing.assert_array_equal(np.signbit(found[exact == 0]), np.signbit(exact[exact == 0]))
    return np.abs(found[~special] - exact[~special]) / 2.0 ** np.maximum(np.frexp(exact[~special])[1] - 24, -149)


@pytest.mark.parametrize("cpu", ["host", "sse2"])
@pytest.mark.parametrize("name", EXACT)
def test_stated_error(name, cpu):
    any_bits = np.random.default_rng(0).integers(0, 2**32, 2**16, np.uint32).view(np.float32)
    moderate = [np.linspace(-limit, limit, 2**17, dtype=np.float32) for limit in (2, 10, 100)]
    x = np.concatenate([np.array(SPECIAL, np.float32), any_bits, *moderate])
    (found,) = approximation(name, cpu)([x])
    assert errors_in_ulp(name, x, found).max() <= EXACT[name][1]
    if name in ("tanh", "erf"):
        assert np.nanmax(np.abs(found)) == 1
        assert (np.abs(found[np.abs(x) > 10]) == 1).all()
        tail = (np.abs(x) > 3) & (np.abs(x) < 10)
        assert errors_in_ulp(name, x[tail], found[tail]).max() < 0.55
    if name == "exp":
        assert found[0] == 1
