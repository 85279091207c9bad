"""Inputs that nobody has given, made up."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.runtime.values import Feed, ValueInfo

_UNKNOWN_SIZE = 32
"""Divisible by the strides of common networks."""


def complete(feed: Mapping[str, Any], inputs: Sequence[ValueInfo]) -> dict[str, Any]:
    """Makes up the missing inputs: floats are drawn from [0, 1), and the rest are 1, which suits indices and masks."""
    random = np.random.default_rng(0)
    given = (
        (info.shape or (), np.shape(feed[info.name])) for info in inputs if info.name in feed and not info.sequence
    )
    sizes = {name: size for names, shape in given for name, size in zip(names, shape) if isinstance(name, str)}
    made = dict(feed)
    for info in inputs:
        if info.name in feed:
            continue
        if info.dtype.names:
            made[info.name] = {}
            continue
        if info.shape is None:
            raise UnspoolError(f"input {quoted(info.name)} has no known rank; give it with -i or --shape")
        shape = []
        for axis, size in enumerate(info.shape):
            guess = _UNKNOWN_SIZE if axis else 1
            if isinstance(size, str):
                shape.append(sizes.setdefault(size, guess))
            else:
                shape.append(guess if size is None else size)
        array = np.asarray(random.random(shape) if "float" in info.dtype.name else np.ones(shape)).astype(info.dtype)
        array = np.full(shape, "1", object) if info.dtype.kind == "O" else array
        made[info.name] = [array] if info.sequence else array
    return made


def of_both_signs(feed: Feed, inputs: Sequence[ValueInfo]) -> list[Feed]:
    """`feed` completed, and again with the made-up floats spread over [-2, 2), where a Relu does something."""
    first = complete(feed, inputs)
    floats = [name for name, x in first.items() if name not in feed and "float" in np.asarray(x).dtype.name]
    spread = {name: (4 * x - 2).astype(x.dtype) for name in floats if isinstance(x := first[name], np.ndarray)}
    return [first, first | spread] if spread else [first]
