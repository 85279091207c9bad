"""What `bfloat16=True` gains and loses on each model.

    python benchmarks/bfloat16.py FOLDER... [--threads 2]

FOLDER is as in `speed.py`. The error is that of the first output: its root mean square, as a share of the output's.
"""

import argparse
from functools import partial

import numpy as np
from speed import cases, in_turns, print_table, shown

import unspool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", metavar="FOLDER")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    rows = []
    for case in (case for argument in options.folders for case in cases(argument)):
        models = [unspool.compile(case.model, threads=options.threads, bfloat16=rounds) for rounds in (False, True)]
        calls = [partial(model.run, case.feed) for model in models]
        single, half = (call()[0] for call in calls)
        usual, narrow = in_turns(calls, options.rounds, seconds=0.1, pause=0)
        error = np.linalg.norm(half - single) / np.linalg.norm(single)
        rows.append([case.name, shown(np.median(narrow / usual)), f"{error:.2%}"])
    print_table(["", "Time over float32's", "Error"], rows)


if __name__ == "__main__":
    main()
