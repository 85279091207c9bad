"""The order of axes in which one kernel would like to read its inputs, and to store its results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import i8
from xdsl.ir import SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Shape, Symbol
from unspool.dialects.kernel import Order, in_order
from unspool.passes.kernels.indexing import divisions
from unspool.passes.kernels.loop_nests import LoopNest, Read, estimate, trip_count
from unspool.passes.kernels.products import Product, factors, pads_in_place
from unspool.passes.kernels.stored import Kernel

Ranks = Mapping[Symbol, int]
"""How a kernel would like to nest its loops: the innermost has the highest rank."""

_LEAST_SIZE_TO_TRANSPOSE = 64
"""From this stride, depth and count of columns on, a column of data misses the cache for panel after panel."""
_SHORTEST_RUN = 8
"""Fewer elements do not fill a vector."""


def normal(order: Sequence[int]) -> Order:
    return () if list(order) == sorted(order) else tuple(order)


def order_by(indices: Shape, ranks: Ranks) -> Order:
    """Axes sorted by the rank of the loops that index them. An axis that no ranked loop indexes keeps its place."""
    keys = [max((ranks[s] for s in dims.symbols(index) if s in ranks), default=None) for index in indices]
    ranked = iter(sorted((key, axis) for axis, key in enumerate(keys) if key is not None))
    return normal([axis if key is None else next(ranked)[1] for axis, key in enumerate(keys)])


def main_nest(kernel: Kernel) -> LoopNest:
    """The largest part of a concatenation, of those that read a tensor with an order if there are any."""
    if len(kernel.nests) == 1:
        return kernel.nests[0]

    def weight(nest: LoopNest) -> tuple[bool, int]:
        has_order = any(kernel.order(read.tensor) for read in nest.reads) or bool(_gathered_runs(kernel, nest))
        return has_order, estimate(trip_count(nest.loops))

    return max(kernel.nests, key=weight)


def order_to_read(kernel: Kernel, product: Product | None, argument: SSAValue, stored: Order) -> Order:
    """The order in which a kernel with no orders yet should find an input, which now lies in the order `stored`."""
    shape = kernel.shape(argument)
    order = stored
    wanted = _channels_last(product, argument, stored) if product else None
    if wanted is not None and _long_axes(shape, wanted) != _long_axes(shape, stored):
        order = wanted
    if not order:
        return ()
    reads = [read for nest in kernel.nests for read in nest.reads if read.tensor is argument]

    def cost(candidate: Order) -> int:
        offsets = (dims.linearize(in_order(read.indices, candidate), in_order(shape, candidate)) for read in reads)
        return divisions(*offsets)

    # Behind a reshape, the indices multiply out again only in the tensor's own order.
    return order if cost(order) <= cost(()) else ()


def _long_axes(shape: Shape, order: Order) -> list[int]:
    """Axes of size 1 can stand anywhere, and the memory is the same."""
    return [axis for axis in order or range(len(shape)) if shape[axis] != 1]


def _channels_last(product: Product, argument: SSAValue, stored: Order) -> Order | None:
    """If `argument` is a product's data: the order that suits its innermost loop, which sums over channels."""
    data = product.data_read() if pads_in_place(product.reduction) else None
    if data is None or data.tensor is not argument or product.kernel.is_constant(argument):
        return None
    moved_by = [dims.symbols(index) for index in data.indices]
    window = product.nest.window
    if len(window) > 1:
        # Where an axis has one result, only its taps move along it. If they meet padding, they are no channels.
        spatial = {loop.symbol for loop in product.rows} | dims.symbols(*data.guards)
        is_channel = [bool(loops) and loops.isdisjoint(spatial) for loops in moved_by]
        if stored and is_channel[stored[-1]]:
            return stored
    elif _pays_to_transpose(product, data):
        is_channel = [window[0].symbol in loops for loops in moved_by]
    else:
        return None
    return normal(sorted(range(len(is_channel)), key=is_channel.__getitem__))


def _pays_to_transpose(product: Product, data: Read) -> bool:
    """Whether a matrix product would walk down long columns of its data, once for each of many panels."""
    (depth,) = product.nest.window
    step = dims.stride(dims.linearize(data.indices, product.kernel.shape(data.tensor)), depth.symbol)
    if step is None or data.guards:
        return False
    sizes = estimate(depth.size), estimate(product.column.size)
    if product.data.dtype.itemsize < 4:
        return min(sizes) >= _SHORTEST_RUN  # Only narrow elements that lie side by side are multiplied in groups.
    return min(estimate(step), *sizes) >= _LEAST_SIZE_TO_TRANSPOSE


