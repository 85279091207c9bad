"""The shape analysis of `onnx` ops. An op's lowering is its shape rule: it is run by a builder that builds nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType
from xdsl.ir import Attribute, Operation, SSAValue

from unspool.dialects import onnx, torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.errors import Invalid, Refusal
from unspool.dialects.core.kept import KEPT
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis, Fact, Inferred, Shaped
from unspool.passes.functions.decompositions import FOLDS
from unspool.passes.onnx_to_torch.registry import lower_op

_LONGEST_SHAPE_OPERAND = 64


class OnnxAnalysis(Analysis):
    """Where an op has no lowering, ONNX's own inference gives what it can."""

    def __init__(self, function: func.FuncOp) -> None:
        super().__init__(function)
        self._invalid: set[Operation] = set()

    def is_valid(self, op: Operation) -> bool:
        """False if the op's lowering finds that it breaks its specification."""
        self.fact(op.results[0])
        return op not in self._invalid

    def _needs(self, value: SSAValue) -> Iterator[SSAValue]:
        if isinstance(op := value.owner, Operation):
            for inner in op.walk():
                yield from (operand for operand in inner.operands if inner is op or not op.is_ancestor(operand.owner))

    def _lookup(self, value: SSAValue) -> Fact:
        if isinstance(found := self.fact(value), Refusal):
            raise Refusal(str(found))
        return found

    def infer(self, op: Operation) -> Inferred | tuple[Inferred, ...]:
        if not isinstance(op, onnx.OnnxOp):
            return super().infer(op)
        try:
            with torch.Tracer(FOLDS):
                found = tuple(lower_op(op, self._lookup))
        except Refusal as refusal:
            # The fault of a subgraph may lie in a branch that is never taken.
            if isinstance(refusal, Invalid) and not op.regions:
                self._invalid.add(op)
            return tuple(map(_from_type, self._types_by_onnx(op)))
        if op.is_random or KEPT in op.attributes:
            return tuple(Tensor(x.dtype, x.shape) if isinstance(x, Tensor) else None for x in found)
        return found

    def _types_by_onnx(self, op: onnx.OnnxOp) -> Sequence[Attribute | None]:
        facts = [self.fact(value) for value in op.operands]
        types = [torch.type_of(x) if isinstance(x, Tensor) else value.type for x, value in zip(facts, op.operands)]
        constants = {
            position: x.array
            for position, x in enumerate(facts)
            if isinstance(x, Tensor) and x.array is not None and x.array.size <= _LONGEST_SHAPE_OPERAND
        }
        return onnx.infer_types(op, types, constants)

    def _merge_with_type(self, value: SSAValue, fact: Inferred) -> Fact:
        if fact is None or isinstance(fact, Shaped) or not isinstance(value.owner, onnx.OnnxOp):
            return super()._merge_with_type(value, fact)
        if not isinstance(fact, Tensor):
            return fact
        shape = [dims.Symbol("unknown").dim if dims.is_too_deep(size) else size for size in fact.shape]
        return Tensor(fact.dtype, shape, value, fact.content)


def _from_type(found: Attribute | None) -> Tensor | None:
    if not isinstance(found, TensorType):
        return None
    shape = [dims.Symbol("unknown").dim if size == DYNAMIC_INDEX else size for size in found.get_shape()]
    return Tensor(elements.dtype_of(found), shape)
