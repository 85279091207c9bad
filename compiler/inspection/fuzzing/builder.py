"""Grows a graph node by node, running each node in ONNX Runtime at once.

So no shape rule is written here, and a node is kept only if it is valid at every size and its result is well defined.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from onnx import NodeProto, helper

from unspool.inspection.fuzzing.cases import Case, Dim, Value, is_fixed, make_model, names_read, reference_session
from unspool.inspection.fuzzing.old_forms import in_old_form, without_later_attributes
from unspool.inspection.fuzzing.scopes import Scope
from unspool.inspection.fuzzing.traits import BOOL, F32, F64, I8, I64, U8, is_float, on_quarters
from unspool.inspection.tolerance import OF_LARGEST, RELATIVE

Operand: TypeAlias = Value | np.ndarray | float | None
"""An array becomes a constant, and so does a number, with the type of the node's first value."""
Dims: TypeAlias = Sequence[Dim | int]

SIZES = (1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65)
OPSETS = (7, 9, 10, 11, 12, 13, 13, 14, 17, 17, 18, 18, 19, 20, 21, 22, 22, 23, 24)
_LONG_SIZES = (1, 127, 193, 256, 385, 1025, 1100, 2049, 2304, 4099)
"""For the schedules that cut a loop into blocks."""
_MOST_ELEMENTS = 150_000
_HIGHEST_RANK = 6
_LARGEST = 1e5
_OUTLIER = 1e4
_ROUNDING = 2e-6
"""The error that a shadow gains in each inexact node, relative to the largest magnitude."""
_ERRORS = 1009
"""How many such errors are drawn. It is a prime, so that they do not repeat from row to row."""

_EXACT_OPS = """
    Abs Compress Cast Ceil Clip Concat ConstantOfShape DepthToSpace DequantizeLinear Dropout Expand Flatten Floor Gather
    GatherElements GatherND GlobalMaxPool Identity Max MaxPool MaxUnpool Min Neg Pad ReduceMax ReduceMin Relu Reshape
    Round ScatterND Sign Slice SpaceToDepth Split Squeeze Tile TopK Transpose Trilu Unsqueeze Where
"""
_EXACT = set(_EXACT_OPS.split())
_EXACT_ON_QUARTERS = {"Add", "Sub", "Mul", "Sum", "ReduceSum", "CumSum", "MatMul"}
_QUANTIZING = {"QuantizeLinear", "QLinearConv", "QLinearMatMul"}


class Unsuitable(Exception):
    """The recipe does not suit the graph so far."""


def need(condition: object) -> None:
    if not condition:
        raise Unsuitable


def ints(*numbers: int) -> np.ndarray:
    return np.array(numbers, I64)


def _largest(array: np.ndarray) -> float:
    magnitudes = np.abs(array if array.dtype.kind == "f" else array.astype(F64))
    return float(np.max(magnitudes, where=np.isfinite(magnitudes), initial=0))


def _is_moderate(array: np.ndarray) -> bool:
    return array.size <= _MOST_ELEMENTS and array.ndim <= _HIGHEST_RANK and _largest(array) <= _LARGEST


def _stays_close(shadow: np.ndarray, array: np.ndarray) -> bool:
    """Within a quarter of the tolerance: what is more sensitive to rounding cannot tell right from wrong."""
    if shadow.shape != array.shape:
        return False
    return np.allclose(shadow, array, RELATIVE / 4, OF_LARGEST / 4 * _largest(array), equal_nan=True)


def _rounds(kind: str, floats: Sequence[Value]) -> bool:
    if kind in _EXACT_ON_QUARTERS:
        return not all(map(on_quarters, floats))
    return kind not in _EXACT


