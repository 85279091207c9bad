"""The `version-broadcasts` pass: a kernel whose operands may be broadcast gets a twin for when none is.

%y = kernel.fused (%a, %b) ...    =>   %y = scf.if %same_shapes { kernel.fused (%flat_a, %flat_b) ... }
                                            else { kernel.fused (%a, %b) ... }

The twin is one straight loop, however short the rows are. It is made after fusion, which a branch would hinder.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, scf, tensor
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.linalg.ops import GenericOp, IndexOp
from xdsl.ir import Operation, SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import cast_to_shape, current
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.kernel import FusedOp
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.builders.scalars import Scalar
from unspool.passes.kernels.catalogue import KernelPass, catalogue_of
from unspool.passes.kernels.indexing import gathered, is_tensor
from unspool.passes.kernels.stored import outer_value
from unspool.passes.kernels.wrapping import kernels_in, wrap
from unspool.passes.linalg_builder.movement import reshape_by_list
from unspool.passes.linalg_builder.structured import LinalgBuilder, read, tabulate
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.dead_code import erase, remove_dead_code

_LONG_ROW = 64
"""Rows of this length fill their vectors well enough as they are."""


@dataclass(frozen=True)
class VersionBroadcasts(KernelPass):
    """Where an elementwise kernel may broadcast along short or unknown rows, test once whether the shapes are equal."""

    name = "version-broadcasts"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions(op):
            analysis = catalogue_of(ctx, function).analysis
            changed = False
            for kernel in filter(gathered, kernels_in(function)):
                try:
                    straight = _Straight(kernel, analysis)
                except Refusal:
                    continue  # It is no plain broadcast, and the lowering has remarked on the run-time choice.
                _branch(kernel, straight, analysis)
                changed = True
            if changed:
                remove_dead_code(function)


class _Straight:
    """What a kernel computes for one element, given that every input has the result's shape or one element."""

    def __init__(self, kernel: FusedOp, analysis: Analysis) -> None:
        require(len(kernel.results) == 1 and not (kernel.layout or kernel.schedules), "it is not as fusion left it")
        self._kernel = kernel
        self._analysis = analysis
        self.shape = analysis.shape(kernel.results[0])
        require(len(self.shape) > 1 and dims.bounds(self.shape[-1])[0] < _LONG_ROW, "its rows are long")

        self._sources: dict[SSAValue, SSAValue] = {argument: argument for argument in kernel.body.block.args}
        """For each tensor or scalar that can do without indices: the argument or the step that gives its element."""
        self._steps: list[Operation] = []
        *ops, end = kernel.body.block.ops
        for op in ops:
            if isinstance(op, GenericOp):
                self._follow(op)
            elif isinstance(op, arith.ConstantOp) and not is_tensor(op.result):
                self._take(op)
        self._result = end.operands[0]
        require(self._result in self._sources, "it moves elements, or computes with indices")

        inputs = [analysis.shape(value) for value in kernel.operands if is_tensor(value)]
        agree = (
            dims.equal(*sizes) for shape in inputs if len(shape) == len(self.shape) for sizes in zip(shape, self.shape)
        )
        self.condition = dims.all_of(*agree)
        require(not isinstance(self.condition, int), "it is known whether the shapes are equal")
        parent = kernel.parent_op()
        is_versioned = isinstance(parent, scf.IfOp) and analysis.size(parent.cond) == self.condition
        require(not is_versioned, "it has a twin already")

    def _take(self, op: Operation) -> None:
        self._steps.append(op)
        self._sources.update(zip(op.results, op.results))

    def _alias(self, value: SSAValue, source: SSAValue) -> None:
        if source in self._sources:
            self._sources[value] = self._sources[source]

    def _follow(self, generic: GenericOp) -> None:
        maps = [attribute.data for attribute in generic.get_indexing_maps()]
        in_place = maps[-1].identity(len(self.shape))
        is_map = len(generic.results) == 1 and maps[-1] == in_place
        require(is_map and self._analysis.shape(generic.results[0]) == self.shape, "it has loops of other shapes")
        block = generic.body.block
        for argument, operand, indexing in zip(block.args, generic.inputs, maps):
            if indexing == in_place or not indexing.results:
                self._alias(argument, operand)

        point = {op.dim.value.data: self._analysis.size(op.result) for op in block.ops if isinstance(op, IndexOp)}
        *body, end = block.ops
        for op in body:
            if isinstance(op, tensor.ExtractOp):
                if self._is_broadcast_read(op, point):
                    self._alias(op.result, op.tensor)
            elif op.name.startswith(("arith.", "math.")) and all(value in self._sources for value in op.operands):
                self._take(op)
        self._alias(generic.results[0], end.operands[0])

    def _is_broadcast_read(self, op: tensor.ExtractOp, point: dict[int, Dim]) -> bool:
        shape = self._analysis.shape(op.tensor)
        if len(shape) != len(self.shape):
            return not shape
        for axis, (value, size) in enumerate(zip(op.indices, shape)):
            own = point.get(axis, 0 if size == 1 else None)
            if own is None or self._analysis.size(value) not in (own, dims.where(dims.equal(size, 1), 0, own)):
                return False
        return True

    def build(self) -> Tensor:
        """A kernel on flat tensors, and its result in the original shape."""
        count = dims.product(self.shape)
        needed = {self._sources[value] for op in self._steps for value in op.operands} | {self._sources[self._result]}
        known: dict[SSAValue, SSAValue] = {}
        flat: dict[SSAValue, Tensor] = {}
        for argument in self._kernel.body.block.args:
            value = outer_value(self._kernel, argument)
            if not is_tensor(value):
                known[argument] = value
            elif argument in needed:
                x = Tensor(elements.dtype_of(value.type), self._analysis.shape(value), value)
                flat[argument] = reshape_by_list(x, [count]) if x.rank else x

        def element(at: Shape) -> Scalar:
            known.update({argument: read(x, at[: x.rank]).value for argument, x in flat.items()})
            for op in self._steps:
                copy = current().insert(op.clone({value: known[self._sources[value]] for value in op.operands}))
                known.update(zip(op.results, copy.results))
            return Scalar(known[self._sources[self._result]])

        y = tabulate([count], element)
        generic = y.value.owner
        assert isinstance(generic, GenericOp)
        blank = generic.outputs[0].owner
        assert isinstance(blank, Operation)
        twin = current().insert(wrap([blank, generic], generic.results))
        erase(generic)
        return reshape_by_list(Tensor(y.dtype, y.shape, twin.results[0]), self.shape)


def _branch(kernel: FusedOp, straight: _Straight, analysis: Analysis) -> None:
    (old,) = kernel.results
    uses = list(old.uses)

    def as_it_is() -> list[SSAValue]:
        return list(current().insert(kernel).results)

    with LinalgBuilder() as builder:
        assert kernel.next_op is not None
        builder.before(kernel.next_op)
        builder.location = kernel.location
        kernel.detach()
        (new,) = builder.branch(straight.condition, lambda: [cast_to_shape(straight.build().value, old.type)], as_it_is)
    analysis.record_shape(new, straight.shape)
    for use in uses:
        use.operation.operands[use.index] = new
