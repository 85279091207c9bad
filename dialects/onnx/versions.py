"""Bringing all the ops of a module to one opset."""

from __future__ import annotations

from collections.abc import Mapping

from onnx import helper
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from unspool.dialects.core import provenance
from unspool.dialects.core.errors import Diagnostic, Refusal, Rejected, UnspoolError, require
from unspool.dialects.onnx import attributes
from unspool.dialects.onnx.base import OnnxOp, opsets_attribute, recorded_opsets
from unspool.dialects.onnx.bookkeeping import OPSETS
from unspool.dialects.onnx.constant import ConstantOp
from unspool.dialects.onnx.forms import NEWEST
from unspool.dialects.onnx.upgrade import upgrade

# Text that records no opset gets the oldest that it fits, which most runtimes load, but not one older than this.
_USUAL_OPSET = 13
_REMOVED = {"Upsample": 10, "Scatter": 11}


def _lifetime(op: OnnxOp) -> range:
    assert op.form is not None
    return range(op.form.opsets.start, min(op.form.opsets.stop, _REMOVED.get(op.op_type, 1 << 62)))


def _standard_ops(root: Operation) -> list[OnnxOp]:
    found = (op for op in root.walk() if isinstance(op, OnnxOp) and not isinstance(op, ConstantOp))
    return [op for op in found if op.form is not None and not op.domain]


def first_opset(op: OnnxOp) -> int:
    """The oldest opset that can express a standard op."""
    assert op.form is not None
    for schema in op.form.schemas:
        try:
            op.check(schema)
        except Refusal:
            continue
        # ONNX's checker refuses a deprecated schema, so the op must go on to its next form.
        return _lifetime(op).stop if schema.deprecated else int(schema.since_version)
    return op.version


def consistent_opset(module: ModuleOp) -> int:
    """The module's opset, unless an op needs a newer one. Without one, the opset that needs the fewest conversions."""
    ops = _standard_ops(module)
    if (recorded := recorded_opsets(module).get("")) is not None:
        foreign = [op for op in ops if OPSETS in op.attributes or recorded < _lifetime(op).start]
        return max([recorded, *map(first_opset, foreign)])
    last = min((_lifetime(op).stop - 1 for op in ops), default=_USUAL_OPSET)
    return max([min(last, _USUAL_OPSET), *map(first_opset, ops)])


def is_at_opset(module: ModuleOp, opset: int) -> bool:
    return all(opset in _lifetime(op) for op in _standard_ops(module))


def raise_opset(module: ModuleOp, opset: int) -> None:
    """Bring every standard op to its form in `opset`, and record that on the module."""
    recorded = recorded_opsets(module)
    if not (least := recorded.get("", 1)) <= opset <= NEWEST[""]:
        raise UnspoolError(f"the opset must be from {least} to {NEWEST['']}, not {opset}")
    refused = []
    pending = _standard_ops(module)
    while pending:
        op = pending.pop()
        try:
            require(opset >= _lifetime(op).start, "it is newer than that")
            if opset not in _lifetime(op):
                pending += upgrade(op, _lifetime(op).stop, opset)
            elif recorded:
                op.check(op.form.at(opset) if op.form else None)
            op.attributes.pop(OPSETS, None)
        except Refusal as error:
            refused.append(Diagnostic(op, f"{provenance.describe(op)}: {error}"))
    if refused:
        raise Rejected(f"cannot convert the model to opset {opset}", refused[::-1])
    module.attributes[OPSETS] = opsets_attribute({**recorded, "": opset})
    if (version := module.attributes.get("onnx.ir_version")) is not None:
        needed = max(attributes.to_python(version), least_ir_version({"": opset}))
        module.attributes["onnx.ir_version"] = attributes.from_python(needed)


def least_ir_version(versions: Mapping[str, int]) -> int:
    known = helper.OP_SET_ID_VERSION_MAP.items()
    return max([3, *(ir for (domain, version), ir in known if domain == "ai.onnx" and version <= versions.get("", 1))])
