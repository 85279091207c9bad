"""AOTAutograd turns Dynamo's graph into ATen's operators, whose only mutations are copies into inputs at the end.

At the first call `splitting` cuts that into segments, which are compiled, and what PyTorch is to run between them.
"""

from __future__ import annotations

import logging
import threading
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import torch as pytorch
import torch._inductor.config as inductor_config
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.exc import TorchDynamoException
from torch.fx import GraphModule

from unspool.dialects.core.errors import UnspoolError, printable
from unspool.frontends.torch import decompositions, four_bit_products
from unspool.frontends.torch.sizes import static
from unspool.torch_backend import results
from unspool.torch_backend.overlaps import guarded_against_overlaps, in_pytorch, writes_where_memory_overlaps
from unspool.torch_backend.settings import Settings
from unspool.torch_backend.splitting import split

if TYPE_CHECKING:
    from unspool.frontends.torch.tensors import Example

_NEEDS_GRADIENTS = (
    "this call needs gradients, and unspool compiles only for inference: "
    "make the call under torch.no_grad() or torch.inference_mode()"
)


class _Runner:
    """Dynamo runs one graph for all modules of one structure, so there is a program for each set of frozen weights."""

    def __init__(
        self, graph: GraphModule, static_inputs: Sequence[int], others: Collection[int], settings: Settings
    ) -> None:
        self._graph = graph
        self._weights = static_inputs
        self._others = others
        """The ids of the first call's tensors that are no parameters or buffers, though they may be static inputs."""
        self._settings = settings
        self._programs: dict[tuple[int, ...], Callable[..., object]] = {}
        self._compiling = threading.Lock()
        self._boxed_call = True
        """Tells PyTorch to pass the arguments as one list."""

    def __call__(self, arguments: list[object]) -> object:
        # Dynamo has already done what the `__torch_function__` of a subclass or a mode asks for.
        with pytorch._C.DisableTorchFunction():
            program = self._programs.get(self._key(arguments)) or self._compile(arguments)
            return program(*arguments)

    def _key(self, arguments: Sequence[object]) -> tuple[int, ...]:
        return tuple([id(arguments[at]) for at in self._weights])

    def _compile(self, arguments: Sequence[object]) -> Callable[..., object]:
        with self._compiling:
            self._weights = [at for at in self._weights if id(arguments[at]) not in self._others]
            self._others = ()
            key = self._key(arguments)
            if key not in self._programs:
                frozen = {at: arguments[at] for at in self._weights}
                self._programs[key] = split(self._graph, frozen, self._settings).forward
                for weight in frozen.values():
                    weakref.finalize(weight, self._programs.pop, key, None)
            return self._programs[key]


def _static_inputs(graph: GraphModule) -> list[int]:
    """The positions of the inputs that Dynamo expects to stay where they are, and that the graph does not change."""
    facts = pytorch._guards.TracingContext.get().fw_metadata
    if facts.num_mutated_inp_runtime_indices:
        return []  # AOTAutograd itself changes some input after each call.
    changed = {node.args[0] for node in graph.graph.find_nodes(op="call_function", target=results.COPY_INTO)}
    nodes = graph.graph.find_nodes(op="placeholder")
    fixed = (at for at in facts.static_input_indices if nodes[at] not in changed)
    examples = {at: nodes[at].meta["val"] for at in fixed}
    return [at for at, x in examples.items() if isinstance(x, pytorch.Tensor) and None not in map(static, x.shape)]


def _other_than_weights(graph: GraphModule, inputs: Sequence[object]) -> set[int]:
    """By their ids. A cache that is marked with `mark_static_address` is a static input too, and does change."""
    others = set()
    for node, given in zip(graph.graph.find_nodes(op="placeholder"), inputs):
        source = getattr(getattr(node, "_dynamo_source", None), "name", "")
        if not isinstance(given, pytorch.nn.Parameter) and "._buffers[" not in source:
            others.add(id(given))
    return others


def _refusing(reason: str) -> Callable[..., object]:
    """An error while compiling would reach the user wrapped in PyTorch's own."""

    def refuse(*_: object) -> None:
        raise UnspoolError(reason)

    return refuse


def _gives_gradients(graph: GraphModule) -> bool:
    results = (node.meta.get("example_value") for node in graph.graph.output_node().all_input_nodes)
    return any(getattr(result, "grad_fn", None) is not None for result in results)


def traced(graph: GraphModule, inputs: Sequence[Example], options: Mapping[str, object]) -> Callable[..., object]:
    try:
        settings = Settings.of({"freeze": inductor_config.freezing, **options})
    except UnspoolError as error:
        return _refusing(str(error))
    if any(isinstance(x, pytorch.Tensor) and not x.is_cpu for x in inputs):
        return _refusing("unspool compiles for the processor, and this call has a tensor on another device")
    if _gives_gradients(graph):
        return _refusing(_NEEDS_GRADIENTS)
    if writes_where_memory_overlaps(graph, inputs):
        return in_pytorch(graph)
    others = _other_than_weights(graph, inputs)
    lone = results.lone_results(graph.graph)
    changes: list[bool] = []

    def compile_graph(functional: GraphModule, _: Sequence[Example]) -> _Runner:
        changes.extend(info.mutates_data for info in pytorch._guards.TracingContext.get().fw_metadata.input_info)
        results.store_as_eager(functional.graph, lone)
        results.view_changed_inputs(functional.graph)
        return _Runner(functional, _static_inputs(functional) if settings.freeze else [], others, settings)

    decompositions.spell_out_higher_order(graph)
    table = decompositions.table_for(graph, settings.externals) | {pytorch.ops.aten.unfold_backward.default: _mistraced}
    if not settings.freeze:
        # Unpacking live weights in each call would take longer than PyTorch's own kernel does.
        table.pop(four_bit_products.OPERATOR, None)
    try:
        with decompositions.keeping_quantized_weights():
            compiled = aot_autograd(
                inference_compiler=compile_graph,
                fw_compiler=lambda *_: _refusing(_NEEDS_GRADIENTS),
                decompositions=table,
                keep_inference_input_mutations=True,
            )(graph, inputs)
    except TorchDynamoException:
        raise  # It tells Dynamo to start again, or to break the graph.
    except (RuntimeError, AssertionError) as error:
        reason = printable(str(error).strip().partition("\n")[0])
        logging.getLogger("unspool").warning("remark: a graph runs in PyTorch, which cannot trace it: %s", reason)
        return graph.forward
    return guarded_against_overlaps(compiled, graph, inputs, changes) if any(changes) else compiled


def _mistraced(*_: object) -> None:
    """PyTorch spells a write through `unfold` by this operator, which erases what lies between the windows."""
    raise NotImplementedError("it writes through a view of windows")
