"""Determinants, inverses and linear systems, all by elimination in float64; and the exponential of a matrix."""

from __future__ import annotations

import math
from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT64, INT64
from unspool.dialects.torch import Step, Tensor
from unspool.passes.aten_to_torch.operands import cast
from unspool.passes.aten_to_torch.ops.arithmetic import sign
from unspool.passes.aten_to_torch.registry import lowers
from unspool.passes.functions.conditions import check_every
from unspool.passes.functions.interpolation import to_index
from unspool.passes.functions.linear_algebra import determinant, pivot_of

_TAYLOR_TERMS = 16
"""Enough for float64 where the norm is below one half."""
_MOST_SQUARINGS = 1100


class _Solved(NamedTuple):
    x: Tensor
    pivots: Tensor
    """Each is negated if rows were exchanged, so that their product is the determinant."""

    @property
    def info(self) -> Tensor:
        """As LAPACK's: the number of the first pivot that is zero, counted from 1, or else 0."""
        order = self.pivots.shape[-1]
        first = torch.amin(self.pivots.eq(0).where(torch.arange([order]), order), -1)
        return (first < order).where(first + 1, 0)


def _identity(order: Dim) -> Tensor:
    return torch.arange([order, 1]).eq(torch.arange([order])).to(FLOAT64)


def _solve(a: Tensor, b: Tensor) -> _Solved:
    """Gauss-Jordan elimination with partial pivoting, on all matrices at once."""
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    count = dims.product(batch)
    order, columns = b.shape[-2:]
    sides = [x.to(FLOAT64).expand(*batch, order, x.shape[-1]).reshape(count, order, x.shape[-1]) for x in (a, b)]
    rows = torch.arange([order, 1])

    def eliminate(k: Dim, both: Tensor) -> Step:
        chosen, pivot_row, exchanged = pivot_of(both, k)
        pivot = pivot_row.narrow(1, k, 1)
        unit_row = (pivot_row / pivot).unsqueeze(1)
        # After a zero pivot the solution is not finite, but the other pivots still count.
        is_left = torch.arange([order + columns]) < order
        subtracted = (pivot.eq(0).unsqueeze(1) & is_left).where(0, exchanged.narrow(2, k, 1) * unit_row)
        signed = chosen.eq(k).where(pivot.squeeze(1), -pivot.squeeze(1))
        return Step([rows.eq(k).where(unit_row, exchanged - subtracted)], [signed])

    if order == 0 or count == 0:
        return _Solved(sides[1].reshape(*batch, order, columns), torch.full([*batch, order], cast(1, FLOAT64)))
    both, pivots = torch.loop(order, [torch.cat(sides, 2)], eliminate)
    return _Solved(both.narrow(2, order, columns).reshape(*batch, order, columns), pivots.T.reshape(*batch, order))


def _from_either_side(a: Tensor, b: Tensor, left: bool) -> Tensor:
    return _solve(a, b).x if left else _solve(a.T, b.T).x.T


def _triangle(a: Tensor, upper: bool, has_unit_diagonal: bool = False) -> Tensor:
    above = torch.arange(a.shape[-1:]) - torch.arange([a.shape[-2], 1])
    kept = (above >= 0 if upper else above <= 0).where(a, 0)
    return above.eq(0).where(1, kept) if has_unit_diagonal else kept


@lowers("aten._linalg_det")
def det(a: Tensor) -> list[Tensor]:
    return [determinant(a)]


@lowers("aten._linalg_slogdet")
def signed_log_det(a: Tensor) -> list[Tensor]:
    pivots = _solve(a, a.narrow(-1, 0, 0)).pivots
    return [torch.prod(sign(pivots), -1), torch.sum(torch.log(torch.abs(pivots)), -1)]


@lowers("aten.linalg_inv_ex")
def inverse(a: Tensor, *, check_errors: bool) -> list[Tensor]:
    solved = _solve(a, _identity(a.shape[-1]))
    if check_errors:
        check_errors_in(solved.info)
    return [solved.x, solved.info]


@lowers("aten._linalg_solve_ex")
def solve(a: Tensor, b: Tensor, *, left: bool, check_errors: bool) -> list[Tensor | None]:
    is_vector = b.rank == 1 or b.shape == a.shape[:-1]
    x = _from_either_side(a, b.unsqueeze(-1) if is_vector else b, left)
    info = _solve(a, a.narrow(-1, 0, 0)).info
    if check_errors:
        check_errors_in(info)
    return [x.squeeze(-1) if is_vector else x, None, None, info]


@lowers("aten._linalg_check_errors")
def check_errors_in(info: Tensor, *_: object, is_matrix: bool = True) -> None:
    check_every(info.eq(0), "a matrix is singular, or not positive definite")


@lowers("aten.linalg_solve_triangular")
def solve_triangular(a: Tensor, b: Tensor, *, upper: bool, left: bool, unitriangular: bool) -> Tensor:
    return _from_either_side(_triangle(a, upper, unitriangular), b, left)


@lowers("aten.triangular_solve")
def triangular_solve(b: Tensor, a: Tensor, upper: bool, transpose: bool, has_unit_diagonal: bool) -> list[Tensor]:
    kept = _triangle(a, upper, has_unit_diagonal)
    x = _solve(kept.T if transpose else kept, b).x
    return [x, a.expand(*x.shape[:-2], *a.shape[-2:])]


@lowers("aten.cholesky_solve")
def cholesky_solve(b: Tensor, factor: Tensor, upper: bool) -> Tensor:
    lower = _triangle(factor.T if upper else factor, upper=False)
    return _solve(lower.T, _solve(lower, b).x).x


@lowers("aten.cholesky_inverse")
def cholesky_inverse(factor: Tensor, upper: bool) -> Tensor:
    return cholesky_solve(_identity(factor.shape[-1]), factor, upper)


@lowers("aten.linalg_matrix_exp")
def matrix_exp(a: Tensor) -> Tensor:
    """Taylor's series of a matrix that is halved until it is small, then squared as often."""
    wide = a.to(FLOAT64)
    norms = torch.amax(torch.sum(torch.abs(wide), -1, keepdim=True), -2, keepdim=True)
    halvings = to_index(torch.log(norms) / math.log(2) + 2, 0, _MOST_SQUARINGS)
    small = wide * torch.pow(wide.like(0.5), halvings.to(FLOAT64))
    identity = _identity(a.shape[-1]).expand(*a.shape)
    (series,) = torch.loop(_TAYLOR_TERMS, [identity], lambda k, y: Step([identity + small @ y / (_TAYLOR_TERMS - k)]))
    most = torch.amax(halvings.to(INT64)).item()
    return torch.loop(most, [series], lambda k, y: Step([(halvings > k).where(y @ y, y)]))[0]
