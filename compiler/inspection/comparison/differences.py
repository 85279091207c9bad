"""What differs between two networks, found by walking both back from their outputs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unspool.dialects.core.errors import printable, quoted
from unspool.dialects.core.signature import Port
from unspool.dialects.onnx.bookkeeping import DEFAULT
from unspool.inspection.comparison.terms import COMMUTATIVE, Network, Numbering, Term, mismatches

Pairs = list[tuple[int, int]]


class Comparison(NamedTuple):
    differences: list[str]
    """Empty if the two are the same network."""
    inputs: Pairs
    """The positions of the inputs that correspond."""
    outputs: Pairs


def _both(a: Term, b: Term) -> str:
    return a.label if a.label == b.label else f"{a.label} / {b.label}"


def _distance(a: Term, b: Term) -> tuple[bool, int, bool]:
    return a.number != b.number, (a.leaves ^ b.leaves).bit_count(), a.kind != b.kind


def _nearest(ours: Sequence[Term], theirs: Sequence[Term]) -> Pairs:
    """Pairs terms off, the most alike first."""
    pairs: dict[int, int] = {}
    candidates = itertools.product(range(len(ours)), range(len(theirs)))
    for i, j in sorted(candidates, key=lambda pair: (_distance(ours[pair[0]], theirs[pair[1]]), pair[0] != pair[1])):
        if i not in pairs and j not in pairs.values():
            pairs[i] = j
    return sorted(pairs.items())


def _weights(a: Term, b: Term) -> str:
    x = a.array
    y = b.array
    assert x is not None and y is not None
    if (x.dtype, x.shape) != (y.dtype, y.shape):
        return f"{x.dtype}{list(x.shape)} in the first, {y.dtype}{list(y.shape)} in the second"
    wrong = mismatches(x, y, a.is_stored and b.is_stored)
    wrong = wrong if wrong.any() else mismatches(x, y, exact=True)
    at = np.unravel_index(np.argmax(wrong), x.shape)
    where = f"at {list(map(int, at))} " if at else ""
    values = printable(f"{x[at]!s} in the first, {y[at]!s} in the second")
    return f"{np.count_nonzero(wrong):,} of {x.size:,} values differ; {where}{values}"


def _shown(attribute: object) -> str:
    return str(np.float32(attribute)) if isinstance(attribute, float) else repr(attribute)


def _attributes(a: Term, b: Term) -> Iterator[str]:
    for name in sorted(a.attributes.keys() | b.attributes.keys()):
        x, y = (_shown(term.attributes[name]) if name in term.attributes else "the default" for term in (a, b))
        if x != y:
            yield printable(f"{_both(a, b)}: attribute {name} is {x} in the first, {y} in the second")


def _without_extra_node(long: Term, short: Term) -> Term | None:
    """The operand of `long` that `short` corresponds to, if `long` is a node that the other network lacks."""
    alike = [x for x in long.operands if x.number == short.number or (x.kind == short.kind and x.operands)]
    return min(alike, key=lambda x: _distance(x, short), default=None)


def _operand_pairs(a: Term, b: Term) -> list[tuple[Term, Term]]:
    if a.kind in COMMUTATIVE or b.kind in COMMUTATIVE:
        return [(a.operands[i], b.operands[j]) for i, j in _nearest(a.operands, b.operands)]
    return list(zip(a.operands, b.operands))


def _step(a: Term, b: Term, reader: str) -> tuple[list[str], list[tuple[Term, Term]]]:
    """What differs at two unequal terms, and the pairs to look at next."""
    if a.kind == b.kind == "weight":
        return [f"{_both(a, b)}, of {reader}: {_weights(a, b)}"], []
    pairs = _operand_pairs(a, b)
    aligned = len(a.operands) == len(b.operands) > 0 and all(x.kind == y.kind for x, y in pairs)
    if not aligned:
        for side, inner in (("first", _without_extra_node(a, b)), ("second", _without_extra_node(b, a))):
            if inner is not None and (a.kind != b.kind or inner.number in (a.number, b.number)):
                extra, rest = (a, (inner, b)) if side == "first" else (b, (a, inner))
                return [f"{extra.label} is only in the {side}"], [rest]
    if not a.operands or not b.operands:
        return [f"{reader} reads {a.label} in the first, {b.label} in the second"], []
    if a.kind != b.kind:
        return [f"the op differs: {a.label} in the first, {b.label} in the second"], pairs
    found = list(_attributes(a, b))
    if len(a.operands) != len(b.operands):
        found.append(f"{_both(a, b)}: {len(a.operands)} inputs in the first, {len(b.operands)} in the second")
    return found, pairs


def _walk(roots: list[tuple[Term, Term, str]]) -> list[str]:
    """The differences, those nearest the inputs first."""
    found: list[str] = []
    pending = list(roots)
    ours = set[Term]()
    theirs = set[Term]()
    while pending:
        a, b, reader = pending.pop()
        # Once the two are out of step, every pair would be met. A term is worth comparing once.
        if a.number != b.number and not (a in ours and b in theirs and found):
            ours.add(a)
            theirs.add(b)
            differences, pairs = _step(a, b, reader)
            found += reversed(differences)
            pending += [(x, y, _both(a, b)) for x, y in pairs]
    unequal = [reader for a, b, reader in roots if a.number != b.number]
    return list(dict.fromkeys(reversed(found))) or [f"{reader} is computed differently" for reader in unequal]


def _pairings(ours: Sequence[Port], theirs: Sequence[Port]) -> list[Pairs]:
    """Ways to pair ports off: by name as far as names agree, and by position."""
    positions = {port.name: position for position, port in enumerate(theirs)}
    named = {i: positions[port.name] for i, port in enumerate(ours) if port.name in positions}
    left = [j for j in range(len(theirs)) if j not in named.values()]
    unnamed = [i for i in range(len(ours)) if i not in named]
    orders = itertools.islice(itertools.permutations(left), 24)
    found = [sorted([*named.items(), *zip(unnamed, order)]) for order in orders]
    found.insert(1, [(position, position) for position in range(min(len(ours), len(theirs)))])
    return [list(pairs) for pairs in dict.fromkeys(map(tuple, found))]


def _unpaired(role: str, ours: Sequence[Port], theirs: Sequence[Port], pairs: Pairs) -> Iterator[str]:
    for side, ports, paired in (("first", ours, dict(pairs)), ("second", theirs, dict(pairs).values())):
        for position in sorted(set(range(len(ports))) - set(paired)):
            yield f"{role} {quoted(ports[position].name)} is only in the {side}"


def _compare_with_inputs(a: Network, b: Network, inputs: Pairs) -> Comparison:
    found = list(_unpaired("input", a.inputs, b.inputs, inputs))
    for x, y in ((a.inputs[i], b.inputs[j]) for i, j in inputs):
        if x.type != y.type or x.attributes.get(DEFAULT) != y.attributes.get(DEFAULT):
            found.append(printable(f"input {quoted(x.name)} is {x.type} in the first, {y.type} in the second"))
    numbering = Numbering()
    terms = []
    for side, network in enumerate((a, b)):
        paired = [pair[side] for pair in inputs]
        terms.append(numbering.outputs(network, paired + sorted(set(range(len(network.inputs))) - set(paired))))
    ours, theirs = terms

    def with_outputs(outputs: Pairs) -> Comparison:
        roots = [(ours[i], theirs[j], f"output {quoted(a.outputs[i].name)}") for i, j in outputs]
        return Comparison([*found, *_walk(roots), *_unpaired("output", a.outputs, b.outputs, outputs)], inputs, outputs)

    pairings = _pairings(a.outputs, b.outputs)[:2]
    if {port.name for port in a.outputs} != {port.name for port in b.outputs}:
        pairings.append(_nearest(ours, theirs))
    return min(map(with_outputs, pairings), key=lambda comparison: len(comparison.differences))


def compare(a: Network, b: Network) -> Comparison:
    """The comparison under the pairing of inputs and outputs that leaves the fewest differences."""
    tried: list[Comparison] = []
    for inputs in _pairings(a.inputs, b.inputs):
        tried.append(_compare_with_inputs(a, b, inputs))
        if not tried[-1].differences:
            break
    return min(tried, key=lambda comparison: len(comparison.differences))