class Builder(random.Random):
    def __init__(self, seed: int, scope: Scope | None = None) -> None:
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.scope = scope
        self.opset = self.choice(OPSETS)
        self.runs = self.choice([1, 1, 2, 3])
        """At how many sets of sizes the graph is run."""
        if scope and scope.opset:
            self.opset = scope.opset
        is_static = scope is not None and not scope.has_open_sizes
        if is_static:
            self.runs = 1
        self.case = Case(self.opset, self.runs, declares_sizes=is_static)
        self.visible: list[Value] = []
        """The values that recipes may pick."""
        self.wanted: str | None = None
        """The op for which the running recipe was chosen."""
        self.has_specials = self.chance(0.15)
        self.has_quarters = self.chance(0.3)
        self.has_holes = self.chance(0.15)
        self.has_empty = self.runs > 1 and self.chance(0.3)
        self.float_type: np.dtype = F64 if self.chance(0.06) else F32
        self._errors = self.numbers.uniform(-_ROUNDING, _ROUNDING, _ERRORS).astype(F32)

    # Choices.

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def allows(self, kind: str) -> bool:
        return self.scope is None or kind in self.scope.ops

    def kind(self, *kinds: str) -> str:
        """One of these ops: the wanted one, or else any that is allowed."""
        if self.wanted in kinds:
            return self.wanted
        allowed = [kind for kind in kinds if self.allows(kind)]
        need(allowed)
        return self.choice(allowed)

    def axis(self, value: Value) -> int:
        return self.randrange(-value.rank, value.rank)

    def fixed(self, size: int) -> Dim:
        return (size,) * self.runs

    def dim(self, sizes: Sequence[int] = SIZES, varying: float = 0.4) -> Dim:
        found = [self.choice(sizes) for _ in range(self.runs)]
        if self.runs == 1 or not self.chance(varying):
            return self.fixed(found[0])
        if self.chance(0.6):
            found[-1] = min(sizes)
        if self.has_empty and self.chance(0.4):
            found[-1] = 0
        return tuple(found)

    def shape(self, rank: int) -> list[Dim]:
        if rank and self.chance(0.12):
            dims = [self.dim(SIZES[:12]) for _ in range(rank - 1)]
            long_axis = self.choice([rank - 1, self.randrange(rank)])
            dims.insert(long_axis, self.dim(_LONG_SIZES))
            return dims
        return [self.dim(SIZES if axis >= rank - 2 else SIZES[:9]) for axis in range(rank)]

    def array(self, shape: Sequence[int], dtype: np.dtype, scale: float = 1.0) -> np.ndarray:
        if dtype.kind != "f":
            low, high = {BOOL.name: (0, 2), I8.name: (-128, 128), U8.name: (0, 256)}.get(dtype.name, (-20, 21))
            return np.asarray(self.numbers.integers(low, high, shape), dtype)
        values = self.numbers.standard_normal(shape, F32) * scale
        if self.has_quarters and scale == 1:
            values = np.round(values * 4) / 4 + 0.0  # The sum turns -0 into 0.
        return np.asarray(values, dtype)

    # Inputs and constants.

    def add(
        self,
        arrays: list[np.ndarray],
        shadows: list[np.ndarray] | None = None,
        *,
        exact: bool = True,
        prefix: str = "v",
    ) -> Value:
        value = Value(f"{prefix}{len(self.case.values)}", arrays, shadows or arrays, exact)
        self.case.values[value.name] = value
        return value

    def constant(self, array: np.ndarray) -> Value:
        value = self.add([np.asarray(array)] * self.runs, prefix="k")
        value.constant = True
        return value

    def source(self, dims: Dims, draw: Callable[[Sequence[int], int], np.ndarray], constant: float = 0.5) -> Value:
        """A constant, by that chance, or an input. Its array for a shape and a run is `draw(shape, run)`."""
        axes = [self.fixed(dim) if isinstance(dim, int) else dim for dim in dims]
        shapes = [tuple(dim[run] for dim in axes) for run in range(self.runs)]
        need(max(map(math.prod, shapes)) <= _MOST_ELEMENTS)
        if is_fixed(*axes) and self.chance(constant):
            return self.constant(draw(shapes[0], 0))
        unnamed = frozenset(axis for axis in range(len(axes)) if self.runs > 1 and self.chance(0.05))
        value = self.add([np.asarray(draw(shape, run)) for run, shape in enumerate(shapes)])
        value.unnamed = unnamed
        return value

    def weights(self, dims: Dims, dtype: np.dtype, scale: float = 1.0, constant: float = 0.85) -> Value:
        return self.source(dims, lambda shape, _: self.array(shape, dtype, scale), constant)

    def input(self, dims: Dims, dtype: np.dtype) -> Value:
        value = self.weights(dims, dtype, constant=0)
        if dtype.kind == "f":
            for array in value.arrays:
                self._make_uneven(array)
        self.visible.append(value)
        return value

    def _make_uneven(self, array: np.ndarray) -> None:
        if self.has_specials and array.size > 3:
            for _ in range(self.randint(0, 2)):
                array.flat[self.randrange(array.size)] = self.choice([np.nan, np.inf, -np.inf])
        if self.has_holes and array.size:
            # Exact zeros at most positions of the last two axes, and sometimes one large element.
            array[...] = np.where(self.numbers.random(array.shape[-2:]) < 0.1, array, 0)
            if self.chance(0.5):
                array.flat[self.randrange(array.size)] = _OUTLIER

    # Operands.

    def pick(self, *conditions: Callable[[Value], bool]) -> Value:
        """A value that meets the conditions: mostly the newest, so that graphs grow deep."""
        order = self.visible[::-1] if self.chance(0.75) else self.sample(self.visible, len(self.visible))
        for value in order:
            if not value.steps and all(condition(value) for condition in conditions):
                return value
        raise Unsuitable

    def partner(self, x: Value, dtype: np.dtype | None = None) -> Value:
        """A value that broadcasts with `x`."""
        dtype = x.dtype if dtype is None else dtype
        one = self.fixed(1)

        def broadcasts(value: Value) -> bool:
            return all(a == b or one in (a, b) for a, b in zip(value.shape[::-1], x.shape[::-1]))

        fitting = [value for value in self.visible if value.dtype == dtype and broadcasts(value)]
        if len(fitting) > 1 and self.chance(0.6):
            return self.choice(fitting)
        first_axis = self.choice([0, 0, self.randint(0, x.rank)])
        dims = []
        for dim in x.shape[first_axis:]:
            if dim == one and self.chance(0.2):
                dims.append(self.dim(SIZES[:12]))
            elif self.chance(0.07):
                dims.append(tuple(self.choice([1, size]) for size in dim))
            else:
                dims.append(one if self.chance(0.35) else dim)
        return self.weights(dims, dtype) if self.chance(0.6) else self.input(dims, dtype)

    # Nodes.

    def op(self, kind: str, /, *operands: Operand, **attributes: object) -> Value:
        """Append a node that has one result."""
        return self.results(1, kind, *operands, **attributes)[0]

    def results(self, count: int, kind: str, /, *operands: Operand, **attributes: object) -> list[Value]:
        """Append a node that has so many results."""
        node = self._node(kind, operands, count, attributes)
        made = self._evaluate(node)
        if self.scope and kind in _QUANTIZING:
            made[0].steps = self.scope.steps
        self.case.nodes.append(node)
        return made

    def reduce(self, kind: str, x: Value, axes: Sequence[int], keepdims: int = 1) -> Value:
        return self.op(kind, x, ints(*axes), keepdims=keepdims)

    def commuted(self, kind: str, *operands: Operand) -> Value:
        return self.op(kind, *self.sample(operands, len(operands)))

    def judged(
        self, oracle: Callable[..., np.ndarray], kind: str, /, *operands: Operand, **attributes: object
    ) -> Value:
        """As `op`, where `oracle` gives the result. It gets the node's inputs, with floats as float64."""
        node = self._node(kind, operands, 1, attributes)
        read = [self.case.values[name] for name in node.input if name]
        arrays = []
        for run in range(self.runs):
            inputs = [x.arrays[run].astype(F64) if is_float(x) else x.arrays[run] for x in read]
            arrays.append(np.asarray(oracle(*inputs), read[0].dtype))
        shadows = [self._disturbed(array, _largest(array)) for array in arrays]
        self.case.nodes.append(node)
        value = self.add(arrays, shadows, exact=False)
        value.is_judged = True
        return value

    def _node(self, kind: str, operands: Sequence[Operand], results: int, attributes: dict[str, object]) -> NodeProto:
        need(self.allows(kind))
        given = [operand for operand in operands if isinstance(operand, Value)]
        need(not any(value.steps for value in given))

        def as_value(operand: Operand) -> Value | None:
            if operand is None or isinstance(operand, Value):
                return operand
            if isinstance(operand, np.ndarray):
                return self.constant(operand)
            return self.constant(np.array(operand, given[0].dtype))

        values = [as_value(operand) for operand in operands]
        while values[-1] is None:
            values.pop()
        values, attributes = in_old_form(kind, self.opset, values, attributes)
        if self.scope:
            # At a fixed opset, refusing the node would leave its op untested.
            attributes = without_later_attributes(kind, self.opset, attributes)
        inputs = [value.name if value else "" for value in values]
        outputs = [f"v{len(self.case.values) + position}" for position in range(results)]
        node = helper.make_node(kind, inputs, outputs)
        for name, attribute in sorted(attributes.items()):
            if attribute is not None:
                node.attribute.append(helper.make_attribute(name, attribute))
        return node

    def _evaluate(self, node: NodeProto) -> list[Value]:
        read = [self.case.values[name] for name in names_read(node)]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
        graph = helper.make_graph([node], "node", [value.with_rank() for value in read], outputs)
        try:
            session = reference_session(make_model(graph, self.opset))
            by_run = [session.run(None, {x.name: x.arrays[run] for x in read}) for run in range(self.runs)]
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise Unsuitable(str(error)) from None
        by_result = [list(arrays) for arrays in zip(*by_run)]
        for arrays in by_result:
            need(all(map(_is_moderate, arrays)))
            need(len({array.ndim for array in arrays}) == 1)

        floats = [value for value in read if value.dtype.kind == "f"]
        rounds = _rounds(node.op_type, floats)
        stays_exact = not rounds and all(value.exact for value in floats)
        if stays_exact or all(array.dtype.kind != "f" for array in by_run[0]):
            return [self.add(arrays) for arrays in by_result]

        shadows_by_run = []
        for run, arrays in enumerate(by_run):
            feed = {x.name: x.shadows[run] for x in read}
            if rounds:
                feed |= {x.name: self._disturbed(feed[x.name], feed[x.name]) for x in read if not x.constant}
            found = session.run(None, feed)
            if rounds:
                found = [self._disturbed(array, max(_largest(array), 0.1)) for array in found]
            need(all(map(_stays_close, found, arrays)))
            shadows_by_run.append(found)
        return [
            self.add(arrays, list(shadows), exact=arrays[0].dtype.kind != "f")
            for arrays, shadows in zip(by_result, zip(*shadows_by_run))
        ]

    @np.errstate(invalid="ignore")
    def _disturbed(self, array: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
        if array.dtype.kind != "f":
            return array
        errors = np.resize(np.roll(self._errors, self.randrange(_ERRORS)), array.shape)
        return np.where(np.isfinite(array), array + errors * scale, array).astype(array.dtype)
