"""The `inline` and `symbol-dce` passes, as `mlir-opt` has them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from unspool.dialects.core.errors import UnspoolError
from unspool.dialects.core.walking import all_ops
from unspool.passes.rewriting.conversion import functions
from unspool.passes.rewriting.dead_code import erase

_MOST_OPS = 1_000_000
"""That inlining may add. A few functions that each call the next twice would otherwise fill the memory."""


def _is_private(op: Operation) -> bool:
    return op.get_attr_or_prop("sym_visibility") in (StringAttr("private"), StringAttr("nested"))


def _symbols_in(attribute: Attribute) -> Iterator[str]:
    if isinstance(attribute, SymbolRefAttr):
        yield attribute.root_reference.data
    elif isinstance(attribute, ArrayAttr | DictionaryAttr):
        for inner in attribute.data.values() if isinstance(attribute, DictionaryAttr) else attribute.data:
            yield from _symbols_in(inner)


def _references(root: Operation) -> list[str]:
    attributes = (found for op in all_ops(root) for found in (*op.properties.values(), *op.attributes.values()))
    return [name for attribute in attributes for name in _symbols_in(attribute)]


def remove_unused_symbols(module: ModuleOp) -> None:
    """Erase the private symbols that no public one leads to."""
    private = {op.get_attr_or_prop("sym_name"): op for op in module.ops if _is_private(op)}
    pending = [op for op in module.ops if not _is_private(op)]
    while pending:
        reached = (private.pop(StringAttr(name), None) for name in _references(pending.pop()))
        pending += [op for op in reached if op is not None]
    for op in private.values():
        erase(op)


def _callees(module: ModuleOp, is_wanted: Callable[[func.FuncOp], bool]) -> dict[str, func.FuncOp]:
    """The functions that can be inlined: those of one block that never lead to a call of themselves."""
    found = {op.sym_name.data: op for op in functions(module)}
    waiting = {name: set(_references(op)) & found.keys() for name, op in found.items()}
    ends: set[str] = set()
    while ready := [name for name, called in waiting.items() if name not in ends and called <= ends]:
        ends.update(ready)
    return {name: op for name, op in found.items() if name in ends and len(op.body.blocks) == 1 and is_wanted(op)}


def inline_calls(module: ModuleOp, is_wanted: Callable[[func.FuncOp], bool]) -> bool:
    """Whether any call was inlined."""
    if len(list(functions(module))) < 2:
        return False
    callees = _callees(module, is_wanted)
    pending = [op for op in all_ops(module) if isinstance(op, func.CallOp)]
    has_changed = False
    added = 0
    while pending:
        call = pending.pop()
        if (callee := callees.get(call.callee.string_value())) is not None:
            copies = [inner for op in _inline(call, callee) for inner in all_ops(op)]
            pending += [op for op in copies if isinstance(op, func.CallOp)]
            has_changed = True
            if (added := added + len(copies)) > _MOST_OPS:
                raise UnspoolError(f"with its functions inlined, the module has more than {_MOST_OPS:,} ops")
    return has_changed


def _inline(call: func.CallOp, callee: func.FuncOp) -> list[Operation]:
    mapping: dict[SSAValue, SSAValue] = dict(zip(callee.body.block.args, call.operands))
    *body, end = callee.body.block.ops
    copies = [op.clone(mapping) for op in body]
    Rewriter.insert_op(copies, InsertPoint.before(call))
    for result, value in zip(call.results, end.operands):
        result.replace_all_uses_with(mapping[value])
    erase(call)
    return copies


@dataclass(frozen=True)
class Inline(ModulePass):
    """Replace each call by the body of its function, unless that is recursive, and erase what is then unused."""

    name = "inline"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if inline_calls(op, lambda callee: "no_inline" not in callee.attributes):
            remove_unused_symbols(op)


@dataclass(frozen=True)
class SymbolDce(ModulePass):
    """Erase the private functions and globals that no public one leads to."""

    name = "symbol-dce"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        remove_unused_symbols(op)
