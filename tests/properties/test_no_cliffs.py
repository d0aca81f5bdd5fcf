"""Doubling the rows, columns, classes or text length at most about triples the default work.

Work is counted from what a run reports, and never timed, so a busy machine changes nothing.
"""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pytest

SEEDS = 12
MOST_GROWTH = 3.3

# Rough costs, in multiply-adds of a dense layer.
START = 1e8  # Starting the program.
ENTRY = 2000  # Reading and preprocessing a value of the file.
ROW = 2000  # Visiting a row: fetching it, and its loss.
SCATTERED = 4  # A weight that is reached through an index.
UPDATE = 15  # Adam's step on one parameter.
PARAMETER = 500  # All else that is done for a parameter: the search for a rate, copies, checks.


@dataclass(frozen=True)
class Shape:
    rows: int
    classes: int  # 1 for a regression.

    def labels(self, random):
        return random.permutation(self.rows) % max(self.classes, 2)


@dataclass(frozen=True)
class Table(Shape):
    columns: int

    def write(self, path, random):
        """Writes the file, and returns the non-zeros of a row."""
        labels = self.labels(random)
        x = random.normal(size=(self.rows, self.columns))
        x += random.normal(size=(labels.max() + 1, self.columns))[labels] / self.columns**0.5
        y = labels if self.classes > 1 else labels + random.normal(size=self.rows)
        header = ",".join([*(f"x{i}" for i in range(self.columns)), "y"])
        np.savetxt(path, np.column_stack([x, y]), "%.4g", ",", header=header, comments="")
        return self.columns


@dataclass(frozen=True)
class Sparse(Shape):
    columns: int
    non_zeros: int

    def write(self, path, random):
        with path.open("w") as file:
            for label in self.labels(random):
                indices = np.sort(random.choice(self.columns, self.non_zeros, replace=False))
                print(label, *(f"{i + 1}:1" for i in indices), file=file)
        return self.non_zeros


@dataclass(frozen=True)
class Text(Shape):
    length: int
    vocabulary: int

    def write(self, path, random):
        labels = self.labels(random)
        zipf = 1 / np.arange(1, self.vocabulary + 1)
        texts = random.choice(self.vocabulary, (self.rows, self.length), p=zipf / zipf.sum())
        texts[:, 0] = labels
        lines = (
            " ".join(f"w{word}" for word in text) + f",{label}\n"
            for text, label in zip(texts.tolist(), labels, strict=True)
        )
        path.write_text("text,y\n" + "".join(lines))
        return np.mean([len({*text, *pairwise(text)}) for text in texts[:50].tolist()])


def work_of(run, non_zeros):
    """Of a whole command, trial runs included."""
    trials = run.get("trials", {"samples_seen": 0, "updates": 0})
    samples, updates = (run[key] + trials[key] for key in ("samples_seen", "updates"))
    work = START + ENTRY * non_zeros * run["train"]["rows"] + PARAMETER * run["parameters"]
    units = [int(n) for n in re.findall(r"dense\((\d+)\)", run["model"])]
    if not units:  # A linear model touches only the row's own weights, a vector or more for each.
        outputs = max(len(run["train"].get("classes", ())), 16)
        return work + samples * (ROW + SCATTERED * non_zeros * outputs)
    later = sum((inputs + 1) * outputs for inputs, outputs in pairwise(units))
    first = min(run["parameters"] - later, SCATTERED * non_zeros * units[0])
    return work + samples * (ROW + 3 * (first + later)) + UPDATE * updates * run["parameters"]


def measure(schuss, data, seed):
    """The work of training on the data, and the model that was chosen."""
    non_zeros = data.write(schuss.folder / "data", np.random.default_rng(seed))
    task = "classification" if data.classes > 1 else "regression"
    text = ("--text", "text") if isinstance(data, Text) else ()
    run = schuss.json("train", "data", "--task", task, *text, "--threads", 1)
    assert run["stop_reason"] == "epochs"
    return work_of(run, non_zeros), run["model"]


def check_doubling(schuss, data, size, seed=0):
    doubled = replace(data, **{size: 2 * getattr(data, size)})
    (before, first), (after, second) = measure(schuss, data, seed), measure(schuss, doubled, seed)
    assert after / before <= MOST_GROWTH, f"{data}, with twice the {size}: {first} to {second}"


def draw(seed):
    """Random data, and the size to double."""
    random = np.random.default_rng(seed)

    def between(low, high):
        return int(np.exp(random.uniform(np.log(low), np.log(high + 1))))

    classes = between(1, 40)
    rows = max(between(8, 3000), 6 * classes)
    data, width = [
        (Table(min(rows, 600), classes, between(1, 200)), "columns"),
        (Sparse(rows, classes, between(1100, 2**18), between(5, 100)), "columns"),
        (Text(rows, classes, between(3, 200), between(100, 20_000)), "length"),
    ][random.integers(3)]
    return data, str(random.choice(["rows", width, "classes"] if classes > 1 else ["rows", width]))


def test_random_data(schuss, seed):
    check_doubling(schuss, *draw(seed), seed)


# Each straddles a point where a default changes, or where it would be tempting to change one.
BORDERS = {
    "the first penalty trials": (Table(6, 2, 30), "rows"),
    "a few dozen rows": (Table(30, 2, 60), "rows"),
    "batches of 64, and the trials' sample": (Table(2100, 1, 5), "rows"),
    "batches of 256": (Table(50_000, 2, 2), "rows"),
    "batches of 512": (Table(100_000, 2, 2), "rows"),
    "the trials' limit on work": (Table(60, 2, 1500), "columns"),
    "a narrower first layer": (Sparse(200, 2, 400, 20), "columns"),
    "rare features": (Sparse(200, 3, 800, 20), "columns"),
    "a third class of words": (Text(2000, 2, 30, 5000), "classes"),
    "a third class of rare features": (Sparse(2000, 2, 25_000, 30), "classes"),
    "a third class of hashed features": (Sparse(200, 2, 2**18, 30), "classes"),
    "many classes": (Text(1000, 20, 20, 5000), "classes"),
    "a tenth of the vocabulary in a text": (Text(100, 2, 300, 100), "length"),
    "the same with several classes": (Text(100, 5, 300, 100), "length"),
    "a vocabulary of a thousand": (Text(150, 2, 10, 2000), "rows"),
    "the linear model's second thread": (Text(6000, 40, 15, 2000), "rows"),
}


@pytest.mark.parametrize("border", BORDERS)
def test_where_a_default_changes(schuss, border):
    check_doubling(schuss, *BORDERS[border])
