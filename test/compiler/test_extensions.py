"""Lowerings, rewrites and passes from outside unspool."""

import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import numpy as np
import onnx
import pytest
from xdsl.context import Context
from xdsl.transforms.common_subexpression_elimination import CommonSubexpressionElimination

import unspool
from unspool.passes.onnx_rewrites import op
from unspool.passes.onnx_rewrites.registry import rule_set
from unspool.passes.onnx_to_torch import registry
from unspool.passes.rewriting import extensions

EXAMPLES = Path(__file__).parents[2] / "examples"
VOCODER = EXAMPLES / "extension/vocoder.onnxtxt"
X = np.float32([-1, 0.5, 2])


def graph(body, outputs="float[n] y", version=1):
    header = f'<ir_version: 10, opset_import: ["" : 18, "org.test" : {version}]>'
    return onnx.parser.parse_model(f"{header} g (float[n] x) => ({outputs}) {{ {body} }}")


@pytest.fixture(autouse=True)
def _registrations_are_undone(monkeypatch):
    rules = rule_set()
    monkeypatch.setattr(rules, "by_root", {root: list(found) for root, found in rules.by_root.items()})
    monkeypatch.setattr(registry, "LOWERINGS", {key: list(found) for key, found in registry.LOWERINGS.items()})


def test_unspools_own_registrations_are_no_extensions():
    assert extensions.claims() == []


def test_a_lowering_takes_attributes_and_gives_several_outputs():
    @unspool.lowers("Split", domain="org.test")
    def split(x, shift=None, *, at=0.0):
        assert shift is None
        return (x < at).where(x, 0), (x < at).where(0, x)

    model = unspool.compile(graph("y, z = org.test.Split <at = 1.0> (x)", "float[n] y, float[n] z"))
    np.testing.assert_array_equal(model(X), [[-1, 0.5, 0], [0, 0, 2]])


@pytest.mark.parametrize("version, factor", [(1, 2), (2, 2), (3, 5), (4, 5)])
def test_the_version_of_the_domain_chooses_the_lowering(version, factor):
    unspool.lowers("Scale", domain="org.test", since=3)(lambda x: x * 5)
    unspool.lowers("Scale", domain="org.test")(lambda x: x * 2)
    np.testing.assert_array_equal(unspool.compile(graph("y = org.test.Scale(x)", version=version))(X)[0], X * factor)


@pytest.mark.parametrize(
    "lowering, reason",
    [
        (lambda x: unspool.require(x.rank == 2, "it takes a matrix"), "it takes a matrix"),
        (lambda x: None, "must return a Tensor for output 0, not NoneType"),
        (lambda x: X, "must return a Tensor for output 0, not ndarray"),
        (lambda x, other: x, "input 'other' is missing"),
    ],
)
def test_a_refusal_names_the_node(lowering, reason):
    unspool.lowers("Odd", domain="org.test")(lowering)
    with pytest.raises(unspool.UnspoolError, match=rf"org\.test\.Odd.*{reason}"):
        unspool.compile(graph("y = org.test.Odd(x)"))


@pytest.mark.parametrize("decorator", ["lowers", "rewrites"])
def test_a_decorator_without_ops_is_refused(decorator):
    with pytest.raises(unspool.UnspoolError, match="names"):
        getattr(unspool, decorator)(lambda x: x)


def test_the_cache_never_gives_stale_code(tmp_path, monkeypatch):
    monkeypatch.setenv("UNSPOOL_CACHE", str(tmp_path))
    proto, settings = graph("y = Softmax(x)"), {"factor": 2}
    assert unspool.compile(proto)(X)[0].sum() == pytest.approx(1)
    unspool.lowers("Softmax")(lambda x, **_: x * settings["factor"])
    np.testing.assert_array_equal(unspool.compile(proto)(X)[0], X * 2)
    settings["factor"] = 3
    np.testing.assert_array_equal(unspool.compile(proto)(X)[0], X * 3)
    unspool.rewrites("Softmax")(lambda node: op.Neg(node.inputs[0]))
    np.testing.assert_array_equal(unspool.compile(proto)(X)[0], -X)


