"""The one loss that PyTorch cannot decompose: connectionist temporal classification."""

from __future__ import annotations

import math

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import INT64
from unspool.dialects.torch import Sizes, Step, Tensor
from unspool.passes.aten_to_torch.registry import lowers
from unspool.passes.functions.indexing import gather_elements
from unspool.passes.functions.normalization import log_sum_exp


def _shifted(rows: Tensor, by: int, fill: float) -> Tensor:
    return torch.constant_pad(rows, rows.like(fill), [0, by, 0, 0]).narrow(1, 0, rows.shape[1])


def _with_blanks(targets: Tensor, lengths: Tensor, blank: int) -> Tensor:
    """Each row of targets with a blank before, between and after its labels. Targets may come joined in a vector."""
    longest = dims.maximum(torch.amax(lengths).item(), 0)
    state = torch.arange([2 * longest + 1])
    label = state / 2
    if targets.rank == 1:
        starts = torch.cumulative(lengths, 0, "add") - lengths
    else:
        starts = torch.arange([targets.shape[0], 1]) * targets.shape[1]
    padded = torch.constant_pad(targets.reshape(targets.size).to(INT64), label.like(blank), [0, 1])
    is_label = (state & 1).eq(1) & (label < lengths)
    return torch.index(padded, [is_label.where(starts + label, targets.size)])


@lowers("aten._ctc_loss")
def ctc_loss(
    scores: Tensor, targets: Tensor, times: Sizes | Tensor, sizes: Sizes | Tensor, blank: int, *_: object
) -> list[Tensor]:
    """The forward algorithm, in logarithms. Its second result only serves gradients."""
    steps, batch, _classes = scores.shape
    durations, lengths = (
        (x if isinstance(x, Tensor) else torch.sizes(x)).to(INT64).reshape(batch, 1) for x in (times, sizes)
    )
    labels = _with_blanks(targets, lengths, blank)
    may_skip = ~labels.eq(_shifted(labels, 2, blank))
    state = torch.arange(labels.shape, 1)

    def advance(time: Dim, paths: Tensor) -> Step:
        skipping = may_skip.where(_shifted(paths, 2, -math.inf), -math.inf)
        arriving = log_sum_exp(torch.stack([paths, _shifted(paths, 1, -math.inf), skipping], 0), [0], False)
        emitted = gather_elements(torch.row(scores, time), labels, axis=1)
        return Step([(durations > time).where(arriving + emitted, paths)])

    (paths,) = torch.loop(steps, [state.eq(0).where(scores.like(0), -math.inf)], advance)
    is_final = (state <= 2 * lengths) & (state >= 2 * lengths - 1)
    return [-log_sum_exp(is_final.where(paths, -math.inf), [1], False)]
