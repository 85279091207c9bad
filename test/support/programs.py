"""Exporting small PyTorch programs, and holding what unspool makes of them to eager PyTorch."""

import copy

import numpy as np
import torch
from torch.utils import _pytree as pytree

import unspool
from unspool import print_mlir
from unspool.frontends.torch.tensors import as_array
from unspool.inspection.tolerance import difference


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


def noise(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def export(function, *inputs, sizes=None):
    """`sizes` has an entry for each input, as `dynamic_shapes` does."""
    if isinstance(function, torch.nn.Module):
        return torch.export.export(function.eval(), inputs, dynamic_shapes=sizes)
    return torch.export.export(Calling(function), inputs, dynamic_shapes=sizes and (tuple(sizes),))


def arrays(values):
    return [as_array(x).copy() if isinstance(x, torch.Tensor) else np.asarray(x) for x in pytree.tree_leaves(values)]


def assert_as_eager(model, function, *inputs, **tolerance):
    with torch.no_grad():
        expected = arrays(function(*copy.deepcopy(inputs)))
    assert difference(model(*arrays(inputs)), expected, **tolerance) is None


def compiled_as_eager(function, *inputs, sizes=None, **tolerance):
    model = unspool.compile(export(function, *inputs, sizes=sizes))
    assert_as_eager(model, function, *inputs, **tolerance)
    return model


def text(program, stage="torch", **options):
    return print_mlir(unspool.lower(program, stage, **options))
