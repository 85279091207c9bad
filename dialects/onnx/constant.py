"""`onnx.Constant`: every initializer and Constant node."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from onnx import AttributeProto
from onnx.defs import OpSchema
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, OpTraits
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import Invalid, validate
from unspool.dialects.onnx import attributes, tensors, types
from unspool.dialects.onnx.base import OnnxOp
from unspool.dialects.onnx.bookkeeping import SPARSE
from unspool.dialects.onnx.forms import FORMS, facts

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_FORM = FORMS["", "Constant"][-1]
_SPELLINGS = {
    **dict.fromkeys(("value_int", "value_ints"), np.int64),
    **dict.fromkeys(("value_float", "value_floats"), np.float32),
    **dict.fromkeys(("value_string", "value_strings"), object),
}


def with_plain_value(given: dict[str, Attribute]) -> dict[str, Attribute]:
    """The attributes of a Constant node, with any other spelling of its tensor turned into `value`."""
    kinds = facts(_FORM.schemas[-1]).kinds
    spelled = [name for name in given if name in kinds]
    if len(spelled) != 1 or spelled == ["value"]:
        return given
    rest = dict(given)
    found = rest.pop(name := spelled[0])
    if name == "sparse_value":
        return {"value": found, SPARSE: UnitAttr(), **rest}
    if name not in _SPELLINGS or not attributes.fits(found, kinds[name]):
        return given
    return {"value": tensors.tensor_attribute(np.array(attributes.to_python(found), _SPELLINGS[name])), **rest}


class ConstantOp(OnnxOp):
    name = "onnx.Constant"
    form = _FORM
    traits = OpTraits(lambda: (Pure(),))

    @classmethod
    def create(cls, **parts: Any) -> Self:
        op = super().create(**parts)
        op.attributes = with_plain_value(op.attributes)
        return op

    @classmethod
    def of(cls, array: ArrayLike) -> Self:
        """A constant that holds `array` by reference."""
        value: Any = tensors.tensor_attribute(np.asarray(array))
        return cls(result_types=[value.type], attributes={"value": value})

    @property
    def array(self) -> Array:
        return tensors.tensor_array(self.attributes["value"])

    def node_attributes(self) -> dict[str, Attribute]:
        # No other attribute could change what a constant is.
        return {name: found for name, found in self.attributes.items() if name in facts(_FORM.schemas[-1]).kinds}

    def check(self, schema: OpSchema | None) -> None:
        # No schema limits the element type: an initializer may have any.
        validate(not self.operands and not self.regions and len(self.results) == 1, "expected only a result")
        own: dict[str, Any] = self.node_attributes()
        if list(own) != ["value"] or not attributes.fits(own["value"], AttributeProto.TENSOR):
            raise Invalid("expected exactly one value, of the type that the attribute's name says")
        stored = own["value"].type
        result = self.results[0].type
        types.constraint_name(stored)
        if stored is not result and types.refine(result, stored) != stored:
            raise Invalid(f"a value of type {stored} cannot be a {result}")

    def print(self, printer: Printer) -> None:
        value: Any = self.attributes.get("value")
        result = self.results[0].type if self.results else None
        if isinstance(value, tensors.StringsAttr) or getattr(value, "type", ()) != result:
            printer.print_op_attributes(self.attributes)
            printer.print_string(f" : {result}")
        else:
            printer.print_string(" ")
            printer.print_attribute(value)
            printer.print_op_attributes(self.attributes, reserved_attr_names=("value",))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        given = parser.parse_optional_attr_dict()
        if given and parser.parse_optional_punctuation(":"):
            return cls.create(result_types=[parser.parse_type()], attributes=given)
        value: Any = parser.parse_attribute()
        if not attributes.fits(value, AttributeProto.TENSOR):
            parser.raise_error("expected a tensor")
        given |= parser.parse_optional_attr_dict()
        return cls.create(result_types=[value.type], attributes={"value": value, **given})
