"""Finding the first node that differs. Here a model with a planted fault stands in for a faulty compiler."""

import numpy as np
import pytest

from support.onnx_models import model
from unspool.inspection.references import Subject, run_reference
from unspool.inspection.tolerance import difference

CHAIN = model("""g (float[3] x) => (float[3] y) {
    [first] a = Abs(x)  [aside] s = Sin(x)  [second] b = Neg(a)  [third] c = Exp(b)  [last] y = Add(c, s) }""")


def reference(probe):
    return run_reference(probe, {"x": np.array([1, -2, 3], np.float32)})[1]


@pytest.mark.parametrize(("only_when_fused", "blamed"), [(False, "node 'second' (Neg)"), (True, "node 'third' (Exp)")])
def test_the_fault_is_found(only_when_fused, blamed):
    def faulty(probe):
        if not (only_when_fused and "b" in [output.name for output in probe.graph.output]):
            probe.graph.node[2].op_type = "Identity"
        return reference(probe)

    assert Subject(CHAIN).first_divergence("y", faulty, reference, difference).node == blamed


def test_engines_that_agree_blame_no_node():
    assert Subject(CHAIN).first_divergence("y", reference, reference, difference) is None
