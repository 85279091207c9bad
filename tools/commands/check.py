"""`unspool check`."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.inspection import tolerance
from unspool.tools import feeds
from unspool.tools.arguments import add_running_flags, compiler
from unspool.tools.data_files import data_sets, read_data_set

if TYPE_CHECKING:
    from unspool.inspection.references import Subject

EXAMPLES = """\
unspool check model.onnx
unspool check model.onnx --shape input_ids=2x16
unspool check model.onnx -i picture.png
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_running_flags(parser)
    add = parser.add_argument
    add("--reference", action="store_true", help="compare with a reference even where outputs are stored")
    add("--rtol", metavar="X", type=float, default=tolerance.RELATIVE, help="relative tolerance (default: %(default)s)")
    add("--atol", metavar="X", type=float, default=0.0, help="absolute tolerance, on top of 1e-4 of the largest value")


class _Case(NamedTuple):
    title: str
    feed: dict[str, Any]
    expected: Sequence[Any]


class _Check:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.path = options.model / "model.onnx" if options.model.is_dir() else options.model
        options.model = self.path
        self.compile, self.fixed = compiler(options)
        self.model = self.compile(self.path)
        self.compare: Callable[..., str | None] = partial(
            tolerance.difference, relative=options.rtol, absolute=options.atol
        )

    @cached_property
    def subject(self) -> Subject:
        from unspool.inspection.references import Subject

        if self.path.suffix == ".so":
            raise UnspoolError("a library can be checked only against test_data_set folders beside it")
        return Subject(self.path)

    def _against_reference(self, title: str, feed: dict[str, Any]) -> _Case:
        from unspool.inspection.references import run_reference

        engine, expected = run_reference(self.subject.model, feed)
        return _Case(f"{title}, against {engine}", feed, expected)

    def cases(self) -> Iterator[_Case]:
        options = self.options
        inputs = self.model.inputs
        folders = [] if options.input or options.shape or options.value else data_sets(self.path)
        for folder in folders:
            feed = {info.name: value for info, value in zip(inputs, read_data_set(folder, "input", inputs))}
            if options.reference or not (folder / "output_0.pb").exists():
                yield self._against_reference(folder.name, feed)
            else:
                yield _Case(folder.name, feed, read_data_set(folder, "output", self.model.outputs))
        if not folders:
            given = feeds.read_feed(options.input, inputs, self.fixed)
            feed = feeds.complete(given, inputs)
            origin = "inputs" if len(given) == len(feed) else "made-up inputs"
            yield self._against_reference(f"{origin} {feeds.describe_feed(feed)}", feed)

    def blame(self, output: str, case: _Case) -> str:
        from unspool.inspection.references import run_reference

        try:
            found = self.subject.first_divergence(
                output,
                lambda probe: self.compile(probe).run(case.feed),
                lambda probe: run_reference(probe, case.feed)[1],
                self.compare,
            )
        except UnspoolError as error:
            return f"the node at fault cannot be found: {error}"
        if found is None:
            return "every node agrees with the reference, so the expected outputs may be at fault"
        return f"the first to differ is {found.node}: in {quoted(found.tensor)}, {found.how}"


def run(options: argparse.Namespace) -> int:
    check = _Check(options)
    status = 0
    for case in check.cases():
        compared = zip(check.model.outputs, check.model.run(case.feed), case.expected)
        wrong = {info.name: how for info, found, expected in compared if (how := check.compare(found, expected))}
        print(f"{case.title}: {'DIFFERENT' if wrong else 'ok'}")
        for name, how in wrong.items():
            print(f"  output {quoted(name)}: {how}", flush=True)
        if wrong and not status:
            print(f"  {check.blame(next(iter(wrong)), case)}")
            status = 1
    return status
