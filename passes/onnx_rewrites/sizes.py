"""Shape computations that the shape analysis has made needless."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import TensorType

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import INT64
from unspool.dialects.core.errors import Refusal, require
from unspool.passes.onnx_rewrites.building import has_op, op
from unspool.passes.onnx_rewrites.nodes import Node, Value, match
from unspool.passes.onnx_rewrites.registry import rewrites
from unspool.passes.onnx_rewrites.rewriter import rewriter


def constant_target(source: Shape, shape: Shape) -> list[int] | None:
    """The target of a Reshape from `source` to `shape`, with 0 for a size that is copied and -1 for what is left."""
    unknown = [axis for axis, size in enumerate(shape) if not isinstance(size, int)]
    left = [axis for axis in unknown if source[axis : axis + 1] != (shape[axis],)]
    # Nothing can be inferred beside a size that might be 0.
    beside_empty = left and any(dims.bounds(shape[axis])[0] < 1 for axis in unknown if axis != left[0])
    if len(left) > 1 or beside_empty or 0 in shape:
        return None
    return [size if isinstance(size, int) else -1 if axis in left else 0 for axis, size in enumerate(shape)]


def reshape_to(x: Value, target: Sequence[int], shape: Shape) -> Value:
    y = op.Reshape(x, shape=list(target))
    require(y.shape == shape, "the sizes could no longer be proved")
    return y


@rewrites("Reshape")
def fold_reshape_target(reshape: Node) -> Value:
    """A target that is computed from sizes becomes a constant, with 0 and -1 for the sizes that are unknown."""
    x = reshape.inputs[0]
    computed = reshape.input(1)
    match(computed is not None and computed.array is None, "the target is constant")
    assert computed is not None
    if (entries := computed.sizes) is None:
        raise Refusal("the target depends on more than sizes")
    shape = reshape.output.shape
    target = constant_target(x.shape, shape) or _with_copies(entries, x.shape)
    require(target, "the target has unknown sizes that 0 and -1 cannot stand for")
    assert target is not None
    return reshape_to(x, target, shape)


def _with_copies(entries: Sequence[Dim], source: Shape) -> list[int] | None:
    """The node's own target, its -1 included, with 0 for each unknown size that the input has in the same place."""
    kept = [
        0 if not isinstance(size, int) and source[at : at + 1] == (size,) else size for at, size in enumerate(entries)
    ]
    return kept if dims.is_static(*kept) and 0 not in entries else None  # type: ignore[return-value]


@rewrites("Expand")
def fold_expand_target(expand: Node) -> Value:
    """A target that is computed from sizes becomes a constant, with 1 for each unknown size that the input has."""
    x, computed = expand.inputs
    match(computed.array is None, "the target is constant")
    shape = expand.output.shape
    padded = (1,) * (len(shape) - x.rank) + x.shape
    target = [1 if size == own else size for size, own in zip(shape, padded)]
    require(dims.is_static(*target), "an axis is expanded to a size that is unknown")
    return op.Expand(x, target)


@rewrites("Shape", "Gather", "Slice", "Concat", "Unsqueeze", "Reshape")
def read_sizes_from_input(node: Node) -> Value:
    """Sizes that are those of a graph input are read from there, which frees the values they were read from."""
    match(node.output.dtype == INT64 and node.output.rank == 1, "it does not compute a list of sizes")
    sizes = node.output.sizes
    arguments = rewriter().function.args
    match(sizes and not dims.is_static(*sizes), "it does not compute unknown sizes")
    match(node.op_type != "Shape" or node.inputs[0].ssa not in arguments, "it reads an input already")
    assert sizes is not None
    for x in (Value(argument) for argument in arguments if isinstance(argument.type, TensorType)):
        if x.shape == sizes:
            return op.Shape(x)
        for start in range(x.rank if has_op("Shape", "start") else 0):
            if x.shape[start : start + len(sizes)] == sizes:
                return op.Shape(x, start=start, end=start + len(sizes))
    raise Refusal("no input has these sizes in a row that the opset's Shape can read")
