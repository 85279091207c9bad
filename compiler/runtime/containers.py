"""Sequences, optionals and maps as the arrays that carry them across the entry point.

A sequence is the part "data", its elements flattened and joined, and the part "shapes", a row of sizes for each
element, padded with -1. An optional is its value's parts ("value" for a tensor), and then the part "present". A
complex tensor is the part "pairs", which has the real and the imaginary numbers along one more axis. A map is
"keys" and "values"; a sequence of maps has a row of values for each.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.runtime.program import Array, Port, dtype_named

if TYPE_CHECKING:
    from unspool.runtime.values import Map, Value


def grouped(ports: Sequence[Port]) -> list[list[Port]]:
    """The ports of each input or output."""
    groups: list[list[Port]] = []
    for port in ports:
        if groups and port.part in ("shapes", "present", "values"):
            groups[-1].append(port)
        else:
            groups.append([port])
    return groups


def optional_ports(ports: Sequence[Port]) -> dict[int, int]:
    """For each port of an optional: the one that says whether that is present. Both go by their positions."""
    groups = grouped(ports)
    found: dict[int, int] = {}
    for group, end in zip(groups, accumulate(map(len, groups))):
        if group[-1].part == "present":
            found |= dict.fromkeys(range(end - len(group), end), end - 1)
    return found


def _sequence_parts(elements: Sequence[Array], data: Port, shapes: Port) -> list[Array]:
    highest = max((element.ndim for element in elements), default=0)
    count, columns = shapes.shape
    if isinstance(columns, int) and highest > columns:
        raise UnspoolError(f"the elements of input {quoted(data.name)} can have {columns} dimensions, not {highest}")
    if isinstance(count, int) and count != len(elements):
        raise UnspoolError(f"input {quoted(data.name)} must have {count} elements, but it has {len(elements)}")
    table = np.full((len(elements), columns if isinstance(columns, int) else highest), -1, np.int64)
    for row, element in zip(table, elements):
        row[: element.ndim] = element.shape
    flat = np.concatenate([np.empty(0, _dtype(data)), *(element.reshape(-1) for element in elements)])
    if isinstance(data.shape[0], int) and data.shape[0] != flat.size:
        raise UnspoolError(f"input {quoted(data.name)} must hold {data.shape[0]} numbers, but it holds {flat.size}")
    return [flat, table]


def _dtype(port: Port) -> np.dtype:
    return np.dtype(object) if port.is_text else dtype_named(port.dtype)


def _absent(port: Port) -> Array:
    shape = [size if isinstance(size, int) else 0 for size in port.shape]
    return np.full(shape, "", object) if port.is_text else np.zeros(shape, _dtype(port))


def flatten(values: Sequence[Any], groups: Sequence[Sequence[Port]]) -> list[Array]:
    arrays: list[Array] = []
    for value, group in zip(values, groups, strict=True):
        if value is None:
            arrays += map(_absent, group)
            continue
        if group[0].part == "keys":
            arrays += (np.array(list(side), _dtype(port)) for side, port in zip((value, value.values()), group))
            continue
        if group[0].part == "pairs":
            value = value[..., None].view(value.real.dtype)
        arrays += _sequence_parts(value, *group[:2]) if group[0].part == "data" else [value]
        if group[-1].part == "present":
            arrays.append(np.array(True))
    return arrays


def _sequence(data: Array, shapes: Array) -> list[Array]:
    elements = []
    start = 0
    for row in shapes.tolist():
        shape = [size for size in row if size >= 0]
        elements.append(data[start : start + math.prod(shape)].reshape(shape))
        start += math.prod(shape)
    return elements


def _maps(keys: Array, values: Array) -> Map | list[Map]:
    listed = keys.tolist()
    return (
        dict(zip(listed, values.tolist())) if values.ndim == 1 else [dict(zip(listed, row)) for row in values.tolist()]
    )


def _complex(pairs: Array) -> Array:
    return pairs.view(np.result_type(pairs, np.complex64))[..., 0]


_JOINERS: dict[str, Callable[..., Value]] = {"keys": _maps, "data": _sequence, "pairs": _complex}


def _reader(group: Sequence[Port], start: int) -> Callable[[Sequence[Array]], Value]:
    """What makes one output from the arrays of all."""
    end = start + len(group)
    if group[-1].part == "present":
        held = _reader(group[:-1], start)
        return lambda arrays: held(arrays) if arrays[end - 1] else None
    join = _JOINERS.get(group[0].part)
    return itemgetter(start) if join is None else lambda arrays: join(*arrays[start:end])


def unflattening(ports: Sequence[Port]) -> Callable[[Sequence[Array]], list[Value]]:
    groups = grouped(ports)
    readers = list(map(_reader, groups, accumulate(map(len, groups), initial=0)))
    return lambda arrays: [read(arrays) for read in readers]
