"""Makes a quotient precise where it is rounded to an integer.

A back end may multiply by the divisor's reciprocal, which can be off in the last digit. That is harmless, but for
rounding: in float32, `floor(41 * (1 / 41))` is 0. So the way from the quotient to the rounding is built a second time.
"""

from __future__ import annotations

from collections.abc import Callable

from unspool.dialects import torch
from unspool.dialects.core.elements import is_float
from unspool.dialects.torch import Tensor
from unspool.passes.exits.building import exit_builder

_ARITHMETIC = ("abs", "add", "clamp", "div", "maximum", "minimum", "mul", "neg", "relu", "sub", "to", "where")
_MOVEMENT = ("expand", "flip", "permute", "reshape", "slice")
_KEEP_WHOLE_NUMBERS = {torch.DEFINITIONS[name] for name in (*_ARITHMETIC, *_MOVEMENT)}
_LONGEST_WAY = 6
"""In ops. Without a limit, each rounding would follow a network's residual sums back to its first layer."""


def for_rounding(x: Tensor, divide: Callable[[Tensor, Tensor], Tensor], reach: int = _LONGEST_WAY) -> Tensor:
    """`x`, with `divide` in place of each division that it comes from."""
    made = exit_builder().made.get(x)
    if made is None or made.definition not in _KEEP_WHOLE_NUMBERS:
        return x
    if not reach or not is_float(x.dtype) or x.array is not None:
        return x
    given = {name: found for name, found in made.arguments.items() if isinstance(found, Tensor)}
    precise = {name: for_rounding(operand, divide, reach - 1) for name, operand in given.items()}
    if made.definition is torch.div:
        return divide(precise["a"], precise["b"]).to(x.dtype)
    if all(precise[name] is given[name] for name in given):
        return x
    return exit_builder().apply(made.definition, {**made.arguments, **precise})[0]
