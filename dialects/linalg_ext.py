"""The few ops of their own that torch-mlir and IREE leave among linalg on tensors. They are read, and never built."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, BoolAttr, DenseArrayBase, IntegerAttr, TensorType, UnitAttr, i1, i64
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import GenericOp, YieldOp
from xdsl.ir import Attribute, Dialect, Operation, OpTraits, Region, SSAValue
from xdsl.parser import Parser
from xdsl.traits import IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException

from unspool.dialects.core.elements import element_of
from unspool.dialects.repairs.linalg import operands
from unspool.dialects.repairs.linalg.bodies import Body


class _Scan(Operation):
    """`dimension(1) inclusive(true) ins(%x) outs(%totals, %accumulator) { ... }`"""

    traits = OpTraits(lambda: (Pure(),))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.parse_optional_attr_dict()  # It only counts the operands.
        parser.parse_keyword("dimension")
        with parser.in_parens():
            axis = IntegerAttr(parser.parse_integer(), i64)
        parser.parse_keyword("inclusive")
        with parser.in_parens():
            inclusive = BoolAttr.from_bool(parser.parse_boolean())
        values = [*operands.parse_operands(parser, "ins"), *operands.parse_operands(parser, "outs")]
        body = parser.parse_region()
        properties = {"dimension": axis, "inclusive": inclusive}
        return cls.create(
            operands=values, result_types=operands.parse_results(parser), properties=properties, regions=[body]
        )

    def verify_(self) -> None:
        has_tensors = [isinstance(value.type, TensorType) for value in (*self.operands, *self.results)] == [True] * 5
        if (
            not has_tensors
            or len(self.regions[0].block.args) != 2
            or not {"dimension", "inclusive"} <= {*self.properties}
        ):
            raise VerifyException("expected three tensors, two results, and a body that combines two elements")


class _WithSettings(Operation):
    """What the syntax of scatter, sort and attention has in common: `SETTINGS ins(...) outs(...) {...} -> TYPES`."""

    traits = OpTraits(lambda: (Pure(),))

    @classmethod
    def parse_settings(cls, parser: Parser) -> dict[str, Attribute]:
        return {}

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties = _parse_properties(parser) | parser.parse_optional_attr_dict() | cls.parse_settings(parser)
        values = [*operands.parse_operands(parser, "ins"), *operands.parse_operands(parser, "outs")]
        body = parser.parse_optional_region()
        result_types = operands.parse_results(parser)
        regions = [body] if body else []
        return cls.create(operands=values, result_types=result_types, properties=properties, regions=regions)

    def verify_body(self, arguments: Sequence[Attribute], result: Attribute) -> None:
        blocks = [block for region in self.regions for block in region.blocks]
        ends = [block.last_op.operand_types for block in blocks if block.last_op]
        if ends != [(result,)] or blocks[0].arg_types != tuple(arguments):
            raise VerifyException(f"expected a body from ({', '.join(map(str, arguments))}) to {result}")


def _parse_properties(parser: Parser) -> dict[str, Attribute]:
    """IREE's `<name = value, flag>`, if it is there."""

    def parse_entry() -> tuple[str, Attribute]:
        name = parser.parse_identifier()
        return name, parser.parse_attribute() if parser.parse_optional_punctuation("=") else UnitAttr()

    return dict(parser.parse_optional_comma_separated_list(parser.Delimiter.ANGLE, parse_entry) or ())


def _element_types(types: Sequence[Attribute]) -> list[Attribute]:
    if not all(isinstance(found, TensorType) for found in types):
        raise VerifyException("expected tensors")
    return list(map(element_of, types))


