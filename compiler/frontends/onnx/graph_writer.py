"""A function of the `onnx` dialect as an ONNX graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from onnx import AttributeProto, GraphProto, TensorProto, ValueInfoProto
from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, NoneType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from unspool.dialects import onnx
from unspool.dialects.core import provenance, signature
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import Refusal, UnspoolError, quoted
from unspool.dialects.core.signature import Port
from unspool.dialects.onnx import bookkeeping as kept
from unspool.dialects.onnx import tensors, types
from unspool.frontends.onnx.tensor_names import Namer

StoreTensor = Callable[[Array, TensorProto], None]
_IDENTITY_SINCE: dict[type[Attribute], int] = {onnx.SeqType: 14, onnx.OptType: 16}
_SPARSE_SINCE = 11


class GraphWriter:
    def __init__(self, function: func.FuncOp, opset: int, store: StoreTensor) -> None:
        self._function = function
        self._opset = opset
        self._store = store
        self._names = Namer(function)
        self._taken: set[str] = set()

    def write(self, graph: GraphProto) -> None:
        block = self._function.body.block
        arguments = signature.inputs(self._function)
        results = signature.outputs(self._function)
        assert block.last_op is not None
        returned = block.last_op.operands
        owners: dict[str, SSAValue] = {}
        for port, value in zip((*arguments, *results), (*block.args, *returned)):
            if owners.setdefault(port.name, value) is not value or not port.name:
                raise UnspoolError(f"the inputs and outputs need names of their own, but {quoted(port.name)} is not")
            self._names.of.setdefault(value, port.name)
        self._taken.update(owners)
        self._names.name_block(block, self._taken)
        for port in arguments:
            _write_port(port, port.type, graph.input.add())
            if (default := port.attributes.get(kept.DEFAULT)) is not None:
                self._store(tensors.tensor_array(default), graph.initializer.add(name=port.name))
        self._write_block(block, self._function, graph)
        for name, value in owners.items():
            if self._names.of[value] != name:
                self._copy(value, name, graph)
        for port, value in zip(results, returned):
            _write_port(port, _output_type(port, value.type), graph.output.add())

    def _can_copy(self, value: SSAValue) -> bool:
        return self._opset >= _IDENTITY_SINCE.get(type(value.type), 1)

    def _copy(self, value: SSAValue, name: str, graph: GraphProto) -> None:
        if not self._can_copy(value):
            since = _IDENTITY_SINCE[type(value.type)]
            raise UnspoolError(f"the output {quoted(name)} is a copy of a {value.type}, which needs opset {since}")
        graph.node.add(op_type="Identity", input=[self._names.of[value]], output=[name])

    def _write_block(self, block: Block, notes: Operation, graph: GraphProto) -> None:
        graph.name = "".join(kept.strings_in(notes.attributes.get(kept.GRAPH_NAME))) or "graph"
        kept.write_notes(notes.attributes, graph)
        node_names: set[str] = set()
        for op in block.ops:
            try:
                if isinstance(op, onnx.ConstantOp):
                    self._write_constant(op, graph)
                elif isinstance(op, onnx.OnnxOp):
                    self._write_node(op, graph, node_names)
                elif not isinstance(op, onnx.NoValueOp | onnx.ReturnOp | onnx.YieldOp | func.ReturnOp):
                    raise Refusal(f"{op.name} is not an op of the onnx stage")
            except Refusal as error:
                raise UnspoolError(f"cannot export {provenance.describe(op)}: {error}") from None

    def _write_constant(self, op: onnx.ConstantOp, graph: GraphProto) -> None:
        name = self._names.of[op.results[0]]
        array = op.array
        if kept.SPARSE in op.attributes and self._opset >= _SPARSE_SINCE and array.dtype != object and array.ndim:
            node = graph.node.add(op_type="Constant", output=[name])
            sparse = node.attribute.add(name="sparse_value", type=AttributeProto.SPARSE_TENSOR).sparse_tensor
            tensors.write_sparse(array, sparse)
        else:
            self._store(array, tensor := graph.initializer.add(name=name))
            kept.write_notes(op.attributes, tensor)

    def _write_node(self, op: onnx.OnnxOp, graph: GraphProto, node_names: set[str]) -> None:
        named = self._names.of
        if not all(value in named for value in op.operands):
            raise Refusal("it uses a value from outside the function")
        graph.node.append(onnx.to_node(op, [named[v] for v in op.operands], [named[v] for v in op.results]))
        node = graph.node[-1]
        if name := "".join(kept.strings_in(op.attributes.get(kept.NODE_NAME))):
            # ONNX Runtime refuses two nodes of one name.
            node.name = self._names.fresh(name, node_names) if name in node_names else name
            node_names.add(node.name)
        kept.write_notes(op.attributes, node)
        for key, region in zip(op.graph_names, op.regions):
            self._write_subgraph(region.block, node.attribute.add(name=key, type=AttributeProto.GRAPH).g)
        if op.schema is None:
            # Nothing else tells a reader the types of these.
            for result in op.results:
                returned = any(use.operation is result.owner.parent.last_op for use in result.uses)  # type: ignore[union-attr]
                if not isinstance(result.type, NoneType | onnx.UnknownType) and not returned:
                    graph.value_info.add(name=named[result], type=types.type_to_proto(result.type))

    def _write_subgraph(self, block: Block, graph: GraphProto) -> None:
        end = block.last_op
        assert end is not None
        own = self._names.name_block(block, self._taken)
        self._write_block(block, end, graph)
        outputs: list[str] = []
        for value in end.operands:
            name = self._names.of[value]
            # ONNX Runtime binds a body's input and output of one name to one buffer, and then reads it wrongly.
            is_passed_through = value.owner is block and self._can_copy(value)
            if name not in own or name in outputs or is_passed_through:
                self._copy(value, name := self._names.fresh(name, self._taken), graph)
            outputs.append(name)
        declared = end.attributes.get(kept.DECLARED)
        claims = (declared.inputs.data, declared.outputs.data) if isinstance(declared, FunctionType) else ((), ())
        for value, found in zip(block.args, _subgraph_types(block.arg_types, claims[0])):
            _write_value(self._names.of[value], found, graph.input.add())
        for name, found in zip(outputs, _subgraph_types(end.operand_types, claims[1])):
            _write_value(name, found, graph.output.add())
        self._taken -= own


def _subgraph_types(actual: Sequence[Attribute], declared: Sequence[Attribute]) -> Sequence[Attribute]:
    """As declared where that still agrees: a loop that never runs takes the shapes of its outputs from there."""
    if len(actual) != len(declared):
        return actual
    pairs = zip(actual, declared)
    return [claim if claim is not types.UNKNOWN and _agrees(found, claim) else found for found, claim in pairs]


def _agrees(found: Attribute, claim: Attribute) -> bool:
    if isinstance(found, onnx.UnknownType) or isinstance(claim, onnx.UnknownType):
        return True
    return types.refine(found, claim) == types.refine(claim, found)


def _output_type(port: Port, actual: Attribute) -> Attribute:
    if not _agrees(actual, port.type):
        return actual
    # A named size keeps its name even where its value is known.
    if port.size_names or isinstance(port.type, onnx.SeqType | onnx.OptType):
        return port.type
    return types.refine(port.type, actual)


def _write_value(name: str, found: Attribute, value: ValueInfoProto) -> None:
    value.name = name
    if not isinstance(found, onnx.UnknownType):
        value.type.CopyFrom(types.type_to_proto(found))


def _write_port(port: Port, found: Attribute, value: ValueInfoProto) -> None:
    value.name = port.name
    try:
        value.type.CopyFrom(types.type_to_proto(found, port.size_names))
    except Refusal as error:
        raise UnspoolError(f"cannot export {quoted(port.name)}: {error}") from None
    kept.write_notes(port.attributes, value)
