"""Chooses how many rows make a block."""

from __future__ import annotations

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.passes.kernels.bands import image_bytes
from unspool.passes.kernels.loop_nests import estimate
from unspool.passes.kernels.row_groups import RowGroup
from unspool.passes.targets.processors import Target

_ROWS_WITH_A_PRODUCT = 24
"""A whole number of register tiles of every height, and enough of them to pay for a pass over the weights."""
_MOST_ROWS = 16
"""Several rows at a time hide the latency of each one's reduction. More than this gain nothing."""
_SHARE_OF_L1 = 4
"""The temporaries fill a quarter of the first-level cache, and the inputs and results stream through the rest."""
_FEWEST_BLOCKS = 4
"""So that threads have some to share."""
_ELEMENT_BYTES = 4
_FEWEST_ROWS_OF_A_BAND = 12
"""With fewer, the rows that are made twice cost more than the cache saves."""


def choose_rows_per_block(group: RowGroup, target: Target) -> int:
    if group.has_product:
        return _ROWS_WITH_A_PRODUCT
    row_bytes = _ELEMENT_BYTES * sum(estimate(dims.product(shape)) for shape in group.row_shapes)
    fitting = target.l1_bytes // _SHARE_OF_L1 // row_bytes
    shareable = estimate(group.shape[-1]) // _FEWEST_BLOCKS
    return max(min(fitting, shareable, _MOST_ROWS), 1)


def rows_in_a_call(group: RowGroup, most: int) -> Dim:
    """Rows of an open length may turn out to be long and few. Smaller blocks then give threads some to share."""
    if group.has_product or all(dims.is_static(*shape) for shape in group.row_shapes):
        return most
    return dims.clamp(dims.product(group.shape) // _FEWEST_BLOCKS, 1, most)


def rows_per_band(group: RowGroup, band_bytes: int) -> Dim:
    """The fewest bands of about that size, and nearly equal."""
    rows = group.shape[-1]
    bands = dims.minimum(dims.ceildiv(image_bytes(group), band_bytes), rows // _FEWEST_ROWS_OF_A_BAND)
    return dims.maximum(dims.ceildiv(rows, dims.maximum(bands, 1)), 1)
