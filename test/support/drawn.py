"""Single nodes with attributes and sizes drawn from a seed."""

import os
import random
from functools import partial

import pytest

import unspool
from support import single_nodes
from support.models import assert_same, run_onnx_runtime
from support.single_nodes import Fixed

_MORE = int(os.environ.get("UNSPOOL_DRAWS", "1"))
"""Multiplies the number of draws, for a longer search."""


class Draw(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.symbolic = seed % 2 == 1

    def one_of(self, *choices):
        return self.choice(choices)

    def flag(self):
        return self.randint(0, 1)

    def ints(self, count, low, high):
        return [self.randint(low, high) for _ in range(count)]


def draws(count):
    """Run a test with `count` generators, as its argument `draw`. Every second one asks for symbolic sizes."""
    seeds = range(count * _MORE)
    return pytest.mark.parametrize("draw", [Draw(seed) for seed in seeds], ids=list(map(str, seeds)))


def check_node(
    op, inputs, attributes=None, *, constant=(), symbolic=False, expected=run_onnx_runtime, atol=1e-5, **node
):
    """`single_nodes.check_node` in one form. `constant` lists the positions of the inputs that are initializers."""
    given = [Fixed(x) if at in constant and x is not None else x for at, x in enumerate(inputs)]
    form, compare = "symbolic" if symbolic else "static", partial(assert_same, atol=atol)
    single_nodes.check_node(op, given, expected, [form], compare, **node, **(attributes or {}))


def compiled_node(op, inputs, form="static", **node):
    return unspool.compile(single_nodes.node_model(op, inputs, form, **node)[0])
