"""A kernel's body together with how its tensors are stored. Every index here counts the axes of the memory."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeAlias

from xdsl.dialects import arith
from xdsl.ir import BlockArgument, SSAValue

from unspool.dialects.core import elements
from unspool.dialects.core.dims import Shape
from unspool.dialects.kernel import FusedOp, Order, Orders, Part, in_order, inverse
from unspool.passes.kernels.bodies import Body
from unspool.passes.kernels.loop_nests import LoopNest, Port, Read, Result
from unspool.passes.linalg_rewrites.editing import is_constant

Parts: TypeAlias = tuple[Part | None, ...]
"""For each input of a kernel, and then for its result. Empty if all would be None."""


def parts_of(op: FusedOp) -> Parts:
    makers = (*(value.owner for value in op.operands), op)
    parts = tuple(maker.part if isinstance(maker, FusedOp) else None for maker in makers)
    return parts if any(parts) else ()


def outer_value(op: FusedOp, port: Port) -> SSAValue:
    """What one of several equal kernels has at a port of the body that they share."""
    if isinstance(port, Result):
        return op.results[port.position]
    assert isinstance(port, BlockArgument)
    return op.operands[port.index]


def constant_at(op: FusedOp, value: SSAValue) -> elements.Array | None:
    """The elements of a value of the body, with its own axes, if it is an argument and this kernel's is constant."""
    if not isinstance(value, BlockArgument) or not is_constant(operand := op.operands[value.index]):
        return None
    assert isinstance(operand.owner, arith.ConstantOp)
    array = elements.array_of(operand.owner.value)
    order = op.orders.inputs[value.index]
    return array.transpose(inverse(order)) if order else array


class Kernel:
    """All that a decision may depend on, but for the values of constants. Equal ops share one."""

    def __init__(
        self, body: Body, orders: Orders, constants: tuple[bool, ...], given: tuple[bool, ...], parts: Parts = ()
    ) -> None:
        self.body = body
        self.orders = orders
        self.constants = constants
        """For each input, whether it is constant."""
        self.given = given
        """For each input, whether it is an argument of the function, and so comes from memory and not from a cache."""
        self.parts = parts
        self.nests = [self._stored_nest(nest) for nest in body.nests]

    def is_constant(self, value: SSAValue) -> bool:
        return isinstance(value, BlockArgument) and self.constants[value.index]

    def is_given(self, value: SSAValue) -> bool:
        return isinstance(value, BlockArgument) and self.given[value.index]

    def part(self, port: Port) -> Part | None:
        """If the tensor lies within a concatenation."""
        if not self.parts:
            return None
        if isinstance(port, Result):
            return self.parts[-1]
        return self.parts[port.index] if isinstance(port, BlockArgument) else None

    def order(self, port: Port) -> Order:
        if isinstance(port, Result):
            return self.orders.results[port.position]
        return self.orders.inputs[port.index] if isinstance(port, BlockArgument) else ()

    def shape(self, port: Port) -> Shape:
        value = self.body.results[port.position] if isinstance(port, Result) else port
        return in_order(self.body.indexing.shape(value), self.order(port))

    def _stored(self, read: Read) -> Read:
        return read._replace(indices=in_order(read.indices, self.order(read.tensor)))

    def _stored_nest(self, nest: LoopNest) -> LoopNest:
        stores = (store._replace(indices=in_order(store.indices, self.order(store.tensor))) for store in nest.stores)
        return replace(nest, reads=tuple(map(self._stored, nest.reads)), stores=tuple(stores))

    def reads(self, value: SSAValue, indices: Shape) -> list[Read]:
        """As `Body.reads`. `indices` count the value's own axes."""
        return [self._stored(read) for read in self.body.reads(value, indices)]

    def source(self, value: SSAValue, indices: Shape) -> Read | None:
        """As `Body.source`. `indices` count the value's own axes."""
        found = self.body.source(value, indices)
        return found and self._stored(found)
