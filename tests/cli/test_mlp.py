"""The network that a table gets with no options, on problems whose best score is known."""

import numpy as np
import pytest


@pytest.fixture
def fit(schuss, tmp_path):
    """Trains on made-up rows, and tests on 2,000 more."""

    def train(rows, columns, labels_of, *options):
        random = np.random.default_rng(0)
        header = ",".join([*(f"x{i}" for i in range(columns)), "y"])
        for name, count in (("train", rows), ("test", 2000)):
            x = random.normal(size=(count, columns)).round(3)
            table = np.column_stack([x, labels_of(x, random.normal(size=count))])
            np.savetxt(tmp_path / name, table, "%g", ",", header=header, comments="")
        return schuss.json("train", "train", "--test", "test", *options)

    return train


def test_a_small_table_is_enough_for_an_interaction(fit):
    assert fit(150, 2, lambda x, _: x[:, 0] * x[:, 1] > 0)["test"]["accuracy"] > 0.92


def test_the_penalty_follows_the_noise(fit):
    clean = fit(1000, 20, lambda x, _: 1e4 * (x[:, 0] * x[:, 1] + x[:, 2]))
    noisy = fit(1000, 20, lambda x, noise: x[:, :4].sum(axis=1) + 2 * noise)
    assert clean["test"]["r2"] > 0.97
    assert noisy["test"]["r2"] > 0.45  # The best possible is 0.5.
    assert float(noisy["settings"]["l2"]) >= 3 * float(clean["settings"]["l2"])


def test_a_given_method_or_penalty_is_left_alone(fit):
    problem = (100, 3, lambda x, _: x[:, 0] > 0)
    assert "l2" not in fit(*problem, "--optimizer", "adam", "--lr", 0.01)["settings"]
    assert fit(*problem, "--l2", 0)["settings"]["l2"] == "0"


@pytest.mark.parametrize("rows", [4, 41])
def test_a_tiny_table_trains(fit, rows):
    assert fit(rows, 2, lambda x, _: np.arange(len(x)) % 2)["stop_reason"] == "epochs"


def test_pendigits_needs_no_options(schuss, shared):
    data = shared / "libsvm"
    result = schuss.json("train", data / "pendigits.gz", "--test", data / "pendigits.t.gz")
    assert result["test"]["accuracy"] > 0.97
