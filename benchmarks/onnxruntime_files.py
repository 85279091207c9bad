"""Runs models as ONNX Runtime's own tools leave them, checks the results, and times them beside the plain files.

    python benchmarks/onnxruntime_files.py FOLDER... [--keep FOLDER]

A FOLDER is as for speed.py. The transformer optimiser needs PyTorch. Let nothing else run meanwhile.
"""

import argparse
import logging
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.transformers import optimizer
from speed import SETTLE_SECONDS, Case, cases, in_turns, print_table, shown

import unspool
from unspool.inspection.tolerance import difference

ARCHITECTURES = {"gpt": "gpt2", "vit": "vit", "whisper": "bart"}
"""What the transformer optimiser is told, by a part of the model's name. Otherwise "bert"."""


def session_of(path: Path, level: str, saved: Path | None = None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.optimized_model_filepath = str(saved or "")
    return onnxruntime.InferenceSession(onnx.load(path).SerializeToString(), options)


def transformer(source: Path, path: Path) -> None:
    kind = next((kind for part, kind in ARCHITECTURES.items() if part in source.parent.name), "bert")
    optimizer.optimize_model(onnx.load(source), kind, opt_level=0).save_model_to_file(str(path))


def extended(source: Path, path: Path) -> None:
    session_of(source, "ORT_ENABLE_EXTENDED", path)


def quantised(source: Path, path: Path) -> None:
    model = onnx.load(source)
    del model.graph.value_info[:]  # The quantiser transposes weights, and leaves their old shapes there.
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    kind = quantization.QuantType.QUInt8 if "Conv" in {node.op_type for node in model.graph.node} else None
    quantization.quantize_dynamic(model, path, weight_type=kind or quantization.QuantType.QInt8, extra_options=options)


def all_three(source: Path, path: Path) -> None:
    transformer(source, path)
    quantised(path, path)
    extended(path, path)


FORMS = {"transformer": transformer, "extended": extended, "quantised": quantised, "all three": all_three}


def agreement(path: Path, case: Case, found: list[np.ndarray]) -> str:
    """Dynamic quantisation turns a last bit into a whole step, so there the errors that it causes are compared."""
    theirs = session_of(path, "ORT_DISABLE_ALL").run(None, case.feed)
    if difference(found, theirs) is None:
        return "same"
    ours, peers = (np.linalg.norm(outputs[0] - case.expected[0]) for outputs in (found, theirs))
    gap = np.linalg.norm(found[0] - theirs[0]) / np.linalg.norm(theirs[0])
    return f"{gap:.1e} apart; {ours / peers:.2f} of its error" if peers else f"{gap:.1e} apart"


def ratio(models: list[unspool.Model], case: Case, rounds: int) -> float:
    calls = [partial(model.run, case.feed) for model in models]
    changed, plain = in_turns(calls, rounds, 0.1, least=2, pause=SETTLE_SECONDS / 5)
    return np.median(changed / plain)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    parser.add_argument("--keep", type=Path, help="where the files stay, and are found again")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for case in (case for folder in options.folders for case in cases(folder)):
            plain = unspool.compile(case.model, threads=options.threads)
            for form in options.forms:
                path = Path(options.keep or scratch, f"{case.name} {form}.onnx")
                if not path.exists():
                    FORMS[form](case.model, path)
                nodes = onnx.load(path).graph.node
                model = unspool.compile(path, threads=options.threads)
                verdict = agreement(path, case, model.run(case.feed))
                own = sum(node.domain == "com.microsoft" for node in nodes)
                rows.append([case.name, form, str(own), verdict, shown(ratio([model, plain], case, options.rounds))])
    print_table(["", "after", "com.microsoft nodes", "beside onnxruntime", "time over the plain file's"], rows)


if __name__ == "__main__":
    main()
