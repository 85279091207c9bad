"""`quantize`."""

from __future__ import annotations

import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from onnx import ModelProto

from unspool.api.compiling import compile
from unspool.api.optimizer import load_onnx_stage, optimize
from unspool.dialects import onnx
from unspool.dialects.core.errors import UnspoolError
from unspool.frontends.model_files import ModelLike
from unspool.options import Progress
from unspool.quantization import options, selection
from unspool.quantization.calibration import Statistics, measure
from unspool.quantization.forms import Bytes, Form, with_forms
from unspool.quantization.graph import Graph
from unspool.quantization.integers import in_integers
from unspool.quantization.layers import Layer, find_layers
from unspool.quantization.tokens import random_tokens
from unspool.quantization.weights import BLOCKS, narrow_weights, with_narrow_tables
from unspool.runtime.values import Feed

LEAST_SAMPLES = 2
LEAST_SAMPLES_FOR_A_TOLERANCE = 4
"""Half of them are kept for measuring the error."""

_OPSET_OF_AXES = 13
_OPSET_OF_BLOCKS = 21
"""It is that of int16 too."""


class Quantized(NamedTuple):
    model: ModelProto
    narrow: Counter[str]
    """How many layers have each form."""
    wide: list[str]
    """The names of those that are left in float32."""
    error: float | None = None
    """The relative RMS error of the outputs, if there were samples. With a tolerance, these were not calibrated on."""


def _require_valid(bits: int, samples: Sequence[Feed] | None, tolerance: float | None) -> None:
    if bits not in BLOCKS:
        raise UnspoolError(f"bits must be 8 or 4, not {bits!r}")
    if tolerance is not None and not (isinstance(tolerance, numbers.Real) and 0 < tolerance < 1):
        raise UnspoolError(f"a tolerance is a share between 0 and 1, such as 0.02, not {tolerance!r}")
    if samples is not None and not all(isinstance(sample, Mapping) for sample in samples):
        raise UnspoolError("samples is a list, with a dictionary of inputs by name for each")
    if tolerance is not None and len(samples or ()) < LEAST_SAMPLES_FOR_A_TOLERANCE:
        raise UnspoolError(
            f"a tolerance needs at least {LEAST_SAMPLES_FOR_A_TOLERANCE} samples, half to measure the error on, "
            f"and there are {len(samples or ())}"
        )
    if samples is not None and len(samples) < LEAST_SAMPLES:
        raise UnspoolError(f"calibration needs at least {LEAST_SAMPLES} samples, and there are {len(samples)}")


def _require_unseen(calibrated: Sequence[Feed], unseen: Sequence[Feed]) -> None:
    def is_repeated(sample: Feed) -> bool:
        return any(
            all(np.array_equal(np.asarray(x), np.asarray(other.get(name))) for name, x in sample.items())
            for other in calibrated
        )

    if all(map(is_repeated, unseen)):
        raise UnspoolError("the samples repeat one another, so none is left to measure the error on")


def _inputs(model: ModelProto, layers: Sequence[Layer], samples: Sequence[Feed]) -> dict[Layer, Statistics]:
    measured = measure(model, ((layer.node.input[0], layer.channel_axis) for layer in layers), samples)
    return {layer: measured[layer.node.input[0], layer.channel_axis] for layer in layers}


def _on_random_tokens(graph: Graph, layers: Sequence[Layer], progress: Progress) -> dict[Layer, Statistics]:
    """A language model stirs much the same channels whatever it reads. Other models get no statistics."""
    sample = random_tokens(graph)
    if sample is None:
        return {}
    progress("running the model on random tokens")
    try:
        return _inputs(graph.model, layers, [sample])
    except UnspoolError:
        return {}  # The model needs more of its inputs than their types tell.


def _counted(forms: Sequence[Form]) -> Counter[str]:
    return Counter(form.name for form in forms)


def quantized(
    source: ModelLike, bits: int, samples: Sequence[Feed] | None, tolerance: float | None, progress: Progress
) -> Quantized:
    _require_valid(bits, samples, tolerance)
    progress("optimising")
    module = load_onnx_stage(source)
    needed = _OPSET_OF_AXES if samples is not None and bits == 8 and tolerance is None else _OPSET_OF_BLOCKS
    model = optimize(module, opset=max(onnx.opsets(module)[""], needed))
    graph = Graph(model)
    layers = find_layers(graph, untie=tolerance is not None if bits == 8 else tolerance is None)
    if not layers:
        raise UnspoolError("the model has no Conv, Gemm or MatMul with constant weights of float32 to quantise")

    if samples is None:
        probed = _on_random_tokens(graph, layers, progress) if bits == 4 else {}
        progress("rounding the weights")
        forms: Sequence[Form] = narrow_weights(layers, bits, probed)
        return Quantized(with_narrow_tables(with_forms(graph, forms)), _counted(forms), [])

    progress("calibrating")
    if tolerance is not None:
        calibrated = samples[::2]
        unseen = samples[1::2]
        _require_unseen(calibrated, unseen)
        inputs = _inputs(model, layers, calibrated)
        offered = options.for_size(inputs) if bits == 4 else options.for_speed(inputs, len(calibrated))
        narrow, forms, error = selection.within(tolerance, model, offered, (calibrated, unseen), progress)
        chosen = {form.layer for form in forms}
        wide = [layer.name for layer in layers if layer not in chosen]
        return Quantized(narrow, _counted(forms), wide, error)

    if bits == 4:
        forms = narrow_weights(layers, bits, _inputs(model, layers, samples))
        narrow, counts = with_narrow_tables(with_forms(graph, forms)), _counted(forms)
    else:
        narrow, counts = in_integers(model, samples), Counter({Bytes.name: len(layers)})
    progress("measuring the error")
    judge = selection.Judge(compile(model, cache=False), samples)
    return Quantized(narrow, counts, [], judge.error(compile(narrow, cache=False)) if judge.can_judge else None)


def quantize(
    source: ModelLike, bits: int = 8, samples: Iterable[Feed] | None = None, tolerance: float | None = None
) -> ModelProto:
    """A standard ONNX model that computes nearly what `source` does, with smaller weights or with integers.

    Without `samples`, the weights are stored in 8 or 4 `bits`. With 4, the inputs of products are rounded to bytes.
    With samples, each a dictionary of inputs, 8 bits make the arithmetic integer too. With a `tolerance`, each layer
    gets the type that makes the model fastest on this processor, while the relative RMS error of the outputs stays
    within it on the half of the samples that is not calibrated on.
    """
    listed = None if samples is None else list(samples)
    return quantized(source, bits, listed, tolerance, lambda _: None).model
