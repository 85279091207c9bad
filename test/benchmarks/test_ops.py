"""The sweep over single ops runs, and checks results before it times them. No time is asserted."""

import importlib
from argparse import Namespace
from pathlib import Path

import onnx
import pytest

import unspool

OPTIONS = Namespace(threads=1, cpu="host", rounds=1, seconds=0)


@pytest.fixture
def sweep(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("ops")


def test_a_pattern_selects_the_lines(sweep, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["ops.py", "^Neg,", "--sizes", "awkward", "--rounds", "1", "--seconds", "0"])
    assert sweep.main() == 0
    assert "2 lines" in capsys.readouterr().out


def test_every_line_has_its_inputs_and_a_name_of_its_own(sweep):
    names = []
    for line in sweep.lines("open", ["awkward"]):
        assert [given.name for given in onnx.load_from_string(line.model).graph.input] == list(line.feed)
        names.append(line.name)
    assert len(set(names)) == len(names) > 200


def test_a_wrong_result_is_not_timed(sweep, monkeypatch):
    absolute, negated = sweep.lines("^(Abs|Neg), awkward, static", ["awkward"])
    wrong = unspool.compile(absolute.model)
    monkeypatch.setattr(unspool, "compile", lambda *_, **__: wrong)
    assert isinstance(sweep.measure(absolute, OPTIONS), sweep.Times)
    assert isinstance(sweep.measure(negated, OPTIONS), str)
