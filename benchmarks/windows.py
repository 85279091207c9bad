"""Times models on Windows' Python under Wine and on Linux's, and prints the table of docs/windows.md.

    make build/windows/installed
    python benchmarks/windows.py FOLDER... [--threads 2]

A FOLDER holds model.onnx and test_data_set_0. Each system has its own process, and its results are checked before it is
timed. They take turns, round by round, so that a noisy machine treats them alike.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from speed import SETTLE_SECONDS, Case, cases

from unspool.inspection.tolerance import difference

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support import wine

ENGINE = Path(__file__).with_name("engines.py")


def start(system: str, case: Case, threads: int, folder: Path) -> subprocess.Popen[bytes]:
    """A process that has given the right results."""
    spelled = wine.windows_path if system == "Windows" else str
    inputs, outputs = folder / "inputs.npz", folder / f"{system}.npz"
    np.savez(inputs, **case.feed)
    arguments = [spelled(ENGINE), "unspool", spelled(case.model), str(threads), spelled(inputs), spelled(outputs)]
    if system == "Windows":
        process = wine.start("python", *arguments)
    else:
        process = subprocess.Popen([sys.executable, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    if not process.stdout.readline():
        sys.exit(f"{case.name} failed on {system}\n{(process.communicate()[1] or b'').decode()}")
    with np.load(outputs) as results:
        if wrong := difference(list(results.values()), case.expected):
            sys.exit(f"{case.name} is wrong on {system}: {wrong}")
    return process


def time_a_round(process: subprocess.Popen[bytes], seconds: float) -> float:
    time.sleep(SETTLE_SECONDS)
    process.stdin.write(f"{seconds}\n".encode())
    process.stdin.flush()
    return statistics.median(json.loads(process.stdout.readline())["durations"])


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
            processes = [start(system, case, options.threads, Path(folder)) for system in ("Linux", "Windows")]
        rounds = [[time_a_round(process, options.seconds) for process in processes] for _ in range(options.rounds)]
        for process in processes:
            process.communicate()
        linux, windows = np.median(rounds, axis=0)
        print(f"| `{case.name}` | {linux * 1e3:.2f} | {windows * 1e3:.2f} | {windows / linux:.2f} |", flush=True)


if __name__ == "__main__":
    main()
