"""The ways to run a graph, each compared with ONNX Runtime on the graph as it is written."""

import random
import traceback
from pathlib import Path
from typing import NamedTuple

import onnx

import unspool
from fuzz.cases import reference_session
from support.guard_pages import run_guarded
from unspool import text
from unspool.options import STAGES
from unspool.passes import processors
from unspool.tolerance import difference


class Failure(NamedTuple):
    kind: str
    """What shrinking must keep."""
    detail: str = ""


def _runnable(preset):
    host = processors.host()
    return preset.triple == host.triple and preset.vector_bytes <= host.vector_bytes


PRESETS = [name for name in ("sse2", "avx2", "avx512") if _runnable(processors.named(name))]


def _compile(source, threads=1, **options):
    return unspool.compile(source, threads=threads, cache=False, **options)


def _optimized(model):
    optimized = unspool.optimize(model)
    onnx.checker.check_model(optimized)
    session = reference_session(optimized)
    return lambda feed: session.run(None, feed)


def _guarded(model, cpu):
    compiled = _compile(model, cpu=cpu)
    return lambda feed: run_guarded(compiled, feed)


def _verified(model, cpu):
    """A pass may leave types that disagree, and the code still be right by luck."""
    module = unspool.lower(unspool.import_onnx(model), "loops", cpu=cpu)
    text.verify(module)
    return _compile(module).run


def _reparsed(model, stage):
    module = unspool.lower(unspool.import_onnx(model), stage)
    reparsed, direct = _compile(text.parse_mlir(text.print_mlir(module), stage)), _compile(module)

    def run(feed):
        results = reparsed.run(feed)
        for ours, theirs in zip(results, direct.run(feed), strict=True):
            assert ours.tobytes() == theirs.tobytes(), "the reparsed text gives other bits than the module"
        return results

    return run


_WAYS = {
    "tuned": lambda model, cpu: _compile(model, cpu=cpu).run,
    "guarded": _guarded,
    "threads": lambda model, cpu: _compile(model, threads=3, cpu=cpu).run,
    "verified": _verified,
    "plain": lambda model: _compile(model, tuned=False).run,
    "optimized": _optimized,
    "reparsed": _reparsed,
}


_CPUS = ["host", *PRESETS]
ALL_WAYS = [
    *(f"{way}:{cpu}" for way in ("tuned", "verified", "guarded", "threads") for cpu in _CPUS),
    *(f"reparsed:{stage}" for stage in STAGES),
    "plain",
    "optimized",
]


def ways_for(seed):
    """Every graph is tuned for one processor, and optimised. The other ways take turns."""
    draw = random.Random(f"ways {seed}")
    (way,) = draw.choices(["tuned", "verified", "guarded", "threads", "reparsed"], [45, 10, 30, 10, 5])
    tuned = f"{way}:{draw.choice(STAGES if way == 'reparsed' else _CPUS)}"
    return [tuned, "optimized", *["plain"] * (draw.random() < 0.15)]


def compare(case, way):
    """The first failure, or None."""
    model, feeds = case.model(), case.feeds()
    try:
        session = reference_session(model)
        expected = [session.run(None, feed) for feed in feeds]
    except Exception as error:
        return Failure("no reference", str(error))
    name, *arguments = way.split(":")
    try:
        run = _WAYS[name](model, *arguments)
        for feed, arrays in zip(feeds, expected):
            for output, found, wanted in zip(case.outputs, run(feed), arrays, strict=True):
                if clause := difference(found, wanted):
                    shapes = {key: array.shape for key, array in feed.items()}
                    return Failure("wrong result", f"{output}: {clause}; the inputs' shapes are {shapes}")
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        kind = f"{type(error).__name__} in {Path(frame.filename).name}:{frame.name}"
        return Failure(kind, traceback.format_exc(limit=-6))
    return None
