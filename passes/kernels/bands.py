"""A depthwise convolution with the products on either side of it, which run on one band of an image at a time.

In an inverted residual, what passes between them is several times as large as what goes in and comes out. A band of it
stays in the cache, where a large image or a batch would not. The rows that two bands share are made twice.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

from xdsl.ir import SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Dim
from unspool.passes.kernels.loop_nests import Loop, Result
from unspool.passes.kernels.products import factors
from unspool.passes.kernels.row_groups import Member, Reach, RowGroup, feeds_only, row_loop

BAND_BYTES = 6 << 20
"""The temporaries of a band fit in the share of the last cache that a few cores have. Each kernel has threads."""
_SMALLEST_IMAGE = BAND_BYTES // 8
"""A smaller one leaves the cache only in a large batch, and is too little work to share out by itself."""
_MOST_CHANNELS = 256
"""Where the image's size is open, more channels than this are the sign of a late layer, whose image is small."""
_MOST_BEFORE = 2
"""A product, and perhaps a padded copy of its result."""


def _reach(member: Member, indices: set[Dim]) -> tuple[Loop, Reach] | None:
    """The loop over its own rows, if it reads the `indices` of rows through a window that slides with that loop."""
    taps = {loop.symbol for loop in member.nest.window}
    column = member.product and member.product.column
    index, *others = indices
    for loop in member.nest.parallel:
        stride = dims.stride(index, loop.symbol)
        if isinstance(stride, int) and stride > 0 and not others and loop is not column:
            offset = index - stride * loop.index
            is_window = dims.symbols(offset) <= taps and dims.is_static(*(tap.size for tap in member.nest.window))
            return (loop, Reach(stride, *dims.bounds(offset))) if is_window else None
    return None


def band_group(members: Sequence[Member]) -> RowGroup | None:
    """The members as a band, if each reads only the one before. Its rows are the first two axes of the temporaries."""
    temporaries = [member.op.results[0] for member in members[:-1]]
    shapes = [member.kernel.shape(Result(0)) for member in members[:-1]]
    if any(len(member.op.results) > 1 or len(member.kernel.nests) > 1 for member in members):
        return None
    if any(len(shape) < 3 or shape[0] != shapes[0][0] for shape in shapes):
        return None
    images, rows, *_ = shapes[0]
    over_rows = [row_loop(members[0], {members[0].nest.stores[0].indices[1]}, rows)]
    reaches = []
    for before, member in pairwise(members):
        read = [value for value in temporaries if value in member.op.operands]
        indices = {at[1] for at in member.indices_in(read)}
        if read != [before.op.results[0]] or member.needs_whole(read) or not indices:
            return None
        if (found := _reach(member, indices)) is None:
            return None
        loop, reach = found
        is_stored_by_rows = (
            member is members[-1] or row_loop(member, {member.nest.stores[0].indices[1]}, loop.size) is loop
        )
        over_rows.append(loop if is_stored_by_rows else None)
        reaches.append(reach)

    loops = []
    for member, over_row in zip(members, over_rows):
        over_images = (
            [row_loop(member, {at[0] for at in member.indices_in(temporaries)}, images)] if images != 1 else []
        )
        own = [loop for loop in (*over_images, over_row) if loop]
        if len(set(own)) <= len(over_images):
            return None
        loops.append(own)
    return RowGroup(members, (images, loops[-1][-1].size), loops, reaches)


def image_bytes(group: RowGroup) -> Dim:
    """Of all the temporaries, for one image."""
    total: Dim = 0
    for member in group.members[:-1]:
        itemsize = elements.dtype_of(member.op.results[0].type).itemsize
        total += dims.product(member.kernel.shape(Result(0))[1:]) * itemsize
    return total


def has_small_images(group: RowGroup) -> Dim:
    """Whether a call has several images, of which each is too little work to share out."""
    return dims.all_of(dims.less(1, group.shape[0]), dims.less(image_bytes(group), _SMALLEST_IMAGE))


def _pays(group: RowGroup) -> bool:
    image = image_bytes(group)
    if isinstance(image, int):
        return image >= _SMALLEST_IMAGE and dims.bounds(image * group.shape[0])[1] > 2 * BAND_BYTES
    return all(dims.bounds(shape[-1])[1] <= _MOST_CHANNELS for shape in group.row_shapes)


def _can_join(member: Member) -> bool:
    return member.product.has_constant_weights if member.product else not member.nest.reduction


def band_around(middle: Member, free: Mapping[SSAValue, Member]) -> RowGroup | None:
    """If it is a depthwise convolution. `free` has the kernels that are in no group yet, by their results."""
    reduction = middle.nest.reduction
    if middle.product or reduction is None or not factors(reduction) or len(middle.nest.window) < 2:
        return None
    members = [middle]
    while len(members) <= _MOST_BEFORE and not members[0].product:
        producers = [free[value] for value in dict.fromkeys(members[0].op.operands) if value in free]
        if len(producers) != 1 or not feeds_only(producers[0], members[:1]) or not _can_join(producers[0]):
            break
        members.insert(0, producers[0])
    readers = (use.operation.results for use in middle.op.results[0].uses)
    following = next((free.get(results[0]) for results in readers if results), None)
    if following and following.product and _can_join(following) and feeds_only(middle, [following]):
        members.append(following)
    group = band_group(members) if len(members) > 1 else None
    return group if group and _pays(group) else None
