from types import SimpleNamespace

from unspool.dialects.core.dims import Symbol, linearize
from unspool.passes.kernels.loop_nests import Loop
from unspool.passes.schedules.cpu.strides import in_memory_order


def test_a_heavily_downsampled_axis_keeps_its_place():
    shape = (Symbol("batch").dim, (Symbol("samples").dim - 400) // 320 + 1, 768)
    loops = [Loop.over(size) for size in shape]
    frame = SimpleNamespace(offset=lambda _: linearize([loop.index for loop in loops], shape))
    nest = SimpleNamespace(stores=[None], loops=loops, parallel=loops[::-1])
    assert in_memory_order(frame, nest) == loops
