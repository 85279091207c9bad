"""Each `torch` op through each exit, run by another compiler, against NumPy's result for it."""

from itertools import chain, islice

import numpy as np
import pytest
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Region

from support.exits import EXITS, through
from support.op_cases import FOLDING, OPEN_SIZE, all_cases, drawn
from unspool.dialects import torch
from unspool.dialects.core.elements import is_float
from unspool.passes.functions.decompositions import DECOMPOSITIONS

SHARDS = 6
CASES = all_cases(OPEN_SIZE)


def is_refused_by_tosa(case):
    return case.definition in (torch.fmod, torch.bitcast) and is_float(case.operands[0].dtype)


def model_of(cases):
    block = Block(arg_types=[torch.type_of(x) for case in cases for x in case.operands])
    inputs = map(torch.from_type, block.args)
    with torch.TorchBuilder(block):
        results = [y.value for case in cases for y in case.applied_to(islice(inputs, len(case.operands)))]
    block.add_op(func.ReturnOp(*results))
    return ModuleOp([func.FuncOp("main", (block.arg_types, [y.type for y in results]), Region(block))])


def values_for(case, x, random):
    """Products and shifts of these fit in the 32 bits that TOSA has for int64."""
    values = np.asarray(drawn(case, x, random), x.dtype)
    return np.clip(values, -15, 15) if x.dtype == np.int64 and case.definition in torch.POINTWISE else values


@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("way", EXITS)
def test_each_op_agrees_with_its_fold(way, shard):
    cases = [case for case in CASES if case.definition.name in FOLDING[shard::SHARDS]]
    cases = [case for case in cases if way != "tosa" or not is_refused_by_tosa(case)]
    random = np.random.default_rng(shard)
    feeds = [[values_for(case, x, random) for x in case.operands] for case in cases]
    results = iter(through(way, model_of(cases))(*chain.from_iterable(feeds)))
    for case, arrays in zip(cases, feeds):
        with torch.Evaluator(DECOMPOSITIONS):
            folded = [y.array for y in case.applied_to(map(torch.constant, arrays))]
        for wanted, found in zip(folded, results):
            tolerance = 16 * np.finfo(wanted.dtype).eps if is_float(wanted.dtype) else 0
            subject = f"{case.definition.name} of {[str(x.dtype) for x in arrays]}"
            np.testing.assert_allclose(found, wanted, tolerance, tolerance, err_msg=subject, strict=True)
