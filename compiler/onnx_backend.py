"""ONNX's backend interface: `prepare(model).run(inputs)`, `run_model` and `run_node`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from unspool.api.compiling import compile
from unspool.api.model import Model
from unspool.dialects.core.errors import UnspoolError, quoted

if TYPE_CHECKING:
    from unspool.frontends.model_files import ModelLike
    from unspool.runtime.values import Feed

__all__ = ["Backend", "PreparedModel", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]

_OPTIONS = ("shapes", "threads", "values", "cpu", "exact", "tuned", "cache")


class PreparedModel(base.BackendRep):
    """A compiled model behind ONNX's interface."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._outputs = base.namedtupledict("Outputs", [info.name for info in model.outputs])

    def run(self, inputs: object, **kwargs: object) -> tuple[Any, ...]:
        """The outputs, by position or by name. `inputs` is a list in the graph's order, a dictionary or one array."""
        if isinstance(inputs, Mapping):
            return self._outputs(*self.model.run(inputs))
        return self._outputs(*self.model(*(inputs if isinstance(inputs, list | tuple) else [inputs])))


def _declared(name: str, value: object) -> onnx.ValueInfoProto:
    elements = [np.asarray(element) for element in value] if isinstance(value, list) else [np.asarray(value)]
    if not elements:
        raise UnspoolError(f"input {quoted(name)} is an empty sequence, whose type cannot be told")
    code = helper.np_dtype_to_tensor_dtype(elements[0].dtype)
    if not isinstance(value, list):
        return helper.make_tensor_value_info(name, code, elements[0].shape)
    ranks = {element.ndim for element in elements}
    return helper.make_tensor_sequence_value_info(name, code, [None] * ranks.pop() if len(ranks) == 1 else None)


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: object) -> bool:
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: ModelLike, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """Compile a model. Keywords of `unspool.compile` are passed on; ONNX's test runner adds others."""
        if not cls.supports_device(device):
            raise UnspoolError(f"the device must be CPU, not {quoted(device)}")
        return PreparedModel(compile(model, **{name: kwargs[name] for name in _OPTIONS if name in kwargs}))

    @classmethod
    def run_model(cls, model: ModelLike, inputs: object, device: str = "CPU", **kwargs: object) -> tuple[Any, ...]:
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Sequence[object] | Feed,
        device: str = "CPU",
        outputs_info: Sequence[object] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Run one node, at `opset_version` or the newest. `inputs` has a value for each input that is not omitted."""
        names = [name for name in node.input if name]
        if not isinstance(inputs, Mapping) and len(inputs) != len(names):
            raise UnspoolError(f"the node takes {len(names)} inputs, but {len(inputs)} were given")
        feed = dict(inputs if isinstance(inputs, Mapping) else zip(names, inputs))
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        graph = helper.make_graph([node], "node", [_declared(*pair) for pair in feed.items()], outputs)
        opsets = {node.domain: 1, "": kwargs.get("opset_version", onnx.defs.onnx_opset_version())}
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid(*pair) for pair in opsets.items()])
        return cls.run_model(model, feed, device, **kwargs)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
