"""Chains of ops that only move or convert elements, merged where that is exact."""

from __future__ import annotations

import ml_dtypes
import numpy as np

from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.elements import BOOL, DType
from unspool.dialects.core.errors import Refusal, require
from unspool.passes.onnx_rewrites.building import op, rebuilt
from unspool.passes.onnx_rewrites.nodes import Node, Value, match, require_no_other_use
from unspool.passes.onnx_rewrites.registry import rewrites
from unspool.passes.onnx_rewrites.sizes import constant_target, reshape_to

RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")


def permutation(transpose: Node) -> list[int]:
    order = list(reversed(range(transpose.inputs[0].rank)) if transpose.perm is None else transpose.perm)
    require(sorted(order) == list(range(len(order))), "perm is not a permutation")
    return order


def keeps_order(node: Node) -> bool:
    """Whether a reshape or a Transpose leaves the elements in their order, as one that only moves sizes of 1 does."""
    if node.op_type != "Transpose":
        return True
    moved = [axis for axis in permutation(node) if node.inputs[0].shape[axis] != 1]
    return moved == sorted(moved)


def _added_ones(short: Shape, long: Shape) -> list[int] | None:
    """The axes of `long` that are all it has beyond `short`, if they have size 1."""
    added: list[int] = []
    for axis, size in enumerate(long):
        if short[axis - len(added) :][:1] != (size,):
            added.append(axis)
    return added if len(short) + len(added) == len(long) and all(long[axis] == 1 for axis in added) else None


def reshaped(x: Value, shape: Shape) -> Value | None:
    """`x` in this shape, by at most one node that needs no sizes at run time."""
    if x.shape == shape:
        return x
    if axes := _added_ones(x.shape, shape):
        return op.Unsqueeze(x, axes=axes)
    if axes := _added_ones(shape, x.shape):
        return op.Squeeze(x, axes=axes)
    if (target := constant_target(x.shape, shape)) is not None:
        return reshape_to(x, target, shape)
    cuts = [axis for axis in range(x.rank + 1) if (dims.product(x.shape[:axis]), dims.product(x.shape[axis:])) == shape]
    return op.Flatten(x, axis=cuts[0]) if cuts else None


@rewrites(*RESHAPES, "Transpose")
def merge_reshapes(outer: Node) -> Value:
    """Two nodes in a row that only change the shape are one, or none."""
    inner = outer.inputs[0].producer(*RESHAPES, "Transpose")
    match(keeps_order(outer) and keeps_order(inner), "a Transpose reorders the elements")
    x = inner.inputs[0]
    target = outer.input(1)
    if outer.op_type == "Reshape" and target and (outer.get("allowzero") or _copies_nothing(target)):
        return rebuilt(outer, [x, target])
    if (y := reshaped(x, outer.output.shape)) is None:
        raise Refusal("no single node gives this shape without computing sizes")
    return y


def _copies_nothing(target: Value) -> bool:
    return target.sizes is not None and all(dims.equal(size, 0) == 0 for size in target.sizes)


@rewrites("Transpose")
def merge_transposes(outer: Node) -> Value:
    """Two permutations are one."""
    inner = outer.inputs[0].producer("Transpose")
    require(len(permutation(inner)) == len(permutation(outer)), "the two differ in rank")
    order = [permutation(inner)[axis] for axis in permutation(outer)]
    return inner.inputs[0] if order == sorted(order) else op.Transpose(inner.inputs[0], perm=order)


@rewrites(*RESHAPES)
def transpose_between_reshapes(split: Node) -> Value:
    """Joining axes, transposing and splitting them again is a Transpose of the axes as they were."""
    transpose = split.inputs[0].producer("Transpose")
    x = transpose.inputs[0].producer(*RESHAPES).inputs[0]
    require_no_other_use(transpose)
    groups = _joined_axes(x.shape, transpose.inputs[0].shape)
    order = [axis for joined in permutation(transpose) for axis in groups[joined]]
    require(tuple(x.shape[axis] for axis in order) == split.output.shape, "the axes are not split as they were joined")
    return op.Transpose(x, perm=order)


