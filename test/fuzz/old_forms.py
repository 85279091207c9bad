"""Recipes spell each op in its newest form. In older opsets, some of its inputs are attributes."""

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


def in_old_form(kind, opset, operands, attributes):
    """The operands and attributes at this opset. What it cannot express stays as it is, for ONNX Runtime to refuse."""
    since, names = _MOVED.get(kind, (0, []))
    x, *others = operands
    if opset >= since or not all(value is None or value.constant for value in others):
        return operands, attributes
    if any((value.arrays[0] != 1).any() for value in others[len(names) :]):
        return operands, attributes  # a Slice with steps
    return [x], attributes | {name: value.arrays[0].tolist() for name, value in zip(names, others) if value}
