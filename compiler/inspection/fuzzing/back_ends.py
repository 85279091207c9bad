"""Random graphs through someone's back end."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from onnx import ModelProto

from unspool.dialects.core.errors import Refusal, UnspoolError
from unspool.inspection.fuzzing.campaign import Finding, shrunk
from unspool.inspection.fuzzing.cases import Feed
from unspool.inspection.fuzzing.comparing import NO_REFERENCE, Declined, Failure, Run, compare
from unspool.inspection.fuzzing.generator import generate_within
from unspool.inspection.fuzzing.scopes import Scope
from unspool.inspection.fuzzing.worker import Worker

Loader: TypeAlias = Callable[[], Callable[[ModelProto], Callable[..., object]]]
"""It returns the back end. Only the worker calls it, so it must be one that can be pickled."""


def _prepared(load: Loader, model: ModelProto) -> Run:
    back_end = load()
    try:
        function = back_end(model)
    except UnspoolError as error:
        raise Declined(str(error)) from None
    if not callable(function):
        raise TypeError(f"a back end must return a function, not {type(function).__name__}")

    def run(feed: Feed) -> list[np.ndarray]:
        try:
            returned = function(*(array.copy() for array in feed.values()))
        except Refusal as refusal:  # An interpreter meets a node only now.
            raise Declined(str(refusal)) from None
        results = returned if isinstance(returned, list | tuple) else [returned]
        return [np.asarray(result) for result in results]

    return run


class BackEndTester:
    """Tries the graph of one seed after another, and counts the outcomes."""

    def __init__(self, name: str, load: Loader, scope: Scope, seconds: int) -> None:
        self.passed = 0
        self.failed = 0
        self.declined: Counter[str] = Counter()
        """By the back end's reason."""
        self.skipped: Counter[str] = Counter()
        """The seeds for which the back end got no graph, by the reason."""
        self.judged_ops: set[str] = set()
        self._impossible_ops: set[str] = set()
        self._name = name
        self._scope = scope
        self._trial = partial(compare, prepare=partial(_prepared, load))
        # A back end may keep every core busy, so the clock decides.
        self._worker = Worker(load, processor_seconds=seconds * (os.cpu_count() or 1) * 2, wall_seconds=seconds)

    def examine(self, seed: int) -> Finding | None:
        op = self._scope.first_op(seed)
        case = None if op in self._impossible_ops else self._worker.call(generate_within, self._scope, seed)
        if case is None:
            self._impossible_ops.add(op)  # Finding that out takes seconds.
            self.skipped[f"no graph can be made with {op} at this opset"] += 1
            return None
        if isinstance(case, Failure):
            self.skipped[f"making the graph of seed {seed} failed ({case.kind})"] += 1
            return None
        outcome = self._worker.call(self._trial, case)
        if isinstance(outcome, Declined):
            self.declined[str(outcome)] += 1
            return None
        if outcome and outcome.kind == NO_REFERENCE:
            self.skipped["ONNX Runtime cannot run the graph"] += 1
            return None
        self.judged_ops.update(node.op_type for node in case.live_nodes())
        if outcome is None:
            self.passed += 1
            return None
        self.failed += 1
        return shrunk(self._worker, self._trial, Finding(seed, self._name, outcome, case))

    def close(self) -> None:
        self._worker.close()
