"""Offsets, outsized values and heavy rows, which single precision or a sample would get wrong."""

import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse
from sklearn import linear_model
from sklearn.base import clone, is_classifier

import schuss

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def plane(rows, columns=3, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return X, X @ np.linspace(-2, 3, columns) + 0.3 * random.normal(size=rows)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, pd.DataFrame])
@pytest.mark.parametrize(
    "model",
    [
        schuss.SGDRegressor(),
        schuss.SGDClassifier("log_loss"),
        schuss.MLPRegressor(hidden_layer_sizes=20, learning_rate_init=0.01, max_iter=30),
        schuss.NetClassifier(),
    ],
    ids=repr,
)
def test_a_feature_far_from_zero_is_as_good_as_one_near_it(model, form):
    X, y = plane(2000)
    y = y > 0 if is_classifier(model) else y
    model = clone(model).set_params(random_state=0)
    far = form(X + np.array([0, 0, 3e9]))
    assert clone(model).fit(far, y).score(far, y) > model.fit(X, y).score(X, y) - 0.01


def test_coefficients_keep_their_meaning_far_from_zero():
    X, y = plane(3000)
    X, y = X + np.array([0, 1e9, 0]), y + 1.7e9
    model = schuss.SGDRegressor(random_state=0).fit(X, y)
    np.testing.assert_allclose(model.coef_, [-2, 0.5, 3], atol=0.03)
    np.testing.assert_allclose(
        model.predict(X), X @ model.coef_ + model.intercept_, atol=1e-3, rtol=0
    )
    assert np.std(model.predict(X) - y) < 0.32
    model.coef_, model.intercept_ = [0, 2, 0], [-3e8]
    np.testing.assert_allclose(model.predict(X), 2 * X[:, 1] - 3e8, atol=1e-2, rtol=0)


@pytest.mark.parametrize("model", [schuss.SGDRegressor(), schuss.SGDClassifier()], ids=repr)
@pytest.mark.parametrize("order", [("coef_", "intercept_"), ("intercept_", "coef_")])
def test_assigned_coefficients_keep_their_digits_far_from_zero(model, order):
    X, y = plane(500)
    X[:, 1] += 1.7e9
    y = y > 0 if is_classifier(model) else y
    model = clone(model).fit(X, y)
    weights = np.array([0.3, 1.1, -0.7])
    given = {"coef_": weights.reshape(model.coef_.shape), "intercept_": [0.25 - 1.1 * 1.7e9]}
    for name, other in (order, order[::-1]):
        before = getattr(model, other)
        setattr(model, name, given[name])
        model = pickle.loads(pickle.dumps(model))
        np.testing.assert_array_equal(getattr(model, name), given[name])
        np.testing.assert_array_equal(getattr(model, other), before)
    scores = model.decision_function if is_classifier(model) else model.predict
    np.testing.assert_allclose(scores(X), X @ weights + given["intercept_"], atol=1e-4, rtol=0)

    model.partial_fit(X, y)
    assert not np.array_equal(model.coef_, given["coef_"])
    np.testing.assert_allclose(scores(X), X @ model.coef_.ravel() + model.intercept_, atol=1e-4)


def test_train_takes_large_whole_numbers_in_full():
    X = 10**12 + np.arange(400)[:, None] % 40
    y = X[:, 0] % 40 >= 20
    assert schuss.train(X, y, model="logistic").score(X, y) == 1


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("seed", range(4))
def test_a_few_huge_values_outside_any_sample_do_no_harm(form, seed):
    X, y = plane(20_000, 6, seed)
    spikes = np.zeros(len(y))
    spikes[np.random.default_rng(seed).choice(len(y), 5)] = 1e6
    X = form(np.c_[X, spikes])
    assert schuss.SGDRegressor(random_state=seed).fit(X, y).score(X, y) > 0.99
    assert schuss.SGDClassifier(random_state=seed).fit(X, y > 0).score(X, y > 0) > 0.96


