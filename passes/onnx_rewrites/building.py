"""Building nodes at the module's opset."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from xdsl.ir import Operation, SSAValue

from unspool.dialects import onnx
from unspool.dialects.core.elements import INT64, Array
from unspool.dialects.core.errors import require
from unspool.dialects.onnx.bookkeeping import OPSETS, OUTPUTS
from unspool.dialects.onnx.forms import facts, find_form
from unspool.passes.onnx_rewrites.nodes import Node, Value
from unspool.passes.onnx_rewrites.rewriter import rewriter

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_Op = TypeVar("_Op", bound=Operation)
Input: TypeAlias = "Value | Array | np.generic | Sequence[int] | None"
"""An input of a new node. An array or a list of integers becomes a constant, and None is an omitted input."""


def insert(new: _Op) -> _Op:
    return rewriter().builder.insert(new)


def constant(array: Array, named_like: Value | None = None) -> Value:
    new = onnx.ConstantOp.of(array)
    if (twin := rewriter().first_of(new.attributes["value"])) is not None:
        return Value(twin.results[0])
    if named_like is not None and OUTPUTS in (attributes := getattr(named_like.ssa.owner, "attributes", {})):
        new.attributes[OUTPUTS] = attributes[OUTPUTS]
    rewriter().remember(new.attributes["value"], insert(new))
    return Value(new.results[0])


def _operands(given: Sequence[Input]) -> list[SSAValue]:
    def operand(x: Input) -> SSAValue:
        if x is None:
            return insert(onnx.NoValueOp()).result
        if isinstance(x, Value):
            return x.ssa
        require(isinstance(x, np.ndarray | np.generic | list | tuple), "an input is no Value, array or list of ints")
        return constant(np.array(x, INT64) if isinstance(x, list | tuple) else np.asarray(x)).ssa

    count = max((position + 1 for position, x in enumerate(given) if x is not None), default=0)
    return [operand(x) for x in given[:count]]


def has_op(op_type: str, attribute: str | None = None) -> bool:
    """Whether the module's opset has this op, and it this attribute."""
    opset = rewriter().opsets[""]
    form = find_form("", op_type, opset)
    return form is not None and (attribute is None or attribute in facts(form.at(opset)).kinds)


def require_op(op_type: str) -> None:
    require(has_op(op_type), f"opset {rewriter().opsets['']} has no {op_type}")


def _build(op_type: str, *inputs: Input, **named: Any) -> Value:
    require_op(op_type)
    opsets = rewriter().opsets
    form = find_form("", op_type, opsets[""])
    assert form is not None
    schema = form.at(opsets[""])
    given = list(inputs)
    for position, formal in enumerate(facts(schema).inputs):
        if formal.name in named and formal.name not in facts(schema).kinds:
            given += [None] * (position + 1 - len(given))
            given[position] = named.pop(formal.name)
    if "broadcast" in facts(schema).kinds:
        named.setdefault("broadcast", 1)
    new = insert(onnx.build(op_type, _operands(given), named, opsets=opsets))
    new.check(schema)
    return Value(new.results[0])


class _Ops:
    """`op.Gemm(a, b, c, transB=1)` builds a node and returns its output, or declines if the opset cannot express it.

    An input is a `Value`, an array, a list of ints or None. A keyword becomes an attribute or an input, whichever the
    opset has under that name.
    """

    def __getattr__(self, op_type: str) -> Callable[..., Value]:
        if op_type.startswith("_"):
            raise AttributeError(op_type)
        return partial(_build, op_type)

    def Constant(self, value: ArrayLike) -> Value:
        return constant(np.asarray(value))


op = _Ops()


def rebuilt(node: Node, inputs: Sequence[Input], **changed: object) -> Value:
    """A node like `node`, in its own opset's form, with other inputs. An attribute set to None is left out."""
    old = node.op
    attributes = {name: found for name, found in old.attributes.items() if name not in changed}
    kinds = facts(old.schema).kinds if old.schema else {}
    attributes |= {
        name: onnx.attributes.from_python(value, kinds.get(name))
        for name, value in changed.items()
        if value is not None
    }
    attributes.pop(OUTPUTS, None)
    new = type(old).create(operands=_operands(inputs), result_types=[old.results[0].type], attributes=attributes)
    new.built_for = {} if OPSETS in attributes else old.built_for
    insert(new).check(new.schema)
    return Value(new.results[0])
