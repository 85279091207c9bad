"""The op classes: one for each version of each schema, `onnx.Custom` for the rest, and onnx-mlir's own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from onnx.defs import OpSchema
from xdsl.dialects.builtin import IntegerAttr, StringAttr
from xdsl.ir import Attribute, Operation, OpTraits
from xdsl.parser import Parser
from xdsl.traits import Pure

from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.core.kept import KEPT
from unspool.dialects.onnx import attributes, types
from unspool.dialects.onnx.base import RANDOM, OnnxOp, recorded_opsets
from unspool.dialects.onnx.bookkeeping import BOOKKEEPING, strings_in, texts
from unspool.dialects.onnx.constant import ConstantOp
from unspool.dialects.onnx.forms import FORMS, NEWEST, Form, canonical_domain, facts, find_form

_PURE = OpTraits(lambda: (Pure(),))
_GRAPHS = "onnx.graphs"
_ESCAPE = "onnx.attribute."
# The last three are onnx-mlir's hints for shape inference.
_RESERVED = BOOKKEEPING | {"function_name", "domain_name", _GRAPHS, KEPT}
_RESERVED |= {"output_element_type", "shape_infer_pattern", "inputs_for_infer"}
# ONNX Runtime had these in the standard domain, with today's meaning, before ONNX did.
_ADOPTED = {"LayerNormalization", "ThresholdedRelu"}


def find_schema(domain: str, op_type: str, versions: Mapping[str, int]) -> OpSchema | None:
    opset = versions.get(domain, NEWEST.get(domain, 1))
    if form := find_form(domain, op_type, opset):
        return form.at(opset)
    return FORMS[domain, op_type][0].schemas[0] if not domain and op_type in _ADOPTED else None


class CustomOp(OnnxOp):
    """A node of another domain, or one that has no schema."""

    name = "onnx.Custom"

    @property
    def op_type(self) -> str:
        return "".join(strings_in(self.attributes.get("function_name")))

    @property
    def domain(self) -> str:
        return canonical_domain("".join(strings_in(self.attributes.get("domain_name"))))

    @property
    def schema(self) -> OpSchema | None:
        return find_schema(self.domain, self.op_type, recorded_opsets(self))

    @property
    def graph_names(self) -> tuple[str, ...]:
        return tuple(strings_in(self.attributes.get(_GRAPHS)))

    def node_attributes(self) -> dict[str, Attribute]:
        return {name.removeprefix(_ESCAPE): found for name, found in self.attributes.items() if name not in _RESERVED}

    def check(self, schema: OpSchema | None) -> None:
        validate(self.op_type, "attribute 'function_name' is required")
        super().check(schema)


class DimOp(OnnxOp):
    """onnx-mlir's op for one size of a tensor, which is a Shape of one axis."""

    name = "onnx.Dim"
    form = FORMS["", "Shape"][-1]
    traits = _PURE

    @property
    def schema(self) -> OpSchema:
        return self.form.schemas[-1]

    def node_attributes(self) -> dict[str, Attribute]:
        own = super().node_attributes()
        axis = own.pop("axis", IntegerAttr(0, 64))
        if isinstance(axis, IntegerAttr) and axis.value.data != -1:
            own["end"] = attributes.from_python(axis.value.data + 1)
        return {"start": axis, **own}


class _OnnxMlirOp(OnnxOp):
    """An op that onnx-mlir's passes make and that ONNX has no equivalent of. It passes through as an unknown node."""

    @property
    def op_type(self) -> str:
        return self.name.removeprefix("onnx.")

    @property
    def domain(self) -> str:
        return "onnx-mlir"

    @property
    def schema(self) -> None:
        return None


def _parse_unquoted(cls: type[Operation], parser: Parser) -> Operation:
    """onnx-mlir prints ConstantOfShape in the generic form, but without the quotes."""
    return parser._parse_generic_operation(cls)


def _define(name: str, form: Form) -> type[OnnxOp]:
    members = {"name": f"onnx.{name}", "form": form, "parse": classmethod(_parse_unquoted), "__module__": __name__}
    newest = form.schemas[-1]
    if newest.name not in (*RANDOM, "Dropout", "If", "Loop", "Scan", "SequenceMap", "FlexAttention"):
        members["traits"] = _PURE
    return type(f"{name}Op", (OnnxOp,), members)


def _classes() -> Iterator[type[OnnxOp]]:
    yield from (ConstantOp, CustomOp, DimOp)
    for (_, op_type), forms in FORMS.items():
        if op_type != "Constant":
            yield _define(op_type, forms[-1])
            for form in forms:
                yield from (_define(f"{op_type}V{schema.since_version}", form) for schema in form.schemas)
    for name in ("ConcatShapeTranspose", "DimGroup", "RMSLayerNormalization"):
        yield type(f"{name}Op", (_OnnxMlirOp,), {"name": f"onnx.{name}", "__module__": __name__})
    yield _define("MaxPoolSingleOut", FORMS["", "MaxPool"][-1])
    yield _define("BatchNormalizationInferenceMode", FORMS["", "BatchNormalization"][-1])


OPS: dict[str, type[OnnxOp]] = {op.name: op for op in _classes()}
globals().update({op.__name__: op for op in OPS.values()})  # so that they pickle


def spell(
    domain: str, op_type: str, versions: Mapping[str, int], given: dict[str, Attribute], graphs: list[str]
) -> tuple[type[OnnxOp], dict[str, Attribute]]:
    """The class and the attributes of the op for a node with these attributes and subgraphs."""
    opset = versions.get("", NEWEST[""])
    form = None if domain else find_form(domain, op_type, opset)
    if form is None:
        own = {_ESCAPE + name if name in _RESERVED or name.startswith(_ESCAPE) else name: given[name] for name in given}
        own = {"function_name": StringAttr(op_type), "domain_name": StringAttr(domain), **own}
        return CustomOp, {**own, _GRAPHS: texts(graphs)} if graphs else own
    for name in given:
        validate(name not in _RESERVED, f"{op_type} has no attribute {quoted(name)}")
    expected = facts(form.at(opset)).graphs
    validate(tuple(graphs) == expected, f"its subgraphs must be {' and '.join(expected) or 'none'}")
    if op_type == "Cast" and isinstance(to := given.get("to"), IntegerAttr):
        given = {**given, "to": types.element_from_code(to.value.data)}
    return OPS[f"onnx.{op_type}{form.suffix}"], given
