"""Which part each supported unit goes to.

A unit goes to the earliest part that it can: that of the units that it reads, or the next one if the host stands in
between. So a path leads from each part through the host to the next. No two could be joined, and no split has fewer.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects import func
from xdsl.ir import Operation

from unspool.passes.partitioning.graph import is_copied, producers


def numbered_parts(function: func.FuncOp, supported: Mapping[Operation, Sequence[Operation]]) -> list[list[Operation]]:
    """The ops of each part. `supported` has the members of each unit, by its last op."""
    inner = {member for last, members in supported.items() for member in members if member is not last}
    earliest: dict[Operation, tuple[int, int]] = {}
    """For each op: the first part that may read its results, and the first that the host's readers of them may feed."""
    parts: dict[int, list[Operation]] = {}
    for op in function.body.block.ops:
        if op in inner:
            continue
        members = supported.get(op, [op])
        sources = [earliest[source] for member in members for source in producers(member) if source in earliest]
        directly = max((pair[0] for pair in sources), default=0)
        through_host = max((pair[1] for pair in sources), default=0)
        if op in supported:
            parts.setdefault(directly, []).extend(members)
            earliest[op] = directly, directly + 1
        else:
            earliest[op] = directly if is_copied(op) else through_host, through_host
    return [parts[number] for number in sorted(parts)]
