"""The call of a kept op. Its function gets one record, `unspool_call`, which `runtime/externals.py` describes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType

from unspool.codegen.llvm.buffers import allocate_block, byte_count
from unspool.codegen.llvm.function import Function, MemRef, sizes_of
from unspool.dialects.core import kept, provenance, signature
from unspool.dialects.core.builder import INDEX
from unspool.dialects.core.errors import quoted, require
from unspool.runtime.externals import NO_FUNCTION, STRING, Flag
from unspool.runtime.program import Status

_WORDS_OF_A_TENSOR = 6
_SHAPE_WORD = 3
_DATA_WORD = 4


class _Tensor(NamedTuple):
    """The fields of an `unspool_tensor`, with the sizes in place of a pointer to them."""

    name: str
    dtype: str
    sizes: Sequence[str] | None
    """None for an input that is absent."""
    data: str = "null"
    flags: int = 0


def _record(f: Function, fields: Sequence[str]) -> str:
    """The address of 64-bit words on the stack that hold these typed values."""
    record = f.on_entry(f"alloca [{len(fields)} x i64]")
    for position, field in enumerate(fields):
        f.do(f"store {field}, ptr {_word(f, record, position)}")
    return record


def _word(f: Function, record: str, position: int) -> str:
    return f.let(f"getelementptr i64, ptr {record}, i64 {position}")


def _text(f: Function, text: str) -> str:
    return f.constant_bytes(text.encode(errors="backslashreplace") + b"\0")


def _tensors(f: Function, tensors: Sequence[_Tensor]) -> str:
    fields = []
    for name, dtype, sizes, data, flags in tensors:
        shape = _record(f, [f"i64 {size}" for size in sizes or ()])
        rank = -1 if sizes is None else len(sizes)
        fields += [f"ptr {_text(f, name)}", f"ptr {_text(f, dtype)}", f"i64 {rank}", f"ptr {shape}"]
        fields += [f"ptr {data}", f"i64 {flags:d}"]
    return _record(f, fields)


def _attribute(f: Function, name: str, value: Any, *, is_default: bool) -> _Tensor:
    flags = Flag.CONSTANT | Flag.DEFAULT * is_default | Flag.TENSOR * isinstance(value, np.ndarray)
    array = np.asarray(value, np.int64 if isinstance(value, list) and not value else None)
    sizes = list(map(str, array.shape))
    if array.dtype.kind != "U":
        return _Tensor(name, array.dtype.name, sizes, f.constant_bytes(array.tobytes()), flags)
    texts = [value] if isinstance(value, str) else value
    require(not any("\0" in text for text in texts), f"its attribute {quoted(name)} holds a zero byte")
    return _Tensor(name, STRING, sizes, _text(f, "\0".join(texts)), flags)


def _listed(declaration: func.FuncOp, key: str) -> list[Any]:
    return kept.to_python(declaration.attributes[key]) if key in declaration.attributes else []


def _inputs(f: Function, op: func.CallOp, declaration: func.FuncOp) -> list[_Tensor]:
    inputs = []
    for value, port in zip(op.operands, signature.inputs(declaration)):
        if value.type != INDEX:
            buffer = f.values[value]
            is_global = isinstance(buffer.root, str)
            inputs.append(_Tensor("", port.dtype.name, buffer.sizes, buffer.pointer, Flag.CONSTANT * is_global))
    for position in _listed(declaration, kept.OMITTED):
        inputs.insert(position, _Tensor("", "", None))
    return inputs


def emit_call(f: Function, op: func.CallOp, declaration: func.FuncOp) -> list[MemRef]:
    types: list[Any] = [found for found in (*op.operand_types, *op.result_types) if found != INDEX]
    are_buffers = all(isinstance(found, MemRefType) for found in types) and INDEX not in op.result_types
    require(are_buffers, "a kept op takes and gives only tensors, and the unknown sizes of its results")
    require(f.is_main, "only the main function can call a kept op, and not from a parallel loop")
    name = kept.kept_name(declaration) or ""
    where = provenance.describe(op)

    shapes: list[Any] = list(op.result_types)
    given = [f.values[value] for value in op.operands if value.type == INDEX]
    has_sizes = len(given) == sum(found.get_shape().count(DYNAMIC_INDEX) for found in shapes)
    unknown = iter(given) if has_sizes else iter(lambda: "-1", None)
    results = [MemRef("null", sizes_of(found, unknown), result) for found, result in zip(shapes, op.results)]
    if has_sizes:
        results = [allocate_block(f, result, buffer.sizes) for result, buffer in zip(op.results, results)]

    inputs = _inputs(f, op, declaration)
    ports = zip(results, signature.outputs(declaration))
    outputs = _tensors(f, [_Tensor("", port.dtype.name, buffer.sizes, buffer.pointer) for buffer, port in ports])
    defaults = _listed(declaration, kept.DEFAULTED)
    own = kept.own_attributes(declaration).items()
    attributes = [_attribute(f, key, value, is_default=key in defaults) for key, value in own]
    fields = [f"ptr {_text(f, name)}", f"ptr {_text(f, where)}", f"i64 {len(inputs)}", f"ptr {_tensors(f, inputs)}"]
    fields += [f"i64 {len(results)}", f"ptr {outputs}", f"i64 {len(attributes)}", f"ptr {_tensors(f, attributes)}"]

    status = f.call("i32", "unspool_external", "ptr %context", f"ptr {_record(f, fields)}", f"ptr {_linked(f, name)}")
    is_missing = f.let(f"icmp eq i32 {status}, {NO_FUNCTION}")
    f.fail_if(is_missing, f.message(Status.EXTERNAL_FAILED, f"{where}: no function is linked for {quoted(name)}"))
    has_failed = f.let(f"icmp ne i32 {status}, 0")
    f.fail_if(has_failed, f.message(Status.EXTERNAL_FAILED, f"{where}: the function for {quoted(name)} failed"))
    return results if has_sizes else [_taken_over(f, op, outputs, position) for position in range(len(results))]


def _linked(f: Function, name: str) -> str:
    """The C function. Code that Python loads has none, and goes through the context."""
    symbol = f.unit.external_symbols.get(name)
    if symbol is None:
        return "null"
    f.declarations[symbol] = f"declare {'extern_weak ' * f.unit.has_weak_externals}i32 @{symbol}(ptr)"
    return f"@{symbol}"


def _taken_over(f: Function, op: func.CallOp, outputs: str, position: int) -> MemRef:
    """An output whose sizes the function has decided, and which it has put in memory from `malloc`."""
    result: Any = op.results[position]
    first = position * _WORDS_OF_A_TENSOR
    shape, data = (f.let(f"load ptr, ptr {_word(f, outputs, first + word)}") for word in (_SHAPE_WORD, _DATA_WORD))
    unknown = [axis for axis, size in enumerate(result.type.get_shape()) if size == DYNAMIC_INDEX]
    sizes = sizes_of(result.type, (f.let(f"load i64, ptr {_word(f, shape, axis)}") for axis in unknown))
    f.values[result] = buffer = allocate_block(f, result, sizes)
    count = byte_count(f, result)
    has_no_data = f.let(f"and i1 {f.let(f'icmp eq ptr {data}, null')}, {f.let(f'icmp ne i64 {count}, 0')}")
    f.fail_if(has_no_data, f.message(Status.EXTERNAL_FAILED, f"{provenance.describe(op)}: an output has no data"))
    f.do(f"call void @llvm.memmove(ptr {buffer.pointer}, ptr {data}, i64 {count}, i1 false)")
    f.call("void", "free", f"ptr {data}")
    return buffer
