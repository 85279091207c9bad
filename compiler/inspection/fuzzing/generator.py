"""A random valid graph for each seed: of anything that the recipes make, or of the ops of a scope."""

from __future__ import annotations

import difflib
from contextlib import suppress
from functools import cache

import numpy as np
import onnx

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.inspection.fuzzing.builder import OPSETS, Builder, Unsuitable
from unspool.inspection.fuzzing.cases import Case, names_made, names_read
from unspool.inspection.fuzzing.recipes import (
    Recipe,
    control,
    delicate,
    elementwise,
    movement,
    on_request,
    products,
    recurrent,
    reductions,
    sizes,
    spellings,
    windows,
)
from unspool.inspection.fuzzing.scopes import Scope
from unspool.inspection.fuzzing.traits import BOOL, I8, I32, I64, U8

_FAMILIES = (elementwise, movement, windows, products, reductions, sizes, spellings, control, recurrent, delicate)
_RECIPES: list[Recipe] = [recipe for family in (*_FAMILIES, on_request) for recipe in family.RECIPES]
_ATTEMPTS = 60
"""How many recipes are tried on one graph."""
_STARTS = 5000
"""How many inputs are drawn in search of one that suits an op. The most demanding ops take one in a few hundred."""


def _first_input(g: Builder) -> None:
    while not g.visible:
        with suppress(Unsuitable):
            if g.chance(0.35):
                windows.new_image(g)
            else:
                dtype: np.dtype = g.choice([I64, I32, I8, U8, BOOL]) if g.chance(0.15) else g.float_type
                g.input(g.shape(g.choice([0, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5])), dtype)


def _apply(g: Builder, recipe: Recipe) -> bool:
    """Whether the recipe suited. If not, the graph is as it was."""
    nodes = len(g.case.nodes)
    visible = len(g.visible)
    try:
        made = recipe.append(g)
    except Unsuitable:
        del g.case.nodes[nodes:]
        del g.visible[visible:]
        return False
    g.visible += made if isinstance(made, list) else [made]
    return True


def _finished(g: Builder) -> Case:
    """The outputs are the results that no node reads, and a few of the others."""
    made = set(names_made(g.case.nodes))
    used = {name for node in g.case.nodes for name in names_read(node)}
    results = [value.name for value in g.visible if value.name in made and value.name not in used]
    shared = [name for name in sorted(made & used) if g.chance(0.08)]
    g.case.outputs = results + shared or [g.visible[0].name]
    return g.case


@np.errstate(all="ignore")
def generate(seed: int) -> Case:
    """A graph in which each recipe has its share."""
    g = Builder(seed)
    _first_input(g)
    weights: dict[Recipe, float] = {}
    for family in _FAMILIES:
        # Each graph favours some families, so that runs of related ops are common.
        favour = g.choice([0.3, 1, 1, 3])
        if family is windows and windows.is_image(g.visible[0]):
            favour *= 2
        weights |= {recipe: recipe.share * favour for recipe in family.RECIPES}
    remaining = g.choice([2, 2, 3, 3, 3, 4, 6])
    for recipe in g.choices(list(weights), list(weights.values()), k=_ATTEMPTS):
        if _apply(g, recipe):
            remaining -= 1
        if not remaining:
            break
    return _finished(g)


@cache
def _recipes_by_op(scope: Scope) -> dict[str, dict[Recipe, float]]:
    """For each op that the scope can have, the recipes that yield it there, with their weights."""
    found: dict[str, dict[Recipe, float]] = {}
    for recipe in _RECIPES:
        if recipe.opens_sizes and not scope.has_open_sizes:
            continue
        forms = recipe.forms()
        for op, *others in forms:
            if {op, *others}.issubset(scope.ops):
                found.setdefault(op, {})[recipe] = recipe.share / len(forms)
    return found


def _append(g: Builder, scope: Scope, op: str) -> bool:
    weights = _recipes_by_op(scope)[op]
    (recipe,) = g.choices(list(weights), list(weights.values()))
    g.wanted = op
    return _apply(g, recipe)


@np.errstate(all="ignore")
def generate_within(scope: Scope, seed: int) -> Case | None:
    """A graph in which all of the scope's ops are equally likely. None if its first op cannot be made at the opset."""
    first_op = scope.first_op(seed)
    for start in range(_STARTS):
        g = Builder(seed * _STARTS + start, scope)
        _first_input(g)
        if _append(g, scope, first_op) and any(node.op_type == first_op for node in g.case.nodes):
            break
    else:
        return None
    remaining = g.choice([1, 2, 3, 3, 4, 5])
    for op in g.choices(scope.ops, k=_ATTEMPTS):
        if _append(g, scope, op):
            remaining -= 1
        if not remaining:
            break
    return _finished(g)


def known_ops(opset: int | None = None) -> tuple[str, ...]:
    """Every op that some recipe yields, and that the opset has."""
    ops = {form[0] for recipe in _RECIPES for form in recipe.forms()}
    return tuple(op for op in sorted(ops) if onnx.defs.has(op, opset or max(OPSETS)))


def require_feasible(scope: Scope) -> None:
    """Raise unless graphs can be made with each of the scope's ops."""
    if scope.opset is not None and not min(OPSETS) <= scope.opset <= max(OPSETS):
        raise UnspoolError(f"graphs are made at opsets {min(OPSETS)} to {max(OPSETS)}, not at {scope.opset}")
    for op in scope.ops:
        if not onnx.defs.has(op):
            raise UnspoolError(f"ONNX has no op {quoted(op)}{_suggestion(op)}")
    if unknown := [op for op in scope.ops if op not in known_ops()]:
        raise UnspoolError(f"no graph can be made with {', '.join(unknown)}; --list-ops lists the ops that can")
    for op in scope.ops:
        if op not in known_ops(scope.opset):
            raise UnspoolError(f"opset {scope.opset} has no {op}")
        if op not in _recipes_by_op(scope):
            forms = [form for recipe in _RECIPES for form in recipe.forms() if form[0] == op]
            missing = min((sorted(set(form) - set(scope.ops)) for form in forms), key=len)
            raise UnspoolError(f"{op} is made only together with other ops: add {', '.join(missing)}, or leave it out")


def _suggestion(misspelt: str) -> str:
    by_lower_case = {op.lower(): op for op in known_ops()}
    close = difflib.get_close_matches(misspelt.lower(), by_lower_case, n=1)
    return f"; did you mean {by_lower_case[close[0]]}?" if close else ""
