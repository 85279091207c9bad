"""Locations that name the ONNX nodes an op came from: `loc("conv1"("Conv"))`, or several of those fused."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xdsl.dialects.builtin import (
    ArrayAttr,
    FileLineColLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute, Operation

from unspool.dialects.core.errors import quoted

UNKNOWN = UnknownLoc()


class Origin(NamedTuple):
    name: str
    op_type: str


def node_location(name: str, op_type: str) -> LocationAttr:
    return NameLoc(StringAttr(name), NameLoc(StringAttr(op_type), NoneAttr()))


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


def describe(where: Operation | LocationAttr) -> str:
    """Where an op came from, for a message: "node 'conv1' (Conv)", or a place in a file."""
    location = where.location if isinstance(where, Operation) else where
    nodes = [quoted(name) + (f" ({kind})" if kind else "") for name, kind in origins(location)]
    if nodes:
        more = f" and {len(nodes) - 3} more" if len(nodes) > 3 else ""
        return ("node " if len(nodes) == 1 else "nodes ") + ", ".join(nodes[:3]) + more
    for part in parts(location):
        if isinstance(part, FileLineColLoc):
            return f"{part.filename.data}:{part.line.data}"
    return where.name if isinstance(where, Operation) else "an unnamed op"
