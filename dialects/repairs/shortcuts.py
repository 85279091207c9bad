"""Quicker forms of what xDSL does for every op and every value. They change no result.

Building an op, hashing a value and `isinstance` otherwise take a quarter of a compilation.
"""

from __future__ import annotations

from abc import ABCMeta
from collections.abc import Hashable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from xdsl.dialects.builtin import DenseArrayBase, LocationAttr, ShapedType, UnknownLoc, i32
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue, SSAValues, Use
from xdsl.irdl import IRDLOperation
from xdsl.irdl.operations import BaseAttrAccessor, get_op_constructs
from xdsl.traits import IsolatedFromAbove, OpTrait

from unspool.dialects.repairs.patching import patch

_UNKNOWN = UnknownLoc()
_slow_post_init = IRDLOperation.__post_init__
_slow_attach = Block._attach_op
_slow_verify_isolation = IsolatedFromAbove.verify
_slow_get_segment = BaseAttrAccessor.__get__
_slow_array = DenseArrayBase.from_list
_MOST_SEGMENTS = 8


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


@cache
def _traits_among(traits: frozenset[OpTrait], wanted: Hashable) -> tuple[OpTrait, ...]:
    if isinstance(wanted, type):
        return tuple(trait for trait in traits if isinstance(trait, wanted))
    return tuple(trait for trait in traits if trait == wanted)


def _get_trait(cls: type[Operation], trait: Hashable) -> OpTrait | None:
    found = _traits_among(cls.traits.traits, trait)
    return found[0] if found else None


def _get_traits(cls: type[Operation], trait_type: Hashable) -> list[OpTrait]:
    return list(_traits_among(cls.traits.traits, trait_type))


def _verify_isolation(self: IsolatedFromAbove, op: Operation) -> None:
    """xDSL climbs from each operand to `op`. It is asked only if some operand is not plainly defined inside."""
    if not _reads_only(op, set()):
        _slow_verify_isolation(self, op)


def _reads_only(holder: Operation, defined: set[SSAValue]) -> bool:
    """Whether the ops inside `holder` read only values that are `defined`, or that come before them inside it."""
    for block in (block for region in holder.regions for block in region.blocks):
        defined.update(block.args)
        op = block.first_op
        while op is not None:
            if not defined.issuperset(op._operands) or (op.regions and not _reads_only(op, defined)):
                return False
            defined.update(op.results)
            op = op._next_op
    return True


@lru_cache(maxsize=1024)
def _segment_sizes(raw: bytes) -> tuple[int, ...]:
    return tuple(memoryview(raw).cast("i"))


def _get_segment(self: BaseAttrAccessor, op: Operation, kind: type | None = None) -> object:
    """Such as the `inputs` of a `linalg.generic`. xDSL unpacks the sizes of the segments on each access."""
    sizes: Any = self.option.container(op)[self.option.attribute_name]
    if getattr(sizes, "elt_type", None) is not i32:
        return _slow_get_segment(self, op, kind)
    return self.index(_segment_sizes(sizes.data.data), get_op_constructs(op, self.construct))


@lru_cache(maxsize=1024)
def _short_array(values: tuple[int, ...]) -> DenseArrayBase:
    return _slow_array(i32, values)


def _array(data_type: Any, data: Sequence[Any]) -> DenseArrayBase:
    """Each op with segments makes an array of their sizes."""
    is_short = data_type is i32 and isinstance(data, list) and len(data) <= _MOST_SEGMENTS
    return _short_array(tuple(data)) if is_short else _slow_array(data_type, data)


def repair() -> None:
    for kind in (Operation, Block, Region, SSAValue, Use):
        patch(kind, __hash__=object.__hash__, __eq__=object.__eq__)
    patch(Operation, __init__=_initialise)
    patch(IRDLOperation, __post_init__=_fill_in_defaults)
    patch(Block, _attach_op=_attach)
    patch(Operation, get_trait=classmethod(_get_trait), get_traits_of_type=classmethod(_get_traits))
    patch(IsolatedFromAbove, verify=_verify_isolation)
    patch(BaseAttrAccessor, __get__=_get_segment)
    patch(DenseArrayBase, from_list=staticmethod(_array))
    for root in (Operation, Block, SSAValue, Attribute, ShapedType):
        for found in _with_subclasses(root):
            if type(found) is ABCMeta:
                found.__class__ = _WithoutVirtualSubclasses
