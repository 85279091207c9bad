"""Takes a small network through every stage, shows an excerpt of each, runs it, and checks the result."""

import re
import sys
import time

import numpy as np
import onnx
from onnx import numpy_helper

import unspool
from unspool import print_mlir

CHANNELS, SIDE, CLASSES = 16, 12, 10

NETWORK = f"""
<ir_version: 8, opset_import: ["" : 17]>
demo (float[1, 3, {SIDE}, {SIDE}] image) => (float[1, {CLASSES}] classes)
<int64[2] spatial = {{2, 3}}, int64[2] row = {{1, {CLASSES}}}, int64[2] once = {{1, 1}},
 int64[4] full = {{1, {CHANNELS}, {SIDE}, {SIDE}}}> {{
    [conv] convolved = Conv<pads = [1, 1, 1, 1]>(image, filters)
    [relu] features = Relu(convolved)
    [pool] pooled, where = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(features)
    [unpool] peaks = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(pooled, where)

    [squeeze] means = ReduceMean<axes = [2, 3], keepdims = 0>(peaks)
    [mix] mixed = Gemm<transB = 1>(means, mixing)
    [gate] gate = Sigmoid(mixed)
    [unsqueeze] column = Unsqueeze(gate, spatial)
    [expand] gates = Expand(column, full)
    [excite] excited = Mul(peaks, gates)
    [skip] block = Add(excited, features)

    [flatten] flat = Flatten(block)
    [transpose] transposed = Transpose<perm = [1, 0]>(dense)
    [matmul] product = MatMul(flat, transposed)
    [reshape] bias_row = Reshape(bias, row)
    [tile] biases = Tile(bias_row, once)
    [add] classes = Add(product, biases)
}}
"""
WEIGHTS = {
    "filters": (CHANNELS, 3, 3, 3),
    "mixing": (CHANNELS, CHANNELS),
    "dense": (CLASSES, CHANNELS * SIDE * SIDE),
    "bias": (CLASSES,),
}
# For each stage: what to look at, the pattern of the first line to show, and how many lines.
EXCERPTS = {
    "onnx": ("the clumsy dense layer is one Gemm, the mean a global pool", r'"onnx\.Conv"', 16),
    "torch": ("one max_unpool; axpy and linear are fused", r"torch\.max_pool", 14),
    "linalg": ("the convolution, in upstream dialects only", r"linalg\.generic", 7),
    "loops": ("the inside of its register tile", r"vector\.fma", 8),
}


def with_numpy(image: np.ndarray, weights: dict[str, np.ndarray]) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image[0], [(0, 0), (1, 1), (1, 1)]), (3, 3), (1, 2))
    features = np.maximum(np.einsum("cyxij,fcij->fyx", windows, weights["filters"]), 0)
    cells = features.reshape(CHANNELS, SIDE // 2, 2, SIDE // 2, 2)
    peaks = np.where(cells == cells.max((2, 4), keepdims=True), cells, 0).reshape(features.shape)
    gate = 1 / (1 + np.exp(-weights["mixing"] @ peaks.mean((1, 2))))
    block = peaks * gate[:, None, None] + features
    return (weights["dense"] @ block.reshape(-1) + weights["bias"])[None]


def show(title: str, text: str, first: str, count: int) -> None:
    lines = [line.strip() for line in text.splitlines() if not re.search(r"onnx\.Constant|torch\.constant", line)]
    start = next(number for number, line in enumerate(lines) if re.search(first, line))
    print(f"\n== {title} ({len(lines)} lines in all)")
    for line in lines[start : start + count]:
        print("  " + (line if len(line) <= 116 else line[:113] + "..."))


def main() -> int:
    random = np.random.default_rng(0)
    weights = {name: random.standard_normal(shape, np.float32) / 4 for name, shape in WEIGHTS.items()}
    network = onnx.parser.parse_model(NETWORK)
    network.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())

    module = unspool.import_onnx(network)
    show("as imported: one op for each node", print_mlir(module, elide=True), r'"onnx\.Conv"', 19)
    for stage, (remark, first, count) in EXCERPTS.items():
        module = unspool.lower(module, to=stage)
        show(f"{stage}: {remark}", print_mlir(module, elide=True), first, count)

    model, image = unspool.compile(module), random.standard_normal((1, 3, SIDE, SIDE), np.float32)
    model(image)
    start = time.perf_counter()
    (classes,) = model(image)
    elapsed = time.perf_counter() - start
    expected = with_numpy(image, weights)
    error = np.abs(classes - expected).max() / np.abs(expected).max()
    print(f"\n== native code ran in {elapsed * 1e6:.0f} us\n  {np.round(classes[0], 2)}")
    print(f"  {'agrees with' if error < 1e-4 else 'DIFFERS from'} NumPy: the relative error is {error:.1e}")
    return 0 if error < 1e-4 else 1


if __name__ == "__main__":
    sys.exit(main())
