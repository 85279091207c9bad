"""`torch.compile(model, backend="unspool")`."""

import copy
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

import unspool
from support.programs import noise
from unspool import torch_backend


@pytest.fixture(autouse=True)
def _afresh():
    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def compilations(monkeypatch):
    made = []

    def noting(*arguments, **options):
        made.append(unspool.compile(*arguments, **options))
        return made[-1]

    monkeypatch.setattr(torch_backend, "compile", noting)
    return made


def network():
    return nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 4, 1)).eval()


def assert_agree(compiled, eager, *inputs):
    torch.testing.assert_close(compiled(*inputs), eager(*inputs), rtol=1e-4, atol=1e-5, check_stride=True)


def test_it_is_found_without_an_import_and_starts_no_threads():
    code = """if True:
        import os, torch
        torch.set_num_threads(2)
        layer = torch.nn.Linear(512, 512).requires_grad_(False)
        x = torch.randn(512, 512)
        expected = layer(x).relu()
        compiled = torch.compile(lambda x: layer(x).relu(), backend="unspool")
        torch.testing.assert_close(compiled(x), expected, rtol=1e-4, atol=1e-4)
        print([open(f"/proc/self/task/{task}/comm").read() for task in os.listdir("/proc/self/task")])
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ)
    assert done.returncode == 0, done.stderr
    assert "unspool" not in done.stdout


def test_weights_are_packed_once(compilations):
    net = network()
    compiled = torch.compile(net, backend="unspool")
    for _ in range(3):
        assert_agree(compiled, net, noise(1, 3, 8, 8))
    assert [len(model.inputs) for model in compilations] == [1]


CHANGES = {
    "in place": lambda net: net[0].weight.mul_(2),
    "through data": lambda net: net[0].weight.data[0, 0, 0, 0].add_(5),
    "new data": lambda net: setattr(net[0].weight, "data", net[0].weight + 1),
    "a new parameter": lambda net: setattr(net[3], "bias", nn.Parameter(noise(4))),
    "a buffer": lambda net: net[1].running_mean.add_(1),
    "a state dict": lambda net: net.load_state_dict(network().state_dict()),
    "through NumPy": lambda net: net[3].bias.detach().numpy().fill(3),
}


@pytest.mark.parametrize("change", CHANGES)
def test_changed_weights_are_noticed(change):
    net = network()
    compiled = torch.compile(net, backend="unspool")
    before = compiled(noise(1, 3, 8, 8))
    CHANGES[change](net)
    assert_agree(compiled, net, noise(1, 3, 8, 8))
    assert not torch.allclose(before, net(noise(1, 3, 8, 8)))


def test_a_write_through_an_older_numpy_view_is_noticed():
    layer = nn.Linear(4, 4)
    view = layer.weight.detach().numpy()
    compiled = torch.compile(lambda x: layer(x), backend="unspool")
    compiled(noise(2, 4))
    view[1, 2] = 9
    assert_agree(compiled, layer, noise(2, 4))


def test_a_change_to_weights_in_a_mapped_file_is_noticed(tmp_path):
    layer = nn.Linear(40, 30)
    torch.save(layer.state_dict(), tmp_path / "weights.pt")
    layer.load_state_dict(torch.load(tmp_path / "weights.pt", mmap=True), assign=True)
    compiled = torch.compile(lambda x: layer(x), backend="unspool")
    for change in (lambda: None, lambda: layer.weight.data.neg_(), lambda: layer.weight[3, 4].add_(1)):
        change()
        assert_agree(compiled, layer, noise(2, 40))


def test_weights_that_keep_changing_become_inputs(compilations):
    net = network()
    compiled = torch.compile(net, backend="unspool")
    for _ in range(8):
        net[0].weight.add_(0.1)
        assert_agree(compiled, net, noise(1, 3, 8, 8))
    assert len(compilations) == 4


def test_two_modules_of_one_structure():
    nets = [network(), network()]
    compiled = [torch.compile(net, backend="unspool") for net in nets]
    for at in (0, 1, 0):
        assert_agree(compiled[at], nets[at], noise(1, 3, 8, 8))


def test_graph_breaks(compilations):
    def program(x):
        y = x.sin().T
        return y.unsqueeze(0).expand(2, 3, 2).cos()[1] + y if y.sum() > 0 else y.T.view(-1) - 1

    compiled = torch.compile(program, backend="unspool")
    for sign in (1, -1):
        assert_agree(compiled, program, sign * torch.ones(2, 3))
    assert len(compilations) == 3


def test_tensors_pass_without_a_copy(monkeypatch):
    seen = []
    call = unspool.Model.__call__

    def noting(model, *inputs):
        outputs = call(model, *inputs)
        seen.extend([*inputs, *outputs])
        return outputs

    monkeypatch.setattr(unspool.Model, "__call__", noting)
    x = noise(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    y = torch.compile(torch.tanh, backend="unspool")(x)
    assert [array.ctypes.data for array in seen] == [x.data_ptr(), y.data_ptr()]
    assert all(array.flags.c_contiguous for array in seen)
    torch.testing.assert_close(y, x.tanh(), check_stride=True)


def test_open_sizes_and_numbers(compilations):
    def program(x, scale, count):
        return x.flatten()[:count].softmax(0) * scale, x.shape[0] + count

    compiled = torch.compile(program, backend="unspool", dynamic=True)
    for rows, count in ((4, 3), (7, 5)):
        assert_agree(compiled, program, noise(rows, 6), 1.5, count)
    assert len(compilations) == 1
    assert_agree(compiled, program, noise(4, 6), 2.5, 3)


def test_changes_to_inputs_and_buffers():
    net = nn.BatchNorm1d(3)
    eager = copy.deepcopy(net)
    compiled = torch.compile(lambda x: net(x.mul_(2)), backend="unspool")
    x = noise(5, 3)
    torch.testing.assert_close(compiled(x), eager(noise(5, 3) * 2))
    torch.testing.assert_close(x, noise(5, 3) * 2)
    torch.testing.assert_close(net.state_dict(), eager.state_dict())


def test_inference_mode_and_bfloat16():
    with torch.inference_mode():
        layer = nn.Linear(8, 8).bfloat16()
        compiled = torch.compile(lambda x: layer(x), backend="unspool")
        x = noise(2, 8, dtype=torch.bfloat16)
        for _ in range(2):
            torch.testing.assert_close(compiled(x), layer(x))
            layer.weight.mul_(2)


def test_random_numbers_follow_the_seed_of_pytorch():
    compiled = torch.compile(lambda x: torch.rand_like(x), backend="unspool")
    drawn = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        drawn += [[compiled(torch.ones(9)).tolist() for _ in range(2)]]
    assert drawn[0] == drawn[1] != drawn[2]
    assert drawn[0][0] != drawn[0][1]


def test_externals():
    options = {"externals": {"gelu": lambda x, **_: np.full_like(x, 7)}}
    assert torch.compile(nn.GELU(), backend="unspool", options=options)(noise(2)).tolist() == [7, 7]


def test_a_call_that_needs_gradients_is_refused():
    net = network()
    compiled = torch.compile(net, backend="unspool")
    with torch.enable_grad(), pytest.raises(unspool.UnspoolError, match=r"needs gradients.*torch\.no_grad"):
        compiled(noise(1, 3, 8, 8))
    assert_agree(compiled, net, noise(1, 3, 8, 8))


def test_unsupported_ops_and_options_are_refused():
    with pytest.raises(unspool.UnspoolError, match=r"svd.*test_backend\.py:\d+.*not supported"):
        torch.compile(lambda x: torch.linalg.svdvals(x), backend="unspool")(noise(3, 3))
    with pytest.raises(unspool.UnspoolError, match="no option 'fast'"):
        torch.compile(lambda x: x + 1, backend="unspool", options={"fast": True})(noise(3))
