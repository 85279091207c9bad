"""What the rewrites of one function share: its analysis, a builder, and the way to replace an op."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from xdsl.dialects import arith, func, tensor
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType
from xdsl.dialects.linalg.ops import FillOp
from xdsl.ir import Operation, SSAValue

from unspool.dialects.core import elements
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.errors import Refusal
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis, own_symbols
from unspool.passes.builders.scalars import Scalar
from unspool.passes.drivers.conversion import cast_to_shape
from unspool.passes.drivers.dead_code import erase
from unspool.passes.torch_to_linalg.structured import LinalgBuilder, empty, filled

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


class Editor:
    def __init__(self, function: func.FuncOp, analysis: Analysis | None = None) -> None:
        self.function = function
        self.analysis = analysis or Analysis(function)
        self.builder = LinalgBuilder()

    def sweep(self, *rules: Callable[[Editor, Operation], None]) -> None:
        """Show each rule every statement, in order. A rule replaces the op, returns, or refuses before any change."""
        for rule in rules:
            self.builder.forget()
            with self.builder:
                for op in statements(self.function):
                    try:  # noqa: SIM105  (a context manager for each op costs more than most rules do)
                        rule(self, op)
                    except Refusal:
                        pass

    def shape(self, value: SSAValue) -> Shape:
        return self.analysis.shape(value)

    def replace(self, op: Operation, values: Sequence[SSAValue | Tensor]) -> None:
        """The builder must stand in front of `op`."""
        for old, new in zip(op.results, values, strict=True):
            self.replace_value(old, new.value if isinstance(new, Tensor) else new)
        erase(op)

    def replace_value(self, old: SSAValue, new: SSAValue) -> None:
        new = cast_to_shape(new, old.type)
        if isinstance(old.type, TensorType) and not is_constant(new):
            self._pass_on_sizes(old, new)
        old.replace_all_uses_with(new)

    def _pass_on_sizes(self, old: SSAValue, new: SSAValue) -> None:
        """Sizes that could only be found by asking `old` are now found by asking `new`."""
        known = self.analysis.known(old)
        if isinstance(known, Tensor):
            for symbol in own_symbols(known):
                symbol.source = new, symbol.source[1]
            self.analysis.record_shape(new, known.shape)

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
