"""One LLVM function while it is being written, and the table of what each op emits.

Every function takes the call's context and its thread's heap first. It returns null, or the message of what failed,
whose first byte is the status.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from unspool.codegen.llvm.spelling import Type, as_integer, spell_bytes, spell_type
from unspool.codegen.llvm.unit import Definition, Unit
from unspool.dialects.core import provenance
from unspool.dialects.core.errors import Diagnostic, Refusal, Rejected
from unspool.runtime.program import ALIGNMENT, Status

Emitter = Callable[["Function", Any], Any]
EMITTERS: dict[str, Emitter] = {}
"""By op name. An emitter returns the op's value, a list if it has several, or None if it has none."""

AMBIENT = ("ptr %context", "ptr %heap")
_OPERATIONS_PER_LANE = {"vector.fma": 2, "math.fma": 2, "vector.contract": 2, "vector.reduction": 1}
_OPERATIONS_PER_LANE |= {f"arith.{name}f": 1 for name in ("add", "sub", "mul", "div", "maximum", "minimum")}
_LOADS = ("memref.load", "vector.load", "vector.maskedload", "vector.gather")
_STORES = {"memref.store": 0, "vector.store": 0, "vector.maskedstore": -1, "vector.scatter": -1}
"""Which operand each one stores."""


def emits(*names: str) -> Callable[[Emitter], Emitter]:
    def register(emitter: Emitter) -> Emitter:
        EMITTERS.update(dict.fromkeys(names, emitter))
        return emitter

    return register


class MemRef(NamedTuple):
    """The value of a memref."""

    pointer: str
    sizes: tuple[str, ...]
    root: object = None
    """What it is a view of, if that is known. Buffers of different roots do not overlap where they are written."""


