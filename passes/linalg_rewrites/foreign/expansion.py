"""The steps of `expand-foreign-ops`, each of which may leave work for those after it."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from unspool.dialects.core.errors import Refusal
from unspool.passes.linalg_rewrites.foreign import (  # noqa: F401  (they fill the table of rules)
    affine,
    complex_values,
    control,
    element_types,
    ports,
    scalars,
    tensors,
)
from unspool.passes.linalg_rewrites.foreign.detection import is_elementwise_on_tensors, rounds_otherwise
from unspool.passes.linalg_rewrites.foreign.rules import RULES, Rule, sweep
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.dead_code import remove_dead_code


def _refusing(reason: str) -> Rule:
    def refuse(op: Operation) -> None:
        raise Refusal(reason)

    return refuse


def _obstacle(op: Operation) -> Rule | None:
    if op.successors:
        return _refusing("branches between blocks are not supported; `mlir-opt --lift-cf-to-scf` removes them")
    has_several_blocks = any(len(region.blocks) > 1 for region in op.regions)
    if has_several_blocks and not any(inner.successors for inner in op.walk()):
        return _refusing("regions of several blocks are not supported")
    if rounds_otherwise(op):
        return _refusing("the only rounding mode is to_nearest_even")
    return None


def expand(module: ModuleOp) -> None:
    sweep(module, _obstacle)
    ports.adapt(module)
    sweep(module, lambda op: tensors.elementwise if is_elementwise_on_tensors(op) else None)
    sweep(module, lambda op: RULES.get(op.name))
    element_types.spell_out_named_ops(module)
    complex_values.split(module)
    element_types.make_native(module)
    for function in functions(module):
        remove_dead_code(function)
