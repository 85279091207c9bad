"""The operators of TorchScript, which work on numbers, lists and the sizes of tensors. An FX graph has Python's own."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Sizes, Tensor
from unspool.frontends.torch_mlir.operators import code_of
from unspool.frontends.torch_mlir.values import dtype_of, shape_of
from unspool.passes.aten_to_torch import scalars
from unspool.passes.aten_to_torch.operands import cast

_STRIDED = 0
_SYNONYMS = {"remainder": "mod", "fmod": "mod"}
"""torch-mlir's importer writes Python's `%` as `fmod.int`."""
_ONLY_RETYPING = (
    *("derefine", "tensor_static_info_cast", "prim.unchecked_cast", "prim.NumToTensor.Scalar", "aten.list.t"),
    *("aten.tensor.bool", "aten.tensor.float", "aten.tensor.int", "aten.item", "aten.ScalarImplicit"),
    *("aten.Bool.Tensor", "aten.Bool.float", "aten.Bool.int", "aten.Float.Tensor", "aten.FloatImplicit"),
    *("aten.Int.Tensor", "aten.IntImplicit"),
)
"""Every result is converted to its declared type, and these do nothing else."""


def _entry(entries: Sequence[Any], position: Dim) -> Any:
    require(isinstance(position, int), "the position depends on a size")
    assert isinstance(position, int)
    require(-len(entries) <= position < len(entries), f"position {position} is not among {len(entries)} entries")
    return entries[position]


def _are_equal(a: Sizes, b: Sizes) -> Dim:
    return len(a) == len(b) and dims.all_of(*map(dims.equal, a, b))


def _as_list(x: Tensor) -> object:
    if not x.rank:
        return scalars.number_in(x)
    require(isinstance(x.shape[0], int), "the length of a list cannot be open")
    return [_as_list(x.select(0, position)) for position in range(x.shape[0])]  # type: ignore[arg-type]


def _as_tensor(entries: Any) -> Tensor:
    """In the widest type of its kind, from which the declared one is made."""
    if isinstance(entries, list):
        return torch.stack(list(map(_as_tensor, entries)), 0) if entries else torch.constant([])
    return cast(entries, elements.FLOAT64 if isinstance(entries, float | Tensor) else elements.INT64)


OPERATORS: dict[str, Callable[..., object]] = {
    **dict.fromkeys(_ONLY_RETYPING, lambda value, *_: value),
    "prim.ListConstruct": lambda *entries: list(entries),
    "prim.TupleConstruct": lambda *entries: list(entries),
    "prim.TupleIndex": _entry,
    "aten.__getitem__.t": _entry,
    "prim.tolist": lambda x, *_: _as_list(x),
    "aten.tensor": lambda entries, *_: _as_tensor(entries),
    "aten.len.t": len,
    "aten.add.t": operator.add,
    "aten.slice.t": lambda entries, start, end, step: entries[start:end:step],
    "aten.eq.int_list": _are_equal,
    "aten.ne.int_list": lambda a, b: dims.negate(_are_equal(a, b)),
    "aten.all.bool": lambda truths: dims.all_of(*truths),
    "aten.any.bool": lambda truths: dims.any_of(*truths),
    "prim.max.self_int": lambda numbers: scalars.FUNCTIONS["max"](*numbers),
    "prim.min.self_int": lambda numbers: scalars.FUNCTIONS["min"](*numbers),
    "aten.__is__": operator.is_,
    "aten.__isnot__": operator.is_not,
    "aten.eq.str": operator.eq,
    "aten.ne.str": operator.ne,
    "aten.size": lambda x: list(shape_of(x)),
    "aten.size.int": lambda x, axis: _entry(shape_of(x), axis),
    "aten.len.Tensor": lambda x: _entry(shape_of(x), 0),
    "aten.dim": lambda x: len(shape_of(x)),
    "aten.numel": lambda x: dims.product(shape_of(x)),
    "aten._shape_as_tensor": lambda x: torch.sizes(list(shape_of(x))),
    "aten.is_floating_point": lambda x: elements.is_float(dtype_of(x)),
    "prim.dtype": lambda x: code_of(dtype_of(x)),
    "prim.device": lambda _: "cpu",
    "prim.layout": lambda _: _STRIDED,
}


def arithmetic(name: str) -> Callable[..., object] | None:
    """For an operator from numbers to a number, such as "aten.add.int" or "prim.max.int"."""
    namespace, _, rest = name.partition(".")
    stem = rest.partition(".")[0]
    return scalars.function_named(_SYNONYMS.get(stem, stem)) if namespace in ("aten", "prim") else None
