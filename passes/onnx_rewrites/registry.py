"""The table of rewrites."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeVar

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.passes.rewriting import extensions
from unspool.passes.rewriting.driver import Rule, RuleSet

_Function = TypeVar("_Function", bound=Callable[..., object])

ANY_OP = "*"
# Of the rewrites that start from one op, the one that was registered first is tried first.
_FAMILIES = ["duplicates", "constants", "identities", "sizes", "chains", "broadcasting", "gemm", "pooling"]
_FAMILIES += ["convolution", "scaling", "normalization", "activations", "portability"]

_RULES = RuleSet()


def rewrites(*op_types: str, domain: str = "") -> Callable[[_Function], _Function]:
    """Register one of unspool's own rewrites. It is written as `outside_rewrites` describes."""
    return _RULES(*((domain, op_type) for op_type in op_types))


def outside_rewrites(*op_types: str, domain: str = "") -> Callable[[_Function], _Function]:
    """Register a rewrite that starts from nodes of these types, under the function's name with `-` for `_`.

    The function takes the `Node`, and returns the `Value` that replaces its output, or one for each output. It
    declines with `require`, or by returning None. Whatever it built is then removed again.
    """
    if not op_types or not all(isinstance(op_type, str) for op_type in op_types):
        raise UnspoolError('a rewrite names the ops that it starts from, as in @rewrites("Add")')

    def register(function: _Function) -> _Function:
        _load_families()
        rewrites(*op_types, domain=domain)(extensions.watched(function, "rewrites", domain, op_types))
        return function

    return register


@cache
def _load_families() -> None:
    for family in _FAMILIES:
        importlib.import_module(f"{__package__}.{family}")


def rule_set() -> RuleSet:
    """unspool's rewrites, and after them those of other packages."""
    _load_families()
    extensions.load()
    return _RULES


def catalogue() -> dict[str, Rule]:
    return {rule.name: rule for rules in rule_set().by_root.values() for rule in rules}


def checked_names(names: str | Iterable[str]) -> frozenset[str]:
    try:
        given = frozenset([names] if isinstance(names, str) else names)
    except TypeError:
        raise UnspoolError(f"expected the names of rewrites, not {names!r}") from None
    if unknown := sorted(map(str, given - catalogue().keys())):
        raise UnspoolError(f"there is no rewrite {quoted(unknown[0])}; there are {', '.join(sorted(catalogue()))}")
    return given
