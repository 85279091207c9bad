"""A module of any stage as MLIR text."""

from __future__ import annotations

import io
from collections.abc import Collection, Iterator
from itertools import chain
from typing import TextIO

from xdsl.dialects.builtin import AffineMapAttr, Builtin, DenseIntOrFPElementsAttr, DenseResourceAttr, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue, TypeAttribute
from xdsl.printer import Printer

from unspool.dialects import repairs
from unspool.dialects.core.walking import all_ops
from unspool.dialects.repairs.constants import TextWithBlobs
from unspool.frontends.mlir.weights import ELIDED

repairs.apply()

_LONGEST_SHOWN = 16
"""How many elements a constant may have and still be printed in the elided form."""
_RECURRING = (TypeAttribute, AffineMapAttr)


class ModulePrinter(Printer):
    """Names each affine map, as `mlir-opt` does. `definitions` then has the lines that belong in front."""

    def __init__(self, stream: TextIO, *, locations: bool = False, generic: bool = False, aliases: bool = True) -> None:
        super().__init__(stream, print_generic_format=generic)
        self._prints_locations = locations
        self._uses_aliases = aliases
        self._aliases: dict[Attribute, str] = {}
        self._spelled: dict[int, tuple[Attribute, str]] = {}
        """The text of each type and map, by its identity. Holding the attribute keeps that from being used again."""

    def print_string(self, text: str, *, indent: int | None = None) -> None:
        if "\n" in text:
            super().print_string(text, indent=indent)
        else:
            self._current_column += len(text)
            self.stream.write(text)

    def print_ssa_value(self, value: SSAValue) -> str:
        name = self._ssa_values.get(value)
        if name is None:
            return super().print_ssa_value(value)
        self.print_string(f"%{name}")
        return name

    def print_attribute(self, attribute: Attribute) -> None:
        known = self._spelled.get(id(attribute))
        if known is None and isinstance(attribute, _RECURRING):
            known = self._spelled[id(attribute)] = attribute, self._spell(attribute)
        if known is None:
            super().print_attribute(attribute)
        else:
            self.print_string(known[1])

    def _spell(self, attribute: Attribute) -> str:
        if self._uses_aliases and isinstance(attribute, AffineMapAttr):
            return self._aliases.setdefault(attribute, f"#map{len(self._aliases) or ''}")
        before = self.stream, self._current_column
        self.stream = text = io.StringIO()
        super().print_attribute(attribute)
        self.stream, self._current_column = before
        return text.getvalue()

    def print_op(self, op: Operation) -> None:
        super().print_op(op)
        if self._prints_locations:
            # xDSL's own option also puts it after the type in a custom syntax.
            self.print_string(" ")
            self.print_attribute(op.location)

    def definitions(self) -> list[str]:
        return [f"{name} = {attribute}" for attribute, name in self._aliases.items()]


def without_large_constants(module: ModuleOp, longest: int) -> ModuleOp:
    """A copy in which each constant of more elements, other than a splat, is `dense_resource<__elided__>`."""
    copy = module.clone()
    for op in all_ops(copy):
        for table in (op.attributes, op.properties):
            for key, value in list(table.items()):
                if isinstance(value, DenseIntOrFPElementsAttr) and len(value) > longest and not value.is_splat():
                    table[key] = DenseResourceAttr.from_params(ELIDED, value.type)
    return copy


def elided(module: ModuleOp) -> ModuleOp:
    """A copy for reading, without large constants and bookkeeping."""
    copy = without_large_constants(module, _LONGEST_SHOWN)
    ops = all_ops(copy)
    bookkeeping: Collection[str] = ()
    if any(op.name.startswith("onnx.") for op in ops):
        from unspool.dialects.onnx import BOOKKEEPING

        bookkeeping = BOOKKEEPING
    for op in ops:
        op.attributes = {key: value for key, value in op.attributes.items() if key not in bookkeeping}
    return copy


def print_mlir(
    module: ModuleOp, *, elide: bool = False, locations: bool = True, generic: bool = False, aliases: bool = True
) -> str:
    """The module's text. With `elide` it is for reading: large constants, locations and bookkeeping are left out."""
    return b"".join(spelled(module, elide=elide, locations=locations, generic=generic, aliases=aliases)).decode()


def spelled(
    module: ModuleOp, *, elide: bool = False, locations: bool = True, generic: bool = False, aliases: bool = True
) -> Iterator[bytes]:
    """As `print_mlir`, in pieces of UTF-8, so that writing a file never holds all the digits of its weights."""
    stream = TextWithBlobs()
    printer = ModulePrinter(stream, locations=locations and not elide, generic=generic, aliases=aliases)
    printer.print_op(elided(module) if elide else module)
    printer.print_metadata([Builtin])
    definitions = "".join(f"{line}\n" for line in printer.definitions())
    return chain([definitions.encode()], stream.pieces(), [b"\n"])
