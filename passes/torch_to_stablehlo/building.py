"""Builds StableHLO: ops, their regions, control flow and kept ops."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import (
    BoolAttr,
    FunctionType,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    i32,
)
from xdsl.ir import Attribute, Block, Region, SSAValue

from unspool.dialects import stablehlo, torch
from unspool.dialects.core import dims, elements, kept
from unspool.dialects.core.builder import integer
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT32, INT64, Array, DType
from unspool.dialects.torch import Tensor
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
from unspool.passes.functions.decompositions import DECOMPOSITIONS

lowers = Lowerings()

_DISCARDABLE = ("error_message", "indices_of_shape_operands")
"""The attributes that are no part of an op's definition."""
_TYPED_FOREIGN_FUNCTION = 4
"""The `api_version` of a custom call whose attributes are a dictionary."""


def emit(
    name: str, operands: State, results: State, regions: Sequence[Block] = (), /, **properties: Attribute
) -> list[Tensor]:
    """An op with results like `results`."""
    inherent = {key: found for key, found in properties.items() if key not in _DISCARDABLE}
    op = stablehlo.OPS[name].create(
        operands=[x.value for x in operands],
        result_types=list(map(torch.type_of, results)),
        properties=inherent,
        attributes={key: found for key, found in properties.items() if key in _DISCARDABLE},
        regions=[Region(block) for block in regions],
    )
    exit_builder().insert(op)
    return [Tensor(like.dtype, like.shape, value) for like, value in zip(results, op.results)]


def op(name: str, operands: State, result: Tensor, regions: Sequence[Block] = (), /, **properties: Attribute) -> Tensor:
    return emit(name, operands, [result], regions, **properties)[0]


def region(arguments: State, body: Callable[[State], State]) -> tuple[Block, State]:
    """A block with arguments like these, which returns what `body` makes of them."""
    block = Block(arg_types=map(torch.type_of, arguments))
    with exit_builder().inside(block):
        results = body([Tensor(x.dtype, x.shape, value) for x, value in zip(arguments, block.args)])
        emit("return", results, [])
    return block, results


def combiner(dtype: DType, combine: Callable[[Tensor, Tensor], Tensor]) -> Block:
    """The region of a reduction or of a scatter."""
    return region([Tensor(dtype, ())] * 2, lambda pair: [combine(*pair)])[0]


class StablehloBuilder(ExitBuilder):
    dialect = "stablehlo"

    def literal(self, array: Array) -> SSAValue:
        return op("constant", [], Tensor(array.dtype, array.shape), value=elements.dense(array)).value

    def size_of(self, value: SSAValue, axis: int) -> Tensor:
        size = op("get_dimension_size", [torch.from_type(value)], Tensor(INT32, ()), dimension=integer(axis))
        return size.to(INT64)

    def assert_of_sizes(self, condition: Dim, reason: str) -> None:
        """As `jax.export` writes it. Refining the shapes checks it, and removes it."""
        settings = {"call_target_name": StringAttr("shape_assertion"), "has_side_effect": BoolAttr.from_bool(True)}
        emit("custom_call", [self.scalar(condition) > 0], [], error_message=StringAttr(reason), **settings)

    def choose(self, condition: Tensor, then: Callable[[], State], otherwise: Callable[[], State]) -> list[Tensor]:
        first, results = region([], lambda _: then())
        second, others = region([], lambda _: otherwise())
        require_same_shapes(results, others, BRANCHES_DIFFER)
        return emit("if", [condition], results, [first, second])

    def repeat_while(
        self, state: State, proceeds: Callable[[State], Tensor], step: Callable[[State], State]
    ) -> list[Tensor]:
        test, _ = region(state, lambda carried: [proceeds(carried)])
        body, following = region(state, step)
        require_same_shapes(state, following, LOOP_RESIZES)
        return emit("while", state, state, [test, body])

    def call_composite(self, definition: torch.Rule, arguments: torch.Arguments, result: Tensor) -> Tensor:
        inputs = list(definition.tensors(arguments))
        attributes = {own.name: arguments[own.name] for own in definition.attributes}
        described = passed_attributes(kept.description(definition.name, attributes, {}, omitted=[]))
        key = definition, *((x.dtype, x.shape) for x in inputs), *described.data.items()
        decomposition = self.shared(key, lambda: self._decomposition(definition, arguments))
        return op(
            "composite",
            inputs,
            result,
            name=StringAttr(f"unspool.{definition.name}"),
            composite_attributes=described,
            decomposition=SymbolRefAttr(decomposition.sym_name),
        )

    def _decomposition(self, definition: torch.Rule, arguments: torch.Arguments) -> func.FuncOp:
        """A function that asks its own arguments for the open sizes."""
        inputs = {name: x for name, x in arguments.items() if isinstance(x, Tensor)}
        block = Block(arg_types=map(torch.type_of, inputs.values()))
        sizes: dict[Dim, Dim] = {}
        own = {}
        for (name, x), value in zip(inputs.items(), block.args):
            shape = [sizes.setdefault(size, fresh) for size, fresh in zip(x.shape, torch.shape_of_type(value))]
            own[name] = Tensor(x.dtype, shape, value)
        with StablehloBuilder(self._lowerings) as inner, inner.inside(block):
            inner.location = self.location
            y = DECOMPOSITIONS[definition](**{**arguments, **own}).value
            inner.emit(func.ReturnOp, [y])
        name = f"{definition.name}_{len(self.functions)}"
        self.functions.append(
            func.FuncOp(name, FunctionType.from_lists(block.arg_types, [y.type]), Region(block), "private")
        )
        return self.functions[-1]

    def call_external(self, description: Mapping[str, Attribute], inputs: State, results: State) -> list[Tensor]:
        """If a result has an open size, the shape of each follows the inputs, as shape refinement expects."""
        shapes = [] if all(dims.is_static(*y.shape) for y in results) else [torch.sizes(y.shape) for y in results]
        positions = np.arange(len(inputs), len(inputs) + len(shapes), dtype=INT64)
        return emit(
            "custom_call",
            [*inputs, *shapes],
            results,
            call_target_name=description[kept.KEPT],
            api_version=IntegerAttr(_TYPED_FOREIGN_FUNCTION, i32),
            backend_config=passed_attributes(description),
            **({"indices_of_shape_operands": elements.dense(positions)} if shapes else {}),
        )
