"""ONNX graphs and functions as blocks of ops."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, TypeProto
from onnx.defs import OpSchema
from xdsl.dialects.builtin import FunctionType, LocationAttr, NoneType, TensorType, UnitAttr
from xdsl.ir import Attribute, Block, Region, SSAValue

from unspool.dialects.core import provenance
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import Invalid, Refusal, UnspoolError, quoted, validate
from unspool.dialects.onnx import attributes, tensors, types, verifier
from unspool.dialects.onnx import bookkeeping as kept
from unspool.dialects.onnx.base import opsets_attribute
from unspool.dialects.onnx.bookkeeping import as_text
from unspool.dialects.onnx.building import set_types
from unspool.dialects.onnx.constant import ConstantOp
from unspool.dialects.onnx.forms import canonical_domain, facts
from unspool.dialects.onnx.inference import argument_types, infer_node, infer_types, small_constants, without_schema
from unspool.dialects.onnx.ops import find_schema, spell
from unspool.dialects.onnx.ordering import in_order
from unspool.dialects.onnx.structure import NoValueOp, YieldOp

FunctionKey = tuple[str, str, str]
_LONGEST_HINT = 24


def function_key(domain: str, name: str, overload: str) -> FunctionKey:
    return canonical_domain(domain), name, overload


def read_opsets(proto: FunctionProto | ModelProto) -> dict[str, int]:
    return {canonical_domain(as_text(entry.domain)): entry.version for entry in proto.opset_import}


@lru_cache(maxsize=1024)
def name_hint(name: str) -> str | None:
    """A short name for an SSA value. Trailing digits go, because the printer numbers equal names itself."""
    words = re.findall(r"[A-Za-z0-9]+", re.sub(r"_output_\d+$", "", name).rpartition("/")[2][-_LONGEST_HINT * 2 :])
    while len(words) > 1 and len("_".join(words)) > _LONGEST_HINT:
        del words[0]
    return re.sub(r"^[\d_]+|(_\d+)+$", "", "_".join(words).lstrip("0123456789_")) or None


@dataclass
class Scope:
    """Where nodes are being read: in a graph, or in one call of a function."""

    block: Block
    opsets: Mapping[str, int]
    values: ChainMap[str, SSAValue] = field(default_factory=ChainMap)
    declared: Mapping[str, TypeProto] = field(default_factory=dict)
    # A function's attributes, each with the scope that wrote it: a subgraph uses that scope's values.
    bindings: Mapping[str, tuple[AttributeProto, Scope | None]] = field(default_factory=dict)
    prefix: str = ""
    renamed: Mapping[str, str] = field(default_factory=dict)

    def define(self, name: str, value: SSAValue) -> None:
        if name in self.values.maps[0]:
            raise Invalid(f"the value {quoted(as_text(name))} is defined twice")
        self.values[name] = value

    def lookup(self, name: str) -> SSAValue:
        try:
            return self.values[name]
        except KeyError:
            raise Invalid(f"the value {quoted(as_text(name))} is not defined") from None

    def full_name(self, name: str) -> str:
        return name and (self.renamed.get(name) or self.prefix + as_text(name))


@dataclass
class Reader:
    opsets: Mapping[str, int]
    """Those of the module. An op for which they would give another schema carries its own."""
    functions: Mapping[FunctionKey, FunctionProto] = field(default_factory=dict)
    external: tensors.ExternalData | None = None
    node_names: set[str] = field(default_factory=set)
    location: LocationAttr | None = None
    """If given, the nodes are parts of the op at this location, and have no names of their own."""
    kept_functions: Collection[str] = ()
    """Those of `functions`, by domain and name, that are not inlined."""

    _absent: dict[Block, SSAValue] = field(default_factory=dict)
    _count: int = 0

    def initializers(self, graph: GraphProto) -> dict[str, ConstantOp]:
        found = {}
        for stored in (*graph.initializer, *graph.sparse_initializer):
            tensor = getattr(stored, "values", stored)
            try:
                read = tensors.read_tensor if tensor is stored else tensors.read_sparse
                array: Array = read(stored, self.external)
            except Refusal as error:
                raise UnspoolError(f"initializer {quoted(as_text(tensor.name))}: {error}") from None
            op = found[tensor.name] = ConstantOp.of(array)
            op.attributes |= {kept.OUTPUTS: kept.texts([tensor.name]), **kept.read_notes(tensor)}
            if tensor is not stored:
                op.attributes[kept.SPARSE] = UnitAttr()
            op.results[0].name_hint = name_hint(as_text(tensor.name))
        return found

    def read_graph(self, graph: GraphProto, constants: Mapping[str, ConstantOp], scope: Scope) -> list[SSAValue]:
        """Add a graph to the block of `scope`, which has its inputs already, and return its outputs."""
        scope.declared = {value.name: value.type for value in (*graph.value_info, *graph.output)}
        for name, op in constants.items():
            scope.block.add_op(op)
            scope.define(name, op.results[0])
        for node in in_order(graph.node):
            self._read_node(node, scope)
        return [scope.lookup(value.name) for value in graph.output]

    def inline(self, function: FunctionProto, operands: Sequence[SSAValue], scope: Scope) -> list[SSAValue]:
        """Add the body of a function to the block of `scope`, and return its outputs."""
        validate(len(operands) <= len(function.input), f"the function has only {len(function.input)} inputs")
        scope.bindings = {**{a.name: (a, None) for a in function.attribute_proto}, **scope.bindings}
        scope.declared = {value.name: value.type for value in function.value_info}
        for position, name in enumerate(function.input):
            scope.define(name, operands[position] if position < len(operands) else self.no_value(scope.block))
        for node in in_order(function.node):
            self._read_node(node, scope)
        return [scope.lookup(name) if name else self.no_value(scope.block) for name in function.output]

    def no_value(self, block: Block) -> SSAValue:
        if block not in self._absent:
            block.add_op(op := NoValueOp())
            op.result.name_hint = "none"
            self._absent[block] = op.result
        return self._absent[block]

    def _fresh_name(self, op_type: str) -> str:
        name = f"{op_type}_{self._count}"
        while name in self.node_names:
            name += "_"
        return name

    def _read_node(self, node: NodeProto, scope: Scope) -> None:
        op_type = as_text(node.op_type)
        domain = canonical_domain(as_text(node.domain))
        name = scope.prefix + (as_text(node.name) or self._fresh_name(op_type))
        self._count += 1
        try:
            operands = [scope.lookup(used) if used else self.no_value(scope.block) for used in node.input]
            schema = find_schema(domain, op_type, scope.opsets)
            function = None if schema else self.functions.get(function_key(domain, op_type, node.overload))
            if function is None:
                results = self._add_op(node, name, schema, operands, scope)
            else:
                results = self._call(node, name, function, operands, scope)
                if f"{domain}.{op_type}" in self.kept_functions:
                    results = _typed_like(self._add_op(node, name, None, operands, scope), results)
            for output, value in zip(node.output, results):
                if output:
                    scope.define(output, value)
        except Refusal as error:
            if self.location is not None:
                raise
            raise UnspoolError(f"node {quoted(name)} ({quoted(op_type)[1:-1]}): {error}") from None

    def _bound_attributes(self, node: NodeProto, scope: Scope) -> dict[str, tuple[AttributeProto, Scope | None]]:
        found: dict[str, tuple[AttributeProto, Scope | None]] = {}
        for proto in node.attribute:
            if (name := as_text(proto.name)) in found or not name:
                raise Invalid(f"attribute {quoted(name)} is given twice" if name else "an attribute has no name")
            if not proto.ref_attr_name:
                found[name] = proto, scope
            elif proto.ref_attr_name in scope.bindings:
                found[name] = scope.bindings[proto.ref_attr_name]
        return found

    def _call(
        self, node: NodeProto, name: str, function: FunctionProto, operands: list[SSAValue], scope: Scope
    ) -> Sequence[SSAValue]:
        validate(len(node.output) <= len(function.output), f"the function has only {len(function.output)} outputs")
        inner = Scope(scope.block, {**scope.opsets, **read_opsets(function)}, prefix=f"{name}/")
        inner.bindings = self._bound_attributes(node, scope)
        inner.renamed = {own: scope.full_name(outer) for own, outer in zip(function.output, node.output)}
        return self.inline(function, operands, inner)

    def _add_op(
        self, node: NodeProto, name: str, schema: OpSchema | None, operands: list[SSAValue], scope: Scope
    ) -> Sequence[SSAValue]:
        op_type = as_text(node.op_type)
        domain = canonical_domain(as_text(node.domain))
        validate(op_type, "it has no op type")
        operand_types = [value.type for value in operands]
        given: dict[str, Attribute] = {}
        regions: dict[str, Region] = {}
        bound = self._bound_attributes(node, scope)
        for key, (proto, owner) in bound.items():
            if proto.HasField("g"):
                regions[key] = self._read_subgraph(proto.g, op_type if schema else "", operand_types, owner or scope)
                continue
            try:
                given[key] = attributes.from_proto(proto, schema is not None, self.external)
            except Refusal as error:
                raise Invalid(f"attribute {quoted(key)}: {error}") from None
        graphs = _in_schema_order(regions, schema)
        kind, spelled = spell(domain, op_type, scope.opsets, given, graphs)
        if self.location is None:
            spelled |= kept.read_notes(node)
            if node.name:
                spelled[kept.NODE_NAME] = kept.text(name)
            spelled[kept.OUTPUTS] = kept.texts(map(scope.full_name, node.output))
        if scope.opsets is not self.opsets and (
            self.location is not None or schema is not find_schema(domain, op_type, self.opsets)
        ):
            spelled[kept.OPSETS] = opsets_attribute(scope.opsets)
        op = kind.create(
            operands=operands,
            result_types=[types.UNKNOWN if output else types.NONE for output in node.output],
            attributes=spelled,
            regions=[regions[key] for key in graphs],
            location=self.location or provenance.node_location(name, op_type),
        )
        op.built_for = scope.opsets
        op.check(schema)
        if schema is None:
            found = without_schema(op, [_declared_type(output, scope) for output in node.output])
        elif kind is ConstantOp or any(proto.name != key or proto.HasField("t") for key, (proto, _) in bound.items()):
            found = infer_types(op, operand_types, small_constants(operands))
        else:
            protos = [proto for key, (proto, _) in bound.items() if key not in regions]
            found = infer_node(op, schema, protos, scope.opsets, operand_types, small_constants(operands))
        set_types(op.results, found)
        if schema is not None and kind is not ConstantOp:
            verifier.check_values(schema, operand_types, found)
        for result, output in zip(op.results, node.output):
            result.name_hint = name_hint(as_text(output)) if output else None
        scope.block.add_op(op)
        return op.results

    def _read_subgraph(self, graph: GraphProto, op_type: str, operands: list[Attribute], outer: Scope) -> Region:
        constants = self.initializers(graph)
        inputs = [value for value in graph.input if value.name not in constants]
        declared = [[types.type_from_proto(value.type) for value in values] for values in (inputs, graph.output)]
        block = Block(arg_types=argument_types(op_type, operands, declared[0]))
        scope = replace(outer, block=block, values=outer.values.new_child())
        for value, argument in zip(inputs, block.args):
            argument.name_hint = name_hint(as_text(value.name))
            scope.define(value.name, argument)
        outputs = self.read_graph(graph, constants, scope)
        validate(not any(isinstance(value.type, NoneType) for value in outputs), "a subgraph returns an omitted value")
        block.add_op(end := YieldOp(*outputs))
        if self.location is None:
            end.attributes = {kept.GRAPH_NAME: kept.text(graph.name), **kept.read_notes(graph)}
            end.attributes[kept.DECLARED] = FunctionType.from_lists(*declared)
            if inputs:
                end.attributes[kept.INPUTS] = kept.texts(scope.full_name(value.name) for value in inputs)
        return Region(block)


def _in_schema_order(graphs: Collection[str], schema: OpSchema | None) -> list[str]:
    expected = facts(schema).graphs if schema else ()
    return [*(key for key in expected if key in graphs), *(key for key in graphs if key not in expected)]


def _declared_type(name: str, scope: Scope) -> Attribute:
    if not name:
        return types.NONE
    return types.type_from_proto(scope.declared[name]) if name in scope.declared else types.UNKNOWN


def _typed_like(results: Sequence[SSAValue], inlined: Sequence[SSAValue]) -> Sequence[SSAValue]:
    """The body of a function that stays one node is left unused, but tells the types of its results."""
    for result, like in zip(results, inlined):
        if isinstance(like.type, TensorType) and not isinstance(result.type, TensorType | NoneType):
            result._type = like.type
    return results
