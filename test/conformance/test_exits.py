"""A share of ONNX's node tests and of PyTorch's samples through each exit. It rotates with the commit."""

import json

import pytest
from conformance import exit_nodes, pytorch_samples

from support.conformance import SHARDS, shards_of_this_commit
from support.exits import EXITS

LEAST_SHARES = {"stablehlo": 0.97, "tosa": 0.85}
SAMPLED = 4
"""Of PyTorch's entries, one in so many of each shard is run."""


def entries_of_pytorch(way):
    return json.loads(pytorch_samples.list_of(way).read_text())


@pytest.mark.parametrize("shard", shards_of_this_commit())
@pytest.mark.parametrize("way", EXITS)
def test_node_tests_pass_or_are_refused_as_listed(way, shard):
    known = exit_nodes.known_refusals(way)
    cases = exit_nodes.cases()[shard::SHARDS]
    assert {case.name: exit_nodes.refusal(way, case) for case in cases} == {
        case.name: known.get(case.name) for case in cases
    }


@pytest.mark.parametrize("shard", shards_of_this_commit())
@pytest.mark.parametrize("way", EXITS)
def test_samples_of_pytorch_pass_as_listed(way, shard):
    listed = [name for name, verdict in entries_of_pytorch(way).items() if verdict == "passed"]
    for name in listed[shard :: SHARDS * SAMPLED]:
        result = pytorch_samples.run(name, most=2, way=way)
        assert pytorch_samples.outcome(result) == "passed", (name, result["reasons"])


@pytest.mark.parametrize("way", LEAST_SHARES)
def test_most_pass_and_none_is_wrong(way):
    refused = exit_nodes.known_refusals(way)
    passes = [case.name not in refused for case in exit_nodes.in_scope(way)]
    assert sum(passes) >= LEAST_SHARES[way] * len(passes)
    assert not [name for name, verdict in entries_of_pytorch(way).items() if verdict.startswith("wrong")]
