import ml_dtypes
import numpy as np
import pytest

from unspool.inspection.tolerance import difference

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    ("found", "expected", "clause"),
    [
        ([100.1, 0.009], [100.0, 0.0], None),
        ([100.0, 0.011], [100.0, 0.0], "1 of 2 values differ; at [1] it is 0.011, not 0.0"),
        ([100.2, 0.0], [100.0, 0.0], "at [0]"),
        ([NAN, INF], [NAN, INF], None),
        ([NAN], [1.0], "it is nan"),
        ([INF, 2.0], [INF, 1.0], "at [1]"),
        ([-INF], [INF], "it is -inf"),
        ([2**62 + 1], [2**62], "1 of 1"),
        ([1], [1.0], "its type is int64, not float64"),
        (1.0, [1.0], "its shape is [], not [1]"),
        (2.0, 1.0, "at []"),
        ([], [], None),
    ],
)
def test_arrays(found, expected, clause):
    said = difference(np.array(found), np.array(expected))
    assert said is None if clause is None else clause in said


def test_containers_and_narrow_types():
    one, two = (np.array([value], ml_dtypes.float8_e4m3fn) for value in (1, 2))
    assert difference([one], [one]) is None and difference(None, None) is None
    assert "in element 1" in difference([one, one], [one, two])
    assert difference([], [one]) == "it has 0 elements, not 1"
    assert difference(None, one) == "it is absent, not a tensor"
