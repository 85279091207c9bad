"""The table of lowerings, and how a node's inputs and attributes are bound to a lowering's parameters."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from xdsl.dialects.builtin import NoneType
from xdsl.ir import Block, Operation, SSAValue

from unspool.dialects import onnx, torch
from unspool.dialects.core import elements, provenance, signature
from unspool.dialects.core.errors import Refusal, quoted, require, validate
from unspool.dialects.core.kept import KEPT
from unspool.passes.onnx_to_torch import strings
from unspool.passes.onnx_to_torch.kept_nodes import lower_kept
from unspool.passes.rewriting import extensions

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_Function = TypeVar("_Function", bound=Callable[..., object])
Lookup = Callable[[SSAValue], Any]
# A hint for in-place execution in the first opsets, which changes no result.
_IGNORED_ATTRIBUTES = {"consumed_inputs"}
_USUAL_FAMILIES = (
    *("arithmetic", "activation", "shapes", "movement", "matmul", "convolution", "pooling", "normalization"),
    *("reduction", "casts", "indexing", "ranges", "quantization", "integer_products", "padding", "resize"),
)


@dataclass(frozen=True)
class Node:
    """What a lowering may ask about its node, through a keyword parameter named `node`."""

    op: onnx.OnnxOp
    lookup: Lookup

    @property
    def version(self) -> int:
        """The opset in which the node's schema last changed."""
        return self.op.version

    @property
    def outputs(self) -> int:
        return len(self.op.results)

    def wants(self, output: int) -> bool:
        """Whether the node has this optional output."""
        return output < self.outputs and not isinstance(self.op.results[output].type, NoneType)

    def declared_dtype(self, output: int) -> elements.DType:
        """The element type that ONNX's inference gives an output, or the tensors in it."""
        found = strings.as_numbers(self.op.results[output].type)
        return elements.dtype_of(getattr(found, "element", found))

    def reads_strings(self, position: int = 0) -> bool:
        """Whether the i64 of an input are the numbers of strings."""
        return strings.is_text(self.op.operands[position].type)

    def shares_memory(self, *, output: int, input: int) -> bool:
        """Whether the model's caller has given one buffer for this output and this input."""
        return self.wants(output) and signature.is_written_over(self.op.results[output], self.op.operands[input])

    def graph(self, attribute: str) -> Callable[..., list[Any]]:
        """A subgraph as a function: calling it lowers its nodes, at the builder's position."""
        return lambda *arguments: lower_block(self.op.graph(attribute), arguments, self.lookup)


@dataclass(frozen=True)
class Lowering:
    function: Callable[..., object]
    since: int
    is_extension: bool = False

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())

    def __call__(self, node: Node, inputs: Sequence[object]) -> Any:
        attributes = node.op.python_attributes()
        given = list(inputs)
        positional: list[object] = []
        keywords: dict[str, object] = {}
        for parameter in self.parameters:
            if parameter.kind is parameter.VAR_POSITIONAL:
                positional = positional + given
                given = []
            elif parameter.kind is parameter.VAR_KEYWORD:
                keywords = keywords | attributes
                attributes = {}
            elif parameter.kind is parameter.KEYWORD_ONLY:
                default = None if parameter.default is parameter.empty else parameter.default
                keywords[parameter.name] = node if parameter.name == "node" else attributes.pop(parameter.name, default)
            elif parameter.name in attributes:
                positional.append(_as_input(attributes.pop(parameter.name)))
            else:
                positional.append(given.pop(0) if given else None)
                missing = positional[-1] is None and parameter.default is parameter.empty
                validate(not missing or "None" in str(parameter.annotation), f"input '{parameter.name}' is missing")
        require(all(extra is None for extra in given), f"{len(inputs)} inputs are more than its lowering takes")
        unused = sorted(attributes.keys() & node.op.node_attributes().keys() - _IGNORED_ATTRIBUTES)
        require(not unused, f"the attributes {unused} are not supported")
        return self.function(*positional, **keywords)


def _as_input(attribute: ArrayLike) -> torch.Tensor:
    """Many inputs were attributes in early opsets."""
    array = np.asarray(attribute)
    if not array.size:
        return torch.constant(array, elements.INT64)
    return torch.constant(array, np.float32 if array.dtype == float else None)


LOWERINGS: dict[tuple[str, str], list[Lowering]] = {}


def lowers(*op_types: str, domain: str = "", since: int = 1) -> Callable[[_Function], _Function]:
    """Register unspool's own lowering for the versions of these ops from `since` on, up to the next one's.

    Its parameters are bound as `unspool.lowers` describes. All lowerings of one op stand in one file.
    """

    def register(function: _Function) -> _Function:
        for op_type in op_types:
            versions = LOWERINGS.setdefault((domain, op_type), [])
            assert all(other.since != since for other in versions), f"{op_type} has two lowerings for one opset"
            versions.append(Lowering(function, since))
            versions.sort(key=lambda lowering: -lowering.since)
        return function

    return register


@cache
def families() -> list[str]:
    """The modules that have lowerings, those that most models need first."""
    folders = [importlib.import_module(f"{__package__}.{name}") for name in ("ops", "contrib", "ml")]
    found = [
        module.name for folder in folders for module in pkgutil.iter_modules(folder.__path__, f"{folder.__name__}.")
    ]
    return list(dict.fromkeys([*(f"{__package__}.ops.{name}" for name in _USUAL_FAMILIES), *found]))


