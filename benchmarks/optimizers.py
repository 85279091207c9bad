"""Nodes and bytes after `unspool.optimize`, onnxsim and onnxslim, each in a process of its own.

    pip install onnxruntime onnxsim onnxslim
    python benchmarks/optimizers.py ../shared/models/* ~/.cache/unspool-zoo/*

A folder holds `model.onnx` and `test_data_set_N/`. Every result must pass ONNX's full check, and give the stored
outputs in ONNX Runtime; one that does not is marked, and does not count as a peer's best. The exit status is 1 if
unspool's result is wrong, is over 1% larger than the original, or has more nodes than the best.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import onnx
import onnxruntime
from onnx import numpy_helper

from unspool.dialects.onnx.ordering import subgraphs
from unspool.inspection.tolerance import difference

TOOLS = ("unspool", "onnxsim", "onnxslim")
MOST_GROWTH = 1.01


class Result(NamedTuple):
    nodes: int
    size: int
    seconds: float
    fault: str | None


def count_nodes(graph: onnx.GraphProto) -> int:
    return sum(1 + sum(map(count_nodes, subgraphs(node))) for node in graph.node)


def read_tensors(data: Path, kind: str) -> list:
    paths = sorted(data.glob(f"{kind}_*.pb"), key=lambda path: int(path.stem.split("_")[1]))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def find_fault(model: onnx.ModelProto, folder: Path) -> str | None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    if not (data_sets := sorted(folder.glob("test_data_set_*"))):
        return "there are no stored outputs"
    for data in data_sets:
        feed = {port.name: array for port, array in zip(session.get_inputs(), read_tensors(data, "input"))}
        if clause := difference(session.run(None, feed), read_tensors(data, "output")):
            return clause
    return None


def measure(tool: str, folder: Path) -> Result:
    model = onnx.load(folder / "model.onnx")
    if tool == "original":
        return Result(count_nodes(model.graph), model.ByteSize(), 0.0, None)
    module = importlib.import_module(tool)
    optimize = getattr(module, {"unspool": "optimize", "onnxsim": "simplify", "onnxslim": "slim"}[tool])
    with contextlib.redirect_stdout(sys.stderr):
        start = time.process_time()
        model = optimize(model)[0] if tool == "onnxsim" else optimize(model)
        seconds = time.process_time() - start
    return Result(count_nodes(model.graph), model.ByteSize(), seconds, find_fault(model, folder))


def measure_apart(tool: str, folder: Path) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        error = (future := pool.submit(measure, tool, folder)).exception()
    return Result(0, 0, 0.0, f"{type(error).__name__}: {str(error)[:200]}") if error else future.result()


def cell(result: Result, original: Result) -> str:
    if not result.size:
        return "failed"
    mark = " (wrong)" if result.fault else ""
    return f"{result.nodes} nodes, {result.size / original.size - 1:+.2%}, {result.seconds:.1f} s{mark}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", metavar="FOLDER", type=Path, nargs="+")
    folders = [folder for folder in parser.parse_args().folders if (folder / "model.onnx").exists()]
    if not folders:
        parser.error("none of the folders has a model.onnx")
    print(f"| Model | Original | {' | '.join(TOOLS)} |\n|---|---|{'---|' * len(TOOLS)}")
    notes, status = [], 0
    for folder in folders:
        original = measure("original", folder)
        ours, *peers = results = [measure_apart(tool, folder) for tool in TOOLS]
        cells = " | ".join(cell(result, original) for result in results)
        print(f"| `{folder.name}` | {original.nodes} nodes, {original.size / 1e6:.1f} MB | {cells} |", flush=True)
        notes += [f"{folder.name}, {tool}: {result.fault}" for tool, result in zip(TOOLS, results) if result.fault]
        best = min((peer.nodes for peer in peers if not peer.fault), default=original.nodes)
        if ours.fault or ours.size > MOST_GROWTH * original.size or ours.nodes > best:
            notes.append(f"{folder.name}: unspool misses its target")
            status = 1
    print("", *notes, sep="\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
