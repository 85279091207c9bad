"""A model that is called as its PyTorch program was: with fixed arguments, changing its inputs, and keeping state."""

from __future__ import annotations

import copy
import threading
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from unspool.api.model import Model
from unspool.dialects.core.errors import UnspoolError, quoted
from unspool.driver.variants import Variant
from unspool.runtime.program import Array
from unspool.runtime.values import Feed, Value, as_array


class ProgramModel(Model):
    """Calls that change a buffer take turns."""

    def __init__(self, root: Variant, threads: int | None) -> None:
        super().__init__(root, threads)
        self._plain = Model(root, threads)
        self._constants, self._updates, buffers = root.build.convention
        self._state: dict[str, Array | None] = dict.fromkeys(buffers)
        self._turn = threading.Lock() if buffers else nullcontext()
        self.inputs = tuple(info for info in self.inputs if info.name not in buffers)
        self.outputs = self.outputs[: len(self.outputs) - len(self._updates)]
        self._names = [info.name for info in self.inputs]

    def __call__(self, *inputs: object) -> list[Any]:
        """The arguments that the export has fixed may all be left out."""
        if self._constants and len(inputs) == len(self._names) + len(self._constants):
            names = list(self._names)
            for position, name, _ in self._constants:
                names.insert(position, name)
            return self.run(dict(zip(names, inputs)))
        return super().__call__(*inputs)

    def run(self, inputs: Mapping[str, Any]) -> list[Any]:
        given = {name: value for _, name, value in self._constants if isinstance(inputs, Mapping) and name in inputs}
        for name, value in given.items():
            if not np.array_equal(inputs[name], value):
                raise UnspoolError(f"input {quoted(name)} must be {value!r}, as it was when the program was exported")
        return super().run({name: x for name, x in inputs.items() if name not in given} if given else inputs)

    def reset(self) -> None:
        with self._turn:
            self._state = dict.fromkeys(self._state)

    def copy(self) -> Model:
        other = ProgramModel(self._root, self._asked_threads)
        other._state = self._copied_state()
        return other

    def _copied_state(self) -> dict[str, Array | None]:
        with self._turn:
            return copy.deepcopy(self._state)

    def _call(self, values: Sequence[Any]) -> list[Any]:
        given = dict(zip(self._names, values))
        places = {name: _writable(name, given[name]) for name in self._updates if name in given}
        _require_apart(places, given)
        with self._turn:
            outputs = self._plain._call([*(given | places).values(), *self._state.values()])
            for name, new in zip(self._updates, outputs[len(self.outputs) :]):
                if name not in places:
                    self._state[name] = new
                elif not np.may_share_memory(new, places[name]):
                    places[name][...] = new
        return outputs[: len(self.outputs)]

    def _without_effects(self) -> Model:
        return _PureModel(self._root, self._asked_threads)

    def _in_place(self, pairs: tuple[tuple[str, str], ...]) -> Model:
        """The program alone decides which inputs change."""
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return *super().__reduce__(), {"_state": self._copied_state()}


class _PureModel(Model):
    """It passes read-only views, which compiled code does not update in place."""

    def _call(self, values: Sequence[object]) -> list[Value]:
        return self._check_and_call(values)

    def _checked(self, given: Sequence[Any]) -> list[Any]:
        return [x if x is None else np.broadcast_to(x, x.shape) for x in super()._checked(given)]


def _require_apart(changed: Mapping[str, Array], given: Feed) -> None:
    """The export has traced its inputs as separate tensors, so a change to one would not show in another."""
    for other, value in given.items() if changed else ():
        if not hasattr(value, "__array__"):
            continue
        array = as_array(value, f"input {quoted(other)}")
        for name, place in changed.items():
            if name != other and np.shares_memory(place, array):
                raise UnspoolError(
                    f"the program changes its input {quoted(name)}, so that must not share memory with {quoted(other)}"
                )


def _writable(name: str, value: object) -> Array:
    array = as_array(value, f"input {quoted(name)}") if hasattr(value, "__array__") else None
    if array is None or not array.flags.writeable:
        raise UnspoolError(
            f"the program changes its input {quoted(name)}, so that must be an array that can be written"
        )
    return array
