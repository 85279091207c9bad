"""Calls an entry point with the values that its user has: strings and containers as well as arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from unspool.runtime import containers
from unspool.runtime.executable import Executable
from unspool.runtime.program import Array
from unspool.runtime.strings import CURRENT, Constants, Strings

Call: TypeAlias = Callable[[Sequence[Any]], list[Any]]
"""From checked inputs to outputs."""


def _with_strings(executable: Executable) -> Call:
    constants = Constants(executable.strings)

    def call(arrays: Sequence[Array]) -> list[Array]:
        strings = Strings(constants)
        given = zip(arrays, executable.inputs)
        numbers = [strings.numbered(x.flat, x.shape) if port.is_text else x for x, port in given]
        token = CURRENT.set(strings)
        try:
            results = executable(numbers)
        finally:
            CURRENT.reset(token)
        return [strings.spelled(y) if port.is_text else y for y, port in zip(results, executable.outputs)]

    return call


def _with_containers(executable: Executable, inner: Call) -> Call:
    inputs = containers.grouped(executable.inputs)
    unflatten = containers.unflattening(executable.outputs)
    if any(port.part for port in executable.inputs):
        return lambda values: unflatten(inner(containers.flatten(values, inputs)))
    return lambda values: unflatten(inner(values))


def call_of(executable: Executable) -> Call:
    """The executable itself, where it takes and gives only arrays of numbers."""
    ports = (*executable.inputs, *executable.outputs)
    has_strings = executable.has_string_ops or any(port.is_text for port in ports)
    call: Call = _with_strings(executable) if has_strings else executable
    return _with_containers(executable, call) if any(port.part for port in ports) else call
