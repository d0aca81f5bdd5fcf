"""`schuss explain`, `predict --reasons` and the ranking of `info`."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

RANDOM = np.random.default_rng(0)
MODELS = ["ensemble", "mlp", "logistic"]
NOISE = {"noise", "coin", "shop"}


@pytest.fixture(autouse=True)
def same_draws_in_any_order():
    RANDOM.bit_generator.state = np.random.default_rng(0).bit_generator.state


def customers(rows):
    """The log-odds of leaving are a sum over three columns."""
    table = pd.DataFrame(
        {
            "noise": RANDOM.normal(size=rows).round(3),
            "price": RANDOM.normal(50, 10, rows).round(2),
            "shop": RANDOM.choice(list("pqrst"), rows),
            "plan": RANDOM.choice(["monthly", "yearly", "for life"], rows, p=[0.6, 0.3, 0.1]),
            "coin": RANDOM.integers(0, 2, rows),
            "age": RANDOM.uniform(20, 80, rows).round(1),
            "country": "fr",
        }
    )
    plan = table.plan.map({"monthly": 1.0, "yearly": -1.0, "for life": -2.0})
    odds = (table.price - 50) / 4 + plan + (50 - table.age) / 30
    return table.assign(left=np.where(RANDOM.logistic(size=rows) < odds, "yes", "no"))


def read(result):
    return pd.read_csv(io.StringIO(result.stdout), keep_default_na=False)


def total(reasons):
    return (
        reasons.baseline + reasons.filter(like="contribution_").sum(axis=1) + reasons.other_columns
    )


@pytest.fixture
def table(tmp_path):
    table = customers(5000)
    table.to_csv(tmp_path / "all.csv", index=False)
    table.head(200).drop(columns="left").to_csv(tmp_path / "new.csv", index=False)
    return table


@pytest.mark.parametrize("model", MODELS)
def test_drivers_come_first_and_noise_last(schuss, table, model):
    schuss("train", "all.csv", "--model", model, "-o", "model")
    found = schuss.json("explain", "model", "all.csv", "--rows", 1000)
    importance = found["importance"]
    assert list(importance)[:3] == ["price", "plan", "age"]
    assert max(importance[name] for name in NOISE) < importance["age"] / 2
    assert importance["country"] == 0
    # The mean size of a normal variable is 0.8 of its deviation.
    assert importance["price"] == pytest.approx(0.8 * 10 / 4, rel=0.2)
    plans = {point["value"]: point["mean"] for point in found["effects"]["plan"]["points"]}
    assert plans["monthly"] - plans["yearly"] == pytest.approx(2, abs=0.6)
    prices = found["effects"]["price"]["points"]
    slope = np.polyfit([p["value"] for p in prices], [p["mean"] for p in prices], 1)[0]
    assert slope == pytest.approx(1 / 4, rel=0.2)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("options", [[], ["--class-weights", "no=4", "--positive", "no"]])
def test_reasons_add_up_to_the_log_odds(schuss, table, model, options):
    schuss("train", "all.csv", "--model", model, *options, "-o", "model")
    found = read(schuss("predict", "model", "new.csv", "--reasons", 2, "--probabilities"))
    chance = found["p(no)" if options else "p(yes)"]
    np.testing.assert_allclose(1 / (1 + np.exp(-total(found))), chance, atol=1e-5)
    assert (found.contribution_1.abs() >= found.contribution_2.abs()).all()
    for row, (name, value) in enumerate(zip(found.reason_1, found.value_1, strict=True)):
        assert table[name][row] == type(table[name][row])(value)


def test_a_rows_reasons_depend_neither_on_other_rows_nor_on_threads(schuss, table):
    schuss("train", "all.csv", "-o", "model")
    lines = [
        schuss("predict", "model", "new.csv", "--reasons", 3, "--threads", threads).stdout
        for threads in (1, 3)
    ]
    assert lines[0] == lines[1]
    one = table[77:78].to_csv(index=False)
    alone = read(schuss("predict", "model", "-", "--reasons", 3, input=one))
    among = pd.read_csv(io.StringIO(lines[0]))[77:78].reset_index(drop=True)
    pd.testing.assert_frame_equal(alone.filter(regex="rea|con"), among.filter(regex="rea|con"))


def test_of_many_classes_the_predicted_one_is_explained(schuss, tmp_path):
    x = RANDOM.normal(size=(2000, 4))
    data = pd.DataFrame(x, columns=list("abcd"))
    data.assign(y=np.array(list("ABC"))[x[:, :3].argmax(1)]).to_csv(tmp_path / "t.csv", index=False)
    schuss("train", "t.csv", "--model", "logistic", "--l2", 0.01, "-o", "model")
    found = read(schuss("predict", "model", "t.csv", "--reasons", 1, "--probabilities"))
    logs = np.log(found.filter(like="p(").to_numpy())
    np.testing.assert_allclose(total(found), logs.max(1) - logs.mean(1), atol=1e-3)
    effects = schuss.json("explain", "model", "t.csv")["effects"]
    assert [effects[name]["output"] for name in "abc"] == list("ABC")


def test_dates_texts_and_gaps(schuss, tmp_path):
    rows = 3000
    days = RANDOM.integers(0, 700, rows)
    angry = RANDOM.random(rows) < 0.3
    size = np.where(RANDOM.random(rows) < 0.2, np.nan, RANDOM.normal(size=rows))
    words = [
        "box",
        "late",
        "call",
        "order",
        "staff",
        "door",
        "week",
        "phone",
        "bill",
        "price",
        "shop",
        "help",
    ]
    notes = [" ".join(RANDOM.choice(words, 8)) + (" furious" * int(a)) for a in angry]
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    y = days / 50 + 5 * angry + 2 * np.isnan(size) + RANDOM.normal(size=rows) / 4
    data = pd.DataFrame({"size": size, "note": notes, "when": when, "y": 1.7e9 + y})
    data.to_csv(tmp_path / "t.csv", index=False)
    for model in ("ensemble", "adaline"):
        schuss("train", "t.csv", "--model", model, "--text", "note", "-o", "model")
        found = schuss.json("explain", "model", "t.csv", "--rows", 500, "--report", "page.html")
        assert next(iter(found["importance"])) == "when"
        *present, missing = found["effects"]["size"]["points"]
        assert missing["value"] is None
        assert missing["mean"] - np.mean([p["mean"] for p in present]) == pytest.approx(2, abs=0.4)
        assert "days after 2020-01" in (tmp_path / "page.html").read_text()
        reasons = read(schuss("predict", "model", "t.csv", "--reasons", 1))
        np.testing.assert_allclose(total(reasons), reasons.prediction, rtol=0, atol=1e-3)


@pytest.mark.parametrize("model", ["logistic", "mlp"])
def test_wide_sparse_rows_name_their_own_features(schuss, tmp_path, model):
    lines = []
    for row in range(1500):
        indices = sorted({*RANDOM.integers(10, 5000, 8).tolist(), *([7] * (row % 2))})
        lines.append(f"{row % 2} " + " ".join(f"{index}:1" for index in indices))
    (tmp_path / "t.svm").write_text("\n".join(lines))
    schuss("train", "t.svm", "--model", model, "-o", "model")
    assert next(iter(schuss.json("explain", "model", "t.svm")["importance"])) == "feature 7"
    found = read(schuss("predict", "model", "t.svm", "--reasons", 12, "--probabilities"))
    assert (found.reason_1[1::2] == "feature 7").mean() > 0.95
    assert (found.value_1 == 1).all()
    assert (found.reason_12 == "").all()
    np.testing.assert_allclose(1 / (1 + np.exp(-total(found))), found["p(1)"], atol=1e-5)


def test_data_that_streams_gives_the_same_ranking(schuss, tmp_path):
    customers(400_000).to_csv(tmp_path / "t.csv", index=False)
    schuss("train", "t.csv", "--model", "logistic", "--epochs", 1, "--memory", "32M", "-o", "model")
    whole = schuss.json("explain", "model", "t.csv")
    parts = schuss.json("explain", "model", "t.csv", "--memory", "32M")
    assert parts["rows"] == whole["rows"] == 10_000
    assert parts["importance"] != whole["importance"]
    assert parts["importance"] == pytest.approx(whole["importance"], rel=0.05)


def test_info_ranks_a_rare_feature_by_what_it_moves(schuss, tmp_path):
    data = customers(3000)
    rare = [f"shop{n}" for n in RANDOM.integers(0, 150, len(data))]
    data.assign(shop=rare).to_csv(tmp_path / "t.csv", index=False)
    schuss("train", "t.csv", "--model", "logistic", "--l2", 1e-6, "-o", "model")
    weights = schuss.json("info", "model")["largest_weights"]
    assert not any(entry["feature"].startswith("shop") for entry in weights[:4])
    assert max(abs(e["weight"]) for e in weights if "shop" in e["feature"]) > abs(
        weights[3]["weight"]
    )
    monthly = next(entry for entry in weights if entry["feature"] == "plan=monthly")
    deviation = (data.plan == "monthly").std(ddof=0)
    assert monthly["effect"] == pytest.approx(monthly["weight"] * deviation, rel=1e-4)


def with_background(schuss, background):
    """Rewrites the model, without its checksum."""
    with safe_open(schuss.folder / "model", "np") as file:
        metadata, tensors = file.metadata(), {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    del metadata["schuss.checksum"], metadata["schuss.background"]
    if background is not None:
        metadata["schuss.background"] = json.dumps(background)
    save_file(tensors, schuss.folder / "changed", metadata)


def test_a_model_without_a_background_compares_the_rows_with_one_another(schuss, table):
    schuss("train", "all.csv", "-o", "model")
    with_background(schuss, None)
    result = schuss("explain", "changed", "new.csv", "--json")
    assert list(json.loads(result.stdout)["importance"])[:2] == ["price", "plan"]
    assert "compared with one another" in result.stderr
    one = table.head(1).to_csv(index=False)
    assert "single row" in schuss.error("predict", "changed", "-", "--reasons", 1, input=one)


def test_a_damaged_background_is_refused(schuss, table):
    schuss("train", "all.csv", "--model", "logistic", "-o", "model")
    for rows in ([], [[[999, 1]]], [[[1, 1], [0, 1]]], [[[0, None]]], [[[-1, 1]]], [[3]], 5):
        with_background(schuss, {"rows": rows, "spreads": []})
        assert "damaged" in schuss.error("explain", "changed", "new.csv")


def test_what_has_no_columns_is_refused(schuss, blobs):
    schuss("train", blobs, "--model", "logistic", "--epochs", 1, "-o", "model")
    assert "takes images" in schuss.error("explain", "model", blobs, status=2)
    assert "takes images" in schuss.error("predict", "model", blobs, "--reasons", 1, status=2)


def test_reports_plot_the_leading_columns_and_keep_text_as_text(schuss, table, tmp_path):
    odd = table.rename(columns={"price": "<b>price"}).replace("monthly", "=<i>1")
    odd.to_csv(tmp_path / "t.csv", index=False)
    schuss("train", "t.csv", "-o", "model", "--report", "train.html")
    for command in ("eval", "explain"):
        schuss(command, "model", "t.csv", "--report", f"{command}.html")
    for name in ("train", "eval", "explain"):
        page = (tmp_path / f"{name}.html").read_text()
        captions = re.findall("<figcaption>(.*?)</figcaption>", page)
        first = captions.index("Importance")
        assert captions[first + 1 : first + 4] == ["&#60;b&#62;price", "plan", "age"]
        assert "<b>price" not in page
        assert "<i>" not in page
    assert ",plan,'=<i>1," in schuss("predict", "model", "t.csv", "--reasons", 2).stdout


def test_numbers_with_a_unit_are_explained(schuss, table):
    table.assign(price=table.price.astype(str) + " kg").to_csv(
        schuss.folder / "kg.csv", index=False
    )
    effects = []
    for data in ("all.csv", "kg.csv"):
        schuss("train", data, "--model", "logistic", "-o", "model", "--report", "page.html")
        effects.append(schuss.json("explain", "model", data)["effects"]["price"])
    assert effects[0] == effects[1]
