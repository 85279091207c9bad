"""Which ops of a block go into one kernel."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from xdsl.dialects import tensor
from xdsl.ir import Block, Operation, SSAValue

from unspool.dialects.core.dims import Shape
from unspool.passes.builders.nests import Nest
from unspool.passes.kernels.indexing import Indexing, Role, divisions, gathered, is_tensor
from unspool.passes.kernels.loop_nests import anywhere_in
from unspool.passes.kernels.products import factors, is_wide_window_of_bytes, pads_in_place
from unspool.passes.linalg_rewrites.editing import RESHAPES, is_constant
from unspool.passes.linalg_rewrites.generics import only_widens
from unspool.passes.rewriting.remarks import Topic, remark

_MOST_OPS = 64
"""Bounds a kernel's code, and the depth to which its evaluation recurses. Views may add as many again."""


@dataclass(eq=False)
class Group:
    root: Operation
    """The op whose results are stored."""
    ops: dict[Operation, None] = field(default_factory=dict)
    has_reduction: bool = False


class _Demand(NamedTuple):
    """A group needs the elements of a value at these indices."""

    group: Group
    indices: Shape | None
    """None if only the value's shape is needed."""
    once: bool = False
    """No element is needed twice, so computing it on the spot repeats no work."""
    whole: bool = False
    """Every element is needed."""
    refuses: tuple[type[Operation], ...] = ()
    """Views that the group would rather read from memory."""
    is_weights: bool = False
    """A product packs the elements, or reads them for a few rows. Either way it can widen them as it goes."""


