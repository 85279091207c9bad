"""A case of each `torch` op that folds, with seeded values for its operands."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

import unspool
from unspool.dialects import torch
from unspool.dialects.core.elements import is_float
from unspool.dialects.core.errors import Refusal
from unspool.passes.functions.decompositions import DECOMPOSITIONS

EXAMPLES = Path(__file__).parents[1] / "dialects" / "reference_examples.mlir"
FOLDING = [
    found.name
    for found in torch.DEFINITIONS.values()
    if found.op in torch.TORCH.operations and (found.fold or found in DECOMPOSITIONS)
]
OPEN_SIZE = 4
"""What the examples' `%n` stands for: a fold needs every size."""
EDGES = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, np.inf, -np.inf, np.nan]
ELEMENTWISE_TYPES = [np.float32, np.float16, np.int8, np.uint8, np.int64, np.bool_]
ELEMENTWISE_LENGTH = 67
"""Whole vectors and a rest, on every target."""
INDEX_LIMITS = {
    "index": 4,
    "nms_by_score": 10,
    "max_unpool": 9,
    "max_unpool1d": 8,
    "max_unpool2d": 225,
    "max_unpool3d": 64,
}
"""Above the greatest index, or count, that the op's example can take."""


class Case(NamedTuple):
    definition: torch.Definition
    arguments: dict
    """Its tensors have only a type and a shape."""
    result_count: int = 1

    @property
    def operands(self):
        return list(self.definition.tensors(self.arguments))

    def applied_to(self, tensors):
        """Its results from the current builder, with these tensors for its operands."""
        given = iter(tensors)
        arguments = dict(self.arguments)
        for operand in self.definition.operands:
            declared = arguments[operand.name]
            if isinstance(declared, list):
                arguments[operand.name] = [next(given) for _ in declared]
            elif declared is not None:
                arguments[operand.name] = next(given)
        return torch.builder().apply(self.definition, arguments)


def is_elementwise(definition):
    return definition.rule.__module__.endswith("pointwise") and not definition.attributes and definition != torch.where


def examples(open_size):
    for op in unspool.parse_mlir(EXAMPLES.read_text(), EXAMPLES.name).walk():
        if isinstance(op, torch.TorchOp) and op.definition.name in FOLDING:
            yield Case(op.definition, op.arguments(torch.from_type, lambda _: open_size), len(op.results))


def elementwise_cases():
    """Each op on single elements, in each of the types that its rule accepts."""
    for definition in filter(is_elementwise, map(torch.DEFINITIONS.get, FOLDING)):
        for dtype in map(np.dtype, ELEMENTWISE_TYPES):
            arguments = {operand.name: torch.Tensor(dtype, [ELEMENTWISE_LENGTH]) for operand in definition.operands}
            with suppress(Refusal), torch.Tracer():
                definition.rule(**arguments)
                yield Case(definition, arguments)


def drawn(case, x, random):
    """Values for an operand. A division by zero has no fold, unless it is the quotient of floats."""
    values = any_values(case, x, random)
    name = case.definition.name
    has_no_zeros = name == "fmod" or (name == "div" and not is_float(x.dtype))
    return np.where(values == 0, 1, values) if has_no_zeros else values


def any_values(case, x, random):
    """Indices are in range, and what must be positive is."""
    name = case.definition.name
    if x.dtype == bool:
        return np.asarray(random.random(x.shape) < 0.5)
    if is_float(x.dtype) and is_elementwise(case.definition):
        return np.where(random.random(x.shape) < 0.4, random.choice(EDGES, x.shape), random.normal(0, 2, x.shape))
    if is_float(x.dtype):
        if name == "nms_by_score" and not x.rank:
            return random.uniform(-0.1, 0.3)  # The threshold is a share of an area.
        if "quantize" in name and x.rank < 2:
            return random.uniform(0.002, 0.01, x.shape)  # With larger scales, nearly every result would saturate.
        return random.uniform(0.1, 200, x.shape) if name in ("to", "batch_norm") else random.normal(0, 1, x.shape)
    if x.dtype == np.int64 and not is_elementwise(case.definition):
        return random.integers(0, INDEX_LIMITS.get(name, 2), x.shape)
    limits = np.iinfo(x.dtype)
    small = random.integers(max(limits.min, -9), 10, x.shape)
    any_size = random.integers(limits.min, limits.max, x.shape, endpoint=True)
    return np.where(random.random(x.shape) < 0.5, small, any_size)


def all_cases(open_size):
    return [*examples(open_size), *elementwise_cases()]
