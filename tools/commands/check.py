"""`unspool check`."""

from __future__ import annotations

import argparse
import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.frontends.model_files import is_library
from unspool.inspection import tolerance
from unspool.inspection.inputs import complete, of_both_signs
from unspool.tools import feeds
from unspool.tools.arguments import add_running_flags, compiler
from unspool.tools.back_ends import add_back_end_flag, on_back_end
from unspool.tools.data_files import data_sets, read_data_set

if TYPE_CHECKING:
    from unspool.api.model import Model
    from unspool.frontends.model_files import ModelLike
    from unspool.inspection.faults.checking import Compile, Runnable
    from unspool.inspection.faults.eager import ProgramSubject
    from unspool.inspection.references import Subject
    from unspool.runtime.values import Feed, Value

EXAMPLES = """\
unspool check model.onnx
unspool check model.onnx --shape input_ids=2x16
unspool check model.onnx -i picture.png
unspool check model.onnx --against after-my-pass.mlir
unspool check model.onnx --back-end my_package:back_end
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_running_flags(parser)
    add = parser.add_argument
    add("--against", metavar="OTHER", type=Path, help="compare with this .onnx, .mlir of any stage, or library")
    add_back_end_flag(parser)
    add("--steps", metavar="N", type=int, default=1, help="by how much a quantised layer may differ (default: 1)")
    add("--reference", action="store_true", help="compare with a reference even where outputs are stored")
    add("--rtol", metavar="X", type=float, default=tolerance.RELATIVE, help="relative tolerance (default: %(default)s)")
    add("--atol", metavar="X", type=float, default=0.0, help="absolute tolerance, on top of 1e-4 of the largest value")


class _Case(NamedTuple):
    title: str
    feed: Feed
    expected: Sequence[Value]


class _Check:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.path = options.model / "model.onnx" if options.model.is_dir() else options.model
        options.model = self.path
        build, self.fixed = compiler(options)
        self.compile: Compile = on_back_end(options) if options.back_end else build
        self.model = self.compile(self.path)._without_effects()
        self.compare: Callable[..., str | None] = partial(
            tolerance.difference, relative=options.rtol, absolute=options.atol
        )

    @cached_property
    def subject(self) -> Subject | ProgramSubject:
        from unspool.inspection.faults.checking import subject_of

        if is_library(self.path):
            raise UnspoolError("a library can be checked only against test_data_set folders beside it")
        return subject_of(self.path, self.model)

    def _against_reference(self, title: str, feed: Feed) -> _Case:
        engine, expected = self.subject.run(feed)
        return _Case(f"{title}, against {engine}", feed, expected)

    def folders(self) -> list[Path]:
        options = self.options
        return [] if options.input or options.shape or options.value else data_sets(self.path)

    def cases(self) -> Iterator[_Case]:
        options = self.options
        inputs = self.model.inputs
        folders = self.folders()
        for folder in folders:
            feed = {info.name: value for info, value in zip(inputs, read_data_set(folder, "input", inputs))}
            if options.reference or not (folder / "output_0.pb").exists():
                yield self._against_reference(folder.name, feed)
            else:
                yield _Case(folder.name, feed, read_data_set(folder, "output", self.model.outputs))
        if not folders:
            given = feeds.read_feed(options.input, inputs, self.fixed)
            feed = complete(given, inputs)
            yield self._against_reference(_title(given, feed), feed)

    def blame(self, output: str, found: Sequence[Value], case: _Case) -> str | None:
        """None if the outputs of a quantised model have only drifted."""
        from unspool.inspection.faults.checking import blamed

        try:
            verdict = blamed(self.subject, self.compile, case.feed, found, output, self.compare, self.options.steps)
        except UnspoolError as error:
            return f"the node at fault cannot be found: {error}"
        if verdict is None:
            is_reference_right = not any(map(self.compare, self.subject.run(case.feed)[1], case.expected))
            return (
                None if is_reference_right else "each layer agrees with the reference, and the expected outputs do not"
            )
        node, detail = verdict
        return f"the first to differ is {node}: {detail}" if node else detail

    def feeds(self) -> Iterator[tuple[str, Feed]]:
        """Those that are stored, or else given or made up, each with a title."""
        inputs = self.model.inputs
        folders = self.folders()
        for folder in folders:
            yield folder.name, {info.name: x for info, x in zip(inputs, read_data_set(folder, "input", inputs))}
        if not folders:
            given = feeds.read_feed(self.options.input, inputs, self.fixed)
            for feed in of_both_signs(given, inputs):
                yield _title(given, feed), feed


def _title(given: Feed, feed: Feed) -> str:
    return f"{'inputs' if len(given) == len(feed) else 'made-up inputs'} {feeds.describe_feed(feed)}"


def _against_other(check: _Check) -> int:
    from unspool.api.compiling import compile
    from unspool.inspection.faults.checking import Pair

    def build_other(source: ModelLike) -> Model:
        return compile(source, threads=check.options.threads, cache=not check.options.no_cache)

    def build(source: ModelLike) -> Runnable:
        return check.model if source is check.path else check.compile(source)

    other = check.options.against
    pair = Pair([check.path, other], [build, build_other], check.compare)
    verdicts = {}
    for title, feed in check.feeds():
        verdicts[title] = difference = pair.difference(feed)
        if difference:
            break
    for title, difference in verdicts.items():
        print(f"{title}, against {quoted(str(other))}: {'DIFFERENT' if difference else 'ok'}")
        if difference:
            print(textwrap.indent(str(difference), "  "))
    return int(any(verdicts.values()))


def run(options: argparse.Namespace) -> int:
    if options.against and (options.reference or options.back_end):
        other = "--reference" if options.reference else "--back-end"
        raise UnspoolError(f"--against and {other} each name what to compare with; give one")
    check = _Check(options)
    if options.against:
        return _against_other(check)
    status = 0
    for case in check.cases():
        found = check.model.run(case.feed)
        compared = zip(check.model.outputs, found, case.expected)
        wrong = {info.name: how for info, *pair in compared if (how := check.compare(*pair))}
        blame = check.blame(next(iter(wrong)), found, case) if wrong and not status else ""
        if blame is None:
            print(f"{case.title}: ok, with drift: each layer is within --steps {options.steps}")
            continue
        print(f"{case.title}: {'DIFFERENT' if wrong else 'ok'}")
        for name, how in wrong.items():
            print(f"  output {quoted(name)}: {how}")
        if blame:
            print(f"  {blame}")
            status = 1
    return status
