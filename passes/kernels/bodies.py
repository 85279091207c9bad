"""The body of a kernel, read as loops. Every index here counts a tensor's own axes, in whatever order it is stored."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from functools import cached_property

from xdsl.dialects import arith, tensor
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import BlockArgument, Operation, SSAValue

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape, Symbol
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.kernel import FusedOp
from unspool.passes.analysis.shapes import yielded
from unspool.passes.builders.nests import Nest
from unspool.passes.kernels.indexing import Indexing, Role, gathered, is_tensor
from unspool.passes.kernels.loop_nests import Loop, LoopNest, Read, Result, Store, anywhere_in


def only_describes(op: Operation) -> bool:
    """Whether an op of a body is a scalar constant, or the sizes of a reshape, and so takes no part in loops."""
    if not isinstance(op, arith.ConstantOp | tensor.FromElementsOp):
        return False
    (result,) = op.results
    return not is_tensor(result) or all(
        isinstance(use.operation, tensor.ReshapeOp) and use.index for use in result.uses
    )


class Body:
    """Views, maps and at most one reduction. Any other body is refused."""

    def __init__(self, op: FusedOp, indexing: Indexing) -> None:
        self.indexing = indexing
        self.block = op.body.block
        self.results = list(yielded(self.block))
        *ops, _ = self.block.ops
        self.roles = {inner: self._role(inner) for inner in ops if not only_describes(inner)}
        self.literals = [inner for inner in ops if isinstance(inner, arith.ConstantOp) and not is_tensor(inner.result)]
        self.gathered = gathered(op)
        self.nests = self._nests()

    def _role(self, op: Operation) -> Role:
        role = self.indexing.role(op)
        if role is None:
            raise Refusal(f"its {op.name} cannot be scheduled")
        return role

    @cached_property
    def uses_indices(self) -> bool:
        """Whether it computes with its indices, which merged loops would have to divide out again."""
        return any(inner.name in ("linalg.index", "tensor.extract") for inner in self.block.walk())

    @cached_property
    def gathered_inputs(self) -> list[SSAValue]:
        """The arguments that are read at computed indices, themselves or through views and maps."""
        reads = (read for value in self.gathered for read in self.reads(value, anywhere_in(self.indexing.shape(value))))
        return [read.tensor for read in reads]

    def defines(self, value: SSAValue) -> bool:
        return value.owner in self.roles

    def _nests(self) -> list[LoopNest]:
        require(self.results, "it has no result")
        reductions = [op for op, role in self.roles.items() if role is Role.REDUCTION]
        require(len(reductions) < 2, "it has several reductions")
        if reductions:
            require(all(value.owner is not reductions[0] for value in self.gathered), "its reduction is gathered")
            principal: Sequence[SSAValue] = reductions[0].results
        else:
            principal = [self._last_computed(self.results[0])]
        require(len(principal) == len(self.results), "its results have no common origin")
        source = principal[0].owner
        require(all(role is not Role.CONCAT or op is source for op, role in self.roles.items()), "it reads a concat")
        if reductions:
            return [self._reduction(self.indexing.nest(reductions[0]))]
        if isinstance(source, tensor.ConcatOp):
            return list(self._concatenation(source))
        loops = _loops_over(self.indexing.shape(principal[0]))
        point = tuple(loop.index for loop in loops)
        return [self._copy(loops, principal[0], self._carried(principal[0], point, self.results[0]))]

    def _last_computed(self, value: SSAValue) -> SSAValue:
        """Looping over the shape before a reshape multiplies indices, where looping over its result divides."""
        while isinstance(op := value.owner, Operation) and (position := self.indexing.copied_operand(op)) is not None:
            source = op.operands[position]
            origin = (0,) * len(self.indexing.shape(source))
            if not self.defines(source) or self.indexing.forwards(op, position, origin) is None:
                break
            value = source
        return value

    def _copy(self, loops: Sequence[Loop], value: SSAValue, destination: Shape) -> LoopNest:
        """The nest that evaluates each element of `value`, and stores it."""
        point = tuple(loop.index for loop in loops)
        store = Store(Result(0), destination, value, point)
        return LoopNest(_moving(loops), None, point, (store,), tuple(self.reads(value, point)))

    def _concatenation(self, op: tensor.ConcatOp) -> Iterator[LoopNest]:
        axis = op.dim.value.data
        start: Dim = 0
        for part in op.inputs:
            loops = _loops_over(self.indexing.shape(part))
            place = tuple(loop.index + (start if at == axis else 0) for at, loop in enumerate(loops))
            yield self._copy(loops, part, self._carried(op.result, place, self.results[0]))
            start += loops[axis].size

    def _reduction(self, reduction: Nest) -> LoopNest:
        loops = _loops_over(reduction.sizes, reduction.reduces)
        point = tuple(loop.index for loop in loops)
        reduced_element = reduction.indices(len(reduction.inputs), point)
        stores = []
        reads = []
        for position, (reduced, result) in enumerate(zip(reduction.op.results, self.results)):
            place = self._carried(reduced, reduced_element, result)
            self._require_one_element(result, reduced)
            stores.append(Store(Result(position), place, result, place))
            reads += self.reads(result, place)
        for use in self.indexing.uses_at(reduction, point):
            reads += (read._replace(reduced=True) for read in self.reads(use.value, use.indices))
        return LoopNest(_moving(loops), reduction, point, tuple(stores), tuple(dict.fromkeys(reads)))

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
        steps = self._walk(Read(result, anywhere_in(self.indexing.shape(result))))
        wanted = {(read.tensor, read.indices) for read in steps if read.tensor.owner is reduced.owner}
        require(len(wanted) == 1, "the reduction is read at several indices")

    def _walk(self, first: Read) -> list[Read]:
        """Every element that goes into `first`, through views and maps."""
        seen = {first: None}
        pending = [first]
        while pending:
            for found in self._step_back(pending.pop()):
                if found not in seen:
                    seen[found] = None
                    pending.append(found)
        return list(seen)

    def _step_back(self, read: Read) -> Iterator[Read]:
        op = read.tensor.owner
        if not isinstance(op, Operation) or self.roles.get(op) not in (Role.VIEW, Role.MAP):
            return
        for use in self.indexing.uses(op, read.indices):
            if isinstance(op, tensor.PadOp):
                inside = (condition for condition in self.indexing.inside_pad(op, use.indices) if condition != 1)
                fill = yielded(op.region.block)[0]
                yield Read(use.value, use.indices, (*read.guards, *inside), (*read.fills, fill))
            else:
                yield Read(use.value, use.indices, read.guards, read.fills)

    def reads(self, value: SSAValue, indices: Shape) -> list[Read]:
        """The elements of inputs that one element of `value` is made from, short of the reduction and of gathers."""
        return [read for read in self._walk(Read(value, indices)) if isinstance(read.tensor, BlockArgument)]

    def gathers(self, value: SSAValue, indices: Shape) -> Iterator[Read]:
        """The inputs that an element of `value` reads at computed indices. Each index is the sum of what moves it."""
        for step in self._walk(Read(value, indices)):
            op = step.tensor.owner
            if not isinstance(op, Operation) or self.roles.get(op) is not Role.MAP or not gathered(op):
                continue
            nest = self.indexing.nest(op)
            point = self.indexing.point(nest, len(nest.inputs), step.indices)
            block = nest.op.body.block
            moved_by = {argument: dims.symbols(*nest.indices(argument.index, point)) for argument in block.args}
            moves: dict[SSAValue, Set[Symbol]] = dict(moved_by.items())
            for inner in block.ops:
                operands = [moves.get(operand, frozenset()) for operand in inner.operands]
                if isinstance(inner, IndexOp):
                    operands = [dims.symbols(point[inner.dim.value.data])]
                elif isinstance(inner, tensor.ExtractOp):
                    yield from self.reads(inner.tensor, tuple(sum(s.dim for s in found) for found in operands[1:]))
                moves |= dict.fromkeys(inner.results, frozenset().union(*operands))

    def source(self, value: SSAValue, indices: Shape) -> Read | None:
        """The element of an input that an element of `value` is a copy of."""
        *between, last = self._walk(Read(value, indices))
        owners = (step.tensor.owner for step in between)
        only_copies = all(isinstance(op, Operation) and self.indexing.copied_operand(op) is not None for op in owners)
        has_one_fill = len(set(last.fills)) < 2
        return last if only_copies and has_one_fill and isinstance(last.tensor, BlockArgument) else None


def _loops_over(sizes: Shape, reduces: Sequence[bool] | None = None) -> list[Loop]:
    kinds = reduces or [False] * len(sizes)
    return [Loop.over(size, reduces=kinds[number], numbers=(number,)) for number, size in enumerate(sizes)]


def _moving(loops: Sequence[Loop]) -> tuple[Loop, ...]:
    return tuple(loop for loop in loops if loop.size != 1)
