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

    def __missing__(self, value: SSAValue) -> Any:
        found = self.outer.values[value]
        if isinstance(found, MemRef):
            pointer = self.scalar("ptr", found.pointer)
            self.roots[pointer] = found.root
            self[value] = MemRef(pointer, tuple(self.scalar("i64", size) for size in found.sizes), found.root)
        else:
            self[value] = self.scalar(self.outer.type(value).text, found)
        return self[value]

    def declared(self) -> list[str]:
        """A pointer is `noalias` if it is the only way to its root."""
        uses = Counter(self.roots.values())
        alone = {pointer for pointer, root in self.roots.items() if uses[root] == 1 and None not in uses}
        return [f"{kind} {'noalias ' if name in alone else ''}{name}" for kind, name in self.parameters.values()]


def _trip_count(f: Function, start: str, stop: str, step: str) -> str:
    span = f.intrinsic("smax", shaped("i64"), stop if start == "0" else f.let(f"sub i64 {stop}, {start}"), "0")
    if step == "1":
        return span
    rounded_up = f.let(f"add i64 {span}, {f.let(f'sub i64 {step}, 1')}")
    return f.let(f"udiv i64 {rounded_up}, {step}")


def _unpacker(f: Function, body: str, record: str, types: list[str]) -> Definition:
    """What the pool calls: it passes the fields of the record of captures to the body."""
    task = Function(f.unit, f"{body}.task")
    arguments = [*AMBIENT, "i64 %task"]
    for position, kind in enumerate(types):
        field = task.let(f"getelementptr {record}, ptr %captures, i32 0, i32 {position}")
        arguments.append(f"{kind} {task.let(f'load {kind}, ptr {field}')}")
    task.pass_on(task.let(f"call ptr @{body}({', '.join(arguments)})"))
    return task.finish(["ptr %captures", "i64 %task"])


@emits("scf.parallel")
def parallel(f: Function, op: scf.ParallelOp) -> None:
    require(not op.results, "reductions are not supported")
    ranges = list(zip(op.lowerBound, op.upperBound, op.step))
    counts = [_trip_count(f, *(f.values[value] for value in limits)) for limits in ranges]

    body = Function(f.unit, f.fresh(f"{f.symbol}.body"))
    body.values = captures = _Captures(f)
    rest = "%task"
    for axis in reversed(range(len(ranges))):
        (start, _, step) = ranges[axis]
        position = rest
        if axis:
            count = captures.scalar("i64", counts[axis])
            position = body.let(f"urem i64 {rest}, {count}")
            rest = body.let(f"udiv i64 {rest}, {count}")
        offset = body.multiply(position, captures[step])
        captures[op.body.block.args[axis]] = body.let(f"add i64 {captures[start]}, {offset}")
    body.emit_block(op.body.block)

    types = [kind for kind, _ in captures.parameters.values()]
    record = "{" + ", ".join(types) + "}"
    slot = f.on_entry(f"alloca {record}")
    for field, (name, kind) in enumerate(zip(captures.parameters, types)):
        f.do(f"store {kind} {name}, ptr {f.let(f'getelementptr {record}, ptr {slot}, i32 0, i32 {field}')}")
    parameters = ["i64 %task", *captures.declared()]
    task = f.unit.tasks.setdefault("\n".join([*parameters, *body.prologue, *body.lines]), f"{body.symbol}.task")
    if task == f"{body.symbol}.task":
        # Inlining turns `noalias` on the parameters into facts about the accesses.
        inlined = body.finish(parameters, local=True, inlining="alwaysinline")
        f.unit.outlined.append([inlined, _unpacker(f, body.symbol, record, types)])
    f.declarations[task] = f"declare ptr @{task}(ptr, ptr, ptr, i64)"
    message = f.call("ptr", "unspool_parallel", *AMBIENT, f"ptr @{task}", f"ptr {slot}", f"i64 {f.product(counts)}")
    f.pass_on(message)  # Even a body that cannot fail can be cancelled.
