"""Someone's back end, run as a `Model` is."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np
import onnx
from onnx import ModelProto

from unspool.dialects.core.errors import UnspoolError
from unspool.driver import compilation
from unspool.frontends import loading
from unspool.frontends.model_files import ModelLike
from unspool.inspection.references import Subject
from unspool.pipeline import stage_of
from unspool.runtime.values import Feed, Value

BackEnd: TypeAlias = Callable[[Any], Callable[..., object]]
"""It takes a `ModelProto`, or past the `onnx` stage a `ModuleOp`. Its function takes the input arrays in order."""


def _with_typed_outputs(model: ModelProto) -> ModelProto:
    """An inner tensor that has been made an output has only its name, and most back ends want more."""
    return (
        model if all(port.HasField("type") for port in model.graph.output) else onnx.shape_inference.infer_shapes(model)
    )


class OnBackEnd:
    def __init__(self, back_end: BackEnd, source: ModelLike) -> None:
        module = loading.load(source)
        self.inputs = compilation.inputs_of(module)
        self.outputs = compilation.outputs_of(module)
        if isinstance(source, ModelProto):
            self._function = back_end(_with_typed_outputs(copy.deepcopy(source)))  # It may change what it gets.
        else:
            self._function = back_end(Subject(source).model if stage_of(module) == "onnx" else module)
        if not callable(self._function):
            raise UnspoolError(f"a back end must return a function, not {type(self._function).__name__}")

    def _without_effects(self) -> Self:
        return self

    def run(self, feed: Feed) -> list[Value]:
        """It gets copies, so that it cannot change what the reference is given."""
        returned = self._function(*(copy.deepcopy(feed[info.name]) for info in self.inputs))
        results = list(returned) if isinstance(returned, list | tuple) else [returned]
        if len(results) != len(self.outputs):
            raise UnspoolError(f"the back end returned {len(results)} outputs, not {len(self.outputs)}")
        return [result if isinstance(result, list) else np.asarray(result) for result in results]

    def __call__(self, *inputs: object) -> list[Value]:
        return self.run({info.name: value for info, value in zip(self.inputs, inputs)})
