"""`check` and `check_each`: whether two forms of a model compute the same, and if not, where they part."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from unspool import pipeline
from unspool.api.compiling import compile
from unspool.api.model import Model
from unspool.crashes import reproducible
from unspool.dialects.core import provenance
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.frontends import loading, programs
from unspool.frontends.mlir import text
from unspool.frontends.model_files import is_library
from unspool.inspection import tolerance
from unspool.inspection.faults import layers
from unspool.inspection.faults.back_ends import BackEnd, OnBackEnd
from unspool.inspection.faults.probes import Readers, first_to_differ
from unspool.inspection.inputs import of_both_signs
from unspool.inspection.references import Subject
from unspool.inspection.tolerance import Compare
from unspool.options import STAGES
from unspool.pass_lists import passes_named, spelled
from unspool.runtime.externals import Externals

if TYPE_CHECKING:
    from unspool.frontends.model_files import ModelLike
    from unspool.inspection.faults.eager import ProgramSubject
    from unspool.runtime.values import Feed, Value

Runnable = Model | OnBackEnd
Compile = Callable[["ModelLike"], Runnable]

STEPS = 1
"""By how much the integers of a quantised layer may differ, by default."""


class Difference(NamedTuple):
    """What a check has found. Its text is the whole report."""

    how: str
    """The output that differs, and by how much; or the error that there is in its place."""
    node: str | None = None
    """The first node that differs, if it can be told."""
    detail: str = ""
    """How that node differs, or why none is named."""
    pass_name: str | None = None

    def __str__(self) -> str:
        heading = [f"the pass {quoted(self.pass_name)} changes the result"] if self.pass_name else []
        blame = f"the first to differ is {self.node}: {self.detail}" if self.node else self.detail
        return "\n".join(filter(None, [*heading, self.how, blame]))


def _first_wrong_output(
    model: Runnable, found: Sequence[Value], expected: Sequence[Value], compare: Compare
) -> str | None:
    if len(found) != len(expected):
        return f"there are {len(found)} outputs, not {len(expected)}"
    hows = ((info.name, compare(x, wanted)) for info, x, wanted in zip(model.outputs, found, expected))
    return next((f"output {quoted(name)}: {how}" for name, how in hows if how), None)


def _run_like(model: Runnable, feed: Feed) -> list[Value]:
    """Another compiler's text has lost the names of the inputs, so those go by their order if the names differ."""
    names = [info.name for info in model.inputs]
    if set(names) <= feed.keys():
        return model.run({name: feed[name] for name in names})
    if len(names) != len(feed):
        raise UnspoolError(f"the two models take different inputs: {len(feed)} and {len(names)}")
    return model(*feed.values())


def _with_node(
    how: str, sources: Sequence[ModelLike], builds: Sequence[Compile], feed: Feed, compare: Compare
) -> Difference:
    if any(map(is_library, sources)):
        return Difference(how, detail="a library has no inner values, so no node can be named")
    try:
        sides = [(loading.load(source), build) for source, build in zip(sources, builds)]
        (reference, build_reference), (module, build) = sorted(
            sides, key=lambda s: STAGES.index(pipeline.stage_of(s[0]))
        )
        found = first_to_differ(
            module,
            lambda probe: _run_like(build(probe), feed),
            reference,
            lambda probe: _run_like(build_reference(probe), feed),
            compare,
        )
    except UnspoolError as error:
        return Difference(how, detail=f"the node at fault cannot be found: {error}")
    if found is None:
        return Difference(how, detail="no node can be named: those that both locate agree")
    return Difference(how, provenance.describe(found[0]), found[1])


class Pair:
    """A model and another form of it, compiled."""

    def __init__(self, sources: Sequence[ModelLike], builds: Sequence[Compile], compare: Compare) -> None:
        self._sources = sources
        self._builds = builds
        self._compare = compare
        self.model, self._other = (build(source)._without_effects() for source, build in zip(sources, builds))

    def difference(self, feed: Feed) -> Difference | None:
        feed = {info.name: feed[info.name] for info in self.model.inputs if info.name in feed}
        expected = self.model.run(feed)
        how = _first_wrong_output(self.model, _run_like(self._other, feed), expected, self._compare)
        return _with_node(how, self._sources, self._builds, feed, self._compare) if how else None


def subject_of(source: ModelLike, model: Runnable) -> Subject | ProgramSubject:
    """What runs the reference for a source, which `model` was compiled from."""
    if not programs.is_program(source):
        return Subject(source)
    from unspool.inspection.faults.eager import ProgramSubject

    assert isinstance(model, Model)
    return ProgramSubject(source, model)


