"""The operators of `torch.special`, all computed in float64."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT64
from unspool.dialects.torch import Tensor
from unspool.passes.aten_to_torch.operands import elementwise
from unspool.passes.aten_to_torch.registry import lowers
from unspool.passes.aten_to_torch.special import bessel, errors, gamma, polynomials

_FUNCTIONS: dict[tuple[str, ...], Callable[..., Tensor]] = {
    ("aten.erfc", "prims.erfc"): errors.erfc,
    ("aten.special_erfcx", "prims.erfcx"): errors.scaled_erfc,
    ("aten.erfinv", "prims.erf_inv"): errors.inverse_erf,
    ("aten.special_ndtri", "prims.ndtri"): errors.normal_quantile,
    ("aten.lgamma", "prims.lgamma"): gamma.log_gamma,
    ("aten.digamma", "prims.digamma"): gamma.digamma,
    ("aten.special_zeta", "prims.zeta"): gamma.zeta,
    ("aten.igamma", "prims.igamma"): lambda a, x: gamma.incomplete(a, x)[0],
    ("aten.igammac", "prims.igammac"): lambda a, x: gamma.incomplete(a, x)[1],
    ("aten.i0", "prims.bessel_i0", "aten.special_modified_bessel_i0"): partial(bessel.growing, 0),
    ("aten.special_i1", "prims.bessel_i1", "aten.special_modified_bessel_i1"): partial(bessel.growing, 1),
    ("aten.special_airy_ai",): bessel.airy,
    ("aten.special_spherical_bessel_j0", "prims.spherical_bessel_j0"): lambda x: x.eq(0).where(
        1, torch.abs(x).eq(math.inf).where(0, torch.sin(x) / x)
    ),
}
for _order in (0, 1):
    _FUNCTIONS |= {
        (f"aten.special_i{_order}e", f"prims.bessel_i{_order}e"): partial(bessel.scaled_growing, _order),
        (f"aten.special_bessel_j{_order}", f"prims.bessel_j{_order}"): partial(bessel.first_kind, _order),
        (f"aten.special_bessel_y{_order}",): partial(bessel.second_kind, _order),
        (f"aten.special_modified_bessel_k{_order}",): partial(bessel.decaying, _order),
        (f"aten.special_scaled_modified_bessel_k{_order}",): partial(bessel.scaled_decaying, _order),
    }
for _name, _family in polynomials.FAMILIES.items():
    _FUNCTIONS[f"aten.special_{_name}",] = partial(polynomials.evaluate, _family)
for _names, _function in _FUNCTIONS.items():
    elementwise(*_names, computed=lambda _: FLOAT64)(_function)


@lowers("aten.polygamma")
def polygamma(order: int, x: Tensor) -> Tensor:
    return gamma.polygamma(order, x.to(FLOAT64))
