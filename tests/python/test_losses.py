"""Python's Model under other losses, quantiles and several targets."""

import pickle

import numpy as np
import pytest

import schuss
from tests.cli.samples import policies

FEATURES = ["a", "b", "c"]
TRAIN, TEST = policies(6000, 0), policies(4000, 1)


def test_quantiles_come_apart_from_the_prediction():
    x, y = TRAIN[FEATURES].to_numpy(), TRAIN.price
    model = pickle.loads(pickle.dumps(schuss.train(x, y, quantiles=[0.9, 0.1])))
    rows = TEST[FEATURES].to_numpy()
    assert list(model.quantiles_) == [0.1, 0.9]
    assert model.predict(rows).shape == (len(rows),)
    low, high = model.predict_quantiles(rows).T
    assert TEST.price.between(low, high).mean() == pytest.approx(0.8, abs=0.03)
    with pytest.raises(ValueError, match="no quantiles"):
        schuss.train(x[:50], y[:50]).predict_quantiles(rows)


def test_several_targets_have_a_column_each():
    labels = ["size", "price"]
    model = schuss.train(TRAIN[FEATURES + labels], label=labels, quantiles=(0.1, 0.5, 0.9))
    predicted, quantiles = model.predict(TEST[FEATURES]), model.predict_quantiles(TEST[FEATURES])
    assert quantiles.shape == (len(TEST), 2, 3)
    for answers in (predicted, quantiles[:, :, 1]):
        assert (np.abs(answers - TEST[labels]).mean() < [0.0012, 18_000]).all()
    assert [one["name"] for one in model.evaluate(TEST)["targets"]] == labels


@pytest.mark.parametrize("spec", ["ensemble", "mlp", "linear"])
def test_contributions_add_up_to_the_score(spec):
    train, rows = TRAIN[:500], TEST[:20]
    columns = ["a", "years", "b", "claims"]
    model = schuss.train(
        train[columns], label="claims", loss="poisson", exposure="years", model=spec
    )
    why = model.explain(rows)
    assert why.units == "log"
    np.testing.assert_allclose(why.to_frame().years, np.log(rows.years), atol=1e-6)
    total = why.baseline + why.contributions.sum(axis=1)
    np.testing.assert_allclose(np.exp(total), model.predict(rows), rtol=1e-4)

    labels = ["price", "claims"]
    model = schuss.train(train[FEATURES + labels], label=labels, quantiles=[0.9], model=spec)
    why = model.explain(rows)
    assert why.outputs == labels
    total = why.baseline + why.contributions.sum(axis=1)
    np.testing.assert_allclose(total, model.predict(rows), rtol=1e-4, atol=1e-4)


def test_the_exposure_multiplies_the_prediction():
    x = TRAIN[[*FEATURES, "years"]]
    model = schuss.train(x, TRAIN.claims, loss="poisson", exposure="years")
    doubled = model.predict(x.assign(years=2 * x.years))
    np.testing.assert_allclose(doubled, 2 * model.predict(x), rtol=1e-5)
    assert model.predict(x).sum() == pytest.approx(TRAIN.claims.sum(), rel=1e-4)
