"""Checks of a node against its schema."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from onnx.defs import OpSchema
from xdsl.dialects.builtin import NoneType
from xdsl.ir import Attribute, Operation

from unspool.dialects.core.errors import Invalid, quoted, validate
from unspool.dialects.onnx import attributes
from unspool.dialects.onnx.forms import Parameter, facts
from unspool.dialects.onnx.types import constraint_name

_ONNX_MLIR_EXTRAS = frozenset({"device", "node_name", "input_names", "output_names"})


def is_extra(name: str) -> bool:
    """Whether an attribute belongs to a tool and not to the node. ONNX reserves two leading underscores for that."""
    return "." in name or name.startswith(("onnx_", "__")) or name in _ONNX_MLIR_EXTRAS


def _title(schema: OpSchema) -> str:
    return f"{schema.name}-{schema.since_version}"


def check_attributes(schema: OpSchema, given: Mapping[str, Attribute]) -> None:
    known = facts(schema)
    for name, found in given.items():
        if name not in known.kinds:
            raise Invalid(f"{_title(schema)} has no attribute {quoted(name)}")
        if not attributes.fits(found, known.kinds[name]):
            kind = attributes.kind_of(found)
            actual = f", not {attributes.kind_name(kind)}" if kind else ""
            raise Invalid(f"attribute '{name}' must have type {attributes.kind_name(known.kinds[name])}{actual}")
    for name in known.required:
        validate(name in given, f"attribute '{name}' is required")


def _count(least: int, most: int, noun: str) -> str:
    if most > 1 << 30:
        return f"{least} or more {noun}s"
    return f"{least} to {most} {noun}s" if least < most else f"{least} {noun}{'s' * (least != 1)}"


def check_values(schema: OpSchema, operands: Sequence[Attribute], results: Sequence[Attribute]) -> None:
    known = facts(schema)
    bound: dict[str, tuple[Parameter, str]] = {}
    for noun, found, formals, least, most in (
        ("input", operands, known.inputs, schema.min_input, schema.max_input),
        ("output", results, known.outputs, schema.min_output, schema.max_output),
    ):
        if len(found) < least or not all(isinstance(extra, NoneType) for extra in found[most:]):
            raise Invalid(f"{_title(schema)} has {_count(least, most, noun)}, not {len(found)}")
        for position, actual in enumerate(found[:most]):
            formal = formals[min(position, len(formals) - 1)]
            if isinstance(actual, NoneType):
                if noun == "input" and not formal.optional:
                    raise Invalid(f"input '{formal.name}' is required")
            elif (name := constraint_name(actual)) is not None:
                if name not in formal.allowed:
                    raise Invalid(f"{noun} '{formal.name}' of {_title(schema)} cannot be a {name}")
                first, expected = bound.setdefault(formal.variable, (formal, name))
                if formal.homogeneous and name != expected:
                    raise Invalid(f"{noun} '{formal.name}' is a {name}, but '{first.name}' is a {expected}")


def check_regions(op: Operation, op_type: str) -> None:
    for region in op.regions:
        end = region.block.last_op if len(region.blocks) == 1 else None
        if end is None or end.name != "onnx.Yield":
            raise Invalid("a subgraph must be one block that ends in onnx.Yield")
        arguments = len(region.block.args)
        yields = len(op.results)
        if op_type == "If":
            arguments = 0
        elif op_type == "Loop":
            arguments = max(len(op.operands), 2)
            yields = yields + 1
            validate(yields >= arguments - 1, "every loop-carried value needs an output")
        elif op_type == "SequenceMap" or (op_type == "Scan" and not op.name.endswith("V8")):
            arguments = len(op.operands)
        elif op_type == "Scan":
            arguments = len(op.operands) - 1
        else:
            continue
        validate(len(region.block.args) == arguments, f"its subgraph needs {_count(arguments, arguments, 'input')}")
        validate(len(end.operands) == yields, f"its subgraph needs {_count(yields, yields, 'output')}")
