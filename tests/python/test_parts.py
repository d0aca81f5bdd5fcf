"""Training in parts is as good as training at once, and loses nothing on the way."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone, is_classifier

import schuss

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
UNITS, ORIGINS = np.array([2, 30, 0.02, 500, 1, 4000]), np.array([0, 100, 1, -3000, 50, 0])


def raw_rows(rows, seed=0):
    """Features in unlike units, and a target in thousands."""
    random = np.random.default_rng(seed)
    Z = random.normal(size=(rows, 6))
    score = Z @ [1, -1, 0.5, 2, -0.5, 1] + 0.4 * random.normal(size=rows)
    return Z * UNITS + ORIGINS, 3000 * score + 20_000


def learn_in_parts(model, X, y, size):
    classes = {"classes": np.unique(y)} if is_classifier(model) else {}
    for first in range(0, len(y), size):
        model.partial_fit(X[first : first + size], y[first : first + size], **classes)
    return model


@pytest.mark.parametrize("size", [1, 16, 2000])
@pytest.mark.parametrize(
    "model",
    [
        schuss.SGDClassifier(),
        schuss.SGDClassifier("log_loss", penalty="l1"),
        schuss.SGDClassifier("squared_hinge", average=True),
        schuss.SGDRegressor(alpha=1e-8),
        schuss.SGDRegressor("epsilon_insensitive", penalty=None),
        schuss.MLPClassifier(20, learning_rate_init=0.005, batch_size=16, max_iter=5),
        schuss.MLPRegressor(
            hidden_layer_sizes=20, learning_rate_init=0.005, batch_size=16, max_iter=5
        ),
    ],
    ids=repr,
)
def test_one_pass_over_raw_features_comes_close_to_a_fit(model, size):
    X, y = raw_rows(8000)
    y = y > 20_000 if is_classifier(model) else y
    model = clone(model).set_params(random_state=0)
    whole = clone(model).fit(X[:6000], y[:6000]).score(X[6000:], y[6000:])
    in_parts = learn_in_parts(model, X[:6000], y[:6000], size).score(X[6000:], y[6000:])
    assert whole > 0.9
    assert in_parts > whole - 0.025


def test_a_column_that_wakes_up_late_is_scaled_when_it_does():
    X, y = raw_rows(6000)
    X = np.c_[X, np.where(np.arange(6000) < 4200, 0, np.random.default_rng(1).normal(0, 1e6, 6000))]
    model = learn_in_parts(schuss.SGDRegressor(alpha=1e-8, random_state=0), X, y, 20)
    assert model.score(X, y) > 0.97


def test_without_a_penalty_alpha_changes_nothing():
    X, y = raw_rows(500)
    models = [schuss.SGDClassifier(penalty=None, alpha=a, random_state=0) for a in (1e-6, 10)]
    first, second = (learn_in_parts(model, X, y > 20_000, 100).coef_ for model in models)
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("columns", [5, 30_000])
def test_a_part_that_diverges_is_as_if_never_given(form, columns):
    random = np.random.default_rng(0)
    X = np.zeros((60, columns))
    X[:, :5] = random.normal(size=(60, 5))
    y = X[:, :5].sum(axis=1)
    broken, unbroken = (schuss.SGDRegressor(learning_rate="constant", random_state=0) for _ in "ab")
    for first in range(0, 60, 4):
        part = form(X[first : first + 4].copy())
        for model in (broken, unbroken):
            model.partial_fit(part, y[first : first + 4])
        part *= 0  # The caller's memory is its own again.
        if first == 40:
            with pytest.raises(schuss.Error, match="diverged"):
                broken.partial_fit(form(1e9 * X[:8]), y[:8])
    np.testing.assert_array_equal(broken.coef_, unbroken.coef_)
    assert broken.t_ == unbroken.t_


@pytest.mark.parametrize("learning_rate", ["auto", "constant"])
def test_the_mean_of_the_weights_goes_on_after_a_fit(learning_rate):
    X, y = raw_rows(4000)
    X, y = (X - ORIGINS) / UNITS, y / 3000
    model = schuss.SGDRegressor(average=True, learning_rate=learning_rate, random_state=0).fit(X, y)
    before = model.coef_
    assert 0 < np.linalg.norm(model.partial_fit(X[:1], y[:1] + 3).coef_ - before) < 1e-3


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_warm_fits_go_on_with_the_solvers_state_and_the_shuffles(solver):
    X, y = raw_rows(2000)
    whole = schuss.MLPRegressor(solver=solver, max_iter=4, random_state=0).fit(X, y)
    warm = schuss.MLPRegressor(solver=solver, max_iter=2, random_state=0, warm_start=True).fit(X, y)
    warm = pickle.loads(pickle.dumps(warm)).fit(X, y)
    assert warm.loss_curve_ == whole.loss_curve_
    np.testing.assert_array_equal(warm.predict(X), whole.predict(X))


@pytest.mark.parametrize(
    "kind", [schuss.SGDClassifier, schuss.MLPClassifier, schuss.MiniBatchKMeans]
)
def test_a_part_with_no_weight_changes_nothing_even_if_it_is_the_first(kind):
    X, y = raw_rows(200)
    y = y > 20_000
    classes = {"classes": [False, True]} if is_classifier(kind()) else {}
    plain = kind(random_state=0).partial_fit(X, y, **classes)
    model = kind(random_state=0).partial_fit(X, y, sample_weight=np.zeros(200), **classes)
    model.partial_fit(X, y).partial_fit(X[:9], y[:9], sample_weight=np.zeros(9))
    assert pickle.dumps(model.model_) == pickle.dumps(plain.model_)


@pytest.mark.parametrize("loss", ["huber", "epsilon_insensitive"])
def test_a_robust_loss_stays_robust_to_sentinels(loss):
    X, y = raw_rows(6000)
    dirty = np.where(np.arange(6000) % 50 == 7, 1e12, y)
    model = schuss.SGDRegressor(loss, penalty=None, random_state=0)
    assert clone(model).fit(X, dirty).score(X, y) > 0.95
    assert learn_in_parts(model, X, dirty, 100).score(X, y) > 0.95


@pytest.mark.parametrize("key", ["column", "target"])
def test_standardised_rows_may_come_sorted(key):
    X, y = raw_rows(5000)
    X, y = (X - ORIGINS) / UNITS, 4 * (y - y.mean()) / y.std()
    order = np.argsort(X[:, 3] if key == "column" else y)
    model = learn_in_parts(schuss.SGDRegressor(random_state=0), X[order], y[order], 100)
    assert model.score(X, y) > 0.85


def test_a_network_that_starts_on_one_row_still_finds_the_units():
    X, y = raw_rows(3000)
    X, y = X * [1, 1, 1, 1e9, 1, 1], y * 1e-6
    model = schuss.MLPRegressor(hidden_layer_sizes=20, alpha=0, random_state=0)
    assert learn_in_parts(model, X, y, 1).score(X, y) > 0.9
