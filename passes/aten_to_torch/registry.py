"""The tables of lowerings, and how an operator's arguments are bound to a lowering's parameters."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

from unspool.dialects.core.elements import DType
from unspool.dialects.core.errors import require
from unspool.passes.rewriting import extensions

Lowering: TypeAlias = Callable[..., Any]
_Function = TypeVar("_Function", bound=Lowering)

LOWERINGS: dict[str, Lowering] = {}
"""By a name such as "aten.add", which stands for every overload, or "aten.max.dim"."""
COMPLEX_LOWERINGS: dict[str, Lowering] = {}
"""For calls that take or give complex numbers."""
_SAID_BY_THE_RESULT = frozenset(
    {"device", "dtype", "generator", "implicit", "layout", "memory_format", "non_blocking", "out_dtype"}
    | {"out_int32", "output_dtype", "pin_memory", "requires_grad"}
)
"""Keywords that change no value, or only the result's type."""


class Result(NamedTuple):
    """What PyTorch says of an operator's first result. A lowering gets it through a keyword named `result`."""

    dtype: DType
    shape: tuple[int | None, ...]
    used: Collection[int]
    """The positions of the results that something reads."""


class Call(NamedTuple):
    name: str
    """With its overload, as in "aten.add.Tensor"."""
    arguments: Mapping[str, Any]
    """In the schema's order, with its defaults."""
    positional: int
    given: Collection[str]
    result: Result


def _registering(table: dict[str, Lowering], names: Collection[str]) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        for name in names:
            assert name not in table, f"{name} has two lowerings"
            table[name] = function
        return function

    return register


def lowers(*names: str) -> Callable[[_Function], _Function]:
    """Register a lowering. Its results are converted to the types that PyTorch gives them, so it need not do that."""
    return _registering(LOWERINGS, names)


def lowers_complex(*names: str) -> Callable[[_Function], _Function]:
    return _registering(COMPLEX_LOWERINGS, names)


def spellings(name: str) -> list[str]:
    """The ways in which users may name an overload, the most exact first."""
    packet = name.rpartition(".")[0]
    return [spelled for dotted in (name, packet) for spelled in (dotted, dotted.replace(".", "::", 1))]


def find(name: str, table: Mapping[str, Lowering] = LOWERINGS) -> Lowering | None:
    return table.get(name) or table.get(name.rpartition(".")[0])


def find_extension(name: str) -> Lowering | None:
    """What a user has registered with `unspool.lowers`."""
    namespace, packet, _ = name.split(".")
    keys = [(namespace, packet), *(("", spelled) for spelled in spellings(name))]
    return next((lowering.function for key in keys for lowering in extensions.lowerings(*key)), None)


@cache
def _parameters(lowering: Lowering) -> list[inspect.Parameter]:
    return list(inspect.signature(lowering, follow_wrapped=False).parameters.values())


def apply(lowering: Lowering, call: Call) -> Any:
    """Parameters take the schema's arguments in order, but for keyword-only ones, which take theirs by name."""
    parameters = _parameters(lowering)
    available = {**call.arguments, "result": call.result}
    names = list(call.arguments)
    wanted = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY and p.name in available]
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        wanted += [name for name in names[call.positional :] if name not in _SAID_BY_THE_RESULT]
    positional = [name for name in names[: call.positional] if name not in wanted]
    if not any(p.kind is p.VAR_POSITIONAL for p in parameters):
        del positional[sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters) :]
    ignored = sorted(set(call.given) - {*positional, *wanted, *_SAID_BY_THE_RESULT})
    require(not ignored, f"its lowering does not take {', '.join(ignored)}")
    return lowering(*(available[name] for name in positional), **{name: available[name] for name in wanted})
