"""A graph of `torch.compile` as a module. Its tensors cross the entry point in the order that they have in memory."""

from __future__ import annotations

import hashlib
import operator
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import torch as pytorch
from torch.fx import GraphModule
from torch.utils import _pytree as pytree
from xdsl.dialects.builtin import ModuleOp

from unspool.frontends.torch.decompositions import name_of
from unspool.frontends.torch.functions import Function
from unspool.frontends.torch.sizes import expression, static
from unspool.frontends.torch.tensors import Example, as_array, memory_order
from unspool.frontends.torch.walking import Walk, constant
from unspool.passes.functions.fourier import Complex

Order = list[int] | None


def _order(example: Example) -> Order:
    """None if there is nothing to permute."""
    order = memory_order(example) if isinstance(example, pytorch.Tensor) else None
    return order if order and order != sorted(order) else None


def inverse(order: list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _permuted(x: Any, order: Order) -> Any:
    if order is None:
        return x
    return x.map(lambda part: part.permute(*order)) if isinstance(x, Complex) else x.permute(*order)


class TracedGraph:
    """The inputs at the positions in `frozen` are constants. `updates` has the input that an output may overwrite."""

    def __init__(self, graph: GraphModule, frozen: Mapping[int, pytorch.Tensor], updates: Mapping[int, int]) -> None:
        self.graph = graph
        self.frozen = frozen
        self.updates = updates
        self.inputs = [node.meta["val"] for node in graph.graph.find_nodes(op="placeholder")]
        self.outputs = [node.meta["val"] for node in graph.graph.output_node().args[0]]
        self.input_orders = list(map(_order, self.inputs))
        self.output_orders = list(map(_order, self.outputs))

    def is_plain(self, position: int) -> bool:
        """Whether an input is always a contiguous tensor of real numbers, with the same sizes."""
        x = self.inputs[position]
        if not isinstance(x, pytorch.Tensor) or x.is_complex() or x.is_neg():
            return False
        return None not in map(static, (*x.shape, *x.stride())) and memory_order(x) == list(range(x.dim()))

    def digest(self) -> str:
        """Of all that `module` depends on."""
        digest = hashlib.sha256(repr([pytorch.__version__, self.updates, list(self.frozen)]).encode())
        for part in (*_described(self.graph), *map(_content, self.frozen.values())):
            digest.update(part.encode() if isinstance(part, str) else part)
        return digest.hexdigest()

    def module(self, keep: Collection[str]) -> ModuleOp:
        """It takes a seed as its last input if it needs one. The first node that is refused raises `NodeRefusal`."""
        function = Function(self.graph, keep)
        names = [f"input_{position}" for position in range(len(self.inputs))]
        for at, name in enumerate(names):
            if at not in self.frozen:
                function.declare(name, _permuted(self.inputs[at], self.input_orders[at]))
        with function.builder:
            entered = function.enter({})
            arguments = [
                constant(self.frozen[at]) if at in self.frozen else _permuted(entered[name], order and inverse(order))
                for at, (name, order) in enumerate(zip(names, self.input_orders))
            ]
            results = Walk(function.symbols, keep).run(self.graph, arguments)
            for at, (value, example, order) in enumerate(zip(results, self.outputs, self.output_orders)):
                function.give(f"output_{at}", _permuted(value, order), example)
            function.take_seed()
            return function.module({f"output_{output}": names[at] for output, at in self.updates.items()})


def _content(tensor: pytorch.Tensor) -> memoryview:
    return np.ascontiguousarray(as_array(tensor)).reshape(-1).view(np.uint8).data


def _described(module: GraphModule) -> Iterator[str | memoryview]:
    spelled = cache(str)  # SymPy prints slowly, and a graph has few distinct sizes.

    def example_text(x: Example) -> str:
        if not isinstance(x, pytorch.Tensor):
            return spelled(expression(x)) if isinstance(x, pytorch.SymInt) else repr(x)
        numbers = (*x.shape, *x.stride(), x.storage_offset())
        return f"{x.dtype}{[spelled(expression(number)) for number in numbers]}{memory_order(x)}"

    for node in module.graph.nodes:
        examples = list(map(example_text, pytree.tree_leaves(node.meta.get("val"))))
        # Messages of the compiled code name the module and the line.
        origin = node.meta.get("stack_trace"), [path for path, _ in (node.meta.get("nn_module_stack") or {}).values()]
        yield repr([node.op, node.name, name_of(node.target), node.args, node.kwargs, examples, origin])
        if node.op == "get_attr":
            found = operator.attrgetter(str(node.target))(module)
            if isinstance(found, GraphModule):
                yield from _described(found)
            elif isinstance(found, pytorch.Tensor):
                yield from (example_text(found), _content(found))
