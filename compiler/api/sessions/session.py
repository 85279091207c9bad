"""ONNX Runtime's Python interface, so that code written for it runs after a change of import."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

from unspool.api.compiling import compile
from unspool.api.model import Model
from unspool.dialects.core.errors import require_known
from unspool.runtime.values import ValueInfo

_PROVIDER = "CPUExecutionProvider"
_ELEMENT_NAMES = {"float32": "float", "float64": "double", "object": "string"}


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass
class SessionOptions:
    """Only the thread count has an effect. The rest tunes ONNX Runtime, and is accepted for its sake."""

    intra_op_num_threads: int = 0
    """0 means all that the process may use."""
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    optimized_model_filepath: str = ""
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]


@dataclass
class RunOptions:
    """Accepted so that code need not change."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str = ""
    graph_name: str = ""
    graph_description: str = ""
    domain: str = ""
    description: str = ""
    version: int = 0
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


def get_available_providers() -> list[str]:
    return [_PROVIDER]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """unspool keeps no log."""


def disable_telemetry_events() -> None:
    """unspool has no telemetry."""


def _node_arg(info: ValueInfo) -> NodeArg:
    spelled = f"tensor({_ELEMENT_NAMES.get(info.dtype.name, info.dtype.name.replace('_', ''))})"
    spelled = f"seq({spelled})" if info.sequence else spelled
    shape = [] if info.sequence else list(info.shape or ())
    return NodeArg(info.name, f"optional({spelled})" if info.optional else spelled, shape)


class InferenceSession:
    """In place of `onnxruntime.InferenceSession`. Whatever `providers` asks for, the model runs on the processor."""

    def __init__(
        self,
        path_or_bytes: Any,
        sess_options: Any = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Any] | None = None,
        **ignored: Any,
    ) -> None:
        self._options = sess_options or SessionOptions()
        self._model = compile(path_or_bytes, threads=self._options.intra_op_num_threads or None)
        self._names = frozenset(info.name for info in self._model.inputs)
        self._positions = {info.name: position for position, info in enumerate(self._model.outputs)}
        self._overriding: dict[frozenset[str], Model] = {}

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: Any = None
    ) -> list[Any]:
        """The named outputs, or all of them."""
        fits = not isinstance(input_feed, dict) or self._names.issuperset(input_feed)
        outputs = (self._model if fits else self._model_with(frozenset(input_feed) - self._names)).run(input_feed)
        if not output_names:
            return outputs
        require_known("output", output_names, self._positions)
        return [outputs[self._positions[name]] for name in output_names]

    def _model_with(self, names: frozenset[str]) -> Model:
        """An input that has an initializer is a constant, until a call gives it a value."""
        if not names <= self._header[1].keys():
            return self._model  # which refuses them
        if names not in self._overriding:
            from unspool.frontends.onnx.importer import import_onnx

            module = import_onnx(self._model._root.source.origin(), keep_inputs=names)
            self._overriding[names] = compile(module, threads=self._model.threads)
        return self._overriding[names]

    @cached_property
    def _header(self) -> tuple[ModelMetadata, dict[str, NodeArg]]:
        """What only the file says. It is read when it is first asked for, which keeps ONNX out of a cached start."""
        source = self._model._root.source
        if source.suffix == ".so" or (model := source.proto()) is None:
            return ModelMetadata(), {}
        from unspool.dialects.onnx.types import DTYPES

        graph = model.graph
        properties = {entry.key: entry.value for entry in model.metadata_props}
        listed = {value.name for value in graph.input}
        defaults = [
            ValueInfo(t.name, DTYPES[t.data_type], tuple(t.dims)) for t in graph.initializer if t.name in listed
        ]
        fields = model.producer_name, graph.name, graph.doc_string, model.domain, model.doc_string, model.model_version
        return ModelMetadata(*fields, properties), {info.name: _node_arg(info) for info in defaults}

    def get_inputs(self) -> list[NodeArg]:
        return [_node_arg(info) for info in self._model.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [_node_arg(info) for info in self._model.outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return list(self._header[1].values())

    def get_modelmeta(self) -> ModelMetadata:
        return self._header[0]

    def get_session_options(self) -> Any:
        return self._options

    def get_providers(self) -> list[str]:
        return [_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {_PROVIDER: {}}

    def set_providers(self, providers: Any = None, provider_options: Any = None) -> None:
        """There is only the processor."""
