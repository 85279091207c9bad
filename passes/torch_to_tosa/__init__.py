"""The way out to TOSA. A file here lowers one family of ops."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.passes.exits.expansions import EXPANSIONS
from unspool.passes.exits.translation import translate
from unspool.passes.rewriting.conversion import leaving
from unspool.passes.torch_to_tosa import indexing, movement, pointwise, products, quantized, reductions, resizing  # noqa: F401  (they fill the table)
from unspool.passes.torch_to_tosa.building import EXTENSIONS, TosaBuilder, lowers


@dataclass(frozen=True)
class ConvertTorchToTosa(ModulePass):
    """Lower every `torch` op to TOSA's base profiles and `extensions`, or list each op that cannot be and why."""

    name = "convert-torch-to-tosa"

    extensions: tuple[str, ...] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        extensions = {name.lower() for name in self.extensions}
        if unknown := extensions - set(EXTENSIONS):
            raise UnspoolError(f"unknown extension {quoted(min(unknown))}; choose from {', '.join(EXTENSIONS)}")
        with leaving(op, "tosa"):
            translate(op, TosaBuilder({**EXPANSIONS, **lowers}, extensions))
