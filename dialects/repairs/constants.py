"""Dense constants that print and parse back bit for bit, in the form that `mlir-opt` reads."""

from __future__ import annotations

import io
import json
import math
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects.builtin import (
    AnyFloat,
    BytesAttr,
    ComplexType,
    DenseIntOrFPElementsAttr,
    IntegerType,
    TensorType,
    i1,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRTokenKind

from unspool.dialects.repairs.patching import patch

_LONGEST_LIST = 100
_SHORTEST_BORROWED = 4096
_LARGEST_EXPANDED = 1 << 30  # bytes that a few characters of text may stand for


_SPELLED_AT_ONCE = 1 << 16  # bytes, whose digits stay in the cache
_DIGITS = np.frombuffer(bytes(range(256)).hex().upper().encode(), np.uint16)
_parse_scalar = AttrParser._parse_tensor_literal_element
Literal: TypeAlias = AttrParser._TensorLiteralElement


class _Borrowed(np.ndarray):
    """Stands in for `bytes` over the memory of a large array, which may be a mapped file."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((len(self), zlib.crc32(self.data[:1024]), zlib.crc32(self.data[-1024:])))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, bytes | _Borrowed) or len(self) != len(other):
            return False
        ours = np.frombuffer(self, np.uint8)
        theirs = np.frombuffer(other, np.uint8)
        step = 1 << 20
        return self is other or all(
            np.array_equal(ours[at : at + step], theirs[at : at + step]) for at in range(0, len(ours), step)
        )

    def __ne__(self, other: object) -> bool:
        return not self == other

    def hex(self) -> str:
        return self.data.hex()


class TextWithBlobs(io.StringIO):
    """A printer's stream that holds large constants by reference, and spells them only as it is read."""

    def __init__(self) -> None:
        super().__init__()
        self._earlier: list[tuple[str, bytes]] = []

    def add_blob(self, raw: bytes) -> None:
        self._earlier.append((self.getvalue(), raw))
        self.seek(0)
        self.truncate()

    def pieces(self) -> Iterator[bytes]:
        """The text in UTF-8, up to the end of its last line."""
        for text, raw in self._earlier:
            yield text.encode()
            stored = np.frombuffer(raw, np.uint8)
            for start in range(0, len(stored), _SPELLED_AT_ONCE):
                yield _DIGITS.take(stored[start : start + _SPELLED_AT_ONCE]).tobytes()
        yield self.getvalue().rstrip("\n").encode()


def held(raw: Any) -> BytesAttr:
    """An attribute for a buffer of bytes. A large one is held by reference."""
    if len(raw) < _SHORTEST_BORROWED:
        return BytesAttr(bytes(raw))
    borrowed: Any = np.frombuffer(memoryview(raw).toreadonly(), np.uint8).view(_Borrowed)
    return BytesAttr(borrowed)


def _is_splat(self: DenseIntOrFPElementsAttr) -> bool:
    """Compares bytes, so that 0.0 and -0.0 differ."""
    rows = np.frombuffer(self.data.data, np.uint8).reshape(len(self), self.get_element_type().compile_time_size)
    return bool((rows[:64] == rows[:1]).all() and (rows == rows[:1]).all())


def _spells(values: Any, element: Any, raw: bytes) -> bool:
    """Whether these values, printed as numbers, give back `raw`. A NaN's payload may not survive a Python float."""
    if isinstance(element, ComplexType):
        return _spells([part for value in values for part in value], element.element_type, raw)
    return not isinstance(element, AnyFloat) or all(map(math.isfinite, values)) or element.pack(values) == raw


def _print(self: DenseIntOrFPElementsAttr, printer: Printer) -> None:
    element = self.get_element_type()
    raw = self.data.data
    splat = 0 < len(raw) <= _LARGEST_EXPANDED and self.is_splat()
    if splat:
        raw = bytes(raw[: element.compile_time_size])
    count = len(raw) // element.compile_time_size
    values = element.unpack(raw, count) if 0 < count <= _LONGEST_LIST else ()
    printer.print_string("dense<")
    if values and _spells(values, element, raw):
        if splat:
            self._print_one_elem(values[0], printer)
        else:
            self._print_dense_list(values, self.get_shape(), printer)
    elif count and element == i1:
        # Versions of MLIR disagree on whether its hexadecimal form has a bit or a byte for each element.
        truths = np.frombuffer(raw, np.uint8).reshape(self.get_shape()) != 0
        printer.print_string(json.dumps(truths.tolist()))
    elif count:
        printer.print_string('"0x')
        if isinstance(printer.stream, TextWithBlobs):
            printer.stream.add_blob(raw)
        else:
            printer.print_string(raw.hex().upper())
        printer.print_string('"')
    printer.print_string(">")


def check_size(parser: AttrParser, size: int) -> None:
    if size > _LARGEST_EXPANDED:
        parser.raise_error(f"written out, this constant is over {_LARGEST_EXPANDED >> 30} GiB")


def pack(parser: AttrParser, literals: Sequence[Any], element: Any) -> bytes:
    """The bytes of these tensor literal elements. A hexadecimal one of a float type is its bit pattern."""

    def encode(literal: Any) -> bytes:
        if isinstance(element, ComplexType) != isinstance(literal.value, tuple):
            parser.raise_error(f"expected a value of type {element}", at_position=literal.span)
        if isinstance(element, ComplexType):
            return pack(parser, literal.value, element.element_type)
        if isinstance(element, AnyFloat) and literal.span.text[:2] in ("0x", "0X"):
            if literal.value.bit_length() > element.bitwidth:
                parser.raise_error(f"hexadecimal constant is too wide for {element}", at_position=literal.span)
            return literal.value.to_bytes(element.compile_time_size, "little")
        value = literal.to_type(parser, element)
        if isinstance(element, IntegerType) and (value := element.normalized_value(value)) is None:
            parser.raise_error(f"this value is out of range for {element}", at_position=literal.span)
        try:
            return element.pack((value,))
        except OverflowError:
            return element.pack((math.copysign(math.inf, value),))

    return b"".join(map(encode, literals))


def _parse_element(self: AttrParser) -> Literal:
    """A complex literal is a pair of literals, so that each part may be a bit pattern."""
    span = self._current_token.span
    parts: Any = self.parse_optional_comma_separated_list(self.Delimiter.PAREN, lambda: _parse_scalar(self))
    if parts is None:
        return _parse_scalar(self)
    if len(parts) != 2:
        self.raise_error("a complex number has two parts", at_position=span)
    return self._TensorLiteralElement(False, tuple(parts), span)


def _from_hexadecimal(parser: AttrParser, text: str, shaped: TensorType, start: int) -> bytes:
    try:
        raw = bytes.fromhex(text[3:-1] if text.startswith('"0x') else "-")
    except ValueError:
        parser.raise_error("a dense string must be hexadecimal, and start with 0x", start)
    if shaped.element_type != i1:
        return raw
    count = math.prod(shaped.get_shape())
    flags = np.frombuffer(raw, np.uint8)
    if len(raw) == (count + 7) // 8:
        flags = np.unpackbits(flags, count=count, bitorder="little")
    return np.where(flags, np.uint8(0xFF), np.uint8(0)).tobytes()


def _parse(self: AttrParser, shaped: Any) -> DenseIntOrFPElementsAttr:
    start = self.pos
    text = None
    literals = list[Literal]()
    shape = list[int]()
    with self.in_angle_brackets():
        if self._current_token.kind == MLIRTokenKind.STRING_LIT:
            text = self._consume_token().text
        elif self._current_token.kind != MLIRTokenKind.GREATER:
            literals, shape = self._parse_tensor_literal()
    if shaped is None:
        self.parse_punctuation(":", " in dense attribute")
        shaped = self._parse_dense_literal_type()
    if shape and shape != list(shaped.get_shape()):
        self.raise_error(f"a literal of shape {shape} cannot be a {shaped}", start)
    raw = _from_hexadecimal(self, text, shaped, start) if text else pack(self, literals, shaped.element_type)
    count = math.prod(shaped.get_shape())
    size = shaped.element_type.compile_time_size
    if len(raw) == size:
        check_size(self, count * size)
        raw *= count
    if len(raw) != count * size:
        self.raise_error(f"{len(raw)} bytes cannot be the {count} elements of {shaped}", start)
    return DenseIntOrFPElementsAttr(shaped, held(raw))


def repair() -> None:
    patch(DenseIntOrFPElementsAttr, is_splat=_is_splat, print_without_type=_print)
    patch(AttrParser, _parse_tensor_literal_element=_parse_element, parse_dense_int_or_fp_elements_attr=_parse)
