"""Times `unspool-opt`, each run in a new process: its start, and reading, `--cse` and printing of generated texts.

    python benchmarks/opt.py [--against PATH] [--ops 20000] [--rounds 3]

There is a text for each stage. Its ops read earlier values at random, in chains of 100 ops whose sizes are drawn anew,
so some ops are equal and most types come up again, as in a model. PATH is a PYTHONPATH under which `import unspool`
finds the version to compare with; the two take turns. Let nothing else run meanwhile.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

CHAIN = 100


class Stage(NamedTuple):
    value_type: str
    """With the sizes $n and $m."""
    forms: list[str]
    """Ops on the values $a and $b of the type $t. $k is a small number."""


GENERIC = """linalg.generic {indexing_maps = [#same, #same, #same], iterator_types = ["parallel", "parallel"]} \
ins($a, $b : $t, $t) outs($a : $t) {
  ^bb0(%p: f32, %q: f32, %out: f32):
    %r = arith.OP %p, %q : f32
    linalg.yield %r : f32
  } -> $t"""
STAGES = {
    "onnx": Stage(
        "tensor<$nx$mxf32>",
        [
            '"onnx.Add"($a, $b) : ($t, $t) -> $t',
            '"onnx.Mul"($a, $b) : ($t, $t) -> $t',
            '"onnx.Relu"($a) : ($t) -> $t',
            '"onnx.LeakyRelu"($a) {alpha = 0.$k : f32} : ($t) -> $t',
            '"onnx.Softmax"($a) {axis = 1 : si64} : ($t) -> $t',
        ],
    ),
    "torch": Stage(
        "tensor<$nx$mxf32>",
        [
            "torch.add $a, $b : ($t, $t) -> $t",
            "torch.mul $a, $b : ($t, $t) -> $t",
            "torch.exp $a : ($t) -> $t",
            "torch.softmax $a axis 1 : ($t) -> $t",
        ],
    ),
    "linalg": Stage("tensor<$nx$mxf32>", [GENERIC.replace("OP", "addf"), GENERIC.replace("OP", "mulf")]),
    "loops": Stage(
        "vector<$nxf32>",
        ["arith.addf $a, $b : $t", "arith.mulf $a, $b : $t", "math.exp $a : $t", "math.fma $a, $b, $a : $t"],
    ),
}
EMPTY = "func.func @main() {\n  return\n}\n"


def filled(form: str, **values: object) -> str:
    for name, value in values.items():
        form = form.replace(f"${name}", str(value))
    return form


def generated(stage: Stage, ops: int) -> str:
    """A function of about so many ops, those in regions included. No op is dead, so that all are printed."""
    draw = random.Random(0)
    arguments = []
    lines = []
    results = {}
    count = 0
    while count < ops:
        of_type = filled(stage.value_type, n=draw.randint(1, 64), m=draw.randint(1, 512))
        values = [f"%x{len(arguments)}"]
        arguments.append(f"{values[0]}: {of_type}")
        unread = {}
        end = min(count + CHAIN, ops)
        while count < end:
            form = draw.choice(stage.forms)
            a = draw.choice(values[-2:])
            b = draw.choice(values[-8:]) if "$b" in form else a
            values.append(f"%{len(lines)}")
            lines.append(f"  {values[-1]} = {filled(form, a=a, b=b, t=of_type, k=draw.randint(1, 9))}")
            unread = {value: of_type for value in (*unread, values[-1]) if value not in (a, b)}
            count += 3 if "linalg.yield" in form else 1
        results |= unread
    types = ", ".join(results.values())
    header = f"#same = affine_map<(i, j) -> (i, j)>\nfunc.func @main({', '.join(arguments)}) -> ({types}) {{"
    return "\n".join([header, *lines, f"  return {', '.join(results)} : {types}", "}\n"])


def seconds(text: Path, path: str | None = None) -> float:
    environment = os.environ | ({"PYTHONPATH": path} if path else {})
    command = [sys.executable, "-m", "unspool.tools.opt", text, "--cse"]
    start = time.perf_counter()
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def measure(text: str, against: str | None, rounds: int) -> dict[str, float]:
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "input.mlir")
        file.write_text(text)
        for _ in range(rounds):
            times["own"].append(seconds(file))
            if against:
                times["other"].append(seconds(file, against))
    return {kind: statistics.median(found) for kind, found in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", metavar="PATH", help="where to find another version of unspool")
    parser.add_argument("--ops", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    # A start is short, and so needs more rounds to tell a difference from noise.
    cases = {"Start": (EMPTY, 3 * options.rounds)}
    for name, stage in STAGES.items():
        cases[f"{options.ops:,} ops, {name}"] = generated(stage, options.ops), options.rounds
    headings = ["Text", "Time (s)", *(["Other's (s)", "Ratio"] if options.against else [])]
    print(f"| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for name, (text, rounds) in cases.items():
        times = measure(text, options.against, rounds)
        row = [times["own"]]
        if options.against:
            row += [times["other"], times["own"] / times["other"]]
        print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in row)} |", flush=True)


if __name__ == "__main__":
    main()
