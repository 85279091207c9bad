"""A seeded share of PyTorch's samples, and Core ATen as a whole. `pytorch_samples.py` runs every sample."""

import random

import pytest
import torch
from conformance import pytorch_compiled, pytorch_samples

from unspool.frontends.torch import decompositions, walking

SHARE = random.Random(0).sample(pytorch_samples.passing(), 60)


@pytest.mark.parametrize("name", SHARE)
def test_what_the_table_lists_passes(name):
    result = pytorch_samples.run(name, most=4)
    assert pytorch_samples.outcome(result) == "passed", result["reasons"]


@pytest.mark.parametrize("name", SHARE[:20])
def test_it_passes_through_torch_compile_too(name):
    assert [reason for kind, reason in pytorch_compiled.run(name, most=1) if kind == "wrong"] == []


def test_a_loss_without_a_batch_axis_is_a_scalar():
    result = pytorch_samples.run("torch.nn.MultiLabelMarginLoss")
    assert pytorch_samples.outcome(result) == "passed", result["reasons"]


def test_every_op_of_core_aten_has_a_lowering_or_a_decomposition():
    names = {name.partition("::")[2] for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")}
    packets = [getattr(torch.ops.aten, name) for name in {name.partition(".")[0] for name in names}]
    every = [getattr(packet, overload) for packet in packets for overload in packet.overloads()]
    core = [op for op in every if torch.Tag.core in op.tags and not op._schema.is_mutable]
    decomposed = decompositions.table_for(torch.fx.symbolic_trace(torch.nn.Identity()))
    assert len(core) > 150
    assert [str(op) for op in core if not walking.is_supported(op, ()) and op not in decomposed] == []
