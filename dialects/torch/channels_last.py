"""The windowed ops once more, for images of [N, ..., C]. `torch-channels-last` forms them."""

from __future__ import annotations

import functools
from collections.abc import Callable

from unspool.dialects.core.errors import validate
from unspool.dialects.torch.contraction import conv_transpose, convolution
from unspool.dialects.torch.definition import Definition, operation
from unspool.dialects.torch.pooling import avg_pool, max_pool
from unspool.dialects.torch.quantized import quantized_conv
from unspool.dialects.torch.rules import Arguments, Rule
from unspool.dialects.torch.tensor import Tensor

_IMAGES = ("x", "weight")


def with_images_moved(arguments: Arguments, move: Callable[[Tensor], Tensor]) -> Arguments:
    """The arguments of a windowed op, with `move` applied to those that have an axis of channels."""
    return {name: move(given) if name in _IMAGES else given for name, given in arguments.items()}


def _with_channels_first(x: Tensor) -> Tensor:
    validate(x.rank > 2, "expected a batch, at least one spatial axis and a channel axis")
    return Tensor(x.dtype, (x.shape[0], x.shape[-1], *x.shape[1:-1]))


def _twin_of(original: Definition[..., Tensor]) -> Definition[..., Tensor]:
    @functools.wraps(original.rule)
    def rule(**arguments: object) -> Tensor:
        y = original.rule(**with_images_moved(arguments, _with_channels_first))
        return Tensor(y.dtype, (y.shape[0], *y.shape[2:], y.shape[1]))

    rule.__doc__ = f"As `{original.name}`, where axis 1 of the input, of any weight and of the result comes last."
    return operation(f"{original.name}_channels_last")(rule)


CHANNELS_LAST: dict[Rule, Definition[..., Tensor]] = {
    original: _twin_of(original) for original in (avg_pool, conv_transpose, convolution, max_pool, quantized_conv)
}
"""By the op that has its channels first."""
