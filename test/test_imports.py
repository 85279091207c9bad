"""Imports run one way, and each part loads only what it needs."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["dialects", "passes", "compiler", "tools"]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, part, *_ = f"{prefix}{alias.name}.".split(".")
                if package == "unspool":
                    yield part if part in LAYERS else "compiler"


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_none_above_it(layer):
    allowed, paths = LAYERS[: LAYERS.index(layer) + 1], list((ROOT / layer).rglob("*.py"))
    assert paths
    assert [(str(path), found) for path in paths for found in imported_layers(path) if found not in allowed] == []


def test_lowering_does_not_load_llvm():
    code = (
        "import sys, unspool; assert 'xdsl' not in sys.modules;"
        "unspool.lower(unspool.import_onnx('examples/scorer.onnxtxt'), to='loops');"
        "assert 'llvmlite' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