def loop_ranks(kernel: Kernel, product: Product | None, *, leads_to_product: bool) -> Ranks:
    """For a kernel whose inputs have their orders. It is empty if the kernel has no wish."""
    nest = main_nest(kernel)
    if product:
        innermost = next((index for index in reversed(nest.stores[0].indices) if index != 0), 0)
        if product.column.symbol in dims.symbols(innermost):
            return {}
        return {loop.symbol: rank for rank, loop in enumerate([*product.rows, *product.batch, product.column])}
    leading = [
        read
        for read in nest.reads
        if kernel.order(read.tensor) or _slides(nest, read) or _pads_runs_of_bytes(nest, read)
    ]
    if not leading and leads_to_product:
        # Otherwise the order has to go somewhere, and what is gathered from is most often the smaller tensor.
        leading = _gathered_runs(kernel, nest)
    if not leading:
        return {}
    widest = max(leading, key=lambda read: len(dims.symbols(*read.indices)))
    ranks = {symbol: axis for axis, index in enumerate(widest.indices) for symbol in dims.symbols(index)}
    # A loop that the source does not vary along, such as one that upsamples it, goes beside the loop before it.
    last = max(ranks.values(), default=0)
    previous = 0
    for loop in nest.parallel:
        previous = ranks.setdefault(loop.symbol, min(previous, last - 1))
    # Taps come first. A sum over the innermost axis runs along it, and so wants its weights in that order too.
    taps = [loop for loop in nest.window if loop.index != widest.indices[-1]]
    return {loop.symbol: -1 if loop in taps else ranks[loop.symbol] for loop in nest.loops}


def interleaves(product: Product) -> bool:
    """Whether neighbours along its last axis take turns at several weights, as in a transposed convolution."""
    innermost = dims.symbols(*product.nest.stores[0].indices[-1:])
    return all(any(loop.symbol in innermost for loop in loops) for loops in (product.rows, product.batch))


def filters(kernel: Kernel) -> list[Read]:
    """If a window slides over channels that are stored last: the factor that serves many of its positions."""
    nest = main_nest(kernel)
    if nest.reduction is None or not factors(nest.reduction):
        return []
    terms = [read for read in nest.reads if read.reduced]
    if not any(kernel.order(read.tensor) and _slides(nest, read) for read in terms):
        return []

    def uses(read: Read) -> int:
        moving = dims.symbols(*read.indices)
        return estimate(trip_count(loop for loop in nest.parallel if loop.symbol not in moving))

    return [read for read in terms if uses(read) >= _SHORTEST_RUN and not _slides(nest, read)]


def _gathered_runs(kernel: Kernel, nest: LoopNest) -> list[Read]:
    """The gathers from tensors with an order whose innermost axis is taken whole, as a resized image's channels are."""
    runs = [loop.index for loop in nest.parallel if estimate(loop.size) >= _SHORTEST_RUN]
    reads = kernel.body.gathers(nest.stores[0].value, nest.stores[0].source) if kernel.body.gathered else ()
    ordered = (read for read in reads if kernel.order(read.tensor))
    stored = (read._replace(indices=in_order(read.indices, kernel.order(read.tensor))) for read in ordered)
    return [read for read in stored if read.indices[-1] in runs]


def _slides(nest: LoopNest, read: Read) -> bool:
    """Whether a window moves over the tensor. Each element is then read many times, so its order matters most."""
    taps = {loop.symbol for loop in nest.window}
    if divisions(*read.indices):
        return False  # It is a reshape that mixes the loops.
    return any(loops & taps and loops - taps for loops in map(dims.symbols, read.indices))


def _pads_runs_of_bytes(nest: LoopNest, read: Read) -> bool:
    """Whether it makes a padded copy of bytes that have their channels last, for the window that will slide over it."""
    if not read.guards or elements.element_of(read.tensor.type) != i8:
        return False
    return any(loop.index == read.indices[-1] and estimate(loop.size) >= 2 * _SHORTEST_RUN for loop in nest.parallel)
