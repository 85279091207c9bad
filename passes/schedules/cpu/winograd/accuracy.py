"""Tells which results of a Winograd tile cannot be trusted.

The transforms mix all the inputs of a tile, so each result carries rounding noise in proportion to the *largest*
results of its tile, where a direct sum has noise in proportion to its own window. On an ordinary image the two are
alike. They are not where a window is all zeros beside one that is not, or where one input is huge or not finite.
In each of these cases some results are far smaller than their neighbours, and that is what is tested here.

Everything is per lane, and a lane is a filter, so filters of different scales do not disturb each other.
"""

from __future__ import annotations

from typing import NamedTuple

from xdsl.ir import Attribute, SSAValue

from unspool.passes.builders.scalars import Scalar, literal

_UNEVEN = 2.0**-7
"""A tile is uneven if its smallest result is below this share of the mean, as a geometric mean over the filters.

Random results give about 2**-4, and smooth images more.
"""
_TRUSTED = 2.0**-5
"""In an uneven tile, a result above this share of the mean stays. It has lost at most five bits more than the rest."""
_NOISE = 2.0**-17
"""Below this share of the mean, a result may be nothing but noise. Random results are so small once in 200,000."""


class Spread(NamedTuple):
    """The magnitudes of the results of one tile, for one vector of filters."""

    least: SSAValue
    total: SSAValue

    @staticmethod
    def of_nothing(of_type: Attribute) -> Spread:
        return Spread(least=literal(float("inf"), of_type), total=literal(0, of_type))

    def including(self, result: Scalar) -> Spread:
        magnitude = abs(result)
        least = Scalar(self.least)
        # One instruction, unlike a minimum that heeds NaN. The total keeps any NaN.
        least = (magnitude < least).where(magnitude, least)
        return Spread(least.value, (Scalar(self.total) + magnitude).value)

    def threshold(self, count: int) -> Scalar:
        """The smallest magnitude that can be trusted, in a tile of `count` results."""
        mean = Scalar(self.total) * (1 / count)
        limit = mean * _UNEVEN
        # A filter whose results are all zero says nothing about the others.
        margins = (limit > 0).where(Scalar(self.least) / limit, 1)
        is_even = margins.across_lanes("mul") >= 1
        return is_even.where(mean * _NOISE, mean * _TRUSTED)


def is_doubtful(magnitudes: Scalar, threshold: Scalar) -> SSAValue:
    """Whether any lane is below the threshold. If the tile holds a NaN or an infinity, every lane is."""
    trusted = magnitudes - threshold >= 0
    return (~trusted).in_any_lane().value
