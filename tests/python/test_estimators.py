"""What all estimators do alike."""

import inspect
import io
import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse
from sklearn import cluster, linear_model, neural_network
from sklearn.base import clone, is_regressor
from sklearn.datasets import dump_svmlight_file, load_iris

from schuss import (
    MiniBatchKMeans,
    MLPClassifier,
    MLPRegressor,
    NetClassifier,
    Notice,
    SGDClassifier,
    SGDRegressor,
    load,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = load_iris(return_X_y=True)
NAMESAKES = {
    SGDClassifier: linear_model.SGDClassifier,
    SGDRegressor: linear_model.SGDRegressor,
    MLPClassifier: neural_network.MLPClassifier,
    MLPRegressor: neural_network.MLPRegressor,
    MiniBatchKMeans: cluster.MiniBatchKMeans,
}


@pytest.fixture(params=[*NAMESAKES, NetClassifier])
def estimator(request):
    return request.param(random_state=0)


@pytest.mark.parametrize("kind", NAMESAKES)
def test_parameters_and_attributes_are_those_of_the_namesake(kind):
    ours, theirs = kind().fit(X, y), NAMESAKES[kind]().fit(X, y)
    differing = {name for name, x in theirs.get_params().items() if ours.get_params()[name] != x}
    assert differing <= {"learning_rate"}
    for name, value in vars(theirs).items():
        if name.endswith("_") and not name.startswith("_"):
            mine = getattr(ours, name)
            assert isinstance(value, list) or np.shape(mine) == np.shape(value), name
    for method in ("fit", "partial_fit"):
        mine, other = (
            list(inspect.signature(getattr(m, method)).parameters) for m in (ours, theirs)
        )
        assert mine[: len(other)] == other


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (SGDClassifier, "learning_rate", "pa1"),
        (SGDClassifier, "loss", "huber"),
        (SGDRegressor, "alpha", -1),
        (SGDRegressor, "max_iter", 2.5),
        (MLPClassifier, "solver", "lbfgs"),
        (MLPClassifier, "epsilon", 1e-3),
        (MLPRegressor, "loss", "poisson"),
        (MLPRegressor, "hidden_layer_sizes", (5, 0)),
        (MiniBatchKMeans, "reassignment_ratio", 0.5),
        (MiniBatchKMeans, "init", "best"),
        (MiniBatchKMeans, "init", X[:3]),
        (NetClassifier, "batch_size", 0),
    ],
)
def test_a_parameter_that_cannot_be_honoured_is_refused_by_name(kind, name, value):
    with pytest.raises(ValueError, match=name):
        kind(**{name: value}).fit(X, y)


@pytest.mark.parametrize("fitted", [False, True])
def test_a_pickled_estimator_goes_on_as_if_unbroken(estimator, fitted):
    if isinstance(estimator, SGDClassifier):
        estimator.set_params(average=True)
    classes = {"classes": [0, 1, 2]} if "Classifier" in type(estimator).__name__ else {}
    if fitted:
        estimator.fit(X, y)
    estimator.partial_fit(X[::3], y[::3], **classes)
    copy = pickle.loads(pickle.dumps(estimator))
    for model in (estimator, copy):
        model.partial_fit(X[1::3], y[1::3]).partial_fit(X[:1], y[:1])
    assert pickle.dumps(copy.model_) == pickle.dumps(estimator.model_)


def test_the_thread_count_does_not_change_the_model(estimator):
    many, labels = np.tile(X, (100, 4)), np.tile(y, 100)
    estimator.set_params(**{"max_iter" if hasattr(estimator, "max_iter") else "epochs": 2})
    one, three = (clone(estimator).set_params(n_jobs=n).fit(many, labels) for n in (1, 3))
    np.testing.assert_array_equal(one.predict(many), three.predict(many))


