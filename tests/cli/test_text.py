"""Classifying text: fastText's files, plain lines, several labels, scripts and many classes."""

import csv
import gzip
import io
import json
import re
from itertools import combinations, zip_longest
from unicodedata import normalize

import numpy as np
import onnxruntime
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, log_loss
from sklearn.pipeline import make_pipeline

from benchmarks.texts import SCRIPTS, made_up, with_typos, write_labelled


def split(schuss, rows, held=500):
    write_labelled(schuss.folder / "train.txt", rows[:-held])
    write_labelled(schuss.folder / "test.txt", rows[-held:])
    return rows[-held:]


def trained(schuss, rows, *options, held=500):
    """The test rows, and the figures on them."""
    test = split(schuss, rows, held)
    return test, schuss.json("train", "train.txt", "--test", "test.txt", "-o", "model", *options)[
        "test"
    ]


def predictions(schuss, *arguments, model="model", **options):
    return list(csv.DictReader(io.StringIO(schuss("predict", model, *arguments, **options).stdout)))


def probabilities(schuss, data="test.txt", model="model"):
    rows = predictions(schuss, data, "--probabilities", model=model)
    columns = [name for name in rows[0] if name.startswith("p(")]
    values = np.array([[row[name] for name in columns] for row in rows], float)
    return [name[2:-1] for name in columns], values


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def test_files_as_people_save_them_give_the_same_model(schuss):
    rows = made_up(200, 4, most=2)
    clean = write_labelled(schuss.folder / "clean", rows).read_text()
    marks = [[f"__label__{label}" for label in labels] for labels, _ in rows]
    pairs = list(zip(marks, (text for _, text in rows), strict=True))
    forms = [
        ("\ufeff\n" + clean.replace("\n", " \r\n\r\n").rstrip()).encode(),
        clean.replace("\n", "\r").encode("utf-16"),
        gzip.compress(clean.encode()),
        clean.replace(" ", "\v").encode(),
        clean.replace(" ", "\0", 1).encode(),
        clean.replace(" ", "\u00a0").encode(),
        clean.replace(" ", "\u3000").encode(),
        clean.replace("\n", "\n\ufeff").encode(),
        "".join(f'"{line}"\n' for line in clean.splitlines()).encode(),
        "".join(f"{text}\t{' '.join(own[::-1] + own)}\n" for own, text in pairs).encode(),
    ]
    schuss("train", "clean", "-o", "model")
    for form in forms:
        (schuss.folder / "other").write_bytes(form)
        schuss("train", "other", "-o", "again")
        assert (schuss.folder / "again").read_bytes() == (schuss.folder / "model").read_bytes()


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_comma_ends_a_label_in_a_csv_file(schuss, quoting):
    rows = [(labels, f"so, {text}") for labels, text in made_up(200, 4, most=2)]
    with (schuss.folder / "rows.csv").open("w") as file:
        cells = [[*(f"__label__{label}" for label in labels), text] for labels, text in rows]
        csv.writer(file, quoting=quoting).writerows(cells)
    schuss("train", write_labelled(schuss.folder / "clean", rows), "-o", "model")
    schuss("train", "rows.csv", "-o", "again")
    assert (schuss.folder / "again").read_bytes() == (schuss.folder / "model").read_bytes()


def test_labels_that_run_into_the_text_are_noticed(schuss):
    lines = (f"__label__t{i % 9},w{i % 7} word{i} too\n" for i in range(200))
    assert "to end a label there, put a space" in schuss("train", "-", input="".join(lines)).stderr


def test_a_carriage_return_within_a_line_is_a_space(schuss):
    clean = write_labelled(schuss.folder / "clean", made_up(200, 4)).read_text()
    (schuss.folder / "pasted").write_bytes(clean.replace(" ", "\r", 30).encode())
    for name in ("clean", "pasted"):
        schuss("train", name, "-o", f"{name}.model")
    assert predictions(schuss, "pasted", "--probabilities", model="pasted.model") == predictions(
        schuss, "clean", "--probabilities", model="clean.model"
    )


