"""Takes what a user has added to `onnx` and `torch` ops through a pass: their own attributes, and tensor encodings.

No lowering or rewrite knows of either. An attribute follows its op's location, which each new op is stamped with.
An encoding stays on a `tensor.cast` meanwhile, so that the pass sees plain tensors and never rewrites across one:

    %y = torch.neg %x : (tensor<4xf32>) -> tensor<4xf32, "nhwc">

    %0 = torch.neg %x : (tensor<4xf32>) -> tensor<4xf32>
    %y = tensor.cast %0 : tensor<4xf32> to tensor<4xf32, "nhwc">
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeGuard

from xdsl.dialects import func, tensor
from xdsl.dialects.builtin import LocationAttr, ModuleOp, NoneAttr, TensorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator

from unspool.dialects.core import provenance
from unspool.dialects.core.walking import all_ops
from unspool.passes.rewriting.dead_code import erase

_DIALECTS = ("onnx.", "torch.")
_OURS = (*_DIALECTS, "unspool.")


class _Origin(NamedTuple):
    location: LocationAttr
    """No other op has this very object."""
    attributes: Mapping[str, Attribute]
    is_function: bool


@contextmanager
def preserved(module: ModuleOp) -> Iterator[None]:
    """Runs a pass on `module`."""
    ops = [op for op in all_ops(module) if op.name.startswith(_DIALECTS) or isinstance(op, func.FuncOp)]
    origins = [_mark(op, own) for op in ops if (own := _own_attributes(op))]
    casts = []
    if any(map(has_encodings, ops)):
        casts = [cast for op in ops if _can_have_casts(op) for cast in _cast_around(op)]
    yield
    _fold(casts)
    if origins:
        _hand_on(module, {id(origin.location): origin for origin in origins})


def _own_attributes(op: Operation) -> dict[str, Attribute]:
    own = {name: found for name, found in op.attributes.items() if _is_own(op, name)}
    if own and op.name == "onnx.Custom":
        return {}  # They are those of the node.
    return own


def _is_own(op: Operation, name: str) -> bool:
    if "." in name:
        return not name.startswith(_OURS)
    if op.name.startswith("onnx."):
        return name == "device"  # onnx-mlir's
    return hasattr(op, "definition")  # Such a `torch` op holds its arguments as properties.


def _mark(op: Operation, attributes: Mapping[str, Attribute]) -> _Origin:
    op.location = copy.copy(op.location)
    return _Origin(op.location, attributes, isinstance(op, func.FuncOp))


def _computes(op: Operation) -> bool:
    """Constants and sizes are shared, so they belong to no one op."""
    gives_tensors = any(isinstance(found, TensorType) for found in op.result_types)
    return gives_tensors and bool(op.operands) and not isinstance(op, tensor.CastOp | tensor.EmptyOp)


def _hand_on(module: ModuleOp, origins: Mapping[int, _Origin]) -> None:
    """An op that stands for several gets each attribute that they do not disagree on."""
    for op in all_ops(module):
        is_function = isinstance(op, func.FuncOp)
        if not (is_function or _computes(op)):
            continue
        offered: dict[str, set[Attribute]] = {}
        for location in (op.location, *provenance.parts(op.location)):
            origin = origins.get(id(location))
            if origin and origin.is_function == is_function:
                for name, found in origin.attributes.items():
                    offered.setdefault(name, set()).add(found)
        for name, choices in offered.items():
            if len(choices) == 1:
                op.attributes.setdefault(name, choices.pop())


def _is_encoded(found: Attribute) -> TypeGuard[TensorType]:
    return isinstance(found, TensorType) and not isinstance(found.encoding, NoneAttr)


def has_encodings(op: Operation) -> bool:
    return any(_is_encoded(value.type) for value in (*op.operands, *op.results))


def is_in_subgraph(op: Operation) -> bool:
    """Only `onnx` ops may stand there."""
    parent = op.parent_op()
    return parent is not None and parent.name.startswith("onnx.")


def _can_have_casts(op: Operation) -> bool:
    return op.name.startswith(_DIALECTS) and not op.has_trait(IsTerminator) and not is_in_subgraph(op)


def _plain(encoded: TensorType) -> TensorType:
    return TensorType(encoded.element_type, encoded.shape)


def cast_operand(op: Operation, position: int, wanted: Attribute, before: Operation) -> tensor.CastOp:
    cast = tensor.CastOp.create(operands=[op.operands[position]], result_types=[wanted], location=op.location)
    Rewriter.insert_op(cast, InsertPoint.before(before))
    op.operands[position] = cast.dest
    return cast


def retype_result(op: Operation, position: int, wanted: Attribute) -> tensor.CastOp:
    """Its readers get the type that they had, from the cast."""
    result = op.results[position]
    uses = list(result.uses)
    cast = tensor.CastOp.create(operands=[result], result_types=[result.type], location=op.location)
    Rewriter.insert_op(cast, InsertPoint.after(op))
    for use in uses:
        use.operation.operands[use.index] = cast.dest
    result._type = wanted
    return cast


def _cast_around(op: Operation) -> Iterator[tensor.CastOp]:
    for reader in all_ops(op):
        for position, operand in enumerate(reader.operands):
            if _is_encoded(operand.type) and not op.is_ancestor(operand.owner):
                yield cast_operand(reader, position, _plain(operand.type), before=op)
    if op.operands:  # A constant has the type of its attribute.
        for position, result in enumerate(op.results):
            if _is_encoded(result.type):
                yield retype_result(op, position, _plain(result.type))


def _is_ours(holder: object) -> TypeGuard[Operation]:
    return isinstance(holder, Operation) and holder.name.startswith(_DIALECTS)


def _fold(casts: Sequence[tensor.CastOp]) -> None:
    """`onnx` and `torch` ops take and give any encoding, so the casts next to them can go again."""
    for cast in casts:
        if cast.parent is not None and _is_encoded(cast.dest.type) and (value := _already_encoded(cast)):
            cast.dest.replace_all_uses_with(value)
    for cast in casts:
        if cast.parent is not None and not _is_encoded(cast.dest.type):
            cast.dest.replace_uses_with_if(cast.source, lambda use: _is_ours(use.operation))
    for cast in reversed(casts):
        if cast.parent is not None and cast.dest.first_use is None:
            erase(cast)


def _already_encoded(cast: tensor.CastOp) -> SSAValue | None:
    """A value to take the place of a cast to an encoding. An op that only the cast reads is given that type."""
    wanted = cast.dest.type
    source = cast.source
    maker = source.owner
    if isinstance(maker, tensor.CastOp) and maker.source.type == wanted:
        return maker.source
    has_the_shape = _is_encoded(wanted) and source.type == _plain(wanted)
    if has_the_shape and _is_ours(maker) and maker.operands and source.has_one_use():
        source._type = wanted
        return source
    return None
