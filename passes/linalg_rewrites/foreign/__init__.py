"""The `expand-foreign-ops` pass: what only other front ends write, spelled with what unspool's own lowerings do.

%y = arith.mulf %x, %x : tensor<8xf16>     =>     %y = linalg.generic ins(%x) ... {
                                                    %wide = arith.extf %a : f16 to f32
                                                    %square = arith.mulf %wide, %wide : f32
                                                    %b = arith.truncf %square : f32 to f16
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from unspool.passes.linalg_rewrites.foreign.detection import has_foreign_parts


@dataclass(frozen=True)
class ExpandForeignOps(ModulePass):
    """Rewrite the ops, element types and scalar ports that upstream MLIR has and later passes do not know.

    It leaves `affine.apply`, `affine.min` and `affine.max` to `decompose-linalg`.
    """

    name = "expand-foreign-ops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if has_foreign_parts(op):
            # A model from ONNX or PyTorch has none, and need not wait for these imports.
            from unspool.passes.linalg_rewrites.foreign.expansion import expand

            expand(op)
