"""Reading a `.pt2` file without running what it holds.

`torch.export.load` unpickles parts of a file with no restriction, and loads its native code. So PyTorch gets a copy of
only the parts that are data.
"""

from __future__ import annotations

import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from typing import IO

import torch as pytorch
from torch.export import ExportedProgram

from unspool.dialects.core.errors import Refusal, UnspoolError, printable, quoted, require
from unspool.frontends.torch.vetting import require_only_data

_PROGRAM = "models/model.json"
_SAMPLES = "data/sample_inputs/model.pt"
_TABLES = {"data/weights": "model_weights_config.json", "data/constants": "model_constants_config.json"}
_BOOKKEEPING = ("archive_format", "archive_version", "byteorder", ".data/version", ".data/serialization_id")


def _data_parts(archive: zipfile.ZipFile) -> Iterator[tuple[str, bytes]]:
    root = next((name.removesuffix(_PROGRAM) for name in archive.namelist() if name.endswith(f"/{_PROGRAM}")), None)
    require(root, "it holds no program of `torch.export.save`, or is from before PyTorch 2.9")
    program = archive.read(f"{root}{_PROGRAM}")
    require_only_data(json.loads(program))
    yield _PROGRAM, program
    yield _SAMPLES, b""
    yield from ((name, archive.read(f"{root}{name}")) for name in _BOOKKEEPING if f"{root}{name}" in archive.namelist())
    for folder, name in _TABLES.items():
        table = archive.read(f"{root}{folder}/{name}")
        require_only_data(json.loads(table))
        yield f"{folder}/{name}", table
        entries = json.loads(table)["config"]
        for weight, entry in entries.items():
            is_plain = not entry["use_pickle"] and entry["path_name"].startswith(("weight_", "tensor_"))
            require(
                is_plain,
                f"{quoted(weight)} is a pickle, which can run code. If you trust the file, `torch.export.load` it",
            )
        for path in {f"{folder}/{entry['path_name']}" for entry in entries.values()}:
            yield path, archive.read(f"{root}{path}")


def load_program(file: str | IO[bytes], name: str) -> ExportedProgram:
    try:
        copy = io.BytesIO()
        with zipfile.ZipFile(file) as archive, zipfile.ZipFile(copy, "w") as cleaned:
            for path, content in _data_parts(archive):
                cleaned.writestr(f"model/{path}", content)
        copy.seek(0)
        with warnings.catch_warnings(action="ignore"):
            return pytorch.export.load(copy)
    except OSError as error:
        raise UnspoolError(f"cannot read {name}: {error.strerror}") from None
    except Refusal as refusal:
        raise UnspoolError(f"cannot import {name}: {refusal}") from None
    except Exception as error:  # a damaged file makes PyTorch raise every kind
        cause = error.__cause__ or error
        raise UnspoolError(
            f"cannot import {name}: {printable(str(cause).strip().partition(chr(10))[0][:300])}"
        ) from None