def test_the_first_lines_need_no_label(schuss):
    clean = write_labelled(schuss.folder / "clean", made_up(200, 4)).read_text()
    text = "Tickets, as of May\n\nno label here\n" + clean
    (schuss.folder / "file").write_text(text)
    for source in ("file", "-"):
        assert "missing in 2 of 202 rows" in schuss("train", source, "-o", "m", input=text).stderr
    assert schuss.json("eval", "m", "file")["rows"] == 200


def test_predictions_take_no_notice_of_labels(schuss):
    trained(schuss, made_up(200, 4), held=20)
    run = schuss("predict", "model", "-", input="__label__new a\n\nb\n")
    assert run.stdout == schuss("predict", "model", "-", input="a\n\nb\n").stdout
    assert run.stdout.count("\n") == 4 and not run.stderr
    assert "add --top" in schuss.error("predict", "model", "test.txt", "--threshold", 0.5, status=2)


ODD_LABELS = ["a, b", "c|d", "é's", 'the "e"', "[f]", "g\\n"]


@pytest.mark.parametrize(
    ("spell", "names"),
    [
        (json.dumps, ODD_LABELS),
        (repr, ODD_LABELS),
        (lambda labels: repr(tuple(labels)), ODD_LABELS),
        (lambda labels: repr(set(labels)), ODD_LABELS),
        (lambda labels: str(np.array(labels)), ["a b", "c|d", "e"]),
        (lambda labels: f"[{', '.join(labels)}]", ["1", "2", "30"]),
        ("|".join, ["[a] z", "z [b]", "(c)", "'s", "d, e"]),
    ],
    ids=["json", "list", "tuple", "set", "array", "numbers", "plain"],
)
def test_lists_in_cells_keep_their_labels_whole(schuss, spell, names):
    sets = [list(own) for size in range(3) for own in combinations(names, size)] * 3
    write_table(schuss.folder / "t.csv", ["x", "y"], enumerate(map(spell, sets)))
    schuss("train", "t.csv", "--label-separator", "|", "--epochs", 1, "-o", "model")
    counts = {one["name"]: one["rows"] for one in schuss.json("eval", "model", "t.csv")["classes"]}
    assert counts == dict.fromkeys(names, 3 * len(names))


def test_bad_input_is_named(schuss):
    split(schuss, made_up(100, 4, most=2), 10)
    (schuss.folder / "bad").write_text("__label__a fine\n\n__label__ b text\n")
    (schuss.folder / "table").write_text("text,label\nsome words,a\n")
    assert "bad, line 3: __label__ must be followed" in schuss.error("train", "bad")
    assert "one format" in schuss.error("train", "train.txt", "table")
    assert "no columns" in schuss.error("train", "train.txt", "--weight", "w")
    assert "a label for each row" in schuss.error("audit", "train.txt", status=2)
    for option, message in [
        ("--model svm", "one label to a row"),
        ("--class-weights balanced", "one label to a row"),
        ("--threshold f1", "must be a probability"),
        ("--corrupt-labels 0.1", "a label for each row"),
    ]:
        assert message in schuss.error("train", "train.txt", *option.split(), status=2)


def test_each_line_is_answered_before_the_next_comes(schuss):
    test, _ = trained(schuss, made_up(600, 4), held=20)
    texts = ["a", "", *(text for _, text in test), 'with, "quotes"']
    expected = predictions(schuss, "-", input="\n".join(texts))
    assert expected[2:-1] == predictions(schuss, "test.txt")
    with schuss.start("predict", "model", "-", stdin=-1) as process:
        for place, (text, row) in enumerate(zip(texts, expected, strict=True)):
            print(text, file=process.stdin, flush=True)
            assert place > 0 or process.stdout.readline() == "prediction\n"
            assert process.stdout.readline() == row["prediction"] + "\n"
    assert process.returncode == 0


