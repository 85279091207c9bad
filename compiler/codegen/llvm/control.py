"""Sequential control flow: loops, branches, calls and checks."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import cf, func, scf
from xdsl.dialects.builtin import VectorType
from xdsl.ir import Operation, Region, SSAValue

from unspool.codegen.llvm import externals
from unspool.codegen.llvm.function import AMBIENT, Function, MemRef, emits
from unspool.codegen.llvm.spelling import as_integer
from unspool.dialects.core.builder import ASSUMPTION
from unspool.dialects.core.errors import require
from unspool.runtime.program import Status

_Edge = tuple[str, Sequence[str]]
"""The label that control comes from, and the values that it brings."""

_TRIPS_BETWEEN_POLLS = 1 << 14
"""So many trips of scalar code take well under a millisecond, beside which a poll is free."""
_FEWEST_SUMS_OF_A_TILE = 8
_LONG_OPS = ("func.call", "scf.parallel", "memref.copy")


def _phi(kind: str, position: int, edges: Sequence[_Edge]) -> str:
    return f"phi {kind} " + ", ".join(f"[{values[position]}, %{label}]" for label, values in edges)


def _join(f: Function, label: str, results: Sequence[SSAValue], edges: Sequence[_Edge]) -> None:
    f.start(label)
    types = f.part_types([result.type for result in results])
    f.bind(results, [f.let(_phi(kind, position, edges)) for position, kind in enumerate(types)])


class _Header:
    """The first block of a loop, whose phis are written once the back edge is known."""

    def __init__(self, f: Function, label: str, arguments: Sequence[SSAValue], initial: Sequence[str]) -> None:
        self.f = f
        self.entry = (f.label, initial)
        self.types = f.part_types([argument.type for argument in arguments])
        self.names = [f.fresh() for _ in self.types]
        f.start(label)
        f.bind(arguments, self.names)
        self.line = len(f.lines) - 1

    def close(self, carried: Sequence[str]) -> None:
        edges = [self.entry, (self.f.label, carried)]
        for position, (name, kind) in enumerate(zip(self.names, self.types)):
            self.f.lines[self.line] += f"\n  {name} = {_phi(kind, position, edges)}"


def _poll(f: Function, loop: Operation, trips: int | None = None) -> None:
    """Let the caller cancel a loop of the main function: every few trips if they may be long, else rarely."""
    if not f.is_main:
        return
    long = any(op.name in _LONG_OPS for op in loop.walk())
    if not long and trips is not None and trips < _TRIPS_BETWEEN_POLLS and not _has_loop(loop):
        return
    counter = f.counter("trips")
    so_far = f.let(f"load i64, ptr {counter}")
    weight = _TRIPS_BETWEEN_POLLS // 2 if long else 1
    count = f.let(f"add i64 {so_far}, {weight}")
    f.do(f"store i64 {count}, ptr {counter}")
    poll = f.fresh("poll")
    after = f.fresh("polled")
    is_due = f.let(f"icmp uge i64 {count}, {_TRIPS_BETWEEN_POLLS}")
    f.do(f"br i1 {is_due}, label %{poll}, label %{after}, !prof !1")
    f.start(poll)
    f.do(f"store i64 0, ptr {counter}")
    f.pass_on(f.call("ptr", "unspool_poll", "ptr %context"))
    f.do(f"br label %{after}")
    f.start(after)


def _has_loop(loop: Operation) -> bool:
    return any(isinstance(op, scf.ForOp | scf.WhileOp) for op in loop.regions[0].walk())


def _is_register_tile(loop: scf.ForOp) -> bool:
    """LLVM takes the deepest loop for the hottest. It would spill a tile's sums to keep the constants of rare code."""
    sums = sum(isinstance(result.type, VectorType) for result in loop.results)
    return sums >= _FEWEST_SUMS_OF_A_TILE and not _has_loop(loop)


