"""The shape analysis: every dimension as a constant or an expression over the inputs' named sizes.

It reads `torch` ops through their shape rules, `onnx` ops by tracing their lowerings (see `onnx_to_torch.tracing`),
and upstream ops through the rules below. Whatever it cannot follow becomes a new symbol.
"""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import TypeAlias

import numpy as np
from xdsl.dialects import arith, bufferization, func, memref, scf, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    IntegerType,
    ShapedType,
    i1,
)
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.ops import BroadcastOp, ReduceOp
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from unspool.dialects import kernel, torch
from unspool.dialects.core import dims, elements, kept, signature
from unspool.dialects.core.builder import INDEX
from unspool.dialects.core.dims import Dim, Shape, Symbol
from unspool.dialects.core.errors import Refusal
from unspool.dialects.core.walking import block_arguments
from unspool.dialects.torch import Tensor
from unspool.dialects.torch.forms import Container
from unspool.passes.analysis.loop_sizes import Facts, Loop, Shapes, invariant_sizes

_WITHOUT_CONTENT = ("linalg.", "tensor.", "kernel.", "bufferization.", "memref.")


@dataclass(frozen=True)
class Shaped:
    """What is inferred of a value whose type says the rest. A size that is None is unknown."""

    shape: Sequence[Dim | None]


Fact: TypeAlias = Tensor | Dim | Container | Refusal
"""A `Tensor` for a shaped value, a `Dim` for an index or an i1, or the `Refusal` that says why nothing is known."""
Inferred: TypeAlias = Fact | Shaped | None


