"""Model.explain, Model.importance and Model.with_threshold."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from schuss import Notice, UsageError, load, train

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def same_draws_in_any_order():
    RANDOM.bit_generator.state = np.random.default_rng(0).bit_generator.state


def test_a_linear_models_contributions_are_its_terms_less_their_means():
    X = RANDOM.normal([0, 100, -3], [1, 20, 0.1], (2000, 3))
    weights = RANDOM.uniform(0, 2, len(X))
    y = X @ [2, 0.1, -30] + RANDOM.normal(size=len(X))
    model = train(X, y, sample_weight=weights, model="adaline", scale="standard")
    mean = np.average(X, axis=0, weights=weights)
    slopes = (model.predict(mean + np.diag(X.std(0))) - model.predict([mean])) / X.std(0)
    why = model.explain(X[:50])
    np.testing.assert_allclose(why.contributions, (X[:50] - mean) * slopes, atol=1e-3)
    assert why.baseline == pytest.approx(model.predict([mean])[0])
    assert (why.columns, why.units) == (["feature 1", "feature 2", "feature 3"], "target")


def test_dense_and_sparse_rows_get_the_same_explanation():
    X = RANDOM.normal(2, 1, (1500, 12)) * (RANDOM.random((1500, 12)) < 0.2)
    y = X[:, 0] * X[:, 1] + X[:, 2] + RANDOM.normal(size=len(X)) / 9
    for name, given in itertools.product(["adaline", "mlp"], [X, scipy.sparse.csr_array(X)]):
        model = train(given, y, model=name)
        dense, sparse = (model.explain(rows) for rows in (X[:40], scipy.sparse.csr_array(X[:40])))
        np.testing.assert_allclose(dense, sparse, atol=1e-3)
        assert dense.baseline == pytest.approx(y.mean(), abs=0.3)


def shapley_values(predict, row, background):
    """By the definition, over all subsets of the columns."""
    count = len(row)
    worth = {
        subset: predict(np.where(subset, row, background)).mean()
        for subset in itertools.product([False, True], repeat=count)
    }
    values = np.zeros(count)
    for (subset, without), j in itertools.product(worth.items(), range(count)):
        if not subset[j]:
            gain = worth[(*subset[:j], True, *subset[j + 1 :])] - without
            values[j] += gain / count / math.comb(count - 1, sum(subset))
    return values


@pytest.mark.parametrize("name", ["ensemble", "mlp"])
def test_contributions_are_near_the_exact_shapley_values(name):
    X = RANDOM.uniform(-1, 1, (4000, 5))
    y = 3 * X[:, 0] * X[:, 1] + 2 * X[:, 2] ** 2 + X[:, 3] + RANDOM.normal(size=len(X)) / 10
    model = train(X, y, model=name)
    why = model.explain(X[:30])
    exact = np.array([shapley_values(model.predict, row, X) for row in X[:30]])
    assert np.abs(why.contributions - exact).mean() < 0.15 * np.abs(exact).mean()
    np.testing.assert_allclose(why.baseline + np.sum(why, axis=1), model.predict(X[:30]), atol=1e-4)


def test_the_softmax_of_the_sums_is_the_probabilities():
    frame = pd.DataFrame({"x": RANDOM.normal(size=900), "town": RANDOM.choice(list("pqr"), 900)})
    y = np.where(frame.town == "p", "near", np.where(frame.x > 0, "high", "low"))
    model = pickle.loads(pickle.dumps(train(frame, y, class_weights={"near": 3})))
    why = model.explain(frame[["town", "x"]])
    odds = np.exp(why.baseline + why.contributions.sum(axis=1))
    np.testing.assert_allclose(
        odds / odds.sum(1, keepdims=True), model.predict_proba(frame), atol=1e-5
    )
    assert why.to_frame("near").abs().mean().idxmax() == "town"
    expected = dict(zip(why.columns, np.abs(why).mean(axis=(0, 2)), strict=True))
    assert model.importance(frame) == pytest.approx(expected)
    with pytest.raises(UsageError, match="near"):
        why.to_frame()


def test_a_wide_matrix_gets_sparse_contributions():
    X = scipy.sparse.random_array((600, 3000), density=0.005, format="csr", rng=0)
    model = train(X, X[:, :1500].sum(axis=1) > X[:, 1500:].sum(axis=1), model="logistic")
    why = model.explain(X[:20])
    assert why.contributions.nnz == X[:20].nnz
    assert why.columns == [f"feature {j + 1}" for j in np.unique(X[:20].indices)]
    sums = why.baseline + why.contributions.sum(axis=1)
    np.testing.assert_allclose(sums, model.decision_function(X[:20]), atol=1e-4)


def test_predict_obeys_a_threshold_that_the_file_keeps(tmp_path):
    X = RANDOM.normal(size=(3000, 2))
    y = RANDOM.logistic(size=len(X)) < X[:, 0] - 2
    model = train(X, y, model="logistic")
    model.with_threshold("recall=0.9", X, y).save(tmp_path / "model")
    tuned = load(tmp_path / "model")
    assert model.threshold is None
    assert list(tuned.predict(X)) == list(model.predict_proba(X)[:, 1] >= tuned.threshold)
    assert tuned.predict(X)[y].mean() == pytest.approx(0.9, abs=0.01)
    turned = model.with_threshold(0.95, positive=False)
    assert list(~turned.predict(X)) == list(model.predict_proba(X)[:, 0] >= 0.95)
    fixed = train(X, y, model="logistic", threshold=0.1)
    assert list(fixed.predict(X)) == list(model.predict_proba(X)[:, 1] >= 0.1)
    with pytest.raises(UsageError, match="labelled rows"):
        model.with_threshold("f1")
    with pytest.warns(Notice, match="no threshold meets"):
        model.with_threshold("precision=0.99", X, X[:, 0] < 0)
