"""The state of a pickled model. Every later release reads every format.

The state holds only Python's own types, and the functions of kept ops. It has the source, which any release can
compile, and the compiled code, which is used when the release and the processor are those that made it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

import numpy as np

from unspool.dialects.core.errors import UnspoolError
from unspool.driver.builds import deserialise, make_request, serialise
from unspool.driver.cache import environment
from unspool.driver.sources import Source
from unspool.driver.variants import Variant, obtain
from unspool.frontends.model_files import ModelFile
from unspool.passes.targets import processors
from unspool.runtime.program import dtype_named
from unspool.runtime.threads import thread_count
from unspool.runtime.values import checked
from unspool.snapshots import Snapshot

if TYPE_CHECKING:
    from unspool.runtime.externals import Externals

FORMAT = 1


class State(TypedDict):
    """A pickled model, in plain values."""

    format: int
    name: str
    suffix: str
    content: bytes
    shapes: dict[str, Sequence[int | None]]
    values: dict[str, object]
    cpu: str | None
    exact: bool
    tuned: bool
    threads: int | None
    cache: bool
    environment: str
    build: bytes
    # An older pickle may lack these.
    bfloat16: NotRequired[bool]
    ignore_size_names: NotRequired[bool]
    externals: NotRequired[Externals]
    calls: NotRequired[int]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.shape, value.reshape(-1).tolist() if value.dtype == object else value.tobytes()
    return None if value is None else [_plain(element) for element in value]


def _rich(value: Any) -> Any:
    if isinstance(value, tuple):
        dtype, shape, content = value
        flat = np.array(content, object) if dtype == "object" else np.frombuffer(content, dtype_named(dtype))
        return flat.reshape(shape)
    return None if value is None else [_rich(element) for element in value]


def state_of(root: Variant, threads: int | None) -> State:
    options = root.request.options
    suffix, content = root.source.self_contained(options.keep)
    fixed = [info for info in root.build.inputs if info.name in options.values]
    return {
        "format": FORMAT,
        "name": root.source.file.name,
        "suffix": suffix,
        "content": content,
        "shapes": dict(root.request.shapes),
        "values": {info.name: _plain(checked(options.values[info.name], info)) for info in fixed},
        "cpu": next((name for name, preset in processors.PRESETS.items() if preset is options.target), None),
        "exact": options.exact,
        "tuned": options.tuned,
        "bfloat16": options.rounds_to_bfloat16,
        "ignore_size_names": root.request.independent_sizes,
        "threads": threads,
        "externals": dict(root.externals),
        "cache": root.cached,
        "calls": root.draws.calls,
        "environment": environment(),
        "build": b"".join(serialise(root.build)),
    }


def variant_from(state: State) -> Variant:
    if state["format"] > FORMAT:
        raise UnspoolError(f"the model was pickled by a later release of unspool, in format {state['format']}")
    name = state["name"].strip("'") if state["name"].startswith("'") else None
    source = Source(ModelFile(Snapshot(state["content"]), state["suffix"], name))
    values = {name: _rich(value) for name, value in state["values"].items()}
    externals = state.get("externals", {})
    request = make_request(
        state["shapes"],
        values,
        state["cpu"],
        exact=state["exact"],
        tuned=state["tuned"],
        bfloat16=state.get("bfloat16", False),
        ignore_size_names=state.get("ignore_size_names", False),
        keep=externals,
    )
    build = deserialise(state["build"]) if state["environment"] == environment() else None
    build = build or obtain(source, request, cached=state["cache"])
    root = Variant(source, request, build, thread_count(state["threads"]), state["cache"], externals)
    root.draws.calls = state.get("calls", 0)
    return root
