"""An output that is bound to the memory of an input."""

import numpy as np
import onnx.parser
import onnxruntime
import pytest

import unspool
from support.models import noise
from unspool.api.sessions.overlaps import extent_of, in_place_pairs


def session_of(graph, ort=unspool):
    text = f'<ir_version: 10, opset_import: ["" : 24, "com.microsoft" : 1]> {graph}'
    return ort.InferenceSession(onnx.parser.parse_model(text).SerializeToString())


def run_bound(session, inputs, buffers, ort=unspool):
    """All outputs. Those that `buffers` names are bound to its arrays."""
    binding = session.io_binding()
    values = [ort.OrtValue.ortvalue_from_numpy(array) for array in (*inputs.values(), *buffers.values())]
    for name, value in zip(inputs, values):
        binding.bind_ortvalue_input(name, value)
    bound = dict(zip(buffers, values[len(inputs) :]))
    for output in session.get_outputs():
        if output.name in bound:
            binding.bind_ortvalue_output(output.name, bound[output.name])
        else:
            binding.bind_output(output.name)
    session.run_with_iobinding(binding)
    return binding.copy_outputs_to_cpu()


def updated_in_place(session):
    """The outputs that some compiled variant returns in an input's own memory."""
    executables = [model._root.executable for model in session._model._updaters.values()]
    return {port.name for executable in executables for port in executable.outputs if port.lies_in is not None}


ATTENTION = """
g (float[b, t, 64] q, float[b, t, 32] k, float[b, t, 32] v, float[b, 2, room, 16] past_k, float[b, 2, room, 16] past_v,
   int32[b] last, int32 total) => (float[b, t, 64] y, float[b, 2, m, 16] new_k, float[b, 2, m, 16] new_v) {
  y, new_k, new_v = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2>(q, k, v, past_k, past_v, last, total)
}"""


@pytest.fixture(scope="module")
def attention():
    return session_of(ATTENTION)


def step(session, keys, values, tokens, lengths, ort=unspool):
    batch = len(lengths)
    new = {name: noise(batch, tokens, width, seed=max(lengths) + ord(name)) for name, width in zip("qkv", (64, 32, 32))}
    places = {"last": np.int32(lengths) - 1, "total": np.array(max(lengths), np.int32)}
    inputs = {**new, "past_k": keys, "past_v": values, **places}
    return run_bound(session, inputs, {"new_k": keys, "new_v": values}, ort)


def test_a_cache_grows_in_place_as_in_onnx_runtime(attention):
    peer = session_of(ATTENTION, onnxruntime)
    ours, theirs = ([noise(2, 2, 9, 16, seed=seed) for seed in (0, 1)] for _ in range(2))
    for tokens, length in [(3, 3), (1, 4), (1, 5)]:
        actual = step(attention, *ours, tokens, [length] * 2)
        expected = step(peer, *theirs, tokens, [length] * 2, onnxruntime)
        np.testing.assert_allclose(actual[0], expected[0], atol=1e-5)
        np.testing.assert_array_equal(ours, theirs)
    assert updated_in_place(attention) == {"new_k", "new_v"}


def test_what_lies_after_a_shorter_row_does_not_reach_the_result(attention):
    clean = noise(2, 2, 2, 9, 16)
    dirty = clean.copy()
    dirty[:, 0, :, 5:] = dirty[:, 1, :, 2:] = np.nan
    expected = step(session_of(ATTENTION, onnxruntime), *clean, 1, [6, 3], onnxruntime)
    np.testing.assert_allclose(step(attention, *dirty, 1, [6, 3])[0], expected[0], atol=1e-5)


def test_a_full_cache_is_an_error_and_stays_as_it_was(attention):
    caches = noise(2, 1, 2, 4, 16)
    with pytest.raises(unspool.UnspoolError, match="more than the bound cache holds"):
        step(attention, *caches, 1, [5])
    np.testing.assert_array_equal(caches, noise(2, 1, 2, 4, 16))


SCATTER = """g (float[b, room, 4] cache, float[b, t, 4] new, int64[b] at) => (float[b, room, 4] y, float[b, room, 4] z)
             {{ y = TensorScatter<axis=1>(cache, new, at)  z = {} }}"""


