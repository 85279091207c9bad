"""The decisions about a kernel. Each is a frozen dataclass, which prints as `#kernel.name<field = value, ...>`.

Loops go by number: those of the kernel's reduction as its indexing maps count them, or else the axes of its result.
"""

from __future__ import annotations

import dataclasses
import types
import typing
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, ClassVar, TypeAlias

from xdsl.ir import Attribute, Data
from xdsl.parser import AttrParser
from xdsl.printer import Printer

Order: TypeAlias = tuple[int, ...]
"""For each axis in memory, the axis of the tensor that it is. Empty for the tensor's own order."""

_LARGEST_NUMBER = 2**31


class Storage(StrEnum):
    """A narrower type in which constants lie."""

    f16 = auto()
    bf16 = auto()
    i7 = auto()
    i4 = auto()
    ui4 = auto()


@dataclass(frozen=True)
class Packing:
    """A product's weights lie in panels of `width` columns: [batch..., panels, depth..., width, group]."""

    operand: int
    """The reduction's operand that holds the weights."""
    column: int
    """The loop that runs along the columns."""
    depth: tuple[int, ...]
    """The reduction loops, in the order in which they are stored."""
    width: int
    group: int = 1
    """How many consecutive weights of the depth lie side by side, for a dot product or to fill a word."""
    pairs_fit: bool = False
    """Whether the products of bytes with each pair of these weights, as it is packed, sum to a 16-bit integer."""
    storage: Storage | None = None
    """The type in which the weights lie, if it is not their own. It must hold each exactly, but for pairs of `bf16`."""
    scales: Storage | None = None
    """The same, for their scales and zero points."""
    by_panel: bool = False
    """Whether weights that are not constant are packed a panel at a time, by the item of work that uses it."""
    spills: int = 0
    """With `pairs_fit`: room for so many groups of a panel, in which the second of a pair that is too large lies."""


@dataclass(frozen=True)
class Vectors:
    """Nested loops, with vectors along one of them."""

    loops: tuple[tuple[int, ...], ...] = ()
    """From the outermost in. The loops in one list run as one."""
    along: int | None = None
    """Without it, the loops are scalar."""
    unroll: int = 1
    """How many independent sums there are, or without a reduction, how many vectors are made as one."""
    jam: int | None = None
    """The loop of which `unroll` iterations are made together, so that they share their loads."""
    across: int | None = None
    """In a transposition, the loop that makes squares with the vector loop."""
    block: int | None = None
    """Cuts the jammed loop, or else the vector loop, into items of work of this length."""
    slide: int | None = None
    """In place of `jam`, a loop along which a window slides. Its last `unroll` results overlap those before."""


@dataclass(frozen=True)
class Tiles:
    """Register tiles of `height` rows, as wide as a panel of the packed weights."""

    height: int
    rows: tuple[int, ...]
    """The loops that run as one, down the tiles."""
    row_block: int
    """The most rows in one item of work."""
    outer: tuple[int, ...] = ()
    """The other parallel loops, which stay outside the tiles."""
    run: int = 1
    """How many of the last depth loops run as one."""
    depth_block: int | None = None
    """Cuts the first depth loop, so that the part of a panel in use stays in cache."""
    epilogue: Vectors | None = None
    """The loops that finish a block of sums. Without it they are finished in registers."""
    pack: Vectors | None = None
    """The loops that pack weights which are not constant."""
    few_rows: Vectors | None = None
    """The loops that run instead, on such weights as they are, in a call with too few rows to pay for packing."""


@dataclass(frozen=True)
class Winograd:
    """F(`outputs`, 3), with register tiles of `height` image tiles."""

    outputs: int
    height: int
    block: int
    """The most image tiles in one item of work."""
    epilogue: Vectors
    """The loops that finish a block of results."""
    shares: int = 1
    """Into how many items of work a block's filters are cut."""


@dataclass(frozen=True)
class Orders:
    """How the axes of each input and each result lie in memory. A `kernel.fused` prints these as `order [...]`."""

    inputs: tuple[Order, ...]
    results: tuple[Order, ...]


@dataclass(frozen=True)
class Part:
    """The result lies within the concatenation that reads it: from `start` of `total` along a stored `axis`."""

    axis: int
    start: int
    total: int


Schedule: TypeAlias = Vectors | Tiles | Winograd


def _spelled(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        return f"[{', '.join(map(_spelled, value))}]"
    if dataclasses.is_dataclass(value):
        given = [field.name for field in dataclasses.fields(value) if getattr(value, field.name) != field.default]
        return f"<{', '.join(f'{name} = {_spelled(getattr(value, name))}' for name in given)}>"
    return str(value)


def parse_value(parser: AttrParser, kind: Any) -> Any:
    """A value of the annotated type `kind`."""
    if isinstance(kind, types.UnionType):
        return parse_value(parser, typing.get_args(kind)[0])  # None is spelled by leaving the field out.
    if typing.get_origin(kind) is tuple:
        element = typing.get_args(kind)[0]
        return tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, lambda: parse_value(parser, element)))
    if kind is bool:
        return parser.parse_boolean()
    if issubclass(kind, StrEnum):
        return parser.parse_str_enum(kind)
    if kind is int:
        number = parser.parse_integer(allow_boolean=False, allow_negative=False)
        if number >= _LARGEST_NUMBER:
            parser.raise_error("this number is too large")
        return number
    return _parse_fields(parser, kind)


def _parse_fields(parser: AttrParser, kind: type) -> object:
    annotations = typing.get_type_hints(kind)

    def parse_field() -> tuple[str, object]:
        name = parser.parse_identifier()
        if name not in annotations:
            parser.raise_error(f"expected one of {', '.join(annotations)}, not {name}")
        parser.parse_punctuation("=")
        return name, parse_value(parser, annotations[name])

    given = dict(parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_field))
    for field in dataclasses.fields(kind):
        if field.name not in given and field.default is dataclasses.MISSING:
            parser.raise_error(f"'{field.name}' is missing")
    return kind(**given)


class DecisionAttr(Data[Any]):
    decision: ClassVar[type]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> object:
        return _parse_fields(parser, cls.decision)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(_spelled(self.data))


_HOLDERS: dict[type, type[DecisionAttr]] = {
    kind: type(f"{kind.__name__}Attr", (DecisionAttr,), {"name": f"kernel.{kind.__name__.lower()}", "decision": kind})
    for kind in (Packing, Vectors, Tiles, Winograd, Orders, Part)
}
ATTRIBUTES: list[type[Attribute]] = list(_HOLDERS.values())


def as_attribute(decision: object) -> Attribute:
    return _HOLDERS[type(decision)](decision)


def decision_in(attribute: Attribute | None) -> Any:
    return attribute.data if isinstance(attribute, DecisionAttr) else None
