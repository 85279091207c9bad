"""ONNX's node tests. Every one runs as it is.

With constant inputs, and through `mlir-opt`, they run in a share that rotates with the commit, or all of them when
UNSPOOL_CONFORMANCE is "all".
"""

import shutil
import subprocess
from pathlib import Path

import pytest

import unspool
from support.conformance import (
    INEXACT,
    SHARDS,
    as_value,
    assert_matches,
    exact_inverse_transform,
    node_tests,
    shards_of_this_commit,
    with_constant_inputs,
)
from unspool import onnx_backend, print_mlir
from unspool.dialects.core.errors import ValuesNeeded

in_shards = pytest.mark.parametrize("shard", range(SHARDS))
in_turns = pytest.mark.parametrize("shard", shards_of_this_commit())


def read_known_refusals():
    reasons, reason = {}, None
    for line in Path(__file__).with_name("known_refusals.txt").read_text().splitlines():
        if line.startswith("["):
            reason = line[1:-1]
        elif line and not line.startswith("#"):
            reasons[line] = reason
    return reasons


KNOWN_REFUSALS = read_known_refusals()


def cases_of(shard):
    return list(node_tests().values())[shard::SHARDS]


def run(case, constant):
    for stored_inputs, stored_outputs in case.data_sets:
        model, inputs = case.model, as_value(list(stored_inputs))
        if constant:
            model, inputs = with_constant_inputs(model, inputs)
        outputs = onnx_backend.prepare(model, threads=1).run(inputs)
        expected = as_value(list(stored_outputs))
        if case.name in INEXACT:
            expected = [exact_inverse_transform(stored_inputs[0], expected[0])]
        assert_matches(list(outputs), expected, case.rtol, case.atol)


def fault(case, constant):
    reason = KNOWN_REFUSALS.get(case.name)
    try:
        run(case, constant)
    except unspool.UnspoolError as error:
        # With constant inputs the op itself may be folded away, and then its result is what is refused.
        return None if reason and (constant or reason in str(error)) else f"refused: {error}"
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "passes, and is listed as a refusal" if reason and not constant else None


def assert_no_faults(cases, constant):
    faults = [f"{case.name}: {found}" for case in cases if (found := fault(case, constant))]
    assert not faults, "\n".join(faults)


@in_shards
def test_outputs(shard):
    assert_no_faults(cases_of(shard), constant=False)


@in_turns
def test_outputs_with_constant_inputs(shard):
    assert_no_faults(cases_of(shard), constant=True)


def linalg_text(case):
    given = dict(zip((value.name for value in case.model.graph.input), as_value(list(case.data_sets[0][0]))))
    values = {}
    while True:
        try:
            return print_mlir(unspool.lower(case.model, "linalg", values=values))
        except ValuesNeeded as needed:
            assert not values.keys() >= set(needed.inputs), f"{case.name}: {needed}"
            values |= {name: given[name] for name in needed.inputs}


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="mlir-opt-22 is not installed")
@in_turns
def test_mlir_opt_accepts_the_linalg_stage(shard):
    cases = [case for case in cases_of(shard) if case.name not in KNOWN_REFUSALS]
    texts = {case.name: linalg_text(case) for case in cases}

    def errors(text):
        done = subprocess.run(["mlir-opt-22", "--split-input-file"], input=text, capture_output=True, text=True)
        return done.returncode and done.stderr[:500]

    if errors("\n// -----\n".join(texts.values())):
        pytest.fail("\n".join(f"{name}: {found}" for name, text in texts.items() if (found := errors(text))))


def test_the_list_of_refusals_is_short_and_names_real_tests():
    assert KNOWN_REFUSALS.keys() <= node_tests().keys()
    assert len(node_tests()) == 2217
    assert len(node_tests()) - len(KNOWN_REFUSALS) - len(INEXACT) >= 2199
