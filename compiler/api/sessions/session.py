"""`InferenceSession`."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from unspool.api.compiling import compile
from unspool.api.model import Model
from unspool.api.sessions import errors
from unspool.api.sessions.adapted_models import Adaptation, adapted, overridable
from unspool.api.sessions.binding import IOBinding, OrtValue, plain_values
from unspool.api.sessions.element_types import type_name
from unspool.api.sessions.environment import PROVIDER, _new_draws
from unspool.api.sessions.options import EXTERNAL_FOLDER, OPTIMIZED_PATH, RunOptions, SessionOptions
from unspool.api.sessions.overlaps import Pairs
from unspool.dialects.core.errors import UnspoolError, quoted, require_known
from unspool.driver import cache
from unspool.driver.sources import Source, source_of
from unspool.frontends.model_files import ModelLike, is_library
from unspool.runtime.stopping import SWITCH
from unspool.runtime.values import Feed, Value, ValueInfo

_UserData = TypeVar("_UserData")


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


def _node_arg(info: ValueInfo) -> NodeArg:
    spelled = f"seq({type_name(info.dtype)})" if info.sequence else type_name(info.dtype)
    shape = [] if info.sequence else list(info.shape or ())
    return NodeArg(info.name, f"optional({spelled})" if info.optional else spelled, shape)


def _fixed_shapes(source: Source, options: SessionOptions) -> dict[str, list[int | None]]:
    """The shapes of the inputs that have a size which the options fix."""
    by_name = options._sizes_by_name
    by_denotation = options._sizes_by_denotation
    if not (by_name or by_denotation) or (model := source.proto()) is None:
        return {}
    constants = {tensor.name for tensor in model.graph.initializer}
    shapes = {}
    for value in model.graph.input:
        declared = value.type.tensor_type.shape.dim
        sizes = [by_name.get(size.dim_param, by_denotation.get(size.denotation.lower())) for size in declared]
        if value.name not in constants and any(size is not None for size in sizes):
            shapes[value.name] = sizes
    return shapes


def _write_optimized(source: Source, shapes: Mapping[str, Sequence[int | None]], path: str) -> None:
    from unspool.api import optimizer
    from unspool.frontends.onnx.exporter import save_onnx

    if os.fspath(path).lower().endswith(".ort"):
        raise UnspoolError(
            f"cannot write {quoted(os.fspath(path))}: unspool writes ONNX, not ONNX Runtime's own format"
        )
    module = optimizer.load_onnx_stage(source.origin())
    with optimizer.sized(module, shapes):
        optimizer.rewrite(module, (), None)
    save_onnx(module, path, source.file)


def _only_element(value: Any) -> Any:
    return value[0] if type(value) is list else np.asarray(value).reshape(())


def _pattern(value: Any) -> tuple[int | None, ...]:
    return tuple(1 if size == 1 else None for size in np.shape(value))


def _source_of(given: ModelLike, options: SessionOptions) -> Source:
    source = source_of(given, cached=True)
    if (folder := options._entries.get(EXTERNAL_FOLDER)) and type(source) is Source:
        as_if_there = Path(folder, source.file.path.name if source.file.path else "model.onnx").absolute()
        return Source(replace(source.file, path=as_if_there, reading=cache.copy_of))
    return source


def _require_own(options: object, kind: type) -> None:
    """What the objects of the real ONNX Runtime hold, such as initializers, cannot be read from them."""
    if options is not None and not isinstance(options, kind):
        given = f"{type(options).__module__}.{type(options).__name__}"
        raise errors.InvalidArgument(f"the options must be an unspool.{kind.__name__}, not {given}")


def _kind_of_load_error(source: ModelLike) -> type[UnspoolError]:
    if isinstance(source, str | os.PathLike) and not os.path.isfile(source):
        return errors.NoSuchFile
    try:
        source_of(source).proto()
    except UnspoolError:
        return errors.InvalidProtobuf
    return errors.ModelRefused


class InferenceSession:
    """In place of `onnxruntime.InferenceSession`. Whatever `providers` asks for, the model runs on the processor."""

    def __init__(
        self,
        path_or_bytes: ModelLike,
        sess_options: SessionOptions | None = None,
        providers: Sequence[object] | None = None,
        provider_options: Sequence[object] | None = None,
        **ignored: object,
    ) -> None:
        _require_own(sess_options, SessionOptions)
        self._options = sess_options or SessionOptions()
        self._model_path = os.fspath(path_or_bytes) if isinstance(path_or_bytes, str | os.PathLike) else None
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None
        threads = self._options.intra_op_num_threads
        try:
            source = None if is_library(path_or_bytes) else _source_of(path_or_bytes, self._options)
            self._shapes = _fixed_shapes(source, self._options) if source else {}
            self._model = compile(source or path_or_bytes, self._shapes, threads if threads > 0 else None)
            if path := self._options.optimized_model_filepath or self._options._entries.get(OPTIMIZED_PATH):
                _write_optimized(self._model._root.source, self._shapes, path)
        except UnspoolError as error:
            raise _kind_of_load_error(path_or_bytes)(str(error)) from None
        self._model._root.draw_from(_new_draws())
        self._names = frozenset(info.name for info in self._model.inputs)
        self._scalars = [info.name for info in self._model.inputs if info.shape == () and not info.dtype.names]
        self._positions = {info.name: position for position, info in enumerate(self._model.outputs)}
        self._adapted: dict[Adaptation, Model | None] = {}

    def run(
        self, output_names: Sequence[str] | None, input_feed: Feed, run_options: RunOptions | None = None
    ) -> list[Any]:
        """The named outputs, or all of them."""
        return self._named_outputs(output_names, input_feed, run_options, in_place=())

    def _named_outputs(
        self, output_names: Sequence[str] | None, input_feed: Feed, run_options: RunOptions | None, in_place: Pairs
    ) -> list[Value]:
        try:
            if output_names:
                require_known("output", output_names, self._positions)
            if run_options is not None:
                _require_own(run_options, RunOptions)
                outputs = self._run_until_terminated(input_feed, in_place, run_options)
            else:
                outputs = self._run(input_feed, in_place)
        except UnspoolError as error:
            needed = (info.name for info in self._model.inputs if not info.optional)
            is_missing = isinstance(input_feed, Mapping) and not all(name in input_feed for name in needed)
            raise (errors.InputMissing if is_missing else errors.CallFailed)(str(error)) from None
        return [outputs[self._positions[name]] for name in output_names] if output_names else outputs

    def _run(self, feed: Feed, in_place: Pairs) -> list[Value]:
        if not isinstance(feed, dict):
            return self._model.run(feed)
        overridden: frozenset[str] = frozenset()
        if not self._names.issuperset(feed):
            # ONNX Runtime skips a None, whatever its name.
            feed = {name: value for name, value in feed.items() if value is not None or name in self._names}
            overridden = frozenset(feed) - self._names
        shapes = tuple((name, _pattern(feed[name])) for name in self._scalars if np.ndim(feed.get(name, 0)))
        model = self._model_for(Adaptation(overridden, shapes)) if overridden or shapes else self._model
        if model is None:
            # The model needs true scalars, as the count of a Loop is, and one element can stand for that.
            feed = feed | {name: _only_element(feed[name]) for name, shape in shapes if shape == (1,)}
            model = self._model_for(Adaptation(overridden, ())) or self._model
        return (model._in_place(in_place) if in_place else model).run(feed)

    def _run_until_terminated(self, feed: Feed, in_place: Pairs, options: RunOptions) -> list[Value]:
        if options.terminate:
            raise UnspoolError("the call was cancelled, because its options have `terminate` set")
        token = SWITCH.set(options._switch)
        try:
            return self._run(feed, in_place)
        finally:
            SWITCH.reset(token)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return list(map(OrtValue, self.run(output_names, plain_values(input_dict_ort_values), run_options)))

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        iobinding._run(run_options)

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        callback: Callable[[list[Any], _UserData, str], object],
        user_data: _UserData,
        run_options: RunOptions | None = None,
    ) -> None:
        """Another thread runs the model, and then `callback(outputs, user_data, error)`. No error is ""."""

        def run_and_report() -> None:
            try:
                outputs = self.run(output_names, input_feed, run_options)
            except UnspoolError as error:
                callback([], user_data, str(error))
            else:
                callback(outputs, user_data, "")

        threading.Thread(target=run_and_report).start()

    def _model_for(self, adaptation: Adaptation) -> Model | None:
        """None if the model cannot have inputs of those shapes."""
        if adaptation not in self._adapted:
            self._adapted[adaptation] = self._compile_for(adaptation)
        return self._adapted[adaptation]

    def _compile_for(self, adaptation: Adaptation) -> Model | None:
        root = self._model._root
        if not any(adaptation) or not adaptation.overridden <= self._header[1].keys():
            return self._model  # which refuses other names
        if root.source.proto() is None:
            return None
        try:
            model = compile(adapted(root.source, adaptation), self._shapes, self._model.threads)
        except UnspoolError:
            if adaptation.shapes:
                return None
            raise
        model._root.draw_from(root.draws)
        return model

    @cached_property
    def _header(self) -> tuple[ModelMetadata, dict[str, NodeArg]]:
        """What only the file says. It is read when it is first asked for, which keeps ONNX out of a cached start."""
        if (model := self._model._root.source.proto()) is None:
            return ModelMetadata(), {}
        from unspool.dialects.onnx.types import DTYPES

        graph = model.graph
        properties = {entry.key: entry.value for entry in model.metadata_props}
        defaults = [ValueInfo(t.name, DTYPES[t.data_type], tuple(t.dims)) for t in overridable(model)]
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

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {PROVIDER: {}}

    def set_providers(
        self, providers: Sequence[object] | None = None, provider_options: Sequence[object] | None = None
    ) -> None:
        """There is only the processor."""

    def disable_fallback(self) -> None:
        """There is nothing to fall back from."""

    def enable_fallback(self) -> None:
        """There is nothing to fall back from."""

    def end_profiling(self) -> str:
        """No file of a profile is written, so it has no name. `unspool bench --profile` makes profiles."""
        return ""
