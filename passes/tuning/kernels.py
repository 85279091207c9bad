"""A kernel, read as loops: what each iteration reads, and where it stores."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects import arith, scf, tensor
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Block, Operation, Region, SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Shape, Symbol
from unspool.dialects.core.errors import Refusal, require
from unspool.passes.analysis.shapes import yielded
from unspool.passes.builders.nests import Nest
from unspool.passes.tuning.indexing import Indexing, Role, gathered, is_tensor

Binding = Mapping[Symbol, Dim]

TYPICAL_SIZE = 64
"""What an unknown size is taken for when schedules are compared."""


def estimate(size: Dim) -> int:
    found = dims.substitute(size, dict.fromkeys(dims.symbols(size), TYPICAL_SIZE))
    assert isinstance(found, int)
    return found if isinstance(size, int) else max(found, TYPICAL_SIZE)


def bound(indices: Sequence[Dim], binding: Binding) -> Shape:
    return tuple(dims.substitute(index, binding) for index in indices)


@dataclass(frozen=True)
class Loop:
    symbol: Symbol
    size: Dim
    reduces: bool = False

    @staticmethod
    def over(size: Dim, reduces: bool = False) -> Loop:
        return Loop(Symbol("r" if reduces else "p", limit=size), size, reduces)

    @property
    def index(self) -> Dim:
        return 0 if self.size == 1 else self.symbol.dim


def unflattened(position: Dim, loops: Sequence[Loop]) -> dict[Symbol, Dim]:
    """The indices of nested loops at their iteration number `position`."""
    return dict(zip((loop.symbol for loop in loops), dims.delinearize(position, (loop.size for loop in loops))))


class Read(NamedTuple):
    """An element of one of the kernel's inputs, which is only there where the guards hold."""

    tensor: SSAValue
    indices: Shape
    guards: Shape = ()
    fills: tuple[SSAValue, ...] = ()
    reduced: bool = False
    """Whether it is read inside the reduction."""

    def bound(self, binding: Binding) -> Read:
        return self._replace(indices=bound(self.indices, binding), guards=bound(self.guards, binding))


class Store(NamedTuple):
    """The element of `value` at `indices` goes to `tensor`, a result of the kernel, at `target`."""

    tensor: SSAValue
    target: Shape
    value: SSAValue
    indices: Shape


@dataclass(frozen=True)
class Stage:
    """One loop nest: at most one reduction, whose iteration is `point`, and then the stores."""

    kernel: Kernel
    loops: tuple[Loop, ...]
    reduction: Nest | None
    point: Shape
    stores: tuple[Store, ...]
    reads: tuple[Read, ...]
    sums: Read | None = None
    """Where the reduction's result is, if a schedule has computed it already."""

    @property
    def parallel(self) -> list[Loop]:
        return [loop for loop in self.loops if not loop.reduces]

    @property
    def window(self) -> list[Loop]:
        return [loop for loop in self.loops if loop.reduces]

    def bound(self, binding: Binding, added: Sequence[Loop] = ()) -> Stage:
        """The stage with some loops replaced by expressions, which may use `added` loops."""
        at = next((at for at, loop in enumerate(self.loops) if loop.symbol in binding), 0)
        loops = (*self.loops[:at], *added, *self.loops[at:])
        return replace(
            self,
            loops=tuple(loop for loop in loops if loop.symbol not in binding and loop.size != 1),
            point=bound(self.point, binding),
            stores=tuple(
                s._replace(target=bound(s.target, binding), indices=bound(s.indices, binding)) for s in self.stores
            ),
            reads=tuple(read.bound(binding) for read in self.reads),
            sums=self.sums and self.sums.bound(binding),
        )

    def after_reduction(self, indices: Shape) -> Stage:
        """What is left to do once the reduction's result is in a buffer, at `indices`."""
        assert self.reduction is not None
        sums = Read(self.reduction.op.results[0], indices)
        reads = (sums, *(read for read in self.reads if not read.reduced))
        return replace(self, loops=tuple(self.parallel), reduction=None, reads=reads, sums=sums)

    def restricted(self, loop: Loop, start: Dim, count: Dim) -> tuple[Stage, Loop]:
        """The stage with a loop cut down to `count` iterations from `start`, and the loop that counts those."""
        part = Loop.over(count, loop.reduces)
        return self.bound({loop.symbol: start + part.index}, [part]), part

    def flattened(self, loops: Sequence[Loop]) -> tuple[Stage, Loop]:
        """The stage with one loop in place of several, and that loop."""
        if len(loops) == 1:
            return self, loops[0]
        whole = Loop.over(dims.product(loop.size for loop in loops), any(loop.reduces for loop in loops))
        return self.bound(unflattened(whole.index, loops), [whole]), whole


