"""The named ops that are no single nest of loops. `decompose-linalg` spells them with others."""

from __future__ import annotations

from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    TensorType,
    i32,
    i64,
)
from xdsl.dialects.linalg import Linalg
from xdsl.ir import Attribute, Operation, OpTraits, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from unspool.dialects.repairs.linalg import operands


class CompoundOp(Operation):
    """Its first operand is its input, and its second has the type of its result."""

    traits = OpTraits(lambda: (Pure(),))
    required: ClassVar[tuple[str, ...]]

    def verify_(self) -> None:
        tensors = [value.type for value in self.operands[:2] if isinstance(value.type, TensorType)]
        if len(tensors) != 2 or list(self.result_types) != tensors[1:]:
            raise VerifyException("expected two tensors, and a result of the second's type")
        if missing := [name for name in self.required if name not in self.properties]:
            raise VerifyException(f"'{missing[0]}' is missing")

    def number(self, name: str) -> int:
        found: Any = self.properties[name]
        return found.value.data

    def numbers(self, name: str) -> tuple[int, ...]:
        found: Any = self.properties.get(name)
        return () if found is None else found.get_values()


class _WithOneSetting(CompoundOp):
    """`NAME(SETTING) ins(...) outs(...) -> TYPE`"""

    @classmethod
    def parse_setting(cls, parser: Parser) -> Attribute:
        raise NotImplementedError

    def setting(self) -> str:
        raise NotImplementedError

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        parser.parse_keyword(cls.required[0])
        with parser.in_parens():
            properties = {cls.required[0]: cls.parse_setting(parser)}
        values = [*operands.parse_operands(parser, "ins"), *operands.parse_operands(parser, "outs")]
        results = operands.parse_results(parser)
        return cls.create(operands=values, result_types=results, properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" {self.required[0]}({self.setting()})")
        operands.print_operands(printer, self.operands[:1], self.operands[1:])
        operands.print_results(printer, self)


class SoftmaxOp(_WithOneSetting):
    name = "linalg.softmax"
    required = ("dimension",)

    @classmethod
    def parse_setting(cls, parser: Parser) -> Attribute:
        return IntegerAttr(parser.parse_integer(), i64)

    def setting(self) -> str:
        return str(self.number("dimension"))


class WinogradOp(_WithOneSetting):
    required = ("fmr",)
    VARIANTS = ("F_2_3", "F_4_3", "F_2_5")

    @classmethod
    def parse_setting(cls, parser: Parser) -> Attribute:
        if (variant := parser.parse_identifier()) not in cls.VARIANTS:
            parser.raise_error(f"expected one of {', '.join(cls.VARIANTS)}")
        return IntegerAttr(cls.VARIANTS.index(variant), i32)

    def setting(self) -> str:
        return self.VARIANTS[self.number("fmr")]


class WinogradFilterOp(WinogradOp):
    name = "linalg.winograd_filter_transform"


class WinogradInputOp(WinogradOp):
    name = "linalg.winograd_input_transform"


class WinogradOutputOp(WinogradOp):
    name = "linalg.winograd_output_transform"


class TilingOp(CompoundOp):
    """After the two tensors come the padding value, if there is one, and the tile sizes that are not static."""

    required = ("inner_dims_pos", "static_inner_tiles")

    @property
    def padding(self) -> list[SSAValue]:
        return [value for value in self.operands[2:] if value.type != IndexType()]

    @property
    def tiles(self) -> list[SSAValue]:
        return [value for value in self.operands[2:] if value.type == IndexType()]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parser.parse_unresolved_operand()
        padding = operands.parse_operands(parser, "padding_value")
        properties: dict[str, Attribute] = {}
        for name in ("outer_dims_perm", "inner_dims_pos"):
            if parser.parse_optional_keyword(name):
                properties[name] = operands.parse_axes(parser)

        tiles: list[SSAValue] = []

        def parse_tile() -> int:
            if (size := parser.parse_optional_operand()) is None:
                return parser.parse_integer()
            tiles.append(size)
            return DYNAMIC_INDEX

        parser.parse_keyword("inner_tiles")
        parser.parse_punctuation("=")
        sizes = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_tile)
        properties["static_inner_tiles"] = DenseArrayBase.from_list(i64, sizes)
        if cls is PackOp:
            properties["operandSegmentSizes"] = DenseArrayBase.from_list(i32, [1, 1, len(padding), len(tiles)])

        parser.parse_keyword("into")
        destination = parser.parse_unresolved_operand()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = [parser.parse_type(), *operands.parse_results(parser)]
        values = [*parser.resolve_operands([source, destination], types, parser.pos), *padding, *tiles]
        return cls.create(operands=values, result_types=types[1:], properties=properties, attributes=attributes)

    def print(self, printer: Printer) -> None:
        source, destination = self.operands[:2]
        printer.print_string(" ")
        printer.print_ssa_value(source)
        for value in self.padding:
            printer.print_string(" padding_value(")
            printer.print_ssa_value(value)
            printer.print_string(f" : {value.type})")
        for name in ("outer_dims_perm", "inner_dims_pos"):
            if name in self.properties:
                operands.print_axes(printer, self, name)

        tiles = iter(self.tiles)

        def print_tile(size: int) -> None:
            if size == DYNAMIC_INDEX:
                printer.print_ssa_value(next(tiles))
            else:
                printer.print_int(size)

        printer.print_string(" inner_tiles = ")
        with printer.in_square_brackets():
            printer.print_list(self.numbers("static_inner_tiles"), print_tile)
        printer.print_string(" into ")
        printer.print_ssa_value(destination)
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" : {source.type} -> {destination.type}")


class PackOp(TilingOp):
    name = "linalg.pack"


class UnpackOp(TilingOp):
    name = "linalg.unpack"


def register() -> None:
    Linalg._operations.extend([SoftmaxOp, PackOp, UnpackOp, WinogradFilterOp, WinogradInputOp, WinogradOutputOp])
