"""The table of ops that are replaced one at a time, and the walk that does it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from unspool.dialects.core import provenance
from unspool.dialects.core.builder import Builder
from unspool.dialects.core.errors import Diagnostic, Refusal, Rejected
from unspool.dialects.core.walking import all_ops
from unspool.passes.rewriting.conversion import functions, rejection
from unspool.passes.rewriting.dead_code import erase

Rule: TypeAlias = Callable[[Any], Sequence[SSAValue] | None]
"""It builds in front of an op, and returns what takes the place of its results. With None, the op stays."""
RULES: dict[str, Rule] = {}


def expands(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


def rejected(refused: Sequence[tuple[Operation, Refusal]]) -> Rejected:
    return rejection("loops", [Diagnostic(op, f"{provenance.describe(op)}: {op.name}: {why}") for op, why in refused])


def sweep(module: ModuleOp, rule_for: Callable[[Operation], Rule | None]) -> None:
    """Apply its rule to each op of each function, in order. What the rules build is not looked at."""
    refused = []
    with Builder() as builder:
        for op in [inner for function in functions(module) for inner in all_ops(function)]:
            if (rule := rule_for(op)) is None:
                continue
            builder.before(op)
            try:
                results = rule(op)
            except Refusal as refusal:
                refused.append((op, refusal))
                continue
            if results is not None:
                for old, new in zip(op.results, results, strict=True):
                    old.replace_all_uses_with(new)
                erase(op)
    if refused:
        raise rejected(refused)