class Analysis:
    """Facts about the values of one function, worked out on demand and remembered."""

    def __init__(self, function: func.FuncOp) -> None:
        self.function = function
        self._facts: dict[SSAValue, Fact] = {}
        self._loops: dict[Operation, Shapes] = {}
        self._changing: set[tuple[SSAValue, int]] = set()
        self._kept: dict[str, func.FuncOp] | None = None
        self.named_sizes: dict[str, Symbol] = {}
        self.repeated_sizes: list[tuple[Symbol, SSAValue, int]] = []
        """Each input dimension that is taken to equal an earlier one of the same name."""
        for port, argument in zip(signature.inputs(function), function.args):
            if isinstance(argument.type, ShapedType):
                self.read_argument(port, argument)

    def read_argument(self, port: signature.Port, argument: SSAValue) -> Fact:
        """The fact about an argument of the function, whose named sizes are those of the other arguments."""
        try:
            dtype = port.dtype
        except Refusal as refusal:
            return self._facts.setdefault(argument, refusal)
        shape = list(torch.shape_of_type(argument))
        names = port.size_names
        for axis, size in enumerate(shape):
            if isinstance(symbol := dims.as_atom(size), Symbol):
                name = names.get(axis, "")
                symbol.name = name if signature.identifies_a_size(name) else f"{port.name}.{axis}"
                if signature.identifies_a_size(name) and self.named_sizes.setdefault(name, symbol) is not symbol:
                    self.repeated_sizes.append((self.named_sizes[name], argument, axis))
                    shape[axis] = self.named_sizes[name].dim
        self._facts[argument] = Tensor(dtype, shape, argument)
        return self._facts[argument]

    def record(self, value: SSAValue, fact: Tensor | Dim) -> None:
        """Tell the analysis about a value that a pass has just made."""
        self._facts[value] = fact

    def record_shape(self, value: SSAValue, shape: Sequence[Dim]) -> None:
        self._facts[value] = Tensor(elements.dtype_of(value.type), shape, value)

    def known(self, value: SSAValue) -> Fact | None:
        """The fact about `value`, if it has been worked out already."""
        return self._facts.get(value)

    def fact(self, value: SSAValue) -> Fact:
        if (known := self._facts.get(value)) is not None:
            return known
        # An explicit stack, because a chain of ops can be longer than Python's recursion limit.
        pending = [value]
        while pending:
            top = pending[-1]
            if top in self._facts:
                pending.pop()
            elif _type_says_all(top):
                self._facts[top] = self._merge_with_type(top, None)
            elif missing := [needed for needed in self._needs(top) if needed not in self._facts]:
                pending += reversed(missing)
            else:
                self._visit(top)
        return self._facts[value]

    def tensor(self, value: SSAValue) -> Tensor:
        found = self.fact(value)
        if not isinstance(found, Tensor):
            raise found if isinstance(found, Refusal) else Refusal(f"expected a tensor, not {value.type}")
        return found

    def shape(self, value: SSAValue) -> Shape:
        return self.tensor(value).shape

    def size(self, value: SSAValue) -> Dim:
        """An index or an i1 as an expression."""
        found = self.fact(value)
        if not isinstance(found, int | dims.Expr):
            raise Refusal(f"expected an index or an i1, not {value.type}")
        return found

    def pass_on(self, old: SSAValue, new: SSAValue) -> None:
        """`new` takes the place of `old`. Sizes that could only be found by asking `old` are found by asking it."""
        known = self._facts.get(old)
        if isinstance(known, Tensor):
            for symbol in own_symbols(known):
                symbol.source = new, symbol.source[1]
        elif isinstance(known, dims.Expr):
            for symbol in dims.symbols(known):
                symbol.source = new if symbol.source is old else symbol.source

    def forget_what_follows(self, value: SSAValue) -> list[Operation]:
        """Drop the facts that were worked out from `value`, which is about to be replaced. Returns their ops."""
        forgotten = []
        self._loops.clear()
        pending = [value]
        while pending:
            for use in pending.pop().uses:
                forgotten.append(use.operation)
                results = _depending_on(use.operation)
                pending += [result for result in results if result in self._facts]
                for result in results:
                    self._facts.pop(result, None)
        return forgotten

    def mixed(self, static: tuple[int, ...] | DenseArrayBase[IntegerType], dynamic: Sequence[SSAValue]) -> Shape:
        """A list of an upstream op, in which markers stand for index operands."""
        operands = iter(dynamic)
        entries = static if isinstance(static, tuple) else static.get_values()
        return tuple(self.size(next(operands)) if entry == DYNAMIC_INDEX else entry for entry in entries)

    def _needs(self, value: SSAValue) -> Iterator[SSAValue]:
        if isinstance(op := value.owner, Operation):
            yield from op.operands
            if isinstance(op, scf.IfOp | scf.ExecuteRegionOp | kernel.FusedOp | kernel.RowsOp):
                for region in op.regions:
                    yield from yielded(region.blocks[-1])
        elif isinstance(value, BlockArgument) and isinstance(parent := value.block.parent_op(), kernel.FusedOp):
            yield parent.operands[value.index]

    def _visit(self, value: SSAValue) -> None:
        owner = value.owner
        values = (value,) if isinstance(owner, Block) else owner.results
        try:
            found = self.infer_argument(value) if isinstance(owner, Block) else self.infer(owner)
        except Refusal:
            found = None
        for result, fact in zip(values, chain(torch.as_tuple(found), repeat(None))):
            self._facts.setdefault(result, self._merge_with_type(result, fact))

    def _merge_with_type(self, value: SSAValue, fact: Inferred) -> Fact:
        if value.type in (INDEX, i1):
            low, high = (0, 1) if value.type == i1 else (dims.INT64_MIN, dims.INT64_MAX)
            if isinstance(fact, int | dims.Expr) and not dims.is_too_deep(fact):
                return fact
            return Symbol("n", low, high, source=value).dim
        try:
            declared = torch.from_type(value)
        except Refusal as refusal:
            return refusal
        if not isinstance(fact, Tensor | Shaped) or len(fact.shape) != declared.rank:
            return declared
        shape = [_better_known(own, size) for own, size in zip(declared.shape, fact.shape)]
        return Tensor(declared.dtype, shape, value, fact.content if isinstance(fact, Tensor) else None)

    def infer_argument(self, argument: SSAValue) -> Inferred:
        assert isinstance(argument, BlockArgument)
        parent = argument.block.parent_op()
        if isinstance(parent, kernel.FusedOp):
            operand = parent.operands[argument.index]
            if not isinstance(operand.type, ShapedType):
                return self.size(operand) if operand.type in (INDEX, i1) else None
            return Shaped(kernel.in_order(self.shape(operand), kernel.inverse(parent.orders.inputs[argument.index])))
        return self._carried(parent, argument) if isinstance(parent, scf.ForOp | scf.WhileOp) else None

    def _carried(self, loop: scf.ForOp | scf.WhileOp, value: SSAValue) -> Shaped | None:
        if not isinstance(value.type, ShapedType):
            return None
        if loop not in self._loops:
            self._loops[loop] = invariant_sizes(loop, self.fact, self._supposing, self._changing)
        return Shaped(self._loops[loop][value]) if value in self._loops[loop] else None

    def _supposing(self, loop: Loop, carried: Shapes) -> Facts:
        trial = copy.copy(self)
        trial._facts = _Hypothetical(self, loop)
        trial._loops = {loop: carried}
        return trial.fact

    def infer(self, op: Operation) -> Inferred | tuple[Inferred, ...]:
        """What the op's results are, given its operands: one fact, a tuple of them, or None."""
        if isinstance(op, torch.TorchOp):
            with torch.Tracer() as tracer:
                arguments = op.arguments(self.tensor, self.size)
                is_kept = kept.KEPT in op.attributes  # and so is never folded
                return op.definition.rule(**arguments) if is_kept else tracer.apply(op.definition, arguments)
        if isinstance(op, scf.ForOp | scf.WhileOp):
            return tuple(self._carried(op, result) for result in op.results)
        if isinstance(op, torch.ExternalOp) or (isinstance(op, func.CallOp) and self._is_kept(op)):
            return self._infer_kept(op)
        updated = [destination(result) if isinstance(result.type, ShapedType) else None for result in op.results]
        if any(value is not None for value in updated):
            return tuple(None if value is None else Shaped(self.shape(value)) for value in updated)
        if len(op.results) == 1 and op.results[0].type in (INDEX, i1):
            return self._infer_size(op)
        return self._infer_shape(op)

    def _is_kept(self, call: func.CallOp) -> bool:
        if self._kept is None:
            self._kept = kept.declarations(self.function.parent_op() or self.function)
        return call.callee.string_value() in self._kept

    def _infer_kept(self, op: Operation) -> tuple[Shaped, ...] | None:
        """Its last operands are the unknown sizes of its results, unless the function decides those."""
        sizes = [value for value in op.operands if value.type == INDEX]
        shapes = [found.get_shape() for found in op.result_types if isinstance(found, ShapedType)]
        if len(sizes) != sum(shape.count(DYNAMIC_INDEX) for shape in shapes):
            return None
        given = map(self.size, sizes)
        return tuple(Shaped([next(given) if size == DYNAMIC_INDEX else size for size in shape]) for shape in shapes)

    def _infer_size(self, op: Operation) -> Dim | None:
        if isinstance(op, arith.ConstantOp) and isinstance(op.value, IntegerAttr):
            return op.value.value.data if op.result.type == INDEX else op.value.value.data & 1
        if isinstance(op, tensor.DimOp | memref.DimOp):
            axis = self.size(op.index)
            shape = self.shape(op.source)
            return shape[axis] if isinstance(axis, int) and 0 <= axis < len(shape) else None
        if isinstance(op, torch.ItemOp):
            vector = self.tensor(op.vector)
            return None if vector.content is None else vector.dims()[op.position.value.data]
        rule = size_rule(op)
        return rule(*map(self.size, op.operands)) if rule else None

    def _infer_shape(self, op: Operation) -> Inferred | tuple[Inferred, ...]:
        match op:
            case arith.ConstantOp() | torch.ConstantOp() if isinstance(op.value, DenseIntOrFPElementsAttr):
                return torch.constant(elements.array_of(op.value))
            case torch.FromSizesOp() | tensor.FromElementsOp() if all(v.type == INDEX for v in op.operands):
                content = np.array([self.size(value) for value in op.operands], object)
                return torch.sizes(content.reshape(op.result.type.get_shape()), elements.dtype_of(op.result.type))
            case tensor.EmptyOp() | memref.AllocOp() | memref.AllocaOp():
                return Shaped(self.mixed(op.results[0].type.get_shape(), op.operands))  # type: ignore[attr-defined]
            case memref.ViewOp():
                return Shaped(self.mixed(op.result.type.get_shape(), op.sizes))
            case tensor.CastOp() | memref.CastOp() | bufferization.ToTensorOp() | bufferization.ToBufferOp():
                return Shaped(self.shape(op.operands[0]))
            case tensor.ExtractSliceOp() | memref.ReinterpretCastOp():
                return Shaped(self.mixed(op.static_sizes, op.sizes))
            case tensor.ExpandShapeOp():
                return Shaped(self.mixed(op.static_output_shape, op.dynamic_output_shape))
            case tensor.CollapseShapeOp() | memref.CollapseShapeOp():
                source = self.shape(op.src)
                return Shaped([dims.product(source[a.value.data] for a in group) for group in op.reassociation])
            case tensor.ReshapeOp() if self.tensor(op.shape).content is not None:
                return Shaped(self.tensor(op.shape).dims())
            case tensor.PadOp():
                low = self.mixed(op.static_low, op.low)
                high = self.mixed(op.static_high, op.high)
                return Shaped([dims.total(parts) for parts in zip(self.shape(op.source), low, high)])
            case tensor.ConcatOp():
                shapes = [self.shape(value) for value in op.inputs]
                axis = op.dim.value.data
                return Shaped(torch.replaced(shapes[0], axis, dims.total(shape[axis] for shape in shapes)))
            case kernel.FusedOp():
                inner = [_known_outside(self.shape(value), op) for value in yielded(op.body.block)]
                return tuple(Shaped(kernel.in_order(*pair)) for pair in zip(inner, op.orders.results))
            case scf.IfOp() | scf.ExecuteRegionOp() | kernel.RowsOp():
                branches = zip(*(yielded(region.blocks[-1]) for region in op.regions))
                return tuple(self._joined(op, values) for values in branches)
        return None

    def _joined(self, op: Operation, values: Sequence[SSAValue]) -> Shaped | None:
        facts = [fact for fact in map(self.fact, values) if isinstance(fact, Tensor)]
        if len(facts) < len(values):
            return None
        agreed = [
            sizes[0] if len(set(sizes)) == 1 and is_known_outside(sizes[0], op) else None
            for sizes in zip(*(fact.shape for fact in facts))
        ]
        return Shaped(agreed)


