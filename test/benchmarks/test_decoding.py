"""The benchmark of decoders runs both engines on the same tokens. No time is asserted."""

import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx

from support.models import graph_model, noise

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "decoding.py"
CACHE = "past_key_values.0.key"
LLAMA_BENCH = """import json, sys
seconds = {("5", "0"): [1, 0.5], ("0", "3"): [0.1, 0.3]}[tuple(sys.argv[sys.argv.index(x) + 1] for x in ("-p", "-n"))]
print(json.dumps([{"avg_ns": 1e9 * each} for each in seconds]))"""
"""It stands in for that program, with two settings."""


def test_a_small_decoder(tmp_path):
    nodes = f"""new = Gather(table, input_ids)  present = Concat<axis = 1>("{CACHE}", new)
        seen = ReduceSum(present, tokens)  logits = Add(new, seen)"""
    feed = {"input_ids": np.zeros((1, 3), np.int64), CACHE: noise(1, 2, 8)}
    model = graph_model(nodes, feed, {"table": noise(10_000, 8), "tokens": np.array([1])}, ["logits", "present"])
    for value, name in zip(model.graph.input, ("tokens", "past")):
        value.type.tensor_type.shape.dim[1].dim_param = name
    onnx.save(model, tmp_path / "model.onnx")
    command = [sys.executable, SCRIPT, tmp_path, "--prompt", "5", "--steps", "3", "--rounds", "1"]
    llama = shlex.join([sys.executable, "-c", LLAMA_BENCH])
    printed = subprocess.check_output([*command, "--llama", llama], text=True)
    assert "| 1.0000 | 100% |" in printed
    assert printed.strip().splitlines()[-1].split(" | ")[2::3] == ["10", "30"]
