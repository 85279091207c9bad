"""A model's inputs, from the files on the command line or made up."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.inspection.inputs import complete
from unspool.runtime.values import Feed, Value, ValueInfo
from unspool.tools.arguments import find
from unspool.tools.data_files import data_sets, read_archive, read_data_set, read_value


def named_file(text: str, infos: Sequence[ValueInfo], role: str) -> tuple[ValueInfo | None, Path]:
    """Splits [NAME=]FILE, where both may hold an equals sign."""
    for info in sorted(infos, key=lambda info: -len(info.name)):
        if text.startswith(f"{info.name}="):
            return info, Path(text[len(info.name) + 1 :])
    name, equals, rest = text.partition("=")
    starts_with_folder = "/" in name or os.sep in name
    if equals and not Path(text).exists() and not (starts_with_folder and Path(text).parent.is_dir()):
        return find(name, infos, role), Path(rest)
    return None, Path(text)


def read_feed(arguments: Sequence[str], inputs: Sequence[ValueInfo], fixed: Mapping[str, Value]) -> dict[str, Value]:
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


def for_timing(feed: Feed, inputs: Sequence[ValueInfo], model: Path, resized: bool) -> dict[str, Any]:
    """The inputs that are stored beside the model, unless the user has chosen some or their sizes; else made up."""
    return complete(feed if feed or resized else stored(inputs, model), inputs)


def stored(inputs: Sequence[ValueInfo], model: Path) -> dict[str, Value]:
    """The first inputs that are stored beside the model, if there are any."""
    folders = data_sets(model)
    return {info.name: x for info, x in zip(inputs, read_data_set(folders[0], "input", inputs))} if folders else {}


def describe(value: Any) -> str:
    if value is None or isinstance(value, list):
        return "absent" if value is None else f"a sequence of {len(value)}"
    if isinstance(value, dict):
        return f"a map of {len(value)}"
    return f"{'string' if value.dtype.kind in 'OU' else value.dtype.name}{list(value.shape)}"


def describe_feed(feed: Feed) -> str:
    return ", ".join(f"{quoted(name)} {describe(value)}" for name, value in feed.items()) or "none"
