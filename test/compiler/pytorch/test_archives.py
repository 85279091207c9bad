"""`.pt2` files: every command takes them, and nothing in them is run."""

import json
import os
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim

import unspool
from support.programs import assert_as_eager, export, noise
from unspool.tools.main import main

torch.manual_seed(0)
NET = nn.Sequential(nn.Linear(40, 64), nn.GELU(), nn.Linear(64, 3), nn.Softmax(-1))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("programs") / "net.pt2"
    torch.export.save(export(NET, noise(2, 40), sizes=[{0: Dim("batch", max=64)}]), path)
    return path


def edited(saved, folder, change):
    """A copy in which `change` gives the content of each part."""
    path = folder / "edited.pt2"
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


class Touching:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_path_and_bytes_and_another_letter_case(saved, tmp_path):
    (tmp_path / "NET.PT2").write_bytes(saved.read_bytes())
    for source in (saved, saved.read_bytes(), tmp_path / "NET.PT2"):
        assert_as_eager(unspool.compile(source), NET, noise(5, 40))


def test_pickled_sample_inputs_are_never_read(saved, tmp_path):
    trap = pickle.dumps(Touching(tmp_path / "touched"))
    path = edited(saved, tmp_path, lambda name, content: trap if "sample_inputs" in name else content)
    assert_as_eager(unspool.compile(path), NET, noise(2, 40))
    assert not (tmp_path / "touched").exists()


def test_a_pickled_weight_is_refused(saved, tmp_path):
    def change(name, content):
        if name.endswith("weights_config.json"):
            return content.replace(b'"use_pickle": false', b'"use_pickle": true')
        return pickle.dumps(Touching(tmp_path / "touched")) if "/weight_" in name else content

    with pytest.raises(unspool.UnspoolError, match=r"edited\.pt2.*'0\.weight' is a pickle"):
        unspool.compile(edited(saved, tmp_path, change))
    assert not (tmp_path / "touched").exists()


def test_code_in_the_place_of_a_size_is_refused(saved, tmp_path):
    code = json.dumps(f"open({str(tmp_path / 'touched')!r}, 'w') and Symbol")[:-1].encode()
    path = edited(saved, tmp_path, lambda name, content: content.replace(b'"Symbol', code))
    with pytest.raises(unspool.UnspoolError, match="code in the place of a size"):
        unspool.compile(path)
    assert not (tmp_path / "touched").exists()


def test_code_in_the_place_of_a_guard_or_a_name_is_not_run(saved, tmp_path):
    code = f"open({str(tmp_path / 'touched')!r}, 'w')"

    def with_guard(name, content):
        return json.dumps(json.loads(content) | {"guards_code": [code]}) if name.endswith("model.json") else content

    def with_name(name, content):
        return content.replace(b'"input"', json.dumps(f"input={code}").encode())

    with pytest.raises(unspool.UnspoolError, match=r"holds only where open.*cannot be checked"):
        unspool.check(edited(saved, tmp_path, with_guard))
    with pytest.raises(unspool.UnspoolError, match="code in the place of a name"):
        unspool.check(edited(saved, tmp_path, with_name))
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize("damage", ["empty", "cut", "short weight", "a checkpoint", "absent"])
def test_a_damaged_file_is_named(damage, saved, tmp_path):
    path = tmp_path / "edited.pt2"
    if damage == "short weight":
        edited(saved, tmp_path, lambda name, content: content[:8] if "/weight_" in name else content)
    elif damage == "a checkpoint":
        torch.save(NET.state_dict(), path)
    elif damage != "absent":
        path.write_bytes(saved.read_bytes()[: 0 if damage == "empty" else 3000])
    with pytest.raises(unspool.UnspoolError, match=r"edited\.pt2"):
        unspool.compile(path)


def test_a_cached_file_needs_no_pytorch(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("UNSPOOL_CACHE", str(tmp_path))
    unspool.compile(saved)
    code = f"import sys, unspool; unspool.compile({str(saved)!r}); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("compile --emit torch --elide-constants", "torch.softmax"),
        ("compile --emit linalg --keep aten.linear --elide-constants", "call @aten_linear"),
        ("check", "against PyTorch: ok"),
        ("check --shape input=7x40", "against PyTorch: ok"),
        ("bench --seconds 0.01 --profile", "0/linear (aten.linear)"),
        ("explain --keep gelu", "aten.gelu -> a call of gelu"),
    ],
)
def test_commands(command, shown, saved, capsys):
    name, *flags = command.split()
    assert main([name, str(saved), *flags]) == 0
    assert shown in capsys.readouterr().out


def test_run_weights_libraries_and_the_page(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", noise(4, 40).numpy())
    assert main(["run", str(saved), "-i", "x.npy", "-o", "y.npy"]) == 0
    assert_as_eager(lambda x: [np.load("y.npy")], NET, noise(4, 40))

    assert main(["compile", str(saved), "--emit", "linalg", "--weights", "net.safetensors", "-o", "net.mlir"]) == 0
    assert main(["compile", str(saved), "--emit", "so", "-o", "libnet.so"]) == 0
    for built in ("net.mlir", "libnet.so"):
        assert_as_eager(unspool.compile(tmp_path / built), NET, noise(3, 40))
        assert main(["check", str(saved), "--against", built]) == 0

    assert main(["explain", str(saved), "--html", "net.html"]) == 0
    page = (tmp_path / "net.html").read_text()
    assert '"nodes":[["0/linear","aten.linear"],' in page
    assert '"kernels":[{' in page


@pytest.mark.parametrize("command", ["optimize {} -o out.onnx", "diff {0} {0}", "reduce {} -o out.onnx"])
def test_commands_for_onnx_alone(command, saved, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command.format(saved).split()) != 0
    assert "net.pt2' is a PyTorch program" in capsys.readouterr().err


def test_another_pytorch_imports_a_cached_file_again(saved, tmp_path, monkeypatch):
    def is_compiled():
        steps = []
        unspool.compile(saved, progress=steps.append)
        return bool(steps)

    monkeypatch.setenv("UNSPOOL_CACHE", str(tmp_path))
    assert [is_compiled(), is_compiled()] == [True, False]
    listed = os.listdir
    monkeypatch.setattr(os, "listdir", lambda *at: [name.replace("torch-2", "torch-9") for name in listed(*at)])
    assert [is_compiled(), is_compiled()] == [True, False]
