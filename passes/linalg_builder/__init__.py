"""Builds linalg from `Tensor` arithmetic: for the conversion from `torch`, and for the passes that rewrite linalg.

It has the lowerings of the ops that both build with. Those that only a model needs are in `torch_to_linalg`.
"""

from unspool.passes.linalg_builder import contraction, movement, pointwise, reduction

__all__ = ["contraction", "movement", "pointwise", "reduction"]
