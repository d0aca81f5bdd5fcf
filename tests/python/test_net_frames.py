"""NetClassifier takes a frame as the command line takes its file."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from schuss import Error, NetClassifier, Notice, load


def sales():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "shop": random.choice(["north", "south"], 200),
            "price": random.uniform(1, 9, 200).round(2),
            "weight": random.uniform(1, 9, 200).round(2),
        }
    )
    return X, pd.Series(np.where(X["price"] > X["weight"], "dear", "cheap"), name="kind")


def net():
    return NetClassifier("dense(8) relu dense(2)", epochs=5, l2=0, lr=0.01, random_state=0)


@pytest.mark.parametrize("label", [None, "all"])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_row_of_totals_is_left_out(label, method):
    X, y = sales()
    weights = np.arange(201) % 3 + 1
    more = {"classes": ["cheap", "dear"]} if method == "partial_fit" else {}
    expected = getattr(net(), method)(X, y, sample_weight=weights[:200], **more).predict_proba(X)
    X.loc[200], y[200] = ["Total", X["price"].sum(), X["weight"].sum()], label
    with pytest.warns(Notice, match="holds totals"):
        model = getattr(net(), method)(X, y, sample_weight=weights, **more)
    assert model.classes_.tolist() == ["cheap", "dear"]
    np.testing.assert_array_equal(model.predict_proba(X[:200]), expected)


def test_units_and_rows_without_a_label_are_left_out():
    X, y = sales()
    expected = net().fit(X[:190], y[:190]).predict_proba(X)
    units = pd.DataFrame([[None, "USD", "kg"]], columns=X.columns)
    with pytest.warns(Notice, match="a row of units"):
        model = net().fit(pd.concat([units, X.astype(str)]), [None, *y[:190], *[None] * 10])
    np.testing.assert_array_equal(model.predict_proba(X), expected)


def test_a_stray_word_is_named():
    X, y = sales()
    model = net().fit(X, y)
    X["price"] = X["price"].astype(object).mask(X.index == 70, "ask")
    for use in (lambda: net().fit(X, y), lambda: model.predict(X)):
        with pytest.raises(Error, match="row 71 of the data: 'ask' is not a number"):
            use()


def test_the_command_gives_the_same_model(schuss):
    X, y = sales()
    X["price"] = X["price"].map("${}".format).mask(X.index == 5, "n/a")
    model = net().fit(X, y)
    options = ("--model", "dense(8) relu dense(2)", "--epochs", 5, "--l2", 0, "--lr", 0.01)
    schuss("train", "-", *options, "--seed", 0, "-o", "model", input=X.join(y).to_csv(index=False))
    expected = load(schuss.folder / "model").predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray, scipy.sparse.csr_array])
def test_rows_of_no_weight_draw_no_notice(form):
    X, y = sales()
    X.loc[7] = ["moon", 1e6, 5]
    X = X if form is pd.DataFrame else form(X[["price", "weight"]].to_numpy())
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = net().fit(X, y, sample_weight=np.arange(200) != 7)
    with pytest.warns(Notice) as notices:
        model.predict(X)
    assert "far outside the training range" in str(notices[-1].message)


def test_wide_sparse_rows_can_come_in_parts():
    X = scipy.sparse.random_array((200, 2000), density=0.01, format="csr", rng=0)
    y = np.arange(200) % 2
    model = net()
    for _ in range(30):
        model.partial_fit(X, y, classes=[0, 1])
    assert model.score(X, y) > 0.9