class _Hypothetical(dict[SSAValue, Fact]):
    """Facts about a loop's inside, which are thrown away. What lies outside is asked of the real analysis."""

    def __init__(self, outer: Analysis, loop: Operation) -> None:
        self.outer = outer
        self.inside: set[SSAValue] = {result for op in loop.walk() for result in op.results}
        self.inside.update(argument for op in loop.walk() for argument in block_arguments(op))

    def __contains__(self, value: object) -> bool:
        return value not in self.inside or super().__contains__(value)

    def __missing__(self, value: SSAValue) -> Fact:
        return self.outer.fact(value)


def _depending_on(reader: Operation) -> list[SSAValue]:
    """The values whose facts follow directly from what an op reads."""
    op = reader if reader.results else reader.parent_op()
    if op is None or isinstance(op, func.FuncOp):
        return []
    return [*op.results, *block_arguments(op)]


def _known_outside(shape: Shape, op: Operation) -> list[Dim | None]:
    return [size if is_known_outside(size, op) else None for size in shape]


def _better_known(declared: Dim, inferred: Dim | None) -> Dim:
    if isinstance(declared, int) or inferred is None or dims.is_too_deep(inferred):
        return declared
    return inferred


def is_known_outside(size: Dim, op: Operation) -> bool:
    """Whether `size` depends on nothing that `op` defines in its regions."""
    sources = (s.source[0] if isinstance(s.source, tuple) else s.source for s in dims.symbols(size))
    return not any(source is not None and op.is_ancestor(source.owner) for source in sources)


