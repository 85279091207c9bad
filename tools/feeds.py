"""A model's inputs, from the files on the command line or made up."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.runtime.values import ValueInfo
from unspool.tools.arguments import find
from unspool.tools.data_files import data_sets, read_archive, read_data_set, read_value

_UNKNOWN_SIZE = 32
"""Divisible by the strides of common networks."""


def named_file(text: str, infos: Sequence[ValueInfo], role: str) -> tuple[ValueInfo | None, Path]:
    """Splits [NAME=]FILE, where both may hold an equals sign."""
    for info in sorted(infos, key=lambda info: -len(info.name)):
        if text.startswith(f"{info.name}="):
            return info, Path(text[len(info.name) + 1 :])
    name, equals, rest = text.partition("=")
    if equals and not Path(text).exists() and not ("/" in name and Path(text).parent.is_dir()):
        return find(name, infos, role), Path(rest)
    return None, Path(text)


def read_feed(arguments: Sequence[str], inputs: Sequence[ValueInfo], fixed: Mapping[str, Any]) -> dict[str, Any]:
    feed = dict(fixed)
    files = [named_file(text, inputs, "input") for text in arguments]

    def give(info: ValueInfo | None, path: Path) -> ValueInfo:
        info = info or next((info for info in inputs if info.name not in feed), None)
        if info is None:
            raise UnspoolError(f"there is no input left for {quoted(str(path))}: the model has {len(inputs)}")
        if info.name in feed:
            raise UnspoolError(f"input {quoted(info.name)} is given twice")
        return info

    # Files without a name fill the inputs that the others leave.
    for info, path in sorted(files, key=lambda file: (file[0] is None, file[1].suffix.lower() != ".npz")):
        if path.suffix.lower() != ".npz":
            info = give(info, path)
            feed[info.name] = read_value(path, info)
            continue
        arrays = read_archive(path, inputs)
        if info and len(arrays) > 1 and info.name not in arrays:
            raise UnspoolError(f"{quoted(str(path))} has several arrays, and none is called {quoted(info.name)}")
        for name, array in arrays.items():
            if info is None:
                feed[give(None if name.startswith("arr_") else find(name, inputs, "input"), path).name] = array
            elif name == info.name or len(arrays) == 1:
                feed[give(info, path).name] = array
    return feed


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
        if info.shape is None:
            raise UnspoolError(f"input {quoted(info.name)} has no known rank; give it with -i or --shape")
        shape = []
        for axis, size in enumerate(info.shape):
            guess = _UNKNOWN_SIZE if axis else 1
            shape.append(guess if size is None else sizes.setdefault(size, guess) if isinstance(size, str) else size)
        array = np.asarray(random.random(shape) if "float" in info.dtype.name else np.ones(shape)).astype(info.dtype)
        made[info.name] = [array] if info.sequence else array
    return made


def for_timing(feed: Mapping[str, Any], inputs: Sequence[ValueInfo], model: Path, resized: bool) -> dict[str, Any]:
    """The inputs that are stored beside the model, unless the user has chosen some or their sizes; else made up."""
    if not (feed or resized) and (folders := data_sets(model)):
        feed = {info.name: value for info, value in zip(inputs, read_data_set(folders[0], "input", inputs))}
    return complete(feed, inputs)


def describe(value: Any) -> str:
    if value is None or isinstance(value, list):
        return "absent" if value is None else f"a sequence of {len(value)}"
    return f"{value.dtype.name}{list(value.shape)}"


def describe_feed(feed: Mapping[str, Any]) -> str:
    return ", ".join(f"{quoted(name)} {describe(value)}" for name, value in feed.items()) or "none"
