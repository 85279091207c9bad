"""Times small networks over batches, sizes and threads, through each interface. The worst lines come first.

    python benchmarks/sweep.py [NAME ...] [--batches 1 4 16 64] [--threads 1 2] [--interfaces run session C]

`torch.compile` is held to eager PyTorch, and the others to ONNX Runtime. Each network is compiled with its sizes open,
and every result is compared with the peer's before it is timed. It needs a C compiler. Let nothing else run meanwhile.
"""

import argparse
import ctypes
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from engines import load_onnxruntime
from speed import print_table, shown
from torch import nn

import unspool
from unspool.inspection.profiling import time_calls
from unspool.inspection.tolerance import difference
from unspool.tools.main import main as command

_PAUSE_SECONDS = 0.01
"""Longer than the idle threads of unspool and of PyTorch spin."""
_FROM_C = r"""
#include <string.h>
#include <time.h>
#include "model.h"

/* Runs the model `count` times, and copies its last result to `y`. Returns a status. */
int repeat(model_context *context, float *x, int64_t *shape, float *y, size_t bytes, double *seconds, int count) {
    model_inputs inputs = {.x = {x}};
    model_outputs outputs;
    memcpy(inputs.x.shape, shape, sizeof inputs.x.shape);
    for (int at = 0; at < count; at++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        int status = model_run(context, &inputs, &outputs);
        if (status) return status;
        if (at == count - 1) memcpy(y, outputs.y.data, bytes);
        model_free(outputs.y.data);
        clock_gettime(CLOCK_MONOTONIC, &end);
        seconds[at] = end.tv_sec - start.tv_sec + 1e-9 * (end.tv_nsec - start.tv_nsec);
    }
    return 0;
}

model_context *create(int threads) { return model_create(threads); }
"""


def dense(*widths: int) -> nn.Module:
    layers = [layer for pair in itertools.pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def cnn() -> nn.Module:
    stages = [(nn.Conv2d(*pair, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)) for pair in ((3, 16), (16, 32), (32, 64))]
    return nn.Sequential(*itertools.chain(*stages), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10))