@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
def test_a_few_heavy_rows_do_not_throw_a_classifier(loss):
    X, y = plane(20_000, 6)
    weights = np.ones(len(y))
    weights[[3001, 9002, 15_003]] = 3000
    exact = linear_model.LogisticRegression().fit(X, y > 0, sample_weight=weights)
    for seed in range(4):
        model = schuss.SGDClassifier(loss, random_state=seed).fit(X, y > 0, sample_weight=weights)
        assert model.score(X, y > 0) > exact.score(X, y > 0) - 0.02


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_k_means_tells_near_clusters_apart_beside_distant_ones(form):
    random = np.random.default_rng(0)
    centres = np.pad([[1, 1], [1, 2], [3e4, 1], [3e4, 2]], ((0, 0), (0, 6)))
    true = random.integers(4, size=2000)
    X = centres[true] + np.pad(0.05 * random.normal(size=(2000, 2)), ((0, 0), (0, 6)))
    model = schuss.MiniBatchKMeans(4, init=centres, random_state=0).fit(form(X))
    np.testing.assert_array_equal(model.labels_, true)
    assert model.inertia_ == pytest.approx(2000 * 2 * 0.05**2, rel=0.15)


def test_k_means_keeps_the_detail_of_rows_far_from_zero():
    true = np.arange(600) % 3
    X = 2e9 + np.c_[4.0 * true, np.zeros(600)] + np.random.default_rng(0).normal(0, 0.3, (600, 2))
    model = schuss.MiniBatchKMeans(3, random_state=0).fit(X)
    np.testing.assert_allclose(np.sort(model.cluster_centers_[:, 0]) - 2e9, [0, 4, 8], atol=0.1)


@pytest.mark.parametrize("front", ["estimator", "train"])
def test_k_means_gives_a_heavy_row_its_due(front):
    X = np.random.default_rng(0).normal(size=(60_000, 2))
    weights = np.ones(len(X))
    X[41_234], weights[41_234] = 9, 30_000
    if front == "estimator":
        model = schuss.MiniBatchKMeans(2, random_state=0).fit(X, sample_weight=weights).model_
    else:
        model = schuss.train(X, sample_weight=weights, model="kmeans", clusters=2, scale="none")
    np.testing.assert_allclose(np.sort(model.tensors()["centres"][:, 0]), [0, 9], atol=0.05)


def test_a_numpy_file_of_doubles_keeps_its_digits(schuss, tmp_path):
    X, y = plane(1000)
    np.savez(tmp_path / "rows.npz", x=X + 1.7e9, y=y)
    assert schuss.json("train", "rows.npz", "--model", "least-squares")["train"]["r2"] > 0.99


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    "model",
    [schuss.SGDClassifier(), schuss.SGDClassifier("log_loss"), schuss.MLPClassifier(20)],
    ids=repr,
)
def test_a_sentinel_does_not_hide_its_column_from_a_classifier(model, side):
    X, y = plane(3000)
    dirty = X.copy()
    dirty[5, 2] = side * np.sign(y[5]) * 9999
    assert clone(model).set_params(random_state=0).fit(dirty, y > 0).score(X, y > 0) > 0.95


def test_sparse_doubles_far_from_zero_give_what_dense_ones_do():
    X, y = plane(1000)
    X[:, 1] += 1.7e9
    sparse = scipy.sparse.csr_array(X)
    dense_fit, sparse_fit = (
        schuss.SGDRegressor(random_state=0).fit(rows, y) for rows in (X, sparse)
    )
    np.testing.assert_array_equal(sparse_fit.predict(X), dense_fit.predict(sparse))


@pytest.mark.parametrize("front", ["estimator", "train"])
def test_onnx_takes_doubles_for_a_column_far_from_zero(front, tmp_path):
    X, y = plane(500)
    X[:, 1] += 1.7e9
    model = schuss.SGDRegressor().fit(X, y) if front == "estimator" else schuss.train(X, y)
    model.export_onnx(tmp_path / "model.onnx")
    scores = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"input": X})[0]
    np.testing.assert_allclose(scores.ravel(), model.predict(X), atol=1e-4)


def test_onnx_picks_the_columns_that_occur_from_a_very_wide_matrix(tmp_path):
    narrow, y = plane(200)
    X = scipy.sparse.coo_array(narrow)
    X = scipy.sparse.csr_array((X.data, (X.row, X.col * 500_000 + 7)), (200, 1_100_000))
    model = schuss.train(X, y, model="least-squares")
    assert model.tensors()["weight"].shape == (1, 3) and model.score(X, y) > 0.98
    model.export_onnx(tmp_path / "model.onnx")
    rows = X[:3].toarray().astype(np.float32)
    scores = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"input": rows})[0]
    np.testing.assert_allclose(scores.ravel(), model.predict(X[:3]), atol=1e-4)
    np.testing.assert_allclose(model.predict(rows), model.predict(X[:3]), atol=1e-4)