def own_symbols(x: Tensor) -> list[Symbol]:
    """The sizes of `x` that can only be found by asking `x` itself."""
    sourced = (symbol for symbol in dims.symbols(*x.shape) if isinstance(symbol.source, tuple))
    return [symbol for symbol in sourced if symbol.source[0] is x.value]


def yielded(block: Block) -> Sequence[SSAValue]:
    return block.last_op.operands if block.last_op else ()


def destination(value: SSAValue) -> SSAValue | None:
    """The tensor that `value` is an updated version of, if its op is in destination-passing style."""
    op = value.owner
    if isinstance(op, BroadcastOp | ReduceOp):
        return op.init
    if isinstance(op, tensor.InsertOp | tensor.InsertSliceOp):
        return op.dest
    if isinstance(op, LinalgStructuredOperation):
        return op.outputs[value.index]  # type: ignore[attr-defined]
    if isinstance(op, scf.ForOp):
        position = value.index  # type: ignore[attr-defined]
        inner: SSAValue | None = yielded(op.body.block)[position]
        while inner is not None and inner is not op.body.block.args[position + 1]:
            inner = destination(inner)
        return None if inner is None else op.iter_args[position]
    return None


def _type_says_all(value: SSAValue) -> bool:
    """Whether the shape is static, and comes from an op whose elements the analysis never follows."""
    name = getattr(value.owner, "name", "")
    if not name.startswith(_WITHOUT_CONTENT) or name == "tensor.from_elements":
        return False
    return isinstance(value.type, ShapedType) and DYNAMIC_INDEX not in value.type.get_shape()


