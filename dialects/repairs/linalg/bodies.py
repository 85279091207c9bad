"""What one iteration of each named op computes, as upstream defines it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import AnyFloat, ComplexType, ContainerType, FloatAttr, IntegerAttr, f64, i1, i32
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

_Kind: TypeAlias = type[Operation]


def element_type(value: SSAValue) -> Attribute:
    found: Attribute = value.type
    if isinstance(found, ComplexType):
        return found  # xDSL takes it for a container of two.
    return found.get_element_type() if isinstance(found, ContainerType) else found


class Body:
    """A body under construction. Its last argument is the output's element."""

    def __init__(self, operands: Sequence[SSAValue], *, is_unsigned: bool = False) -> None:
        self.block = Block(arg_types=[element_type(operand) for operand in operands])
        *self.inputs, self.output = self.block.args
        self._is_unsigned = is_unsigned

    def emit(self, kind: _Kind, *operands: SSAValue, result: Attribute | None = None) -> SSAValue:
        return self.add(kind.create(operands=operands, result_types=[result or operands[-1].type]))

    def add(self, op: Operation) -> SSAValue:
        self.block.add_op(op)
        return op.results[0]

    def number(self, value: Any, of_type: Any) -> SSAValue:
        kind = FloatAttr if isinstance(of_type, AnyFloat) else IntegerAttr
        return self.add(arith.ConstantOp(kind(value, of_type)))

    def cast(self, value: SSAValue, to: Any = None) -> SSAValue:
        """`value` in the type `to`, or else in the output's."""
        source: Any = value.type
        to = to or self.output.type
        if source == to:
            return value
        widens = source.bitwidth < to.bitwidth
        kind: _Kind
        match isinstance(source, AnyFloat), isinstance(to, AnyFloat):
            case True, True:
                kind = arith.ExtFOp if widens else arith.TruncFOp
            case True, False:
                kind = arith.FPToUIOp if self._is_unsigned else arith.FPToSIOp
            case False, True:
                kind = arith.UIToFPOp if self._is_unsigned else arith.SIToFPOp
            case _ if widens:
                kind = arith.ExtUIOp if self._is_unsigned else arith.ExtSIOp
            case _:
                kind = arith.TruncIOp
        return self.emit(kind, value, result=to)

    def apply(self, function: str, *operands: SSAValue) -> SSAValue:
        """One of `FUNCTIONS`."""
        of_type = operands[-1].type
        if function == "reciprocal":
            return self.apply("div", self.number(1, of_type), *operands)
        if function == "square":
            return self.apply("mul", *operands, *operands)
        on_floats, on_integers = FUNCTIONS[function]
        kind = on_floats if isinstance(of_type, AnyFloat) else on_integers
        if isinstance(of_type, ComplexType) and function != "select":
            kind = _on_complex_numbers(function)
        if kind is None:
            raise ValueError(f"{function} is not defined for {of_type}")
        return self.emit(_ON_BITS.get(kind, kind) if of_type == i1 else kind, *operands)


FUNCTIONS: dict[str, tuple[_Kind | None, _Kind | None]] = {
    "abs": (math.AbsFOp, None),
    "ceil": (math.CeilOp, None),
    "erf": (math.ErfOp, None),
    "exp": (math.ExpOp, None),
    "floor": (math.FloorOp, None),
    "log": (math.LogOp, None),
    "negf": (arith.NegfOp, None),
    "reciprocal": (None, None),
    "round": (math.RoundOp, None),
    "rsqrt": (math.RsqrtOp, None),
    "sqrt": (math.SqrtOp, None),
    "square": (None, None),
    "tanh": (math.TanhOp, None),
    "add": (arith.AddfOp, arith.AddiOp),
    "sub": (arith.SubfOp, arith.SubiOp),
    "mul": (arith.MulfOp, arith.MuliOp),
    "div": (arith.DivfOp, arith.DivSIOp),
    "div_unsigned": (None, arith.DivUIOp),
    "max_signed": (arith.MaximumfOp, arith.MaxSIOp),
    "min_signed": (arith.MinimumfOp, arith.MinSIOp),
    "max_unsigned": (arith.MaximumfOp, arith.MaxUIOp),
    "min_unsigned": (arith.MinimumfOp, arith.MinUIOp),
    "powf": (math.PowFOp, None),
    "select": (arith.SelectOp, arith.SelectOp),
}
"""The kinds of `linalg.elementwise`: the op for floats, and the one for integers. `Body.apply` spells two itself."""
_ON_BITS: dict[_Kind, _Kind] = {arith.AddiOp: arith.OrIOp, arith.MuliOp: arith.AndIOp}


def _on_complex_numbers(function: str) -> _Kind | None:
    from xdsl.dialects import complex  # Few programs need it, and it takes long to import.

    return {"add": complex.AddOp, "sub": complex.SubOp, "mul": complex.MulOp, "div": complex.DivOp}.get(function)


Compute: TypeAlias = Callable[[Body], SSAValue]


def elementwise(function: str) -> Compute:
    return lambda body: body.apply(function, *body.inputs)


def copy(body: Body) -> SSAValue:
    return body.cast(body.inputs[0])


def pooling(function: str) -> Compute:
    """The second input is there only for its shape, which is the window's."""
    return lambda body: body.apply(function, body.output, body.cast(body.inputs[0]))


def sum_of_products(body: Body) -> SSAValue:
    """The quantised ops have two more inputs: the zero point of each factor."""
    a, b, *zero_points = map(body.cast, body.inputs)
    if zero_points:
        a = body.apply("sub", a, zero_points[0])
        b = body.apply("sub", b, zero_points[1])
    return body.apply("add", body.output, body.apply("mul", a, b))


def random_number(body: Body) -> SSAValue:
    """Two steps of a linear congruential generator, one for each index, scaled to lie between two limits."""
    low, high, seed = body.inputs
    state: SSAValue = seed
    for axis in range(2):
        index = body.emit(arith.IndexCastOp, body.add(IndexOp(axis)), result=i32)
        scaled = body.apply("mul", body.apply("add", index, state), body.number(1103515245, i32))
        state = body.apply("add", scaled, body.number(12345, i32))
    step = body.apply("mul", body.apply("sub", high, low), body.number(2.3283064e-10, f64))
    steps = body.apply("add", body.number(2**31 - 1, f64), body.cast(state, f64))
    return body.cast(body.apply("add", body.apply("mul", steps, step), low))
