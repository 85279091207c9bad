"""The chat example, on a language model of one layer whose tokens are letters."""

import io
import json
import runpy
import string
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from tokenizers import Tokenizer, decoders, models

from support.models import noise

EXAMPLE = Path(__file__).parents[2] / "examples/chat.py"
LETTERS = string.ascii_lowercase + "<>:."
TEMPLATE = "{% for message in messages %}<{{ message.role[0] }}:{{ message.content }}{{ eos_token }}{% endfor %}<a:"
MODEL = """<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
g (int64[b, t] input_ids, int64[b, total] attention_mask,
   float[b, 1, past, size] "past_key_values.0.key", float[b, 1, past, size] "past_key_values.0.value")
  => (float[b, t, 30] logits, float[b, 1, n, size] "present.0.key", float[b, 1, n, size] "present.0.value")
  <int64[1] one = {1}> {
  lengths = ReduceSum<keepdims=0>(attention_mask, one)  places = Sub(lengths, one)  last = Cast<to=6>(places)
  width = Shape<start=1>(attention_mask)  longest = Cast<to=6>(width)
  x = Gather(table, input_ids)
  y, "present.0.key", "present.0.value" = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1, do_rotary=1>(
    x, , , "past_key_values.0.key", "past_key_values.0.value", last, longest, cos, sin)
  logits = MatMul(y, head)
}"""


def write_model(folder, is_shared):
    model = onnx.parser.parse_model(MODEL)
    angles = np.outer(np.arange(400), 0.5 ** np.arange(8)).astype(np.float32)
    weights = {"table": 2 * noise(30, 64), "head": noise(32, 30), "cos": np.cos(angles), "sin": np.sin(angles)}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    onnx.save(model, folder / "model.onnx")
    tokenizer = Tokenizer(models.BPE({letter: number for number, letter in enumerate(LETTERS)}, []))
    tokenizer.decoder = decoders.Fuse()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": ".", "chat_template": TEMPLATE}))
    settings = {"model": {"decoder": {"head_size": 16}}, "search": {"past_present_share_buffer": is_shared}}
    (folder / "genai_config.json").write_text(json.dumps(settings))


def answer_without_a_cache(session, text):
    answer = ""
    while len(answer) < 12:
        ids = np.array([[LETTERS.index(letter) for letter in text + answer]])
        empty = {f"past_key_values.0.{part}": np.zeros((1, 1, 0, 16), np.float32) for part in ("key", "value")}
        logits = session.run(["logits"], {"input_ids": ids, "attention_mask": np.ones_like(ids), **empty})[0]
        if (letter := LETTERS[logits[0, -1].argmax()]) == ".":
            break
        answer += letter
    return answer


@pytest.mark.parametrize("is_shared", [False, True])
def test_it_answers_as_onnx_runtime_does_without_a_cache(is_shared, tmp_path, capsys, monkeypatch):
    write_model(tmp_path, is_shared)
    messages = ["hello", "thequickbrownfox" * 18, "bye"]
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name, str(tmp_path), "--most-tokens", "12", "--context", "400"])
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(messages)))
    runpy.run_path(EXAMPLE, run_name="__main__")
    answers = capsys.readouterr().out.splitlines()

    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    text = ""
    for message, answer in zip(messages, answers, strict=True):
        text += f"<u:{message}.<a:"
        assert answer == answer_without_a_cache(session, text)
        text += f"{answer}."
    assert len(set("".join(answers))) > 5
