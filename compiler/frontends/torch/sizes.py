"""PyTorch's symbolic sizes as `Dim`s, and the checks that make a call fit what the program was traced for."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from typing import Any, TypeAlias

import sympy
import torch as pytorch
from torch.fx.experimental.symbolic_shapes import ShapeEnv, canonicalize_bool_expr
from torch.utils._sympy.numbers import int_oo
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import Refusal, UnspoolError, printable
from unspool.dialects.torch import Operand, Tensor
from unspool.passes.aten_to_torch.operands import with_sizes
from unspool.passes.aten_to_torch.scalars import function_named

_SYMBOLIC = (pytorch.SymInt, pytorch.SymBool, pytorch.SymFloat)
_IS_DENSE = "IsNonOverlappingAndDenseIndicator"
_ABOUT_MEMORY = ("stride", "storage_offset", "is_contiguous", "eval_is_non_overlapping_and_dense")
"""A guard may ask these of an input. They decide no value, since a model takes its inputs as contiguous arrays."""
Size: TypeAlias = "int | float | pytorch.SymInt | pytorch.SymBool | pytorch.SymFloat | sympy.Expr"
"""A number in a traced graph, or its formula."""
Ranges: TypeAlias = Mapping[sympy.Expr, ValueRanges]
"""The values that each open size was exported for."""


class UnknownSymbol(Refusal):
    """An expression speaks of what no compiled model has, such as a stride."""


def _is_guarded_as_one(size: pytorch.SymInt) -> bool:
    is_one = canonicalize_bool_expr(sympy.Eq(size.node.expr, 1))
    return size.node.shape_env.axioms.get(is_one) == sympy.true


def expression(size: Size) -> Any:
    """An int, or one of SymPy's expressions."""
    found = size.node.expr if isinstance(size, _SYMBOLIC) else size
    # A size such as `n // 2` broadcasts where a guard says that it is 1, and PyTorch leaves its formula as it was.
    if isinstance(size, pytorch.SymInt) and size.node.hint == 1 and _is_guarded_as_one(size):
        return 1
    return int(found) if isinstance(found, sympy.Integer) else found


def static(size: Size) -> int | None:
    return found if isinstance(found := expression(size), int) else None


def name_of(size: pytorch.SymInt) -> str:
    """With the names of the user's `Dim`s. A `.pt2` file has lost those, and has PyTorch's own, such as "s31"."""
    facts = size.node.shape_env
    found = expression(size)
    names = {
        symbol: sympy.Symbol(facts.source_name_to_debug_name.get(source.name, source.name))
        for symbol in found.free_symbols
        for source in facts.var_to_sources.get(symbol, ())[:1]
    }
    return str(found.xreplace({symbol: name for symbol, name in names.items() if name.name.isidentifier()}))


def _call(name: str, *operands: Operand) -> Any:
    if (function := function_named(name)) is None:
        raise Refusal(f"{name} is not a function of sizes that is supported")
    return function(*operands)


