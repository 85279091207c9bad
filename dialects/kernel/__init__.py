"""The `kernel` dialect: every decision between `linalg` and `loops`, as text. It imports only `core`."""

from xdsl.ir import Dialect

from unspool.dialects.kernel.attributes import (
    ATTRIBUTES,
    Order,
    Orders,
    Packing,
    Part,
    Schedule,
    Storage,
    Tiles,
    Vectors,
    Winograd,
)
from unspool.dialects.kernel.ops import FusedOp, RowsOp, YieldOp, in_order, inverse, stored_type

KERNEL = Dialect("kernel", [FusedOp, RowsOp, YieldOp], ATTRIBUTES)

__all__ = [
    "KERNEL",
    "FusedOp",
    "Order",
    "Orders",
    "Packing",
    "Part",
    "RowsOp",
    "Schedule",
    "Storage",
    "Tiles",
    "Vectors",
    "Winograd",
    "YieldOp",
    "in_order",
    "inverse",
    "stored_type",
]
