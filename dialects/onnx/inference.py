"""Result types, from ONNX's own inference of one node."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from onnx import AttributeProto, NodeProto, TensorProto, TypeProto
from onnx.defs import OpSchema
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseIntOrFPElementsAttr, NoneType, TensorType, i1, i64
from xdsl.ir import Attribute, Operation, SSAValue

from unspool.dialects.core.elements import Array, DType
from unspool.dialects.core.errors import Refusal
from unspool.dialects.onnx import attributes, types
from unspool.dialects.onnx.base import OnnxOp, opsets
from unspool.dialects.onnx.constant import ConstantOp
from unspool.dialects.onnx.forms import facts
from unspool.dialects.onnx.types import NONE, UNKNOWN, AnyTensor, SeqType, shape_of, tensor_of

# Inference reads the values of shapes, axes, pads and the sizes of a Split, never of weights.
_LARGEST_READ = 256


def attribute_protos(op: OnnxOp, schema: OpSchema | None) -> list[AttributeProto]:
    kinds = facts(schema).kinds if schema else {}
    return [attributes.to_proto(name, found, kinds.get(name)) for name, found in op.node_attributes().items()]


def small_constants(operands: Iterable[SSAValue]) -> dict[int, Array]:
    """The operands whose values inference may need, by position."""
    found = {}
    for position, value in enumerate(operands):
        if isinstance(owner := value.owner, ConstantOp):
            stored = owner.attributes.get("value")
            if isinstance(stored, DenseIntOrFPElementsAttr) and len(stored.data.data) <= 8 * _LARGEST_READ:
                found[position] = owner.array
    return found


def infer_types(op: OnnxOp, operand_types: Sequence[Attribute], constants: Mapping[int, Array]) -> list[Attribute]:
    """The types of the results of `op` for these operands. What cannot be told is unknown; nothing is raised."""
    schema = op.schema
    if isinstance(op, ConstantOp):
        return [getattr(op.attributes.get("value"), "type", UNKNOWN)]
    if schema is None:
        return without_schema(op, op.result_types)
    try:
        protos = attribute_protos(op, schema)
    except Refusal:
        protos = []
    return infer_node(op, schema, protos, opsets(op), operand_types, constants)


def without_schema(op: OnnxOp, declared: Sequence[Attribute]) -> list[Attribute]:
    """Lowerings tell strings from their numbers by the type, so the one such op that makes strings must say so."""
    if (op.domain, op.op_type) == ("com.microsoft", "Tokenizer"):
        return [types.refine(tensor_of(types.STRING, None), found) for found in declared]
    return list(declared)


def infer_node(
    op: OnnxOp,
    schema: OpSchema,
    protos: Sequence[AttributeProto],
    versions: Mapping[str, int],
    operand_types: Sequence[Attribute],
    constants: Mapping[int, Array],
) -> list[Attribute]:
    wanted = tuple(not isinstance(result.type, NoneType) for result in op.results)
    if op.regions and not schema.domain:
        found = _from_subgraphs(op, operand_types)
    else:
        values = tuple(
            (position, array.dtype, array.shape, array.tobytes())
            for position, array in constants.items()
            if array.ndim <= 1 and array.size <= _LARGEST_READ and array.dtype.kind in "iuf"
        )
        encoded = tuple(proto.SerializeToString() for proto in protos)
        found = _infer(schema, encoded, tuple(versions.items()), tuple(operand_types), values, wanted)
    padded = [*found, *[UNKNOWN] * len(wanted)]
    return [result if is_wanted else NONE for result, is_wanted in zip(padded, wanted)]


def _names(prefix: str, present: Iterable[bool]) -> list[str]:
    names = [f"{prefix}{position}" if there else "" for position, there in enumerate(present)]
    while names and not names[-1]:
        names.pop()
    return names


@lru_cache(maxsize=1024)
def _infer(
    schema: OpSchema,
    encoded_attributes: tuple[bytes, ...],
    versions: tuple[tuple[str, int], ...],
    operands: tuple[Attribute, ...],
    values: tuple[tuple[int, DType, tuple[int, ...], bytes], ...],
    wanted: tuple[bool, ...],
) -> list[Attribute]:
    inputs = _names("i", (not isinstance(operand, NoneType) for operand in operands))
    node = NodeProto(op_type=schema.name, domain=schema.domain, input=inputs, output=_names("o", wanted))
    for encoded in encoded_attributes:
        node.attribute.add().MergeFromString(encoded)
    try:
        known = {name: _encode(operand) for name, operand in zip(inputs, operands) if name}
        data = {
            f"i{position}": TensorProto(data_type=types.CODES[dtype], dims=shape, raw_data=raw).SerializeToString()
            for position, dtype, shape, raw in values
        }
        infer: Any = schema._infer_node_outputs  # the public wrapper would decode and encode every message again
        inferred = infer(node.SerializeToString(), known, data, {}, dict(versions))
        found = [_decode(inferred.get(f"o{position}", b"")) for position in range(len(wanted))]
    except Exception:  # the C++ side raises many kinds
        found = [UNKNOWN] * len(wanted)
    return [
        _from_constraints(schema, position, operands) if result is UNKNOWN else result
        for position, result in enumerate(found)
    ]


@lru_cache(maxsize=1024)
def _encode(found: Attribute) -> bytes:
    return types.type_to_proto(found).SerializeToString()


@lru_cache(maxsize=1024)
def _decode(encoded: bytes) -> Attribute:
    return types.type_from_proto(TypeProto.FromString(encoded))


def _from_constraints(schema: OpSchema, position: int, operands: Sequence[Attribute]) -> Attribute:
    """The type, without a shape, that the schema's constraints leave for a result."""
    known = facts(schema)
    result = known.outputs[min(position, len(known.outputs) - 1)]
    if len(result.allowed) == 1:
        return types.TENSORS_BY_NAME.get(next(iter(result.allowed)), UNKNOWN)
    for formal, operand in zip(known.inputs, operands):
        if formal.variable == result.variable and formal.homogeneous and operand not in (NONE, UNKNOWN):
            return types.without_shape(operand)
    return UNKNOWN


