"""Chat with a language model such as SmolLM2, one line of input at a time.

    pip install huggingface_hub jinja2 "tokenizers>=1"
    python examples/chat.py FOLDER_OR_REPOSITORY [--file onnx/model_q4.onnx]

The model takes its cache as `past_key_values.*`, and gives the logits and then `present.*`. The likeliest token is
always chosen. docs/language-models.md says where to get a model.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

import unspool

USUAL_FILES = ["model.onnx", "onnx/model.onnx"]
TOKENS_AT_ONCE = 256
"""A long prompt goes in pieces, since the model gives the logits of every token."""


def fetch(source: str, models: list[str]) -> Path:
    """The folder itself, or one with the repository's settings, and these models with their external data."""
    if Path(source).is_dir():
        return Path(source)
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(source, allow_patterns=["*.json", "*.jinja", *(f"{name}*" for name in models)]))


def read_settings(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


class Decoder:
    """A model with its cache, which each call returns anew, a few tokens longer."""

    def __init__(self, session: unspool.InferenceSession, head_size: int | None, room: int = 0) -> None:
        self.session = session
        self.tokens: list[int] = []
        """Those that the cache holds."""
        self.inputs = {found.name: found for found in session.get_inputs()}
        self.cache = {name: self._blank(name, head_size, room) for name in self.inputs if name.startswith("past_key")}
        self.presents = [name.replace("past_key_values", "present") for name in self.cache]

    def _blank(self, name: str, head_size: int | None, room: int) -> np.ndarray:
        _, heads, _, size = self.inputs[name].shape
        dtype = np.float16 if self.inputs[name].type == "tensor(float16)" else np.float32
        return np.zeros((1, heads, room, size if isinstance(size, int) else head_size), dtype)

    def logits_after(self, tokens: list[int]) -> np.ndarray:
        """Only the tokens that the cache lacks are run, or else the last."""
        differences = (place for place, (old, new) in enumerate(zip(self.tokens, tokens)) if old != new)
        known = min(next(differences, len(self.tokens)), len(tokens) - 1)
        for start in range(known, len(tokens), TOKENS_AT_ONCE):
            end = min(start + TOKENS_AT_ONCE, len(tokens))
            feed = {
                "input_ids": np.array([tokens[start:end]], np.int64),
                "attention_mask": np.ones((1, end), np.int64),
                "position_ids": np.arange(start, end)[None],
            }
            logits = self._run({name: value for name, value in feed.items() if name in self.inputs}, start)
        self.tokens = list(tokens)
        return logits[0, -1]

    def _run(self, feed: dict[str, np.ndarray], start: int) -> np.ndarray:
        past = {name: array[:, :, :start] for name, array in self.cache.items()}
        logits, *present = self.session.run(["logits", *self.presents], feed | past)
        self.cache = dict(zip(self.cache, present))
        return logits


class BoundDecoder(Decoder):
    """The cache has all its room from the start, and is bound as input and output, so a call only adds its rows."""

    def __init__(self, session: unspool.InferenceSession, head_size: int | None, room: int) -> None:
        super().__init__(session, head_size, room)
        self.binding = session.io_binding()
        self.binding.bind_output("logits")
        for (past, array), present in zip(self.cache.items(), self.presents):
            value = unspool.OrtValue.ortvalue_from_numpy(array)
            self.binding.bind_ortvalue_input(past, value)
            self.binding.bind_ortvalue_output(present, value)

    def _run(self, feed: dict[str, np.ndarray], start: int) -> np.ndarray:
        for name, value in feed.items():
            self.binding.bind_cpu_input(name, value)
        self.session.run_with_iobinding(self.binding)
        return self.binding.get_outputs()[0].numpy()


def open_decoder(path: Path, folder: Path, context: int, threads: int) -> Decoder:
    options = unspool.SessionOptions()
    options.intra_op_num_threads = threads
    session = unspool.InferenceSession(path, options)
    # ONNX Runtime GenAI's builder writes these settings beside a model, whose head size it leaves open.
    settings = read_settings(folder / "genai_config.json")
    head_size = settings.get("model", {}).get("decoder", {}).get("head_size")
    if settings.get("search", {}).get("past_present_share_buffer"):
        return BoundDecoder(session, head_size, context)
    return Decoder(session, head_size)


class Chat:
    def __init__(self, folder: Path) -> None:
        """`folder` has the tokenizer and the chat template."""
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        settings = read_settings(folder / "tokenizer_config.json")
        self.special = {name: settings.get(name) for name in ("bos_token", "eos_token")}
        template = folder / "chat_template.jinja"
        # A template is someone else's code.
        environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        self.template = environment.from_string(
            template.read_text("utf-8") if template.exists() else settings["chat_template"]
        )
        self.messages: list[dict[str, str]] = []

    def reply(self, decoder: Decoder, message: str, most_tokens: int, context: int) -> Iterator[str]:
        """The text of each token of the answer, as soon as it is known. One that ends inside a character has none."""
        self.messages.append({"role": "user", "content": message})
        prompt = self.template.render(messages=self.messages, add_generation_prompt=True, **self.special)
        tokens = list(self.tokenizer.encode(prompt, add_special_tokens=False).ids)
        if len(tokens) >= context:
            sys.exit(f"the conversation has {len(tokens)} tokens, and --context is {context}")
        end = self.tokenizer.token_to_id(self.special["eos_token"])
        stream = self.tokenizer.decode_stream(skip_special_tokens=True)
        pieces = []
        for _ in range(min(most_tokens, context - len(tokens))):
            tokens.append(int(decoder.logits_after(tokens).argmax()))
            if tokens[-1] == end:
                break
            pieces.append(stream.step(tokens[-1]) or "")
            yield pieces[-1]
        self.messages.append({"role": "assistant", "content": "".join(pieces)})


def show(pieces: Iterator[str]) -> None:
    times = []
    for piece in pieces:
        print(piece, end="", flush=True)
        times.append(time.perf_counter())
    print(flush=True)
    if len(times) > 1:
        print(f"({(len(times) - 1) / (times[-1] - times[0]):.0f} tokens a second)", file=sys.stderr)


def messages() -> Iterator[str]:
    try:
        while True:
            yield input("> " if sys.stdin.isatty() else "")
    except EOFError:
        return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", help="a folder, or a repository on the Hugging Face hub")
    parser.add_argument("--file", help=f"the model in it (default: {' or '.join(USUAL_FILES)})")
    parser.add_argument("--tokenizer", metavar="SOURCE", help="where the tokenizer is, if not there")
    parser.add_argument("--context", type=int, default=2048, help="the most tokens in the conversation")
    parser.add_argument("--most-tokens", type=int, default=256, help="in one answer")
    parser.add_argument("--threads", type=int, default=0)
    arguments = parser.parse_args()

    names = [arguments.file] if arguments.file else USUAL_FILES
    folder = fetch(arguments.source, names)
    path = next((folder / name for name in names if (folder / name).exists()), None)
    if path is None:
        parser.error(f"{arguments.source} has no {' or '.join(names)}")
    words = fetch(arguments.tokenizer, []) if arguments.tokenizer else folder
    if not (words / "tokenizer.json").exists():
        parser.error(f"{words} has no tokenizer.json; name the original model with --tokenizer")

    chat = Chat(words)
    decoder = open_decoder(path, folder, arguments.context, arguments.threads)
    for message in messages():
        show(chat.reply(decoder, message, arguments.most_tokens, arguments.context))


if __name__ == "__main__":
    main()
