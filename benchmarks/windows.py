"""Times models on Windows' Python under Wine and on Linux's, and prints the table of docs/windows.md.

    make build/windows/installed
    python benchmarks/windows.py FOLDER... [--threads 2]

A FOLDER holds model.onnx and test_data_set_0. Each system has its own process, and its results are checked before it is
timed. They take turns, round by round, so that a noisy machine treats them alike.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from speed import Case, Worker, cases, take_turns

from unspool.inspection.tolerance import difference

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support import wine


class WindowsWorker(Worker):
    def start_python(self, arguments: list[str | Path], cache: Path) -> subprocess.Popen[str]:
        spelled = [wine.windows_path(x) if isinstance(x, Path) else x for x in arguments]
        return wine.start("python", *spelled, variables={"UNSPOOL_CACHE": wine.windows_path(cache)}, text=True)


WORKERS = {"Linux": Worker, "Windows": WindowsWorker}


def start(system: str, case: Case, threads: int, folder: Path) -> Worker:
    """A worker that has given the right results."""
    folder.mkdir()
    np.savez(folder / "inputs.npz", **case.feed)
    worker = WORKERS[system]("unspool", case, threads, folder)
    if not worker.figures:
        sys.exit(f"{case.name} failed on {system}\n{worker.process.communicate()[1] or ''}")
    if wrong := difference(worker.results(), case.expected, absolute=case.absolute):
        sys.exit(f"{case.name} is wrong on {system}: {wrong}")
    return worker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", metavar="FOLDER")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of a round")
    options = parser.parse_args()
    if reason := wine.reason_to_skip():
        sys.exit(reason)

    print("| Model | Linux, ms | Windows, ms | Windows / Linux |\n|---|--:|--:|--:|")
    for case in (case for folder in options.folders for case in cases(folder)):
        with tempfile.TemporaryDirectory() as folder:
            workers = [start(system, case, options.threads, Path(folder, system)) for system in WORKERS]
            take_turns(workers, options.rounds, options.seconds)
            for worker in workers:
                worker.stop()
        linux, windows = (worker.figures.seconds for worker in workers)
        print(f"| `{case.name}` | {linux * 1e3:.2f} | {windows * 1e3:.2f} | {windows / linux:.2f} |", flush=True)


if __name__ == "__main__":
    main()
