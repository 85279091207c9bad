"""Networks as terms that are numbered so that equal numbers mean the same computation, in either network."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import ml_dtypes
import numpy as np
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Block, Operation, SSAValue

from unspool.dialects import onnx
from unspool.dialects.core import dims, elements, provenance, signature
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import Refusal, UnspoolError, quoted
from unspool.dialects.onnx import bookkeeping as kept
from unspool.dialects.onnx.forms import NEWEST
from unspool.inspection.comparison.spellings import Weight, spell
from unspool.passes.analysis.shapes import yielded
from unspool.passes.onnx_rewrites import duplicates
from unspool.passes.onnx_rewrites.nodes import Node, Value
from unspool.passes.onnx_rewrites.rewriter import OnnxRewriter
from unspool.passes.onnx_rewrites.simplify import simplify

if TYPE_CHECKING:
    from unspool.dialects.onnx.attributes import AttributeValues

COMMUTATIVE = duplicates.COMMUTATIVE | {"Sum", "Mean", "Min", "Max"}
_ROUNDINGS = 8  # folding a batch norm rounds about half as often, in each of the two files
_SAMPLE = 16


class Network:
    """A model with its clumsy spellings undone, at the newest opset that it can be brought to."""

    def __init__(self, module: ModuleOp) -> None:
        self.module = module
        self.stored = {op for op in module.walk() if isinstance(op, onnx.ConstantOp)}
        """The constants that are in the file, as opposed to computed from those."""
        # First exactly as `optimize` does, so that a file and its optimised form continue from the same graph.
        simplify(module)
        with suppress(UnspoolError):
            onnx.raise_opset(module.clone(), NEWEST[""])  # a failure would leave the module half converted
            onnx.raise_opset(module, NEWEST[""])
        # Another optimiser may have folded what unspool leaves alone for the sake of the file's size.
        simplify(module, for_comparison=True)
        self.function = signature.main_function(module)
        self.inputs = signature.inputs(self.function)
        self.outputs = signature.outputs(self.function)


@dataclass(eq=False)
class Term:
    kind: str
    label: str
    number: int
    leaves: int
    """A bit for each weight and input that it depends on, by which the likelier of two partners is told."""
    attributes: AttributeValues = field(default_factory=dict)
    operands: list[Term] = field(default_factory=list)
    array: Array | None = None
    is_stored: bool = False


def mismatches(a: Array, b: Array, exact: bool) -> Array:
    """Where two arrays of one type and shape differ; unless `exact`, by more than the rounding of a few operations."""
    if not elements.is_float(a.dtype) or elements.is_narrow(a.dtype):
        return np.asarray((a != b) & ((a == a) | (b == b)))
    wide = a.dtype if a.itemsize >= 4 else np.float32
    x = a.astype(wide, copy=False)
    y = b.astype(wide, copy=False)
    slack = 0.0
    if not exact:
        slack = _ROUNDINGS * float(ml_dtypes.finfo(a.dtype).eps) / (1 if a.itemsize >= 4 else 4)
    # A folded bias is a difference, whose error is relative to its terms.
    floor = slack * np.abs(x[np.isfinite(x)]).max(initial=0) if slack and a.ndim == 1 else 0
    with np.errstate(all="ignore"):
        return np.asarray(~np.isclose(x, y, rtol=slack, atol=floor, equal_nan=True))


def _are_close(a: Array, b: Array, exact: bool) -> bool:
    corner = (0,) * (a.ndim - 1) + (slice(_SAMPLE),)
    if a.ndim > 1 and a.size and mismatches(a[corner], b[corner], exact).any():
        return False
    return bool(np.array_equal(a, b)) or not mismatches(a, b, exact).any()


def _hashable(value: object) -> Hashable:
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, repr(value.tolist()) if value.dtype == object else value.tobytes()
    if isinstance(value, tuple):
        return tuple(map(_hashable, value))
    return value if isinstance(value, int | str | bytes) else repr(value)


class Numbering:
    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._weights: dict[Hashable, list[Term]] = defaultdict(list)

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def leaf(self, kind: str, label: str, key: Hashable) -> Term:
        number = self._number((kind, key))
        return Term(kind, label, number, 1 << number)

    def weight(self, array: Array, label: str, is_stored: bool) -> Term:
        peers = self._weights[array.dtype, array.shape]
        close = (p for p in peers if p.array is not None and _are_close(p.array, array, is_stored and p.is_stored))
        twin = next(close, None)
        number = twin.number if twin else self._number(object())
        term = Term("weight", label, number, 1 << number, array=array, is_stored=is_stored)
        peers += [] if twin else [term]
        return term

    def node(self, kind: str, label: str, attributes: AttributeValues, operands: list[Term]) -> Term:
        numbers = [operand.number for operand in operands]
        leaves = 0
        for operand in operands:
            leaves |= operand.leaves
        spelled = frozenset((name, _hashable(value)) for name, value in attributes.items())
        number = self._number((kind, spelled, tuple(sorted(numbers) if kind in COMMUTATIVE else numbers)))
        return Term(kind, label, number, leaves, attributes, operands)

    def outputs(self, network: Network, order: Sequence[int]) -> list[Term]:
        """The terms of a network's outputs, where `order` lists its inputs as they are paired with the other's."""
        return _Reader(self, network).read(order)


class _Reader:
    def __init__(self, numbering: Numbering, network: Network) -> None:
        self._numbering = numbering
        self._network = network
        self._terms: dict[SSAValue, Term] = {}

    def read(self, order: Sequence[int]) -> list[Term]:
        function = self._network.function
        named = set[dims.Symbol]()
        viewer = OnnxRewriter(function, onnx.opsets(function))
        with viewer.active():
            for rank, position in enumerate(order):
                argument = function.args[position]
                label = f"input {quoted(self._network.inputs[position].name)}"
                self._terms[argument] = self._numbering.leaf("input", label, rank)
                with suppress(Refusal):
                    for axis, size in enumerate(Value(argument).shape if isinstance(argument.type, TensorType) else ()):
                        for symbol in dims.symbols(size) - named:
                            symbol.name = f"input{rank}.{axis}"
                            named.add(symbol)
            return self._block(function.body.block, 0)

    def _block(self, block: Block, depth: int) -> list[Term]:
        for position, argument in enumerate(block.args if depth else ()):
            self._terms[argument] = self._numbering.leaf("argument", f"subgraph input {position}", (depth, position))
        for op in block.ops:
            if isinstance(op, onnx.OnnxOp) and not isinstance(op, onnx.ConstantOp):
                self._node(op, depth)
        return [self._operand(Value(value)) for value in yielded(block)]

    def _node(self, op: onnx.OnnxOp, depth: int) -> None:
        spelling = spell(Node(op))
        label = _describe(op)
        operands = [self._operand(operand) for operand in spelling.operands]
        for name, region in zip(op.graph_names, op.regions):
            operands.append(self._numbering.node(name, f"{name} of {label}", {}, self._block(region.block, depth + 1)))
        first = self._terms[op.results[0]] = self._numbering.node(
            spelling.op_type, label, spelling.attributes, operands
        )
        for position, result in enumerate(op.results[1:], start=1):
            self._terms[result] = self._numbering.node(
                f"output {position}", f"output {position} of {label}", {}, [first]
            )

    def _operand(self, operand: Value | Weight | None) -> Term:
        if operand is None:
            return self._numbering.leaf("nothing", "an omitted input", None)
        if isinstance(operand, Weight):
            return self._weight(operand.value.ssa, operand.array)
        if operand.ssa not in self._terms:
            self._terms[operand.ssa] = self._weight(operand.ssa, operand.constant("an operand"))
        return self._terms[operand.ssa]

    def _weight(self, value: SSAValue, array: Array) -> Term:
        op = value.owner
        assert isinstance(op, Operation)
        names = kept.strings_in(op.attributes.get(kept.OUTPUTS))
        label = f"weight {quoted(names[0])}" if names else "a constant"
        return self._numbering.weight(array, label, op in self._network.stored)


def _describe(op: onnx.OnnxOp) -> str:
    origins = provenance.origins(op.location)
    return f"{quoted(op.op_type)[1:-1]} " + (quoted(origins[-1].name) if origins else f"at {provenance.describe(op)}")