def blamed(
    subject: Subject | ProgramSubject,
    build: Compile,
    feed: Feed,
    found: Sequence[Value],
    output: str,
    compare: Compare,
    steps: int,
) -> tuple[str | None, str] | None:
    """For a wrong `output`: the node at fault and how. None if the model is quantised, and has only drifted."""
    try:
        if isinstance(subject, Subject) and layers.is_quantized(subject.model):
            return layers.first_fault(subject, build, feed, found, compare, steps)
        return subject.blame(output, build, feed, compare)
    except UnspoolError as error:
        return None, f"the node at fault cannot be found: {error}"


def against_reference(
    source: ModelLike, build: Compile, given: Feed, compare: Compare, *, blames: bool, steps: int = STEPS
) -> Difference | None:
    model = build(source)._without_effects()
    subject = subject_of(source, model)
    may_drift = isinstance(subject, Subject) and layers.is_quantized(subject.model)
    for feed in of_both_signs(given, model.inputs):
        expected = subject.run(feed)[1]
        found = model.run(feed)
        hows = {info.name: how for info, *pair in zip(model.outputs, found, expected) if (how := compare(*pair))}
        for name, how in list(hows.items())[:1]:
            detail = blamed(subject, build, feed, found, name, compare, steps) if blames or may_drift else (None, "")
            if detail is not None:
                return Difference(f"output {quoted(name)}: {how}", *detail)
    return None


def _is_past_onnx(model: ModelLike) -> bool:
    is_module = isinstance(model, ModuleOp) or loading.is_mlir_file(model)
    return is_module and pipeline.stage_of(loading.load(model)) != "onnx"


def check(
    model: ModelLike,
    against: ModelLike | BackEnd | None = None,
    inputs: Feed | None = None,
    *,
    externals: Externals | None = None,
    rtol: float = tolerance.RELATIVE,
    atol: float = 0.0,
    steps: int = STEPS,
) -> Difference | None:
    """How `against` differs from `model`, or None. It is another form of the model, or a back end.

    A back end is compared with a reference, and so is unspool itself if there is no `against`. That is ONNX Runtime or
    `onnx.reference`, PyTorch for a program, and plain loops for a later stage. Each layer of a quantised ONNX model may
    differ by `steps`. Inputs that are not given are made up. `externals` go with `against`, or else with `model`.
    """
    compare = partial(tolerance.difference, relative=rtol, absolute=atol)
    with_externals = partial(compile, externals=externals)
    if against is None or callable(against):
        build: Compile = with_externals if against is None else partial(OnBackEnd, against)
        if against is not None and programs.is_program(model):
            model = loading.load(model)
        if not _is_past_onnx(model):
            return against_reference(model, build, inputs or {}, compare, blames=True, steps=steps)
        pair = Pair([model, model], [partial(with_externals, tuned=False, exact=True), build], compare)
    else:
        pair = Pair([model, against], [compile, with_externals], compare)
    return next(filter(None, map(pair.difference, of_both_signs(inputs or {}, pair.model.inputs))), None)


class Watch:
    """Runs a module as it is now, and again after each pass. Plain loops run it, so no tuning pass takes part."""

    def __init__(self, module: ModuleOp, given: Feed, externals: Externals | None = None) -> None:
        self._module = module
        self._build = partial(compile, tuned=False, exact=True, cache=False, externals=externals)
        model = self._build(module)._without_effects()
        self._expected = [(feed, model.run(feed)) for feed in of_both_signs(given, model.inputs)]
        self._remember()

    def _remember(self) -> None:
        self.before = self._module.clone()
        self._readers = Readers(self._module)

    def after(self, name: str) -> Difference | None:
        self._readers.locate_new_ops()
        found = None if self._module.is_structurally_equivalent(self.before) else self._difference()
        self._remember()
        return found and found._replace(pass_name=name)

    def _difference(self) -> Difference | None:
        try:
            text.verify(self._module)
            model = self._build(self._module)._without_effects()
            results = [_run_like(model, feed) for feed, _ in self._expected]
        except UnspoolError as error:
            return Difference(f"the module no longer runs: {error}")
        for (feed, expected), found in zip(self._expected, results):
            if how := _first_wrong_output(model, found, expected, tolerance.difference):
                return _with_node(how, [self.before, self._module], [self._build] * 2, feed, tolerance.difference)
        return None


def check_each(
    model: ModelLike,
    passes: str | Iterable[str | ModulePass],
    inputs: Feed | None = None,
    *,
    externals: Externals | None = None,
) -> Difference | None:
    """Run `passes` on a copy of `model`, and report the first that changes a result, or None.

    A pass is an object of xDSL's `ModulePass`, or text as `unspool-opt -p` takes it.
    """
    listed = [passes] if isinstance(passes, str) else passes
    every = [one for entry in listed for one in (passes_named(entry) if isinstance(entry, str) else [entry])]
    module = loading.load(model)
    watch = Watch(module, inputs or {}, externals)
    context = text.make_context()
    for current in every:
        with reproducible(spelled(current), lambda: watch.before):
            current.apply(context, module)
        if difference := watch.after(current.name):
            return difference
    return None
