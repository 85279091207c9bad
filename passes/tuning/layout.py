"""Chooses the order of the axes of every tensor that passes between kernels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf, tensor
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Shape, Symbol
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis, yielded
from unspool.passes.drivers.conversion import cast_to_shape, functions
from unspool.passes.drivers.dead_code import remove_dead_code
from unspool.passes.torch_to_linalg.structured import LinalgBuilder
from unspool.passes.tuning.indexing import Indexing, divisions, has_own_sizes
from unspool.passes.tuning.kernels import (
    Kernel,
    Read,
    Stage,
    close_region,
    constant_array,
    estimate,
    inputs_of,
    kernel_of,
)
from unspool.passes.tuning.products import Product, pads_in_place, product_of

Order = tuple[int, ...]
"""For each axis in memory, the axis of the tensor that it is."""
_LEAST_SIZE_TO_TRANSPOSE = 64


def _inverse(order: Order) -> Order:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def _order_by(indices: Shape, rank: dict[Symbol, int]) -> Order:
    """Axes sorted by the rank of the loops that index them. An axis that no ranked loop indexes keeps its place."""
    keys = [max((rank[s] for s in dims.symbols(index) if s in rank), default=None) for index in indices]
    ranked = iter(sorted((key, axis) for axis, key in enumerate(keys) if key is not None))
    return tuple(axis if key is None else next(ranked)[1] for axis, key in enumerate(keys))


def _is_identity(order: Sequence[int]) -> bool:
    return list(order) == sorted(order)


def _slides(stage: Stage, read: Read) -> bool:
    """Whether a window moves over the tensor. Each element is then read many times, so its order matters most."""
    taps = {loop.symbol for loop in stage.window}
    return any(found & taps and found - taps for found in map(dims.symbols, read.indices))


def _pays_to_transpose(product: Product, data: Read) -> bool:
    """Whether a matrix product would walk down long columns of its data, once for each of many panels."""
    (depth,) = product.stage.window
    step = dims.stride(dims.linearize(data.indices, product.stage.kernel.indexing.shape(data.tensor)), depth.symbol)
    sizes = (0 if step is None else step, depth.size, product.column.size)
    return not data.guards and min(map(estimate, sizes)) >= _LEAST_SIZE_TO_TRANSPOSE


class _Layouts:
    """Goes forwards through a function. A tensor in another order is written and read through transposes, which are
    part of the kernels on both sides, and so are only indexing."""

    def __init__(self, function: func.FuncOp) -> None:
        self.analysis, self.builder = Analysis(function), LinalgBuilder()
        self.indexing = Indexing(self.analysis)
        self.stored: dict[SSAValue, tuple[Tensor, Order]] = {}
        """For a tensor in the original order: the tensor that is really stored, and its order."""
        self.reordered: set[SSAValue] = set()
        self.copies: dict[tuple[SSAValue, Order, Block], Tensor] = {}

    def visit(self, block: Block) -> None:
        for op in list(block.ops):
            if kernel := kernel_of(op, self.indexing):
                self._visit_kernel(kernel)
            elif isinstance(op, scf.IfOp) and op.results:
                self._visit_branches(op)
            elif not isinstance(op, scf.YieldOp) or not isinstance(op.parent_op(), scf.IfOp):
                for position, value in enumerate(op.operands):
                    if value in self.stored:
                        op.operands[position] = self._as_operand(value, None, op, value.type)
                for region in op.regions:
                    for inner in region.blocks:
                        self._visit_opaque(op, inner)

    def _visit_opaque(self, op: Operation, block: Block) -> None:
        if isinstance(op, scf.ForOp | scf.WhileOp | scf.IfOp):
            self.visit(block)
            return
        for inner in block.walk():
            for position, value in enumerate(inner.operands):
                if value in self.stored:
                    inner.operands[position] = self._as_operand(value, None, op, value.type)

    def _as_operand(self, value: SSAValue, wanted: Order | None, user: Operation, like: Attribute) -> SSAValue:
        """A reordered tensor's type has every size that is known, where a branch or a loop may need one unknown."""
        found = self._in_order(value, wanted, user).value
        self.builder.before(user)
        return cast_to_shape(found, like)

    def _in_order(self, value: SSAValue, wanted: Order | None, user: Operation) -> Tensor:
        """`value` stored in the order `wanted`, through a copy if need be."""
        x = self.analysis.tensor(value)
        source, order = self.stored.get(value, (x, tuple(range(x.rank))))
        wanted = tuple(range(x.rank)) if wanted is None else wanted
        while isinstance(loop := user.parent_op(), scf.ForOp | scf.WhileOp) and not loop.is_ancestor(value.owner):
            user = loop
        assert user.parent is not None
        if order != wanted and (value, wanted, user.parent) not in self.copies:
            self.builder.before(user)
            opaque = Tensor(source.dtype, source.shape, source.value)
            with self.builder.inside(Block()) as block:
                moved = torch.permute(opaque, [order.index(axis) for axis in wanted])
            copy = close_region(block, [moved.value]).results[0]
            self.copies[value, wanted, user.parent] = Tensor(moved.dtype, moved.shape, copy)
        return source if order == wanted else self.copies[value, wanted, user.parent]

    def _read_through(self, kernel: Kernel, value: SSAValue, source: Tensor, order: Order) -> None:
        """Let a kernel read `source`, which is `value` stored in `order`."""
        uses = [use for use in value.uses if kernel.op.is_ancestor(use.operation)]
        self.builder.before(kernel.op)
        restored = Tensor(source.dtype, source.shape, source.value)
        if not _is_identity(order):
            self.builder.before(next(iter(kernel.block.ops)))
            restored = torch.permute(restored, _inverse(order))
            self.reordered.add(source.value)
        for use in uses:
            use.operation.operands[use.index] = restored.value

    def _visit_kernel(self, kernel: Kernel) -> None:
        changed = False
        for value in inputs_of(kernel.op):
            wanted = self._order_to_read(kernel, value)
            if value in self.stored or wanted is not None:
                order = wanted or tuple(range(len(self.analysis.shape(value))))
                self._read_through(kernel, value, self._in_order(value, order, kernel.op), order)
                changed = True
        kernel = Kernel(kernel.op, self.indexing) if changed else kernel
        stage = max(kernel.stages, key=lambda found: estimate(dims.product(loop.size for loop in found.loops)))
        rank = self._loop_ranks(stage)
        if all(isinstance(use.operation, func.ReturnOp) for result in kernel.op.results for use in result.uses):
            rank = rank if product_of(stage) else {}
            order = tuple(range(len(stage.stores[0].target)))
        else:
            order = _order_by(stage.stores[0].target, rank)
        if rank:
            self._transpose_constants(kernel, stage, rank)
        if not _is_identity(order):
            self.builder.before(terminator := list(kernel.block.ops)[-1])
            results = [torch.permute(self.analysis.tensor(value), order) for value in kernel.results]
            terminator.operands = [result.value for result in results]
            self._retype(kernel.op, results, [order] * len(results))

    def _order_to_read(self, kernel: Kernel, value: SSAValue) -> Order | None:
        """The order in which a kernel should find an input; None for the original one."""
        shape = self.analysis.shape(value)
        order = self.stored[value][1] if value in self.stored else None
        reads = [read for stage in kernel.stages for read in stage.reads if read.tensor is value]
        if (wanted := self._channels_last(kernel, value)) is not None:
            same = order is not None and [a for a in order if shape[a] != 1] == [a for a in wanted if shape[a] != 1]
            order = order if same else wanted
        if order is None or _is_identity(order):
            return None

        def cost(axes: Sequence[int]) -> int:
            return sum(divisions(dims.linearize((r.indices[a] for a in axes), (shape[a] for a in axes))) for r in reads)

        return order if cost(order) <= cost(range(len(shape))) else None

    def _channels_last(self, kernel: Kernel, value: SSAValue) -> Order | None:
        """If `value` is a product's data: the order that suits its innermost loop, which sums over channels."""
        product = product_of(kernel.stages[0])
        if not product or not pads_in_place(product.nest):
            return None
        data = kernel.source(product.tensor(product.data), product.indices(product.data))
        if not data or data.tensor is not value or constant_array(value) is not None:
            return None
        varying = list(map(dims.symbols, data.indices))
        if len(product.stage.window) > 1:
            rows = {loop.symbol for loop in product.rows}
            is_channel = [bool(found) and found.isdisjoint(rows) for found in varying]
        elif _pays_to_transpose(product, data):
            is_channel = [product.stage.window[0].symbol in found for found in varying]
        else:
            return None
        return tuple(sorted(range(len(is_channel)), key=is_channel.__getitem__))

    def _loop_ranks(self, stage: Stage) -> dict[Symbol, int]:
        """The order in which the stage would like to nest its loops, innermost last; nothing if it has no wish."""
        if product := product_of(stage):
            innermost = next((index for index in reversed(stage.stores[0].target) if index != 0), 0)
            if product.column.symbol in dims.symbols(innermost):
                return {}
            return {loop.symbol: at for at, loop in enumerate([*product.rows, *product.batch, product.column])}
        sources = [read for read in stage.reads if read.tensor in self.reordered or _slides(stage, read)]
        if not sources:
            return {}
        widest = max(sources, key=lambda read: len(dims.symbols(*read.indices)))
        rank = {symbol: axis for axis, index in enumerate(widest.indices) for symbol in dims.symbols(index)}
        # A loop that the source does not vary along, such as one that upsamples it, goes beside the loop before it.
        last = max(rank.values(), default=0)
        previous = 0
        for loop in stage.parallel:
            previous = rank.setdefault(loop.symbol, min(previous, last - 1))
        return {loop.symbol: -1 if loop.reduces else rank[loop.symbol] for loop in stage.loops}

    def _transpose_constants(self, kernel: Kernel, stage: Stage, rank: dict[Symbol, int]) -> None:
        is_product = product_of(stage) is not None
        for read in {read.tensor: read for read in stage.reads}.values():
            order, array = _order_by(read.indices, rank), constant_array(read.tensor)
            if array is not None and not _is_identity(order) and not (read.reduced and is_product):
                self._read_through(kernel, read.tensor, torch.constant(array.transpose(order)), order)

    def _retype(self, op: Operation, results: Sequence[Tensor], orders: Sequence[Order]) -> None:
        """Replace `op` by one whose results are stored in `orders`. The old results stand for the original order."""
        self.builder.before(op)
        types = [result.value.type for result in results]
        for old, result, order in zip(op.results, results, orders):
            self.analysis.record(old, Tensor(result.dtype, [result.shape[axis] for axis in _inverse(order)], old))
        regions = [op.detach_region(0) for _ in range(len(op.regions))]
        new = self.builder.insert(type(op).create(operands=op.operands, result_types=types, regions=regions))
        for old, value, result, order in zip(op.results, new.results, results, orders):
            self.stored[old] = Tensor(result.dtype, result.shape, value), order
            self.analysis.record(value, self.stored[old][0])

    def _visit_branches(self, op: scf.IfOp) -> None:
        """The results keep the order that the first branch gives them."""
        shapes = [self.analysis.fact(result) for result in op.results]
        blocks = [region.block for region in op.regions]
        for block in blocks:
            self.visit(block)
        free = all(isinstance(x, Tensor) and not has_own_sizes(x) for x in shapes)
        free = free and not any(isinstance(use.operation, tensor.DimOp) for r in op.results for use in r.uses)
        firsts = list(yielded(blocks[0]))
        orders = [self.stored[v][1] if free and v in self.stored else None for v in firsts]
        for block in blocks:
            terminator = list(block.ops)[-1]
            for position, (value, order) in enumerate(zip(terminator.operands, orders)):
                if order is not None or value in self.stored:
                    like = value.type if order is None else self.stored[firsts[position]][0].value.type
                    terminator.operands[position] = self._as_operand(value, order, terminator, like)
        if any(order is not None for order in orders):
            kept = [order or tuple(range(x.rank)) for order, x in zip(orders, shapes)]
            values = yielded(blocks[0])
            results = [Tensor(x.dtype, [x.shape[a] for a in order], v) for x, order, v in zip(shapes, kept, values)]
            self._retype(op, results, kept)


@dataclass(frozen=True)
class AssignLayouts(ModulePass):
    """Store the result of a convolution with its channels last, and keep that order through the kernels after it."""

    name = "assign-layouts"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            layouts = _Layouts(function)
            with layouts.builder:
                layouts.visit(function.body.block)
            remove_dead_code(function)
