"""Compile time and peak memory for long graphs and for a model of more than 2 GB, each in a process of its own."""

from __future__ import annotations

import argparse
import itertools
import multiprocessing
import resource
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import unspool

WIDE = 4096


def _save(path: Path, nodes: list[onnx.NodeProto], weights: list[TensorProto], shape: list[int]) -> None:
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name in ("v0", nodes[-1].output[0])]
    graph = helper.make_graph(nodes, path.stem, ports[0], ports[1], weights)
    path.write_bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString())


def chain(path: Path, count: int) -> None:
    """Elementwise nodes, each of which reads the one before."""
    random, nodes, weights = np.random.default_rng(0), [], []
    for number, kind in zip(range(count), itertools.cycle(["Add", "Tanh", "Mul", "Sub", "Relu"])):
        operands = [f"v{number}"]
        if kind in ("Add", "Mul", "Sub"):
            weights.append(numpy_helper.from_array(random.standard_normal(64, np.float32), f"k{number}"))
            operands.append(f"k{number}")
        nodes.append(helper.make_node(kind, operands, [f"v{number + 1}"]))
    _save(path, nodes, weights, [32, 64])


def blocks(path: Path, count: int) -> None:
    """Residual blocks of five nodes, each with weights of its own."""
    random, nodes, weights = np.random.default_rng(0), [], []
    for number in range(count // 5):
        x, y = f"v{number}", f"v{number + 1}"
        for name, shape in (("w", (64, 64)), ("b", (64,)), ("s", (64,))):
            weights.append(numpy_helper.from_array(random.standard_normal(shape, np.float32) / 8, x + name))
        nodes += [
            helper.make_node("MatMul", [x, f"{x}w"], [f"{x}product"]),
            helper.make_node("Add", [f"{x}product", f"{x}b"], [f"{x}dense"]),
            helper.make_node("Relu", [f"{x}dense"], [f"{x}active"]),
            helper.make_node("Add", [f"{x}active", x], [f"{x}sum"]),
            helper.make_node("LayerNormalization", [f"{x}sum", f"{x}s"], [y]),
        ]
    _save(path, nodes, weights, [32, 64])


def fan(path: Path, count: int) -> None:
    """Many products of one input, which are all alive when the first is used."""
    random, nodes, weights = np.random.default_rng(0), [], []
    for number in range(count // 2):
        weights.append(numpy_helper.from_array(random.standard_normal((16, 16), np.float32), f"w{number}"))
        nodes.append(helper.make_node("MatMul", ["v0", f"w{number}"], [f"p{number}"]))
    nodes += [helper.make_node("Max", [f"v{number}", f"p{number}"], [f"v{number + 1}"]) for number in range(count // 2)]
    _save(path, nodes, weights, [4, 16])


def large(path: Path, count: int) -> None:
    """Dense layers of 64 MiB each, in a file of external data."""
    matrix, nodes, weights = np.random.default_rng(0).standard_normal((WIDE, WIDE), np.float32) / 64, [], []
    with path.with_suffix(".data").open("wb") as data:
        for number in range(count):
            tensor = TensorProto(name=f"w{number}", data_type=TensorProto.FLOAT, dims=matrix.shape)
            tensor.data_location = TensorProto.EXTERNAL
            for key, value in {"location": f"{path.stem}.data", "offset": data.tell(), "length": matrix.nbytes}.items():
                tensor.external_data.add(key=key, value=str(value))
            np.roll(matrix, number).tofile(data)
            weights.append(tensor)
            nodes.append(helper.make_node("MatMul", [f"v{number}", tensor.name], [f"v{number + 1}"]))
    _save(path, nodes, weights, [8, WIDE])


GRAPHS: dict[str, Callable[[Path, int], None]] = {"chain": chain, "blocks": blocks, "fan": fan, "large": large}


def measure(path: Path) -> tuple[Counter[str], int]:
    """The processor time of each step, and the peak resident bytes after one call."""
    marks = [("start", time.process_time())]
    model = unspool.compile(path, cache=False, progress=lambda step: marks.append((step, time.process_time())))
    marks.append(("end", time.process_time()))
    (result,) = model(np.ones(model.inputs[0].shape, np.float32))  # type: ignore[arg-type]
    if not np.isfinite(result).all():
        raise SystemExit(f"{path.stem} gave a result that is not finite")
    steps = Counter[str]()
    for (step, start), (_, end) in itertools.pairwise(marks):
        steps[step.partition(" (")[0]] += round(1000 * (end - start))
    return steps, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = ["blocks:1000", "blocks:10000", "fan:1000", "fan:4000", "chain:5000", "large:36"]
    parser.add_argument("cases", nargs="*", default=default, metavar="GRAPH:NODES", help=f"of {', '.join(GRAPHS)}")
    parser.add_argument("--steps", action="store_true", help="print the milliseconds of each step too")
    options = parser.parse_args()
    for case in options.cases:
        name, _, count = case.partition(":")
        if name not in GRAPHS or not count.isdecimal() or int(count) < 5:
            parser.error(f"{case!r} is not a graph and at least 5 nodes, such as chain:1000")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{name}.onnx")
            GRAPHS[name](path, int(count))
            size = sum(file.stat().st_size for file in Path(folder).iterdir())
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                steps, peak = process.submit(measure, path).result()
        time_taken = f"{steps.total() / 1000:6.1f} s, {steps.total() / int(count):6.1f} ms a node"
        print(f"{case:13} {time_taken}; peak {peak / 2**20:5.0f} MiB for files of {size / 2**20:.1f} MiB", flush=True)
        if options.steps:
            print("  " + ", ".join(f"{step} {milliseconds}" for step, milliseconds in steps.most_common()), flush=True)


if __name__ == "__main__":
    main()