def test_a_model_that_no_extension_touches_is_still_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("UNSPOOL_CACHE", str(tmp_path))
    unspool.lowers("Scale", domain="org.test")(lambda x: x * 2)
    cold, warm = [], []
    unspool.compile(graph("y = Relu(x)"), progress=cold.append)
    unspool.compile(graph("y = Relu(x)"), progress=warm.append)
    assert cold and not warm


@pytest.fixture
def site(tmp_path):
    """A folder that holds the example's package as an installer leaves it."""
    project = tomllib.loads((EXAMPLES / "extension/pyproject.toml").read_text())["project"]
    shutil.copy(EXAMPLES / "extension/vocoder_ops.py", tmp_path)
    (info := tmp_path / "vocoder_ops-1.0.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: 1.0\n")
    ((group, entries),) = project["entry-points"].items()
    (info / "entry_points.txt").write_text(f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in entries.items()))
    return tmp_path


def run(site, command, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(site), "UNSPOOL_CACHE": str(site / "cache")}
    program = Path(sysconfig.get_path("scripts"), command)
    return subprocess.run([program, *arguments], cwd=site, env=environment, capture_output=True, text=True, timeout=120)


def test_an_installed_package_reaches_the_command_and_may_change(site):
    signal = np.random.default_rng(0).standard_normal((3, 2, 37), np.float32)
    np.save(site / "signal.npy", signal)
    frequency, module = np.float32([[0.5], [3]]), site / "vocoder_ops.py"
    for wave in (np.sin, np.tanh):
        module.write_text(module.read_text().replace("torch.sin", f"torch.{wave.__name__}"))
        result = run(site, "unspool", "run", VOCODER, "-i", "signal.npy", "-o", "envelope.npy")
        assert result.returncode == 0, result.stderr
        expected = abs(signal + wave(frequency * signal) ** 2 / frequency)
        np.testing.assert_allclose(np.load(site / "envelope.npy"), expected, atol=1e-5)


def test_an_installed_package_reaches_unspool_opt(site):
    onnx.save(onnx.parser.parse_model(VOCODER.read_text()), site / "vocoder.onnx")
    result = run(site, "unspool-opt", "vocoder.onnx", "--onnx-simplify", "--convert-onnx-to-torch")
    assert "torch.sin" in result.stdout and "torch.abs" in result.stdout, result.stderr
    assert "torch.maximum" not in result.stdout


def test_a_broken_package_is_named(site):
    (site / "vocoder_ops.py").write_text("import a_module_that_is_missing")
    result = run(site, "unspool", "compile", VOCODER)
    assert result.returncode == 1
    assert "'vocoder-ops'" in result.stderr and "a_module_that_is_missing" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("stage", ["onnx", "torch", "linalg", "loops"])
def test_a_module_goes_on_from_any_stage_after_a_pass(stage):
    module = unspool.lower(graph("a = Exp(x) b = Exp(x) y = Add(a, b)"), to=stage)
    CommonSubexpressionElimination().apply(Context(), module)
    np.testing.assert_allclose(unspool.compile(module)(X)[0], 2 * np.exp(X), rtol=1e-5)


def test_the_example_of_a_pass(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["own_pass.py"])
    runpy.run_path(EXAMPLES / "own_pass.py", run_name="__main__")
    exact, cheap = (np.float32(line.split()[1:]) for line in capsys.readouterr().out.splitlines())
    shifted = np.array([0, -0.1 - 1.1])  # the logits, less their maximum
    for printed, powers in ((exact, np.exp(shifted)), (cheap, (1 + shifted / 256) ** 256)):
        np.testing.assert_allclose(printed, powers / powers.sum(), atol=2e-5)