def _joined_axes(fine: Shape, coarse: Shape) -> list[range]:
    """For each axis of `coarse`, the axes of `fine` that it is made of."""
    groups = []
    start = 0
    for axis, size in enumerate(coarse):
        stops = [len(fine)] if axis == len(coarse) - 1 else range(start + 1, len(fine) + 1)
        stop = next((stop for stop in stops if dims.product(fine[start:stop]) == size), None)
        if stop is None:
            raise Refusal("the first reshape does more than join axes")
        groups.append(range(start, stop))
        start = stop
    return groups


def slices(node: Node) -> dict[int, tuple[int, int, int]]:
    """The start, end and step of a Slice, by axis."""
    starts = node.ints("starts") or []
    ends = node.ints("ends") or []
    axes = [axis if axis >= 0 else axis + node.inputs[0].rank for axis in node.ints("axes") or range(len(starts))]
    return dict(zip(axes, zip(starts, ends, node.ints("steps") or [1] * len(starts))))


@rewrites("Slice")
def merge_slices(outer: Node) -> Value:
    """A slice of a slice is one slice."""
    inner = outer.inputs[0].producer("Slice")
    x = inner.inputs[0]
    merged = slices(inner)
    for axis, second in slices(outer).items():
        merged[axis] = _composed(merged[axis], second, x.shape[axis]) if axis in merged else second
    axes = sorted(merged)
    starts, ends, steps = ([merged[axis][part] for axis in axes] for part in range(3))
    y = op.Slice(x, starts=starts, ends=ends, axes=axes, steps=None if set(steps) <= {1} else steps)
    require(y.shape == outer.output.shape, "the sizes could no longer be proved")
    return y


def _composed(first: tuple[int, int, int], second: tuple[int, int, int], size: dims.Dim) -> tuple[int, int, int]:
    require(first[2] > 0 and second[2] > 0, "an axis is sliced twice, once backwards")
    if not isinstance(size, int):
        raise Refusal("an axis of unknown size is sliced twice")
    kept = range(size)[slice(*first)][slice(*second)]
    return (kept[0], kept[-1] + 1, kept.step if len(kept) > 1 else 1) if kept else (0, 0, 1)


def _is_lossless(source: DType, wider: DType) -> bool:
    if elements.is_narrow(source) or elements.is_narrow(wider) or wider.kind == "O":
        return False
    if source == BOOL:
        return True
    if elements.is_integer(source) and elements.is_float(wider):
        return elements.bits(source) <= ml_dtypes.finfo(wider).nmant + 1
    if elements.is_float(source):
        return elements.is_float(wider) and wider.itemsize > source.itemsize
    return elements.is_integer(source) and bool(np.can_cast(source, wider))


@rewrites("Cast")
def merge_casts(outer: Node) -> Value:
    """A Cast that loses nothing can be skipped by the Cast after it."""
    inner = outer.inputs[0].producer("Cast")
    x = inner.inputs[0]
    result = outer.output.dtype
    require(_is_lossless(x.dtype, inner.output.dtype), "the first Cast may round or overflow")
    require(result.kind != "O", "the spelling of a number as a string depends on its type")
    # Out of range, an integer wraps and a float does not.
    through_float = elements.is_float(inner.output.dtype) and elements.is_integer(x.dtype)
    require(not through_float or not elements.is_integer(result) or np.can_cast(x.dtype, result), "it may overflow")
    return x if x.dtype == result else rebuilt(outer, [x])


@rewrites("Concat")
def merge_concats(outer: Node) -> Value:
    """A Concat of Concats along the same axis is one."""
    match(any(part.made_by("Concat") for part in outer.inputs), "no input comes from Concat")
    rank = outer.output.rank
    parts = []
    for part in outer.inputs:
        inner = part.made_by("Concat")
        same_axis = inner is not None and inner.get("axis", 1) % rank == outer.get("axis", 1) % rank
        parts += inner.inputs if inner is not None and same_axis and part.ssa.has_one_use() else [part]
    require(parts != outer.inputs, "the inner Concat has another axis, or other uses")
    return rebuilt(outer, parts)
