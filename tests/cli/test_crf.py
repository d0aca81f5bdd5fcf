"""Tagging sentences from CoNLL files."""

import gzip
import itertools
import json
import math
import random

import numpy as np
import pytest
from safetensors.numpy import load_file
from seqeval.metrics import accuracy_score, classification_report
from seqeval.metrics.sequence_labeling import get_entities

TEMPLATE = "U0:%x[0,0]\nU1:%x[-1,0]\nU2:%x[0,1]\nB\n"


def sentences(count, seed, scheme="IOB2"):
    """Lists of (word, kind, tag). The words tell most tags, but not all."""
    draw = random.Random(seed)
    for _ in range(count):
        tokens, before = [], "O"
        for kind in draw.choices(["NP", "VP", "O"], k=draw.randint(1, 5)):
            length = draw.randint(1, 3)
            places = {
                "IOB1": ("B" if kind == before else "I") + "I" * (length - 1),
                "IOB2": "B" + "I" * (length - 1),
                "IOBES": "S" if length == 1 else "B" + "I" * (length - 2) + "E",
            }[scheme]
            for place in places:
                word = f"{kind if draw.random() < 0.8 else 'any'}{draw.randrange(6)}"
                tag = kind if kind == "O" else f"{place}-{kind}"
                tokens.append((word, place if draw.random() < 0.7 else "#", tag))
            before = kind
        yield tokens


def text_of(data, gap=" "):
    return "".join("".join(gap.join(token) + "\n" for token in tokens) + "\n" for tokens in data)


def tokens_in(text):
    return [[line.split() for line in part.split("\n")] for part in text.strip().split("\n\n")]


@pytest.fixture
def files(tmp_path):
    (tmp_path / "train.txt").write_text(text_of(sentences(300, 1)))
    (tmp_path / "test.txt").write_text(text_of(sentences(100, 2)))
    (tmp_path / "template").write_text(TEMPLATE)
    return tmp_path


@pytest.fixture
def model(schuss, files):
    schuss("train", "train.txt", "--template", "template", "-o", "model")
    return "model"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "IOBES"])
def test_figures_agree_with_seqeval(schuss, tmp_path, scheme):
    (tmp_path / "train.txt").write_text(text_of(sentences(100, 1, scheme)))
    new = [[("unseen", "B", "B-LST"), ("words", "I", "I-LST"), ("NP1", "I", "I-NP")]]
    (tmp_path / "test.txt").write_text(text_of([*sentences(200, 2, scheme), *new]))
    schuss("train", "train.txt", "-o", "model", "--epochs", 1)
    assert "'B-LST', are on 2 of" in schuss("eval", "model", "test.txt").stderr.replace('"', "'")
    ours = schuss.json("eval", "model", "test.txt")
    tagged = tokens_in(schuss("predict", "model", "test.txt").stdout)
    actual, predicted = ([[token[i] for token in tokens] for tokens in tagged] for i in (2, 3))
    theirs = classification_report(actual, predicted, output_dict=True)
    assert 0.3 < ours["f1"] < 0.99
    assert math.isfinite(ours["loss"])
    assert ours["accuracy"] == pytest.approx(accuracy_score(actual, predicted))
    assert [chunk["name"] for chunk in ours["chunks"]] == ["LST", "NP", "VP"]
    for figures in (ours, *ours["chunks"]):
        expected = theirs[figures.get("name", "micro avg")]
        assert [figures["precision"], figures["recall"], figures["f1"]] == pytest.approx(
            [expected["precision"], expected["recall"], expected["f1-score"]]
        )


