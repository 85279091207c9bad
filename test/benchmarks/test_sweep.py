"""The sweep over batches and interfaces runs, and checks results before it times them. No time is asserted."""

import importlib
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def sweep(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    briefly = ["--batches", "2", "--threads", "1", "--rounds", "1", "--seconds", "0"]
    monkeypatch.setattr("sys.argv", ["sweep.py", "small_dense", *briefly])
    monkeypatch.setattr("torch.set_num_threads", lambda _: None)  # It would hold for the tests that follow.
    return importlib.import_module("sweep")


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_each_interface_gets_a_line(sweep, capsys):
    sweep.main()
    assert capsys.readouterr().out.count("| small_dense | 2x32 | 1 |") == 4


def test_a_wrong_result_is_not_reported(sweep, monkeypatch):
    monkeypatch.setattr("sys.argv", [*sweep.sys.argv, "--interfaces", "run"])
    monkeypatch.setattr(sweep, "load_onnxruntime", lambda *_: lambda feed: [feed["x"][:, :4]])
    with pytest.raises(SystemExit, match="small_dense is wrong through run"):
        sweep.main()
