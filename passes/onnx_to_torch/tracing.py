"""The shape analysis of `onnx` ops. An op's lowering is its shape rule: it is run by a builder that builds nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType
from xdsl.ir import Operation, SSAValue

from unspool.dialects import dims, elements, onnx, torch
from unspool.dialects.errors import Refusal
from unspool.dialects.torch import Tensor
from unspool.passes.analysis import Analysis
from unspool.passes.onnx_to_torch.registry import lower_op

_LONGEST_SHAPE_OPERAND = 64


class OnnxAnalysis(Analysis):
    """Where an op has no lowering, ONNX's own inference gives what it can."""

    def _needs(self, value: SSAValue) -> Iterator[SSAValue]:
        if isinstance(op := value.owner, Operation):
            for inner in op.walk():
                yield from (operand for operand in inner.operands if inner is op or not op.is_ancestor(operand.owner))

    def _lookup(self, value: SSAValue) -> Any:
        if isinstance(found := self.fact(value), Refusal):
            raise Refusal(str(found))
        return found

    def infer(self, op: Operation) -> Any:
        if not isinstance(op, onnx.OnnxOp):
            return super().infer(op)
        try:
            with torch.Tracer(unconditional=op.parent_op() is self.function):
                return tuple(lower_op(op, self._lookup))
        except Refusal:
            return tuple(map(_from_type, self._types_by_onnx(op)))

    def _types_by_onnx(self, op: onnx.OnnxOp) -> list[Any]:
        facts = [self.fact(value) for value in op.operands]
        types = [torch.type_of(x) if isinstance(x, Tensor) else value.type for x, value in zip(facts, op.operands)]
        constants = {
            position: x.array
            for position, x in enumerate(facts)
            if isinstance(x, Tensor) and x.array is not None and x.array.size <= _LONGEST_SHAPE_OPERAND
        }
        return onnx.infer_types(op, types, constants)

    def _merge_with_type(self, value: SSAValue, fact: Any) -> Any:
        if fact is None or not isinstance(value.owner, onnx.OnnxOp):
            return super()._merge_with_type(value, fact)
        return Tensor(fact.dtype, fact.shape, value, fact.content) if isinstance(fact, Tensor) else fact


def _from_type(found: Any) -> Tensor | None:
    if not isinstance(found, TensorType):
        return None
    shape = [dims.Symbol("unknown").dim if size == DYNAMIC_INDEX else size for size in found.get_shape()]
    return Tensor(elements.dtype_of(found), shape)
