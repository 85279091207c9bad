"""A function of `torch.operator "onnx.*"` as the `onnx` stage.

The function is written back as the ONNX model that it came from, so that one importer checks and types all nodes.
"""

from __future__ import annotations

import importlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from onnx import IR_VERSION, AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto
from onnx.defs import OpSchema
from xdsl.dialects import func
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseResourceAttr,
    DictionaryAttr,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    TensorType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue

from unspool.dialects.core import elements, signature
from unspool.dialects.core.errors import Refusal, UnspoolError, require
from unspool.dialects.onnx import attributes, bookkeeping, tensors, types
from unspool.dialects.onnx.forms import NEWEST, canonical_domain, facts
from unspool.dialects.onnx.ops import find_schema
from unspool.frontends.onnx.importer import import_keeping
from unspool.frontends.torch_mlir.source import Source, blaming, body_of, unreadable
from unspool.frontends.torch_mlir.syntax import UNKNOWN_ELEMENT, ScriptType, kind_of, operator_of
from unspool.passes.rewriting import extensions

_METADATA = "torch.onnx_meta."
_ATTRIBUTE = "torch.onnx."
_USUAL_DOMAINS = ("ai.onnx.ml", "com.microsoft")
_FAULT = re.compile(r"cannot import the model: (?:(?:node|initializer) '([^']*)'(?: \(.*?\))?: )?(.*)", re.DOTALL)
"""The importer's errors, with the name of the node if they have one."""


def convert(function: func.FuncOp, source: Source) -> ModuleOp:
    writer = _Writer(source, _opsets(function))
    model = writer.model(function)
    try:
        module = import_keeping(model)
    except UnspoolError as error:
        if (fault := _FAULT.fullmatch(str(error))) is None:
            raise
        raise unreadable(writer.origins.get(fault[1], function), fault[2]) from None
    for op in module.walk():
        # An initializer has only the name of its value.
        named = op.attributes.get(bookkeeping.NODE_NAME) or op.attributes.get(bookkeeping.OUTPUTS)
        for name in bookkeeping.strings_in(named):
            origin = writer.origins[name]
            op.location = source.locate(origin, name, _op_type(origin))
            with blaming(origin):
                _require_declared_types(op, origin)
    _number_outputs(signature.main_function(module))
    return module


def _number_outputs(function: func.FuncOp) -> None:
    """They get the names that outputs have in any text that gives none."""
    outputs = [
        replace(port, attributes={**port.attributes, signature.NAME: StringAttr(f"output_{position}")})
        for position, port in enumerate(signature.outputs(function))
    ]
    signature.set_signature(function, signature.inputs(function), outputs)


def _opsets(function: func.FuncOp) -> dict[str, int]:
    others = function.attributes.get(f"{_METADATA}opset_versions")
    listed = dict(others.data) if isinstance(others, DictionaryAttr) else {}
    if standard := function.attributes.get(f"{_METADATA}opset_version"):
        listed[""] = standard
    versions = {canonical_domain(domain): v.value.data for domain, v in listed.items() if isinstance(v, IntegerAttr)}
    require(versions, f"it needs the attribute {_METADATA}opset_version, since an op's meaning depends on that")
    return versions


def _op_type(op: Operation) -> str:
    return "Constant" if operator_of(op) == "vtensor.literal" else operator_of(op).removeprefix("onnx.")


def _onnx_type(found: Attribute) -> Attribute:
    if isinstance(found, TensorType | UnrankedTensorType):
        if found.element_type == UNKNOWN_ELEMENT:
            return types.UNKNOWN
        is_text = kind_of(found.element_type) == "str"
        element = types.STRING if is_text else elements.element_type(elements.dtype_of(found))
        return types.tensor_of(element, types.shape_of(found))
    if isinstance(found, ScriptType) and kind_of(found) in ("list", "optional") and len(found.parts) == 1:
        container = types.SeqType if kind_of(found) == "list" else types.OptType
        return container(_claimed_type(found.parts.data[0]))
    require(kind_of(found) == "none", f"{found} is not one of ONNX's types")
    return types.UNKNOWN  # The importer gives this type to a result of which it knows nothing.


