"""unspool's own ways to run a graph, each compared with ONNX Runtime on the graph as it is written."""

import random
import tempfile
from functools import partial
from pathlib import Path

import onnx

import unspool
from support import exits
from support.guard_pages import run_guarded, run_program_guarded
from unspool.codegen.aot.linking import write_native
from unspool.dialects.core.errors import FOR_THIS_DATA, ValuesNeeded
from unspool.frontends.mlir import text
from unspool.inspection.fuzzing import comparing
from unspool.inspection.fuzzing.campaign import Finding, shrunk
from unspool.inspection.fuzzing.cases import reference_session
from unspool.inspection.fuzzing.comparing import Failure
from unspool.inspection.fuzzing.generator import generate
from unspool.options import STAGES
from unspool.passes.exits.building import DEPENDS_ON_DATA
from unspool.passes.targets import processors
from unspool.runtime.values import conflict_of_named_sizes


def _runnable(preset):
    host = processors.host()
    return preset.triple == host.triple and preset.vector_bytes <= host.vector_bytes


PRESETS = [name for name in ("sse2", "avx2", "avx512") if _runnable(processors.named(name))]


def _compile(source, threads=1, **options):
    return unspool.compile(source, threads=threads, cache=False, **options)


def _optimized(model, engine="onnxruntime", **options):
    optimized = unspool.optimize(model, **options)
    onnx.checker.check_model(optimized)
    if engine == "compiled":
        return _compile(optimized).run
    session = reference_session(optimized)
    return lambda feed: session.run(None, feed)


def _guarded(model, cpu):
    compiled = _compile(model, cpu=cpu)
    return lambda feed: run_guarded(compiled, feed)


def _verified(model, cpu):
    """A pass may leave types that disagree, and the code still be right by luck."""
    module = unspool.lower(unspool.import_onnx(model), "loops", cpu=cpu)
    text.verify(module)
    return _unless_a_variant_is_needed(_compile(module).run)


def _reparsed(model, stage):
    module = unspool.lower(unspool.import_onnx(model), stage)
    reparsed = _compile(text.parse_mlir(unspool.print_mlir(module), stage))
    direct = _compile(module)

    def run(feed):
        results = reparsed.run(feed)
        for ours, theirs in zip(results, direct.run(feed), strict=True):
            assert ours.tobytes() == theirs.tobytes(), "the reparsed text gives other bits than the module"
        return results

    return run


def _library(model):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "libmodel.so")
        write_native([unspool.lower(model, "loops")], path, shared=True, values={})
        return _unless_a_variant_is_needed(_compile(path).run)


def _unless_a_variant_is_needed(run):
    """Libraries and stored text cannot be compiled again, so they may refuse what breaks an assumption."""

    def run_or_refuse(feed):
        try:
            return run(feed)
        except unspool.UnspoolError as error:
            if "; compile for these sizes" not in str(error) and FOR_THIS_DATA not in str(error):
                raise
            return None

    return run_or_refuse


def _misnamed(model):
    """Every unknown size gets one name. The code itself must refuse sizes that differ, and a Model must serve them."""
    for size in (size for port in model.graph.input for size in port.type.tensor_type.shape.dim):
        if not size.HasField("dim_value"):
            size.dim_param = "n"
    try:
        compiled = _compile(model)
    except unspool.UnspoolError:
        # With those sizes equal the graph is invalid.
        return _compile(model, ignore_size_names=True).run

    def run(feed):
        values = [feed[info.name] for info in compiled.inputs]
        if conflict_of_named_sizes(values, compiled.inputs) and compiled._root.executable:
            refusal = run_program_guarded(compiled._root.build.program, values)
            assert "size 'n' differs" in str(refusal), "the code ran on sizes that differ"
        return compiled.run(feed)

    return run


def _through_exit(way, model):
    """One text of StableHLO serves every size but 0. TOSA gets one for each, and may refuse what it cannot spell."""
    if way == "tosa" and any(node.op_type.startswith(("QLinear", "QuantizeLinear")) for node in model.graph.node):
        return lambda feed: None  # Its integers round a tie up, and these graphs are full of ties.

    def run(feed):
        is_fixed = way == "tosa" or not all(x.size for x in feed.values())
        options = {"shapes": {name: x.shape for name, x in feed.items()}} if is_fixed else {}
        try:
            return exits.through(way, model, extensions=exits.ALL_EXTENSIONS[way], **options)(*feed.values())
        except unspool.UnspoolError as error:
            if DEPENDS_ON_DATA not in str(error) and "TOSA" not in str(error):
                raise
            return None

    return run


_WAYS = {
    **{way: partial(_through_exit, way) for way in exits.JUDGED},
    "tuned": lambda model, cpu: _compile(model, cpu=cpu).run,
    "guarded": _guarded,
    "threads": lambda model, cpu: _compile(model, threads=3, cpu=cpu).run,
    "verified": _verified,
    "plain": lambda model: _compile(model, tuned=False).run,
    "optimized": _optimized,
    "raised": lambda model, *engine: _optimized(model, *engine, opset=max(model.opset_import[0].version, 18)),
    "reparsed": lambda model, stage: _unless_a_variant_is_needed(_reparsed(model, stage)),
    "library": _library,
    "constant": lambda model: _compile(model).run,
    "misnamed": _misnamed,
}
_CPUS = ["host", *PRESETS]
_ARGUMENTS = {**dict.fromkeys(("tuned", "verified", "guarded", "threads"), _CPUS), "reparsed": STAGES}
_SHARES = {"tuned": 20, "guarded": 25, "threads": 8, "verified": 7, "reparsed": 8, "library": 6, "constant": 12}
_SHARES |= {"misnamed": 6, "plain": 8} | dict.fromkeys(exits.JUDGED, 8)


def _forms_of(way):
    return [f"{way}:{argument}" for argument in _ARGUMENTS[way]] if way in _ARGUMENTS else [way]


ALL_WAYS = [form for way in _WAYS for form in _forms_of(way)]


def ways_for(seed):
    """Every graph is optimised, and compiled in one way. Those ways take turns."""
    draw = random.Random(f"ways {seed}")
    (way,) = draw.choices(list(_SHARES), list(_SHARES.values()))
    return [draw.choice(_forms_of(way)), "raised" if draw.random() < 0.2 else "optimized"]


def _prepared(model, way):
    name, *arguments = way.split(":")
    try:
        return _WAYS[name](model, *arguments)
    except ValuesNeeded as refusal:
        # That size decides the result's rank, so no single module can hold the graph. A Model must still serve it.
        if "(GatherND" not in str(refusal) or "the size of the indices' last axis" not in str(refusal):
            raise
        return _compile(model).run


def compare(case, way):
    """The first failure, or None."""
    case = case.with_constant_inputs() if way == "constant" else case
    if case.needs_numpy() and way in ("optimized", "raised"):
        way += ":compiled"
    return comparing.compare(case, partial(_prepared, way=way))


def examine(worker, seed, ways=None):
    """The first finding for the graph of this seed, or None."""
    case = worker.call(generate, seed)
    if isinstance(case, Failure):
        return Finding(seed, "generator", case, None)
    for way in ways or ways_for(seed):
        trial = partial(compare, way=way)
        if failure := worker.call(trial, case):
            return shrunk(worker, trial, Finding(seed, way, failure, case))
    return None
