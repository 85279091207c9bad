"""Times unspool beside ONNX Runtime and OpenVINO, and prints the tables of docs/performance.md.

    python benchmarks/speed.py FOLDER... [--threads 1 2] [--plot docs/speed.png]

A FOLDER holds model.onnx and test_data_set_0, or holds such folders. FOLDER:1x16 gives every input that shape. Each
engine has its own process, and its results are checked before it is timed. The engines take turns, round by round, so
that a noisy machine treats them alike. Let nothing else run meanwhile.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from unspool.inspection.profiling import time_calls
from unspool.inspection.tolerance import difference

ENGINES = [name for name in ("unspool", "onnxruntime", "openvino") if importlib.util.find_spec(name)]
PEER = "onnxruntime"
LONGEST_BAR = 1.25
SETTLE_SECONDS = 0.15
"""Longer than any engine's idle threads spin."""


@dataclass
class Case:
    name: str
    model: Path
    feed: dict[str, np.ndarray]
    expected: list[np.ndarray] | None
    """None where the inputs are not the stored ones; the peer's results stand in."""
    absolute: float


@dataclass
class Figures:
    first: float
    rounds: list[float] = field(default_factory=list)
    megabytes: float = 0

    @property
    def seconds(self) -> float:
        return statistics.median(self.rounds)


def cases(argument: str) -> list[Case]:
    path, _, shape = argument.partition(":")
    found = []
    for model in sorted([*Path(path).glob("model.onnx"), *Path(path).glob("*/model.onnx")]):
        graph, data = onnx.load(model, load_external_data=False).graph, model.parent / "test_data_set_0"
        names = [value.name for value in graph.input if value.name not in {t.name for t in graph.initializer}]
        inputs, outputs = (
            [onnx.numpy_helper.to_array(onnx.load_tensor(data / f"{kind}_{at}.pb")) for at in range(count)]
            for kind, count in (("input", len(names)), ("output", len(graph.output)))
        )
        if shape:
            inputs = [_like(array, tuple(map(int, shape.split("x")))) for array in inputs]
        # Dynamic quantisation turns a difference in the last bit into a whole step.
        absolute = 0.5 if any(node.op_type == "DynamicQuantizeLinear" for node in graph.node) else 0.0
        name = f"{model.parent.name} {shape}".strip()
        found.append(Case(name, model, dict(zip(names, inputs)), None if shape else outputs, absolute))
    if not found:
        sys.exit(f"{path} holds no model.onnx")
    return found


