"""The ops of the `complex` dialect, on the two parts of each number."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ComplexType
from xdsl.ir import Operation

from unspool.dialects.core import elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.errors import require
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_rewrites.foreign.building import Values

_FLAT_TANH = 20
"""From here on the hyperbolic tangent of a real number is 1, even in float64."""


@dataclass(frozen=True)
class Complex:
    re: Scalar
    im: Scalar

    def __add__(self, other: Complex) -> Complex:
        return Complex(self.re + other.re, self.im + other.im)

    def __sub__(self, other: Complex) -> Complex:
        return Complex(self.re - other.re, self.im - other.im)

    def __neg__(self) -> Complex:
        return Complex(-self.re, -self.im)

    def __mul__(self, other: Complex) -> Complex:
        return Complex(self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re)

    def __truediv__(self, other: Complex) -> Complex:
        """Smith's way: both numbers are divided by the divisor's larger part, so that no square overflows."""
        is_flat = abs(other.re) >= abs(other.im)
        z = _where(is_flat, self, self.turned_back())
        w = _where(is_flat, other, other.turned_back())
        slope = w.im / w.re
        quotient = Complex(z.re + z.im * slope, z.im - z.re * slope).over(w.re + w.im * slope)
        return _where(other.is_zero(), self.over(other.re), quotient)

    def over(self, divisor: Scalar) -> Complex:
        return Complex(self.re / divisor, self.im / divisor)

    def turned(self) -> Complex:
        """Times i."""
        return Complex(-self.im, self.re)

    def turned_back(self) -> Complex:
        return Complex(self.im, -self.re)

    def is_zero(self) -> Scalar:
        return self.re.eq(0) & self.im.eq(0)

    def like(self, number: float | Scalar) -> Complex:
        """A real number, as a complex one of this type."""
        return Complex(self.re.like(number), self.re.like(0))


def _where(condition: Scalar, a: Complex, b: Complex) -> Complex:
    return Complex(condition.where(a.re, b.re), condition.where(a.im, b.im))


def _size(z: Complex) -> Scalar:
    """The larger part is taken out of the root, so that no square overflows."""
    large = abs(z.re).maximum(abs(z.im))
    small = abs(z.re).minimum(abs(z.im))
    ratio = large.eq(small).where(large.like(1), small / large)  # Two zeros or two infinities have no quotient.
    return large * (ratio * ratio + 1).math("sqrt")


def _angle(z: Complex) -> Scalar:
    return z.im.math("atan2", z.re)


def _exp(z: Complex) -> Complex:
    size = z.re.math("exp")
    return Complex(size * z.im.math("cos"), z.im.eq(0).where(z.im, size * z.im.math("sin")))


def _expm1(z: Complex) -> Complex:
    """cos y - 1 is -2 sin^2(y / 2), in which nothing cancels."""
    half_sine = (z.im * 0.5).math("sin")
    return Complex(z.re.math("expm1") * z.im.math("cos") - 2 * half_sine * half_sine, _exp(z).im)


def _log(z: Complex) -> Complex:
    return Complex(_size(z).math("log"), _angle(z))


def _log1p(z: Complex) -> Complex:
    """To add 1 to a small number would lose its digits, and |1 + z|^2 - 1 is x(2 + x) + y^2."""
    plain = _log(Complex(z.re + 1, z.im))
    careful = (z.re * (z.re + 2) + z.im * z.im).math("log1p") * 0.5
    return Complex((_size(z) < 0.5).where(careful, plain.re), plain.im)


def _sqrt(z: Complex) -> Complex:
    """The root's larger part comes from a sum, and the other from a quotient, so that nothing cancels."""
    large = (abs(z.re) * 0.5 + _size(z) * 0.5).math("sqrt")
    small = z.is_zero().where(large, abs(z.im) / (2 * large))
    is_right = z.re >= 0
    return Complex(is_right.where(large, small), is_right.where(small, large).math("copysign", z.im))


def _power(z: Complex, exponent: Complex) -> Complex:
    """As upstream has it, any number to the power of 0 is 1."""
    vanishes = z.is_zero() & (exponent.re > 0)
    return _where(exponent.is_zero(), z.like(1), _where(vanishes, z.like(0), _exp(exponent * _log(z))))


