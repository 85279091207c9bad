"""A tensor as the lowerings see it: a type, a symbolic shape, what is known of its elements, and operators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from xdsl.dialects import builtin
from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType
from xdsl.ir import SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import BOOL, INT64, Array, DType, is_float, is_integer
from unspool.dialects.core.errors import Refusal, require, validate
from unspool.dialects.torch.context import DEFINITIONS, check, tensor_builder

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

MOST_SYMBOLIC_ELEMENTS = 64
"""Shapes and pads are far shorter than this; longer tensors are data, and are not followed symbolically."""


class NotConstant(Refusal):
    """The value of `tensor` is needed at compile time."""

    def __init__(self, tensor: Tensor, role: str) -> None:
        super().__init__(f"{role} must be known at compile time")
        self.tensor = tensor


def _build(name: str, *arguments: object) -> Tensor:
    return DEFINITIONS[name](*arguments)


class Tensor:
    """Operators build `torch` ops with the current builder. They broadcast, and a number takes the tensor's type.

    `content` is None, the constant's array, or an array of objects that are each a `Dim`. A tensor with content has
    no op until something asks for its `value`.
    """

    __slots__ = ("_value", "content", "dtype", "shape")
    __array_ufunc__ = None

    def __init__(
        self, dtype: DType, shape: Sequence[Dim], value: SSAValue | None = None, content: Array | None = None
    ) -> None:
        self.dtype = dtype
        self._value = value
        self.content = content
        self.shape: Shape = tuple(shape)

    def __repr__(self) -> str:
        return f"Tensor({self.dtype}, {list(self.shape)})"

    def __bool__(self) -> bool:
        raise TypeError("a tensor has no truth value; compare it with None")

    @property
    def value(self) -> SSAValue:
        return self._value if self._value is not None else tensor_builder().materialize(self)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Dim:
        return dims.product(self.shape)

    @property
    def array(self) -> Array | None:
        """The elements, if they are all constant."""
        return None if self.content is None or self.content.dtype == object else self.content

    def constant(self, role: str) -> Array:
        """The elements, which must be constant because of their `role`, such as "the axes"."""
        if self.array is None:
            raise NotConstant(self, role)
        return self.array

    def ints(self, role: str) -> list[int]:
        return [int(element) for element in self.constant(role).reshape(-1)]

    def dims(self) -> list[Dim]:
        """The integer elements as expressions, read at run time if need be. Only their number must be static."""
        if self.content is not None:
            return [e if isinstance(e, dims.Expr) else int(e) for e in self.content.reshape(-1)]
        if not isinstance(count := self.size, int):
            raise NotConstant(self, "the length of a list of sizes")
        flat = self.to(INT64).reshape(count)
        return [tensor_builder().item(flat, position) for position in range(count)]

    def item(self) -> Dim:
        validate(dims.equal(self.size, 1) != 0, f"expected one element, not {dims.shown(self.shape)}")
        return self.reshape().dims()[0]

    def axis(self, axis: int, extra: int = 0) -> int:
        """`axis` counted from the front, among the tensor's dimensions and `extra` more."""
        rank = self.rank + extra
        validate(-rank <= axis < rank, f"axis {axis} is out of range for rank {rank}")
        return axis % rank

    def to(self, dtype: DTypeLike) -> Tensor:
        return _build("to", self, np.dtype(dtype))

    def reshape(self, *shape: Dim) -> Tensor:
        return _build("reshape", self, shape)

    def permute(self, *order: int) -> Tensor:
        return _build("permute", self, order)

    def expand(self, *shape: Dim) -> Tensor:
        return _build("expand", self, shape)

    def movedim(self, source: int, destination: int) -> Tensor:
        order = [axis for axis in range(self.rank) if axis != self.axis(source)]
        order.insert(self.axis(destination), self.axis(source))
        return self.permute(*order)

    @property
    def T(self) -> Tensor:
        """The last two dimensions swapped. PyTorch calls this `mT`; its `T` reverses them all."""
        return self.movedim(-1, -2)

    mT = T

    def unsqueeze(self, *axes: int) -> Tensor:
        added = {self.axis(axis, extra=len(axes)) for axis in axes}
        validate(len(added) == len(axes), "an axis is repeated")
        sizes = iter(self.shape)
        return self.reshape(*(1 if axis in added else next(sizes) for axis in range(self.rank + len(axes))))

    def squeeze(self, *axes: int) -> Tensor:
        dropped = {self.axis(axis) for axis in axes}
        for axis in dropped:
            check(dims.equal(self.shape[axis], 1), f"axis {axis} cannot be squeezed: its size is not 1")
        return self.reshape(*(size for axis, size in enumerate(self.shape) if axis not in dropped))

    def along(self, axis: int, rank: int) -> Tensor:
        """A vector reshaped so that it broadcasts along `axis` of a tensor of `rank`."""
        return self.reshape(self.size, *[1] * (rank - 1 - axis % rank))

    def narrow(self, axis: int, start: Dim, length: Dim, step: int = 1) -> Tensor:
        """`length` elements along `axis`, from `start`."""
        at = self.axis(axis)
        rank = self.rank
        starts = replaced([0] * rank, at, start)
        steps = [step if a == at else 1 for a in range(rank)]
        return _build("slice", self, starts, replaced(self.shape, at, length), steps)

    def select(self, axis: int, index: Dim) -> Tensor:
        return self.narrow(axis, index, 1).squeeze(axis)

    def like(self, other: Operand) -> Tensor:
        """`other` itself if it is a tensor, else a scalar of this tensor's type."""
        if isinstance(other, Tensor):
            return other
        if isinstance(other, dims.Expr):
            return sizes(other).to(self.dtype)
        scalar = constant(other, self.dtype)
        if not is_float(self.dtype) and isinstance(other, int | float | np.number):
            is_kept = scalar.constant("a number").item() == other
            require(is_kept, f"{other} is no {self.dtype}, and there is no type promotion: convert with `to` first")
        return scalar

    def __add__(self, other: Operand) -> Tensor:
        return self if isinstance(other, int) and other == 0 else _build("add", self, self.like(other))

    def __sub__(self, other: Operand) -> Tensor:
        return self if isinstance(other, int) and other == 0 else _build("sub", self, self.like(other))

    def __mul__(self, other: Operand) -> Tensor:
        return self if isinstance(other, int | float) and other == 1 else _build("mul", self, self.like(other))

    def __truediv__(self, other: Operand) -> Tensor:
        return self if isinstance(other, int | float) and other == 1 else _build("div", self, self.like(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Operand) -> Tensor:
        return self.like(other) - self

    def __rtruediv__(self, other: Operand) -> Tensor:
        return self.like(other) / self

    def __matmul__(self, other: Tensor) -> Tensor:
        return _build("matmul", self, other)

    def __neg__(self) -> Tensor:
        return _build("neg", self)

    def __invert__(self) -> Tensor:
        return _build("bitwise_not", self)

    def __and__(self, other: Operand) -> Tensor:
        return _build("bitwise_and", self, self.like(other))

    def __or__(self, other: Operand) -> Tensor:
        return _build("bitwise_or", self, self.like(other))

    def __xor__(self, other: Operand) -> Tensor:
        return _build("bitwise_xor", self, self.like(other))

    def __lt__(self, other: Operand) -> Tensor:
        return _build("lt", self, self.like(other))

    def __le__(self, other: Operand) -> Tensor:
        return _build("le", self, self.like(other))

    # These do not call the two above: Python hands `a < b` to `b > a` if the class of `b` derives from that of `a`.
    def __gt__(self, other: Operand) -> Tensor:
        return _build("lt", self.like(other), self)

    def __ge__(self, other: Operand) -> Tensor:
        return _build("le", self.like(other), self)

    def eq(self, other: Operand) -> Tensor:
        return _build("eq", self, self.like(other))

    def where(self, a: Operand, b: Operand) -> Tensor:
        """`a` where this condition holds, else `b`. One of them must be a tensor."""
        require(self.dtype == BOOL, "`where` is a method of the condition: write `condition.where(a, b)`")
        typed = a if isinstance(a, Tensor) else b
        if not isinstance(typed, Tensor):
            raise Refusal("one of the choices of `where` must be a tensor, to give the type")
        return _build("where", self, typed.like(a), typed.like(b))

    def clamp(self, low: Operand | None = None, high: Operand | None = None) -> Tensor:
        if is_float(self.dtype) and isinstance(low, int | float) and isinstance(high, int | float):
            return _build("clamp", self, self.like(low), self.like(high))
        raised = self if low is None else _build("maximum", self, self.like(low))
        return raised if high is None else _build("minimum", raised, self.like(high))


Operand: TypeAlias = Tensor | Dim | float


def replaced(shape: Sequence[Dim], axis: int, size: Dim) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def constant(value: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
    with np.errstate(all="ignore"):
        array = np.asarray(value) if dtype is None else np.asarray(value).astype(dtype, copy=False)
    return Tensor(array.dtype, array.shape, content=array)


def sizes(elements: Dim | Sequence[Dim] | Sequence[Sequence[Dim]] | Array, dtype: DType = INT64) -> Tensor:
    """An integer or boolean tensor whose elements are expressions: a `Dim`, or nested lists of them."""
    array = np.array(elements, dtype=object)
    if dims.is_static(*array.flat):
        wrapped = (array - dims.INT64_MIN) % 2**64 + dims.INT64_MIN
        return constant(np.array(wrapped, INT64), dtype)
    assert is_integer(dtype) or dtype == BOOL
    return Tensor(dtype, array.shape, content=array)


def as_tuple(results: Any) -> tuple[Any, ...]:
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def type_of(tensor: Tensor) -> TensorType:
    return elements.tensor_type(elements.element_type(tensor.dtype), tensor.shape)


def shape_of_type(value: SSAValue) -> dims.Shape:
    """The shape that a value's type gives, with a new symbol for each `?`."""
    if not isinstance(value.type, builtin.ShapedType):
        raise Refusal(f"expected a tensor of known rank, not {value.type}")
    return tuple(
        dims.Symbol(f"{value.name_hint or 'size'}.{axis}", source=(value, axis)).dim if size == DYNAMIC_INDEX else size
        for axis, size in enumerate(value.type.get_shape())
    )


def from_type(value: SSAValue) -> Tensor:
    shape = shape_of_type(value)
    return Tensor(elements.dtype_of(value.type), shape, value)
