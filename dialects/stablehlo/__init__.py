"""The ops of StableHLO that `convert-torch-to-stablehlo` writes."""

from __future__ import annotations

from xdsl.ir import Data, Dialect, SpacedOpaqueSyntaxAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from unspool.dialects.core.specified import Specification, Verbatim, ops_of

_UNARY = (
    "abs bitcast_convert ceil convert cosine exponential exponential_minus_one floor log log_plus_one logistic negate "
    "not reshape round_nearest_even sine sqrt tan tanh"
)
_BINARY = (
    "add and atan2 divide dynamic_reshape maximum minimum multiply or power remainder shift_left "
    "shift_right_arithmetic shift_right_logical subtract xor"
)
OPS = ops_of(
    "stablehlo",
    {
        **dict.fromkeys(_UNARY.split(), Specification(1)),
        **dict.fromkeys(_BINARY.split(), Specification(2)),
        "broadcast_in_dim": Specification(1, "broadcast_dimensions"),
        "clamp": Specification(3),
        "compare": Specification(2, "comparison_direction"),
        "composite": Specification(None, "name decomposition", results=None),
        "concatenate": Specification(None, "dimension"),
        "constant": Specification(0, "value"),
        "convolution": Specification(2, "dimension_numbers feature_group_count batch_group_count"),
        "custom_call": Specification(None, "call_target_name", results=None),
        "dot_general": Specification(2, "dot_dimension_numbers"),
        "dynamic_broadcast_in_dim": Specification(2, "broadcast_dimensions"),
        "dynamic_gather": Specification(3, "dimension_numbers"),
        "dynamic_iota": Specification(1, "iota_dimension"),
        "dynamic_pad": Specification(5),
        "dynamic_slice": Specification(None, "slice_sizes"),
        "dynamic_update_slice": Specification(None),
        "gather": Specification(2, "dimension_numbers slice_sizes"),
        "get_dimension_size": Specification(1, "dimension"),
        "if": Specification(1, results=None, regions=2),
        "iota": Specification(0, "iota_dimension"),
        "pad": Specification(2, "edge_padding_low edge_padding_high interior_padding"),
        "real_dynamic_slice": Specification(4),
        "reduce": Specification(2, "dimensions", regions=1),
        "reduce_window": Specification(2, "window_dimensions", regions=1),
        "return": Specification(None, results=0, is_terminator=True),
        "reverse": Specification(1, "dimensions"),
        "rng": Specification(3, "rng_distribution"),
        "scatter": Specification(3, "scatter_dimension_numbers", regions=1),
        "select": Specification(3),
        "slice": Specification(1, "start_indices limit_indices strides"),
        "sort": Specification(None, results=None, regions=1),
        "transpose": Specification(1, "permutation"),
        "while": Specification(None, results=None, regions=2),
    },
)


class _Choice(Data[str], SpacedOpaqueSyntaxAttribute):
    """As in `#stablehlo<precision HIGHEST>`."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(self.data)


@irdl_attr_definition
class ComparisonDirection(_Choice):
    name = "stablehlo.comparison_direction"


@irdl_attr_definition
class Precision(_Choice):
    name = "stablehlo.precision"


@irdl_attr_definition
class Distribution(_Choice):
    name = "stablehlo.rng_distribution"


@irdl_attr_definition
class ConvDimensions(Verbatim):
    name = "stablehlo.conv"


@irdl_attr_definition
class DotDimensions(Verbatim):
    name = "stablehlo.dot"


@irdl_attr_definition
class GatherDimensions(Verbatim):
    name = "stablehlo.gather"


@irdl_attr_definition
class ScatterDimensions(Verbatim):
    name = "stablehlo.scatter"


STABLEHLO = Dialect(
    "stablehlo",
    list(OPS.values()),
    [ComparisonDirection, ConvDimensions, Distribution, DotDimensions, GatherDimensions, Precision, ScatterDimensions],
)
