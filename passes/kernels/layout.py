"""The `assign-layouts` pass: chooses the order of the axes of every tensor that passes between kernels.

    %y = kernel.fused (...) -> (tensor<1x32x8x8xf32>)   =>   ... -> (tensor<1x8x8x32xf32> order [0, 2, 3, 1])

Where a reader needs another order than the one that is stored, a kernel that only copies goes between.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects import arith, func, scf, tensor
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from unspool.dialects.core import elements
from unspool.dialects.core.builder import Builder, cast_to_shape
from unspool.dialects.kernel import FusedOp, Order, Orders, RowsOp, in_order, inverse, stored_type
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import own_symbols, yielded
from unspool.passes.kernels.catalogue import Catalogue, KernelPass, catalogue_of
from unspool.passes.kernels.indexing import is_tensor
from unspool.passes.kernels.orders import Ranks, filters, interleaves, loop_ranks, main_nest, order_by, order_to_read
from unspool.passes.kernels.products import Product, best_product
from unspool.passes.kernels.stored import Kernel, constant_at
from unspool.passes.kernels.wrapping import kernels_and_groups_in, statements_in, wrap
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.dead_code import remove_dead_code
from unspool.passes.rewriting.remarks import Topic, remark


@dataclass(frozen=True)
class AssignLayouts(KernelPass):
    """Store the result of a convolution with its channels last, and keep that order through the kernels after it."""

    name = "assign-layouts"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            layouts = _Layouts(function, catalogue_of(ctx, function))
            if not any(map(_is_past_layout, kernels_and_groups_in(function))):
                layouts.assign()
                remove_dead_code(function)


def _is_past_layout(op: FusedOp | RowsOp) -> bool:
    """Text that is compiled on keeps its decisions, and the later ones rest on the layouts."""
    return isinstance(op, RowsOp) or bool(op.layout or op.packing or op.schedules)


class _Layouts:
    """Goes forwards through a function, so that each kernel knows how its inputs are stored."""

    def __init__(self, function: func.FuncOp, catalogue: Catalogue) -> None:
        self._function = function
        self._catalogue = catalogue
        self._analysis = self._catalogue.analysis
        self._builder = Builder()
        self._orders: dict[SSAValue, Order] = {}
        """Of the values that are not stored in their own order."""
        self._copies: dict[tuple[SSAValue, Order, Block | None], SSAValue] = {}
        self._before_products: set[Operation] = set()
        """The kernels that are products, or whose results reach one through other kernels."""

    def assign(self) -> None:
        # Types change below, after which the analysis could no longer work these out.
        for op in statements_in(self._function):
            self._catalogue.find(op)
            for result in op.results:
                self._analysis.fact(result)
        for op in reversed(list(statements_in(self._function))):
            if isinstance(op, FusedOp) and self._catalogue.find(op):
                readers = (use.operation for result in op.results for use in result.uses)
                if self._kernel(op)[1] or not self._before_products.isdisjoint(readers):
                    self._before_products.add(op)
        with self._builder:
            self._visit(self._function.body.block)

    def _visit(self, block: Block) -> None:
        for op in list(block.ops):
            if isinstance(op, FusedOp) and self._catalogue.find(op):
                self._visit_kernel(op)
            elif isinstance(op, scf.IfOp) and op.results:
                self._visit_branches(op)
            elif isinstance(op, scf.ForOp | scf.WhileOp | scf.IfOp):
                self._restore_operands(op, op)
                for region in op.regions:
                    for inner in region.blocks:
                        self._visit(inner)
            elif not (isinstance(op, scf.YieldOp) and isinstance(op.parent_op(), scf.IfOp)):
                for nested in op.walk():
                    self._restore_operands(nested, op)

    def _restore_operands(self, op: Operation, statement: Operation) -> None:
        """Any op but a kernel takes tensors in their own order."""
        for position, value in enumerate(op.operands):
            if value in self._orders:
                op.operands[position] = self._stored_in((), value, statement)

    def _kernel(self, op: FusedOp) -> tuple[Kernel, Product | None]:
        kernel = self._catalogue.find(op)
        assert kernel is not None
        return kernel, self._catalogue.once((best_product, kernel), lambda: best_product(kernel))

    def _visit_kernel(self, op: FusedOp) -> None:
        self._order_inputs(op)
        kernel, product = self._kernel(op)
        ranks = loop_ranks(kernel, product, leads_to_product=op in self._before_products)
        is_returned = all(isinstance(use.operation, func.ReturnOp) for result in op.results for use in result.uses)
        if product and interleaves(product):
            is_returned = False  # A copy that transposes it costs less than scattering each result.
        wanted = order_by(main_nest(kernel).stores[0].indices, ranks)
        order = () if is_returned else wanted
        if ranks and (product or order == wanted):
            self._transpose_constants(op, kernel, product, ranks)
        if ranks and not product and not is_returned:
            self._transpose_filters(op, kernel, ranks)
        if not (ranks or kernel.nests[0].reduction or kernel.body.gathered):
            order = self._order_of_readers(op.results[0])
        op.set_orders(replace(op.orders, results=(order,) * len(op.results)))
        for result in op.results:
            self._store(result, order)

    def _order_of_readers(self, value: SSAValue) -> Order:
        """The order that all its readers would otherwise have it copied into, if they agree."""
        wanted: set[Order] = set()
        for use in value.uses:
            if not isinstance(use.operation, FusedOp) or not self._catalogue.find(use.operation):
                return ()
            kernel, product = self._kernel(use.operation)
            wanted.add(order_to_read(kernel, product, kernel.body.block.args[use.index], ()))
        return wanted.pop() if len(wanted) == 1 else ()

    def _order_inputs(self, op: FusedOp) -> None:
        kernel, product = self._kernel(op)
        orders: list[Order] = []
        for position, (argument, value) in enumerate(zip(kernel.body.block.args, op.operands)):
            stored = self._orders.get(value, ())
            orders.append(order_to_read(kernel, product, argument, stored) if is_tensor(value) else ())
            if orders[-1] != stored:
                op.operands[position] = self._stored_in(orders[-1], value, op)
        op.set_orders(replace(op.orders, inputs=tuple(orders)))

    def _transpose_constants(self, op: FusedOp, kernel: Kernel, product: Product | None, ranks: Ranks) -> None:
        """A constant can lie in the order of the loops at no cost. A product's factors are packed instead."""
        orders = list(op.orders.inputs)
        for read in {read.tensor: read for read in main_nest(kernel).reads}.values():
            if not kernel.is_constant(read.tensor) or (read.reduced and product):
                continue
            if order := order_by(read.indices, ranks):
                array = constant_at(op, read.tensor)
                assert array is not None and isinstance(read.tensor, BlockArgument)
                of_type = stored_type(read.tensor.type, order)
                self._builder.before(op)
                values = elements.dense(array.transpose(order), of_type)
                op.operands[read.tensor.index] = self._builder.value(arith.ConstantOp, (), of_type, value=values)
                orders[read.tensor.index] = order
        op.set_orders(replace(op.orders, inputs=tuple(orders)))

    def _transpose_filters(self, op: FusedOp, kernel: Kernel, ranks: Ranks) -> None:
        """The live weights of a depthwise convolution are copied into the order of the loops, to spare gathers."""
        orders = list(op.orders.inputs)
        for read in filters(kernel):
            assert isinstance(read.tensor, BlockArgument)
            at = read.tensor.index
            if not kernel.is_constant(read.tensor) and not orders[at] and (order := order_by(read.indices, ranks)):
                op.operands[at] = self._stored_in(order, op.operands[at], op)
                orders[at] = order
        op.set_orders(replace(op.orders, inputs=tuple(orders)))

    def _store(self, value: SSAValue, order: Order) -> None:
        """Make a result, which so far has its own order, one that is stored in `order`."""
        if order:
            shape = self._analysis.shape(value)
            value._type = stored_type(value.type, order)
            self._analysis.record_shape(value, in_order(shape, order))
            self._orders[value] = order

    def _stored_in(self, wanted: Order, value: SSAValue, user: Operation) -> SSAValue:
        """`value` in the order `wanted`, through a copy if need be. The copy stands outside as many loops as it can."""
        if self._orders.get(value, ()) == wanted:
            return value
        while isinstance(loop := user.parent_op(), scf.ForOp | scf.WhileOp) and not loop.is_ancestor(value.owner):
            user = loop
        key = value, wanted, user.parent
        if key not in self._copies:
            self._builder.before(user)
            self._copies[key] = self._copy(value, wanted)
            remark(user, Topic.LAYOUT, "it needs an input with its axes in another order")
        return self._copies[key]

    def _copy(self, value: SSAValue, wanted: Order) -> SSAValue:
        stored = self._orders.get(value, ())
        own_type = stored_type(value.type, inverse(stored))
        copy = self._builder.insert(wrap([], [value]))
        (result,) = copy.results
        copy.body.block.args[0]._type = result._type = own_type
        copy.set_orders(Orders((stored,), (wanted,)))
        self._analysis.record_shape(result, in_order(self._analysis.shape(value), inverse(stored)))
        self._store(result, wanted)
        return result

    def _visit_branches(self, op: scf.IfOp) -> None:
        """The results keep the order that the first branch gives them."""
        blocks = [region.block for region in op.regions]
        for block in blocks:
            self._visit(block)
        can_reorder = all(map(self._can_reorder, op.results))
        for position, (result, first) in enumerate(zip(op.results, list(yielded(blocks[0])))):
            order = self._orders.get(first, ()) if can_reorder else ()
            self._store(result, order)
            for block in blocks:
                end = block.last_op
                assert end is not None
                found = self._stored_in(order, end.operands[position], end)
                self._builder.before(end)
                end.operands[position] = cast_to_shape(found, result.type)

    def _can_reorder(self, result: SSAValue) -> bool:
        """A tensor that is asked for its sizes must keep its axes where they are."""
        fact = self._analysis.fact(result)
        is_measured = any(isinstance(use.operation, tensor.DimOp) for use in result.uses)
        return isinstance(fact, Tensor) and not own_symbols(fact) and not is_measured
