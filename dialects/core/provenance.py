"""Locations that name the ONNX nodes an op came from: `loc("conv1"("Conv"))`, or several of those fused."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xdsl.dialects.builtin import (
    ArrayAttr,
    FileLineColLoc,
    FusedLoc,
    IntAttr,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute, Operation

from unspool.dialects.core.errors import printable, quoted

UNKNOWN = UnknownLoc()


class Origin(NamedTuple):
    name: str
    op_type: str


def node_location(name: str, op_type: str, source: tuple[str, int] | None = None) -> LocationAttr:
    """`source` is the file and the line of a PyTorch program that made the node."""
    place = FileLineColLoc(StringAttr(source[0]), IntAttr(source[1]), IntAttr(0)) if source else NoneAttr()
    return NameLoc(StringAttr(name), NameLoc(StringAttr(op_type), place))


def parts(location: Attribute) -> Iterator[LocationAttr]:
    if isinstance(location, FusedLoc):
        for part in location.locations:  # type: ignore[attr-defined]
            yield from parts(part)
    elif isinstance(location, NameLoc | FileLineColLoc):
        yield location


def fused(locations: Iterable[LocationAttr]) -> LocationAttr:
    """One location for all of `locations`, each named once."""
    distinct = list({id(location): location for location in locations}.values())
    if len(distinct) == 1:
        return distinct[0]
    named = list(dict.fromkeys(part for location in distinct for part in parts(location)))
    if len(named) < 2:
        return named[0] if named else UNKNOWN
    return FusedLoc(ArrayAttr(named), NoneAttr())


def origins(location: LocationAttr) -> list[Origin]:
    """The ONNX nodes that a location names."""
    return [
        Origin(part.desc.data, part.location.desc.data if isinstance(part.location, NameLoc) else "")
        for part in parts(location)
        if isinstance(part, NameLoc)
    ]


def source_line(location: LocationAttr) -> str:
    place: Attribute = next(parts(location))
    while isinstance(place, NameLoc):
        place = place.location
    return f" at {printable(place.filename.data)}:{place.line.data}" if isinstance(place, FileLineColLoc) else ""


def describe(where: Operation | LocationAttr) -> str:
    """Where an op came from, for a message: "node 'conv1' (Conv)", or a place in a file."""
    location = where.location if isinstance(where, Operation) else where
    match origins(location):
        case [Origin(name, "input" | "output" as role)]:
            return f"{role} {quoted(name)}"
    nodes = [quoted(name) + (f" ({kind})" if kind else "") for name, kind in origins(location)]
    if nodes:
        more = f" and {len(nodes) - 3} more" if len(nodes) > 3 else ""
        return ("node " if len(nodes) == 1 else "nodes ") + ", ".join(nodes[:3]) + more + source_line(location)
    for part in parts(location):
        if isinstance(part, FileLineColLoc):
            return f"{part.filename.data}:{part.line.data}"
    return where.name if isinstance(where, Operation) else "an unnamed op"
