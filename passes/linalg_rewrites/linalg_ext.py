"""The scatter, sort and attention of torch-mlir's `tm_tensor` and IREE's `iree_linalg_ext`, as linalg and loops."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import AffineMapAttr, FloatAttr
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import BOOL, INT64, is_float, is_integer
from unspool.dialects.core.errors import Refusal, require, validate
from unspool.dialects.torch import Tensor
from unspool.passes.builders.scalars import Scalar
from unspool.passes.functions.conditions import check_every
from unspool.passes.functions.precision import widened
from unspool.passes.linalg_builder.structured import (
    as_size,
    empty,
    extract,
    filled,
    fold_over,
    insert,
    placed,
    read,
    tabulate,
)
from unspool.passes.linalg_rewrites.editing import Editor

_OF_ATTENTION = {"indexing_maps", "operandSegmentSizes", "decomposition_config", "lowering_config", "compilation_info"}
"""The last three only guide IREE's code generation."""


def _applied(op: Operation, arguments: Sequence[Scalar]) -> Scalar:
    """What a copy of the op's body yields."""
    block = op.regions[0].block
    mapping: dict[SSAValue, SSAValue] = dict(zip(block.args, (argument.value for argument in arguments)))
    *body, end = block.ops
    for inner in body:
        current().insert(inner.clone(mapping))
    return Scalar(mapping.get(end.operands[0], end.operands[0]))


def _check_same(a: Sequence[Dim], b: Sequence[Dim], reason: str) -> None:
    validate(len(a) == len(b), reason)
    torch.check(dims.all_of(*map(dims.equal, a, b)), reason)


def _scatter(editor: Editor, op: Any) -> list[Tensor]:
    """Each update is a window, which lies along the last axes of `x`. Its indices say where that window starts."""
    updates, indices, x = map(editor.analysis.tensor, op.operands)
    axes = op.properties["dimension_map"].get_values()
    torch.validate_axes(axes, x.rank)
    validate(is_integer(indices.dtype), "the indices must be integers")
    # torch-mlir's updates are one list. IREE's may have several axes, and their windows have no axis that is indexed.
    outer = 1 if op.dialect_name() == "tm_tensor" else updates.rank - (x.rank - len(axes))
    validate(0 <= outer <= updates.rank <= outer + x.rank, "the ranks of the updates and the result do not fit")
    if indices.rank == outer:
        indices = indices.unsqueeze(-1)
    batch = updates.shape[:outer]
    _check_same(indices.shape, (*batch, len(axes)), "each update must have one index for each entry of dimension_map")
    window = (*[1] * (outer + x.rank - updates.rank), *updates.shape[outer:])
    if 0 in updates.shape:
        return [x]

    torch.check(dims.all_of(*map(dims.at_least, x.shape, window)), "an update is larger than the result")
    starts = {axis: placed(indices.select(-1, column).to(INT64)) for column, axis in enumerate(axes)}
    for axis, start in starts.items():
        check_every((start >= 0) & (start <= x.shape[axis] - window[axis]), "an index is out of range")
    windows = placed(updates.reshape(*batch, *window))

    def update(point: Shape, y: Tensor) -> list[Tensor]:
        place = list(point[outer:])
        for axis, start in starts.items():
            place[axis] += as_size(extract(start, point[:outer]))
        at = dims.linearize(place, x.shape)
        return [insert(_applied(op, [extract(windows, point), extract(y, [at])]), y, at)]

    return [fold_over(windows.shape, [x.reshape(x.size)], update)[0].reshape(*x.shape)]


