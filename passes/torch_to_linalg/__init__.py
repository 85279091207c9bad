"""The conversion from `torch` to upstream dialects on tensors. A file here lowers one family of ops."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects import torch
from unspool.dialects.core import dims, elements, kept, provenance, signature
from unspool.dialects.core.builder import INDEX
from unspool.dialects.core.errors import Diagnostic, Refusal, quoted
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis, own_symbols
from unspool.passes.linalg_builder.structured import LinalgBuilder
from unspool.passes.rewriting.context import analysis_of
from unspool.passes.rewriting.conversion import Conversion, converting, functions, rejection, stored_type
from unspool.passes.rewriting.keeping import Declarations
from unspool.passes.torch_to_linalg.attention import flushing_decomposition
from unspool.passes.torch_to_linalg.entropy import declare_sources

for _family in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_family.name}")

_CLAIMED = ("torch.", "onnx.")


class _ToLinalg(Conversion):
    def __init__(self, function: func.FuncOp, declarations: Declarations, analysis: Analysis) -> None:
        super().__init__(function, LinalgBuilder(), analysis)
        self._declarations = declarations
        self._store(function.body.block.args)

    def run(self) -> None:
        ports = zip(self.function.args, signature.inputs(self.function))
        names: dict[SSAValue, str] = {argument: port.name for argument, port in ports}
        with self.builder:
            self.builder.before(next(iter(self.function.body.block.ops)))
            for symbol, argument, axis in self.analysis.repeated_sizes:
                actual = dims.Symbol(symbol.name, source=(argument, axis)).dim
                self.builder.location = provenance.node_location(names[argument], "input")
                reason = f"size {quoted(symbol.name)} differs from that of {quoted(names[symbol.source[0]])}"
                self.builder.check(dims.equal(actual, symbol.dim), reason)
        super().run()

    def _store(self, values: Sequence[SSAValue]) -> None:
        """Give values that stay their signless types, and remember how to read them."""
        for value in values:
            if isinstance(value.type, TensorType) and isinstance(found := self.analysis.fact(value), Tensor):
                self.translated[value] = found
                value._type = stored_type(value.type)

    def claims(self, op: Operation) -> bool:
        return op.name.startswith(_CLAIMED)

    def convert_block(self, block: Block) -> None:
        self._store(block.args)
        super().convert_block(block)

    def _keep(self, op: Operation) -> None:
        super()._keep(op)
        self._store(op.results)

    def refused(self, op: Operation) -> None:
        self._store(op.results)

    def translate(self, op: Operation) -> Sequence[Tensor]:
        results = self._lower(op)
        for old, new in zip(op.results, results):
            if isinstance(known := self.analysis.known(old), Tensor) and own_symbols(known):
                self.analysis.pass_on(old, new.value)
        return results

    def _lower(self, op: Operation) -> Sequence[Tensor]:
        match op:
            case torch.TorchOp() if kept.KEPT in op.attributes:
                return self._call_composite(op)
            case torch.ExternalOp():
                return self._call_external(op)
            case torch.TorchOp():
                arguments = op.arguments(self.lookup, self.analysis.size)
                assert isinstance(self.builder, LinalgBuilder)
                return self.builder.apply_as(op.definition, arguments, flushing_decomposition(op))
            case torch.ConstantOp():
                return [torch.constant(elements.array_of(op.value))]
            case torch.FromSizesOp():
                entries = np.array([self.analysis.size(size) for size in op.sizes], object)
                return [torch.sizes(entries.reshape(op.result.type.get_shape()), elements.dtype_of(op.result.type))]
            case torch.ItemOp():
                vector = self.lookup(op.vector)
                position = op.position.value.data
                item = vector.dims()[position] if vector.content is not None else self.builder.item(vector, position)
                value = self.builder.index(item)
                self.analysis.pass_on(op.result, value)
                op.result.replace_all_uses_with(value)
                self.analysis.record(value, item)
                return ()
        raise Refusal("it is not a torch op; run convert-onnx-to-torch first")

    def _call_composite(self, op: torch.TorchOp) -> list[Tensor]:
        definition = op.definition
        arguments = op.arguments(self.lookup, self.analysis.size)
        y = definition.rule(**arguments)
        attributes = {own.name: arguments[own.name] for own in definition.attributes}
        defaults = {own.name: own.default for own in definition.attributes if not own.required}
        description = kept.description(definition.name, attributes, defaults, omitted=[])
        inputs = list(definition.tensors(arguments))
        (value,) = self._declarations.call(description, inputs, self.builder.dynamic(y.shape), [y])
        return [Tensor(y.dtype, y.shape, value)]

    def _call_external(self, op: torch.ExternalOp) -> list[Tensor]:
        inputs = [self.lookup(value) for value in op.operands if value.type != INDEX]
        sizes = [value for value in op.operands if value.type == INDEX]
        values = self._declarations.call(op.attributes, inputs, sizes, list(map(torch.from_type, op.results)))
        results = [self.analysis.tensor(result) for result in op.results]
        return [Tensor(x.dtype, x.shape, value) for x, value in zip(results, values)]

    def finish(self, terminator: Operation) -> None:
        values = [self.lookup(v).value if isinstance(v.type, TensorType) else v for v in terminator.operands]
        arguments = map(_stored_port, signature.inputs(self.function), self.function.body.block.arg_types)
        results = map(_stored_port, signature.outputs(self.function), (value.type for value in values))
        self.return_values(terminator, values, list(arguments), list(results))


def _stored_port(port: signature.Port, stored: Attribute) -> signature.Port:
    element = elements.element_of(port.type)
    kept = {signature.TYPE: element} if element != elements.element_of(stored) else {}
    return replace(port, type=stored, attributes={**port.attributes, **kept})


def _store_declaration(declaration: func.FuncOp) -> None:
    sides = (signature.inputs(declaration), signature.outputs(declaration))
    inputs, outputs = ([_stored_port(port, stored_type(port.type)) for port in side] for side in sides)
    signature.set_signature(declaration, inputs, outputs)


def _convert_module(ctx: Context, module: ModuleOp) -> None:
    for op in module.ops:
        if isinstance(op, func.FuncOp) and not op.body.blocks:
            with suppress(Refusal):  # A type that cannot be stored stays as it is in the calls too.
                _store_declaration(op)
    left = []
    declarations = Declarations(module)
    for function in functions(module):
        conversion = _ToLinalg(function, declarations, analysis_of(ctx, function, Analysis))
        conversion.run()
        left += [
            Diagnostic(refused, f"{provenance.describe(refused)}: {refused.name}: {reason}")
            for refused, reason in conversion.refusals
        ]
    if left:
        raise rejection("linalg", left)


@dataclass(frozen=True)
class ConvertTorchToLinalg(ModulePass):
    """Lower every `torch` op to linalg, tensor, arith, math, scf and cf, and each kept one to a call."""

    name = "convert-torch-to-linalg"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with converting(op, "linalg", _CLAIMED):
            _convert_module(ctx, op)
        op.attributes.pop(kept.WANTED, None)
        declare_sources(op)
