"""Follows docs/adding-ops-and-passes.md in a copy of the source: applies each patch, and runs each command."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
STEP = re.compile(r"^```(diff|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """The copy comes first on the path, as the package `unspool`."""
    for folder in ("compiler", "dialects", "passes", "tools", "test", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for folder in ("dialects", "passes", "tools"):
        (tmp_path / "compiler" / folder).symlink_to(tmp_path / folder)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/unspool").symlink_to(tmp_path / "compiler")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    return tmp_path


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_every_step_works(checkout):
    steps = STEP.findall((ROOT / "docs/adding-ops-and-passes.md").read_text())
    assert {language for language, _ in steps} == {"diff", "console"}
    for language, text in steps:
        if language == "diff":
            subprocess.run(["git", "apply"], input=text, text=True, cwd=checkout, check=True)
        else:
            subprocess.run(["sh", "-ec", text], cwd=checkout, check=True)
    assert "| ai.onnx.preview.training.Adagrad | 1 | own |" in (checkout / "docs/supported-ops.md").read_text()
