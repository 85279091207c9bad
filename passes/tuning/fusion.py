"""Groups ops into kernels, so that what passes between them never reaches memory."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import scf, tensor
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects.core import provenance
from unspool.dialects.core.builder import Builder
from unspool.dialects.core.dims import Shape
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.drivers.conversion import functions
from unspool.passes.drivers.dead_code import remove_dead_code
from unspool.passes.tuning.indexing import RESHAPES, Indexing, Role, divisions, gathered, is_tensor
from unspool.passes.tuning.kernels import Loop, close_region
from unspool.passes.tuning.products import factors, pads_in_place

_MOST_OPS = 64
"""Bounds a kernel's code, and the depth to which its evaluation recurses."""


@dataclass(eq=False)
class _Group:
    root: Operation
    ops: dict[Operation, None] = field(default_factory=dict)
    reduction: Operation | None = None


class _Demand(NamedTuple):
    """A group needs the elements of a value at these indices."""

    group: _Group
    indices: Shape | None
    """None if only the value's shape is needed."""
    once: bool = False
    whole: bool = False
    refuses: tuple[type[Operation], ...] = ()
    """Views that the group would rather read from memory."""


class _Grouping:
    """Walks a block backwards. Each op joins the groups that use it, or starts its own."""

    def __init__(self, block: Block, indexing: Indexing) -> None:
        self.indexing = indexing
        self.groups: list[_Group] = []
        self.demands: dict[SSAValue, dict[_Demand, None]] = defaultdict(dict)
        self.roles = {op: indexing.role(op) for op in block.ops}
        self.stored: set[SSAValue] = set()
        for op in reversed(list(block.ops)):
            if self.roles[op] is None:
                continue
            outside = any(self.roles.get(use.operation) is None for result in op.results for use in result.uses)
            outside = outside or not self.stored.isdisjoint(op.results)
            demands = [demand for result in op.results for demand in self.demands.pop(result, ())]
            if self.roles[op] is Role.VIEW:
                self._place_view(op, demands, outside)
            elif outside or not self._can_join(op, demands):
                self._start(op)
            else:
                self._join(op, demands[0]._replace(whole=all(demand.whole for demand in demands)))

    def _place_view(self, op: Operation, demands: list[_Demand], outside: bool) -> None:
        refused = {demand.group for demand in demands if not self._view_fits(op, demand)}
        for demand in demands:
            if demand.group not in refused:
                self._join(op, demand)
        if not outside and not refused:
            return
        source = op.operands[0] if op.operands else None
        if isinstance(op, RESHAPES) and source is not None and not self._only_feeds(source, op):
            # On a buffer a reshape is free.
            self.stored.add(source)
        elif not isinstance(op, tensor.EmptyOp):
            self._start(op)

    def _only_feeds(self, value: SSAValue, user: Operation) -> bool:
        while isinstance(op := value.owner, RESHAPES) and value.get_user_of_unique_use() is user:
            value, user = op.operands[0], op
        return self.roles.get(value.owner) is not None and value.get_user_of_unique_use() is user

    def _view_fits(self, op: Operation, demand: _Demand) -> bool:
        if self.indexing.copied_operand(op) is None:
            return True
        if demand.indices is None or len(demand.group.ops) >= 2 * _MOST_OPS:
            return False
        if isinstance(op, demand.refuses) and not self._only_unit_axes_change(op):
            return False
        # Indices that a reshape has divided multiply out again on a buffer, but not once another view has moved them.
        return isinstance(op, RESHAPES) or not divisions(*demand.indices)

    def _only_unit_axes_change(self, op: Operation) -> bool:
        source, result = ([size for size in self.indexing.shape(v) if size != 1] for v in (op.operands[0], *op.results))
        return source == result

    def _can_join(self, op: Operation, demands: list[_Demand]) -> bool:
        if len({(demand.group, demand.indices) for demand in demands}) != 1 or len(op.results) > 1:
            return False
        group = demands[0].group
        if len(group.ops) >= _MOST_OPS or not all(demand.once for demand in demands):
            return False
        if self.roles[op] is Role.REDUCTION:
            return group.reduction is None and all(demand.whole for demand in demands)
        return self.roles[op] is Role.MAP

    def _start(self, op: Operation) -> None:
        self.groups.append(group := _Group(op))
        self._join(op, _Demand(group, self._anywhere(op.results[0]), once=True, whole=True))

    def _anywhere(self, value: SSAValue) -> Shape:
        return tuple(Loop.over(size).index for size in self.indexing.shape(value))

    def _join(self, op: Operation, demand: _Demand) -> None:
        group, passed = demand.group, []
        group.ops[op] = None
        self.stored.update(gathered(op))
        if self.roles[op] is Role.CONCAT:
            passed = [(part, _Demand(group, self._anywhere(part))) for part in op.operands]
        elif self.roles[op] is Role.REDUCTION:
            group.reduction, nest = op, self.indexing.nest(op)
            point, is_product = tuple(Loop.over(size).index for size in nest.sizes), factors(nest) is not None
            refuses: tuple[type[Operation], ...] = ()
            if is_product and sum(nest.reduces) > 1:
                # A convolution needs its input's own axes to be there, so that the layout can put its channels last.
                refuses = RESHAPES if pads_in_place(nest) else (*RESHAPES, tensor.PadOp)
            for use in self.indexing.uses_at(nest, point):
                passed.append((use.value, _Demand(group, use.indices, use.once and not is_product, False, refuses)))
        elif demand.indices is not None:
            for value, indices, once, whole in self.indexing.uses(op, demand.indices):
                passed.append(
                    (value, _Demand(group, indices, demand.once and once, demand.whole and whole, demand.refuses))
                )
        read = {value for value, _ in passed}
        passed += [(value, _Demand(group, None)) for value in op.operands if is_tensor(value) and value not in read]
        for value, wanted in passed:
            self.demands[value][wanted] = None


def _fuse_block(block: Block, indexing: Indexing, builder: Builder) -> None:
    for op in block.ops:
        if not isinstance(op, scf.ExecuteRegionOp | LinalgStructuredOperation | tensor.PadOp):
            for region in op.regions:
                for inner in region.blocks:
                    _fuse_block(inner, indexing, builder)
    position = {op: at for at, op in enumerate(block.ops)}
    results: dict[SSAValue, SSAValue] = {}
    for group in reversed(_Grouping(block, indexing).groups):
        ops, body = sorted(group.ops, key=position.__getitem__), Block()
        mapping = {v: results[v] for op in ops for inner in op.walk() for v in inner.operands if v in results}
        body.add_ops(op.clone(mapping) for op in ops)
        builder.before(group.root)
        builder.location = provenance.fused(op.location for op in ops)
        region = close_region(body, [mapping[result] for result in group.root.results])
        results.update(zip(group.root.results, region.results))
    for old, new in results.items():
        old.replace_all_uses_with(new)


@dataclass(frozen=True)
class FuseKernels(ModulePass):
    """Wrap each reduction with the elementwise ops after it, and each other chain of them, in `scf.execute_region`.

    Slices, reshapes, transposes, broadcasts and pads are repeated in every kernel that reads them.
    """

    name = "fuse-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            remove_dead_code(function)
            with Builder() as builder:
                _fuse_block(function.body.block, Indexing(Analysis(function)), builder)
            remove_dead_code(function)
