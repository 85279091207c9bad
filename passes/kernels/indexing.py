"""Which element of each operand an op needs for one element of its result."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from xdsl.dialects import tensor
from xdsl.dialects.builtin import TensorType
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.errors import Refusal
from unspool.dialects.core.walking import all_ops
from unspool.passes.analysis.shapes import Analysis, own_symbols, yielded
from unspool.passes.builders.nests import Nest, reshape_groups
from unspool.passes.linalg_rewrites.editing import RESHAPES

_BODY_OPS = ("arith.", "math.", "linalg.index", "linalg.yield", "tensor.extract")


class Role(Enum):
    VIEW = auto()
    """Only indexes, or makes its elements from nothing, so it is free to repeat in every kernel that needs it."""
    MAP = auto()
    """Computes each element from a few others."""
    REDUCTION = auto()
    CONCAT = auto()


class Use(NamedTuple):
    value: SSAValue
    indices: Shape
    once: bool
    """No element of the operand is needed for two elements of the result."""
    whole: bool
    """Moreover, every element is needed."""


def is_tensor(value: SSAValue) -> bool:
    return isinstance(value.type, TensorType)


def gathered(op: Operation) -> list[SSAValue]:
    """The tensors that the op's body reads at indices that it computes."""
    return [inner.tensor for inner in all_ops(op) if isinstance(inner, tensor.ExtractOp) and inner is not op]


