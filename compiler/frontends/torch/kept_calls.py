"""A call of an operator that is kept whole, as `torch.external`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch as pytorch

from unspool.dialects import torch
from unspool.dialects.core import dims, kept
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Tensor
from unspool.frontends.torch.sizes import Size, Symbols, UnknownSymbol, static
from unspool.frontends.torch.tensors import Example, dtype_of
from unspool.passes.functions.external import external_call


def _declared(example: Any, symbols: Symbols) -> Tensor:
    require(isinstance(example, pytorch.Tensor), "it cannot be kept, since a result is not a tensor")
    require(not example.is_complex(), "it cannot be kept, since a result is complex")

    def dim(size: Size) -> dims.Dim:
        try:
            return symbols.dim(size) if static(size) is None else int(size)
        except UnknownSymbol:
            return dims.Symbol("size").dim

    return Tensor(dtype_of(example.dtype), list(map(dim, example.shape)))


def lower_kept(
    name: str,
    schema: pytorch.FunctionSchema,
    arguments: Mapping[str, Any],
    examples: Sequence[Example | None],
    symbols: Symbols,
) -> list[Tensor]:
    """Its tensors are the inputs, and so is any other argument that depends on a size. The rest are attributes."""
    inputs: list[Tensor | None] = []
    late = []
    attributes = {}
    for parameter in schema.arguments:
        given = arguments[parameter.name]
        entries = given if isinstance(given, list) else [given]
        if "Tensor" in str(parameter.type):
            inputs += [torch.constant(x) if isinstance(x, int | float) else x for x in entries]
        elif any(isinstance(entry, dims.Expr | Tensor) for entry in entries):
            late.append(given if isinstance(given, Tensor) else torch.sizes(given))
        elif given is not None:
            attributes[parameter.name] = str(given) if isinstance(given, np.dtype) else given
    defaults = {p.name: p.default_value for p in schema.arguments if p.default_value is not None}
    return external_call(
        lambda omitted: kept.description(name, attributes, defaults, omitted),
        [*inputs, *late],
        lambda: [_declared(example, symbols) for example in examples],
    )
