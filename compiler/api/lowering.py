"""`lower`: a model at any stage."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from unspool.collector import without_collection
from unspool.forks import without_forks
from unspool.frontends.loading import load
from unspool.options import Options, listed_names
from unspool.passes.targets import processors
from unspool.pipeline import run_pipeline


def lower(
    module: Any,
    to: str = "linalg",
    *,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    values: Mapping[str, Any] | None = None,
    cpu: str | None = None,
    exact: bool = False,
    tuned: bool = True,
    bfloat16: bool = False,
    ignore_size_names: bool = False,
    keep: Iterable[str] = (),
    channels_last: bool = False,
    integer_ports: bool = False,
    extensions: Iterable[str] = (),
) -> ModuleOp:
    """A copy of `module` lowered to the stage "onnx", "torch", "linalg" or "loops", or to "stablehlo" or "tosa".

    `module` may also be a path, bytes or a ModelProto. `keep` names the ops and the composites that stay whole, as
    calls of declared functions. `channels_last` and `integer_ports` change the form of the inputs and outputs, and
    `extensions` are those of TOSA that may be used. The other arguments are those of `compile`.
    """
    target = processors.chosen(cpu, bfloat16=bfloat16)
    options = Options(
        target,
        tuned=tuned,
        exact=exact,
        values=values or {},
        keep=listed_names(keep),
        channels_last=channels_last,
        integer_ports=integer_ports,
        extensions=listed_names(extensions),
    )
    with without_forks(), without_collection():
        reload = partial(load, module, shapes, ignore_size_names=ignore_size_names, keep=options.keep)
        lowered = reload()
        run_pipeline(lowered, to, options, reload=reload)
    return lowered
