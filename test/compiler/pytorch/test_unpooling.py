"""PyTorch's three unpools, against eager PyTorch."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional

import unspool
from support.programs import assert_as_eager, compiled_as_eager, export, noise, text

WINDOWS = {
    "stride 3": {"kernel_size": 3, "stride": 3},
    "gaps": {"kernel_size": 2, "stride": 3},
    "pads": {"kernel_size": 3, "stride": 3, "padding": 1},
    "overlapping": {"kernel_size": 3, "stride": 2, "padding": 1},
    "ceil": {"kernel_size": 2, "stride": 2, "ceil_mode": True},
}


def round_trip(rank, ceil_mode=False, **window):
    def program(x):
        pooled, indices = getattr(functional, f"max_pool{rank}d")(x, **window, ceil_mode=ceil_mode, return_indices=True)
        return getattr(functional, f"max_unpool{rank}d")(pooled * 2, indices, **window, output_size=x.shape[-rank:])

    return program


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_windows(rank):
    def program(x):
        return [round_trip(rank, **window)(given) for window in WINDOWS.values() for given in (x, x[0])]

    compiled_as_eager(program, noise(2, 3, *(7, 9, 11)[:rank]))


def test_the_window_gives_the_size_when_no_other_is_given():
    def program(x):
        return functional.max_unpool2d(*functional.max_pool2d(x, (3, 2), return_indices=True), (3, 2))

    # The output is smaller than the pool's input, so the indices count over another plane.
    compiled_as_eager(program, noise(1, 2, 7, 6))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_indices_from_elsewhere(rank):
    def program(x, indices):
        return getattr(functional, f"max_unpool{rank}d")(x, indices, 2)

    x = noise(2, 3, *[2] * rank)
    indices = torch.randperm(4**rank, generator=torch.Generator().manual_seed(0))[: 2**rank]
    indices = indices.reshape(x.shape[2:]).expand(x.shape).contiguous()
    model = compiled_as_eager(program, x, indices)
    with pytest.raises(unspool.UnspoolError, match="max_unpool"):
        model(x.numpy(), np.full(x.shape, 4**rank))


class SegNet(nn.Module):
    def __init__(self, widths=(3, 16, 32)):
        super().__init__()

        def block(before, after):
            return nn.Sequential(nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU())

        self.down = nn.ModuleList(map(block, widths, widths[1:]))
        self.up = nn.ModuleList(map(block, widths[::-1], widths[-2::-1]))
        self.pool = nn.MaxPool2d(2, return_indices=True)
        self.unpool = nn.MaxUnpool2d(2)

    def forward(self, x):
        pooled = []
        for block in self.down:
            size = x.shape[2:]
            x, indices = self.pool(block(x))
            pooled.append((indices, size))
        for block in self.up:
            x = block(self.unpool(x, *pooled.pop()))
        return x


def test_segnet_at_two_sizes():
    torch.manual_seed(0)
    net = SegNet()
    model = compiled_as_eager(net, noise(2, 3, 16, 24), sizes=[{0: Dim.DYNAMIC, 2: Dim.DYNAMIC, 3: Dim.DYNAMIC}])
    assert_as_eager(model, net, noise(1, 3, 21, 35))


def test_segnet_unpools_without_a_scatter():
    program = export(SegNet(), noise(1, 3, 16, 16))
    assert text(program).count("torch.max_unpool ") == 2
    assert "tensor.insert " not in text(program, "linalg")
