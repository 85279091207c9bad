"""Kept ops, composites, users' own operators and quantised programs."""

import re

import numpy as np
import pytest
import torch
import torch.ao.quantization.fx._decomposed
from torch import nn
from torch.export import Dim
from torch.nn import functional

import unspool
from support.programs import assert_as_eager, compiled_as_eager, export, noise, text

quantized = torch.ops.quantized_decomposed


def calls(program, *keep):
    return sorted(re.findall(r"call @([a-z_]+?)(?:_\d+)?\(", text(program, "linalg", keep=keep)))


def test_an_aten_op_is_kept_with_its_attributes():
    layers = nn.Sequential(nn.Conv2d(2, 3, 3, stride=2), nn.ReLU())
    program = export(layers, noise(2, 2, 8, 8), sizes=[{0: Dim("batch")}])

    def conv2d(x, weight, bias, *, stride, padding, dilation, groups):
        assert list(stride) == [2, 2]
        tensors = (torch.tensor(given) for given in (x, weight, bias))
        return functional.conv2d(*tensors, stride, padding, dilation, groups).numpy()

    assert 'unspool.kept = "aten.conv2d"' in text(program, "linalg", keep=["aten.conv2d"])
    assert_as_eager(unspool.compile(program, externals={"aten.conv2d": conv2d}), layers, noise(3, 2, 8, 8))


def test_composites_are_found_whole_and_spelled_out():
    def program(x, weight):
        scores = (x @ x.transpose(-1, -2) / 2).softmax(-1)
        normed = weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))
        spelled = scores @ x, normed, x * 0.5 * (1 + torch.erf(x / 2**0.5))
        whole = functional.scaled_dot_product_attention(x, x, x), functional.rms_norm(x, [4]), functional.gelu(x)
        return spelled, whole, functional.layer_norm(x, [4], weight)

    found = calls(export(program, noise(1, 2, 3, 4), noise(4)), "attention", "rms_norm", "gelu", "layer_norm")
    assert found == ["attention"] * 2 + ["gelu"] * 2 + ["layer_norm"] + ["rms_norm"] * 2


def define(name):
    @torch.library.custom_op(f"example::{name}", mutates_args=())
    def operator(x: torch.Tensor, cap: float) -> torch.Tensor:
        return cap * torch.tanh(x / cap)

    operator.register_fake(lambda x, cap: torch.empty_like(x))
    return operator


def test_an_operator_of_the_user_is_refused_or_kept():
    operator = define("kept_cap")
    program = export(lambda x: operator(x, 2.0) + 1, noise(3), sizes=[{0: Dim("n")}])
    with pytest.raises(unspool.UnspoolError, match=r"example\.kept_cap.*not supported"):
        unspool.compile(program)
    model = unspool.compile(program, externals={"example.kept_cap": lambda x, cap: cap * np.tanh(x / cap)})
    assert_as_eager(model, lambda x: operator(x, 2.0) + 1, noise(5))


def test_an_operator_of_the_user_is_lowered():
    operator = define("lowered_cap")

    @unspool.lowers("example::lowered_cap")
    def soft_cap(x, cap):
        return cap * unspool.dialects.torch.tanh(x / cap)

    compiled_as_eager(lambda x: operator(x, 2.0), noise(3))


def rounded(x, scale, zero_point):
    limits = (scale, zero_point, -128, 127, torch.int8)
    return quantized.dequantize_per_tensor(quantized.quantize_per_tensor(x, *limits), *limits)


class Quantised(nn.Module):
    """As PT2E's `convert_pt2e` leaves a convolution and a linear layer."""

    def __init__(self):
        super().__init__()
        self.register_buffer("filters", (noise(8, 4, 3, 3) * 30).to(torch.int8))
        self.register_buffer("scales", noise(8).abs() / 100 + 0.01)
        self.register_buffer("zeros", torch.zeros(8, dtype=torch.int64))
        self.register_buffer("matrix", (noise(5, 4) * 30).to(torch.int8))
        self.register_buffer("bias", noise(8))

    def forward(self, x):
        filters = quantized.dequantize_per_channel(self.filters, self.scales, self.zeros, 0, -127, 127, torch.int8)
        y = functional.conv2d(rounded(x, 1 / 32, 3), filters, self.bias).relu()
        matrix = quantized.dequantize_per_tensor(self.matrix, 0.01, 0, -127, 127, torch.int8)
        return functional.linear(rounded(y, 1 / 8, -128), matrix)


def test_a_quantised_program_runs_in_integers():
    compiled_as_eager(Quantised(), noise(1, 4, 6, 6))
    found = calls(export(Quantised(), noise(1, 4, 6, 6)), "quantized_conv", "quantized_matmul")
    assert found == ["quantized_conv", "quantized_matmul"]


def test_dynamic_quantisation():
    def program(x):
        scale, zero_point = quantized.choose_qparams.tensor(x, -128, 127, 1e-8, torch.int8)
        limits = (scale, zero_point, -128, 127, torch.int8)
        stored = quantized.quantize_per_tensor.tensor(x, *limits)
        return stored, quantized.dequantize_per_tensor.tensor(stored, *limits)

    compiled_as_eager(program, noise(4, 5))
