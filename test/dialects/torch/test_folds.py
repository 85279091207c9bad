"""An op means the same on constants as on inputs: its fold agrees with its compiled form, on seeded values."""

from collections import defaultdict
from itertools import chain, islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from xdsl.dialects import func
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp, TensorType, f32
from xdsl.ir import Block, Region

import unspool
from support.op_cases import EXAMPLES, FOLDING, OPEN_SIZE, all_cases, drawn, is_elementwise
from unspool.dialects import torch
from unspool.dialects.core.elements import is_float
from unspool.passes.functions.decompositions import DECOMPOSITIONS

SEEDS = range(5)


def compiled():
    """One model that has every case, each with inputs of its own. The first input only gives the open size."""
    operands = [x for case in all_cases(OPEN_SIZE) for x in case.operands]
    block = Block(arg_types=[TensorType(f32, [DYNAMIC_INDEX]), *map(torch.type_of, operands)])
    inputs = map(torch.from_type, block.args)
    with torch.TorchBuilder(block):
        cases = all_cases(next(inputs).shape[0])
        results = [y.value for case in cases for y in case.applied_to(islice(inputs, len(case.operands)))]
    block.add_op(func.ReturnOp(*results))
    signature = block.arg_types, [y.type for y in results]
    return unspool.compile(ModuleOp([func.FuncOp("main", signature, Region(block))]))


@pytest.fixture(scope="module")
def calls():
    """By op: a case, the values of its operands, and the results of its code."""
    model = compiled()
    cases = all_cases(OPEN_SIZE)
    found = defaultdict(list)
    for random in map(np.random.default_rng, SEEDS):
        feeds = [[np.asarray(drawn(case, x, random), x.dtype) for x in case.operands] for case in cases]
        results = iter(model(np.zeros(OPEN_SIZE, np.float32), *chain.from_iterable(feeds)))
        for case, arrays in zip(cases, feeds):
            found[case.definition.name].append((case, arrays, list(islice(results, case.result_count))))
    return found


def assert_agrees(computed, folded, definition):
    if not is_float(folded.dtype):
        assert_array_equal(computed, folded, strict=True)
        return
    # Functions differ in their last few bits, and sums in the order of their terms.
    limits = np.finfo(folded.dtype)
    tolerance = 8 * limits.eps
    slack = limits.smallest_subnormal if is_elementwise(definition) else tolerance * np.abs(folded).max()
    assert_allclose(computed, folded, rtol=tolerance, atol=slack, strict=True)


@pytest.mark.parametrize("name", FOLDING)
def test_a_fold_agrees_with_the_compiled_op(name, calls):
    assert calls[name], f"torch.{name} folds, and has no case: give it an example in {EXAMPLES.name}"
    for case, arrays, results in calls[name]:
        with torch.Evaluator(DECOMPOSITIONS):
            folded = case.applied_to(map(torch.constant, arrays))
        for computed, y in zip(results, folded, strict=True):
            assert_agrees(computed, y.array, case.definition)
