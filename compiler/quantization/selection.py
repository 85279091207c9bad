"""Chooses a form for each layer: the fastest mix whose error is within a tolerance.

One compilation of the model has each layer both in floats and in its first form, and an input that switches between
them. That shows the error which each layer makes alone, and its other forms' errors follow from their noise. The
squares of different layers' errors add up. Within a budget for that sum, layers are narrowed in the order of the time
that they save for their error. The finished model's error, on samples that were not calibrated on, corrects the budget.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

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
_DEVIATIONS = 2.5
_FEWEST_NUMBERS = 8
"""Fewer may all be near 0 by chance, so their error is a share of their size over all the samples."""
_FAR = 1e30
"""The error of an output that has a NaN, or another shape."""
_GOOD_ENOUGH = 0.85
"""Of the tolerance. Coming closer would cost another compilation, and gain a few percent."""
_TRIES = 4
_RANKING_NUMBERS = 500
"""So many numbers of the outputs put the layers in order well enough. Each sample costs a run for every layer."""


class Option(NamedTuple):
    form: Form
    saving: float
    """Beside float32, in time or in bytes."""


class _Choice(NamedTuple):
    form: Form | None
    saving: float
    squared_error: float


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

    @property
    def fewest_numbers(self) -> int:
        """In an output of floats, for one sample."""
        return min(np.size(self._expected[0][at]) for at in self._positions)

    def error(self, model: Model, more_inputs: Feed | None = None) -> float:
        """The root mean square of an output's error, as a share of its own. The worst output counts."""
        return _pooled(self.errors(model, more_inputs))

    def errors(self, model: Model, more_inputs: Feed | None = None) -> Array:
        """[outputs, samples]"""
        found = [model.run({**sample, **(more_inputs or {})}) for sample in self._samples]
        each = (_relative([ys[at] for ys in found], [ys[at] for ys in self._expected]) for at in self._positions)
        return np.array(list(each))


def _pooled(errors: Array) -> float:
    return float(np.sqrt(np.square(errors).mean(1)).max())


def _relative(found: Sequence[Array], expected: Sequence[Array]) -> Array:
    distances, sizes = [], []
    for ours, theirs in zip(found, expected):
        counted = np.isfinite(theirs)
        wanted = theirs[counted].astype(np.float64)
        distances.append(np.linalg.norm(ours[counted] - wanted) if ours.shape == theirs.shape else _FAR)
        sizes.append(np.linalg.norm(wanted))
    typical = np.sqrt(np.square(sizes).mean()) or 1
    own = [size if size and y.size >= _FEWEST_NUMBERS else typical for size, y in zip(sizes, expected)]
    return np.fmin(np.array(distances) / np.array(own), _FAR)


def _on_other_inputs(unseen: Array, calibrated: Array) -> float:
    """An error that few other inputs will exceed. The more it differs from sample to sample, the larger it is."""
    errors = np.concatenate([unseen, calibrated], 1)
    return max(_pooled(unseen) / _MARGIN, float((errors.mean(1) + _DEVIATIONS * errors.std(1, ddof=1)).max()))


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
        narrow = forms[numbers[position]].add_to(graph, graph.fresh(name))
        is_narrow = graph.add("Gather", [switches, graph.constant("number", np.int64(numbers[position]))])
        graph.add("Where", [is_narrow, narrow, wide], name)
    both = graph.finish()
    both.graph.input.append(helper.make_tensor_value_info(switches, TensorProto.BOOL, [len(forms)]))
    return both, switches


def _choices(
    model: ModelProto, options: Sequence[Sequence[Option]], judge: Judge, progress: Progress
) -> list[list[_Choice]]:
    """For each layer: its options, with the error that each would make alone."""
    both, switches = _switchable(model, [first.form for first, *_ in options])
    simulated = compile(both, cache=False)
    choices = []
    for number, own in enumerate(options):
        progress(f"the error of layer {number + 1} of {len(options)}")
        error = judge.error(simulated, {switches: np.arange(len(options)) == number})
        sensitivity = error**2 / (own[0].form.noise or 1)
        choices.append([_Choice(form, saving, sensitivity * form.noise) for form, saving in own if saving > 0])
    return choices


def _within_budget(choices: Sequence[Sequence[_Choice]], budget: float) -> list[_Choice]:
    """Step by step, the layer that saves most for the error which it adds takes a faster form."""
    chosen = [_Choice(None, 0, 0)] * len(choices)
    while True:
        steps = [
            ((added / (choice.saving - now.saving), number), added, choice)
            for number, now in enumerate(chosen)
            for choice in choices[number]
            if choice.saving > now.saving and (added := choice.squared_error - now.squared_error) <= budget
        ]
        if not steps:
            return chosen
        (_, number), added, choice = min(steps, key=lambda step: step[0])
        chosen[number] = choice
        budget -= added


class Selection(NamedTuple):
    model: ModelProto
    forms: list[Form]
    error: float


def within(
    tolerance: float,
    model: ModelProto,
    options: Sequence[Sequence[Option]],
    samples: tuple[Sequence[Feed], Sequence[Feed]],
    progress: Progress,
) -> Selection:
    """`options` has those of one layer after another. The first `samples` were calibrated on, and the others not."""
    calibrated, unseen = samples
    floats = compile(model, cache=False)
    judge = Judge(floats, unseen)
    if not judge.can_judge:
        raise UnspoolError("a tolerance is an error of the outputs that are floats, and the model has none")
    ranking = Judge(floats, unseen[: math.ceil(_RANKING_NUMBERS / max(judge.fewest_numbers, 1))])
    choices = _choices(model, options, ranking, progress)

    second_judge = Judge(floats, calibrated)
    least = min(choice.squared_error for own in choices for choice in own)
    budget = max((_MARGIN**2 * tolerance) ** 2, least)  # An estimate alone is no reason to refuse.
    passed: dict[float, Selection] = {}
    """By what each saves."""
    for attempt in itertools.count(1):
        chosen = _within_budget(choices, budget)
        saving = sum(choice.saving for choice in chosen)
        if saving <= max(passed, default=0):
            break
        forms = [choice.form for choice in chosen if choice.form]
        progress(f"checking the model with {len(forms)} narrow layers")
        narrow = with_forms(Graph(model), forms)
        compiled = compile(narrow, cache=False)
        errors = judge.errors(compiled)
        error = _on_other_inputs(errors, second_judge.errors(compiled))
        share = error / tolerance
        if share <= 1:
            passed[saving] = Selection(narrow, forms, _pooled(errors))
        if _GOOD_ENOUGH <= share <= 1 or (passed and attempt >= _TRIES):
            break
        # The next aim is a little short, and shorter with each miss.
        correction = _MARGIN**attempt / min(max(share, 1 / 4), 4) ** 2
        budget = sum(choice.squared_error for choice in chosen) * correction or -1
    if not passed:
        raise UnspoolError(
            f"no layer can be quantised within a tolerance of {tolerance:g}: the safest may be off by {error:.2g}"
        )
    return passed[max(passed)]
