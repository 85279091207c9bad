"""Nodes and values as a rewrite sees them: the same in every opset, and with what the shape analysis knows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.dialects.builtin import NoneType
from xdsl.ir import Block, Operation, SSAValue

from unspool.dialects import onnx, torch
from unspool.dialects.core import elements
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import Array, DType
from unspool.dialects.core.errors import Mismatch, Refusal, require
from unspool.dialects.core.kept import KEPT
from unspool.dialects.onnx.forms import facts
from unspool.passes.onnx_to_torch.tracing import OnnxAnalysis
from unspool.passes.rewriting.driver import running


def is_plain(op: Operation) -> bool:
    """Whether this is a valid node that is not kept, nor aligns its operands at an `axis`, as before opset 7."""
    if not isinstance(op, onnx.OnnxOp) or KEPT in op.attributes:
        return False
    if "broadcast" in op.attributes and "axis" in op.attributes:
        return False
    analysis = running().analysis
    assert isinstance(analysis, OnnxAnalysis)
    return isinstance(op, onnx.ConstantOp) or analysis.is_valid(op)


@dataclass(frozen=True)
class Value:
    """An input or an output of a node. Asking for what is not known declines the running rewrite."""

    ssa: SSAValue

    @property
    def shape(self) -> Shape:
        """Each size is an int or an expression over the inputs' sizes. `==` on sizes means "provably equal"."""
        found = running().analysis.fact(self.ssa)
        return found.shape if isinstance(found, torch.Tensor) else torch.shape_of_type(self.ssa)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> DType:
        if isinstance(found := running().analysis.fact(self.ssa), torch.Tensor):
            return found.dtype
        require(isinstance(self.ssa.type, onnx.types.AnyTensor), "a value is not known to be a tensor")
        element = elements.element_of(self.ssa.type)
        return np.dtype(object) if isinstance(element, onnx.StringType) else elements.dtype_of(element)

    @property
    def array(self) -> Array | None:
        """The elements, if this is a constant."""
        return self.ssa.owner.array if isinstance(self.ssa.owner, onnx.ConstantOp) else None

    def constant(self, role: str) -> Array:
        """The elements, which must be constant. `role` names them in the refusal: "the weight"."""
        if (array := self.array) is None:
            raise Refusal(f"{role} is not constant")
        return array

    @property
    def scalar(self) -> Any:
        """The one number of a constant that has only one, else None."""
        array = self.array
        return array.item() if array is not None and array.size == 1 else None

    @property
    def sizes(self) -> tuple[Dim, ...] | None:
        """The integer elements, if they are constant or computed from the sizes of tensors."""
        found = running().analysis.fact(self.ssa)
        if isinstance(found, torch.Tensor) and found.content is not None and elements.is_integer(found.dtype):
            return tuple(found.dims())
        return None

    def made_by(self, *op_types: str, domain: str = "") -> Node | None:
        """The node whose first output this is, if it is of one of these types."""
        op: Operation | Block = self.ssa.owner
        if not isinstance(op, onnx.OnnxOp) or op.op_type not in op_types or op.domain != domain:
            return None
        return Node(op) if op.results[0] is self.ssa and is_plain(op) else None

    def producer(self, *op_types: str, domain: str = "") -> Node:
        """As `made_by`, but there must be such a node."""
        if (node := self.made_by(*op_types, domain=domain)) is None:
            raise Mismatch(f"its input does not come from {' or '.join(op_types)}")
        return node

    @property
    def users(self) -> list[Node | None]:
        """The nodes that read this value, each once. None stands for a graph's outputs."""
        ops = dict.fromkeys(use.operation for use in self.ssa.uses)
        return [Node(op) if isinstance(op, onnx.OnnxOp) else None for op in ops]

    @property
    def has_one_user(self) -> bool:
        first = self.ssa.first_use
        return first is not None and all(use.operation is first.operation for use in self.ssa.uses)


def match(condition: object, reason: str) -> None:
    """As `require`, for the outline of a pattern."""
    if not condition:
        raise Mismatch(reason)


class Node:
    """One node. Its attributes, with their defaults, and its inputs can be read by the names that ONNX gives them."""

    def __init__(self, op: onnx.OnnxOp) -> None:
        self.op = op

    @property
    def op_type(self) -> str:
        return self.op.op_type

    @cached_property
    def inputs(self) -> list[Value]:
        """The inputs up to the first that is omitted."""
        given = [*self.op.inputs, None]
        return [Value(value) for value in self.op.operands[: given.index(None)]]

    def input(self, position: int) -> Value | None:
        """An optional input."""
        if position >= len(self.op.operands) or isinstance(self.op.operands[position].type, NoneType):
            return None
        return Value(self.op.operands[position])

    @property
    def output(self) -> Value:
        return Value(self.op.results[0])

    @property
    def outputs(self) -> list[Value]:
        return [Value(result) for result in self.op.results]

    @cached_property
    def attributes(self) -> onnx.attributes.AttributeValues:
        return self.op.python_attributes()

    def get(self, name: str, default: Any = None) -> Any:
        """The attribute or the input of this name, or `default` if the node, or its opset, has none."""
        if name in self.attributes:
            return self.attributes[name]
        names = [formal.name for formal in facts(schema).inputs] if (schema := self.op.schema) else []
        return (name in names and self.input(names.index(name))) or default

    def __getattr__(self, name: str) -> Any:
        known = facts(schema) if not name.startswith("_") and (schema := self.op.schema) else None
        declared = known is not None and (name in known.kinds or any(name == formal.name for formal in known.inputs))
        if not declared and name not in self.op.node_attributes():
            raise AttributeError(f"{self.op_type} has no input or attribute {name!r}")
        return self.get(name)

    def ints(self, name: str) -> list[int] | None:
        """A list that is an attribute in some opsets and an input in others. As an input it must be constant."""
        found = self.get(name)
        if isinstance(found, Value):
            return [int(entry) for entry in found.constant(f"'{name}'").reshape(-1)]
        return None if found is None else list(found)

    def either_order(self) -> Iterator[tuple[Value, Value]]:
        """The two inputs of a commutative node, both ways round."""
        a, b = self.inputs
        yield a, b
        yield b, a

    def operand_from(self, *op_types: str) -> tuple[Node, Value]:
        """Of a commutative node: the producer of one input, which must be of one of these types, and the other."""
        found = [(node, b) for a, b in self.either_order() if (node := a.made_by(*op_types))]
        match(found, f"neither input comes from {' or '.join(op_types)}")
        return max(found, key=lambda pair: pair[0].output.has_one_user)


def require_no_other_use(*nodes: Node) -> None:
    """Decline unless these nodes go away with the one that reads them."""
    for node in nodes:
        alone = node.output.has_one_user and all(extra.first_use is None for extra in node.op.results[1:])
        require(alone, f"the result of the {node.op_type} is also used elsewhere, or is an output")
