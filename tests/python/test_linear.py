"""SGDClassifier and SGDRegressor, against scikit-learn's updates and against exact optima."""

import numpy as np
import pytest
import scipy.sparse
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.svm import LinearSVC

import schuss

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def problem(rows=200, units=(1, 1, 1, 1), origins=(0, 0, 0, 0)):
    random = np.random.default_rng(0)
    Z = random.normal(size=(rows, 4))
    return Z * units + origins, Z @ [1.0, -2.0, 0.5, 0.0] + 3 + random.normal(size=rows)


CONSTANT = {"learning_rate": "constant", "eta0": 0.02}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("SGDClassifier", {"learning_rate": "optimal", "alpha": 0.05}),
        ("SGDClassifier", {"learning_rate": "optimal", "alpha": 0.05, "penalty": None}),
        ("SGDClassifier", CONSTANT | {"loss": "log_loss", "class_weight": {False: 3}}),
        ("SGDClassifier", CONSTANT | {"loss": "modified_huber", "fit_intercept": False}),
        ("SGDClassifier", CONSTANT | {"loss": "squared_hinge", "average": 50}),
        ("SGDClassifier", CONSTANT | {"loss": "perceptron", "penalty": None}),
        ("SGDRegressor", {"learning_rate": "invscaling", "eta0": 0.05, "power_t": 0.4}),
        ("SGDRegressor", {"learning_rate": "invscaling", "average": True}),
        ("SGDRegressor", CONSTANT | {"loss": "huber", "epsilon": 0.7}),
        ("SGDRegressor", CONSTANT | {"loss": "epsilon_insensitive", "epsilon": 0.3}),
        ("SGDRegressor", CONSTANT | {"loss": "squared_epsilon_insensitive", "alpha": 0.1}),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_a_named_schedule_makes_the_updates_of_scikit_learn(form, name, settings):
    X, y = problem()
    X = form(X)
    extra = {}
    if name == "SGDClassifier":
        y, extra = y > 3, {"classes": [False, True]}
    weights = np.linspace(0.5, 1.5, len(y))
    ours, theirs = (
        getattr(package, name)(**settings, shuffle=False, max_iter=2, tol=None)
        for package in (schuss, linear_model)
    )
    for model in (ours, theirs):
        model.fit(X, y, sample_weight=weights)
        if "average" not in settings:
            model.partial_fit(X[:70], y[:70], **extra).partial_fit(X[70:71], y[70:71])
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=2e-3, strict=True)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=2e-3, strict=True)
    assert (ours.t_, ours.n_iter_) == (theirs.t_, theirs.n_iter_)
    if hasattr(theirs, "predict_proba"):
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=2e-3)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize(
    ("units", "origins"),
    [((1, 1, 1, 1), 0), ((0.1, 0.2, 0.1, 0.2), 5), ((1000, 0.1, 1, 0.3), (2000, 0, -50, 1))],
)
def test_alpha_penalises_the_weights_in_the_users_units(units, origins, l1_ratio, form):
    X, y = problem(2000, units, origins)
    alpha = 0.05
    exact = linear_model.ElasticNet(alpha, l1_ratio=l1_ratio, tol=1e-10)
    exact = (exact if l1_ratio else linear_model.Ridge(alpha * len(y))).fit(X, y)
    model = schuss.SGDRegressor(
        penalty="elasticnet", alpha=alpha, l1_ratio=l1_ratio, tol=None, max_iter=30, random_state=0
    ).fit(form(X), y)
    np.testing.assert_allclose(model.coef_ * units, exact.coef_ * units, atol=0.02)
    np.testing.assert_allclose(model.predict(X), exact.predict(X), atol=0.08)
    np.testing.assert_allclose(model.predict(X), X @ model.coef_ + model.intercept_, atol=1e-3)
    assert np.all(model.coef_[exact.coef_ == 0] == 0)


@pytest.mark.parametrize("settings", [{}, {"early_stopping": True}, {"average": True}])
def test_raw_features_need_no_scaling(settings):
    X, y = load_breast_cancer(return_X_y=True)
    model = schuss.SGDClassifier(random_state=0, **settings).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.92
    model.set_params(early_stopping=False)
    assert model.partial_fit(X[:20], y[:20]).score(X[1::2], y[1::2]) > 0.9


@pytest.mark.parametrize("unused", [{"eta0": 0.0101}, {"power_t": 0.3}, {"n_iter_no_change": 6}])
def test_only_learning_rate_selects_the_method(unused):
    X, y = problem()
    with pytest.warns(schuss.Notice, match=f"{next(iter(unused))} will have no effect"):
        model = schuss.SGDRegressor(random_state=0, **unused).fit(X, y)
    np.testing.assert_array_equal(model.coef_, schuss.SGDRegressor(random_state=0).fit(X, y).coef_)


