"""Removal of ops whose results nothing uses."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from xdsl.dialects import scf
from xdsl.ir import Operation
from xdsl.traits import IsTerminator, MemoryEffectKind, NoMemoryEffect, get_effects

_HARMLESS = (MemoryEffectKind.READ, MemoryEffectKind.ALLOC)


def is_dead(op: Operation) -> bool:
    """Whether nothing uses the op's results, and it does nothing else."""
    if not op.results:
        return False
    for result in op.results:
        if result.first_use is not None:
            return False
    return _only_computes(op)


def _only_computes(op: Operation) -> bool:
    """To read memory, or to allocate some, matters to nothing else."""
    if isinstance(op, scf.IfOp | scf.ForOp | scf.WhileOp | scf.ExecuteRegionOp):
        inside = (inner for region in op.regions for block in region.blocks for inner in block.ops)
        return all(inner.has_trait(IsTerminator) or _only_computes(inner) for inner in inside)
    if _is_always_pure(type(op)):
        return True
    effects = get_effects(op)
    return effects is not None and all(effect.kind in _HARMLESS for effect in effects)


@cache
def _is_always_pure(kind: type[Operation]) -> bool:
    return kind.has_trait(NoMemoryEffect, value_if_unregistered=False)


def erase(op: Operation) -> None:
    op.detach()
    op.drop_all_references()


def remove_dead_code(root: Operation, before_erasing: Callable[[Operation], None] | None = None) -> None:
    for region in root.regions:
        for block in region.blocks:
            op = block.last_op
            while op is not None:
                previous = op.prev_op
                if is_dead(op):
                    if before_erasing:
                        before_erasing(op)
                    erase(op)
                elif op.regions and op.name != "kernel.fused":  # Equal kernels share what is known of one's body.
                    remove_dead_code(op, before_erasing)
                op = previous
