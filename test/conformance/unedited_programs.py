"""`optimum`'s pipelines and `fastembed`, on ONNX Runtime and then with unspool in its place.

    pip install "optimum-onnx[onnxruntime]" fastembed    # in an environment of their own
    python test/conformance/unedited_programs.py FOLDER

The models are downloaded, and exported into FOLDER.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

TEXTS = ["The river runs through the old city.", "What a dreadful film that was!", "Yes"]
MODELS = {
    "feature-extraction": ("ORTModelForFeatureExtraction", "sentence-transformers/all-MiniLM-L6-v2"),
    "text-classification": (
        "ORTModelForSequenceClassification",
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    ),
    "text-generation": ("ORTModelForCausalLM", "distilbert/distilgpt2"),
    "text2text-generation": ("ORTModelForSeq2SeqLM", "google-t5/t5-small"),
}


def with_optimum(task, folder, use_io_binding):
    import optimum.onnxruntime
    import transformers

    kind, repository = getattr(optimum.onnxruntime, MODELS[task][0]), MODELS[task][1]
    if not (folder / task).exists():
        kind.from_pretrained(repository, export=True).save_pretrained(folder / task)
    model = kind.from_pretrained(folder / task, use_io_binding=use_io_binding)
    run = transformers.pipeline(task, model, tokenizer=transformers.AutoTokenizer.from_pretrained(repository))
    options = {"max_new_tokens": 12, "do_sample": False} if "generation" in task else {}
    return run(TEXTS, **options)


def with_fastembed():
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/all-MiniLM-L6-v2"
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, normalization=True, sources=ModelSource(hf=name), dim=384)
    return [vector.tolist() for vector in TextEmbedding(name).embed(TEXTS)]


def write_answers(folder, engine):
    if engine == "unspool":
        import unspool

        unspool.replace_onnxruntime()
    import onnxruntime

    assert onnxruntime.InferenceSession.__module__.startswith(engine)
    answers = {
        f"{task}, bound: {bound}": with_optimum(task, folder, bound) for task in MODELS for bound in (False, True)
    }
    (folder / f"{engine}.json").write_text(json.dumps(answers | {"fastembed": with_fastembed()}))


def leaves(answer):
    if isinstance(answer, dict | list):
        return [leaf for part in (answer.values() if isinstance(answer, dict) else answer) for leaf in leaves(part)]
    return [answer]


def compare(folder):
    for engine in ("onnxruntime", "unspool"):
        subprocess.run([sys.executable, __file__, folder, engine], check=True)
    theirs, ours = (json.loads((folder / f"{engine}.json").read_text()) for engine in ("onnxruntime", "unspool"))
    for name in theirs:
        pairs = list(zip(leaves(ours[name]), leaves(theirs[name]), strict=True))
        assert all(a == b for a, b in pairs if isinstance(b, str)), f"{name}: {ours[name]} and {theirs[name]}"
        gap = np.max([abs(a - b) for a, b in pairs if not isinstance(b, str)], initial=0)
        assert gap < 1e-4, f"{name}: numbers differ by {gap}"
        print(f"{name}: the same words, and numbers within {gap:.0e}")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        compare(Path(sys.argv[1]))
    else:
        write_answers(Path(sys.argv[1]), sys.argv[2])