class Symbols:
    """What each of PyTorch's symbols stands for."""

    def __init__(self) -> None:
        self._known: dict[sympy.Symbol, Dim] = {}

    def dim(self, size: Size) -> Any:
        found = expression(size)
        if isinstance(found, int | float):
            return found
        if found in self._known:
            return self._known[found]
        if found.is_Symbol:
            raise UnknownSymbol(f"nothing gives the size {found}")
        if found.is_Atom:
            return bool(found) if found.is_Boolean else float(found)
        if isinstance(found, sympy.Piecewise):
            *cases, (otherwise, _) = ((self.dim(value), self.dim(condition)) for value, condition in found.args)
            return reduce(lambda rest, case: _call("ite", case[1], case[0], rest), reversed(cases), otherwise)
        if type(found).__name__ == _IS_DENSE:
            raise UnknownSymbol("nothing gives strides")
        return _call(type(found).__name__, *map(self.dim, found.args))

    def learn(self, size: Size, dim: Dim) -> None:
        if isinstance(found := expression(size), sympy.Symbol):
            self._known.setdefault(found, dim)

    def solve(self, size: Size, dim: Dim) -> None:
        """A derived size, `a * root + b`, gives its root, if no other size has."""
        found = expression(size)
        roots = [] if isinstance(found, int) else [root for root in found.free_symbols if root not in self._known]
        if len(roots) == 1:
            offset, term = found.as_coeff_Add()
            factor, rest = term.as_coeff_Mul()
            if rest == roots[0] and factor.is_Integer and factor > 0:
                self._known[rest] = dims.maximum((dim - int(offset)) // int(factor), 0)

    def as_traced(self, x: Tensor, shape: pytorch.Size) -> Tensor:
        """An input, with its derived sizes checked, and spelled by their roots."""
        spelled = list(x.shape)
        for axis, size in enumerate(shape):
            if static(size) is not None:
                continue
            with suppress(UnknownSymbol):
                spelled[axis] = self.dim(size)
            reason = f"the size of axis {axis} is not {name_of(size)}, as it was exported"
            torch.check(dims.equal(x.shape[axis], spelled[axis]), reason)
        return with_sizes(x, spelled)


def check_range(size: pytorch.SymInt, dim: Dim, allowed: ValueRanges, subject: str) -> None:
    """PyTorch traces a size as if it were 2 or more, and then lets 0 and 1 pass. A named `Dim` means its limit."""
    is_named = name_of(size) != str(expression(size))
    if allowed.lower.is_Integer and (allowed.lower != 2 or is_named):
        reason = f"{subject} is below {allowed.lower}, the least that it was exported for"
        torch.check(dims.at_least(dim, int(allowed.lower)), reason)
    if allowed.upper.is_Integer and allowed.upper < dims.MAX_SIZE:
        reason = f"{subject} is above {allowed.upper}, the most that it was exported for"
        torch.check(dims.at_least(int(allowed.upper), dim), reason)


def _evaluate(node: ast.AST, inputs: Mapping[str, object]) -> Any:
    """A guard is Python's text, and may come from a file, so it is read and never run."""

    def value(inner: ast.AST) -> Any:
        return _evaluate(inner, inputs)

    match node:
        case ast.Constant():
            return node.value
        case ast.Name(id="L"):
            return inputs
        case ast.Subscript():
            return value(node.value)[value(node.slice)]
        case ast.Attribute():
            return getattr(value(node.value), node.attr.lstrip("_"))
        case ast.Call(func=ast.Attribute(attr="size")):
            sized = value(node.func.value)  # type: ignore[attr-defined]
            return getattr(sized, "real", sized).shape
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)) if name in _ABOUT_MEMORY:
            raise UnknownSymbol(f"nothing gives {name}")
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            return _call(name, *map(value, node.args))
        case ast.BinOp():
            return _call(type(node.op).__name__, value(node.left), value(node.right))
        case ast.UnaryOp():
            return _call(type(node.op).__name__, value(node.operand))
        case ast.BoolOp():
            return _call(type(node.op).__name__, *(_call("ne", value(side), 0) for side in node.values))
        case ast.IfExp():
            return _call("ite", value(node.test), value(node.body), value(node.orelse))
        case ast.Compare():
            sides = list(map(value, [node.left, *node.comparators]))
            return dims.all_of(*(_call(type(how).__name__, a, b) for how, a, b in zip(node.ops, sides, sides[1:])))
    raise Refusal(f"{type(node).__name__} is not part of a guard")


def check_guard(code: str, inputs: Mapping[str, object]) -> None:
    """Python's own control flow took one path at export, and a guard says for which sizes it would again."""
    try:
        holds = _call("ne", _evaluate(ast.parse(code.strip(), mode="eval").body, inputs), 0)
    except UnknownSymbol:
        return
    except (Refusal, LookupError, AttributeError, SyntaxError, TypeError) as error:
        raise _unreadable(code, error) from None
    torch.check(holds, f"it was exported only for sizes where {printable(code)}")


def check_traced_guards(shape_env: ShapeEnv, symbols: Symbols) -> None:
    """The same for the guards that decompositions add."""
    for guard in shape_env.guards:
        condition = shape_env.replace(guard.expr)
        if _only_excludes_0_or_1(condition):
            continue
        try:
            holds = symbols.dim(condition)
        except UnknownSymbol:
            continue
        except Refusal as refusal:
            raise _unreadable(str(condition), refusal) from None
        torch.check(holds, f"it was exported only for sizes where {condition}")


def _only_excludes_0_or_1(condition: sympy.Basic) -> bool:
    """Decompositions ask this to work out strides, which decide no value."""
    if isinstance(condition, sympy.Ne) and {0, 1} & set(condition.args):
        return True
    if not isinstance(condition, sympy.Rel):
        return False
    from_two = dict.fromkeys(condition.free_symbols, ValueRanges(2, int_oo))
    return bound_sympy(condition, from_two).lower == sympy.true


def _unreadable(guard: str, cause: Exception) -> UnspoolError:
    """Without its guard, a call could take the branch that the export did, and not its own."""
    return UnspoolError(
        f"the export holds only where {printable(guard)}, which cannot be checked: {printable(str(cause))}"
    )
