"""Pipelines of scikit-learn, LightGBM and XGBoost as their converters export them, against ONNX Runtime."""

import warnings

import lightgbm
import numpy as np
import onnxmltools
import pandas as pd
import pytest
import skl2onnx
import xgboost
from onnx import TensorProto
from onnxmltools.convert.common import data_types as booster_types
from skl2onnx.common import data_types
from sklearn import (
    calibration,
    cluster,
    compose,
    decomposition,
    ensemble,
    feature_extraction,
    feature_selection,
    impute,
    linear_model,
    multiclass,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.feature_extraction import text
from sklearn.pipeline import make_pipeline

import unspool
from support.models import assert_same, run_onnx_runtime

RNG = np.random.default_rng(0)
ROWS = 240
X = RNG.standard_normal((ROWS, 6)).astype(np.float32)
X[:, 5] = RNG.integers(0, 12, ROWS)
VALUE = X[:, 0] + X[:, 1] * X[:, 2] + np.isin(X[:, 5], [1, 4, 5, 9]) * 2
BINARY = (VALUE > 0.5).astype(np.int64)
GRADE = np.digitize(VALUE, [-0.3, 1.3])
NAMED = np.array(["low", "médian", "high"])[GRADE]
GAPS = np.where(RNG.random(X.shape) < 0.1, np.float32(np.nan), X)
WORDS = ["the", "Cat", "sat", "on", "a", "mat", "dogs", "don't", "naïve", "42", "BARK,", "far-off"]
DOCUMENTS = np.array([" ".join(RNG.choice(WORDS[grade:], RNG.integers(0, 12))) for grade in GRADE], object)
TABLE = pd.DataFrame(
    {"age": GAPS[:, 0], "rank": X[:, 5].astype(np.int64), "town": RNG.choice(WORDS[:4], ROWS).astype(object)}
)


def by_column(encoder):
    numbers = make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    return compose.make_column_transformer((numbers, ["age"]), (encoder, ["town"]), (encoder, ["rank"]))


def small(kind, **others):
    return kind(n_estimators=15, random_state=0, **others)


ONE_HOT = preprocessing.OneHotEncoder(handle_unknown="ignore")
LOGISTIC = linear_model.LogisticRegression(max_iter=500)
SCIKIT = {
    "logistic": ([preprocessing.StandardScaler(), LOGISTIC], X, BINARY),
    "multinomial": ([preprocessing.MinMaxScaler(), LOGISTIC], X, NAMED),
    "ridge": ([preprocessing.PolynomialFeatures(), linear_model.Ridge()], X, VALUE),
    "sgd": (
        [preprocessing.RobustScaler(), linear_model.SGDClassifier(loss="modified_huber", random_state=0)],
        X,
        GRADE,
    ),
    "linear_svr": ([preprocessing.Normalizer(), svm.LinearSVR()], X, VALUE),
    "svc": ([svm.SVC()], X, GRADE),
    "svc_binary": ([svm.SVC(kernel="poly")], X, BINARY),
    "svc_probabilities": ([svm.SVC(probability=True, random_state=0)], X, NAMED),
    "svr": ([decomposition.PCA(3), svm.SVR()], X, VALUE),
    "one_class_svm": ([svm.OneClassSVM()], X, None),
    "tree": ([tree.DecisionTreeClassifier(random_state=0)], X, NAMED),
    "tree_in_float64": ([tree.DecisionTreeRegressor(random_state=0)], X.astype(np.float64), VALUE),
    "forest": ([small(ensemble.RandomForestClassifier, min_samples_leaf=3)], X, NAMED),
    "forest_binary": ([impute.SimpleImputer(), small(ensemble.RandomForestClassifier)], GAPS, BINARY),
    "extra_trees": ([small(ensemble.ExtraTreesRegressor)], X, np.stack([VALUE, X[:, 3]], 1)),
    "boosting": ([small(ensemble.GradientBoostingClassifier)], X, GRADE),
    "boosting_binary": ([small(ensemble.GradientBoostingClassifier)], X, BINARY),
    "adaboost": ([ensemble.AdaBoostClassifier(n_estimators=3, random_state=0)], X, GRADE),
    "isolation_forest": ([ensemble.IsolationForest(n_estimators=2, random_state=0)], X, None),
    "calibrated": ([calibration.CalibratedClassifierCV(svm.LinearSVC(), method="isotonic", cv=2)], X, BINARY),
    "one_against_the_rest": ([multiclass.OneVsRestClassifier(LOGISTIC)], X, NAMED),
    "neighbours": ([neighbors.KNeighborsClassifier(3)], X, NAMED),
    "naive_bayes": ([feature_selection.SelectKBest(k=3), naive_bayes.GaussianNB()], X, NAMED),
    "perceptrons": ([neural_network.MLPClassifier([8], max_iter=30, random_state=0)], X, NAMED),
    "k_means": ([cluster.KMeans(3, n_init=1, random_state=0)], X, None),
    "bins": ([preprocessing.KBinsDiscretizer(3, encode="onehot-dense"), linear_model.Lasso(0.01)], X[:, :3], VALUE),
    "one_hot": ([by_column(ONE_HOT), LOGISTIC], TABLE, NAMED),
    "ordinal": ([by_column(preprocessing.OrdinalEncoder()), small(ensemble.RandomForestRegressor)], TABLE, VALUE),
    "word_counts": ([text.CountVectorizer(), naive_bayes.MultinomialNB()], DOCUMENTS, NAMED),
    "tf_idf": ([text.TfidfVectorizer(ngram_range=(1, 3)), LOGISTIC], DOCUMENTS, NAMED),
    "tf_idf_of_letters": (
        [text.TfidfVectorizer(analyzer="char", ngram_range=(1, 2)), LOGISTIC],
        DOCUMENTS,
        GRADE,
    ),
    "dictionaries": (
        [feature_extraction.DictVectorizer(sparse=False), linear_model.Ridge()],
        [{word: float(len(word)) for word in f"{document} end".split()} for document in DOCUMENTS],
        VALUE,
    ),
}
BOOSTERS = {
    "lightgbm": (small(lightgbm.LGBMRegressor, verbose=-1), VALUE, {}),
    "lightgbm_binary": (small(lightgbm.LGBMClassifier, verbose=-1), BINARY, {}),
    "lightgbm_categories": (
        small(lightgbm.LGBMClassifier, verbose=-1, min_data_per_group=3, cat_smooth=1),
        GRADE,
        {"categorical_feature": [5]},
    ),
    "xgboost": (small(xgboost.XGBRegressor), VALUE, {}),
    "xgboost_binary": (small(xgboost.XGBClassifier), BINARY, {}),
    "xgboost_classes": (small(xgboost.XGBClassifier), GRADE, {}),
}


def inputs_for(data):
    """The types of the inputs, and feeds for all rows and for one."""
    if isinstance(data, list):
        of_words = data_types.DictionaryType(data_types.StringTensorType([1]), data_types.FloatTensorType([1]))
        return [("x", of_words)], [{"x": row} for row in data[:3]]
    columns = {name: data[[name]].to_numpy() for name in data} if isinstance(data, pd.DataFrame) else {"x": data}
    kinds = {"O": "String", "l": "Int64", "f": "Float", "d": "Double"}
    types = [
        (name, getattr(data_types, f"{kinds[x.dtype.char]}TensorType")([None, *x.shape[1:]]))
        for name, x in columns.items()
    ]
    return types, [columns, {name: x[7:8] for name, x in columns.items()}]


def check(model, feeds):
    # The converter names a locale that few machines have.
    for node in model.graph.node:
        if node.op_type == "StringNormalizer":
            node.attribute.add(name="locale", s=b"C.UTF-8", type=3)
    session = unspool.InferenceSession(model.SerializeToString())
    for feed in feeds:
        assert_same(session.run(None, feed), run_onnx_runtime(model, feed))


@pytest.mark.parametrize("name", SCIKIT)
def test_scikit_learn(name):
    steps, data, target = SCIKIT[name]
    types, feeds = inputs_for(data)
    with warnings.catch_warnings(action="ignore"):
        fitted = make_pipeline(*steps).fit(data, target)
        model = skl2onnx.convert_sklearn(fitted, initial_types=types, target_opset={"": 21, "ai.onnx.ml": 3})
    if name == "tree_in_float64":
        # The converter declares float64, which the op never gives.
        model.graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT
    check(model, feeds)


@pytest.mark.parametrize("name", BOOSTERS)
def test_boosters_on_rows_with_gaps(name):
    booster, target, options = BOOSTERS[name]
    convert = onnxmltools.convert_lightgbm if "lightgbm" in name else onnxmltools.convert_xgboost
    with warnings.catch_warnings(action="ignore"):
        model = convert(
            booster.fit(GAPS, target, **options), initial_types=[("x", booster_types.FloatTensorType([None, 6]))]
        )
    check(model, [{"x": GAPS}, {"x": X[:1]}])
