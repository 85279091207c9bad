"""On a system for which there is no runtime, the front half works, and the rest says why it does not."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import mmap, os, platform, sys
import numpy, pytest

platform.system, platform.machine = lambda: "Darwin", lambda: sys.argv[1]
del os.memfd_create, os.sched_getaffinity, mmap.MAP_POPULATE

import unspool
from unspool.tools.main import main

scorer, output = "examples/scorer.onnxtxt", sys.argv[2]
for stage in ("torch", "linalg", "loops", "stablehlo"):
    assert "func.func" in str(unspool.lower(unspool.optimize(scorer), to=stage))
for needs_native_code in (unspool.compile, unspool.load):
    with pytest.raises(unspool.UnspoolError, match="native code cannot run on this system, macOS on"):
        needs_native_code(scorer)
assert main(["explain", scorer, "--no-profile"]) == 0
assert main(["compile", scorer, "-o", output]) == 1
assert main(["compile", scorer, "-o", output, "--target", "x86_64-windows"]) == 0
"""


@pytest.mark.parametrize("machine", ["arm64", "x86_64"])
def test_a_pretended_macos(machine, tmp_path):
    command = [sys.executable, "-c", SCRIPT, machine, tmp_path / "scorer.o"]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "give --target" in done.stderr
