"""`unspool fuzz`."""

import re
import shlex
import sys
from pathlib import Path

import onnx
import pytest

from unspool.tools.main import main

FUZZ = "fuzz --back-end support.faulty_back_ends"


@pytest.fixture
def unspool(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(shlex.split(line)) == status
        printed = capsys.readouterr()
        return printed.out + printed.err

    return run


def stored_ops(folder="fuzz-failures"):
    return [[node.op_type for node in onnx.load(path).graph.node] for path in Path(folder).glob("*.onnx")]


def test_unspool_is_a_back_end(unspool):
    assert unspool("fuzz --back-end unspool:compile --ops Add,Relu --count 2") == "2 passed, 0 failed, 0 declined\n"
    assert not Path("fuzz-failures").exists()


def test_a_back_end_may_be_in_the_current_folder_return_a_lone_array_and_spoil_its_inputs(unspool):
    Path("mine.py").write_text("from support.faulty_back_ends import untidy")
    printed = unspool("fuzz --back-end mine:untidy --open-sizes --count 40")
    assert printed.startswith("40 passed, 0 failed, 0 declined\nno graph that passed had ")


def test_a_wrong_result_is_shrunk_and_stored_for_check(unspool):
    printed = unspool(f"{FUZZ}:sine_for_tanh -o 'new/a folder'", status=1)
    assert stored_ops("new/a folder") == [["Tanh"]] * 3
    assert "wrong result" in printed and "= Tanh (" in printed and " 3 failed" in printed
    command, _, _ = re.findall("to see it again: unspool (.*)", printed)
    assert "DIFFERENT" in unspool(command, status=1)
    unspool(command.replace("sine_for_tanh", "right"))

    seed = re.findall(r"seed (\d+),", printed)[-1]
    unspool(f"{FUZZ}:sine_for_tanh --seed {seed} --count 1 -o again", status=1)
    assert Path("again", f"{seed}.onnx").read_bytes() == Path("new/a folder", f"{seed}.onnx").read_bytes()


@pytest.mark.parametrize(
    ("function", "flags", "message"),
    [
        ("raising", "", "KeyError: 'Tanh'"),
        ("failing_as_it_runs", "", "UnspoolError: the device is gone"),
        ("crashing", "", "crash\nsignal 11"),
        ("hanging", "--timeout 2", "hang\nthere is no answer after 2 s"),
    ],
)
def test_an_exception_a_crash_and_a_hang_are_shrunk(unspool, function, flags, message):
    assert message in unspool(f"{FUZZ}:{function} --ops Abs,Tanh --max-failures 1 {flags}", status=1)
    assert stored_ops() == [["Tanh"]]


def test_a_back_end_must_return_a_function(unspool):
    assert "must return a function, not NoneType" in unspool(f"{FUZZ}:forgetful --count 1", status=1)


def test_declined_graphs_are_counted_by_their_reason(unspool):
    printed = unspool(f"{FUZZ}:declining --ops Abs,Add,Exp --ops Neg,Relu,Tanh --count 40")
    assert re.search(r"\d+ declined: there is no table for Tanh\n", printed)
    assert re.search(r"\d+ declined: Exp is to come\n", printed)
    assert printed.endswith("no graph that passed had Exp, Tanh\n")


def test_a_run_that_judges_nothing_fails(unspool):
    printed = unspool(f"{FUZZ}:declining_as_it_runs --count 3", status=1)
    assert "3 declined: nothing is written yet" in printed and "no graph was judged" in printed


def test_only_quantised_outputs_may_be_a_step_off(unspool):
    unspool(f"{FUZZ}:one_step_off --ops QuantizeLinear,QLinearConv,QLinearMatMul --count 12")
    assert "--steps 0" in unspool(f"{FUZZ}:one_step_off --ops QuantizeLinear --steps 0 --count 1", status=1)
    assert "wrong result" in unspool(f"{FUZZ}:one_step_off --ops Transpose --max-failures 1", status=1)


def test_the_ops_are_listed(unspool):
    assert {"Conv", "Gelu"} <= set(unspool("fuzz --list-ops").split())
    assert "Gelu" not in unspool("fuzz --list-ops --opset 19").split()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--ops Add,relu", "ONNX has no op 'relu'; did you mean Relu?"),
        ("--ops ,", "--ops names no op"),
        ("--ops Add,STFT,Det", "no graph can be made with Det, STFT"),
        ("--ops MaxUnpool,MaxPool", "MaxUnpool is made only together with other ops: add Shape"),
        ("--ops Gelu --opset 13", "opset 13 has no Gelu"),
        ("--opset 6", "opsets 7 to 24, not at 6"),
        ("-o taken", "cannot write into 'taken': it is no folder"),
        ("--back-end absent:function", "cannot load the back end 'absent:function'"),
        ("--back-end dies:function", "ended while it was loading (exit code 5)"),
    ],
)
def test_bad_arguments(unspool, flags, message):
    Path("taken").touch()
    Path("dies.py").write_text("raise SystemExit(5)")
    assert message in unspool(f"{FUZZ}:right {flags}", status=1)


def test_it_says_that_it_needs_onnx_runtime(unspool, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "fuzz needs ONNX Runtime" in unspool(f"{FUZZ}:right", status=1)
