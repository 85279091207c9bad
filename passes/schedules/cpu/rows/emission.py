"""The loops of a `kernel.rows`.

parallel for each block of rows:
    take scratch memory for one block of each temporary
    for each kernel:
        run its own schedule on the block's rows

The blocks of a band run one after another, and it is each kernel's own schedule that has threads. Only a batch
of images that turn out to be small is shared out by images.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from xdsl.ir import SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim
from unspool.passes.kernels.bands import has_small_images
from unspool.passes.kernels.loop_nests import LoopNest, Result
from unspool.passes.kernels.row_groups import Member, RowGroup
from unspool.passes.schedules.cpu.buffers import scratch
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.rows.blocks import RowBlocks


def emit_rows(blocks: RowBlocks, emit_member: Callable[[Member, Frame, LoopNest], None]) -> None:
    """`emit_member` gets a frame that has the memory of the temporaries."""

    def block(number: Dim) -> None:
        with ExitStack() as lifetime:
            memories = _scratch_memories(blocks, lifetime)
            for position, member in enumerate(blocks.group.members):
                frame, nest = blocks.work(position, number)
                for port, maker in blocks.temporaries_of(member).items():
                    frame = frame.with_memory(port, memories[maker])
                emit_member(member, frame, nest)

    if blocks.is_band:
        by_image, by_kernel = (
            partial(current().parallel, blocks.count, block),
            partial(current().loop, 0, blocks.count, block),
        )
        current().branch(has_small_images(blocks.group), by_image, by_kernel)
    else:
        current().parallel(blocks.count, block)


def _scratch_memories(blocks: RowBlocks, lifetime: ExitStack) -> list[SSAValue]:
    memories: list[SSAValue] = []
    for position, temporary in enumerate(blocks.group.temporaries):
        reused = _overwritten(blocks.group, position)
        if reused is None:
            count = dims.product(blocks.scratch_shape(position))
            memories.append(lifetime.enter_context(scratch(elements.element_of(temporary.type), count)))
        else:
            memories.append(memories[reused])
    return memories


def _overwritten(group: RowGroup, position: int) -> int | None:
    """An earlier temporary that this kernel is the last to read, and reads just where it writes its own."""
    member = group.members[position]
    if member.nest.reduction:
        return None
    (store,) = member.nest.stores
    read_later = {operand for later in group.members[position + 1 :] for operand in later.op.operands}
    for earlier, old in enumerate(group.temporaries[:position]):
        has_same_shape = group.members[earlier].kernel.shape(Result(0)) == member.kernel.shape(Result(0))
        is_alike = has_same_shape and old.type == member.op.results[0].type
        if is_alike and old not in read_later and set(member.indices_in([old])) == {store.indices}:
            return earlier
    return None
