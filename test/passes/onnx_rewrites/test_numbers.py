"""Every case of the lit tests beside this file, run in ONNX Runtime before and after the rewrites.

A case starts with `// Fires: NAMES` or `// Declines: NAMES`, which says what it is a test of.
"""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import pytest

import unspool
from support.models import assert_same, noise, run_onnx_runtime
from unspool import parse_mlir
from unspool.passes.onnx_rewrites.registry import catalogue
from unspool.passes.onnx_rewrites.rewriter import History
from unspool.passes.onnx_rewrites.simplify import simplify

HERE = Path(__file__).parent
CANNOT_RUN = {
    "keeps_cast_like_of_an_unknown_type",  # No runtime has its op.
    "keeps_a_division_by_zero_for_run_time",  # It is an error by design.
    # ONNX Runtime gets the originals wrong, so test_edge_values.py states the results.
    "backwards_to_the_greatest_integer",
    "unpool_into_less_than_the_window_implies",
}


class Case(NamedTuple):
    name: str
    fires: bool
    rewrites: list[str]
    text: str


def read_cases():
    for path in sorted(HERE.glob("*.mlir")):
        for text in path.read_text().split("// -----"):
            if found := re.search(r"// (Fires|Declines): (.*)\n// CHECK-LABEL: @(\w+)", text):
                yield Case(found[3], found[1] == "Fires", found[2].split(", "), text)


CASES = list(read_cases())
BUILT_IN = {name for name, rule in catalogue().items() if rule.function.__module__.startswith("unspool.")}
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def feeds(model):
    """Ordinary numbers with unknown sizes at 4, and at 1, where they broadcast; then one special value among them."""
    for unknown, special in ((4, None), (1, None), (4, np.nan), (4, np.inf), (4, -np.inf), (4, -0.0)):
        feed = {}
        for seed, port in enumerate(model.graph.input):
            dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
            shape = [size.dim_value or unknown for size in port.type.tensor_type.shape.dim]
            feed[port.name] = noise(*shape, dtype=dtype, seed=seed) if shape else np.array(unknown == 1, dtype)
            if special is not None and seed == 0 and dtype.kind == "f":
                feed[port.name].flat[0] = special
        yield feed


@each_case
def test_the_case_is_about_the_rewrite_that_it_names(case):
    history = History()
    simplify(parse_mlir(case.text, case.name), history=history)
    fired = {event.rewrite for event in history.applied}
    assert set(case.rewrites) <= BUILT_IN
    assert set(case.rewrites) <= fired if case.fires else fired.isdisjoint(case.rewrites)


@pytest.mark.parametrize("case", [case for case in CASES if case.name not in CANNOT_RUN], ids=lambda case: case.name)
def test_the_numbers_stay(case):
    module = parse_mlir(case.text, case.name)
    before, after = unspool.export_onnx(module), unspool.optimize(module)
    if all(port.type.tensor_type.HasField("shape") for port in before.graph.output):
        onnx.checker.check_model(after, full_check=True)
    for feed in feeds(before):
        expected, found = run_onnx_runtime(before, feed), run_onnx_runtime(after, feed)
        if expected[0].dtype == object:
            assert found[0].tolist() == expected[0].tolist()
        else:
            assert_same(found, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("fires", [True, False])
def test_every_rewrite_has_such_a_case(fires):
    assert {name for case in CASES if case.fires == fires for name in case.rewrites} == BUILT_IN


def test_the_catalogue_lists_every_rewrite():
    page = (HERE.parents[2] / "docs" / "rewrites.md").read_text()
    assert set(re.findall(r"^\| `([a-z]+(?:-[a-z]+)+)` \|", page, re.MULTILINE)) == BUILT_IN


def damage(model, random):
    """Changes one integer of an attribute or a constant, or one size of a weight or an input."""
    graph, wrong = model.graph, int(random.choice([-7, -1, 0, 1, 2, 5]))
    attributes = [attribute for node in graph.node for attribute in node.attribute if attribute.ints or attribute.i]
    targets = [*attributes, *(t for t in graph.initializer if t.dims and t.data_type != t.STRING), *graph.input]
    target = targets[random.integers(len(targets))]
    if isinstance(target, onnx.AttributeProto):
        if target.ints:
            target.ints[random.integers(len(target.ints))] = wrong
        else:
            target.i = wrong
    elif isinstance(target, onnx.TensorProto):
        array = onnx.numpy_helper.to_array(target).copy()
        if array.dtype == np.int64 and wrong != 1:
            array.flat[random.integers(array.size)] = wrong
        else:
            array = array[None] if wrong < 0 else np.delete(array, 0, random.integers(array.ndim))
        target.CopyFrom(onnx.numpy_helper.from_array(array, target.name))
    elif wrong < 0:
        target.type.tensor_type.ClearField("shape")
    else:
        target.type.tensor_type.shape.dim.add(dim_value=wrong)


@pytest.mark.parametrize("case", [case for case in CASES if case.fires], ids=lambda case: case.name)
def test_a_damaged_model_is_optimised_or_refused_clearly(case):
    random = np.random.default_rng(len(case.text))
    whole = unspool.export_onnx(parse_mlir(case.text, case.name)).SerializeToString()
    for _ in range(int(os.environ.get("UNSPOOL_DAMAGES", "4"))):
        damage(model := onnx.ModelProto.FromString(whole), random)
        with contextlib.suppress(unspool.UnspoolError):
            assert len(unspool.optimize(model).graph.output) == len(model.graph.output)
