"""Constant weights, rewritten into the form in which a schedule reads them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from concurrent.futures import Executor, Future
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.ir import Attribute, SSAValue

from unspool.dialects.core import elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import require
from unspool.dialects.kernel import FusedOp
from unspool.passes.builders.storage import holds
from unspool.passes.kernels.stored import outer_value
from unspool.passes.schedules.cpu.tiles import spills
from unspool.passes.schedules.cpu.tiles.panels import Panels, pack, pack_codes, pack_scales, parameters_of, weights_of
from unspool.passes.schedules.cpu.winograd.accuracy import filter_norms
from unspool.passes.schedules.cpu.winograd.convolution import Convolution, transformed
from unspool.passes.schedules.cpu.winograd.transforms import VARIANTS


class Form(Enum):
    PACKED = auto()
    SCALES = auto()
    SPILLS = auto()
    PLACES = auto()
    """Of the spills."""
    TRANSFORMED = auto()
    """The points of Winograd's method."""
    NORMS = auto()
    """Of its filters, which bound its error."""


_SPILLING = {Form.PACKED: spills.pack_fitting, Form.SPILLS: spills.pack_spills, Form.PLACES: spills.pack_places}


class Weights(NamedTuple):
    """Names a tensor that is made from a kernel's weights."""

    op: FusedOp
    form: Form


class Constants:
    """NumPy rewrites the weights on another thread, while this one emits functions. Equal work is done once."""

    def __init__(self, worker: Executor) -> None:
        self._worker = worker
        self._started: dict[Hashable, Future[Array]] = {}
        self._arrays: dict[Weights, Future[Array]] = {}

    def start_packing(self, op: FusedOp, panels: Panels) -> None:
        packing = panels.packing
        unpacked = panels.unpacked(_own_weights(op, panels))
        if packing.spills:
            for form, rewrite in _SPILLING.items():
                self._start(Weights(op, form), panels, unpacked, rewrite, (packing.width, packing.spills))
            return
        if not panels.is_scaled:
            settings = len(panels.product.batch), packing.width, packing.group, panels.dtype
            self._start(Weights(op, Form.PACKED), panels, unpacked, pack, settings)
            return
        self._start(Weights(op, Form.PACKED), panels, unpacked, pack_codes, (packing.width, packing.group, panels.bias))
        parameters = list(map(panels.unpacked, parameters_of(op, panels.product), panels.product.parameters))
        scales = self._worker.submit(pack_scales, parameters, packing.width, panels.scales_dtype)
        self._arrays[Weights(op, Form.SCALES)] = scales

    def start_transforming(self, op: FusedOp, convolution: Convolution, outputs: int) -> None:
        filters = convolution.filters(_own_weights(op, convolution.panels))
        settings = VARIANTS[outputs], convolution.width
        self._start(Weights(op, Form.TRANSFORMED), convolution.panels, filters, transformed, settings)
        if not convolution.is_exact:
            self._start(Weights(op, Form.NORMS), convolution.panels, filters, filter_norms, (convolution.width,))

    def _start(
        self, name: Weights, panels: Panels, view: Array, rewrite: Callable[..., Array], settings: tuple[Hashable, ...]
    ) -> None:
        constant = outer_value(name.op, panels.product.weights_tensor)
        key = constant, view.shape, view.strides, rewrite, settings
        if key not in self._started:
            self._started[key] = self._worker.submit(rewrite, view, *settings)
        self._arrays[name] = self._started[key]

    def value(self, name: Weights, of_type: Attribute) -> SSAValue:
        """A constant in the function that is being built."""
        array = self._arrays[name]
        return current().shared((array, of_type), partial(_constant, array, of_type))


def _constant(array: Future[Array], of_type: Attribute) -> SSAValue:
    return current().value(arith.ConstantOp, (), of_type, value=elements.dense(array.result(), of_type))


def _own_weights(op: FusedOp, panels: Panels) -> Array:
    weights = weights_of(op, panels.product)
    assert weights is not None
    return weights


def require_values_fit(op: FusedOp, panels: Panels) -> None:
    """A false claim would make sums saturate, or weights lose digits."""
    packing = panels.packing
    if packing.pairs_fit:
        spills.require_room(panels, weights_of(op, panels.product))
    if packing.storage and not panels.is_rounded:
        require(holds(packing.storage, _own_weights(op, panels)), f"its weights do not fit in {packing.storage}")
    if packing.scales:
        fits = panels.is_scaled and all(holds(packing.scales, found) for found in parameters_of(op, panels.product))
        require(fits, f"it has no scales that fit in {packing.scales}")
