"""Recipes spell each op in its newest form. In older opsets, some of its inputs are attributes."""

from __future__ import annotations

import onnx

from unspool.inspection.fuzzing.cases import Value

_REDUCTIONS = ("L1", "L2", "LogSumExp", "Max", "Mean", "Min", "SumSquare")
# For each op: the opset in which they became inputs, and the attributes that its later inputs were.
_MOVED = {
    **{f"Reduce{kind}": (18, ["axes"]) for kind in _REDUCTIONS},
    **dict.fromkeys(("ReduceSum", "Squeeze", "Unsqueeze"), (13, ["axes"])),
    "Clip": (11, ["min", "max"]),
    "Pad": (11, ["pads", "value"]),
    "Slice": (10, ["starts", "ends", "axes"]),
    "Split": (13, ["split"]),
}


def in_old_form(
    kind: str, opset: int, operands: list[Value | None], attributes: dict[str, object]
) -> tuple[list[Value | None], dict[str, object]]:
    """The operands and attributes at this opset. What it cannot express stays as it is, for ONNX Runtime to refuse."""
    since, names = _MOVED.get(kind, (0, []))
    x, *others = operands
    if opset >= since or not all(value is None or value.constant for value in others):
        return operands, attributes
    if any(value and (value.arrays[0] != 1).any() for value in others[len(names) :]):
        return operands, attributes  # A Slice with steps.
    return [x], attributes | {name: value.arrays[0].tolist() for name, value in zip(names, others) if value}


def without_later_attributes(kind: str, opset: int, attributes: dict[str, object]) -> dict[str, object]:
    """The node may then compute something else, which is as good for a test."""
    known = onnx.defs.get_schema(kind, opset).attributes if onnx.defs.has(kind, opset) else {}
    return {name: value for name, value in attributes.items() if name in known}
