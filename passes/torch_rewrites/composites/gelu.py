"""Forms `torch.gelu`."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Tensor
from unspool.passes.matching.formulas import ARITHMETIC
from unspool.passes.matching.gelu import match_gelu
from unspool.passes.torch_rewrites.composites.finding import RULES, in_place_of, is_kept


@RULES["gelu"](*ARITHMETIC)
def find_gelu(root: Tensor) -> Tensor:
    found = match_gelu(root)
    require(is_kept("gelu") or found.curve.value.has_one_use(), "its curve is needed anyway")
    return in_place_of(root, torch.gelu(found.x, found.approximate))
