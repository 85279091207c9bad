"""The main function and the entry point.

The entry point is `i32 unspool_entry(context, inputs, outputs)`. Each input and output is a run of 64-bit words: the
address of its elements, and then every size.

LLVM's time grows faster than the length of a function, so a long main function is cut into segments. They are called
one after another, and hand values on through a frame.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import SSAValue

from unspool.codegen.llvm.buffers import ARENA, byte_count
from unspool.codegen.llvm.function import AMBIENT, Function, MemRef
from unspool.codegen.llvm.profiling import timing
from unspool.codegen.llvm.unit import Definition, Unit
from unspool.dialects.core.errors import require
from unspool.passes.linalg_to_loops.buffers import viewed
from unspool.runtime.program import ALIGNMENT, ENTRY, Status

SEGMENT_LINES = 1000
"""LLVM's time for a function is still about linear at this length."""
_WORD_BYTES = 8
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


class _Inherited(dict[SSAValue, Any]):
    """The values of a segment. One from an earlier segment is stored there, and loaded here, when it is first used."""

    def __init__(self, segment: _Segment) -> None:
        self.segment = segment

    def __missing__(self, value: SSAValue) -> Any:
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


def _read_inputs(f: Function, arguments: Sequence[Any]) -> None:
    words = words_at(f, "%inputs")
    for argument in arguments:
        f.type(argument)  # It refuses a type that has no spelling.
        pointer = f.let(f"load ptr, ptr {next(words)}")
        pairs = zip(argument.type.get_shape(), words)
        sizes = [f.let(f"load i64, ptr {word}") if size == DYNAMIC_INDEX else str(size) for size, word in pairs]
        # A caller may pass one array for several inputs, so they share a root.
        f.values[argument] = MemRef(pointer, tuple(sizes), argument.owner)


def _handed_over(f: Function, result: SSAValue) -> str:
    """The address of a block that holds the result, and that the caller will own."""
    is_block = int(viewed(result) in f.unit.outputs)
    data = f"ptr {f.values[result].pointer}"
    pointer = f.call("ptr", "unspool_hand_over", "ptr %heap", data, f"i64 {byte_count(f, result)}", f"i64 {is_block}")
    no_memory = f.message(Status.OUT_OF_MEMORY, "cannot allocate memory for an output")
    f.fail_if(f.let(f"icmp eq ptr {pointer}, null"), no_memory)
    return pointer


def _write_outputs(f: Function, results: Sequence[SSAValue]) -> None:
    words = words_at(f, "%outputs")
    for position, result in enumerate(results):
        buffer = f.values[result]
        pointer = buffer.pointer if position in f.unit.in_place else _handed_over(f, result)
        for value, word in zip([f"ptr {pointer}", *(f"i64 {size}" for size in buffer.sizes)], words):
            f.do(f"store {value}, ptr {word}")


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
    _read_inputs(f, block.args)
    frame.makers.update(dict.fromkeys(block.args, f))
    *body, end = block.ops
    unit.outputs.update(filter(_is_own_block, map(viewed, end.operands)))
    for op in body:
        if len(f.lines) > SEGMENT_LINES:
            f = _Segment(unit, len(segments), frame)
            segments.append(f)
        with timing(f, op):
            f.emit(op)
        frame.makers.update(dict.fromkeys(op.results, f))
        yield from unit.take_outlined()
    _write_outputs(f, end.operands)
    yield from ([segment.finish([*_PORTS, "ptr %frame"])] for segment in segments)
    yield [_driver(unit, segments, frame), Definition(ENTRY, _ENTRY_POINT, _ENTRY_POINT_NEEDS)]
