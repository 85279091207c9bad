"""The target as an attribute of the module."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, ModuleOp, StringAttr, UnitAttr, i64
from xdsl.ir import Attribute
from xdsl.passes import ModulePass

from unspool.dialects.core.errors import UnspoolError
from unspool.passes.targets import processors
from unspool.passes.targets.processors import Target

ATTRIBUTE = "unspool.target"
PEERS = "unspool.peer_targets"


def _as_attribute(target: Target) -> DictionaryAttr:
    entries: dict[str, Attribute] = {}
    for key, value in vars(target).items():
        if isinstance(value, str):
            entries[key] = StringAttr(value)
        elif value is not False:
            entries[key] = UnitAttr() if value is True else IntegerAttr(value, i64)
    return DictionaryAttr(entries)


def record_target(module: ModuleOp, target: Target) -> None:
    module.attributes[ATTRIBUTE] = _as_attribute(target)


def record_peers(module: ModuleOp, targets: Sequence[Target]) -> None:
    module.attributes[PEERS] = ArrayAttr(map(_as_attribute, targets))


def peers_of(module: ModuleOp) -> tuple[Target, ...]:
    """The processors that the module's weights must suit, so that one library can hold them once."""
    recorded = module.attributes.get(PEERS)
    return tuple(map(_from_attribute, recorded.data)) if isinstance(recorded, ArrayAttr) else (target_of(module),)


def target_of(module: ModuleOp) -> Target:
    """The target that a module records, or the host."""
    recorded = module.attributes.get(ATTRIBUTE)
    return processors.host() if recorded is None else _from_attribute(recorded)


def _from_attribute(recorded: Attribute) -> Target:
    values: dict[str, Any] = {}
    for field in fields(Target):
        found = recorded.data.get(field.name) if isinstance(recorded, DictionaryAttr) else None
        if field.type == "str" and isinstance(found, StringAttr):
            values[field.name] = found.data
        elif field.type == "int" and isinstance(found, IntegerAttr) and found.value.data > 0:
            values[field.name] = found.value.data
        elif field.type == "bool":
            values[field.name] = found is not None
        else:
            raise UnspoolError(f"{ATTRIBUTE} has no valid {field.name}")
    return Target(**values)


@dataclass(frozen=True)
class SetTarget(ModulePass):
    """Record the processor to tune for: `cpu` if given, else the one already recorded, else the host."""

    name = "set-target"

    cpu: str | None = None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        record_target(op, processors.named(self.cpu) if self.cpu else target_of(op))
