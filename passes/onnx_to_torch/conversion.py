"""The walk over an ONNX graph, and the report of the nodes that block it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from unspool.dialects import dims, onnx, signature, torch
from unspool.dialects.errors import Diagnostic, Refusal, ValuesNeeded, quoted
from unspool.passes.conversion import Conversion, functions, rejection
from unspool.passes.dead_code import erase, remove_dead_code
from unspool.passes.onnx_to_torch.registry import can_lower, describe_node, lower_op


class _ToTorch(Conversion):
    def claims(self, op: Operation) -> bool:
        return op.name.startswith("onnx.")

    def translate(self, op: Operation) -> Sequence[Any]:
        return lower_op(op, self.lookup)

    def refused(self, op: Operation) -> None:
        # Only the first refusal in a subgraph is met, but every unsupported op in it is worth reporting.
        for inner in list(op.walk())[1:]:
            if isinstance(inner, onnx.OnnxOp) and not isinstance(inner, onnx.ConstantOp) and not can_lower(inner):
                self.refusals.append((inner, Refusal("this op is not supported")))

    def deciding_inputs(self, x: torch.Tensor) -> list[str]:
        """The graph inputs whose values `x` is computed from."""
        if x.content is None:
            pending: list[Any] = [x.value]
        else:
            pending = [s.source for s in dims.symbols(*x.dims()) if not isinstance(s.source, tuple)]
        seen: set[SSAValue] = set()
        while pending:
            if (value := pending.pop()) not in seen:
                seen.add(value)
                if isinstance(value.owner, Operation) and value.owner.name != "tensor.dim":
                    pending += (operand for op in value.owner.walk() for operand in op.operands)
        ports = zip(signature.inputs(self.function), self.function.args)
        return [port.name for port, argument in ports if argument in seen]


def _convert(function: func.FuncOp) -> tuple[list[Diagnostic], list[list[str]]]:
    """Each refusal, with the inputs whose values would lift it."""
    remove_dead_code(function)
    conversion = _ToTorch(function, torch.TorchBuilder())
    conversion.run()
    diagnostics, needs = [], []
    for op, refusal in conversion.refusals:
        names, advice = [], ""
        if isinstance(refusal, torch.NotConstant):
            names = conversion.deciding_inputs(refusal.tensor)
            advice = f"; give --value for {', '.join(map(quoted, names))}" if names else "; --shape may help"
        diagnostics.append(Diagnostic(op, f"{describe_node(op)}: {refusal}{advice}"))
        needs.append(names)
    return diagnostics, needs


def convert_module(module: ModuleOp) -> None:
    outcomes = [_convert(function) for function in functions(module)]
    diagnostics = [diagnostic for found, _ in outcomes for diagnostic in found]
    needs = [names for _, found in outcomes for names in found]
    if diagnostics and all(needs):
        inputs = list(dict.fromkeys(name for names in needs for name in names))
        raise ValuesNeeded("cannot lower to torch without the values of some inputs", diagnostics, inputs)
    if diagnostics:
        raise rejection("torch", diagnostics)
    for op in list(module.ops):
        if isinstance(op, onnx.EntryPointOp):
            erase(op)
    for holder in (module, *functions(module)):
        holder.attributes = {key: value for key, value in holder.attributes.items() if not key.startswith("onnx.")}
