"""A costly function of one tensor of bytes is worked out for the 256 values of a byte, and then looked up.

%a = linalg.generic ins(%x : tensor<96x56x56xi8>) ...         %b = ... the same ops on tensor<256xi8> ...
%b = linalg.generic ins(%a) ... math.exp ...            =>    %y = linalg.generic ins(%x) ... tensor.extract %b[...]

The table is made by the ops that it stands for, so no result changes, and their scalars may be known only at run time.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np
from xdsl.dialects.builtin import AffineMapAttr, i8
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import GenericOp
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineMap

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.elements import UINT8
from unspool.dialects.torch import Tensor
from unspool.passes.kernels.loop_nests import estimate
from unspool.passes.linalg_builder.structured import empty, extract, read, tabulate
from unspool.passes.linalg_rewrites.editing import Editor, statements
from unspool.passes.linalg_rewrites.generics import accesses
from unspool.passes.rewriting.dead_code import remove_dead_code

_BYTES = 256
_FEWEST_ELEMENTS = 16 * _BYTES
"""With fewer, the table's own kernel costs more than it saves."""
_LOOKUP_COST = 32
"""Lanes are looked up one by one, which takes as long as this many simple instructions."""
_COSTS = {"arith.divf": 8, "math.sqrt": 8, "math.absf": 1, "math.fma": 1, "math.roundeven": 1}
_FUNCTION_COST = 24
"""Of any other op of the math dialect."""


def look_up_byte_functions(editor: Editor) -> None:
    sources = _sources(editor)
    if not sources:
        return
    with editor.active():
        # From the last, because a later function may go through the result of an earlier one.
        for value, source in reversed(sources.items()):
            goes_on = all(
                sources.get(use.operation.results[0]) is source if use.operation.results else False
                for use in value.uses
            )
            if goes_on or estimate(dims.product(editor.shape(value))) < _FEWEST_ELEMENTS:
                continue
            steps = _steps(value, source)
            if sum(map(_cost, steps)) > _LOOKUP_COST:
                _look_up(editor, source, steps)
    remove_dead_code(editor.function)


def _sources(editor: Editor) -> dict[SSAValue, SSAValue]:
    """For each tensor that is computed element by element from one tensor of bytes: the earliest such tensor."""
    sources: dict[SSAValue, SSAValue] = {}
    for op in statements(editor.function):
        if not isinstance(op, GenericOp) or len(op.results) != 1:
            continue
        found = {sources.get(value, value) for value in _varying_inputs(op)}
        if len(found) != 1:
            continue
        (source,) = found
        if elements.element_of(source.type) == i8 and _is_function_of_elements(op):
            sources[op.results[0]] = source
    return sources


def _varying_inputs(op: GenericOp) -> list[SSAValue]:
    return [value for value, indexing in zip(op.inputs, op.indexing_maps) if indexing.data.results]


def _is_function_of_elements(op: GenericOp) -> bool:
    """And one that may be applied to bytes which never occur: an integer division by such a byte could trap."""
    *body, _ = op.body.block.ops
    maps = [access.indexing for access in accesses(op) if access.indexing.results]
    is_in_place = all(indexing == AffineMap.identity(indexing.num_dims) for indexing in maps)
    is_total = all(re.fullmatch(r"(arith|math)\.(?!\w*(div|rem)[su]i)\w+", inner.name) for inner in body)
    return is_in_place and is_total and op.body.block.args[-1].first_use is None


def _steps(value: SSAValue, source: SSAValue) -> list[GenericOp]:
    """The ops that lead from `source` to `value`, each after those that it reads."""
    steps: dict[GenericOp, None] = {}
    pending = [value]
    while pending:
        op = pending[-1].owner
        assert isinstance(op, GenericOp)
        missing = [x for x in _varying_inputs(op) if x is not source and x.owner not in steps]
        if missing:
            pending += missing
        else:
            steps[op] = None
            pending.pop()
    return list(steps)


def _cost(op: GenericOp) -> int:
    *names, _ = (inner.name for inner in op.body.block.ops)
    return sum(_COSTS.get(name, _FUNCTION_COST if name.startswith("math.") else 1) for name in names)


def _look_up(editor: Editor, source: SSAValue, steps: list[GenericOp]) -> None:
    last = steps[-1]
    editor.builder.forget()  # What it built for a later table cannot be shared with this one.
    editor.builder.before(last)
    tables = {source: torch.constant(np.arange(_BYTES), UINT8).value}
    for op in steps:
        tables[op.results[0]] = _on_tables(op, tables)
    table = editor.analysis.tensor(tables[last.results[0]])
    codes = Tensor(UINT8, editor.shape(source), source)
    editor.replace_op(last, [tabulate(codes.shape, lambda at: extract(table, [read(codes, at)]))])


def _on_tables(op: GenericOp, tables: Mapping[SSAValue, SSAValue]) -> SSAValue:
    blank = empty([_BYTES], elements.dtype_of(op.results[0].type)).value
    inputs = [tables.get(value, value) for value in op.inputs]
    maps = [AffineMap.identity(1) if access.indexing.results else AffineMap(1, 0, ()) for access in accesses(op)]
    loops = [IteratorTypeAttr.parallel()]
    copy = GenericOp(inputs, [blank], op.body.clone(), list(map(AffineMapAttr, maps)), loops, [blank.type])
    return current().insert(copy).results[0]