def test_the_model_file_gives_the_same_answers_by_enumeration(schuss, files):
    (files / "template").write_text(TEMPLATE + "B1:%x[0,1]\n")
    schuss("train", "train.txt", "--template", "template", "-o", "model")
    tensors = load_file(files / "model")
    tags = schuss.json("info", "model")["classes"]
    names = bytes(tensors["vocabulary"]).decode().split("\0")[:-1]
    shared, *pairs = tensors["transitions.weight"].astype(float)
    weights = dict(zip(names, [*tensors["features.weight"].astype(float), *pairs], strict=True))
    tokens = [("any1", "#", "B-NP"), ("new", "I", "I-NP"), ("VP2", "#", "O"), ("O1", "B", "O")]

    def score(path):
        total = 0
        for t, (word, kind, _) in enumerate(tokens):
            features = (f"U0:{word}", f"U1:{tokens[t - 1][0] if t else '_B-1'}", f"U2:{kind}")
            total += sum(weights[name][path[t]] for name in features if name in weights)
            total += (shared + weights[f"B1:{kind}"])[path[t - 1], path[t]] if t else 0
        return total

    paths = np.array(list(itertools.product(range(len(tags)), repeat=len(tokens))))
    chances = np.exp([score(path) for path in paths])
    loss = math.log(chances.sum()) - score([tags.index(token[2]) for token in tokens])
    assert schuss.json("eval", "model", "-", input=text_of([tokens]))["loss"] == pytest.approx(
        loss, abs=1e-5
    )
    output = schuss("predict", "model", "-", "--probabilities", input=text_of([tokens])).stdout
    for t, line in enumerate(tokens_in(output)[0]):
        assert line[3] == tags[paths[chances.argmax(), t]]
        assert [cell.split("/")[0] for cell in line[4:]] == tags
        assert [float(cell.split("/")[1]) for cell in line[4:]] == pytest.approx(
            np.bincount(paths[:, t], chances) / chances.sum(), abs=1e-5
        )
    entities = [get_entities([tags[tag] for tag in path]) for path in paths]
    output = schuss("predict", "model", "-", "--spans", input=text_of([tokens])).stdout
    found = {
        (span["label"], span["start"], span["end"] - 1): span["confidence"]
        for span in json.loads(output)["spans"]
    }
    assert list(found) == entities[chances.argmax()] != []
    for span, confidence in found.items():
        has_span = [span in own for own in entities]
        assert confidence == pytest.approx(chances[has_span].sum() / chances.sum(), abs=1e-5)


def test_sentences_of_one_token_and_of_ten_thousand(schuss, files):
    long = list(itertools.chain(*sentences(2000, 3)))[:10_000]
    (files / "odd.txt").write_text(text_of([long, long[:1], *sentences(300, 1)]))
    run = schuss.json("train", "odd.txt", "--test", "test.txt", "-o", "model")
    assert math.isfinite(run["train"]["objective"])
    assert run["test"]["accuracy"] > 0.8
    tagged = tokens_in(schuss("predict", "model", "odd.txt", "--probabilities").stdout)
    assert [len(tokens) for tokens in tagged[:2]] == [10_000, 1]
    for line in tagged[0] + tagged[1]:
        assert sum(float(cell.split("/")[1]) for cell in line[4:]) == pytest.approx(1, abs=1e-3)


def test_predict_appends_to_lines_with_or_without_tags(schuss, model):
    text = "# sent_id = 1\nNP1\tB\n#\tI\nNew York\tI\n\nVP1\tB\n\n"
    lines = schuss("predict", model, "-", input=text).stdout.split("\n")
    assert [line.rpartition("\t")[0] or line for line in lines] == text.split("\n")
    assert lines[1] == "NP1\tB\tB-NP"
    assert "no labels" in schuss.error("eval", model, "-", input=text)


def test_files_as_people_save_them_give_the_same_model(schuss, files):
    data = list(sentences(6000, 1))  # Several blocks.
    clean = text_of(data)
    forms = {
        "clean": clean.encode(),
        "tabs": text_of(data, "\t").encode(),
        "aligned": text_of(data, "   ").replace("\n", " \n").encode(),
        "windows": b"\xef\xbb\xbf" + clean.replace("\n", "\r\n").encode(),
        "mac": clean.replace("\n", "\r").encode(),
        "gaps": ("\n\n" + clean.replace("\n\n", "\n\n\t\n").rstrip()).encode(),
        "packed": gzip.compress(clean.encode(), 1),
    }
    for name, contents in forms.items():
        (files / name).write_bytes(contents)
        schuss("train", name, "--template", "template", "--epochs", 1, "-o", f"{name}.model")
        assert (files / f"{name}.model").read_bytes() == (files / "clean.model").read_bytes(), name


def test_the_tags_may_be_in_any_column_and_need_not_mark_chunks(schuss, files):
    moved = [[(tag[-1], "x", word) for word, _, tag in tokens] for tokens in sentences(100, 1)]
    (files / "moved.txt").write_text(text_of(moved))
    run = schuss.json("train", "moved.txt", "--model", "crf", "--label", 1, "--ignore", 2)
    assert [tag["name"] for tag in run["train"]["classes"]] == ["O", "P"]
    assert run["train"]["accuracy"] > 0.9
    assert "f1" not in run["train"]


