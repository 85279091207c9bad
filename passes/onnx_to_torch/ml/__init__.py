"""The `ai.onnx.ml` domain. Where its specification is silent, ONNX Runtime decides, since converters write for it."""

from functools import partial

from unspool.passes.onnx_to_torch import registry

lowers = partial(registry.lowers, domain="ai.onnx.ml")
