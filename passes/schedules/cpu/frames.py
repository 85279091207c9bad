"""Where a kernel finds its tensors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from xdsl.ir import SSAValue

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.torch import replaced
from unspool.passes.kernels.loop_nests import Access, Port
from unspool.passes.kernels.stored import Kernel
from unspool.passes.targets.processors import Target


@dataclass(frozen=True)
class Placement:
    """A row-major block of a tensor, of `shape`, whose first element is the tensor's at `origin`."""

    shape: Shape
    origin: Shape = ()

    def offset(self, indices: Sequence[Dim]) -> Dim:
        origin = self.origin or (0,) * len(indices)
        return dims.linearize((index - first for index, first in zip(indices, origin)), self.shape)


@dataclass(frozen=True)
class Frame:
    """A kernel in the function that runs it. While a schedule is being chosen there is no memory yet, only offsets."""

    target: Target
    kernel: Kernel
    blocks: Mapping[Port, Placement] = field(default_factory=dict)
    """The tensors that are not in memory as the kernel's types say, such as those of which only a block is."""
    memory: Mapping[Port, SSAValue] = field(default_factory=dict)
    """A flat buffer for each tensor."""
    scalars: Mapping[SSAValue, SSAValue | Dim] = field(default_factory=dict)
    """What stands for each scalar argument and literal of the body."""
    leads: Mapping[Port, int] = field(default_factory=dict)
    """For the tensors that stream in from memory: how many elements ahead of each load to prefetch."""

    def placement(self, port: Port) -> Placement:
        if port in self.blocks:
            return self.blocks[port]
        shape = self.kernel.shape(port)
        if (part := self.kernel.part(port)) is None:
            return Placement(shape)
        return Placement(replaced(shape, part.axis, part.total), replaced((0,) * len(shape), part.axis, -part.start))

    def offset(self, access: Access) -> Dim:
        return self.placement(access.tensor).offset(access.indices)

    def with_block(self, port: Port, placement: Placement) -> Frame:
        return replace(self, blocks={**self.blocks, port: placement})

    def with_memory(self, port: Port, memory: SSAValue) -> Frame:
        return replace(self, memory={**self.memory, port: memory})
