"""Calls an entry point with arrays that are known to fit it."""

from __future__ import annotations

import ctypes
import math
import struct
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from ctypes import CFUNCTYPE, c_char_p, c_int, c_int64, c_void_p

import numpy as np

from unspool import system
from unspool.dialects.core.calling import STRING_OPS
from unspool.dialects.core.errors import UnspoolError, VariantNeeded
from unspool.runtime import loader
from unspool.runtime.draws import Draws
from unspool.runtime.externals import Callback, Externals, Server, require_supplied
from unspool.runtime.outputs import Blocks
from unspool.runtime.program import ENTRY, Array, Port, Program, Status, dtype_named
from unspool.runtime.stopping import SWITCH
from unspool.runtime.threads import MOST_THREADS

_Entry = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)
_Procedure = CFUNCTYPE(None, c_void_p)
_Hook = CFUNCTYPE(c_int)
_DATA_OFFSET = object.__basicsize__
"""Where NumPy's `PyArray_DATA` reads an array's address. `array.ctypes.data` would take a microsecond for each."""
_word_at = ctypes.c_size_t.from_address


class Context(ctypes.Structure):
    """`%Context` of context.ll."""

    _fields_ = [
        ("constants", c_void_p),
        ("threads", c_int64),
        ("cancel", c_int64),
        ("error", c_char_p),
        ("arena", c_void_p),
        ("arena_bytes", c_int64),
        ("hook", _Hook),
        ("hook_due", c_int64),
        ("laps", c_void_p),
        ("private", c_int64 * 23),
        ("external", Callback),
        ("team", c_void_p),
        ("recycled", c_void_p),
        ("accessed", c_int64),
        ("shared_draws", c_void_p),
        ("draws", Draws),
        ("call_number", c_int64),
        ("supplied", c_void_p),
    ]


class _Team(ctypes.Structure):
    """`%Team` of context.ll."""

    _fields_ = [("start", c_void_p), ("thread_number", c_void_p), ("heaps", c_void_p * (2 * MOST_THREADS))]


def _catch_signals(caught: list[BaseException]) -> Generator[int, None, None]:
    """The hook of a long call. Python runs signal handlers whenever it resumes, and here that is inside the `try`."""
    while True:
        try:
            while True:
                yield 0
        except GeneratorExit:
            raise
        except BaseException as interruption:
            caught.append(interruption)
            yield 1


class _Frame:
    """All that one call at a time needs: a context, and the words that describe its inputs and outputs."""

    def __init__(self, owner: Executable) -> None:
        self.caught: list[BaseException] = []
        watcher = _catch_signals(self.caught)
        next(watcher)
        laps = owner.laps.ctypes.data if len(owner.laps) else None
        self.context = Context(owner.constants, owner.threads, laps=laps, shared_draws=ctypes.addressof(owner.draws))
        self.thread: int | None = None
        self._hook = _Hook(watcher.__next__)
        self.inputs = ctypes.create_string_buffer(owner.input_words.size)
        self.outputs = ctypes.create_string_buffer(owner.output_words.size)
        self.supplied = ctypes.create_string_buffer(owner.supplied_words.size)
        self.arguments = [c_void_p(ctypes.addressof(part)) for part in (self.context, self.inputs, self.outputs)]
        self._clear = owner.clear
        self.server = Server(owner.externals, owner.keep, self.caught, owner.malloc) if owner.externals else None
        if self.server:
            self.context.external = Callback(self.server)
        if owner.openmp:
            self._team = _Team(*owner.openmp)
            self.context.team = ctypes.addressof(self._team)

    def __del__(self) -> None:
        self._clear(self.arguments[0])

    def move_to_this_thread(self) -> None:
        """Only the main thread runs signal handlers, so no other should wait for the GIL in the hook."""
        self.thread = threading.get_ident()
        self.context.hook = self._hook if self.thread == threading.main_thread().ident else _Hook()

    def failure(self, status: int) -> BaseException:
        if self.caught:
            return self.caught.pop()
        kind = VariantNeeded if status == Status.NEEDS_VARIANT else UnspoolError
        return kind(self.context.error.decode(errors="replace"))


def _words(ports: Sequence[Port]) -> struct.Struct:
    return struct.Struct("".join(f"P{len(port.shape)}q" for port in ports))


