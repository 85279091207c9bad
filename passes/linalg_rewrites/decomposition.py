"""The `decompose-linalg` pass: the ops on tensors that are no single nest of loops, spelled with those that are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from xdsl.context import Context
from xdsl.dialects import func, tensor
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from unspool.dialects import torch
from unspool.dialects.core import dims, elements, provenance
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.errors import Diagnostic, Refusal, validate
from unspool.dialects.core.walking import all_ops
from unspool.dialects.kernel import inverse
from unspool.dialects.repairs.linalg import compound
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.builders.nests import evaluate_affine
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_builder.structured import empty, extract, filled, fold_over, insert
from unspool.passes.linalg_rewrites import linalg_ext, winograd
from unspool.passes.linalg_rewrites.editing import Editor
from unspool.passes.linalg_rewrites.symbols import inline_calls, remove_unused_symbols
from unspool.passes.rewriting.conversion import functions, rejection
from unspool.passes.rewriting.dead_code import erase

_Decomposition = Callable[[Editor, Any], Sequence[Tensor | SSAValue]]


def _softmax(editor: Editor, op: compound.SoftmaxOp) -> list[Tensor]:
    return [torch.softmax(editor.analysis.tensor(op.operands[0]), op.number("dimension"))]


class _Tiling:
    """How the axes of a tensor correspond to those of its packed form."""

    def __init__(self, op: compound.TilingOp, packed: Shape) -> None:
        tiled = op.numbers("inner_dims_pos")
        rank = len(packed) - len(tiled)
        outer = op.numbers("outer_dims_perm") or tuple(range(rank))
        torch.validate_axes(tiled, rank)
        validate(sorted(outer) == list(range(rank)), "outer_dims_perm is no permutation")
        # For each axis of the tensor: the packed axis that counts its tiles, and the one within a tile, if any.
        groups = [[outer.index(axis), *([rank + tiled.index(axis)] if axis in tiled else [])] for axis in range(rank)]
        self.order = tuple(axis for group in groups for axis in group)
        self.split = [packed[axis] for axis in self.order]
        self.padded = [dims.product(packed[axis] for axis in group) for group in groups]


def _pack(editor: Editor, op: compound.PackOp) -> list[Tensor]:
    x = editor.analysis.tensor(op.operands[0])
    tiling = _Tiling(op, editor.shape(op.operands[1]))
    if op.padding:
        pads = [0] * x.rank + [padded - size for padded, size in zip(tiling.padded, x.shape)]
        x = torch.constant_pad(x, filled((), Scalar(op.padding[0], x.dtype)), pads)
    return [x.reshape(*tiling.split).permute(*inverse(tiling.order))]


def _unpack(editor: Editor, op: compound.UnpackOp) -> list[Tensor]:
    x = editor.analysis.tensor(op.operands[0])
    tiling = _Tiling(op, x.shape)
    padded = x.permute(*tiling.order).reshape(*tiling.padded)
    return [torch.slice(padded, [0] * padded.rank, editor.shape(op.operands[1]), [1] * padded.rank)]


def _affine(editor: Editor, op: Any) -> list[SSAValue]:
    """`affine.min` and `affine.max`, and `affine.apply`, whose map has one result."""
    indexing = op.map.data
    values = [editor.analysis.size(value) for value in op.operands]
    validate(indexing.results, "its map has no result")
    found = (evaluate_affine(x, values[: indexing.num_dims], values[indexing.num_dims :]) for x in indexing.results)
    extreme = dims.maximum if op.name == "affine.max" else dims.minimum
    return [current().index(reduce(extreme, found))]


def _scan(editor: Editor, op: Any) -> list[Tensor]:
    """An inclusive scan starts each row from its first element, and the other kind from the accumulator."""
    x, _, start = map(editor.analysis.tensor, op.operands)
    axis = op.properties["dimension"].value.data
    is_inclusive = bool(op.properties["inclusive"].value.data)
    block = op.regions[0].block
    rows = x.movedim(axis, -1)
    length = rows.shape[-1]
    count = dims.product(rows.shape[:-1])
    flat = rows.reshape(count, length)
    first = flat.narrow(1, 0, dims.minimum(length, 1)) if is_inclusive else start.reshape(count, 1)
    totals = torch.slice_scatter(empty(flat.shape, x.dtype), first, [0, 0], [1, 1]).reshape(count * length)

    def step(at: Shape, so_far: Tensor) -> list[Tensor]:
        row, before = at
        place = row * length + before
        element = extract(flat, [row, before + is_inclusive])
        mapping = dict(zip(block.args, (extract(so_far, [place]).value, element.value)))
        *body, end = block.ops
        for inner in body:
            current().insert(inner.clone(mapping))
        return [insert(Scalar(mapping.get(end.operands[0], end.operands[0]), x.dtype), so_far, place + 1)]

    (totals,) = fold_over((count, dims.maximum(length - 1, 0)), [totals], step)
    y = totals.reshape(*rows.shape)
    is_last_needed = op.results[1].first_use is not None
    return [y.movedim(-1, axis), y.select(-1, length - 1) if is_last_needed else start]


_DECOMPOSITIONS: dict[str, _Decomposition] = {
    "affine.apply": _affine,
    "affine.max": _affine,
    "affine.min": _affine,
    "iree_linalg_ext.scan": _scan,
    "linalg.pack": _pack,
    "linalg.softmax": _softmax,
    "linalg.unpack": _unpack,
    "linalg.winograd_filter_transform": winograd.filter_transform,
    "linalg.winograd_input_transform": winograd.input_transform,
    "linalg.winograd_output_transform": winograd.output_transform,
    "tm_tensor.scan": _scan,
    **linalg_ext.DECOMPOSITIONS,
}


def _decompose(function: func.FuncOp) -> list[Diagnostic]:
    found = [op for op in all_ops(function) if op.name in _DECOMPOSITIONS]
    if not found:
        return []
    refused = []
    editor = Editor(function, Analysis(function))
    with editor.builder:
        for op in found:
            editor.builder.before(op)
            try:
                results = _DECOMPOSITIONS[op.name](editor, op)
                for old, new in zip(op.results, results):
                    _require_fit(old, new)
                editor.replace_op(op, results)
            except Refusal as refusal:
                refused.append(Diagnostic(op, f"{provenance.describe(op)}: {op.name}: {refusal}"))
    return refused


def _insert_single_elements(module: ModuleOp) -> None:
    """A slice that is made of one element would cost a buffer and a copy, where a store will do."""
    for op in all_ops(module):
        if not isinstance(op, tensor.InsertSliceOp) or not isinstance(made := op.source.owner, tensor.FromElementsOp):
            continue
        if len(made.operands) == len(op.offsets) == len(op.static_offsets) == 1:
            new = tensor.InsertOp(made.operands[0], op.dest, op.offsets)
            new.location = op.location
            Rewriter.insert_op(new, InsertPoint.before(op))
            op.result.replace_all_uses_with(new.result)
            erase(op)


def _require_fit(old: SSAValue, new: Tensor | SSAValue) -> None:
    if isinstance(new, Tensor):
        declared = torch.from_type(old)
        differ = any(dims.is_static(a, b) and a != b for a, b in zip(declared.shape, new.shape))
        fits = (declared.dtype, declared.rank) == (new.dtype, new.rank) and not differ
        validate(fits, f"its result would be {elements.tensor_type(elements.element_type(new.dtype), new.shape)}")


def _works_on_tensors(function: func.FuncOp) -> bool:
    return any(isinstance(found, TensorType) for found in function.function_type.outputs)


@dataclass(frozen=True)
class DecomposeLinalg(ModulePass):
    """Spell softmax, pack, unpack, Winograd's transforms, scans and `affine` ops with ops that have a lowering.

    Private functions on tensors are inlined first, since no kernel reaches across a call.
    """

    name = "decompose-linalg"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if inline_calls(op, _works_on_tensors) or any(inner.name == "ml_program.global" for inner in op.ops):
            remove_unused_symbols(op)
        if refused := [diagnostic for function in functions(op) for diagnostic in _decompose(function)]:
            raise rejection("loops", refused)
        _insert_single_elements(op)
