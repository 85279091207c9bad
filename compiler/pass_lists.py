"""Passes from their names and options, in xDSL's spelling of a pipeline or in `mlir-opt`'s."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import TypeAlias, TypeVar

from xdsl.passes import ModulePass
from xdsl.universe import Universe
from xdsl.utils.arg_spec import ArgSpec, ArgSpecConvertible, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from unspool.dialects.core.errors import UnspoolError, quoted

Expansions: TypeAlias = Mapping[str, Callable[[ArgSpec], list[ModulePass]]]
"""For each name: the passes that it stands for, given its options."""
_Configured = TypeVar("_Configured", bound=ArgSpecConvertible)
_TOKENS = re.compile(r'\{(?:"(?:[^"\\]|\\.)*"|[^}"])*\}|[^\s(){},]+|\S')
_ANCHORS = ("builtin.module", "func.func", "any")


def _flattened(pipeline: str) -> str:
    """`builtin.module(a, func.func(b))` as `a,b`. Every pass here runs on each function of a module."""
    passes: list[str] = []
    depth = 0
    for token in _TOKENS.findall(pipeline):
        if token == "(":
            anchor = passes.pop() if passes else ""
            if anchor not in _ANCHORS:
                raise UnspoolError(f"passes cannot be nested in {quoted(anchor)}, only in {' or '.join(_ANCHORS[:2])}")
        elif token.startswith("{") and passes:
            passes[-1] += token
        elif token not in ",)":
            passes.append(token)
        depth += (token == "(") - (token == ")")
        if depth < 0:
            break
    if depth:
        raise UnspoolError(f"the parentheses of {quoted(pipeline)} do not match")
    return ",".join(passes)


def configured(kind: type[_Configured], spec: ArgSpec) -> _Configured:
    """As in `mlir-opt`, a switch without a value is on."""
    switches = {field.name for field in fields(kind) if isinstance(field.default, bool)}
    given = spec.normalize_parameter_names().parameters
    values = {name: (True,) if name in switches and not value else value for name, value in given.items()}
    make = getattr(kind, "from_pass_spec", kind.from_spec)  # A plug-in's pass may have its own.
    return make(ArgSpec(kind.name, values))


def passes_named(pipeline: str, expansions: Callable[[], Expansions] = dict) -> list[ModulePass]:
    """They may be unspool's, xDSL's, or those of any other plug-in of xDSL. Other names are sought in `expansions`."""
    available = Universe.get_multiverse().all_passes
    passes = []
    try:
        for spec in parse_pipeline(_flattened(pipeline)):
            if spec.name not in available and spec.name not in expansions():
                close = difflib.get_close_matches(spec.name, [*available, *expansions()], n=1)
                hint = f"did you mean {quoted(close[0])}?" if close else "see --help and --list-passes"
                raise UnspoolError(f"there is no pass or option {quoted(spec.name)}; {hint}")
            try:
                if spec.name in available:
                    passes.append(configured(available[spec.name](), spec))
                else:
                    passes += expansions()[spec.name](spec)
            except ValueError as error:
                raise UnspoolError(f"invalid options in {quoted(str(spec))}: {error}") from None
    except ArgSpecParseError as error:
        raise UnspoolError(str(error).strip()) from None
    return passes


def spelled(found: ModulePass) -> str:
    """With those of its options that are not the default."""
    return str(found.pipeline_pass_spec())
