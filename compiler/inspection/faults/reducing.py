"""`reduce`: the smallest part of a model that still fails."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from onnx import ModelProto

from unspool.api.compiling import compile
from unspool.dialects.core.errors import UnspoolError
from unspool.driver import compilation
from unspool.frontends import loading
from unspool.inspection import tolerance
from unspool.inspection.faults.back_ends import BackEnd, OnBackEnd
from unspool.inspection.faults.checking import Compile, against_reference
from unspool.inspection.faults.cutting import Cutter
from unspool.inspection.inputs import complete
from unspool.inspection.references import NoReference, Subject
from unspool.options import Progress
from unspool.runtime.values import Feed

if TYPE_CHECKING:
    from unspool.frontends.model_files import ModelLike

Failure = Callable[[ModelProto, Feed], Hashable]
"""How a model fails, given the values that its inputs had in the whole. Anything false means that it does not."""


class Reduced(NamedTuple):
    model: ModelProto
    feed: Mapping[str, Any]
    nodes_before: int


def failure_of_check(build: Compile, part: ModelProto, feed: Feed) -> str | None:
    """A wrong result, a refusal and a crash are three faults, and a reduction must not drift from one to another."""
    try:
        for given in (feed, {}) if feed else ({},):
            if against_reference(part, build, given, tolerance.difference, blames=False):
                return "a wrong result"
    except NoReference:
        return None
    except Exception as error:
        return type(error).__name__
    return None


def reduce_while(source: ModelLike, failure: Failure, given: Feed, progress: Progress | None = None) -> Reduced:
    """Take out runs of nodes, ever shorter ones, for as long as what is left fails as the whole does."""
    subject = Subject(source)
    infos = compilation.inputs_of(loading.load(subject.model))
    feed = complete(given, [info for info in infos if info.shape is not None or info.name in given])
    if not (wanted := failure(subject.model, feed)):
        raise UnspoolError("the model does not fail, so there is nothing to reduce")

    cutter = Cutter(subject, feed)
    smallest = subject.model
    positions = list(range(len(smallest.graph.node)))
    length = len(positions) // 2
    while length:
        count = len(positions)
        for end in range(count, 0, -length):
            rest = positions[: max(end - length, 0)] + positions[end:]
            if progress:
                progress(f"{len(positions):,} nodes")
            if (part := cutter.part(rest)) is not None and failure(part, cutter.feed_of(part)) == wanted:
                smallest = part
                positions = rest
        has_shrunk = len(positions) < count
        length = min(length if has_shrunk else length // 2, len(positions) // 2)
    return Reduced(smallest, cutter.feed_of(smallest), len(subject.model.graph.node))


def reduce(
    model: ModelLike,
    fails: Callable[[ModelProto], object] | None = None,
    inputs: Feed | None = None,
    *,
    against: BackEnd | None = None,
) -> ModelProto:
    """The smallest part of an ONNX model for which `fails` is true, or without it, for which `check` fails.

    That checks the back end `against`, or else unspool. Where the graph is cut, a float or a quantised tensor that
    depends on the inputs becomes an input, and anything else a constant.
    """
    if fails is not None and against is not None:
        raise UnspoolError("`fails` and `against` each say what a failure is; give one")
    if fails is not None:
        return reduce_while(model, lambda part, _: bool(fails(part)), inputs or {}).model
    build: Compile = partial(compile, cache=False) if against is None else partial(OnBackEnd, against)
    return reduce_while(model, partial(failure_of_check, build), inputs or {}).model
