"""A language model with a key-value cache, in the forms that people publish, token by token beside ONNX Runtime.

The files are those under $UNSPOOL_ZOO whose names start with "smollm2".
"""

import os
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import unspool

ZOO = Path(os.environ.get("UNSPOOL_ZOO", Path.home() / ".cache/unspool-zoo"))
STEPS = 24


def steps(session, prompt, forced=None):
    """The last logits of each step. The next token is the forced one, or else the likeliest."""
    names = [found.name for found in session.get_inputs()]
    cache = {name: x for name, x in prompt.items() if name.startswith("past_key_values.")}
    ids, seen = prompt["input_ids"], 0
    for step in range(STEPS):
        places = np.arange(seen, seen + ids.shape[1])[None]
        seen += ids.shape[1]
        known = {"input_ids": ids, "attention_mask": np.ones((1, seen), np.int64), "position_ids": places, **cache}
        found = session.run(None, {name: known[name] for name in names})
        outputs = dict(zip((output.name for output in session.get_outputs()), found))
        cache = {name: outputs[name.replace("past_key_values", "present")] for name in cache}
        yield (logits := outputs["logits"][0, -1])
        ids = np.array([[logits.argmax() if forced is None else forced[step]]])


def in_floats(path):
    """With `accuracy_level` 4, activations are rounded to bytes, which moves a logit by up to 1."""
    model = onnx.load(path)
    for attribute in (attribute for node in model.graph.node for attribute in node.attribute):
        if attribute.name == "accuracy_level":
            attribute.i = 1
    return model.SerializeToString()


@pytest.mark.parametrize("name", ["smollm2", "smollm2_q4", "smollm2_genai"])
def test_the_same_tokens(name):
    if not (folder := ZOO / name).exists():
        pytest.skip(f"{name} has not been built in {ZOO}")
    tensors = map(onnx.load_tensor, folder.glob("test_data_set_0/input_*.pb"))
    prompt = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
    as_published = np.array(list(steps(onnxruntime.InferenceSession(folder / "model.onnx"), prompt)))
    tokens = as_published.argmax(1)
    floats = in_floats(folder / "model.onnx")
    ours, theirs = (
        np.array(list(steps(engine.InferenceSession(floats), prompt, tokens))) for engine in (unspool, onnxruntime)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert ours.argmax(1).tolist() == theirs.argmax(1).tolist()
    if name != "smollm2":
        # One last bit flips a rounding, and the layers spread that. So two engines agree only on the size of the error.
        rounded = np.array(list(steps(unspool.InferenceSession(folder / "model.onnx"), prompt, tokens)))
        assert np.std(rounded - theirs) < 1.25 * np.std(as_published - theirs)