def test_callbacks_see_the_history_and_can_stop_or_fail(estimator):
    seen = []
    estimator.fit(X, y, callbacks=[seen.append, lambda epoch: epoch.epoch == 2])
    assert [epoch.loss for epoch in seen] == [epoch["loss"] for epoch in estimator.history_]
    assert [epoch.samples_seen for epoch in seen] == [150, 300]
    before = estimator.predict(X)
    with pytest.raises(ZeroDivisionError):
        estimator.fit(X[:, :2], y, callbacks=lambda epoch: 1 / 0)
    np.testing.assert_array_equal(estimator.predict(X), before)


def test_warm_start_goes_on_from_the_last_fit(estimator):
    cold = estimator.fit(X, y).history_[0]["loss"]
    assert estimator.set_params(warm_start=True).fit(X, y).history_[0]["loss"] < cold


def test_rows_of_weight_zero_are_as_if_absent(estimator):
    alone = clone(estimator).fit(X, y)
    weights = np.repeat([1, 0], 150)
    estimator.fit(np.vstack([X, 1e6 * X]), np.append(y, y[::-1]), sample_weight=weights)
    np.testing.assert_array_equal(estimator.predict(X), alone.predict(X))


@pytest.mark.parametrize("form", ["frame", "array", "sparse"])
def test_the_command_line_applies_a_saved_model(estimator, form, schuss, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"))
    if form == "frame":
        frame = frame.assign(b=frame.b.mask(y % 2 == 1), e=np.tile(["x", "y", None], 50), f=y == 1)
    data = {"frame": frame, "array": X, "sparse": scipy.sparse.csr_matrix(X)}[form]
    if form == "sparse":
        dump_svmlight_file(X, y, str(tmp_path / "rows"), zero_based=False)
    else:
        frame.assign(label=y).to_csv(tmp_path / "rows", index=False)
    estimator.fit(data, y).save(tmp_path / "model")
    printed = pd.read_csv(io.StringIO(schuss("predict", "model", "rows").stdout))
    np.testing.assert_allclose(printed.prediction, estimator.predict(data), atol=1e-4)
    np.testing.assert_array_equal(load(tmp_path / "model").predict(data), estimator.predict(data))


def test_a_frames_columns_go_by_name_and_coefficients_keep_its_units():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"id": np.arange(900), "town": random.choice(["a", "b"], 900)})
    target = 0.01 * frame.id + 3 * (frame.town == "b")
    model = SGDRegressor(random_state=0).fit(frame, target)
    own, a, b = model.coef_
    assert (own, abs(b - a)) == pytest.approx((0.01, 3), rel=0.02)
    assert list(model.feature_names_in_) == ["id", "town"]
    np.testing.assert_array_equal(model.predict(frame[["town", "id"]]), model.predict(frame))
    with pytest.raises(ValueError, match="town"):
        model.predict(frame[["id"]])
    with pytest.raises(ValueError, match="infinity"):
        model.predict(frame.assign(id=np.inf))


class OtherFrame:
    """The little that is asked of a frame from another library, such as Polars."""

    def __init__(self, columns):
        self.values, self.columns, self.shape = columns, list(columns), (len(X), len(columns))

    def __getitem__(self, names):
        if isinstance(names, str):
            return self.values[names]
        return OtherFrame({name: self.values[name] for name in names})

    def __array__(self, dtype=None, copy=None):
        return np.column_stack(list(self.values.values()))


@pytest.mark.parametrize("later", [pd.DataFrame, OtherFrame])
@pytest.mark.parametrize("first", [pd.DataFrame, OtherFrame])
def test_frames_of_any_library_match_by_name(first, later):
    columns = dict(zip("abcd", X.T, strict=True))
    model = SGDRegressor(random_state=0).fit(first(columns), y)
    assert list(model.feature_names_in_) == list("abcd")
    expected = X @ model.coef_ + model.intercept_
    np.testing.assert_allclose(model.predict(later(columns)[list("dbca")]), expected, atol=1e-5)
    saved = model.model_.predict(later(columns)[list("dbca")])
    np.testing.assert_allclose(saved, expected, atol=1e-5)
    with pytest.raises(ValueError, match=r"\bd\b"):
        model.predict(later(columns)[list("abc")])
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X, y), "feature_names_in_")
    with pytest.warns(UserWarning, match="X has feature names"):
        model.predict(later(columns))


