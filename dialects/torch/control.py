"""Control flow over tensors, as `scf` ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.dialects import scf
from xdsl.dialects.tensor import CastOp
from xdsl.ir import Block, Region, SSAValue

from unspool.dialects import dims
from unspool.dialects.dims import Dim
from unspool.dialects.elements import tensor_type
from unspool.dialects.errors import require
from unspool.dialects.torch.building import builder
from unspool.dialects.torch.definition import shape_of_type
from unspool.dialects.torch.tensor import Tensor

Branch = Callable[[], Sequence[Tensor]]


def value_with_shape(x: Tensor, shape: Sequence[Dim]) -> SSAValue:
    """The value of `x`, cast to the type that `shape` gives."""
    value = x.value
    wanted = tensor_type(builder().element_type(x.dtype), shape)
    return value if value.type == wanted else builder().value(CastOp, (value,), wanted)


def cond(condition: Dim, then: Branch, otherwise: Branch) -> list[Tensor]:
    """The results of one of two branches. They must agree in types and ranks, and may differ in sizes."""
    if isinstance(condition, int):
        return list(then() if condition else otherwise())
    build, blocks, outcomes = builder(), (Block(), Block()), []
    chosen, oldest_inside = build.condition(condition), dims.Symbol("").serial
    for block, branch in zip(blocks, (then, otherwise)):
        with build.inside(block):
            outcomes.append(list(branch()))
    kinds = [[(x.dtype, x.rank) for x in outcome] for outcome in outcomes]
    require(kinds[0] == kinds[1], "the branches' results differ in type or rank")

    def common(a: Dim, b: Dim) -> Dim:
        outside = all(symbol.serial < oldest_inside for symbol in dims.symbols(a))
        return a if a == b and outside else dims.Symbol("differs").dim

    shapes = [list(map(common, a.shape, b.shape)) for a, b in zip(*outcomes)]
    for block, outcome in zip(blocks, outcomes):
        with build.inside(block):
            build.emit(scf.YieldOp, list(map(value_with_shape, outcome, shapes)))
    types = [tensor_type(build.element_type(x.dtype), shape) for x, shape in zip(outcomes[0], shapes)]
    op = build.insert(scf.IfOp.create(operands=[chosen], result_types=types, regions=[Region(b) for b in blocks]))
    return [
        Tensor(x.dtype, [a if a == b else own for a, b, own in zip(x.shape, shape, shape_of_type(value))], value)
        for x, shape, value in zip(outcomes[0], shapes, op.results)
    ]
