"""Times compilations, each in a new process, from before `import unspool` until `compile` returns.

    python benchmarks/compile_time.py FOLDER... [--against PATH]

A FOLDER holds model.onnx, or holds such folders. A cold compile starts with an empty cache. The edited one follows it,
on a copy of the model in which one layer has other weights and another activation. PATH is a PYTHONPATH under which
`import unspool` finds the version to compare with; the two take turns. Let nothing else run meanwhile.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import onnx
from onnx import helper, numpy_helper

TIMED = """
import sys, time
start = time.perf_counter()
import unspool
unspool.compile(sys.argv[1])
print(time.perf_counter() - start)
"""
LAYERS = ("Conv", "Gemm", "MatMul", "MatMulInteger", "MatMulNBits")


def seconds(model: Path, cache: str, path: str | None = None) -> float:
    environment = os.environ | {"UNSPOOL_CACHE": cache} | ({"PYTHONPATH": path} if path else {})
    done = subprocess.run([sys.executable, "-c", TIMED, model], env=environment, stdout=subprocess.PIPE, check=True)
    return float(done.stdout)


def save_edited(model: Path, output: Path) -> None:
    """The layer in the middle gets an Abs on its result, so its kernel is a new one, and its own weights reversed."""
    edited = onnx.load(model)
    graph = edited.graph
    layers = [at for at, node in enumerate(graph.node) if node.op_type in LAYERS]
    position = layers[len(layers) // 2]
    layer = graph.node[position]
    for tensor in graph.initializer:
        if tensor.name == layer.input[1]:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor)[::-1], tensor.name))
    result = layer.output[0]
    layer.output[0] = f"{result} before the edit"
    graph.node.insert(position + 1, helper.make_node("Abs", [layer.output[0]], [result]))
    is_external = any(tensor.external_data for tensor in onnx.load(model, load_external_data=False).graph.initializer)
    onnx.save(edited, output, save_as_external_data=is_external)


def measure(model: Path, against: str | None, rounds: int) -> dict[str, float]:
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        edited = Path(folder, "edited.onnx")
        save_edited(model, edited)
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as cache:
                times["cold"].append(seconds(model, cache))
                times["edited"].append(seconds(edited, cache))
            if against:
                with tempfile.TemporaryDirectory() as cache:
                    times["other"].append(seconds(model, cache, against))
    return {kind: statistics.median(found) for kind, found in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", metavar="FOLDER", type=Path, nargs="+")
    parser.add_argument("--against", metavar="PATH", help="where to find another version of unspool")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    patterns = ("model.onnx", "*/model.onnx")
    models = [model for folder in options.folders for pattern in patterns for model in sorted(folder.glob(pattern))]
    if not models:
        sys.exit("no folder holds a model.onnx")

    headings = ["Model", "Cold (s)", "Edited / cold", *(["Cold / other's"] if options.against else [])]
    print(f"| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    rows = []
    for model in models:
        times = measure(model, options.against, options.rounds)
        row = [times["cold"], times["edited"] / times["cold"]]
        if options.against:
            row.append(times["cold"] / times["other"])
        rows.append(row)
        print_row(model.parent.name, row)
    print_row("Geometric mean", [statistics.geometric_mean(column) for column in zip(*rows)])


def print_row(name: str, figures: list[float]) -> None:
    print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    main()
