"""What the conversion needs of the text beside its ops: their lines, the functions that they call, and the weights."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from xdsl.dialects import func
from xdsl.dialects.builtin import DenseResourceAttr, LocationAttr, ModuleOp
from xdsl.ir import Block, Operation

from unspool.dialects.core import provenance
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import Diagnostic, Refusal, Rejected, printable, quoted, require
from unspool.frontends.torch_mlir.syntax import operator_of


def unreadable(op: Operation, reason: str) -> Rejected:
    message = f"cannot read {printable(operator_of(op))}: {reason}"
    return Rejected("the text cannot be converted", [Diagnostic(op, message)])


@contextmanager
def blaming(op: Operation) -> Iterator[None]:
    """A refusal inside becomes an error at this op."""
    try:
        yield
    except Refusal as refusal:
        raise unreadable(op, str(refusal)) from None


def body_of(op: Operation, position: int = 0) -> Block:
    is_there = position < len(op.regions) and len(op.regions[position].blocks) == 1
    require(is_there, "each of its regions must have exactly one block")
    return op.regions[position].block


@dataclass
class Source:
    module: ModuleOp
    name: str
    places: Mapping[Operation, tuple[int, int]]
    blobs: Mapping[str, Array]
    keep: Collection[str] = ()
    """The operators of PyTorch that stay whole."""
    _called: list[Operation] = field(default_factory=list)

    def node_name(self, op: Operation, kind: str) -> str:
        """The text has no names of nodes, so the node on line 12 is "Conv_12"."""
        return f"{kind.rpartition('.')[2]}_{self.places[op][0]}"

    def locate(self, op: Operation, name: str, kind: str) -> LocationAttr:
        """The location of what is made of `op`. The op gets it too, so that a later error finds its way to the line."""
        op.location = provenance.node_location(name, kind, (self.name, self.places[op][0]))
        return op.location

    def bytes_of(self, resource: DenseResourceAttr) -> Array:
        handle = resource.resource_handle.data
        require(handle in self.blobs, f"the resource {quoted(handle)} is not in the text (was it elided?)")
        return self.blobs[handle]

    @contextmanager
    def entering(self, call: func.CallOp) -> Iterator[Block]:
        """The body of the function that is called, which takes the call's place."""
        functions = (op for op in self.module.ops if isinstance(op, func.FuncOp) and op.body.blocks)
        callee = next((op for op in functions if op.sym_name == call.callee.root_reference), None)
        if callee is None:
            raise Refusal(f"the text does not have the body of {call.callee}")
        require(callee not in self._called, f"{call.callee} calls itself")
        signature = callee.function_type
        fits = (signature.inputs.data, signature.outputs.data) == (tuple(call.operand_types), tuple(call.result_types))
        require(fits, f"its types are not those of {call.callee}")
        self._called.append(callee)
        try:
            yield body_of(callee)
        finally:
            self._called.pop()
