"""Makes `import onnxruntime` give unspool's classes."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import os
import re
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from unspool.api.sessions import binding, environment, errors, options, session
from unspool.api.sessions.element_types import code_of, dtype_of_type_name
from unspool.api.sessions.environment import INTERFACE_VERSION

if TYPE_CHECKING:
    import torch as pytorch

_NAME = "onnxruntime"


class _Distribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        return f"Name: {_NAME}\nVersion: {INTERFACE_VERSION}\n" if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(path)


class _DistributionFinder(importlib.metadata.DistributionFinder):
    """Some programs ask pip's records whether ONNX Runtime is there."""

    def find_spec(self, *_: object) -> None:
        return None

    def find_distributions(self, context: object = None) -> Iterator[_Distribution]:
        if getattr(context, "name", None) == _NAME:
            yield _Distribution()


class TypeHelper:
    """As much of `onnxruntime.transformers.io_binding_helper.TypeHelper` as programs use to bind their buffers."""

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> type:
        return dtype_of_type_name(ort_type).type

    @staticmethod
    def ort_type_to_onnx_type(ort_type: str) -> int:
        return code_of(dtype_of_type_name(ort_type))

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> pytorch.dtype:
        return getattr(importlib.import_module("torch"), dtype_of_type_name(ort_type).name)


def _public(*modules: ModuleType) -> dict[str, object]:
    """What they define themselves."""
    return {
        name: found
        for module in modules
        for name, found in vars(module).items()
        if not name.startswith("_") and getattr(found, "__module__", None) == module.__name__
    }


def _add_module(name: str, members: Mapping[str, object], folders: Sequence[str] = ()) -> None:
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = list(folders)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    vars(module).update(members)
    parent, _, own = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], own, module)


def _quantiser(folders: tuple[str, ...], name: str) -> object:
    """The quantisers of weights are ONNX Runtime's only tools that need its native module. They run no model."""
    if not name.startswith("quantize_"):
        raise AttributeError(f"unspool stands in for ONNX Runtime, and has no {name!r}")
    return getattr(_native_module(folders), name)


@cache
def _native_module(folders: tuple[str, ...]) -> ModuleType:
    name = f"{_NAME}_native.onnxruntime_pybind11_state"
    spec = PathFinder.find_spec(name, [os.path.join(folder, "capi") for folder in folders])
    if spec is None or spec.loader is None:
        raise ImportError("the installed ONNX Runtime has no native module")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def is_standing_in() -> bool:
    return getattr(sys.modules.get(_NAME), "InferenceSession", None) is session.InferenceSession


def replace_onnxruntime() -> None:
    """From now on, `import onnxruntime` gives unspool in this process, whether or not ONNX Runtime is installed.

    If it is, its tools that are written in Python, such as `onnxruntime.quantization`, can still be imported.
    """
    if is_standing_in():
        return
    if sys.modules.get(_NAME) is not None:
        warnings.warn("ONNX Runtime is imported already, and the code that imported it goes on using it", stacklevel=2)
    for name in [name for name in sys.modules if re.match(rf"{_NAME}(\.|$)", name)]:
        del sys.modules[name]

    installed = importlib.util.find_spec(_NAME)
    folders = list(installed.submodule_search_locations or ()) if installed else []
    interface = _public(session, options, environment)
    interface |= {name: getattr(binding, name) for name in ("IOBinding", "SessionIOBinding", "OrtValue")}
    _add_module(_NAME, interface | {"__version__": INTERFACE_VERSION}, folders)
    _add_module(f"{_NAME}.capi", {})
    for name in ("onnxruntime_pybind11_state", "_pybind_state", "onnxruntime_inference_collection"):
        _add_module(f"{_NAME}.capi.{name}", interface | _public(errors))
    if folders:
        vars(sys.modules[f"{_NAME}.capi._pybind_state"])["__getattr__"] = partial(_quantiser, tuple(folders))
    if not folders:
        _add_module(f"{_NAME}.transformers", {})
        _add_module(f"{_NAME}.transformers.io_binding_helper", {"TypeHelper": TypeHelper})
        sys.meta_path.append(_DistributionFinder())
