"""Runs a model on every .npy file of a folder, on a Dask cluster.

    python examples/score_on_dask.py MODEL INPUTS OUTPUTS [--scheduler ADDRESS]

The model is compiled here and sent to each worker once. A worker with another kind of processor compiles it again,
for that processor. Every worker must see the two folders.
"""

import argparse
from pathlib import Path

import numpy as np
from dask.distributed import Client, as_completed

import unspool


def score(source: Path, model: unspool.Model, folder: Path) -> Path:
    np.save(folder / source.name, model(np.load(source))[0])
    return folder / source.name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path, help="a model of one input")
    parser.add_argument("inputs", type=Path, help="a folder of .npy files")
    parser.add_argument("outputs", type=Path, help="where each file's first output goes, under the same name")
    parser.add_argument("--scheduler", help="a cluster's address (default: two workers on this machine)")
    options = parser.parse_args()

    # Dask runs one task on each core, so each call takes one thread.
    model = unspool.compile(options.model, threads=1)
    options.outputs.mkdir(parents=True, exist_ok=True)
    local = {} if options.scheduler else {"n_workers": 2, "dashboard_address": "127.0.0.1:0"}
    with Client(options.scheduler, **local) as client:
        shared = client.scatter(model, broadcast=True, hash=False)
        sources = sorted(options.inputs.resolve().glob("*.npy"))
        for done in as_completed(client.map(score, sources, model=shared, folder=options.outputs.resolve())):
            print(done.result())


if __name__ == "__main__":
    main()