class Executable:
    """Any number of threads may call it at once."""

    def __init__(
        self,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        functions: Mapping[str, int],
        constants: int,
        threads: int,
        *,
        keep: object,
        sites: int = 0,
        externals: Externals | None = None,
        strings: Sequence[str] = (),
    ) -> None:
        self.inputs = inputs
        self.outputs = outputs
        self.constants = constants
        self.threads = threads
        self.input_words = _words(inputs)
        self.output_words = _words(outputs)
        self.supplied_words = struct.Struct("Pq" * len(outputs))
        self._overwrites = any(port.lies_in is not None for port in outputs)
        self.laps = np.zeros((sites, 3), np.int64)
        """In a profiling build: the nanoseconds, operations and bytes of each site, summed over all calls."""
        self.clear: Callable[[c_void_p], None] = _Procedure(functions["unspool_clear"])
        self.malloc = functions.get("malloc") or system.c_function("malloc")
        """The one whose blocks the code can free."""
        self._entry = _Entry(functions[ENTRY])
        self._blocks = Blocks(functions, len(outputs))
        self.keep = keep
        """What holds the code and the constants."""
        self.externals = externals
        self.strings = strings
        self.has_string_ops = any(name.startswith(STRING_OPS) for name in externals or ())
        self.openmp: tuple[int, int] | None = None
        """To use OpenMP's threads: the addresses of `GOMP_parallel` and `omp_get_thread_num`, before the first call."""
        self.draws = Draws()
        """It may be replaced before the first call."""
        self._frames: list[_Frame] = []
        self._results = []
        start = 0
        for port in outputs:
            self._results.append((start, start + 1 + len(port.shape), dtype_named(port.dtype)))
            start += 1 + len(port.shape)

    def __del__(self) -> None:
        self._blocks.close()

    @classmethod
    def load(
        cls,
        program: Program,
        threads: int,
        replacements: Mapping[str, int] | None = None,
        *,
        externals: Externals | None = None,
    ) -> Executable:
        """`replacements` stand in for functions of the runtime."""
        if any(name.startswith(STRING_OPS) for name in program.kept):
            from unspool.runtime.string_ops import FUNCTIONS

            externals = {STRING_OPS + function.__name__: function for function in FUNCTIONS} | dict(externals or {})
        require_supplied(program.kept, externals or {})
        runtime = {**loader.runtime_functions(program.runtime), **(replacements or {})}
        image = loader.load(program.objects, runtime, [ENTRY])
        table = np.array([constant.ctypes.data for constant in program.constants], np.uintp)
        functions = {**runtime, ENTRY: image[ENTRY]}
        keep = (image, table, program.constants)
        return cls(
            program.inputs,
            program.outputs,
            functions,
            table.ctypes.data,
            threads,
            keep=keep,
            sites=len(program.sites),
            externals=externals,
            strings=program.strings,
        )

    def __call__(self, arrays: Sequence[Array]) -> list[Array]:
        """Each array must be contiguous and aligned, with its port's type, rank and static sizes."""
        words: list[int] = []
        for array in arrays:
            words.append(_word_at(id(array) + _DATA_OFFSET).value)
            words += array.shape
        if not self._overwrites:
            found = self.enter(words, owners=arrays)
            return [self.output(found, position) for position in range(len(self.outputs))]

        places = [_place_of(port, arrays) for port in self.outputs]
        supplied: list[int] = []
        for place in places:
            supplied += (0, 0) if place is None else (_word_at(id(place) + _DATA_OFFSET).value, place.nbytes)
        found = self.enter(words, supplied, arrays)
        return [self.output(found, position, place) for position, place in enumerate(places)]

    def enter(self, words: Sequence[int], supplied: Sequence[int] = (), owners: Sequence[Array] = ()) -> Sequence[int]:
        """From the address and the sizes of each input, those of each output.

        `supplied` has two words for each output, if any: the address that it is to have or 0, and the bytes there.
        Every other output must be passed to `output`, once. `owners` are arrays that hold the inputs.
        """
        try:
            frame = self._frames.pop()
        except IndexError:
            frame = _Frame(self)
        if frame.thread != threading.get_ident():
            frame.move_to_this_thread()
        if frame.server:
            frame.server.arguments = owners
        try:
            self.input_words.pack_into(frame.inputs, 0, *words)
            if supplied:
                self.supplied_words.pack_into(frame.supplied, 0, *supplied)
                frame.context.supplied = ctypes.addressof(frame.supplied)
            if self._blocks.spares:
                self._blocks.recycle(frame.arguments[0])
            if (switch := SWITCH.get()) is None:
                status = self._entry(*frame.arguments)
            else:
                with switch.over(frame.context):
                    status = self._entry(*frame.arguments)
            if status:
                raise frame.failure(status)
            return self.output_words.unpack_from(frame.outputs)
        finally:
            if supplied:
                frame.context.supplied = None
            if frame.server:
                frame.server.arguments = ()
            self._frames.append(frame)

    def output(self, found: Sequence[int], position: int, place: Array | None = None) -> Array:
        """One of the outputs that `enter` has `found`. It owns its block, unless it was supplied with a `place`."""
        start, end, dtype = self._results[position]
        shape = tuple(found[start + 1 : end])
        if place is not None:
            return _seen_as(place, shape, dtype)
        block = self._blocks.buffer_maker(math.prod(shape) * dtype.itemsize)(found[start])
        block.home = self._blocks
        return np.ndarray(shape, dtype, block)


def _place_of(output: Port, arrays: Sequence[Array]) -> Array | None:
    return arrays[output.lies_in] if output.lies_in is not None and arrays[output.lies_in].flags.writeable else None


def _seen_as(array: Array, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    return array if array.shape == shape and array.dtype == dtype else array.view(dtype).reshape(shape)