class Grouping:
    """Walks a block backwards. Each op joins the groups that demand its elements, or else starts one of its own."""

    def __init__(self, block: Block, indexing: Indexing) -> None:
        self.groups: list[Group] = []
        """From the last to the first."""
        self.roles = {op: role for op in block.ops if (role := indexing.role(op))}
        self._indexing = indexing
        self._demands: dict[SSAValue, dict[_Demand, None]] = defaultdict(dict)
        self._in_memory: set[SSAValue] = set()
        """Values that some kernel needs as a whole buffer."""
        for op in reversed(self.roles):
            self._place(op)

    def _place(self, op: Operation) -> None:
        demands = [demand for result in op.results for demand in self._demands.pop(result, ())]
        if self.roles[op] is Role.VIEW:
            self._place_view(op, demands)
        elif self._is_needed_in_memory(op):
            self._start(op)
        elif only_widens(op) and demands and all(demand.is_weights for demand in demands):
            for demand in demands:
                self._join(op, demand)
        elif reason := self._obstacle(op, demands):
            if self.roles[op] is Role.MAP and not self._is_small(op, demands):
                remark(op, Topic.FUSION, reason)
            self._start(op)
        else:
            self._join(op, demands[0]._replace(whole=all(demand.whole for demand in demands)))

    def _is_needed_in_memory(self, op: Operation) -> bool:
        users = (use.operation for result in op.results for use in result.uses)
        return any(user not in self.roles for user in users) or not self._in_memory.isdisjoint(op.results)

    def _is_small(self, op: Operation, demands: list[_Demand]) -> bool:
        """Whether the op's result is broadcast, so that storing it costs little beside what its readers do."""
        shape = self._indexing.shape(op.results[0])
        roots = (self._indexing.shape(demand.group.root.results[0]) for demand in demands)
        return all(_long_axes(shape) < _long_axes(root) for root in roots)

    def _obstacle(self, op: Operation, demands: list[_Demand]) -> str | None:
        """Why an op that computes cannot join the group that demands it."""
        if len({demand.group for demand in demands}) != 1:
            return "several kernels read its result"
        if len({demand.indices for demand in demands}) != 1:
            return "its reader needs its result at several indices"
        if not all(demand.once for demand in demands):
            return "its reader needs each element many times, or through padding"
        group = demands[0].group
        if len(group.ops) >= _MOST_OPS:
            return f"its reader's kernel has {_MOST_OPS} ops already"
        if self.roles[op] is Role.CONCAT or len(op.results) > 1:
            return "it ends a kernel"
        if self.roles[op] is Role.REDUCTION and (group.has_reduction or not all(d.whole for d in demands)):
            return "a kernel has one reduction, and stores all its results"
        return None

    def _place_view(self, view: Operation, demands: list[_Demand]) -> None:
        refusing = {demand.group for demand in demands if not self._view_fits(view, demand)}
        is_stored = not isinstance(view, tensor.EmptyOp) and (bool(refusing) or self._is_needed_in_memory(view))
        is_reshape = isinstance(view, RESHAPES)
        is_free = is_reshape and is_stored and not self._only_feeds(view.operands[0], view)
        if is_reshape and refusing and not is_free:
            # Its source is stored in the new shape. A reader that repeated the reshape would need the old one too.
            refusing = {demand.group for demand in demands}
        for demand in demands:
            if demand.group not in refusing:
                self._join(view, demand)
        if is_free:
            self._in_memory.add(view.operands[0])  # On a buffer a reshape is free.
        elif is_stored:
            self._start(view)

    def _only_feeds(self, value: SSAValue, user: Operation) -> bool:
        """Whether an op that can be in a kernel makes `value` for nothing but this chain of reshapes."""
        while isinstance(op := value.owner, RESHAPES) and value.get_user_of_unique_use() is user:
            user = op
            value = op.operands[0]
        return value.owner in self.roles and value.get_user_of_unique_use() is user

    def _view_fits(self, view: Operation, demand: _Demand) -> bool:
        if self._indexing.copied_operand(view) is None:
            return True  # It makes its elements from nothing.
        if demand.indices is None or len(demand.group.ops) >= 2 * _MOST_OPS:
            return False
        if isinstance(view, demand.refuses) and not self._only_unit_axes_change(view):
            return False
        # Indices that a reshape has divided multiply out again on a buffer, but not once another view has moved them.
        return isinstance(view, RESHAPES) or not divisions(*demand.indices)

    def _only_unit_axes_change(self, view: Operation) -> bool:
        source = self._indexing.shape(view.operands[0])
        result = self._indexing.shape(view.results[0])
        return [size for size in source if size != 1] == [size for size in result if size != 1]

    def _start(self, op: Operation) -> None:
        group = Group(op)
        self.groups.append(group)
        if isinstance(op, RESHAPES):
            # Its loops will run over the shape before the reshape, so no index is divided.
            group.ops[op] = None
            source, *sizes = op.operands
            self._demands[source][self._all_of(source, group)] = None
            for value in filter(is_tensor, sizes):
                self._demands[value][_Demand(group, None)] = None
        else:
            self._join(op, self._all_of(op.results[0], group))

    def _all_of(self, value: SSAValue, group: Group) -> _Demand:
        return _Demand(group, anywhere_in(self._indexing.shape(value)), once=True, whole=True)

    def _join(self, op: Operation, demand: _Demand) -> None:
        """Add `op` to the demanding group, and pass the demand on to its operands."""
        group = demand.group
        group.ops[op] = None
        self._in_memory.update(gathered(op))
        if self.roles[op] is Role.CONCAT:
            passed = [(part, self._demand_of_part(part, group)) for part in op.operands]
        elif self.roles[op] is Role.REDUCTION:
            group.has_reduction = True
            passed = self._demands_of_reduction(op, group)
        else:
            passed = self._demands_of_map(op, demand)
        read = {value for value, _ in passed}
        passed += [(value, _Demand(group, None)) for value in op.operands if is_tensor(value) and value not in read]
        for value, wanted in passed:
            self._demands[value][wanted] = None

    def _demand_of_part(self, part: SSAValue, group: Group) -> _Demand:
        """A part of a concatenation is computed in its place, unless it could be the epilogue of a reduction."""
        is_epilogue = self._follows_reduction(part)
        return _Demand(group, anywhere_in(self._indexing.shape(part)), once=not is_epilogue)

    def _follows_reduction(self, value: SSAValue) -> bool:
        pending = [value]
        for found in islice(pending, _MOST_OPS):
            op = found.owner
            if isinstance(op, Operation) and op in self.roles:
                if self.roles[op] is Role.REDUCTION:
                    return True
                pending += (operand for operand in op.operands if operand not in pending)
        return False

    def _demands_of_map(self, op: Operation, demand: _Demand) -> list[tuple[SSAValue, _Demand]]:
        uses = [] if demand.indices is None else self._indexing.uses(op, demand.indices)
        return [
            (
                use.value,
                demand._replace(indices=use.indices, once=demand.once and use.once, whole=demand.whole and use.whole),
            )
            for use in uses
        ]

    def _demands_of_reduction(self, op: Operation, group: Group) -> list[tuple[SSAValue, _Demand]]:
        reduction = self._indexing.nest(op)
        pair = factors(reduction)
        is_product = pair is not None
        refuses: tuple[type[Operation], ...] = ()
        if is_product and sum(reduction.reduces) > 1:
            # A convolution needs its input's own axes to be there, so that the layout can put its channels last.
            copies_padding = not pads_in_place(reduction) or is_wide_window_of_bytes(reduction)
            refuses = (*RESHAPES, tensor.PadOp) if copies_padding else RESHAPES
        elif pair and pair[0].dtype.itemsize == 1 and pair[0].scale is None:
            refuses = (tensor.PadOp,)  # A group of bytes is loaded whole, so it cannot end in padding.
        # Register tiles load their factors straight from memory, so nothing is computed on the way into a product.
        weights = _likely_weights(reduction) if is_product else None
        return [
            (
                use.value,
                _Demand(
                    group,
                    use.indices,
                    once=use.once and not is_product,
                    refuses=refuses,
                    is_weights=use.value is weights,
                ),
            )
            for use in self._indexing.uses_at(reduction, anywhere_in(reduction.sizes))
        ]


def _likely_weights(product: Nest) -> SSAValue | None:
    """The second of two factors, unless the first is constant, and so makes the better weights."""
    first, second, *scales = product.inputs
    return None if scales or first is second or is_constant(first) else second


def _long_axes(shape: Shape) -> int:
    return sum(size != 1 for size in shape)
