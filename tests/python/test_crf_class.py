"""schuss.CRF, beside sklearn-crfsuite."""

import json
import pickle
import random

import numpy as np
import pycrfsuite
import pytest
import sklearn_crfsuite
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from schuss import CRF, Error, load


def labelled(count, seed):
    draw = random.Random(seed)
    X, y = [], []
    for _ in range(count):
        tags = [draw.choice("ABC")]
        while draw.random() < 0.8:
            tags.append(tags[-1] if draw.random() < 0.6 else draw.choice("ABC"))
        hints = [tag if draw.random() < 0.6 else draw.choice("ABC") for tag in tags]
        X.append([{"hint": h, "odd": h == "B", "level": draw.random()} for h in hints])
        y.append(tags)
    return X, y


def test_it_finds_the_model_that_crfsuite_does():
    X, y = labelled(200, 1)
    settings = {"c2": 0.5, "all_possible_states": True, "all_possible_transitions": True}
    theirs = sklearn_crfsuite.CRF(**settings).fit(X, y)
    ours = CRF(**settings, epochs=200).fit(X, y)
    assert ours.transition_features_ == pytest.approx(theirs.transition_features_, abs=0.02)
    assert ours.state_features_ == pytest.approx(theirs.state_features_, abs=0.02)
    for a, b in zip(ours.predict_marginals(X), theirs.predict_marginals(X), strict=True):
        assert a == [pytest.approx(token, abs=0.01) for token in b]
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=0.01)


def test_features_take_every_form_that_crfsuite_takes():
    first = {"a": "é", "b": True, "c": False, "d": np.float32(2), "e": {"f": b"g", "h": -1.5}}
    tokens = [first | {"list": ["p", "q"], "set": {"z"}, "n": np.True_}, ["u", "v"], {}]
    names = {k for item in pycrfsuite.ItemSequence(tokens).items() for k, v in item.items() if v}
    assert set(CRF().fit([tokens], [["X", "Y", "X"]]).attributes_) == names


def test_the_unit_of_a_number_does_not_matter():
    X, y = labelled(100, 1)
    small, large = (
        [[t | {"level": t["level"] * unit} for t in s] for s in X] for unit in (4, 4096)
    )
    a, b = CRF().fit(small, y), CRF().fit(large, y)
    assert a.predict(small) == b.predict(large)
    assert a.state_features_["level", "A"] == pytest.approx(1024 * b.state_features_["level", "A"])


def test_it_survives_files_pickles_and_searches(tmp_path):
    X, y = labelled(100, 1)
    model = GridSearchCV(CRF(), {"c2": [0.1, 1e4]}, cv=2).fit(X, y).best_estimator_
    assert model.c2 == 0.1
    model.save(tmp_path / "model")
    new = [[], *X, [{"never": "seen"}], []]
    expected = model.predict(new)
    assert [len(tags) for tags in expected] == [len(tokens) for tokens in new]
    assert load(tmp_path / "model").predict(iter(new)) == expected
    assert pickle.loads(pickle.dumps(model)).predict_single(X[0]) == expected[1]
    assert model.predict([]) == []
    assert model.predict_marginals([[]]) == [[]]


def test_models_pass_to_and_from_the_command_line(schuss, tmp_path):
    X, y = labelled(100, 1)
    words = [[token["hint"] for token in tokens] for tokens in X]
    lines = ("".join(map("{} {}\n".format, *pair)) for pair in zip(words, y, strict=True))
    (tmp_path / "train.txt").write_text("\n".join(lines))
    schuss("train", "train.txt", "--model", "crf", "-o", "theirs")
    CRF().fit(words, y).save(tmp_path / "ours")
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()
    tagged = schuss("predict", "ours", "train.txt").stdout.split()[2::3]
    assert [tag for tags in load(tmp_path / "theirs").predict(words) for tag in tags] == tagged


