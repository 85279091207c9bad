"""`import_torch`: a program of `torch.export` as a module of the `torch` stage."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch as pytorch
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument, InputKind, InputSpec, OutputKind
from torch.utils import _pytree as pytree
from xdsl.dialects.builtin import ModuleOp

from unspool.dialects import torch
from unspool.dialects.core import calling, provenance
from unspool.dialects.core.errors import Refusal, UnspoolError, quoted
from unspool.dialects.torch import Operand, Tensor
from unspool.frontends.torch import sizes
from unspool.frontends.torch.decompositions import decomposed
from unspool.frontends.torch.functions import Function
from unspool.frontends.torch.walking import constant
from unspool.passes.functions.conditions import truth

if TYPE_CHECKING:
    from torch.fx.node import Argument

    from unspool.frontends.torch.tensors import Example
    from unspool.passes.functions.fourier import Complex

_CHANGED_WEIGHTS = (OutputKind.BUFFER_MUTATION, OutputKind.PARAMETER_MUTATION)


def _weight(program: ExportedProgram, name: str) -> Any:
    found = program.state_dict.get(name, program.constants.get(name))
    if not isinstance(found, pytorch.Tensor):
        raise UnspoolError(f"{quoted(name)} is a {type(found).__name__}, and only tensors can be compiled into a model")
    try:
        return constant(found)
    except Refusal as refusal:
        raise UnspoolError(f"cannot read the weight {quoted(name)}: {refusal}") from None


def _state(current: Tensor, is_given: Tensor, first: Tensor) -> Tensor:
    """A branch, where a choice for each element would read all of a cache that the call hardly touches."""

    def begin() -> list[Tensor]:
        # A cache starts as zeros, which need not be stored.
        is_zeros = not first.constant("a buffer").reshape(-1).view(np.uint8).any()
        return [torch.full(first.shape, first.like(0)) if is_zeros else first]

    (chosen,) = torch.cond(truth(is_given), lambda: [current], begin)
    return chosen


def _as_guards_see_them(program: ExportedProgram, inputs: Sequence[object]) -> dict[str, object]:
    """The inputs by the names of the parameters of `forward`, in their lists and dictionaries."""
    call = program.module_call_graph[0].signature
    positional, keywords = pytree.tree_unflatten(inputs, call.in_spec)
    named = dict(zip(call.forward_arg_names or (), positional))
    gathered = defaultdict(list)
    for name, value in named.items():
        gathered[re.sub(r"_\d+$", "", name)].append(value)
    return {"args": positional, "kwargs": keywords, "flat_args": inputs, **gathered, **named, **keywords}


def _check_guards(
    program: ExportedProgram, function: Function, inputs: Sequence[object], examples: Sequence[Example]
) -> None:
    function.builder.location = provenance.node_location("forward", "inputs")
    open_sizes = [size for x in examples for size in getattr(x, "shape", [x]) if isinstance(size, pytorch.SymInt)]
    if not open_sizes:
        return
    visible = _as_guards_see_them(program, inputs)
    for code in program._guards_code:
        sizes.check_guard(code, visible)
    sizes.check_traced_guards(open_sizes[0].node.shape_env, function.symbols)


def import_program(given: ExportedProgram, keep: Collection[str] = ()) -> ModuleOp:
    program = decomposed(given, keep)
    specs = program.graph_signature
    placeholders = program.graph.find_nodes(op="placeholder")
    examples = [node.meta.get("val") for node in placeholders]
    users = [(spec.arg, x) for spec, x in zip(specs.input_specs, examples) if spec.kind is InputKind.USER_INPUT]
    state = [str(spec.target) for spec in specs.output_specs if spec.kind in _CHANGED_WEIGHTS]

    function = Function(program.graph_module, keep)
    for argument, example in users:
        if not isinstance(argument, ConstantArgument):
            function.declare(argument.name, example)
    for spec, example in zip(specs.input_specs, examples):
        if spec.target in state:
            function.declare(str(spec.target), example, is_optional=True)

    with function.builder:
        entered = function.enter(given.range_constraints)
        inputs = {argument.name: getattr(argument, "value", entered.get(argument.name)) for argument, _ in users}
        _check_guards(given, function, list(inputs.values()), [example for _, example in users])

        def argument_for(spec: InputSpec, node: pytorch.fx.Node) -> object:
            if spec.kind is InputKind.USER_INPUT:
                return inputs[spec.arg.name]
            if spec.kind is InputKind.TOKEN or not node.users:
                return None
            if spec.target not in state:
                return _weight(program, spec.target)
            current, is_given = entered[spec.target]
            return _state(current, is_given, first=_weight(program, spec.target))

        results = function.run(list(map(argument_for, specs.input_specs, placeholders)))
        updates = _give_outputs(program, function, results)
        module = function.module({calling.NEW_PREFIX + name: name for name in updates})
    constants = [(at, arg.name, arg.value) for at, (arg, _) in enumerate(users) if isinstance(arg, ConstantArgument)]
    calling.record(module, calling.Convention(constants, updates, state))
    return module


def _give_outputs(
    program: ExportedProgram, function: Function, results: Sequence[Operand | Complex | str | None]
) -> list[str]:
    """The program's own, and then the new value of each input that it changes. Returns the names of those inputs."""
    nodes: Sequence[Argument] = program.graph.output_node().args[0]
    outputs = list(zip(program.graph_signature.output_specs, results, nodes))
    own = [(value, node) for spec, value, node in outputs if spec.kind is OutputKind.USER_OUTPUT]
    for position, (value, node) in enumerate(own):
        function.give(f"output_{position}", value, node.meta.get("val") if isinstance(node, pytorch.fx.Node) else None)
    changed = {str(spec.target): value for spec, value, _ in outputs if "MUTATION" in spec.kind.name}
    for name, value in changed.items():
        function.give(calling.NEW_PREFIX + name, value)
    return list(changed)
