"""PyTorch's higher-order operators. A subgraph arrives as a function that lowers its nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Operand, Step, Tensor
from unspool.passes.functions.conditions import truth

Graph = Callable[..., Sequence[Any]]


def _condition(given: Tensor | Dim) -> Dim:
    return truth(given) if isinstance(given, Tensor) else given


def _as_tensors(values: Sequence[Any]) -> list[Tensor]:
    require(all(isinstance(x, Tensor | int | dims.Expr) for x in values), "it carries a float or a complex tensor")
    return [x if isinstance(x, Tensor) else torch.sizes(x) for x in values]


def cond(chosen: Tensor | Dim, then: Graph, otherwise: Graph, operands: Sequence[Operand]) -> list[Tensor]:
    return torch.cond(
        _condition(chosen), lambda: _as_tensors(then(*operands)), lambda: _as_tensors(otherwise(*operands))
    )


def while_loop(test: Graph, body: Graph, initial: Sequence[Operand], others: Sequence[Operand]) -> list[Tensor]:
    def holds(values: Sequence[Operand]) -> Dim:
        return _condition(test(*values, *others)[0])

    def step(_: Dim, *carried: Tensor) -> Step:
        following = _as_tensors(body(*carried, *others))
        return Step(following, proceed=holds(following))

    return torch.loop(None, _as_tensors(initial), step, holds(initial))


def scan(body: Graph, initial: Sequence[Tensor], rows: Sequence[Tensor], others: Sequence[Operand]) -> list[Tensor]:
    def step(index: Dim, *carried: Tensor) -> Step:
        results = _as_tensors(body(*carried, *(torch.row(x, index) for x in rows), *others))
        return Step(results[: len(carried)], results[len(carried) :])

    return torch.loop(_as_tensors(rows)[0].shape[0], _as_tensors(initial), step)


CONTROL: dict[str, Callable[..., Any]] = {
    "cond": cond,
    "while_loop": while_loop,
    "scan": scan,
    "map_impl": lambda body, rows, others: scan(body, [], rows, others),
    "wrap_with_set_grad_enabled": lambda _, body, *operands: body(*operands),
    "invoke_subgraph": lambda body, _, *operands: body(*operands),
}
