"""The builder that lowerings to linalg are written with: say what one element is, and get the op.

Inside the function that gives an element, `read(x, indices)` becomes an operand with an indexing map where the
indices allow one, and a `tensor.extract` where they do not.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from xdsl.dialects import arith, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, AffineMapAttr, ArrayAttr, DenseArrayBase, UnitAttr, i32, i64
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import INDEX, current, integer
from unspool.dialects.core.dims import Dim, Shape, Symbol
from unspool.dialects.core.elements import BOOL, DType, computed_in
from unspool.dialects.repairs.linalg.named import CLASSES
from unspool.dialects.torch import Tensor
from unspool.passes.builders.nests import affine_map
from unspool.passes.builders.scalars import Scalar
from unspool.passes.functions.decompositions import DECOMPOSITIONS
from unspool.passes.rewriting.dead_code import erase
from unspool.passes.rewriting.remarks import Topic, remark

_Function = TypeVar("_Function", bound=Callable[..., object])
LOWERINGS: dict[torch.Rule, Callable[..., Any]] = {}
INDEPENDENT = "unspool.independent"
"""Marks an `scf.for` in which no iteration reads or writes an element that another writes."""


def lowers(*definitions: torch.Rule) -> Callable[[_Function], _Function]:
    """Register a lowering. It takes the op's arguments, and `result` if it asks: the shape rule's answer."""

    def register(function: _Function) -> _Function:
        LOWERINGS.update(dict.fromkeys(definitions, function))
        return function

    return register


class LinalgBuilder(torch.TorchBuilder):
    """Builds the lowering of a `torch` op in place of the op, so that one lowering can be written with others.

    A composite that has no lowering is built as its decomposition.
    """

    def __init__(self) -> None:
        super().__init__(decompositions=DECOMPOSITIONS)
        self.nests: list[_OpenNest] = []
        self.is_on_elements = False
        """Whether tensors of rank 0 stand for the elements that the body of a `linalg.generic` computes on."""

    def pointwise(self, function: Callable[..., Tensor], *operands: Tensor) -> Tensor:
        shape = torch.broadcast_shapes(*(x.shape for x in operands))
        if self.is_on_elements or 0 in shape or all(x.content is not None for x in operands):
            return function(*operands)

        def on_elements(point: Shape) -> Scalar:
            given = [_as_element(x, point, shape) for x in operands]
            self.is_on_elements = True
            try:
                return read(function(*given), ())
            finally:
                self.is_on_elements = False

        return tabulate(shape, on_elements)

    def element_type(self, dtype: DType) -> Attribute:
        return elements.storage_type(dtype)

    def expect(self, condition: Dim, reason: str) -> None:
        self.check(condition, reason)

    def apply_as(
        self, definition: torch.Rule, arguments: torch.Arguments, lowering: Callable[..., Tensor] | None
    ) -> tuple[Tensor, ...]:
        """As `apply`, with `lowering` in the place of the op's own."""
        if lowering is None:
            return self.apply(definition, arguments)
        return self._lowered(lowering, definition, arguments, torch.as_tuple(definition.rule(**arguments)))

    def build(
        self, definition: torch.Rule, arguments: torch.Arguments, results: tuple[Tensor, ...]
    ) -> tuple[Tensor, ...]:
        return self._lowered(LOWERINGS.get(definition) or DECOMPOSITIONS[definition], definition, arguments, results)

    def _lowered(
        self,
        lowering: Callable[..., object],
        definition: torch.Rule,
        arguments: torch.Arguments,
        results: tuple[Tensor, ...],
    ) -> tuple[Tensor, ...]:
        if all(0 in result.shape for result in results):
            return tuple(empty(result.shape, result.dtype) for result in results)
        self._check_count(results[0].shape, [x.shape for x in definition.tensors(arguments)])
        if "result" in getattr(lowering, "__annotations__", ()):
            arguments = arguments | {"result": results[0]}
        built = torch.as_tuple(lowering(**arguments))
        return tuple(_as_declared(*pair) for pair in zip(built, results, strict=True))

    def _check_count(self, shape: Shape, operands: Sequence[Shape]) -> None:
        """Sizes that come from data may be anything, and a product of them that wrapped would pass other checks."""
        new = [size for size in shape if not any(size in operand for operand in operands)]
        if any(symbol.high > dims.MAX_SIZE for symbol in dims.symbols(*new)):
            count: Dim = 1
            for size in shape:
                self.check(dims.at_least(dims.MAX_SIZE // dims.maximum(count, 1), size), "the result is too large")
                count *= size

    def literal(self, array: elements.Array) -> SSAValue:
        of_type = elements.tensor_type(self.element_type(array.dtype), array.shape)
        return self.value(arith.ConstantOp, (), of_type, value=elements.dense(array, of_type))

    def from_sizes(self, x: Tensor) -> SSAValue:
        if x.dtype == elements.BOOL:  # IREE 3.14 refuses a tensor.from_elements of i1
            numbers = Tensor(elements.INT64, x.shape, content=x.content)
            return Tensor(numbers.dtype, x.shape, self.from_sizes(numbers)).to(x.dtype).value
        entries = [Scalar.of(size, x.dtype).value for size in x.dims()]
        return self.value(tensor.FromElementsOp, entries, type_of(x))

    def read_item(self, vector: Tensor, position: int) -> SSAValue:
        return extract(vector, [position]).index().value


def _as_element(x: Tensor, point: Shape, shape: Shape) -> Tensor:
    if x.array is not None and x.size == 1:
        return x.reshape()
    return Tensor(x.dtype, (), read_broadcast(x, point, shape).value)


def _as_declared(built: Tensor, declared: Tensor) -> Tensor:
    assert (built.dtype, built.rank) == (declared.dtype, declared.rank), f"built {built} in place of {declared}"
    if built.shape == declared.shape:
        return built
    return Tensor(declared.dtype, declared.shape, torch.value_with_shape(built, declared.shape))


def type_of(x: Tensor) -> Attribute:
    return elements.tensor_type(elements.storage_type(x.dtype), x.shape)


def emit(kind: type[Operation], operands: Sequence[SSAValue], result: Tensor, **properties: Attribute) -> Tensor:
    """An op whose one result has the type and shape of `result`."""
    return Tensor(result.dtype, result.shape, current().value(kind, operands, type_of(result), **properties))


def segments(*sizes: int) -> DenseArrayBase:
    return DenseArrayBase.from_list(i32, sizes)


def static_entries(entries: Sequence[Dim]) -> DenseArrayBase:
    return DenseArrayBase.from_list(i64, elements.static_shape(entries))


def empty(shape: Sequence[Dim], dtype: DType) -> Tensor:
    """A block has one for each type. It has no elements, so all its users can share it."""
    builder = current()
    blank = Tensor(dtype, shape)

    def build() -> Tensor:
        return emit(tensor.EmptyOp, builder.dynamic(shape), blank)

    return Tensor(dtype, shape, builder.shared_here(("empty", type_of(blank), blank.shape), build).value)


def filled(shape: Sequence[Dim], element: Scalar) -> Tensor:
    blank = empty(shape, element.dtype).value
    return Tensor(element.dtype, shape, current().insert(linalg.FillOp([element.value], [blank])).results[0])


def named(name: str, inputs: Sequence[Tensor], start: Tensor, **properties: Attribute) -> Tensor:
    """One of upstream's named reductions, which goes on from the elements of `start`."""
    if any(0 in x.shape for x in inputs):
        return start
    op = CLASSES[name].of([x.value for x in inputs], [start.value], properties)
    return Tensor(start.dtype, start.shape, current().insert(op).results[0])


def window_steps(strides: Sequence[int], dilations: Sequence[int]) -> dict[str, Attribute]:
    """The properties of a named convolution or pool."""
    given = {"strides": strides, "dilations": dilations}
    return {name: elements.dense(np.array(steps, elements.INT64)) for name, steps in given.items()}


def _index_values(indices: Sequence[Dim | Scalar]) -> list[SSAValue]:
    return [index.index().value if isinstance(index, Scalar) else current().index(index) for index in indices]


def placed(x: Tensor) -> Tensor:
    """`x` with its op built now, ahead of the loops that read it."""
    return x if x.array is not None else Tensor(x.dtype, x.shape, x.value)


def extract(x: Tensor, indices: Sequence[Dim | Scalar]) -> Scalar:
    """One element, which the caller knows to exist."""
    if x.array is not None and x.size == 1:
        return Scalar.of(x.array.reshape(()), x.dtype)
    operands = [x.value, *_index_values(indices)]
    return Scalar(current().value(tensor.ExtractOp, operands, elements.storage_type(x.dtype)), x.dtype)


def insert(element: Scalar, x: Tensor, position: Dim | Scalar) -> Tensor:
    """The vector `x` with one element replaced. In a loop that carries `x`, this updates it in place.

    Only vectors are updated, because IREE 3.14 overwrites the elements that follow in a tensor of higher rank.
    One of unknown size gets a slice of one element, since only through slices does upstream see that a loop keeps the
    size. `decompose-linalg` makes that a plain insertion again.
    """
    (index,) = _index_values([position])
    if dims.is_static(*x.shape):
        return emit(tensor.InsertOp, [element.value, x.value, index], x)
    one = emit(tensor.FromElementsOp, [element.value], Tensor(x.dtype, (1,)))
    return emit(
        tensor.InsertSliceOp,
        [one.value, x.value, index],
        x,
        static_offsets=DenseArrayBase.from_list(i64, [DYNAMIC_INDEX]),
        static_sizes=DenseArrayBase.from_list(i64, [1]),
        static_strides=DenseArrayBase.from_list(i64, [1]),
        operandSegmentSizes=DenseArrayBase.from_list(i32, [1, 1, 1, 0, 0]),
    )


def fold_over(
    shape: Sequence[Dim], state: Sequence[Tensor | Scalar], step: Callable[..., Sequence[Tensor | Scalar]]
) -> list[Any]:
    """Sequential loops over `shape`: `state = step(point, *state)`, where the state is tensors and scalars."""

    def rewrapped(values: Sequence[SSAValue]) -> list[Tensor | Scalar]:
        return [
            Tensor(old.dtype, old.shape, value) if isinstance(old, Tensor) else Scalar(value, old.dtype)
            for old, value in zip(state, values, strict=True)
        ]

    def loops(point: Shape, values: Sequence[SSAValue]) -> Sequence[SSAValue]:
        if len(point) == len(shape):
            return [part.value for part in step(point, *rewrapped(values))]
        return current().loop(0, shape[len(point)], lambda index, *inner: loops((*point, index), inner), values)

    return rewrapped(loops((), [part.value for part in state]))


def fold_independently(
    count: Dim, state: Sequence[Tensor | Scalar], step: Callable[..., Sequence[Tensor | Scalar]]
) -> list[Any]:
    """One loop of `state = step(index, *state)`, which may get threads or vectors.

    The caller promises that no iteration reads or writes an element that another writes.
    """
    indices: list[Dim] = []

    def noting_the_index(point: Shape, *state: Tensor | Scalar) -> Sequence[Tensor | Scalar]:
        indices.extend(point)
        return step(*point, *state)

    results = fold_over([count], state, noting_the_index)
    for symbol in dims.symbols(*indices):  # One trip has no loop, and its index is 0.
        symbol.source.block.parent_op().attributes[INDEPENDENT] = UnitAttr()
    return results


def as_size(count: Scalar) -> Dim:
    """An integer that is computed at run time, and is not negative, as the length of a loop or as an index."""
    return current().symbol(count.index().value, "count")


class _OpenNest:
    """A `linalg.generic` whose body is being built."""

    def __init__(self, sizes: Shape, block: Block) -> None:
        self.sizes = sizes
        self.block = block
        self.indices = [current().emit(linalg.IndexOp, (), INDEX, dim=integer(at)) for at in range(len(sizes))]
        self.loops = [Symbol(f"d{at}", source=op.result) for at, op in enumerate(self.indices)]
        self.inputs: dict[tuple[SSAValue, Shape], SSAValue] = {}

    def is_affine(self, index: Dim) -> bool:
        def allowed(atom: dims.Atom) -> bool:
            if isinstance(atom, dims.Call):
                return atom.kind == "floordiv" and isinstance(atom.args[1], int) and self.is_affine(atom.args[0])
            return atom in self.loops

        return all(c > 0 and len(m) < 2 and all(map(allowed, m)) for m, c in dims.terms(index).items())

    def can_map(self, x: Tensor, indices: Shape) -> bool:
        # An index that is just a loop tells linalg that the loop and the axis have the same size.
        sizes: dict[Dim, Dim] = {loop.dim: size for loop, size in zip(self.loops, self.sizes)}
        return all(self.is_affine(index) and sizes.get(index, size) == size for index, size in zip(indices, x.shape))

    def operand(self, value: SSAValue, indices: Shape) -> SSAValue:
        if (value, indices) not in self.inputs:
            self.inputs[value, indices] = self.block.insert_arg(elements.element_of(value.type), len(self.inputs))
        return self.inputs[value, indices]


def _builder() -> LinalgBuilder:
    builder = current()
    assert isinstance(builder, LinalgBuilder)
    return builder


def read(x: Tensor, indices: Sequence[Dim | Scalar]) -> Scalar:
    """An element of `x`, inside the function given to `tabulate` or `accumulate`."""
    builder = _builder()
    nest = builder.nests[-1]
    plain = tuple(index for index in indices if not isinstance(index, Scalar))
    if x.array is not None and x.size == 1:
        return extract(x, indices)
    if builder.is_on_elements:
        return Scalar(x.value, x.dtype)
    with builder.outside_of(nest.block):
        placed = Tensor(x.dtype, x.shape, x.value)
    if len(plain) == len(indices) and builder.block is nest.block and nest.can_map(x, plain):
        return Scalar(nest.operand(placed.value, plain), x.dtype)
    return extract(placed, indices)


def broadcast_point(x: Tensor, point: Sequence[Dim], shape: Sequence[Dim]) -> Shape:
    """Where in `x` the element is that it has at `point` when broadcast to `shape`. An unknown size may be 1."""
    skipped = len(shape) - x.rank
    indices: list[Dim] = []
    for axis, (index, size, full) in enumerate(zip(point[skipped:], x.shape, shape[skipped:])):
        is_stretched = 0 if size == full else dims.equal(size, 1)
        if not isinstance(is_stretched, int):
            reason = f"whether axis {axis} of an operand of shape {dims.shown(x.shape)} is 1 is only known at run time"
            remark(current().location, Topic.BROADCAST, reason)
        indices.append(dims.where(is_stretched, 0, index))
    return tuple(indices)


def read_broadcast(x: Tensor, point: Sequence[Dim], shape: Sequence[Dim]) -> Scalar:
    return read(x, broadcast_point(x, point, shape))


def _generic(
    shape: Shape, window: Shape, body: Callable[..., Scalar | Sequence[Scalar]], initial: Sequence[Tensor] | None
) -> list[Tensor]:
    builder = _builder()
    block = Block(arg_types=[elements.storage_type(x.dtype) for x in initial or ()])
    with builder.inside(block):
        nest = _OpenNest((*shape, *window), block)
        loops = tuple(loop.dim for loop in nest.loops)
        point = loops[: len(shape)]
        taps = loops[len(shape) :]
        builder.nests.append(nest)
        try:
            so_far = [Scalar(argument, x.dtype) for argument, x in zip(block.args, initial or ())]
            results = torch.as_tuple(body(point) if initial is None else body(point, taps, *so_far))
        finally:
            builder.nests.pop()
        builder.emit(linalg.YieldOp, [result.value for result in results])
    for index_op in nest.indices:
        if index_op.result.first_use is None:
            erase(index_op)
    if initial is None:
        initial = [empty(shape, result.dtype) for result in results]
        for x in initial:
            block.insert_arg(elements.storage_type(x.dtype), len(block.args))
    if not set(taps) <= {index for _, indices in nest.inputs for index in indices}:
        # As in upstream's pooling ops, an operand that is never read gives the window its size.
        nest.operand(empty(window, initial[0].dtype).value, taps)
    maps = [affine_map(nest.loops, indices) for _, indices in nest.inputs]
    maps += [affine_map(nest.loops, point)] * len(initial)
    kinds = [IteratorTypeAttr.parallel()] * len(shape) + [IteratorTypeAttr.reduction()] * len(window)
    op = linalg.GenericOp.create(
        operands=[*(value for value, _ in nest.inputs), *(x.value for x in initial)],
        result_types=[type_of(x) for x in initial],
        properties={
            "indexing_maps": ArrayAttr(map(AffineMapAttr, maps)),
            "iterator_types": ArrayAttr(kinds),
            "operandSegmentSizes": segments(len(nest.inputs), len(initial)),
        },
        regions=[Region(block)],
    )
    return [Tensor(x.dtype, shape, value) for x, value in zip(initial, builder.insert(op).results)]


def tabulate(shape: Sequence[Dim], element: Callable[[Shape], Scalar]) -> Tensor:
    """The tensor whose element at each point is `element(point)`."""
    if _builder().is_on_elements:
        found = element(())
        return Tensor(found.dtype, (), found.value)
    return _generic(tuple(shape), (), element, None)[0]


def accumulate(
    shape: Sequence[Dim], window: Sequence[Dim], start: Sequence[Scalar], step: Callable[..., Scalar | Sequence[Scalar]]
) -> list[Tensor]:
    """Tensors whose elements go from `start` through `step(point, tap, *so_far)`, for each tap in `window`."""
    initial = [filled(shape, element) for element in start]
    return initial if 0 in window else _generic(tuple(shape), tuple(window), step, initial)


def elementwise(function: Callable[..., Scalar], *operands: Tensor) -> Tensor:
    """`function` of each element of the broadcast operands. 16-bit floats are computed in float32."""
    shape = torch.broadcast_shapes(*(x.shape for x in operands))
    stored = {computed_in(x.dtype): x.dtype for x in operands}

    def element(point: Shape) -> Scalar:
        result = function(*(read_broadcast(x, point, shape).widened() for x in operands))
        return result.to(stored.get(result.dtype, result.dtype))

    return tabulate(shape, element)


def check_all(holds: Callable[..., Scalar], x: Tensor, reason: str) -> None:
    """Fail at run time, with `reason`, unless `holds` for every element of `x`."""
    (verdict,) = accumulate((), x.shape, [Scalar.of(True, BOOL)], lambda _, at, so_far: so_far & holds(read(x, at)))
    current().check(extract(verdict, ()).value, reason)


ANY_ZERO = "unspool.any_zero"
"""On a named pool: of -0 and +0, either may be its maximum. It stands for the `nsz` flag, which it has no place for."""
