"""Times a language model's prompt and steps beside ONNX Runtime, through plain `run`.

    python benchmarks/decoding.py FOLDER... [--threads 2] [--prompt 256] [--steps 48] [--llama COMMAND]

A FOLDER holds a model.onnx whose cache goes in as `past_key_values.*` and comes out as `present.*`. Each engine has its
own process, and they take turns. Both are given the same tokens, so that their logits can be compared step by step.

A COMMAND such as "llama-bench -m FILE.gguf -fa 0,1" takes a turn in each round too, and the fastest of its settings
counts. It gives no logits to compare, and of a prompt it computes only the last token's.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from engines import LOADERS, Run, peak_megabytes

ENGINES = ("unspool", "onnxruntime")
LLAMA = "llama.cpp"
_LEAST_CORRELATION = 0.99
"""Of the two engines' logits at a step. Each rounds activations to bytes in its own way, where the file allows it."""


def generate(run: Run, start: dict[str, np.ndarray], tokens: np.ndarray, prompt: int) -> tuple[list[float], list]:
    """The duration and the last logits of each call: one for the prompt, and then one for each further token."""
    feed = dict(start)
    cache = [name for name in start if name.startswith("past_key_values")]
    durations = []
    logits = []
    for begin, end in [(0, prompt), *((at, at + 1) for at in range(prompt, len(tokens)))]:
        given = {
            "input_ids": tokens[None, begin:end],
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(begin, end)[None],
        }
        feed |= {name: value for name, value in given.items() if name in start}
        before = time.perf_counter()
        scores, *present = run(feed)
        durations.append(time.perf_counter() - before)
        logits.append(scores[0, -1].copy())
        feed |= zip(cache, present)
        del scores
    return durations, logits


def serve(engine: str, model: str, threads: str, prompt: str, folder: str) -> None:
    """One engine's process. It generates once for each line that it reads."""
    run = LOADERS[engine](model, int(threads))
    start = dict(np.load(Path(folder, "start.npz")))
    tokens = start.pop("tokens")
    for _ in sys.stdin:
        durations, logits = generate(run, start, tokens, int(prompt))
        answer = {"prompt": durations[0], "step": statistics.mean(durations[1:]), "megabytes": peak_megabytes()}
        np.save(Path(folder, f"{engine}.npy"), logits)
        print(json.dumps(answer), flush=True)


def _write_start(model: Path, length: int, folder: Path) -> None:
    """The inputs with an empty cache, and seeded tokens that repeat, as a text's do."""
    import onnx

    start = {}
    for value in onnx.load(model, load_external_data=False).graph.input:
        of_type = value.type.tensor_type
        shape = [axis.dim_value or int(at == 0) for at, axis in enumerate(of_type.shape.dim)]
        if value.name.startswith("past_key_values") and not shape[-1]:
            shape[-1] = json.loads((model.parent / "genai_config.json").read_text())["model"]["decoder"]["head_size"]
        start[value.name] = np.zeros(shape, onnx.helper.tensor_dtype_to_np_dtype(of_type.elem_type))
    tokens = np.resize(np.random.default_rng(0).integers(100, 10_000, 40), length)
    np.savez(folder / "start.npz", tokens=tokens, **start)


def llama_turn(options: argparse.Namespace) -> dict[str, float]:
    """The seconds that llama.cpp takes for the prompt, and for a step after it."""

    def seconds(*test: object) -> float:
        arguments = ["-t", options.threads, "-r", 1, "-o", "json", *test]
        printed = subprocess.check_output([*shlex.split(options.llama), *map(str, arguments)])
        return min(setting["avg_ns"] for setting in json.loads(printed)) / 1e9

    prompt = seconds("-p", options.prompt, "-n", 0)
    steps = seconds("-p", 0, "-n", options.steps, "-d", options.prompt)
    return {"prompt": prompt, "step": steps / options.steps}


