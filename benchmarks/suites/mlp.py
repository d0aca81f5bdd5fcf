"""`--model mlp` on raw files, beside scikit-learn's `MLPClassifier` and `SGDClassifier`.

Times are of fitting alone. schuss's include its preprocessing, and scikit-learn gets scaled,
one-hot or tf-idf features. Its MLP has 6 epochs on news20. Iris and Titanic are means of five
folds, and news20 holds out a fifth.
"""

import gzip
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_iris, load_svmlight_file
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.harness import Row, schuss, shared_data, take_turns
from benchmarks.images import read_digits
from schuss import MLPClassifier as OurMLPClassifier

PACKAGES = ("scikit-learn",)
# Arguments for schuss, and the peers' prepared training and test data.
Split = tuple[tuple[object, ...], tuple[Any, Any], tuple[Any, Any]]


def prepared(train: pd.DataFrame, test: pd.DataFrame, label: Any) -> tuple[Any, Any]:
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    ).fit(train.drop(columns=label))
    first, second = ((columns.transform(t).astype(np.float32), t[label]) for t in (train, test))
    return first, second


def folds(table: pd.DataFrame, label: str, unused: list[str], scratch: Path) -> Iterator[Split]:
    fold_of_row = np.random.default_rng(0).permutation(len(table)) % 5
    for fold in range(5):
        train, test = table[fold_of_row != fold], table[fold_of_row == fold]
        train.to_csv(scratch / "train.csv", index=False)
        test.to_csv(scratch / "test.csv", index=False)
        yield (
            (scratch / "train.csv", "--test", scratch / "test.csv", "--label", label),
            *prepared(train.drop(columns=unused), test.drop(columns=unused), label),
        )


def pendigits() -> Iterator[Split]:
    paths = [shared_data(f"libsvm/pendigits{part}.gz") for part in ("", ".t")]
    parts = (load_svmlight_file(path) for path in paths)
    train, test = (pd.DataFrame(x.toarray()).add_prefix("c").assign(y=y) for x, y in parts)
    yield (paths[0], "--test", paths[1]), *prepared(train, test, "y")


def news(scratch: Path) -> Iterator[Split]:
    path = shared_data("libsvm/news20.gz")
    lines = np.array(gzip.decompress(path.read_bytes()).splitlines(), dtype=object)
    x, y = load_svmlight_file(path, dtype=np.float32)
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    held = np.random.default_rng(0).random(len(y)) < 0.2
    (scratch / "news").write_bytes(b"\n".join(lines[~held]))
    (scratch / "news.t").write_bytes(b"\n".join(lines[held]))
    x = TfidfTransformer(sublinear_tf=True).fit(x[~held]).transform(x)
    yield (scratch / "news", "--test", scratch / "news.t"), (x[~held], y[~held]), (x[held], y[held])


def compare(task: str, splits: Iterator[Split], **mlp_options: Any) -> Row:
    results = []
    for arguments, train, test in splits:
        ours = schuss("train", *arguments, "--model", "mlp", "--json").json
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mlp = MLPClassifier(random_state=1, **mlp_options).fit(*train)
        seconds = time.perf_counter() - start
        sgd = SGDClassifier(random_state=1).fit(*train)
        accuracies = (ours["test"]["accuracy"], mlp.score(*test), sgd.score(*test))
        results.append((ours["train_seconds"], seconds, *accuracies))
    means = np.mean(results, axis=0)
    notes = "accuracy {:.2%} against {:.2%}, and {:.2%} for SGD".format(*means[2:])
    return Row(task, means[0], "MLPClassifier", means[1], "s", notes)


def same_estimator() -> Row:
    """The two classes with the same settings, in memory."""
    images, labels = read_digits(shared_data("mnist"))
    x = images.reshape(len(images), -1).astype(np.float32) / 255
    accuracies = {}

    def seconds(name: str, make: Any) -> float:
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = make(max_iter=5, random_state=1).fit(x[:20_000], labels[:20_000])
        elapsed = time.perf_counter() - start
        accuracies[name] = model.score(x[-10_000:], labels[-10_000:])
        return elapsed

    classes = {"ours": OurMLPClassifier, "peer": MLPClassifier}
    times = take_turns({name: partial(seconds, name, make) for name, make in classes.items()}, 5)
    notes = "accuracy {ours:.2%} against {peer:.2%}".format(**accuracies)
    task = "`MLPClassifier`, 20,000 MNIST rows, 5 epochs"
    return Row(task, times["ours"], "MLPClassifier", times["peer"], "s", notes)


def run(scratch: Path) -> Iterator[Row]:
    yield same_estimator()
    yield compare("iris", folds(load_iris(as_frame=True).frame, "target", [], scratch))
    titanic = pd.read_csv(shared_data("tables/titanic.csv"))
    unused = ["PassengerId", "Name", "Ticket", "Cabin"]
    yield compare("Titanic", folds(titanic, "Survived", unused, scratch))
    yield compare("pendigits", pendigits())
    # Under its default of 200 epochs, the peer is far slower here, and overfits.
    yield compare("news20", news(scratch), max_iter=6)
