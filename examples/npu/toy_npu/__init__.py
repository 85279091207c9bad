"""A back end for a made-up NPU, which has convolutions, dense layers and sums, each with a clamp after it.

`dialect` has its ops, and `meaning` tells unspool what they compute. `conversion` makes them from `torch` ops, and
`simulator` runs them. `running.back_end` puts it all together.
"""
