"""Arithmetic on one element, or on a vector of them, written as Python expressions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects import arith, math, vector
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IntegerAttr, IntegerType, VectorType, bf16, i1
from xdsl.ir import Attribute, Operation, SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import INDEX, current, integer, predicate
from unspool.dialects.core.elements import (
    BOOL,
    FLOAT32,
    INT64,
    Array,
    DType,
    computed_in,
    element_of,
    is_float,
    is_unsigned,
)
from unspool.dialects.repairs.missing_ops import RemfOp

NO_SIGNED_ZEROS = arith.FastMathFlagsAttr([arith.FastMathFlag.NO_SIGNED_ZEROS])
APPROXIMATE = arith.FastMathFlagsAttr([arith.FastMathFlag.APPROX_FUNC])
_MATH = {op.name.removeprefix("math."): op for op in math.Math.operations}


def literal(number: float | Array, of_type: Attribute) -> SSAValue:
    """A constant of a scalar type, or a vector with that constant in every lane."""
    element = element_of(of_type)
    attribute: Attribute
    if isinstance(element, AnyFloat):
        with np.errstate(over="ignore"):
            attribute = FloatAttr(float(np.array(number).astype(elements.dtype_of(element))), element)
    elif isinstance(element, IntegerType):
        attribute = IntegerAttr(int(number), element, truncate_bits=True)
    else:
        attribute = integer(int(number), INDEX)
    return splat(current().constant(attribute), of_type)


def splat(value: SSAValue, like: Attribute) -> SSAValue:
    """`value` in every lane, if `like` is a vector type and `value` is not a vector yet."""
    if not isinstance(like, VectorType) or isinstance(value.type, VectorType):
        return value
    builder = current()
    result = shaped_like(like, value.type)
    return builder.shared(
        (value, result), lambda: builder.value(vector.BroadcastOp, (value,), result), builder.depth_of(value)
    )


def shaped_like(like: Attribute, element: Attribute) -> Attribute:
    return elements.vector_type(element, like.get_shape()[0]) if isinstance(like, VectorType) else element


def in_lanes(*values: SSAValue) -> list[SSAValue]:
    """`values`, all as vectors if one of them is."""
    like = next((value.type for value in values if isinstance(value.type, VectorType)), None)
    return [value if like is None else splat(value, like) for value in values]


class Scalar:
    """A value of a signless scalar or vector type, with the NumPy type that says how to read it.

    The other operand of an operator may be a number, or a `Dim` if this is an integer.
    """

    __slots__ = ("dtype", "value")
    __array_ufunc__ = None

    def __init__(self, value: SSAValue, dtype: DType | None = None) -> None:
        self.value = value
        self.dtype = elements.dtype_of(value.type) if dtype is None else dtype

    def __bool__(self) -> bool:
        raise TypeError("a scalar's truth is not known until run time; use .where()")

    @staticmethod
    def of(number: Any, dtype: DType) -> Scalar:
        if isinstance(number, dims.Expr):
            return Scalar(current().index(number)).to(dtype)
        if elements.is_narrow(dtype):
            number = np.array(number, dtype).view(np.uint8)
        return Scalar(literal(number, elements.storage_type(dtype)), dtype)

    def like(self, other: Operand) -> Scalar:
        if isinstance(other, Scalar):
            return other
        if isinstance(other, dims.Expr):
            return Scalar(current().index(other)) if self.is_index else Scalar.of(other, self.dtype)
        return Scalar(literal(other, element_of(self.value.type)), self.dtype)

    @property
    def is_index(self) -> bool:
        return element_of(self.value.type) == INDEX

    def _pick(self, floating: Any, signed: Any, unsigned: Any = None) -> Any:
        if is_float(self.dtype):
            return floating
        return unsigned if unsigned and is_unsigned(self.dtype) else signed

    def _binary(self, other: Operand, *kinds: type[Operation] | None) -> Scalar:
        operands = in_lanes(self.value, self.like(other).value)
        return Scalar(current().value(self._pick(*kinds), operands, operands[0].type), self.dtype)

    def _compare(self, other: Operand, *names: str) -> Scalar:
        operands = in_lanes(self.value, self.like(other).value)
        name = self._pick(*names)
        code = integer(arith.CMPF_COMPARISON_OPERATIONS.index(name)) if is_float(self.dtype) else predicate(name)
        kind = self._pick(arith.CmpfOp, arith.CmpiOp)
        return Scalar(current().value(kind, operands, shaped_like(operands[0].type, i1), predicate=code), BOOL)

    def __add__(self, other: Operand) -> Scalar:
        return self._binary(other, arith.AddfOp, arith.AddiOp)

    def __sub__(self, other: Operand) -> Scalar:
        return self._binary(other, arith.SubfOp, arith.SubiOp)

    def __mul__(self, other: Operand) -> Scalar:
        return self._binary(other, arith.MulfOp, arith.MuliOp)

    def __truediv__(self, other: Operand) -> Scalar:
        """Integers are divided towards zero. The divisor must not be zero, nor the quotient overflow."""
        return self._binary(other, arith.DivfOp, arith.DivSIOp, arith.DivUIOp)

    def __mod__(self, other: Operand) -> Scalar:
        """The remainder of `/`, which has the dividend's sign."""
        return self._binary(other, RemfOp, arith.RemSIOp, arith.RemUIOp)

    def __and__(self, other: Operand) -> Scalar:
        return self._binary(other, None, arith.AndIOp)

    def __or__(self, other: Operand) -> Scalar:
        return self._binary(other, None, arith.OrIOp)

    def __xor__(self, other: Operand) -> Scalar:
        return self._binary(other, None, arith.XOrIOp)

    def __lshift__(self, other: Operand) -> Scalar:
        return self._binary(other, None, arith.ShLIOp)

    def __rshift__(self, other: Operand) -> Scalar:
        return self._binary(other, None, arith.ShRSIOp, arith.ShRUIOp)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Operand) -> Scalar:
        return self.like(other) - self

    def __rtruediv__(self, other: Operand) -> Scalar:
        return self.like(other) / self

    def __neg__(self) -> Scalar:
        return self._unary(arith.NegfOp, element_of(self.value.type), self.dtype) if is_float(self.dtype) else 0 - self

    def __invert__(self) -> Scalar:
        return self ^ -1

    def __abs__(self) -> Scalar:
        return self if is_unsigned(self.dtype) else self.math(self._pick("absf", "absi"))

    def __lt__(self, other: Operand) -> Scalar:
        return self._compare(other, "olt", "slt", "ult")

    def __le__(self, other: Operand) -> Scalar:
        return self._compare(other, "ole", "sle", "ule")

    def __gt__(self, other: Operand) -> Scalar:
        return self._compare(other, "ogt", "sgt", "ugt")

    def __ge__(self, other: Operand) -> Scalar:
        return self._compare(other, "oge", "sge", "uge")

    def eq(self, other: Operand) -> Scalar:
        return self._compare(other, "oeq", "eq")

    def ne(self, other: Operand) -> Scalar:
        return self._compare(other, "une", "ne")

    def maximum(self, other: Operand) -> Scalar:
        """NaN wins. Of two zeros, either."""
        return self._binary(other, arith.MaximumfOp, arith.MaxSIOp, arith.MaxUIOp)._with_unordered_zeros()

    def minimum(self, other: Operand) -> Scalar:
        return self._binary(other, arith.MinimumfOp, arith.MinSIOp, arith.MinUIOp)._with_unordered_zeros()

    def _with_unordered_zeros(self) -> Scalar:
        """Ordering -0 before +0 would double the cost on x86, and ONNX leaves that order open."""
        if is_float(self.dtype):
            assert isinstance(self.value.owner, Operation)
            self.value.owner.properties["fastmath"] = NO_SIGNED_ZEROS
        return self

    def where(self, a: Operand, b: Operand) -> Scalar:
        """`a` where this condition holds, else `b`. One of them must be a scalar."""
        typed = a if isinstance(a, Scalar) else b
        assert isinstance(typed, Scalar)
        operands = in_lanes(self.value, typed.like(a).value, typed.like(b).value)
        return Scalar(current().value(arith.SelectOp, operands, operands[1].type), typed.dtype)

    def in_any_lane(self) -> Scalar:
        """A condition on lanes, as one for the whole vector."""
        if not isinstance(self.value.type, VectorType):
            return self
        return self.across_lanes("or")

    def across_lanes(self, kind: str) -> Scalar:
        """The lanes of a vector, joined in any order. `kind` is as `vector.reduction` names it."""
        properties: dict[str, Attribute] = {"kind": vector.CombiningKindAttr(vector.CombiningKindFlag(kind))}
        if is_float(self.dtype):
            properties["fastmath"] = arith.FastMathFlagsAttr([arith.FastMathFlag.REASSOC])
        joined = current().value(vector.ReductionOp, [self.value], element_of(self.value.type), **properties)
        return Scalar(joined, self.dtype)

    def math(self, name: str, *others: Operand) -> Scalar:
        """An op of the math dialect, such as `x.math("exp")` or `a.math("fma", b, c)`."""
        operands = in_lanes(self.value, *(self.like(other).value for other in others))
        return Scalar(current().value(_MATH[name], operands, operands[0].type), self.dtype)

    def flushing_exp(self) -> Scalar:
        """e^x, for readers that cannot tell the tiniest results from 0."""
        return Scalar(current().value(math.ExpOp, [self.value], self.value.type, fastmath=APPROXIMATE), self.dtype)

    def flushing_bfloat16(self) -> Scalar:
        """A float32 rounded for a product of pairs, which takes subnormal numbers for zeros anyway."""
        of_type = shaped_like(self.value.type, bf16)
        return Scalar(current().value(arith.TruncFOp, [self.value], of_type, fastmath=APPROXIMATE))

    def fma(self, factor: Operand, addend: Operand) -> Scalar:
        """`self * factor + addend`, fused where that costs nothing."""
        operands = in_lanes(self.value, self.like(factor).value, self.like(addend).value)
        if not isinstance(operands[0].type, VectorType) or not is_float(self.dtype):
            return self * factor + addend
        return Scalar(current().value(vector.FMAOp, operands, operands[0].type), self.dtype)

    def _unary(self, kind: type[Operation], element: Attribute, dtype: DType) -> Scalar:
        return Scalar(current().value(kind, (self.value,), shaped_like(self.value.type, element)), dtype)

    def bitcast(self, dtype: DType) -> Scalar:
        element = elements.storage_type(dtype)
        if element == element_of(self.value.type):
            return Scalar(self.value, dtype)
        return self._unary(arith.BitcastOp, element, dtype)

    def index(self) -> Scalar:
        """An integer as a value of type index."""
        return self if self.is_index else self.to(INT64)._unary(arith.IndexCastOp, INDEX, INT64)

    def to(self, dtype: DType) -> Scalar:
        """Converts between booleans, integers of 8 bits or more, and floats of 16 bits or more."""
        source = self.dtype
        element = elements.storage_type(dtype)
        if self.is_index:
            return self._unary(arith.IndexCastOp, elements.storage_type(INT64), INT64).to(dtype)
        if dtype == source:
            return self
        if dtype == BOOL:
            return self.widened().ne(0)
        if is_float(source) and is_float(dtype):
            if dtype.itemsize == source.itemsize:
                return self.to(FLOAT32).to(dtype)
            return self._unary(arith.ExtFOp if dtype.itemsize > source.itemsize else arith.TruncFOp, element, dtype)
        if is_float(source):
            if dtype.itemsize < 4 or dtype == np.uint32:
                # As in C, the conversion goes through a wider signed integer and then wraps.
                return self.to(INT64 if dtype.itemsize == 4 else elements.INT32).to(dtype)
            return self.widened()._unary(arith.FPToUIOp if is_unsigned(dtype) else arith.FPToSIOp, element, dtype)
        if is_float(dtype):
            if dtype.itemsize < 4:
                return self.to(FLOAT32).to(dtype)
            return self._unary(arith.UIToFPOp if is_unsigned(source) else arith.SIToFPOp, element, dtype)
        if source == BOOL or dtype.itemsize > source.itemsize:
            return self._unary(arith.ExtUIOp if is_unsigned(source) else arith.ExtSIOp, element, dtype)
        return self._unary(arith.TruncIOp, element, dtype) if dtype.itemsize < source.itemsize else self.bitcast(dtype)

    def widened(self) -> Scalar:
        return self.to(computed_in(self.dtype)) if self.dtype != computed_in(self.dtype) else self


Operand: TypeAlias = Scalar | dims.Dim | float
ScalarFunction: TypeAlias = Callable[..., Scalar]
