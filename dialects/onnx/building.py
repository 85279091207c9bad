"""Making ops from Python values, and bringing their types up to date."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from unspool.dialects.onnx.attributes import from_python
from unspool.dialects.onnx.base import OnnxOp
from unspool.dialects.onnx.forms import canonical_domain, facts
from unspool.dialects.onnx.inference import argument_types, infer_types, small_constants
from unspool.dialects.onnx.ops import find_schema, spell
from unspool.dialects.onnx.types import UNKNOWN


def build(
    op_type: str,
    inputs: Sequence[SSAValue],
    attributes: Mapping[str, object] | None = None,
    *,
    opsets: Mapping[str, int],
    domain: str = "",
    results: int = 1,
    regions: Sequence[Region] = (),
) -> OnnxOp:
    """A new op, not yet inserted, in the form that `opsets` have. An attribute that is None is left out."""
    domain = canonical_domain(domain)
    schema = find_schema(domain, op_type, opsets)
    kinds, graphs = (facts(schema).kinds, facts(schema).graphs) if schema else ({}, ())
    given = {name: from_python(v, kinds.get(name)) for name, v in (attributes or {}).items() if v is not None}
    kind, spelled = spell(domain, op_type, opsets, given, list(graphs[: len(regions)]))
    op = kind.create(operands=inputs, result_types=[UNKNOWN] * results, attributes=spelled, regions=regions)
    op.built_for = opsets
    set_types(op.results, infer_types(op, op.operand_types, small_constants(inputs)))
    return op


def set_types(values: Sequence[SSAValue], found: Sequence[Attribute]) -> None:
    """Change types in place, so that the values keep their identity and their uses."""
    for value, new in zip(values, found):
        value._type = new


def refresh_types(block: Block) -> None:
    """Infer the type of every result in `block` anew, from the types of its arguments."""
    for op in block.ops:
        if isinstance(op, OnnxOp):
            _refresh_subgraphs(op, op.op_type)
            set_types(op.results, infer_types(op, op.operand_types, small_constants(op.operands)))


def _refresh_subgraphs(op: Operation, op_type: str) -> None:
    for region in op.regions:
        set_types(region.block.args, argument_types(op_type, op.operand_types, region.block.arg_types))
        refresh_types(region.block)
