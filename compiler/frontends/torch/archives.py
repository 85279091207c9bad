"""Reading a `.pt2` file without running what it holds.

`torch.export.load` unpickles parts of a file with no restriction, loads its native code, and hands its sizes to
Python's `eval`. So a file is looked at first, and PyTorch gets a copy of only the parts that are data.
"""

from __future__ import annotations

import ast
import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import sympy
import torch as pytorch
from torch.export import ExportedProgram
from torch.utils._sympy import functions as size_functions

from unspool.dialects.core.errors import Refusal, UnspoolError, printable, quoted, require

_PROGRAM = "models/model.json"
_SAMPLES = "data/sample_inputs/model.pt"
_TABLES = {"data/weights": "model_weights_config.json", "data/constants": "model_constants_config.json"}
_BOOKKEEPING = ("archive_format", "archive_version", "byteorder", ".data/version", ".data/serialization_id")
_ARITHMETIC = (
    ast.Expression,
    ast.Load,
    ast.keyword,
    ast.UnaryOp,
    ast.BinOp,
    ast.Compare,
    ast.operator,
    ast.unaryop,
    ast.cmpop,
)


def _is_formula_part(node: ast.AST, names: set[ast.AST]) -> bool:
    match node:
        case ast.Call(func=ast.Name(id=name)):
            kind = getattr(size_functions, name, None) or getattr(sympy, name, None)
            if name in ("Symbol", "Float"):
                names.update(node.args[:1])
            return isinstance(kind, type) and issubclass(kind, sympy.Basic)
        case ast.Constant(value=str()):
            return node in names  # SymPy would evaluate any other string.
    return isinstance(node, (ast.Name, ast.Constant, *_ARITHMETIC))


def _formulas(found: Any) -> Iterator[str]:
    if isinstance(found, dict):
        yield from [found["expr_str"]] if "expr_str" in found else ()
        found = list(found.values())
    for inner in found if isinstance(found, list) else ():
        yield from _formulas(inner)


def _require_only_formulas(document: Any) -> None:
    for text in set(_formulas(document)):
        names: set[ast.AST] = set()
        is_formula = all(_is_formula_part(node, names) for node in ast.walk(ast.parse(text, mode="eval")))
        require(is_formula, f"it has code in the place of a size: {quoted(text[:80])}")


def _data_parts(archive: zipfile.ZipFile) -> Iterator[tuple[str, bytes]]:
    root = next((name.removesuffix(_PROGRAM) for name in archive.namelist() if name.endswith(f"/{_PROGRAM}")), None)
    require(root, "it holds no program of `torch.export.save`, or is from before PyTorch 2.9")
    program = archive.read(f"{root}{_PROGRAM}")
    _require_only_formulas(json.loads(program))
    yield _PROGRAM, program
    yield _SAMPLES, b""
    yield from ((name, archive.read(f"{root}{name}")) for name in _BOOKKEEPING if f"{root}{name}" in archive.namelist())
    for folder, name in _TABLES.items():
        table = archive.read(f"{root}{folder}/{name}")
        _require_only_formulas(json.loads(table))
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