def measure(model: Path, options: argparse.Namespace, folder: Path) -> dict[str, list[dict[str, float]]]:
    """For each engine, the figures of each round."""
    from speed import SETTLE_SECONDS

    def started(engine: str) -> subprocess.Popen:
        command = [
            sys.executable,
            __file__,
            "--serve",
            engine,
            model,
            str(options.threads),
            str(options.prompt),
            folder,
        ]
        environment = {"UNSPOOL_CACHE": str(folder / "cache")} | os.environ
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)

    _write_start(model, options.prompt + options.steps, folder)
    started("unspool").communicate()  # It fills the cache.
    workers = {engine: started(engine) for engine in ENGINES}

    def turn(worker: subprocess.Popen) -> dict[str, float]:
        time.sleep(SETTLE_SECONDS)
        print(file=worker.stdin, flush=True)
        return json.loads(worker.stdout.readline())

    for worker in workers.values():
        turn(worker)  # It warms up.
    rounds = defaultdict(list)
    for _ in range(options.rounds):
        if options.llama:
            time.sleep(SETTLE_SECONDS)
            rounds[LLAMA].append(llama_turn(options))
        for engine, worker in workers.items():
            rounds[engine].append(turn(worker))
    for worker in workers.values():
        worker.communicate()
    return rounds


def _agreement(folder: Path) -> tuple[float, float]:
    """The least correlation of the engines' logits, and the share of calls in which they choose the same token."""
    ours, theirs = (np.load(folder / f"{engine}.npy") for engine in ENGINES)
    correlation = min(np.corrcoef(a, b)[0, 1] for a, b in zip(ours, theirs))
    return correlation, np.mean(ours.argmax(1) == theirs.argmax(1))


def _beside_llama(ours: list[dict[str, float]], llama: list[dict[str, float]], prompt: int) -> list[str]:
    """Each one's tokens a second, and how many times llama.cpp's ours are."""
    from speed import shown

    row = []
    for part, tokens in (("prompt", prompt), ("step", 1)):
        row += [shown(tokens / statistics.median(turn[part] for turn in side), 0) for side in (ours, llama)]
        row.append(shown(statistics.median(b[part] / a[part] for a, b in zip(ours, llama))))
    return row


def main() -> int:
    from speed import print_table, shown

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--prompt", type=int, default=256, help="tokens in the first call")
    parser.add_argument("--steps", type=int, default=48)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--llama", metavar="COMMAND", help="llama-bench, with its model and any settings")
    options = parser.parse_args()
    rows = []
    llama_rows = []
    is_right = True
    for path in options.folders:
        with tempfile.TemporaryDirectory() as name:
            rounds = measure(path / "model.onnx", options, Path(name))
            correlation, same_tokens = _agreement(Path(name))
        ours, theirs = (rounds[engine] for engine in ENGINES)
        if options.llama:
            llama_rows.append([path.name, *_beside_llama(ours, rounds[LLAMA], options.prompt)])
        row = [path.name]
        for part, digits in (("prompt", 0), ("step", 2)):
            row += [shown(1e3 * statistics.median(turn[part] for turn in side), digits) for side in (ours, theirs)]
            row.append(shown(statistics.median(a[part] / b[part] for a, b in zip(ours, theirs))))
        row += [shown(side[-1]["megabytes"], 0) for side in (ours, theirs)]
        rows.append([*row, shown(correlation, 4), f"{same_tokens:.0%}"])
        is_right &= correlation >= _LEAST_CORRELATION
    times = ["Prompt, ms", "onnxruntime", "Ratio", "Step, ms", "onnxruntime", "Ratio"]
    print_table(["", *times, "Peak, MB", "onnxruntime", "Correlation", "Same token"], rows)
    if llama_rows:
        print_table(["Tokens a second", "Prompt", LLAMA, "Times", "Steps", LLAMA, "Times"], llama_rows)
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(serve(*sys.argv[2:]) if sys.argv[1:2] == ["--serve"] else main())
