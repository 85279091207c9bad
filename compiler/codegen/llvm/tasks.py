"""`scf.parallel`: the body becomes a function of the task's number, which the thread pool calls."""

from __future__ import annotations

from collections import Counter
from typing import Any

from xdsl.dialects import scf
from xdsl.ir import SSAValue

from unspool.codegen.llvm.function import AMBIENT, Function, MemRef, emits
from unspool.codegen.llvm.spelling import shaped
from unspool.codegen.llvm.unit import Definition
from unspool.dialects.core.errors import require


class _Captures(dict[SSAValue, Any]):
    """The values of an outlined body. One from outside becomes a parameter when it is first used."""

    def __init__(self, outer: Function) -> None:
        self.outer = outer
        self.parameters: dict[str, tuple[str, str]] = {}
        """By the outer function's name for the value: its type, and its name inside."""
        self.roots: dict[str, object] = {}

    def scalar(self, kind: str, name: str) -> str:
        if name[0] != "%":
            return name
        return self.parameters.setdefault(name, (kind, f"%outer{len(self.parameters)}"))[1]

    def __missing__(self, value: SSAValue) -> str | MemRef:
        found = self.outer.values[value]
        if isinstance(found, MemRef):
            pointer = self.scalar("ptr", found.pointer)
            self.roots[pointer] = found.root
            self[value] = MemRef(pointer, tuple(self.scalar("i64", size) for size in found.sizes), found.root)
        else:
            self[value] = self.scalar(self.outer.type(value).text, found)
        return self[value]

    @property
    def types(self) -> list[str]:
        return [kind for kind, _ in self.parameters.values()]

    @property
    def record_type(self) -> str:
        return "{" + ", ".join(self.types) + "}"

    def declared(self) -> list[str]:
        """A pointer is `noalias` if it is the only way to its root."""
        uses = Counter(self.roots.values())
        alone = {pointer for pointer, root in self.roots.items() if uses[root] == 1 and None not in uses}
        return [f"{kind} {'noalias ' if name in alone else ''}{name}" for kind, name in self.parameters.values()]


def _trip_count(f: Function, start: str, stop: str, step: str) -> str:
    span = f.intrinsic("smax", shaped("i64"), stop if start == "0" else f.let(f"sub i64 {stop}, {start}"), "0")
    if step == "1":
        return span
    almost_a_step = f.let(f"sub i64 {step}, 1")
    rounded_up = f.let(f"add i64 {span}, {almost_a_step}")
    return f.let(f"udiv i64 {rounded_up}, {step}")


def _unpacker(f: Function, body: str, captures: _Captures) -> Definition:
    """What the pool calls: it passes the fields of the record of captures to the body."""
    task = Function(f.unit, f"{body}.task")
    arguments = [*AMBIENT, "i64 %task"]
    for position, kind in enumerate(captures.types):
        field = task.let(f"getelementptr {captures.record_type}, ptr %captures, i32 0, i32 {position}")
        arguments.append(f"{kind} {task.let(f'load {kind}, ptr {field}')}")
    task.pass_on(task.let(f"call ptr @{body}({', '.join(arguments)})"))
    return task.finish(["ptr %captures", "i64 %task"])


def _outlined_body(f: Function, op: scf.ParallelOp, counts: list[str]) -> tuple[Function, _Captures]:
    """The task's number counts the points of all axes, the last fastest."""
    body = Function(f.unit, f.fresh(f"{f.symbol}.body"))
    captures = _Captures(f)
    body.values = captures
    rest = "%task"
    for axis in reversed(range(len(counts))):
        position = rest
        if axis > 0:
            count = captures.scalar("i64", counts[axis])
            position = body.let(f"urem i64 {rest}, {count}")
            rest = body.let(f"udiv i64 {rest}, {count}")
        offset = body.multiply(position, captures[op.step[axis]])
        start = captures[op.lowerBound[axis]]
        captures[op.body.block.args[axis]] = body.let(f"add i64 {start}, {offset}")
    body.emit_block(op.body.block)
    return body, captures


def _define_task(f: Function, body: Function, captures: _Captures) -> str:
    """The symbol of a task with this body. An equal one that was defined before is used again."""
    parameters = ["i64 %task", *captures.declared()]
    text = "\n".join([*parameters, *body.prologue, *body.lines])
    if text not in f.unit.tasks:
        # Inlining turns `noalias` on the parameters into facts about the accesses.
        inlined = body.finish(parameters, local=True, inlining="alwaysinline")
        task = _unpacker(f, body.symbol, captures)
        f.unit.outlined.append([inlined, task])
        f.unit.tasks[text] = task.symbol
    return f.unit.tasks[text]


def _store_captures(f: Function, captures: _Captures) -> str:
    """The address of a record on the stack that holds them."""
    record = f.on_entry(f"alloca {captures.record_type}")
    for position, (name, kind) in enumerate(zip(captures.parameters, captures.types)):
        field = f.let(f"getelementptr {captures.record_type}, ptr {record}, i32 0, i32 {position}")
        f.do(f"store {kind} {name}, ptr {field}")
    return record


@emits("scf.parallel")
def parallel(f: Function, op: scf.ParallelOp) -> None:
    require(not op.results, "reductions are not supported")
    ranges = zip(op.lowerBound, op.upperBound, op.step)
    counts = [_trip_count(f, *(f.values[value] for value in limits)) for limits in ranges]
    body, captures = _outlined_body(f, op, counts)
    record = _store_captures(f, captures)
    task = _define_task(f, body, captures)
    f.declarations[task] = f"declare ptr @{task}(ptr, ptr, ptr, i64)"
    message = f.call("ptr", "unspool_parallel", *AMBIENT, f"ptr @{task}", f"ptr {record}", f"i64 {f.product(counts)}")
    f.pass_on(message)  # Even a body that cannot fail can be cancelled.
