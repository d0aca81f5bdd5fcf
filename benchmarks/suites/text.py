"""Text classification with no options, from files to a saved model, beside fastText and an SVM.

fastText has `-epoch 25 -lr 0.5 -wordNgrams 2 -dim 20` and all cores. Its files are lower-cased and
have spaces around punctuation, and making them is not timed. For 5,000 labels it has `-loss hs`,
and 5 epochs unless `TEXT_EPOCHS` gives another number. The SVM is scikit-learn's `LinearSVC` on
tf-idf words, word pairs and character 2- to 5-grams. The test with typos has one in a fifth of the
words of four letters or more.
"""

import gzip
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks.harness import Finished, Row, run_program, schuss, shared_data, wanted
from benchmarks.texts import SCRIPTS, Labelled, made_up, read_labelled, with_typos, write_labelled

PACKAGES = ("scikit-learn",)
THREADS = len(os.sched_getaffinity(0))
TUNED = ["-lr", 0.5, "-wordNgrams", 2, "-dim", 20, "-thread", THREADS, "-verbose", 0]
PREDICTED_BYTES = 10e6
# fastText's own default, which favours its time. The 25 of the other rows take over a minute.
EPOCHS_ON_MILLION = int(os.environ.get("TEXT_EPOCHS", "5"))


def median_run(*arguments: object) -> Finished:
    return sorted((schuss(*arguments) for _ in range(3)), key=lambda done: done.seconds)[1]


def our_precision(model: Path, test: Path) -> float:
    return float(schuss("eval", model, test, "--top", 1, "--json").json["precision_at_1"])


def for_fasttext(path: Path, rows: Sequence[Labelled]) -> Path:
    spaced = ((labels, re.sub(r"[.!?,'/()\"]", r" \g<0> ", text.lower())) for labels, text in rows)
    return write_labelled(path, spaced)


def train_fasttext(train: Path, *options: object) -> tuple[float, Path]:
    stem = train.with_suffix("")
    done = run_program("fasttext", "supervised", "-input", train, "-output", stem, *TUNED, *options)
    return done.seconds, stem.with_suffix(".bin")


def fasttext_precision(model: Path, test: Path) -> float:
    """Its own `test` leaves out the rows whose labels it does not know."""
    answers = run_program("fasttext", "predict", model, test).output.splitlines()
    pairs = zip(answers, read_labelled(test), strict=True)
    return float(np.mean([one.removeprefix("__label__") in labels for one, (labels, _) in pairs]))


def svm_precisions(train: Sequence[Labelled], *tests: Sequence[Labelled]) -> list[float]:
    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
    )
    x = features.fit_transform([text for _, text in train])
    binarizer = MultiLabelBinarizer()
    columns = binarizer.fit_transform([labels for labels, _ in train]).T
    fits = [LinearSVC(random_state=1).fit(x, column) for column in columns]

    def precision(test: Sequence[Labelled]) -> float:
        x = features.transform([text for _, text in test])
        best = binarizer.classes_[np.argmax([fit.decision_function(x) for fit in fits], axis=0)]
        return float(np.mean([one in labels for one, (labels, _) in zip(best, test, strict=True)]))

    return [precision(test) for test in tests]


def prediction_row(name: str, ours: Path, theirs: Path, test: Sequence[Labelled]) -> Row:
    copies = round(PREDICTED_BYTES / sum(len(text) for _, text in test))
    rows: list[Labelled] = [([], text) for _ in range(copies) for _, text in test]
    seconds = median_run("predict", ours, write_labelled(ours.with_name("lines"), rows)).seconds
    peer = run_program("fasttext", "predict", theirs, for_fasttext(ours.with_name("lines"), rows))
    sizes = f"files of {ours.stat().st_size / 1e6:.1f} and {theirs.stat().st_size / 1e6:.0f} MB"
    speeds = len(rows) / seconds, len(rows) / peer.seconds
    return Row(f"{name}, lines predicted", speeds[0], "fastText", speeds[1], "/s", sizes)


def corpus_rows(name: str, scratch: Path) -> Iterator[Row]:
    files = [scratch / f"{part}.txt" for part in ("train", "test")]
    for file in files:
        packed = shared_data(f"text/{name.lower()}-{file.name}.gz")
        file.write_bytes(gzip.decompress(packed.read_bytes()))
    train, test = map(read_labelled, files)
    model = scratch / "model"
    seconds = median_run("train", files[0], "-o", model).seconds
    peer_seconds, peer = train_fasttext(for_fasttext(scratch / "peer.txt", train), "-epoch", 25)

    tests = [test, with_typos(test)]
    notes = [
        f"{our_precision(model, write_labelled(files[1], rows)):.2%} against "
        f"{fasttext_precision(peer, for_fasttext(files[1], rows)):.2%}, and the SVM's {svm:.2%}"
        for rows, svm in zip(tests, svm_precisions(train, *tests), strict=True)
    ]
    quality = f"precision at 1: {notes[0]}; with typos {notes[1]}"
    yield Row(name, seconds, "fastText", peer_seconds, "s", quality)
    yield prediction_row(name, model, peer, test)


def script_rows(scratch: Path) -> Iterator[Row]:
    """fastText needs character n-grams for the scripts without spaces."""
    for script in SCRIPTS:
        rows = made_up(12_000, 20, script)
        train = write_labelled(scratch / "train.txt", rows[:8000])
        test = write_labelled(scratch / "test.txt", rows[8000:])
        seconds = median_run("train", train, "-o", scratch / "model").seconds
        ngrams = () if SCRIPTS[script][2] else ("-minn", 2, "-maxn", 4)
        peer_seconds, peer = train_fasttext(train, "-epoch", 25, *ngrams)
        ours, theirs = our_precision(scratch / "model", test), fasttext_precision(peer, test)
        notes = f"accuracy {ours:.2%} against {theirs:.2%}"
        yield Row(f"one made-up task, {script}", seconds, "fastText", peer_seconds, "s", notes)


def million_rows(scratch: Path) -> Iterator[Row]:
    rows = made_up(1_020_000, 5000, words=50_000)
    train = write_labelled(scratch / "train.txt", rows[:1_000_000])
    test = write_labelled(scratch / "test.txt", rows[1_000_000:])
    model = scratch / "model"
    ours = schuss("train", train, "-o", model)
    peer_seconds, peer = train_fasttext(train, "-epoch", EPOCHS_ON_MILLION, "-loss", "hs")
    notes = (
        f"accuracy {our_precision(model, test):.2%} against {fasttext_precision(peer, test):.2%}; "
        f"{ours.peak_megabytes:.0f} MB of memory"
    )
    task = "a million made-up texts, 5,000 labels"
    yield Row(
        task,
        ours.seconds,
        f"fastText -loss hs -epoch {EPOCHS_ON_MILLION}",
        peer_seconds,
        "s",
        notes,
    )
    yield prediction_row("5,000 labels", model, peer, rows[1_000_000:])


#: Each part takes a scratch folder.
PARTS: dict[str, Callable[[Path], Iterator[Row]]] = {
    "banking77": partial(corpus_rows, "Banking77"),
    "cooking": partial(corpus_rows, "Cooking"),
    "imdb": partial(corpus_rows, "IMDB"),
    "scripts": script_rows,
    "million": million_rows,
}


def run(scratch: Path) -> Iterator[Row]:
    for name in filter(wanted, PARTS):
        yield from PARTS[name](scratch)
