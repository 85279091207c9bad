"""The commands and snippets of the manual run as they are printed."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["python.md", "command-line.md", "deployment.md"])
def test_page(page, tmp_path, monkeypatch):
    snippets = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)
    assert snippets
    if any("\ncc " in code for _, code in snippets) and not shutil.which("cc"):
        pytest.skip("cc is not installed")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("UNSPOOL_CACHE", str(tmp_path / "cache"))
    for language, code in snippets:
        if language == "python":
            exec(code, {})
        else:
            subprocess.run(["sh", "-ec", code], check=True, timeout=120)
