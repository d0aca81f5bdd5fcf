"""The model that a table gets with no options, on problems whose best score is known."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.tables import in_time_order, interacting


@pytest.fixture
def fit(schuss, tmp_path):
    """Trains on the first rows of a frame, and tests on the last 2,000."""

    def train(frame, *options):
        frame[:-2000].to_csv(tmp_path / "train.csv", index=False)
        frame[-2000:].to_csv(tmp_path / "test.csv", index=False)
        return schuss.json("train", "train.csv", "--test", "test.csv", "--label", "y", *options)

    return train


def table(rows, columns, labels_of):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows + 2000, columns)).round(3)
    return pd.DataFrame(x).add_prefix("x").assign(y=labels_of(x, random.normal(size=len(x))))


def test_a_small_table_is_enough_for_an_interaction(fit):
    run = fit(table(150, 2, lambda x, _: x[:, 0] * x[:, 1] > 0))
    assert run["model"].startswith("ensemble(")
    assert run["test"]["accuracy"] > 0.92


def test_regularization_follows_the_noise(fit):
    assert (
        fit(table(1000, 20, lambda x, _: 1e4 * (x[:, 0] * x[:, 1] + x[:, 2])))["test"]["r2"] > 0.97
    )
    noisy = fit(table(1000, 20, lambda x, noise: x[:, :4].sum(axis=1) + 2 * noise))
    assert noisy["test"]["r2"] > 0.41  # The best possible is 0.5, and least squares has 0.48.


@pytest.mark.parametrize(("rows", "columns"), [(60, 5), (300, 400), (3000, 20)])
def test_noise_gets_the_probabilities_of_a_guess(fit, rows, columns):
    run = fit(table(rows, columns, lambda _, noise: noise > 0))
    assert run["test"]["log_loss"] < np.log(2) + 0.02 + 9 / rows


def test_a_sharp_rule_in_a_few_of_many_columns_is_found(fit):
    frame = table(4000, 30, lambda x, _: (x[:, 0] > 0.3) & (x[:, 1] < -0.2) | (x[:, 2] > 1))
    assert fit(frame)["test"]["accuracy"] > 0.985


def test_one_value_of_a_number_may_differ_from_its_neighbours(fit):
    random = np.random.default_rng(0)
    amount = 10 * random.integers(0, 200, 12_000)
    frame = pd.DataFrame({"amount": amount, "y": np.isin(amount, [500, 1230])})
    assert fit(frame, "--numeric", "amount")["test"]["accuracy"] > 0.999  # A guess has 0.99.


def test_thousands_of_categories_are_learnt(fit):
    random = np.random.default_rng(0)
    shop = random.integers(0, 3000, 32_000)
    y = random.normal(size=3000)[shop] + random.normal(size=len(shop))
    run = fit(pd.DataFrame({"shop": [f"s{i}" for i in shop], "y": y}))
    assert run["test"]["r2"] > 0.41  # From ten rows each, the best possible is 0.45.


def test_more_effort_does_more_work_for_a_lower_loss(fit):
    frame = table(6000, 6, lambda x, _: np.sin(2 * x[:, :3] * x[:, 3:]).sum(axis=1))
    runs = [fit(frame, "--effort", effort) for effort in (0.1, 1, 4)]
    work = [run["samples_seen"] * run["parameters"] for run in runs]
    assert 5 < work[1] / work[0] < 20
    assert 2 < work[2] / work[1] < 8
    assert runs[0]["test"]["rmse"] > runs[1]["test"]["rmse"] > runs[2]["test"]["rmse"]


# The noise alone gives 0.7, and a random walk cannot be foreseen.
@pytest.mark.parametrize(
    "split", [one for one in in_time_order(5000) if "walk" not in one.name], ids=lambda s: s.name
)
def test_the_future_is_predicted(schuss, split):
    split.train.to_csv(schuss.folder / "past.csv", index=False)
    split.test.to_csv(schuss.folder / "future.csv", index=False)
    assert schuss.json("train", "past.csv", "--test", "future.csv")["test"]["rmse"] < 1.1


def test_copies_of_rows_do_not_make_it_too_sure(fit):
    frame = table(500, 10, lambda x, noise: x[:, 0] + 2 * noise > 0)
    once = fit(frame)["test"]["log_loss"]
    assert fit(pd.concat([frame[:500]] * 3 + [frame]))["test"]["log_loss"] < 1.1 * once


def test_an_oversampled_class_is_not_learnt_by_heart(fit):
    frame = table(1000, 10, lambda x, noise: x[:, 0] + noise > 2)
    known = frame[:1000]
    run = fit(pd.concat([known[known.y]] * 10 + [frame]))
    assert run["test"]["auc"] > 0.83  # The best possible is 0.89.


@pytest.mark.parametrize("kind", ["date", "number"])
def test_snapshots_of_one_customer_do_not_make_it_too_sure(fit, kind):
    frame = table(200, 8, lambda x, noise: x[:, 0] + noise > 0)
    frame = pd.concat([frame[:200]] * 11 + [frame])
    days = np.random.default_rng(1).integers(0, 900, len(frame))
    when = days if kind == "number" else pd.Timestamp("2020") + pd.to_timedelta(days, "D")
    assert fit(frame.assign(when=when))["test"]["log_loss"] < 1  # Learnt by heart, it is over 2.


def test_weights_that_count_cases_are_as_good_as_the_cases(schuss):
    rates = np.random.default_rng(0).uniform(0.02, 0.9, 12).round(2)
    yes = pd.DataFrame({"ad": list("abcdefghijkl"), "n": (300 * rates).round(), "y": "yes"})
    pd.concat([yes, yes.assign(n=300 - yes.n, y="no")]).to_csv(schuss.folder / "ads", index=False)
    entropy = -np.mean(rates * np.log(rates) + (1 - rates) * np.log(1 - rates))
    assert schuss.json("train", "ads", "--weight", "n")["train"]["log_loss"] < 1.01 * entropy


def test_three_columns_are_found_among_hundreds(fit):
    frame = table(200, 400, lambda x, noise: 2 * x[:, 0] + x[:, 1] - x[:, 2] + 0.3 * noise)
    assert fit(frame)["test"]["r2"] > 0.88


def test_a_trend_that_has_ended_does_not_go_on(fit):
    day = np.arange(5000)
    y = np.minimum(day, 2300) / 400 + np.random.default_rng(0).normal(0, 0.3, len(day))
    assert fit(pd.DataFrame({"time": day + 0.5, "y": y}))["test"]["rmse"] < 0.4


def test_a_code_far_outside_a_columns_range_moves_a_prediction_only_so_far(fit):
    frame = table(1000, 2, lambda x, noise: x[:, 0] + 0.1 * noise)
    frame.loc[len(frame) - 1, "x0"] = -9999
    assert fit(frame)["test"]["rmse"] < 0.5


def test_one_mistyped_label_does_not_flatten_the_model(fit):
    frame = table(1000, 3, lambda x, noise: x[:, 0] + 0.3 * noise)
    frame.loc[5, "y"] = 9999
    assert fit(frame)["test"]["rmse"] < 0.35


def test_progressive_loss_is_in_the_targets_units(fit):
    run = fit(table(20_000, 2, lambda x, noise: 1e3 * (x[:, 0] + noise)), "--epochs", 1)
    assert run["progressive_loss"] == pytest.approx(run["test"]["loss"], rel=0.3)


def test_letter_case_counts_where_it_predicts(schuss, fit):
    random = np.random.default_rng(0)
    kind = random.integers(0, 4, 2400)
    genes = np.array(["AABB", "AaBb", "aabb", "AAbb"])[kind]
    frame = pd.DataFrame({"genes": genes, "town": random.choice(["Oslo", "OSLO", "Bern"], 2400)})
    assert (
        fit(frame.assign(y=kind + random.normal(0, 0.3, 2400)), "-o", "model")["test"]["rmse"]
        < 0.33
    )
    assert "town: 2 categories" in schuss("info", "model").stdout


@pytest.mark.parametrize("form", ["{:.1f} kg", "{:.1f}m2", "EUR {:.2f}"])
def test_numbers_with_a_unit_are_numbers(fit, form):
    frame = table(400, 1, lambda x, noise: x[:, 0] + 0.1 * noise)
    assert fit(frame.assign(x0=(50 + 10 * frame.x0).map(form.format)))["test"]["rmse"] < 0.13


def test_a_stream_trains_as_well_as_memory_does(fit):
    frame = table(30_000, 10, lambda x, noise: interacting(x) + 0.5 * noise)
    whole = fit(frame)["test"]["rmse"]
    assert fit(frame, "--memory", "1M")["test"]["rmse"] < 1.03 * whole


def test_training_goes_on_from_a_saved_ensemble(fit):
    frame = table(2000, 10, lambda x, noise: interacting(x) + 0.3 * noise)
    first = fit(frame, "--epochs", 3, "-o", "first")
    assert fit(frame, "--init", "first", "--epochs", 0)["test"]["rmse"] == pytest.approx(
        first["test"]["rmse"], rel=0.01
    )
    assert fit(frame, "--init", "first")["test"]["rmse"] < 0.7 * first["test"]["rmse"]


def test_giving_an_option_its_default_changes_nothing(fit):
    frame = table(100, 5, lambda x, noise: x[:, 0] + noise)
    default = fit(frame)
    for name, value in (default["settings"] | {"effort": 1}).items():
        assert fit(frame, f"--{name}={value}")["test"] == default["test"], name


def test_the_size_may_be_given(schuss, fit):
    frame = table(100, 5, lambda x, _: x[:, 0])
    assert fit(frame, "--model", "ensemble(3,24)")["model"] == "ensemble(3,24,4)"
    for spec in ("ensemble(0)", "ensemble(2,8,5)", "ensemble(2,8,1,1)", "ensemble(x)"):
        assert "as in ensemble(" in schuss.error("train", "train.csv", "--model", spec, status=2)


def test_images_are_refused(schuss, blobs):
    assert "--model mlp" in schuss.error("train", blobs, "--model", "ensemble", status=2)


@pytest.mark.parametrize("rows", [2, 4, 41])
def test_a_tiny_table_trains(fit, rows):
    assert fit(table(rows, 2, lambda x, _: np.arange(len(x)) % 2))["stop_reason"] == "epochs"


def test_adult_needs_no_options(schuss, shared):
    data = shared / "tables"
    run = schuss.json("train", data / "adult.data.gz", "--test", data / "adult.test.gz")
    assert run["test"]["accuracy"] > 0.87
