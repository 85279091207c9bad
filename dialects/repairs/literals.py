"""Attribute literals of upstream MLIR that xDSL spells differently or cannot read."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, i64
from xdsl.ir import Attribute
from xdsl.printer import Printer


def _print_array(self: ArrayAttr[Any], printer: Printer) -> None:
    """Upstream leaves out the default integer type in an array: `[1, 1]`."""

    def print_item(item: Attribute) -> None:
        if isinstance(item, IntegerAttr) and item.type == i64:
            printer.print_int(item.value.data)
        else:
            printer.print_attribute(item)

    with printer.in_square_brackets():
        printer.print_list(self.data, print_item)


def repair() -> None:
    ArrayAttr.print_builtin = _print_array  # type: ignore[method-assign]
