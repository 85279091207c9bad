"""Chooses the layers that can be narrow within a tolerance.

One compilation of the model has both forms of each layer, and an input that switches between them. A layer's error is
measured with that layer alone narrow. The layers are then taken in the order of their error for what they gain, for as
long as the error of all of them together is within the tolerance, on samples that were not calibrated on.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from onnx import ModelProto, TensorProto, helper

from unspool.api.compiling import compile
from unspool.api.model import Model
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import UnspoolError
from unspool.options import Progress
from unspool.quantization.forms import Form, with_forms
from unspool.quantization.graph import Graph
from unspool.runtime.values import Feed

_MARGIN = 0.9
"""Of the tolerance. The rest is for the inputs that the samples do not show."""
_RANKING_SAMPLES = 2
"""They only put the layers in order, and each costs a run for every layer."""


class Judge:
    """Measures how far a model's outputs are from those of the model in floats."""

    def __init__(self, floats: Model, samples: Sequence[Feed]) -> None:
        self._samples = samples
        self._expected = [floats.run(sample) for sample in samples]
        self._positions = [
            at for at, y in enumerate(self._expected[0]) if isinstance(y, np.ndarray) and y.dtype.kind == "f"
        ]

    @property
    def can_judge(self) -> bool:
        return bool(self._positions)

    def error(self, model: Model, more_inputs: Feed | None = None) -> float:
        """The root mean square of an output's error, as a share of its own. The worst output counts."""
        found = [model.run({**sample, **(more_inputs or {})}) for sample in self._samples]
        return max(_relative([ys[at] for ys in found], [ys[at] for ys in self._expected]) for at in self._positions)


def _relative(found: Sequence[Array], expected: Sequence[Array]) -> float:
    if [y.shape for y in found] != [y.shape for y in expected]:
        return math.inf
    ours, theirs = (np.concatenate([np.ravel(y) for y in side]).astype(np.float64) for side in (found, expected))
    counted = np.isfinite(theirs)
    error = np.linalg.norm(ours[counted] - theirs[counted]) / (np.linalg.norm(theirs[counted]) or 1)
    return float(np.nan_to_num(error, nan=math.inf))


def _switchable(model: ModelProto, forms: Sequence[Form]) -> tuple[ModelProto, str]:
    """The model, and the name of its further input, which says of each form whether to use it."""
    graph = Graph(model)
    switches = graph.fresh("switches")
    numbers = {form.layer.position: number for number, form in enumerate(forms)}
    for position, node in enumerate(model.graph.node):
        if position not in numbers:
            graph.keep(node)
            continue
        name = node.output[0]
        wide = graph.keep(node, output=graph.fresh(name))
        narrow = graph.keep(node, forms[numbers[position]].operands(graph, node.input[0]), graph.fresh(name))
        is_narrow = graph.add("Gather", [switches, graph.constant("number", np.int64(numbers[position]))])
        graph.add("Where", [is_narrow, narrow, wide], name)
    both = graph.finish()
    both.graph.input.append(helper.make_tensor_value_info(switches, TensorProto.BOOL, [len(forms)]))
    return both, switches


def within(
    tolerance: float,
    model: ModelProto,
    forms: Sequence[Form],
    unseen: Sequence[Feed],
    progress: Progress,
) -> tuple[ModelProto, list[Form], float]:
    """The model with the chosen forms, those forms, and its error on the `unseen` samples."""
    floats = compile(model, cache=False)
    judge = Judge(floats, unseen)
    if not judge.can_judge:
        raise UnspoolError("a tolerance is an error of the outputs that are floats, and the model has none")
    both, switches = _switchable(model, forms)
    simulated = compile(both, cache=False)

    def error_with(numbers: Sequence[int], judge: Judge) -> float:
        return judge.error(simulated, {switches: np.isin(np.arange(len(forms)), numbers)})

    ranking = Judge(floats, unseen[:_RANKING_SAMPLES])
    errors = []
    for number in range(len(forms)):
        progress(f"the error of layer {number + 1} of {len(forms)}")
        errors.append(error_with([number], ranking))
    # Errors of different layers are unrelated, so it is their squares that add up.
    order = sorted(
        range(len(forms)), key=lambda number: (errors[number] > tolerance, errors[number] ** 2 / forms[number].gain)
    )

    progress("choosing layers")
    allowed = _MARGIN * tolerance
    count = bisect_right(range(1, len(forms) + 1), allowed, key=lambda count: error_with(order[:count], judge))
    while count:
        progress(f"checking the model with {count} narrow layers")
        chosen = [forms[number] for number in order[:count]]
        narrow = with_forms(Graph(model), chosen)
        if (error := judge.error(compile(narrow, cache=False))) <= tolerance:
            return narrow, chosen, error
        count = count * 3 // 4
    best = min(errors)
    raise UnspoolError(
        f"no layer can be quantised within a tolerance of {tolerance:g}: the best one alone has an error of {best:.2g}"
    )
