"""The place where new ops go, shared by every pass.

A `Builder` stamps each op with the current location, and turns a `Dim` into index arithmetic. That arithmetic is
shared and hoisted: each part is computed once, in the outermost block that knows its symbols.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, Token
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self, TypeVar

from xdsl.dialects import arith, cf, scf
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
    i1,
    i64,
)
from xdsl.dialects.memref import DimOp as MemRefDimOp
from xdsl.dialects.tensor import CastOp as TensorCastOp
from xdsl.dialects.tensor import DimOp as TensorDimOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove

from unspool.dialects import repairs
from unspool.dialects.core import dims, provenance
from unspool.dialects.core.dims import Atom, Call, Dim, Symbol
from unspool.dialects.core.errors import Invalid

repairs.apply()

INDEX = IndexType()
ASSUMPTION = "unspool.assumption"
"""Marks a `cf.assert` that guards what the compiler assumed of unknown sizes. A valid call can fail it."""
_LONGEST_CHAIN = 16  # terms; a longer sum is built in halves, to stay within Python's recursion limit
_Op = TypeVar("_Op", bound=Operation)
_current: ContextVar[Builder] = ContextVar("builder")
_Built = TypeVar("_Built")


def current() -> Builder:
    """The builder of the innermost `with builder:` block."""
    return _current.get()


@lru_cache(maxsize=4096)
def integer(value: int, of_type: IntegerType | IndexType = i64) -> IntegerAttr:
    return IntegerAttr(value, of_type)


def predicate(name: str) -> IntegerAttr:
    """The attribute for one of `arith.cmpi`'s comparisons."""
    return integer(arith.CMPI_COMPARISON_OPERATIONS.index(name))


@dataclass
class _Scope:
    block: Block
    before: Operation | None
    known: dict[Hashable, Any]


