"""Compiles random graphs and compares their results with ONNX Runtime's. The same command resumes a run."""

import argparse
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from fuzz.comparisons import ALL_WAYS, examine
from unspool.inspection.fuzzing.worker import Worker


class Ledger:
    """A line for each finished seed, a tally of those, and the files of each failure."""

    def __init__(self, seeds, tally, folder):
        self.seeds, self.tally, self.folder = seeds, tally, folder
        self.log, self.lock = tally.with_suffix(".log"), threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)
        tally.parent.mkdir(parents=True, exist_ok=True)
        self.log.touch()
        rows = (line.split("\t") for line in self.log.read_text().splitlines())
        self.done = {int(seed): (outcome, float(time)) for seed, outcome, time in rows if int(seed) in seeds}

    def record(self, seed, finding, seconds):
        outcome = f"{finding.way.partition(':')[0]}: {finding.failure.kind}" if finding else "passed"
        with self.lock:
            if finding:
                print(finding, flush=True)
                finding.store(self.folder)
            self.done[seed] = outcome, seconds
            with self.log.open("a") as log:
                log.write(f"{seed}\t{outcome}\t{seconds:.3f}\n")
            self.tally.write_text(self.summary())

    def summary(self):
        mean = sum(seconds for _, seconds in self.done.values()) / max(len(self.done), 1)
        heading = f"{len(self.done)} of {len(self.seeds)} graphs from seed {self.seeds.start}, {mean:.3f} s each\n"
        counts = Counter(outcome for outcome, _ in self.done.values())
        return heading + "".join(f"{count:7} {outcome}\n" for outcome, count in counts.most_common())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="how many graphs")
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1, help="how many worker processes")
    parser.add_argument("--ways", nargs="+", choices=ALL_WAYS, help="run each graph in these ways, not in turns")
    parser.add_argument("--again", action="store_true", help="run only the seeds that have failed")
    parser.add_argument("--tally", type=Path, default=Path("build/fuzz/tally.txt"), help="its .log lists the seeds")
    parser.add_argument("--failures", type=Path, default=Path("build/fuzz/failures"), help="a folder")
    options = parser.parse_args()
    ledger = Ledger(range(options.start, options.start + options.count), options.tally, options.failures)
    failed = [seed for seed, (outcome, _) in ledger.done.items() if outcome != "passed"]
    seeds = iter(failed if options.again else [seed for seed in ledger.seeds if seed not in ledger.done])
    stopping = threading.Event()

    def work():
        with closing(Worker()) as worker:
            for seed in seeds:
                before = worker.seconds
                finding = examine(worker, seed, options.ways)
                if stopping.is_set():
                    return
                ledger.record(seed, finding, worker.seconds - before)

    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            for job in [pool.submit(work) for _ in range(options.jobs)]:
                job.result()
        finally:
            stopping.set()
    print(ledger.summary(), end="")
    return any(outcome != "passed" for outcome, _ in ledger.done.values())


if __name__ == "__main__":
    sys.exit(main())
