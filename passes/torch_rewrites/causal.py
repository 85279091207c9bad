"""The `torch-skip-hidden-keys` pass: a decoder's queries go in runs, and each run stops at the last key that it sees.

%y = torch.attention %q, %k, %v, %mask   =>   %ends = ... one more than the last key that each row of %mask shows
                                              %y = scf.for each run of queries {
                                                %end = ... the largest of the run's %ends
                                                torch.attention %q[run], %k[:%end], %v[:%end], %mask[run, :%end]
                                              }

Under a causal mask, that nearly halves the work of a prompt.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32, INT32
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Step, Tensor
from unspool.passes.matching.formulas import source
from unspool.passes.rewriting.context import CarefulPass
from unspool.passes.rewriting.driver import RuleSet, maker

rewrites = RuleSet()

_VIEWS = (torch.slice, torch.to, torch.expand)
_HIDDEN = -(2.0**100)
"""Masks hide a key by minus infinity or by the least float. No score brings its weight back from 0."""
_SHORTEST_RUN = 48
"""Each run packs its keys and values again, which takes as long as about ten queries do."""
_RUNS_OF_A_LONG_PROMPT = 16
"""Half of a run's last square of scores is hidden, so more runs would save little."""


def _ends(mask: Tensor) -> Tensor:
    """How many keys each query needs. One that sees none needs all, since its result then depends on them."""
    keys = mask.shape[3]
    counts = torch.arange([keys]).to(INT32) + 1
    ends = torch.amax((mask <= _HIDDEN).where(0, counts), [3])
    return (ends > 0).where(ends, torch.sizes(keys).to(INT32))


def _is_cache(key: Tensor) -> bool:
    """An encoder's mask hides too little to pay for the runs. A decoder is known by returning its keys."""
    return any(isinstance(use.operation, func.ReturnOp) for use in source(key, *_VIEWS).value.uses)


def _again(x: Tensor) -> Tensor:
    """A view that stayed outside the loop would become a copy, so it is made again inside."""
    made = maker(x)
    if made is None or made.definition not in _VIEWS:
        return x
    return torch.builder().apply(made.definition, made.arguments | {"x": _again(made.arguments["x"])})[0]


@rewrites(torch.attention)
def skip_hidden_keys(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float, softcap: float, safe: bool
) -> Tensor:
    """A hidden key has the weight 0. Only a NaN or an infinity in it could tell that it is left out."""
    batch, heads, queries, _ = query.shape
    keys = key.shape[2]
    require(isinstance(torch.builder().block.parent_op(), func.FuncOp), "it is in a loop or a branch")
    require(_is_cache(key), "its keys are no cache")
    require(dims.bounds(queries)[1] > _SHORTEST_RUN, "it has few queries")
    require(mask is not None and mask.dtype == FLOAT32, "it has no mask of float32")
    assert mask is not None
    require(mask.shape[1] == 1 and 1 not in mask.shape[2:], "its mask is not one matrix for all heads")
    whole = mask.expand(mask.shape[0], 1, queries, keys)
    ends = torch.builder().shared_here((_ends, mask.value, queries, keys), lambda: _ends(whole))
    run = _SHORTEST_RUN * dims.maximum(keys // (_SHORTEST_RUN * _RUNS_OF_A_LONG_PROMPT), 1)

    def one_run(number: Dim, so_far: Tensor) -> Step:
        start = number * run
        length = dims.clamp(queries - start, 0, run)
        end = dims.clamp(torch.amax(ends.narrow(2, start, length), [0, 1, 2]).item(), 0, keys)
        bias = _again(whole).narrow(2, start, length).narrow(3, 0, end)
        seen = _again(key).narrow(2, 0, end), _again(value).narrow(2, 0, end), bias
        y = torch.attention(query.narrow(2, start, length), *seen, scale=scale, softcap=softcap, safe=safe)
        return Step([torch.slice_scatter(so_far, y, [0, 0, start, 0], [1] * 4)])

    zeros = torch.full([batch, heads, queries, value.shape[3]], query.like(0))
    result: Tensor = torch.loop(dims.ceildiv(queries, run), [zeros], one_run)[0]
    return result


@dataclass(frozen=True)
class SkipHiddenKeys(CarefulPass):
    """Run a decoder's attention a few queries at a time, each time without the last keys that its mask hides."""

    name = "torch-skip-hidden-keys"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrites.apply(ctx, op)
