"""What schuss takes a column for, and what it does with values unlike those of training."""

import numpy as np
import pandas as pd
import pytest

import schuss as library

QUICK = ("--epochs", 1, "--l2", 0)
EXACT = ("--model", "least-squares", "--l2", 0, "--optimizer", "second-order")
EXACT += ("--batch-size", "full")


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def predict(schuss, **columns):
    done = schuss("predict", "model", "-", input=csv(**columns))
    return np.array(done.stdout.split()[1:], float), done.stderr


def treatment(schuss, column, table, *options):
    done = schuss("train", "-", *QUICK, *options, input=table)
    return done.stdout.split(f" {column}: ")[1].splitlines()[0], done.stderr


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_a_counter_that_predicts_is_learnt(schuss, random):
    step, load = np.arange(1, 81), random.normal(size=80)
    table = csv(id=step, step=step, load=load, y=0.5 * step + 300 * load + random.normal(size=80))
    done = schuss("train", "-", *EXACT, "-o", "model", input=table)
    assert "give --ignore 'step'" in done.stderr
    assert "id: left out" in done.stdout
    assert predict(schuss, step=[10, 70], load=[0, 0])[0] == pytest.approx([5, 35], abs=1)


@pytest.mark.parametrize(
    ("name", "label", "kept"),
    [
        ("dose", lambda n: n > 70, True),
        ("week no", lambda n: np.sin(n / 8), True),
        ("Id", lambda n: n > 70, False),
        ("dose", lambda n: np.random.default_rng(1).normal(size=len(n)), False),
    ],
)
def test_a_counter_is_judged_by_the_labels(schuss, random, name, label, kept):
    n = np.arange(1, 151)
    table = csv(**{name: n}, noise=random.normal(size=150), y=label(n))
    assert treatment(schuss, name, table)[0].startswith("number" if kept else "left out")


