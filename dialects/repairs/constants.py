"""Dense constants that print and parse back bit for bit, in the form that `mlir-opt` reads."""

from __future__ import annotations

import math
import zlib
from typing import Any

import numpy as np
from xdsl.dialects.builtin import AnyFloat, BytesAttr, DenseIntOrFPElementsAttr, i1
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRTokenKind

_LONGEST_LIST = 100
_SHORTEST_BORROWED = 4096

_parse_dense = AttrParser.parse_dense_int_or_fp_elements_attr
_to_type = AttrParser._TensorLiteralElement.to_type


class _Borrowed(np.ndarray[Any, Any]):
    """Stands in for `bytes` over the memory of a large array, which may be a mapped file."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((len(self), zlib.crc32(self.data[:1024]), zlib.crc32(self.data[-1024:])))

    def __eq__(self, other: Any) -> bool:
        if not isinstance(other, bytes | _Borrowed) or len(self) != len(other):
            return False
        ours, theirs, step = np.frombuffer(self, np.uint8), np.frombuffer(other, np.uint8), 1 << 20
        return self is other or all(
            np.array_equal(ours[at : at + step], theirs[at : at + step]) for at in range(0, len(ours), step)
        )

    def __ne__(self, other: Any) -> bool:
        return not self == other

    def hex(self) -> str:
        return self.data.hex()


def held(raw: Any) -> BytesAttr:
    """An attribute for a buffer of bytes. A large one is held by reference."""
    if len(raw) < _SHORTEST_BORROWED:
        return BytesAttr(bytes(raw))
    borrowed: Any = np.frombuffer(memoryview(raw).toreadonly(), np.uint8).view(_Borrowed)
    return BytesAttr(borrowed)


def _is_splat(self: DenseIntOrFPElementsAttr[Any]) -> bool:
    """Compares bytes, so that 0.0 and -0.0 differ."""
    rows = np.frombuffer(self.data.data, np.uint8).reshape(len(self), self.get_element_type().compile_time_size)
    return bool((rows[:64] == rows[:1]).all() and (rows == rows[:1]).all())


def _print(self: DenseIntOrFPElementsAttr[Any], printer: Printer) -> None:
    element, raw = self.get_element_type(), self.data.data
    splat = len(self) > 0 and self.is_splat()
    if splat:
        raw = bytes(raw[: element.compile_time_size])
    count = len(raw) // element.compile_time_size
    values = element.unpack(raw, count) if 0 < count <= _LONGEST_LIST else ()
    # A NaN's payload does not survive a Python float.
    exact = not any(isinstance(value, float) and math.isnan(value) for value in values) or element.pack(values) == raw
    printer.print_string("dense<")
    if values and exact:
        if splat:
            self._print_one_elem(values[0], printer)
        else:
            self._print_dense_list(values, self.get_shape(), printer)
    elif count:
        if element == i1:
            raw = np.packbits(np.frombuffer(raw, np.uint8) != 0, bitorder="little").tobytes()
        printer.print_string(f'"0x{raw.hex().upper()}"')
    printer.print_string(">")


def _element_to_type(self: Any, parser: AttrParser, element: Any) -> Any:
    """A hexadecimal literal of a float type is its bit pattern."""
    if isinstance(element, AnyFloat) and self.span.text.lower().startswith("0x"):
        if self.value.bit_length() > element.bitwidth:
            parser.raise_error(f"hexadecimal constant is too wide for {element}", at_position=self.span)
        return element.unpack(self.value.to_bytes(element.compile_time_size, "little"), 1)[0]
    return _to_type(self, parser, element)


def _parse(self: AttrParser, shaped: Any) -> DenseIntOrFPElementsAttr[Any]:
    start = self._current_token.span.start
    self.parse_punctuation("<", " in dense attribute")
    if self._current_token.kind != MLIRTokenKind.STRING_LIT:
        self._resume_from(start)
        return _parse_dense(self, shaped)
    digits = self._consume_token().text[3:-1]
    self.parse_punctuation(">", " in dense attribute")
    if shaped is None:
        self.parse_punctuation(":", " in dense attribute")
        shaped = self._parse_dense_literal_type()
    try:
        raw = bytes.fromhex(digits)
    except ValueError:
        self.raise_error("a dense string must be hexadecimal", start)
    count, size = math.prod(shaped.get_shape()), shaped.element_type.compile_time_size
    if shaped.element_type == i1 and len(raw) == (count + 7) // 8:
        raw = (np.unpackbits(np.frombuffer(raw, np.uint8), count=count, bitorder="little") * np.uint8(0xFF)).tobytes()
    elif len(raw) == size:
        raw *= count
    if len(raw) != count * size:
        self.raise_error(f"{len(raw)} bytes cannot be the {count} elements of {shaped}", start)
    return DenseIntOrFPElementsAttr(shaped, held(raw))


def repair() -> None:
    patches = [
        (DenseIntOrFPElementsAttr, "is_splat", _is_splat),
        (DenseIntOrFPElementsAttr, "print_without_type", _print),
        (AttrParser._TensorLiteralElement, "to_type", _element_to_type),
        (AttrParser, "parse_dense_int_or_fp_elements_attr", _parse),
    ]
    for owner, name, replacement in patches:
        setattr(owner, name, replacement)
