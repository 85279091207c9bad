"""`unspool bench`."""

from __future__ import annotations

import argparse
import statistics
import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from unspool.dialects.core.errors import quoted
from unspool.inspection.profiling import Timing, measure_bandwidth, measure_peak, profile, time_calls
from unspool.tools import feeds
from unspool.tools.arguments import add_running_flags, compiler, positive
from unspool.tools.terminal import duration

EXAMPLES = """\
unspool bench model.onnx --threads 2
unspool bench model.onnx --shape input_ids=8x128 --profile
"""
_NODES_SHOWN = 4


class _Limits(NamedTuple):
    """What the model's threads can do in a second."""

    operations: float
    bytes: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_running_flags(parser)
    add = parser.add_argument
    add("--seconds", metavar="S", type=float, default=2.0, help="how long to run (default: %(default)s)")
    add("--profile", action="store_true", help="show each kernel's time, and its share of the peak and the bandwidth")
    add("--top", metavar="N", type=positive, default=25, help="how many kernels to show (default: %(default)s)")


def _nodes(step: Timing) -> str:
    names = [f"{quoted(name)[1:-1]} ({quoted(kind)[1:-1]})" for name, kind in step.site.nodes]
    more = f" and {len(names) - _NODES_SHOWN} more" if len(names) > _NODES_SHOWN else ""
    return ", ".join(names[:_NODES_SHOWN]) + more


def _row(steps: Sequence[Timing], total: float, limits: _Limits) -> str:
    seconds = sum(step.seconds for step in steps) or 1e-9
    rate = sum(step.operations for step in steps) / seconds
    moved = sum(step.bytes for step in steps)
    arithmetic = f"{rate / 1e9:8.1f} {rate / limits.operations:5.0%}"
    traffic = f"{moved / 1e6:8.2f} {moved / seconds / 1e9:6.1f} {moved / seconds / limits.bytes:6.0%}"
    return f"{duration(seconds):>10} {seconds / total:6.1%} {arithmetic} {traffic}"


def _print_profile(steps: Sequence[Timing], limits: _Limits, top: int) -> None:
    total = sum(step.seconds for step in steps) or 1e-9
    ranked = sorted((step for step in steps if step.seconds), key=lambda step: -step.seconds)
    kinds = Counter(step.site.kind for step in ranked)
    width = max(map(len, [*kinds, "kind"]))
    heading = (
        f"{'time':>10} {'share':>6} {'GFLOP/s':>8} {'peak':>5} {'MB':>8} {'GB/s':>6} {'memory':>6}  {'kind':{width}}"
    )
    print(f"peak     {limits.operations / 1e9:.0f} GFLOP/s, measured on multiply-adds alone")
    print(f"memory   {limits.bytes / 1e9:.1f} GB/s, measured on reads alone\n\n{heading}  nodes")
    for step in ranked[:top]:
        print(f"{_row([step], total, limits)}  {step.site.kind:{width}}  {_nodes(step)}".rstrip())
    if rest := ranked[top:]:
        print(f"{_row(rest, total, limits)}  {len(rest)} more")
    print(f"\n{heading}  count")
    by_kind = {kind: [step for step in ranked if step.site.kind == kind] for kind in kinds}
    for kind, own in sorted(by_kind.items(), key=lambda item: -sum(step.seconds for step in item[1])):
        print(f"{_row(own, total, limits)}  {kind:{width}}  {len(own)}")
    print(f"{_row(ranked, total, limits)}  {'all':{width}}  {len(ranked)}")


def run(options: argparse.Namespace) -> int:
    compile_source, fixed = compiler(options)
    start = time.perf_counter()
    model = compile_source(options.model)
    ready = time.perf_counter() - start
    feed = feeds.read_feed(options.input, model.inputs, fixed)
    feed = feeds.for_timing(feed, model.inputs, options.model, bool(options.shape))
    print(f"inputs   {feeds.describe_feed(feed)}\nthreads  {model.threads}\nready in {duration(ready)}", flush=True)
    durations = time_calls(lambda: model.run(feed), options.seconds / (2 if options.profile else 1))
    spread = f"best {duration(min(durations))}, worst {duration(max(durations))}, {len(durations):,} runs"
    print(f"median   {duration(statistics.median(durations))} ({spread})", flush=True)
    if options.profile:
        steps = profile(model, feed, options.seconds / 2)
        _print_profile(steps, _Limits(measure_peak(model.threads), measure_bandwidth(model.threads)), options.top)
    return 0
