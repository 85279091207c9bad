"""Times single ops beside ONNX Runtime, over usual and awkward sizes, static and open. The worst lines come first.

    python benchmarks/ops.py [PATTERN] [--threads 2] [--top 40] [--sizes usual awkward] [--cpu host]

PATTERN is a regular expression for the names of the lines to run. Results are compared before they are timed. It exits
with 1 if one differs.
"""

import argparse
import re
import statistics
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from op_cases import FAMILIES, SIZES, Case, Given
from speed import print_table, shown

import unspool
from unspool.inspection.profiling import time_calls
from unspool.inspection.tolerance import difference

_IR_VERSION = 11
_SHORTEST_SECONDS = 20e-6
"""Below this, a call's time is mostly Python's."""
_CLIFF = 1.25


class Line(NamedTuple):
    name: str
    model: bytes
    feed: dict[str, np.ndarray]


class Times(NamedTuple):
    name: str
    ours: float
    theirs: float
    ratio: float


def _declared(name: str, given: Given, *, is_open: bool) -> onnx.ValueInfoProto:
    shape: list[int | str] = list(given.array.shape)
    for axis in (range(len(shape)) if given.open is None else given.open) if is_open else ():
        if shape[axis] != 1 or given.open:
            shape[axis] = f"size_{shape[axis]}" if given.shares_names and shape[axis] != 1 else f"{name}_{axis}"
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(given.array.dtype), shape)


def _line(name: str, case: Case, *, is_open: bool) -> Line:
    inputs = {f"x{at}": value for at, value in enumerate(case.inputs)}
    outputs = [f"y{at}" for at in range(case.outputs)]
    given = {name: value for name, value in inputs.items() if isinstance(value, Given)}
    graph = helper.make_graph(
        [helper.make_node(case.op, ["" if x is None else n for n, x in inputs.items()], outputs, **case.attributes)],
        "line",
        [_declared(name, value, is_open=is_open) for name, value in given.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [onnx.numpy_helper.from_array(x, name) for name, x in inputs.items() if isinstance(x, np.ndarray)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", case.opset)], ir_version=_IR_VERSION)
    return Line(name, model.SerializeToString(), {name: value.array for name, value in given.items()})


def lines(pattern: str, kinds: Sequence[str]) -> Iterator[Line]:
    for family, sizes in FAMILIES.items():
        for kind in kinds:
            for case in family(*sizes[kind]) if kind in sizes else ():
                for form in ("static", "open"):
                    name = f"{case.op}{f' ({case.note})' if case.note else ''}, {kind}, {form}"
                    if re.search(pattern, name):
                        yield _line(name, case, is_open=form == "open")


def measure(line: Line, options: argparse.Namespace) -> Times | str:
    """The times, or how the results differ."""
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    settings.log_severity_level = 3

    def of_peer() -> tuple[float, list]:
        # A session for each round, since its threads spin for as long as it lives.
        session = onnxruntime.InferenceSession(line.model, settings)
        durations = time_calls(lambda: session.run(None, line.feed), options.seconds)
        return statistics.median(durations), session.run(None, line.feed)

    model = unspool.compile(line.model, threads=options.threads, cpu=options.cpu)
    rounds = []
    for _ in range(options.rounds):
        theirs, expected = of_peer()
        rounds.append((statistics.median(time_calls(lambda: model.run(line.feed), options.seconds)), theirs))
    is_rounded = expected[0].dtype == np.uint8  # The last bit of a float decides between two steps.
    found = model.run(line.feed)
    if is_rounded:
        found, expected = ([y.astype(np.float32) for y in side] for side in (found, expected))
    # A long product that has become subnormal stops shrinking in ONNX Runtime.
    fault = difference(found, expected, absolute=1.0 if is_rounded else float(np.finfo(np.float32).tiny))
    return fault or Times(line.name, *np.median(rounds, axis=0), statistics.median(a / b for a, b in rounds))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", metavar="PATTERN")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["usual", "awkward"])
    parser.add_argument("--cpu", default="host", help="the processor that unspool compiles for")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.01, help="for each engine in each round")
    parser.add_argument("--top", type=int, default=40, help="how many lines to show")
    options = parser.parse_args()
    results = {line.name: measure(line, options) for line in lines(options.pattern, options.sizes)}
    faults = {name: result for name, result in results.items() if isinstance(result, str)}
    timed = [result for result in results.values() if isinstance(result, Times)]
    long = sorted((times for times in timed if times.ours > _SHORTEST_SECONDS), key=lambda times: -times.ratio)
    rows = [[name, shown(ours * 1e6, 0), shown(theirs * 1e6, 0), shown(ratio)] for name, ours, theirs, ratio in long]
    print_table(["", "unspool, µs", "onnxruntime, µs", "Ratio"], rows[: options.top])
    if timed:
        mean = statistics.geometric_mean(times.ratio for times in timed)
        cliffs = sum(times.ratio > _CLIFF for times in long)
        print(f"{len(timed)} lines, geometric mean {mean:.2f}; {cliffs} of those over 20 µs are above {_CLIFF}")
    for name, fault in faults.items():
        print(f"{name}: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
