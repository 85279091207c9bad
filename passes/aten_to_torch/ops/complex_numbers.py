"""Complex tensors, each as two real ones."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core.elements import BOOL, DType
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Operand, Tensor
from unspool.passes.aten_to_torch import registry
from unspool.passes.aten_to_torch.operands import aligned, cast, promoted
from unspool.passes.aten_to_torch.ops.arithmetic import angle_of, copy_sign, hypotenuse
from unspool.passes.aten_to_torch.ops.products import einsum, matmul
from unspool.passes.aten_to_torch.ops.strides import Storage
from unspool.passes.aten_to_torch.registry import Call, Result, lowers_complex
from unspool.passes.functions.arithmetic import is_nan
from unspool.passes.functions.fourier import Complex

_LINEAR: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(
        (
            *("alias", "clone", "detach", "lift_fresh_copy", "view_of", "copy_strided", "_neg_view", "neg", "cat"),
            *("view", "_unsafe_view", "reshape", "unsqueeze", "squeeze", "collapse_view", "collapse", "split_dim"),
            *("permute", "transpose", "t", "expand", "broadcast_in_dim", "repeat", "flip", "rev", "slice", "select"),
            *("split_with_sizes", "diagonal", "unfold", "as_strided", "index", "index_select", "gather", "embedding"),
            *("masked_select", "sum", "mean", "cumsum", "scalar_tensor"),
            *(f"{mode}_pad{rank}d" for mode in ("reflection", "replication") for rank in (1, 2, 3)),
        ),
        (0,),
    ),
    **dict.fromkeys(("copy", "slice_scatter", "select_scatter", "diagonal_scatter", "as_strided_scatter"), (0, 1)),
    **dict.fromkeys(("full_like", "fill"), (0, 1)),
    **dict.fromkeys(("constant_pad_nd", "masked_fill", "masked_scatter", "index_put", "put"), (0, 2)),
    **dict.fromkeys(("scatter", "scatter_add"), (0, 3)),
    **dict.fromkeys(("empty", "empty_strided", "empty_permuted", "arange", "iota"), ()),
    "full": (1,),
    "where": (1, 2),
}
"""The operators that treat both parts alike, each with the positions of the arguments that have parts."""
ComplexOperand: TypeAlias = Complex | complex | Operand


def part_type(dtype: DType) -> DType:
    return np.dtype(f"float{4 * dtype.itemsize}") if dtype.kind == "c" else dtype


def _part(x: Any, which: int) -> Any:
    if isinstance(x, Complex):
        return x[which]
    if isinstance(x, Storage):
        return x._replace(base=_part(x.base, which))
    if isinstance(x, list):
        return [_part(entry, which) for entry in x]
    if isinstance(x, complex):
        return (x.real, x.imag)[which]
    if which == 0:
        return x
    return torch.full(x.shape, x.like(0)) if isinstance(x, Tensor) else 0


def as_complex(x: ComplexOperand, dtype: DType) -> Complex:
    return Complex(*(cast(_part(x, which), part_type(dtype)) for which in (0, 1)))


def lower(call: Call) -> object:
    """A call that takes or gives complex numbers."""
    if own := registry.find(call.name, registry.COMPLEX_LOWERINGS):
        return registry.apply(own, call)
    positions = _LINEAR.get(call.name.split(".")[1])
    lowering = registry.find(call.name)
    is_linear = positions is not None and call.arguments.get("reduce") is None and call.result.dtype.kind == "c"
    require(is_linear and lowering and not call.name.endswith(".dtype"), "it is not supported for complex numbers")
    assert lowering is not None and positions is not None

    def on_part(which: int) -> Any:
        named = call.arguments.items()
        arguments = {name: _part(x, which) if at in positions else x for at, (name, x) in enumerate(named)}
        result = call.result._replace(dtype=part_type(call.result.dtype))
        y = registry.apply(lowering, call._replace(arguments=arguments, result=result))
        return y if positions or which == 0 else _part(y, which)

    real, imag = map(on_part, (0, 1))
    return list(map(Complex, real, imag)) if isinstance(real, list) else Complex(real, imag)


def _operands(given: tuple[ComplexOperand, ...], dtype: DType) -> list[Complex]:
    parts = aligned([part for x in given for part in as_complex(x, dtype)])
    return list(map(Complex, parts[::2], parts[1::2]))


def _elementwise(*stems: str) -> Callable[[registry.Lowering], registry.Lowering]:
    def register(function: registry.Lowering) -> registry.Lowering:
        def lowering(*given: ComplexOperand, result: Result, **keywords: object) -> object:
            own = [x.real if isinstance(x, Complex) else x for x in given if not isinstance(x, complex)]
            dtype = promoted(*own, 0.0) if result.dtype == BOOL else result.dtype
            return function(*_operands(given, dtype), **keywords)

        lowers_complex(*(f"{namespace}.{stem}" for stem in stems for namespace in ("aten", "prims")))(lowering)
        return function

    return register


def _sum(
    combine: Callable[[Tensor, Tensor], Tensor],
    a: ComplexOperand,
    b: ComplexOperand,
    *,
    alpha: ComplexOperand = 1,
    result: Result,
) -> Complex:
    first, second, factor = _operands((a, b, alpha), result.dtype)
    return Complex(*map(combine, first, second if alpha == 1 else second.times(factor)))


lowers_complex("aten.add", "prims.add")(partial(_sum, torch.add))
lowers_complex("aten.sub", "prims.sub")(partial(_sum, torch.sub))
_elementwise("_conj", "conj", "_conj_physical", "conj_physical")(Complex.conjugate)
_elementwise("real")(lambda z: z.real)
_elementwise("imag")(lambda z: z.imag)
_elementwise("abs")(lambda z: hypotenuse(*z))
_elementwise("angle")(lambda z: angle_of(z.imag, z.real))
_elementwise("log")(lambda z: _log(z))
_elementwise("isnan")(lambda z: is_nan(z.real) | is_nan(z.imag))
_elementwise("isinf")(lambda z: torch.abs(z.real).eq(math.inf) | torch.abs(z.imag).eq(math.inf))
_elementwise("isfinite")(lambda z: (z.real - z.real).eq(z.imag - z.imag))
_elementwise("eq")(lambda a, b: a.real.eq(b.real) & a.imag.eq(b.imag))
_elementwise("ne")(lambda a, b: ~(a.real.eq(b.real) & a.imag.eq(b.imag)))
_elementwise("reciprocal")(lambda z: divide(as_complex(1, z.real.dtype), z))
_elementwise("sigmoid")(lambda z: divide(as_complex(1, z.real.dtype), _plus_one(exp(z.map(torch.neg)))))
_elementwise("tanh")(lambda z: divide(sinh(z), cosh(z)))
_elementwise("sin")(lambda z: _turned(sinh(_turned(z, 1)), -1))
_elementwise("cos")(lambda z: cosh(_turned(z, 1)))
_elementwise("tan")(lambda z: _turned(divide(sinh(_turned(z, 1)), cosh(_turned(z, 1))), -1))
lowers_complex("aten.polar")(lambda radius, angle: Complex(radius * torch.cos(angle), radius * torch.sin(angle)))
lowers_complex("aten.view_as_real")(lambda z: torch.stack(z, -1))
lowers_complex("aten.view_as_complex")(lambda x: Complex(x.select(-1, 0), x.select(-1, 1)))
lowers_complex("aten.sym_size.int")(lambda z, axis: z.real.shape[axis])
lowers_complex("aten.sym_numel")(lambda z: z.real.size)
lowers_complex("aten._assert_tensor_metadata")(lambda *_: None)
lowers_complex("aten.matmul", "aten.mm", "aten.bmm", "aten.mv", "aten.dot")(lambda a, b: a.times(b, matmul))


@lowers_complex("aten.complex")
def from_parts(real: Tensor, imag: Tensor) -> Complex:
    parts = aligned([real, imag])
    shape = torch.broadcast_shapes(*(part.shape for part in parts))
    return Complex(*(part.expand(*shape) for part in parts))


def _turned(z: Complex, quarters: int) -> Complex:
    """Times i, or with -1 times -i."""
    return Complex(-z.imag, z.real) if quarters > 0 else Complex(z.imag, -z.real)


def _plus_one(z: Complex) -> Complex:
    return Complex(z.real + 1, z.imag)


def _log(z: Complex) -> Complex:
    return Complex(torch.log(hypotenuse(*z)), angle_of(z.imag, z.real))


@lowers_complex("aten.mul", "prims.mul")
def multiply(a: ComplexOperand, b: ComplexOperand, *, result: Result) -> Complex:
    """A real factor scales each part, so that an infinite one meets no zero."""
    first, second = _operands((a, b), result.dtype)
    if not isinstance(b, Complex | complex):
        return first.map(lambda part: part * second.real)
    return first.times(second) if isinstance(a, Complex | complex) else second.map(lambda part: part * first.real)


@_elementwise("div")
def divide(a: Complex, b: Complex, *, rounding_mode: None = None) -> Complex:
    """The divisor is scaled first, so that its square cannot overflow."""
    scale = torch.maximum(*map(torch.abs, b))
    unit = b.map(lambda part: scale.eq(0).where(0, part / scale))
    quotient = a.times(unit.conjugate()).map(lambda part: part / (b.real * unit.real + b.imag * unit.imag))
    return Complex(*(scale.eq(0).where(own / scale, part) for own, part in zip(a, quotient)))


@_elementwise("exp")
def exp(z: Complex) -> Complex:
    radius = torch.exp(z.real)
    return Complex(radius * torch.cos(z.imag), z.imag.eq(0).where(z.imag, radius * torch.sin(z.imag)))


@_elementwise("sinh")
def sinh(z: Complex) -> Complex:
    return Complex(torch.sinh(z.real) * torch.cos(z.imag), torch.cosh(z.real) * torch.sin(z.imag))


@_elementwise("cosh")
def cosh(z: Complex) -> Complex:
    return Complex(torch.cosh(z.real) * torch.cos(z.imag), torch.sinh(z.real) * torch.sin(z.imag))


@_elementwise("sqrt")
def square_root(z: Complex) -> Complex:
    larger = torch.sqrt((hypotenuse(*z) + torch.abs(z.real)) / 2)
    smaller = larger.eq(0).where(0, torch.abs(z.imag) / (2 * larger))
    is_right = z.real >= 0
    return Complex(is_right.where(larger, smaller), copy_sign(is_right.where(smaller, larger), z.imag))


@_elementwise("pow")
def power(base: Complex, exponent: Complex) -> Complex:
    is_zero = base.real.eq(0) & base.imag.eq(0)
    at_zero = as_complex(exponent.real.eq(0) & exponent.imag.eq(0), base.real.dtype)
    return Complex(*map(is_zero.where, at_zero, exp(exponent.times(_log(base)))))


@lowers_complex("aten._to_copy", "prims.convert_element_type")
def convert(z: Any, *, result: Result) -> Complex | Tensor:
    if result.dtype.kind == "c":
        return as_complex(z, result.dtype)
    return z.real.to(BOOL) | z.imag.to(BOOL) if result.dtype == BOOL else z.real


@lowers_complex("aten.linear")
def linear(x: Complex, weight: Complex, bias: Complex | None) -> Complex:
    y = x.times(weight.map(lambda part: part.T if part.rank == 2 else part), matmul)
    return y if bias is None else Complex(*map(torch.add, y, bias))


@lowers_complex("aten.einsum")
def complex_einsum(equation: str, operands: list[Complex], *, path: Sequence[int] | None) -> Complex:
    require(len(operands) <= 2, "it has more than two complex operands")
    if len(operands) == 1:
        return operands[0].map(lambda part: einsum(equation, [part], path=None))
    return operands[0].times(operands[1], lambda a, b: einsum(equation, [a, b], path=None))
