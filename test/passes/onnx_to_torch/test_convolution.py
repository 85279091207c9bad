import numpy as np
import pytest

from support.drawn import check_node, draws
from support.models import noise


def drawn_window(draw, rank):
    auto_pad = draw.one_of("NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    # ONNX Runtime has no dilated window under automatic padding.
    dilations = draw.ints(rank, 1, 1 if auto_pad.startswith("SAME") else 2)
    pads = draw.ints(2 * rank, 0, 1) if auto_pad == "NOTSET" else None
    return {"auto_pad": auto_pad, "strides": draw.ints(rank, 1, 3), "dilations": dilations, "pads": pads}


@draws(4)
def test_conv(draw):
    rank, group, depth, filters = draw.randint(1, 3), draw.randint(1, 3), draw.one_of(1, 3, 5), draw.one_of(1, 3, 9)
    x = noise(draw.randint(1, 3), group * depth, *draw.ints(rank, 5, 11))
    inputs = [x, noise(group * filters, depth, *draw.ints(rank, 1, 3)), noise(group * filters)][: draw.randint(2, 3)]
    options = {"constant": draw.one_of((), (1, 2), (1, 2)), "opset": draw.one_of(7, 11, 22), "symbolic": draw.symbolic}
    check_node("Conv", inputs, drawn_window(draw, rank) | {"group": group}, **options)


@draws(4)
def test_conv_transpose(draw):
    rank, group, depth, filters = draw.randint(1, 3), draw.randint(1, 3), draw.one_of(1, 3, 5), draw.one_of(1, 3, 9)
    attributes, kernel = drawn_window(draw, rank) | {"group": group}, draw.ints(rank, 1, 4)
    if attributes["auto_pad"].startswith("SAME"):
        # Where the kernel is shorter than the stride, ONNX Runtime's output is shorter than the specification's.
        kernel = list(map(max, kernel, attributes["strides"]))
    else:
        attributes["output_padding"] = [draw.randrange(stride) for stride in attributes["strides"]]
    x = noise(draw.randint(1, 3), group * depth, *draw.ints(rank, 3, 6))
    inputs = [x, noise(group * depth, filters, *kernel), noise(group * filters)][: draw.randint(2, 3)]
    constant = draw.one_of((), (1, 2))
    check_node(
        "ConvTranspose",
        inputs,
        attributes | {"kernel_shape": draw.one_of(kernel, None)},
        constant=constant,
        symbolic=draw.symbolic,
    )


@pytest.mark.parametrize("auto_pad", ["NOTSET", "SAME_UPPER"])
def test_conv_transpose_to_a_given_shape(auto_pad):
    attributes = {"strides": [2, 3], "output_shape": [8, 12], "auto_pad": auto_pad}
    check_node("ConvTranspose", [noise(2, 3, 4, 4), noise(3, 2, 3, 4)], attributes, constant=(1,), symbolic=True)


def test_conv_transpose_whose_kernel_size_comes_at_run_time():
    check_node("ConvTranspose", [noise(2, 3, 4, 5), noise(3, 2, 3, 2)], {"strides": [2, 1]}, symbolic=True)


@pytest.mark.parametrize("op_type", ["Conv", "ConvTranspose"])
def test_empty_batch(op_type):
    inputs = [noise(0, 2, 5), noise(2, 2, 1)]
    check_node(op_type, inputs, constant=(1,), symbolic=True, expected=[noise(0, 2, 5)])


@pytest.mark.parametrize("op_type", ["AveragePool", "LpPool"])
@draws(2)
def test_summing_pools(op_type, draw):
    rank = draw.randint(1, 3)
    attributes = drawn_window(draw, rank) | {"kernel_shape": draw.ints(rank, 3, 4)}
    attributes["ceil_mode"] = draw.flag() if attributes["auto_pad"] == "NOTSET" else 0
    attributes |= {"p": draw.randint(1, 3)} if op_type == "LpPool" else {"count_include_pad": draw.flag()}
    check_node(op_type, [noise(2, 3, *draw.ints(rank, 7, 10))], attributes, opset=19, symbolic=draw.symbolic)


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize(("op_type", "reduce"), [("AveragePool", np.mean), ("MaxPool", np.max)])
def test_a_window_far_larger_than_the_input_pools_all_of_it(op_type, reduce, symbolic):
    x, attributes = noise(2, 3, 7, 5), {"kernel_shape": [1280, 1280], "strides": [1280, 1280], "ceil_mode": 1}
    check_node(op_type, [x], attributes, symbolic=symbolic, expected=[reduce(x, (2, 3), keepdims=True)])


def test_global_lp_pool():
    x = noise(2, 3, 5, 7)
    expected = [(np.abs(x) ** 3).sum((2, 3), keepdims=True) ** (1 / 3)]
    check_node("GlobalLpPool", [x], {"p": 3}, symbolic=True, expected=expected)