@pytest.mark.parametrize("spell", [",".join, repr], ids=["commas", "list"])
def test_a_column_of_lists_is_the_same_as_lines(schuss, spell):
    rows = made_up(700, 6, most=3)
    test, figures = trained(schuss, rows, held=100)
    cells = [(text, spell(labels)) for labels, text in rows]
    write_table(schuss.folder / "train.csv", ["title", "tags"], cells[:-100])
    write_table(schuss.folder / "test.csv", ["title", "tags"], cells[-100:])
    schuss("train", "train.csv", "--label-separator", ",", "-o", "table")
    assert schuss.json("eval", "table", "test.csv") == figures
    lines = predictions(schuss, "-", model="table", input="\n".join(text for _, text in test))
    assert [row["prediction"].split(",") for row in lines] == [
        row["prediction"].split() for row in predictions(schuss, "test.txt")
    ]
    assert "--label-separator ','" in schuss("train", "train.csv", "--epochs", 1).stderr
    if spell is not repr:
        wrong = schuss("train", "train.csv", "--epochs", 1, "--label-separator", ";")
        assert "--label-separator ','" in wrong.stderr


def test_the_figures_of_several_labels_follow_from_the_predictions(schuss):
    rows = made_up(2000, 12, most=3)
    rows[-1][0].append("unseen")
    test, _ = trained(schuss, rows)
    classes, chances = probabilities(schuss)
    truth = np.array([[name in labels for name in [*classes, "unseen"]] for labels, _ in test])
    figures = schuss.json("eval", "model", "test.txt", "--top", 3, "--threshold", 0.3)
    best = np.argsort(-chances, axis=1, kind="stable")
    for k in (1, 3):
        found = np.take_along_axis(truth, best[:, :k], axis=1).sum()
        assert figures[f"precision_at_{k}"] == pytest.approx(found / k / len(test))
        assert figures[f"recall_at_{k}"] == pytest.approx(found / truth.sum())
    given = np.pad(chances >= 0.3, [(0, 0), (0, 1)])
    assert figures["micro_f1"] == pytest.approx(f1_score(truth, given, average="micro"))
    macro = f1_score(truth[:, :-1], given[:, :-1], average="macro")
    assert figures["macro_f1"] == pytest.approx(macro)
    loss = log_loss(truth[:, :-1].ravel(), chances.ravel()) * len(classes)
    assert figures["loss"] == pytest.approx(loss, rel=1e-4)
    assert figures["precision_at_1"] > 0.85
    assert chances.sum() == pytest.approx(truth.sum(), rel=0.1)

    listed = predictions(schuss, "test.txt", "--top", 2, "--threshold", 0.3)
    for row, order, own in zip(listed, best, chances, strict=True):
        likely = [classes[k] for k in order if own[k] >= 0.3]
        assert row["prediction"].split() == likely
        assert [row["label_1"], row["label_2"]] == [*likely, "", ""][:2]
    assert all(row["prediction"] for row in predictions(schuss, "test.txt"))


def test_one_task_scores_the_same_in_every_script(schuss):
    scores = [
        trained(schuss, made_up(4000, 10, name), held=1500)[1]["accuracy"] for name in SCRIPTS
    ]
    assert min(scores) > 0.9 and max(scores) - min(scores) < 0.025


def test_words_with_typos_are_still_recognised(schuss):
    test, figures = trained(schuss, made_up(2500, 10, "German"))
    write_labelled(schuss.folder / "typos", with_typos(test, 1.0))
    assert schuss.json("eval", "model", "typos")["accuracy"] > 0.8 * figures["accuracy"]


