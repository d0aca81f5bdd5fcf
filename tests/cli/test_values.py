"""Values keep their meaning when a later file spells them otherwise, and keep their digits."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import schuss as library

LONG = [str(4_000_000_000_000_000_000 + i) for i in range(3)]
SPREAD = ["1234567890123456789", "2234567890123456789", "3234567890123456789"]
SPELLINGS = [
    ("True False", "1 0"),
    ("yes no", "TRUE FALSE"),
    ("1 0", "True False"),
    ("007 012 A1", "7 12.0 a1"),
    ("0100000 0200000 X", "1E+05 200000 X"),
    ("1-2 10-14 MARCH1 SEPT2", "2-Jan Oct-14 1-Mar 2024-09-02"),
    ("5% 10% other", "0.05 0.1 other"),
    (" ".join(LONG), f"{LONG[0]} {LONG[1]}.0 4.000.000.000.000.000.002"),
    (" ".join(SPREAD), "1.23457E+18 2234567890123450000 3.2345678901234565e+18"),
]


def table(header, *columns, times=1):
    return (
        header + "\n" + "".join(f"{','.join(row)}\n" for row in zip(*columns, strict=True)) * times
    )


@pytest.mark.parametrize(("trained", "later"), SPELLINGS)
def test_a_respelt_category_or_class_is_the_one_of_training(schuss, trained, later):
    trained, later = trained.split(), later.split()
    letters = [f"is {letter}" for letter in "abcd"[: len(trained)]]
    for order in (1, -1):
        rows = table("x,y", *[trained, letters][::order], times=30)
        schuss("train", "-", "--model", "logistic", "-o", "model", input=rows)
        rows = table("x,y", *[later, letters][::order], times=2)
        done = schuss("eval", "model", "-", "--json", input=rows)
        assert (json.loads(done.stdout)["accuracy"], done.stderr) == (1, "")


@pytest.mark.parametrize(
    ("trained", "later", "notice"),
    [
        (["07", "007"], "7", "'7' for '007' or '07'"),
        (["1-2", "2-1"], "2-Jan", "'2-Jan' for '1-2' or '2-1'"),
        (LONG[:2], "4E+18", "fit several"),
        (LONG[1:], "4000000000000000007", "not seen"),
        (["1-2", "3-0"], "2-1", "not seen"),
        (["T", "A"], "1", "not seen"),
    ],
)
def test_a_spelling_that_fits_several_values_or_none_is_named(schuss, trained, later, notice):
    rows = table("code,y", trained, ["p", "q"], times=20)
    schuss("train", "-", "--model", "logistic", "-o", "model", input=rows)
    done = schuss("predict", "model", "-", "--probabilities", input=f"code\n{later}\n")
    assert "the column 'code'" in done.stderr and notice in done.stderr
    assert float(done.stdout.split(",")[-1]) == pytest.approx(0.5, abs=0.1)


def test_a_gap_turns_a_frames_categories_into_floats():
    frame = pd.DataFrame({"shop": np.arange(400) % 8})
    model = library.train(frame.astype("category"), frame.shop % 2, model="logistic")
    later = pd.DataFrame({"shop": [*range(8), None]}).astype("category")
    with pytest.warns(UserWarning, match="in 1 of 9 rows"):
        assert model.predict(later)[:8].tolist() == [0, 1] * 4


FORMS = {"signs": "{:g}%".format, "points": "{:g}".format, "shares": lambda x: f"{x / 100:g}"}


@pytest.mark.parametrize(
    ("trained", "later"),
    [("shares", "signs"), ("signs", "shares"), ("signs", "points"), ("points", "signs")],
)
def test_percentages_keep_the_units_of_training(schuss, trained, later):
    def rows(form):
        rates = np.arange(1, 60) + 0.5
        return table("rate,y", map(FORMS[form], rates), map(FORMS[form], 70 - rates))

    schuss("train", "-", "--model", "least-squares", "-o", "model", input=rows(trained))
    same = schuss.json("eval", "model", "-", input=rows(trained))
    assert same["r2"] > 0.999
    done = schuss("eval", "model", "-", "--json", input=rows(later))
    assert json.loads(done.stdout)["rmse"] == pytest.approx(same["rmse"], abs=1e-4)
    assert done.stderr == ""


def test_one_percentage_that_fits_both_ways_gets_a_notice(schuss):
    shares = [f"{i / 50}" for i in range(50)]
    schuss(
        "train", "-", "--model", "least-squares", "-o", "model", input=table("x,y", shares, shares)
    )
    done = schuss("predict", "model", "-", input="x\n0.5%\n")
    assert "'x' had no percent signs in training; 0.5% is taken as 0.005" in done.stderr
    assert float(done.stdout.split()[1]) == pytest.approx(0.005, abs=0.01)


def test_labels_that_are_all_unseen_give_no_loss(schuss):
    (schuss.folder / "a").write_text(table("x,kind", "12", ["cat", "dog"], times=9))
    (schuss.folder / "b").write_text(table("x,kind", "12", ["chat", "chien"]))
    assert "nan" not in schuss("train", "a", "--test", "b", "-o", "model").stdout
    message = schuss.error("eval", "model", "b")
    assert "none of the labels in 'kind' is one of the model's classes" in message


def test_long_integers_stay_apart_in_every_format(schuss):
    which = np.arange(90) % 3
    long = 2**62 + which
    np.savez(schuss.folder / "rows.npz", x=np.eye(3)[which], y=long)
    lines = "".join(f"{label} {i + 1}:1\n" for label, i in zip(long, which, strict=True))
    (schuss.folder / "rows.svm").write_text(lines)
    pd.DataFrame({"x": long[::-1], "y": long}).to_csv(schuss.folder / "rows.csv", index=False)
    for name in ("rows.npz", "rows.svm", "rows.csv"):
        schuss("train", name, "-o", "model")
        assert schuss("predict", "model", name).stdout.split()[1:] == list(map(str, long))


@pytest.mark.parametrize("model", ["least-squares", "huber", "mlp"])
@pytest.mark.parametrize("name", ["rows.csv", "rows.svm", "rows.npz"])
def test_a_target_far_from_zero_keeps_its_digits(schuss, model, name):
    random = np.random.default_rng(0)
    x = random.normal(size=400).round(3)
    y = 1.7e9 + 10 * x + random.normal(size=400)
    pd.DataFrame({"x": x, "y": y}).to_csv(schuss.folder / "rows.csv", index=False)
    (schuss.folder / "rows.svm").write_text(
        "".join(f"{b} 1:{a}\n" for a, b in zip(x, y, strict=True))
    )
    np.savez(schuss.folder / "rows.npz", x=x[:, None], y=y)
    run = schuss.json("train", name, "--model", model, "-o", "model")
    predicted = np.array(schuss("predict", "model", name).stdout.split()[1:], float)
    assert run["train"]["rmse"] == pytest.approx(np.sqrt(np.mean((predicted - y) ** 2)), rel=1e-4)
    assert run["train"]["rmse"] == pytest.approx(1, abs=0.1)
    assert "mean 1699999999." in schuss("info", "model").stdout
    if name == "rows.npz":
        loaded = library.load(schuss.folder / "model")
        assert loaded.predict(x[:, None]) == pytest.approx(predicted, abs=1e-4)
        schuss("export", "model", "model.onnx")
        session = onnxruntime.InferenceSession(schuss.folder / "model.onnx")
        (exported,) = session.run(None, {"input": x[:, None].astype("f4")})
        assert exported.ravel() == pytest.approx(predicted, abs=1e-3)


def test_a_feature_that_was_saved_as_floats_gets_a_notice(schuss):
    steps = np.arange(100)
    x = np.c_[steps % 7, 1_700_000_000 + 3 * steps].astype("f4")
    np.savez(schuss.folder / "rows.npz", x=x, y=steps % 2)
    assert "feature 2 lies near 1.7e+09" in schuss("train", "rows.npz", "--epochs", 1).stderr


@pytest.mark.parametrize("memory", ["1G", "2M"])
@pytest.mark.parametrize("scale", ["auto", "standard"])
def test_a_huge_value_outside_the_sample_ruins_nothing(schuss, scale, memory):
    random = np.random.default_rng(0)
    x = random.normal(size=(300_000, 2)).astype("f4")
    y = x[:, 0] + x[:, 1] > 0
    x[[77_777, 200_001], 0] = 1e12, -1e12
    np.savez(schuss.folder / "rows.npz", x=x, y=y)
    options = "--model", "logistic", "--epochs", 1, "--scale", scale, "--memory", memory
    assert schuss.json("train", "rows.npz", *options)["train"]["accuracy"] > 0.97


VERSIONS = [f"1.{minor}" for minor in range(1, 13)]


@pytest.mark.parametrize("order", [1, -1], ids=["as a feature", "as labels"])
def test_version_1_10_is_not_1_1(schuss, order):
    names = [f"release {letter}" for letter in "abcdefghijkl"]
    rows = table("x,y", *[VERSIONS, names][::order], times=20)
    schuss("train", "-", "--model", "logistic", "-o", "model", input=rows)
    predicted = schuss("predict", "model", "-", input=rows).stdout.splitlines()[1:13]
    assert predicted == [names, VERSIONS][::order][0]


def test_a_later_version_is_new(schuss):
    rows = table("app_version,y", VERSIONS[:9], list("abcdefghi"), times=20)
    schuss("train", "-", "--categorical", "app_version", "-o", "model", input=rows)
    assert "'1.10'" in schuss("predict", "model", "-", input="app_version\n1.10\n").stderr


@pytest.mark.parametrize(
    ("prices", "is_noticed"), [("1.5 2.50 3.99 1.05", False), ("250.1 250.10 401.9 428.75", True)]
)
def test_untidy_decimals_are_still_numbers(schuss, prices, is_noticed):
    rows = table("x,y", prices.split(), list("abab"), times=20)
    done = schuss("train", "-", "--model", "logistic", input=rows)
    assert "x: number" in done.stdout
    assert ("250.1 and 250.10" in done.stderr) == is_noticed
