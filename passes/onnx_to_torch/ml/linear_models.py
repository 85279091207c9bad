"""Linear models and support vector machines."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT32, FLOAT64, INT32, Array
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Ints, Step, Tensor
from unspool.passes.functions.conditions import truth
from unspool.passes.functions.linear_algebra import squared_distances
from unspool.passes.onnx_to_torch.ml import lowers
from unspool.passes.onnx_to_torch.ml.scores import (
    as_matrix,
    best_label,
    class_labels,
    float_matrix,
    for_both_classes,
    label_at,
    transformed,
)

Floats = Sequence[float]
_LEAST_PROBABILITY = 1e-7
_MOST_ROUNDS = 100
_TOLERANCE = 0.005
"""These three are libsvm's. The rounds stop long before they converge, so they are part of the result."""


def _linear(x: Tensor, coefficients: Floats, outputs: int, intercepts: Floats | None) -> Tensor:
    y = as_matrix(x).to(FLOAT32) @ torch.constant(float_matrix(coefficients, outputs, "coefficients")).T
    return (y + torch.constant(intercepts, FLOAT32)).reshape(*y.shape) if intercepts else y


@lowers("LinearRegressor")
def linear_regressor(
    x: Tensor, *, coefficients: Floats, intercepts: Floats, targets: int, post_transform: str
) -> Tensor:
    return transformed(_linear(x, coefficients, targets, intercepts), post_transform)


@lowers("LinearClassifier")
def linear_classifier(
    x: Tensor,
    *,
    coefficients: Floats,
    intercepts: Floats = (),
    classlabels_ints: Ints,
    classlabels_strings: Sequence[str],
    multi_class: int,
    post_transform: str,
) -> list[Tensor]:
    labels = class_labels(classlabels_strings, classlabels_ints)
    scores = _linear(x, coefficients, len(intercepts) or len(labels), intercepts)
    if (scores.shape[1], len(labels)) == (1, 2):
        return [label_at(labels, scores > 0), for_both_classes(scores, post_transform, is_margin=False)]
    return [best_label(labels, scores), transformed(scores, post_transform)]


def _kernel(x: Tensor, vectors: Array, kind: str, parameters: Floats | None) -> Tensor:
    """In float64: the coefficients that it is then weighted by are large, and cancel."""
    validate(kind in ("LINEAR", "POLY", "RBF", "SIGMOID"), f"{quoted(kind)} is no kernel_type")
    validate(not parameters or len(parameters) == 3, "kernel_params must be gamma, coef0 and the degree")
    gamma, offset, degree = parameters or (0.0, 0.0, 0.0)
    rows = as_matrix(x).to(FLOAT64)
    supports = torch.constant(vectors, FLOAT64)
    if kind == "RBF":
        return torch.exp(-gamma * squared_distances(rows, supports))
    products = rows @ supports.T
    if kind == "LINEAR":
        return products
    scaled = gamma * products + offset
    return torch.tanh(scaled) if kind == "SIGMOID" else torch.pow(scaled, scaled.like(degree))


@lowers("SVMRegressor")
def svm_regressor(
    x: Tensor,
    *,
    coefficients: Floats,
    support_vectors: Floats,
    n_supports: int,
    rho: Floats,
    kernel_type: str,
    kernel_params: Floats,
    one_class: int,
    post_transform: str,
) -> Tensor:
    validate(rho, "attribute 'rho' is missing")
    if n_supports:
        kernel = _kernel(x, float_matrix(support_vectors, n_supports, "support_vectors"), kernel_type, kernel_params)
        weights = torch.constant(float_matrix(coefficients, n_supports, "coefficients"), FLOAT64)
        y = (kernel @ weights + rho[0]).to(FLOAT32)
    else:
        y = _linear(x, coefficients, 1, rho[:1])
    return (y > 0).where(y.like(1), -1) if one_class else transformed(y, post_transform)


def _duels(kernel: Tensor, coefficients: Array, counts: Ints) -> Tensor:
    """A decision for each pair of classes. A class's vectors have a coefficient against each of the other classes."""
    classes = len(counts)
    against_others = [
        kernel.narrow(1, start, count) @ torch.constant(coefficients[:, start : start + count].T, FLOAT64)
        for start, count in zip(accumulate(counts, initial=0), counts)
    ]
    sides = torch.stack(against_others, 1)
    first, second = map(torch.constant, np.triu_indices(classes, 1))
    return torch.index(sides, [first, second - 1], 1) + torch.index(sides, [second, first], 1)