def _like(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(0).choice(array.reshape(-1), shape)


class Worker:
    """An engine in a process of its own. It reads `inputs.npz` in the folder, and has no figures if it fails."""

    def __init__(self, engine: str, case: Case, threads: int, folder: Path) -> None:
        self.engine = engine
        self.outputs = folder / f"{engine}.npz"
        script = Path(__file__).with_name("engines.py")
        arguments = [script, engine, case.model, str(threads), folder / "inputs.npz", self.outputs]
        self.process = self.start_python(arguments, cache=folder / "cache")
        answer = self.process.stdout.readline()
        self.figures = Figures(json.loads(answer)["first"]) if answer else None

    def start_python(self, arguments: list[str | Path], cache: Path) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [sys.executable, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if self.engine == "openvino" else None,
            text=True,
            env=os.environ | {"UNSPOOL_CACHE": str(cache)},
        )

    def results(self) -> list[np.ndarray]:
        return list(np.load(self.outputs).values())

    def round(self, seconds: float) -> None:
        time.sleep(SETTLE_SECONDS)
        print(seconds, file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        self.figures.rounds.append(statistics.median(answer["durations"]))
        self.figures.megabytes = answer["megabytes"]

    def stop(self) -> None:
        self.process.communicate()


def take_turns(workers: Collection[Worker], rounds: int, seconds: float) -> None:
    for _ in range(rounds):
        for worker in workers:
            worker.round(seconds)


def measure(case: Case, threads: int, folder: Path, options: argparse.Namespace) -> dict[str, Figures]:
    workers = {engine: Worker(engine, case, threads, folder) for engine in options.engines}
    right = {}
    for engine, worker in workers.items():
        expected = case.expected or workers[PEER].results()
        fault = difference(worker.results(), expected, absolute=case.absolute) if worker.figures else "it cannot run it"
        if fault is None:
            right[engine] = worker
        else:
            print(f"{case.name}: {engine} is not timed: {fault}", file=sys.stderr)
    take_turns(right.values(), options.rounds, options.seconds)
    for worker in workers.values():
        worker.stop()
    return {engine: worker.figures for engine, worker in right.items()}


def iree_seconds(case: Case, folder: Path) -> float | None:
    """The time of IREE's import and compilation at -O3, if IREE is installed and can compile the model."""
    tools, text = Path(sys.executable).parent, folder / "iree.mlir"
    flags = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]
    flags += ["--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O3"]
    flags += ["--iree-llvmcpu-fail-on-out-of-bounds-stack-allocation=false"]
    # IREE does not know the forms of early opsets, so its importer has to convert them.
    opset = max(17, *(found.version for found in onnx.load(case.model, load_external_data=False).opset_import))
    start = time.perf_counter()
    try:
        for command in (
            [tools / "iree-import-onnx", case.model, "--opset-version", str(opset), "-o", text],
            [tools / "iree-compile", text, *flags, "-o", folder / "iree.vmfb"],
        ):
            subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return time.perf_counter() - start


def in_turns(
    calls: list[Callable[[], object]], rounds: int, seconds: float, least: int = 3, pause: float = SETTLE_SECONDS
) -> np.ndarray:
    """For engines in this process: a row for each call, with its median time in each round."""
    medians = np.empty((len(calls), rounds))
    for turn in range(rounds):
        for position, call in enumerate(calls):
            time.sleep(pause)
            medians[position, turn] = statistics.median(time_calls(call, seconds, least))
    return medians


def ratio(figures: dict[str, Figures], engine: str, peer: str = PEER) -> float | None:
    """The median, over the rounds, of the engine's time over the peer's in the same round."""
    if engine not in figures or peer not in figures:
        return None
    return statistics.median(ours / theirs for ours, theirs in zip(figures[engine].rounds, figures[peer].rounds))


def over_the_better_peer(figures: dict[str, Figures]) -> float | None:
    peers = [engine for engine in figures if engine != "unspool"]
    return max((ratio(figures, "unspool", peer) for peer in peers), default=None) if "unspool" in figures else None


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    for row in (heading, ["---", *["--:"] * (len(heading) - 1)], *rows):
        print("| " + " | ".join(row) + " |")
    print()


def shown(number: float | None, digits: int = 2) -> str:
    return "-" if number is None else f"{number:.{digits}f}"


def print_times(results: dict[str, dict[str, Figures]], threads: int, engines: list[str]) -> None:
    others = [engine for engine in engines if engine != PEER]
    ratios = {f"{engine} ratio": partial(ratio, engine=engine) for engine in others}
    if len(engines) > 2:
        ratios["unspool over the better peer"] = over_the_better_peer
    rows = []
    for name, figures in results.items():
        times = [figures[engine].seconds * 1e3 if engine in figures else None for engine in engines]
        rows.append([name, *map(shown, times), *(shown(of(figures)) for of in ratios.values())])
    columns = (list(filter(None, map(of, results.values()))) for of in ratios.values())
    means = [statistics.geometric_mean(column) if column else None for column in columns]
    rows.append(["geometric mean", *[""] * len(engines), *map(shown, means)])
    print_table([f"{threads} thread{'s' * (threads > 1)}", *(f"{engine}, ms" for engine in engines), *ratios], rows)


def plot(results: dict[str, dict[str, Figures]], threads: int, engines: list[str], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 1.2 + 0.36 * len(results)), layout="constrained")
    axes, others = figure.subplots(), [engine for engine in engines if engine != PEER]
    for at, engine in enumerate(others):
        lengths = [ratio(figures, engine) or np.nan for figures in results.values()]
        places, drawn = np.arange(len(results)) + 0.4 * at, np.minimum(lengths, LONGEST_BAR)
        bars = axes.barh(places, drawn, 0.38, label=engine, color=["C0", "0.75"][at])
        labels = [f"{length:.2f}" + " (cut off)" * (length > LONGEST_BAR) for length in lengths]
        axes.bar_label(bars, labels, padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=1, label=PEER)
    axes.set_yticks(np.arange(len(results)) + 0.2 * (len(others) - 1), list(results))
    axes.set_xlabel(f"time as a share of ONNX Runtime's, at {threads} threads (less is better)")
    axes.invert_yaxis()
    axes.margins(x=0.2)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=100, metadata={"Software": None} if path.suffix == ".png" else None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", metavar="FOLDER")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.3, help="for each engine in each round")
    parser.add_argument("--iree", action="store_true", help="also time IREE's compilation")
    parser.add_argument("--plot", type=Path, help="draw the ratios at the last thread count into this file")
    options = parser.parse_args()
    options.engines = list(dict.fromkeys(["unspool", PEER, *options.engines]))
    results: dict[int, dict[str, dict[str, Figures]]] = {threads: {} for threads in options.threads}
    starts = []
    for case in (case for argument in options.folders for case in cases(argument)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            np.savez(folder / "inputs.npz", **case.feed)
            cold = Worker("unspool", case, options.threads[-1], folder)
            cold.stop()
            for threads in options.threads:
                figures = results[threads][case.name] = measure(case, threads, folder, options)
            pair = [figures.get(engine) for engine in ("unspool", PEER)]
            starts.append(
                [case.name, shown(cold.figures and cold.figures.first, 1)]
                + [shown(iree_seconds(case, folder), 1)] * options.iree
                + [shown(found and found.first) for found in pair]
                + [shown(found and found.megabytes, 0) for found in pair]
            )
    for threads, found in results.items():
        print_times(found, threads, options.engines)
    heading = ["Start and memory", "cold, s", *["IREE compiles, s"] * options.iree, "warm, s", f"{PEER}, s"]
    print_table([*heading, "peak, MB", f"{PEER}, MB"], starts)
    if options.plot:
        plot(results[options.threads[-1]], options.threads[-1], options.engines, options.plot)
    return 0 if all("unspool" in figures for found in results.values() for figures in found.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
