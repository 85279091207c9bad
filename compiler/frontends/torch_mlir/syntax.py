"""The types and ops of torch-mlir's `torch` dialect. They last only until the text is converted.

A `!torch.vtensor` is read as the builtin tensor type of the same shape. An op only holds what the text says of it.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    BoolAttr,
    FloatAttr,
    IntegerAttr,
    NoneType,
    StringAttr,
    TensorType,
    UnrankedTensorType,
    f64,
)
from xdsl.ir import Attribute, Operation, OpTraits, ParametrizedAttribute, Region, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.traits import IsTerminator

UNKNOWN_ELEMENT = NoneType()
_TERMINATORS = ("torch.operator_terminator", "torch.prim.If.yield", "torch.prim.Loop.condition")


@irdl_attr_definition
class ScriptType(ParametrizedAttribute, TypeAttribute):
    """Any type but a tensor's, such as `!torch.int` or `!torch.list<int>`."""

    name = "torch.script_type"
    kind: StringAttr
    parts: ArrayAttr[Attribute]

    def __str__(self) -> str:
        parts = ", ".join(map(str, self.parts))
        return f"!torch.{self.kind.data}<{parts}>" if parts else f"!torch.{self.kind.data}"


def script_type(kind: str, parts: Sequence[Attribute] = ()) -> ScriptType:
    return ScriptType(StringAttr(kind), ArrayAttr(parts))


def kind_of(found: Attribute) -> str:
    """As in "int" or "list". Of any tensor it is "vtensor"."""
    if isinstance(found, TensorType | UnrankedTensorType):
        return "vtensor"
    return found.kind.data if isinstance(found, ScriptType) else str(found)


def parse_type(parser: Parser, kind: str) -> TypeAttribute:
    """What follows `!torch.KIND`."""
    if kind == "vtensor":
        return _parse_tensor(parser)
    if kind == "tensor":
        parser.raise_error("a !torch.tensor can be changed in place, and only a !torch.vtensor can be read")

    def parse_part() -> TypeAttribute:
        # Inside another type, the `!torch.` may be left out.
        return parser.parse_optional_type() or parse_type(parser, parser.parse_identifier())

    return script_type(kind, parser.parse_optional_comma_separated_list(parser.Delimiter.ANGLE, parse_part) or ())


def _parse_tensor(parser: Parser) -> TypeAttribute:
    """`<[2,?],f32>`, where `*` is an unknown rank, and `unk` an unknown element type."""

    def parse_size() -> int:
        return DYNAMIC_INDEX if parser.parse_optional_punctuation("?") else parser.parse_integer(False, False)

    if not parser.parse_optional_punctuation("<"):
        return UnrankedTensorType(UNKNOWN_ELEMENT)
    is_ranked = not parser.parse_optional_punctuation("*")
    shape = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_size) if is_ranked else []
    parser.parse_punctuation(",")
    element = UNKNOWN_ELEMENT if parser.parse_optional_keyword("unk") else parser.parse_type()
    if parser.parse_optional_punctuation(","):
        parser.raise_error("sparse tensors are not supported")
    parser.parse_punctuation(">")
    return TensorType(element, shape) if is_ranked else UnrankedTensorType(element)


class _Parts(NamedTuple):
    operands: Sequence[SSAValue] = ()
    result_types: Sequence[Attribute] = ()
    attributes: dict[str, Attribute] = {}
    regions: Sequence[Region] = ()


def _names(parser: Parser) -> list[UnresolvedOperand]:
    found = parser.parse_optional_undelimited_comma_separated_list(
        parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
    )
    return found or []


def _types(parser: Parser) -> list[TypeAttribute]:
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)


def _typed(parser: Parser, names: Sequence[UnresolvedOperand]) -> Sequence[SSAValue]:
    """The `: T, U` after operands, if there are any."""
    if not names:
        return ()
    parser.parse_punctuation(":")
    return parser.resolve_operands(names, _types(parser), parser.pos)


def _with_signature(parser: Parser, names: Sequence[UnresolvedOperand]) -> _Parts:
    """`{...} : (T, U) -> V`"""
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    signature = parser.parse_function_type()
    operands = parser.resolve_operands(names, signature.inputs.data, parser.pos)
    return _Parts(operands, signature.outputs.data, attributes)


def _usual(parser: Parser) -> _Parts:
    """`%a, %b : T, U -> V, W`. A cast has `to` for the arrow, and `prim.tolist` has brackets round its operands."""
    bracketed = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_unresolved_operand)
    names = bracketed or _names(parser)
    attributes = parser.parse_optional_attr_dict()
    operands = _typed(parser, names)
    if names:
        has_results = parser.parse_optional_punctuation("->") or parser.parse_optional_keyword("to")
    else:
        has_results = parser.parse_optional_punctuation(":")
    return _Parts(operands, _types(parser) if has_results else (), attributes)


def _constant(kind: str, parse_value: Callable[[Parser], Attribute]) -> Callable[[Parser], _Parts]:
    def parse(parser: Parser) -> _Parts:
        attributes = parser.parse_optional_attr_dict()
        attributes["value"] = parse_value(parser)
        return _Parts((), [script_type(kind)], attributes | parser.parse_optional_attr_dict())

    return parse


def _float(parser: Parser) -> Attribute:
    """An infinity or a NaN is written as its bits."""
    is_bits = parser._current_token.text.startswith("0x")
    number = parser.parse_number()
    return FloatAttr(struct.unpack("<d", struct.pack("<Q", number))[0] if is_bits else float(number), f64)


