"""Limits on a model, well above real ones. Past them a file is refused before it can use much time or memory."""

MAX_RANK = 32
MAX_NODES = 1_000_000  # with every function inlined
MAX_NESTING = 30  # subgraphs and function calls together; protobuf itself reads little more
MAX_EXPANDED_BYTES = 1 << 30  # of a sparse constant, once it is dense
