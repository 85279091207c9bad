"""Times tree ensembles beside ONNX Runtime, on 10,000 rows and on one.

    pip install lightgbm xgboost-cpu skl2onnx onnxmltools
    python benchmarks/trees.py [NAME ...] [--threads 2]

The models are trained here, on seeded data. The engines take turns. Let nothing else run meanwhile.
"""

import argparse
import time
import warnings
from functools import partial

import lightgbm
import numpy as np
import onnxmltools
import onnxruntime
import skl2onnx
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import datasets, ensemble
from speed import in_turns, print_table, shown

import unspool

FEATURES = 40
ROWS = 10_000
CATEGORIES = [0, 1, 2, 3]


def data(classes: int) -> tuple[np.ndarray, np.ndarray]:
    x, y = datasets.make_classification(2 * ROWS, FEATURES, n_informative=25, n_classes=classes, random_state=0)
    x[:, CATEGORIES] = (np.abs(x[:, CATEGORIES]) * 1000).astype(int) % 7 + (x[:, CATEGORIES] > 0) * 7
    return x.astype(np.float32), y


def from_lightgbm(model, x, y, **options):
    extra = {"zipmap": False} if isinstance(model, lightgbm.LGBMClassifier) else {}
    types = [("x", FloatTensorType([None, FEATURES]))]
    return onnxmltools.convert_lightgbm(model.fit(x, y, **options), initial_types=types, **extra)


def from_xgboost(model, x, y):
    return onnxmltools.convert_xgboost(model.fit(x, y), initial_types=[("x", FloatTensorType([None, FEATURES]))])


def from_scikit_learn(model, x, y, zipmap=False):
    return skl2onnx.to_onnx(model.fit(x, y), x[:1], options={"zipmap": zipmap})


FOREST = partial(ensemble.RandomForestClassifier, 100, n_jobs=-1, random_state=0)
MODELS = {
    "LightGBM, 100 trees": (2, partial(from_lightgbm, lightgbm.LGBMClassifier(verbose=-1))),
    "LightGBM, 1,000 trees": (2, partial(from_lightgbm, lightgbm.LGBMRegressor(n_estimators=1000, verbose=-1))),
    "LightGBM, categories": (
        2,
        partial(from_lightgbm, lightgbm.LGBMRegressor(n_estimators=200, verbose=-1), categorical_feature=CATEGORIES),
    ),
    "XGBoost, 5 classes, 500 trees": (5, partial(from_xgboost, xgboost.XGBClassifier())),
    "random forest, 100 full trees": (3, partial(from_scikit_learn, FOREST())),
    "random forest, depth 8, ZipMap": (2, partial(from_scikit_learn, FOREST(max_depth=8), zipmap=True)),
}


def as_array(output) -> np.ndarray:
    return np.array([list(row.values()) for row in output]) if isinstance(output, list) else output


def times(sessions: list, rows: np.ndarray, rounds: int) -> list[float]:
    """The median of each session, and the median of the first one's share of the second's."""
    feed = {sessions[0].get_inputs()[0].name: rows}
    scores = [as_array(session.run(None, feed)[-1]) for session in sessions]
    np.testing.assert_allclose(*scores, rtol=1e-4, atol=1e-5)
    ours, theirs = in_turns([partial(session.run, None, feed) for session in sessions], rounds, 0.15)
    return [np.median(ours), np.median(theirs), np.median(ours / theirs)]


def row(name: str, options: argparse.Namespace) -> list[str]:
    classes, export = MODELS[name]
    x, y = data(classes)
    with warnings.catch_warnings(action="ignore"):
        model = export(x[:ROWS], y[:ROWS]).SerializeToString()
    start = time.perf_counter()
    unspool.compile(model, cache=False)
    seconds = time.perf_counter() - start

    sessions = []
    for engine in (unspool, onnxruntime):
        settings = engine.SessionOptions()
        settings.intra_op_num_threads = options.threads
        settings.log_severity_level = 3
        sessions.append(engine.InferenceSession(model, settings))
    *batch, batch_ratio = times(sessions, x[ROWS:], options.rounds)
    *single, single_ratio = times(sessions, x[-1:], options.rounds)
    figures = [*(t * 1e3 for t in batch), *(t * 1e6 for t in single)]
    ours, theirs, our_one, their_one = (shown(figure, 1) for figure in figures)
    return [name, shown(seconds, 1), ours, theirs, shown(batch_ratio), our_one, their_one, shown(single_ratio)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the models whose names hold one of these")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    names = [name for name in MODELS if any(part in name for part in options.names or [""])]
    heading = ["", "compile, s", "10,000 rows, ms", "onnxruntime", "ratio", "one row, µs", "onnxruntime", "ratio"]
    print_table(heading, [row(name, options) for name in names])


if __name__ == "__main__":
    main()