def test_faults_are_named_with_their_line(schuss, files, model):
    lines = text_of(sentences(6000, 1)).split("\n")
    for place in (0, 30_000):
        (files / "bad.txt").write_text("\n".join([*lines[:place], "word O", *lines[place:]]))
        for command in (("train", "bad.txt", "--model", "crf"), ("eval", model, "bad.txt")):
            assert f"line {place + 1}: each token needs 3 columns" in schuss.error(*command)
    (files / "latin.txt").write_bytes(b"a B O\ncaf\xe9 B O\n")
    assert "line 2: the text is not UTF-8" in schuss.error("eval", model, "latin.txt")
    (files / "template").write_text(TEMPLATE + "\nU9:%x[0,2]\n")
    assert "template, line 6: " in schuss.error("train", "train.txt", "--template", "template")
    assert "--min-count" in schuss.error("train", "train.txt", "--min-count", 10**6)
    assert "--format table" in schuss.error("train", "train.txt", "--model", "mlp")
    other = "a B B-LST\n"
    assert "B-LST" in schuss.error("train", "-", "--model", "crf", "--init", model, input=other)


@pytest.mark.parametrize(
    "method",
    [
        (),
        ("--optimizer", "asgd"),
        ("--optimizer", "sgd-qn"),
        ("--optimizer", "adagrad"),
        ("--optimizer", "adam", "--batch-size", 16),
        ("--merge-every", 16),
    ],
)
def test_each_method_nears_the_optimum(schuss, files, method):
    common = ("train", "train.txt", "--template", "template", "--l2", 0.01)
    exact = ("--optimizer", "nesterov", "--lr", 0.3, "--batch-size", "full", "--epochs", 400)
    least = schuss.json(*common, *exact)["train"]["objective"]
    reached = schuss.json(*common, *method, "--epochs", 50)["train"]["objective"]
    assert least - 1e-4 < reached < 1.03 * least


def test_l1_leaves_exact_zeros(schuss, files):
    run = schuss.json("train", "train.txt", "--test", "test.txt", "--l1", 0.003, "-o", "model")
    assert run["test"]["accuracy"] > 0.8
    assert (load_file(files / "model")["features.weight"] == 0).mean() > 0.5


def test_neither_threads_nor_a_pause_change_the_model(schuss, files):
    run = ("train", "train.txt", "--optimizer", "asgd", "--merge-every", 32, "--validation", 0.1)
    schuss(*run, "--epochs", 4, "--threads", 1, "-o", "whole")
    schuss(*run, "--epochs", 2, "--threads", 2, "--checkpoint", "half")
    schuss("train", "train.txt", "--resume", "half", "--epochs", 4, "--threads", 3, "-o", "resumed")
    assert (files / "whole").read_bytes() == (files / "resumed").read_bytes()


def test_a_study_compares_optimizers_by_f1(schuss, files):
    vary = ("--vary", "optimizer=sgd,asgd,sgd-qn", "--epochs", 3, "-o", "study")
    runs = schuss.json("study", "train.txt", "--test", "test.txt", *vary)["runs"]
    assert [run["test"]["f1"] > 0.6 for run in runs] == [True] * 3
    assert "F1" in (files / "study" / "report.html").read_text()


def test_bottous_experiment(schuss, shared):
    folder = shared / "conll2000"
    run = schuss.json(
        *("train", folder / "train.txt.gz", "--test", folder / "test.txt.gz", "--model", "crf"),
        *("--template", folder / "template", "--optimizer", "asgd", "--epochs", 10),
        *("--l2", 1.11907e-4),
    )
    assert run["parameters"] == 1_679_700
    assert 1.01187 < run["train"]["objective"] <= 1.10
    assert run["test"]["f1"] >= 0.937


def test_conllu_needs_no_options(schuss):
    def line(number, word, tag):
        return f"{number}\t{word}\t{tag}\t{tag}\t{tag}\t_\t0\t{tag}\t_\t_\n"

    def sentence(name, tags=("ADP", "DET", "PROPN")):
        words = map(line, (1, 2, 3), ("de", "el", name), tags)
        return "# sent_id = 1\n" + line("1-2", "del", "_") + "".join(words) + "\n"

    text = "".join(map(sentence, ["Ávila", "Ebro", "Órbigo"] * 4))
    assert schuss.json("train", "-", "-o", "model", input=text)["train"]["tokens"] == 36
    lines = schuss("predict", "model", "-", input=sentence("Íscar", "___")).stdout.splitlines()
    assert [line.split()[3] for line in lines[:5]] == ["1", "_", "ADP", "DET", "PROPN"]


def test_weights_too_large_to_square_are_divergence(schuss):
    """Though every tag may be right, and so the loss 0."""
    text = "the B-X\ncat O\n\n" * 10
    assert "diverged" in schuss.error("train", "-", "--model", "crf", "--lr", 1e30, input=text)
