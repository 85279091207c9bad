"""The `store-bfloat16` pass: a matrix product reads bfloat16 as it lies in memory, where pairs of it are multiplied.

%h = linalg.generic ... arith.truncf ...             %h = linalg.generic ... arith.truncf ...
%x = linalg.generic ins(%h) ... arith.extf ...  =>   %y = linalg.generic ins(%h, %w : bf16, bf16) ... extf, extf ...
%y = linalg.matmul ins(%x, %w : f32, f32)
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import tensor
from xdsl.dialects.builtin import ModuleOp, bf16
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Operation, SSAValue, Use
from xdsl.passes import ModulePass

from unspool.dialects import torch
from unspool.dialects.core import elements
from unspool.dialects.core.elements import BFLOAT16, FLOAT32
from unspool.dialects.core.errors import require
from unspool.dialects.kernel import Storage
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.builders.nests import Nest
from unspool.passes.builders.scalars import Scalar
from unspool.passes.builders.storage import holds
from unspool.passes.kernels.products import Factor, factors
from unspool.passes.linalg_builder.structured import read, tabulate
from unspool.passes.linalg_rewrites.editing import RESHAPES, Editor, is_constant
from unspool.passes.linalg_rewrites.generics import accesses, is_product, only_widens, rebuilt
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.dead_code import remove_dead_code
from unspool.passes.targets import processors
from unspool.passes.targets.attribute import target_of


@dataclass(frozen=True)
class StoreBfloat16(ModulePass):
    """On a processor that multiplies pairs of bfloat16, give a matrix product with constant weights such factors.

    It does so where both hold only such numbers already. If the target rounds to bfloat16, it also does where only
    such products read the data, so that the kernel which makes it stores half as much.
    """

    name = "store-bfloat16"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = target_of(op)
        if not target.has(processors.BFLOAT16):
            return
        for function in functions(op):
            editor = Editor(function, Analysis(function))
            editor.sweep(_Narrowing(editor, may_round=target.rounds_to_bfloat16).narrow_factors)
            remove_dead_code(function)


class _Narrowing:
    def __init__(self, editor: Editor, *, may_round: bool) -> None:
        self._editor = editor
        self._may_round = may_round
        self._rounded: dict[SSAValue, SSAValue] = {}

    def narrow_factors(self, editor: Editor, op: Operation) -> None:
        if not self._is_layer(op):
            return
        assert isinstance(op, LinalgStructuredOperation)
        of_data, of_weights, of_sums = accesses(op)
        source = _before_reshapes(of_data.value)
        data = _before_widening(source)
        weights = editor.analysis.tensor(of_weights.value).constant("the weights")
        require(self._may_round or (data is not None and holds(Storage.bf16, weights)), "it would have to round")
        data = data or self._round(source)

        editor.builder.forget()
        editor.builder.before(op)
        of_data = of_data._replace(value=editor.reshaped(data, editor.shape(of_data.value)))
        of_weights = of_weights._replace(value=torch.constant(weights.astype(BFLOAT16)).value)
        product = rebuilt(op, [of_data, of_weights, of_sums])
        editor.replace_op(op, product.results)
        block = product.body.block
        assert block.first_op is not None
        editor.builder.before(block.first_op)
        for position in (0, 1):
            wide = block.args[position]
            wide.replace_all_uses_with(Scalar(block.insert_arg(bf16, position)).to(FLOAT32).value)
            block.erase_arg(wide)

    def _is_layer(self, op: Operation) -> bool:
        """Whether it is a matrix product in float32 of even depth, whose second factor is constant and has columns."""
        if not is_product(op) or len(op.operands) != 3 or not is_constant(op.operands[1]):
            return False
        assert isinstance(op, LinalgStructuredOperation)
        nest = Nest(op, self._editor.analysis)
        of_data, of_weights, _ = accesses(op)
        columns = of_weights.indexing.used_dims() - of_data.indexing.used_dims()
        depths = [size for size, reduces in zip(nest.sizes, nest.reduces) if reduces and size != 1]
        is_plain = set(factors(nest) or ()) == {Factor(0, FLOAT32), Factor(1, FLOAT32)}
        return is_plain and [depth % 2 for depth in depths] == [0] and any(nest.sizes[loop] != 1 for loop in columns)

    def _round(self, value: SSAValue) -> SSAValue:
        if value not in self._rounded:
            maker = value.owner
            require(isinstance(maker, LinalgStructuredOperation), "no kernel makes it")
            require(all(map(self._is_multiplied, value.uses)), "another reader needs it in float32")
            assert isinstance(maker, Operation) and maker.next_op is not None
            self._editor.builder.forget()
            self._editor.builder.before(maker.next_op)
            x = self._editor.analysis.tensor(value)
            self._rounded[value] = tabulate(x.shape, lambda at: read(x, at).flushing_bfloat16()).value
        return self._rounded[value]

    def _is_multiplied(self, use: Use) -> bool:
        if isinstance(use.operation, RESHAPES):
            return all(map(self._is_multiplied, use.operation.results[0].uses))
        return isinstance(use.operation, tensor.DimOp) or (use.index == 0 and self._is_layer(use.operation))


def _before_reshapes(value: SSAValue) -> SSAValue:
    while isinstance(value.owner, RESHAPES):
        value = value.owner.operands[0]
    return value


def _before_widening(value: SSAValue) -> SSAValue | None:
    """The tensor of bfloat16 that `value` is widened from, if it is."""
    op = value.owner
    if not isinstance(op, LinalgStructuredOperation) or not only_widens(op):
        return None
    source, result = accesses(op)
    return (
        source.value if elements.element_of(source.value.type) == bf16 and source.indexing == result.indexing else None
    )