@pytest.mark.parametrize("cues", [(":)", ":-("), ("❤️", "☹"), ("c++", "c#"), ("yes!", "yes?")])
def test_signs_carry_meaning(schuss, cues):
    rows = [([f"k{i % 2}"], f"{text} {cues[i % 2]}") for i, (_, text) in enumerate(made_up(900, 2))]
    assert trained(schuss, rows, held=200)[1]["accuracy"] > 0.95


@pytest.mark.parametrize(("classes", "noise"), [(2, 0.0), (2, 0.5), (2, 1.0), (20, 0), (20, 0.4)])
def test_no_other_temperature_gives_much_better_probabilities(schuss, classes, noise):
    rows = made_up(5000, classes)
    draw = np.random.default_rng(0)
    rows = [(rows[draw.integers(5000)][0] if draw.random() < noise else y, x) for y, x in rows]
    test, figures = trained(schuss, rows, held=1500)
    names, chances = probabilities(schuss)
    right = np.arange(len(test)), [names.index(labels[0]) for labels, _ in test]
    powers = (chances**power for power in np.geomspace(0.2, 5, 21))
    losses = [-np.log(one[right] / one.sum(axis=1)).mean() for one in powers]
    assert figures["loss"] == pytest.approx(losses[10], rel=1e-3)
    assert figures["loss"] < min(losses) + 0.03


@pytest.mark.parametrize("most", [1, 2])
def test_thousands_of_labels_take_few_weights(schuss, most):
    _, figures = trained(schuss, made_up(12_000, 1800, words=20_000, most=most))
    assert figures["accuracy" if most == 1 else "precision_at_1"] > 0.5
    assert (schuss.folder / "model").stat().st_size < 20e6


@pytest.mark.parametrize("most", [1, 3])
def test_threads_resuming_and_streaming(schuss, most):
    _, figures = trained(schuss, made_up(9500, 30, most=most), "--threads", 1, held=1000)
    schuss("train", "train.txt", "--threads", 3, "--time-limit", 0.01, "--checkpoint", "state")
    schuss("train", "train.txt", "--threads", 3, "--resume", "state", "-o", "again")
    assert (schuss.folder / "again").read_bytes() == (schuss.folder / "model").read_bytes()

    assert "streams" in schuss("train", "train.txt", "--memory", "16M", "-o", "streamed").stderr
    key = "accuracy" if most == 1 else "precision_at_1"
    assert schuss.json("eval", "streamed", "test.txt")[key] > figures[key] - 0.03
    whole = schuss.json("eval", "model", "train.txt", "train.txt", "--top", 2)
    parts = schuss.json("eval", "model", "train.txt", "train.txt", "--top", 2, "--memory", "16M")
    for name in (key, "recall_at_2", "macro_f1", "loss"):
        assert parts[name] == pytest.approx(whole[name])


@pytest.mark.parametrize("most", [1, 2])
def test_retraining_takes_in_new_labels(schuss, most):
    rows = made_up(3000, 20, most=most)
    trained(schuss, [row for row in rows if "t3" not in row[0]])
    split(schuss, rows)
    earlier, before = probabilities(schuss)
    schuss("train", "train.txt", "--init", "model", "--epochs", 0, "-o", "grown")
    classes, after = probabilities(schuss, model="grown")
    assert after[:, classes.index("t0")] == pytest.approx(before[:, earlier.index("t0")], abs=0.05)
    figures = schuss.json("train", "train.txt", "--init", "model", "--test", "test.txt")["test"]
    assert next(one for one in figures["classes"] if one["name"] == "t3")["recall"] > 0.6


def test_studies_folds_and_reports_take_several_labels(schuss):
    split(schuss, made_up(900, 8, most=2), 200)
    study = schuss.json("study", "train.txt", "--test", "test.txt", "--vary", "epochs=1,5")
    assert all(run["test"]["precision_at_1"] > 0.7 for run in study["runs"])
    options = "--folds 3 --validation 0.1 --metric micro_f1 --report page.html -o model"
    run = schuss.json("train", "train.txt", *options.split())
    assert 0.7 < run["cross_validation"]["precision_at_1"] < run["train"]["precision_at_1"]
    assert "micro F1" in (schuss.folder / "page.html").read_text()
    assert predictions(schuss, "test.txt", "--reasons", 1)[0]["reason_1"] == "text"