def test_a_time_is_the_same_in_any_zone_and_kind_of_frame():
    times = pd.Series(pd.date_range("2024-01-01", periods=len(X), freq="h", tz="Asia/Tokyo"))
    frame = pd.DataFrame({"when": times})
    model = SGDRegressor(random_state=0).fit(frame, times.dt.hour < 6)
    in_utc = times.dt.tz_convert(None)
    for same in (frame.astype(str), in_utc.to_frame("when"), OtherFrame({"when": in_utc.values})):
        np.testing.assert_array_equal(model.predict(same), model.predict(frame))


def test_partial_fit_loses_no_column_that_starts_constant():
    frame = pd.DataFrame({"size": X[:, 0], "town": "Ayr"})
    with pytest.raises(ValueError, match="'town' by its first rows, where it is constant"):
        SGDRegressor().partial_fit(frame, y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", NAMESAKES)
def test_answers_have_the_precision_of_the_input(kind, dtype):
    rows = X.astype(dtype)
    ours = kind(max_iter=2).fit(rows, y)
    methods = (
        ["predict"] if is_regressor(ours) else ["predict_proba", "decision_function", "transform"]
    )
    assert {getattr(ours, name)(rows).dtype.type for name in methods if hasattr(ours, name)} == {
        dtype
    }
    if hasattr(ours, "predict_proba"):
        totals = ours.predict_proba(rows).sum(axis=1)
        np.testing.assert_allclose(totals, 1, rtol=4 * np.finfo(dtype).eps)


def test_classes_are_kept_exactly_and_a_new_one_is_named():
    labels = np.array(["yes", "Yes", "yes."], object)[y]
    model = SGDClassifier(random_state=0).fit(X, labels)
    assert model.score(X, labels) > 0.9
    with pytest.raises(ValueError, match="'no'"):
        model.partial_fit(X[:1], ["no"])


def test_divergence_is_an_error_that_names_the_rate():
    model = SGDRegressor(learning_rate="constant", eta0=10)
    with pytest.raises(ValueError, match="lower eta0"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="lower eta0"):
        model.partial_fit(X, y)


@pytest.mark.parametrize("kind", [SGDRegressor, MLPRegressor])
def test_onnx_gives_the_same_predictions(kind, tmp_path):
    model = kind(random_state=0).fit(X, y)
    model.export_onnx(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    scores = session.run(None, {session.get_inputs()[0].name: X.astype(np.float32)})[0]
    np.testing.assert_allclose(scores.ravel(), model.predict(X), atol=1e-4)


@pytest.mark.parametrize("types", ["f8 f8 f8", "f4 f4 f4", "f8 i8 ?"])
def test_a_frame_of_numbers_is_the_same_as_its_array(types):
    random = np.random.default_rng(0)
    values = np.maximum(3 * random.normal(size=(30_000, 3)), 0)
    frame = pd.DataFrame(values, columns=list("abc"))
    frame = frame.astype(dict(zip("abc", types.split(), strict=True)))
    X = np.ascontiguousarray(frame.to_numpy(float))
    y = X @ [1, -2, 3] + random.normal(size=len(X))
    model, plain = (SGDRegressor(random_state=0).fit(data, y) for data in (frame, X))
    np.testing.assert_array_equal(model.coef_, plain.coef_)
    for given in (frame, frame[["c", "a", "b"]]):
        np.testing.assert_array_equal(model.predict(given), plain.predict(X))
    np.testing.assert_array_equal(plain.predict(np.asfortranarray(X)), plain.predict(X))

    frame.loc[20_000, "a"], X[20_000, 0] = np.nan, X[:, 0].mean()
    with pytest.warns(Notice, match=r"has no value in 1 of 30,000 rows"):
        np.testing.assert_allclose(model.predict(frame), plain.predict(X), atol=1e-4)
    frame.loc[25_000, "a"] = np.inf
    with pytest.raises(ValueError, match=r"infinity.* at row 25000"):
        model.predict(frame)
