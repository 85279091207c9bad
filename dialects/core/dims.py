"""Integer expressions for sizes and indices.

A `Dim` is a Python int or an `Expr`: a polynomial over atoms, kept in a normal form, so that `==` means "provably
equal". An atom is a symbol, or a call such as `a // b` or `min(a, b)` that the polynomial cannot absorb. A condition
is a `Dim` that is 0 or 1. Every function folds to an int whenever the bounds of the symbols decide it, so code written
for unknown sizes costs nothing on static ones.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

INT64_MIN = -(2**63)
INT64_MAX = 2**63 - 1
MAX_SIZE = 2**48
"""No dimension is longer than the address space."""

_DEEPEST = 24
"""Calls within calls. Real models reach about ten; the functions here recurse through several frames for each."""

_serials = itertools.count()


class Atom:
    """A factor of a polynomial. Atoms are unique, and ordered by age."""

    __slots__ = ("_dim", "depth", "high", "low", "serial")

    def __init__(self, low: int, high: int) -> None:
        self.serial = next(_serials)
        self.low = low
        self.high = high
        self.depth = 0
        self._dim: Expr | None = None

    @property
    def dim(self) -> Expr:
        if self._dim is None:
            self._dim = Expr({(self,): 1})
        return self._dim


class Symbol(Atom):
    """An unknown integer in `[low, high]`, and below `limit` if that is given.

    `source` says where a program finds it: an index value, or a shaped value and an axis.
    """

    __slots__ = ("calls", "limit", "name", "source")

    def __init__(
        self, name: str, low: int = 0, high: int = MAX_SIZE, *, limit: Dim | None = None, source: Any = None
    ) -> None:
        super().__init__(low, high if limit is None else max(low, min(high, bounds(limit)[1] - 1)))
        self.name = name
        self.limit = limit
        self.source = source
        self.calls: dict[tuple[str, tuple[Dim, ...]], Call] = {}

    def __repr__(self) -> str:
        return self.name


class Call(Atom):
    """One of `floordiv`, `min`, `max`, `where`, `broadcast`, `is_zero` and `non_negative`, applied to `args`."""

    __slots__ = ("args", "kind", "symbols")

    def __init__(self, kind: str, args: tuple[Dim, ...], low: int, high: int) -> None:
        super().__init__(low, high)
        self.kind = kind
        self.args = args
        self.symbols = symbols(*args)
        self.depth = 1 + max(map(_depth, args))

    def __repr__(self) -> str:
        return f"{self.kind}({', '.join(map(str, self.args))})"


Monomial: TypeAlias = tuple[Atom, ...]


class Expr:
    """A polynomial with at least one atom. `terms` maps each product of atoms to its non-zero coefficient."""

    __slots__ = ("_bounds", "_hash", "_symbols", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms
        self._hash: int | None = None
        self._bounds: tuple[int, int] | None = None
        self._symbols: frozenset[Symbol] | None = None

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.terms == other.terms

    def __bool__(self) -> bool:
        raise TypeError(f"the truth of {self} is not known until run time")

    def __add__(self, other: Dim) -> Dim:
        return self._plus(other, 1)

    def __sub__(self, other: Dim) -> Dim:
        return self._plus(other, -1)

    def _plus(self, other: Dim, sign: int) -> Dim:
        if not isinstance(other, (int, Expr)):
            return NotImplemented
        added = terms(other)
        if not added:
            return self
        result = self.terms.copy()
        for monomial, coefficient in added.items():
            result[monomial] = result.get(monomial, 0) + sign * coefficient
        return _from_own_terms(result)

    def __mul__(self, other: Dim) -> Dim:
        if isinstance(other, int):
            return self._scaled(other)
        if not isinstance(other, Expr):
            return NotImplemented
        result: dict[Monomial, int] = {}
        for right, b in other.terms.items():
            for left, a in self.terms.items():
                monomial = tuple(sorted(left + right, key=_age)) if left and right else left or right
                result[monomial] = result.get(monomial, 0) + a * b
        return _from_own_terms(result)

    def _scaled(self, factor: int) -> Dim:
        if factor == 0:
            return 0
        if factor == 1:
            return self
        return Expr({monomial: factor * coefficient for monomial, coefficient in self.terms.items()})

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return self._scaled(-1)

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return floordiv(self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return floordiv(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - floordiv(self, other) * other

    def __rmod__(self, other: Dim) -> Dim:
        return other - floordiv(other, self) * self

    def __format__(self, spec: str) -> str:
        """For a message: sums and products of named sizes as they are, and anything more involved as `?`."""
        named = all(isinstance(atom, Symbol) and atom.high <= MAX_SIZE for monomial in self.terms for atom in monomial)
        return repr(self) if named else "?"

    def __repr__(self) -> str:
        parts = [
            "*".join(([] if coefficient == 1 and monomial else [str(coefficient)]) + [repr(a) for a in monomial])
            for monomial, coefficient in ordered_terms(self)
        ]
        return " + ".join(parts).replace("+ -1*", "- ").replace("+ -", "- ")


Dim: TypeAlias = int | Expr
Shape: TypeAlias = tuple[Dim, ...]

_age = operator.attrgetter("serial")


def terms(dim: Dim) -> Mapping[Monomial, int]:
    if isinstance(dim, Expr):
        return dim.terms
    return {(): dim} if dim else {}


def ordered_terms(dim: Dim) -> list[tuple[Monomial, int]]:
    """The terms in a fixed order: by their youngest atom, with the constant last."""
    return sorted(terms(dim).items(), key=lambda term: [a.serial for a in reversed(term[0])] or [math.inf])


def from_terms(found: Mapping[Monomial, int]) -> Dim:
    return _from_own_terms(dict(found))


def _from_own_terms(found: dict[Monomial, int]) -> Dim:
    """The result keeps `found`."""
    if 0 in found.values():
        found = {monomial: coefficient for monomial, coefficient in found.items() if coefficient}
    has_atoms = len(found) > (() in found)
    return Expr(found) if has_atoms else found.get((), 0)


def as_atom(dim: Dim) -> Atom | None:
    """The atom that `dim` is, if it is nothing more."""
    if isinstance(dim, Expr) and len(dim.terms) == 1:
        ((monomial, coefficient),) = dim.terms.items()
        if coefficient == 1 and len(monomial) == 1:
            return monomial[0]
    return None


def arguments(dim: Dim, kind: str) -> tuple[Dim, ...]:
    """The arguments of `dim` if it is a call of `kind`, else nothing."""
    atom = as_atom(dim)
    return atom.args if isinstance(atom, Call) and atom.kind == kind else ()


def symbols(*dims: Dim) -> frozenset[Symbol]:
    found: frozenset[Symbol] = frozenset()
    for dim in dims:
        if isinstance(dim, Expr):
            if dim._symbols is None:
                atoms = {atom for monomial in dim.terms for atom in monomial}
                dim._symbols = frozenset(a for a in atoms if isinstance(a, Symbol)).union(
                    *(a.symbols for a in atoms if isinstance(a, Call))
                )
            found = found | dim._symbols if found else dim._symbols
    return found


def _depth(dim: Dim) -> int:
    return max((atom.depth for monomial in terms(dim) for atom in monomial), default=0)


def is_too_deep(dim: Dim) -> bool:
    """Whether `dim` should give way to a new symbol before more is built on it."""
    return _depth(dim) > _DEEPEST


def shown(shape: Iterable[Dim]) -> str:
    return f"[{', '.join(map(format, shape))}]"


def anonymous(dim: Dim, unknowns: Sequence[Symbol]) -> Hashable:
    """`dim` with each symbol as its place in `unknowns`, and all that is known of its bounds. It prints as it is."""

    def of_atom(atom: Atom) -> Hashable:
        if isinstance(atom, Call):
            return atom.kind, atom.low, atom.high, *(anonymous(argument, unknowns) for argument in atom.args)
        assert isinstance(atom, Symbol)
        return unknowns.index(atom), atom.low, atom.high

    if isinstance(dim, int):
        return dim
    return tuple((coefficient, *map(of_atom, monomial)) for monomial, coefficient in ordered_terms(dim))


def is_static(*dims: Dim) -> bool:
    return all(isinstance(dim, int) for dim in dims)


def product(dims: Iterable[Dim]) -> Dim:
    result: Dim = 1
    for dim in dims:
        result = result * dim
    return result


def total(dims: Iterable[Dim]) -> Dim:
    result: Dim = 0
    for dim in dims:
        result = result + dim
    return result


def bounds(dim: Dim) -> tuple[int, int]:
    """The least and the greatest value that `dim` might have."""
    if isinstance(dim, int):
        return dim, dim
    if dim._bounds is None:
        dim._bounds = _refined_bounds(dim, depth=3)
    return dim._bounds


def _interval(dim: Dim) -> tuple[int, int]:
    low = high = 0
    for monomial, coefficient in terms(dim).items():
        a = b = coefficient
        for atom in monomial:
            corners = (a * atom.low, a * atom.high, b * atom.low, b * atom.high)
            a = min(corners)
            b = max(corners)
        low = low + a
        high = high + b
    return low, high


def _refined_bounds(dim: Dim, depth: int) -> tuple[int, int]:
    """Interval arithmetic, sharpened by opening the youngest call, whose arguments may cancel against other terms."""
    low, high = _interval(dim)
    found = terms(dim)
    calls = [m[0] for m in found if len(m) == 1 and isinstance(m[0], Call)]
    if not depth or not calls or len(found) - (() in found) < 2:
        return low, high
    call = max(calls, key=_age)
    factor = found[(call,)]
    rest = dim - factor * call.dim
    if call.kind in ("min", "max"):
        lows, highs = zip(*(_refined_bounds(rest + factor * arg, depth - 1) for arg in call.args))
        pick = max if (call.kind == "max") == (factor > 0) else min
        return max(low, pick(lows)), min(high, pick(highs))
    if call.kind == "floordiv" and isinstance(divisor := call.args[1], int):
        # divisor * (a // divisor) is a minus a remainder in [0, divisor).
        a, b = _refined_bounds(divisor * rest + factor * call.args[0], depth - 1)
        slack = factor * (divisor - 1)
        return max(low, -((max(slack, 0) - a) // divisor)), min(high, (b - min(slack, 0)) // divisor)
    return low, high


def _call(kind: str, args: tuple[Dim, ...], low: int, high: int) -> Dim:
    if low == high:
        return low
    # Interning on the youngest symbol makes a call live exactly as long as it can be spelled.
    table = max(symbols(*args), key=_age).calls
    if (kind, args) not in table:
        table[kind, args] = Call(kind, args, low, high)
    return table[kind, args].dim


def _order(dim: Dim) -> list[tuple[list[int], int]]:
    return [([-atom.serial for atom in monomial] or [1], c) for monomial, c in ordered_terms(dim)] or [([1], 0)]


def floordiv(a: Dim, b: Dim) -> Dim:
    """`a / b` rounded down. A symbolic `b` is a size: the result is only meaningful where it is positive."""
    if isinstance(b, Expr):
        return _divide_by_size(a, b)
    if isinstance(a, int):
        return a // b
    if b <= 0:
        return floordiv(-a, -b) if b else 0
    whole = from_terms({m: c // b for m, c in a.terms.items() if not m or c % b == 0})
    rest = a - whole * b
    low, high = bounds(rest)
    if low // b == high // b:
        return whole + low // b
    # (g*x + r) // (g*y) is x // y when r stays below g.
    for g in sorted({math.gcd(c, b) for m, c in terms(rest).items() if m} - {1}, reverse=True):
        scaled = from_terms({m: c // g for m, c in terms(rest).items() if not m or c % g == 0})
        least, most = bounds(rest - scaled * g)
        if least // g == most // g:
            return whole + floordiv(scaled + least // g, b // g)
    offset = terms(rest).get((), 0)
    if (inner := arguments(rest - offset, "floordiv")) and isinstance(inner[1], int):
        return whole + floordiv(inner[0] + offset * inner[1], inner[1] * b)
    return whole + _call("floordiv", (rest, b), low // b, high // b)


def _divide_by_size(a: Dim, b: Expr) -> Dim:
    if (clamped := arguments(b, "max")) and clamped[1] == 1:
        # The call itself divides by at least 1. Nothing may cancel: `n // max(n, 1)` is 0 where `n` is.
        return _quotient(a, clamped[0])
    whole: Dim = 0
    lead, factor = max(b.terms.items(), key=lambda term: (len(term[0]), [atom.serial for atom in term[0]]))
    for monomial, coefficient in terms(a).items():
        left = list(monomial)
        if coefficient % factor == 0 and all(left.count(atom) >= lead.count(atom) for atom in lead):
            for atom in lead:
                left.remove(atom)
            whole += from_terms({tuple(left): coefficient // factor})
    rest = a - whole * b
    if rest == 0 or (bounds(rest)[0] >= 0 and _is_index_below(rest, b)):
        return whole
    return _quotient(a, b)


def _quotient(a: Dim, b: Dim) -> Dim:
    low, high = bounds(a)
    return _call("floordiv", (a, b), min(low, 0), max(high, 0))


def _is_index_below(index: Dim, size: Dim) -> bool:
    """Whether `index` stays below `size` when every symbol with a limit is at its largest."""
    limited = {symbol: symbol.limit - 1 for symbol in symbols(index) if symbol.limit is not None}
    monotonic = all(c > 0 and all(isinstance(a, Symbol) for a in m) for m, c in terms(index).items() if m)
    return bool(limited) and monotonic and bounds(size - substitute(index, limited))[0] > 0


def ceildiv(a: Dim, b: Dim) -> Dim:
    return floordiv(a + b - 1, b)


def _extreme(kind: str, a: Dim, b: Dim) -> Dim:
    low, high = bounds(a - b)
    if high <= 0 or low >= 0:
        return a if (high <= 0) == (kind == "min") else b
    pick = min if kind == "min" else max
    for varying, limit in ((a, b), (b, a)):
        if isinstance(limit, int):
            # max(max(x, 0) - 2, 0) is max(x - 2, 0), so a chain of slices does not nest.
            offset = terms(varying).get((), 0)
            inner = arguments(varying - offset, kind)
            if inner and isinstance(inner[1], int):
                return _extreme(kind, inner[0] + offset, pick(inner[1] + offset, limit))
    a_low, a_high = bounds(a)
    b_low, b_high = bounds(b)
    return _call(kind, tuple(sorted((a, b), key=_order)), pick(a_low, b_low), pick(a_high, b_high))


def minimum(a: Dim, b: Dim) -> Dim:
    return _extreme("min", a, b)


def maximum(a: Dim, b: Dim) -> Dim:
    return _extreme("max", a, b)


def clamp(dim: Dim, low: Dim, high: Dim) -> Dim:
    return minimum(maximum(dim, low), high)


def equal(a: Dim, b: Dim) -> Dim:
    difference = a - b
    low, high = bounds(difference)
    if low > 0 or high < 0 or low == high:
        return int(low == high == 0)
    if ordered_terms(difference)[0][1] < 0:
        difference = -difference
    if isinstance(condition := as_atom(difference + 1), Call) and (condition.low, condition.high) == (0, 1):
        return condition.dim
    return _call("is_zero", (difference,), 0, 1)


def at_least(a: Dim, b: Dim) -> Dim:
    low, high = bounds(a - b)
    return _call("non_negative", (a - b,), int(low >= 0), int(high >= 0))


def less(a: Dim, b: Dim) -> Dim:
    return at_least(b, a + 1)


def where(condition: Dim, a: Dim, b: Dim) -> Dim:
    if isinstance(condition, int) or a == b:
        return b if condition == 0 else a
    if (a, b) == (1, 0):
        return condition
    if (inner := arguments(condition, "where")) and inner[1:] == (0, 1):
        return where(inner[0], b, a)
    if condition == equal(b, 1):
        # The spelling of a broadcast in a program; any other order of operands is a plain choice.
        joined = broadcast(a, b)
        if arguments(joined, "broadcast") == (b, *(arguments(a, "broadcast") or (a,))):
            return joined
    a_low, a_high = bounds(a)
    b_low, b_high = bounds(b)
    return _call("where", (condition, a, b), min(a_low, b_low), max(a_high, b_high))


def negate(condition: Dim) -> Dim:
    if inner := arguments(condition, "non_negative"):
        return less(inner[0], 0)
    return where(condition, 0, 1)


def all_of(*conditions: Dim) -> Dim:
    result: Dim = 1
    for condition in dict.fromkeys(conditions):
        result = where(result, condition, 0)
    return result


def any_of(*conditions: Dim) -> Dim:
    result: Dim = 0
    for condition in dict.fromkeys(conditions):
        result = where(result, 1, condition)
    return result


def broadcast(*sizes: Dim) -> Dim:
    """The size that `sizes` broadcast to, given that they do: the one that is not 1."""
    flat = dict.fromkeys(part for size in sizes for part in arguments(size, "broadcast") or (size,) if part != 1)
    for size in sorted(flat, key=_order, reverse=True):
        if equal(size, 1) == 0:
            return size
    # min(n, limit) is 1 only when n is, so it cannot be what stretches.
    kept = [s for s in flat if not ((m := arguments(s, "min")) and m[0] in flat and bounds(m[1])[0] > 1)]
    if len(kept) < 2:
        return kept[0] if kept else 1
    lows, highs = zip(*map(bounds, kept))
    return _call("broadcast", tuple(sorted(kept, key=_order)), min(lows), max(highs))


def _first_not_one(first: Dim, *others: Dim) -> Dim:
    """What a `broadcast` call computes. It may have been read from a choice between sizes that do not broadcast."""
    return where(equal(first, 1), _first_not_one(*others), first) if others else first


_CALLS: dict[str, Callable[..., Dim]] = {
    "floordiv": lambda a, b: floordiv(a, max(b, 1) if isinstance(b, int) else b),
    "min": minimum,
    "max": maximum,
    "where": where,
    "broadcast": _first_not_one,
    "is_zero": lambda a: equal(a, 0),
    "non_negative": lambda a: at_least(a, 0),
}


def substitute(dim: Dim, values: Mapping[Symbol, Dim]) -> Dim:
    """`dim` with symbols replaced, simplified again."""
    if isinstance(dim, int):
        return dim
    done: dict[Atom, Dim] = {}

    def visit_atom(atom: Atom) -> Dim:
        if isinstance(atom, Symbol):
            return values.get(atom, atom.dim)
        assert isinstance(atom, Call)
        if atom not in done:
            done[atom] = atom.dim if atom.symbols.isdisjoint(values) else _CALLS[atom.kind](*map(visit, atom.args))
        return done[atom]

    def visit(part: Dim) -> Dim:
        if isinstance(part, int) or symbols(part).isdisjoint(values):
            return part
        result: dict[Monomial, int] = {}
        for monomial, factor in part.terms.items():
            for replaced, coefficient in terms(product(map(visit_atom, monomial))).items():
                result[replaced] = result.get(replaced, 0) + factor * coefficient
        return _from_own_terms(result)

    return visit(dim)


def stride(dim: Dim, symbol: Symbol) -> Dim | None:
    """How much `dim` grows when `symbol` grows by one, or None if that is not always the same."""
    found: dict[Monomial, int] = {}
    for monomial, coefficient in terms(dim).items():
        if monomial.count(symbol) > 1 or any(isinstance(a, Call) and symbol in a.symbols for a in monomial):
            return None
        if symbol in monomial:
            found[tuple(atom for atom in monomial if atom is not symbol)] = coefficient
    return from_terms(found)


def linearize(indices: Iterable[Dim], shape: Iterable[Dim]) -> Dim:
    """The row-major position of `indices` in `shape`."""
    position: Dim = 0
    for index, size in zip(indices, shape, strict=True):
        position = position * size + index
    return position


def delinearize(position: Dim, shape: Iterable[Dim]) -> Shape:
    """The indices in `shape` of a row-major `position`."""
    sizes = tuple(shape)
    indices: list[Dim] = []
    for axis in reversed(range(len(sizes))):
        if sizes[axis] == 0:
            indices.append(0)
        elif all(size == 1 for size in sizes[:axis]):
            indices.append(0 if sizes[axis] == 1 else position)
            position = 0
        else:
            indices.append(position % sizes[axis])
            position = position // sizes[axis]
    return tuple(reversed(indices))
