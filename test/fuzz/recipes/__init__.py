"""Each recipe appends a few nodes to a builder's graph, and returns the value or values that others may use."""
