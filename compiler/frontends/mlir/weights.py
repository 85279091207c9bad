"""Constants outside the ops that use them: in blobs at the end of the text, or in a safetensors file beside it.

Either way an op has `dense_resource<NAME>`. The module's `unspool.weights` names the file, relative to the text, and
`unspool.weights_sha256` says what it must hold. Text of format 2 has only the name.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, DenseResourceAttr, ModuleOp, StringAttr, i1
from xdsl.ir import Attribute, Operation

from unspool.dialects.core import elements, provenance
from unspool.dialects.core.elements import Array, DType
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.dialects.core.walking import all_ops
from unspool.dialects.repairs.constants import held
from unspool.files import is_stream, write_atomically
from unspool.frontends.model_files import ModelFile
from unspool.snapshots import Snapshot

FILE = "unspool.weights"
DIGEST = "unspool.weights_sha256"
ELIDED = "__elided__"
_FEWEST_MOVED = 65
"""Elements. Shapes, pads and axes are shorter, and other compilers need to see them."""
_LONGEST_NAME = 80


def _attributes(module: ModuleOp) -> Iterator[tuple[Operation, MutableMapping[str, Attribute], str]]:
    for op in all_ops(module):
        for table in (op.attributes, op.properties):
            yield from ((op, table, key) for key in list(table))


def _as_stored(constant: DenseIntOrFPElementsAttr) -> Array:
    """The types that not every reader of safetensors has are stored as their bytes."""
    array = elements.array_of(constant)
    if elements.is_narrow(array.dtype) or array.dtype.kind == "c":
        return np.frombuffer(constant.data.data, np.uint8)
    return array


def _handle(op: Operation, taken: MutableMapping[str, Array]) -> str:
    names = [origin.name for origin in provenance.origins(op.location)]
    stem = re.sub(r"[^A-Za-z0-9_.]+", "_", names[0] if names else "")[-_LONGEST_NAME:].strip("_.")
    stem = stem if stem[:1].isalpha() else f"weight_{stem}".rstrip("_")
    while stem in taken:
        stem = f"{stem}_{len(taken)}"
    return stem


def _is_large(found: Attribute) -> bool:
    return isinstance(found, DenseIntOrFPElementsAttr) and len(found) >= _FEWEST_MOVED and not found.is_splat()


def has_large_constants(module: ModuleOp) -> bool:
    return any(_is_large(table[key]) for _, table, key in _attributes(module))


@contextmanager
def moved_out(module: ModuleOp, path: Path, text: Path | None) -> Iterator[ModuleOp]:
    """A copy of the module that finds its large constants in `path`, from the file `text`.

    The block writes the text. Only if that succeeds do the weights take the place of an older file.
    """
    import safetensors.numpy

    folder = path.parent if text is None or is_stream(text) else text.parent
    if not folder.is_dir() or is_stream(path) or (text and text.resolve() == path.resolve()):
        raise UnspoolError(
            f"the weights cannot go to {quoted(str(path))}: they and the text each need a file, in a folder that exists"
        )
    copy = module.clone()
    arrays: dict[str, Array] = {}
    handles: dict[Attribute, str] = {}
    for op, table, key in _attributes(copy):
        found: Any = table[key]
        if _is_large(found):
            if found not in handles:
                handles[found] = _handle(op, arrays)
                arrays[handles[found]] = _as_stored(found)
            table[key] = DenseResourceAttr.from_params(handles[found], found.type)
    # No relative path leads from one of Windows' drives to another.
    is_on_same_drive = path.absolute().drive.lower() == folder.absolute().drive.lower()
    named = Path(os.path.relpath(path, folder)) if is_on_same_drive else path.absolute()
    copy.attributes[FILE] = StringAttr(named.as_posix())
    content = safetensors.numpy.save(arrays)
    copy.attributes[DIGEST] = StringAttr(Snapshot(content).digest())
    with write_atomically(path) as file:
        file.write(content)
        file.flush()
        yield copy


def _constant(raw: Array, resource: DenseResourceAttr, origin: str) -> Attribute:
    shaped: Any = resource.type
    size = math.prod(shaped.get_shape()) * shaped.element_type.compile_time_size
    if raw.nbytes != size or min(shaped.get_shape(), default=0) < 0:
        raise UnspoolError(f"{origin} has {raw.nbytes:,} bytes, and so cannot be a {shaped}")
    if shaped.element_type == i1:
        return elements.dense(raw.view(np.uint8) != 0, shaped)
    return DenseIntOrFPElementsAttr(shaped, held(raw.reshape(-1).view(np.uint8)))


def _name_in_file(dtype: DType) -> str:
    """How safetensors spells a type."""
    return {"bool": "BOOL", "bfloat16": "BF16"}.get(dtype.name, f"{dtype.kind.upper()}{8 * dtype.itemsize}")


def _from_file(text: ModelFile, name: str) -> Callable[[DenseResourceAttr], Attribute]:
    import safetensors

    where = quoted(name)
    snapshot = text.other(name)
    try:
        tensors = dict(safetensors.deserialize(snapshot.to_bytes()))
    except safetensors.SafetensorError as error:
        raise UnspoolError(f"cannot read the weights in {where}: {error}") from None

    def read(resource: DenseResourceAttr) -> Attribute:
        handle = resource.resource_handle.data
        if (stored := tensors.get(handle)) is None:
            raise UnspoolError(f"cannot read {quoted(handle)} from {where}: it has no such tensor")
        origin = f"{quoted(handle)} in {where}"
        constant: Any = _constant(np.frombuffer(stored["data"], np.uint8), resource, origin)
        wanted = _as_stored(constant)
        if (stored["dtype"], stored["shape"]) != (_name_in_file(wanted.dtype), list(wanted.shape)):
            raise UnspoolError(f"{origin} is {stored['dtype']}{stored['shape']}, not a {resource.type}")
        return constant

    return read


def bring_in(module: ModuleOp, blobs: dict[str, Array], text: ModelFile) -> None:
    """Give every resource that has values, in `blobs` or in the module's file, those values."""
    named = module.attributes.pop(FILE, None)
    digest = module.attributes.pop(DIGEST, None)
    if not blobs and named is None:
        return
    from_file = _from_file(text, named.data) if isinstance(named, StringAttr) else None
    constants: dict[Attribute, Attribute] = {}
    for _, table, key in _attributes(module):
        if not isinstance(found := table[key], DenseResourceAttr):
            continue
        name = found.resource_handle.data
        if found not in constants and name in blobs:
            constants[found] = _constant(blobs[name], found, f"the resource {quoted(name)}")
        elif found not in constants and from_file and name != ELIDED:
            constants[found] = from_file(found)
        table[key] = constants.get(found, found)
    if isinstance(named, StringAttr) and digest not in (None, StringAttr(text.other(named.data).digest())):
        raise UnspoolError(
            f"{quoted(named.data)} does not hold the weights that this text was written with; "
            f"to use it all the same, delete the module's {DIGEST}"
        )