class Kernel:
    """An `scf.execute_region` of views, maps and at most one reduction. Any other is refused."""

    def __init__(self, op: scf.ExecuteRegionOp, indexing: Indexing) -> None:
        require(len(op.region.blocks) == 1 and op.results, "a kernel is one block, with results")
        self.op, self.indexing, self.block = op, indexing, op.region.block
        self.roles = {inner: indexing.role(inner) for inner in list(self.block.ops)[:-1]}
        require(None not in self.roles.values(), "an op cannot be scheduled")
        self.results = list(yielded(self.block))
        root = self.results[0].owner
        require(all(map(self.defines, self.results)), "it yields a value from outside")
        assert isinstance(root, Operation)
        reductions = [inner for inner, role in self.roles.items() if role is Role.REDUCTION]
        require(len(reductions) < 2, "it has several reductions")
        require(not any(reductions and v.owner is reductions[0] for v in self.gathered), "the reduction is gathered")
        principal = reductions[0] if reductions else self._last_computed(root)
        require(all(role is not Role.CONCAT or op is principal for op, role in self.roles.items()), "a concat is read")
        if isinstance(principal, tensor.ConcatOp):
            self.stages = list(self._concatenation(principal))
        else:
            self.stages = [self._stage(principal)]

    @property
    def stage(self) -> Stage:
        require(len(self.stages) == 1, "it is a concatenation")
        return self.stages[0]

    @cached_property
    def inputs(self) -> list[SSAValue]:
        return inputs_of(self.op)

    @cached_property
    def gathered(self) -> list[SSAValue]:
        return gathered(self.op)

    @property
    def uses_indices(self) -> bool:
        return any(inner.name in ("linalg.index", "tensor.extract") for inner in self.op.walk())

    def defines(self, value: SSAValue) -> bool:
        return value.owner in self.roles

    def _last_computed(self, op: Operation) -> Operation:
        """Looping over the shape before a reshape multiplies indices, where looping over its result divides."""
        while (position := self.indexing.copied_operand(op)) is not None:
            source = op.operands[position]
            origin = (0,) * len(self.indexing.shape(source))
            if not self.defines(source) or self.indexing.forwards(op, position, origin) is None:
                break
            assert isinstance(source.owner, Operation)
            op = source.owner
        return op

    def _stage(self, principal: Operation) -> Stage:
        reduction = self.indexing.nest(principal) if self.roles[principal] is Role.REDUCTION else None
        if reduction:
            loops = list(map(Loop.over, reduction.sizes, reduction.reduces))
        else:
            loops = list(map(Loop.over, self.indexing.shape(principal.results[0])))
        point = tuple(loop.index for loop in loops)
        target = reduction.indices(len(reduction.inputs), point) if reduction else point
        require(len(principal.results) == len(self.results), "its results have no common origin")
        stores = []
        for result, last, first in zip(self.op.results, self.results, principal.results):
            at = self._carried(first, target, last)
            stores.append(Store(result, at, last, at) if reduction else Store(result, at, first, target))
            if reduction:
                self._require_one_element(last, first)
        reads = [read for store in stores for read in self.reads(store.value, store.indices)]
        for use in self.indexing.uses_at(reduction, point) if reduction else ():
            reads += (read._replace(reduced=True) for read in self.reads(use.value, use.indices))
        kept = tuple(loop for loop in loops if loop.size != 1)
        return Stage(self, kept, reduction, point, tuple(stores), tuple(dict.fromkeys(reads)))

    def _carried(self, value: SSAValue, indices: Shape, result: SSAValue) -> Shape:
        """The element of `result` that an element of `value` goes to."""
        while value is not result:
            value, indices = self._next(value, indices)
        return indices

    def _next(self, value: SSAValue, indices: Shape) -> tuple[SSAValue, Shape]:
        for use in value.uses:
            if use.operation in self.roles:
                found = self.indexing.forwards(use.operation, use.index, indices)
                if found is not None:
                    return use.operation.results[0], found
        raise Refusal("the reduction's elements and the result's do not correspond")

    def _require_one_element(self, result: SSAValue, reduced: SSAValue) -> None:
        start = tuple(Loop.over(size).index for size in self.indexing.shape(result))
        wanted = {read[:2] for read in self._walk(Read(result, start)) if read.tensor.owner is reduced.owner}
        require(len(wanted) == 1, "the reduction is read at several indices")

    def _concatenation(self, op: tensor.ConcatOp) -> Iterator[Stage]:
        axis, start = op.dim.value.data, 0
        for part in op.inputs:
            shape = self.indexing.shape(part)
            loops = list(map(Loop.over, shape))
            point = tuple(loop.index for loop in loops)
            place = (*point[:axis], point[axis] + start, *point[axis + 1 :])
            store = Store(self.op.results[0], self._carried(op.result, place, self.results[0]), part, point)
            kept = tuple(loop for loop in loops if loop.size != 1)
            yield Stage(self, kept, None, point, (store,), tuple(self.reads(part, point)))
            start += shape[axis]  # type: ignore[assignment]

    def _walk(self, first: Read) -> list[Read]:
        seen, pending = {first: None}, [first]
        while pending:
            read = pending.pop()
            op = read.tensor.owner
            if isinstance(op, Operation) and self.roles.get(op) in (Role.VIEW, Role.MAP):
                for use in self.indexing.uses(op, read.indices):
                    guards, fills = read.guards, read.fills
                    if isinstance(op, tensor.PadOp):
                        guards += tuple(inside for inside in self.indexing.inside_pad(op, use.indices) if inside != 1)
                        fills += (yielded(op.region.block)[0],)
                    if (found := Read(use.value, use.indices, guards, fills)) not in seen:
                        seen[found] = None
                        pending.append(found)
        return list(seen)

    def reads(self, value: SSAValue, indices: Shape) -> list[Read]:
        """The elements of inputs that one element of `value` is made from, short of the reduction and of gathers."""
        return [read for read in self._walk(Read(value, indices)) if not self.defines(read.tensor)]

    def source(self, value: SSAValue, indices: Shape) -> Read | None:
        """The element of an input that an element of `value` is a copy of."""
        steps = self._walk(Read(value, indices))
        copies = all(self.indexing.copied_operand(step.tensor.owner) is not None for step in steps[:-1])  # type: ignore[arg-type]
        return steps[-1] if copies and not self.defines(steps[-1].tensor) and len(set(steps[-1].fills)) < 2 else None


