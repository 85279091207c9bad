"""The table of named ops: for each, how its operands are indexed, and what an iteration computes.

A letter is a loop. The loops of the output come first, and the others are reductions. So they may be numbered otherwise
than upstream's, which no text of a named op shows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from unspool.dialects.repairs.linalg import bodies

_SPATIAL = "dhw"
_TAPS = "DHW"


@dataclass(frozen=True)
class Definition:
    compute: bodies.Compute | None
    """None if the op's `kind` says."""
    operands: tuple[str, ...] | None = None
    """The axes of each input, and of the output. None if every operand has the output's axes, whatever its rank."""
    slides: bool = False
    """Whether the first input is read through a window, whose taps are in capitals."""

    @property
    def window_rank(self) -> int:
        return sum(letter in _SPATIAL for letter in self.operands[0]) if self.operands and self.slides else 0


@lru_cache(maxsize=1024)
def indexing_maps(definition: Definition, strides: Sequence[int], dilations: Sequence[int]) -> tuple[AffineMap, ...]:
    assert definition.operands is not None
    first, *others = definition.operands
    letters = dict.fromkeys(others[-1] + "".join(others) + first)
    loops = {letter: AffineDimExpr(number) for number, letter in enumerate(letters)}

    windows: dict[str, AffineExpr] = {}
    sliding = [letter for letter in first if letter in _SPATIAL and definition.slides]
    for letter, stride, dilation in zip(sliding, strides, dilations, strict=True):
        windows[letter] = _times(loops[letter], stride) + _times(loops[letter.upper()], dilation)

    indices = [[windows.get(letter, loops[letter]) for letter in first]]
    indices += [[loops[letter] for letter in axes] for axes in others]
    return tuple(AffineMap(len(loops), 0, tuple(own)) for own in indices)


def _times(loop: AffineExpr, factor: int) -> AffineExpr:
    return loop if factor == 1 else loop * factor


def _as_taps(layout: str) -> str:
    return layout.translate(str.maketrans(_SPATIAL, _TAPS))


def _products() -> Iterator[tuple[str, Definition]]:
    equations = {
        "dot": "k,k,",
        "matvec": "mk,k,m",
        "vecmat": "k,kn,n",
        "matmul": "mk,kn,mn",
        "contract": "mk,kn,mn",
        "batch_matvec": "bmk,bk,bm",
        "batch_vecmat": "bk,bkn,bn",
        "batch_matmul": "bmk,bkn,bmn",
        "batch_reduce_matmul": "bmk,bkn,mn",
        "mmt4d": "mkMK,nkNK,mnMN",
        "batch_mmt4d": "bmkMK,bnkNK,bmnMN",
        "quantized_matmul": "mk,kn,,,mn",
        "quantized_batch_matmul": "bmk,bkn,,,bmn",
        # MLIR 21 and earlier have these, and so has the text of tools that were built on it.
        "matmul_transpose_a": "km,kn,mn",
        "matmul_transpose_b": "mk,nk,mn",
        "batch_matmul_transpose_a": "bkm,bkn,bmn",
        "batch_matmul_transpose_b": "bmk,bnk,bmn",
    }
    for name, equation in equations.items():
        yield name, Definition(bodies.sum_of_products, tuple(equation.split(",")))


_CONVOLUTIONS = """
    conv_1d_ncw_fcw conv_1d_nwc_wcf conv_2d_nchw_fchw conv_2d_nchw_fchw_q conv_2d_ngchw_fgchw conv_2d_ngchw_gfchw
    conv_2d_ngchw_gfchw_q conv_2d_nhwc_fhwc conv_2d_nhwc_fhwc_q conv_2d_nhwc_hwcf conv_2d_nhwc_hwcf_q
    conv_2d_nhwgc_gfhwc conv_2d_nhwgc_gfhwc_q conv_3d_ncdhw_fcdhw conv_3d_ndhwc_dhwcf conv_3d_ndhwc_dhwcf_q
    depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wc depthwise_conv_1d_nwc_wcm depthwise_conv_2d_nchw_chw
    depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwc_q depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nhwc_hwcm_q
    depthwise_conv_3d_ncdhw_cdhw depthwise_conv_3d_ndhwc_dhwc depthwise_conv_3d_ndhwc_dhwcm
"""


def _convolutions() -> Iterator[tuple[str, Definition]]:
    """A name ends in the axes of the image and of the filters, and with `_q` the op takes zero points."""
    for name in _CONVOLUTIONS.split():
        *_, image, filters = name.removesuffix("_q").split("_")
        # A depthwise one keeps its channels, and may make `m` of each.
        output = image.replace("c", "f") if "f" in filters else image + "m" * ("m" in filters)
        zero_points = ("", "") if name.endswith("_q") else ()
        yield name, Definition(bodies.sum_of_products, (image, _as_taps(filters), *zero_points, output), slides=True)
    for rank in (1, 2, 3):
        image = _SPATIAL[-rank:]
        yield f"conv_{rank}d", Definition(bodies.sum_of_products, (image, _as_taps(image), image), slides=True)


def _pools() -> Iterator[tuple[str, Definition]]:
    functions = {"sum": "add", "max": "max_signed", "min": "min_signed"}
    every_kind = ("sum", "max", "min", "max_unsigned", "min_unsigned")
    kinds = {"ncw": every_kind[:2], "nchw": every_kind[:2], "nwc": every_kind, "nhwc": every_kind}
    for image, own in {**kinds, "ndhwc": every_kind[:3]}.items():
        window = _as_taps("".join(letter for letter in image if letter in _SPATIAL))
        for kind in own:
            compute = bodies.pooling(functions.get(kind, kind))
            yield f"pooling_{image}_{kind}", Definition(compute, (image, window, image), slides=True)


def _elementwise() -> Iterator[tuple[str, Definition]]:
    for function in bodies.FUNCTIONS.keys() - {"max_unsigned", "min_unsigned"}:
        yield function.removesuffix("_signed"), Definition(bodies.elementwise(function))
    yield "elementwise", Definition(None)
    yield "copy", Definition(bodies.copy)
    yield "fill_rng_2d", Definition(bodies.random_number, ("", "", "", "mn"))


DEFINITIONS = dict(sorted([*_products(), *_convolutions(), *_pools(), *_elementwise()]))
"""By the name, without its dialect."""
