"""Fixing the values of a model's inputs."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp, TensorType

from unspool.dialects import onnx
from unspool.dialects.core import signature
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import UnspoolError, quoted, require_known


def fix_values(module: ModuleOp, values: Mapping[str, object]) -> None:
    """Put constants in the place of inputs of an `onnx`-stage module. The inputs stay in the signature, unused."""
    function = signature.main_function(module)
    inputs = {port.name: (port, argument) for port, argument in zip(signature.inputs(function), function.args)}
    require_known("input", values, inputs)
    for name, given in values.items():
        port, argument = inputs[name]
        constant = onnx.ConstantOp.of(_as_array(given, port))
        function.body.block.insert_op_before(constant, next(iter(function.body.block.ops)))
        argument.replace_all_uses_with(constant.results[0])


def _as_array(given: object, port: signature.Port) -> Array:
    subject = f"input {quoted(port.name)} is a {port.type}"
    try:
        array = np.array(given, port.dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise UnspoolError(f"{subject}, but its value is not: {error}") from None
    if not isinstance(port.type, TensorType):
        return array
    shape = port.type.get_shape()
    if array.size == 1 and set(shape) <= {1, DYNAMIC_INDEX}:
        array = array.reshape([1] * len(shape))
    if array.ndim != len(shape) or any(size not in (n, DYNAMIC_INDEX) for size, n in zip(shape, array.shape)):
        raise UnspoolError(f"{subject}, but its value has shape {array.shape}")
    return array
