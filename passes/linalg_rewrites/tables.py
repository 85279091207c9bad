"""A large table of float32 that 16 bits hold exactly is stored in those, and widened as it is looked up."""

from __future__ import annotations

from xdsl.dialects import tensor
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Operation

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT32
from unspool.dialects.core.errors import require
from unspool.passes.builders.scalars import Scalar
from unspool.passes.builders.storage import FEWEST_TO_NARROW, HALF_TYPES, narrowest
from unspool.passes.linalg_builder.structured import extract
from unspool.passes.linalg_rewrites.editing import Editor, is_constant


def narrow_table(editor: Editor, op: Operation) -> None:
    """At a constant. Only its lookups change: a product that shares it packs its own copy anyway."""
    if len(op.results) != 1 or not is_constant(table := op.results[0]):
        return
    users = [use.operation for use in table.uses]
    lookups = [user for user in users if isinstance(user, tensor.ExtractOp)]
    require(lookups and all(isinstance(found.parent_op(), LinalgStructuredOperation) for found in lookups), "no table")
    values = editor.analysis.tensor(table).constant("a table")
    require(values.dtype == FLOAT32 and values.size >= FEWEST_TO_NARROW, "it is small, or not of float32")
    storage = narrowest(values)
    require(storage is not None, "its numbers need all their bits")
    assert storage is not None

    editor.builder.before(op)
    narrow = torch.constant(values, HALF_TYPES[storage])
    stored = torch.Tensor(narrow.dtype, narrow.shape, narrow.value)
    for lookup in lookups:
        editor.builder.before(lookup)
        editor.replace_op(lookup, [extract(stored, list(map(Scalar, lookup.indices))).to(FLOAT32).value])
