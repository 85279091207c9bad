"""Quicker forms of what xDSL does for every op and every value. They change no result.

Building an op, hashing a value and `isinstance` otherwise take a quarter of a compilation.
"""

from __future__ import annotations

from abc import ABCMeta
from collections.abc import Mapping, Sequence
from functools import cache

from xdsl.dialects.builtin import LocationAttr, ShapedType, UnknownLoc
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue, SSAValues, Use
from xdsl.irdl import IRDLOperation

from unspool.dialects.repairs.patching import patch

_UNKNOWN = UnknownLoc()
_slow_post_init = IRDLOperation.__post_init__
_slow_attach = Block._attach_op


class _WithoutVirtualSubclasses(ABCMeta):
    """`ABCMeta` answers `isinstance` in Python, for the sake of `register`, which xDSL never calls."""

    __instancecheck__ = type.__instancecheck__
    __subclasscheck__ = type.__subclasscheck__


def _with_subclasses(root: type) -> set[type]:
    return {root}.union(*map(_with_subclasses, root.__subclasses__()))


def _initialise(
    self: Operation,
    *,
    operands: Sequence[SSAValue] = (),
    result_types: Sequence[Attribute] = (),
    properties: Mapping[str, Attribute] = {},
    attributes: Mapping[str, Attribute] = {},
    location: LocationAttr | None = None,
    successors: Sequence[Block] = (),
    regions: Sequence[Region] = (),
) -> None:
    """A new op has no earlier operands to let go of, and hardly ever a successor."""
    self._operands = SSAValues(operands)
    uses = []
    for position, operand in enumerate(self._operands):
        use = Use(self, position)
        operand.add_use(use)
        uses.append(use)
    self._operand_uses = tuple(uses)
    self.results = SSAValues([OpResult(found, self, position) for position, found in enumerate(result_types)])
    self.properties = dict(properties)
    self.attributes = dict(attributes)
    self.location = _UNKNOWN if location is None else location
    if successors:
        self.successors = successors
    for region in regions:
        self.add_region(region)
    self.__post_init__()


@cache
def _has_defaults(kind: type[IRDLOperation]) -> bool:
    definition = kind.get_irdl_definition()
    entries = (*definition.properties.values(), *definition.attributes.values())
    return any(entry.default_value is not None for entry in entries)


def _fill_in_defaults(self: IRDLOperation) -> None:
    if _has_defaults(type(self)):
        _slow_post_init(self)
    else:
        Operation.__post_init__(self)  # An `ImplicitBuilder` hooks this.


def _attach(self: Block, operation: Operation) -> None:
    """Only an op with regions can hold the block."""
    if operation.regions or operation.parent:
        _slow_attach(self, operation)
    else:
        operation.parent = self


def repair() -> None:
    for kind in (Operation, Block, Region, SSAValue, Use):
        patch(kind, __hash__=object.__hash__, __eq__=object.__eq__)
    patch(Operation, __init__=_initialise)
    patch(IRDLOperation, __post_init__=_fill_in_defaults)
    patch(Block, _attach_op=_attach)
    for root in (Operation, Block, SSAValue, Attribute, ShapedType):
        for found in _with_subclasses(root):
            if type(found) is ABCMeta:
                found.__class__ = _WithoutVirtualSubclasses
