import numpy as np
import pytest

import unspool
from support.drawn import check_node, draws
from support.models import noise


@draws(6)
def test_drawn_einsum(draw):
    sizes = dict(zip("abcDe", draw.ints(5, 1, 5)))
    terms = ["".join(draw.choices("abcDe", k=draw.randint(0, 4))) for _ in range(draw.randint(1, 3))]
    used = sorted(set("".join(terms)))
    output = draw.one_of("", "->" + "".join(draw.sample(used, draw.randint(0, len(used)))))
    dtype, equation = draw.one_of(np.float32, np.float64, np.int64), ",".join(terms) + output
    operands = [noise(*map(sizes.get, term), dtype=dtype, seed=at) for at, term in enumerate(terms)]
    expected = [np.einsum(equation, *operands)]
    check_node("Einsum", operands, {"equation": equation or " "}, symbolic=draw.symbolic, expected=expected)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [("...ij, j...k", [(2, 1, 3, 4), (4, 5, 2)]), ("ij,jk->ki", [(2, 1), (3, 4)]), ("ij,jk", [(2, 0), (0, 3)])],
)
def test_einsum_broadcasts_and_sums_nothing(equation, shapes):
    operands = [noise(*shape) for shape in shapes]
    check_node("Einsum", operands, {"equation": equation}, symbolic=True, expected=[np.einsum(equation, *operands)])


@pytest.mark.parametrize("equation", ["ijk->i", "ij->ik", "ij->ii", "i?->i", "ij,jk"])
def test_a_wrong_equation_is_refused(equation):
    with pytest.raises(unspool.UnspoolError):
        check_node("Einsum", [noise(2, 2)], {"equation": equation}, expected=[])


@pytest.mark.parametrize(("order", "symbolic"), [(0, False), (1, False), (7, False), (12, True)])
def test_determinant(order, symbolic):
    x = noise(2, 3, order, order)
    x[0, 0] = np.eye(order)[::-1]
    x[0, 1, :, :1] = 0
    check_node("Det", [x], symbolic=symbolic, expected=[np.linalg.det(x)], atol=0)
