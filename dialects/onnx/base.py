"""What every op that stands for an ONNX node has in common."""

from __future__ import annotations

from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from typing import Any, ClassVar, Self

from onnx.defs import OpSchema
from xdsl.dialects.builtin import DictionaryAttr, IntegerAttr, NoneType
from xdsl.ir import Attribute, Block, Operation, OpTraits, SSAValue, TypeAttribute
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind
from xdsl.utils.exceptions import VerifyException

from unspool.dialects.core.errors import Invalid, Refusal, quoted
from unspool.dialects.onnx import attributes, types, verifier
from unspool.dialects.onnx.bookkeeping import OPSETS
from unspool.dialects.onnx.forms import NEWEST, Form, canonical_domain, facts

RANDOM = frozenset(
    {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
)


def opsets_attribute(versions: Mapping[str, int]) -> DictionaryAttr:
    return DictionaryAttr({domain or "ai.onnx": IntegerAttr(version, 64) for domain, version in versions.items()})


def recorded_opsets(op: Operation) -> dict[str, int]:
    """The opsets on `op` or on the nearest op around it, else those that it was built for."""
    built_for: Mapping[str, int] = {}
    holder: Operation | None = op
    while holder is not None:
        if isinstance(found := holder.attributes.get(OPSETS), DictionaryAttr):
            versions = found.data.items()
            return {canonical_domain(domain): v.value.data for domain, v in versions if isinstance(v, IntegerAttr)}
        built_for = built_for or getattr(holder, "built_for", {})
        holder = holder.parent_op()
    return dict(built_for)


def opsets(op: Operation) -> dict[str, int]:
    """The opset of each domain, for a module or an op in one. The standard domain is "", by default at its newest."""
    return {"": NEWEST[""], **recorded_opsets(op)}


class PureUnlessRandom(MemoryEffect):
    @classmethod
    def get_effects(cls, op: Operation) -> AbstractSet[EffectInstance] | None:
        # As two allocations are, two draws are never the same, and one that nothing reads can go.
        return {EffectInstance(MemoryEffectKind.ALLOC)} if isinstance(op, OnnxOp) and op.is_random else set()


class OnnxOp(Operation):
    """One ONNX node."""

    name = "onnx"
    traits = OpTraits(lambda: (PureUnlessRandom(),))

    form: ClassVar[Form | None] = None
    built_for: Mapping[str, int] = {}
    """The opsets that hold until the op is inserted into a module."""

    @classmethod
    def create(cls, *, properties: Any = (), attributes: Any = (), **parts: Any) -> Self:
        # onnx-mlir prints a node's attributes as properties.
        return super().create(attributes={**dict(properties), **dict(attributes)}, **parts)

    @property
    def op_type(self) -> str:
        assert self.form is not None
        return self.form.schemas[0].name

    @property
    def domain(self) -> str:
        assert self.form is not None
        return self.form.schemas[0].domain

    @property
    def schema(self) -> OpSchema | None:
        assert self.form is not None
        return self.form.at(recorded_opsets(self).get(self.domain))

    @property
    def version(self) -> int:
        schema = self.schema
        return schema.since_version if schema else opsets(self).get(self.domain, 1)

    @property
    def opset(self) -> int:
        return opsets(self)[""]

    @property
    def inputs(self) -> list[SSAValue | None]:
        return [None if isinstance(value.type, NoneType) else value for value in self.operands]

    @property
    def graph_names(self) -> tuple[str, ...]:
        """The attribute that each region stands for."""
        return facts(self.form.schemas[-1]).graphs if self.form else ()

    def graph(self, attribute_name: str) -> Block:
        return self.regions[self.graph_names.index(attribute_name)].block

    @property
    def is_random(self) -> bool:
        if self.regions:
            blocks = (block for region in self.regions for block in region.blocks)
            return any(isinstance(op, OnnxOp) and op.is_random for block in blocks for op in block.ops)
        if self.op_type == "Dropout":
            return len(self.operands) > 2 and self.inputs[2] is not None
        return self.op_type in RANDOM

    def node_attributes(self) -> dict[str, Attribute]:
        """The attributes of the ONNX node, as far as they are given."""
        own = {name: found for name, found in self.attributes.items() if not verifier.is_extra(name)}
        if self.op_type == "Cast" and isinstance(to := own.get("to"), TypeAttribute):
            own["to"] = attributes.from_python(types.code_of_element(to))
        if self.op_type == "Dropout" and any(self.inputs[1:2]):
            own.pop("ratio", None)  # onnx-mlir tolerates the old attribute beside the input that overrides it
        if self.name == "onnx.Split" and not any(self.inputs[1:]):
            own.setdefault("num_outputs", attributes.from_python(len(self.results)))
        return own

    def python_attributes(self) -> attributes.AttributeValues:
        """The node's attributes as Python values, with the schema's defaults."""
        schema = self.schema
        given = {name: attributes.to_python(found) for name, found in self.node_attributes().items()}
        return {**facts(schema).defaults, **given} if schema else given

    def check(self, schema: OpSchema | None) -> None:
        """Raise `Invalid` unless the op fits `schema`."""
        if len(self.regions) != len(self.graph_names):
            raise Invalid(f"expected {len(self.graph_names)} subgraphs, not {len(self.regions)}")
        verifier.check_regions(self, self.op_type if schema else "")
        if schema is not None:
            verifier.check_attributes(schema, self.node_attributes())
            verifier.check_values(schema, self.operand_types, self.result_types)
            return
        for name, found in self.node_attributes().items():
            if attributes.kind_of(found) is None:
                raise Invalid(f"ONNX cannot express the attribute {quoted(name)}")

    def verify_(self) -> None:
        try:
            self.check(self.schema)
        except Refusal as error:
            raise VerifyException(str(error)) from None
