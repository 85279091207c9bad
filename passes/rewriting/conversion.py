"""What the conversions share: the walk that translates a function in place, and the checks before and after it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, TensorType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from unspool.dialects import torch
from unspool.dialects.core import elements, provenance, signature
from unspool.dialects.core.builder import cast_to_shape
from unspool.dialects.core.errors import Diagnostic, Refusal, Rejected, require
from unspool.dialects.core.walking import all_ops
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.rewriting import additions
from unspool.passes.rewriting.dead_code import erase, remove_dead_code
from unspool.passes.rewriting.diagnostics import emit_diagnostic

_SEVERAL_BLOCKS = "it has several blocks; use scf for control flow, as `mlir-opt --lift-cf-to-scf` does"
_NO_CONTAINERS = "only onnx ops can pass strings or containers to each other; for a call, run inline first"


class Blocked(Refusal):
    """An op cannot be looked at, because an earlier one was refused."""


def functions(module: ModuleOp) -> Iterator[func.FuncOp]:
    return (op for op in list(module.ops) if isinstance(op, func.FuncOp) and op.body.blocks)


@contextmanager
def converting(module: ModuleOp, stage: str, dialects: tuple[str, ...]) -> Iterator[None]:
    """Runs a conversion of each function's ops whose names start with one of `dialects`.

    What it could not reach is refused first. Afterwards the calls are made to fit the new signatures.
    """
    if found := [_diagnostic(op, reason) for op, reason in _out_of_reach(module, dialects)]:
        raise rejection(stage, found)
    ops = [op for function in functions(module) for op in all_ops(function)]
    _warn_of_encodings(filter(additions.is_in_subgraph, ops), "a subgraph's tensors lose their encodings")
    with additions.preserved(module):
        yield
    callees = {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}
    for call in ops:
        if isinstance(call, func.CallOp) and module.is_ancestor(call):
            _fit(call, callees[call.callee.string_value()], stage)


@contextmanager
def leaving(module: ModuleOp, dialect: str) -> Iterator[None]:
    """Runs an exit, and warns of what that has no place for."""
    _warn_of_encodings(all_ops(module), f"tensors lose their encodings in {dialect}")
    for function in functions(module):
        is_public = function.sym_visibility in (None, StringAttr("public"))
        if is_public and function is not signature.main_function(module):
            emit_diagnostic(function, "warning", f"this function is dropped: only the main one goes to {dialect}")
    with additions.preserved(module):
        yield


def require_single_blocks(module: ModuleOp) -> None:
    if found := [_diagnostic(op, _SEVERAL_BLOCKS) for op in functions(module) if len(op.body.blocks) > 1]:
        raise Rejected("a function has several blocks", found)


def _diagnostic(op: Operation, reason: str) -> Diagnostic:
    return Diagnostic(op, f"{provenance.describe(op)}: {op.name}: {reason}")


def _warn_of_encodings(ops: Iterable[Operation], loss: str) -> None:
    if first := next(filter(additions.has_encodings, ops), None):
        emit_diagnostic(first, "warning", loss)


def _out_of_reach(module: ModuleOp, dialects: tuple[str, ...]) -> Iterator[tuple[Operation, str]]:
    def claimed(root: Operation) -> list[Operation]:
        return [op for op in all_ops(root) if op.name.startswith(dialects) and op.name != "onnx.EntryPoint"]

    for top in module.ops:
        if not isinstance(top, func.FuncOp):
            yield from ((op, "it stands in no function of this module") for op in claimed(top))
            continue
        for op in all_ops(top):
            if op.regions and any(len(region.blocks) > 1 for region in op.regions) and (op is top or claimed(op)):
                yield op, _SEVERAL_BLOCKS


def _fit(call: func.CallOp, callee: func.FuncOp, stage: str) -> None:
    """Give a call the types that its function has turned out to have. The ops around it keep theirs, through casts."""
    inputs = callee.function_type.inputs.data
    outputs = callee.function_type.outputs.data
    if not (_can_be_cast(call.operand_types, inputs) and _can_be_cast(call.result_types, outputs)):
        raise rejection(stage, [_diagnostic(call, _NO_CONTAINERS)])
    for position, wanted in enumerate(inputs):
        if call.operands[position].type != wanted:
            additions.cast_operand(call, position, wanted, before=call)
    for position, wanted in enumerate(outputs):
        if call.results[position].type != wanted:
            additions.retype_result(call, position, wanted)


def _can_be_cast(types: Sequence[Attribute], wanted: Sequence[Attribute]) -> bool:
    return list(map(elements.element_of, types)) == list(map(elements.element_of, wanted))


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
            if operand in self.translated:
                found = self.translated[operand]
                require(isinstance(found, Tensor), _NO_CONTAINERS)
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
    return TensorType(elements.storage_type(elements.dtype_of(found)), found.shape, found.encoding)
