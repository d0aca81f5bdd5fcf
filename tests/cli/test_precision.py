"""A column far from 0 is learnt as well from any kind of file as one near 0 is."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse

import schuss as library

LINE = ("--model", "least-squares")
#: Times in seconds and in microseconds, and a latitude.
PLACES = [(1.7e9, 10), (1.7e15, 1000), (48.85, 1e-6)]


def rows_with(origin, spread, rows=1500, columns=3):
    """The target follows the last column, and has a noise of 0.1."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    y = X[:, 0] + 2 * X[:, -1] + 0.1 * random.normal(size=rows)
    X[:, -1] = origin + spread * X[:, -1]
    return X, y


def wide_rows(origin, spread, present=1.0):
    X, y = rows_with(origin, spread, rows=3000)
    absent = np.random.default_rng(1).random(len(X)) >= present
    y[absent] += 3 - 2 * (X[absent, -1] - origin) / spread
    X[absent, -1] = 0
    words = scipy.sparse.random_array((len(X), 1100), density=0.002, rng=0)
    return scipy.sparse.hstack([words, X], format="csr"), y


def libsvm(X, y, first=1):
    X = scipy.sparse.csr_array(X)
    pairs = [f"{i + first}:{x!r}" for i, x in zip(X.indices, X.data.tolist(), strict=True)]
    return "".join(
        f"{label!r} {' '.join(pairs[start:end])}\n"
        for label, start, end in zip(y.tolist(), X.indptr[:-1], X.indptr[1:], strict=True)
    )


def predictions(schuss, text):
    return np.array(schuss("predict", "model", "-", input=text).stdout.split()[1:], float)


@pytest.mark.parametrize(("origin", "spread"), PLACES)
def test_a_libsvm_file_gives_what_its_table_does(schuss, origin, spread):
    X, y = rows_with(origin, spread)
    table = pd.DataFrame(np.c_[X, y], columns=[*"abc", "y"]).to_csv(index=False)
    schuss("train", "-", *LINE, "-o", "model", input=table)
    expected = predictions(schuss, table)
    assert np.std(expected - y) < 0.11
    assert "precision" not in schuss("train", "-", *LINE, "-o", "model", input=libsvm(X, y)).stderr
    assert predictions(schuss, libsvm(X, y)) == pytest.approx(expected, abs=0.01)
    # One row has no spread to go by, and an index that training lacks moves the others.
    alone = libsvm(np.c_[1, X[:1]], y[:1], first=0)
    assert predictions(schuss, alone) == pytest.approx(expected[:1], abs=0.01)


@pytest.mark.parametrize("scale", ["auto", "none"])
@pytest.mark.parametrize(("origin", "spread"), [(1.7e9, 1), (1000, 1)])
def test_wide_sparse_rows_through_every_front(schuss, origin, spread, scale):
    X, y = wide_rows(origin, spread)
    options = (*LINE, "--scale", scale, "--precondition")
    schuss("train", "-", *options, "-o", "model", input=libsvm(X, y))
    found = predictions(schuss, libsvm(X, y))
    assert np.std(found - y) < 0.15
    model = library.load(schuss.folder / "model")
    assert model.predict(X) == pytest.approx(found, abs=1e-3)
    assert model.predict(X[:50].toarray()) == pytest.approx(found[:50], abs=1e-3)
    model.export_onnx(schuss.folder / "model.onnx")
    session = onnxruntime.InferenceSession(schuss.folder / "model.onnx")
    given = X[:50].toarray().astype(np.float64 if origin > 1e6 else np.float32)
    assert session.run(None, {"input": given})[0].ravel() == pytest.approx(found[:50], abs=2e-3)


def test_a_far_column_with_gaps_tells_both_its_value_and_its_absence():
    X, y = wide_rows(1.7e9, 10, present=0.6)
    assert np.std(library.train(X, y, model="least-squares").predict(X) - y) < 0.2


def test_a_wide_table_keeps_its_far_column():
    X, y = wide_rows(1.7e9, 10)
    frame = pd.DataFrame(X[:1000].toarray()).add_prefix("x")
    model = library.train(frame, y[:1000], model="least-squares")
    assert np.std(model.predict(frame) - y[:1000]) < 0.3


def test_a_stand_in_has_the_true_coefficient_of_a_wide_matrix():
    X, y = wide_rows(1.7e9, 10)
    backwards = np.concatenate(
        [np.arange(*ends)[::-1] for ends in zip(X.indptr, X.indptr[1:], strict=False)]
    )
    unsorted = scipy.sparse.csr_array((X.data[backwards], X.indices[backwards], X.indptr), X.shape)
    model = library.SGDRegressor(random_state=0).fit(unsorted, y)
    assert model.coef_[-1] == pytest.approx(0.2, rel=0.03)
    assert model.predict(X) == pytest.approx(X @ model.coef_ + model.intercept_, abs=1e-3)


@pytest.mark.parametrize(
    ("place", "order", "memory"),
    [(0, "C", "8G"), (2, "C", "32M"), (2, "F", "8G"), (0, "F", "32M")],
)
def test_a_large_numpy_file(schuss, place, order, memory):
    X, y = rows_with(*PLACES[place], rows=21_000, columns=200)
    np.save(schuss.folder / "x.npy", np.asarray(X, order=order))
    np.save(schuss.folder / "y.npy", y)
    summary = schuss.json("train", "x.npy", *LINE, "--epochs", 3, "--memory", memory)
    assert summary["train"]["rmse"] < 0.15


def test_a_streamed_libsvm_file_whose_far_column_starts_late(schuss):
    X, y = rows_with(1.7e9, 10, rows=120_000)
    X[:8000, -1], y[:8000] = 0, X[:8000, 0]
    (schuss.folder / "rows").write_text(libsvm(X, y))
    (schuss.folder / "table").write_text(pd.DataFrame(np.c_[X, y]).to_csv(index=False))
    streamed, table = (
        schuss.json("train", name, *LINE, "--epochs", 3, "--memory", "24M")["train"]["rmse"]
        for name in ("rows", "table")
    )
    assert streamed < 1.1 * table < 0.5 * np.std(y)
