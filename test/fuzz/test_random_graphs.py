"""A short run of the random graphs, and proof that it would notice a fault."""

import os
from contextlib import closing

import numpy as np
import pytest

from fuzz import comparisons
from fuzz.comparisons import examine
from unspool.inspection.fuzzing.builder import Builder
from unspool.inspection.fuzzing.generator import generate
from unspool.inspection.fuzzing.shrinking import printed, shrink
from unspool.inspection.fuzzing.worker import Worker


@pytest.fixture(scope="module")
def worker():
    with closing(Worker()) as started:
        yield started


@pytest.mark.parametrize("start", range(0, 80, 20))
def test_random_graphs_agree_with_onnx_runtime(worker, start):
    findings = [finding for seed in range(start, start + 20) if (finding := examine(worker, seed))]
    assert not findings, "\n".join(map(str, findings))


def test_a_seed_gives_the_same_graph_in_every_process(worker):
    assert worker.call(generate, 7).model() == generate(7).model()


def test_a_crash_or_a_hang_is_a_failure_and_the_worker_goes_on(worker):
    assert worker.call(os._exit, 3) == ("crash", "exit code 3")
    assert worker.call(abs, -2) == 2
    with closing(Worker(processor_seconds=1)) as hasty:
        assert hasty.call(exec, "while True: pass") == ("hang", "there is no answer after 1 s of processor time")
        assert hasty.call(abs, -2) == 2


def test_a_wrong_op_is_found_and_shrinks_to_one_node(monkeypatch):
    def with_sine_for_tanh(model):
        for node in model.graph.node:
            node.op_type = "Sin" if node.op_type == "Tanh" else node.op_type
        session = comparisons.reference_session(model)
        return lambda feed: session.run(None, feed)

    monkeypatch.setitem(comparisons._WAYS, "faulty", with_sine_for_tanh)
    g = Builder(0)
    x = g.input([4, 5], np.dtype(np.float32))
    g.case.outputs = [g.op("Neg", x).name, g.op("Abs", g.op("Tanh", g.op("Add", x, x))).name]
    assert comparisons.compare(g.case, "faulty").kind == "wrong result"
    small = shrink(g.case, lambda case: comparisons.compare(case, "faulty"))
    assert [node.op_type for node in small.model().graph.node] == ["Tanh"]
    assert "= Tanh (" in printed(small)
