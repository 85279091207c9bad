"""The ops of TOSA 1.0 that `convert-torch-to-tosa` writes. In unspool's tools they take the place of xDSL's few."""

from __future__ import annotations

from xdsl.ir import Dialect, TypeAttribute
from xdsl.irdl import irdl_attr_definition

from unspool.dialects.core.specified import Specification, Verbatim, ops_of

_UNARY = "abs bitwise_not cast ceil cos erf exp floor identity log logical_not reciprocal rsqrt sigmoid sin tanh"
_BINARY = (
    "add bitwise_and bitwise_or bitwise_xor equal gather greater greater_equal intdiv logical_and logical_left_shift "
    "logical_or logical_right_shift logical_xor maximum minimum pow reshape sub table tile"
)
_TERNARY = "mul negate pad scatter select slice"
_REDUCTIONS = "reduce_all reduce_any reduce_max reduce_min reduce_product reduce_sum reverse"
OPS = ops_of(
    "tosa",
    {
        **dict.fromkeys(_UNARY.split(), Specification(1)),
        **dict.fromkeys(_BINARY.split(), Specification(2)),
        **dict.fromkeys(_TERNARY.split(), Specification(3)),
        **dict.fromkeys(_REDUCTIONS.split(), Specification(1, "axis")),
        **dict.fromkeys(("conv2d", "conv3d", "depthwise_conv2d"), Specification(5, "pad stride dilation acc_type")),
        "arithmetic_right_shift": Specification(2, "round"),
        "avg_pool2d": Specification(3, "kernel stride pad acc_type"),
        "clamp": Specification(1, "min_val max_val"),
        "concat": Specification(None, "axis"),
        "cond_if": Specification(None, results=None, regions=2),
        "const": Specification(0, "values"),
        "const_shape": Specification(0, "values"),
        "custom": Specification(None, "operator_name domain_name implementation_attrs", results=None),
        "matmul": Specification(4),
        "max_pool2d": Specification(1, "kernel stride pad"),
        "rescale": Specification(5, "scale32 rounding_mode per_channel input_unsigned output_unsigned"),
        "resize": Specification(4, "mode"),
        "transpose": Specification(1, "perms"),
        "transpose_conv2d": Specification(5, "out_pad stride acc_type"),
        "while_loop": Specification(None, results=None, regions=2),
        "yield": Specification(None, results=0, is_terminator=True),
    },
)


@irdl_attr_definition
class ShapeType(Verbatim, TypeAttribute):
    """A list of so many sizes."""

    name = "tosa.shape"


@irdl_attr_definition
class ResizeMode(Verbatim):
    name = "tosa.resize_mode"


@irdl_attr_definition
class RoundingMode(Verbatim):
    name = "tosa.rounding_mode"


TOSA = Dialect("tosa", list(OPS.values()), [ResizeMode, RoundingMode, ShapeType])
