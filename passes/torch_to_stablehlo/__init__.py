"""The way out to StableHLO. A file here lowers one family of ops."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from unspool.passes.exits.expansions import EXPANSIONS
from unspool.passes.exits.translation import translate
from unspool.passes.rewriting.conversion import leaving
from unspool.passes.torch_to_stablehlo import indexing, movement, pointwise, products, reductions  # noqa: F401  (they fill the table)
from unspool.passes.torch_to_stablehlo.building import StablehloBuilder, lowers


@dataclass(frozen=True)
class ConvertTorchToStablehlo(ModulePass):
    """Lower every `torch` op to StableHLO, with open sizes, or list each op that cannot be lowered and why."""

    name = "convert-torch-to-stablehlo"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with leaving(op, "stablehlo"):
            translate(op, StablehloBuilder({**EXPANSIONS, **lowers}))
