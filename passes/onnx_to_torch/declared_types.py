"""Checks the result types that a text declares for `onnx` ops, before the inferred ones take their place."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType, UnknownLoc, UnrankedTensorType
from xdsl.ir import Attribute, Operation, SSAValue

from unspool.dialects import onnx, torch
from unspool.dialects.core import provenance
from unspool.dialects.core.errors import Diagnostic, Rejected
from unspool.dialects.core.walking import all_ops
from unspool.dialects.onnx.bookkeeping import NODE_NAME, OUTPUTS
from unspool.passes.onnx_to_torch.tracing import OnnxAnalysis
from unspool.passes.rewriting.diagnostics import emit_diagnostic


def require_declared_types(analysis: OnnxAnalysis) -> None:
    """A wrong type is an error, or a warning where a tool wrote it: models often declare sizes that are out of date."""
    errors = []
    for op in all_ops(analysis.function):
        if not _is_from_text(op):
            continue
        for position, reason in _faults(analysis, op):
            message = f"'{op.name}' op result #{position} {reason}"
            if OUTPUTS in op.attributes or NODE_NAME in op.attributes:
                emit_diagnostic(op, "warning", message)
            else:
                errors.append(Diagnostic(op, f"{provenance.describe(op)}: {message}"))
    if errors:
        raise Rejected("the text declares wrong types", errors)


def _is_from_text(op: Operation) -> bool:
    """The importer has inferred the types of a model's nodes itself."""
    if not isinstance(op, onnx.OnnxOp) or isinstance(op.location, UnknownLoc):
        return False
    return not any(node.op_type for node in provenance.origins(op.location))


def _inferred(analysis: OnnxAnalysis, value: SSAValue) -> TensorType | None:
    found = analysis.fact(value) if isinstance(value.type, TensorType | UnrankedTensorType) else None
    return torch.type_of(found) if isinstance(found, torch.Tensor) else None


def _contradicts(declared: Attribute | None, inferred: TensorType | None) -> bool:
    if inferred is None or not isinstance(declared, TensorType | UnrankedTensorType):
        return False
    if declared.element_type != inferred.element_type:
        return True
    if not isinstance(declared, TensorType):
        return False
    sizes = zip(declared.get_shape(), inferred.get_shape())
    has_other_size = any(a != b and DYNAMIC_INDEX not in (a, b) for a, b in sizes)
    return has_other_size or declared.get_num_dims() != inferred.get_num_dims()


def _faults(analysis: OnnxAnalysis, op: Operation) -> Iterator[tuple[int, str]]:
    if any(_contradicts(value.type, _inferred(analysis, value)) for value in op.operands):
        return  # It only follows an earlier fault.
    for position, result in enumerate(op.results):
        inferred = _inferred(analysis, result)
        if _contradicts(result.type, inferred):
            reason = f"should be {inferred}, not {result.type}"
        elif claims := [claim for claim in _returned_as(analysis, result) if _contradicts(claim, inferred)]:
            reason = f"is {inferred}, and cannot be returned as {claims[0]}"
        else:
            continue
        # Where ONNX's own inference differs from its specification, a text may follow either.
        assert isinstance(op, onnx.OnnxOp)
        if not _contradicts(analysis._types_by_onnx(op)[position], inferred):
            yield position, reason


def _returned_as(analysis: OnnxAnalysis, value: SSAValue) -> list[Attribute]:
    """`onnx.Return` lets the signature have other types than the values."""
    declared = analysis.function.function_type.outputs.data
    return [declared[use.index] for use in value.uses if isinstance(use.operation, onnx.ReturnOp)]