class InvertedResidual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        depthwise = nn.Conv2d(192, 192, 3, padding=1, groups=192)
        self.layers = nn.Sequential(nn.Conv2d(32, 192, 1), nn.ReLU6(), depthwise, nn.ReLU6(), nn.Conv2d(192, 32, 1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.layers(x)


class TransformerLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norms = nn.ModuleList([nn.LayerNorm(128), nn.LayerNorm(128)])
        self.project = nn.Linear(128, 3 * 128)
        self.join = nn.Linear(128, 128)
        self.feed = nn.Sequential(nn.Linear(128, 512), nn.GELU(), nn.Linear(512, 128))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        batch, length, _ = x.shape
        heads = [y.reshape(batch, length, 4, 32).transpose(1, 2) for y in self.project(self.norms[0](x)).split(128, 2)]
        x = x + self.join(nn.functional.scaled_dot_product_attention(*heads).transpose(1, 2).reshape(x.shape))
        return x + self.feed(self.norms[1](x))


class Recurrent(nn.Module):
    def __init__(self, kind: type[nn.RNNBase]) -> None:
        super().__init__()
        self.layer = kind(64, 128, batch_first=True)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layer(x)[0]


class Network(NamedTuple):
    make: Callable[[], nn.Module]
    shapes: list[tuple[int, ...]]
    """Of one item of the batch. The axes in which they differ are open."""
    is_traced: bool = True
    """Dynamo gives no back end a recurrent layer."""


NETWORKS = {
    "small_dense": Network(partial(dense, 32, 64, 64, 4), [(32,)]),
    "large_dense": Network(partial(dense, 784, 512, 512, 10), [(784,)]),
    "cnn": Network(cnn, [(3, 16, 16), (3, 96, 96)]),
    "mobilenet_block": Network(InvertedResidual, [(32, 7, 7), (32, 40, 40)]),
    "transformer": Network(TransformerLayer, [(8, 128), (128, 128)]),
    "lstm": Network(partial(Recurrent, nn.LSTM), [(4, 64), (64, 64)], is_traced=False),
    "gru": Network(partial(Recurrent, nn.GRU), [(4, 64), (64, 64)], is_traced=False),
}
INTERFACES = ("run", "session", "C", "torch.compile")
Timed = tuple[np.ndarray, float]
"""A result, and the median seconds of a call."""


def _timed(call: Callable[[], object], seconds: float) -> Timed:
    found = call()
    return np.asarray(found[0] if isinstance(found, list) else found), statistics.median(time_calls(call, seconds))


class Subject:
    """One network, which is compiled for an interface when that is first timed."""

    def __init__(self, network: Network, folder: Path, seconds: float) -> None:
        torch.manual_seed(0)
        torch.compiler.reset()
        self._module = network.make().eval()
        self._compiled = torch.compile(self._module, backend="unspool")
        self._folder = folder
        self._file = str(folder / "model.onnx")
        self._seconds = seconds
        varying = [at for at, sizes in enumerate(zip(*network.shapes), start=1) if len(set(sizes)) > 1]
        names = {"input_names": ["x"], "output_names": ["y"]}
        open_axes = {"x": {axis: f"size_{axis}" for axis in (0, *varying)}}
        with warnings.catch_warnings(action="ignore"):
            example = torch.zeros(1, *network.shapes[0])
            torch.onnx.export(self._module, example, self._file, **names, dynamic_axes=open_axes, dynamo=False)
        self._model = cache(lambda threads: unspool.compile(self._file, threads=threads))
        self._session = cache(self._new_session)
        self._library = cache(self._new_library)
        self._context = cache(lambda threads: ctypes.c_void_p(self._library().create(threads)))

    def _new_session(self, threads: int) -> unspool.InferenceSession:
        options = unspool.SessionOptions()
        options.intra_op_num_threads = threads
        return unspool.InferenceSession(self._file, options)

    def _new_library(self) -> ctypes.CDLL:
        command(["compile", self._file, "-o", str(self._folder / "model.o")])
        (self._folder / "main.c").write_text(_FROM_C)
        link = ["cc", "-O2", "-shared", "-fPIC", "main.c", "model.o", "-lm", "-lpthread", "-o", "main.so"]
        subprocess.run(link, cwd=self._folder, check=True)
        library = ctypes.CDLL(self._folder / "main.so")
        library.create.restype = ctypes.c_void_p
        return library

    def _from_c(self, x: np.ndarray, threads: int, peer: Timed) -> Timed:
        y = np.empty_like(peer[0])
        seconds = np.empty(4 + int(self._seconds / peer[1]))
        arguments = [x.ctypes, x.ctypes.shape, y.ctypes, ctypes.c_size_t(y.nbytes), seconds.ctypes, len(seconds)]
        if status := self._library().repeat(self._context(threads), *arguments):
            sys.exit(f"the library has failed with status {status}")
        return y, np.median(seconds[1:])

    def round(self, x: np.ndarray, threads: int, interfaces: list[str]) -> Iterator[tuple[Timed, Timed]]:
        """For each interface: unspool, and its peer."""
        feed = {"x": x}
        # A session for each round, since its threads spin for as long as it lives.
        peer = _timed(partial(load_onnxruntime(self._file, threads), feed), self._seconds)
        for interface in interfaces:
            time.sleep(_PAUSE_SECONDS * (threads > 1))
            if interface == "run":
                yield _timed(partial(self._model(threads).run, feed), self._seconds), peer
            elif interface == "session":
                yield _timed(partial(self._session(threads).run, None, feed), self._seconds), peer
            elif interface == "C":
                yield self._from_c(x, threads, peer), peer
            else:
                torch.set_num_threads(threads)
                calls = (partial(module, torch.from_numpy(x)) for module in (self._compiled, self._module))
                yield tuple(_timed(call, self._seconds) for call in calls)
                time.sleep(_PAUSE_SECONDS * (threads > 1))


class Line(NamedTuple):
    network: str
    shape: tuple[int, ...]
    threads: int
    interface: str
    ours: float
    theirs: float
    ratio: float


def lines(name: str, folder: Path, options: argparse.Namespace) -> Iterator[Line]:
    subject = Subject(NETWORKS[name], folder, options.seconds)
    interfaces = [each for each in options.interfaces if each != "torch.compile" or NETWORKS[name].is_traced]
    for item, batch, threads in itertools.product(NETWORKS[name].shapes, options.batches, options.threads):
        x = np.random.default_rng(0).standard_normal((batch, *item), np.float32)
        rounds = [list(subject.round(x, threads, interfaces)) for _ in range(options.rounds)]
        for interface, pairs in zip(interfaces, zip(*rounds)):
            (found, _), (expected, _) = pairs[0]
            if fault := difference(found, expected):
                sys.exit(f"{name} is wrong through {interface}, for {x.shape} at {threads} threads: {fault}")
            seconds = np.array([[ours, theirs] for (_, ours), (_, theirs) in pairs])
            ratio = np.median(seconds[:, 0] / seconds[:, 1])
            yield Line(name, x.shape, threads, interface, *np.median(seconds, axis=0), ratio)


def _spread(lines: list[Line]) -> str:
    ratios = [line.ratio for line in lines]
    return f"{statistics.geometric_mean(ratios):.2f} ({max(ratios):.2f})" if ratios else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", default=list(NETWORKS))
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 4, 16, 64])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.01, help="for each engine in each round")
    parser.add_argument("--top", type=int, default=20, help="how many lines to show")
    options = parser.parse_args()
    # Dynamo makes graphs for each count of threads, and past its limit it would time eager PyTorch in silence.
    limits = torch._dynamo.config.patch(recompile_limit=64, fail_on_recompile_limit_hit=True)
    results: list[Line] = []
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder, torch.no_grad(), limits:
            results += lines(name, Path(folder), options)

    rows = []
    for line in sorted(results, key=lambda line: -line.ratio)[: options.top]:
        what = [line.network, "x".join(map(str, line.shape)), str(line.threads), line.interface]
        rows.append([*what, shown(line.ours * 1e6, 0), shown(line.theirs * 1e6, 0), shown(line.ratio)])
    print_table(["", "Input", "Threads", "Interface", "unspool, µs", "Peer, µs", "Ratio"], rows)
    groups = {name: [line for line in results if line.network == name] for name in options.names} | {"all": results}
    rows = [
        [name, *(_spread([line for line in group if line.interface == each]) for each in options.interfaces)]
        for name, group in groups.items()
    ]
    print_table(["Geometric mean (worst)", *options.interfaces], rows)


if __name__ == "__main__":
    main()
