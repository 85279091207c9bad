"""Runs a graph in some way, and compares the results with those of ONNX Runtime on the graph as it is written."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from onnx import ModelProto

from unspool.dialects.core.errors import quoted
from unspool.inspection.fuzzing.cases import Case, Feed, reference_session
from unspool.inspection.tolerance import difference, within_steps

Run: TypeAlias = Callable[[Feed], Sequence[np.ndarray] | None]
"""The outputs, or None to pass over these inputs."""

_SHOWN_FRAMES = 6


class Failure(NamedTuple):
    kind: str
    """What shrinking must keep."""
    detail: str = ""


NO_REFERENCE = "no reference"
"""The kind of failure in which ONNX Runtime has run each node of a graph, and refuses the whole."""


class Declined(Exception):
    """The graph is not judged. The message is the reason."""


def _first_difference(case: Case, results: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> str | None:
    if len(results) != len(expected):
        return f"there are {len(results)} outputs, not {len(expected)}"
    for name, found, wanted in zip(case.outputs, results, expected):
        if clause := difference(within_steps(found, wanted, case.values[name].steps), wanted):
            return f"output {quoted(name)}: {clause}"
    return None


def _raised(error: Exception) -> Failure:
    frames = traceback.extract_tb(error.__traceback__)
    kind = f"{type(error).__name__} in {Path(frames[-1].filename).name}:{frames[-1].name}"
    foreign = [frame for frame in frames if Path(frame.filename).parent != Path(__file__).parent]
    lines = traceback.format_list(foreign[-_SHOWN_FRAMES:]) + traceback.format_exception_only(error)
    return Failure(kind, "".join(lines).rstrip())


def compare(case: Case, prepare: Callable[[ModelProto], Run]) -> Failure | Declined | None:
    """The first failure, or None."""
    model = case.model()
    feeds = case.feeds()
    try:
        session = reference_session(model)
        expected = [session.run(None, feed) for feed in feeds]
    except Exception as error:  # ONNX Runtime's errors have no common base.
        return Failure(NO_REFERENCE, str(error))
    if case.needs_numpy():
        expected = case.expected()
    try:
        run = prepare(model)
        for feed, arrays in zip(feeds, expected):
            results = run(feed)
            if results is not None and (how := _first_difference(case, results, arrays)):
                shapes = {name: array.shape for name, array in feed.items()}
                return Failure("wrong result", how if case.runs == 1 else f"{how}; the inputs' shapes are {shapes}")
    except Declined as declined:
        return declined
    except Exception as error:
        return _raised(error)
    return None