@pytest.mark.parametrize("loss", ["squared_hinge", "squared_error"])
def test_the_optimal_schedule_suits_a_squared_loss(loss):
    X, y = problem(2000)
    model = schuss.SGDClassifier(loss, learning_rate="optimal", random_state=0).fit(X, y > 3)
    assert model.score(X, y > 3) > 0.75


@pytest.mark.parametrize("epochs", [1, 2, 3, 8])
def test_a_callback_that_ends_a_fit_gets_the_weights_that_it_saw(epochs):
    X, y = problem()
    seen = []
    model = schuss.SGDRegressor(random_state=0)
    model.fit(X, y, callbacks=[seen.append, lambda epoch: epoch.epoch == epochs])
    np.testing.assert_array_equal(model.predict(X), seen[-1].model.predict(X))


def test_tol_and_max_iter_bound_the_work():
    X, y = load_breast_cancer(return_X_y=True)
    epochs = [
        schuss.SGDClassifier(loss="log_loss", tol=tol, max_iter=300, random_state=0)
        .fit(X, y)
        .n_iter_
        for tol in (0.1, 1e-5, None)
    ]
    assert epochs[0] < epochs[1] <= epochs[2] == 300
    with pytest.warns(UserWarning, match=r"Maximum iterations \(2\)"):
        assert schuss.SGDClassifier(max_iter=2).fit(X, y).n_iter_ == 2


def test_the_adaptive_schedule_stops_where_scikit_learns_does():
    X, y = problem()
    settings = {"learning_rate": "adaptive", "eta0": 0.05, "shuffle": False, "tol": 0.01}
    ours, theirs = (m.SGDRegressor(**settings).fit(X, y) for m in (schuss, linear_model))
    assert ours.n_iter_ == theirs.n_iter_
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)


def test_coefficients_can_be_given_but_not_changed_in_place():
    X, y = problem(units=(100, 1, 1, 1))
    still = {"learning_rate": "constant", "eta0": 1e-12, "max_iter": 1, "tol": None}
    model = schuss.SGDRegressor(**still).fit(X, y, coef_init=[1, 2, 3, 4], intercept_init=[5])
    np.testing.assert_allclose([*model.coef_, *model.intercept_], [1, 2, 3, 4, 5], atol=1e-4)
    model = schuss.SGDRegressor().fit(X, y)
    model.coef_, model.intercept_ = [0, 1, 0, 0], [2]
    np.testing.assert_allclose(model.predict(X), X[:, 1] + 2, atol=1e-5)
    with pytest.raises(ValueError, match="read-only"):
        model.coef_[0] = 1


def test_coefficients_of_another_shape_are_refused():
    X, y = problem()
    with pytest.raises(ValueError, match="coef_init must have the shape"):
        schuss.SGDClassifier().fit(X, np.digitize(y, [2, 4]), coef_init=np.ones((4, 3)))


@pytest.mark.parametrize("kind", [schuss.SGDClassifier, schuss.SGDRegressor])
def test_sparsify_changes_only_the_form_of_the_coefficients(kind):
    X, y = problem()
    model = kind(penalty="l1", alpha=0.1, random_state=0).fit(X, y > 3)
    dense, predictions = model.coef_, model.predict(X)
    assert model.sparsify().coef_.nnz == np.count_nonzero(dense) < dense.size
    model.coef_ = model.coef_
    np.testing.assert_allclose(model.predict(X), predictions, atol=1e-6)
    np.testing.assert_allclose(model.densify().coef_, dense, strict=True)


@pytest.mark.parametrize("share", [0.02, 0.002])
def test_the_intercept_of_a_rare_class_is_learnt_beside_small_sparse_values(share):
    random = np.random.default_rng(0)
    X = scipy.sparse.random_array((4000, 2000), density=0.005, rng=random, format="csr") / 10
    y = random.random(4000) < share
    for alpha in (1e-5, 1e-4, 1e-2):
        model = schuss.SGDClassifier("log_loss", alpha=alpha, random_state=0).fit(X, y)
        assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.15)


def test_with_more_columns_than_rows_the_fit_is_the_shortest_in_the_users_units():
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 600)) * np.repeat([8, 1], [3, 597])
    y = X[:, :3].sum(axis=1)
    exact = linear_model.Ridge(1e-4 * len(y)).fit(X, y).coef_
    found = schuss.SGDRegressor(random_state=0).fit(X, y).coef_
    assert np.linalg.norm(found - exact) < 0.15 * np.linalg.norm(exact)


def test_a_rare_class_is_fitted_as_closely_as_a_common_one():
    X, y = problem(10_000)
    y = y > np.quantile(y, 0.99)
    exact = linear_model.LogisticRegression(C=1 / (1e-4 * len(y))).fit(X, y)
    found = schuss.SGDClassifier("log_loss", random_state=0).fit(X, y)
    assert log_loss(y, found.predict_proba(X)) < 1.05 * log_loss(y, exact.predict_proba(X))


