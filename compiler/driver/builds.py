"""One compilation: what is asked for, what comes of it, and how that is stored. Loads neither xDSL nor LLVM."""

from __future__ import annotations

import copy
import hashlib
import json
import operator
import struct
import zlib
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, TypeVar

import numpy as np

from unspool.dialects.core.calling import Convention
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.options import Options
from unspool.passes.targets import processors
from unspool.runtime.program import ALIGNMENT, Array, Port, Program, Site, aligned
from unspool.runtime.values import Feed, ValueInfo

_PREFACE = struct.Struct("<8sQQ")
"""The magic word, a checksum of all that follows the preface, and the length of the JSON header that comes next."""
_MAGIC = b"unspool\0"
_CHECKED_AT_ONCE = 1 << 15
_Entry = TypeVar("_Entry")


def fingerprint(value: object) -> Hashable:
    """A hashable stand-in for an array, a list of arrays or None."""
    if value is None or isinstance(value, list | tuple):
        return value if value is None else tuple(map(fingerprint, value))
    array = np.asarray(value)
    content = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
    return str(array.dtype), array.shape, hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Request:
    options: Options
    shapes: Mapping[str, Sequence[int | None]] = field(default_factory=dict)
    independent_sizes: bool = False
    """Whether input sizes may differ although they have one name."""
    profile: bool = False
    in_place: Mapping[str, str] = field(default_factory=dict)
    """For an output: the input that it may be written over. No other input shares that one's memory."""
    refuted: tuple[str, ...] = ()
    """The messages of assumptions about data that are to be made the other way."""

    def key(self) -> str:
        options = dict(vars(self.options))
        options["target"] = self.options.target and astuple(self.options.target)
        options["values"] = {name: fingerprint(value) for name, value in self.options.values.items()}
        parts = [options, self.shapes, self.independent_sizes, self.profile, self.in_place, self.refuted]
        return json.dumps(parts, sort_keys=True)


def _by_input(what: str, given: Mapping[str, _Entry] | None) -> dict[str, _Entry]:
    if given is not None and not (isinstance(given, Mapping) and all(isinstance(name, str) for name in given)):
        raise UnspoolError(f"{what} must be a dictionary whose keys are names of inputs")
    return dict(given or {})


def make_request(
    shapes: Mapping[str, Sequence[int | None]] | None,
    values: Feed | None,
    cpu: str | None,
    *,
    exact: bool,
    tuned: bool,
    bfloat16: bool = False,
    ignore_size_names: bool = False,
    keep: Iterable[str] = (),
) -> Request:
    sizes = {}
    for name, shape in _by_input("shapes", shapes).items():
        try:
            sizes[name] = tuple(None if size is None else operator.index(size) for size in shape)
        except TypeError:
            raise UnspoolError(f"the shape for input {quoted(name)} must be integers, not {shape!r}") from None
    fixed = copy.deepcopy(_by_input("values", values))
    target = processors.chosen(cpu, bfloat16=bfloat16)
    options = Options(target, tuned=bool(tuned), exact=bool(exact), values=fixed, keep=tuple(sorted(keep)))
    return Request(options, sizes, independent_sizes=bool(ignore_size_names))


@dataclass
class Build:
    inputs: list[ValueInfo]
    outputs: list[ValueInfo]
    program: Program | None = None
    """None if it takes more to compile: the ranks of the inputs that have none, or else the values of `needed`."""
    needed: list[str] = field(default_factory=list)
    other_files: list[str] = field(default_factory=list)
    """In an entry of the cache that has nothing else: the files of weights, whose digests lead to the real one."""
    pytorch: list[str] = field(default_factory=list)
    """The versions of PyTorch's packages, if they imported it."""
    relies_on_names: bool = False
    """Whether even the source takes input sizes of one name as equal, so that no variant could serve others."""
    convention: Convention = field(default_factory=Convention)


def _padded(raw: bytes | Array) -> Iterator[bytes | Array]:
    yield raw
    yield bytes(-len(raw) % ALIGNMENT)


def _checksum(piece: bytes | Array, so_far: int) -> int:
    """A CRC of the sums of blocks: it notices damage, at the speed of memory."""
    raw = np.frombuffer(piece, np.uint8)
    whole = len(raw) - len(raw) % _CHECKED_AT_ONCE
    sums = raw[:whole].view(np.uint64).reshape(-1, _CHECKED_AT_ONCE // 8).sum(axis=1)
    return zlib.crc32(raw[whole:].data, zlib.crc32(sums.data, so_far))


def serialise(build: Build) -> list[Any]:
    """Buffers to write one after another. The constants are not copied, and each starts at an aligned offset."""
    header: dict[str, object] = {"needed": build.needed, "files": build.other_files, "pytorch": build.pytorch}
    header["names"] = build.relies_on_names
    header |= {side: [info.to_json() for info in getattr(build, side)] for side in ("inputs", "outputs")}
    header["convention"] = build.convention
    blobs: list[bytes | Array] = []
    if program := build.program:
        blobs = [program.runtime, *program.objects, *program.constants]
        header["program"] = [program.inputs, program.outputs, program.sites, program.kept, len(program.objects)]
        header["strings"] = program.strings
    text = json.dumps({**header, "blobs": [len(blob) for blob in blobs]}).encode()
    text += b" " * (-(_PREFACE.size + len(text)) % ALIGNMENT)
    checksum = zlib.crc32(text)
    for blob in blobs:
        checksum = _checksum(blob, checksum)
    return [_PREFACE.pack(_MAGIC, checksum, len(text)), text, *(part for blob in blobs for part in _padded(blob))]


def ports_from_json(rows: Sequence[Any]) -> list[Port]:
    return [Port(name, dtype, tuple(shape), *rest) for name, dtype, shape, *rest in rows]


def deserialise(buffer: Any) -> Build | None:
    """The build, whose constants are views of `buffer` if that is aligned, or None if it is damaged."""
    if len(buffer) < _PREFACE.size:
        return None
    magic, expected, length = _PREFACE.unpack_from(buffer)
    raw = np.frombuffer(buffer, np.uint8)
    start = _PREFACE.size + length
    text = raw[_PREFACE.size : start].tobytes()
    checksum = zlib.crc32(text)
    blobs: list[Array] = []
    try:
        header = json.loads(text)
        for size in header["blobs"]:
            blobs.append(raw[start : start + size])
            checksum = _checksum(blobs[-1], checksum)
            start += size + -size % ALIGNMENT
    except (ValueError, KeyError, TypeError):
        return None
    if (magic, checksum, start) != (_MAGIC, expected, len(raw)):
        return None
    inputs, outputs = ([ValueInfo.from_json(row) for row in header[side]] for side in ("inputs", "outputs"))
    build = Build(inputs, outputs, None, header["needed"], header["files"], header["pytorch"], header["names"])
    build.convention = Convention(*header["convention"])
    if "program" in header:
        arguments, results, sites, kept, count = header["program"]
        build.program = Program(
            inputs=ports_from_json(arguments),
            outputs=ports_from_json(results),
            runtime=blobs[0].tobytes(),
            objects=[blob.tobytes() for blob in blobs[1 : 1 + count]],
            constants=[aligned(blob) for blob in blobs[1 + count :]],
            sites=[Site(kind, function, tuple(map(tuple, nodes))) for kind, function, nodes in sites],
            kept=kept,
            strings=header["strings"],
        )
    return build