@pytest.mark.parametrize(
    ("other", "compute", "in_place"),
    [
        ("Neg(y)", lambda old, new: -new, {"y"}),
        ("Identity(y)", lambda old, new: new, {"y"}),
        ("Sub(y, cache)", lambda old, new: new - old, set()),
        ("Identity(cache)", lambda old, new: old, set()),
    ],
)
def test_a_scatter_is_in_place_unless_the_old_cache_is_needed(other, compute, in_place):
    session = session_of(SCATTER.format(other))
    old = noise(2, 6, 4)
    feed = {"cache": old.copy(), "new": noise(2, 2, 4), "at": np.array([1, 4])}
    expected = old.copy()
    expected[0, 1:3], expected[1, 4:6] = feed["new"]
    _, z = run_bound(session, feed, {"y": feed["cache"]})
    np.testing.assert_array_equal(feed["cache"], expected)
    np.testing.assert_array_equal(z, compute(old, expected))
    assert updated_in_place(session) == in_place

    session.run(None, {**feed, "at": np.array([0, 0])})
    np.testing.assert_array_equal(feed["cache"], expected)


def test_an_input_that_lies_inside_the_cache_is_read_as_it_was():
    session = session_of(SCATTER.format("Neg(y)"))
    cache = noise(1, 6, 4)
    run_bound(session, {"cache": cache, "new": cache[:, :3], "at": np.array([1])}, {"y": cache})
    np.testing.assert_array_equal(cache, noise(1, 6, 4)[:, [0, 0, 1, 2, 4, 5]])


def test_two_outputs_may_swap_their_inputs():
    session = session_of("g (float[n] a, float[n] b) => (float[n] c, float[n] d) { c = Identity(a)  d = Identity(b) }")
    a, b = np.float32([1, 2]), np.float32([3, 4])
    run_bound(session, {"a": a, "b": b}, {"c": b, "d": a})
    assert (a.tolist(), b.tolist()) == ([3, 4], [1, 2])


def test_a_call_that_needs_another_variant_updates_once():
    session = session_of("""g (float[4] sums, int64[1, 1] at, float[1] added, float[n, 2] x) => (float[4] y, float[] z)
                            { y = ScatterND<reduction="add">(sums, at, added)  z = Squeeze(x) }""")
    sums = np.zeros(4, np.float32)
    feed = {"sums": sums, "at": np.array([[2]]), "added": np.float32([5]), "x": noise(1, 2)}
    _, z = run_bound(session, feed, {"y": sums})
    assert (sums.tolist(), z.shape) == ([0, 0, 5, 0], (2,))
    assert updated_in_place(session) == {"y"}


MEMORY = np.zeros(12, np.float32)
FROZEN = MEMORY[:4]
FROZEN.flags.writeable = False


@pytest.mark.parametrize(
    ("inputs", "outputs", "is_paired"),
    [
        ([MEMORY[:4], MEMORY[4:8]], [MEMORY[:4], MEMORY[8:]], True),
        ([MEMORY[:4], MEMORY[:4]], [MEMORY[:4]], False),
        ([MEMORY[4:8], MEMORY[::-5]], [MEMORY[4:8]], False),
        ([MEMORY[4:8]], [MEMORY[4:8], MEMORY[7:]], False),
        ([MEMORY[:4]], [MEMORY[:5]], False),
        ([MEMORY[:4]], [MEMORY[:4].view(np.int32)], False),
        ([MEMORY[:4], [MEMORY[:2]]], [MEMORY[:4]], False),
        ([FROZEN], [FROZEN], False),
    ],
)
def test_only_memory_that_nothing_else_shares_is_updated(inputs, outputs, is_paired):
    sides = [{str(position): extent_of(value) for position, value in enumerate(side)} for side in (inputs, outputs)]
    assert in_place_pairs(*sides) == ((("0", "0"),) if is_paired else ())


def test_variants_hold_their_weights_once():
    weights = ", ".join(map(str, range(64)))
    session = session_of(f"g (float[64] x) => (float[64] y) <float[64] w = {{{weights}}}> {{ y = Add(x, w) }}")
    x = np.ones(64, np.float32)
    run_bound(session, {"x": x}, {"y": x})
    assert x.tolist() == list(range(1, 65))
    (updater,) = session._model._updaters.values()
    (first,), (second,) = (model._root.build.program.constants for model in (session._model, updater))
    assert first is second
