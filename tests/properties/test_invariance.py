"""A table that says the same in another way trains as well, and is predicted as well."""

import numpy as np
import pandas as pd
import pytest

SEEDS = 12
ROWS = 500
NUMBERS = ["level", "size", "steps", "rate"]


def random_table(random):
    """Twice ROWS rows, in which every column bears on the label."""
    rows = 2 * ROWS
    kinds = random.integers(3, 7)
    code, band = random.integers(0, kinds, (2, rows))
    frame = pd.DataFrame(
        {
            "level": random.normal(size=rows).round(3),
            "size": random.lognormal(0, random.uniform(0.3, 1.5), rows).round(3),
            "steps": random.poisson(random.uniform(2, 30), rows),
            "rate": random.integers(1, 950, rows) / 1000,
            "flag": random.random(rows) < random.uniform(0.2, 0.8),
            "code": np.array([f"{7 + 13 * i:04}" for i in range(kinds)])[code],
            "band": np.array([f"{i + 1}-{i + 7}" for i in range(kinds)])[band],
        }
    )
    parts = [frame.level, np.log1p(frame["size"]), frame.steps, frame.rate, frame.flag * 1.0]
    parts += [random.permutation(kinds)[code], random.permutation(kinds)[band]]
    score = sum(random.choice([-1, 1]) * (part - part.mean()) / part.std() for part in parts)
    score += 0.7 * random.normal(size=rows)
    frame["y"] = [score.round(3), score > 0, np.digitize(score, [-1, 1])][random.integers(3)]
    frame.loc[random.random(rows) < random.choice([0, 0.05]), "level"] = np.nan
    return frame


def is_regression(frame):
    return frame.y.dtype == float


def shifted(frame, random):
    names = [random.choice(NUMBERS), *(["y"] if is_regression(frame) else [])]
    return frame.assign(**{name: frame[name] + random.choice([1e9, -1e9]) for name in names})


def in_other_units(frame, random):
    names = [*random.choice(NUMBERS, 2), *(["y"] if is_regression(frame) else [])]
    return frame.assign(**{name: frame[name] * 10.0 ** random.integers(-9, 10) for name in names})


def reordered(frame, random):
    return frame[random.permutation(frame.columns)]


def as_a_spreadsheet_saves(frame, random):
    months = ["Jan", "Feb", "Mar", "Apr", "May", "Jun"]
    return frame.assign(
        size=[f"{value:.6E}" for value in frame["size"]],
        rate=[f"{value:.1%}" for value in frame.rate],
        flag=frame.flag.map({True: "TRUE", False: "FALSE"}),
        code=frame.code.astype(int),
        band=[f"{band[2:]}-{months[int(band[0]) - 1]}" for band in frame.band],
        y=frame.y.map(lambda label: str(label).upper()),
    )


def as_pandas_saves(frame, random):
    names = ["steps", "flag", "code", "y"]
    return frame.astype(dict.fromkeys(names, random.choice([float, object]))).astype({"flag": int})


def unexplained(schuss, model, training, later):
    """The test loss, as a share of that of predicting the same for every row."""
    training[:ROWS].to_csv(schuss.folder / "train.csv", index=False)
    later[ROWS:].to_csv(schuss.folder / "test.csv", index=False)
    options = "--label", "y", "--model", model, "--threads", 1
    test = schuss.json("train", "train.csv", "--test", "test.csv", *options)["test"]
    if "r2" in test:
        return 1 - test["r2"]
    shares = later.y.value_counts(normalize=True)
    return test["loss"] / -(shares * np.log(shares)).sum()


def test_quality_does_not_depend_on_how_a_table_is_written(schuss, seed):
    random = np.random.default_rng(seed)
    frame = random_table(random)
    linear = "least-squares" if is_regression(frame) else "logistic"
    model = "mlp" if seed % 4 == 0 else linear
    plain = unexplained(schuss, model, frame, frame)
    assert plain < 0.5

    for change in (shifted, in_other_units, reordered, as_a_spreadsheet_saves, as_pandas_saves):
        changed = change(frame, random)
        # Numbers as codes, or columns in another order, start a run from other weights.
        same = pytest.approx(plain, abs=0.002 if change in (shifted, in_other_units) else 0.05)
        assert unexplained(schuss, model, changed, changed) == same, change.__name__
        if change in (shifted, in_other_units):
            continue
        assert unexplained(schuss, model, changed, frame) == same, change.__name__
        exactly = pytest.approx(plain, abs=1e-4)
        assert unexplained(schuss, model, frame, changed) == exactly, change.__name__
