"""The back end of `torch.compile(model, backend="unspool")`, for inference on the processor."""

from __future__ import annotations

import ctypes
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import torch as pytorch
from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule

from unspool.api.compiling import compile
from unspool.api.model import Model
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.frontends.torch import decompositions
from unspool.frontends.torch.tensors import as_array, as_tensor
from unspool.frontends.torch.traced import TracedGraph, inverse
from unspool.frontends.torch.watching import Watch

_OPTIONS = ("cpu", "exact", "tuned", "bfloat16", "cache", "externals")
_MOST_CHANGES = 2
"""Weights that change more often are taken as inputs from then on, so that no call waits for the compiler."""


@cache
def _openmp() -> tuple[int, int] | None:
    """PyTorch's threads spin for milliseconds after each of its operators, so the model's work goes to them."""
    library = ctypes.CDLL(pytorch._C.__file__)
    if not hasattr(library, "GOMP_parallel"):
        return None
    start, number = (
        ctypes.cast(f, ctypes.c_void_p).value or 0 for f in (library.GOMP_parallel, library.omp_get_thread_num)
    )
    return start, number


class _Packed(NamedTuple):
    """A model with one set of weights in it."""

    model: Model
    watch: Watch | None
    """None if the weights are inputs."""
    changes: int


class _Runner:
    """Dynamo runs one graph for all modules of one structure, so there is a model for each set of weights."""

    def __init__(self, graph: GraphModule, weights: Sequence[int], options: dict[str, Any]) -> None:
        self._graph = TracedGraph(graph)
        self._weights = weights
        self._others = [at for at in range(len(self._graph.inputs)) if at not in weights]
        self._options = options
        self._packed: dict[tuple[int, ...], _Packed] = {}
        self._general: dict[int, Model] = {}
        self._compiling = threading.Lock()
        self._boxed_call = True
        """Tells PyTorch to pass the arguments as one list."""

    def __call__(self, arguments: list[Any]) -> list[Any]:
        weights = [arguments[at] for at in self._weights]
        key = (pytorch.get_num_threads(), *map(id, weights))
        packed = self._packed.get(key)
        if packed is None or (packed.watch and not packed.watch.is_unchanged(weights)):
            packed = self._pack(key, weights, 0 if packed is None else packed.changes + 1)
        positions = self._others if packed.watch else range(len(arguments))
        orders = self._graph.input_orders
        inputs = [_as_input(arguments[at], orders[at]) for at in positions]
        if len(packed.model.inputs) > len(inputs):
            inputs.append(_seed())
        arrays = packed.model(*inputs)
        return list(map(_as_output, arrays, self._graph.outputs, self._graph.output_orders))

    def _pack(self, key: tuple[int, ...], weights: Sequence[pytorch.Tensor], changes: int) -> _Packed:
        threads = key[0]
        with self._compiling:
            if changes <= _MOST_CHANGES:
                model = self._compile(dict(zip(self._weights, weights)), threads)
                self._packed[key] = _Packed(model, Watch(weights), changes)
            else:
                self._general[threads] = self._general.get(threads) or self._compile({}, threads)
                self._packed[key] = _Packed(self._general[threads], None, changes)
            for weight in weights if changes == 0 else ():
                weakref.finalize(weight.untyped_storage(), self._packed.pop, key, None)
            return self._packed[key]

    def _compile(self, weights: dict[int, pytorch.Tensor], threads: int) -> Model:
        model = compile(
            self._graph.module(weights, self._options.get("externals") or ()), threads=threads, **self._options
        )
        if model._root.executable:
            model._root.executable.openmp = _openmp()
        return model


def _seed() -> Any:
    """From PyTorch's generator, so that `torch.manual_seed` repeats the numbers."""
    return as_array(pytorch.randint(1 << 62, ())).view("uint64")


def _as_input(given: Any, order: list[int] | None) -> Any:
    if not isinstance(given, pytorch.Tensor):
        return given
    return as_array(given) if order is None else as_array(given).transpose(order)


def _as_output(array: Any, example: Any, order: list[int] | None) -> Any:
    if not isinstance(example, pytorch.Tensor):
        return None if array is None else array.item()
    return as_tensor(array if order is None else array.transpose(inverse(order)))


def _weights_of(graph: GraphModule) -> list[int]:
    """The positions of the parameters and buffers that the graph does not change."""
    facts = pytorch._guards.TracingContext.get().fw_metadata
    examples = [node.meta["val"] for node in graph.graph.find_nodes(op="placeholder")]
    fixed = (at for at in facts.static_input_indices if not facts.input_info[at].mutates_data)
    return [at for at in fixed if all(isinstance(size, int) for size in examples[at].shape)]


def _refusing(reason: str) -> Callable[..., Any]:
    """An error while compiling would reach the user wrapped in PyTorch's own."""

    def refuse(*_: Any) -> None:
        raise UnspoolError(reason)

    return refuse


def backend(graph: GraphModule, inputs: Sequence[Any], *, options: dict[str, Any] | None = None, mode: str = "") -> Any:
    """`options` are those of `unspool.compile`. There is one `mode`."""
    options = options or {}
    examples = [node.meta.get("example_value") for node in graph.graph.nodes if node.op != "placeholder"]
    if unknown := [name for name in options if name not in _OPTIONS]:
        return _refusing(f"there is no option {quoted(unknown[0])}; the options are {', '.join(_OPTIONS)}")
    if any(isinstance(x, pytorch.Tensor) and not x.is_cpu for x in inputs):
        return _refusing("unspool compiles for the processor, and this call has a tensor on another device")
    if any(getattr(x, "grad_fn", None) is not None for x in pytorch.utils._pytree.tree_leaves(examples)):
        advice = "make the call under torch.no_grad() or torch.inference_mode()"
        return _refusing(f"this call needs gradients, and unspool compiles only for inference: {advice}")

    def compile_graph(functional: GraphModule, _: Sequence[Any]) -> _Runner:
        return _Runner(functional, _weights_of(functional), options)

    table = decompositions.table_for(graph, options.get("externals") or ())
    return aot_autograd(fw_compiler=compile_graph, decompositions=table)(graph, inputs)