def size_rule(op: Operation) -> Callable[..., Dim | None] | None:
    """An op on indices and conditions as a function of expressions, which may decline."""
    if not op.operands or any(value.type not in (INDEX, i1) for value in op.operands):
        return None
    return integer_rule(op)


def integer_rule(op: Operation) -> Callable[..., Dim | None] | None:
    """The same for integers of any type, which the caller knows not to wrap."""
    if isinstance(op, arith.SelectOp):
        return dims.where
    if op.operands[0].type == i1:
        return _LOGIC.get(type(op))
    if isinstance(op, arith.CmpiOp):
        return _COMPARISONS.get(arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data])
    return _ARITHMETIC.get(type(op))


def _floor_division(a: Dim, b: Dim) -> Dim | None:
    return a // b if dims.bounds(b)[0] > 0 else None


def _unsigned_division(a: Dim, b: Dim) -> Dim | None:
    return _floor_division(a, b) if dims.bounds(a)[0] >= 0 else None


_ARITHMETIC: dict[type[Operation], Callable[..., Dim | None]] = {
    arith.AddiOp: operator.add,
    arith.SubiOp: operator.sub,
    arith.MuliOp: operator.mul,
    arith.MinSIOp: dims.minimum,
    arith.MaxSIOp: dims.maximum,
    arith.FloorDivSIOp: _floor_division,
    arith.DivUIOp: _unsigned_division,
}
_LOGIC: dict[type[Operation], Callable[..., Dim | None]] = {
    arith.AndIOp: dims.all_of,
    arith.OrIOp: dims.any_of,
    arith.XOrIOp: lambda a, b: dims.where(b, dims.negate(a), a),
}
_COMPARISONS: dict[str, Callable[..., Dim | None]] = {
    "eq": dims.equal,
    "ne": lambda a, b: dims.negate(dims.equal(a, b)),
    "sge": dims.at_least,
    "sle": lambda a, b: dims.at_least(b, a),
    "slt": dims.less,
    "sgt": lambda a, b: dims.less(b, a),
}
