"""How a `torch` op is defined: by its shape rule.

The rule's signature lists the operands and attributes, and so gives the op its syntax. Its body validates them and
returns the results' types, and so serves as verifier, as shape analysis, and as the source of run-time checks.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, ParamSpec, Self, TypeVar

from xdsl.dialects import builtin
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, i64
from xdsl.ir import Attribute, Operation, OpTraits, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import INDEX, integer
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import Refusal, validate
from unspool.dialects.torch.building import Tracer, builder
from unspool.dialects.torch.context import DEFINITIONS
from unspool.dialects.torch.rules import Arguments, Fold, Rule
from unspool.dialects.torch.tensor import Tensor, as_tuple, from_type, type_of

_P = ParamSpec("_P")
_R = TypeVar("_R")


@dataclass(frozen=True)
class _Kind:
    """How attributes of one annotation are stored, and read back."""

    stored_as: type[Attribute]
    encode: Callable[[Any], Attribute]
    decode: Callable[[Any], Any]
    parse: Callable[[Parser], Any]


def _parse_ints(parser: Parser) -> list[int]:
    return parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)


def _parse_float(parser: Parser) -> float:
    negative = parser.parse_optional_punctuation("-") is not None
    word = parser.parse_optional_keyword("inf") or parser.parse_optional_keyword("nan")
    magnitude = float(word or parser.parse_number())
    return -magnitude if negative else magnitude


_LIST = _Kind(DenseArrayBase, lambda v: DenseArrayBase.from_list(i64, v), lambda a: a.get_values(), _parse_ints)
_KINDS = {
    "Ints": _LIST,
    "Sizes": _LIST,
    "int": _Kind(builtin.IntegerAttr, lambda v: integer(int(v)), lambda a: a.value.data, Parser.parse_integer),
    "float": _Kind(builtin.FloatAttr, lambda v: builtin.FloatAttr(v, 64), lambda a: a.value.data, _parse_float),
    "bool": _Kind(builtin.UnitAttr, lambda _: builtin.UnitAttr(), lambda _: True, lambda _: True),
    "str": _Kind(builtin.StringAttr, builtin.StringAttr, lambda a: a.data, Parser.parse_str_literal),
    "DType": _Kind(Attribute, elements.element_type, elements.dtype_of, lambda p: elements.dtype_of(p.parse_type())),
}


class TorchOp(Operation):
    """An op of the `torch` dialect. Its operands are its tensors, then the run-time entries of its lists of sizes."""

    traits = OpTraits(lambda: (Pure(),))
    definition: ClassVar[Definition[..., Any]]

    def arguments(self, tensor: Callable[[SSAValue], Tensor], size: Callable[[SSAValue], Dim]) -> Arguments:
        """The arguments of the op's rule, given what is known of its operands."""
        tensors = [tensor(value) for value in self.operands if value.type != INDEX]
        run_time = [size(value) for value in self.operands if value.type == INDEX]
        found: Arguments = {}
        for operand in self.definition.operands:
            if operand.annotation == "Sequence[Tensor]":
                found[operand.name] = tensors
                tensors = []
            else:
                validate(tensors or not operand.required, f"operand '{operand.name}' is missing")
                found[operand.name] = tensors.pop(0) if tensors else None
        for attribute in self.definition.attributes:
            stored = self.properties.get(attribute.name)
            kind = _KINDS[attribute.annotation]
            validate(stored is not None or not attribute.required, f"attribute '{attribute.name}' is missing")
            validate(isinstance(stored, kind.stored_as | None), f"attribute '{attribute.name}' has the wrong type")
            value = attribute.default if stored is None else kind.decode(stored)
            if attribute.annotation == "Sizes" and value is not None:
                validate(value.count(DYNAMIC_INDEX) <= len(run_time), f"'{attribute.name}' lacks an operand")
                value = tuple(run_time.pop(0) if entry == DYNAMIC_INDEX else entry for entry in value)
            found[attribute.name] = value
        validate(not tensors and not run_time, "there are too many operands")
        return found

    def verify_(self) -> None:
        try:
            unknown = self.properties.keys() - {attribute.name for attribute in self.definition.attributes}
            validate(not unknown, f"unknown attributes {sorted(unknown)}")
            arguments = self.arguments(from_type, lambda _: dims.Symbol("n", dims.INT64_MIN, dims.INT64_MAX).dim)
            with Tracer():
                expected = as_tuple(self.definition.rule(**arguments))
            validate(len(expected) == len(self.results), f"expected {len(expected)} results")
            for wanted, declared in zip(expected, map(from_type, self.results)):
                fits = (wanted.dtype, wanted.rank) == (declared.dtype, declared.rank) and not any(
                    dims.is_static(a, b) and a != b for a, b in zip(wanted.shape, declared.shape)
                )
                validate(fits, f"the result should be {type_of(wanted)}, not {type_of(declared)}")
        except Refusal as refusal:
            raise VerifyException(str(refusal)) from None

    def print(self, printer: Printer) -> None:
        tensors = [value for value in self.operands if value.type != INDEX]
        run_time = iter(self.operands[len(tensors) :])

        def print_entry(entry: int) -> None:
            if entry == DYNAMIC_INDEX:
                printer.print_ssa_value(next(run_time))
            else:
                printer.print_string(str(entry))

        printer.print_string(" " if tensors else "")
        printer.print_list(tensors, printer.print_ssa_value)
        for attribute in self.definition.attributes:
            if (stored := self.properties.get(attribute.name)) is not None:
                printer.print_string(f" {attribute.name}" + ("" if attribute.annotation == "bool" else " "))
                _print_attribute(printer, stored, print_entry)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_function_type([value.type for value in tensors], self.result_types)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        tensors = parser.parse_optional_undelimited_comma_separated_list(
            parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
        )
        run_time: list[SSAValue] = []

        def parse_entry() -> int:
            if (operand := parser.parse_optional_unresolved_operand()) is None:
                return parser.parse_integer()
            run_time.append(parser.resolve_operand(operand, INDEX))
            return DYNAMIC_INDEX

        properties = {}
        for attribute in cls.definition.attributes:
            if parser.parse_optional_keyword(attribute.name):
                kind = _KINDS[attribute.annotation]
                if attribute.annotation == "Sizes":
                    value = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_entry)
                else:
                    value = kind.parse(parser)
                properties[attribute.name] = kind.encode(value)
            elif attribute.required:
                parser.raise_error(f"expected '{attribute.name}'")
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_function_type()
        operands = [*parser.resolve_operands(tensors or [], types.inputs.data, start), *run_time]
        results = types.outputs.data
        return cls.create(operands=operands, result_types=results, properties=properties, attributes=attributes)