def _stacked(found: Attribute, axis: int) -> Attribute:
    shape = shape_of(found)
    if not isinstance(found, TensorType) or shape is None or not -len(shape) - 1 <= axis <= len(shape):
        return types.without_shape(found)
    axis %= len(shape) + 1
    return tensor_of(found.element_type, (*shape[:axis], DYNAMIC_INDEX, *shape[axis:]))


def _yielded(op: Operation, region: int) -> Sequence[Attribute]:
    block = op.regions[region].first_block if region < len(op.regions) else None
    return block.last_op.operand_types if block and block.last_op else ()


def _from_subgraphs(op: OnnxOp, operands: Sequence[Attribute]) -> list[Attribute]:
    yielded = _yielded(op, 0)
    if op.op_type == "If":
        return [types.join(a, b) for a, b in zip(yielded, _yielded(op, 1))]
    if op.op_type == "Loop":
        # An optional may go round a loop as the plain value that it holds.
        carried = [types.join(last, first) for first, last in zip(operands[2:], yielded[1:])]
        return carried + [_stacked(found, 0) for found in yielded[1 + len(carried) :]]
    if op.op_type == "SequenceMap":
        return [SeqType(found) for found in yielded]
    given = op.python_attributes()
    scanned = given.get("num_scan_inputs")
    axes = given.get("scan_output_axes", ())
    if op.version < 9 or not isinstance(scanned, int) or not isinstance(axes, tuple):
        return [types.without_shape(found) for found in yielded]
    states = [types.join(first, last) for first, last in zip(operands[: len(operands) - scanned], yielded)]
    axes += (0,) * len(yielded)
    return states + [_stacked(found, axis) for found, axis in zip(yielded[len(states) :], axes)]


def argument_types(op_type: str, operands: Sequence[Attribute], declared: Sequence[Attribute]) -> list[Attribute]:
    """The types of a subgraph's inputs. Sizes change between iterations, whatever the subgraph declares."""
    if op_type not in ("Loop", "Scan", "SequenceMap"):
        return [types.without_shape(claim) for claim in declared]
    fed = [*[UNKNOWN] * len(declared), *operands][len(operands) :]
    if op_type == "SequenceMap":
        return [types.without_shape(claim) if found is UNKNOWN else getattr(found, "element", found)
                for found, claim in zip(fed, declared)]  # fmt: skip
    found = [_iterated(operand, claim, op_type == "Loop") for operand, claim in zip(fed, declared)]
    if op_type == "Loop":
        # ONNX Runtime gives the counter and the condition the rank, 0 or 1, that the body declares.
        found[:2] = [tensor_of(e, (1,) if shape_of(claim) == (1,) else ()) for e, claim in zip((i64, i1), declared)]
    return found


def _iterated(operand: Attribute, claim: Attribute, same_rank: bool) -> Attribute:
    if isinstance(operand, AnyTensor) and isinstance(claim, TensorType):
        rank = claim.get_num_dims()
        ranks = (rank,) if same_rank else (rank, rank + 1)
        if isinstance(operand, TensorType) and operand.get_num_dims() in ranks:
            return tensor_of(operand.element_type, (DYNAMIC_INDEX,) * rank)
    return types.without_shape(operand if isinstance(operand, AnyTensor) or claim is UNKNOWN else claim)
