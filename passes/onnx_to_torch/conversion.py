"""The walk over an ONNX graph, and the report of the nodes that block it."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import BlockArgument, Operation, SSAValue

from unspool.dialects import onnx, torch
from unspool.dialects.core import dims, elements, kept, provenance, signature
from unspool.dialects.core.errors import Diagnostic, Refusal, ValuesNeeded, quoted
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.functions.decompositions import FOLDS
from unspool.passes.onnx_to_torch import boundary, strings
from unspool.passes.onnx_to_torch.registry import can_lower, describe_node, lower_op
from unspool.passes.rewriting.conversion import Conversion, functions, rejection
from unspool.passes.rewriting.dead_code import erase, remove_dead_code


class _ToTorch(Conversion):
    def run(self) -> None:
        block = self.function.body.block
        inputs = list(zip(signature.inputs(self.function), block.args))
        *body, terminator = block.ops
        self.inputs: dict[SSAValue, signature.Port] = {}
        with self.builder:
            self.builder.before(next(iter(block.ops)))
            for port, argument in inputs:
                self.builder.location = provenance.node_location(port.name, "input")
                try:
                    self._take_input(port, argument)
                except Refusal as refusal:
                    self.refusals.append((self.function, Refusal(f"input {quoted(port.name)}: {refusal}")))
        self.convert(body, terminator)
        for _, argument in inputs:
            if argument not in self.inputs and not self.refusals:
                block.erase_arg(argument)

    def _take_input(self, port: signature.Port, argument: BlockArgument) -> None:
        if not boundary.has_parts(port.type):
            elements.dtype_of(port.type)  # An input that cannot be stored is refused even if nothing reads it.
            self.inputs[argument] = port
            return
        parts = []
        for part, of_type in boundary.part_types(port.type).items():
            value = argument.block.insert_arg(of_type, argument.index)
            self.inputs[value] = boundary.part_port(port, part, of_type)
            self.analysis.read_argument(self.inputs[value], value)
            parts.append(self.analysis.tensor(value))
        self.translated[argument] = boundary.from_parts(port.type, iter(parts))

    def finish(self, terminator: Operation) -> None:
        values = []
        ports = []
        for port, result in zip(signature.outputs(self.function), terminator.operands):
            self.builder.location = provenance.node_location(port.name, "output")
            for part, x in boundary.to_parts(self.lookup(result), port.type).items():
                values.append(x.value)
                ports.append(boundary.part_port(port, part, values[-1].type))
        self.builder.location = terminator.location
        self.return_values(terminator, values, list(self.inputs.values()), ports)

    def claims(self, op: Operation) -> bool:
        return op.name.startswith("onnx.")

    def translate(self, op: Operation) -> Sequence[object]:
        return lower_op(op, self.lookup)

    def refused(self, op: Operation) -> None:
        # Only the first refusal in a subgraph is met, but every unsupported op in it is worth reporting.
        for inner in list(op.walk())[1:]:
            if (
                isinstance(inner, onnx.OnnxOp)
                and not isinstance(inner, onnx.ConstantOp)
                and not (can_lower(inner) or kept.kept_name(inner))
            ):
                self.refusals.append((inner, Refusal("this op is not supported")))

    def deciding_inputs(self, x: torch.Tensor) -> list[str]:
        """The graph inputs whose values `x` is computed from."""
        if x.content is None:
            pending: list[SSAValue] = [x.value]
        else:
            pending = [s.source for s in dims.symbols(*x.dims()) if not isinstance(s.source, tuple)]
        seen: set[SSAValue] = set()
        while pending:
            if (value := pending.pop()) not in seen:
                seen.add(value)
                if isinstance(value.owner, Operation) and value.owner.name != "tensor.dim":
                    pending += (operand for op in value.owner.walk() for operand in op.operands)
        tensors = {argument: port for argument, port in self.inputs.items() if boundary.PART not in port.attributes}
        return [port.name for argument, port in tensors.items() if argument in seen]


def _convert(function: func.FuncOp) -> tuple[list[Diagnostic], list[list[str]]]:
    """Each refusal, with the inputs whose values would lift it."""
    remove_dead_code(function)
    conversion = _ToTorch(function, torch.TorchBuilder(decompositions=FOLDS), Analysis(function))
    conversion.run()
    diagnostics = []
    needs = []
    for op, refusal in conversion.refusals:
        names = []
        advice = ""
        if isinstance(refusal, torch.NotConstant):
            names = conversion.deciding_inputs(refusal.tensor)
            advice = f"; give --value for {', '.join(map(quoted, names))}" if names else "; --shape may help"
        subject = "" if op is function else f"{describe_node(op)}: "
        diagnostics.append(Diagnostic(op, f"{subject}{refusal}{advice}"))
        needs.append(names)
    return diagnostics, needs


def convert_module(module: ModuleOp) -> None:
    with strings.numbering(module):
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
