"""A graph of `torch.compile` as a module. Its tensors cross the entry point in the order that they have in memory."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import torch as pytorch
from torch.fx import GraphModule
from xdsl.dialects.builtin import ModuleOp

from unspool.frontends.torch.functions import Function
from unspool.frontends.torch.tensors import memory_order
from unspool.frontends.torch.walking import constant
from unspool.passes.onnx_to_torch.ops.fourier import Complex

Order = list[int] | None


def _order(example: Any) -> Order:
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
    def __init__(self, graph: GraphModule) -> None:
        self._graph = graph
        self._placeholders = graph.graph.find_nodes(op="placeholder")
        self.inputs = [node.meta["val"] for node in self._placeholders]
        self.outputs = [getattr(node, "meta", {}).get("val", node) for node in graph.graph.output_node().args[0]]
        self.input_orders = list(map(_order, self.inputs))
        self.output_orders = list(map(_order, self.outputs))
        self.stored = [_permuted(x, order) for x, order in zip(self.inputs, self.input_orders)]

    def module(self, weights: Mapping[int, pytorch.Tensor], keep: Collection[str]) -> ModuleOp:
        """With the inputs at these positions as constants, and a seed as the last input if it needs one."""
        function = Function(self._graph, keep)
        names = [f"input_{position}" for position in range(len(self.inputs))]
        for position, (name, example) in enumerate(zip(names, self.stored)):
            if position not in weights:
                function.declare(name, example)
        with function.builder:
            entered = function.enter({})
            arguments = [
                constant(weights[at]) if at in weights else _permuted(entered[name], order and inverse(order))
                for at, (name, order) in enumerate(zip(names, self.input_orders))
            ]
            results = function.run(arguments)
            for at, (value, example, order) in enumerate(zip(results, self.outputs, self.output_orders)):
                function.give(f"output_{at}", _permuted(value, order), example)
            function.take_seed()
            return function.module()
