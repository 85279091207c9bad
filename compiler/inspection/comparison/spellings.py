"""One spelling for what ONNX can say in several equally good ways, so that two models can be compared."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from unspool.dialects import onnx
from unspool.dialects.core import dims
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import Refusal, require
from unspool.passes.onnx_rewrites.arithmetic import reduced_axes
from unspool.passes.onnx_rewrites.broadcasting import BROADCASTS_SINCE, without_leading_ones
from unspool.passes.onnx_rewrites.chains import RESHAPES, keeps_order, permutation, slices
from unspool.passes.onnx_rewrites.identities import is_filled_with
from unspool.passes.onnx_rewrites.nodes import Node, Value

if TYPE_CHECKING:
    from unspool.dialects.onnx.attributes import AttributeValues

_WINDOWED = ("Conv", "ConvTranspose", "MaxPool", "AveragePool", "LpPool", "MaxUnpool")
_MIRRORED = {"Greater": "Less", "GreaterOrEqual": "LessOrEqual"}
# Their axis counts among the output's axes, not the first input's.
_AXIS_OF_OUTPUT = ("OneHot", "ConcatFromSequence")


@dataclass(frozen=True, eq=False)
class Weight:
    """A constant operand, perhaps seen transposed or without leading sizes of 1."""

    value: Value
    array: Array


@dataclass
class Spelling:
    op_type: str
    attributes: AttributeValues
    operands: list[Value | Weight | None]


def spell(node: Node) -> Spelling:
    operands: list[Value | Weight | None] = [node.input(position) for position in range(len(node.op.operands))]
    found = Spelling(".".join(filter(None, (node.op.domain, node.op_type))), dict(node.attributes), operands)
    if not node.op.domain:
        for step in (_shapes, _axes, _window, _gemm, _operands):
            # What the analysis does not know stays as it was written.
            with suppress(Refusal):
                step(node, found)
    while found.operands and found.operands[-1] is None:
        found.operands.pop()
    return found


def _size(size: dims.Dim) -> int | str:
    """A size in terms of the inputs' sizes, whatever the order in which the analysis met them."""
    if isinstance(size, int):
        return size
    sources = [symbol.source for symbol in dims.symbols(size)]
    from_inputs = all(isinstance(s, tuple) and not isinstance(s[0].owner, onnx.OnnxOp) for s in sources)
    require(from_inputs, "the size depends on data")
    terms = (
        [str(factor)] * (factor != 1 or not atoms) + sorted(map(repr, atoms)) for atoms, factor in size.terms.items()
    )
    return " + ".join(sorted(map("*".join, terms)))


def _shapes(node: Node, found: Spelling) -> None:
    if node.op_type in (*RESHAPES, "Expand") or (node.op_type == "Transpose" and keeps_order(node)):
        found.attributes = {"shape": tuple(map(_size, node.output.shape))}
        found.op_type = "Expand" if node.op_type == "Expand" else "Reshape"
        found.operands = found.operands[:1]
    elif node.op_type == "Transpose":
        found.attributes = {"perm": tuple(permutation(node))}
    elif node.op_type == "Slice":
        kept = {}
        shape = node.inputs[0].shape
        for axis, (start, end, step) in sorted(slices(node).items()):
            if isinstance(size := shape[axis], int) and step > 0:
                start, end, step = slice(start, end, step).indices(size)
            if (start, end, step) != (0, size, 1):
                kept[axis] = start, min(end, dims.MAX_SIZE), step
        found.attributes = {"ranges": tuple(kept.items())}
        found.operands = found.operands[:1]


def _axes(node: Node, found: Spelling) -> None:
    if node.op_type.startswith("Reduce"):
        found.attributes = {"axes": tuple(reduced_axes(node)), "keepdims": node.keepdims}
        found.operands = found.operands[:1]
    elif isinstance(axis := found.attributes.get("axis"), int) and axis < 0:
        found.attributes["axis"] = axis + (node.output if node.op_type in _AXIS_OF_OUTPUT else node.inputs[0]).rank


def _window(node: Node, found: Spelling) -> None:
    if node.op_type in _WINDOWED:
        if node.op_type.startswith("Conv"):
            found.attributes.pop("kernel_shape", None)
        if found.attributes.get("auto_pad") == "VALID":
            found.attributes["auto_pad"] = "NOTSET"
        for name, default in (("strides", 1), ("dilations", 1), ("pads", 0), ("output_padding", 0)):
            if set(found.attributes.get(name, ())) <= {default}:
                found.attributes.pop(name, None)
    has_bias = node.op_type in ("Conv", "ConvTranspose", "Gemm", "LayerNormalization") and node.input(2)
    if has_bias and is_filled_with(node.inputs[2], 0):
        found.operands[2] = None


def _gemm(node: Node, found: Spelling) -> None:
    if node.op_type != "Gemm":
        return
    if node.transB and (array := node.inputs[1].array) is not None:
        found.operands[1] = Weight(node.inputs[1], array.T)
        found.attributes["transB"] = 0
    if not any(found.operands[2:]):
        found.attributes["beta"] = 1.0
        if found.attributes == {"alpha": 1, "beta": 1, "transA": 0, "transB": 0}:
            found.op_type = "MatMul"
            found.attributes = {}


def _operands(node: Node, found: Spelling) -> None:
    if node.op_type in _MIRRORED:
        found.op_type = _MIRRORED[node.op_type]
        found.operands = found.operands[::-1]
    if node.op_type == "Sum" and len(found.operands) == 2:
        found.op_type = "Add"
    if node.op_type in BROADCASTS_SINCE and any(x.array is None and x.rank == node.output.rank for x in node.inputs):
        for position, x in enumerate(found.operands):
            if isinstance(x, Value) and x.array is not None and (node.op_type != "Gemm" or position == 2):
                found.operands[position] = Weight(x, x.array.reshape(without_leading_ones(x.array.shape)))