def _claimed_type(found: Attribute) -> Attribute:
    """The importer writes the shape `[]` for an unknown rank too, so that shape says nothing."""
    converted = _onnx_type(found)
    return types.without_shape(converted) if types.shape_of(converted) == () else converted


def _require_declared_types(op: Operation, origin: Operation) -> None:
    for inferred, declared in zip(op.result_types, map(_claimed_type, origin.result_types)):
        if not isinstance(inferred, types.AnyTensor) or not isinstance(declared, types.AnyTensor):
            continue
        agrees = types.refine(inferred, declared) == types.refine(declared, inferred)
        require(agrees, f"its result is a {inferred}, and the text says {declared}")


def _has_lowering(domain: str, op_type: str) -> bool:
    from unspool.passes.onnx_to_torch import registry

    for family in registry.families():
        importlib.import_module(family)
    return (domain, op_type) in registry.LOWERINGS or bool(extensions.lowerings(domain, op_type))


def _domain(op_type: str, given: Collection[str], opsets: Mapping[str, int]) -> str:
    """The importer drops a node's domain. The attributes tell ONNX's own Attention from that of ONNX Runtime."""
    standard = find_schema("", op_type, opsets)
    if standard and set(given) <= standard.attributes.keys():
        return ""
    imported = [domain for domain in opsets if domain]
    for domain in (*imported, *_USUAL_DOMAINS):
        if find_schema(domain, op_type, opsets) or _has_lowering(domain, op_type):
            return domain
    is_custom = len(imported) == 1 and not standard and not _has_lowering("", op_type)
    return imported[0] if is_custom else ""


def _is_omitted(result: SSAValue, position: int, schema: OpSchema | None) -> bool:
    if kind_of(result.type) != "none" or result.first_use is not None:
        return False
    if schema is None:
        return position > 0
    formal = schema.outputs[min(position, len(schema.outputs) - 1)]
    return formal.option == OpSchema.FormalParameterOption.Optional


