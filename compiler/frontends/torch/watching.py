"""Noticing that weights have changed, without reading them in every call.

A tensor's version counter misses writes through `.data`, and a tensor of inference mode has none. But PyTorch can mark
a storage as copy-on-write, which any write unmarks, and with no other holder that costs no copy. Some reads unmark it
too, so a checksum then decides.
"""

from __future__ import annotations

import weakref
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch as pytorch

from unspool.frontends.torch.tensors import as_array

_is_marked = pytorch._C._is_cow_tensor
_epochs: weakref.WeakKeyDictionary[Any, list[int]] = weakref.WeakKeyDictionary()
"""How often each storage has been marked. Another watcher may mark one again before this one has looked."""


def _checksum(tensor: pytorch.Tensor) -> int:
    return zlib.crc32(as_array(tensor.contiguous()).reshape(-1).view("uint8"))


def _version(tensor: pytorch.Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


class _Watched:
    def __init__(self, tensor: pytorch.Tensor) -> None:
        self._checksum = _checksum(tensor)
        self._mark(tensor)

    def _mark(self, tensor: pytorch.Tensor) -> None:
        self._epoch = _epochs.setdefault(tensor.untyped_storage(), [0])
        if not _is_marked(tensor):
            self._epoch[0] += 1
            with suppress(RuntimeError):  # Memory that PyTorch does not own, such as a mapped file's, has no mark.
                pytorch._lazy_clone(tensor.detach())
        self._state = self._current_state(tensor)

    def _current_state(self, tensor: pytorch.Tensor) -> tuple[Any, ...]:
        return self._epoch[0], _is_marked(tensor), _version(tensor), tensor.const_data_ptr()

    def is_unchanged(self, tensor: pytorch.Tensor) -> bool:
        if self._current_state(tensor) == self._state:
            return True
        if _checksum(tensor) != self._checksum:
            return False
        self._mark(tensor)
        return True


class Watch:
    def __init__(self, weights: Sequence[pytorch.Tensor]) -> None:
        self._watched = list(map(_Watched, weights))

    def is_unchanged(self, weights: Sequence[pytorch.Tensor]) -> bool:
        return all(map(_Watched.is_unchanged, self._watched, weights))
