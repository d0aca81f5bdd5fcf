"""--init takes in what is new, and keeps what the model had learnt."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from safetensors.numpy import load_file

from schuss import train

MODELS = ["ensemble", "logistic", "svm", "mlp"]


def month(seed, rows=600, towns="ab", nps=False, third_class=False):
    random = np.random.default_rng(seed)
    x, extra = random.normal(size=(2, rows))
    town = random.choice(list(towns), rows)
    score = x + 2 * (town == "b") - 3 * (town == "c") + (2 * extra if nps else 0)
    frame = pd.DataFrame({"x": x, "town": town, "y": np.where(score > 1, "yes", "no")})
    frame.loc[(x < -0.8) & third_class, "y"] = "maybe"
    return frame.assign(nps=100 + 10 * extra)[["nps", *frame]] if nps else frame


@pytest.fixture
def save(tmp_path):
    def write(**frames):
        for name, frame in frames.items():
            frame.to_csv(tmp_path / name, index=False)

    return write


def predictions(schuss, *arguments):
    return pd.read_csv(io.StringIO(schuss("predict", *arguments).stdout))


@pytest.mark.parametrize("model", MODELS)
def test_a_grown_model_starts_as_it_was_and_learns_the_rest(schuss, save, model):
    news = {"towns": "abcde", "nps": True, "third_class": True}
    save(jan=month(0), feb=month(1, 2000, **news), march=month(2, **news), old=month(3, nps=True))
    schuss("train", "jan", "--model", model, "-o", "first")
    schuss(
        "train",
        "feb",
        "--init",
        "first",
        "--lr",
        1e-12,
        "--optimizer",
        "sgd",
        "--epochs",
        1,
        "-o",
        "start",
    )
    before, after = (predictions(schuss, name, "old").prediction for name in ("first", "start"))
    assert (before == after).mean() > 0.99

    done = schuss("train", "feb", "--init", "first", "-o", "second")
    for told in ("'nps' is new", "'town' has 3 new categories", "1 new class, such as 'maybe'"):
        assert told in done.stderr
    assert schuss.json("eval", "second", "march")["accuracy"] > 0.9
    assert schuss.json("info", "second")["classes"] == ["maybe", "no", "yes"]
    schuss("export", "second", "second.onnx")


@pytest.mark.parametrize("model", ["ensemble", "least-squares", "mlp", "kmeans"])
def test_new_columns_and_categories_move_no_score(schuss, save, model):
    jan, feb = month(0, towns="abcdefg"), month(1, towns="abcdefghi", nps=True)
    jan, feb = (frame.assign(y=frame.x + (frame.town == "b")) for frame in (jan, feb))
    save(
        jan=jan,
        feb=feb.assign(note="fine day, thank you " + feb.index.astype(str)),
        old=jan.assign(nps=100, note=""),
    )
    schuss("train", "jan", "--model", model, "--label", "y", "-o", "first")
    schuss("train", "feb", "--init", "first", "--epochs", 0, "-o", "start")
    before, after = (predictions(schuss, name, "old").prediction for name in ("first", "start"))
    recalibration = 0.03 if model == "ensemble" else 0
    np.testing.assert_allclose(before, after, atol=1e-4 + recalibration * before.abs().max())


@pytest.mark.parametrize("model", MODELS)
def test_a_new_text_is_learnt(schuss, save, model):
    def with_notes(frame):
        words = np.random.default_rng(len(frame)).choice(list("abcdefgh"), (len(frame), 4))
        notes = [" ".join(2 * word for word in row) for row in words]
        return frame.assign(note=notes, y=["yes" if "aa" in note else "no" for note in notes])

    save(jan=month(0), feb=with_notes(month(1, 2000)), march=with_notes(month(2)))
    schuss("train", "jan", "--model", model, "-o", "first")
    assert "'note' is new" in schuss("train", "feb", "--init", "first", "-o", "second").stderr
    assert schuss.json("eval", "second", "march")["accuracy"] > 0.95


@pytest.mark.parametrize("model", ["ensemble", "logistic"])
def test_a_new_category_may_fill_the_file(schuss, save, model):
    save(jan=month(0), feb=month(1, towns="c"))
    schuss("train", "jan", "--model", model, "-o", "first")
    assert "1 new category" in schuss("train", "feb", "--init", "first", "-o", "second").stderr
    assert "not seen" not in schuss("predict", "second", "feb").stderr


def test_the_column_of_weights_still_weighs(schuss, save):
    right = month(1).assign(w=1)
    wrong = month(2, 2000).assign(w=1e-4).replace({"yes": "no", "no": "yes"})
    save(jan=month(0).assign(w=1), feb=(feb := pd.concat([right, wrong])), later=month(3))
    schuss("train", "jan", "--label", "y", "--weight", "w", "--model", "logistic", "-o", "first")
    for options, is_weighed in (((), True), (("--ignore", "w"), False)):
        schuss("train", "feb", "--init", "first", *options, "-o", "second")
        assert (schuss.json("eval", "second", "later")["accuracy"] > 0.9) == is_weighed
        model = train(feb, init=schuss.folder / "first", ignore=options[1:])
        assert (model.evaluate(month(3))["accuracy"] > 0.9) == is_weighed


def test_a_frame_keeps_the_models_label_separator():
    frame = month(0).assign(y=lambda rows: rows.y + "|" + rows.town)
    first = train(frame, label="y", label_separator="|")
    assert train(frame, init=first).classes_.tolist() == ["a", "b", "no", "yes"]


def test_pictures_are_read_as_for_prediction(schuss):
    """The model knows small, light marks from 0 to 1. The pictures are large, and dark on white."""
    images, labels = np.zeros((40, 6, 6), np.float32), np.arange(40) % 2
    images[np.arange(40), 2 + labels, 2:4] = 1
    for i, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder := schuss.folder / "pictures" / str(label)).mkdir(parents=True, exist_ok=True)
        pixels = np.kron(255 - 255 * image, np.ones((2, 2))).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{i}.png")
    train(images, labels, model="logistic").save(schuss.folder / "first")
    learnt = schuss.json("train", "pictures", "--init", "first", "-o", "second")["train"]
    later = schuss.json("eval", "second", "pictures")
    assert later["accuracy"] == 1 and later["loss"] == pytest.approx(learnt["loss"], rel=1e-3)


def test_a_run_resumes_without_the_models_column_of_weights(schuss, save):
    save(jan=month(0).assign(w=2), feb=month(1))
    schuss("train", "jan", "--label", "y", "--weight", "w", "--model", "logistic", "-o", "first")
    schuss("train", "feb", "--init", "first", "--checkpoint", "state", "-o", "whole")
    schuss("train", "feb", "--resume", "state", "-o", "resumed")
    assert (schuss.folder / "whole").read_bytes() == (schuss.folder / "resumed").read_bytes()


def test_a_stream_does_not_keep_the_calibration_of_a_model_that_knew_nothing(schuss, save):
    noise = month(0, 2000).assign(y=month(5, 2000).y)
    save(jan=noise, feb=month(1, 40_000), later=month(2))
    schuss("train", "jan", "-o", "first")
    assert load_file(schuss.folder / "first")["calibration"] < 0.9
    done = schuss("train", "feb", "--init", "first", "--memory", "1M", "-o", "second")
    assert "streams" in done.stderr and load_file(schuss.folder / "second")["calibration"] == 1


def test_ignored_columns_and_former_weights_stay_out(schuss, save):
    save(
        jan=month(0).assign(w=2, leak=1.5),
        feb=month(1, towns="abc").assign(w=np.arange(600) % 3, leak=np.arange(600) % 7),
    )
    schuss("train", "jan", "--label", "y", "--weight", "w", "--ignore", "leak", "-o", "first")
    schuss("train", "feb", "--init", "first", "-o", "second")
    save(later=month(2))
    assert schuss.json("eval", "second", "later")["accuracy"] > 0.9


def test_a_run_that_has_grown_resumes(schuss, save):
    save(jan=month(0), feb=month(1, towns="abc", nps=True, third_class=True))
    schuss("train", "jan", "-o", "first")
    command = ("train", "feb", "--init", "first", "--schedule", "constant", "--epochs")
    schuss(*command, 4, "-o", "unbroken")
    schuss(*command, 2, "--checkpoint", "state")
    schuss("train", "feb", "--resume", "state", "--epochs", 4, "-o", "resumed")
    assert (schuss.folder / "resumed").read_bytes() == (schuss.folder / "unbroken").read_bytes()


def test_a_few_new_rows_do_not_undo_many_old_ones(schuss, save):
    random = np.random.default_rng(0)
    x = random.normal(size=(5020, 4))
    frame = pd.DataFrame(x).add_prefix("x").assign(y=np.sin(2 * x[:, 0] * x[:, 1]) + x[:, 2])
    save(many=frame[:4000], few=frame[4000:4020], test=frame[4020:])
    first = schuss.json("train", "many", "--test", "test", "-o", "first")["test"]["rmse"]
    assert (
        schuss.json("train", "few", "--test", "test", "--init", "first")["test"]["rmse"]
        < 1.1 * first
    )


def test_labels_that_are_all_new_are_refused(schuss, save):
    save(jan=month(0), feb=month(1).assign(y=["up", "down"] * 300))
    schuss("train", "jan", "-o", "first")
    assert "none of its labels" in schuss.error("train", "feb", "--init", "first")


@pytest.mark.parametrize(
    ("factor", "is_told"), [(1, False), (1.2, False), (0, True), (1e-3, True), (2.2, True)]
)
def test_predict_tells_of_a_change_of_unit(schuss, save, factor, is_told):
    mass = np.random.default_rng(0).normal(75, 12, 800).round(1)
    frame = pd.DataFrame({"mass": mass, "month": np.arange(800) % 12 + 1, "y": mass > 80})
    save(known=frame[:600], later=frame[600:].assign(mass=factor * mass[600:], month=1))
    schuss("train", "known", "-o", "model")
    told = schuss("predict", "model", "later").stderr
    assert ("'mass' has moved far" in told) == is_told
    assert "month" not in told


def test_months_that_become_years_are_told_of_and_heavy_tails_are_not(schuss, save):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.lognormal(0, 2, (640, 30))).add_prefix("x")
    frame = frame.assign(tenure=random.integers(1, 73, 640), y=random.random(640) < 0.5)
    save(known=frame[:600], later=frame[600:].assign(tenure=frame.tenure / 12))
    schuss("train", "known", "--effort", 0.1, "-o", "model")
    told = schuss("predict", "model", "later").stderr
    assert "'tenure' has moved far" in told
    assert told.count("has moved far") == 1
