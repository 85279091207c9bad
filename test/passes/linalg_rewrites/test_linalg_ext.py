"""The scatter, sort and attention of `tm_tensor` and `iree_linalg_ext`, against NumPy."""

import numpy as np
import pytest

import unspool
from support.models import assert_same, noise

ELEMENTS = {"float32": "f32", "float16": "f16", "int32": "i32", "int64": "i64", "bool": "i1"}


def type_of(array, is_open):
    sizes = "".join("?x" if is_open else f"{size}x" for size in array.shape)
    return f"tensor<{sizes}{ELEMENTS[array.dtype.name]}>"


def compiled(op, arrays, results, is_open=False):
    """In `op`, $0 is the type of the argument %0. `results` are the positions of those that have the results' types."""
    types = [type_of(array, is_open) for array in arrays]
    for position, spelled in enumerate(types):
        op = op.replace(f"${position}", spelled)
    arguments = ", ".join(f"%{position}: {spelled}" for position, spelled in enumerate(types))
    returned = ", ".join(types[position] for position in results)
    names = ", ".join(f"%y{position}" for position in results)
    text = f"""func.func @main({arguments}) -> ({returned}) {{
      %scale = arith.constant 0.25 : f32
      {names} = {op} -> {returned}
      return {names} : {returned}
    }}"""
    return unspool.compile(unspool.parse_mlir(text))


def scatter(dialect, axes):
    listed = ", ".join(map(str, axes))
    settings = f"{{dimension_map = array<i64: {listed}>}}" if dialect == "tm_tensor" else f"dimension_map = [{listed}]"
    return f"""{dialect}.scatter {settings} unique_indices(false) ins(%0, %1 : $0, $1) outs(%2 : $2) {{
    ^bb0(%new: f32, %old: f32):
      %z = arith.subf %new, %old : f32
      {dialect}.yield %z : f32
    }}"""


@pytest.mark.parametrize("is_open", [False, True])
def test_windows_of_a_scatter_overlap_in_order(is_open):
    updates, x = noise(3, 1, 3), noise(4, 6)
    indices = np.array([[1, 2], [2, 2], [3, 0]], np.int32)
    expected = x.copy()
    for window, (column, row) in zip(updates, indices):
        expected[row, column : column + 3] = window[0] - expected[row, column : column + 3]
    model = compiled(scatter("tm_tensor", [1, 0]), [updates, indices, x], [2], is_open)
    assert_same(model(updates, indices, x), [expected])
    np.testing.assert_array_equal(x, noise(4, 6))
    for outside in ([4, 0], [-1, 0], [0, 4]):
        with pytest.raises(unspool.UnspoolError, match="an index is out of range"):
            model(updates, np.array([outside] * 3, np.int32), x)


def test_irees_scatter_has_a_batch_of_two_axes_and_no_axis_for_one_index():
    updates, indices, x = noise(2, 2, 3), np.array([[4, 0], [4, 1]]), noise(5, 3)
    expected = x.copy()
    for row, index in zip(updates.reshape(4, 3), indices.flat):
        expected[index] = row - expected[index]
    model = compiled(scatter("iree_linalg_ext", [0]), [updates, indices, x], [2])
    assert_same(model(updates, indices, x), [expected])


def sort(dialect, axis, predicate):
    inputs = "ins(%0, %1 : $0, $1)" if dialect == "iree_linalg_ext" else ""
    return f"""{dialect}.sort dimension({axis}) {inputs} outs(%0, %1 : $0, $1) {{
    ^bb0(%a: f32, %b: f32, %i: i64, %j: i64):
      %z = arith.cmpf {predicate}, %a, %b : f32
      {dialect}.yield %z : i1
    }}"""


@pytest.mark.parametrize(
    ("dialect", "axis", "predicate", "shapes"),
    [
        ("tm_tensor", 1, "ole", [(3, 37)]),
        ("iree_linalg_ext", 0, "ogt", [(16, 2)]),
        ("tm_tensor", 1, "oge", [(2, 0, 3), (2, 1, 3), (1, 2, 1), (2, 8, 3), (2, 9, 2), (1, 1000, 1)]),
    ],
)
def test_a_sort_is_stable(dialect, axis, predicate, shapes):
    model = None
    for shape in shapes:
        keys = np.round(noise(*shape) * 2)
        payload = np.arange(keys.size).reshape(shape)
        model = model or compiled(sort(dialect, axis, predicate), [keys, payload], [0, 1], is_open=len(shapes) > 1)
        order = np.argsort(keys if predicate == "ole" else -keys, axis, kind="stable")
        assert_same(model(keys, payload), [np.take_along_axis(x, order, axis) for x in (keys, payload)])


def attention(query, key, value, bias, scale):
    weights = np.exp(query.astype(np.float64) @ key.swapaxes(-1, -2) * scale + bias)
    return (weights / np.maximum(weights.sum(-1, keepdims=True), 1e-300) @ value).astype(query.dtype)


@pytest.mark.parametrize(("mask", "is_open"), [("none", False), ("floats", False), ("booleans", True)])
def test_torch_mlirs_attention(mask, is_open):
    query, key, value, bias = noise(2, 3, 5, 8), noise(2, 3, 6, 8), noise(2, 3, 6, 4), noise(2, 3, 5, 6)
    is_seen = bias > 0
    is_seen[0, 0, 0] = False
    given, added = {"none": (bias, 0), "floats": (bias, bias), "booleans": (is_seen, np.where(is_seen, 0, -np.inf))}[
        mask
    ]
    inputs = "%0, %1, %2 : $0, $1, $2" if mask == "none" else "%0, %1, %2, %3 : $0, $1, $2, $3"
    arrays = [query, key, value, given, noise(2, 3, 5, 4)]
    model = compiled(f"tm_tensor.attention ins({inputs}) outs(%4 : $4)", arrays, [4], is_open)
    assert_same(model(*arrays), [attention(query, key, value, added, 8**-0.5)])


def test_irees_attention_follows_its_maps():
    """Two query heads share the keys, the values and the result are transposed, and all heads share the mask."""
    arrays = [noise(3, 2, 5, 8), noise(3, 6, 8), noise(3, 4, 6), noise(5, 6), noise(2, 4, 3, 5)]
    axes = ["b, h, m, d", "b, k, d", "b, n, k", "", "m, k", "h, n, b, m"]
    maps = ", ".join(f"affine_map<(b, h, m, n, d, k) -> ({own})>" for own in axes)
    op = f"""iree_linalg_ext.attention <indexing_maps = [{maps}]>
      ins(%0, %1, %2, %scale, %3 : $0, $1, $2, f32, $3) outs(%4 : $4) {{
    ^bb0(%score: f32):
      iree_linalg_ext.yield %score : f32
    }}"""
    query, key, value, bias, _ = arrays
    expected = attention(query, key[:, None], value.swapaxes(1, 2)[:, None], bias, 0.25).transpose(1, 3, 0, 2)
    assert_same(compiled(op, arrays, [4])(*arrays), [expected])
