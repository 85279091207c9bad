"""MLIR text of any stage as a module."""

from __future__ import annotations

import importlib
import re
from bisect import bisect_right
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import (
    LocationAttr,
    ModuleOp,
    StringAttr,
)
from xdsl.ir import Dialect, Operation
from xdsl.utils.exceptions import ParseError

from unspool.dialects import repairs
from unspool.dialects.core import provenance
from unspool.dialects.core.errors import Diagnostic, Rejected, UnspoolError, printable
from unspool.dialects.repairs.parser import UpstreamParser
from unspool.dialects.repairs.quick_parser import file_location
from unspool.frontends.mlir import iree, weights
from unspool.frontends.mlir.upgrade import retired_op, upgrade
from unspool.frontends.mlir.verifier import first_fault
from unspool.frontends.model_files import ModelFile
from unspool.passes.rewriting import extensions
from unspool.snapshots import Snapshot, in_memory

repairs.apply()

_OF_TORCH_MLIR = re.compile(r"torch\.(?:\w+\.|operator$|symbolic_int$)")
"""The ops that no text of unspool's own `torch` dialect has, and that torch-mlir's may start with."""
_BYTECODE = b"ML\xefR"
_BYTECODE_ADVICE = (
    "this is MLIR bytecode, and unspool reads text. Convert it with `mlir-opt --allow-unregistered-dialect FILE -o "
    "OUT.mlir`, or with the like tool of the project that wrote it, such as `torch-mlir-opt` or `iree-opt`"
)


def _load_dialect(home: str, name: str) -> Dialect:
    return getattr(importlib.import_module(f"unspool.dialects.{home}"), name.upper())


DIALECTS: dict[str, Callable[[], Dialect]] = {
    name: partial(_load_dialect, name, name) for name in ("onnx", "torch", "kernel")
} | {name: partial(_load_dialect, "linalg_ext", name) for name in ("tm_tensor", "iree_linalg_ext")}

_EXITS = {name: partial(_load_dialect, name, name) for name in ("stablehlo", "tosa")}
"""Other packages have dialects of these names, so only unspool's own tools get these."""


def make_context(*, allow_unregistered: bool = False) -> Context:
    """A context that loads any of xDSL's or unspool's dialects when it is first used."""
    context = Context(allow_unregistered=allow_unregistered)
    for name, load in (extensions.dialects() | get_all_dialects() | DIALECTS | _EXITS).items():
        context.register_dialect(name, load)
    return context


class SourceError(UnspoolError):
    """A fault at a place in MLIR text. The arguments are the file's name, the line, the column and the reason."""

    def __str__(self) -> str:
        name, line, column, reason = self.args
        return printable(f"{name}:{line}:{column}: {reason}")


