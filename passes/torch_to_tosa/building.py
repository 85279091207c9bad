"""Builds TOSA: ops, ports, control flow and kept ops."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.builtin import BoolAttr, DenseIntOrFPElementsAttr, IndexType, StringAttr, TensorType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue, Use

from unspool.dialects import torch, tosa
from unspool.dialects.core import dims, elements, kept
from unspool.dialects.core.elements import BFLOAT16, FLOAT64, INT8, INT32, INT64, Array, DType, extremes
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.exits.building import (
    BRANCHES_DIFFER,
    LOOP_RESIZES,
    ExitBuilder,
    Lowerings,
    State,
    exit_builder,
    passed_attributes,
    require_same_shapes,
)
from unspool.passes.torch_to_tosa.storage import MOST_AXES, MOST_OPERANDS, held, held_as, offset_of, require_32_bits

EXTENSIONS = ("bf16", "controlflow")

lowers = Lowerings()

_MOST_BYTES = 2**31 - 1
"""Of one tensor, at the level 8K."""


def _type_of(x: Tensor) -> Attribute:
    require(dims.is_static(*x.shape), "TOSA needs fixed sizes; give them with --shape")
    require(x.size != 0, "TOSA has no empty tensors")
    require(x.rank <= MOST_AXES, f"a tensor of TOSA has at most {MOST_AXES} axes")
    element = exit_builder().element_type(x.dtype)
    require(dims.bounds(x.size)[1] * held_as(x.dtype).itemsize <= _MOST_BYTES, "a tensor of TOSA holds less than 2 GiB")
    return elements.tensor_type(element, x.shape)


def _create(
    name: str,
    operands: Sequence[SSAValue],
    types: Sequence[Attribute],
    blocks: Sequence[Block] = (),
    /,
    **properties: Attribute,
) -> Sequence[SSAValue]:
    regions = [Region(block) for block in blocks]
    made = tosa.OPS[name].create(operands=operands, result_types=types, properties=properties, regions=regions)
    return exit_builder().insert(made).results


def shape_operand(sizes: Sizes) -> SSAValue:
    entries = elements.static_shape(sizes)

    def create() -> SSAValue:
        values = DenseIntOrFPElementsAttr.from_list(TensorType(IndexType(), [len(entries)]), entries)
        return _create("const_shape", [], [tosa.ShapeType(str(len(entries)))], values=values)[0]

    return exit_builder().shared(("shape", entries), create)


def _shaped(x: Tensor) -> SSAValue:
    """A reshape is built only here, where it is read. A chain of them is then one, and may pass through any rank."""
    wanted = _type_of(x)
    value = x.value
    if value.type == wanted:
        return value
    return exit_builder().shared_here(
        (value, wanted), lambda: _create("reshape", [value, shape_operand(x.shape)], [wanted])[0]
    )


def op(name: str, operands: Sequence[Tensor | SSAValue], result: Tensor, /, **properties: Attribute) -> Tensor:
    """An op with a result like `result`."""
    values = [_shaped(x) if isinstance(x, Tensor) else x for x in operands]
    return Tensor(result.dtype, result.shape, _create(name, values, [_type_of(result)], **properties)[0])


def zero_point(dtype: DType, code: int = 0) -> Tensor:
    return torch.constant([code], dtype)


def rescale(x: Tensor, factors: ArrayLike, dtype: DType, x_zero: int = 0, y_zero: int = 0, **unsigned: bool) -> Tensor:
    """`(x - x_zero) * factors + y_zero`, rounded and clamped. There is one factor, or one for each of the last axis."""
    fractions, exponents = np.frexp(np.asarray(factors, FLOAT64).reshape(-1))
    shifts = np.minimum(_BITS_OF_A_MULTIPLIER - exponents, _LONGEST_SHIFT)
    require(bool((fractions >= 0).all() and (shifts >= _SHORTEST_SHIFT).all()), "its scales are out of TOSA's range")
    multipliers = np.minimum(np.rint(np.ldexp(fractions, exponents + shifts)), extremes(INT32)[1])
    constants = [torch.constant(multipliers, INT32), torch.constant(shifts, INT8)]
    flags = {"scale32": True, "per_channel": len(shifts) > 1, "input_unsigned": False, "output_unsigned": False}
    return op(
        "rescale",
        [x, *constants, zero_point(x.dtype, x_zero), zero_point(dtype, y_zero)],
        Tensor(dtype, x.shape),
        rounding_mode=tosa.RoundingMode("SINGLE_ROUND"),
        **{name: BoolAttr.from_bool(flag) for name, flag in (flags | unsigned).items()},
    )


_BITS_OF_A_MULTIPLIER = 31
_SHORTEST_SHIFT = 2
_LONGEST_SHIFT = 62


def _region(arguments: State, body: Callable[[State], State]) -> tuple[Block, State]:
    block = Block(arg_types=map(_type_of, arguments))
    with exit_builder().inside(block):
        results = body([Tensor(x.dtype, x.shape, value) for x, value in zip(arguments, block.args)])
        _create("yield", list(map(_shaped, results)), [])
    return block, results


def _isolate(*blocks: Block) -> list[SSAValue]:
    """A region of TOSA sees only its arguments. So it gets a copy of each constant, and the rest as further ones."""
    outer = [value for block in blocks for inner in block.ops for value in inner.operands]
    captured = []
    for value in dict.fromkeys(outer):
        if any(block.is_ancestor(value.owner) for block in blocks):
            continue
        is_constant = isinstance(value.owner, Operation) and not value.owner.operands
        if not is_constant:
            captured.append(value)
        for block in blocks:
            if is_constant:
                copy = cast(Operation, value.owner).clone()
                block.insert_op_before(copy, cast(Operation, block.first_op))
            own = copy.results[0] if is_constant else block.insert_arg(value.type, len(block.args))
            value.replace_uses_with_if(own, partial(_is_in, block))
    require(len(blocks[0].args) <= MOST_OPERANDS, f"a region of TOSA takes at most {MOST_OPERANDS} tensors")
    return captured


def _is_in(block: Block, use: Use) -> bool:
    return use.operation.parent is block


def _require_no_doubles(port: Tensor) -> None:
    require(port.dtype != FLOAT64, "TOSA has no float64")


def _tensors(likes: State, values: Sequence[SSAValue]) -> list[Tensor]:
    return [Tensor(like.dtype, like.shape, value) for like, value in zip(likes, values)]


class TosaBuilder(ExitBuilder):
    dialect = "tosa"
    has_empty_tensors = False

    def __init__(self, lowerings: Mapping[torch.Rule, Callable[..., object]], extensions: Collection[str]) -> None:
        super().__init__(lowerings)
        self.has_control_flow = "controlflow" in extensions
        self._has_bfloat16 = "bf16" in extensions

    def element_type(self, dtype: DType) -> Attribute:
        require(dtype != BFLOAT16 or self._has_bfloat16, "bfloat16 needs TOSA's extension bf16")
        return elements.element_type(held_as(dtype))

    def literal(self, array: Array) -> SSAValue:
        array = held(array.reshape(-1) if array.ndim > MOST_AXES else array)
        return _create("const", [], [_type_of(Tensor(array.dtype, array.shape))], values=elements.dense(array))[0]

    def port_type(self, x: Tensor) -> Attribute:
        _require_no_doubles(x)
        return _type_of(x)

    def from_port(self, x: Tensor) -> Tensor:
        """The port of an unsigned tensor has its own bits."""
        if not (offset := offset_of(x.dtype)):
            return x
        bits = Tensor(held_as(x.dtype), x.shape, x.value)
        return Tensor(x.dtype, x.shape, rescale(bits, 1, bits.dtype, x_zero=offset, input_unsigned=True).value)

    def to_port(self, x: Tensor) -> SSAValue:
        _require_no_doubles(x)
        if x.dtype == INT64 and x.array is not None:
            require_32_bits(x.array)
        if not (offset := offset_of(x.dtype)):
            return _shaped(x)
        signed = Tensor(held_as(x.dtype), x.shape, x.value)
        return rescale(signed, 1, signed.dtype, y_zero=offset, output_unsigned=True).value

    def as_result(self, x: Tensor, earlier: Collection[SSAValue]) -> SSAValue:
        """In a serialised graph a tensor has one name, so each output must be the result of an op of its own."""
        value = self.to_port(x)
        is_computed = isinstance(value.owner, Operation) and bool(value.owner.operands)
        return value if is_computed and value not in earlier else _create("identity", [value], [value.type])[0]

    def why_no_loop(self) -> str:
        return f"{super().why_no_loop()}; it needs TOSA's extension controlflow"

    def choose(self, condition: Tensor, then: Callable[[], State], otherwise: Callable[[], State]) -> list[Tensor]:
        """Without control flow, both branches are computed."""
        if not self.has_control_flow:
            results = then()
            others = otherwise()
            require_same_shapes(results, others, BRANCHES_DIFFER)
            return [condition.where(a, b) for a, b in zip(results, others)]
        first, results = _region([], lambda _: then())
        second, others = _region([], lambda _: otherwise())
        require_same_shapes(results, others, BRANCHES_DIFFER)
        operands = [_shaped(condition), *_isolate(first, second)]
        return _tensors(results, _create("cond_if", operands, list(map(_type_of, results)), [first, second]))

    def repeat_while(
        self, state: State, proceeds: Callable[[State], Tensor], step: Callable[[State], State]
    ) -> list[Tensor]:
        test, _ = _region(state, lambda carried: [proceeds(carried)])
        body, following = _region(state, step)
        require_same_shapes(state, following, LOOP_RESIZES)
        operands = [*map(_shaped, state), *_isolate(test, body)]
        end = cast(Operation, body.last_op)
        end.operands = [*end.operands, *body.args[len(state) :]]
        return _tensors(state, _create("while_loop", operands, body.arg_types, [test, body]))

    def call_external(self, description: Mapping[str, Attribute], inputs: State, results: State) -> list[Tensor]:
        """Its tensors are held as those of the function's ports are."""
        values = _create(
            "custom",
            list(map(self.to_port, inputs)),
            list(map(_type_of, results)),
            operator_name=description[kept.KEPT],
            domain_name=StringAttr("unspool"),
            implementation_attrs=StringAttr(str(passed_attributes(description))),
        )
        return list(map(self.from_port, _tensors(results, values)))
