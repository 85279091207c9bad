"""One engine with one model, in a process of its own. It answers `speed.py`, one line of JSON for each request.

Nothing but NumPy and the engine is imported, so that the time to start and the memory are the engine's.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

Run = Callable[[dict[str, np.ndarray]], list[np.ndarray]]


def load_unspool(path: str, threads: int, *, bfloat16: bool = False) -> Run:
    import unspool

    return unspool.compile(path, threads=threads, bfloat16=bfloat16).run


def load_onnxruntime(path: str, threads: int) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda feed: session.run(None, feed)


def load_openvino(path: str, threads: int, *, float32: bool = True) -> Run:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
    if float32:
        settings["INFERENCE_PRECISION_HINT"] = "f32"  # Its default is bfloat16, where the processor has that.
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda feed: list(request.infer(feed).values())


LOADERS = {
    "unspool": load_unspool,
    "unspool-bfloat16": partial(load_unspool, bfloat16=True),
    "onnxruntime": load_onnxruntime,
    "openvino": load_openvino,
    "openvino-default": partial(load_openvino, float32=False),
}


def peak_megabytes() -> float | None:
    if sys.platform != "linux":
        return None
    # Unlike getrusage's figure, this one does not inherit the parent's peak.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def main() -> None:
    engine, model, threads, inputs, outputs = sys.argv[1:]
    feed = dict(np.load(inputs))
    start = time.perf_counter()
    run = LOADERS[engine](model, int(threads))
    results = run(feed)
    first = time.perf_counter() - start
    np.savez(outputs, *results)
    del results
    print(json.dumps({"first": first}), flush=True)
    for line in sys.stdin:
        durations, end = [], time.perf_counter() + float(line)
        while len(durations) < 3 or time.perf_counter() < end:
            start = time.perf_counter()
            run(feed)
            durations.append(time.perf_counter() - start)
        # The first call wakes the threads and refills the caches.
        print(json.dumps({"durations": durations[1:], "megabytes": peak_megabytes()}), flush=True)


if __name__ == "__main__":
    main()
