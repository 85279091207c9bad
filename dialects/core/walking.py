"""What is inside an op: the ops under it, and the arguments of its blocks."""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue


def block_arguments(op: Operation) -> list[SSAValue]:
    return [argument for region in op.regions for block in region.blocks for argument in block.args]


def all_ops(root: Operation) -> list[Operation]:
    """What `root.walk()` yields. That passes each op up through three generators for each level of nesting."""
    found: list[Operation] = []
    _collect(root, found)
    return found


def _collect(op: Operation, found: list[Operation]) -> None:
    found.append(op)
    for region in op.regions:
        block = region.first_block
        while block is not None:
            inner = block.first_op
            while inner is not None:
                if inner.regions:
                    _collect(inner, found)
                else:
                    found.append(inner)
                inner = inner.next_op
            block = block.next_block
