"""The few ops of their own that torch-mlir and IREE leave among linalg on tensors. They are read, and never built."""

from __future__ import annotations

from typing import Any, Self

from xdsl.dialects import arith
from xdsl.dialects.builtin import BoolAttr, IntegerAttr, TensorType, i64
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import GenericOp, YieldOp
from xdsl.ir import Dialect, Operation, OpTraits, Region, SSAValue
from xdsl.parser import Parser
from xdsl.traits import IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException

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
        def parse_setting() -> tuple[str, Any]:
            name = parser.parse_identifier()
            return name, parser.parse_attribute() if parser.parse_optional_punctuation("=") else True

        settings = dict(parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_setting))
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
    scan = type("ScanOp", (_Scan,), {"name": f"{name}.scan"})
    end = type("YieldOp", (_Yield,), {"name": f"{name}.yield"})
    return Dialect(name, [scan, end, *others])


TM_TENSOR = _dialect("tm_tensor")
IREE_LINALG_EXT = _dialect("iree_linalg_ext", _Dequantize)
