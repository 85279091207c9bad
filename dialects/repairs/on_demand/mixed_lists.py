"""Lists such as `(4, %n)`, which upstream holds as numbers, with a marker for each entry that is an operand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IndexType, IntegerType, i64
from xdsl.dialects.utils import parse_dynamic_index_list_without_types
from xdsl.ir import SSAValue
from xdsl.parser import Parser


class MixedList(NamedTuple):
    static: DenseArrayBase[IntegerType]
    dynamic: Sequence[SSAValue]

    @property
    def entries(self) -> list[int | SSAValue]:
        operands = iter(self.dynamic)
        return [next(operands) if entry == DYNAMIC_INDEX else entry for entry in self.static.get_values()]


def parse_mixed_list(parser: Parser) -> MixedList:
    names, static = parse_dynamic_index_list_without_types(parser, DYNAMIC_INDEX, delimiter=parser.Delimiter.PAREN)
    return MixedList(DenseArrayBase.from_list(i64, static), [parser.resolve_operand(x, IndexType()) for x in names])
