"""What the two conversions share: the walk that translates a function in place, and the legality check."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from unspool.dialects import torch
from unspool.dialects.core import elements, signature
from unspool.dialects.core.builder import cast_to_shape
from unspool.dialects.core.errors import Diagnostic, Refusal, Rejected
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.rewriting.dead_code import erase, remove_dead_code


class Blocked(Refusal):
    """An op cannot be looked at, because an earlier one was refused."""


def functions(module: ModuleOp) -> Iterator[func.FuncOp]:
    return (op for op in list(module.ops) if isinstance(op, func.FuncOp) and op.body.blocks)


class Conversion:
    """Translates the ops of one dialect, in order. Other ops stay, and use the translated values."""

    def __init__(self, function: func.FuncOp, builder: torch.TorchBuilder, analysis: Analysis) -> None:
        self.function = function
        self.builder = builder
        self.analysis = analysis
        self.translated: dict[SSAValue, Any] = {}
        self.refusals: list[tuple[Operation, Refusal]] = []
        self._replaced: list[Operation] = []

    def claims(self, op: Operation) -> bool:
        raise NotImplementedError

    def translate(self, op: Operation) -> Sequence[Any]:
        """Build what replaces `op`, and return what each of its results has become."""
        raise NotImplementedError

    def lookup(self, value: SSAValue) -> Any:
        if value in self.translated:
            return self.translated[value]
        try:
            return self.analysis.tensor(value)
        except Refusal as refusal:
            raise Blocked(str(refusal)) from None

    def run(self) -> None:
        *body, terminator = self.function.body.block.ops
        self.convert(body, terminator)

    def convert(self, body: Sequence[Operation], terminator: Operation) -> None:
        with self.builder:
            self._convert(body)
            self.builder.before(terminator)
            if not self.refusals:
                try:
                    self.finish(terminator)
                except Refusal as refusal:
                    self.refusals.append((terminator, refusal))
        if not self.refusals:
            for op in reversed(self._replaced):
                erase(op)
            remove_dead_code(self.function)

    def _convert(self, ops: Sequence[Operation]) -> None:
        for op in ops:
            self.builder.before(op)
            try:
                if self.claims(op):
                    self.translated.update(zip(op.results, self.translate(op)))
                    self._replaced.append(op)
                else:
                    self._keep(op)
            except Refusal as refusal:
                if not (isinstance(refusal, Blocked) and self.refusals):
                    self.refusals.append((op, refusal))
                self.refused(op)

    def refused(self, op: Operation) -> None:
        """Say what can still be known of the results of an op that stays untranslated."""

    def _keep(self, op: Operation) -> None:
        for position, operand in enumerate(op.operands):
            if isinstance(found := self.translated.get(operand), Tensor):
                value = cast_to_shape(found.value, operand.type)
                self.analysis.record(value, Tensor(found.dtype, found.shape, value, found.content))
                op.operands[position] = value
        for region in op.regions:
            for block in region.blocks:
                self.convert_block(block)

    def convert_block(self, block: Block) -> None:
        self._convert(list(block.ops))

    def finish(self, terminator: Operation) -> None:
        """Return the translated results, under the signature that they have turned out to have."""
        results = [self.lookup(value).value for value in terminator.operands]
        ports = [replace(port, type=value.type) for port, value in zip(signature.outputs(self.function), results)]
        self.return_values(terminator, results, signature.inputs(self.function), ports)

    def return_values(
        self,
        terminator: Operation,
        values: Sequence[SSAValue],
        arguments: Sequence[signature.Port],
        results: Sequence[signature.Port],
    ) -> None:
        self.builder.emit(func.ReturnOp, values)
        erase(terminator)
        signature.set_signature(self.function, arguments, results)


def rejection(stage: str, diagnostics: Sequence[Diagnostic]) -> Rejected:
    count = f"{len(diagnostics)} op" + "s" * (len(diagnostics) > 1)
    return Rejected(f"cannot lower {count} to {stage}", diagnostics)


def stored_type(found: Attribute) -> Attribute:
    """A tensor type of the `torch` stage as the `linalg` stage has it."""
    if not isinstance(found, TensorType):
        return found
    return TensorType(elements.storage_type(elements.dtype_of(found)), found.shape)
