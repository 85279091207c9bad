"""The names that values get in an exported model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp, NoneType, StringAttr
from xdsl.ir import Block, Operation, SSAValue

from unspool.dialects import onnx
from unspool.dialects.core import signature
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.dialects.core.signature import Port
from unspool.dialects.onnx import bookkeeping as kept


def _recorded(block: Block) -> dict[SSAValue, str]:
    """The names that the values of a block were imported with."""
    found: dict[SSAValue, str] = {}
    for op in block.ops:
        values, key = (block.args, kept.INPUTS) if isinstance(op, onnx.YieldOp) else (op.results, kept.OUTPUTS)
        found.update(zip(values, kept.strings_in(op.attributes.get(key))))
    return found


class Namer:
    """Keeps a name wherever it is still unique among a graph and the graphs around it, and makes up the others."""

    def __init__(self, function: Operation) -> None:
        self.of: dict[SSAValue, str] = {}
        self._reserved = {name for block in function.walk_blocks() for name in _recorded(block).values()}
        self._counts: Counter[str] = Counter()

    def fresh(self, stem: str, taken: set[str]) -> str:
        name = stem
        while name in self._reserved or name in taken:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
        self._reserved.add(name)
        return name

    def name_block(self, block: Block, taken: set[str]) -> set[str]:
        """Name the values of `block` that have no name yet. Adds the names to `taken`, and returns them."""
        recorded = _recorded(block)
        added = set()
        for value in (*block.args, *(result for op in block.ops for result in op.results)):
            if isinstance(value.type, NoneType):
                self.of[value] = ""
            elif value not in self.of:
                name = recorded.get(value)
                if not name or name in taken:
                    stem = name or value.name_hint or getattr(value.owner, "op_type", "value").lower()
                    name = self.fresh(stem, taken)
                self.of[value] = name
                taken.add(name)
                added.add(name)
        return added


def rename(module: ModuleOp, names: Mapping[str, str]) -> None:
    """Rename inputs, outputs or inner tensors, all at once, so that two may swap their names."""
    function = signature.main_function(module)
    arguments = signature.inputs(function)
    results = signature.outputs(function)
    ports = dict.fromkeys(port.name for port in (*arguments, *results))
    inner = {name for block in function.walk_blocks() for name in _recorded(block).values()}
    for old, new in names.items():
        if old not in ports and old not in inner:
            known = ", ".join(map(quoted, ports))
            raise UnspoolError(f"cannot rename {quoted(old)}: no tensor has that name (inputs and outputs: {known})")
        if not new:
            raise UnspoolError(f"cannot rename {quoted(old)}: the new name is empty")
    # An inner tensor gives way to an input or output of the same name when the model is exported.
    for name, count in Counter(names.get(name, name) for name in {*ports, *names}).items():
        if count > 1:
            raise UnspoolError(f"cannot rename: two tensors would be called {quoted(name)}")

    def renamed(port: Port) -> Port:
        if port.name not in names:
            return port
        return replace(port, attributes={**port.attributes, signature.NAME: StringAttr(names[port.name])})

    signature.set_signature(function, [*map(renamed, arguments)], [*map(renamed, results)])
    for op in function.walk():
        for key in (kept.INPUTS, kept.OUTPUTS):
            if key in op.attributes:
                op.attributes[key] = kept.texts(names.get(name, name) for name in kept.strings_in(op.attributes[key]))
