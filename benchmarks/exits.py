"""The way from an ONNX file to text, beside torch-mlir's, and XLA's time on the StableHLO of each.

    python benchmarks/exits.py FOLDER... --torch-mlir BIN [--ways linalg stablehlo tosa]

BIN is the folder that has `torch-mlir-import-onnx` and `torch-mlir-opt`. A FOLDER holds model.onnx and test_data_set_0.
Both get the model with the sizes of those inputs, and write text that has the weights. A time is that of the whole
commands, and the two take turns. A model that torch-mlir cannot lower is left out. Let nothing else run meanwhile.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

from unspool.inspection.tolerance import difference

PIPELINES = {
    "linalg": "torch-backend-to-linalg-on-tensors-backend-pipeline",
    "stablehlo": "torch-backend-to-stablehlo-backend-pipeline",
    "tosa": "torch-backend-to-tosa-backend-pipeline",
}
OLDEST_OPSET = 17
"""torch-mlir refuses ops of older ones, unless its importer is told to convert them."""
XLA_SECONDS = 0.3


def stored(folder: Path, kind: str) -> list[np.ndarray]:
    paths = sorted(folder.glob(f"test_data_set_0/{kind}_*.pb"), key=lambda path: int(path.stem.rpartition("_")[2]))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def save_with_fixed_sizes(folder: Path, path: Path) -> int:
    """It returns the opset."""
    model = onnx.load(folder / "model.onnx")
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [port for port in model.graph.input if port.name not in weights]
    for port, array in zip(inputs, stored(folder, "input")):
        for size, known in zip(port.type.tensor_type.shape.dim, array.shape):
            size.dim_value = known
    del model.graph.value_info[:]
    onnx.save(model, path)
    return next(entry.version for entry in model.opset_import if not entry.domain)


def seconds(*commands: list[object]) -> float | None:
    """None if one of them fails."""
    start = time.perf_counter()
    for command in commands:
        if subprocess.run(list(map(str, command)), capture_output=True).returncode:
            return None
    return time.perf_counter() - start


def in_xla(text: Path, inputs: list[np.ndarray]) -> Callable[[], list[np.ndarray]]:
    import jax
    from jax.extend import backend
    from jaxlib import xla_client

    jax.config.update("jax_enable_x64", True)
    program = text.read_text()
    name = program.partition("func.func @")[2].partition("(")[0]
    cpu = backend.get_backend("cpu")
    devices = xla_client.DeviceList((cpu.devices()[0],))
    compiled = cpu.compile_and_load(program.replace(f"@{name}(", "@main(", 1), devices, xla_client.CompileOptions())
    arguments = [jax.device_put(array) for array in inputs]
    return lambda: [np.asarray(result) for result in compiled.execute(arguments)]


def median_time(run: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < XLA_SECONDS:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def xla_ratio(folder: Path, ours: Path, theirs: Path) -> float | None:
    """None unless XLA takes their text, and gets the stored outputs from both."""
    inputs = stored(folder, "input")
    runs = [in_xla(ours, inputs)]
    try:
        runs.append(in_xla(theirs, inputs))
    except RuntimeError:
        return None
    if any(difference(*pair) for run in runs for pair in zip(run(), stored(folder, "output"))):
        return None
    return statistics.median(median_time(runs[0]) / median_time(runs[1]) for _ in range(3))


def measure(folder: Path, tools: Path, ways: list[str], rounds: int, scratch: Path) -> dict[str, float | None]:
    model, imported, ours, theirs = (scratch / name for name in ("m.onnx", "imported.mlir", "ours.mlir", "theirs.mlir"))
    opset = save_with_fixed_sizes(folder, model)
    importing = [tools / "torch-mlir-import-onnx", model, "-o", imported]
    if opset < OLDEST_OPSET:
        importing += ["--opset-version", OLDEST_OPSET]
    ratios: dict[str, float | None] = {}
    for way in ways:
        passes = f"--pass-pipeline=builtin.module(torch-onnx-to-torch-backend-pipeline,{PIPELINES[way]})"
        found = []
        for _ in range(rounds):
            other = seconds(importing, [tools / "torch-mlir-opt", imported, passes, "-o", theirs])
            if other is None:
                break
            own = seconds([Path(sys.executable).with_name("unspool"), "compile", model, "--emit", way, "-o", ours])
            assert own is not None, f"unspool cannot lower {folder} to {way}"
            found.append(own / other)
        ratios[way] = statistics.median(found) if found else None
        if way == "stablehlo":
            ratios["in XLA"] = xla_ratio(folder, ours, theirs) if found else None
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", metavar="FOLDER", type=Path, nargs="+")
    parser.add_argument("--torch-mlir", metavar="BIN", type=Path, required=True)
    parser.add_argument("--ways", nargs="+", choices=list(PIPELINES), default=list(PIPELINES))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    columns = defaultdict(list)
    for folder in options.folders:
        with tempfile.TemporaryDirectory() as scratch:
            ratios = measure(folder, options.torch_mlir, options.ways, options.rounds, Path(scratch))
        if not columns:
            print(f"| | {' | '.join(ratios)} |\n|---|{'--:|' * len(ratios)}")
        for heading, ratio in ratios.items():
            columns[heading] += filter(None, [ratio])
        print(f"| {folder.name} | {' | '.join(f'{x:.2f}' if x else '' for x in ratios.values())} |", flush=True)
    means = (f"{statistics.geometric_mean(column):.2f}" if column else "" for column in columns.values())
    print(f"| geometric mean | {' | '.join(means)} |")


if __name__ == "__main__":
    main()
