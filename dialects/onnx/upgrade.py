"""Old forms of ops in terms of newer ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from xdsl.dialects.builtin import NoneType
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from unspool.dialects.core.elements import DType, dtype_of
from unspool.dialects.core.errors import require
from unspool.dialects.onnx import attributes, types
from unspool.dialects.onnx.base import OnnxOp, opsets
from unspool.dialects.onnx.bookkeeping import BOOKKEEPING, OPSETS
from unspool.dialects.onnx.building import build, set_types
from unspool.dialects.onnx.constant import ConstantOp
from unspool.dialects.onnx.forms import facts
from unspool.dialects.onnx.structure import NoValueOp

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

_ALLOWZERO_SINCE = 14
_REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")
# For each old form, the attributes that became inputs, in the order of those inputs.
_MOVED: dict[str, tuple[str, ...]] = {
    **{f"Reduce{kind}": ("axes",) for kind in _REDUCTIONS},
    "Squeeze": ("axes",),
    "Unsqueeze": ("axes",),
    "Reshape": ("shape",),
    "TopK": ("k",),
    "Slice": ("starts", "ends", "axes"),
}


class _Conversion:
    """Builds, in front of an op, what it is at the opset in which its form ends."""

    def __init__(self, op: OnnxOp, opset: int, goal: int) -> None:
        self.goal = goal
        self.op = op
        self.inputs = op.inputs
        self.given = {name: value for name, value in op.python_attributes().items() if name != "consumed_inputs"}
        self.opsets = {**opsets(op), "": opset}
        self.made: list[OnnxOp] = []

    def _insert(self, new: Operation) -> Sequence[SSAValue]:
        new.location = self.op.location
        Rewriter.insert_op(new, InsertPoint.before(self.op))
        return new.results

    def constant(self, value: ArrayLike | None, dtype: DTypeLike = np.int64) -> SSAValue | None:
        return None if value is None else self._insert(ConstantOp.of(np.array(value).astype(dtype)))[0]

    def emit(self, op_type: str, *inputs: SSAValue | None, results: int = 1, **given: object) -> SSAValue:
        present = list(inputs)
        while present and present[-1] is None:
            present.pop()
        operands = [self._insert(NoValueOp())[0] if value is None else value for value in present]
        self.made.append(new := build(op_type, operands, given, opsets=self.opsets, results=results))
        return self._insert(new)[0]

    def same(self, *inputs: SSAValue | None, op_type: str | None = None) -> None:
        """The op itself, with the attributes that are left."""
        self.emit(op_type or self.op.op_type, *(inputs or self.inputs), results=len(self.op.results), **self.given)

    def input(self, position: int) -> SSAValue | None:
        return self.inputs[position] if position < len(self.inputs) else None

    @property
    def dtype(self) -> DType:
        return dtype_of(self.op.operands[0].type)

    def rank(self, position: int) -> int:
        shape = types.shape_of(self.op.operands[position].type)
        require(shape is not None, "the rank of an input is unknown")
        return len(shape or ())


def _move_attributes(step: _Conversion) -> None:
    moved = [step.given.pop(name, None) for name in _MOVED[step.op.op_type]]
    step.same(step.inputs[0], *(step.constant([value] if isinstance(value, int) else value) for value in moved))


def _clip(step: _Conversion) -> None:
    if step.op.version < 6:
        return step.same()
    with np.errstate(over="ignore"):
        step.same(step.inputs[0], *[step.constant(step.given.pop(name), step.dtype) for name in ("min", "max")])


def _pad(step: _Conversion) -> None:
    require(step.op.version > 1, "the order of its paddings is not specified")
    step.same(step.inputs[0], step.constant(step.given.pop("pads")), step.constant(step.given.pop("value"), step.dtype))


def _split(step: _Conversion) -> None:
    if 2 <= step.op.version < 13:
        return step.same(step.inputs[0], step.constant(step.given.pop("split", None)))
    if step.op.version >= 13 and step.input(1) is None:
        step.given["num_outputs"] = len(step.op.results)
    step.same()


def _softmax(step: _Conversion) -> None:
    """The old form works on all the axes from `axis` on, as one."""
    x = step.op.operands[0]
    axis = step.given["axis"]
    if axis in (-1, len(types.shape_of(x.type) or ()) - 1):
        return step.same()
    rows = step.emit(step.op.op_type, step.emit("Flatten", x, axis=axis), axis=-1)
    shape = step.emit("Shape", x)
    sizes = types.shape_of(x.type)
    # A 0 in a Reshape's target copies the size of `rows`, which is right only for a first axis that was left as it is.
    if sizes is not None and all(size > 0 for size in sizes[1 if axis == 1 else 0 :]):
        step.emit("Reshape", rows, shape)
    elif step.goal >= _ALLOWZERO_SINCE:
        step.opsets[""] = _ALLOWZERO_SINCE
        step.emit("Reshape", rows, shape, allowzero=1)
    else:
        # This has the elements of `rows`, the rank of `x`, and a 0 to copy wherever `x` has one.
        flat = step.emit("Reshape", rows, step.constant([-1]))
        step.emit("Reshape", step.emit("Expand", flat, step.emit("Min", shape, step.constant(1))), shape)


def _dropout(step: _Conversion) -> None:
    step.given.pop("is_test", None)
    require(all(not mask.uses for mask in step.op.results[1:]) or step.op.version >= 10, "its mask changed its type")
    if step.op.version >= 10:
        return step.same(step.inputs[0], step.constant(step.given.pop("ratio"), np.float32))
    step.same()


def _upsample(step: _Conversion) -> None:
    require(step.op.version >= 7, "its modes are not specified")
    if step.op.version < 9:
        return step.same(step.inputs[0], step.constant(step.given.pop("scales"), np.float32))
    if step.goal == 10:
        return step.same(op_type="Resize")
    # Straight to the form that can say it rounds down, which holds because Upsample never shrinks.
    step.opsets[""] = 11
    step.given |= {"nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
    step.same(step.inputs[0], step.constant([], np.float32), step.inputs[1], op_type="Resize")


def _resize(step: _Conversion) -> None:
    if step.op.version == 10:
        if step.given["mode"] == "nearest":
            # The old form rounds down where it enlarges, and up where it shrinks.
            scales = step.op.operands[1].owner
            known = scales.array if isinstance(scales, ConstantOp) else np.array([0, 2])
            require((known >= 1).all() or (known <= 1).all(), "its scales are not known to all enlarge or all shrink")
            step.given["nearest_mode"] = "floor" if (known >= 1).all() else "ceil"
        step.given["coordinate_transformation_mode"] = "asymmetric"
        return step.same(step.inputs[0], step.constant([], np.float32), step.inputs[1])
    require(step.given["coordinate_transformation_mode"] != "tf_half_pixel_for_nn", "its coordinate mode is gone")
    step.same(*(None if value and types.shape_of(value.type) == (0,) else value for value in step.inputs))


def _grid_sample(step: _Conversion) -> None:
    step.given["mode"] = step.given["mode"].removeprefix("bi")
    step.same()


def _roi_align(step: _Conversion) -> None:
    step.given["coordinate_transformation_mode"] = "output_half_pixel"
    step.same()


def _dft(step: _Conversion) -> None:
    step.same(step.inputs[0], step.input(1), step.constant(step.given.pop("axis")))


def _group_normalization(step: _Conversion) -> None:
    x = step.inputs[0]
    groups = step.constant([step.given["num_groups"]])
    repeats = step.emit("Div", step.emit("Shape", x, start=1, end=2), groups)
    table = step.emit("Concat", groups, repeats, axis=0)

    def per_channel(value: SSAValue | None) -> SSAValue:
        column = step.emit("Unsqueeze", value, step.constant([1]))
        return step.emit("Reshape", step.emit("Expand", column, table), step.constant([-1]))

    step.same(x, *map(per_channel, step.inputs[1:]))


def _batch_normalization(step: _Conversion) -> None:
    require(len(step.op.results) == 1, "it has the outputs of training")
    require(step.given.pop("spatial", 1), "its statistics are per element")
    step.given.pop("is_test", None)
    step.same()


def _aligned(step: _Conversion, axis: int) -> SSAValue | None:
    """The second input, with the trailing axes that make it broadcast from `axis` on."""
    added = list(range(step.rank(1), step.rank(0) - axis))
    if not added or not step.rank(1):
        return step.inputs[1]
    return step.emit("Unsqueeze", step.inputs[1], axes=added)


def _prelu(step: _Conversion) -> None:
    per_channel = step.op.version == 6 and step.rank(1) == 1
    step.same(step.inputs[0], _aligned(step, 1) if per_channel else step.inputs[1])


def _one_hot(step: _Conversion) -> None:
    """A negative index used to select nothing, as the depth itself does."""
    indices, depth = (step.emit("Cast", value, to=7) for value in step.inputs[:2])
    negative = step.emit("Less", indices, step.constant(0))
    step.same(step.emit("Where", negative, step.emit("Reshape", depth, step.constant([])), indices), *step.inputs[1:])


def _unchanged(step: _Conversion) -> None:
    """Forms that differ only in attributes that said nothing, or in how broadcasting was asked for."""
    op = step.op
    require(not op.regions and op.op_type not in ("Tile", "Cast"), "its old form has no equivalent")
    if "broadcast" in step.given and step.opsets[""] >= 7:
        axis = step.given.pop("axis", None)
        if step.given.pop("broadcast") and axis is not None:
            return step.same(step.inputs[0], _aligned(step, axis % step.rank(0)))
    step.given.pop("output_sequence", None)
    if step.given.get("direction") == "foward":  # sic, the first GRU's default
        step.given["direction"] = "forward"
    if isinstance(p := step.given.get("p"), float):
        require(p.is_integer(), "its p is not a whole number")
        step.given["p"] = int(p)
    step.same()


_RULES: dict[str, Callable[[_Conversion], None]] = {
    **dict.fromkeys(_MOVED, _move_attributes),
    **dict.fromkeys(("Softmax", "LogSoftmax", "Hardmax"), _softmax),
    "BatchNormalization": _batch_normalization,
    "Clip": _clip,
    "DFT": _dft,
    "Dropout": _dropout,
    "GridSample": _grid_sample,
    "GroupNormalization": _group_normalization,
    "OneHot": _one_hot,
    "PRelu": _prelu,
    "Pad": _pad,
    "Resize": _resize,
    "RoiAlign": _roi_align,
    "Scatter": lambda step: step.same(op_type="ScatterElements"),
    "Split": _split,
    "Upsample": _upsample,
}


def upgrade(op: OnnxOp, opset: int, goal: int) -> list[OnnxOp]:
    """Replace `op` by what it is at `opset`, where its form ends on the way to `goal`. Returns the new ops."""
    step = _Conversion(op, opset, goal)
    _RULES.get(op.op_type, _unchanged)(step)
    for new in step.made:
        schema = new.schema
        assert schema is not None
        defaults = facts(schema).defaults
        for name, found in new.node_attributes().items():
            if name in defaults and name not in op.attributes and attributes.to_python(found) == defaults[name]:
                del new.attributes[name]
    last = step.made[-1]
    last.attributes |= {key: found for key, found in op.attributes.items() if key in BOOKKEEPING - {OPSETS}}
    kept = zip(op.result_types, last.result_types)
    set_types(last.results, [old if isinstance(old, NoneType) else types.refine(new, old) for old, new in kept])
    Rewriter.replace_op(op, [], last.results)
    return step.made
