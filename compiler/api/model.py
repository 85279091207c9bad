"""The model that `compile` returns."""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unspool.dialects.core.errors import UnspoolError, VariantNeeded, quoted, require_known
from unspool.driver import states
from unspool.driver.builds import fingerprint
from unspool.driver.variants import Variant
from unspool.frontends.model_files import is_library
from unspool.runtime.calls import Call
from unspool.runtime.values import DeclaredShapes, Feed, Value, ValueInfo, checked

_CONTIGUOUS_AND_ALIGNED = 0x101
_MOST_ROUTES = 1024
_MOST_UPDATERS = 8
_RESTORER = "unspool.pickling:restore"


class Model:
    """A compiled model. Any number of threads may call it at once, and it can be pickled."""

    def __init__(self, root: Variant, threads: int | None) -> None:
        self._root = root
        self._asked_threads = threads
        self.inputs: tuple[ValueInfo, ...] = tuple(root.build.inputs)
        self.outputs: tuple[ValueInfo, ...] = tuple(root.build.outputs)
        self.threads: int = root.threads
        """How many threads work on one call, at most."""
        self._names = [info.name for info in self.inputs]
        self._dtypes = [info.dtype for info in self.inputs]
        self._takes_numbers = not any(
            info.sequence or info.optional or info.dtype.kind == "O" or info.dtype.names for info in self.inputs
        )
        values = root.request.options.values
        self._fixed = {info.name: checked(values[info.name], info) for info in self.inputs if info.name in values}
        self._routes: dict[tuple[tuple[int, ...], ...], Call] = {}
        """The code for each combination of shapes that has passed the checks, where shapes alone choose the code."""
        is_direct = self._takes_numbers and root.executable is not None and not values
        self._declared = DeclaredShapes(self.inputs) if is_direct else None
        """Present if the root variant is the first to try for any arrays of the declared shapes."""
        self._updaters: dict[tuple[tuple[str, str], ...], Model] = {}

    def run(self, inputs: Feed) -> list[Any]:
        """The outputs, in the graph's order, for inputs given by name."""
        try:
            values = [inputs[name] for name in self._names]
            is_complete = len(inputs) == len(values)
        except (KeyError, TypeError, IndexError):
            is_complete = False
        return self._call(values if is_complete else self._by_name(inputs))

    def __call__(self, *inputs: object) -> list[Any]:
        """The outputs, in the graph's order, for inputs given in the graph's order."""
        if len(inputs) == len(self._names):
            return self._call(inputs)
        free = [name for name in self._names if name not in self._fixed]
        if len(inputs) != len(free):
            names = ", ".join(map(quoted, free)) or "none"
            raise UnspoolError(f"the model takes {len(free)} inputs ({names}), but {len(inputs)} were given")
        return self._call(self._by_name(dict(zip(free, inputs))))

    def reset(self) -> None:
        """Give the buffers that a PyTorch program changes the values that they were exported with."""

    def copy(self) -> Model:
        """A model with the same code and weights, and with buffers of its own, which start as these are now."""
        return Model(self._root, self._asked_threads)

    def _without_effects(self) -> Model:
        """The model as a function: one that changes nothing, and returns what would have changed."""
        return self

    def _in_place(self, pairs: tuple[tuple[str, str], ...]) -> Model:
        """The model, allowed to write each pair's output over its input. It then returns the input's own array."""
        if not self._takes_numbers or is_library(self._root.source.file):
            return self
        if (updater := self._updaters.get(pairs)) is None:
            if len(self._updaters) >= _MOST_UPDATERS:
                self._updaters.clear()
            updater = self._updaters[pairs] = Model(self._root.in_place(dict(pairs)), self._asked_threads)
        return updater

    def _by_name(self, inputs: Feed) -> list[object]:
        if not isinstance(inputs, Mapping):
            raise UnspoolError(f"run takes a dictionary of inputs by name, not {type(inputs).__name__}")
        require_known("input", inputs, self._names)
        given = {**self._fixed, **inputs}
        if missing := [info for info in self.inputs if info.name not in given and not info.optional]:
            raise UnspoolError("; ".join(f"input {quoted(info.name)} ({info}) is missing" for info in missing))
        return [given.get(name) for name in self._names]

    def _call(self, values: Sequence[Any]) -> list[Any]:
        shapes = []
        for value, dtype in zip(values, self._dtypes):
            if type(value) is not np.ndarray or value.dtype != dtype or ~value.flags.num & _CONTIGUOUS_AND_ALIGNED:
                return self._check_and_call(values)
            shapes.append(value.shape)
        call = self._routes.get(tuple(shapes))
        if call is None:
            if self._declared is not None and self._declared.admit(shapes):
                return self._serve_from(self._root, values)[1]
            return self._check_and_call(values)
        try:
            return call(values)
        except VariantNeeded:
            # Which checks run can depend on the values, so shapes that have passed before may still fail.
            return self._check_and_call(values)

    def _check_and_call(self, given: Sequence[object]) -> list[Value]:
        return self._serve(self._checked(given))[1]

    def _checked(self, given: Sequence[object]) -> list[Any]:
        values = [checked(value, info) for value, info in zip(given, self.inputs)]
        for name, value in zip(self._names, values):
            if name in self._fixed and fingerprint(value) != fingerprint(self._fixed[name]):
                raise UnspoolError(f"input {quoted(name)} differs from the value that the model was compiled for")
        return values

    def _serve(self, values: Sequence[Value]) -> tuple[Variant, list[Value]]:
        """The variant that can run these checked arguments, and its outputs."""
        return self._serve_from(self._root.serving(values), values)

    def _serve_from(self, variant: Variant, values: Sequence[Value]) -> tuple[Variant, list[Value]]:
        while True:
            try:
                return variant, self._call_variant(variant, values)
            except VariantNeeded as error:
                variant = _after_failure(variant, values, error)

    def _call_variant(self, variant: Variant, values: Sequence[Any]) -> list[Any]:
        outputs = variant.call(values)
        if self._takes_numbers and not variant.request.options.values:
            if len(self._routes) >= _MOST_ROUTES:
                self._routes.clear()
            self._routes[tuple(value.shape for value in values)] = variant.call
        return outputs

    def __reduce__(self) -> tuple[object, ...]:
        return pkgutil.resolve_name(_RESTORER), (states.state_of(self._root, self._asked_threads),)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(f"{quoted(v.name)}: {v}" for v in side) for side in (self.inputs, self.outputs))
        return f"<unspool.Model ({inputs}) -> ({outputs})>"


def _after_failure(variant: Variant, values: Sequence[Value], error: VariantNeeded) -> Variant:
    """The variant to try next, with another assumption, or with more of these sizes fixed."""
    try:
        following = variant.refuting(str(error)) or variant.for_sizes(values)
    except UnspoolError as cause:
        raise UnspoolError(f"{error}, but {cause}") from None
    if following is None:
        raise error
    return following
