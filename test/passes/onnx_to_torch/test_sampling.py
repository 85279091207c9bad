import numpy as np
import pytest

import unspool
from support.drawn import check_node, compiled_node, draws
from support.models import noise
from support.single_nodes import run_reference


@draws(3)
def test_grid_sample(draw):
    mode, batch = draw.one_of("nearest", "linear", "cubic"), draw.randint(1, 3)
    rank = 2 if mode == "cubic" else draw.randint(2, 3)
    inputs = [noise(batch, draw.randint(1, 5), *draw.ints(rank, 2, 6)), noise(batch, *draw.ints(rank, 1, 5), rank)]
    attributes = {"mode": mode, "padding_mode": draw.one_of("zeros", "border", "reflection")}
    check_node("GridSample", inputs, attributes | {"align_corners": draw.flag()}, symbolic=draw.symbolic)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_a_wild_grid_reads_nothing_outside_the_image(padding):
    grid = np.float32([np.nan, np.inf, -np.inf, 1e30, -1e30, 0]).reshape(1, 1, 3, 2)
    inputs = [np.ones((1, 1, 2, 2), np.float32), grid]
    (y,) = compiled_node("GridSample", inputs, mode="nearest", padding_mode=padding)(*inputs)
    assert (y == (padding != "zeros")).all()


@draws(2)
def test_affine_grid(draw):
    rank = 2 + draw.flag()
    inputs = [noise(2, rank, rank + 1), [2, 3, *draw.ints(rank, 2, 6)]]
    check_node("AffineGrid", inputs, {"align_corners": draw.flag()}, opset=20, symbolic=draw.symbolic)


def boxes(count):
    corners = 6 * noise(count, 2) + 4
    return np.concatenate([corners, corners + 8 * abs(noise(count, 2, seed=1))], 1)


@draws(2)
def test_roi_align(draw):
    inputs = [noise(2, 3, 9, 11), boxes(7), np.int64(draw.ints(7, 0, 1))]
    attributes = {"mode": draw.one_of("avg", "max"), "sampling_ratio": draw.randint(0, 2), "spatial_scale": 0.8}
    attributes |= {"output_height": draw.randint(1, 4), "output_width": draw.randint(1, 4)}
    attributes["coordinate_transformation_mode"] = draw.one_of("half_pixel", "output_half_pixel")
    check_node("RoiAlign", inputs, attributes, symbolic=draw.symbolic, expected=run_reference)


@pytest.mark.parametrize("symbolic", [False, True])
def test_no_regions(symbolic):
    inputs = [noise(1, 3, 4, 4), noise(0, 4), np.int64([])]
    check_node("RoiAlign", inputs, symbolic=symbolic, expected=[noise(0, 3, 1, 1)])


def test_bad_regions_are_errors():
    x = noise(2, 1, 4, 4)
    compiled = compiled_node("RoiAlign", [x, boxes(1), np.int64([0])])
    with pytest.raises(unspool.UnspoolError, match="not in the batch"):
        compiled(x, boxes(1), [2])
    with pytest.raises(unspool.UnspoolError, match="too large"):
        compiled(x, [[0, 0, 1e30, 1]], [0])


@draws(2)
def test_max_roi_pool(draw):
    rois = np.concatenate([np.float32(draw.ints(7, 0, 1))[:, None], boxes(7)], 1)
    attributes = {"pooled_shape": draw.ints(2, 1, 4), "spatial_scale": 0.8}
    check_node("MaxRoiPool", [noise(2, 3, 9, 11), rois], attributes, opset=21, symbolic=draw.symbolic)


@draws(2)
def test_deformable_convolution(draw):
    group, offset_group, batch = draw.ints(3, 1, 2)
    kernel, strides, dilations, pads = draw.ints(2, 1, 3), draw.ints(2, 1, 2), draw.ints(2, 1, 2), draw.ints(4, 0, 1)
    x, w = noise(batch, 4, 6, 7), noise(3 * group, 4 // group, *kernel)
    windows = zip(x.shape[2:], kernel, strides, dilations, pads, pads[2:])
    counts = [(n + a + b - (k - 1) * d - 1) // s + 1 for n, k, s, d, a, b in windows]
    taps = offset_group * kernel[0] * kernel[1]
    inputs = [x, w, 2 * noise(batch, 2 * taps, *counts), noise(3 * group), noise(batch, taps, *counts)]
    attributes = {
        "group": group,
        "offset_group": offset_group,
        "strides": strides,
        "dilations": dilations,
        "pads": pads,
    }
    check_node("DeformConv", inputs[: draw.randint(3, 5)], attributes, symbolic=draw.symbolic)
