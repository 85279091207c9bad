"""What the rewrites of one function share: its analysis, a builder, and the way to replace an op."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from xdsl.dialects import arith, func, tensor
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.dialects.linalg.ops import FillOp
from xdsl.ir import Block, Operation, SSAValue

from unspool.dialects.core import elements
from unspool.dialects.core.builder import cast_to_shape
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.errors import Refusal
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_builder.structured import LinalgBuilder, empty, filled
from unspool.passes.rewriting.dead_code import erase
from unspool.passes.rewriting.driver import Rewriter, Rule, RuleSet

RESHAPES = (tensor.CollapseShapeOp, tensor.ExpandShapeOp, tensor.ReshapeOp, tensor.CastOp)


def statements(root: Operation) -> Iterator[Operation]:
    """The ops of a function and of its control flow, in order, but for those that are erased meanwhile."""
    for block in (block for region in root.regions for block in region.blocks):
        for op in list(block.ops):
            if op.parent is not None:
                yield op
            if op.parent is not None and op.name.startswith("scf."):
                yield from statements(op)


def is_constant(value: SSAValue) -> bool:
    op = value.owner
    return isinstance(op, arith.ConstantOp) and isinstance(op.value, DenseIntOrFPElementsAttr)


class Editor(Rewriter):
    """Rewrites linalg. Its rules edit bodies and operands in place, so each is shown every statement once."""

    def __init__(self, function: func.FuncOp, analysis: Analysis) -> None:
        super().__init__(function, RuleSet(), analysis, LinalgBuilder())

    def blocks_of(self, op: Operation) -> Iterable[Block]:
        return super().blocks_of(op) if op is self.function or op.name.startswith("scf.") else ()

    def sweep(self, *rules: Callable[[Editor, Operation], None]) -> None:
        """Show each rule every statement, in order. A rule replaces the op, returns, or refuses before any change."""
        for rule in rules:
            self.builder.forget()
            with self.active():
                for op in self.statements(self.function):
                    try:
                        rule(self, op)
                    except Refusal as reason:
                        self.declined(Rule(rule.__name__, rule), op, reason)

    def shape(self, value: SSAValue) -> Shape:
        return self.analysis.shape(value)

    def replace_op(self, op: Operation, values: Sequence[SSAValue | Tensor]) -> None:
        """The builder must stand in front of `op`."""
        for old, new in zip(op.results, values, strict=True):
            self.replace(old, new.value if isinstance(new, Tensor) else new)
        erase(op)

    def replace(self, old: SSAValue, new: SSAValue) -> None:
        new = cast_to_shape(new, old.type)
        if isinstance(known := self.analysis.known(old), Tensor) and not is_constant(new):
            self.analysis.record_shape(new, known.shape)
        self.analysis.pass_on(old, new)
        old.replace_all_uses_with(new)

    def reshaped(self, value: SSAValue, shape: Sequence[Dim]) -> SSAValue:
        """`value` in another shape. Reshapes that led to it are undone, and a uniform tensor is made anew."""
        while self.shape(value) != tuple(shape) and isinstance(op := value.owner, RESHAPES):
            value = op.operands[0]
        if self.shape(value) == tuple(shape):
            return value
        dtype = elements.dtype_of(value.type)
        if isinstance(value.owner, tensor.EmptyOp):
            result = empty(shape, dtype).value
        elif isinstance(fill := value.owner, FillOp) and fill.inputs[0].type == elements.element_of(value.type):
            result = filled(shape, Scalar(fill.inputs[0], dtype)).value
        else:
            result = self.analysis.tensor(value).reshape(*shape).value
        if not is_constant(result):
            self.analysis.record_shape(result, shape)
        return result
