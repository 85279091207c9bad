"""The commands and snippets of the manual run as they are printed, and print what the pages show."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support.exits import ARM

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
TRANSFORMERS = ROOT / "build" / "transformers"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def needs_other_compilers(code):
    """test_embedding.py runs these, and checks their numbers too."""
    return "iree-compile" in code or "mlir-opt-22" in code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets(page, tmp_path, monkeypatch):
    blocks = BLOCK.findall(page.read_text())
    assert all(language for language, _ in blocks), "a block with no language would never be run"
    if any("\ncc " in code for _, code in blocks) and not shutil.which("cc"):
        pytest.skip("cc is not installed")
    if any("import transformers" in code for _, code in blocks) and not TRANSFORMERS.exists():
        pytest.skip("transformers is not installed: run `make build/transformers`")
    if any("\nvela " in code for _, code in blocks) and not ARM.exists():
        pytest.skip("Arm's tools are not installed: run `make build/arm`")
    for folder in ("examples", "test", "benchmarks"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("UNSPOOL_CACHE", str(tmp_path / "cache"))
    printed = None
    for language, code in blocks:
        if language == "text" and printed is not None:
            assert code == printed
        elif language in ("sh", "python") and not needs_other_compilers(code):
            # Each in a process of its own, because what a snippet registers stays.
            command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
            environment = os.environ | ({"PYTHONPATH": str(TRANSFORMERS)} if "import transformers" in code else {})
            if "\nvela " in code:
                environment |= {"PYTHONPATH": str(ARM), "PATH": os.pathsep.join([str(ARM / "bin"), os.environ["PATH"]])}
            done = subprocess.run(
                command, cwd=tmp_path, env=environment, check=True, timeout=300, stdout=subprocess.PIPE, text=True
            )
            printed = done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text()
