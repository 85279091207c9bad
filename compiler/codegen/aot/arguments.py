"""The functions that library.ll needs for one model's inputs and outputs, which are runs of words."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import accumulate

from unspool.codegen.llvm.function import Function
from unspool.codegen.llvm.unit import Definition, Unit
from unspool.dialects.core.calling import NEW_PREFIX
from unspool.dialects.core.errors import quoted
from unspool.runtime.containers import optional_ports
from unspool.runtime.program import Port, Status, dtype_named
from unspool.runtime.values import show_shape


def first_words(ports: Sequence[Port]) -> list[int]:
    """Where the run of each port starts, and then where the last one ends."""
    return list(accumulate((1 + len(port.shape) for port in ports), initial=0))


def _word(f: Function, base: str, position: int) -> str:
    return f.let(f"getelementptr i64, ptr {base}, i64 {position}")


def _read(f: Function, base: str, first: int, port: Port) -> tuple[str, list[str]]:
    """The address and the sizes."""
    pointer = f.let(f"load ptr, ptr {_word(f, base, first)}")
    return pointer, [f.let(f"load i64, ptr {_word(f, base, first + 1 + axis)}") for axis in range(len(port.shape))]


def _is_true(f: Function, first: int) -> str:
    """Of an input of one byte. Without data it is false."""
    pointer = f.let(f"load ptr, ptr {_word(f, '%inputs', first)}")
    is_null = f.let(f"icmp eq ptr {pointer}, null")
    readable = f.let(f"select i1 {is_null}, ptr {f.constant_bytes(bytes(1))}, ptr {pointer}")
    return f.let(f"icmp ne i8 {f.let(f'load i8, ptr {readable}')}, 0")


def input_checks(unit: Unit, ports: Sequence[Port], ignored: Collection[str]) -> Definition:
    """What Python checks for its callers, since the entry point trusts its arguments."""
    f = Function(unit, "check_inputs")
    firsts = first_words(ports)
    optional = optional_ports(ports)
    for position, port in enumerate(ports):
        if port.name in ignored or port.part == "present":
            continue
        pointer, sizes = _read(f, "%inputs", firsts[position], port)
        has_data = f.let(f"icmp ne ptr {pointer}, null")
        is_needed = _is_true(f, firsts[optional[position]]) if position in optional else "true"
        is_given = f.let(f"or i1 {has_data}, {is_needed}")
        where = f"input {quoted(port.name)}"
        wrong_shape = f.message(Status.BAD_ARGUMENT, f"{where} must have the shape {show_shape(port.shape)}")
        for size, declared in zip(sizes, port.shape):
            if isinstance(declared, int):
                is_other = f.let(f"icmp ne i64 {size}, {declared}")
                f.fail_if(f.let(f"and i1 {is_other}, {is_given}"), wrong_shape)
            else:
                f.fail_if(f.let(f"icmp slt i64 {size}, 0"), wrong_shape)
        has_elements = f.let(f"icmp ne i64 {f.product(sizes)}, 0")
        needs_data = f.let(f"and i1 {is_needed}, {has_elements}")
        lacks_data = f.let(f"select i1 {has_data}, i1 false, i1 {needs_data}")
        f.fail_if(lacks_data, f.message(Status.BAD_ARGUMENT, f"{where} has no data"))
    return f.finish(["ptr %inputs"], local=True)


def supplied_outputs(unit: Unit, ports: Sequence[Port]) -> Definition:
    """Fills a table of `%Supplied` from the outputs, whose sizes say how much fits in each."""
    f = Function(unit, "list_supplied")
    for position, (port, first) in enumerate(zip(ports, first_words(ports))):
        pointer, sizes = _read(f, "%outputs", first, port)
        counts = [f.let(f"call i64 @llvm.smax(i64 {size}, i64 0)") for size in sizes]
        room = f.product([str(dtype_named(port.dtype).itemsize), *counts])
        f.do(f"store ptr {pointer}, ptr {_word(f, '%table', 2 * position)}")
        f.do(f"store i64 {room}, ptr {_word(f, '%table', 2 * position + 1)}")
    return f.finish(["ptr %outputs", "ptr %table"], local=True)


def state_moves(unit: Unit, inputs: Sequence[Port], outputs: Sequence[Port], state: Sequence[str]) -> list[Definition]:
    """One function lends a call the context's `%state`, a block or null for each buffer, and one takes it back."""
    lend = Function(unit, "lend_state")
    keep = Function(unit, "keep_state")
    input_words = {(port.name, port.part): first for port, first in zip(inputs, first_words(inputs))}
    output_words = {port.name: (port, first) for port, first in zip(outputs, first_words(outputs))}
    yes = lend.constant_bytes(b"\1")
    for number, name in enumerate(state):
        port, output = output_words[NEW_PREFIX + name]
        block = lend.let(f"load ptr, ptr {_word(lend, '%state', number)}")
        words = [f"ptr {block}", *(f"i64 {size}" for size in port.shape)]
        for base, first in (("%inputs", input_words[name, "value"]), ("%outputs", output)):
            for at, word in enumerate(words, first):
                lend.do(f"store {word}, ptr {_word(lend, base, at)}")
        is_new = lend.let(f"icmp eq ptr {block}, null")
        present = lend.let(f"select i1 {is_new}, ptr null, ptr {yes}")
        lend.do(f"store ptr {present}, ptr {_word(lend, '%inputs', input_words[name, 'present'])}")

        given = _word(keep, "%outputs", output)
        keep.do(f"store ptr {keep.let(f'load ptr, ptr {given}')}, ptr {_word(keep, '%state', number)}")
        keep.do(f"store ptr null, ptr {given}")
    return [
        lend.finish(["ptr %state", "ptr %inputs", "ptr %outputs"], local=True),
        keep.finish(["ptr %state", "ptr %outputs"], local=True),
    ]