@emits("scf.for")
def for_loop(f: Function, op: scf.ForOp) -> None:
    """The test is at the bottom, with one more in front unless the loop is known to have a trip."""
    start, stop, step = (f.values[value] for value in (op.lb, op.ub, op.step))
    kind = f.type(op.lb)
    block = op.body.block
    initial = f.parts(op.iter_args)
    first = as_integer(start)
    last = as_integer(stop)
    span = None if first is None or last is None else last - first
    body = f.fresh("for")
    done = f.fresh("done")
    edges: list[_Edge] = []
    if span is not None and span > 0:
        f.do(f"br label %{body}")
    else:
        has_trips = f.let(f"icmp slt {kind} {start}, {stop}")
        f.do(f"br i1 {has_trips}, label %{body}, label %{done}")
        edges.append((f.label, initial))
    header = _Header(f, body, block.args, [start, *initial])
    with f.scope():
        carried = f.parts(f.emit_block(block).operands)
        _poll(f, op, span)
        following = f.let(f"add nsw {kind} {header.names[0]}, {step}")
        goes_on = f.let(f"icmp slt {kind} {following}, {stop}")
        weights = ", !prof !2" if _is_register_tile(op) else ""
        f.do(f"br i1 {goes_on}, label %{body}, label %{done}{weights}")
    header.close([following, *carried])
    _join(f, done, op.results, [*edges, (f.label, carried)])


@emits("scf.while")
def while_loop(f: Function, op: scf.WhileOp) -> None:
    test = f.fresh("while")
    body = f.fresh("do")
    done = f.fresh("done")
    before = op.before_region.block
    after = op.after_region.block
    f.do(f"br label %{test}")
    header = _Header(f, test, before.args, f.parts(op.operands))
    with f.scope():
        condition, *passed = f.emit_block(before).operands
        f.do(f"br {f.typed(condition)}, label %{body}, label %{done}")
        leaving = f.label, f.parts(passed)
        f.start(body)
        f.bind(after.args, leaving[1])
        carried = f.parts(f.emit_block(after).operands)
        _poll(f, op)
        f.do(f"br label %{test}")
    header.close(carried)
    _join(f, done, op.results, [leaving])


def _arm(f: Function, label: str, region: Region, done: str) -> _Edge:
    f.start(label)
    with f.scope():
        results = f.parts(f.emit_block(region.block).operands) if region.blocks and region.block.ops else []
    f.do(f"br label %{done}")
    return f.label, results


@emits("scf.if")
def branch(f: Function, op: scf.IfOp) -> None:
    then = f.fresh("then")
    otherwise = f.fresh("else")
    done = f.fresh("done")
    f.do(f"br {f.typed(op.cond)}, label %{then}, label %{otherwise}")
    _join(f, done, op.results, [_arm(f, then, op.true_region, done), _arm(f, otherwise, op.false_region, done)])


@emits("scf.execute_region")
def execute_region(f: Function, op: Operation) -> list[str | MemRef]:
    require(len(op.regions[0].blocks) == 1, "only a region of one block is supported")
    return f.operands(f.emit_block(op.regions[0].block))


@emits("cf.assert")
def check(f: Function, op: cf.AssertOp) -> None:
    status = Status.NEEDS_VARIANT if ASSUMPTION in op.attributes else Status.CHECK_FAILED
    f.fail_if(f.let(f"xor {f.typed(op.arg)}, true"), f.message(status, op.msg.data))


@emits("func.call")
def call(f: Function, op: func.CallOp) -> list[MemRef] | None:
    """Results come back through a pointer to each of their parts."""
    if declaration := f.unit.kept.get(op.callee.string_value()):
        return externals.emit_call(f, op, declaration)
    symbol = f.unit.callee(op)
    types = f.part_types(op.result_types)
    slots = [f.on_entry(f"alloca {kind}") for kind in types]
    message = f.call("ptr", symbol, *AMBIENT, *f.typed_parts(op.operands), *(f"ptr {slot}" for slot in slots))
    if symbol not in f.unit.infallible:
        f.pass_on(message)
    f.bind(op.results, [f.let(f"load {kind}, ptr {slot}") for kind, slot in zip(types, slots)])
    return None
