"""The back end of `torch.compile(model, backend="unspool")`, for inference on the processor."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from unspool.collector import without_collection

if TYPE_CHECKING:
    from torch.fx import GraphModule

    from unspool.frontends.torch.tensors import Example


def backend(
    graph: GraphModule, inputs: Sequence[Example], *, options: Mapping[str, object] | None = None, mode: str = ""
) -> Callable[..., object]:
    """`options` are `freeze`, and those of `unspool.compile`. There is one `mode`."""
    # Importing and tracing make many objects that stay, and each collection would walk all of PyTorch's as well.
    with without_collection():
        from unspool.torch_backend.tracing import traced

        return traced(graph, inputs, options or {})