def test_noisy_amounts_are_learnt_from_text_as_ridge_learns_them(schuss):
    random = np.random.default_rng(0)
    labels, texts = zip(*made_up(2500, 8), strict=True)
    means = {label: random.normal() for (label,) in labels}
    amounts = np.array([means[label] + random.normal() for (label,) in labels])

    def r2(unit, *options):
        rows = list(zip(texts, amounts / unit, strict=True))
        write_table(schuss.folder / "train.csv", ["text", "y"], rows[:1500])
        write_table(schuss.folder / "test.csv", ["text", "y"], rows[1500:])
        return schuss.json("train", "train.csv", "--test", "test.csv", *options)["test"]["r2"]

    ridge = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), Ridge())
    assert (
        r2(1) > ridge.fit(texts[:1500], amounts[:1500]).score(texts[1500:], amounts[1500:]) - 0.05
    )
    for model in ("least-squares", "huber", "insensitive"):
        assert r2(0.001, "--model", model) == pytest.approx(r2(1, "--model", model), abs=0.01)


def onnx_inputs(session, texts):
    """As docs/topics/onnx.md has it."""
    metadata = session.get_modelmeta().custom_metadata_map
    visible = (re.sub(metadata["ignored_pattern"], "", text) for text in texts)
    folded = [normalize("NFKC", normalize("NFKC", text).casefold()) for text in visible]
    words = [[*re.findall(metadata["word_pattern"], text), ""] for text in folded]
    runs = [" ".join(["", *re.findall(metadata["run_pattern"], text), " "]) for text in folded]
    return {
        name: np.array(list(zip_longest(*rows, fillvalue="")), object).T
        for name, rows in (("text", words), ("text.characters", runs))
    }


@pytest.mark.parametrize("most", [1, 3])
def test_onnx_gives_the_same_answers_for_text_beside_a_number(schuss, most):
    scripts = [made_up(700, 14, name, most=most) for name in SCRIPTS]
    rows = [scripts[i % 5][i] for i in range(700)]
    texts = [f"{text} A™ 5℃ :-) x²,ไทยé {text[:5].upper()}\u00ad! [\\] ❤️" for _, text in rows]
    cells = [(text, i % 7, "|".join(rows[i][0])) for i, text in enumerate(texts)]
    write_table(schuss.folder / "train.csv", ["text", "x", "y"], cells[:600])
    write_table(schuss.folder / "test.csv", ["text", "x", "y"], [*cells[600:], ("", 1, "t0")])
    labels = ["--label-separator", "|"] * (most > 1)
    schuss("train", "train.csv", "--numeric", "x", "-o", "model", *labels)
    assert "text.characters" in schuss("export", "model", "model.onnx").stderr
    session = onnxruntime.InferenceSession(schuss.folder / "model.onnx")
    numbers = np.array([*(x for _, x, _ in cells[600:]), 1], float)
    _, chosen, chances = session.run(
        None, onnx_inputs(session, [*texts[600:], ""]) | {"x": numbers}
    )
    classes, expected = probabilities(schuss, "test.csv")
    assert chances == pytest.approx(expected, abs=1e-4)
    names = [{one} if most == 1 else set(np.array(classes)[one]) for one in chosen]
    assert names == [set(row["prediction"].split("|")) for row in predictions(schuss, "test.csv")]