@pytest.mark.parametrize("name", ["Id", "n", "sample no"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_the_row_number_of_a_sorted_file_is_left_out(schuss, random, name, shuffled):
    kind = np.repeat([0, 1, 2], 50)
    frame = pd.DataFrame({name: range(150), "x": kind + random.normal(size=150), "y": kind})
    frame = frame.sample(frac=1, random_state=0) if shuffled else frame
    how, notices = treatment(schuss, name, frame.to_csv(index=False))
    assert how.startswith("left out")
    assert f"give --numeric '{name}'" in notices


def test_an_id_that_follows_runs_of_attacks_is_left_out(schuss, random):
    attack = np.r_[np.zeros(600), random.random(1400) < 0.9].astype(int)
    table = csv(id=range(1, 2001), rate=attack + random.normal(size=2000), label=attack)
    assert treatment(schuss, "id", table)[0].startswith("left out")


@pytest.mark.parametrize("name", ["zip", "area"])
def test_numbers_in_no_order_are_codes(schuss, random, name):
    codes, effects = random.choice(90_000, 60, replace=False) + 10_000, random.normal(size=60)
    place = random.integers(0, 60, 1500)
    table = csv(**{name: codes[place]}, y=effects[place] + 0.1 * random.normal(size=1500))
    done = schuss("train", "-", *EXACT, "-o", "model", input=table)
    assert ("give --numeric 'area'" in done.stderr) == (name == "area")
    assert predict(schuss, **{name: codes})[0] == pytest.approx(effects, abs=0.1)


def test_rare_values_count_if_they_predict(schuss, random):
    shop, effects = np.repeat(np.arange(100), 3), random.normal(size=100)
    names = [f"s{i}" for i in shop]
    assert treatment(schuss, "shop", csv(shop=names, y=effects[shop]))[0] == "100 categories"
    noise = csv(shop=names, x=random.normal(size=300), y=random.normal(size=300))
    assert "too rare" in treatment(schuss, "shop", noise, "--model", "mlp")[0]
    codes = random.integers(10_000, 99_999, 300)
    assert treatment(schuss, "zip", csv(zip=codes, y=codes / 7))[0].startswith("number")


def labelled(kind, random):
    """Two features, and labels of some kind that they predict."""
    x = random.normal(size=(900, 2))
    which, centres = random.integers(0, 30, 900), 4 * random.normal(size=(30, 2))
    amounts = {
        "counts": lambda: random.poisson(np.exp(0.8 + 0.4 * x[:, 0])),
        "ages": lambda: np.clip(np.round(24 + 2 * x[:, 0] + x[:, 1]), 18, 30),
        "even ages": lambda: 1 + x[:, 0].argsort().argsort() // 15,
        "prices": lambda: np.round(20 + 2 * x[:, 0]) * 5000,
    }
    if kind in amounts:
        return x, amounts[kind]().astype(int)
    if kind == "skewed codes":
        which = np.minimum(random.geometric(0.45, 900), 9) - 1
    names = {
        "zip codes": random.choice(90_000, 30, replace=False) + 10_000,
        "digits": np.arange(30) % 10,
        "skewed codes": np.arange(30),
    }[kind]
    return x + centres[which], names[which]


@pytest.mark.parametrize(
    ("kind", "amounts", "doubtful"),
    [
        ("counts", True, True),
        ("ages", True, True),
        ("even ages", True, False),
        ("prices", True, True),
        ("zip codes", False, True),
        ("digits", False, False),
        ("skewed codes", False, True),
    ],
)
def test_whole_labels_are_amounts_or_classes_by_the_evidence(
    schuss, random, recwarn, kind, amounts, doubtful
):
    x, y = labelled(kind, random)
    done = schuss("train", "-", *QUICK, input=csv(a=x[:, 0], b=x[:, 1], y=y))
    assert ("the target, a number" in done.stdout) == amounts
    advice = "task classification" if amounts else "task regression"
    assert (advice in done.stderr) == doubtful
    assert (library.train(x, y, epochs=1, l2=0).task == "regression") == amounts
    assert any(advice in str(warning.message) for warning in recwarn) == doubtful


@pytest.mark.parametrize(("name", "amounts"), [("n_children", True), ("age group", False)])
def test_the_name_of_the_labels_counts(schuss, random, name, amounts):
    y = random.binomial(3 if amounts else 8, 0.5, 400)
    summary = treatment(schuss, name, csv(x=y + random.normal(size=400), **{name: y}))[0]
    assert ("a number" in summary) == amounts


@pytest.mark.parametrize("codes", [[1, 2, 3, 4, 5, 6], [10, 20, 30, 40, 50, 60]])
def test_a_word_in_the_name_does_not_outweigh_the_evidence(schuss, random, codes):
    group = random.integers(6, size=600)
    a, b = (
        np.array(means)[group] + random.normal(size=600)
        for means in ([9, 0, 7, 2, 8, 1], [0, 8, 1, 9, 3, 7])
    )
    table = csv(a=a, b=b, sales_region=np.array(codes)[group])
    assert "6 classes" in treatment(schuss, "sales_region", table)[0]


def test_real_counts_and_codes(schuss, shared):
    for name, label, key in (
        ("tables/doctor_visits.csv.gz", "mdu", "rmse"),
        ("tables/titanic.csv", "Parch", "rmse"),
        ("table-suite/online_shoppers.csv.gz", "Region", "accuracy"),
    ):
        assert key in schuss.json("train", shared / name, "--label", label, *QUICK)["train"]


def test_the_last_layer_tells_the_task(schuss, random):
    pictures = random.integers(0, 255, (20, 6, 6), dtype=np.uint8)
    np.savez(schuss.folder / "few.npz", x=pictures, y=np.arange(20) % 12)
    for model in ("conv(2,3) relu dense(12)", "mlp"):
        assert len(schuss.json("train", "few.npz", "--model", model)["train"]["classes"]) == 12
    assert "rmse" in schuss.json("train", "few.npz", "--model", "dense(1)")["train"]


def test_a_linear_model_follows_its_line_and_says_so(schuss, random):
    big, small = random.uniform(0, 10, (2, 300))
    shop = random.choice(["a", "b"], 300)
    y = 100 * big + small + 5000 * (shop == "a") + 0.01 * random.normal(size=300)
    table = csv(big=big, small=small, shop=shop, y=y)
    schuss("train", "-", *EXACT, "--scale", "standard", "-o", "model", input=table)
    values, notices = predict(schuss, big=[-200, 5], small=[5, 900], shop=["b", "b"])
    assert values == pytest.approx([-19_995, 1400], rel=0.005)
    assert "'small' has values far outside the training range" in notices
    assert "such as -200, in 1 of 2 rows" in notices
    assert predict(schuss, big=[15], small=[-5], shop=["b"])[1] == ""


@pytest.mark.parametrize("model", ["least-squares", "mlp"])
def test_a_quiet_column_does_not_explode(schuss, random, model):
    x = random.normal(size=500)
    quiet = {"steady": 5 + 1e-9 * random.normal(size=500), "rare": 1e-6 * (np.arange(500) < 2)}
    table = csv(x=x, **quiet, y=x + 0.1 * random.normal(size=500))
    schuss("train", "-", "--model", model, "-o", "model", input=table)
    values, notices = predict(schuss, x=[1], steady=[6], rare=[1])
    assert values == pytest.approx([1], abs=0.7)
    assert notices.count("they are clipped") == 2


def test_python_warns_of_values_far_outside_in_an_array(random):
    x = random.normal(size=(200, 2))
    model = library.train(x, x @ [1, 2], model="least-squares")
    with pytest.warns(UserWarning, match="'feature 2' has values far outside"):
        assert model.predict(np.array([[0, 500.0]])) == pytest.approx([1000], rel=0.02)
