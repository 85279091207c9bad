"""The passes, by name. Each is imported when it is first asked for. They may import only dialects."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdsl.passes import ModulePass

_LOCATIONS = {
    "keep-ops": "rewriting.keeping:KeepOps",
    "onnx-infer-shapes": "onnx_rewrites.shapes:InferShapes",
    "onnx-fold-constants": "onnx_rewrites.simplify:FoldConstants",
    "onnx-simplify": "onnx_rewrites.simplify:Simplify",
    "onnx-to-standard-ops": "standard_ops:ToStandardOps",
    "convert-onnx-to-torch": "onnx_to_torch:ConvertOnnxToTorch",
    "expand-outside-ops": "torch_rewrites.outside_ops:ExpandOutsideOps",
    "torch-find-composites": "torch_rewrites.composites:FindComposites",
    "torch-fuse-quantized": "torch_rewrites.quantized:FuseQuantized",
    "torch-canonicalize": "torch_rewrites.canonicalization:Canonicalize",
    "verify-torch": "rewriting.contract:VerifyTorch",
    "torch-decompose": "torch_rewrites.decomposition:Decompose",
    "torch-fuse": "torch_rewrites.fusion:Fuse",
    "torch-unpool-to-gather": "torch_rewrites.unpooling:UnpoolToGather",
    "torch-skip-hidden-keys": "torch_rewrites.causal:SkipHiddenKeys",
    "torch-round-activations": "torch_rewrites.rounding:RoundActivations",
    "torch-multiply-int16": "torch_rewrites.quantized.int16:MultiplyInt16",
    "convert-torch-to-linalg": "torch_to_linalg:ConvertTorchToLinalg",
    "torch-channels-last": "torch_rewrites.channels_last:ChannelsLast",
    "torch-integer-ports": "torch_rewrites.quantized.ports:IntegerPorts",
    "convert-torch-to-stablehlo": "torch_to_stablehlo:ConvertTorchToStablehlo",
    "convert-torch-to-tosa": "torch_to_tosa:ConvertTorchToTosa",
    "expand-foreign-ops": "linalg_rewrites.foreign:ExpandForeignOps",
    "decompose-linalg": "linalg_rewrites.decomposition:DecomposeLinalg",
    "normalize-linalg": "linalg_rewrites.normalization:NormalizeLinalg",
    "inline": "linalg_rewrites.symbols:Inline",
    "symbol-dce": "linalg_rewrites.symbols:SymbolDce",
    "set-target": "targets.attribute:SetTarget",
    "store-bfloat16": "kernels.bfloat16:StoreBfloat16",
    "fuse-kernels": "kernels.fusion:FuseKernels",
    "assign-layouts": "kernels.layout:AssignLayouts",
    "place-parts": "kernels.parts:PlaceParts",
    "pack-weights": "schedules.cpu.tiles.packing:PackWeights",
    "schedule-winograd": "schedules.cpu.winograd.choice:ScheduleWinograd",
    "fuse-rows": "kernels.rows:FuseRows",
    "version-broadcasts": "kernels.versioning:VersionBroadcasts",
    "schedule-kernels": "schedules.cpu.scheduling:ScheduleKernels",
    "emit-kernels": "schedules.cpu.emission:EmitKernels",
    "bufferize": "linalg_to_loops.bufferization:Bufferize",
    "linalg-to-plain-loops": "linalg_to_loops.plain_loops:LinalgToPlainLoops",
    "spread-loops": "linalg_to_loops.spreading:SpreadLoops",
    "approximate-math": "linalg_to_loops.approximations:ApproximateMath",
    "widen-booleans": "linalg_to_loops.booleans:WidenBooleans",
    "plan-threads": "linalg_to_loops.threads:PlanThreads",
    "plan-memory": "linalg_to_loops.memory:PlanMemory",
    "update-in-place": "linalg_to_loops.in_place:UpdateInPlace",
}


def load_pass(name: str) -> type[ModulePass]:
    module, _, member = _LOCATIONS[name].partition(":")
    return getattr(importlib.import_module(f"{__name__}.{module}"), member)


PASSES: dict[str, Callable[[], type[ModulePass]]] = {name: partial(load_pass, name) for name in _LOCATIONS}