def _print_attribute(printer: Printer, stored: Attribute, print_entry: Callable[[Any], None]) -> None:
    if isinstance(stored, DenseArrayBase):
        with printer.in_square_brackets():
            printer.print_list(stored.get_values(), print_entry)
    elif isinstance(stored, builtin.IntegerAttr | builtin.FloatAttr):
        # MLIR's float literals need a point before the exponent.
        mantissa, e, exponent = repr(stored.value.data).partition("e")
        printer.print_string(mantissa + (".0" if e and "." not in mantissa else "") + e + exponent)
    elif not isinstance(stored, builtin.UnitAttr):
        printer.print_attribute(stored)


class Definition(Rule, Generic[_P, _R]):
    """A `torch` op. Calling it builds one, with the current builder, unless its result is already known."""

    rule: Callable[_P, _R]

    def __init__(self, rule: Callable[_P, _R], name: str, fold: Fold | None, symbolic: Fold | None) -> None:
        super().__init__(rule, name, fold, symbolic)
        self.__doc__ = rule.__doc__
        class_name = "".join(word.capitalize() for word in name.split("_")) + "Op"
        members = {"name": f"torch.{name}", "definition": self, "__doc__": rule.__doc__}
        self.op: type[TorchOp] = type(class_name, (TorchOp,), members)
        DEFINITIONS[name] = self

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        results = builder().apply(self, self.bind(args, kwargs))
        return results[0] if len(results) == 1 else results  # type: ignore[return-value]

    def create(self, arguments: Arguments, results: Sequence[Tensor]) -> TorchOp:
        operands = [tensor.value for tensor in self.tensors(arguments)]
        properties = {}
        for attribute in self.attributes:
            value = arguments[attribute.name]
            if attribute.annotation == "Sizes" and value is not None:
                operands += builder().dynamic(value)
                value = elements.static_shape(value)
            if value is not None and (attribute.required or attribute.default is None or value != attribute.default):
                properties[attribute.name] = _KINDS[attribute.annotation].encode(value)
        return self.op.create(operands=operands, result_types=list(map(type_of, results)), properties=properties)


def operation(
    name: str | None = None, *, fold: Fold | None = None, symbolic: Fold | None = None
) -> Callable[[Callable[_P, _R]], Definition[_P, _R]]:
    """Define an op by its shape rule. A rule that returns one of its operands says that the op would do nothing.

    `fold` computes the op on NumPy arrays, and `symbolic` on arrays of `Dim`. They take the rule's arguments in order,
    and the result's `shape` if they have such a keyword. They may return None to decline.
    """
    return lambda rule: Definition(rule, name or rule.__name__, fold, symbolic)
