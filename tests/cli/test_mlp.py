"""A single network for a table, on problems whose best score is known."""

import numpy as np
import pytest

from benchmarks.images import write_idx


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
        model = () if "--model" in options else ("--model", "mlp")
        return schuss.json("train", "train", "--test", "test", *model, *options)

    return train


def test_a_small_table_is_enough_for_an_interaction(fit):
    assert fit(150, 2, lambda x, _: x[:, 0] * x[:, 1] > 0)["test"]["accuracy"] > 0.92


def test_a_text_of_noise_does_not_drown_the_other_columns(schuss):
    random = np.random.default_rng(0)
    for name, count in (("train.csv", 800), ("test.csv", 3000)):
        x = random.normal(size=(count, 4)).round(3)
        y = random.random(count) < 1 / (1 + np.exp(-2 * x[:, 0]))
        notes = [" ".join(f"w{i}" for i in row) for row in random.integers(1500, size=(count, 8))]
        lines = [",".join(map(str, [*a, b, c])) for a, b, c in zip(x, notes, y, strict=True)]
        (schuss.folder / name).write_text("\n".join(["a,b,c,d,note,y", *lines]))
    least_loss = np.logaddexp(0, np.where(y, -2, 2) * x[:, 0]).mean()
    result = schuss.json("train", "train.csv", "--test", "test.csv", "--model", "mlp")
    assert result["test"]["loss"] < 1.2 * least_loss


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


def outcome(run):
    return run["settings"], run["train"]["loss"]


def test_giving_an_option_its_default_changes_nothing(fit):
    problem = (100, 20, lambda x, noise: noise)
    default = fit(*problem)
    names = ["model", "optimizer", "lr", "momentum", "beta2", "schedule", "batch-size", "epochs"]
    for name in [*names, "l2", "seed"]:
        named = fit(*problem, f"--{name}", default["settings"][name])
        assert outcome(named) == outcome(default), name
    assert fit(*problem, "--l1", 0)["train"]["loss"] == default["train"]["loss"]


@pytest.mark.parametrize(
    "option",
    ["lr 0.003", "epochs 3", "batch-size 8", "l1 1e-4", "clip 1", "warmup 0.1", "schedule cosine"],
)
def test_naming_an_option_keeps_the_other_defaults(fit, option):
    problem = (20, 3, lambda x, _: x[:, 0] > 0)
    name, value = option.split()
    default, named = fit(*problem)["settings"], fit(*problem, f"--{name}", value)["settings"]
    assert named | {name: value} == default | {name: value}


def test_the_default_layers_for_images_may_be_written_out(schuss, tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (20, 24, 24), dtype=np.uint8)
    write_idx(tmp_path / "images", images, np.arange(20) % 2)
    default = schuss.json("train", "images", "--epochs", 5)
    named = schuss.json("train", "images", "--epochs", 5, "--model", default["model"])
    assert named["settings"]["shift"] == "1"
    assert named["train"] == default["train"]


@pytest.mark.parametrize("batch", [1, 199])
def test_batchnorm_trains_on_batches_of_one_row(fit, batch):
    """Every batch has one row, or the last of each epoch has."""
    options = ("--model", "dense(16) batchnorm relu dense(2)", "--batch-size", batch)
    assert fit(200, 3, lambda x, _: x[:, 0] > x[:, 1], *options)["test"]["accuracy"] > 0.9


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("rows", [100, 2000])
def test_texts_get_one_model_however_small_their_vocabulary(schuss, tmp_path, rows, classes):
    random = np.random.default_rng(0)
    for name, count in (("train", rows), ("test", 300)):
        lines = ["text,topic"]
        for topic in np.arange(count) % classes:
            words = [f"t{topic}x{random.integers(2)}", *(f"w{i}" for i in random.choice(60, 7))]
            lines.append(f"{' '.join(random.permutation(words))},c{topic}")
        (tmp_path / name).write_text("\n".join(lines))
    run = schuss.json("train", "train", "--test", "test")
    assert run["model"] == "sparse-linear"
    assert run["test"]["accuracy"] > 0.8


@pytest.mark.parametrize("first", ["layernorm", "batchnorm"])
def test_a_normalisation_cannot_take_preconditioned_features(schuss, first):
    x = np.random.default_rng(0).normal(size=(200, 3)) * [1, 30, 1000]
    np.savez(schuss.folder / "a.npz", x_train=x, y_train=np.arange(200) % 2)
    options = "--model", f"{first} dense(2)", "--scale", "none", "--precondition", "--l2", 0.01
    assert "starts with dense" in schuss.error("train", "a.npz", *options, status=2)
