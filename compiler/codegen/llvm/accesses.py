"""Loads and stores, of scalars and vectors. They assume only an element's alignment."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from unspool.codegen.llvm.function import Function, emits
from unspool.codegen.llvm.spelling import Type, as_integer, shaped
from unspool.dialects.core.errors import require
from unspool.dialects.repairs.missing_ops import GatherOp, PrefetchOp


def address(f: Function, base: SSAValue, indices: Sequence[SSAValue]) -> str:
    """Constant offsets are added last, so that the accesses of an unrolled tile share one pointer.

    Nothing is `inbounds`: a masked access or a prefetch may start outside its buffer.
    """
    buffer = f.values[base]
    element = f.type(base).stored.text
    require(len(indices) == len(buffer.sizes), "expected one index for each dimension")
    stride = "1"
    offset = 0
    terms = []
    for axis in reversed(range(len(indices))):
        index = f.values[indices[axis]]
        if (step := as_integer(stride)) is not None:
            number = as_integer(index)
            index, constant = f.offsets.get(index, (index, 0)) if number is None else ("0", number)
            offset += constant * step
        if index != "0":
            terms.append(f.multiply(index, stride))
        if axis:
            stride = f.multiply(stride, buffer.sizes[axis])
    pointer = buffer.pointer
    for term in [*reversed(terms), *([str(offset)] if offset else [])]:
        pointer = f.pure(f"getelementptr {element}, ptr {pointer}, i64 {term}")
    return pointer


def _to_memory(f: Function, value: SSAValue) -> str:
    kind = f.type(value)
    if kind.bits != 1:
        return f.typed(value)
    return f"{kind.stored} {f.let(f'zext {f.typed(value)} to {kind.stored}')}"


def _from_memory(f: Function, kind: Type, loaded: str) -> str:
    # NumPy takes any byte but 0 as true.
    return f.let(f"icmp ne {kind.stored} {loaded}, zeroinitializer") if kind.bits == 1 else loaded


def _is_packed(kind: Type) -> bool:
    return kind.bits == 1 and kind.lanes > 0


@emits("memref.load", "vector.load")
def load(f: Function, op: Operation) -> str:
    base, *indices = op.operands
    kind = f.type(op.results[0])
    pointer = address(f, base, indices)
    if _is_packed(kind):
        return f.let(f"load {kind}, ptr {pointer}, align 1")
    return _from_memory(f, kind, f.let(f"load {kind.stored.text}, ptr {pointer}, align {kind.element_bytes}"))


@emits("memref.store", "vector.store")
def store(f: Function, op: Operation) -> None:
    value, base, *indices = op.operands
    stored = f.typed(value) if _is_packed(f.type(value)) else _to_memory(f, value)
    f.do(f"store {stored}, ptr {address(f, base, indices)}, align {f.type(value).element_bytes}")


def _masked_operands(f: Function, op: Operation) -> tuple[str, str, str]:
    """The typed address or addresses, the mask, and the stored or passed value."""
    base, *indices, mask, value = op.operands
    kind = f.type(value)
    if op.name in ("vector.gather", "vector.scatter"):
        start = address(f, base, indices[:-1])
        pointers = f.let(f"getelementptr {kind.stored.element}, ptr {start}, {f.typed(indices[-1])}")
        where = f"<{kind.lanes} x ptr> align {kind.element_bytes} {pointers}"
    else:
        require(not _is_packed(kind), "masked access to packed bits is not supported; use a memref of i8")
        where = f"ptr align {kind.element_bytes} {address(f, base, indices)}"
    narrowed = op.name == "vector.maskedstore" and kind.stored.element in ("i8", "i16", "i32")
    hidden = narrowed and f.target.has("avx512f")
    return where, _opaque(f, mask) if hidden else f.typed(mask), _to_memory(f, value)


def _opaque(f: Function, mask: SSAValue) -> str:
    """The mask, such that LLVM cannot tell its lanes.

    For AVX-512, LLVM 22 merges a truncation into a masked store. If it then finds that the mask has one lane, it stores
    that element at its old width, over the bytes that follow.
    """
    f.declarations["opaque_true"] = "@opaque_true = private constant i1 true"
    true = f.on_entry("load volatile i1, ptr @opaque_true")
    kind = f.type(mask)
    return f"{kind} {f.let(f'select i1 {true}, {f.typed(mask)}, {kind} zeroinitializer')}"


@emits("vector.maskedload", "vector.gather")
def masked_load(f: Function, op: Operation) -> str:
    kind = f.type(op.results[0])
    if isinstance(op, GatherOp) and _is_permutation(f, op):
        return _permuted(f, op)
    name = "gather" if op.name == "vector.gather" else "load"
    loaded = f.let(f"call {kind.stored} @llvm.masked.{name}({', '.join(_masked_operands(f, op))})")
    is_shuffled = any(use.operation.name == "vector.shuffle" for use in op.results[0].uses)
    if is_shuffled and f.target.has("avx2") and not f.target.has("avx512f"):
        # LLVM 22 would make poison of the passed lanes that the shuffle drops, and then find no instruction for AVX2.
        loaded = f.let(f"freeze {kind.stored} {loaded}")
    return _from_memory(f, kind, loaded)


def _is_permutation(f: Function, op: GatherOp) -> bool:
    kind = f.type(op.result)
    is_nearby = GatherOp.NEARBY in op.attributes and f.type(op.indices).bits == 64
    return is_nearby and f.target.permutes(kind.element_bytes, kind.lanes)


def _permuted(f: Function, op: GatherOp) -> str:
    """A gather from two vectors that lie side by side. x86 permutes them in a fraction of a gather's time."""
    kind = f.type(op.result)
    words = shaped("i32", kind.lanes)
    first = address(f, op.base, op.offsets)
    second = f.pure(f"getelementptr {words}, ptr {first}, i64 1")
    low, high = (f"{words} {f.let(f'load {words}, ptr {pointer}, align 4')}" for pointer in (first, second))
    picks = f"{words} {f.let(f'trunc {f.typed(op.indices)} to {words}')}"
    if kind.lanes == 16:
        picked = f.let(f"call {words} @llvm.x86.avx512.vpermi2var.d.512({low}, {picks}, {high})")
    else:
        of_low, of_high = (f.let(f"call {words} @llvm.x86.avx2.permd({half}, {picks})") for half in (low, high))
        is_low = f.let(f"icmp slt {picks}, {words.splat(kind.lanes)}")
        picked = f.let(f"select {f.type(op.mask)} {is_low}, {words} {of_low}, {words} {of_high}")
    value = f.let(f"bitcast {words} {picked} to {kind}")
    return f.let(f"select {f.typed(op.mask)}, {kind} {value}, {f.typed(op.pass_thru)}")


@emits("vector.maskedstore", "vector.scatter")
def masked_store(f: Function, op: Operation) -> None:
    where, mask, value = _masked_operands(f, op)
    f.do(f"call void @llvm.masked.{'scatter' if op.name == 'vector.scatter' else 'store'}({value}, {where}, {mask})")


@emits("memref.prefetch")
def prefetch(f: Function, op: PrefetchOp) -> None:
    write = bool(op.isWrite.value.data)
    data = bool(op.isDataCache.value.data)
    hints = f"i32 {write:d}, i32 {op.localityHint.value.data}, i32 {data:d}"
    f.do(f"call void @llvm.prefetch(ptr {address(f, op.memref, op.indices)}, {hints})")
