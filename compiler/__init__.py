"""A compiler for ONNX and PyTorch models: readable at every stage, with fast native code at the end.

Each public name is imported when it is first used, so that a program pays only for the part that it needs.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from unspool.dialects.core.errors import UnspoolError as UnspoolError

if TYPE_CHECKING:
    from unspool.api.compiling import compile as compile
    from unspool.api.libraries import load as load
    from unspool.api.lowering import lower as lower
    from unspool.api.model import Model as Model
    from unspool.api.optimizer import optimize as optimize
    from unspool.api.partitioning import Partition as Partition
    from unspool.api.partitioning import partition as partition
    from unspool.api.sessions.binding import IOBinding as IOBinding
    from unspool.api.sessions.binding import OrtValue as OrtValue
    from unspool.api.sessions.binding import SessionIOBinding as SessionIOBinding
    from unspool.api.sessions.environment import disable_telemetry_events as disable_telemetry_events
    from unspool.api.sessions.environment import enable_telemetry_events as enable_telemetry_events
    from unspool.api.sessions.environment import get_all_providers as get_all_providers
    from unspool.api.sessions.environment import get_available_providers as get_available_providers
    from unspool.api.sessions.environment import get_build_info as get_build_info
    from unspool.api.sessions.environment import get_device as get_device
    from unspool.api.sessions.environment import get_version_string as get_version_string
    from unspool.api.sessions.environment import preload_dlls as preload_dlls
    from unspool.api.sessions.environment import set_default_logger_severity as set_default_logger_severity
    from unspool.api.sessions.environment import set_default_logger_verbosity as set_default_logger_verbosity
    from unspool.api.sessions.environment import set_seed as set_seed
    from unspool.api.sessions.options import ExecutionMode as ExecutionMode
    from unspool.api.sessions.options import ExecutionOrder as ExecutionOrder
    from unspool.api.sessions.options import GraphOptimizationLevel as GraphOptimizationLevel
    from unspool.api.sessions.options import RunOptions as RunOptions
    from unspool.api.sessions.options import SessionOptions as SessionOptions
    from unspool.api.sessions.session import InferenceSession as InferenceSession
    from unspool.api.sessions.session import ModelMetadata as ModelMetadata
    from unspool.api.sessions.session import NodeArg as NodeArg
    from unspool.api.sessions.stand_in import replace_onnxruntime as replace_onnxruntime
    from unspool.dialects.core.errors import require as require
    from unspool.dialects.torch import Tensor as Tensor
    from unspool.frontends.mlir.printing import print_mlir as print_mlir
    from unspool.frontends.mlir.text import parse_mlir as parse_mlir
    from unspool.frontends.onnx.exporter import export_onnx as export_onnx
    from unspool.frontends.onnx.importer import import_onnx as import_onnx
    from unspool.frontends.programs import import_torch as import_torch
    from unspool.inspection.faults.checking import Difference as Difference
    from unspool.inspection.faults.checking import check as check
    from unspool.inspection.faults.checking import check_each as check_each
    from unspool.inspection.faults.reducing import reduce as reduce
    from unspool.passes.onnx_rewrites import rewrites as rewrites
    from unspool.passes.rewriting.diagnostics import emit_diagnostic as emit_diagnostic
    from unspool.passes.rewriting.extensions import lowers as lowers
    from unspool.passes.rewriting.reading import OpInfo as OpInfo
    from unspool.passes.rewriting.reading import TensorInfo as TensorInfo
    from unspool.passes.rewriting.reading import kept_call as kept_call
    from unspool.passes.rewriting.reading import read as read
    from unspool.quantization.quantizing import quantize as quantize
    from unspool.runtime.values import ValueInfo as ValueInfo

__version__ = "0.1.0"

_HOMES = {
    "Model": "api.model",
    "ValueInfo": "runtime.values",
    "compile": "api.compiling",
    "export_onnx": "frontends.onnx.exporter",
    "import_onnx": "frontends.onnx.importer",
    "import_torch": "frontends.programs",
    "load": "api.libraries",
    "lower": "api.lowering",
    "optimize": "api.optimizer",
    "parse_mlir": "frontends.mlir.text",
    "Partition": "api.partitioning",
    "partition": "api.partitioning",
    "print_mlir": "frontends.mlir.printing",
    "quantize": "quantization.quantizing",
    # Finding a fault.
    "Difference": "inspection.faults.checking",
    "check": "inspection.faults.checking",
    "check_each": "inspection.faults.checking",
    "reduce": "inspection.faults.reducing",
    # What an extension is written with.
    "Tensor": "dialects.torch",
    "OpInfo": "passes.rewriting.reading",
    "TensorInfo": "passes.rewriting.reading",
    "emit_diagnostic": "passes.rewriting.diagnostics",
    "kept_call": "passes.rewriting.reading",
    "read": "passes.rewriting.reading",
    "lowers": "passes.rewriting.extensions",
    "require": "dialects.core.errors",
    "rewrites": "passes.onnx_rewrites",
    # What code written for ONNX Runtime expects of its module.
    "ExecutionMode": "api.sessions.options",
    "ExecutionOrder": "api.sessions.options",
    "GraphOptimizationLevel": "api.sessions.options",
    "IOBinding": "api.sessions.binding",
    "InferenceSession": "api.sessions.session",
    "ModelMetadata": "api.sessions.session",
    "NodeArg": "api.sessions.session",
    "OrtValue": "api.sessions.binding",
    "RunOptions": "api.sessions.options",
    "SessionIOBinding": "api.sessions.binding",
    "SessionOptions": "api.sessions.options",
    "disable_telemetry_events": "api.sessions.environment",
    "enable_telemetry_events": "api.sessions.environment",
    "get_all_providers": "api.sessions.environment",
    "get_available_providers": "api.sessions.environment",
    "get_build_info": "api.sessions.environment",
    "get_device": "api.sessions.environment",
    "get_version_string": "api.sessions.environment",
    "preload_dlls": "api.sessions.environment",
    "replace_onnxruntime": "api.sessions.stand_in",
    "set_default_logger_severity": "api.sessions.environment",
    "set_default_logger_verbosity": "api.sessions.environment",
    "set_seed": "api.sessions.environment",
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
