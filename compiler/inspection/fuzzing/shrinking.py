"""Cuts a failing graph down, and prints it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import onnx

from unspool.inspection.fuzzing.cases import Case, Value, names_made

_LONGEST_PRINTED = 12


def _is_same_in_every_run(value: Value) -> bool:
    return all(np.array_equal(array, value.arrays[0]) for array in value.arrays[1:])


def _in_one_run(case: Case, run: int) -> Case:
    values = {name: replace(v, arrays=[v.arrays[run]], unnamed=frozenset()) for name, v in case.values.items()}
    return replace(case, runs=1, values=values)


def _smaller(case: Case) -> Iterator[tuple[str, Case]]:
    """Each with a name for the step that leads to it."""
    nodes = case.live_nodes()
    for name in names_made(nodes):
        if [name] != case.outputs:
            yield f"only {name}", replace(case, outputs=[name])
    if len(case.outputs) > 2:
        for name in case.outputs:
            yield f"not {name}", replace(case, outputs=[other for other in case.outputs if other != name])
    for node in reversed(nodes):
        if set(node.output) & set(case.outputs):
            continue
        # What the node made becomes an input, with the values that it had.
        without = replace(case, nodes=[other for other in nodes if other is not node])
        yield f"cut {node.output}", without
        # A back end may take weights and lists of sizes only as constants.
        made = [case.values[name] for name in node.output]
        if all(map(_is_same_in_every_run, made)):
            constants = {value.name: replace(value, constant=True) for value in made}
            yield f"fold {node.output}", replace(without, values=case.values | constants)
    if case.runs > 1:
        for run in range(case.runs):
            yield f"run {run}", _in_one_run(case, run)


def shrink(case: Case, fails: Callable[[Case], bool]) -> Case:
    """A case with fewer outputs, nodes and runs for which `fails` still holds. Each step is tried once."""
    tried = set()
    while True:
        for step, smaller in _smaller(case):
            if step in tried:
                continue
            tried.add(step)
            if fails(smaller):
                case = smaller
                break
        else:
            return case


def printed(case: Case) -> str:
    """ONNX's text syntax, without the numbers of large constants."""
    model = case.model()
    for tensor in model.graph.initializer:
        if onnx.numpy_helper.to_array(tensor).size > _LONGEST_PRINTED:
            tensor.ClearField("raw_data")
    return onnx.printer.to_text(model)
