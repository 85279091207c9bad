"""Strings: moved, compared, cast and taken apart, against ONNX Runtime."""

import pickle

import numpy as np
import pytest
from onnx import TensorProto

import unspool
from support.models import assert_same, check_graph, graph_model, run_onnx_runtime
from support.single_nodes import check_node, check_refused
from unspool import print_mlir


def texts(*rows):
    return np.array(rows, object)


SENTENCES = texts("The cat's 2 hats,  naïve ÉTÉ", "", "a", " x--y z ", "straße ΟΔΟΣ")
TOKENIZER = {"mark": 0, "mincharnum": 1, "pad_value": "#"}


@pytest.mark.parametrize(
    ("op", "inputs", "node"),
    [
        ("StringConcat", [texts(["a"], ["é"]), SENTENCES], {}),
        ("StringSplit", [SENTENCES], {"outputs": 2}),
        ("StringSplit", [SENTENCES], {"outputs": 2, "maxsplit": 1}),
        ("StringSplit", [texts("a\tb c\nd")], {"outputs": 2, "expected": [texts(list("abcd")), np.array([4])]}),
        ("StringSplit", [SENTENCES], {"outputs": 2, "delimiter": "-", "maxsplit": 1}),
        ("RegexFullMatch", [SENTENCES], {"pattern": r"\w*|\pL+ \p{Greek}+"}),
        ("StringNormalizer", [SENTENCES], {"case_change_action": "LOWER", "locale": "C.UTF-8"}),
        (
            "StringNormalizer",
            [SENTENCES[None]],
            {"case_change_action": "UPPER", "stopwords": ["A"], "locale": "C.UTF-8"},
        ),
        ("com.microsoft.Tokenizer", [SENTENCES], TOKENIZER | {"tokenexp": r"\b\w\w+\b"}),
        ("com.microsoft.Tokenizer", [SENTENCES], TOKENIZER | {"tokenexp": "a|at|[^ ]+é*", "mincharnum": 2, "mark": 1}),
        ("com.microsoft.Tokenizer", [SENTENCES[None]], TOKENIZER | {"separators": [" ", "-+", ","], "mincharnum": 2}),
        ("com.microsoft.Tokenizer", [SENTENCES], TOKENIZER | {"tokenexp": ".", "mark": 1}),
        ("com.microsoft.Tokenizer", [texts("", " ")], TOKENIZER | {"separators": [" "], "mark": 1}),
        ("com.microsoft.MurmurHash3", [SENTENCES], {"positive": 0, "seed": 3}),
        ("com.microsoft.MurmurHash3", [np.int32([3, -4])], {}),
        ("Cast", [np.float32([0.1, -2, 1e20, np.nan, -np.inf])], {"to": TensorProto.STRING}),
        ("Cast", [np.int64([-3, 2**62])], {"to": TensorProto.STRING}),
        ("Cast", [texts("1.5", "-2e3", "INF", "NaN")], {"to": TensorProto.FLOAT}),
        ("Cast", [texts("9007199254740993", "-100.5")], {"to": TensorProto.INT64}),
        ("Unique", [texts("b", "é", "a", "b")], {"outputs": 4}),
        ("Equal", [SENTENCES, texts("a")], {}),
        ("Concat", [SENTENCES, texts("z")], {"axis": 0}),
        ("Gather", [SENTENCES, np.array([4, 0])], {}),
    ],
)
def test_op(op, inputs, node):
    check_node(op, inputs, forms=["symbolic", "constant"], **node)


def test_ngrams_of_strings():
    pool = {
        "pool_strings": ["a", "b", "c", "a", "b", "b", "c"],
        "ngram_counts": [0, 3],
        "ngram_indexes": [4, 0, 1, 3, 2],
    }
    node = {"mode": "TF", "min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 1}
    check_node("TfIdfVectorizer", [texts(list("abxcb"), list("ccabc"))], **pool, **node)


def test_strings_in_sequences_and_branches():
    nodes = """
        parts = SplitToSequence(x)
        y = If(c) <then_branch = t () => (a) { a = SequenceAt(parts, at) },
                   else_branch = e () => (b) { b = Identity(k) }>
    """
    for condition in (True, False):
        check_graph(nodes, {"x": SENTENCES, "c": np.array(condition)}, {"at": np.array(3), "k": texts("other")})


JOINED = graph_model(
    "j = StringConcat(x, end) y = Where(c, j, end)", {"x": SENTENCES, "c": SENTENCES != ""}, {"end": texts('"\0\n')}
)
FEED = {"x": SENTENCES, "c": SENTENCES != ""}


@pytest.mark.parametrize("stage", ["onnx", "torch", "linalg", "loops"])
def test_the_text_of_each_stage_keeps_its_strings(stage, tmp_path):
    (path := tmp_path / "model.mlir").write_text(print_mlir(unspool.lower(JOINED, stage)))
    model = pickle.loads(pickle.dumps(unspool.compile(path)))
    assert str(model.inputs[0]) == "string[5]"
    assert_same(model.run(FEED), run_onnx_runtime(JOINED, FEED))


@pytest.mark.parametrize("form", [list, lambda x: x.astype(str), lambda x: np.char.encode(x.astype(str))])
def test_lists_unicode_arrays_and_bytes_are_strings_too(form):
    assert_same(unspool.compile(JOINED).run(FEED | {"x": form(SENTENCES)}), run_onnx_runtime(JOINED, FEED))


@pytest.mark.parametrize(
    ("x", "reason"),
    [
        (np.zeros(5), "must hold strings, but it is float64"),
        ([b"\xff"] * 5, "not UTF-8"),
        (["\ud800"] * 5, "not UTF-8"),
    ],
)
def test_what_is_no_string_is_refused(x, reason):
    with pytest.raises(unspool.UnspoolError, match=f"input 'x' .*{reason}"):
        unspool.compile(JOINED).run(FEED | {"x": x})


def test_errors_name_the_node():
    check_refused("Cast", [texts("1", "one")], "the string 'one' is no number", to=TensorProto.FLOAT)
    check_refused("RegexFullMatch", [SENTENCES], "is no pattern of RE2", pattern="(?<=a)b")