def _as_table(of_first: Tensor, of_second: Tensor, classes: int) -> Tensor:
    """[rows, pairs] as [rows, classes, classes]: what each class has against each other one, and 0 against itself."""
    first, second = np.triu_indices(classes, 1)
    places = np.full((classes, classes), 2 * len(first))
    places[first, second] = np.arange(len(first))
    places[second, first] = np.arange(len(first)) + len(first)
    joined = torch.cat([of_first, of_second, torch.full([of_first.shape[0], 1], of_first.like(0))], 1)
    return torch.index(joined, [torch.constant(places)], 1)


def _coupled(wins: Tensor, classes: int) -> Tensor:
    """The probabilities of the classes, from those of winning each duel (Wu, Lin and Weng's second method)."""
    is_diagonal = torch.constant(np.eye(classes, dtype=bool))
    q = is_diagonal.where(torch.sum(wins * wins, [1], keepdim=True), -(wins * wins.T))

    def gaps(p: Tensor) -> Tensor:
        slopes = torch.sum(q * p.unsqueeze(1), [2])
        return torch.sum(p * slopes, [1], keepdim=True) - slopes

    def improve_one(at: Dim, p: Tensor) -> Step:
        change = gaps(p).narrow(1, at, 1) / q.select(1, at).narrow(1, at, 1)
        return Step([(p + torch.arange([classes]).eq(at).where(change, 0)) / (1 + change)])

    def improve_all(_: Dim, p: Tensor) -> Step:
        is_open = torch.amax(torch.abs(gaps(p)), [1], keepdim=True) >= _TOLERANCE / classes
        (improved,) = torch.loop(classes, [p], improve_one)
        return Step([is_open.where(improved, p)], proceed=truth(torch.amax(is_open, [0, 1])))

    return torch.loop(_MOST_ROUNDS, [torch.full([wins.shape[0], classes], wins.like(1 / classes))], improve_all)[0]


@lowers("SVMClassifier")
def svm_classifier(
    x: Tensor,
    *,
    coefficients: Floats,
    support_vectors: Floats,
    vectors_per_class: Ints = (),
    rho: Floats = (),
    prob_a: Floats = (),
    prob_b: Floats = (),
    kernel_type: str,
    kernel_params: Floats,
    classlabels_ints: Ints,
    classlabels_strings: Sequence[str],
    post_transform: str,
) -> list[Tensor]:
    labels = class_labels(classlabels_strings, classlabels_ints)
    classes = len(labels)
    if not any(vectors_per_class):
        scores = _linear(x, coefficients, classes, rho[:1])
        return [best_label(labels, scores), transformed(scores, post_transform)]

    pairs = classes * (classes - 1) // 2
    validate(len(vectors_per_class) == classes and len(rho) == pairs > 0, "expected counts by class, and rho by pair")
    validate(len(prob_a) == len(prob_b) and len(prob_a) in (0, pairs), "expected prob_a and prob_b for each pair")
    vectors = float_matrix(support_vectors, sum(vectors_per_class), "support_vectors")
    weights = float_matrix(coefficients, classes - 1, "coefficients")
    validate(weights.shape[1] == len(vectors), "expected a coefficient for each vector and each other class")
    decisions = _duels(_kernel(x, vectors, kernel_type, kernel_params), weights, vectors_per_class)
    decisions = (decisions + torch.constant(rho, FLOAT64)).to(FLOAT32)

    first_wins = (decisions > 0).to(INT32)
    label = best_label(labels, torch.sum(_as_table(first_wins, 1 - first_wins, classes), [2]))
    if prob_a:
        chance = torch.sigmoid(-(decisions * torch.constant(prob_a, FLOAT32) + torch.constant(prob_b, FLOAT32)))
        chance = chance.clamp(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return [label, transformed(_coupled(_as_table(chance, 1 - chance, classes), classes), post_transform)]
    if classes == 2:
        return [label, for_both_classes(decisions, post_transform, is_margin=post_transform == "NONE")]
    return [label, transformed(decisions, post_transform)]