class _Writer:
    """Messages are filled where they stand, since protobuf would copy the weights of one that is added later."""

    def __init__(self, source: Source, opsets: dict[str, int]) -> None:
        self._source = source
        self._opsets = opsets
        self._names: dict[SSAValue, str] = {}
        self.origins: dict[str, Operation] = {}
        """By the name of each node and initializer."""

    def model(self, function: func.FuncOp) -> ModelProto:
        model = ModelProto(ir_version=IR_VERSION)
        notes = {f"onnx.{key.removeprefix(_METADATA)}": note for key, note in function.attributes.items()}
        bookkeeping.write_notes(notes, model, bookkeeping.MODEL_FIELDS)
        body = body_of(function)
        graph = model.graph
        graph.name = function.sym_name.data
        for position, argument in enumerate(body.args):
            self._names[argument] = f"input_{position}"
            _declare(graph.input.add(), f"input_{position}", _onnx_type(argument.type))
        for value in self._write_block(body, graph):
            require(self._names[value], "it returns none")
            _declare(graph.output.add(), self._names[value], _claimed_type(value.type))
        for domain, version in self._opsets.items():
            model.opset_import.add(domain=domain, version=version)
        return model

    def _write_block(self, block: Block, graph: GraphProto) -> Sequence[SSAValue]:
        """Returns the block's results."""
        *ops, end = block.ops
        for op in ops:
            with blaming(op):
                self._write_op(op, graph)
        return end.operands

    def _write_op(self, op: Operation, graph: GraphProto) -> None:
        if isinstance(op, func.CallOp):
            with self._source.entering(op) as body:
                self._rename(body.args, op.operands)
                self._rename(op.results, self._write_block(body, graph))
            return
        if operator_of(op) == "constant.none":
            self._names |= dict.fromkeys(op.results, "")
            return
        is_node = operator_of(op).startswith("onnx.") or operator_of(op) == "vtensor.literal"
        require(is_node, "it cannot stand among ONNX's ops, in one function")
        name = self._source.node_name(op, _op_type(op))
        while name in self.origins:
            name += "_"
        self.origins[name] = op
        value = op.attributes.get(f"{_ATTRIBUTE}value") or op.attributes.get("value")
        if _op_type(op) == "Constant" and value is not None and len(op.results) == 1:
            self._write_tensor(value, graph.initializer.add(name=name))
            self._names[op.results[0]] = name
        else:
            self._write_node(op, graph.node.add(name=name, op_type=_op_type(op)), graph)

    def _rename(self, values: Sequence[SSAValue], like: Sequence[SSAValue]) -> None:
        self._names |= {value: self._names[other] for value, other in zip(values, like)}

    def _write_node(self, op: Operation, node: NodeProto, graph: GraphProto) -> None:
        given = {key.removeprefix(_ATTRIBUTE): x for key, x in op.attributes.items() if key.startswith(_ATTRIBUTE)}
        node.domain = _domain(node.op_type, given, self._opsets)
        opset = self._opsets.setdefault(node.domain, NEWEST.get(node.domain, 1))
        own_opset = op.attributes.get(f"{_METADATA}version")
        is_usual = not isinstance(own_opset, IntegerAttr) or own_opset.value.data == opset
        require(is_usual, "it has another opset than its function")
        schema = find_schema(node.domain, node.op_type, self._opsets)

        node.input.extend(self._names[operand] for operand in op.operands)
        for key, attribute in given.items():
            self._write_attribute(attribute, node.attribute.add(name=key), schema)
        # The importer orders the regions by the names of their attributes, so If has its else_branch first.
        subgraphs = sorted(facts(schema).graphs) if schema and op.regions else []
        require(len(subgraphs) == len(op.regions), f"its regions must be exactly {subgraphs}, since they have no names")
        for position, key in enumerate(subgraphs):
            subgraph = node.attribute.add(name=key, type=AttributeProto.GRAPH).g
            subgraph.name = f"{node.name}.{key}"
            self._write_subgraph(body_of(op, position), subgraph)
        for position, result in enumerate(op.results):
            name = "" if _is_omitted(result, position, schema) else f"{node.name}.{position}"
            self._names[result] = name
            node.output.append(name)
            if name and schema is None:
                _declare(graph.value_info.add(), name, _claimed_type(result.type))

    def _write_subgraph(self, block: Block, graph: GraphProto) -> None:
        for position, argument in enumerate(block.args):
            self._names[argument] = f"{graph.name}.{position}"
            _declare(graph.input.add(), self._names[argument], _onnx_type(argument.type))
        for value in self._write_block(block, graph):
            _declare(graph.output.add(), self._names[value], _claimed_type(value.type))

    def _write_attribute(self, attribute: Attribute, proto: AttributeProto, schema: OpSchema | None) -> None:
        if isinstance(attribute, DenseResourceAttr):
            proto.type = AttributeProto.TENSOR
            self._write_tensor(attribute, proto.t)
            return
        # An empty list does not tell what it is a list of.
        is_empty = isinstance(attribute, ArrayAttr) and not attribute.data
        formal = schema.attributes.get(proto.name) if schema and is_empty else None
        kind = formal.type.value if formal else None  # type: ignore[attr-defined]
        proto.CopyFrom(attributes.to_proto(proto.name, attribute, kind))

    def _write_tensor(self, value: Attribute, tensor: TensorProto) -> None:
        """A resource has the bytes of ONNX's own tensor, in which elements of four bits are packed."""
        if not isinstance(value, DenseResourceAttr):
            tensors.write_tensor(elements.array_of(value), tensor)
            return
        shaped = _onnx_type(value.type)
        if not isinstance(shaped, TensorType):
            raise Refusal(f"a resource cannot be a {value.type}")
        tensor.data_type = types.code_of_element(shaped.element_type)
        tensor.dims.extend(shaped.get_shape())
        tensor.raw_data = self._source.bytes_of(value).tobytes()


def _declare(value: ValueInfoProto, name: str, found: Attribute) -> None:
    value.name = name
    value.type.CopyFrom(types.type_to_proto(found))
