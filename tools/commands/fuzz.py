"""`unspool fuzz`."""

from __future__ import annotations

import argparse
import importlib.util
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from unspool import system
from unspool.dialects.core.errors import UnspoolError, printable, quoted
from unspool.inspection.fuzzing.scopes import Scope
from unspool.tools.arguments import positive
from unspool.tools.back_ends import back_end_named
from unspool.tools.terminal import progress

if TYPE_CHECKING:
    from unspool.inspection.fuzzing.back_ends import BackEndTester
    from unspool.inspection.fuzzing.campaign import Finding

EXAMPLES = """\
unspool fuzz --back-end my_package:back_end
unspool fuzz --back-end my_package:back_end --ops Conv,Relu,Add,MaxPool --opset 17 --count 2000
unspool fuzz --back-end unspool:compile --open-sizes --seed 1000 --count 50
"""
_SHOWN_REASONS = 5


def _natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{quoted(text)} is neither 0 nor a positive integer")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    task = parser.add_mutually_exclusive_group(required=True)
    back_end = "takes an onnx.ModelProto, and returns a function from input arrays to a list of output arrays"
    task.add_argument("--back-end", metavar="MODULE:FUNCTION", help=back_end)
    task.add_argument("--list-ops", action="store_true", help="print the ops that graphs can have")
    add = parser.add_argument
    add("--ops", metavar="OP[,OP...]", action="append", default=[], help="use only these ONNX ops (default: all)")
    add("--opset", metavar="N", type=positive, help="write every graph at this opset (default: any from 7 to 24)")
    add("--open-sizes", action="store_true", help="also make graphs with open sizes, and run each at several")
    add("--count", metavar="N", type=positive, default=500, help="how many graphs (default: %(default)s)")
    add("--seed", metavar="N", type=_natural, default=0, help="the seed of the first graph (default: %(default)s)")
    add("--max-failures", metavar="N", type=positive, default=3, help="stop after so many (default: %(default)s)")
    add("--steps", metavar="N", type=_natural, default=1, help="by how much a quantised output may differ (default: 1)")
    add("--timeout", metavar="SECONDS", type=positive, default=30, help="when a graph is a hang (default: %(default)s)")
    folder = "where to write each failure (default: %(default)s)"
    add("-o", "--output", metavar="FOLDER", type=Path, default=Path("fuzz-failures"), help=folder)


def _scope(options: argparse.Namespace) -> Scope:
    from unspool.inspection.fuzzing.generator import known_ops, require_feasible

    if options.ops:
        named = {name.strip() for names in options.ops for name in names.split(",")} - {""}
        if not named:
            raise UnspoolError("--ops names no op")
        ops = tuple(sorted(named))
    else:
        ops = known_ops(options.opset)
    scope = Scope(ops, options.opset, has_open_sizes=options.open_sizes, steps=options.steps)
    require_feasible(scope)
    return scope


def _next_finding(tester: BackEndTester, seeds: Iterator[int]) -> Finding | None:
    with progress("fuzzing") as report:
        for seed in seeds:
            report(f"seed {seed}, {tester.passed:,} passed")
            if finding := tester.examine(seed):
                return finding
    return None


def _report(finding: Finding, options: argparse.Namespace) -> None:
    print(finding, end="")
    options.output.mkdir(parents=True, exist_ok=True)
    for model, inputs in finding.store(options.output):
        command = ["unspool", "check", str(model), "-i", str(inputs), "--back-end", options.back_end]
        if options.steps != 1:
            command += ["--steps", str(options.steps)]
        print(f"to see it again: {' '.join(map(system.shell_word, command))}")
    print(flush=True)


def _print_reasons(outcome: str, reasons: Counter[str]) -> None:
    for reason, count in reasons.most_common(_SHOWN_REASONS):
        print(f"  {count:,} {outcome}: {printable(' '.join(reason.split()))}")
    if len(reasons) > _SHOWN_REASONS:
        rest = sum(count for _, count in reasons.most_common()[_SHOWN_REASONS:])
        print(f"  {rest:,} {outcome} for other reasons")


def _summarize(tester: BackEndTester, scope: Scope) -> None:
    counts = f"{tester.passed:,} passed, {tester.failed:,} failed, {tester.declined.total():,} declined"
    print(f"{counts}, {tester.skipped.total():,} skipped" if tester.skipped else counts)
    _print_reasons("declined", tester.declined)
    _print_reasons("skipped", tester.skipped)
    untested = [op for op in scope.ops if op not in tester.judged_ops]
    if untested and tester.passed and not tester.failed:
        print(f"no graph that passed had {', '.join(untested)}")


def run(options: argparse.Namespace) -> int:
    if importlib.util.find_spec("onnxruntime") is None:
        raise UnspoolError("fuzz needs ONNX Runtime, which computes the right results: pip install onnxruntime")
    from unspool.inspection.fuzzing.back_ends import BackEndTester

    scope = _scope(options)
    if options.list_ops:
        print(*scope.ops, sep="\n")
        return 0
    if options.output.exists() and not options.output.is_dir():
        raise UnspoolError(f"cannot write into {quoted(str(options.output))}: it is no folder")

    tester = BackEndTester(options.back_end, partial(back_end_named, options.back_end), scope, options.timeout)
    seeds = iter(range(options.seed, options.seed + options.count))
    try:
        with closing(tester):
            while tester.failed < options.max_failures and (finding := _next_finding(tester, seeds)):
                _report(finding, options)
    except KeyboardInterrupt:
        _summarize(tester, scope)
        raise
    _summarize(tester, scope)
    if not tester.passed and not tester.failed:
        raise UnspoolError("no graph was judged; choose --ops and --opset that the back end takes")
    return 1 if tester.failed else 0