class Function:
    def __init__(self, unit: Unit, symbol: str, *, is_main: bool = False) -> None:
        self.unit = unit
        self.symbol = symbol
        self.is_main = is_main
        self.target = unit.target
        self.values: dict[SSAValue, Any] = {}
        self.offsets: dict[str, tuple[str, int]] = {}
        """The indexes that are another index plus a constant."""
        self.prologue: list[str] = []
        self.lines: list[str] = []
        self.declarations: dict[str, str] = {}
        self.label = "entry"
        self.can_fail = False
        self.keeps_blocks = not is_main
        """Whether what it allocates is scratch, which the thread keeps for the next time."""
        self._count = 0
        self._known: dict[str, str] = {}
        self._types = unit.types

    def type(self, value: SSAValue) -> Type:
        return self.spell(value.type)

    def spell(self, found: Attribute) -> Type:
        # Hashing an attribute costs more than emitting an op.
        entry = self._types.get(id(found))
        if entry is None:
            entry = self._types[id(found)] = spell_type(found), found
        return entry[0]

    def operands(self, op: Operation) -> list[Any]:
        values = self.values
        return [values[operand] for operand in op._operands]

    def typed(self, value: SSAValue) -> str:
        return f"{self.type(value).text} {self.values[value]}"

    def fresh(self, prefix: str = "%v") -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def do(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def let(self, instruction: str) -> str:
        self._count += 1
        name = f"%v{self._count}"
        self.lines.append(f"  {name} = {instruction}")
        return name

    def pure(self, instruction: str) -> str:
        """Like `let`, but an equal instruction that dominates this place is used again."""
        name = self._known.get(instruction)
        if name is None:
            name = self._known[instruction] = self.let(instruction)
        return name

    def on_entry(self, instruction: str) -> str:
        name = self.fresh()
        self.prologue.append(f"  {name} = {instruction}")
        return name

    def stack(self, size: int) -> str:
        """The address of `size` bytes that last as long as the function of the module does."""
        return self.on_entry(f"alloca [{size} x i8], align {ALIGNMENT}")

    def counter(self, name: str) -> str:
        """The address of a local i64 that starts at zero."""
        if (allocation := f"  %{name} = alloca i64") not in self.prologue:
            self.prologue += [allocation, f"  store i64 0, ptr %{name}"]
        return f"%{name}"

    def intrinsic(self, name: str, kind: Type, *operands: str, flags: str = "") -> str:
        """Call an intrinsic whose operands and result have one type."""
        return self.let(f"call {flags}{kind} @llvm.{name}({', '.join(f'{kind} {operand}' for operand in operands)})")

    def call(self, result: str, symbol: str, *arguments: str, attributes: str = "nounwind") -> str:
        """Call a function that is defined elsewhere, with typed arguments."""
        types = ", ".join(text[: text.index(">") + 1] if text[0] == "<" else text.split()[0] for text in arguments)
        self.declarations[symbol] = f"declare {result} @{symbol}({types}) {attributes}"
        instruction = f"call {result} @{symbol}({', '.join(arguments)})"
        if result != "void":
            return self.let(instruction)
        self.do(instruction)
        return ""

    def multiply(self, a: str, b: str) -> str:
        x = as_integer(a)
        y = as_integer(b)
        if x is not None and y is not None:
            return str(x * y)
        if x == 1:
            return b
        if y == 1:
            return a
        return self.pure(f"mul i64 {a}, {b}")

    def product(self, factors: Sequence[str]) -> str:
        result = "1"
        for factor in factors:
            result = self.multiply(result, factor)
        return result

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.label = label

    def fail_if(self, condition: str, message: str) -> None:
        """Return the pointer `message` if `condition` holds."""
        failed = self.fresh("failed")
        fine = self.fresh("fine")
        self.do(f"br i1 {condition}, label %{failed}, label %{fine}, !prof !1")
        self.start(failed)
        self.do(f"ret ptr {message}")
        self.start(fine)
        self.can_fail = True

    def pass_on(self, message: str) -> None:
        """Fail if a callee did."""
        self.fail_if(self.let(f"icmp ne ptr {message}, null"), message)

    def message(self, status: Status, text: str) -> str:
        raw = bytes([status]) + text.replace("\0", "\\0").encode(errors="backslashreplace") + b"\0"
        return self.constant_bytes(raw)

    def constant_bytes(self, raw: bytes) -> str:
        """The address of these bytes, which is aligned for any number."""
        symbol = self.fresh(f"{self.symbol}.message")
        self.declarations[symbol] = f"@{symbol} = private constant {spell_bytes(raw)}, align 8"
        return f"@{symbol}"

    def part_types(self, types: Sequence[Attribute]) -> list[str]:
        """The LLVM types that carry values across an edge or a call: a memref is a pointer and its unknown sizes."""
        parts = []
        for found in types:
            kind = self.spell(found)
            if isinstance(found, MemRefType):
                parts += ["ptr", *["i64"] * found.get_shape().count(DYNAMIC_INDEX)]
            else:
                parts.append(kind.text)
        return parts

    def parts(self, values: Sequence[SSAValue]) -> list[str]:
        parts = []
        for value in values:
            found = self.values[value]
            if isinstance(value.type, MemRefType):
                sizes = zip(found.sizes, value.type.get_shape())
                parts += [found.pointer, *(size for size, static in sizes if static == DYNAMIC_INDEX)]
            else:
                parts.append(found)
        return parts

    def typed_parts(self, values: Sequence[SSAValue]) -> list[str]:
        types = self.part_types([value.type for value in values])
        return [f"{kind} {part}" for kind, part in zip(types, self.parts(values))]

    def bind(self, values: Sequence[SSAValue], parts: Sequence[str], *, distinct: bool = False) -> None:
        """The inverse of `parts`. With `distinct`, each memref is its own root."""
        rest = iter(parts)
        for value in values:
            first = next(rest)
            if isinstance(value.type, MemRefType):
                self.values[value] = MemRef(first, sizes_of(value.type, rest), value if distinct else None)
            else:
                self.values[value] = first

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is emitted inside does not dominate what follows."""
        known = len(self._known)
        yield
        while len(self._known) > known:
            self._known.popitem()

    def emit_block(self, block: Block) -> Operation:
        """Emit all ops but the terminator, and return that."""
        *body, last = block.ops
        if self.unit.is_profiled:
            self._count_operations(body)
        for op in body:
            self.emit(op)
        return last

    def _count_operations(self, ops: Sequence[Operation]) -> None:
        """Each trip through a block adds to a counter in a register, which costs next to nothing."""
        counted = (op for op in ops if op.name in _OPERATIONS_PER_LANE)
        operations = sum(_OPERATIONS_PER_LANE[op.name] * (self.type(op.operands[0]).lanes or 1) for op in counted)
        moved: list[SSAValue] = [op.results[0] for op in ops if op.name in _LOADS]
        moved += [op.operands[_STORES[op.name]] for op in ops if op.name in _STORES]
        accessed = sum(kind.element_bytes * (kind.lanes or 1) for kind in map(self.type, moved))
        self.add_to_counter("operations", str(operations))
        self.add_to_counter("accessed", str(accessed))

    def add_to_counter(self, name: str, amount: str) -> None:
        if amount != "0":
            counter = self.counter(name)
            so_far = self.let(f"load i64, ptr {counter}")
            self.do(f"store i64 {self.let(f'add i64 {so_far}, {amount}')}, ptr {counter}")

    def report_operations(self) -> None:
        """In a profiling build: hand the counts of arithmetic and of accessed bytes to the runtime, and start again."""
        counters = [self.counter("operations"), self.counter("accessed")]
        counts = [f"i64 {self.let(f'load i64, ptr {counter}')}" for counter in counters]
        self.call("void", "unspool_count", "ptr %context", *counts)
        for counter in counters:
            self.do(f"store i64 0, ptr {counter}")

    def emit(self, op: Operation) -> None:
        try:
            emitter = EMITTERS.get(op.name)
            if emitter is None:
                raise Refusal("the op does not belong to the loops stage")
            result = emitter(self, op)
        except Refusal as refusal:
            reason = Diagnostic(op, f"{provenance.describe(op)}: {op.name}: {refusal}")
            raise Rejected("cannot generate code", [reason]) from None
        if type(result) is list:
            self.values.update(zip(op.results, result))
        elif result is not None:
            self.values[op.results[0]] = result

    def finish(self, parameters: Sequence[str], *, local: bool = False, inlining: str = "noinline") -> Definition:
        if self.unit.is_profiled:
            self.report_operations()
        listed = ", ".join([*AMBIENT, *parameters])
        head = f"define {'internal ' if local else ''}ptr @{self.symbol}({listed}) {inlining} #0 {{"
        text = "\n".join([head, "entry:", *self.prologue, *self.lines, "  ret ptr null", "}\n"])
        return Definition(self.symbol, text, self.declarations)


def sizes_of(memref: MemRefType, dynamic: Iterator[str]) -> tuple[str, ...]:
    return tuple(next(dynamic) if size == DYNAMIC_INDEX else str(size) for size in memref.get_shape())
