"""Folds, groups, time and validation data in Python, which must match the command line."""

import numpy as np
import pandas as pd
import pytest

import schuss as package


@pytest.fixture
def frame(tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=400).round(3)
    frame = pd.DataFrame(
        {
            "shop": random.integers(0, 20, 400),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 90, 400), "D"),
            "x": x,
            "y": np.where(x + random.normal(size=400) > 0, "yes", "no"),
        }
    )
    frame.to_csv(tmp_path / "all.csv", index=False)
    frame[:100].to_csv(tmp_path / "some.csv", index=False)
    return frame


@pytest.mark.parametrize(("option", "column"), [("group", "shop"), ("split_by", "day")])
def test_folds_are_those_of_the_command_line(schuss, frame, option, column):
    options = {"model": "logistic", "folds": 3, option: column}
    words = ("--model", "logistic", "--folds", 3, "--" + option.replace("_", "-"), column)
    expected = schuss.json("train", "all.csv", *words)["cross_validation"]
    X, y = frame.drop(columns="y"), frame.y
    assert package.train(X, y, **options).summary_["cross_validation"] == expected
    study = package.study(X, y, vary={"seed": [1]}, baseline="never", **options)
    assert study.data["runs"][0]["cross_validation"] == expected


def test_validation_takes_data_or_a_share(schuss, frame):
    words = ("--model", "logistic", "--metric", "auc", "--validation", "some.csv")
    expected = schuss.json("train", "all.csv", *words)["validation"]
    X, y = frame.drop(columns="y"), frame.y
    for model in (
        package.train(frame, label="y", model="logistic", metric="auc", validation=frame[:100]),
        package.train(X, y, model="logistic", metric="auc", validation=(X[:100], y[:100])),
    ):
        assert model.summary_["validation"] == expected
    assert package.train(X, y, validation=0.1).summary_["validation"]["rows"] == 40


def test_a_group_must_be_a_column(frame):
    with pytest.raises(ValueError, match="names a column"):
        package.train(frame, label="y", group=frame.shop)
    with pytest.raises(ValueError, match="not a table"):
        package.train(frame[["x"]].to_numpy(), frame.y, group="shop")