def test_a_fit_on_rare_features_is_the_same_on_any_threads():
    random = np.random.default_rng(0)
    X = scipy.sparse.random_array((8000, 2000), density=0.005, rng=random, format="csr")
    y = X @ random.normal(size=2000)
    one, two = (schuss.SGDRegressor(random_state=0, n_jobs=n).fit(X, y) for n in (1, 2))
    np.testing.assert_array_equal(one.coef_, two.coef_)
    assert one.score(X, y) > linear_model.Ridge(1e-4 * len(y)).fit(X, y).score(X, y) - 0.01


def documents(rows, classes, seed=0):
    """Counts of 1,500 words, in rows whose lengths differ a hundredfold."""
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=rows)
    owners = np.repeat(np.arange(rows), np.ceil(random.lognormal(2.5, 1, rows)).astype(int))
    words = (1500 ** random.random(len(owners))).astype(int)
    words += np.where(random.random(len(owners)) < 0.4, 50 * y[owners] + 100, 0)
    entries = (owners.astype(np.int32), (words % 1500).astype(np.int32))
    return scipy.sparse.csr_array((np.ones(len(owners)), entries), (rows, 1500)), y


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "squared_error", "log_loss"])
@pytest.mark.parametrize(("rows", "classes"), [(8000, 2), (1000, 4)])
def test_a_classifier_of_words_reaches_the_optimum(loss, rows, classes):
    X, y = documents(rows, classes)
    alpha, weights = 0.01, np.linspace(0.2, 3, rows)
    bound = 1 / (alpha * rows)
    if loss == "log_loss":
        exact = linear_model.LogisticRegression(C=bound, fit_intercept=False, tol=1e-8)
    elif loss == "squared_error":
        exact = linear_model.RidgeClassifier(1 / bound, fit_intercept=False, tol=1e-8)
    else:
        exact = LinearSVC(loss=loss, C=bound, fit_intercept=False, random_state=0)
    found = schuss.SGDClassifier(
        loss, alpha=alpha, fit_intercept=False, tol=None, max_iter=80, random_state=0
    )
    exact, found = (model.fit(X, y, sample_weight=weights).coef_ for model in (exact, found))
    assert np.linalg.norm(found - exact) < 0.03 * np.linalg.norm(exact)


@pytest.mark.parametrize("loss", ["hinge", "modified_huber", "log_loss"])
@pytest.mark.parametrize("classes", [2, 20])
def test_word_counts_take_a_few_epochs_on_any_threads(loss, classes):
    X, y = documents(38_000, classes)
    train, test = (X[:8000], y[:8000]), (X[8000:], y[8000:])
    one, two = (schuss.SGDClassifier(loss, random_state=0, n_jobs=n).fit(*train) for n in (1, 2))
    np.testing.assert_array_equal(one.coef_, two.coef_)
    assert one.n_iter_ <= 6
    peer = linear_model.SGDClassifier(loss, random_state=0).fit(*train)
    assert one.score(*test) > peer.score(*test) - 0.005
    longer = schuss.SGDClassifier(loss, tol=1e-6, random_state=0).fit(*train)
    assert longer.history_[-1]["loss"] < one.history_[-1]["loss"]


def test_a_warm_start_on_words_goes_to_the_new_optimum():
    X, y = documents(2000, 2)
    model = schuss.SGDClassifier("log_loss", alpha=1e-3, random_state=0, warm_start=True).fit(X, y)
    found = model.set_params(alpha=0.01, tol=None, max_iter=40).fit(X, y).coef_
    exact = linear_model.LogisticRegression(C=1 / (0.01 * len(y)), tol=1e-8).fit(X, y).coef_
    assert np.linalg.norm(found - exact) < 0.05 * np.linalg.norm(exact)


@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
def test_words_may_have_empty_rows_and_vanishing_weights(loss):
    X, y = documents(2000, 3)
    X = (scipy.sparse.diags_array(1.0 * (np.arange(2000) % 3 > 0)) @ X).tocsr()
    weights = np.where(y == 2, 0, np.where(np.arange(2000) % 5 == 0, 1e-42, 1))
    model = schuss.SGDClassifier(loss, random_state=0).fit(X, y, sample_weight=weights)
    told = (y < 2) & (X.sum(axis=1) > 0)
    assert model.score(X[told], y[told]) > 0.9


def test_sparse_flags_of_any_frequency_reach_the_optimum_quickly():
    random = np.random.default_rng(0)
    X = scipy.sparse.csr_array(1.0 * (random.random((20_000, 60)) < np.geomspace(0.01, 0.98, 60)))
    scores = X @ random.normal(size=60)
    y = scores + random.logistic(size=len(scores)) > np.median(scores)
    exact = linear_model.LogisticRegression(C=1 / (1e-4 * len(y))).fit(X, y)
    found = schuss.SGDClassifier("log_loss", random_state=0).fit(X, y)
    assert log_loss(y, found.predict_proba(X)) < 1.02 * log_loss(y, exact.predict_proba(X))
    assert found.n_iter_ <= 6
