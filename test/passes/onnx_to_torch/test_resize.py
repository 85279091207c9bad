from fractions import Fraction
from itertools import product
from math import ceil, floor

import numpy as np
import pytest

import unspool
from support.drawn import check_node, compiled_node, draws
from support.models import graph_model, noise, run_onnx_runtime
from support.single_nodes import run_reference

TRANSFORMS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def drawn_inputs(draw, x, transform):
    roi = np.float32([0, 0, -0.13, 0.21, 1, 1, 0.77, 1.19]) if transform == "tf_crop_and_resize" else None
    if draw.flag():
        return [x, roi, np.float32([1, 1, *draw.choices([0.5, 0.6, 1.5, 2, 2.4, 3], k=2)])]
    return [x, roi, None, [*x.shape[:2], *draw.ints(2, 1, 14)]]


@draws(4)
def test_nearest(draw):
    x = noise(*draw.ints(2, 1, 3), *draw.ints(2, 3, 10), dtype=draw.one_of(np.float32, np.uint8, np.int32))
    transform = draw.choice(TRANSFORMS)
    attributes = {"coordinate_transformation_mode": transform, "nearest_mode": draw.choice(ROUNDINGS)}
    constant = draw.one_of((), (2, 3), (2, 3))
    check_node("Resize", drawn_inputs(draw, x, transform), attributes, constant=constant, symbolic=draw.symbolic)


HALF = Fraction(1, 2)
COORDINATES = {
    "half_pixel": lambda at, old, new: (at + HALF) * old / new - HALF,
    "half_pixel_symmetric": lambda at, old, new: (at + HALF) * old / new - HALF,
    "pytorch_half_pixel": lambda at, old, new: (at + HALF) * old / new - HALF if new > 1 else 0,
    "align_corners": lambda at, old, new: Fraction(at * (old - 1), max(new - 1, 1)),
    "asymmetric": lambda at, old, new: Fraction(at * old, new),
}
EXACTLY = dict(zip(ROUNDINGS, [lambda at: ceil(at - HALF), lambda at: floor(at + HALF), floor, ceil]))


def line_resizer(transform, inputs, last):
    """A model of any size, with an output for each rounding."""
    attributes = f'coordinate_transformation_mode="{transform}"'
    nodes = "".join(f'{mode} = Resize<{attributes}, nearest_mode="{mode}">({inputs})' for mode in ROUNDINGS)
    model = graph_model(nodes, {"x": noise(3), "z": last}, outputs=ROUNDINGS, symbolic=True)
    model.graph.input[1].type.tensor_type.shape.dim[0].dim_value = 1
    return model


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_every_pair_of_sizes_picks_the_exact_pixel(transform):
    model = unspool.compile(line_resizer(transform, "x, , , z", np.array([1])))
    for old, new in product(range(1, 50), repeat=2):
        coordinates = [COORDINATES[transform](at, old, new) for at in range(new)]
        for found, rounding in zip(model(np.arange(old, dtype="f4"), [new]), EXACTLY.values()):
            assert found.tolist() == [min(max(rounding(at), 0), old - 1) for at in coordinates], (old, new)


@pytest.mark.parametrize("transform", ["half_pixel", "asymmetric"])
def test_a_scale_picks_the_pixels_of_onnx_runtime(transform):
    original = line_resizer(transform, "x, , z", np.float32([1]))
    model = unspool.compile(original)
    for scale in [19 / 14, *(np.arange(1, 60) / 20), *(np.arange(1, 30) / 7)]:
        feed = {"x": np.arange(200, dtype="f4"), "z": np.float32([scale])}
        np.testing.assert_array_equal(model.run(feed), run_onnx_runtime(original, feed))


@draws(4)
def test_filters(draw):
    x, transform = noise(*draw.ints(2, 1, 3), *draw.ints(2, 3, 10)), draw.choice([*TRANSFORMS, "tf_crop_and_resize"])
    attributes = {"coordinate_transformation_mode": transform, "mode": draw.one_of("linear", "cubic")}
    attributes |= {"antialias": draw.flag(), "exclude_outside": draw.flag(), "extrapolation_value": 7.0}
    attributes["cubic_coeff_a"] = draw.one_of(-0.5, -0.75)
    inputs = drawn_inputs(draw, x, transform)
    constant = draw.one_of((), (1, 2, 3))
    check_node("Resize", inputs, attributes, constant=constant, symbolic=draw.symbolic, expected=run_reference)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_old_forms(mode):
    x, scales = noise(2, 3, 5, 10), [1.0, 1.0, 2.0, 1.5]
    check_node("Upsample", [x], {"mode": mode, "scales": scales}, opset=7, symbolic=True)
    check_node("Resize", [x, np.float32([1, 1, 1.7, 0.7])], {"mode": mode}, opset=10)


def test_the_first_upsample():
    x = noise(1, 2, 3, 3)
    expected = [x.repeat(2, 2).repeat(3, 3)]
    check_node("Upsample", [x], {"height_scale": 2.0, "width_scale": 3.0}, opset=1, expected=expected)


def test_integers_round_and_saturate():
    inputs = [np.uint8([[0, 0, 255, 255, 0, 9]]), None, np.float32([1, 3])]
    check_node("Resize", inputs, {"mode": "cubic"}, expected=run_reference)


def test_empty_tensors_and_bad_scales():
    compiled = compiled_node("Resize", [noise(2, 3), None, np.float32([1, 2])], mode="linear", form="symbolic")
    assert compiled(noise(0, 3), [1, 2.0])[0].shape == (0, 6)
    assert compiled(noise(2, 3), [1, 0.1])[0].shape == (2, 0)
    for scale in (0.0, -1.0, np.nan, np.inf):
        with pytest.raises(unspool.UnspoolError, match="not a positive number"):
            compiled(noise(2, 3), [1, scale])


def test_a_fixed_size_is_reached_from_either_side():
    sizes = {"sizes": np.array([1, 2, 9, 7])}
    model = graph_model('y = Resize<mode = "linear">(x, , , sizes)', {"x": noise(1, 2, 3, 3)}, sizes)
    for axis in (2, 3):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"size{axis}"
    assert "scf.if" in str(unspool.lower(model, "linalg"))
    compiled = unspool.compile(model)
    for height, width in product((4, 9, 31), (3, 40)):
        feed = {"x": noise(1, 2, height, width)}
        np.testing.assert_allclose(compiled.run(feed), run_onnx_runtime(model, feed), atol=2e-5)