class _Scatter(_WithSettings):
    """`dimension_map = [0] unique_indices(false) ins(%updates, %indices) outs(%original) { ... }`"""

    @classmethod
    def parse_settings(cls, parser: Parser) -> dict[str, Attribute]:
        settings: dict[str, Attribute] = {}
        if parser.parse_optional_keyword("dimension_map"):  # torch-mlir has it among the attributes.
            settings["dimension_map"] = operands.parse_axes(parser)
        parser.parse_keyword("unique_indices")
        with parser.in_parens():
            return settings | {"unique_indices": BoolAttr.from_bool(parser.parse_boolean())}

    def verify_(self) -> None:
        if len(self.operands) != 3 or self.result_types != self.operand_types[2:]:
            raise VerifyException("expected updates, indices, and a tensor that has the type of the result")
        if not isinstance(self.properties.get("dimension_map"), DenseArrayBase):
            raise VerifyException("expected a dimension_map")
        update, _, element = _element_types(self.operand_types)
        self.verify_body([update, element], element)


class _Sort(_WithSettings):
    """`dimension(1) ins(%x, %y) outs(%a, %b) { ... }`. Without `ins`, it is the `outs` that are sorted."""

    @classmethod
    def parse_settings(cls, parser: Parser) -> dict[str, Attribute]:
        if not parser.parse_optional_keyword("dimension"):
            return {}
        with parser.in_parens():
            return {"dimension": IntegerAttr(parser.parse_integer(), i64)}

    def verify_(self) -> None:
        count = len(self.results)
        if not count or len(self.operands) not in (count, 2 * count):
            raise VerifyException("expected a result for each tensor that is sorted")
        if not isinstance(self.properties.get("dimension"), IntegerAttr):
            raise VerifyException("expected a dimension")
        elements = _element_types(self.operand_types)[:count]
        self.verify_body([element for element in elements for _ in range(2)], i1)


class _Attention(_WithSettings):
    """`ins(%query, %key, %value, %mask) outs(%y)`, where the mask is optional. IREE's has a scale before the mask."""

    def verify_(self) -> None:
        has_scale = self.dialect_name() == "iree_linalg_ext"
        tensors = list(self.operand_types)
        if len(tensors) - has_scale not in (4, 5) or self.result_types != self.operand_types[-1:]:
            raise VerifyException("expected queries, keys, values, and a tensor that has the type of the result")
        if has_scale and not isinstance(tensors.pop(3), AnyFloat):
            raise VerifyException("expected a float as the scale")
        _element_types(tensors)


class _Yield(Operation):
    traits = OpTraits(lambda: (IsTerminator(),))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        value = parser.parse_unresolved_operand()
        parser.parse_punctuation(":")
        return cls.create(operands=[parser.resolve_operand(value, parser.parse_type())])


class _Dequantize(Operation):
    """`(x - zero_point) * scale`, which is read as the `linalg.generic` that says so."""

    name = "iree_linalg_ext.dequantize_affine"

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        settings: dict[str, Any] = _parse_properties(parser)
        inputs = operands.parse_operands(parser, "ins")
        outputs = operands.parse_operands(parser, "outs")
        body = Body([*inputs, *outputs])
        x, scale, *zero_point = body.inputs

        def as_float(value: SSAValue, setting: str) -> SSAValue:
            return body.emit(arith.UIToFPOp if setting in settings else arith.SIToFPOp, value, result=body.output.type)

        centred = as_float(x, "input_unsigned")
        if zero_point:
            centred = body.apply("sub", centred, as_float(zero_point[0], "zp_unsigned"))
        body.block.add_op(YieldOp(body.apply("mul", centred, body.cast(scale))))
        maps = settings["indexing_maps"]
        kinds = [IteratorTypeAttr.parallel()] * maps.data[0].data.num_dims
        return GenericOp(inputs, outputs, Region(body.block), maps, kinds, operands.parse_results(parser))


def _dialect(name: str, *others: type[Operation]) -> Dialect:
    shared = {"attention": _Attention, "scan": _Scan, "scatter": _Scatter, "sort": _Sort, "yield": _Yield}
    ops = [type(f"{stem.title()}Op", (kind,), {"name": f"{name}.{stem}"}) for stem, kind in shared.items()]
    return Dialect(name, [*ops, *others])


TM_TENSOR = _dialect("tm_tensor")
IREE_LINALG_EXT = _dialect("iree_linalg_ext", _Dequantize)