class Reader(UpstreamParser):
    """Parses one module, and remembers where each op stands."""

    def __init__(self, text: str, name: str, context: Context | None = None, *, file: ModelFile | None = None) -> None:
        self.file = file or ModelFile(Snapshot(b""), ".mlir", name, Path(name), in_memory)
        """Where the file of weights is found."""
        text = iree.unwrapped(text)
        self._name = StringAttr(name.encode(errors="replace").decode())
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._after_location = -1
        self._is_torch_mlir = False
        self.places: dict[Operation, tuple[int, int]] = {}
        """The line and the column of each op."""
        try:
            super().__init__(context or make_context(), text, name)
        except ParseError as error:
            raise self._error(error.span.start, error.msg) from None

    def _place(self, position: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, position)
        return line, position - self._line_starts[line - 1] + 1

    def _error(self, position: int, reason: str) -> SourceError:
        line, column = self._place(position)
        return SourceError(self._name.data, line, column, _brief(reason))

    def parse_optional_location(self) -> LocationAttr | None:
        location = super().parse_optional_location()
        if location is not None:
            self._after_location = self.pos
        return location

    def _torch_mlir(self) -> ModuleType:
        """Its syntax. From here on, `torch` is torch-mlir's dialect, and not unspool's."""
        self._is_torch_mlir = True
        return importlib.import_module("unspool.frontends.torch_mlir.syntax")

    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: Any) -> Any:
        if is_type and attr_or_dialect_name.startswith("torch."):  # unspool's own dialect has no types.
            return self._torch_mlir().parse_type(self, attr_or_dialect_name.removeprefix("torch."))
        return super()._parse_extended_type_or_attribute(attr_or_dialect_name, is_type)

    def _get_op_by_name(self, name: str) -> type[Operation]:
        if retired := retired_op(name):
            return retired
        if name.startswith("torch.") and (self._is_torch_mlir or _OF_TORCH_MLIR.match(name)):
            return self._torch_mlir().op_named(name)
        try:
            return super()._get_op_by_name(name)
        except ParseError as error:
            # xDSL points at the token after the name, which may be on another line.
            raise self._error(self.lexer.input.content.rfind(name, 0, self.pos), error.msg) from None

    def parse_operation(self) -> Operation:
        start = self.pos
        try:
            op = super().parse_operation()
        except (ParseError, SourceError, RecursionError, MemoryError):
            raise
        except Exception as error:
            # xDSL's ops and attributes refuse bad text with whichever exception their constructors meet.
            raise self._error(start, str(error) or "this op is malformed") from None
        line, column = self.places[op] = self._place(start)
        if self._after_location != self.pos:
            op.location = file_location(self._name, line, column)
        return op

    def read(self, keep: Collection[str] = ()) -> ModuleOp:
        """The verified module. torch-mlir's text is converted, with the operators in `keep` left whole."""
        try:
            module = self.parse_module()
        except ParseError as error:
            raise self._error(error.span.start, error.msg) from None
        except RecursionError:
            raise self._error(self.pos, "the text is nested too deeply") from None
        except (SourceError, MemoryError):
            raise
        except Exception as error:
            raise self._error(self.pos, str(error) or "this text is malformed") from None
        if self._is_torch_mlir:
            return self._converted(module, keep)
        try:
            weights.bring_in(module, self.blobs, self.file)
        except UnspoolError as error:
            raise self._error(0, str(error)) from None
        self._verify(module)
        upgrade(module)
        return module

    def _verify(self, module: ModuleOp) -> None:
        if (fault := first_fault(module)) is not None:
            raise self._error_at(fault)

    def _error_at(self, fault: Diagnostic) -> SourceError:
        op: Operation | None = fault.op
        while op is not None and op not in self.places:
            op = op.parent_op()
        place = self.places[op] if op else (1, 1)
        return SourceError(self._name.data, *place, _brief(fault.message))

    def _converted(self, module: ModuleOp, keep: Collection[str]) -> ModuleOp:
        from unspool.frontends.torch_mlir.conversion import convert
        from unspool.frontends.torch_mlir.source import Source

        self._verify(module)
        try:
            return convert(Source(module, self._name.data, self.places, self.blobs, keep))
        except Rejected as error:
            raise self._error_at(error.diagnostics[0]) from None


def _brief(reason: str) -> str:
    """One line without the megabytes that quoting a constant can bring."""
    line = " ".join(part.strip() for part in reason.splitlines())
    return line if len(line) <= 600 else f"{line[:400]} ... {line[-150:]}"


def decode(text: str | bytes, name: str) -> str:
    """Text without a byte-order mark, whose lines end in a line feed alone."""
    if isinstance(text, bytes):
        if text.startswith(_BYTECODE):
            raise SourceError(name, 1, 1, _BYTECODE_ADVICE)
        try:
            text = text.decode("utf-16" if text[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8")
        except UnicodeDecodeError as error:
            before = error.object[: error.start]
            column = len(before) - before.rfind(b"\n")
            raise SourceError(name, before.count(b"\n") + 1, column, "this is not UTF-8 text") from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def parse_mlir(text: str | bytes, name: str = "<text>") -> ModuleOp:
    """The verified module that `text` spells. An op without a location gets its position in the file `name`."""
    return Reader(decode(text, name), name).read()


def verify(module: ModuleOp) -> None:
    """Raise `Rejected`, naming the op and where it came from, unless the module is valid."""
    if (fault := first_fault(module)) is not None:
        message = f"{provenance.describe(fault.op)}: {_brief(fault.message)}"
        raise Rejected("the module is not valid", [Diagnostic(fault.op, message)])
