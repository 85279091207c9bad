"""Which memory each tensor lives in, which block must free it, and when it may be overwritten.

One block owns each allocation. It frees it after the last use of any of its aliases, or hands it over: to a loop that
carries it, to the branches of an `scf.if`, or through its terminator. Only the owner overwrites it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.dialects import memref, tensor
from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import Block, Operation, SSAValue

from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Shape
from unspool.passes.linalg_to_loops import buffers


def is_shaped(value: SSAValue) -> bool:
    return isinstance(value.type, TensorType | MemRefType)


class Liveness:
    """Where each tensor or memref is used for the last time in each block. Asking for a size is not a use."""

    def __init__(self, body: Block) -> None:
        self.dying: dict[Operation, list[SSAValue]] = {}
        """What an op uses, itself or in its regions, or defines, and nothing after it in its block uses."""
        self.captured: dict[Operation, dict[SSAValue, None]] = {}
        """What an op's regions use from outside."""
        self.used: dict[Block, set[SSAValue]] = {}
        self._scan(body)

    def _scan(self, block: Block) -> list[SSAValue]:
        seen: dict[SSAValue, None] = {}
        for op in reversed(block.ops):
            if isinstance(op, tensor.DimOp | memref.DimOp):
                continue
            inner = [value for region in op.regions for nested in region.blocks for value in self._scan(nested)]
            if inner:
                self.captured[op] = dict.fromkeys(inner)
            touched = dict.fromkeys(filter(is_shaped, (*op.operands, *inner, *op.results)))
            if touched:
                self.dying[op] = [value for value in touched if value not in seen]
                seen |= touched
        self.used[block] = set(seen)
        return [value for value in seen if value.owner is not block and value.owner.parent is not block]


@dataclass(eq=False)
class Storage:
    """One piece of memory. Arguments and constants have no owner."""

    root: SSAValue
    owner: Block | None
    aliases: set[SSAValue] = field(default_factory=set)
    """The values in it that the owner has yet to use."""
    freed_by: Operation | None = None

    def give_to(self, owner: Block | None, aliases: set[SSAValue]) -> None:
        self.owner = owner
        self.aliases = aliases
        self.freed_by = None


@dataclass(frozen=True)
class Buffer:
    """A memref. `base` is the oldest view of the storage that starts at the same address."""

    value: SSAValue
    shape: Shape
    storage: Storage
    base: SSAValue


@dataclass(frozen=True)
class Undefined:
    """The result of `tensor.empty`. Each use gets memory of its own, as late as possible."""

    shape: Shape


class Memory:
    """The buffers of one function, as they are in front of the op `self.op`."""

    op: Operation
    block: Block

    def __init__(self, body: Block) -> None:
        self.liveness = Liveness(body)
        self.contents: dict[SSAValue, Buffer | Undefined] = {}
        self._new: list[Storage] = []
        self._uses: Counter[SSAValue] = Counter()

    def enter(self, op: Operation) -> None:
        """Go on in front of `op`, whose operands are still the original ones."""
        assert op.parent is not None
        self.op = op
        self.block = op.parent
        self._uses = Counter(op.operands)
        current().before(op)

    def shape(self, value: SSAValue) -> Shape:
        return self.contents[value].shape

    def bind(self, value: SSAValue, content: Buffer | Undefined) -> None:
        self.contents[value] = content
        if isinstance(content, Buffer) and content.storage.owner is self.block:
            content.storage.aliases.add(value)

    def adopt(self, value: SSAValue, shape: Shape, *, owned: bool = True) -> Buffer:
        """A memref that is no view of any other."""
        return Buffer(value, shape, Storage(value, self.block if owned else None), value)

    def allocate(self, like: SSAValue, shape: Shape) -> Buffer:
        """New memory of the type of `like`. It is freed after this op unless a value is bound to it."""
        buffer = self.adopt(buffers.allocate(buffers.buffer_type(like.type), shape), shape)
        self._new.append(buffer.storage)
        return buffer

    def read(self, value: SSAValue) -> Buffer:
        content = self.contents[value]
        return content if isinstance(content, Buffer) else self.allocate(value, content.shape)

    def copy(self, value: SSAValue) -> Buffer:
        content = self.contents[value]
        fresh = self.allocate(value, content.shape)
        if isinstance(content, Buffer):
            current().emit(memref.CopyOp, (content.value, fresh.value))
        return fresh

    def expiring(self, value: SSAValue) -> Buffer | None:
        """The buffer of `value`, if this block owns it and nothing after this op uses any alias of it."""
        content = self.contents[value]
        if isinstance(content, Undefined) or content.storage.owner is not self.block:
            return None
        return content if content.storage.aliases.issubset(self.liveness.dying[self.op]) else None

    def overwritable(self, value: SSAValue, uses: int = 1) -> Buffer | None:
        """The buffer of `value`, if it expires and this op reaches it only through `uses` operands that are `value`."""
        buffer = self.expiring(value)
        if buffer is None or len(buffer.storage.aliases) > 1 or self._uses[value] != uses:
            return None
        return None if value in self.liveness.captured.get(self.op, ()) else buffer

    def update(self, value: SSAValue) -> Buffer:
        """Memory that holds `value` and that this op may write."""
        return self.overwritable(value) or self.copy(value)

    def hand_over(self) -> dict[int, Buffer]:
        """Make this op's shaped operands distinct allocations that it owns, and return them by position."""
        captured = self.liveness.captured.get(self.op, {})
        given = {}
        for position, value in enumerate(list(self.op.operands)):
            if is_shaped(value):
                buffer = self.expiring(value)
                whole = buffer is not None and buffer.base is buffer.storage.root
                if buffer is None or not whole or any(alias in captured for alias in buffer.storage.aliases):
                    buffer = self.copy(value)
                buffer.storage.give_to(None, set())
                self.op.operands[position] = buffer.value
                given[position] = buffer
        return given

    def take_new(self) -> list[Storage]:
        """The storage allocated since the last call."""
        new = self._new
        self._new = []
        return new

    def release(self, values: Sequence[SSAValue], others: Sequence[Storage] = ()) -> None:
        """`values` are dead: free what is left without an alias, of their storage and of `others`."""
        storages = list(others)
        for value in values:
            content = self.contents[value]
            if isinstance(content, Buffer) and content.storage.owner is self.block:
                content.storage.aliases.discard(value)
                storages.append(content.storage)
        for storage in storages:
            if storage.owner is self.block and not storage.aliases:
                storage.owner = None
                storage.freed_by = buffers.free(storage.root)