class Builder:
    """Inserts ops into a function, moving forwards only, so that what it built earlier can be used again."""

    def __init__(self, block: Block | None = None) -> None:
        self.location: LocationAttr = provenance.UNKNOWN
        self.sources: dict[Symbol, Any] = {}
        """Where this builder finds a symbol, in place of the symbol's own source."""
        self._known: dict[Block, dict[Hashable, Any]] = {}
        self._scopes = [] if block is None else [self._scope(block, None)]
        self._tokens: list[Token[Builder]] = []

    def __enter__(self) -> Self:
        self._tokens.append(_current.set(self))
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._tokens.pop())

    def _scope(self, block: Block, before: Operation | None) -> _Scope:
        return _Scope(block, before, self._known.setdefault(block, {}))

    def before(self, op: Operation) -> None:
        """Go on in front of `op`, with its location."""
        self.location = op.location
        self._scopes = []
        inner: Operation | None = op
        while inner is not None and inner.parent is not None:
            self._scopes.insert(0, self._scope(inner.parent, inner))
            inner = inner.parent_op()
            if inner is not None and inner.has_trait(IsolatedFromAbove, value_if_unregistered=False):
                break

    def forget(self) -> None:
        """Share nothing that has been built so far: it may be erased, or the builder may move backwards."""
        self._known.clear()

    @property
    def block(self) -> Block:
        return self._scopes[-1].block

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        """Append to `block`, whose op is inserted afterwards, so that what is hoisted out lands in front of it."""
        self._scopes.append(self._scope(block, None))
        try:
            yield block
        finally:
            self._scopes.pop()

    @contextmanager
    def _outside(self, depth: int) -> Iterator[None]:
        scopes = self._scopes
        self._scopes = scopes[: depth + 1]
        try:
            yield
        finally:
            self._scopes = scopes

    def outside_of(self, block: Block) -> AbstractContextManager[None]:
        """Insert in front of the op whose open `block` is being built."""
        return self._outside([scope.block for scope in self._scopes].index(block) - 1)

    def insert(self, op: _Op) -> _Op:
        scope = self._scopes[-1]
        op.location = self.location
        if scope.before is None:
            scope.block.add_op(op)
        else:
            scope.block.insert_op_before(op, scope.before)
        return op

    def emit(
        self, kind: type[_Op], operands: Sequence[SSAValue], /, *results: Attribute, **properties: Attribute
    ) -> _Op:
        op = kind.create(operands=operands, result_types=results, properties=properties, location=self.location)
        return self.insert(op)

    def value(
        self, kind: type[Operation], operands: Sequence[SSAValue], result: Attribute, /, **properties: Attribute
    ) -> SSAValue:
        return self.emit(kind, operands, result, **properties).results[0]

    def shared(self, key: Hashable, build: Callable[[], _Built], depth: int = 0) -> _Built:
        """What `build` returns, built once for each `key`, in the block that is `depth` levels into the function."""
        known = self._scopes[depth].known
        found = known.get(key)
        if found is None:
            with self._outside(depth):
                found = known[key] = build()
        return found

    def shared_here(self, key: Hashable, build: Callable[[], _Built]) -> _Built:
        """As `shared`, in the innermost open block."""
        return self.shared(key, build, len(self._scopes) - 1)

    def depth_of(self, *values: SSAValue) -> int:
        """The depth of the innermost open block that defines one of `values`."""
        blocks = {owner if isinstance(owner := value.owner, Block) else owner.parent for value in values}
        depth = len(self._scopes) - 1
        while depth > 0 and self._scopes[depth].block not in blocks:
            depth -= 1
        return depth

    def constant(self, attribute: IntegerAttr | FloatAttr | DenseIntOrFPElementsAttr | DenseResourceAttr) -> SSAValue:
        return self.shared(attribute, lambda: self.value(arith.ConstantOp, (), attribute.type, value=attribute))

    def symbol(self, value: SSAValue, name: str = "i", low: int = 0, limit: Dim | None = None) -> Dim:
        """An index value as a `Dim`."""
        return Symbol(name, low, dims.INT64_MAX, limit=limit, source=value).dim

    def _source(self, symbol: Symbol) -> tuple[SSAValue, int | None]:
        source = self.sources.get(symbol, symbol.source)
        assert source is not None, f"nothing in this function computes {symbol}"
        return source if isinstance(source, tuple) else (source, None)

    def depth_of_dim(self, dim: Dim) -> int:
        if len(self._scopes) == 1:
            return 0
        return self.depth_of(*(self._source(symbol)[0] for symbol in dims.symbols(dim)))

    def index(self, dim: Dim) -> SSAValue:
        """`dim` as a value of type index."""
        for scope in self._scopes:
            if (known := scope.known.get(dim)) is not None:
                return known
        if isinstance(dim, int):
            wrapped = (dim - dims.INT64_MIN) % 2**64 + dims.INT64_MIN
            return self.shared(dim, lambda: self.constant(integer(wrapped, INDEX)))
        return self.shared(dim, lambda: self._polynomial(dim), self.depth_of_dim(dim))

    def indices(self, found: Sequence[Dim]) -> list[SSAValue]:
        return [self.index(dim) for dim in found]

    def dynamic(self, shape: Sequence[Dim]) -> list[SSAValue]:
        """The sizes that a type of this shape leaves as `?`."""
        return [self.index(size) for size in shape if not isinstance(size, int)]

    def _arithmetic(self, kind: type[Operation], a: Dim, b: Dim) -> SSAValue:
        return self.value(kind, (self.index(a), self.index(b)), INDEX)

    def _polynomial(self, dim: Dim) -> SSAValue:
        if (atom := dims.as_atom(dim)) is not None:
            return self._atom(atom)
        found = dims.ordered_terms(dim)
        if len(found) == 1:
            ((monomial, coefficient),) = found
            last = coefficient if coefficient != 1 else monomial[-1].dim
            first = dims.from_terms({monomial if coefficient != 1 else monomial[:-1]: 1})
            return self._arithmetic(arith.MuliOp, first, last)
        # The constant goes last, where it becomes an address offset; before it, the term that changes most often.
        if found[-1][0]:
            found.sort(key=lambda term: self.depth_of_dim(dims.from_terms({term[0]: 1})))
        if len(found) > _LONGEST_CHAIN:
            half = dims.from_terms(dict(found[: len(found) // 2]))
            return self._arithmetic(arith.AddiOp, half, dim - half)
        last = dims.from_terms(dict(found[-1:]))
        if found[-1][1] < 0:
            return self._arithmetic(arith.SubiOp, dim - last, -last)
        return self._arithmetic(arith.AddiOp, dim - last, last)

    def _atom(self, atom: Atom) -> SSAValue:
        if isinstance(atom, Symbol):
            value, axis = self._source(atom)
            if axis is None:
                if value.type == i1:
                    return self.value(arith.SelectOp, (value, self.index(1), self.index(0)), INDEX)
                return value if value.type == INDEX else self.value(arith.IndexCastOp, (value,), INDEX)
            kind = MemRefDimOp if isinstance(value.type, MemRefType) else TensorDimOp
            return self.value(kind, (value, self.index(axis)), INDEX)
        assert isinstance(atom, Call)
        match atom.kind, atom.args:
            case "floordiv", (a, b):
                # Hoisted arithmetic runs before the checks that would have caught an empty size.
                # Inside a loop the cheaper unsigned division is used where it gives the same result.
                division = arith.DivUIOp if len(self._scopes) > 1 and dims.bounds(a)[0] >= 0 else arith.FloorDivSIOp
                return self._arithmetic(division, a, dims.maximum(b, 1))
            case "min" | "max", (a, b):
                return self._arithmetic(arith.MinSIOp if atom.kind == "min" else arith.MaxSIOp, a, b)
            case "where", (condition, a, b):
                pass
            case "broadcast", (b, *others):
                condition = dims.equal(b, 1)
                a = dims.broadcast(*others)
            case _:
                condition = atom.dim
                a = 1
                b = 0
        return self.value(arith.SelectOp, (self.condition(condition), self.index(a), self.index(b)), INDEX)

    def condition(self, dim: Dim) -> SSAValue:
        """A condition as a value of type i1."""
        if isinstance(dim, int):
            return self.constant(integer(-1 if dim else 0, i1))
        return self.shared(("condition", dim), lambda: self._condition(dim), self.depth_of_dim(dim))

    def _condition(self, dim: Dim) -> SSAValue:
        atom = dims.as_atom(dim)
        if isinstance(atom, Symbol) and (source := self._source(atom)[0]).type == i1:
            return source
        if isinstance(atom, Call) and atom.kind == "where":
            first, a, b = atom.args
            if (a, b) == (0, 1):
                return self.value(arith.XOrIOp, (self.condition(first), self.condition(1)), i1)
            if b == 0 or a == 1:
                kind, second = (arith.AndIOp, a) if b == 0 else (arith.OrIOp, b)
                return self.value(kind, (self.condition(first), self.condition(second)), i1)
        comparison = "ne"
        difference = dim
        if isinstance(atom, Call) and atom.kind in ("is_zero", "non_negative"):
            comparison = "eq" if atom.kind == "is_zero" else "sge"
            difference = atom.args[0]
        left = dims.from_terms({monomial: c for monomial, c in dims.terms(difference).items() if c > 0})
        right = left - difference
        offset = dims.terms(difference).get((), 0)
        if max(dims.bounds(left)[1], dims.bounds(right)[1]) > dims.INT64_MAX:
            # A value read from a tensor may be the greatest integer, which any constant added to it would wrap.
            if isinstance(right if offset > 0 else left, int):
                left = left - abs(offset)
                right = right - abs(offset)
            elif (comparison, offset) == ("sge", -1):
                comparison = "sgt"
                right = right - 1
        return self.value(arith.CmpiOp, self.indices((left, right)), i1, predicate=predicate(comparison))

    def check(self, condition: Dim | SSAValue, reason: str, *, is_assumption: bool = False) -> None:
        """Fail with `reason` unless `condition` holds: now if it is known, else at run time, naming the node."""
        if isinstance(condition, int):
            if not condition:
                raise Invalid(reason)
            return
        if any(("checked", condition) in scope.known for scope in self._scopes):
            return
        self._scopes[-1].known["checked", condition] = True
        value = condition if isinstance(condition, SSAValue) else self.condition(condition)
        check = self.emit(cf.AssertOp, (value,), msg=StringAttr(f"{provenance.describe(self.location)}: {reason}"))
        if is_assumption:
            check.attributes[ASSUMPTION] = UnitAttr()

    def loop(
        self,
        start: Dim,
        stop: Dim,
        body: Callable[..., Sequence[SSAValue] | None],
        carried: Sequence[SSAValue] = (),
        step: Dim = 1,
    ) -> Sequence[SSAValue]:
        """An `scf.for` of `body(index, *carried)`, which returns the next carried values. One trip needs no loop."""
        if dims.bounds(stop - start)[1] <= 0:
            return carried
        if stop - start == step or (dims.less(start, stop) == 1 and dims.at_least(start + step, stop) == 1):
            return body(start, *carried) or ()
        limits = self.indices((start, stop, step))
        block = Block(arg_types=[INDEX, *(value.type for value in carried)])
        with self.inside(block):
            index = self.symbol(block.args[0], low=dims.bounds(start)[0], limit=stop)
            self.emit(scf.YieldOp, body(index, *block.args[1:]) or ())
        types = [value.type for value in carried]
        loop = scf.ForOp.create(operands=[*limits, *carried], result_types=types, regions=[Region(block)])
        return self.insert(loop).results

    def repeat(
        self, body: Callable[..., tuple[SSAValue, Sequence[SSAValue]]], carried: Sequence[SSAValue]
    ) -> Sequence[SSAValue]:
        """An `scf.while` of `body(*carried)`, which returns whether to go on, and the next carried values."""
        types = [value.type for value in carried]
        before = Block(arg_types=types)
        after = Block(arg_types=types)
        with self.inside(before):
            goes_on, following = body(*before.args)
            self.emit(scf.ConditionOp, [goes_on, *following])
        with self.inside(after):
            self.emit(scf.YieldOp, after.args)
        loop = scf.WhileOp.create(operands=carried, result_types=types, regions=[Region(before), Region(after)])
        return self.insert(loop).results

    def parallel(self, count: Dim, body: Callable[[Dim], object]) -> None:
        """An `scf.parallel` of `body(index)` over `range(count)`."""
        if count in (0, 1):
            if count == 1:
                body(0)
            return
        start, stop, step = self.indices((0, count, 1))
        block = Block(arg_types=[INDEX])
        with self.inside(block):
            body(self.symbol(block.args[0], limit=count))
            self.insert(scf.ReduceOp())
        self.insert(scf.ParallelOp([start], [stop], [step], Region(block)))

    def branch(
        self,
        condition: Dim | SSAValue,
        then: Callable[[], Sequence[SSAValue] | None],
        otherwise: Callable[[], Sequence[SSAValue] | None] | None = None,
    ) -> Sequence[SSAValue]:
        """An `scf.if`, or only the branch that is taken when the condition is known."""
        if isinstance(condition, int):
            taken = then if condition else otherwise
            return (taken() if taken else None) or ()
        value = condition if isinstance(condition, SSAValue) else self.condition(condition)
        regions = [Region(), Region()]
        results = ()
        for region, build in zip(regions, (then, otherwise)):
            if build is not None:
                region.add_block(Block())
                with self.inside(region.block):
                    results = self.emit(scf.YieldOp, build() or ()).operand_types  # type: ignore[assignment]
        return self.insert(scf.IfOp.create(operands=[value], result_types=results, regions=regions)).results


def cast_to_shape(value: SSAValue, like: Attribute) -> SSAValue:
    """`value` with the sizes of the type `like`, which may leave more or fewer of them unknown."""
    if not isinstance(value.type, TensorType) or not isinstance(like, TensorType) or value.type.shape == like.shape:
        return value
    return current().value(TensorCastOp, (value,), TensorType(value.type.element_type, like.shape))
