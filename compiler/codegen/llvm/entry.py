"""The main function and the entry point.

The entry point is `i32 unspool_entry(context, inputs, outputs)`. Each input and output is a run of 64-bit words: the
address of its elements, and then every size.

LLVM's time grows faster than the length of a function, so a long main function is cut into segments. They are called
one after another, and hand values on through a frame.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import SSAValue

from unspool.codegen.llvm.buffers import ARENA, byte_count
from unspool.codegen.llvm.function import AMBIENT, Function, MemRef
from unspool.codegen.llvm.profiling import timing
from unspool.codegen.llvm.unit import Definition, Unit
from unspool.codegen.ports import ports_of
from unspool.dialects.core import signature
from unspool.dialects.core.errors import quoted, require
from unspool.passes.linalg_to_loops.buffers import viewed
from unspool.runtime.containers import optional_ports
from unspool.runtime.program import ALIGNMENT, ENTRY, Status

SEGMENT_LINES = 1000
"""LLVM's time for a function is still about linear at this length."""
_WORD_BYTES = 8
_ELSEWHERE = -1
"""To supplied.ll, the position of an output that is not computed in the caller's memory."""
_PORTS = ("ptr %inputs", "ptr %outputs")
_ENTRY_POINT = f"""define i32 @{ENTRY}(ptr %context, ptr %inputs, ptr %outputs) #0 {{
  %heap = call ptr @unspool_begin(ptr %context)
  %message = call ptr @unspool_main(ptr %context, ptr %heap, ptr %inputs, ptr %outputs)
  %status = call i32 @unspool_end(ptr %context, ptr %message)
  ret i32 %status
}}
"""
_ENTRY_POINT_NEEDS = {
    "unspool_begin": "declare ptr @unspool_begin(ptr)",
    "unspool_end": "declare i32 @unspool_end(ptr, ptr)",
}


class _Frame:
    """The memory that all segments share."""

    def __init__(self) -> None:
        self.size = 0
        self.makers: dict[SSAValue, _Segment] = {}
        self.places: dict[tuple[_Segment, str], int] = {}

    def reserve(self, size: int, alignment: int) -> int:
        start = self.size + -self.size % alignment
        self.size = start + size
        return start


class _Inherited(dict[SSAValue, str | MemRef]):
    """The values of a segment. One from an earlier segment is stored there, and loaded here, when it is first used."""

    def __init__(self, segment: _Segment) -> None:
        self.segment = segment

    def __missing__(self, value: SSAValue) -> str | MemRef:
        maker = self.segment.frame.makers[value]
        fetch = self.segment.fetch
        found = maker.values[value]
        if isinstance(found, MemRef):
            sizes = tuple(fetch(maker, "i64", _WORD_BYTES, size) for size in found.sizes)
            self[value] = MemRef(fetch(maker, "ptr", _WORD_BYTES, found.pointer), sizes, found.root)
        else:
            kind = maker.type(value)
            self[value] = fetch(maker, kind.text, kind.element_bytes * (kind.lanes or 1), found)
        return self[value]


class _Segment(Function):
    def __init__(self, unit: Unit, number: int, frame: _Frame) -> None:
        super().__init__(unit, f"unspool_main_{number}", is_main=True)
        self.frame = frame
        self.values = _Inherited(self)
        self._fetched: dict[int, str] = {}

    def stack(self, size: int) -> str:
        """What one segment allocates, the next may use."""
        return self.on_entry(f"getelementptr i8, ptr %frame, i64 {self.frame.reserve(size, ALIGNMENT)}")

    def fetch(self, maker: _Segment, kind: str, size: int, name: str) -> str:
        """This segment's name for what an earlier one, `maker`, calls `name`."""
        if not name.startswith("%"):
            return name  # A literal is the same everywhere.
        if (maker, name) not in self.frame.places:
            maker.publish(kind, size, name)
        place = self.frame.places[maker, name]
        if place not in self._fetched:
            pointer = self.on_entry(f"getelementptr i8, ptr %frame, i64 {place}")
            self._fetched[place] = self.on_entry(f"load {kind}, ptr {pointer}, align {_WORD_BYTES}")
        return self._fetched[place]

    def publish(self, kind: str, size: int, name: str) -> None:
        """Store a value in the frame, at the end of this segment."""
        place = self.frame.reserve(size, _WORD_BYTES)
        self.frame.places[self, name] = place
        pointer = self.let(f"getelementptr i8, ptr %frame, i64 {place}")
        self.do(f"store {kind} {name}, ptr {pointer}, align {_WORD_BYTES}")


def words_at(f: Function, base: str) -> Iterator[str]:
    """The addresses of consecutive 64-bit words."""
    return (f.let(f"getelementptr i64, ptr {base}, i64 {position}") for position in itertools.count())


