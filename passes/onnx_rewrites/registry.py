"""The table of rewrites."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeVar

from unspool.dialects.errors import UnspoolError, quoted
from unspool.passes.rewriting import Rule, RuleSet

_Function = TypeVar("_Function", bound=Callable[..., Any])

ANY_OP = "*"
ENTRY_POINTS = "unspool.rewrites"
# Of the rewrites that start from one op, the one that was registered first is tried first.
_FAMILIES = ["duplicates", "constants", "identities", "sizes", "chains", "broadcasting", "gemm", "pooling"]
_FAMILIES += ["convolution", "scaling", "normalization", "activations"]

_RULES = RuleSet()


def rewrites(*op_types: str, domain: str = "") -> Callable[[_Function], _Function]:
    """Register a rewrite that starts from nodes of these types, under the function's name with `-` for `_`.

    The function takes the `Node`, and returns the `Value` that replaces its output, or one for each output. It
    declines with `require`, or by returning None. Whatever it built is then removed again.
    """
    if not op_types or not all(isinstance(op_type, str) for op_type in op_types):
        raise UnspoolError('a rewrite names the ops that it starts from, as in @rewrites("Add")')
    return _RULES(*((domain, op_type) for op_type in op_types))


@cache
def _load() -> None:
    for family in _FAMILIES:
        importlib.import_module(f"{__package__}.{family}")
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            entry.load()
        except Exception as error:
            raise UnspoolError(f"cannot load the rewrites of {quoted(entry.value)}: {error}") from error


def rule_set() -> RuleSet:
    """unspool's rewrites, and those of the installed packages that have an `unspool.rewrites` entry point."""
    _load()
    return _RULES


def catalogue() -> dict[str, Rule]:
    return {rule.name: rule for rules in rule_set().by_root.values() for rule in rules}


def checked_names(names: str | Iterable[str]) -> frozenset[str]:
    given = frozenset([names] if isinstance(names, str) else names)
    if unknown := sorted(map(str, given - catalogue().keys())):
        raise UnspoolError(f"there is no rewrite {quoted(unknown[0])}; there are {', '.join(sorted(catalogue()))}")
    return given
