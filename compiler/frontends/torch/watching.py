"""Noticing that weights have changed, without reading them in every call.

A tensor's version counter misses writes through `.data`, and a tensor of inference mode has none. But PyTorch can mark
a storage as copy-on-write, which any write unmarks, and with no other holder that costs no copy. Some reads unmark it
too, so a checksum then decides.

Memory that PyTorch does not have to itself can change with no such sign. What it shares with NumPy is read in every
call. A mapped file, which is how whole checkpoints are loaded, is too large for that, so it is sampled.
"""

from __future__ import annotations

import weakref
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch as pytorch

from unspool.frontends.torch.tensors import as_array
from unspool.runtime.program import Array

_SAMPLED_BYTES = 64
_is_marked = pytorch._C._is_cow_tensor
_epochs: weakref.WeakKeyDictionary[Any, list[int]] = weakref.WeakKeyDictionary()
"""How often each storage has been marked. Another watcher may mark one again before this one has looked."""


def _checksum(tensor: pytorch.Tensor) -> int:
    return zlib.crc32(as_array(tensor.contiguous()).reshape(-1).view("uint8").data)


def _version(tensor: pytorch.Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


def _mapped_files() -> list[range]:
    """The addresses at which this process sees files."""
    with suppress(OSError):
        mappings = (line.split() for line in Path("/proc/self/maps").read_bytes().splitlines())
        spans = (span.split(b"-") for span, _, _, _, inode, *_ in mappings if inode != b"0")
        return [range(int(start, 16), int(end, 16)) for start, end in spans]
    return []


def _sampled(tensor: pytorch.Tensor) -> Array:
    """A view of bytes that are spread over the tensor. The step is odd, so that it visits every byte of a float."""
    span = 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride())) if tensor.numel() else 0
    raw = as_array(tensor.detach().as_strided((span,), (1,))).view("uint8")
    return raw[:: len(raw) // _SAMPLED_BYTES | 1]


class _Watched:
    def __init__(self, tensor: pytorch.Tensor, files: Sequence[range]) -> None:
        self._checksum = _checksum(tensor)
        self._is_mapped = any(tensor.const_data_ptr() in addresses for addresses in files)
        self._mark(tensor)

    def _mark(self, tensor: pytorch.Tensor) -> None:
        storage = tensor.untyped_storage()
        self._is_shared = not storage.resizable() and not self._is_mapped
        self._epoch = _epochs.setdefault(storage, [0])
        self._samples: Array | None = None
        if self._is_mapped:
            self._samples = _sampled(tensor)
        elif not self._is_shared and not _is_marked(tensor):
            self._epoch[0] += 1
            with suppress(RuntimeError):  # An allocator of the user's own may not support the mark.
                pytorch._lazy_clone(tensor.detach())
        self._state = self._current_state(tensor)

    def _current_state(self, tensor: pytorch.Tensor) -> tuple[Any, ...]:
        samples = None if self._samples is None else self._samples.tobytes()
        return self._epoch[0], _is_marked(tensor), _version(tensor), tensor.const_data_ptr(), samples

    def is_unchanged(self, tensor: pytorch.Tensor) -> bool:
        if not self._is_shared and self._current_state(tensor) == self._state:
            return True
        if _checksum(tensor) != self._checksum:
            return False
        self._mark(tensor)
        return True


class Watch:
    def __init__(self, weights: Sequence[pytorch.Tensor]) -> None:
        files = _mapped_files()
        self._watched = [_Watched(weight, files) for weight in weights]

    def is_unchanged(self, weights: Sequence[pytorch.Tensor]) -> bool:
        return all(map(_Watched.is_unchanged, self._watched, weights))
