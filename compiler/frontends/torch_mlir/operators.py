"""PyTorch's operators by torch-mlir's names, and their operands as the arguments of their schemas."""

from __future__ import annotations

import importlib
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch as pytorch
from torch._ops import OpOverload

from unspool.dialects.core.elements import DType
from unspool.dialects.core.errors import Refusal, require
from unspool.frontends.torch.tensors import dtype_of

_SCALAR_TYPES = {
    **dict(enumerate(["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"])),
    **{9: "complex64", 10: "complex128", 11: "bool", 15: "bfloat16"},
    **dict(enumerate(["float8_e5m2", "float8_e4m3fn", "float8_e5m2fnuz", "float8_e4m3fnuz"], start=23)),
    **{27: "uint16", 28: "uint32", 29: "uint64", 44: "float8_e8m0fnu"},
}
"""By their numbers in PyTorch's `ScalarType`."""
_ABOUT_MEMORY = ("Device", "Layout", "MemoryFormat")


def code_of(dtype: DType) -> int:
    for code, name in _SCALAR_TYPES.items():
        if name == dtype.name:
            return code
    raise Refusal(f"PyTorch has no type {dtype}")


@cache
def overload_named(name: str) -> OpOverload:
    """A "hacked twin" is TorchScript's copy of an operator, for lists of indices that have no None."""
    namespace, packet, overload, *_ = [*re.sub(r"[._]hacked_twin$", "", name).split("."), "", ""]
    if namespace == "quantized_decomposed":
        importlib.import_module("torch.ao.quantization.fx._decomposed")  # It defines them.
    try:
        found = getattr(getattr(getattr(pytorch.ops, namespace), packet), overload or "default")
    except (AttributeError, RuntimeError):
        found = None
    require(isinstance(found, OpOverload), "it is not supported, and is no operator that PyTorch knows")
    require(not found._schema.is_mutable, "it changes an operand in place")
    return found


def bound(target: OpOverload, operands: Sequence[Any]) -> dict[str, Any]:
    """By the schema's names. Text of an older PyTorch may lack the last ones."""
    parameters = target._schema.arguments
    fewest = max((position + 1 for position, p in enumerate(parameters) if not p.has_default_value()), default=0)
    require(fewest <= len(operands) <= len(parameters), f"it has {len(operands)} operands, but is {target._schema}")
    given: dict[str, Any] = {}
    for parameter, operand in zip(parameters, operands):
        kind = str(parameter.real_type).removeprefix("Optional[").removesuffix("]")
        if kind == "ScalarType" and operand is not None:
            require(operand in _SCALAR_TYPES, f"the element type {operand} is not supported")
            given[parameter.name] = dtype_of(getattr(pytorch, _SCALAR_TYPES[operand]))
        elif kind not in _ABOUT_MEMORY and parameter.name != "pin_memory":
            given[parameter.name] = operand
        elif not parameter.has_default_value():
            given[parameter.name] = "cpu" if kind == "Device" else None
    if str(target).startswith("aten.max_unpool") and len(given["output_size"]) == given["self"].rank:
        # When torch-mlir converts ONNX's MaxUnpool, it lists the batch and the channels too.
        given["output_size"] = given["output_size"][2:]
    return given
