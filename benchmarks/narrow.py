"""Times models in types narrower than float32, beside ONNX Runtime and OpenVINO.

    python benchmarks/narrow.py tolerance FOLDER...   ours after `unspool.quantize`, and the peers on the float file
    python benchmarks/narrow.py static FOLDER...      all on the file from ONNX Runtime's static quantiser
    python benchmarks/narrow.py bfloat16 FOLDER...    ours with `bfloat16=True`, and OpenVINO at its default

FOLDER is as in `speed.py`. The quantisers get samples that are made from the stored input, and not that input itself.
An error is the root mean square of the first output's distance from the stored one, as a share of the stored one's.
"""

import argparse
import logging
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from speed import Case, Worker, cases, print_table, ratio, shown, take_turns

import unspool

SAMPLES = 8
ENGINES = {
    "tolerance": ["unspool", "onnxruntime", "openvino"],
    "static": ["unspool", "onnxruntime", "openvino-default"],
    "bfloat16": ["unspool-bfloat16", "openvino-default"],
}
"""Ours comes first."""
DRIFT = 1.25
"""Without a tolerance, our error may be so many times the worst of the peers'."""
ROUNDING = 1e-4
"""An error that float32 can have."""


def samples_like(feed: dict[str, np.ndarray]) -> list[dict[str, np.ndarray]]:
    """Floats are shuffled and scaled a little. Integers, such as tokens, are drawn from the same range."""
    draws = np.random.default_rng(1)

    def like(x: np.ndarray) -> np.ndarray:
        if x.dtype.kind == "f":
            return draws.permuted(x, axis=-1) * x.dtype.type(draws.uniform(0.9, 1.1))
        return draws.integers(x.min(), x.max(), x.shape, x.dtype, endpoint=True)

    return [{name: like(x) for name, x in feed.items()} for _ in range(SAMPLES)]


def write_static(case: Case, path: Path, *, per_channel: bool) -> None:
    from onnxruntime.quantization import quantize_static

    logging.disable(logging.WARNING)
    model = onnx.load(case.model)
    del model.graph.value_info[:]  # Its shape inference stops at what PyTorch's exporter leaves there.
    samples = iter(samples_like(case.feed))
    quantize_static(model, path, SimpleNamespace(get_next=lambda: next(samples, None)), per_channel=per_channel)


def files_for(case: Case, folder: Path, options: argparse.Namespace) -> list[Path]:
    """The model that each engine gets."""
    engines = ENGINES[options.kind]
    if options.kind == "bfloat16":
        return [case.model] * len(engines)
    path = (options.keep or folder) / f"{case.name}.onnx"
    if options.kind == "static":
        if not path.exists():
            write_static(case, path, per_channel=options.per_channel)
        return [path] * len(engines)
    if not path.exists():
        onnx.save(unspool.quantize(case.model, samples=samples_like(case.feed), tolerance=options.tolerance), path)
    return [path, *[case.model] * (len(engines) - 1)]


def measure(case: Case, folder: Path, options: argparse.Namespace) -> dict[str, Worker]:
    """The engines that could run their model."""
    np.savez(folder / "inputs.npz", **case.feed)
    given = zip(ENGINES[options.kind], files_for(case, folder, options))
    workers = {engine: Worker(engine, replace(case, model=path), options.threads, folder) for engine, path in given}
    running = {engine: worker for engine, worker in workers.items() if worker.figures}
    take_turns(running.values(), options.rounds, options.seconds)
    for worker in workers.values():
        worker.stop()
    return running


def error_of(worker: Worker, case: Case) -> float:
    return float(np.linalg.norm(worker.results()[0] - case.expected[0]) / np.linalg.norm(case.expected[0]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=ENGINES)
    parser.add_argument("folders", nargs="+", metavar="FOLDER")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.2, help="for each engine in each round")
    parser.add_argument("--tolerance", type=float, default=0.02)
    parser.add_argument("--per-channel", action="store_true", help="for the static quantiser")
    parser.add_argument("--keep", type=Path, help="a folder for the quantised files, in which a later run finds them")
    options = parser.parse_args()
    engines = ENGINES[options.kind]
    ours, *peers = engines
    rows = []
    ratios = []
    is_right = True
    for case in (case for argument in options.folders for case in cases(argument)):
        with tempfile.TemporaryDirectory() as name:
            workers = measure(case, Path(name), options)
            errors = {engine: error_of(worker, case) for engine, worker in workers.items()}
        figures = {engine: worker.figures for engine, worker in workers.items()}
        ratios.append(max(ratio(figures, ours, peer) for peer in peers if peer in figures))
        times = [shown(1e3 * figures[engine].seconds if engine in figures else None) for engine in engines]
        shares = [f"{errors[engine]:.1%}" if engine in errors else "-" for engine in engines]
        rows.append([case.name, *times, shown(ratios[-1]), *shares])
        print(*rows[-1], file=sys.stderr)
        worst_peer = max(ROUNDING, *(errors.get(peer, 0) for peer in peers))
        is_right &= errors[ours] <= (options.tolerance if options.kind == "tolerance" else DRIFT * worst_peer)
    rows.append(
        ["geometric mean", *[""] * len(engines), shown(statistics.geometric_mean(ratios)), *[""] * len(engines)]
    )
    heading = [*(f"{engine}, ms" for engine in engines), "Over the better peer"]
    print_table(["", *heading, *(f"{engine}, error" for engine in engines)], rows)
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
