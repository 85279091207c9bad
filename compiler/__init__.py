"""An ONNX compiler: readable at every stage, with fast native code at the end.

Each public name is imported when it is first used, so that a program pays only for the part that it needs.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from unspool.dialects.errors import UnspoolError as UnspoolError

if TYPE_CHECKING:
    from unspool.dialects.errors import require as require
    from unspool.dialects.torch import Tensor as Tensor
    from unspool.exporter import export_onnx as export_onnx
    from unspool.importer import import_onnx as import_onnx
    from unspool.model import Model as Model
    from unspool.model import compile as compile
    from unspool.optimizer import optimize as optimize
    from unspool.passes.onnx_rewrites import rewrites as rewrites
    from unspool.passes.onnx_to_torch import lowers as lowers
    from unspool.pipeline import lower as lower
    from unspool.runtime.values import ValueInfo as ValueInfo
    from unspool.session import ExecutionMode as ExecutionMode
    from unspool.session import GraphOptimizationLevel as GraphOptimizationLevel
    from unspool.session import InferenceSession as InferenceSession
    from unspool.session import RunOptions as RunOptions
    from unspool.session import SessionOptions as SessionOptions
    from unspool.session import disable_telemetry_events as disable_telemetry_events
    from unspool.session import get_available_providers as get_available_providers
    from unspool.session import get_device as get_device
    from unspool.session import set_default_logger_severity as set_default_logger_severity

__version__ = "0.1.0"

_HOMES = {
    "Model": "model",
    "ValueInfo": "runtime.values",
    "compile": "model",
    "export_onnx": "exporter",
    "import_onnx": "importer",
    "lower": "pipeline",
    "optimize": "optimizer",
    # What an extension is written with.
    "Tensor": "dialects.torch",
    "lowers": "passes.onnx_to_torch",
    "require": "dialects.errors",
    "rewrites": "passes.onnx_rewrites",
    # What code written for ONNX Runtime expects of its module.
    "ExecutionMode": "session",
    "GraphOptimizationLevel": "session",
    "InferenceSession": "session",
    "RunOptions": "session",
    "SessionOptions": "session",
    "disable_telemetry_events": "session",
    "get_available_providers": "session",
    "get_device": "session",
    "set_default_logger_severity": "session",
}
_MODULES = ("onnx_backend",)

__all__ = ["UnspoolError", *_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = found = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