def _read_inputs(f: Function, main: func.FuncOp) -> None:
    words = words_at(f, "%inputs")
    optional = optional_ports(ports_of(signature.inputs(main)))
    for position, argument in enumerate(main.args):
        f.type(argument)  # It refuses a type that has no spelling.
        pointer = f.let(f"load ptr, ptr {next(words)}")
        assert isinstance(argument.type, MemRefType)
        pairs = zip(argument.type.get_shape(), words)
        sizes = [f.let(f"load i64, ptr {word}") if size == DYNAMIC_INDEX else str(size) for size, word in pairs]
        # A caller may pass one array for several inputs, so they share a root.
        f.values[argument] = MemRef(pointer, tuple(sizes), argument.owner)
        if argument in f.unit.outputs:
            _move(f, argument, "unspool_working_copy", "ptr %context", f"i64 {f.unit.outputs[argument]}")
        elif position in optional:
            _move(f, argument, "unspool_or_zeros", "ptr %heap")


def _move(f: Function, argument: SSAValue, function: str, *leading: str) -> None:
    """From here on, an argument is where this function of the runtime puts it."""
    buffer = f.values[argument]
    pointer = f.call("ptr", function, *leading, f"ptr {buffer.pointer}", f"i64 {byte_count(f, argument)}")
    f.fail_if(f.let(f"icmp eq ptr {pointer}, null"), f.message(Status.OUT_OF_MEMORY, "cannot allocate memory"))
    f.values[argument] = buffer._replace(pointer=pointer)


def _write_outputs(f: Function, main: func.FuncOp, results: Sequence[SSAValue]) -> None:
    """Every output is finished before any is delivered, since one may be delivered over an input that another is."""
    counts = [f"i64 {byte_count(f, result)}" for result in results]
    no_memory = f.message(Status.OUT_OF_MEMORY, "cannot allocate memory for an output")
    finished = []
    for position, (result, count) in enumerate(zip(results, counts)):
        is_placed = f.unit.outputs.get(viewed(result)) == position
        data = f"ptr {f.values[result].pointer}"
        pointer = f.call("ptr", "unspool_finish_output", *AMBIENT, f"i64 {position}", data, count, f"i64 {is_placed:d}")
        f.fail_if(f.let(f"icmp eq ptr {pointer}, null"), no_memory)
        finished.append(pointer)

    words = words_at(f, "%outputs")
    for position, (port, result) in enumerate(zip(signature.outputs(main), results)):
        data = f"ptr {finished[position]}"
        pointer = f.call("ptr", "unspool_deliver", *AMBIENT, f"i64 {position}", data, counts[position])
        too_small = f.message(Status.BAD_ARGUMENT, f"output {quoted(port.name)} is larger than the memory given for it")
        f.fail_if(f.let(f"icmp eq ptr {pointer}, null"), too_small)
        for value, word in zip([f"ptr {pointer}", *(f"i64 {size}" for size in f.values[result].sizes)], words):
            f.do(f"store {value}, ptr {word}")


def _places(unit: Unit, main: func.FuncOp, results: Sequence[SSAValue]) -> dict[SSAValue, int]:
    """For `Unit.outputs`."""
    places: dict[SSAValue, int] = {main.args[argument]: result for result, argument in unit.updated.items()}
    over_inputs = signature.overwritable(main)
    for position, buffer in enumerate(map(viewed, results)):
        if _is_own_block(buffer):
            # The caller may supply an input's memory, which is still read while this is computed.
            places.setdefault(buffer, _ELSEWHERE if position in over_inputs else position)
    return places


def _is_own_block(buffer: SSAValue) -> bool:
    op = buffer.owner
    is_freed = any(isinstance(use.operation, memref.DeallocOp) for use in buffer.uses)
    return isinstance(op, memref.AllocOp) and ARENA not in op.attributes and not is_freed


def _driver(unit: Unit, segments: Sequence[_Segment], frame: _Frame) -> Definition:
    f = Function(unit, "unspool_main")
    memory = "null"
    if frame.size:
        memory = f.call("ptr", "unspool_allocate", "ptr %heap", f"i64 {frame.size}", "i64 1")
        f.fail_if(f.let(f"icmp eq ptr {memory}, null"), f.message(Status.OUT_OF_MEMORY, "cannot allocate memory"))
    for segment in segments:
        f.pass_on(f.call("ptr", segment.symbol, *AMBIENT, *_PORTS, f"ptr {memory}"))
    return f.finish(_PORTS, local=True)


def emit_main(unit: Unit, main: func.FuncOp) -> Iterator[list[Definition]]:
    """Groups of functions that must share a module, each as soon as it is complete."""
    ports = [*main.function_type.inputs, *main.function_type.outputs]
    require(all(isinstance(port, MemRefType) for port in ports), "its arguments and results must be memrefs")
    frame = _Frame()
    block = main.body.block
    f = _Segment(unit, 0, frame)
    segments = [f]
    *body, end = block.ops
    unit.outputs = _places(unit, main, end.operands)
    _read_inputs(f, main)
    frame.makers.update(dict.fromkeys(block.args, f))
    for op in body:
        if len(f.lines) > SEGMENT_LINES:
            f = _Segment(unit, len(segments), frame)
            segments.append(f)
        with timing(f, op):
            f.emit(op)
        frame.makers.update(dict.fromkeys(op.results, f))
        yield from unit.take_outlined()
    _write_outputs(f, main, end.operands)
    yield from ([segment.finish([*_PORTS, "ptr %frame"])] for segment in segments)
    yield [_driver(unit, segments, frame), Definition(ENTRY, _ENTRY_POINT, _ENTRY_POINT_NEEDS)]
