"""When a result counts as right.

Shape and type must be equal, and so must integers. A float may be off by 1e-3 of its expected value plus 1e-4 of the
largest finite expected magnitude, and so may a complex number. NaN equals NaN, and an infinity only itself.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from unspool.dialects.core.errors import quoted
from unspool.runtime.values import show_shape

if TYPE_CHECKING:
    from unspool.runtime.program import Array

RELATIVE = 1e-3
OF_LARGEST = 1e-4
Compare: TypeAlias = Callable[[object, object], str | None]
"""How a value differs from the expected one, as `difference` tells it."""


def difference(found: Any, expected: Any, *, relative: float = RELATIVE, absolute: float = 0.0) -> str | None:
    """How `found` differs from `expected`, as a clause, or None if it is right. Each is a value of a model."""
    if found is None or expected is None or isinstance(found, list) != isinstance(expected, list):
        return None if found is expected else f"it is {_kind(found)}, not {_kind(expected)}"
    if isinstance(expected, list):
        if len(found) != len(expected):
            return f"it has {len(found)} elements, not {len(expected)}"
        clauses = (difference(a, b, relative=relative, absolute=absolute) for a, b in zip(found, expected))
        return next((f"in element {position}, {clause}" for position, clause in enumerate(clauses) if clause), None)
    if isinstance(expected, dict):
        if not isinstance(found, dict) or found.keys() != expected.keys():
            return "its keys differ"
        found, expected = ([side[key] for key in expected] for side in (found, expected))
    found = np.asarray(found)
    expected = np.asarray(expected)
    if found.dtype != expected.dtype:
        return f"its type is {found.dtype}, not {expected.dtype}"
    if found.shape != expected.shape:
        return f"its shape is {show_shape(found.shape)}, not {show_shape(expected.shape)}"
    if "float" in expected.dtype.name or expected.dtype.kind == "c":
        wrong, errors = _float_errors(found, expected, relative, absolute)
    else:
        wrong = errors = np.asarray(found != expected)
    if not wrong.any():
        return None
    worst = np.unravel_index(np.argmax(np.where(wrong, errors, -1)), found.shape)
    return (
        f"{np.count_nonzero(wrong):,} of {found.size:,} values differ; "
        f"at {list(map(int, worst))} it is {_shown(found[worst])}, not {_shown(expected[worst])}"
    )


def _shown(element: object) -> str:
    return quoted(element) if isinstance(element, str) else str(element)


def _float_errors(found: Array, expected: Array, relative: float, absolute: float) -> tuple[Array, Array]:
    with np.errstate(invalid="ignore", over="ignore"):
        widest = np.complex128 if expected.dtype.kind == "c" else np.float64
        ours = found.astype(widest)
        theirs = expected.astype(widest)
        largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        right = np.isclose(ours, theirs, rtol=relative, atol=absolute + OF_LARGEST * largest, equal_nan=True)
        return ~np.asarray(right), np.nan_to_num(np.abs(ours - theirs), nan=np.inf)


def _kind(value: object) -> str:
    if value is None:
        return "absent"
    return "a sequence" if isinstance(value, list) else "a tensor"


def within_steps(found: Array, expected: Array, steps: int) -> Array:
    """`found`, with the expected integer wherever it is near enough."""
    if not steps or found.dtype != expected.dtype or found.shape != expected.shape:
        return found
    is_near = np.abs(found.astype(np.int64) - expected) <= steps
    return np.where(is_near, expected, found)
