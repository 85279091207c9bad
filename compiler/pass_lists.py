"""Passes from their names and options, in xDSL's spelling of a pipeline or in `mlir-opt`'s."""

from __future__ import annotations

import difflib
import re

from xdsl.passes import ModulePass
from xdsl.universe import Universe
from xdsl.utils.arg_spec import parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from unspool.dialects.core.errors import UnspoolError, quoted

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


def passes_named(pipeline: str) -> list[ModulePass]:
    """They may be unspool's, xDSL's, or those of any other plug-in of xDSL."""
    available = Universe.get_multiverse().all_passes
    passes = []
    try:
        for spec in parse_pipeline(_flattened(pipeline)):
            if spec.name not in available:
                close = difflib.get_close_matches(spec.name, available, n=1)
                hint = f"did you mean {quoted(close[0])}?" if close else "see --help and --list-passes"
                raise UnspoolError(f"there is no pass or option {quoted(spec.name)}; {hint}")
            try:
                passes.append(available[spec.name]().from_pass_spec(spec))
            except ValueError as error:
                raise UnspoolError(f"invalid options in {quoted(str(spec))}: {error}") from None
    except ArgSpecParseError as error:
        raise UnspoolError(str(error).strip()) from None
    return passes


def spelled(found: ModulePass) -> str:
    """With those of its options that are not the default."""
    return str(found.pipeline_pass_spec())
