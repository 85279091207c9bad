"""`torch.aminmax` agrees with NumPy, wherever in its vectors and parts an extreme lies."""

import numpy as np
import pytest

import unspool
from support.models import noise

TYPES = {"f32": np.float32, "f16": np.float16, "i8": np.int8, "ui8": np.uint8}


def extremes(rank, element):
    tensor = f"tensor<{'?x' * rank}{element}>"
    results = f"tensor<{element}>, tensor<{element}>"
    return f"""func.func @main(%x: {tensor}) -> ({results}) {{
      %low, %high = torch.aminmax %x : ({tensor}) -> ({results})
      return %low, %high : {results}
    }}"""


@pytest.mark.parametrize("element", TYPES)
@pytest.mark.parametrize("shape", [(), (1,), (83,), (3, 5, 67)])
def test_each_place_may_hold_an_extreme(shape, element, tmp_path):
    path = tmp_path / "extremes.mlir"
    path.write_text(extremes(len(shape), element))
    compiled = unspool.compile(path)
    dtype = TYPES[element]
    for place in range(int(np.prod(shape))):
        for outlier in (1, 120, np.nan if element.startswith("f") else 0):
            x = np.array(noise(*shape) * 4 + 60, dtype)
            x.flat[place] = outlier
            np.testing.assert_array_equal(compiled(x), [x.min(), x.max()])
