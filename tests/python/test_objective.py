"""An objective written in Python."""

import numpy as np
import pytest

import schuss

X = np.random.default_rng(0).normal(size=(256, 3))
y = X @ [1, -2, 3] + np.random.default_rng(1).normal(size=256)
OPTIMUM = np.linalg.lstsq(X, y)[0]


def squares(w, rows):
    errors = X[rows] @ w - y[rows]
    return errors @ errors / (2 * len(rows)), errors @ X[rows] / len(rows)


def hessian(w, rows):
    return X[rows].T @ X[rows] / len(rows)


@pytest.mark.parametrize(
    "options",
    [
        *({"optimizer": name} for name in ("sgd", "adagrad")),
        *({"optimizer": name, "lr": 0.1} for name in ("asgd", "sgd-qn", "second-order")),
        {"schedule": "1/t", "lr": 0.1},
        *({"optimizer": name, "schedule": "cosine"} for name in ("nesterov", "adam", "adamw")),
        *({"schedule": name} for name in ("step", "linear", "one-cycle")),
        {"optimizer": "second-order", "batch_size": "full", "gradient_tolerance": 1e-4},
        {},
    ],
)
def test_every_rule_and_schedule_finds_the_optimum(options):
    options = {"batch_size": 4, "epochs": 15} | options
    result = schuss.minimize(squares, np.zeros(3), 256, hessian=hessian, **options)
    np.testing.assert_allclose(result.weights, OPTIMUM, atol=0.1)


def test_the_gradient_checker_finds_a_wrong_entry():
    assert schuss.check_gradient(squares, np.ones(3), 256).error < 1e-3

    def wrong(w, rows):
        loss, gradient = squares(w, rows)
        return loss, gradient * [1, 2, 1]

    check = schuss.check_gradient(wrong, np.ones(3), 256)
    assert check.error > 0.3
    assert "[1]" in check.worst


def test_mistakes_raise_ordinary_errors():
    with pytest.raises(ValueError, match=r"shape \(3,\), not \(2,\)"):
        schuss.minimize(lambda w, rows: (0.0, w[:2]), np.zeros(3), 10)
    with pytest.raises(KeyError):
        schuss.minimize(lambda w, rows: {}["absent"], np.zeros(3), 10)
    with pytest.raises(ValueError, match="diverged"):
        schuss.minimize(squares, np.zeros(3), 256, lr=1e3)
    stopped = schuss.minimize(squares, np.zeros(3), 256, callback=lambda now, w: now["epoch"] == 2)
    assert len(stopped.history) == 2
