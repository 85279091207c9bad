"""Upstream ops that xDSL lacks and unspool never builds, so that only other tools' text needs them.

To define an op takes a millisecond. So the file for a dialect is imported when text first names an op that xDSL's own
dialect does not have. Each file lists its ops in `OPS`.
"""

from __future__ import annotations

import importlib
from types import ModuleType

from xdsl.context import Context
from xdsl.ir import Operation

from unspool.dialects.repairs.patching import patch

_DIALECTS = ("affine", "arith", "complex", "index", "math", "scf", "tensor")
_get_loaded_op = Context._get_known_op
_load_dialect = Context.load_registered_dialect


def _file_for(dialect: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{dialect}")


def _get_known_op(self: Context, name: str) -> type[Operation] | None:
    found = self._loaded_ops.get(name) or _get_loaded_op(self, name)
    dialect = name.partition(".")[0]
    if found is not None or dialect not in _DIALECTS:
        return found
    file = _file_for(dialect)
    for attribute in getattr(file, "ATTRIBUTES", ()):
        self._loaded_attrs.setdefault(attribute.name, attribute)
    for kind in file.OPS:
        self._loaded_ops.setdefault(kind.name, kind)
    return self._loaded_ops.get(name)


def _load_registered_dialect(self: Context, name: str) -> None:
    _load_dialect(self, name)
    if name == "affine":
        _file_for(name)  # It also repairs the ops that xDSL has, which nothing else imports.


def register() -> None:
    patch(Context, _get_known_op=_get_known_op, load_registered_dialect=_load_registered_dialect)
