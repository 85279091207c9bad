"""Gives the text of earlier releases the form that has its meaning today. It runs straight after parsing."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i64
from xdsl.ir import Operation

from unspool.dialects.core.signature import ENTROPY
from unspool.dialects.core.walking import all_ops
from unspool.passes.targets.attribute import ATTRIBUTE

_NMS = "torch.nms"


def retired_op(name: str) -> type[Operation] | None:
    """An op that only old text has, and that `upgrade` replaces."""
    if name != _NMS:
        return None
    from unspool.frontends.mlir.upgrade.suppression import nms

    return nms.op


def upgrade(module: ModuleOp) -> None:
    """Each step imports what it needs, since hardly any text needs one."""
    for op in module.ops:
        if isinstance(op, func.FuncOp) and op.sym_name.data == ENTROPY and _returns_zero(op):
            # Formats 1 and 2 gave it this body, which the code generator ignored.
            op.body.erase_block(0)

    names = {op.name for op in all_ops(module)}
    if _NMS in names:
        from unspool.frontends.mlir.upgrade.suppression import rules

        rules.apply(Context(), module)
    # Only unspool writes a target, so what follows leaves other tools' text alone.
    if ATTRIBUTE in module.attributes and "scf.execute_region" in names:
        from unspool.frontends.mlir.upgrade.kernels import adopt_regions

        adopt_regions(module)
    if ATTRIBUTE in module.attributes and any(name.startswith("vector.") for name in names):
        from unspool.passes.linalg_to_loops.booleans import WidenBooleans

        # Format 1 read a vector of i1 from a byte for each lane, where upstream reads a bit.
        WidenBooleans().apply(Context(), module)


def _returns_zero(function: func.FuncOp) -> bool:
    match list(function.body.walk()):
        case [arith.ConstantOp() as constant, func.ReturnOp()]:
            return constant.value == IntegerAttr(0, i64)
    return False
