"""schuss.train and schuss.load, on every form of input."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from schuss import Error, SGDClassifier, UsageError, load, train

QUICK = {"model": "logistic", "epochs": 3, "scale": "none"}


@pytest.fixture
def points():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 6)).astype(np.float32) * (random.random((300, 6)) < 0.7)
    return X, (X[:, 0] > X[:, 1]).astype(int)


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


def with_split_entries(X):
    """Each row's entries backwards, and each of them as two halves."""
    matrix = scipy.sparse.csr_array(X[:, ::-1])
    indices = X.shape[1] - 1 - matrix.indices.repeat(2)
    return scipy.sparse.csr_array((matrix.data.repeat(2) / 2, indices, 2 * matrix.indptr), X.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda X: X.astype(np.float64),
        lambda X: X.astype(">f4"),
        lambda X: X.astype(object),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
        unaligned,
        scipy.sparse.csr_matrix,
        lambda X: scipy.sparse.coo_array(X.astype(np.float64)),
        with_split_entries,
        pd.DataFrame,
    ],
)
def test_every_form_of_the_same_numbers_gives_the_same_model(points, form):
    X, y = points
    expected = train(X, y, **QUICK)
    model = train(form(X), y, **QUICK)
    np.testing.assert_allclose(model.tensors()["weight"], expected.tensors()["weight"], atol=1e-3)
    np.testing.assert_allclose(expected.predict_proba(form(X)), model.predict_proba(X), atol=1e-3)
    assert model.score(form(X), y) > 0.9


def test_a_frame_and_its_file_give_the_same_predictions_both_ways(schuss, tmp_path):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "age": np.where(random.random(400) < 0.1, np.nan, random.normal(40, 9, 400)),
            "town": random.choice(["Zürich", "Oslo", None], 400),
            "since": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(0, 900, 400), "D"),
        }
    )
    y = pd.Series(np.where((frame.age > 40) | (frame.town == "Oslo"), "yes", "no"), name="buys")
    frame.assign(buys=y).to_csv(tmp_path / "people.csv", index=False)
    train(frame, y, model="logistic").save(tmp_path / "python.safetensors")
    schuss("train", "people.csv", "--model", "logistic", "-o", "command.safetensors")
    for name in ("python.safetensors", "command.safetensors"):
        printed = pd.read_csv(io.StringIO(schuss("predict", name, "people.csv").stdout))
        model = pickle.loads(pickle.dumps(load(tmp_path / name)))
        assert list(model.predict(frame[frame.columns[::-1]])) == list(printed.prediction)
        assert model.score(frame, y) > 0.95


def test_the_command_applies_a_model_of_an_array_to_a_table(schuss, points, tmp_path):
    X, y = points
    model = train(X, y, model="logistic")
    model.save(tmp_path / "model")
    for table in (pd.DataFrame(X), pd.DataFrame(X).assign(y=y)):
        printed = schuss("predict", "model", "-", input=table.to_csv(index=False)).stdout
        assert printed.split()[1:] == [str(label) for label in model.predict(X)]


def test_bad_input_is_named(points, tmp_path):
    X, y = points
    bad = X.astype(np.float64)
    bad[7, 2] = np.inf
    for form in (np.asarray, np.asfortranarray, scipy.sparse.csr_array):
        with pytest.raises(Error, match="inf at row 7, column 2"):
            train(form(bad), y)
    damaged = scipy.sparse.csr_array(X)
    damaged.indices[5] = 99
    with pytest.raises(Error, match="an index of 99"):
        train(damaged, y)
    with pytest.raises(Error, match="X has 300, and y has 299"):
        train(X, y[1:])
    with pytest.raises(Error, match="row 0 has -1"):
        train(X, y, sample_weight=-np.ones(300))
    with pytest.raises(Error, match="takes 6 columns"):
        train(X, y, **QUICK).predict(X[:, :5])
    with pytest.raises(UsageError, match=r"^batch_size must be a whole number"):
        train(X, y, batch_size=0)
    with pytest.raises(UsageError, match=r"^epoch is not an option.* epochs"):
        train(X, y, epoch=1)
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "absent")


def test_a_frames_columns_are_named_as_on_the_command_line(schuss):
    draw = np.random.default_rng(0)
    frame = pd.DataFrame(draw.integers(1, 4, (80, 5)), columns=["y", "w", "zip", "size", "leak"])
    frame["note"] = draw.choice(["red box", "blue box"], 80)
    frame.to_csv(schuss.folder / "a.csv", index=False)
    options = {"label": "y", "weight": "w", "categorical": "zip", "ignore": "leak", "text": "note"}
    words = [f"--{option}={name}" for option, name in options.items()]
    expected = schuss.json("train", "a.csv", "--test", "a.csv", *words, "--class-weights", "1=3")
    found = train(frame, test=frame.drop(columns="leak"), class_weights={1: 3}, **options).summary_
    assert (found["test"], found["history"]) == (expected["test"], expected["history"])
    with pytest.raises(ValueError, match="did you mean lr"):
        train(frame, label="y", learning_rate=0.1)


@pytest.mark.parametrize("form", ["float32", "float64", "fortran", "sparse", "unsorted"])
def test_a_large_matrix_scores_in_slices_as_its_weights_say(form):
    random = np.random.default_rng(0)
    X = random.normal(size=(30_000, 19)) * (random.random((30_000, 19)) < 0.3)
    y = np.digitize(X[:, 0] + X[:, 1], [-0.5, 0.5])
    model = SGDClassifier(random_state=0).fit(X[:2000], y[:2000])
    given = X.astype(form) if form.startswith("float") else np.asfortranarray(X)
    if form in ("sparse", "unsorted"):
        given = scipy.sparse.csr_matrix(X)
    if form == "unsorted":
        given = scipy.sparse.csr_matrix(X[:, ::-1])[:, np.arange(19)[::-1]]
        assert not given.has_sorted_indices
    scores = model.decision_function(given)
    np.testing.assert_allclose(scores, X @ model.coef_.T + model.intercept_, atol=1e-3)
    np.testing.assert_array_equal(model.predict(given), scores.argmax(1))

    X[23_456, 7] = np.inf
    with pytest.raises(Error, match="row 23456, column 7"):
        model.predict(scipy.sparse.csr_matrix(X) if scipy.sparse.issparse(given) else X)


def test_text_columns_mean_the_same_whatever_their_type():
    random = np.random.default_rng(0)
    words = random.choice([" red", "red", "green", "bleu é", None, *map(str, range(9))], 20_000)
    y = np.array([word in (" red", "red", "3") for word in words])
    model = train(pd.DataFrame({"word": pd.Series(words, dtype="category")}), y, epochs=2)
    scores = [
        model.predict_proba(pd.DataFrame({"word": pd.Series(words, dtype=kind)}))
        for kind in ("category", object, "string")
    ]
    np.testing.assert_array_equal(scores[0], scores[1])
    np.testing.assert_array_equal(scores[0], scores[2])
    np.testing.assert_array_equal(scores[1].argmax(1), y)
