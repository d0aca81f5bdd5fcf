"""Lists of texts, and several labels to a row."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score

import schuss
from benchmarks.texts import made_up, write_labelled

ROWS = made_up(700, 12, most=3)
TEXTS, LISTS = [text for _, text in ROWS], [labels for labels, _ in ROWS]
NAMES = [f"t{k}" for k in range(12)]
MATRIX = np.array([[name in labels for name in NAMES] for labels in LISTS], int)


def test_every_form_gives_the_model_of_the_file(tmp_path):
    expected = schuss.train(write_labelled(tmp_path / "rows.txt", ROWS)).predict_proba(TEXTS)
    frame = pd.DataFrame({"text": TEXTS, "tags": LISTS})
    for model in (
        schuss.train(TEXTS, LISTS),
        schuss.train(TEXTS, pd.Series(map(set, LISTS))),
        schuss.train(TEXTS, pd.DataFrame(MATRIX, columns=NAMES)),
        schuss.train(TEXTS, pd.DataFrame(MATRIX, columns=NAMES).astype("Int64")),
        schuss.train(TEXTS, pd.DataFrame(MATRIX, columns=NAMES).astype({"t3": bool})),
        schuss.train(frame, label="tags"),
        schuss.train(
            frame.assign(tags=frame.tags.str.join(";")), label="tags", label_separator=";"
        ),
    ):
        assert model.multi_label
        assert np.array_equal(model.predict_proba(TEXTS), expected)
    assert schuss.train(frame, label="tags").evaluate(frame)["precision_at_1"] > 0.95


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, np.ndarray.tolist])
def test_an_indicator_matrix_keeps_its_columns(form):
    y = np.insert(MATRIX, 2, 0, axis=1)  # No row has that label.
    model = pickle.loads(pickle.dumps(schuss.Classifier().fit(TEXTS[:600], form(y[:600]))))
    predicted = model.predict(TEXTS[600:])
    assert model.classes_.tolist() == list(range(13))
    assert model.predict_proba(TEXTS[:3])[:, 2].tolist() == [0, 0, 0]
    score = model.score(TEXTS[600:], form(y[600:]))
    assert score == pytest.approx(f1_score(y[600:], predicted, average="micro")) and score > 0.6


def test_a_single_label_needs_no_list():
    rows = sorted(ROWS, key=lambda row: len(row[0]))
    texts, lists = [text for _, text in rows], [labels for labels, _ in rows]
    expected = schuss.Classifier().fit(texts, lists).predict_proba(texts)
    mixed = [labels if labels[1:] else labels[0] for labels in lists]
    for y in (mixed, pd.Series(mixed)):
        assert np.array_equal(schuss.Classifier().fit(texts, y).predict_proba(texts), expected)


def test_a_classifier_gives_the_likeliest_of_its_own_classes():
    model = schuss.Classifier().fit(TEXTS, MATRIX)
    labels, chances = model.predict_top(TEXTS, 2)
    assert np.array_equal(np.sort(model.predict_proba(TEXTS))[:, :-3:-1], chances)
    assert MATRIX[np.arange(len(TEXTS)), labels[:, 0]].mean() > 0.95


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="a matrix of only 0 and 1"):
        schuss.Classifier().fit(TEXTS, 2 * MATRIX - 1)
    with pytest.raises(ValueError, match="more than one column named 't1'"):
        schuss.Classifier().fit(TEXTS, pd.DataFrame(MATRIX, columns=["t1", *NAMES[1:]]))
    with pytest.raises(ValueError, match=r"for one text, give \[text\]"):
        schuss.train(TEXTS, LISTS).predict(TEXTS[0])


def test_rows_of_numbers_may_have_no_label():
    x = np.random.default_rng(0).normal(size=(1500, 4))
    y = [[name for name, value in zip("ab", row, strict=False) if value > 0.5] for row in x]
    model = schuss.Classifier().fit(x, y)
    rows = [[2, 2, 0, 0], [-1, 2, 0, 0], [-1, -1, 0, 0]]
    assert model.predict(rows).tolist() == [["a", "b"], ["b"], []]
    assert model.decision_function(rows).shape == (3, 2)
    assert cross_val_score(schuss.Classifier(), x, x[:, :2] > 0.5, cv=2).min() > 0.9


def test_the_likeliest_labels_and_a_threshold(tmp_path):
    model = schuss.train(TEXTS[:600], LISTS[:600])
    labels, chances = model.predict_top(TEXTS[600:], 3)
    found = sum(len(set(top) & set(own)) for top, own in zip(labels, LISTS[600:], strict=True))
    assert model.evaluate(TEXTS[600:], LISTS[600:], top=3)["precision_at_3"] == found / 300
    model.with_threshold(0.8).save(tmp_path / "model")
    sure = schuss.load(tmp_path / "model").predict(TEXTS[600:])
    assert list(map(set, sure)) == [
        set(top[p >= 0.8]) for top, p in zip(labels, chances, strict=True)
    ]


@pytest.mark.parametrize("option", ["test", "validation"])
def test_held_out_texts_may_be_lists(option):
    y = [labels[0] for labels in LISTS]
    frame = pd.DataFrame({"title": TEXTS, "y": y})
    for training, held in [
        ({"X": TEXTS, "y": y}, (TEXTS[:50], y[:50])),
        ({"X": frame, "label": "y"}, (TEXTS[:50], y[:50])),
        ({"X": frame, "label": "y"}, frame[:50].to_dict("records")),
    ]:
        assert schuss.train(**training, **{option: held}).summary_[option]["rows"] == 50
    for count in (2, 50):
        with pytest.raises(ValueError, match=rf"give {option}=\(texts, labels\)"):
            schuss.train(TEXTS, y, **{option: TEXTS[:count]})