def _merged(
    order: Tensor, rows: Dim, length: Dim, run: Scalar, overtakes: Callable[[Scalar, Scalar], Scalar]
) -> Tensor:
    """Each row of `order` is sorted in runs of `run` entries. In the result, each pair of runs is one."""
    end_of_row = Scalar.of(length, INT64)

    def step(at: Shape, merged: Tensor, left: Scalar, right: Scalar) -> list[Tensor | Scalar]:
        row, position = (Scalar.of(index, INT64) for index in at)
        start = position - position % (run + run)
        middle = (start + run).minimum(end_of_row)
        end = (middle + run).minimum(end_of_row)
        left = position.eq(start).where(start, left)
        right = position.eq(start).where(middle, right)
        # A run that is used up is still read, within the row, but cannot win.
        a, b = (extract(order, [row * end_of_row + side.minimum(end_of_row - 1)]) for side in (left, right))
        takes_right = (left >= middle) | ((right < end) & overtakes(b, a))
        merged = insert(takes_right.where(b, a), merged, row * end_of_row + position)
        return [merged, takes_right.where(left, left + 1), takes_right.where(right + 1, right)]

    zero = Scalar.of(0, INT64)
    return fold_over((rows, length), [empty(order.shape, INT64), zero, zero], step)[0]


def _halvings(length: Dim) -> Dim:
    """How often a run of one entry must double to cover `length`."""
    if isinstance(length, int):
        return max(length - 1, 0).bit_length()

    def count(bit: Shape, found: Scalar) -> list[Scalar]:
        run = found.like(1) << Scalar.of(bit[0], INT64)
        return [(run < length).where(found + 1, found)]

    return as_size(fold_over([dims.MAX_SIZE.bit_length()], [Scalar.of(0, INT64)], count)[0])


def _sort(editor: Editor, op: Any) -> list[Tensor]:
    """A merge sort of positions, since the body may be any order. It is stable, whether that order is strict or not."""
    tensors = list(map(editor.analysis.tensor, op.operands[: len(op.results)]))
    axis = op.properties["dimension"].value.data
    torch.validate_axes([axis], tensors[0].rank)
    for x in tensors:
        _check_same(x.shape, tensors[0].shape, "the tensors differ in shape")
    if 0 in tensors[0].shape:
        return tensors
    *others, length = tensors[0].movedim(axis, -1).shape
    rows = dims.product(others)
    flat = [placed(x.movedim(axis, -1).reshape(rows * length)) for x in tensors]

    def precedes(a: Scalar, b: Scalar) -> Scalar:
        return _applied(op, [extract(x, [position]) for x in flat for position in (a, b)])

    def overtakes(later: Scalar, earlier: Scalar) -> Scalar:
        return precedes(later, earlier) & ~precedes(earlier, later)

    def merge(level: Shape, order: Tensor) -> list[Tensor]:
        run = Scalar.of(1, INT64) << Scalar.of(level[0], INT64)
        return [_merged(order, rows, length, run, overtakes)]

    unsorted = tabulate([rows * length], lambda at: Scalar.of(at[0], INT64))
    (order,) = fold_over([_halvings(length)], [unsorted], merge)

    def in_order(x: Tensor) -> Tensor:
        return tabulate(x.shape, lambda at: read(x, [read(order, at)]))

    return [in_order(x).reshape(*others, length).movedim(-1, axis) for x in flat]


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float | Tensor) -> Tensor:
    """Each is [batch, tokens, size]. A query that sees no key gives zeros, as it does in torch-mlir's loops."""
    validate(all(is_float(x.dtype) for x in (query, key, value)), "expected floats")
    query = widened(query)
    if mask is not None and not is_float(mask.dtype):
        mask = mask.to(BOOL).where(query.like(0), -math.inf)  # False hides a key.
    if isinstance(scale, Tensor):
        query = query * scale.to(query.dtype)
        scale = 1.0
    q, k, v = (x.to(query.dtype).unsqueeze(1) for x in (query, key, value))
    bias = None if mask is None else mask.to(query.dtype).unsqueeze(1)
    return torch.attention(q, k, v, bias, scale=scale, safe=mask is not None).squeeze(1)


def _require_no_other_setting(op: Operation) -> None:
    others = sorted({*op.properties, *op.attributes} - _OF_ATTENTION)
    require(not others, f"the attributes {others} are not supported")


