import numpy as np
import pytest

import unspool
from support.drawn import check_node, compiled_node, draws
from support.models import noise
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
