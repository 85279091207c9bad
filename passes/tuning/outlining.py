"""Replaces a scheduled region by a call. Regions that are equal but for their inputs share one function."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import count

from xdsl.dialects import arith, bufferization, func, memref, scf
from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr, SymbolRefAttr, UnitAttr, i1
from xdsl.ir import Attribute, Block, Region, SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import INDEX, Builder
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.drivers.dead_code import erase, remove_dead_code
from unspool.passes.targets.attribute import target_of
from unspool.passes.torch_to_linalg.structured import LinalgBuilder
from unspool.passes.tuning.buffers import Buffer, allocate, flattened
from unspool.passes.tuning.evaluation import Frame
from unspool.passes.tuning.indexing import Indexing, is_tensor
from unspool.passes.tuning.kernels import captured, constant_array, has_seven_bits

KIND = "unspool.kind"


def _buffer_type(value: SSAValue, shape: Shape) -> Attribute:
    return elements.memref_type(elements.element_of(value.type), value.type.get_shape() or shape)  # type: ignore[attr-defined]


class Outliner:
    def __init__(self, module: ModuleOp, function: func.FuncOp) -> None:
        self.module, self.function, self.target = module, function, target_of(module)
        self.analysis, self.builder = Analysis(function), LinalgBuilder()
        self.indexing = Indexing(self.analysis)
        self._functions: dict[Hashable, func.FuncOp] = {}
        self._names = {op.sym_name.data for op in module.ops if isinstance(op, func.FuncOp)}

    def outline(
        self, op: scf.ExecuteRegionOp, kind: str, emit: Callable[[Frame], None], extra: Sequence[SSAValue] = ()
    ) -> None:
        """`emit` builds the function's body. `extra` are tensors that it needs beside the region's own inputs."""
        outside = [*captured(op), *extra]
        tensors = [*filter(is_tensor, outside), *op.results]
        sizes = {value: self.analysis.size(value) for value in outside if value.type in (INDEX, i1)}
        others = [value for value in outside if not is_tensor(value) and value not in sizes]
        literals = {v: v.owner.value for v in others if isinstance(v.owner, arith.ConstantOp)}
        scalars = [value for value in others if value not in literals]
        shapes = [self.analysis.shape(value) for value in tensors]
        inner = [self.analysis.shape(v) for nested in op.walk() for v in nested.results if is_tensor(v)]
        symbols = dims.symbols(*sizes.values(), *(size for shape in (*shapes, *inner) for size in shape))
        unknowns = sorted(symbols, key=lambda symbol: symbol.serial)

        key = (kind, _structure(op, {**sizes, **literals}, [*tensors, *scalars]), tuple(shapes), tuple(inner))
        if key not in self._functions:
            types = [*map(_buffer_type, tensors, shapes), *(v.type for v in scalars), *[INDEX] * len(unknowns)]
            block = Block(arg_types=types)
            with Builder(block) as builder:
                builder.location = op.location
                builder.sources = dict(zip(unknowns, block.args[len(types) - len(unknowns) :]))
                for symbol, argument in builder.sources.items():
                    argument.name_hint = symbol.name if symbol.name.isidentifier() and symbol.name.isascii() else None
                buffers = {v: Buffer(flattened(a, dims.product(s)), s) for v, a, s in zip(tensors, block.args, shapes)}
                known = {value: builder.constant(attribute) for value, attribute in literals.items()}
                emit(Frame(self.target, buffers, {**sizes, **known, **dict(zip(scalars, block.args[len(tensors) :]))}))
                builder.emit(func.ReturnOp, ())
            self._functions[key] = self._define(kind, block, op)
        with self.builder:
            self.builder.before(op)
            self._call(op, self._functions[key], tensors, [*scalars, *self.builder.indices([s.dim for s in unknowns])])

    def _define(self, kind: str, block: Block, op: scf.ExecuteRegionOp) -> func.FuncOp:
        name = next(name for number in count() if (name := f"{kind}_{number}") not in self._names)
        self._names.add(name)
        defined = func.FuncOp(name, FunctionType.from_lists(block.arg_types, []), Region(block), "private")
        defined.attributes[KIND], defined.location = StringAttr(kind), op.location
        remove_dead_code(defined)
        self.module.body.block.add_op(defined)
        return defined

    def _call(
        self, op: scf.ExecuteRegionOp, callee: func.FuncOp, tensors: list[SSAValue], rest: list[SSAValue]
    ) -> None:
        builder, types = self.builder, callee.function_type.inputs.data
        inputs = [
            builder.value(bufferization.ToBufferOp, (value,), of_type, read_only=UnitAttr())
            for value, of_type in zip(tensors[: -len(op.results)], types)
        ]
        outputs = [self._allocate(result) for result in op.results]
        builder.emit(func.CallOp, [*inputs, *outputs, *rest], callee=SymbolRefAttr(callee.sym_name))
        for result, output in zip(op.results, outputs):
            new = builder.value(
                bufferization.ToTensorOp, (output,), result.type, restrict=UnitAttr(), writable=UnitAttr()
            )
            old = self.analysis.tensor(result)
            self.analysis.record(new, Tensor(old.dtype, old.shape, new))
            result.replace_all_uses_with(new)
        erase(op)

    def _allocate(self, result: SSAValue) -> SSAValue:
        buffer = allocate(elements.element_of(result.type), shape := self.analysis.shape(result))
        wanted = _buffer_type(result, shape)
        return buffer if buffer.type == wanted else self.builder.value(memref.CastOp, (buffer,), wanted)


def _structure(
    op: scf.ExecuteRegionOp, known: Mapping[SSAValue, Dim | Attribute], given: Sequence[SSAValue]
) -> Hashable:
    """Everything about a region that its code depends on."""
    numbers = {value: number for number, value in enumerate(given)}
    parts: list[Hashable] = [(value.type, constant_array(value) is None, has_seven_bits(value)) for value in given]
    for inner in op.walk():
        operands = tuple(("known", known[v]) if v in known else numbers.get(v) for v in inner.operands)
        parts.append((inner.name, tuple(inner.properties.items()), operands, tuple(inner.result_types)))
        for value in (*inner.results, *(v for region in inner.regions for v in region.block.args)):
            numbers.setdefault(value, len(numbers))
    return tuple(parts)
