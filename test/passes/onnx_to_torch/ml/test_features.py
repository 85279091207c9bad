"""The ops of `ai.onnx.ml` other than trees, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import unspool
from support.models import assert_same, noise, run_onnx_runtime
from support.single_nodes import check_node, check_refused

X = noise(6, 3)
GAPS = np.float32([[1, np.nan, 0], [np.nan, -0.0, 2]])
WORDS = np.array([["b", "?"], ["", "ä"]], object)
FAR = np.array([-(2**63), -5, 0, 7, 10**6, 10**12, 2**63 - 1])


def floats(*shape, seed=0):
    return noise(*shape, seed=seed).reshape(-1).tolist()


SVC = {"support_vectors": floats(7, 3), "kernel_params": [0.4, 0.3, 3.0], "outputs": 2}
THREE = {"vectors_per_class": [2, 3, 2], "coefficients": floats(2, 7), "rho": floats(3), "classlabels_ints": [4, 2, 9]}
TWO = {"vectors_per_class": [4, 3], "coefficients": floats(7), "rho": [0.1], "classlabels_strings": ["no", "yes"]}
SVR = {"support_vectors": floats(7, 3), "kernel_params": [0.4, 0.3, 2.0], "coefficients": floats(7), "n_supports": 7}


@pytest.mark.parametrize(
    ("op", "inputs", "node"),
    [
        ("Scaler", [X], {"offset": floats(3), "scale": floats(3, seed=1)}),
        ("Scaler", [noise(4, dtype=np.int64)], {"offset": [1.5], "scale": [2.0]}),
        *(("Normalizer", [np.vstack([X, np.zeros_like(X[:1])])], {"norm": norm}) for norm in ("MAX", "L1", "L2")),
        ("Binarizer", [np.float32([-1, 0.5, 0.75])], {"threshold": 0.5}),
        ("Imputer", [GAPS], {"imputed_value_floats": floats(3), "replaced_value_float": np.nan}),
        ("Imputer", [GAPS], {"imputed_value_floats": [9.0]}),
        ("Imputer", [FAR], {"imputed_value_int64s": [3], "replaced_value_int64": -5}),
        ("ArrayFeatureExtractor", [X[0], np.array([[2, 0], [1, 1]])], {}),
        ("ArrayFeatureExtractor", [WORDS, np.array([1])], {}),
        ("FeatureVectorizer", [X, noise(6, 5)], {"inputdimensions": [4, 2]}),
        ("CategoryMapper", [WORDS], {"cats_strings": ["ä", "b"], "cats_int64s": [5, 6]}),
        ("CategoryMapper", [FAR], {"cats_strings": ["ä", "b"], "cats_int64s": [7, 10**12], "default_string": "-"}),
        ("LabelEncoder", [WORDS], {"classes_strings": ["ä", "b"]}),
        ("LabelEncoder", [FAR], {"keys_int64s": FAR[[0, 3, 4, 5, 6]], "values_floats": floats(5), "domain_opset": 2}),
        ("LabelEncoder", [GAPS], {"keys_floats": [np.nan, 0.0, 2.0], "values_strings": list("xyz"), "domain_opset": 4}),
        ("OneHotEncoder", [WORDS], {"cats_strings": ["ä", "b", ""]}),
        ("OneHotEncoder", [GAPS + 0.5], {"cats_int64s": [2, 0]}),
        ("ZipMap", [X], {"classlabels_strings": ["b", "a", "c"]}),
        ("ZipMap", [X[0]], {"classlabels_int64s": [3, 1, 2]}),
        ("LinearRegressor", [X], {"coefficients": floats(2, 3), "intercepts": [1.0, 2.0], "targets": 2}),
        ("LinearRegressor", [X / 20], {"coefficients": floats(3), "intercepts": [0.5], "post_transform": "PROBIT"}),
        *(
            ("LinearClassifier", [X], {"coefficients": floats(count, 3), "intercepts": floats(count), **others})
            for count, labels in [(1, [4, 2]), (3, [4, 2, 9])]
            for transform in ("NONE", "LOGISTIC", "SOFTMAX")
            for others in [{"classlabels_ints": labels, "post_transform": transform, "outputs": 2}]
        ),
        *(("SVMRegressor", [X], {**SVR, "rho": [0.2], "kernel_type": kind}) for kind in ("LINEAR", "POLY", "SIGMOID")),
        ("SVMRegressor", [X], {**SVR, "rho": [0.2], "kernel_type": "RBF", "one_class": 1}),
        ("SVMClassifier", [X], {**SVC, **THREE, "kernel_type": "POLY"}),
        ("SVMClassifier", [X], {**SVC, **THREE, "kernel_type": "RBF", "prob_a": [-2.0, -3, -1], "prob_b": floats(3)}),
        ("SVMClassifier", [X], {**SVC, **TWO, "kernel_type": "RBF"}),
        ("SVMClassifier", [X], {**SVC, **TWO, "prob_a": [-2.0], "prob_b": [0.1]}),
    ],
)
def test_op(op, inputs, node):
    check_node(f"ai.onnx.ml.{op}", inputs, forms=["symbolic", "constant"], **node)


def test_a_tensor_of_keys_with_a_default():
    tensors = {"keys_tensor": np.float64([0.1, 2]), "values_tensor": np.int64([4, 5]), "default_tensor": np.int64([9])}
    node = {name: numpy_helper.from_array(array) for name, array in tensors.items()}
    check_node("ai.onnx.ml.LabelEncoder", [np.float64([0.1, np.float32(0.1), 2])], domain_opset=4, **node)


def test_an_unknown_category_can_be_an_error():
    check_refused("ai.onnx.ml.OneHotEncoder", [WORDS], "in none of the categories", cats_strings=["b"], zeros=0)


@pytest.mark.parametrize(
    ("given", "node", "value"),
    [
        ("map(string, float)", 'DictVectorizer<string_vocabulary = ["a", "c", "b"]>', {"b": 2.0, "z": 3.0, "a": 4.5}),
        ("map(int64, float)", "DictVectorizer<int64_vocabulary = [7, 3]>", {3: 1.5}),
        ("map(int64, float)", "CastMap", {5: 1.5, -2: 3.0, 1: 0.25}),
        (
            "map(int64, float)",
            'CastMap<map_form = "SPARSE", max_map = 4, cast_to = "TO_INT64">',
            {2: 1.5, 0: 3.0, 9: 1.0},
        ),
        ("map(int64, float)", 'CastMap<cast_to = "TO_INT64">', {2: 1.5, 0: -3e2}),
    ],
)
def test_maps_as_inputs(given, node, value):
    header = '<ir_version: 10, opset_import: ["" : 22, "ai.onnx.ml" : 1]>'
    model = onnx.parser.parse_model(f"{header} g ({given} x) => (y) {{ y = ai.onnx.ml.{node}(x) }}")
    compiled = unspool.compile(model)
    assert_same(compiled(value), run_onnx_runtime(model, {"x": value}))
    with pytest.raises(unspool.UnspoolError, match="input 'x' is a map, so it must be one dictionary, not list"):
        compiled([value, value])
