"""The kernels of a function. Equal ones are found at once, so that each is analysed and scheduled only once."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias, TypeVar

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue

from unspool.dialects.core.builder import INDEX
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.errors import Refusal
from unspool.dialects.core.walking import all_ops, block_arguments
from unspool.dialects.kernel import FusedOp
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.kernels.bodies import Body
from unspool.passes.kernels.indexing import Indexing, is_tensor
from unspool.passes.kernels.stored import Kernel, parts_of
from unspool.passes.linalg_rewrites.editing import is_constant
from unspool.passes.rewriting.context import CarefulPass, analysis_of

_Decision = TypeVar("_Decision")
_Entry: TypeAlias = tuple[str, tuple[int, ...], tuple[str, ...], tuple[int, ...]]
"""An op: its name, its operands, the names of its properties, and the numbers of its attributes and types."""


class _Signature(NamedTuple):
    """Everything about a body that its loops depend on."""

    structure: tuple[_Entry, ...]
    """Its ops and how they connect, with each attribute as its number in the catalogue."""
    sizes: tuple[Shape, ...]
    """For each argument: the shape of a tensor, or the value of an index."""


def _is_given(value: SSAValue) -> bool:
    return isinstance(value, BlockArgument) and isinstance(value.block.parent_op(), func.FuncOp)


class Catalogue:
    def __init__(self, function: func.FuncOp) -> None:
        self.analysis = Analysis(function)
        self._indexing = Indexing(self.analysis)
        self._bodies: dict[_Signature, Body] = {}
        self._body_of: dict[Operation, Body | Refusal] = {}
        self._signatures: dict[Body, _Signature] = {}
        self._decisions: dict[Hashable, Any] = {}
        self._numbers: dict[Attribute, int] = {}
        self._seen: dict[int, tuple[int, Attribute]] = {}
        """Numbers by identity, which is far quicker to hash. Each attribute is held, so no other takes its identity."""
        self._spellings: list[str] = []

    def find(self, op: Operation) -> Kernel | None:
        """The kernel that `op` is, if it is one that can be scheduled."""
        if not isinstance(op, FusedOp) or isinstance(body := self._body(op), Refusal):
            return None
        orders = op.orders
        constants = tuple(map(is_constant, op.operands))
        given = tuple(map(_is_given, op.operands))
        facts = body, orders, constants, given, parts_of(op)
        return self.once((Kernel, *facts), lambda: Kernel(*facts))

    def obstacle(self, op: FusedOp) -> str:
        """Why `find` gives nothing."""
        return str(self._body(op))

    def once(self, key: Hashable, decide: Callable[[], _Decision]) -> _Decision:
        """What `decide` returns, worked out once for each `key`."""
        if key not in self._decisions:
            self._decisions[key] = decide()
        return self._decisions[key]

    def sizes(self, body: Body) -> tuple[Shape, ...]:
        return self._signatures[body].sizes

    def spelling(self, body: Body) -> str:
        """The body's structure, as text that is the same in every process."""

        def spell() -> str:
            self._spellings += map(str, list(self._numbers)[len(self._spellings) :])
            entries = self._signatures[body].structure
            return repr([(*names, [self._spellings[number] for number in numbers]) for *names, numbers in entries])

        return self.once(("spelling", body), spell)

    def _body(self, op: FusedOp) -> Body | Refusal:
        if op not in self._body_of:
            try:
                self._body_of[op] = self._shared_body(op)
            except Refusal as refusal:
                self._body_of[op] = refusal
        return self._body_of[op]

    def _shared_body(self, op: FusedOp) -> Body:
        signature = _Signature(self._structure(op), tuple(map(self._sizes_of, op.body.block.args)))
        if signature not in self._bodies:
            self._bodies[signature] = body = Body(op, self._indexing)
            self._signatures[body] = signature
        return self._bodies[signature]

    def _sizes_of(self, argument: SSAValue) -> Shape:
        if is_tensor(argument):
            return self.analysis.shape(argument)
        return (self.analysis.size(argument),) if argument.type in (INDEX, i1) else ()

    def _number(self, attribute: Attribute) -> int:
        entry = self._seen.get(id(attribute))
        if entry is None:
            entry = self._seen[id(attribute)] = self._numbers.setdefault(attribute, len(self._numbers)), attribute
        return entry[0]

    def _structure(self, op: FusedOp) -> tuple[_Entry, ...]:
        values: dict[SSAValue, int] = {}
        entries = []
        for inner in all_ops(op):
            is_kernel = inner is op
            operands = () if is_kernel else tuple(values[operand] for operand in inner.operands)
            properties = {} if is_kernel else inner.properties
            arguments = block_arguments(inner)
            defined = arguments if is_kernel else [*inner.results, *arguments]
            for value in defined:
                values[value] = len(values)
            attributes = (*properties.values(), *(value.type for value in defined))
            entries.append((inner.name, operands, tuple(properties), tuple(map(self._number, attributes))))
        return tuple(entries)


class KernelPass(CarefulPass):
    """It changes only what the catalogue does not hold: the attributes of kernels, and what is between them."""

    keeps = Catalogue


def catalogue_of(ctx: Context, function: func.FuncOp) -> Catalogue:
    return analysis_of(ctx, function, Catalogue)
