"""The example back end, installed as its users would: its lit suite, whole models, and a planted fault."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import onnx
import pytest

from support.shared import SHARED, needs_shared

EXAMPLE = Path(__file__).parents[2] / "examples" / "npu"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npu")
    source = shutil.copytree(EXAMPLE, folder / "source")  # Building leaves files beside the source.
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder / "site", source], check=True
    )
    return folder / "site"


def run(site, program, *arguments, **options):
    command = [Path(sysconfig.get_path("scripts"), program), *arguments]
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True, **options)


def test_its_lit_suite(installed):
    done = run(installed, "lit", "-v", EXAMPLE / "test")
    assert done.returncode == 0 and "Passed: 3" in done.stdout, done.stdout


@needs_shared
@pytest.mark.parametrize("name", ["caffe2_fc", "segnet"])
def test_a_whole_model(installed, name):
    done = run(installed, "unspool", "check", SHARED / "models" / name, "--back-end", "toy_npu.running:back_end")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_fuzzer_finds_a_planted_fault(installed, tmp_path):
    site = shutil.copytree(installed, tmp_path / "site")
    simulator = site / "toy_npu" / "simulator.py"
    right = simulator.read_text()
    simulator.write_text(right.replace("+ bias[:, None, None]", "- bias[:, None, None]"))
    arguments = "fuzz", "--back-end", "toy_npu.running:back_end", "--ops", "Conv,Relu,Add,MatMul", "-o", "found"
    assert run(site, "unspool", *arguments, "--count", "30", cwd=tmp_path).returncode == 1
    reduced = [onnx.load(path).graph.node for path in (tmp_path / "found").glob("*.onnx")]
    assert reduced and all(len(nodes) <= 2 and "Conv" in [node.op_type for node in nodes] for nodes in reduced)
