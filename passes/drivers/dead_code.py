"""Removal of ops whose results nothing uses."""

from __future__ import annotations

from xdsl.dialects import scf
from xdsl.ir import Operation
from xdsl.traits import IsTerminator

# xDSL does not mark all of these as pure. The memref ops that have results only read or allocate.
_PURE_DIALECTS = (
    *("arith.", "math.", "tensor.", "linalg.", "vector.", "memref.", "bufferization."),
    *("onnx.", "torch.", "kernel."),
    *("affine.", "tm_tensor.", "iree_linalg_ext."),
)


def is_dead(op: Operation) -> bool:
    """Whether nothing uses the op's results, and it does nothing else."""
    if not op.results:
        return False
    for result in op.results:
        if result.first_use is not None:
            return False
    if isinstance(op, scf.IfOp | scf.ForOp | scf.WhileOp | scf.ExecuteRegionOp):
        return all(_only_computes(inner) for region in op.regions for inner in region.walk())
    return op.name.startswith(_PURE_DIALECTS)


def _only_computes(op: Operation) -> bool:
    if op.results:
        return op.name.startswith((*_PURE_DIALECTS, "scf."))
    return op.has_trait(IsTerminator)


def erase(op: Operation) -> None:
    op.detach()
    op.drop_all_references()


def remove_dead_code(root: Operation) -> None:
    for region in root.regions:
        for block in region.blocks:
            op = block.last_op
            while op is not None:
                previous = op.prev_op
                if is_dead(op):
                    erase(op)
                elif op.regions and op.name != "kernel.fused":  # Equal kernels share what is known of one's body.
                    remove_dead_code(op)
                op = previous