@cache
def _own_lowerings(domain: str, op_type: str) -> Sequence[Lowering]:
    for family in families():
        importlib.import_module(family)
        if (domain, op_type) in LOWERINGS:
            # Another thread may be in the middle of the file that has it.
            importlib.import_module(getattr(LOWERINGS[domain, op_type][0].function, "__module__", family))
            return LOWERINGS[domain, op_type]
    return ()


def find_lowering(op: onnx.OnnxOp) -> Lowering | None:
    for function, since in extensions.lowerings(op.domain, op.op_type):
        if since <= op.version:
            return Lowering(function, since, is_extension=True)
    return next((found for found in _own_lowerings(op.domain, op.op_type) if found.since <= op.version), None)


def can_lower(op: onnx.OnnxOp) -> bool:
    schema = op.schema
    has_body = schema is not None and (schema.has_function or schema.has_context_dependent_function)  # type: ignore[attr-defined]
    return has_body or find_lowering(op) is not None


def lower_op(op: Operation, lookup: Lookup) -> Sequence[Any]:
    """Build what one op computes. An op with no lowering of its own is expanded, if its schema has a body."""
    if isinstance(op, onnx.NoValueOp):
        return [None]
    if isinstance(op, onnx.ConstantOp):
        array = op.array
        if array.dtype == object:
            return [torch.constant(strings.numbered(array))]
        elements.element_type(array.dtype)
        return [torch.constant(array)]
    require(isinstance(op, onnx.OnnxOp), f"{op.name} cannot stand in an ONNX subgraph")
    assert isinstance(op, onnx.OnnxOp)
    is_kept = KEPT in op.attributes
    require(is_kept or can_lower(op), "this op is not supported")
    inputs = [None if value is None else lookup(value) for value in op.inputs]
    if is_kept:
        require(not any(map(strings.is_text, (*op.operand_types, *op.result_types))), "an op on strings cannot be kept")
        return lower_kept(op, inputs, lambda: _lower_node(op, inputs, lookup))
    return _lower_node(op, inputs, lookup)


def _lower_node(op: onnx.OnnxOp, inputs: Sequence[object], lookup: Lookup) -> Sequence[object]:
    require(can_lower(op), "this op is not supported")
    if (lowering := find_lowering(op)) is None:
        return expand_function(Node(op, lookup), inputs)
    results = lowering(Node(op, lookup), inputs)
    results = results if isinstance(results, tuple | list) else (results,)
    results = [*results, *[None] * (len(op.results) - len(results))][: len(op.results)]
    if lowering.is_extension:
        _check_results(op, results)
    return results


def _check_results(op: onnx.OnnxOp, results: Sequence[object]) -> None:
    for position, (old, new) in enumerate(zip(op.results, results)):
        is_valid = isinstance(new, torch.Tensor) or (new is None and old.first_use is None)
        require(is_valid, f"its lowering must return a Tensor for output {position}, not {type(new).__name__}")


def expand_function(node: Node, inputs: Sequence[object]) -> list[object]:
    """Lower the function body that the node's schema gives for these inputs."""
    types = [torch.type_of(x) if isinstance(x, torch.Tensor) else v.type for x, v in zip(inputs, node.op.operands)]
    body = onnx.function_body(node.op, types)
    require(body is not None, "this op is not supported for these inputs")
    assert body is not None
    return lower_block(body, inputs, node.lookup)


def lower_block(block: Block, arguments: Sequence[object], outer: Lookup) -> list[Any]:
    """Build what a subgraph computes, and return its outputs."""
    lookup = lower_ops(block, arguments, outer)
    assert block.last_op is not None
    return [lookup(value) for value in block.last_op.operands]


def lower_ops(block: Block, arguments: Sequence[object], outer: Lookup) -> Lookup:
    """Build what a subgraph computes, and return the way to each of its values."""
    validate(len(arguments) == len(block.args), f"a subgraph takes {len(block.args)} inputs, not {len(arguments)}")
    known: dict[SSAValue, object] = dict(zip(block.args, arguments))
    builder = torch.builder()
    location = builder.location

    def lookup(value: SSAValue) -> object:
        return known[value] if value in known else outer(value)

    *body, _ = block.ops
    for op in body:
        builder.location = op.location if block.parent else location
        try:
            known.update(zip(op.results, lower_op(op, lookup)))
        except Refusal as refusal:
            refusal.args = (f"in {describe_node(op) if block.parent else op.name}: {refusal}",)
            raise
        finally:
            builder.location = location
    return lookup


def describe_node(op: Operation) -> str:
    """A node's name, op and opset, for a message."""
    if not isinstance(op, onnx.OnnxOp):
        return provenance.describe(op)
    versions: Mapping[str, int] = onnx.opsets(op)
    op_type = f"{op.domain}.{op.op_type}" if op.domain else op.op_type
    kind = f"{quoted(op_type)[1:-1]}, opset {versions.get(op.domain, op.version)}"
    names = provenance.origins(op.location)
    if not names:
        return f"{provenance.describe(op)} ({kind})"
    return f"node {quoted(names[-1].name)} ({kind}){provenance.source_line(op.location)}"
