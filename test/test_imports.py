"""No file is in a circle of imports, and each part loads only what it needs. `lint-imports` checks the layers."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = {"compiler": "unspool", **{name: f"unspool.{name}" for name in ("dialects", "passes", "tools")}}


def modules():
    for folder, package in PACKAGES.items():
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT / folder).with_suffix("").parts
            yield ".".join([package, *parts]).removesuffix(".__init__"), path


def imported(path, known):
    """Wherever the import stands: at the top, in a function, or under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in known else node.module for name in names)


def test_no_file_is_in_a_circle():
    known = dict(modules())
    graph = {name: set(imported(path, known)) & known.keys() for name, path in known.items()}
    assert len(graph) > 200
    graphlib.TopologicalSorter(graph).prepare()


def test_the_runtime_needs_numpy_alone():
    code = (
        "import sys, unspool.runtime.executable, unspool.runtime.containers;"
        "assert not {'xdsl', 'onnx', 'llvmlite', 'ml_dtypes'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_lowering_does_not_load_llvm():
    code = (
        "import sys, unspool; assert 'xdsl' not in sys.modules;"
        "unspool.lower(unspool.import_onnx('examples/scorer.onnxtxt'), to='loops');"
        "assert 'llvmlite' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