def test_spans_are_those_of_the_command_line(schuss, tmp_path):
    X = [[name, "does", "n't", "like", "New", "York", "."] for name in ["Ann", "Zoë"] * 9]
    y = [["B-PER", "O", "O", "O", "B-LOC", "I-LOC", "O"]] * len(X)
    model = pickle.loads(pickle.dumps(CRF().fit(X, y)))
    model.save(tmp_path / "model")
    texts = ["", "Zoë doesn\u2019t like New York.", " ", "Ann does."]
    lines = schuss("predict", "model", "-", "--spans", input="\n".join(texts)).stdout.splitlines()
    found = model.predict_spans(texts)
    assert found == [json.loads(line)["spans"] for line in lines]
    assert [texts[1][span["start"] : span["end"]] for span in found[1]] == ["Zoë", "New York"]
    empty, (_, place) = model.predict_spans([[], X[1]])
    assert (empty, place) == ([], found[1][1] | {"start": 4, "end": 6})
    assert model.predict_spans([]) == model.predict_spans_single("") == []
    with pytest.raises(Error, match=r"X\[1\]: a string is needed"):
        model.predict_spans([texts[1], X[1]])


def test_named_features_have_spans_of_tokens_but_take_no_text():
    X, y = labelled(50, 1)
    model = CRF().fit(X, [[tag * 2 for tag in tags] for tags in y])
    marginals, tags = model.predict_marginals_single(X[0]), model.predict_single(X[0])
    assert model.predict_spans_single(X[0]) == [
        {"start": t, "end": t + 1, "label": tag, "confidence": pytest.approx(p[tag], abs=1e-6)}
        for t, (tag, p) in enumerate(zip(tags, marginals, strict=True))
    ]
    with pytest.raises(Error, match="named features"):
        model.predict_spans(["Plain text"])


def test_tokens_may_lack_the_columns_that_the_template_does_not_read(tmp_path):
    (tmp_path / "template").write_text("U:%x[0,1]\nB\n")
    X, y = [[("x", "Ann"), ("x", "ran")]] * 5, [["B-PER", "O"]] * 5
    model = CRF(template=tmp_path / "template").fit(X, y)
    assert model.predict_marginals([["Ann", "ran"]]) == model.predict_marginals(X[:1])
    assert model.score([[("Ann",), ("ran",)]], y[:1]) == 1
    assert model.predict_spans_single("Ann ran")[0]["text"] == "Ann"


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[["a"]], [["b"]]], [["X"]], "2 sentences, but y has 1"),
        ([[["a"]], [["b"]]], [["X"], ["Y", "X"]], r"X\[1\] has 1 tokens"),
        ([[["a"]], [{"b": None}]], [["X"], ["Y"]], r"X\[1\]: for .b., a string or a finite"),
        ([[["a"]], [{"b": np.nan}]], [["X"], ["Y"]], "finite number is needed"),
        ([[["a"]], [["b"]]], [["X"], [1]], r"y\[1\]: a string is needed"),
        (
            ["a b", "c d"],
            ["X Y", "Y X"],
            "a list of tokens is needed, not 'a b'; only predict_spans",
        ),
        ([[]], [[]], "no tokens"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises(Error, match=message):
        CRF().fit(X, y)
    with pytest.raises(NotFittedError):
        CRF().predict(X)


def test_c1_keeps_the_c2_of_crfsuite():
    X, y = labelled(200, 1)
    settings = {"c1": 0.5, "all_possible_states": True, "all_possible_transitions": True}
    theirs = sklearn_crfsuite.CRF(**settings).fit(X, y)
    ours = CRF(**settings, epochs=200).fit(X, y)
    assert float(ours.summary_["settings"]["l2"]) == pytest.approx(2 / 200)
    for a, b in zip(ours.predict_marginals(X), theirs.predict_marginals(X), strict=True):
        assert a == [pytest.approx(token, abs=0.01) for token in b]
