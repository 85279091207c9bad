"""Computing on 16-bit floats in float32, so that a lowering of many steps rounds only once."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from unspool.dialects.torch import Tensor
from unspool.passes.scalars import computed_in

_Function = TypeVar("_Function", bound=Callable[..., Any])


def widened(x: Tensor) -> Tensor:
    return x.to(computed_in(x.dtype))


def in_full_precision(lowering: _Function) -> _Function:
    """Widen a lowering's inputs, and give its results the type of the first one."""

    @functools.wraps(lowering)
    def wrapper(*inputs: Tensor | None, **attributes: Any) -> Any:
        assert inputs[0] is not None
        results = lowering(*(None if x is None else widened(x) for x in inputs), **attributes)
        dtype = inputs[0].dtype
        return results.to(dtype) if isinstance(results, Tensor) else [result.to(dtype) for result in results]

    return cast(_Function, wrapper)
