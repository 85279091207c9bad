"""Compiles a part of a graph, and calls it on PyTorch's own memory."""

from __future__ import annotations

import ctypes
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch as pytorch
from xdsl.dialects.builtin import ModuleOp

from unspool.dialects.core.errors import UnspoolError, VariantNeeded
from unspool.driver.sources import Source
from unspool.driver.variants import obtain
from unspool.frontends.model_files import ModelFile
from unspool.frontends.torch.tensors import as_tensor
from unspool.frontends.torch.traced import TracedGraph, inverse
from unspool.runtime.executable import Executable
from unspool.runtime.program import Port, dtype_named
from unspool.snapshots import Snapshot
from unspool.torch_backend.layouts import Layouts
from unspool.torch_backend.settings import Settings


class CallFailed(UnspoolError, RuntimeError):
    """Programs that expect one of PyTorch's operators to fail catch a RuntimeError."""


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


class _GraphSource(Source):
    """It is imported only if the cache lacks its code."""

    def __init__(self, traced: TracedGraph) -> None:
        super().__init__(ModelFile(Snapshot(b""), ".fx"))
        self._traced = traced

    def digest(self) -> str:
        return self._traced.digest()

    def load(
        self, shapes: Mapping[str, Sequence[int | None]], *, ignore_size_names: bool = False, keep: Collection[str] = ()
    ) -> ModuleOp:
        return self._traced.module(keep)


class Segment:
    """`unguarded` has the positions of the inputs that an operator of PyTorch makes. Dynamo checks the others."""

    def __init__(self, traced: TracedGraph, settings: Settings, unguarded: Sequence[int]) -> None:
        program = obtain(_GraphSource(traced), settings.request, cached=settings.cached).program
        assert program is not None
        self._program = program
        self._externals = settings.externals
        self._graph = traced.graph
        self._updates = traced.updates
        self._output_orders = traced.output_orders
        self._examples = traced.outputs
        self._layouts = Layouts(traced)
        self._unguarded = [at for at in unguarded if isinstance(traced.inputs[at], pytorch.Tensor)]
        self._executables: dict[int, Executable] = {}

        passed = [at for at in range(len(traced.inputs)) if at not in traced.frozen]
        self._needs_seed = len(program.inputs) > len(passed)
        self._words: list[Any] = []
        """The inputs as the entry point takes them, without the addresses and the open sizes."""
        self._plain: list[tuple[int, int]] = []
        """The position and the first word of each contiguous tensor of fixed sizes. Weights are, and they are many."""
        self._others: list[tuple[int, int, Port, list[int] | None]] = []
        for at, port in zip(passed, program.inputs):
            if traced.is_plain(at) and at not in unguarded and at not in traced.updates.values():
                self._plain.append((at, len(self._words)))
            else:
                self._others.append((at, len(self._words), port, traced.input_orders[at]))
            self._words += [0, *port.shape]

    def _executable(self) -> Executable:
        threads = pytorch.get_num_threads()
        if threads not in self._executables:
            executable = Executable.load(self._program, threads, externals=self._externals)
            executable.openmp = _openmp()
            self._executables[threads] = executable
        return self._executables[threads]

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        symbols = self._layouts.symbols_in(arguments)
        layouts = self._layouts.of_outputs(symbols)
        for at in self._unguarded:
            self._layouts.check_input(at, arguments[at], symbols)
        words, stored = self._input_words(arguments)
        results: list[Any] = []
        supplied: list[int] = []
        for position, layout in enumerate(layouts):
            if position in self._updates:
                result = stored[self._updates[position]]
            else:
                result = layout and pytorch.empty_strided(layout.sizes, layout.strides, dtype=layout.dtype)
            results.append(result)
            supplied += (0, 0) if result is None else (result.data_ptr(), result.nbytes)

        executable = self._executable()
        try:
            found = executable.enter(words, supplied)
        except VariantNeeded:
            results = list(self._graph(*arguments))  # No input has been changed yet.
            for position, at in self._updates.items():
                results[position] = arguments[at].copy_(results[position])
            return results
        except UnspoolError as error:
            raise CallFailed(str(error)) from error.__cause__

        for position, address in enumerate(supplied[::2]):
            if not address:
                taken = executable.output(found, position)  # Even an empty one has a block, which is freed with this.
                if results[position] is None:
                    results[position] = self._copied(taken, position)
        for position, at in self._updates.items():
            results[position] = _written_back(arguments[at], stored[at], self._output_orders[position])
        return results

    def _input_words(self, arguments: Sequence[Any]) -> tuple[list[int], dict[int, pytorch.Tensor]]:
        """The tensors that the words point to, where they are not the arguments themselves, must outlive the call."""
        words = self._words.copy()
        for at, first in self._plain:
            words[first] = arguments[at].data_ptr()
        stored = {}
        for at, first, port, order in self._others:
            x = stored[at] = _as_stored(arguments[at], port, order)
            words[first : first + 1 + x.dim()] = x.data_ptr(), *x.shape  # A complex one has a last axis of 2 as well.
        if self._needs_seed:
            # From PyTorch's generator, so that `torch.manual_seed` repeats the numbers.
            seed = stored[len(arguments)] = pytorch.randint(1 << 62, ())
            words.append(seed.data_ptr())
        return words, stored

    def _copied(self, array: np.ndarray, position: int) -> pytorch.Tensor | float:
        """A number, or a tensor whose size only the call has shown."""
        example = self._examples[position]
        if not isinstance(example, pytorch.Tensor):
            return array.item()
        tensor = pytorch.view_as_complex(as_tensor(array)) if example.is_complex() else as_tensor(array)
        order = self._output_orders[position]
        return (tensor if order is None else tensor.permute(inverse(order))).clone()


def _as_stored(given: pytorch.Tensor | float, port: Port, order: list[int] | None) -> pytorch.Tensor:
    """A contiguous tensor with the port's axes. It is a view wherever it can be."""
    if not isinstance(given, pytorch.Tensor):
        return as_tensor(np.array(given, dtype_named(port.dtype)))
    permuted = given if order is None else given.permute(order)
    return permuted.resolve_conj().resolve_neg().contiguous()


def _written_back(given: pytorch.Tensor, stored: pytorch.Tensor, order: list[int] | None) -> pytorch.Tensor:
    if stored.data_ptr() != given.data_ptr():
        given.copy_(stored if order is None else stored.permute(inverse(order)))
    return given