def captured(op: Operation) -> list[SSAValue]:
    """The values from outside that an op's regions use. The list of sizes of a reshape only tells its shape."""
    inside = {value for inner in op.walk() for region in inner.regions for b in region.blocks for value in b.args}
    inside.update(result for inner in op.walk() for result in inner.results)
    used = (v for inner in op.walk() for v in inner.operands[: 1 if isinstance(inner, tensor.ReshapeOp) else None])
    return list(dict.fromkeys(value for value in used if value not in inside))


def inputs_of(op: Operation) -> list[SSAValue]:
    return list(filter(is_tensor, captured(op)))


def constant_array(value: SSAValue) -> elements.Array | None:
    op = value.owner
    is_dense = isinstance(op, arith.ConstantOp) and isinstance(op.value, DenseIntOrFPElementsAttr)
    return elements.array_of(op.value) if is_dense else None  # type: ignore[union-attr]


def has_seven_bits(value: SSAValue) -> bool:
    """Whether it is a constant of signed bytes from -64 to 64.

    Quantisers offer such weights, because x86 without VNNI has a fast product that saturates with larger ones.
    """
    array = constant_array(value)
    if array is None or array.dtype != elements.INT8:
        return False
    return bool(array.min(initial=0) >= -64 and array.max(initial=0) <= 64)


def regions_in(root: Operation) -> Iterator[scf.ExecuteRegionOp]:
    """The outermost `scf.execute_region`s, in order. The one that was just given may be replaced."""
    for region in root.regions:
        for block in region.blocks:
            for op in list(block.ops):
                if isinstance(op, scf.ExecuteRegionOp):
                    yield op
                elif not isinstance(op, LinalgStructuredOperation):
                    yield from regions_in(op)


def kernel_of(op: Operation | None, indexing: Indexing) -> Kernel | None:
    try:
        return Kernel(op, indexing) if isinstance(op, scf.ExecuteRegionOp) else None
    except Refusal:
        return None


def close_region(block: Block, results: Sequence[SSAValue]) -> scf.ExecuteRegionOp:
    """Insert an `scf.execute_region` of `block`, which yields `results`."""
    with current().inside(block):
        current().emit(scf.YieldOp, results)
    return current().insert(scf.ExecuteRegionOp([result.type for result in results], Region(block)))
