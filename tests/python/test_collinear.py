"""Targets that lie in the difference of nearly equal columns, against exact optima."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.optimize import linprog, minimize
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LassoLars, LogisticRegression, Ridge

import schuss

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

ALPHA = 1e-4


def prices(rows=2000, gap=0.01, others=2, seed=0):
    """The first column is a cost, the last is that plus a profit, and y is mostly the profit."""
    random = np.random.default_rng(seed)
    cost, profit = random.normal(1000, 300, rows), random.normal(size=rows)
    rest = random.normal(size=(rows, others))
    y = profit + 0.3 * rest[:, 0] + random.normal(0, 0.1, rows)
    return np.c_[cost, rest, cost + 300 * gap * profit], y


def squares(model, X, y, l1=0.0, l2=ALPHA):
    errors, weights = X @ model.coef_ + model.intercept_ - y, model.coef_
    return np.mean(errors**2) / 2 + l2 / 2 * weights @ weights + l1 * np.abs(weights).sum()


@pytest.mark.parametrize(
    ("rows", "gap", "others"),
    [(2000, 0.01, 2), (40, 0.01, 2), (20_000, 0.01, 20), (2000, 1e-4, 2), (1000, 0.01, 150)],
)
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_least_squares_reaches_the_optimum(rows, gap, others, form):
    X, y = prices(rows, gap, others)
    exact = Ridge(ALPHA * rows).fit(X, y)
    model = schuss.SGDRegressor(random_state=0).fit(form(X), y)
    assert squares(model, X, y) == pytest.approx(squares(exact, X, y), rel=1e-3)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_total_that_nearly_is_the_sum_of_its_parts(fit_intercept):
    random = np.random.default_rng(0)
    parts, fee = random.normal(100, 30, (2000, 6)), random.normal(size=2000)
    X, y = np.c_[parts, parts.sum(axis=1) + fee], fee + random.normal(0, 0.1, 2000)
    weights = random.integers(0, 4, 2000)
    exact = Ridge(ALPHA * 2000, fit_intercept=fit_intercept).fit(X, y, weights)
    model = schuss.SGDRegressor(fit_intercept=fit_intercept).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(model.coef_, exact.coef_, atol=1e-3)


@pytest.mark.parametrize("alpha", [1e-4, 0.02])
def test_the_lasso_reaches_the_optimum_with_its_zeros(alpha):
    X, y = prices(others=8)
    exact = LassoLars(alpha).fit(X, y)
    model = schuss.SGDRegressor(penalty="l1", alpha=alpha, random_state=0).fit(X, y)
    assert squares(model, X, y, alpha, 0) == pytest.approx(squares(exact, X, y, alpha, 0), rel=1e-3)
    np.testing.assert_array_equal(model.coef_ == 0, exact.coef_ == 0)


def test_the_absolute_loss_reaches_the_optimum():
    X, y = prices(300)
    design = np.c_[X, np.ones(len(y))]
    least = -linprog(-y, A_eq=design.T, b_eq=np.zeros(5), bounds=(-1, 1)).fun  # The dual.
    model = schuss.SGDRegressor("epsilon_insensitive", epsilon=0, penalty=None, random_state=0)
    assert np.abs(model.fit(X, y).predict(X) - y).sum() == pytest.approx(least, rel=2e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression_reaches_the_optimum(classes):
    X, y = prices()
    y = np.digitize(y, [0, 0.8][: classes - 1])

    def objective(model):
        chances = model.predict_proba(X)[np.arange(len(y)), y]
        return -np.log(chances).mean() + ALPHA / 2 * (model.coef_**2).sum()

    exact = LogisticRegression(C=1 / (ALPHA * len(y)), solver="newton-cholesky", tol=1e-8)
    model = schuss.SGDClassifier("log_loss", random_state=0)
    assert objective(model.fit(X, y)) == pytest.approx(objective(exact.fit(X, y)), rel=1e-3)


@pytest.mark.parametrize("gap", [0.003, 0.01, 0.03])
@pytest.mark.parametrize("seed", range(3))
def test_the_hinge_loss_reaches_the_optimum(gap, seed):
    X, y = prices(gap=gap, seed=seed)
    signs = np.sign(y)

    def objective(weights, bias):
        return (1 - signs * (X @ weights + bias)).clip(0).mean() + ALPHA / 2 * weights @ weights

    # The reference works in the principal axes, on a hinge whose corner is slightly rounded.
    values, vectors = np.linalg.eigh(np.cov(X.T))
    axes, mean = vectors / np.sqrt(values), X.mean(axis=0)

    def smoothed(point):
        weights = axes @ point[1:]
        gaps = 1 - signs * ((X - mean) @ weights + point[0])
        return np.logaddexp(0, 300 * gaps).mean() / 300 + ALPHA / 2 * weights @ weights

    point = minimize(smoothed, np.zeros(5)).x
    least = objective(axes @ point[1:], point[0] - mean @ axes @ point[1:])
    model = schuss.SGDClassifier(random_state=seed).fit(X, y > 0)
    assert objective(model.coef_[0], model.intercept_) == pytest.approx(least, rel=5e-3)


@pytest.mark.parametrize("options", [{"early_stopping": True}, {"average": True}, {"tol": None}])
def test_other_ways_to_stop_reach_it_too(options):
    X, y = prices()
    model = schuss.SGDRegressor(max_iter=50, random_state=0, **options).fit(X, y)
    assert model.score(X, y) > 0.98
    model.set_params(early_stopping=False)
    assert model.partial_fit(X[:10], y[:10]).score(X, y) > 0.5


def test_a_frame_with_categories_beside_the_prices():
    X, y = prices()
    shop = np.random.default_rng(1).integers(5, size=len(y))
    frame = pd.DataFrame(X, columns=list("abcd")).assign(shop=np.array(list("vwxyz"))[shop])
    assert schuss.SGDRegressor(random_state=0).fit(frame, y + shop).score(frame, y + shop) > 0.995


def test_a_callback_that_stops_the_fit_gets_the_model_that_it_saw():
    X, y = prices()
    seen = []

    def stop(epoch):
        seen.append(epoch.model.predict(X))
        return True

    model = schuss.SGDRegressor(random_state=0).fit(X, y, callbacks=stop)
    np.testing.assert_allclose(model.predict(X), seen[0], atol=1e-5)


def test_a_few_rows_of_related_measurements_are_not_overfitted():
    """Radius, perimeter and area are collinear, but the optimum along them fits only noise."""
    X, y = load_breast_cancer(return_X_y=True)
    models = (schuss.SGDClassifier(random_state=seed).fit(X[::2], y[::2]) for seed in range(5))
    assert np.mean([model.score(X[1::2], y[1::2]) for model in models]) > 0.95
