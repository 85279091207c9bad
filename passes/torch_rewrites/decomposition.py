"""Convenience ops, spelled with the ops that have a lowering."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from unspool.dialects import torch
from unspool.dialects.torch import Tensor
from unspool.passes.drivers.rewriting import RuleSet

decomposes = RuleSet()


@decomposes(torch.max_unpool1d)
def unpool1d(**arguments: Any) -> Tensor:
    return torch.unify_unpool(1, torch.max_unpool, **arguments)


@decomposes(torch.max_unpool2d)
def unpool2d(**arguments: Any) -> Tensor:
    return torch.unify_unpool(2, torch.max_unpool, **arguments)


@decomposes(torch.max_unpool3d)
def unpool3d(**arguments: Any) -> Tensor:
    return torch.unify_unpool(3, torch.max_unpool, **arguments)


@dataclass(frozen=True)
class Decompose(ModulePass):
    """Replace convenience ops, such as `torch.max_unpool2d`, by the general ones."""

    name = "torch-decompose"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        decomposes.apply(op)
