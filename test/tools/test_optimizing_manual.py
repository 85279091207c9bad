"""The snippets of the pages on rewrites and optimising run as they are printed, and print what the pages show."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["rewrites.md", "optimizing.md"])
def test_page(page, tmp_path, monkeypatch):
    text = (ROOT / "docs" / page).read_text()
    snippets = re.findall(r"^```(sh|python|text)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert snippets
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    printed = ""
    for language, code in snippets:
        if language == "text":
            assert code == printed
            continue
        # In a process of its own, because a snippet may register a rewrite.
        command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        printed = subprocess.run(
            command, cwd=tmp_path, check=True, timeout=120, stdout=subprocess.PIPE, text=True
        ).stdout
