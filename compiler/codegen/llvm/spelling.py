"""How MLIR's types and constants are written in LLVM IR."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute

from unspool.dialects.core.elements import array_of, dtype_of
from unspool.dialects.core.errors import Refusal, require


class Type(NamedTuple):
    """A scalar or a vector. A vector of several dimensions is flattened."""

    element: str
    bits: int
    lanes: int
    """0 for a scalar."""
    text: str

    def __str__(self) -> str:
        return self.text

    def of(self, element: str) -> Type:
        """The same shape, with other elements."""
        return shaped(element, self.lanes)

    @property
    def is_float(self) -> bool:
        return self.element in _FLOAT_BITS

    @property
    def stored(self) -> Type:
        """The type in memory, where an i1 takes a byte."""
        return self.of("i8") if self.bits == 1 else self

    @property
    def element_bytes(self) -> int:
        return max(self.bits // 8, 1)

    def splat(self, scalar: object) -> str:
        return f"splat ({self.element} {scalar})" if self.lanes else str(scalar)


_FLOAT_BITS = {"float": 32, "double": 64}
# The 16-bit floats travel as their bits, so that LLVM never asks compiler-rt to convert one.
_ELEMENTS: dict[Attribute, str] = {
    **{builtin.IntegerType(bits): f"i{bits}" for bits in (1, 8, 16, 32, 64)},
    builtin.IndexType(): "i64",
    builtin.f16: "i16",
    builtin.bf16: "i16",
    builtin.f32: "float",
    builtin.f64: "double",
}


@cache
def shaped(element: str, lanes: int = 0) -> Type:
    bits = _FLOAT_BITS.get(element) or int(element[1:])
    return Type(element, bits, lanes, f"<{lanes} x {element}>" if lanes else element)


def spell_type(found: Any) -> Type:
    """The type of a scalar or a vector, or of one element of a memref."""
    element = getattr(found, "element_type", found)
    if element not in _ELEMENTS or isinstance(found, builtin.TensorType | builtin.UnrankedMemRefType):
        raise Refusal(f"the type {found} does not belong to the loops stage")
    if isinstance(found, builtin.MemRefType):
        require(isinstance(found.layout, builtin.NoneAttr), "only memrefs of the identity layout are supported")
    return shaped(_ELEMENTS[element], found.element_count() if isinstance(found, builtin.VectorType) else 0)


def spell_float(value: float) -> str:
    """LLVM writes a float, too, as the bits of the equal double."""
    return f"0x{struct.pack('>d', value).hex().upper()}"


def _scalars(values: np.ndarray, kind: Type) -> list[str]:
    if kind.bits == 1:
        return ["true" if value else "false" for value in values]
    numbers = values.view(f"i{kind.element_bytes}").tolist()
    if kind.is_float:
        return [f"bitcast (i{kind.bits} {number} to {kind.element})" for number in numbers]
    return [str(number) for number in numbers]


def spell_constant(attribute: Attribute, kind: Type) -> str:
    if isinstance(attribute, builtin.IntegerAttr):
        number = attribute.value.data
        if kind.bits > 1:
            return str(number)
        return "true" if number else "false"
    if isinstance(attribute, builtin.FloatAttr):
        return _scalars(np.array([attribute.value.data], dtype_of(attribute.type)), kind)[0]
    scalars = _scalars(array_of(attribute).reshape(-1), kind)
    if len(set(scalars)) == 1:
        return kind.splat(scalars[0])
    return "<" + ", ".join(f"{kind.element} {scalar}" for scalar in scalars) + ">"


def spell_lanes(numbers: Iterable[int]) -> str:
    """A typed constant vector of lane numbers, in which -1 is any lane."""
    lanes = [f"i32 {number}" if number >= 0 else "i32 poison" for number in numbers]
    return f"<{len(lanes)} x i32> <{', '.join(lanes)}>"


def spell_bytes(raw: bytes) -> str:
    """A typed constant array of bytes."""
    text = "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in raw)
    return f'[{len(raw)} x i8] c"{text}"'


def as_integer(value: str) -> int | None:
    """The number that a scalar operand spells, if it is a constant."""
    return int(value) if value[0] in "-0123456789" else None