@pytest.mark.parametrize(
    ("name", "key", "least", "loss"),
    [
        ("banking77", "accuracy", 0.905, 0.36),
        ("cooking", "precision_at_1", 0.73, 8),
        ("imdb", "accuracy", 0.88, 0.3),
    ],
)
def test_public_data(schuss, shared, name, key, least, loss):
    train, test = (shared / "text" / f"{name}-{part}.txt.gz" for part in ("train", "test"))
    figures = schuss.json("train", train, "--test", test)["test"]
    assert figures[key] > least and figures["loss"] < loss


def held_out(schuss, columns, cells):
    """Trains on rows of numbers, a text and a label. Gives the summary, and the test figures."""
    header = [*(f"x{i}" for i in range(columns)), "text", "label"]
    write_table(schuss.folder / "train.csv", header, cells[:-1000])
    write_table(schuss.folder / "test.csv", header, cells[-1000:])
    summary = schuss("train", "train.csv", "-o", "model").stdout
    return summary, schuss.json("eval", "model", "test.csv")


def beside_junk(schuss, rows, columns, labels):
    """Trains on short texts and columns of noise. Gives the summary, and the test accuracy."""
    random = np.random.default_rng(0)
    junk = random.integers(0, 9, (len(rows), columns)) + np.arange(columns) % 2 * 0.5
    cells = [
        [*own, text, label] for own, (_, text), label in zip(junk, rows, labels(junk), strict=True)
    ]
    summary, figures = held_out(schuss, columns, cells)
    return summary, figures["accuracy"]


def test_columns_of_noise_cost_short_texts_nothing(schuss):
    rows = made_up(3000, 30)
    labels = [own[0] for own, _ in rows]
    _, alone = beside_junk(schuss, rows, 0, lambda _: labels)
    summary, crowded = beside_junk(schuss, rows, 6, lambda _: labels)
    assert "x0: left out" in summary and crowded > alone - 0.005


def test_columns_that_interact_are_kept_beside_a_text(schuss):
    rows = made_up(4000, 3)

    def labels(junk):
        odd = (junk[:, 0] > 4) ^ (junk[:, 1] > 4)
        return [f"{own[0]} {one}" for (own, _), one in zip(rows, odd, strict=True)]

    summary, accuracy = beside_junk(schuss, rows, 4, labels)
    assert "left out" not in summary and accuracy > 0.85


def regression_beside_junk(schuss, columns, added):
    """The summary and the test R2, for amounts that follow a short text and what is `added`."""
    random = np.random.default_rng(0)
    labels, texts = zip(*made_up(3000, 30), strict=True)
    means = {label: random.normal() for (label,) in labels}
    amounts = np.array([means[label] + random.normal(0, 0.5) for (label,) in labels])
    junk = random.normal(size=(len(texts), columns))
    cells = list(zip(*junk.T, texts, amounts + added(junk), strict=True))
    summary, figures = held_out(schuss, columns, cells)
    return summary, figures["r2"]


def test_columns_of_noise_cost_a_regression_on_text_nothing(schuss):
    _, alone = regression_beside_junk(schuss, 0, lambda _: 0)
    summary, crowded = regression_beside_junk(schuss, 6, lambda _: 0)
    assert "x0: left out" in summary and crowded > alone - 0.005 > 0.4


@pytest.mark.parametrize(
    "added",
    [
        lambda x: 0.2 * x[:, 0],
        lambda x: np.sign(x[:, 0] * x[:, 1]),
        lambda x: (x[:, 0] > 0) * np.resize([1.5, -1.5], len(x)),
    ],
    ids=["weakly", "with another", "the spread"],
)
def test_a_column_that_moves_the_amounts_is_kept_beside_a_text(schuss, added):
    summary, _ = regression_beside_junk(schuss, 4, added)
    assert "x0: " in summary and "x0: left out" not in summary


def test_little_effort_still_learns_rare_labels(schuss):
    rows = made_up(3000, 100, most=3)
    usual, quick = (trained(schuss, rows, "--effort", effort)[1] for effort in (1, 0.1))
    assert quick["micro_f1"] > usual["micro_f1"] - 0.03