def _string(parser: Parser) -> Attribute:
    return StringAttr(parser.parse_str_literal())


def _literal(parser: Parser) -> _Parts:
    """`(dense<1.0> : tensor<f32>) : T`"""
    with parser.in_parens():
        value = parser.parse_attribute()
    return _usual(parser)._replace(attributes={"value": value})


def _operator(parser: Parser) -> _Parts:
    """`"onnx.If"(%a) {...} : (T) -> U {...}, {...}`"""
    name = _string(parser)
    with parser.in_parens():
        names = _names(parser)
    parts = _with_signature(parser, names)
    regions = parser.parse_optional_undelimited_comma_separated_list(parser.parse_optional_region, parser.parse_region)
    return parts._replace(attributes={"name": name, **parts.attributes}, regions=regions or ())


def _condition(parser: Parser) -> SSAValue:
    return parser.resolve_operand(parser.parse_unresolved_operand(), script_type("bool"))


def _assertion(parser: Parser) -> _Parts:
    """`%holds, "message"`"""
    holds = _condition(parser)
    parser.parse_punctuation(",")
    return _Parts([holds], (), {"message": _string(parser), **parser.parse_optional_attr_dict()})


def _if(parser: Parser) -> _Parts:
    """`%chosen -> (T) {...} else {...}`"""
    chosen = _condition(parser)
    parser.parse_punctuation("->")
    result_types = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    then = parser.parse_region()
    parser.parse_keyword("else")
    regions = [then, parser.parse_region()]
    return _Parts([chosen], result_types, parser.parse_optional_attr_dict(), regions)


def _loop(parser: Parser) -> _Parts:
    """`%count, %start, init(%a) {...} : (!torch.int, !torch.bool, T) -> T`"""
    names = []
    for _ in range(2):
        names.append(parser.parse_unresolved_operand())
        parser.parse_punctuation(",")
    parser.parse_keyword("init")
    with parser.in_parens():
        names += _names(parser)
    body = parser.parse_region()
    return _with_signature(parser, names)._replace(regions=[body])


def _end_of_loop(parser: Parser) -> _Parts:
    """`%proceed, iter(%a : T)`"""
    proceed = _condition(parser)
    parser.parse_punctuation(",")
    parser.parse_keyword("iter")
    with parser.in_parens():
        return _Parts([proceed, *_typed(parser, _names(parser))])


def _symbol(parser: Parser) -> _Parts:
    """`"s0" {min_val = 2, max_val = 9} : !torch.int`"""
    name = _string(parser)
    parts = _usual(parser)
    return parts._replace(attributes={"symbol_name": name, **parts.attributes})


def _symbolic_shape(parser: Parser) -> _Parts:
    """`%x, [%n], affine_map<()[s0] -> (s0, 4)> : T`"""
    name = parser.parse_unresolved_operand()
    parser.parse_punctuation(",")
    symbols = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_operand)
    parser.parse_punctuation(",")
    attributes = {"shape_expressions": parser.parse_attribute(), **parser.parse_optional_attr_dict()}
    return _Parts([*_typed(parser, [name]), *symbols], (), attributes)


_OWN_SYNTAX: dict[str, Callable[[Parser], _Parts]] = {
    "torch.bind_symbolic_shape": _symbolic_shape,
    "torch.constant.bool": _constant("bool", lambda parser: BoolAttr.from_bool(parser.parse_boolean())),
    "torch.constant.device": _constant("Device", _string),
    "torch.constant.float": _constant("float", _float),
    "torch.constant.int": _constant("int", lambda parser: IntegerAttr(parser.parse_integer(), 64)),
    "torch.constant.none": lambda parser: _Parts((), [script_type("none")], parser.parse_optional_attr_dict()),
    "torch.constant.number": _constant("number", lambda parser: parser.parse_attribute()),
    "torch.constant.str": _constant("str", _string),
    "torch.operator": _operator,
    "torch.prim.If": _if,
    "torch.prim.ListConstruct": lambda parser: _with_signature(parser, _names(parser)),
    "torch.prim.Loop": _loop,
    "torch.prim.Loop.condition": _end_of_loop,
    "torch.runtime.assert": _assertion,
    "torch.symbolic_int": _symbol,
    "torch.vtensor.literal": _literal,
}


class _ForeignOp(Operation):
    @classmethod
    def create(cls, *, properties: Any = (), attributes: Any = (), **parts: Any) -> Self:
        # The generic form has as properties what is read as attributes here.
        return super().create(attributes={**dict(properties), **dict(attributes)}, **parts)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.create(**_OWN_SYNTAX.get(cls.name, _usual)(parser)._asdict())


@cache
def op_named(name: str) -> type[Operation]:
    """Any name will do. Whether the op has a meaning is found out when it is converted."""
    traits = OpTraits(lambda: (IsTerminator(),) if name in _TERMINATORS else ())
    return type("ForeignOp", (_ForeignOp,), {"name": name, "traits": traits})


def operator_of(op: Operation) -> str:
    """As in "aten.add.Tensor", "onnx.Add" or "func.call". `torch.operator` has the name as an attribute."""
    named = op.attributes.get("name") if op.name == "torch.operator" else None
    return (named.data if isinstance(named, StringAttr) else op.name).removeprefix("torch.")
