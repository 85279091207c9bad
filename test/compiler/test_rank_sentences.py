"""The example that downloads a published model."""

import runpy
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from tokenizers import Tokenizer

EXAMPLE = Path(__file__).parents[2] / "examples/rank_sentences.py"


def test_it_ranks_as_onnx_runtime_does(capsys, monkeypatch):
    example = runpy.run_path(EXAMPLE)
    try:
        path, words = (
            hf_hub_download(example["REPOSITORY"], name, revision=example["REVISION"])
            for name in ("onnx/model.onnx", "tokenizer.json")
        )
    except LocalEntryNotFoundError:
        pytest.skip("the model hub cannot be reached")
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name])
    runpy.run_path(EXAMPLE, run_name="__main__")
    query, *lines = capsys.readouterr().out.splitlines()
    similarities, sentences = zip(*(line.split(maxsplit=1) for line in lines))
    assert "compiler" in sentences[0]

    session, tokenizer = onnxruntime.InferenceSession(path), Tokenizer.from_file(words).compile()

    def embedding(text):
        ids = np.array([tokenizer.encode(text, padding=None).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = session.run(None, feed)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)

    expected = [embedding(query) @ embedding(sentence) for sentence in sentences]
    assert expected == sorted(expected, reverse=True)
    np.testing.assert_allclose(np.float32(similarities), expected, atol=6e-4)
