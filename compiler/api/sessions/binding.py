"""Values, and their binding to the inputs and outputs of a session. All memory is the processor's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from unspool.api.sessions.element_types import as_dtype, code_of, type_name
from unspool.api.sessions.errors import BindingFailed
from unspool.api.sessions.overlaps import Extent, extent_of, in_place_pairs
from unspool.api.sessions.raw_buffers import Nibbles, at_address, bits_of, seen_as, size_in_bytes
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.runtime.program import Array
from unspool.runtime.values import Feed, show_shape

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from unspool.api.sessions.options import RunOptions


def _require_processor(device_type: str) -> None:
    if str(device_type).lower() != "cpu":
        raise BindingFailed(f"unspool has no device {quoted(str(device_type))}: it runs on the processor, as 'cpu'")


class OrtValue:
    """An array, whose memory it shares. An output may also be a list, or None."""

    def __init__(self, value: Any) -> None:
        self._value = value

    @staticmethod
    def ortvalue_from_numpy(
        numpy_obj: Array, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> OrtValue:
        _require_processor(device_type)
        return OrtValue(np.require(numpy_obj, requirements="C"))

    @staticmethod
    def ortvalue_from_numpy_with_onnx_type(data: Array, onnx_element_type: int) -> OrtValue:
        dtype = as_dtype(onnx_element_type)
        if bits_of(dtype) == 4 and bits_of(data.dtype) != 4:
            return OrtValue(seen_as(data.reshape(-1).view(np.uint8), dtype, data.shape))
        return OrtValue(data.view(dtype))

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        _require_processor(device_type)
        dtype = as_dtype(element_type)
        return OrtValue(seen_as(np.zeros(size_in_bytes(dtype, shape), np.uint8), dtype, shape))

    @staticmethod
    def from_dlpack(data: Any) -> OrtValue:
        return OrtValue(np.from_dlpack(data))

    def numpy(self) -> Array:
        return np.asarray(self._tensor()) if isinstance(self._value, Nibbles) else self._tensor()

    def _tensor(self) -> Any:
        if not self.is_tensor():
            raise BindingFailed("the value is not a tensor")
        return self._value

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()

    def update_inplace(self, data: Array | OrtValue) -> None:
        buffer = self._tensor()
        value = np.asarray(data)
        _require_fit(buffer, value, "the new value")
        buffer[...] = value

    def data_ptr(self) -> int:
        if isinstance(self._value, Nibbles):
            return self._value.memory.ctypes.data
        if bits_of(self.numpy().dtype) < 8:
            raise BindingFailed(f"this {self.numpy().dtype} has a byte for each element, so its address would mislead")
        return self.numpy().ctypes.data

    def device_name(self) -> str:
        return "cpu"

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        return type_name(self.numpy().dtype)

    def element_type(self) -> int:
        return code_of(self.numpy().dtype)

    def tensor_size_in_bytes(self) -> int:
        return self._value.memory.nbytes if isinstance(self._value, Nibbles) else self.numpy().nbytes

    def has_value(self) -> bool:
        return self._value is not None

    def is_tensor(self) -> bool:
        return isinstance(self._value, np.ndarray | Nibbles)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._value, list)

    def is_sparse_tensor(self) -> bool:
        return False


def _fits(buffer: Array | Nibbles, value: object) -> bool:
    return isinstance(value, np.ndarray) and (buffer.dtype, buffer.shape) == (value.dtype, value.shape)


def _require_fit(buffer: Array | Nibbles, value: object, subject: str) -> None:
    if not _fits(buffer, value):
        found = f"{value.dtype}{show_shape(value.shape)}" if isinstance(value, np.ndarray) else "no tensor"
        raise BindingFailed(f"{subject} is {found}, and its buffer is {buffer.dtype}{show_shape(buffer.shape)}")
    if not buffer.flags.writeable:
        raise BindingFailed(f"the buffer for {subject} cannot be written")


def plain_values(values: Feed) -> dict[str, object]:
    return {name: value._value if isinstance(value, OrtValue) else value for name, value in values.items()}


class IOBinding:
    """Inputs are read where they lie. An output that has a buffer is copied into it, or updated in place."""

    def __init__(self, session: Any) -> None:
        self._input_names = {found.name for found in session.get_inputs()}
        self._output_names = {found.name for found in session.get_outputs()}
        self._session = session
        self._inputs: dict[str, object] = {}
        self._buffers: dict[str, OrtValue | None] = {}
        self._outputs: dict[str, OrtValue] = {}
        self._input_extents: dict[str, Extent | None] = {}
        self._output_extents: dict[str, Extent | None] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Array | Nibbles) -> None:
        if name not in self._input_names and name not in (x.name for x in self._session.get_overridable_initializers()):
            raise BindingFailed(f"the model has no input {quoted(name)}")
        self._inputs[name] = arr_on_cpu
        self._input_extents[name] = extent_of(arr_on_cpu)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_processor(device_type)
        self.bind_cpu_input(name, at_address(buffer_ptr, as_dtype(element_type), shape))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue._value)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_processor(device_type)
        if buffer_ptr is None:
            self.bind_ortvalue_output(name, None)
        elif element_type is None or shape is None:
            raise BindingFailed(f"the buffer for output {quoted(name)} needs an element type and a shape")
        else:
            self.bind_ortvalue_output(name, OrtValue(at_address(buffer_ptr, as_dtype(element_type), shape)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue | None) -> None:
        if name not in self._output_names:
            raise BindingFailed(f"the model has no output {quoted(name)}")
        self._buffers[name] = ortvalue
        self._outputs[name] = ortvalue or OrtValue(None)
        self._output_extents[name] = extent_of(self._outputs[name]._value)

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()
        self._input_extents.clear()

    def clear_binding_outputs(self) -> None:
        self._buffers.clear()
        self._outputs.clear()
        self._output_extents.clear()

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were first bound."""
        return list(self._outputs.values())

    get_outputs_as_ortvaluevector = get_outputs

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [output.numpy().copy() if output.is_tensor() else output._value for output in self.get_outputs()]

    def synchronize_inputs(self) -> None:
        """There is no device to wait for."""

    def synchronize_outputs(self) -> None:
        """There is no device to wait for."""

    def _run(self, run_options: RunOptions | None) -> None:
        """No buffer is written unless all fit, but for those that are updated in place."""
        if not self._buffers:
            raise BindingFailed("no output is bound")
        pairs = in_place_pairs(self._input_extents, self._output_extents)
        names = list(self._buffers)
        try:
            results = dict(zip(names, self._session._named_outputs(names, self._inputs, run_options, pairs)))
        except UnspoolError as error:
            raise BindingFailed(str(error)) from None
        for name, source in pairs:
            if results[name] is self._inputs[source]:
                del results[name]
        buffers = {name: value._tensor() for name in results if (value := self._buffers[name]) is not None}
        for name, buffer in buffers.items():
            _require_fit(buffer, results[name], f"output {quoted(name)}")
        for name, result in results.items():
            earlier = self._outputs[name]
            # As in ONNX Runtime, what one run has allocated is the buffer of the next.
            if earlier.is_tensor() and _fits(earlier._tensor(), result):
                earlier._tensor()[...] = result
            else:
                self._outputs[name] = OrtValue(result)


SessionIOBinding = IOBinding
