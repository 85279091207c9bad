"""Layers whose weights are stored in 4 or 8 bits, against eager PyTorch."""

import importlib.util

import pytest
import torch
import torch.ao.quantization.fx._decomposed
from torch import nn

from support.programs import compiled_as_eager, export, noise, text
from unspool.frontends.torch.traced import TracedGraph

needs_torchao = pytest.mark.skipif(not importlib.util.find_spec("torchao"), reason="torchao is not installed")


def codes(low, high, *shape, dtype=torch.int8):
    return torch.randint(low, high, shape, dtype=dtype, generator=torch.Generator().manual_seed(0))


class Layer(nn.Module):
    def __init__(self, function, *weights):
        super().__init__()
        self.function = function
        self.weights = nn.ParameterList(nn.Parameter(weight, requires_grad=False) for weight in weights)

    def forward(self, x):
        return self.function(x, *self.weights)


@pytest.fixture
def check(monkeypatch):
    """Compares every route with eager PyTorch. Those with constant weights must multiply by the codes."""
    imported = []

    def noting(*arguments, own=TracedGraph.module):
        module = own(*arguments)
        imported.append({op.name for op in module.walk()})
        return module

    def run(layer, x):
        compiled_as_eager(layer, x)
        assert "torch.scaled_linear" in text(export(layer, x))
        for freeze in (False, True):
            torch.compiler.reset()
            imported.clear()
            with torch.no_grad():
                found = torch.compile(layer, backend="unspool", options={"freeze": freeze, "cache": False})(x)
                torch.testing.assert_close(found, layer(x), atol=1e-4, rtol=1e-4)
        assert "torch.dequantize" in imported[0]

    monkeypatch.setattr(TracedGraph, "module", noting)
    return run


@pytest.mark.parametrize("outputs", [16, 128, 176])
def test_packed_four_bit_weights(check, outputs):
    packed = torch.ops.aten._convert_weight_to_int4pack_for_cpu(codes(0, 16, outputs, 512, dtype=torch.int32), 1)
    scales_and_offsets = noise(16, outputs, 2) / 64
    scales_and_offsets[0, 0, 0] = 0

    def product(x, packed, parameters):
        return torch.ops.aten._weight_int4pack_mm_for_cpu(x, packed, 32, parameters)

    check(Layer(product, packed, scales_and_offsets), noise(3, 512))


def in_groups(x, weight, scales, zeros):
    dequantize = torch.ops.quantized_decomposed.dequantize_per_channel_group
    return x @ dequantize(weight, scales, zeros, -8, 7, torch.int8, 32, torch.float32).T


def test_weights_in_groups(check):
    zeros = codes(-8, 8, 48, 8, dtype=torch.int32)
    check(Layer(in_groups, codes(-8, 8, 48, 256), noise(48, 8) / 64, zeros), noise(3, 256))


@pytest.mark.parametrize("zeros", [noise(48, 8), codes(200, 300, 48, 8, dtype=torch.int32)])
def test_zero_points_that_are_no_codes(zeros):
    compiled_as_eager(Layer(in_groups, codes(-8, 8, 48, 256), noise(48, 8) / 64, zeros), noise(3, 256))


@needs_torchao
@pytest.mark.parametrize("kind", ["4 bits", "4 bits with zero points", "8 bits by row", "8 bits in groups"])
def test_the_layers_of_torchao(check, kind):
    from torchao import quantization as ao

    configuration = {
        "4 bits": ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(32)),
        "4 bits with zero points": ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(32), ao.MappingType.ASYMMETRIC),
        "8 bits by row": ao.IntxWeightOnlyConfig(),
        "8 bits in groups": ao.Int8WeightOnlyConfig(granularity=ao.PerGroup(64)),
    }[kind]
    torch.manual_seed(0)
    layers = nn.Sequential(nn.Linear(256, 48)).eval()
    ao.quantize_(layers, configuration)
    check(layers, noise(3, 256))


@needs_torchao
@pytest.mark.parametrize("block", [(2, 3, 1), (4, 6, 5), (1, 6, 5), (1, 1, 5)])
def test_blocks_of_any_shape(block):
    from torchao.quantization import dequantize_affine

    count = 4 * 6 * 5 // (block[0] * block[1] * block[2])

    def dequantized(x, scales, zeros):
        return dequantize_affine(x, block, scales, zeros, torch.int8)

    compiled_as_eager(dequantized, codes(-128, 128, 4, 6, 5), noise(count), codes(-9, 9, count))
