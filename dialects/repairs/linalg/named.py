"""A class for each op of the table, with upstream's syntax. Those that xDSL has keep their classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, DenseArrayBase, DenseIntOrFPElementsAttr, ShapedType, i32
from xdsl.dialects.linalg import Linalg
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation, NamedOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import FillOp, IndexOp, YieldOp
from xdsl.ir import Attribute, Data, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import irdl_attr_definition, irdl_op_definition
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from unspool.dialects.repairs.linalg import bodies, operands
from unspool.dialects.repairs.linalg.definitions import DEFINITIONS, Definition, indexing_maps
from unspool.dialects.repairs.patching import patch

_PROPERTIES = ("cast", "dilations", "indexing_maps", "kind", "strides")
_UNPRINTED = ("indexing_maps", "kind", "linalg.memoized_indexing_maps", "operandSegmentSizes")


class _Word(Data[str]):
    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class CastAttr(_Word):
    name = "linalg.type_fn"


@irdl_attr_definition
class KindAttr(_Word):
    name = "linalg.elementwise_kind"


UNSIGNED = CastAttr("cast_unsigned")


@irdl_op_definition
class NamedOp(NamedOperation):
    """A structured op whose maps and body follow from its name."""

    name = "linalg.named"
    DEFINITION: ClassVar[Definition]

    @classmethod
    def of(
        cls,
        inputs: Sequence[SSAValue],
        outputs: Sequence[SSAValue],
        properties: Mapping[str, Attribute],
        results: Sequence[Attribute] | None = None,
    ) -> Self:
        segments = DenseArrayBase.from_list(i32, [len(inputs), len(outputs)])
        return cls.create(
            operands=[*inputs, *outputs],
            result_types=operands.tensor_types(outputs) if results is None else results,
            properties={**properties, "operandSegmentSizes": segments},
            regions=[cls.get_hidden_region(inputs, outputs, properties)],
        )

    @classmethod
    def get_hidden_region(
        cls, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue], properties: Mapping[str, Any] | None = None
    ) -> Region:
        properties = properties or {}
        is_unsigned = cls.name.endswith("_unsigned") or properties.get("cast") == UNSIGNED
        body = bodies.Body([*inputs, *outputs], is_unsigned=is_unsigned)
        compute = cls.DEFINITION.compute or bodies.elementwise(properties["kind"].data)
        body.block.add_op(YieldOp(compute(body)))
        return Region(body.block)

    def get_default_indexing_maps(self) -> Sequence[AffineMap]:
        if self.DEFINITION.operands is None:
            output = self.operands[-1].type
            assert isinstance(output, ShapedType)
            return [AffineMap.identity(output.get_num_dims())] * len(self.operands)
        ones = (1,) * self.DEFINITION.window_rank
        given: Any = (self.properties.get(name) for name in ("strides", "dilations"))
        strides, dilations = (ones if steps is None else tuple(steps.get_values()) for steps in given)
        return indexing_maps(self.DEFINITION, strides, dilations)

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        given: Any = self.properties.get("indexing_maps")
        return given or ArrayAttr(map(AffineMapAttr, self.get_default_indexing_maps()))

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        output = self.get_indexing_maps().data[-1].data
        parallel = output.used_dims()
        kinds = (IteratorTypeAttr.reduction(), IteratorTypeAttr.parallel())
        return ArrayAttr(kinds[loop in parallel] for loop in range(output.num_dims))

    def verify_named(self) -> None:
        """In place of `verify_`, which for xDSL's classes knows only some of the properties."""
        if unknown := self.properties.keys() - {*_PROPERTIES, *_UNPRINTED}:
            raise VerifyException(f"unknown properties {sorted(unknown)}")
        if len(self.outputs) != 1 or list(self.result_types) != operands.tensor_types(self.outputs):
            raise VerifyException("expected one output, and a result of its type if it is a tensor")
        for name in ("strides", "dilations"):
            steps = self.properties.get(name)
            is_list = isinstance(steps, DenseIntOrFPElementsAttr) and len(steps) == self.DEFINITION.window_rank
            if steps is not None and not is_list:
                raise VerifyException(f"expected {self.DEFINITION.window_rank} {name}")
        LinalgStructuredOperation.verify_(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        for name in ("kind", "indexing_maps"):
            if parser.parse_optional_keyword(name):
                parser.parse_punctuation("=")
                attributes[name] = parser.parse_attribute()
        attributes |= parser.parse_optional_attr_dict()
        inputs = operands.parse_operands(parser, "ins")
        outputs = operands.parse_operands(parser, "outs")
        if parser.parse_optional_keyword("attrs"):  # xDSL's spelling
            parser.parse_punctuation("=")
        attributes |= parser.parse_optional_attr_dict()
        properties = {name: attributes.pop(name) for name in _PROPERTIES if name in attributes}
        op = cls.of(inputs, outputs, properties, operands.parse_results(parser))
        op.attributes = attributes
        return op

    def print(self, printer: Printer) -> None:
        if "kind" in self.properties:
            printer.print_string(f" kind={self.properties['kind']}")
        maps = self.get_indexing_maps()
        has_default_maps = [own.data for own in maps] == list(self.get_default_indexing_maps())
        if not has_default_maps or self.name == "linalg.contract":
            printer.print_string(" indexing_maps = ")
            printer.print_attribute(maps)
        shown = sorted((self.properties | self.attributes).items())
        printer.print_op_attributes({name: value for name, value in shown if name not in _UNPRINTED})
        operands.print_operands(printer, self.inputs, self.outputs)
        operands.print_results(printer, self)


_SHARED_MEMBERS = (
    *("of", "get_hidden_region", "get_default_indexing_maps", "get_indexing_maps", "get_iterator_types"),
    *("parse", "print"),
)
CLASSES: dict[str, type[NamedOp]] = {}
"""By the name, without its dialect."""


def _fill_region(_: type[FillOp], inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> Region:
    body = bodies.Body([*inputs, *outputs])
    body.block.add_op(YieldOp(bodies.copy(body)))
    return Region(body.block)


def _verify_fill(op: FillOp) -> None:
    """xDSL allows no index and no complex number."""
    op.get_irdl_definition().verify(op)
    if any(isinstance(value.type, ShapedType) for value in op.inputs):
        raise VerifyException("expected a scalar to fill with")


def _verify_index(op: IndexOp) -> None:
    """xDSL allows it only in `linalg.generic` itself."""
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, LinalgStructuredOperation):
        parent = parent.parent_op()
    if parent is None or not 0 <= op.dim.value.data < parent.get_num_loops():
        raise VerifyException("expected the number of a loop of the structured op that it is in")


def repair() -> None:
    existing: dict[str, Any] = {kind.name: kind for kind in Linalg.operations}
    shared = {member: vars(NamedOp)[member] for member in _SHARED_MEMBERS}
    for name, definition in DEFINITIONS.items():
        full_name = f"linalg.{name}"
        if full_name not in existing:
            existing[full_name] = type(f"{name.title().replace('_', '')}Op", (NamedOp,), {"name": full_name})
            Linalg._operations.append(existing[full_name])
        patch(existing[full_name], DEFINITION=definition, verify_=NamedOp.verify_named, **shared)
        CLASSES[name] = existing[full_name]
    patch(FillOp, get_hidden_region=classmethod(_fill_region), verify_=_verify_fill)
    # xDSL's own, which its transpose and broadcast use, allows no index and no complex number.
    patch(NamedOperation, body_arg_types=staticmethod(lambda values: list(map(bodies.element_type, values))))
    patch(IndexOp, verify_=_verify_index)
    Linalg._attributes.extend([CastAttr, KindAttr])
