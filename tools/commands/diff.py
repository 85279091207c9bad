"""`unspool diff`."""

from __future__ import annotations

import argparse
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.tools.arguments import positive
from unspool.tools.terminal import progress

if TYPE_CHECKING:
    from unspool.inspection.comparison.differences import Comparison
    from unspool.inspection.comparison.terms import Network
    from unspool.runtime.values import Feed, Value

EXAMPLES = """\
unspool diff original.onnx optimised.onnx
unspool diff a.onnx b.onnx -i picture.png
"""
_TROUBLE = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = f"{parser.description} Exits with 0 if they are the same, 1 if not, and 2 on an error."
    add = parser.add_argument
    add("first", metavar="A", type=Path, help="an .onnx file, or .mlir of the onnx stage")
    add("second", metavar="B", type=Path, help="another")
    inputs = "an input to run both on, by its name in A (default: made up)"
    add("-i", "--input", metavar="[NAME=]FILE", action="extend", nargs="+", default=[], help=inputs)
    add("--no-run", action="store_true", help="compare the graphs only")
    add("--top", metavar="N", type=positive, default=40, help="how many differences to list (default: %(default)s)")


def _outputs(path: Path, feed: Feed) -> list[Value]:
    """By ONNX Runtime where it is installed, which is independent of the rewrites that the comparison relies on."""
    from unspool.api import compiling, optimizer
    from unspool.frontends.onnx import exporter
    from unspool.inspection import references

    if importlib.util.find_spec("onnxruntime"):
        model = exporter.export_onnx(optimizer.load_onnx_stage(path), trust_size_names=True)
        return references.run_reference(model, feed)[1]
    return compiling.compile(path).run(feed)


def _run_both(options: argparse.Namespace, a: Network, b: Network, found: Comparison) -> Iterator[str]:
    from unspool.driver import compilation
    from unspool.inspection import tolerance
    from unspool.tools import feeds

    given = feeds.read_feed(options.input, compilation.inputs_of(a.module), {}) if options.input else {}
    try:
        if not len(a.inputs) == len(b.inputs) == len(found.inputs):
            raise UnspoolError("they do not take the same inputs")
        feed = feeds.complete(given, compilation.inputs_of(a.module))
        ours = _outputs(options.first, feed)
        theirs = _outputs(options.second, {b.inputs[j].name: feed[a.inputs[i].name] for i, j in found.inputs})
    except UnspoolError as error:
        yield f"They were not run: {error}"
        return
    clauses = {a.outputs[i].name: tolerance.difference(theirs[j], ours[i]) for i, j in found.outputs}
    verdict = "differ" if any(clauses.values()) else "agree"
    yield f"On {'the given' if given else 'made-up'} inputs ({feeds.describe_feed(feed)}) their outputs {verdict}."
    yield from (f"  output {quoted(name)} of the second: {clause}" for name, clause in clauses.items() if clause)


def _labels(a: Network, b: Network, found: Comparison) -> Iterator[str]:
    for role, ours, theirs, pairs in (
        ("input", a.inputs, b.inputs, found.inputs),
        ("output", a.outputs, b.outputs, found.outputs),
    ):
        for x, y in ((ours[i].name, theirs[j].name) for i, j in pairs):
            if x != y:
                yield f"The {role} {quoted(x)} is called {quoted(y)} in the second."


def _compare(options: argparse.Namespace) -> int:
    from unspool.api.optimizer import load_onnx_stage
    from unspool.inspection.comparison.differences import compare
    from unspool.inspection.comparison.terms import Network

    with progress("comparing") as step:
        step("the first model")
        a = Network(load_onnx_stage(options.first))
        step("the second model")
        b = Network(load_onnx_stage(options.second))
        step("the graphs")
        found = compare(a, b)
        step("the outputs")
        verdicts = [] if options.no_run else list(_run_both(options, a, b, found))
    names = f"{quoted(str(options.first))} and {quoted(str(options.second))}"
    print(f"{names} differ:" if found.differences else f"{names} are the same network.")
    for difference in found.differences[: options.top]:
        print(f"  {difference}")
    if len(found.differences) > options.top:
        print(f"  and {len(found.differences) - options.top} more")
    for line in (*_labels(a, b, found), *verdicts):
        print(line)
    return int(bool(found.differences))


def run(options: argparse.Namespace) -> int:
    try:
        return _compare(options)
    except (UnspoolError, MemoryError) as error:
        print(f"unspool: error: {str(error) or 'there is not enough memory'}", file=sys.stderr)
        return _TROUBLE