def _sin(z: Complex) -> Complex:
    return Complex(z.re.math("sin") * z.im.math("cosh"), z.re.math("cos") * z.im.math("sinh"))


def _cos(z: Complex) -> Complex:
    return Complex(z.re.math("cos") * z.im.math("cosh"), -z.re.math("sin") * z.im.math("sinh"))


def _tanh(z: Complex) -> Complex:
    """(sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), whose divisor is a sum of squares."""
    sinh = z.re.math("sinh")
    cosine = z.im.math("cos")
    wave = z.im.math("sin") * cosine
    divisor = sinh * sinh + cosine * cosine
    is_flat = abs(z.re) > _FLAT_TANH
    re = is_flat.where(z.re.like(1).math("copysign", z.re), sinh * z.re.math("cosh") / divisor)
    return Complex(re, wave / divisor)


def _atan2(y: Complex, x: Complex) -> Complex:
    return _log((x + y.turned()) / _sqrt(x * x + y * y)).turned_back()


_FUNCTIONS: dict[str, Callable[..., Complex | Scalar]] = {
    "abs": _size,
    "add": operator.add,
    "angle": _angle,
    "atan2": _atan2,
    "conj": lambda z: Complex(z.re, -z.im),
    "cos": _cos,
    "div": operator.truediv,
    "eq": lambda z, w: z.re.eq(w.re) & z.im.eq(w.im),
    "exp": _exp,
    "expm1": _expm1,
    "log": _log,
    "log1p": _log1p,
    "mul": operator.mul,
    "neg": operator.neg,
    "neq": lambda z, w: z.re.ne(w.re) | z.im.ne(w.im),
    "pow": _power,
    "powi": lambda z, n: _power(z, z.like(n.to(z.re.dtype))),
    "rsqrt": lambda z: z.like(1) / _sqrt(z),
    "sign": lambda z: _where(z.is_zero(), z, z.over(_size(z))),
    "sin": _sin,
    "sqrt": _sqrt,
    "sub": operator.sub,
    "tan": lambda z: _tanh(z.turned()).turned_back(),
    "tanh": _tanh,
}


def _bitcast(op: Operation, parts: Values) -> Values:
    """The real part comes first in memory, so it is the low half."""
    source, result = op.operands[0].type, op.results[0].type
    if source == result:
        return parts
    of_type: Any = source if isinstance(source, ComplexType) else result
    dtype = elements.dtype_of(of_type.element_type)
    require(dtype.itemsize in (2, 4), f"no integer is as wide as {of_type}")
    half = np.dtype(f"u{dtype.itemsize}")
    full = np.dtype(f"u{2 * dtype.itemsize}")
    shift = 8 * dtype.itemsize
    if of_type is result:
        bits = Scalar(parts[0]).bitcast(full)
        return [word.to(half).bitcast(dtype).value for word in (bits, bits >> shift)]
    low, high = (Scalar(part).bitcast(half).to(full) for part in parts)
    return [(low | high << shift).bitcast(elements.dtype_of(result)).value]


def computed(op: Operation, operands: Sequence[Values]) -> Values:
    """The parts of the op's result, from those of each operand. A real number has one part."""
    name = op.name.removeprefix("complex.")
    match name:
        case "create":
            return [parts[0] for parts in operands]
        case "re" | "im":
            return [operands[0][name == "im"]]
        case "constant":
            return [current().constant(part) for part in op.properties["value"]]  # type: ignore[attr-defined]
        case "bitcast":
            return _bitcast(op, operands[0])

    dtype = elements.dtype_of(operands[0][0].type)
    require(dtype.itemsize > 1, f"it is not supported on {op.operands[0].type}")
    scalars = [[Scalar(part).widened() for part in parts] for parts in operands]
    result = _FUNCTIONS[name](*(Complex(*parts) if len(parts) == 2 else parts[0] for parts in scalars))
    parts = [result.re, result.im] if isinstance(result, Complex) else [result]
    return [(part.to(dtype) if elements.is_float(part.dtype) else part).value for part in parts]
