"""A function of `torch.aten.*` as the `torch` stage, through the lowerings that serve `torch.export`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, cycle
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import AffineMapAttr, ModuleOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.ir.affine import AffineSymExpr

from unspool.dialects import torch
from unspool.dialects.core import dims, elements, provenance, signature
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT64
from unspool.dialects.core.errors import Refusal, printable, require
from unspool.dialects.torch import Step, Tensor
from unspool.frontends.torch import decompositions, walking
from unspool.frontends.torch.boundary import Boundary, port_of
from unspool.frontends.torch_mlir import operators, scripting, values
from unspool.frontends.torch_mlir.source import Source, blaming, body_of
from unspool.frontends.torch_mlir.syntax import ScriptType, kind_of, operator_of
from unspool.frontends.torch_mlir.tracing import Tracer
from unspool.frontends.torch_mlir.values import NUMBER_TYPES, as_tensors, conformed
from unspool.passes.aten_to_torch.operands import cast
from unspool.passes.aten_to_torch.registry import Result
from unspool.passes.functions.fourier import Complex

_NUMBERS = {*NUMBER_TYPES, "number"}
_ENDLESS = 2**63 - 1
"""The count of a loop that only its condition ends."""
_OF_BAD_OPERANDS = (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError)
"""A lowering trusts its arguments, which PyTorch has checked in any program. Nothing has checked those in a text."""


def convert(function: func.FuncOp, source: Source) -> ModuleOp:
    body = body_of(function)
    boundary = Boundary()
    symbols = list(map(_symbols_of, body.args))
    for position, argument in enumerate(body.args):
        boundary.add_input(_input_port(f"input_{position}", argument.type, symbols[position]))
    with boundary.builder:
        arguments = []
        for position, x in enumerate(boundary.arguments()):
            boundary.builder.location = provenance.node_location(f"input_{position}", "input")
            _check_ranges(x, symbols[position])
            dtype = values.declared_dtype(body.args[position].type)
            is_complex = dtype is not None and dtype.kind == "c"
            arguments.append(Complex(x.select(-1, 0), x.select(-1, 1)) if is_complex else x)
        results = _Interpreter(source).run(body, arguments)
        declared = function.function_type.outputs
        for position, output in enumerate(chain.from_iterable(map(_outputs, results, declared))):
            boundary.give(f"output_{position}", output)
        return boundary.module({})


def _outputs(result: Any, declared: Attribute) -> Iterator[Any]:
    """Each entry of a list or a tuple is an output of its own."""
    require(not isinstance(result, str), "it returns a string")
    if isinstance(result, list) and isinstance(declared, ScriptType):
        for entry, of_entry in zip(result, cycle(declared.parts.data or [declared])):
            yield from _outputs(entry, of_entry)
    elif isinstance(result, dims.Expr):
        yield cast(result, NUMBER_TYPES.get(kind_of(declared), INT64))
    else:
        yield result


def _symbols_of(argument: SSAValue) -> dict[int, Operation]:
    """The `torch.symbolic_int` of each axis whose size is bound to one alone."""
    found = {}
    for binding in (use.operation for use in argument.uses if use.index == 0):
        sizes = binding.attributes.get("shape_expressions")
        if operator_of(binding) != "bind_symbolic_shape" or not isinstance(sizes, AffineMapAttr):
            continue
        symbols = dict(enumerate(symbol.owner for symbol in binding.operands[1:]))
        for axis, size in enumerate(sizes.data.results):
            symbol = symbols.get(size.position) if isinstance(size, AffineSymExpr) else None
            if isinstance(symbol, Operation) and {"symbol_name", "min_val", "max_val"} <= symbol.attributes.keys():
                found[axis] = symbol
    return found


def _attribute(op: Operation, name: str) -> Any:
    return values.python_constant(op.attributes.get(name))


def _input_port(name: str, declared: Attribute, symbols: dict[int, Operation]) -> signature.Port:
    if kind_of(declared) in NUMBER_TYPES:
        return port_of(name, NUMBER_TYPES[kind_of(declared)], [])
    dtype = values.declared_dtype(declared)
    shape = values.declared_shape(declared)
    if dtype is None or shape is None:
        raise Refusal(f"{name} must be an int, a float, a bool, or a tensor whose rank and element type are known")
    names = {axis: _attribute(symbol, "symbol_name") for axis, symbol in symbols.items()}
    return port_of(name, dtype, [names.get(axis) if size is None else size for axis, size in enumerate(shape)])


def _check_ranges(x: Tensor, symbols: dict[int, Operation]) -> None:
    for axis, size in enumerate(x.shape):
        if axis not in symbols:
            continue
        least, most = (_attribute(symbols[axis], name) for name in ("min_val", "max_val"))
        if least > 2:  # PyTorch traces any size as if it were 2 or more, and then lets 0 and 1 pass.
            torch.check(dims.at_least(size, least), f"the size of axis {axis} is below its min_val, {least}")
        if most < dims.MAX_SIZE:
            torch.check(dims.at_least(most, size), f"the size of axis {axis} is above its max_val, {most}")


class _Interpreter:
    """Goes through the ops, and builds what each one computes."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._values: dict[SSAValue, Any] = {}
        self._tracer = Tracer(source.keep)

    def run(self, block: Block, arguments: Sequence[object]) -> list[Any]:
        """What the block returns or yields."""
        require(len(arguments) == len(block.args), f"its body must take {len(arguments)} arguments")
        for argument, value in zip(block.args, arguments):
            self._values[argument] = conformed(value, argument.type)
        builder = torch.builder()
        outer = builder.location
        *ops, end = block.ops
        for op in ops:
            kind = ".".join(operator_of(op).split(".")[:2])
            builder.location = self._source.locate(op, self._source.node_name(op, kind), kind)
            with blaming(op):
                self._step(op)
        builder.location = outer
        return [self._values[value] for value in end.operands]

    def _step(self, op: Operation) -> None:
        try:
            results = self._lower(op, [self._values[operand] for operand in op.operands])
            for result, value in zip(op.results, [*results, *[None] * len(op.results)]):
                if value is not None or result.first_use is not None:
                    self._values[result] = conformed(value, result.type)
        except _OF_BAD_OPERANDS as error:
            raise Refusal(f"its operands do not fit it ({type(error).__name__}: {printable(str(error))})") from error

    def _lower(self, op: Operation, operands: list[Any]) -> Sequence[object]:
        name = operator_of(op)
        if isinstance(op, func.CallOp):
            with self._source.entering(op) as body:
                return self.run(body, operands)
        if name.startswith("constant."):
            return [_attribute(op, "value")]
        match name:
            case "vtensor.literal":
                return [walking.constant_of(values.literal(op.attributes["value"], self._source))]
            case "prim.ListUnpack" | "prim.TupleUnpack":
                require(len(operands[0]) == len(op.results), f"its operand has {len(operands[0])} entries")
                return operands[0]
            case "prim.If":
                return self._branch(op, *operands)
            case "prim.Loop":
                return self._loop(op, *operands)
            case "runtime.assert":
                torch.check(operands[0], printable(_attribute(op, "message")))
                return []
            case "symbolic_int":
                is_only_a_name = all(operator_of(use.operation) == "bind_symbolic_shape" for use in op.results[0].uses)
                require(is_only_a_name, "only torch.bind_symbolic_shape can use it")
                return [0]
            case "bind_symbolic_shape":
                return []  # Those of the inputs have been read, and the others follow from the ops.
        require(op.name.startswith("torch."), "it cannot stand among ATen's operators, in one function")
        is_on_numbers = {kind_of(found) for found in (*op.operand_types, *op.result_types)} <= _NUMBERS
        if function := scripting.OPERATORS.get(name) or (is_on_numbers and scripting.arithmetic(name)):
            return [function(*operands)]
        return self._call_operator(op, operands)

    def _call_operator(self, op: Operation, operands: list[Any]) -> Sequence[object]:
        target = operators.overload_named(operator_of(op))
        given = operators.bound(target, operands)
        most = len(target._schema.returns)
        require(len(op.results) == most, f"it has {len(op.results)} results, but is {target._schema}")
        result = _declared_result(op)
        is_direct = (
            decompositions.is_taken_whole(target, ())
            and not decompositions.reads_storage(target)
            and not decompositions.kept_as(target, self._source.keep)
        )
        if is_direct and result is not None:
            built = walking.apply_lowering(target, given, result)
            results = (built,) if isinstance(built, Complex) else torch.as_tuple(built)
        else:
            results = tuple(self._tracer.lower(target, given, [x.first_use is not None for x in op.results]))
        return [list(results)] if op.results and kind_of(op.result_types[0]) == "list" else results

    def _branch(self, op: Operation, chosen: Dim) -> list[Any]:
        if isinstance(chosen, int):
            return self.run(body_of(op, 0 if chosen else 1), [])

        def branch(position: int) -> list[Tensor]:
            return as_tensors(self.run(body_of(op, position), []), list(op.result_types))

        return torch.cond(chosen, lambda: branch(0), lambda: branch(1))

    def _loop(self, op: Operation, count: Dim, start: Dim, *initial: object) -> list[Tensor]:
        declared = list(op.result_types)

        def step(index: Dim, *carried: Tensor) -> Step:
            proceed, *following = self.run(body_of(op), [index, *carried])
            return Step(as_tensors(following, declared), proceed=proceed)

        return torch.loop(None if count == _ENDLESS else count, as_tensors(list(initial), declared), step, start, op)


def _declared_result(op: Operation) -> Result | None:
    """None if the text leaves the rank or the element type to PyTorch."""
    used = {position for position, result in enumerate(op.results) if result.first_use is not None}
    tensors = [found for found in op.result_types if kind_of(found) == "vtensor"]
    if any(values.declared_dtype(found) is None or values.declared_shape(found) is None for found in tensors):
        return None
    if not tensors:
        return Result(INT64, (), used)
    # The sizes are not passed on, so that wrong ones are found when the lowering's are compared with them.
    rank = len(values.declared_shape(tensors[0]) or ())
    return Result(elements.dtype_of(tensors[0]), (None,) * rank, used)
