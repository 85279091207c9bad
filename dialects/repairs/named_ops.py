"""The bodies of linalg's named ops, as upstream defines them.

xDSL's pool takes the maximum of the input and the window's operand, which is there only for its shape. Its other bodies
lack the casts of each input to the output's type, and upstream's meaning of sums and products of `i1`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, i1
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.abstract_ops import ConvOperation, NamedOperation
from xdsl.ir import Block, Operation, Region, SSAValue

from unspool.dialects.repairs.patching import patch


class _Body:
    """A body under construction. Every value that it computes has the output's element type."""

    def __init__(self, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> None:
        self.block = Block(arg_types=NamedOperation.body_arg_types((*inputs, *outputs)))
        self.output = self.block.args[-1]
        self._type: Any = self.output.type

    def _emit(self, kind: type[Operation], *operands: SSAValue) -> SSAValue:
        op = kind.create(operands=operands, result_types=[self._type])
        self.block.add_op(op)
        return op.results[0]

    def input(self, position: int) -> SSAValue:
        """Upstream's `cast_signed`."""
        value = self.block.args[position]
        source: Any = value.type
        if source == self._type:
            return value
        widens = source.bitwidth < self._type.bitwidth
        match isinstance(source, AnyFloat), isinstance(self._type, AnyFloat):
            case True, True:
                return self._emit(arith.ExtFOp if widens else arith.TruncFOp, value)
            case True, False:
                return self._emit(arith.FPToSIOp, value)
            case False, True:
                return self._emit(arith.SIToFPOp, value)
        return self._emit(arith.ExtSIOp if widens else arith.TruncIOp, value)

    def _by_type(self, floats: type[Operation], integers: type[Operation], bits: type[Operation]) -> type[Operation]:
        if isinstance(self._type, AnyFloat):
            return floats
        return bits if self._type == i1 else integers

    def add(self, a: SSAValue, b: SSAValue) -> SSAValue:
        return self._emit(self._by_type(arith.AddfOp, arith.AddiOp, arith.OrIOp), a, b)

    def multiply(self, a: SSAValue, b: SSAValue) -> SSAValue:
        return self._emit(self._by_type(arith.MulfOp, arith.MuliOp, arith.AndIOp), a, b)

    def maximum(self, a: SSAValue, b: SSAValue) -> SSAValue:
        return self._emit(self._by_type(arith.MaximumfOp, arith.MaxSIOp, arith.MaxSIOp), a, b)


def _sum_of_products(body: _Body) -> SSAValue:
    return body.add(body.output, body.multiply(body.input(0), body.input(1)))


_BODIES: dict[type, Callable[[_Body], SSAValue]] = {
    linalg.AddOp: lambda body: body.add(body.input(0), body.input(1)),
    linalg.CopyOp: lambda body: body.input(0),
    linalg.FillOp: lambda body: body.input(0),
    linalg.MatmulOp: _sum_of_products,
    linalg.PoolingNchwMaxOp: lambda body: body.maximum(body.output, body.input(0)),
    ConvOperation: _sum_of_products,
}


def _hidden_region(compute: Callable[[_Body], SSAValue]) -> Any:
    def get_hidden_region(_: type[Operation], inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> Region:
        body = _Body(inputs, outputs)
        body.block.add_op(linalg.YieldOp(compute(body)))
        return Region(body.block)

    return classmethod(get_hidden_region)


def repair() -> None:
    for kind, compute in _BODIES.items():
        patch(kind, get_hidden_region=_hidden_region(compute))
