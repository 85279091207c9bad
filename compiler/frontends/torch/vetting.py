"""Making sure that the JSON of a `.pt2` file holds no code.

PyTorch evaluates its sizes, looks its operators up by name, and pastes its names into Python source that it then runs.
So every string must have the form that its place calls for.
"""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator

import sympy
from torch.utils._sympy import functions as size_functions

from unspool.dialects.core.errors import quoted, require

_FREE_TEXT = ("as_string", "as_strings", "metadata", "guards_code", "torch_version")
"""PyTorch quotes the first two properly, and only stores the next. Guards are read by `sizes.py`, and never run."""
_NAME = re.compile(r"[\w.]*")
_PATH = re.compile(r"[^'\"\\\r\n]*")
"""A module or a key may have any name that cannot end the quotes around it."""
_OPERATOR = re.compile(r"torch\.ops\.\w+\.\w+(\.\w+)?|torch\._?sym_\w+|(_operator|math)\.\w+")
_FORMS = {
    **dict.fromkeys(["parameter_name", "buffer_name", "tensor_constant_name", "fqn", "context"], _PATH),
    **dict.fromkeys(["target", "as_operator"], _OPERATOR),
    "default_factory_module": re.compile("builtins"),
}
_NESTED_JSON = ("in_spec", "out_spec", "context")
_ARITHMETIC = (ast.UnaryOp, ast.BinOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop)


def _is_formula(text: str) -> bool:
    symbol_names: set[ast.AST] = set()

    def is_allowed(node: ast.AST) -> bool:
        match node:
            case ast.Call(func=ast.Name(id=name)):
                kind = getattr(size_functions, name, None) or getattr(sympy, name, None)
                if name in ("Symbol", "Float"):
                    symbol_names.update(node.args[:1])
                return isinstance(kind, type) and issubclass(kind, sympy.Basic)
            case ast.Constant(value=str()):
                return node in symbol_names  # SymPy would evaluate any other string.
        return isinstance(node, (ast.Load, ast.keyword, ast.Name, ast.Constant, *_ARITHMETIC))

    return all(map(is_allowed, ast.walk(ast.parse(text, mode="eval").body)))


def _strings(found: object, place: str) -> Iterator[tuple[str, str]]:
    """Each string, with the key that it stands under."""
    if isinstance(found, dict):
        require("__enum__" not in found, "it names a class of Python that would have to be imported")
        for key, inner in found.items():
            yield "context", key
            if key not in _FREE_TEXT or place == "context":
                yield from _strings(inner, "context" if key == "dict_context" else key)
    elif isinstance(found, list):
        for inner in found:
            yield from _strings(inner, place)
    elif isinstance(found, str) and place in _NESTED_JSON and found.startswith(("[", "{", '"')):
        yield from _strings(json.loads(found), place)
    elif isinstance(found, str):
        yield place, found


def require_only_data(document: object) -> None:
    for place, text in set(_strings(document, "")):
        shown = quoted(text[:80])
        if place == "expr_str":
            require(_is_formula(text), f"it has code in the place of a size: {shown}")
        else:
            require(_FORMS.get(place, _NAME).fullmatch(text), f"it has code in the place of a name: {shown}")