def _plain_attention(editor: Editor, op: Any) -> list[Tensor]:
    """All axes but the last two are the batch, and the scale is one over the root of the queries' size."""
    _require_no_other_setting(op)
    *inputs, result = map(editor.analysis.tensor, op.operands)
    validate(all(x.rank == result.rank >= 2 for x in inputs), "the operands must have one rank, of at least 2")
    for x in inputs:
        _check_same(x.shape[:-2], result.shape[:-2], "the operands differ in batch")
    query, key, value, *mask = (x.reshape(dims.product(result.shape[:-2]), *x.shape[-2:]) for x in inputs)
    size = query.shape[-1]
    scale = (
        max(size, 1) ** -0.5 if isinstance(size, int) else 1 / torch.sqrt(torch.sizes(size).to(widened(query).dtype))
    )
    y = _attend(query, key, value, next(iter(mask), None), scale)
    return [y.to(result.dtype).reshape(*result.shape[:-2], *y.shape[1:])]


def _loops_of(indexing: AffineMapAttr, x: Tensor) -> list[int]:
    loops = [result.position for result in indexing.data.results if isinstance(result, AffineDimExpr)]
    require(len(set(loops)) == len(indexing.data.results) == x.rank, "a map must name one loop for each axis")
    return loops


def _mapped_attention(editor: Editor, op: Any) -> list[Tensor]:
    """The role of a loop follows from the operands whose maps name it. The loops of each role become one axis."""
    _require_no_other_setting(op)
    for block in (region.block for region in op.regions):
        require(len(block.ops) == 1 and block.last_op.operands[0] in block.args, "its body changes the scores")
    values = list(op.operands)
    maps = list(op.properties.get("indexing_maps", ()))
    validate(len(maps) == len(values), "expected a map for each operand")
    scale = values.pop(3)
    del maps[3]
    tensors = list(map(editor.analysis.tensor, values))
    loops = list(map(_loops_of, maps, tensors))
    sizes: dict[int, Dim] = {}
    for own, x in zip(loops, tensors):
        _check_same(x.shape, list(map(sizes.setdefault, own, x.shape)), "two operands differ in the size of a loop")

    def named_by(*wanted: bool) -> list[int]:
        return [loop for loop in sorted(sizes) if tuple(loop in loops[at] for at in (0, 1, 2, -1)) == wanted]

    # Whether the queries, the keys, the values and the result have the loop:
    batch = named_by(True, True, True, True)
    queries = named_by(True, False, False, True)
    depth = named_by(True, True, False, False)
    keys = named_by(False, True, True, False)
    width = named_by(False, False, True, True)

    def grouped(x: Tensor, own: list[int], *roles: list[int]) -> Tensor:
        wanted = [loop for role in roles for loop in role]
        if not set(own) <= set(wanted):
            raise Refusal("a loop has no role in attention")
        x = x.permute(*(own.index(loop) for loop in wanted if loop in own))
        # Only the mask can lack a loop.
        x = x.reshape(*(sizes[loop] if loop in own else 1 for loop in wanted)).expand(*map(sizes.__getitem__, wanted))
        return x.reshape(*(dims.product(sizes[loop] for loop in role) for role in roles))

    of_result = [*batch, *queries, *width]
    require(set(loops[-1]) == set(of_result), "a loop has no role in attention")
    y = _attend(
        grouped(tensors[0], loops[0], batch, queries, depth),
        grouped(tensors[1], loops[1], batch, keys, depth),
        grouped(tensors[2], loops[2], batch, keys, width),
        grouped(tensors[3], loops[3], batch, queries, keys) if len(tensors) == 5 else None,
        _number(scale),
    )
    y = y.to(tensors[-1].dtype).reshape(*(sizes[loop] for loop in of_result))
    return [y.permute(*map(of_result.index, loops[-1]))]


def _number(value: SSAValue) -> float | Tensor:
    literal = value.owner.value if isinstance(value.owner, arith.ConstantOp) else None
    return literal.value.data if isinstance(literal, FloatAttr) else filled((), Scalar(value))


DECOMPOSITIONS: dict[str, Callable[[Editor, Any], list[Tensor]]] = {
    "iree_linalg_ext.attention": _mapped_attention,
    "iree_linalg_ext.scatter": _scatter,
    "iree_linalg_ext.sort": _sort,
    "tm_tensor.attention": _plain_attention,
    "tm_tensor.scatter": _scatter,
    "tm_tensor.sort": _sort,
}
