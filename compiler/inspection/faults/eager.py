"""PyTorch as the reference for an exported program: its own kernels run the graph, a node at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch as pytorch
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind

from unspool.api.model import Model
from unspool.dialects.core import provenance
from unspool.dialects.core.calling import NEW_PREFIX
from unspool.frontends import programs
from unspool.frontends.torch.decompositions import decomposed
from unspool.frontends.torch.locations import location_of
from unspool.frontends.torch.tensors import Example, as_array, as_tensor
from unspool.inspection.faults.probes import first_unexpected
from unspool.inspection.references import NoReference, Runner

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

    from unspool.dialects.core.elements import Array
    from unspool.frontends.model_files import ModelLike
    from unspool.inspection.tolerance import Compare
    from unspool.runtime.values import Feed, Value


def _arguments(program: ExportedProgram, feed: Feed) -> dict[str, Example]:
    """Copies, since the program may change them. A buffer that it changes may be in the feed."""
    weights = {**program.state_dict, **program.constants}
    arguments = {}
    for spec, node in zip(program.graph_signature.input_specs, program.graph.find_nodes(op="placeholder")):
        name = spec.target or spec.arg.name
        if isinstance(spec.arg, ConstantArgument):
            arguments[name] = spec.arg.value
        elif spec.kind is InputKind.TOKEN:
            arguments[name] = pytorch.empty(0)
        elif feed.get(name) is None:
            arguments[name] = weights[name].clone()
        elif isinstance(node.meta["val"], pytorch.Tensor):
            arguments[name] = as_tensor(np.array(feed[name]))
        else:
            arguments[name] = np.asarray(feed[name]).item()
    return arguments


def _interpret(interpreter: pytorch.fx.Interpreter, arguments: Mapping[str, Example]) -> Sequence[Example | None]:
    try:
        with pytorch.no_grad():
            return interpreter.run(*arguments.values())
    except Exception as error:  # PyTorch raises every kind
        reason = str(error).strip().partition("\n")[0][:300]
        raise NoReference(f"no reference can run the model:\n  PyTorch: {reason}") from None


def _as_output(value: Example | None) -> Array | None:
    if value is None:
        return None
    return as_array(value) if isinstance(value, pytorch.Tensor) else np.asarray(value)


class ProgramSubject:
    """What `Subject` is for an ONNX model. `model` is the program compiled, and without effects."""

    def __init__(self, given: ModelLike, model: Model) -> None:
        self._program = programs.program_of(given)
        self._keep = model._root.request.options.keep
        self._outputs = [info.name for info in model.outputs]

    def run(self, feed: Feed) -> tuple[str, list[Value]]:
        arguments = _arguments(self._program, feed)
        results = _interpret(pytorch.fx.Interpreter(self._program.graph_module), arguments)
        described = list(zip(self._program.graph_signature.output_specs, results))
        own = [value for spec, value in described if spec.kind is OutputKind.USER_OUTPUT]
        # A graph either changes its arguments in place, or returns their new values.
        latest = arguments | {spec.target: value for spec, value in described}
        changed = [latest[name.removeprefix(NEW_PREFIX)] for name in self._outputs[len(own) :]]
        return "PyTorch", list(map(_as_output, [*own, *changed]))

    def blame(
        self, _: str, build: Callable[[ModuleOp], Runner], feed: Feed, compare: Compare
    ) -> tuple[str | None, str]:
        """The first node that differs from PyTorch's, and how; or None, and why there is none."""
        program = decomposed(self._program, self._keep)
        interpreter = pytorch.fx.Interpreter(program.graph_module, garbage_collect_values=False)
        _interpret(interpreter, _arguments(program, feed))
        expected = [
            (location_of(node), as_array(value))
            for node, results in interpreter.env.items()
            for value in pytorch.utils._pytree.tree_leaves(results)
            if isinstance(value, pytorch.Tensor) and not value.is_complex()
        ]
        module = programs.import_torch(self._program, self._keep)
        found = first_unexpected(module, lambda probe: build(probe).run(feed), expected, compare)
        if found is None:
            return None, "no node can be named: each agrees with PyTorch when its results are made outputs"
        return provenance.describe(found[0]), found[1]
