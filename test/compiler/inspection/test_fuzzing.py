"""The graphs that a back end gets, and how their failures shrink."""

import numpy as np
import onnx
import pytest

from support import faulty_back_ends
from unspool.inspection.fuzzing import generator
from unspool.inspection.fuzzing.builder import Builder, ints
from unspool.inspection.fuzzing.cases import names_read
from unspool.inspection.fuzzing.comparing import compare
from unspool.inspection.fuzzing.generator import generate, generate_within, known_ops, require_feasible
from unspool.inspection.fuzzing.scopes import Scope
from unspool.inspection.fuzzing.shrinking import shrink
from unspool.inspection.fuzzing.traits import F32

EVERYTHING = Scope(known_ops())


def ops_in(graph):
    inner = [ops_in(attribute.g) for node in graph.node for attribute in node.attribute if attribute.HasField("g")]
    return {node.op_type for node in graph.node}.union(*inner)


def sizes_of(ports):
    return [size for port in ports for size in port.type.tensor_type.shape.dim]


@pytest.fixture(scope="module")
def three_rounds():
    return [generate_within(EVERYTHING, seed) for seed in range(3 * len(EVERYTHING.ops))]


def test_each_recipe_yields_what_it_says_from_the_ops_that_it_names(monkeypatch):
    for recipe in generator._RECIPES:
        monkeypatch.setattr(generator, "_recipes_by_op", lambda scope, only=recipe: {op: {only: 1} for op in scope.ops})
        for form in recipe.forms():
            case = generate_within(Scope(tuple(form), has_open_sizes=recipe.opens_sizes), 0)
            assert case, (recipe.append, form)
            assert form[0] in ops_in(case.model().graph) <= set(form), (recipe.append, form)


def test_every_op_of_unspools_own_graphs_can_be_asked_for():
    require_feasible(Scope(tuple(set().union(*(ops_in(generate(seed).model().graph) for seed in range(100))))))


def test_graphs_of_few_ops_are_varied_and_several_nodes_long():
    scope = Scope(("Add", "Conv", "MaxPool", "Relu"), opset=17)
    models = [generate_within(scope, seed).model() for seed in range(40)]
    sequences = [tuple(node.op_type for node in model.graph.node) for model in models]
    assert {op for sequence in sequences for op in sequence} == set(scope.ops)
    assert len(set(sequences)) > 25
    assert np.mean(list(map(len, sequences))) > 3.5
    assert {model.opset_import[0].version for model in models} == {17}


def test_an_op_is_made_at_an_opset_that_lacks_some_of_its_attributes():
    onnx.checker.check_model(generate_within(Scope(("ArgMax",), opset=11), 0).model(), full_check=True)


def test_graphs_are_valid_and_state_their_sizes(three_rounds):
    for case in three_rounds:
        model = case.model()
        onnx.checker.check_model(model, full_check=True)
        ports = list(model.graph.input)
        if not ops_in(model.graph) & {"NonZero", "Compress", "If", "Loop"}:
            ports += [*model.graph.output, *model.graph.value_info]
            assert {name for node in model.graph.node for name in node.output} <= {port.name for port in ports}
        assert all(size.HasField("dim_value") for size in sizes_of(ports))


def test_sizes_are_open_on_request():
    cases = [generate_within(Scope(("Add", "Relu"), has_open_sizes=True), seed) for seed in range(20)]
    assert any(size.dim_param for case in cases for size in sizes_of(case.model().graph.input))


@pytest.mark.parametrize("steps", [0, 1])
def test_a_quantised_result_is_read_only_if_it_must_be_exact(steps):
    is_read = False
    for seed in range(30):
        nodes = generate_within(Scope(("DequantizeLinear", "QuantizeLinear"), steps=steps), seed).live_nodes()
        quantised = {node.output[0] for node in nodes if node.op_type == "QuantizeLinear"}
        is_read |= any(quantised.intersection(names_read(node)) for node in nodes)
    assert is_read == (steps == 0)


@pytest.mark.parametrize("op", EVERYTHING.ops)
def test_a_fault_in_any_op_is_found_and_shrinks_to_its_node(three_rounds, op):
    def is_wrong(case):
        types = {name: onnx.helper.np_dtype_to_tensor_dtype(value.dtype) for name, value in case.values.items()}

        def prepare(model):
            function = faulty_back_ends.right(faulty_back_ends.with_offset(model, op, 2, types))
            return lambda feed: function(*feed.values())

        failure = compare(case, prepare)
        return failure is not None and failure.kind == "wrong result"

    failing = next(case for case in three_rounds if any(x.op_type == op for x in case.nodes) and is_wrong(case))
    assert [node.op_type for node in shrink(failing, is_wrong).live_nodes()] == [op]


def test_what_a_back_end_takes_only_as_a_constant_is_folded():
    def fails_on_a_known_shape(case):
        graph = case.model().graph
        inputs = {port.name for port in graph.input}
        return any(node.op_type == "Reshape" and node.input[1] not in inputs for node in graph.node)

    g = Builder(0)
    x = g.input([4, 5], F32)
    target = g.op("Concat", g.op("Gather", g.op("Shape", x), ints(1)), ints(-1), axis=0)
    g.case.outputs = [g.op("Reshape", x, target).name]
    assert [node.op_type for node in shrink(g.case, fails_on_a_known_shape).live_nodes()] == ["Reshape"]