class Indexing:
    """The roles and the index maps of the ops of one function."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.shape = analysis.shape
        self._nests: dict[Operation, Nest] = {}

    def nest(self, op: Operation) -> Nest:
        if op not in self._nests:
            assert isinstance(op, LinalgStructuredOperation)
            self._nests[op] = Nest(op, self.analysis)
        return self._nests[op]

    def role(self, op: Operation) -> Role | None:
        """What the op can be in a kernel, if anything."""
        if not op.results or not all(map(is_tensor, op.results)):
            return None
        try:
            is_empty = any(0 in self.shape(value) for value in (*op.operands, *op.results) if is_tensor(value))
            if is_empty or own_symbols(self.analysis.tensor(op.results[0])):
                return None
            return self._role(op)
        except Refusal:
            return None

    def _role(self, op: Operation) -> Role | None:
        match op:
            case _ if isinstance(op, (tensor.EmptyOp, *RESHAPES)):
                return Role.VIEW
            case tensor.ExtractSliceOp():
                return Role.VIEW if len(self.shape(op.source)) == len(self.shape(op.result)) else None
            case tensor.PadOp():
                return None if op.is_ancestor(yielded(op.region.block)[0].owner) else Role.VIEW
            case tensor.ConcatOp():
                return Role.CONCAT
            case LinalgStructuredOperation():
                return self._structured_role(self.nest(op))
        return None

    def _structured_role(self, nest: Nest) -> Role | None:
        parallel = [loop for loop, reduces in enumerate(nest.reduces) if not reduces]
        first, *others = nest.maps[len(nest.inputs) :]
        plain = sorted(index.position for index in first.results if isinstance(index, AffineDimExpr))
        body = list(nest.op.body.block.ops)
        if plain != parallel or len(first.results) != len(parallel) or any(other != first for other in others):
            return None
        if not all(op.name.startswith(_BODY_OPS) for op in body) or any(op.name.endswith("_slice") for op in body):
            return None
        if any(nest.reduces):
            return Role.REDUCTION
        if others:
            return None
        reads_nothing = not any(is_tensor(v) and nest.reads(at) for at, v in enumerate(nest.op.operands))
        return Role.VIEW if len(body) == 1 or (reads_nothing and not gathered(nest.op)) else Role.MAP

    def copied_operand(self, op: Operation) -> int | None:
        """The position of the tensor whose elements a view passes on."""
        if isinstance(op, (*RESHAPES, tensor.ExtractSliceOp, tensor.PadOp)):
            return 0
        if isinstance(op, LinalgStructuredOperation) and not any(self.nest(op).reduces):
            result = yielded(op.body.block)[0]
            if isinstance(result, BlockArgument) and result.block is op.body.block:
                return result.index if is_tensor(op.operands[result.index]) else None
        return None

    def point(self, nest: Nest, operand: int, indices: Sequence[Dim]) -> Shape:
        """The iteration that uses this element of an operand whose map is a permutation."""
        results = nest.maps[operand].results
        found = {loop.position: index for loop, index in zip(results, indices) if isinstance(loop, AffineDimExpr)}
        return tuple(found.get(loop, 0) for loop in range(len(nest.sizes)))

    def uses(self, op: Operation, indices: Shape) -> list[Use]:
        """What a view or a map reads for the element at `indices`."""
        match op:
            case tensor.EmptyOp():
                return []
            case tensor.ExtractSliceOp():
                starts = self.analysis.mixed(op.static_offsets, op.offsets)
                steps = self.analysis.mixed(op.static_strides, op.strides)
                place = tuple(start + index * step for start, index, step in zip(starts, indices, steps))
                return [Use(op.source, place, once=True, whole=False)]
            case tensor.PadOp():
                low = self.analysis.mixed(op.static_low, op.low)
                place = tuple(index - pad for index, pad in zip(indices, low))
                return [Use(op.source, place, once=False, whole=False)]
            case LinalgStructuredOperation():
                nest = self.nest(op)
                return self.uses_at(nest, self.point(nest, len(nest.inputs), indices))
        return [Use(op.operands[0], self._reshaped(op, indices, backwards=True), once=True, whole=True)]

    def uses_at(self, nest: Nest, point: Shape) -> list[Use]:
        """What one iteration of a structured op reads."""
        found = []
        for position, value in enumerate(nest.op.operands):
            if is_tensor(value) and nest.reads(position):
                is_one_to_one = self._permutes(nest, position)
                found.append(Use(value, nest.indices(position, point), once=is_one_to_one, whole=is_one_to_one))
        return found

    def _permutes(self, nest: Nest, operand: int) -> bool:
        results = nest.maps[operand].results
        shape = self.shape(nest.op.operands[operand])
        loops = [index.position for index in results if isinstance(index, AffineDimExpr)]
        simple = all(
            isinstance(index, AffineDimExpr) or (isinstance(index, AffineConstantExpr) and size == 1)
            for index, size in zip(results, shape)
        )
        covered = all(loop in loops or size == 1 for loop, size in enumerate(nest.sizes))
        return simple and covered and len(set(loops)) == len(loops)

    def inside_pad(self, op: tensor.PadOp, source_indices: Shape) -> Shape:
        """For each axis, the condition under which an element of a padded tensor is one of its source's."""
        low = self.analysis.mixed(op.static_low, op.low)
        high = self.analysis.mixed(op.static_high, op.high)
        return tuple(
            dims.all_of(1 if before == 0 else dims.at_least(index, 0), 1 if after == 0 else dims.less(index, size))
            for index, size, before, after in zip(source_indices, self.shape(op.source), low, high)
        )

    def forwards(self, op: Operation, operand: int, indices: Shape) -> Shape | None:
        """The element of the result that an element of an operand goes to, if there is exactly one for each."""
        if isinstance(op, RESHAPES):
            return self._reshaped(op, indices, backwards=False) if operand == 0 else None
        if isinstance(op, LinalgStructuredOperation):
            nest = self.nest(op)
            if not any(nest.reduces) and nest.reads(operand) and self._permutes(nest, operand):
                return nest.indices(len(nest.inputs), self.point(nest, operand, indices))
        return None

    def _reshaped(self, op: Operation, indices: Shape, backwards: bool) -> Shape:
        source = self.shape(op.operands[0])
        result = self.shape(op.results[0])
        groups: Sequence[tuple[Sequence[int], Sequence[int]]]
        if isinstance(op, tensor.CastOp):
            return indices
        if isinstance(op, tensor.CollapseShapeOp | tensor.ExpandShapeOp):
            runs = [[axis.value.data for axis in group] for group in op.reassociation]
            expands = isinstance(op, tensor.ExpandShapeOp)
            groups = [([axis], run) if expands else (run, [axis]) for axis, run in enumerate(runs)]
        else:
            groups = reshape_groups(source, result) or []
        groups = groups or [(range(len(source)), range(len(result)))]
        if backwards:
            source, result, groups = result, source, [(b, a) for a, b in groups]
        found: list[Dim] = []
        for given, wanted in groups:
            position = dims.linearize((indices[a] for a in given), (source[a] for a in given))
            found += dims.delinearize(position, (result[a] for a in wanted))
        return tuple(found)


def divisions(*indices: Dim) -> int:
    """How many terms of `indices` are not linear in a loop."""
    return sum(
        any(isinstance(atom, dims.Call) and any(s.limit is not None for s in atom.symbols) for atom in monomial)
        for index in indices
        for monomial in dims.terms(index)
    )
