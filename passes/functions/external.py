"""A call of a function that the user or the runtime supplies, as `torch.external`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Attribute

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Tensor
from unspool.dialects.torch.forms import known_so_far


def external_call(
    describe: Callable[[list[int]], dict[str, Attribute]],
    inputs: Sequence[Any],
    find_results: Callable[[], list[Tensor]],
) -> list[Tensor]:
    """`describe` is told which inputs are omitted. A size that `find_results` makes up is the function's to decide."""
    require(all(isinstance(x, Tensor | None) for x in inputs), "it cannot be kept, since an input is not a tensor")
    given = {position: x for position, x in enumerate(inputs) if x is not None}
    description = describe([position for position in range(max(given, default=0)) if position not in given])

    is_known = known_so_far()
    results = find_results()
    sizes = [size for x in results for size in x.shape if not dims.is_static(size)]
    has_sizes = all(map(is_known, sizes))
    builder = torch.builder()
    operands = [*(x.value for x in given.values()), *builder.indices(sizes if has_sizes else [])]
    external = builder.emit(torch.ExternalOp, operands, *map(torch.type_of, results))
    external.attributes |= description
    values = zip(results, external.results)
    return [Tensor(x.dtype, x.shape, value) if has_sizes else torch.from_type(value) for x, value in values]
